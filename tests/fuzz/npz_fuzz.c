/* npz archives, stored or deflated. */
#include "data_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_data_file(data, size, &faber_npz_format, (const char *[]){"", "items", NULL});
}
