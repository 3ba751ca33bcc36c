/* marks.c: recognises PNG and JPEG files, and refuses the types that cannot hold a picture. It calls the
 * decoders only through `DataFile.pictures`, so that other programs do not link them. */
#include "formats/picture/picture.h"

#include <string.h>

static bool recognise_png(const uint8_t *head, int64_t size)
{
    (void)size;
    return memcmp(head, "\x89PNG", 4) == 0;
}

static bool recognise_jpeg(const uint8_t *head, int64_t size)
{
    (void)size;
    return memcmp(head, "\xff\xd8\xff", 3) == 0;
}

/* Reading starts when a tensor is asked for. */
static bool open_file(DataFile *file)
{
    (void)file;
    return true;
}

void faber_picture_refuse_type(DataFile *file)
{
    faber_problem_set(&file->problem,
                      "a %s picture loads as a tensor of u8 or u16, with the shape [height, width] or "
                      "[height, width, channels] and 1 to 4 channels",
                      file->format->name);
}

static bool has(DataFile *file, const FaberText *name, LeafKind kind)
{
    (void)kind;
    if (name->size > 0)
        faber_picture_refuse_type(file);
    return true;
}

static int64_t list_length(DataFile *file, const FaberText *name)
{
    (void)name;
    faber_picture_refuse_type(file);
    return -1;
}

static FaberTensor *read_tensor(DataFile *file, const Request *request)
{
    if (file->pictures)
        return file->pictures->tensor(file, request);
    faber_picture_refuse_type(file);
    return NULL;
}

static FaberText *read_text(DataFile *file, const FaberText *name)
{
    list_length(file, name);
    return NULL;
}

static void describe(DataFile *file, FaberList **entries)
{
    file->pictures->describe(file, entries);
}

static const Reader reader = {
    .has = has, .list_length = list_length, .tensor = read_tensor, .text = read_text, .describe = describe};

const Format faber_png_format = {"PNG", ".png", recognise_png, open_file, NULL, &reader, NULL};
const Format faber_jpeg_format = {"JPEG", ".jpg", recognise_jpeg, open_file, NULL, &reader, NULL};
