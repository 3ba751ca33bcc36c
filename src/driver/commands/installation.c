/* `doctor` and `cache`: the commands about faber itself. */
#include <string.h>

#include "driver/build/build_errors.h"
#include "driver/build/cache.h"
#include "driver/build/devices.h"
#include "driver/commands/choices.h"
#include "driver/commands/report.h"
#include "driver/system/cpu.h"

static const char *megabytes(Arena *arena, uint64_t bytes)
{
    return arena_format(arena, "%.1f", (double)bytes / (1 << 20));
}

static void print_row(const char *title, const char *text)
{
    printf("%-12s%s\n", title, text);
}

static const char *describe_compiler(Compilation *compilation)
{
    Toolchain toolchain;
    if (!toolchain_find(compilation->arena, (ToolchainOptions){0}, &toolchain)) {
        build_error_no_compiler(compilation, &toolchain);
        return "none";
    }
    build_error_of_toolchain(compilation, &toolchain, true);
    return arena_format(compilation->arena, "%s: %s", toolchain.command.items[0],
                        toolchain_version(&toolchain));
}

static const char *describe_cache(Arena *arena)
{
    const char *location = cache_location(arena);
    Cache cache;
    if (!cache_open(arena, &cache))
        return message_text(arena, location ? MESSAGE(MESSAGE_CACHE_UNUSABLE, location)
                                            : MESSAGE(MESSAGE_CACHE_NOWHERE));
    CacheUsage usage = cache_usage(&cache);
    cache_close(&cache);
    return message_text(arena,
                        MESSAGE(MESSAGE_CACHE_USAGE, location, arena_format(arena, "%zu", usage.entries),
                                megabytes(arena, usage.bytes), megabytes(arena, cache_size_limit())));
}

ExitStatus command_doctor(const Invocation *invocation)
{
    Arena *arena = invocation->arena;
    Compilation *compilation = compilation_create(arena, NULL);
    print_row("faber", FABER_VERSION);
    print_row("C compiler", describe_compiler(compilation));
    print_row("vectors", cpu_vector_name());
    backend_survey(arena, print_row);
    print_row("cache", describe_cache(arena));
    print_row("locales", choices_describe(arena, choices_of_locale(arena)));
    return report_errors(&compilation->diagnostics);
}

ExitStatus command_cache(const Invocation *invocation)
{
    Arena *arena = invocation->arena;
    if (!invocation->operands.count || strcmp(invocation->operands.items[0], "clean"))
        return report_usage(invocation,
                            MESSAGE(MESSAGE_USAGE_NEEDS, invocation->command, "the word `clean`"));
    CacheUsage removed = {0};
    Cache cache;
    if (cache_open(arena, &cache)) {
        removed = cache_clean(&cache);
        cache_close(&cache);
    }
    report_line(arena, stdout,
                MESSAGE(MESSAGE_CACHE_CLEANED, arena_format(arena, "%zu", removed.entries),
                        megabytes(arena, removed.bytes)));
    return EXIT_OK;
}
