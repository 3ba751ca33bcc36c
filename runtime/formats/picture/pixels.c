/* pixels.c: a decoded picture, turned upright, with the channels and the depth that were asked for. */
#include "formats/picture/picture.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_PIXELS = 1 << 28, MOST_CHANNELS = 4 };

/* No picture within the limit needs more. */
#define MOST_FILE_BYTES ((int64_t)MOST_PIXELS * MOST_CHANNELS * 2)

static bool read_picture(const DataFile *file, Picture *picture)
{
    return (file->format == &faber_png_format ? faber_png_read : faber_jpeg_read)(&file->input, picture);
}

/* Gives the pixels as the file orders them, or NULL. */
static FaberTensor *decode(DataFile *file, Picture *picture)
{
    Input *input = &file->input;
    if (input->size > MOST_FILE_BYTES)
        faber_problem_set(&file->problem, "it is too large for a picture: it has %" PRId64 " bytes",
                          input->size);
    else if ((input->memory || faber_input_hold(input, (Region){.size = input->size})) &&
             read_picture(file, picture) && picture->height * picture->width > MOST_PIXELS)
        faber_problem_set(&file->problem,
                          "it is too large: it has %" PRId64 " by %" PRId64 " pixels, and the limit is 2^28",
                          picture->width, picture->height);
    if (file->problem.cause[0])
        return NULL;
    FaberTensor *tensor = faber_tensor_new(picture->element, 3,
                                           (int64_t[]){picture->height, picture->width, picture->channels});
    picture->pixels = tensor->data;
    if (read_picture(file, picture))
        return tensor;
    faber_release(tensor);
    return NULL;
}

/* Where the upright picture's pixel [y, x] is among the decoded: at first + y * down + x * across. */
typedef struct {
    int64_t height, width, first, down, across;
} Upright;

/* Orientations 2 to 4 mirror the stored picture, and 5 to 8 exchange its axes too. */
static Upright upright(const Picture *picture)
{
    int turn = picture->orientation;
    bool reverses_columns = turn == 2 || turn == 3 || turn == 7 || turn == 8;
    bool reverses_rows = turn == 3 || turn == 4 || turn == 6 || turn == 7;
    int64_t row = reverses_rows ? -picture->width : picture->width;
    int64_t column = reverses_columns ? -1 : 1;
    int64_t first = (reverses_rows ? (picture->height - 1) * picture->width : 0) +
                    (reverses_columns ? picture->width - 1 : 0);
    return turn < 5 ? (Upright){picture->height, picture->width, first, row, column}
                    : (Upright){picture->width, picture->height, first, column, row};
}

static int own_channels(const Picture *picture)
{
    return picture->is_cmyk ? 3 : picture->channels;
}

static inline uint32_t white_of(FaberElement element)
{
    return element == FABER_U8 ? UINT8_MAX : UINT16_MAX;
}

typedef struct {
    uint32_t red, green, blue, alpha;
} Colour;

static inline uint32_t sample_at(const Picture *picture, int64_t index)
{
    return picture->element == FABER_U8 ? ((const uint8_t *)picture->pixels)[index]
                                        : ((const uint16_t *)picture->pixels)[index];
}

static inline Colour colour_at(const Picture *picture, int64_t position)
{
    int channels = picture->channels;
    int64_t first = position * channels;
    int64_t step = channels > 2;
    Colour colour = {sample_at(picture, first), sample_at(picture, first + step),
                     sample_at(picture, first + 2 * step),
                     channels % 2 ? white_of(picture->element) : sample_at(picture, first + channels - 1)};
    if (!picture->is_cmyk)
        return colour;
    uint32_t paper = colour.alpha; /* what the black ink leaves */
    return (Colour){(colour.red * paper + 127) / 255, (colour.green * paper + 127) / 255,
                    (colour.blue * paper + 127) / 255, UINT8_MAX};
}

/* ITU-R BT.601: 0.299, 0.587 and 0.114, in 65536ths. */
static inline uint32_t luma(Colour colour)
{
    return (colour.red * 19595 + colour.green * 38470 + colour.blue * 7471 + 32768) >> 16;
}

/* White is 255 or 257 times that. */
static inline void put_sample(FaberTensor *tensor, int64_t index, const Picture *picture, uint32_t value)
{
    bool is_deep = picture->element == FABER_U16;
    if (tensor->element == FABER_U8)
        ((uint8_t *)tensor->data)[index] = (uint8_t)(is_deep ? (value + 128) / 257 : value);
    else
        ((uint16_t *)tensor->data)[index] = (uint16_t)(is_deep || picture->is_indices ? value : value * 257);
}

static void convert(Picture picture, Upright view, int64_t channels, FaberTensor *result)
{
    FaberTensor tensor = *result; /* copies, which a store of a byte cannot be thought to change */
    int64_t next = 0;
    for (int64_t y = 0; y < view.height; y++) {
        for (int64_t x = 0; x < view.width; x++) {
            Colour colour = colour_at(&picture, view.first + y * view.down + x * view.across);
            put_sample(&tensor, next++, &picture, channels > 2 ? colour.red : luma(colour));
            if (channels > 2) {
                put_sample(&tensor, next++, &picture, colour.green);
                put_sample(&tensor, next++, &picture, colour.blue);
            }
            if (channels % 2 == 0)
                put_sample(&tensor, next++, &picture, colour.alpha);
        }
    }
}

static bool could_hold_picture(const Request *request)
{
    int64_t channels = request->rank == 3 ? request->shape[2] : 1;
    return request->name->size == 0 && (request->element == FABER_U8 || request->element == FABER_U16) &&
           (request->rank == 2 || request->rank == 3) && channels != 0 && channels <= MOST_CHANNELS;
}

static FaberTensor *as_requested(const Picture *picture, FaberTensor *decoded, const Request *request,
                                 Problem *problem)
{
    if (request->rank == 2 && picture->channels > 2) {
        faber_problem_set(problem, "expected a grey picture, found one in colour; load it with the shape "
                                   "[_, _, 3], or [_, _, 1] to make it grey");
        return NULL;
    }
    Upright view = upright(picture);
    int64_t channels = request->rank == 2 ? 1 : request->shape[2];
    int64_t shape[] = {view.height, view.width, channels == ANY_SIZE ? own_channels(picture) : channels};
    if (!faber_request_check_shape(request, request->rank, shape, problem))
        return NULL;
    if (picture->orientation <= 1 && !picture->is_cmyk && shape[2] == picture->channels &&
        request->element == picture->element)
        return faber_tensor_view(faber_retain(decoded), 0, request->rank, shape);
    FaberTensor *tensor = faber_tensor_new(request->element, request->rank, shape);
    convert(*picture, view, shape[2], tensor);
    return tensor;
}

static FaberTensor *read_tensor(DataFile *file, const Request *request)
{
    if (!could_hold_picture(request)) {
        faber_picture_refuse_type(file);
        return NULL;
    }
    Picture picture = {.wants_indices = request->rank == 2};
    FaberTensor *decoded = decode(file, &picture);
    FaberTensor *tensor = decoded ? as_requested(&picture, decoded, request, &file->problem) : NULL;
    faber_release(decoded);
    return tensor;
}

/* A PNG may give its orientation after its pixels, so this decodes too. */
static void describe(DataFile *file, FaberList **entries)
{
    static const char *const kinds[] = {[1] = "grey", "grey and alpha", "RGB", "RGBA"};
    Picture picture = {.wants_indices = false};
    faber_release(decode(file, &picture));
    if (file->problem.cause[0])
        return;
    Upright view = upright(&picture);
    FaberEntry entry = {.name = &faber_empty_text,
                        .element = faber_element_name(picture.element),
                        .rank = 3,
                        .shape = {view.height, view.width, own_channels(&picture)}};
    snprintf(entry.stored, sizeof entry.stored, "%s", picture.is_cmyk ? "CMYK" : kinds[picture.channels]);
    faber_entry_add(entries, &entry);
}

void faber_file_expect_picture(FaberFile *file)
{
    static const Reader pictures = {.tensor = read_tensor, .describe = describe};
    faber_data_file(file)->pictures = &pictures;
}
