/* png.c: 8-bit PNG, with unfiltered rows. */
#include "plot/canvas.h"
#include "process/trap.h"

#include <string.h>

enum { GREY = 0, RGB = 2, CHUNK_SIZE = 1 << 15 };

static void append(FaberList **file, const void *bytes, int64_t size)
{
    *file = faber_list_reserve(*file, size, 1, false);
    memcpy((*file)->data + (*file)->length, bytes, (size_t)size);
    (*file)->length += size;
}

static void put_big_endian(uint8_t *bytes, uint64_t value)
{
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> (24 - 8 * i));
}

static void append_chunk(FaberList **file, const char *kind, const uint8_t *data, uInt size)
{
    uint8_t number[4];
    put_big_endian(number, size);
    append(file, number, sizeof number);
    append(file, kind, 4);
    append(file, data, size);
    put_big_endian(number, crc32(crc32(0, (const uint8_t *)kind, 4), data, size));
    append(file, number, sizeof number);
}

static void append_pixels(FaberList **file, z_stream *deflater, const uint8_t *bytes, int64_t size, int flush)
{
    uint8_t packed[CHUNK_SIZE];
    deflater->next_in = (uint8_t *)bytes;
    deflater->avail_in = (uInt)size;
    do {
        deflater->next_out = packed;
        deflater->avail_out = sizeof packed;
        deflate(deflater, flush);
        if (deflater->avail_out < sizeof packed)
            append_chunk(file, "IDAT", packed, sizeof packed - deflater->avail_out);
    } while (deflater->avail_out == 0);
}

FaberList *faber_png_encode(const uint8_t *pixels, int64_t height, int64_t width, int64_t channels)
{
    static const uint8_t no_filter = 0;
    z_stream deflater = {0};
    if (deflateInit(&deflater, Z_DEFAULT_COMPRESSION) != Z_OK)
        faber_trap_out_of_memory("the buffers that compress a picture");
    uint8_t header[13] = {[8] = 8, [9] = channels == 1 ? GREY : RGB};
    put_big_endian(header, (uint64_t)width);
    put_big_endian(header + 4, (uint64_t)height);
    FaberList *file = faber_list_new(CHUNK_SIZE, 1, false);
    append(&file, "\x89PNG\r\n\x1a\n", 8);
    append_chunk(&file, "IHDR", header, sizeof header);
    for (int64_t row = 0; row < height; row++) {
        append_pixels(&file, &deflater, &no_filter, 1, Z_NO_FLUSH);
        append_pixels(&file, &deflater, pixels + row * width * channels, width * channels,
                      row + 1 < height ? Z_NO_FLUSH : Z_FINISH);
    }
    deflateEnd(&deflater);
    append_chunk(&file, "IEND", header, 0);
    return file;
}
