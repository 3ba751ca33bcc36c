/* json.c: recognises and parses JSON, with Jansson. */
#include "formats/json.h"

#include "files/encoding.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define WHITE_SPACE " \t\r\n"

/* Parsed, a file takes up to about 50 times its size. */
enum { MOST_MEBIBYTES = 256 };

json_t *faber_json_parse(const char *text, int64_t size, const char *complaint, Problem *problem)
{
    const size_t flags = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    json_error_t error = {.text = ""};
    errno = 0; /* Jansson reports a lack of memory as bad syntax */
    json_t *root = json_loadb(text, (size_t)size, flags, &error);
    /* An integer past 64 bits, such as the 10^30 in Hugging Face's configurations, is still a float. */
    if (!root && json_error_code(&error) == json_error_numeric_overflow)
        root = json_loadb(text, (size_t)size, flags | JSON_DECODE_INT_AS_REAL, &error);
    if (!root && errno == ENOMEM)
        faber_problem_set(problem, "out of memory");
    else if (!root)
        faber_problem_set(problem, "%s (line %d, column %d: %s)", complaint, error.line, error.column,
                          faber_excerpt(error.text, (int64_t)strlen(error.text)).text);
    return root;
}

/* What follows an opening bracket, and any space after it. */
static char second_token(const char *bracket)
{
    return bracket[1 + strspn(bracket + 1, WHITE_SPACE)];
}

bool faber_json_is_text(const char *text, const char *end)
{
    text += strspn(text, WHITE_SPACE);
    while (end > text && strchr(WHITE_SPACE, end[-1]))
        end--;
    if (*text == '{')
        return strchr("\"}", second_token(text));
    /* A table's header may start with a bracket too, as in `[s],[V]`. */
    return *text == '[' && end[-1] == ']' && strchr("[]{\"-0123456789", second_token(text));
}

/* Only an object shows in the first bytes. The rest is found out when it is opened as a table. */
static bool recognise(const uint8_t *head, int64_t size)
{
    char text[FORMAT_HEAD_SIZE + 1] = "";
    memcpy(text, head, (size_t)size);
    const char *start = text + strspn(text, WHITE_SPACE);
    return *start == '{' && second_token(start) == '"';
}

static bool check_size(DataFile *file)
{
    return file->input.size <= (int64_t)MOST_MEBIBYTES << 20 ||
           FAIL(&file->problem, "it is too large: it has %" PRId64 " bytes, and JSON may have %d MiB",
                file->input.size, MOST_MEBIBYTES);
}

static void dispose(void *root)
{
    json_decref(root);
}

bool faber_json_open_text(DataFile *file)
{
    file->format = &faber_json_format;
    if (!check_size(file))
        return false;
    json_t *root =
        faber_json_parse(file->input.memory->data, file->input.size, "it is not valid JSON", &file->problem);
    if (!root)
        return false;
    file->state = faber_foreign_new(dispose, root);
    return !faber_is_shard_index(root) || faber_open_shards(file, root);
}

static bool open_file(DataFile *file)
{
    return check_size(file) && faber_data_file_decode(file) && faber_json_open_text(file);
}

const Format faber_json_format = {"JSON", ".json", recognise, open_file, NULL, &faber_json_reader, NULL};

json_t *faber_file_json(const FaberFile *file)
{
    const DataFile *data = faber_data_file(file);
    return data->format == &faber_json_format && data->state ? faber_foreign_context(data->state) : NULL;
}
