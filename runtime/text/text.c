/* text.c: making, joining, comparing and indexing text. Its header and bytes are one block. */
#include "text/text.h"

#include "process/trap.h"
#include "text/utf8.h"
#include "values/destroy.h"
#include "values/pool.h"

#include <inttypes.h>
#include <string.h>

enum { MARK_SPACING = 32, SHORT_CAPACITY = 23 };

FaberText faber_empty_text = FABER_TEXT_CONSTANT("", 0);

static int64_t block_bytes(int64_t capacity)
{
    return (int64_t)sizeof(FaberText) + capacity + 1;
}

static FaberText *allocate(int64_t capacity)
{
    FaberText *text = faber_object_new(FABER_KIND_TEXT, block_bytes(capacity));
    text->bytes = (char *)(text + 1);
    text->size = text->length = 0;
    text->capacity = capacity;
    text->marks = NULL;
    return text;
}

void faber_text_free(FaberText *text, FaberObject **dead)
{
    faber_release_later(text->marks, dead);
    faber_pool_release(text, block_bytes(text->capacity));
}

/* Adds to unique text that has room. */
static void copy_in(FaberText *text, const char *bytes, int64_t size, int64_t length)
{
    char *end = (char *)(text + 1) + text->size;
    memcpy(end, bytes, (size_t)size);
    end[size] = '\0';
    text->size += size;
    text->length += length;
}

static int64_t skip(const FaberText *text, int64_t offset, int64_t code_points)
{
    for (; code_points > 0; code_points--)
        do
            offset++;
        while (faber_utf8_continues(text->bytes[offset]));
    return offset;
}

/* Consumes `marks`, whose element i is the offset of code point i * MARK_SPACING, and completes it. */
static FaberList *extend_marks(const FaberText *text, FaberList *marks)
{
    while (marks->length * MARK_SPACING <= text->length) {
        const int64_t *offsets = (const int64_t *)marks->data;
        int64_t offset = marks->length ? skip(text, offsets[marks->length - 1], MARK_SPACING) : 0;
        marks = faber_list_append(marks, &offset, sizeof offset, false);
    }
    return marks;
}

/* Marks are a cache, which any reader may fill, and two threads may try to at once. */
static const int64_t *marks_of(const FaberText *text)
{
    FaberList **slot = (FaberList **)&text->marks;
    FaberList *marks = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (!marks) {
        FaberList *made = extend_marks(text, &faber_empty_list);
        if (!__atomic_compare_exchange_n(slot, &marks, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            faber_release(made);
            return (const int64_t *)marks->data;
        }
        marks = made;
        faber_pool_attach(marks, &text->header);
        faber_pool_attach(marks->storage, &text->header);
    }
    return (const int64_t *)marks->data;
}

static int64_t offset_of(const FaberText *text, int64_t index)
{
    if (faber_text_is_ascii(text))
        return index;
    if (index < MARK_SPACING)
        return skip(text, 0, index);
    return skip(text, marks_of(text)[index / MARK_SPACING], index % MARK_SPACING);
}

static FaberText *from_measured(const char *bytes, int64_t size, int64_t length)
{
    if (size == 0)
        return &faber_empty_text;
    FaberText *text = allocate(size < SHORT_CAPACITY ? SHORT_CAPACITY : size);
    copy_in(text, bytes, size, length);
    return text;
}

FaberText *faber_text_new(const char *bytes, int64_t size)
{
    return from_measured(bytes, size, faber_utf8_length(bytes, size));
}

/* `bytes` may lie in `text`. */
static FaberText *append(FaberText *text, const char *bytes, int64_t size, int64_t length)
{
    if (size == 0)
        return text;
    int64_t needed = text->size + size;
    bool unique = faber_is_unique(text);
    if (unique && needed <= text->capacity) {
        copy_in(text, bytes, size, length);
        if (text->marks)
            text->marks = extend_marks(text, text->marks);
        return text;
    }
    FaberText *result = allocate(needed + (unique ? text->size : 0) + SHORT_CAPACITY);
    copy_in(result, text->bytes, text->size, text->length);
    copy_in(result, bytes, size, length);
    faber_release(text);
    return result;
}

FaberText *faber_text_append(FaberText *text, const FaberText *tail)
{
    return append(text, tail->bytes, tail->size, tail->length);
}

FaberText *faber_text_append_utf8(FaberText *text, const char *bytes, int64_t size)
{
    return append(text, bytes, size, faber_utf8_length(bytes, size));
}

FaberText *faber_text_concat(const FaberText *head, const FaberText *tail)
{
    FaberText *result = allocate(head->size + tail->size);
    copy_in(result, head->bytes, head->size, head->length);
    copy_in(result, tail->bytes, tail->size, tail->length);
    return result;
}

bool faber_text_equal(const FaberText *a, const FaberText *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, (size_t)a->size) == 0;
}

int64_t faber_text_compare(const FaberText *a, const FaberText *b)
{
    int64_t order = memcmp(a->bytes, b->bytes, (size_t)(a->size < b->size ? a->size : b->size));
    if (order == 0)
        order = a->size - b->size;
    return (order > 0) - (order < 0);
}

static int64_t checked_offset(const FaberText *text, int64_t index)
{
    if (index < 0 || index >= text->length)
        faber_trap(faber_site, "index %" PRId64 " is out of range for text of length %" PRId64, index,
                   text->length);
    return offset_of(text, index);
}

FaberText *faber_text_at(const FaberText *text, int64_t index)
{
    int64_t offset = checked_offset(text, index);
    return from_measured(text->bytes + offset, skip(text, offset, 1) - offset, 1);
}

FaberText *faber_text_slice(const FaberText *text, int64_t begin, int64_t end)
{
    if (begin < 0 || begin > end || end > text->length)
        faber_trap(faber_site,
                   "the slice %" PRId64 "‥%" PRId64 " is out of range for text of length %" PRId64, begin,
                   end, text->length);
    int64_t offset = offset_of(text, begin);
    return from_measured(text->bytes + offset, offset_of(text, end) - offset, end - begin);
}

int64_t faber_text_code_point(const FaberText *text, int64_t index)
{
    const char *cursor = text->bytes + checked_offset(text, index);
    return faber_utf8_next(&cursor);
}

FaberList *faber_text_to_bytes(const FaberText *text)
{
    FaberList *bytes = faber_list_new(text->size, 1, false);
    memcpy(bytes->data, text->bytes, (size_t)text->size);
    bytes->length = text->size;
    return bytes;
}

void faber_text_from_bytes(const FaberList *bytes, bool *valid, FaberText **text)
{
    *valid = faber_utf8_valid_size(bytes->data, bytes->length) == bytes->length;
    *text = faber_text_new(bytes->data, *valid ? bytes->length : 0);
}
