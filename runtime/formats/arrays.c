/* arrays.c: the reader of the binary formats, whose files are a list of named arrays.
 *
 * An array's shape and size are checked before memory is taken for it. Elements of the type that is wanted
 * are read straight into the tensor, and others through a small buffer. */
#include "formats/convert.h"
#include "formats/format.h"
#include "text/decimal.h"
#include "text/utf8.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum { BUFFER_WORDS = 8192, LONGEST_LIST_OF_NOTHING = 1 << 24 };

static const FaberText whole_value = FABER_TEXT_CONSTANT(WHOLE_VALUE_NAME, sizeof WHOLE_VALUE_NAME - 1);

static const Stored *stored_at(const DataFile *file, int64_t position)
{
    return (const Stored *)file->items->data + position;
}

/* A value with no path is the file's only array, or else the one that `save` would have made. */
static int64_t position_of(const DataFile *file, const FaberText *name)
{
    if (name->size > 0)
        return faber_table_find_text(file->positions, name);
    int64_t arrays = 0;
    int64_t position = -1;
    for (int64_t i = 0; i < file->names->length; i++) {
        if (!stored_at(file, i)->text) {
            arrays++;
            position = i;
        }
    }
    return arrays == 1 ? position : faber_table_find_text(file->positions, &whole_value);
}

static void refuse_missing(DataFile *file, const FaberText *name, const char *kind)
{
    if (!file->format->open)
        faber_problem_set(
            &file->problem,
            "an %s file holds one tensor; a record or a list of them needs safetensors, npz or CSV",
            file->format->name);
    else if (name->size == 0)
        faber_problem_set(&file->problem, "expected %s, found %" PRId64 " names (%s); load them as a record",
                          kind, file->names->length, faber_name_list(file->names, name).text);
    else
        faber_problem_set(&file->problem, "it is missing; the file's names are %s",
                          faber_name_list(file->names, name).text);
}

/* Close the stream even if this fails. */
static bool open_array(const DataFile *file, const Stored *stored, Stream *stream, Layout *layout)
{
    faber_stream_open(stream, stored->input ? stored->input : &file->input, stored->region);
    *layout = stored->layout;
    return !file->format->read_layout || file->format->read_layout(stream, layout);
}

static bool refuse_element(Problem *problem, const Layout *layout, const void *elements, int64_t index,
                           FaberElement wanted)
{
    char value[DECIMAL_CAPACITY];
    int size = faber_decimal_write(value, layout->element, elements, index);
    return FAIL(problem, "expected %s, found the %s value %s, which it cannot hold",
                faber_element_name(wanted), faber_element_name(layout->element),
                faber_excerpt(value, size).text);
}

static bool read_float8(Stream *stream, const Float8 *type, float *elements, int64_t count)
{
    uint8_t bytes[BUFFER_WORDS * sizeof(uint64_t) / sizeof(float)];
    float values[UINT8_MAX + 1];
    faber_float8_values(type, values);
    if (!faber_stream_read(stream, bytes, count))
        return false;
    for (int64_t i = 0; i < count; i++)
        memcpy(&elements[i], &values[bytes[i]], sizeof(float));
    return true;
}

static bool read_elements(Stream *stream, const Layout *layout, FaberTensor *tensor)
{
    int64_t size = faber_element_size(layout->element);
    if (layout->element == tensor->element && tensor->element != FABER_BOOL && !layout->float8) {
        if (!faber_stream_read(stream, tensor->data, tensor->count * size))
            return false;
        if (layout->is_big_endian)
            faber_swap_bytes(tensor->data, size, tensor->count);
        return true;
    }
    uint64_t buffer[BUFFER_WORDS];
    int64_t batch = (int64_t)sizeof buffer / size;
    for (int64_t done = 0; done < tensor->count; done += batch) {
        int64_t count = tensor->count - done < batch ? tensor->count - done : batch;
        if (layout->float8 ? !read_float8(stream, layout->float8, (float *)buffer, count)
                           : !faber_stream_read(stream, buffer, count * size))
            return false;
        if (layout->is_big_endian)
            faber_swap_bytes(buffer, size, count);
        int64_t fitted = faber_convert((char *)tensor->data + done * tensor->element_size, tensor->element,
                                       buffer, layout->element, count);
        if (fitted < count)
            return refuse_element(stream->input->problem, layout, buffer, fitted, tensor->element);
    }
    return true;
}

static bool read_parts(Stream *stream, const Layout *layout, FaberTensor *real, FaberTensor *imaginary)
{
    int64_t size = real->element_size;
    bool is_read = true;
    for (int64_t done = 0; is_read && done < real->count; done += BUFFER_WORDS) {
        int64_t count = real->count - done < BUFFER_WORDS ? real->count - done : BUFFER_WORDS;
        FaberTensor *pairs = faber_tensor_new(real->element, 2, (int64_t[]){count, 2});
        is_read = read_elements(stream, layout, pairs);
        if (is_read) {
            faber_copy_strided((char *)real->data + done * size, 1, pairs->data, 2, size, count);
            faber_copy_strided((char *)imaginary->data + done * size, 1, (char *)pairs->data + size, 2, size,
                               count);
        }
        faber_release(pairs);
    }
    return is_read;
}

/* Whether the array would fit in memory as `wanted`, and the stream could hold it. */
static bool check_size(const Stream *stream, const Layout *layout, FaberElement wanted)
{
    int rank = (int)layout->rank;
    int64_t count = 0;
    if (!faber_shape_fits(layout->element, rank, layout->shape, &count) ||
        !faber_shape_fits(wanted, rank, layout->shape, &count))
        return FAIL(stream->input->problem, "the shape %s is too large: the limit is 2^40 bytes",
                    faber_shape_text(rank, layout->shape).text);
    return faber_stream_expect(stream, count * faber_layout_element_size(layout));
}

static FaberTensor *read_array(Stream *stream, const Layout *layout, const Request *request)
{
    if (!faber_request_check_shape(request, layout->rank, layout->shape, stream->input->problem) ||
        !check_size(stream, layout, request->element))
        return NULL;
    FaberTensor *tensor = faber_tensor_new(request->element, request->rank, layout->shape);
    FaberTensor *imaginary =
        layout->is_complex ? faber_tensor_new(request->element, request->rank, layout->shape) : NULL;
    if (!(imaginary ? read_parts(stream, layout, tensor, imaginary)
                    : read_elements(stream, layout, tensor)) ||
        !faber_stream_finish(stream)) {
        faber_release(tensor);
        faber_release(imaginary);
        return NULL;
    }
    if (imaginary)
        *request->imaginary = layout->is_column_major ? faber_from_column_major(imaginary) : imaginary;
    return layout->is_column_major ? faber_from_column_major(tensor) : tensor;
}

/* Of weights that are tied, `safetensors.torch.save_model` stores one. The others are metadata that name it.
 */
static const Stored *untie(const DataFile *file, const Stored *stored)
{
    int64_t position = stored->text ? faber_table_find_text(file->positions, stored->text) : -1;
    return position < 0 ? stored : stored_at(file, position);
}

static FaberTensor *read_tensor(DataFile *file, const Request *request)
{
    int64_t position = position_of(file, request->name);
    if (position < 0) {
        refuse_missing(file, request->name, "one tensor");
        return NULL;
    }
    const Stored *stored = untie(file, stored_at(file, position));
    Stream stream;
    Layout layout;
    FaberTensor *tensor = NULL;
    if (open_array(file, stored, &stream, &layout)) {
        if (layout.holds == HOLDS_NUMBERS && (!layout.is_complex || request->imaginary))
            tensor = read_array(&stream, &layout, request);
        else
            faber_problem_set(&file->problem, "expected %s, found %s, which does not convert to it",
                              request->imaginary ? "complex numbers" : faber_element_name(request->element),
                              layout.type_name);
    }
    faber_stream_close(&stream);
    return tensor;
}

/* NumPy's text: code points, padded with zeros. */
static FaberText *read_utf32(Stream *stream, const Layout *layout)
{
    Layout units = {.element = FABER_I32, .is_big_endian = layout->is_big_endian, .rank = 1};
    units.shape[0] = layout->characters;
    FaberTensor *tensor = read_array(stream, &units, &(Request){NULL, FABER_I32, 1, units.shape, NULL});
    if (!tensor)
        return NULL;
    const int32_t *code_points = tensor->data;
    int64_t length = tensor->count;
    while (length > 0 && code_points[length - 1] == 0)
        length--;
    FaberText *text = &faber_empty_text;
    for (int64_t i = 0; text && i < length; i++) {
        if (utf8proc_codepoint_valid(code_points[i])) {
            text = faber_text_append_code_point(text, code_points[i]);
        } else {
            faber_problem_set(stream->input->problem, "it is damaged: its text is not Unicode");
            faber_release(text);
            text = NULL;
        }
    }
    faber_release(tensor);
    return text;
}

static FaberText *read_text(DataFile *file, const FaberText *name)
{
    int64_t position = position_of(file, name);
    if (position < 0) {
        refuse_missing(file, name, "one piece of text");
        return NULL;
    }
    const Stored *stored = stored_at(file, position);
    if (stored->text)
        return faber_retain(stored->text);
    Stream stream;
    Layout layout;
    FaberText *text = NULL;
    if (open_array(file, stored, &stream, &layout)) {
        if (layout.holds == HOLDS_UTF32 && layout.rank == 0)
            text = read_utf32(&stream, &layout);
        else
            faber_problem_set(&file->problem, "expected text, found an array of %s", layout.type_name);
    }
    faber_stream_close(&stream);
    return text;
}

/* The names in order, so that those below a path lie together. Made when first needed. */
static const FaberList *sorted_names(DataFile *file)
{
    if (!file->state) {
        FaberList *order = faber_list_order_text(file->names);
        file->state = &faber_list_gather(file->names, order)->header;
        faber_release(order);
    }
    return (const FaberList *)file->state;
}

/* One more than the highest index below `path` (0 if there is none), and how many names lie below it. */
static int64_t survey(DataFile *file, const FaberText *path, int64_t *below)
{
    const FaberList *sorted = sorted_names(file);
    FaberText *const *names = (FaberText *const *)sorted->data;
    FaberText *prefix = faber_text_append_utf8(faber_retain((void *)path), ".", path->size > 0);
    int64_t first = 0;
    for (int64_t beyond = sorted->length; first < beyond;) {
        int64_t middle = first + (beyond - first) / 2;
        if (faber_text_compare(names[middle], prefix) < 0)
            first = middle + 1;
        else
            beyond = middle;
    }
    int64_t length = 0;
    int64_t next = first;
    for (; next < sorted->length && faber_text_starts_with(names[next], prefix); next++) {
        int64_t index = faber_path_leading_index(names[next]->bytes + prefix->size);
        length = index >= length ? index + 1 : length;
    }
    faber_release(prefix);
    *below = next - first;
    return length;
}

static bool has(DataFile *file, const FaberText *name, LeafKind kind)
{
    (void)kind;
    int64_t below = 0;
    survey(file, name, &below);
    return below > 0 || position_of(file, name) >= 0;
}

/* What faber_file_end_list wrote. Any other array of that name is no problem, and gives NULL. */
static FaberTensor *read_length_mark(DataFile *file, const FaberText *name)
{
    if (name->size == 0 && faber_table_find_text(file->positions, &whole_value) < 0)
        return NULL;
    FaberTensor *mark = read_tensor(file, &(Request){name, FABER_U8, 2, (int64_t[]){ANY_SIZE, 0}, NULL});
    file->problem = (Problem){""};
    return mark;
}

static int64_t list_length(DataFile *file, const FaberText *name)
{
    int64_t below = 0;
    int64_t length = survey(file, name, &below);
    int64_t position = position_of(file, name);
    if (position < 0 && length == 0) {
        refuse_missing(file, name, "a list, with names that start `0`, `1`…");
        return -1;
    }
    FaberTensor *mark = position < 0 ? NULL : read_length_mark(file, name);
    if (!mark && length == 0) {
        faber_problem_set(&file->problem,
                          "expected a list, whose elements have numbered names, found one array");
        return -1;
    }
    length = mark ? mark->shape[0] : length;
    faber_release(mark);
    if (length > below + LONGEST_LIST_OF_NOTHING) {
        faber_problem_set(&file->problem, "it is damaged: a list of %" PRId64 " has only %" PRId64 " names",
                          length, below);
        return -1;
    }
    return length;
}

/* The Faber type of an element, or NULL if none loads it. */
static const char *element_of(const Layout *layout)
{
    if (layout->holds == HOLDS_UTF32 && layout->rank == 0)
        return "string";
    if (layout->holds != HOLDS_NUMBERS || layout->rank > FABER_MAX_RANK)
        return NULL;
    if (layout->is_complex)
        return layout->element == FABER_F32 ? "c32" : "c64";
    return faber_element_name(layout->element);
}

static bool describe_array(const DataFile *file, const Stored *stored, FaberEntry *entry)
{
    Stream stream;
    Layout layout;
    bool is_sound = open_array(file, stored, &stream, &layout);
    if (is_sound) {
        entry->element = element_of(&layout);
        entry->rank = layout.rank > FABER_MAX_RANK ? 0 : (int)layout.rank;
        memcpy(entry->shape, layout.shape, sizeof entry->shape);
        if (!entry->element || layout.float8)
            snprintf(entry->stored, sizeof entry->stored, "%s", layout.type_name);
    }
    if (is_sound && entry->element && layout.holds == HOLDS_NUMBERS)
        is_sound = check_size(&stream, &layout, layout.element);
    faber_stream_close(&stream);
    return is_sound;
}

static void describe(DataFile *file, FaberList **entries)
{
    for (int64_t i = 0; i < file->names->length; i++) {
        FaberEntry entry = {.name = faber_data_file_name(file, i), .element = "string"};
        const Stored *stored = untie(file, stored_at(file, i));
        faber_data_file_blame(file, entry.name);
        if (!stored->text && !describe_array(file, stored, &entry))
            return;
        faber_entry_add(entries, &entry);
    }
}

const Reader faber_array_reader = {
    .has = has, .list_length = list_length, .tensor = read_tensor, .text = read_text, .describe = describe};
