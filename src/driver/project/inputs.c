#include "driver/project/inputs.h"

#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "driver/system/digest.h"

#define INPUT_SIZE_LIMIT ((size_t)1 << 30)

struct Input {
    const char *path;
    Bytes contents;
    int failure;  /* an `errno`, or 0 */
    bool is_used; /* by this compilation, not only to compare with an earlier one */
};

static Input *add_input(Inputs *inputs, const char *path)
{
    Input *input = ARENA_NEW(inputs->arena, Input);
    input->path = arena_text(inputs->arena, path, strlen(path));
    map_put_text(inputs->arena, &inputs->by_path, path, input);
    VECTOR_PUSH(inputs->arena, &inputs->all, input);
    return input;
}

static Input *find_or_read(Inputs *inputs, const char *path)
{
    Input *input = map_get_text(&inputs->by_path, path);
    if (input)
        return input;
    input = add_input(inputs, path);
    if (inputs->refuses_streams && file_is_stream(path))
        input->failure = ENOTSUP;
    else if (!file_read(inputs->arena, path, INPUT_SIZE_LIMIT, &input->contents))
        input->failure = errno;
    return input;
}

void inputs_provide(Inputs *inputs, const char *path, Bytes contents)
{
    Input *input = add_input(inputs, path);
    input->contents = contents;
    input->failure = contents.data ? 0 : ENOENT;
}

TextList inputs_used(const Inputs *inputs)
{
    TextList paths = {0};
    for (size_t i = 0; i < inputs->all.count; i++)
        if (inputs->all.items[i]->is_used)
            VECTOR_PUSH(inputs->arena, &paths, inputs->all.items[i]->path);
    return paths;
}

bool inputs_read(Inputs *inputs, const char *path, Bytes *contents)
{
    Input *input = find_or_read(inputs, path);
    input->is_used = true;
    *contents = input->contents;
    errno = input->failure;
    return !input->failure;
}

static const char *state_of(Inputs *inputs, const Input *input)
{
    return input->failure ? "absent" : digest_bytes(inputs->arena, input->contents);
}

/* A path and its state for each file, each ending in a NUL. */
Bytes inputs_record(Inputs *inputs)
{
    Buffer record = {.arena = inputs->arena};
    for (size_t i = 0; i < inputs->all.count; i++) {
        const Input *input = inputs->all.items[i];
        if (!input->is_used)
            continue;
        const char *state = state_of(inputs, input);
        buffer_append(&record, input->path, strlen(input->path) + 1);
        buffer_append(&record, state, strlen(state) + 1);
    }
    return (Bytes){buffer_text(&record), record.length};
}

bool inputs_match(Inputs *inputs, Bytes record)
{
    const char *end = record.data + record.size;
    for (const char *path = record.data; path < end;) {
        const char *state = path + strlen(path) + 1;
        if (state >= end || strcmp(state, state_of(inputs, find_or_read(inputs, path))))
            return false;
        path = state + strlen(state) + 1;
    }
    return true;
}

bool inputs_include(const Inputs *inputs, const char *path)
{
    for (size_t i = 0; i < inputs->all.count; i++)
        if (path_is_same(inputs->all.items[i]->path, path))
            return true;
    return false;
}
