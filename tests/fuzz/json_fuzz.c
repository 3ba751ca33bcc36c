/* JSON by paths into it, and the index of a sharded checkpoint. */
#include "data_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_data_file(data, size, &faber_json_format,
                          (const char *[]){"", "x", "0", "1.y", "x.0", "a.b.c", NULL});
}
