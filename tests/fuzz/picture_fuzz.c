/* PNG and JPEG files in each depth and number of channels, and any bytes as EXIF data. */
#include "data_support.h"
#include "formats/picture/picture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FaberText path = FABER_TEXT_CONSTANT(".png", 4);
    static const FaberText elements[] = {FABER_TEXT_CONSTANT("u8", 2), FABER_TEXT_CONSTANT("u16", 3)};
    int orientation = faber_exif_orientation(data, (int64_t)size);
    assert(orientation >= 0 && orientation <= 8);

    int64_t blocks = faber_memory_stats().live_blocks;
    FaberFile *file = open_bytes(data, size, &path, &(FaberFileOptions){"", "", "", 0, -1});
    const Format *format = faber_data_file(file)->format;
    for (int64_t channels = 0; channels <= 4 && (format == &faber_png_format || format == &faber_jpeg_format);
         channels++) {
        int64_t sizes[] = {ANY_SIZE, ANY_SIZE, channels};
        FaberList shape = FABER_LIST_CONSTANT(sizes, channels ? 3 : 2, false);
        bool found = faber_file_fetch_tensor(file, &faber_empty_text, &elements[size % 2], &shape);
        expect_outcome(file, found);
    }
    faber_release(file);
    assert(faber_memory_stats().live_blocks == blocks);
    return 0;
}
