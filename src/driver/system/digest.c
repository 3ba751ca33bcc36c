#include "driver/system/digest.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "base/buffer.h"

static const char *in_digits(Arena *arena, XXH128_hash_t hash)
{
    return arena_format(arena, "%016llx%016llx", (unsigned long long)hash.high64,
                        (unsigned long long)hash.low64);
}

const char *digest_bytes(Arena *arena, Bytes bytes)
{
    return in_digits(arena, XXH3_128bits(bytes.data, bytes.size));
}

const char *digest_parts(Arena *arena, BytesList parts)
{
    XXH3_state_t state = {0};
    XXH3_128bits_reset(&state);
    for (size_t i = 0; i < parts.count; i++)
        XXH3_128bits_update(&state, parts.items[i].data, parts.items[i].size);
    return in_digits(arena, XXH3_128bits_digest(&state));
}

const char *digest_file(Arena *arena, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    XXH3_state_t state = {0};
    XXH3_128bits_reset(&state);
    char block[1 << 16];
    ssize_t count = 0;
    while ((count = read(file, block, sizeof block)) > 0)
        XXH3_128bits_update(&state, block, (size_t)count);
    close(file);
    return count < 0 ? NULL : in_digits(arena, XXH3_128bits_digest(&state));
}

bool digest_is_valid(const char *text)
{
    return strspn(text, "0123456789abcdef") == DIGEST_LENGTH && !text[DIGEST_LENGTH];
}

const char *digest_texts(Arena *arena, const char *const *texts, size_t count)
{
    Buffer all = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        buffer_append(&all, texts[i], strlen(texts[i]) + 1);
    return digest_bytes(arena, (Bytes){buffer_text(&all), all.length});
}
