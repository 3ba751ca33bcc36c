/* safetensors.c: the length of a JSON header, that header, and the tensors' elements.
 *
 * Every tensor's offsets are checked when the file is opened, wanted or not. Text is kept as metadata. */
#include "formats/json.h"
#include "values/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METADATA "__metadata__"
/* Two `f32`. The format has no wider complex type. */
#define COMPLEX_NAME "C64"

enum { LENGTH_SIZE = 8, LONGEST_HEADER = 100000000 };

static const char *const type_names[FABER_F64 + 1] = {
    [FABER_BOOL] = "BOOL", [FABER_I8] = "I8",   [FABER_I16] = "I16", [FABER_I32] = "I32", [FABER_I64] = "I64",
    [FABER_U8] = "U8",     [FABER_U16] = "U16", [FABER_U32] = "U32", [FABER_U64] = "U64", [FABER_F16] = "F16",
    [FABER_BF16] = "BF16", [FABER_F32] = "F32", [FABER_F64] = "F64",
};

static const struct {
    const char *name;
    Float8 type;
} float8_types[] = {
    {"F8_E4M3", {3, 7, FLOAT8_FINITE}},
    {"F8_E5M2", {2, 15, FLOAT8_IEEE}},
    {"F8_E4M3FNUZ", {3, 8, FLOAT8_UNSIGNED_ZERO}},
    {"F8_E5M2FNUZ", {2, 16, FLOAT8_UNSIGNED_ZERO}},
    {"F8_E8M0", {0, 127, FLOAT8_POWER_OF_TWO}},
};

/* The upper half of a believable length is zero. In an IDX file it would be the first size. */
static bool recognise(const uint8_t *head, int64_t size)
{
    (void)size;
    return faber_little_endian(head, LENGTH_SIZE) <= UINT32_MAX && head[LENGTH_SIZE] == '{';
}

static int64_t natural_at(const json_t *array, size_t index)
{
    const json_t *value = json_array_get(array, index);
    return json_is_integer(value) && json_integer_value(value) >= 0 ? json_integer_value(value) : -1;
}

/* `bytes` becomes what the shape needs, or -1 if the type is not one of ours. */
static bool read_layout(const json_t *entry, Layout *layout, int64_t *bytes, Problem *problem)
{
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    if (!type || !json_is_array(shape))
        return FAIL(problem, "it is damaged: the header gives no `dtype` or no `shape`");
    snprintf(layout->type_name, sizeof layout->type_name, "%.24s",
             faber_excerpt(type, (int64_t)strlen(type)).text);
    for (FaberElement element = FABER_BOOL; element <= FABER_F64; element++) {
        if (strcmp(type, type_names[element]) == 0) {
            layout->holds = HOLDS_NUMBERS;
            layout->element = element;
        }
    }
    for (size_t i = 0; i < sizeof float8_types / sizeof *float8_types; i++) {
        if (strcmp(type, float8_types[i].name) == 0) {
            layout->holds = HOLDS_NUMBERS;
            layout->element = FABER_F32;
            layout->float8 = &float8_types[i].type;
        }
    }
    if (strcmp(type, COMPLEX_NAME) == 0) {
        layout->holds = HOLDS_NUMBERS;
        layout->element = FABER_F32;
        layout->is_complex = true;
    }
    layout->rank = (int64_t)json_array_size(shape);
    *bytes = faber_layout_element_size(layout);
    for (int64_t axis = 0; axis < layout->rank; axis++) {
        int64_t size = natural_at(shape, (size_t)axis);
        if (size < 0 || __builtin_mul_overflow(*bytes, size, bytes))
            return FAIL(problem,
                        "it is damaged: size %" PRId64 " of the shape is negative, too large or no integer",
                        axis);
        if (axis < FABER_MAX_RANK)
            layout->shape[axis] = size;
    }
    if (layout->holds != HOLDS_NUMBERS)
        *bytes = -1;
    return true;
}

static bool add_tensor(DataFile *file, FaberText *name, const json_t *entry, int64_t data_start)
{
    Problem *problem = &file->problem;
    Stored stored = {.text = NULL};
    int64_t bytes = 0;
    if (!read_layout(entry, &stored.layout, &bytes, problem))
        return false;
    const json_t *offsets = json_object_get(entry, "data_offsets");
    int64_t begin = natural_at(offsets, 0);
    int64_t end = natural_at(offsets, 1);
    int64_t available = file->input.size - data_start;
    if (json_array_size(offsets) != 2 || begin < 0 || end < 0)
        return FAIL(problem, "it is damaged: `data_offsets` is not a pair of offsets");
    if (begin > end)
        return FAIL(problem, "it is damaged: the offsets %" PRId64 " and %" PRId64 " are reversed", begin,
                    end);
    if (end > available)
        return FAIL(problem,
                    "it is cut short: the tensor ends at byte %" PRId64 " of the data, which has %" PRId64,
                    end, available);
    if (bytes >= 0 && bytes != end - begin)
        return FAIL(problem,
                    "it is damaged: the shape needs %" PRId64 " bytes, but the offsets span %" PRId64, bytes,
                    end - begin);
    stored.region = (Region){.offset = data_start + begin, .size = end - begin};
    return faber_data_file_add(file, name, &stored);
}

static bool check_overlaps(DataFile *file)
{
    const Stored *stored = (const Stored *)file->items->data;
    FaberList *starts = &faber_empty_list;
    for (int64_t i = 0; i < file->items->length; i++)
        starts = faber_list_append(starts, &stored[i].region.offset, sizeof(int64_t), false);
    FaberList *order = faber_list_order_i64(starts);
    int64_t previous = -1;
    for (int64_t i = 0; i < order->length; i++) {
        int64_t current = ((const int64_t *)order->data)[i];
        if (stored[current].region.size == 0)
            continue;
        if (previous >= 0 &&
            stored[current].region.offset < stored[previous].region.offset + stored[previous].region.size) {
            faber_data_file_blame(file, faber_data_file_name(file, current));
            faber_problem_set(&file->problem, "it is damaged: the data overlaps that of `%s`",
                              faber_excerpt_text(faber_data_file_name(file, previous)).text);
        }
        previous = current;
    }
    faber_release(starts);
    faber_release(order);
    return !file->problem.cause[0];
}

static void add_metadata(DataFile *file, json_t *metadata)
{
    const char *key;
    json_t *value;
    json_object_foreach (metadata, key, value) {
        FaberText *name = faber_text_new(key, (int64_t)strlen(key));
        if (json_is_string(value) && faber_table_find_text(file->positions, name) < 0) {
            Stored stored = {
                .layout.type_name = "text",
                .text = faber_text_new(json_string_value(value), (int64_t)json_string_length(value))};
            faber_data_file_add(file, name, &stored);
        }
        faber_release(name);
    }
}

static bool add_entries(DataFile *file, json_t *header, int64_t data_start)
{
    const char *key;
    json_t *entry;
    json_object_foreach (header, key, entry) {
        if (strcmp(key, METADATA) == 0)
            continue;
        FaberText *name = faber_text_new(key, (int64_t)strlen(key));
        faber_data_file_blame(file, name);
        bool added = add_tensor(file, name, entry, data_start);
        faber_release(name);
        if (!added)
            return false;
    }
    if (!check_overlaps(file))
        return false;
    add_metadata(file, json_object_get(header, METADATA));
    return true;
}

static bool open_file(DataFile *file)
{
    uint64_t size = 0;
    if (!faber_input_read(&file->input, 0, &size, LENGTH_SIZE))
        return false;
    if (size > (uint64_t)file->input.size - LENGTH_SIZE || size > LONGEST_HEADER)
        return FAIL(&file->problem,
                    "it is cut short or damaged: its header claims %" PRIu64
                    " bytes, and the file has %" PRId64,
                    size, file->input.size);
    char *text = faber_workspace_acquire((int64_t)size);
    json_t *header = NULL;
    if (faber_input_read(&file->input, LENGTH_SIZE, text, (int64_t)size))
        header = faber_json_parse(text, (int64_t)size, "it is damaged: its header is not valid JSON",
                                  &file->problem);
    faber_workspace_release(text);
    if (!header)
        return false;
    bool sound = add_entries(file, header, LENGTH_SIZE + (int64_t)size);
    json_decref(header);
    return sound;
}

static const char *key_of(const DataFile *file, int64_t position)
{
    const FaberText *name = faber_data_file_name(file, position);
    return name->size ? name->bytes : WHOLE_VALUE_NAME;
}

static int64_t stored_size(const Leaf *leaf)
{
    return (int64_t)leaf->tensor->element_size * (leaf->imaginary ? 2 : 1);
}

/* The positions of the tensors, widest elements first, so that each is aligned for a reader that maps them.
 */
static FaberList *storage_order(const DataFile *file)
{
    FaberList *order = &faber_empty_list;
    for (int size = sizeof(double); size > 0; size /= 2) {
        for (int64_t i = 0; i < file->names->length; i++) {
            const Leaf *leaf = faber_data_file_leaf(file, i);
            if (leaf->tensor && stored_size(leaf) == size)
                order = faber_list_append(order, &i, sizeof i, false);
        }
    }
    return order;
}

/* From malloc, or NULL if memory runs out. */
static char *make_header(const DataFile *file, const FaberList *order)
{
    json_t *header = json_object();
    json_t *metadata = json_object();
    int failed = 0;
    for (int64_t i = 0; i < file->names->length; i++) {
        const FaberText *text = faber_data_file_leaf(file, i)->text;
        if (text)
            failed |=
                json_object_set_new(metadata, key_of(file, i), json_stringn(text->bytes, (size_t)text->size));
    }
    if (json_object_size(metadata) > 0)
        failed |= json_object_set(header, METADATA, metadata);
    json_int_t offset = 0;
    for (int64_t i = 0; i < order->length; i++) {
        int64_t position = ((const int64_t *)order->data)[i];
        const Leaf *leaf = faber_data_file_leaf(file, position);
        const FaberTensor *tensor = leaf->tensor;
        const char *type = leaf->imaginary ? COMPLEX_NAME : type_names[tensor->element];
        json_t *shape = json_array();
        for (int axis = 0; axis < tensor->rank; axis++)
            failed |= json_array_append_new(shape, json_integer(tensor->shape[axis]));
        json_int_t end = offset + tensor->count * stored_size(leaf);
        failed |= json_object_set_new(
            header, key_of(file, position),
            json_pack("{s:s, s:o, s:[I, I]}", "dtype", type, "shape", shape, "data_offsets", offset, end));
        offset = end;
    }
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(metadata);
    json_decref(header);
    return text;
}

static void write_file(DataFile *file, Output *output)
{
    static const FaberText reserved = FABER_TEXT_CONSTANT(METADATA, sizeof METADATA - 1);
    if (faber_table_find_text(file->positions, &reserved) >= 0)
        faber_problem_set(&file->problem, "safetensors keeps the name `" METADATA "` for itself");
    for (int64_t i = 0; i < file->names->length; i++) {
        const Leaf *leaf = faber_data_file_leaf(file, i);
        if (leaf->imaginary && leaf->tensor->element == FABER_F64)
            faber_problem_set(&file->problem,
                              "safetensors cannot hold c64; save it as .npz, or convert it to c32");
    }
    FaberList *order = storage_order(file);
    char *header = make_header(file, order);
    int64_t size = header ? (int64_t)strlen(header) : 0;
    int64_t padding = -size & (LENGTH_SIZE - 1);
    if (!header)
        faber_problem_set(&file->problem, "out of memory");
    if (size + padding > LONGEST_HEADER)
        faber_problem_set(&file->problem, "its names and text are too long for a safetensors header");
    faber_output_integer(output, (uint64_t)(size + padding), LENGTH_SIZE);
    faber_output_write(output, header, size);
    faber_output_write(output, "       ", padding);
    for (int64_t i = 0; i < order->length; i++) {
        FaberTensor *elements =
            faber_leaf_elements(faber_data_file_leaf(file, ((const int64_t *)order->data)[i]));
        faber_output_write(output, elements->data, elements->count * elements->element_size);
        faber_release(elements);
    }
    free(header);
    faber_release(order);
}

const Format faber_safetensors_format = {"safetensors", ".safetensors",      recognise, open_file,
                                         NULL,          &faber_array_reader, write_file};
