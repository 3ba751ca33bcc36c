#include "driver/build/data_files.h"

#include <errno.h>
#include <string.h>

#include "formats/files.h"

typedef struct OpenFile {
    Arena *arena;
    FaberFile *handle;
} OpenFile;

static FaberText *text_of(const char *text)
{
    return faber_text_new(text, (int64_t)strlen(text));
}

static void refuse(void *file, const char *cause)
{
    FaberText *text = text_of(cause);
    faber_file_refuse(((OpenFile *)file)->handle, text);
    faber_release(text);
}

static const char *read_input(void *inputs, const char *path, const char **bytes, int64_t *size)
{
    Bytes contents = {0};
    if (!inputs_read(inputs, path, &contents))
        return strerror(errno);
    *bytes = contents.data;
    *size = (int64_t)contents.size;
    return NULL;
}

static void *open_file(void *context, const char *path, const DataOptions *given)
{
    FaberFileOptions options = {0};
    if (given)
        options =
            (FaberFileOptions){given->separator, given->decimal, given->encoding, given->skip, given->header};
    Inputs *inputs = context;
    FaberText *name = text_of(path);
    OpenFile *file = ARENA_NEW(inputs->arena, OpenFile);
    *file = (OpenFile){inputs->arena, faber_file_open_from((FaberFileSource){read_input, inputs}, name,
                                                           given ? &options : NULL)};
    faber_file_expect_picture(file->handle);
    faber_release(name);
    return file;
}

static const LeafKind leaf_kinds[] = {
    [DATA_NUMBER] = LEAF_NUMBER, [DATA_TEXT] = LEAF_TEXT, [DATA_OTHER] = LEAF_OTHER};

static void expect_column(void *file, const char *name, DataKind kind)
{
    FaberText *text = text_of(name);
    faber_file_expect_column(((OpenFile *)file)->handle, text, leaf_kinds[kind]);
    faber_release(text);
}

static bool has(void *file, const char *name, DataKind kind)
{
    FaberText *text = text_of(name);
    bool found = faber_file_has(((OpenFile *)file)->handle, text, leaf_kinds[kind]);
    faber_release(text);
    return found;
}

static bool leaves_out(void *file, const char *name)
{
    FaberText *text = text_of(name);
    bool is_left_out = faber_file_leaves_out(((OpenFile *)file)->handle, text);
    faber_release(text);
    return is_left_out;
}

static int64_t list_length(void *file, const char *name)
{
    FaberText *text = text_of(name);
    int64_t length = faber_file_list_length(((OpenFile *)file)->handle, text);
    faber_release(text);
    return length;
}

static bool read_numbers(void *open, const char *name, const char *element, size_t rank, DataLeaf *leaf)
{
    const OpenFile *file = open;
    FaberText *name_text = text_of(name);
    FaberText *element_text = text_of(element);
    FaberList shape = FABER_LIST_CONSTANT(leaf->shape, (int64_t)rank, false);
    bool found = faber_file_fetch_tensor(file->handle, name_text, element_text, &shape);
    faber_release(name_text);
    faber_release(element_text);
    if (!found)
        return false;
    FaberTensor *tensor = faber_file_take_tensor(file->handle);
    leaf->length = (size_t)(tensor->count * tensor->element_size);
    leaf->bytes = arena_text(file->arena, tensor->data, leaf->length);
    memcpy(leaf->shape, tensor->shape, rank * sizeof *leaf->shape);
    faber_release(tensor);
    if (*element == 'c') {
        tensor = faber_file_take_tensor(file->handle);
        leaf->imaginary = arena_text(file->arena, tensor->data, leaf->length);
        faber_release(tensor);
    }
    return true;
}

static bool read_text(void *open, const char *name, DataLeaf *leaf)
{
    const OpenFile *file = open;
    FaberText *name_text = text_of(name);
    bool found = faber_file_fetch_text(file->handle, name_text);
    faber_release(name_text);
    if (!found)
        return false;
    FaberText *text = faber_file_take_text(file->handle);
    leaf->length = (size_t)text->size;
    leaf->bytes = arena_text(file->arena, text->bytes, leaf->length);
    faber_release(text);
    return true;
}

static const char *close_file(void *open)
{
    const OpenFile *file = open;
    FaberText *text = faber_file_problem(file->handle);
    const char *problem = text->size ? arena_text(file->arena, text->bytes, (size_t)text->size) : NULL;
    faber_release(text);
    faber_release(file->handle);
    return problem;
}

static const char *beside(void *context, const char *source, const char *name)
{
    Arena *arena = ((Inputs *)context)->arena;
    const char *folder = path_folder(arena, source);
    const char *real = path_real(arena, folder);
    return path_join(arena, real ? real : folder, name);
}

DataReader data_files_reader(Inputs *inputs)
{
    return (DataReader){inputs,       open_file, expect_column, has,        leaves_out, list_length,
                        read_numbers, read_text, refuse,        close_file, beside};
}
