#include "driver/build/comptime.h"

#include <errno.h>
#include <string.h>

#include "driver/build/executable.h"
#include "driver/build/processors.h"
#include "driver/system/digest.h"
#include "driver/system/environment.h"
#include "ir/foreign.h"

enum {
    DEFAULT_SECONDS = 30,
    /* A value that another needs is computed first, by a program of its own. Deeper ones are computed inside
     * those that need them, so a cycle ends as any endless recursion does. */
    MOST_NESTED_PROGRAMS = 8,
};
#define VALUES_NAME "values"
#define VALUES_SIZE_LIMIT ((size_t)1 << 36)

/* One run of a program that writes `constants`. */
typedef struct Run {
    Compilation *compilation;
    Executable *executable;
    ConstantList constants;
} Run;

static double time_limit(void)
{
    double seconds = strtod(environment_or("FABER_COMPTIME_SECONDS", ""), NULL);
    return seconds > 0 ? seconds : DEFAULT_SECONDS;
}

/* Gives each constant its records, and counts those that are whole: see runtime/process/comptime.h. */
static size_t take_values(const Run *run, const char *folder)
{
    Arena *arena = run->compilation->arena;
    Bytes file;
    if (!file_read(arena, path_join(arena, folder, VALUES_NAME), VALUES_SIZE_LIMIT, &file))
        return 0;
    size_t count = 0;
    for (size_t start = 0, at = 0; count < run->constants.count && at + sizeof(int64_t) <= file.size;) {
        int64_t length;
        memcpy(&length, file.data + at, sizeof length);
        at += sizeof length + (length < 0 ? 0 : (size_t)length);
        if (length < 0) {
            run->constants.items[count++]->records = file.data + start;
            start = at;
        }
    }
    return count;
}

/* A trap writes "PLACE: error: CAUSE", perhaps without the place. */
static const char *cause_of(Arena *arena, ProcessResult result)
{
    const char *mark = strstr(result.output, "error: ");
    if (!mark)
        return result.signal ? strsignal(result.signal)
                             : arena_format(arena, "%s (exit status %d)", result.output, result.status);
    const char *cause = mark + strlen("error: ");
    size_t length = strlen(cause) - text_ends_with(cause, "\n");
    const char *line = mark;
    while (line > result.output && line[-1] != '\n')
        line--;
    cause = text_as_utf8(arena, cause, length).data;
    return mark - line > 2 ? arena_format(arena, "%s (at %.*s)", cause, (int)(mark - line - 2), line) : cause;
}

static void report_failure(const Run *run, const char *folder, ProcessResult result)
{
    Diagnostics *diagnostics = &run->compilation->diagnostics;
    size_t done = take_values(run, folder);
    Span span = run->constants.items[done < run->constants.count ? done : done - 1]->span;
    if (!result.timed_out) {
        diagnostic_error(diagnostics, span,
                         MESSAGE(MESSAGE_COMPTIME_FAILED, cause_of(diagnostics->arena, result)));
        return;
    }
    const char *seconds = arena_format(diagnostics->arena, "%g", time_limit());
    diagnostic_help(diagnostics,
                    diagnostic_error(diagnostics, span, MESSAGE(MESSAGE_COMPTIME_TOO_SLOW, seconds)),
                    MESSAGE(MESSAGE_COMPTIME_MORE_TIME));
}

static bool fill_values(void *context, const char *folder)
{
    const Run *run = context;
    Arena *arena = run->compilation->arena;
    ProcessRequest request = {.time_limit = time_limit()};
    VECTOR_PUSH(arena, &request.arguments, run->executable->path);
    VECTOR_PUSH(arena, &request.settings,
                arena_format(arena, "FABER_COMPTIME_OUTPUT=%s", path_join(arena, folder, VALUES_NAME)));
    ProcessResult result = process_run(arena, request);
    if (!result.succeeded)
        report_failure(run, folder, result);
    return result.succeeded;
}

static bool build_and_run(Run *run, IrModule *module)
{
    Compilation *compilation = run->compilation;
    Executable *executable = run->executable;
    Buffer code = {.arena = compilation->arena};
    if (!compilation_run_passes(compilation, module, (PassOptions){0}))
        return false;
    emit_c(&code, module, compilation->pieces);
    if (!executable_plan(executable, buffer_text(&code)))
        return false;
    const char *key = DIGEST_TEXTS(compilation->arena, "comptime", executable->behaviour);
    const char *folder = executable->has_cache ? cache_find(&executable->cache, key) : NULL;
    if (!folder && !executable_build_planned(executable))
        return false;
    folder = folder ? folder : cache_obtain(&executable->cache, key, fill_values, run);
    if (folder && take_values(run, folder) == run->constants.count)
        return true;
    if (!compilation_failed(compilation))
        diagnostic_error(&compilation->diagnostics, run->constants.items[0]->span,
                         MESSAGE(MESSAGE_COMPTIME_FAILED, strerror(errno)));
    return false;
}

static bool run_module(Compilation *outer, IrModule *module, ConstantList constants)
{
    Compilation compilation = {.arena = outer->arena, .diagnostics = {.arena = outer->arena}};
    Run run = {&compilation, executable_open(&compilation, "comptime", (ToolchainOptions){0}), constants};
    for (size_t i = 0; outer->constants && i < module->foreigns.count; i++)
        outer->constants->calls_libraries |= module->foreigns.items[i]->library != NULL;
    bool is_done = build_and_run(&run, module);
    executable_close(run.executable);
    for (size_t i = 0; i < compilation.diagnostics.errors.count; i++)
        VECTOR_PUSH(outer->arena, &outer->diagnostics.errors, compilation.diagnostics.errors.items[i]);
    return is_done;
}

const char *comptime_evaluate(void *context, IrModule *module, Span span)
{
    Compilation *outer = context;
    Compilation attempt = {
        .arena = outer->arena, .diagnostics = {.arena = outer->arena}, .constants = outer->constants};
    Constant constant = {.span = span};
    module->target = processor_target(NULL);
    if (run_module(compilation_verifies() ? outer : &attempt, module,
                   (ConstantList){(Constant *[]){&constant}, 1, 0}))
        return constant.records;
    return NULL;
}

/* Gives the module, and in `missing` the values that it still lacks. */
static IrModule *lower_once(Compilation *compilation, const Program *program, LowerOptions options,
                            ConstantList *missing)
{
    compilation->constants->missing = (ConstantList){0};
    IrModule *module = lower_program(compilation->arena, program, &options, &compilation->diagnostics);
    *missing = compilation->constants->missing;
    return module;
}

static bool compute(Compilation *compilation, const Program *program, ConstantList wanted, int depth)
{
    for (;;) {
        LowerOptions options = {processor_target(NULL),
                                .constants = depth < MOST_NESTED_PROGRAMS ? compilation->constants : NULL};
        for (size_t i = 0; i < wanted.count; i++)
            if (!wanted.items[i]->records)
                VECTOR_PUSH(compilation->arena, &options.computed, wanted.items[i]);
        if (!options.computed.count)
            return true;
        ConstantList needed;
        IrModule *module = lower_once(compilation, program, options, &needed);
        if (!module || !needed.count)
            return module && run_module(compilation, module, options.computed);
        if (!compute(compilation, program, needed, depth + 1))
            return false;
    }
}

IrModule *comptime_lower_program(Compilation *compilation, const Program *program, LowerOptions options)
{
    Constants *constants = options.constants = compilation->constants;
    while (!constants->has_failed) {
        ConstantList missing;
        IrModule *module = lower_once(compilation, program, options, &missing);
        if (!module || !missing.count)
            return module;
        constants->has_failed = !compute(compilation, program, missing, 0);
    }
    return NULL;
}
