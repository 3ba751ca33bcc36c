/* Stands in for the stages that do not exist yet, so that the others can be run. */
#include <stdio.h>
#include <stdlib.h>
#define PENDING(name) \
    __attribute__((weak)) void name(void) \
    { \
        fputs("faber: not written yet: " #name "\n", stderr); \
        _Exit(3); \
    }
PENDING(parse_file)
PENDING(format_file) PENDING(check_program) PENDING(lower_program) PENDING(emit_c) PENDING(render_text)
    PENDING(render_json) PENDING(ir_print_module) PENDING(vocabulary_create) PENDING(vocabulary_add_locale)
        PENDING(vocabulary_locale) __attribute__((weak)) const char *passes_stage_name(size_t index)
{
    return index ? NULL : "lower";
}
__attribute__((weak)) _Bool passes_run(void)
{
    return 1;
}
