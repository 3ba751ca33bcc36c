/* WAV files, as a tensor and as a record. */
#include "data_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_data_file(data, size, &faber_wav_format, (const char *[]){"", "samples", "rate", NULL});
}
