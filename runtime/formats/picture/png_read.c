/* png_read.c: samples as they are stored, with no gamma or colour profile applied. */
#include "formats/picture/picture.h"

#include <errno.h>
#include <png.h>
#include <string.h>

typedef struct {
    const Input *input;
    int64_t position;
} Source;

static void refuse(png_structp png, const char *cause)
{
    Problem *problem = png_get_error_ptr(png);
    if (errno == ENOMEM)
        faber_problem_set(problem, "out of memory");
    faber_problem_set(problem, "it is damaged (%s)", cause);
    png_longjmp(png, 1);
}

/* libpng only warns of what leaves the pixels whole. */
static void ignore(png_structp png, const char *warning)
{
    (void)png, (void)warning;
}

static void cut_short(png_structp png)
{
    faber_problem_set(png_get_error_ptr(png), "it is cut short: it ends before the picture does");
    png_longjmp(png, 1);
}

static void read_bytes(png_structp png, png_bytep bytes, size_t size)
{
    Source *source = png_get_io_ptr(png);
    if ((int64_t)size > source->input->size - source->position)
        cut_short(png);
    memcpy(bytes, source->input->memory->data + source->position, size);
    source->position += (int64_t)size;
    /* Or libpng would take memory for whatever length a chunk claims. */
    if (png_get_io_state(png) & PNG_IO_CHUNK_HDR &&
        png_get_uint_32(bytes) > source->input->size - source->position)
        cut_short(png);
}

static bool has_palette_of_colours(png_structp png, png_infop info, bool *is_grey)
{
    png_colorp palette = NULL;
    int count = 0;
    if (png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE || !png_get_PLTE(png, info, &palette, &count))
        return false;
    *is_grey = true;
    for (int i = 0; i < count; i++)
        *is_grey &= palette[i].red == palette[i].green && palette[i].red == palette[i].blue;
    return !*is_grey;
}

/* Gives the number of passes. */
static int choose_samples(png_structp png, png_infop info, Picture *picture)
{
    bool has_grey_palette = false;
    picture->is_indices = has_palette_of_colours(png, info, &has_grey_palette) && picture->wants_indices;
    if (picture->is_indices)
        png_set_packing(png);
    else
        png_set_expand(png);
    if (has_grey_palette && picture->wants_indices)
        png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, -1, -1);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    picture->height = png_get_image_height(png, info);
    picture->width = png_get_image_width(png, info);
    picture->channels = png_get_channels(png, info);
    picture->element = png_get_bit_depth(png, info) == 16 ? FABER_U16 : FABER_U8;
    return passes;
}

static void read_file(png_structp png, png_infop info, const Input *input, Picture *picture)
{
    /* Text and colour profiles are passed over, not inflated. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_read_info(png, info);
    if ((int64_t)png_get_rowbytes(png, info) * png_get_image_height(png, info) / BEST_DEFLATE_RATIO >
        input->size)
        cut_short(png);
    int passes = choose_samples(png, info, picture);
    if (!picture->pixels)
        return;
    size_t row_size = png_get_rowbytes(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (int64_t row = 0; row < picture->height; row++)
            png_read_row(png, (png_bytep)picture->pixels + (size_t)row * row_size, NULL);
    png_read_end(png, info);
    png_bytep exif = NULL;
    png_uint_32 size = 0;
    if (png_get_eXIf_1(png, info, &size, &exif))
        picture->orientation = faber_exif_orientation(exif, size);
}

static void try_reading(png_structp png, png_infop info, const Input *input, Picture *picture)
{
    if (!setjmp(png_jmpbuf(png)))
        read_file(png, info, input, picture);
}

bool faber_png_read(const Input *input, Picture *picture)
{
    Source source = {input, 0};
    errno = 0;
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, input->problem, refuse, ignore);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &source, read_bytes);
    if (info)
        try_reading(png, info, input, picture);
    else
        faber_problem_set(input->problem, "out of memory");
    png_destroy_read_struct(&png, &info, NULL);
    return !input->problem->cause[0];
}
