#include "driver/commands/command_line.h"

#include <string.h>

#include "driver/commands/choices.h"
#include "driver/commands/report.h"
#include "driver/project/targets.h"

static const OptionRow option_table[] = {
#define OPTION(id, spelling, value, help) {spelling, value, help},
#include "driver/commands/options.def"
#undef OPTION
};

#define WITH(id) (1U << OPTION_##id)
#define COMPILING (WITH(BACKEND) | WITH(NO_FUSE) | WITH(LOCALE))

static const Command command_table[] = {
    {"run", command_run, ONE_PROGRAM,
     COMPILING | WITH(PROFILE) | WITH(CHECK_NAN) | WITH(THREADS) | WITH(MPI) | WITH(DEVICE) | WITH(SAFE),
     "[FILE|PACKAGE] [-- ARGUMENTS...]", "Compile a program and run it"},
    {"build", command_build, ONE_PROGRAM,
     COMPILING | WITH(PROFILE) | WITH(OUTPUT) | WITH(CPU) | WITH(LIB) | WITH(MPI), "[FILE|PACKAGE] -o OUT",
     "Compile a program to a native executable"},
    {"check", command_check, MANY_PROGRAMS, WITH(JSON) | WITH(LOCALE), "[FILE|PACKAGE|FOLDER...]",
     "Report every compile error, with no C compiler"},
    {"test", command_test, MANY_PROGRAMS,
     COMPILING | WITH(THREADS) | WITH(FILTER) | WITH(TAG) | WITH(ENVIRONMENT) | WITH(HAVE),
     "[FILE|PACKAGE|FOLDER...]", "Run the tests"},
    {"format", command_format, MANY_PROGRAMS, WITH(TO_LOCALE) | WITH(ASCII) | WITH(STDOUT) | WITH(CHECK),
     "[FILE|PACKAGE|FOLDER|-...]", "Lay out source files, or translate their keywords"},
    {"emit", command_emit, ONE_PROGRAM, COMPILING | WITH(PROFILE) | WITH(STAGE) | WITH(TARGET) | WITH(OUTPUT),
     "[FILE|PACKAGE]", "Print a program's IR after a stage, or its C"},
    {"init", command_init, ONE_WORD, WITH(TO_LOCALE), "[FOLDER]", "Make a new package"},
    {"inspect", command_inspect, ONE_WORD, 0, "FILE",
     "Show what a data file holds, and a class that loads it"},
    {"explain", command_explain, ONE_WORD, 0, "CODE", "Explain an error, with an example"},
    {"doctor", command_doctor, NO_OPERAND, 0, "", "Show the C compiler, the processor and the cache"},
    {"cache", command_cache, ONE_WORD, 0, "clean", "Empty the cache of compiled programs"},
    {"lsp", command_lsp, NO_OPERAND, WITH(STDIO), "", "Serve an editor, by the Language Server Protocol"},
    {"generate", command_generate, ONE_WORD, 0, "man|bash|zsh|fish",
     "Print the manual page, or a shell's completions"},
    {"bind", command_bind, NO_OPERAND, WITH(OUTPUT), "",
     "Compile for the Python package, which runs this itself"},
};

const Command *command_after(const Command *command)
{
    command = command ? command + 1 : command_table;
    return command < command_table + COUNT_OF(command_table) ? command : NULL;
}

const OptionRow *option_row(Option option)
{
    return &option_table[option];
}

static void print_overview(FILE *stream)
{
    fputs("faber compiles Faber, a language whose tensor types carry their shapes.\n\n"
          "usage: faber COMMAND [OPTIONS] ...\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(command_table); i++)
        fprintf(stream, "  %-10s%s\n", command_table[i].name, command_table[i].summary);
    fputs("\n`faber COMMAND --help` lists a command's options, and `faber --version` gives the version.\n",
          stream);
}

static ExitStatus print_help(Arena *arena, const Command *command)
{
    printf("%s.\n\nusage: faber %s%s%s%s\n", command->summary, command->name,
           command->options ? " [OPTIONS]" : "", *command->synopsis ? " " : "", command->synopsis);
    if (command->options)
        putchar('\n');
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const char *value = option_table[i].value ? option_table[i].value : "";
        if (command->options >> i & 1)
            printf("  %-15s%s\n", arena_format(arena, "%s %s", option_table[i].spelling, value),
                   option_table[i].help);
    }
    if (command->options & WITH(STAGE))
        printf("\nThe stages are %s.\n", choices_describe(arena, choices_of_stage(arena)));
    if (command->operands >= ONE_PROGRAM)
        puts("\nWith no file named, it works on the package around the working directory.");
    return EXIT_OK;
}

static bool asks_for_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h");
}

/* Reads `--name`, `--name value` or `--name=value` at `*at`, leaving that on the last word used. */
static ExitStatus read_option(const Command *command, TextList words, size_t *at, Invocation *invocation)
{
    const char *word = words.items[*at];
    const char *equals = strchr(word, '=');
    const char *name = equals ? arena_text(invocation->arena, word, (size_t)(equals - word)) : word;
    size_t i = 0;
    while (i < OPTION_COUNT && !(command->options >> i & 1 && !strcmp(name, option_table[i].spelling)))
        i++;
    if (i == OPTION_COUNT)
        return report_usage(invocation, MESSAGE(MESSAGE_USAGE_OPTION, command->name, name));
    if (!option_table[i].value && equals)
        return report_usage(invocation, MESSAGE(MESSAGE_USAGE_TAKES_NO_VALUE, name));

    const char *value = name;
    if (option_table[i].value)
        value = equals ? equals + 1 : *at + 1 < words.count ? words.items[++*at] : "";
    invocation->options[i] = value;
    return *value ? EXIT_OK : report_usage(invocation, MESSAGE(MESSAGE_USAGE_NEEDS_VALUE, name));
}

TextList option_choices(Arena *arena, Option option)
{
    switch (option) {
    case OPTION_BACKEND: return choices_of_backend(arena);
    case OPTION_DEVICE: {
        TextList choices = {0};
        TextList backends = choices_of_backend(arena);
        for (size_t i = 0; i <= backends.count; i++)
            VECTOR_PUSH(arena, &choices, i < backends.count ? backends.items[i] : "reference");
        return choices;
    }
    case OPTION_TARGET: return choices_of_target(arena);
    case OPTION_STAGE: return choices_of_stage(arena);
    case OPTION_LOCALE:
    case OPTION_TO_LOCALE: return choices_of_locale(arena);
    default: return (TextList){0};
    }
}

static ExitStatus read_device(Invocation *invocation)
{
    const char **options = invocation->options;
    if (!options[OPTION_DEVICE])
        return EXIT_OK;
    bool is_reference = !strcmp(options[OPTION_DEVICE], "reference");
    Option rival = is_reference && options[OPTION_THREADS] ? OPTION_THREADS : OPTION_BACKEND;
    if (options[rival])
        return report_usage(invocation, MESSAGE(MESSAGE_USAGE_CONFLICT, option_table[OPTION_DEVICE].spelling,
                                                option_table[rival].spelling));
    options[OPTION_BACKEND] = is_reference ? "cpu" : options[OPTION_DEVICE];
    if (is_reference)
        options[OPTION_THREADS] = "1";
    return EXIT_OK;
}

static ExitStatus check_options(Invocation *invocation)
{
    static const Option conflicts[][2] = {{OPTION_STAGE, OPTION_TARGET},
                                          {OPTION_STDOUT, OPTION_CHECK},
                                          {OPTION_LIB, OPTION_PROFILE},
                                          {OPTION_LIB, OPTION_MPI}};
    const char **options = invocation->options;
    for (Option i = 0; i < OPTION_COUNT; i++) {
        const char *given = options[i];
        TextList choices = given ? option_choices(invocation->arena, i) : (TextList){0};
        if (choices.count && !(options[i] = choices_find(choices, given)))
            return report_usage(invocation, MESSAGE(MESSAGE_MANIFEST_CHOICE, option_table[i].spelling, given,
                                                    choices_describe(invocation->arena, choices)));
    }
    const char *threads = options[OPTION_THREADS];
    if (threads && (threads[strspn(threads, "0123456789")] || !threads[strspn(threads, "0")]))
        return report_usage(invocation,
                            MESSAGE(MESSAGE_USAGE_COUNT, option_table[OPTION_THREADS].spelling, threads));
    for (size_t i = 0; i < COUNT_OF(conflicts); i++)
        if (options[conflicts[i][0]] && options[conflicts[i][1]])
            return report_usage(invocation,
                                MESSAGE(MESSAGE_USAGE_CONFLICT, option_table[conflicts[i][0]].spelling,
                                        option_table[conflicts[i][1]].spelling));
    return EXIT_OK;
}

static ExitStatus check_operands(const Command *command, Invocation *invocation)
{
    size_t limit = command->operands == NO_OPERAND ? 0 : command->operands == MANY_PROGRAMS ? SIZE_MAX : 1;
    if (invocation->operands.count > limit) {
        MessageId id = command->run == command_run ? MESSAGE_USAGE_EXTRA_FOR_RUN : MESSAGE_USAGE_EXTRA;
        return report_usage(invocation, MESSAGE(id, invocation->operands.items[limit]));
    }
    if (!invocation->operands.count && command->operands >= ONE_PROGRAM) {
        const char *package = target_by_default(invocation->arena);
        if (!package)
            return report_usage(invocation, MESSAGE(MESSAGE_USAGE_NO_TARGET));
        VECTOR_PUSH(invocation->arena, &invocation->operands, package);
    }
    return EXIT_OK;
}

static ExitStatus run_command(Arena *arena, const Command *command, TextList words)
{
    Invocation invocation = {.arena = arena, .command = command->name};
    ExitStatus status = EXIT_OK;
    bool is_past_options = false;
    for (size_t at = 1; at < words.count && status == EXIT_OK; at++) {
        const char *word = words.items[at];
        if (is_past_options && command->run == command_run)
            VECTOR_PUSH(arena, &invocation.program_arguments, word);
        else if (is_past_options || word[0] != '-' || !word[1])
            VECTOR_PUSH(arena, &invocation.operands, word);
        else if (!strcmp(word, "--"))
            is_past_options = true;
        else if (asks_for_help(word))
            return print_help(arena, command);
        else
            status = read_option(command, words, &at, &invocation);
    }
    if (status == EXIT_OK)
        status = check_options(&invocation);
    if (status == EXIT_OK)
        status = read_device(&invocation);
    if (status == EXIT_OK)
        status = check_operands(command, &invocation);
    return status == EXIT_OK ? command->run(&invocation) : status;
}

ExitStatus command_line_run(Arena *arena, TextList words)
{
    if (!words.count) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(words.items[0], "--version") || !strcmp(words.items[0], "-V")) {
        puts("faber " FABER_VERSION);
        return EXIT_OK;
    }
    bool is_help = asks_for_help(words.items[0]) || !strcmp(words.items[0], "help");
    if (is_help && words.count == 1) {
        print_overview(stdout);
        return EXIT_OK;
    }
    const char *name = words.items[is_help];
    for (size_t i = 0; i < COUNT_OF(command_table); i++)
        if (!strcmp(name, command_table[i].name))
            return is_help ? print_help(arena, &command_table[i])
                           : run_command(arena, &command_table[i], words);
    MessageId id = text_ends_with(name, ".fab") ? MESSAGE_USAGE_FILE_AS_COMMAND : MESSAGE_USAGE_COMMAND;
    return report_usage(&(Invocation){.arena = arena}, MESSAGE(id, name));
}
