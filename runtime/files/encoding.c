#include "files/encoding.h"

#include "text/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <string.h>

enum { LONGEST_UTF8 = 4 };

typedef struct {
    const char *bytes;
    int size;
    const char *encoding; /* empty for UTF-8, which needs no converting */
} ByteOrderMark;

/* UTF-32's starts with UTF-16's, and so comes first. */
static const ByteOrderMark marks[] = {{"\xef\xbb\xbf", 3, ""},
                                      {"\xff\xfe\0\0", 4, "UTF-32LE"},
                                      {"\0\0\xfe\xff", 4, "UTF-32BE"},
                                      {"\xff\xfe", 2, "UTF-16LE"},
                                      {"\xfe\xff", 2, "UTF-16BE"}};

static const ByteOrderMark *mark_of(const void *head, int64_t size)
{
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (size >= marks[i].size && memcmp(head, marks[i].bytes, (size_t)marks[i].size) == 0)
            return &marks[i];
    return NULL;
}

bool faber_looks_like_text(const uint8_t *head, int64_t size)
{
    return mark_of(head, size) || !memchr(head, '\0', (size_t)size);
}

int64_t faber_line_at(const char *text, const char *position)
{
    int64_t line = 1;
    for (; text < position; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

static bool convert(Input *input, const char *encoding)
{
    FaberList *text = faber_list_new(input->size * LONGEST_UTF8 + 1, 1, false);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        bool is_unknown = errno == EINVAL;
        faber_release(text);
        return is_unknown ? FAIL(input->problem, "`%s` is not an encoding that `iconv -l` lists", encoding)
                          : FAIL(input->problem, "out of memory");
    }
    char *from = input->memory->data;
    char *to = text->data;
    size_t room = (size_t)input->size * LONGEST_UTF8;
    /* The second call flushes a last letter, which an accent might have followed. */
    bool is_valid = iconv(converter, &from, &(size_t){(size_t)input->size}, &to, &room) != (size_t)-1 &&
                    iconv(converter, NULL, NULL, &to, &room) != (size_t)-1;
    iconv_close(converter);
    *to = '\0';
    faber_release(input->memory);
    input->memory = text;
    input->size = text->length = to - text->data;
    return is_valid ||
           FAIL(input->problem, "line %" PRId64 " is not valid %s", faber_line_at(text->data, to), encoding);
}

bool faber_input_decode(Input *input, const char *encoding)
{
    if (!input->memory && !faber_input_hold(input, (Region){.size = input->size}))
        return false;
    const ByteOrderMark *mark = mark_of(input->memory->data, input->size);
    for (int i = 0; mark && i < mark->size; i++, input->size--)
        input->memory = faber_list_remove_first(input->memory);
    encoding = mark ? mark->encoding : encoding;
    return !*encoding || convert(input, encoding);
}

FaberText *faber_input_text(Input *input)
{
    if (!faber_input_decode(input, ""))
        return NULL;
    const char *bytes = input->memory->data;
    int64_t valid = faber_utf8_valid_size(bytes, input->size);
    if (valid == input->size)
        return faber_text_new(bytes, valid);
    faber_problem_set(input->problem, "line %" PRId64 " is not UTF-8: it has the byte 0x%02x",
                      faber_line_at(bytes, bytes + valid), (unsigned char)bytes[valid]);
    return NULL;
}
