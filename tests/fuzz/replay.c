/* Gives each named file to a fuzz target, so that its seeds and past findings are tests with any compiler. */
#include <stdio.h>

#include "driver/system/files.h"
#include "fuzz.h"

enum { LARGEST_INPUT = 1 << 20 };

int main(int argc, char **argv)
{
    Arena *arena = arena_create();
    int replayed = 0;
    for (Bytes input; replayed + 1 < argc && file_read(arena, argv[replayed + 1], LARGEST_INPUT, &input);) {
        fprintf(stderr, "%s\n", argv[++replayed]);
        LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.size);
    }
    arena_destroy(arena);
    return replayed > 0 && replayed + 1 == argc ? 0 : 1;
}
