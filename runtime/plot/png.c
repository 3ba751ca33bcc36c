/* png.c: a picture as the bytes of a PNG file, by libpng. */
#include "plot/canvas.h"
#include "process/trap.h"

#include <png.h>

FaberList *faber_png_encode(const uint8_t *pixels, int64_t height, int64_t width, int64_t channels)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    FaberList *file = faber_list_new((int64_t)size, 1, false);
    if (!png_image_write_to_memory(&image, file->data, &size, 0, pixels, 0, NULL))
        faber_trap_out_of_memory("the buffers that compress a picture");
    file->length = (int64_t)size;
    return file;
}
