#include "driver/system/digest.h"

#include <string.h>
#include <xxhash.h>

#include "base/buffer.h"

const char *digest_bytes(Arena *arena, Bytes bytes)
{
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    return arena_format(arena, "%016llx%016llx", (unsigned long long)hash.high64,
                        (unsigned long long)hash.low64);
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
