/* CSV and TSV with and without options, as a matrix, as columns and as a list of records. */
#include "data_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_data_file(data, size, &faber_csv_format,
                          (const char *[]){"", "x", "1.y", "x.0", "0.inner", "0", NULL});
}
