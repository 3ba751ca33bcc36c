/* 128-bit hashes as text: the cache's keys and checksums. */
#ifndef FABER_DRIVER_SYSTEM_DIGEST_H
#define FABER_DRIVER_SYSTEM_DIGEST_H

#include "driver/system/text.h"

enum { DIGEST_LENGTH = 32 };

/* DIGEST_LENGTH hexadecimal digits. */
const char *digest_bytes(Arena *arena, Bytes bytes);
/* That of the parts end to end. */
const char *digest_parts(Arena *arena, BytesList parts);
/* That of its contents, which are never all in memory. NULL if it cannot be read. */
const char *digest_file(Arena *arena, const char *path);
bool digest_is_valid(const char *text);

/* Of several texts, such that moving a boundary between two changes it. */
const char *digest_texts(Arena *arena, const char *const *texts, size_t count);
#define DIGEST_TEXTS(arena, ...) \
    digest_texts(arena, (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))

#endif
