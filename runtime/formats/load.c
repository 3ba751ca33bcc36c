/* load.c: opens a file, finds its format, and passes requests for leaves to that format's reader. */
#include "files/encoding.h"
#include "formats/format.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define LFS_MARK "version https://git-lfs"

enum { SHORTEST_MARK = 8 };

static int64_t read_head(const Input *input, Region region, uint8_t *head)
{
    Stream stream;
    memset(head, 0, FORMAT_HEAD_SIZE);
    faber_stream_open(&stream, input, region);
    int64_t size = faber_stream_read_some(&stream, head, FORMAT_HEAD_SIZE);
    faber_stream_close(&stream);
    return size;
}

static const Format *recognise(DataFile *file, const uint8_t *head, int64_t size)
{
    bool gzipped = false;
    const Format *named = faber_format_of_path(file->path, &gzipped);
    const Format *found = faber_format_of_bytes(head, size);
    bool named_binary = named && named != &faber_json_format && named->recognise != faber_looks_like_text;
    if (size == 0)
        faber_problem_set(&file->problem, "it is empty");
    else if (named_binary && size < SHORTEST_MARK) /* such a stub could pass for text */
        faber_problem_set(&file->problem, "it is cut short: it has only %d bytes", (int)size);
    else if (named == &faber_json_format && (!found || found == &faber_csv_format))
        return named;
    else if (found)
        return found;
    else if ((named || *file->options.encoding) && !named_binary)
        return &faber_csv_format;
    else if (named_binary)
        faber_problem_set(&file->problem, "it is damaged or of another kind: it lacks the mark of %s files",
                          named->name);
    else
        faber_problem_set(&file->problem,
                          "its format is not %s; if it is text in UTF-16 with no byte order mark, name its "
                          "`encoding` in `io.Options`",
                          faber_format_choices(false).text);
    return NULL;
}

static bool open_format(DataFile *file)
{
    Region whole = {.size = file->input.size};
    uint8_t head[FORMAT_HEAD_SIZE];
    int64_t size = read_head(&file->input, whole, head);
    if (memcmp(head, "\x1f\x8b\x08", 3) == 0 &&
        faber_format_of_bytes(head, size) != &faber_safetensors_format) {
        whole.packing = PACKING_GZIP;
        size = read_head(&file->input, whole, head);
    }
    file->format = size < 0 ? NULL : recognise(file, head, size);
    if (!file->format)
        return false;
    if (!file->format->open)
        return faber_data_file_add(file, &faber_empty_text, &(Stored){.region = whole});
    return (whole.packing == PACKING_NONE || faber_input_hold(&file->input, whole)) &&
           file->format->open(file);
}

static bool open_input(DataFile *file)
{
    if (!file->source.read)
        return faber_input_open(&file->input, file->path, &file->problem);
    const char *bytes = NULL;
    int64_t size = 0;
    if (!faber_path_check(file->path, &file->problem))
        return false;
    const char *failure = file->source.read(file->source.context, file->path->bytes, &bytes, &size);
    if (failure)
        return FAIL(&file->problem, "%s", failure);
    FaberList *memory = faber_list_new(size + 1, 1, false);
    memcpy(memory->data, bytes, (size_t)size);
    memory->data[size] = '\0';
    memory->length = size;
    file->input = (Input){.problem = &file->problem, .descriptor = -1, .memory = memory, .size = size};
    return true;
}

bool faber_data_file_open(DataFile *file)
{
    return open_input(file) && open_format(file);
}

bool faber_data_file_decode(DataFile *file)
{
    return faber_input_decode(&file->input, file->options.encoding) &&
           (strncmp(file->input.memory->data, LFS_MARK, strlen(LFS_MARK)) != 0 ||
            FAIL(&file->problem, "it is a Git LFS pointer, not the data; fetch that with `git lfs pull`"));
}

static bool take_options(DataFile *file, const FaberFileOptions *given)
{
    Problem *problem = &file->problem;
    const char *separator = given->separator;
    const char *decimal = given->decimal;
    if (*separator && (separator[1] || !strchr(",;\t |", *separator)))
        return FAIL(problem, "`separator` must be \",\", \";\", \"\\t\", \" \" or \"|\", not \"%s\"",
                    faber_excerpt(separator, (int64_t)strlen(separator)).text);
    if (*decimal && (decimal[1] || !strchr(".,", *decimal)))
        return FAIL(problem, "`decimal` must be \".\" or \",\", not \"%s\"",
                    faber_excerpt(decimal, (int64_t)strlen(decimal)).text);
    if (given->skip < 0)
        return FAIL(problem, "`skip` must not be negative, but is %" PRId64, given->skip);
    TableOptions *options = &file->options;
    *options = (TableOptions){*separator, *decimal, given->skip, (int)given->header, ""};
    /* Checking UTF-8 is left to the cells that are read as text. */
    if (strcasecmp(given->encoding, "UTF-8") != 0)
        snprintf(options->encoding, sizeof options->encoding, "%s", given->encoding);
    return true;
}

static FaberText *whole_text(DataFile *file, const FaberText *name)
{
    (void)name;
    return faber_input_text(&file->input);
}

FaberFile *faber_file_open_from(FaberFileSource source, FaberText *path, const FaberFileOptions *options)
{
    static const Reader text_reader = {.text = whole_text};
    static const Format text_format = {.name = "text", .reader = &text_reader};
    FaberFile *file = faber_data_file_new(path, false);
    DataFile *data = faber_data_file(file);
    data->source = source;
    if (!options && open_input(data))
        data->format = &text_format;
    else if (options && take_options(data, options))
        faber_data_file_open(data);
    return file;
}

FaberFile *faber_file_open(FaberText *path, const FaberText *separator, int64_t skip, int64_t header,
                           const FaberText *decimal, const FaberText *encoding)
{
    FaberFileOptions options = {separator->bytes, decimal->bytes, encoding->bytes, skip, header};
    return faber_file_open_from((FaberFileSource){NULL, NULL}, path, &options);
}

/* NULL if the file already has a problem. */
static DataFile *turn_to(FaberFile *handle, const FaberText *name)
{
    DataFile *file = faber_data_file(handle);
    faber_data_file_blame(file, name);
    return file->problem.cause[0] ? NULL : file;
}

bool faber_file_has(FaberFile *file, const FaberText *name, int64_t kind)
{
    /* A problem must not pass for an absent leaf: the fetch that follows reports it. */
    DataFile *data = turn_to(file, name);
    return !data || data->format->reader->has(data, name, (LeafKind)kind) || data->problem.cause[0];
}

bool faber_file_leaves_out(FaberFile *file, const FaberText *name)
{
    DataFile *data = turn_to(file, name);
    return data && data->format->reader->leaves_out && data->format->reader->leaves_out(data, name) &&
           !data->problem.cause[0];
}

int64_t faber_file_list_length(FaberFile *file, const FaberText *name)
{
    DataFile *data = turn_to(file, name);
    return data ? data->format->reader->list_length(data, name) : -1;
}

int64_t faber_file_element(const FaberText *name)
{
    FaberElement element = FABER_BOOL;
    while (element < FABER_F64 && strcmp(faber_element_name(element), name->bytes) != 0)
        element++;
    assert(strcmp(faber_element_name(element), name->bytes) == 0);
    return element;
}

static bool keep(DataFile *file, void *fetched)
{
    faber_release(file->fetched);
    file->fetched = fetched;
    return fetched != NULL;
}

static FaberTensor *with_an_axis(FaberTensor *tensor)
{
    return tensor && tensor->rank == 0 ? faber_tensor_view(tensor, 0, 1, (int64_t[]){1}) : tensor;
}

bool faber_file_fetch_tensor(FaberFile *file, const FaberText *name, const FaberText *element,
                             const FaberList *shape)
{
    DataFile *data = turn_to(file, name);
    if (!data)
        return false;
    Request request = {.name = name, .rank = (int)shape->length, .shape = (const int64_t *)shape->data};
    FaberTensor *imaginary = NULL;
    if (*element->bytes == 'c') {
        request.element = strcmp(element->bytes, "c32") == 0 ? FABER_F32 : FABER_F64;
        request.imaginary = &imaginary;
    } else {
        request.element = (FaberElement)faber_file_element(element);
    }
    FaberTensor *tensor = data->format->reader->tensor(data, &request);
    if (tensor && request.imaginary && !imaginary)
        imaginary = faber_tensor_zeros(tensor->element, tensor->rank, tensor->shape);
    faber_release(data->imaginary);
    data->imaginary = with_an_axis(imaginary);
    return keep(data, with_an_axis(tensor));
}

bool faber_file_fetch_text(FaberFile *file, const FaberText *name)
{
    DataFile *data = turn_to(file, name);
    return data && keep(data, data->format->reader->text(data, name));
}

static void *take(FaberFile *handle)
{
    DataFile *file = faber_data_file(handle);
    void *fetched = file->fetched;
    assert(fetched);
    file->fetched = file->imaginary;
    file->imaginary = NULL;
    return fetched;
}

FaberTensor *faber_file_take_tensor(FaberFile *file)
{
    return take(file);
}

FaberText *faber_file_take_text(FaberFile *file)
{
    return take(file);
}

double faber_file_take_float(FaberFile *file)
{
    return faber_data_file(file)->number.real;
}

int64_t faber_file_take_integer(FaberFile *file)
{
    return faber_data_file(file)->number.integer;
}

const char *faber_file_format(const FaberFile *file)
{
    return faber_data_file(file)->format->name;
}

FaberList *faber_file_entries(FaberFile *file)
{
    DataFile *data = faber_data_file(file);
    FaberList *entries = &faber_empty_list;
    faber_data_file_blame(data, NULL);
    data->format->reader->describe(data, &entries);
    return entries;
}

bool faber_file_exists(const FaberText *path)
{
    Problem problem = {""};
    struct stat status;
    return faber_path_check(path, &problem) && stat(path->bytes, &status) == 0;
}
