/* input.h: a file's bytes, and streams that read a part of them, inflating it if it is packed.
 *
 * A stream reads straight into the caller's memory, so large data is copied once. What cannot seek (a pipe)
 * is held in memory. Every failure is recorded in the input's problem. */
#ifndef FABER_FILES_INPUT_H
#define FABER_FILES_INPUT_H

#include "files/problem.h"
#include "process/trap.h"

#include <zlib.h>

typedef struct {
    Problem *problem;
    int descriptor;
    FaberList *memory; /* bytes with a NUL after them; if not NULL, read in place of the descriptor */
    int64_t size;
    FaberCleanup cleanup;
} Input;

/* No deflated data unpack to more than this many times their size. */
enum { BEST_DEFLATE_RATIO = 1032 };

typedef enum { PACKING_NONE, PACKING_GZIP, PACKING_DEFLATE } Packing;

typedef struct {
    int64_t offset, size; /* inside the input, as packed */
    Packing packing;
    bool has_checksum;
    uint32_t checksum; /* CRC-32 of the unpacked bytes */
} Region;

typedef struct {
    const Input *input;
    Region region;
    int64_t consumed; /* packed bytes */
    int64_t position; /* unpacked bytes */
    uint32_t checksum;
    bool ended;
    z_stream inflater;
    unsigned char packed[32768];
} Stream;

/* Close it even if this fails. */
bool faber_input_open(Input *input, const FaberText *path, Problem *problem);
void faber_input_close(Input *input);
/* Fails if the bytes do not all lie inside the input. */
bool faber_input_read(const Input *input, int64_t offset, void *bytes, int64_t size);
/* Makes the unpacked `region` the whole input, in `memory`. */
bool faber_input_hold(Input *input, Region region);

void faber_stream_open(Stream *stream, const Input *input, Region region);
void faber_stream_close(Stream *stream);
/* Gives fewer than `size` bytes only at the end, and -1 on failure. */
int64_t faber_stream_read_some(Stream *stream, void *bytes, int64_t size);
bool faber_stream_read(Stream *stream, void *bytes, int64_t size);
/* Fails if what is left cannot be `size` bytes. Reads nothing: call it before allocating. */
bool faber_stream_expect(const Stream *stream, int64_t size);
/* Fails unless the stream is at its end with the right checksum. */
bool faber_stream_finish(Stream *stream);

static inline uint64_t faber_little_endian(const uint8_t *bytes, int size)
{
    uint64_t value = 0;
    for (int i = size - 1; i >= 0; i--)
        value = value << 8 | bytes[i];
    return value;
}

#endif
