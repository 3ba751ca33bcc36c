/* format.c: what loading and saving share. */
#include "formats/format.h"

#include "text/decimal.h"
#include "values/pool.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define ADDRESS_OF(name) &(name),
static const Format *const formats[] = {EACH_FORMAT(ADDRESS_OF)};

enum { FORMAT_COUNT = sizeof formats / sizeof formats[0] };

const Format *faber_format_of_bytes(const uint8_t *head, int64_t size)
{
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (formats[i]->recognise(head, size))
            return formats[i];
    return NULL;
}

static bool ends_with(const char *path, size_t size, const char *ending)
{
    return size >= strlen(ending) && strncasecmp(path + size - strlen(ending), ending, strlen(ending)) == 0;
}

const Format *faber_format_of_path(const FaberText *path, bool *gzipped)
{
    *gzipped = ends_with(path->bytes, (size_t)path->size, ".gz");
    size_t size = (size_t)path->size - (*gzipped ? strlen(".gz") : 0);
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (ends_with(path->bytes, size, formats[i]->extension))
            return formats[i];
    return NULL;
}

NameList faber_format_choices(bool is_saving)
{
    const char *names[FORMAT_COUNT];
    int count = 0;
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (!is_saving || formats[i]->write)
            names[count++] = is_saving ? formats[i]->extension : formats[i]->name;
    NameList list = {""};
    for (int i = 0; i < count; i++) {
        size_t used = strlen(list.text);
        const char *separator = i + 1 == count ? " or " : ", ";
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i ? separator : "", names[i]);
    }
    return list;
}

static void release_item(const DataFile *file, const void *item)
{
    if (file->is_saving) {
        faber_release(((const Leaf *)item)->tensor);
        faber_release(((const Leaf *)item)->imaginary);
        faber_release(((const Leaf *)item)->text);
    } else {
        faber_release(((const Stored *)item)->text);
    }
}

static void dispose(void *context)
{
    DataFile *file = context;
    for (int64_t i = 0; i < file->items->length; i++)
        release_item(file, faber_list_at(file->items, i, file->items->element_size));
    for (int64_t i = 0; i < file->fields->length; i++)
        faber_release(((Field *)file->fields->data)[i].name);
    faber_input_close(&file->input);
    void *held[] = {file->path,   file->field, file->names,   file->positions, file->items,
                    file->fields, file->state, file->fetched, file->imaginary, file->shards};
    for (size_t i = 0; i < sizeof held / sizeof *held; i++)
        faber_release(held[i]);
    faber_pool_release(file, sizeof *file);
}

FaberFile *faber_data_file_new(FaberText *path, bool is_saving)
{
    DataFile *file = faber_pool_acquire(sizeof *file);
    *file = (DataFile){.path = faber_retain(path),
                       .is_saving = is_saving,
                       .names = &faber_empty_list,
                       .positions = &faber_empty_table,
                       .items = &faber_empty_list,
                       .fields = &faber_empty_list,
                       .shards = &faber_empty_list,
                       .input.descriptor = -1};
    return (FaberFile *)faber_foreign_new(dispose, file);
}

DataFile *faber_data_file(const FaberFile *handle)
{
    return faber_foreign_context((const FaberObject *)handle);
}

bool faber_data_file_add(DataFile *file, FaberText *name, const void *item)
{
    int64_t position = 0;
    faber_table_insert_text(file->positions, name, &file->positions, &position);
    if (position < file->names->length) {
        release_item(file, item);
        return FAIL(&file->problem, "the name `%s` is used twice", faber_excerpt_text(name).text);
    }
    faber_retain(name);
    file->names = faber_list_append(file->names, (const void *)&name, sizeof(void *), true);
    file->items =
        faber_list_append(file->items, item, file->is_saving ? sizeof(Leaf) : sizeof(Stored), false);
    return true;
}

void faber_file_expect_column(FaberFile *file, FaberText *name, int64_t kind)
{
    DataFile *data = faber_data_file(file);
    data->fields =
        faber_list_append(data->fields, &(Field){faber_retain(name), (LeafKind)kind}, sizeof(Field), false);
}

void faber_data_file_blame(DataFile *file, const FaberText *name)
{
    if (file->problem.cause[0])
        return;
    FaberText *earlier = file->field;
    file->field = faber_retain((void *)name);
    faber_release(earlier);
}

FaberText *faber_file_problem(const FaberFile *file)
{
    const DataFile *data = faber_data_file(file);
    if (!data->problem.cause[0])
        return &faber_empty_text;
    return faber_problem_report(&data->problem, data->is_saving ? "save" : "load", data->path, data->field);
}

void faber_file_refuse(FaberFile *file, const FaberText *cause)
{
    faber_problem_set(&faber_data_file(file)->problem, "%s", cause->bytes);
}

bool faber_path_covers(const FaberText *path, const FaberText *name)
{
    return path->size == 0 || (faber_text_starts_with(name, path) &&
                               (name->size == path->size || name->bytes[path->size] == '.'));
}

int64_t faber_path_index(const char *begin, const char *end)
{
    bool negative = false;
    uint64_t index = 0;
    if (begin == end || *begin < '0' || (*begin == '0' && end - begin > 1) ||
        !faber_decimal_read_integer(begin, end, 10, &negative, &index) || index >= INT64_MAX)
        return -1;
    return (int64_t)index;
}

int64_t faber_path_leading_index(const char *path)
{
    return faber_path_index(path, path + strcspn(path, "."));
}

bool faber_request_check_shape(const Request *request, int64_t rank, const int64_t *shape, Problem *problem)
{
    bool fits = rank == request->rank;
    for (int axis = 0; fits && axis < rank; axis++)
        fits = request->shape[axis] == ANY_SIZE || request->shape[axis] == shape[axis];
    if (fits)
        return true;
    FaberShapeText wanted = faber_shape_text(request->rank, request->shape);
    for (char *blank; (blank = strstr(wanted.text, "-1"));) {
        *blank = '_';
        memmove(blank + 1, blank + 2, strlen(blank + 1));
    }
    if (rank > FABER_MAX_RANK)
        return FAIL(problem, "expected the shape %s, found one with %" PRId64 " axes", wanted.text, rank);
    return FAIL(problem, "expected the shape %s, found %s", wanted.text,
                faber_shape_text((int)rank, shape).text);
}
