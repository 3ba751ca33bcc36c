/* A program with many kernels is cut into parts, which C compilers can build side by side.
 *
 * It stays one file. With `-DFABER_PART=n` that gives only part n: 0 is the program's own functions, and each
 * of the others has a share of the kernels. Without that option it gives the whole. */
#include <string.h>

#include "emit/c/emitter.h"

/* In bytes of C, of which a compiler optimises about 300,000 a second. */
enum { WORTH_A_COMPILER = 32000, USUAL_PART = 100000, MOST_KERNEL_PARTS = 3 };

int emit_count_parts(const Unit *unit)
{
    size_t bytes = 0;
    for (size_t i = 0; i < unit->kernel_texts.count; i++)
        bytes += strlen(unit->kernel_texts.items[i]);
    size_t shares = bytes < WORTH_A_COMPILER ? 0 : 1 + bytes / USUAL_PART;
    return 1 + (shares < MOST_KERNEL_PARTS ? (int)shares : MOST_KERNEL_PARTS);
}

void emit_part_begin(Buffer *out, int part)
{
    buffer_format(out, "\n#if !defined FABER_PART || FABER_PART == %d\n", part);
}

void emit_kernel_functions(Buffer *out, const Unit *unit, int parts)
{
    size_t loads[1 + MOST_KERNEL_PARTS] = {0};
    for (size_t i = 0; i < unit->kernel_texts.count; i++) {
        const char *text = unit->kernel_texts.items[i];
        if (parts == 1) {
            buffer_format(out, "\nstatic __attribute__((noinline)) %s", text);
            continue;
        }
        int lightest = 1;
        for (int part = 2; part < parts; part++)
            lightest = loads[part] < loads[lightest] ? part : lightest;
        loads[lightest] += strlen(text);
        buffer_format(out, "\n__attribute__((noinline, visibility(\"hidden\"))) %.*s;",
                      (int)strcspn(text, "\n"), text);
        emit_part_begin(out, lightest);
        buffer_format(out, "%s#endif\n", text);
    }
}
