/* `generate`: the manual page and the shells' completions, from the tables that the command line is read by.
 */
#include <string.h>

#include "driver/commands/command_line.h"
#include "driver/commands/report.h"

#define EACH_COMMAND(command) for (const Command *command = NULL; (command = command_after(command));)
#define EACH_OPTION(option, command) \
    for (Option option = 0; option < OPTION_COUNT; option++) \
        if ((command)->options >> option & 1)

/* Puts `escape` before each of the `special` characters. */
static const char *escaped(Arena *arena, const char *text, const char *special, const char *escape)
{
    Buffer out = {.arena = arena};
    for (; *text; text++)
        buffer_format(&out, "%s%c", strchr(special, *text) ? escape : "", *text);
    return buffer_text(&out);
}

static const char *joined(Arena *arena, TextList words)
{
    Buffer out = {.arena = arena};
    for (size_t i = 0; i < words.count; i++)
        buffer_format(&out, "%s%s", i ? " " : "", words.items[i]);
    return buffer_text(&out);
}

/* Separated by spaces. Empty where the operand is a file, or there is none. */
static const char *operand_words(Arena *arena, const Command *command)
{
    TextList codes = {0};
    Map seen = {0};
    for (MessageId id = 0; command->run == command_explain && id < MESSAGE_COUNT; id++) {
        const char *code = message_code(id);
        if (code && !map_get_text(&seen, code)) {
            map_put_text(arena, &seen, code, code);
            VECTOR_PUSH(arena, &codes, code);
        }
    }
    if (command->run == command_cache || command->run == command_generate)
        return command->run == command_cache ? "clean" : "man bash zsh fish";
    return joined(arena, codes);
}

static bool takes_files(const Command *command)
{
    return command->operands >= ONE_PROGRAM || command->run == command_init ||
           command->run == command_inspect;
}

static const char *roff(Arena *arena, const char *text)
{
    return escaped(arena, text, "-", "\\");
}

static void print_manual(Arena *arena)
{
    static const char *const variables[][2] = {
        {"CC", "The C compiler. Otherwise the first of cc, gcc and clang."},
        {"FABER_CACHE", "The folder of the cache. Otherwise $XDG_CACHE_HOME/faber, or ~/.cache/faber."},
        {"FABER_COMPTIME_SECONDS", "How long the values of comptime may take to compute. Otherwise 30."},
        {"FABER_THREADS", "How many threads a program may use. Otherwise one for each processor."},
        {"FABER_STATS", "If 1, a program reports its kernels, allocations and peak memory as it ends."},
    };
    puts(".TH FABER 1 \"\" \"faber " FABER_VERSION "\"\n"
         ".SH NAME\nfaber \\- compile and run programs in the Faber tensor language\n"
         ".SH SYNOPSIS\n.B faber\n.I COMMAND\n[OPTIONS] ...\n.br\n.B faber \\-\\-version\n"
         ".SH DESCRIPTION\nFaber is a language whose tensor types carry their shapes, and whose functions "
         "can be\n"
         "differentiated.\n.B faber\ntranslates a program to C, compiles that, and keeps the result in a "
         "cache.\n"
         "With no file named, a command works on the package around the working directory.\n"
         "Every command takes\n.BR \\-\\-help .\n.SH COMMANDS");
    EACH_COMMAND (command) {
        printf(".SS faber %s%s %s\n%s.\n", command->name, command->options ? " [OPTIONS]" : "",
               roff(arena, command->synopsis), roff(arena, command->summary));
        EACH_OPTION (option, command) {
            const OptionRow *row = option_row(option);
            printf(".TP\n\\fB%s\\fR \\fI%s\\fR\n\\&%s\n", roff(arena, row->spelling),
                   row->value ? row->value : "", roff(arena, row->help));
        }
    }
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        printf(".TP\n.B %s\n%s\n", variables[i][0], variables[i][1]);
    puts(".SH EXIT STATUS\n0 for success, 1 for an error in the program or its input, 2 for wrong usage.\n"
         ".B faber run\nends with the status of the program.\n"
         ".SH SEE ALSO\nThe pages in\n.I share/doc/faber\nand the programs in\n.IR share/faber/examples ,\n"
         "under the prefix where faber is installed.");
}

/* Where nothing is offered, `-o default` completes the names of files. */
static void print_bash(Arena *arena)
{
    puts("_faber() {\n    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} offered=\n"
         "    case $COMP_CWORD:${COMP_WORDS[1]}:$before:$word in");
    fputs("    1:*) offered='--help --version", stdout);
    EACH_COMMAND (command)
        printf(" %s", command->name);
    puts("' ;;");
    EACH_COMMAND (command) {
        TextList spellings = {0};
        EACH_OPTION (option, command) {
            const OptionRow *row = option_row(option);
            VECTOR_PUSH(arena, &spellings, row->spelling);
            if (row->value)
                printf("    *:%s:%s:*) offered='%s' ;;\n", command->name, row->spelling,
                       joined(arena, option_choices(arena, option)));
        }
        printf("    *:%s:*:-*) offered='--help %s' ;;\n", command->name, joined(arena, spellings));
        printf("    *:%s:*) offered='%s' ;;\n", command->name, operand_words(arena, command));
    }
    puts("    esac\n    COMPREPLY=($(compgen -W \"$offered\" -- \"$word\"))\n}\n"
         "complete -o default -F _faber faber");
}

/* For the inside of single quotes. */
static const char *zsh_text(Arena *arena, const char *text)
{
    return escaped(arena, escaped(arena, text, "[]:", "\\"), "'", "'\\'");
}

static void print_zsh(Arena *arena)
{
    puts("#compdef faber\nlocal -a commands=(");
    EACH_COMMAND (command)
        printf("    '%s:%s'\n", command->name, zsh_text(arena, command->summary));
    puts(")\nif (( CURRENT == 2 )); then\n    _describe command commands\n    return\nfi\n"
         "shift words\n(( CURRENT-- ))\ncase $words[1] in");
    EACH_COMMAND (command) {
        printf("%s) _arguments '--help[list the options]'", command->name);
        EACH_OPTION (option, command) {
            const OptionRow *row = option_row(option);
            printf(" \\\n    '%s[%s]", row->spelling, zsh_text(arena, row->help));
            if (option == OPTION_OUTPUT)
                printf(":%s:_files", row->value);
            else if (row->value)
                printf(":%s:(%s)", row->value, joined(arena, option_choices(arena, option)));
            putchar('\'');
        }
        if (command->run == command_inspect)
            puts(" \\\n    ':file:_files' ;;");
        else if (takes_files(command))
            puts(" \\\n    '*:file:_files -g \"*.fab\"' ;;");
        else
            printf(" \\\n    ':word:(%s)' ;;\n", operand_words(arena, command));
    }
    puts("esac");
}

static void print_fish(Arena *arena)
{
    EACH_COMMAND (command) {
        printf("complete -c faber -n __fish_use_subcommand -f -a %s -d '%s'\n", command->name,
               escaped(arena, command->summary, "'", "\\"));
        const char *start =
            arena_format(arena, "complete -c faber -n '__fish_seen_subcommand_from %s'", command->name);
        printf("%s -l help -d 'list the options'\n", start);
        if (!takes_files(command))
            printf("%s -f -a '%s'\n", start, operand_words(arena, command));
        EACH_OPTION (option, command) {
            const OptionRow *row = option_row(option);
            bool is_long = row->spelling[1] == '-';
            printf("%s -%c %s -d '%s'", start, is_long ? 'l' : 's', row->spelling + 1 + is_long,
                   escaped(arena, row->help, "'", "\\"));
            if (option == OPTION_OUTPUT)
                fputs(" -r", stdout);
            else if (row->value)
                printf(" -x -a '%s'", joined(arena, option_choices(arena, option)));
            putchar('\n');
        }
    }
}

ExitStatus command_generate(const Invocation *invocation)
{
    static const struct {
        const char *name;
        void (*print)(Arena *arena);
    } printers[] = {{"man", print_manual}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; invocation->operands.count && i < COUNT_OF(printers); i++) {
        if (!strcmp(invocation->operands.items[0], printers[i].name)) {
            printers[i].print(invocation->arena);
            return EXIT_OK;
        }
    }
    return report_usage(invocation, MESSAGE(MESSAGE_USAGE_NEEDS, invocation->command,
                                            "one of `man`, `bash`, `zsh` and `fish`"));
}
