/* npy files, gzipped or not. */
#include "data_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_data_file(data, size, &faber_npy_format, (const char *[]){"", NULL});
}
