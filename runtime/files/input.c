#include "files/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_CALL = 1 << 30,
    GROWTH = 1 << 16,
    GZIP_WRAPPER = 16,      /* added to zlib's window bits */
    LARGEST_PIPE_SHARE = 4, /* of the machine's memory */
};

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Keeps an endless device or a gzip bomb from taking all the memory. */
static bool make_room(FaberList **bytes, int64_t extra, Problem *problem)
{
    int64_t limit = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / LARGEST_PIPE_SHARE;
    if ((*bytes)->length > limit)
        return FAIL(problem, "it holds more than %" PRId64 " bytes, which is too much to unpack", limit);
    *bytes = faber_list_reserve(*bytes, extra, 1, false);
    return true;
}

static bool hold_pipe(Input *input)
{
    input->memory = &faber_empty_list;
    while (make_room(&input->memory, GROWTH, input->problem)) {
        ssize_t count = read(input->descriptor, input->memory->data + input->size, GROWTH);
        if (count == 0) {
            input->memory->data[input->size] = '\0';
            return true;
        }
        if (count < 0 && errno != EINTR)
            return FAIL(input->problem, "%s", strerror(errno));
        input->size = input->memory->length += count > 0 ? count : 0;
    }
    return false;
}

static void close_descriptor(void *context)
{
    Input *input = context;
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->descriptor = -1;
}

bool faber_input_open(Input *input, const FaberText *path, Problem *problem)
{
    *input = (Input){.problem = problem, .descriptor = -1};
    faber_cleanup_add(&input->cleanup, close_descriptor, input);
    if (!faber_path_check(path, problem))
        return false;
    input->descriptor = open(path->bytes, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return FAIL(problem, "%s", strerror(errno));
    /* Files that the system makes up as they are read claim to be empty. */
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return hold_pipe(input);
    input->size = status.st_size;
    return true;
}

void faber_input_close(Input *input)
{
    faber_cleanup_cancel(&input->cleanup);
    close_descriptor(input);
    faber_release(input->memory);
}

bool faber_input_read(const Input *input, int64_t offset, void *bytes, int64_t size)
{
    if (offset < 0 || size < 0 || offset > input->size - size)
        return FAIL(input->problem,
                    "it is cut short or damaged: it refers to bytes beyond the %" PRId64 " that it has",
                    input->size);
    if (input->memory) {
        memcpy(bytes, input->memory->data + offset, (size_t)size);
        return true;
    }
    for (int64_t done = 0; done < size;) {
        ssize_t count = pread(input->descriptor, (char *)bytes + done,
                              (size_t)smaller(size - done, LARGEST_CALL), offset + done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return FAIL(input->problem, "%s", count ? strerror(errno) : "it shrank while it was read");
        done += count > 0 ? count : 0;
    }
    return true;
}

bool faber_input_hold(Input *input, Region region)
{
    Stream stream;
    faber_stream_open(&stream, input, region);
    FaberList *bytes = faber_list_new(region.size + GROWTH, 1, false);
    bool whole = false;
    while (!whole && make_room(&bytes, GROWTH, input->problem)) {
        int64_t room = bytes->capacity - bytes->length;
        int64_t count = faber_stream_read_some(&stream, bytes->data + bytes->length, room);
        if (count < 0)
            break;
        bytes->length += count;
        whole = count < room;
    }
    faber_stream_close(&stream);
    faber_release(input->memory);
    input->memory = bytes;
    input->size = bytes->length;
    if (whole)
        bytes->data[bytes->length] = '\0';
    return whole;
}

void faber_stream_open(Stream *stream, const Input *input, Region region)
{
    memset(stream, 0, offsetof(Stream, packed));
    stream->input = input;
    stream->region = region;
    /* If this fails, so does the first call of inflate. */
    if (region.packing != PACKING_NONE)
        inflateInit2(&stream->inflater,
                     region.packing == PACKING_GZIP ? MAX_WBITS + GZIP_WRAPPER : -MAX_WBITS);
}

void faber_stream_close(Stream *stream)
{
    if (stream->region.packing != PACKING_NONE)
        inflateEnd(&stream->inflater);
}

static int64_t read_packed(Stream *stream, void *bytes, int64_t size)
{
    size = smaller(size, stream->region.size - stream->consumed);
    if (!faber_input_read(stream->input, stream->region.offset + stream->consumed, bytes, size))
        return -1;
    stream->consumed += size;
    return size;
}

static bool refill(Stream *stream)
{
    if (stream->inflater.avail_in > 0)
        return true;
    int64_t count = read_packed(stream, stream->packed, sizeof stream->packed);
    stream->inflater.next_in = stream->packed;
    stream->inflater.avail_in = count > 0 ? (uInt)count : 0;
    return count >= 0;
}

static bool inflate_step(Stream *stream)
{
    z_stream *inflater = &stream->inflater;
    if (!refill(stream))
        return false;
    int status = inflate(inflater, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR)
        return FAIL(stream->input->problem, "it is cut short: its compressed data ends early");
    if (status == Z_MEM_ERROR || !inflater->state)
        return FAIL(stream->input->problem, "out of memory");
    if (status != Z_OK && status != Z_STREAM_END)
        return FAIL(stream->input->problem, "its compressed data is damaged (%s)",
                    inflater->msg ? inflater->msg : zError(status));
    if (status != Z_STREAM_END)
        return true;
    /* A gzip file may have further members, or be padded with zeros. */
    if (!refill(stream))
        return false;
    stream->ended = stream->region.packing != PACKING_GZIP || inflater->avail_in == 0 || !*inflater->next_in;
    inflateReset(inflater);
    return true;
}

static int64_t read_inflated(Stream *stream, unsigned char *bytes, int64_t size)
{
    int64_t done = 0;
    while (done < size && !stream->ended) {
        stream->inflater.next_out = bytes + done;
        stream->inflater.avail_out = (uInt)smaller(size - done, LARGEST_CALL);
        if (!inflate_step(stream))
            return -1;
        done = stream->inflater.next_out - bytes;
    }
    return done;
}

int64_t faber_stream_read_some(Stream *stream, void *bytes, int64_t size)
{
    int64_t count = stream->region.packing == PACKING_NONE ? read_packed(stream, bytes, size)
                                                           : read_inflated(stream, bytes, size);
    if (count > 0 && stream->region.has_checksum)
        stream->checksum = (uint32_t)crc32_z(stream->checksum, bytes, (size_t)count);
    stream->position += count > 0 ? count : 0;
    return count;
}

bool faber_stream_read(Stream *stream, void *bytes, int64_t size)
{
    int64_t needed = stream->position + size;
    return faber_stream_read_some(stream, bytes, size) == size ||
           FAIL(stream->input->problem,
                "it is cut short: expected at least %" PRId64 " bytes, found %" PRId64, needed,
                stream->position);
}

bool faber_stream_expect(const Stream *stream, int64_t size)
{
    Problem *problem = stream->input->problem;
    if (stream->region.packing != PACKING_NONE)
        return size / BEST_DEFLATE_RATIO <= stream->region.size ||
               FAIL(problem,
                    "it is cut short or damaged: %" PRId64 " compressed bytes cannot hold the %" PRId64
                    " that its shape needs",
                    stream->region.size, size);
    int64_t left = stream->region.size - stream->consumed;
    return left == size ||
           FAIL(problem, "it is %s: its shape needs %" PRId64 " bytes of data, found %" PRId64,
                left < size ? "cut short" : "damaged", size, left);
}

bool faber_stream_finish(Stream *stream)
{
    Problem *problem = stream->input->problem;
    char extra = 0;
    if (faber_stream_read_some(stream, &extra, 1) != 0)
        return FAIL(problem, "it is damaged: it holds more data than its shape needs");
    if (stream->region.has_checksum && stream->checksum != stream->region.checksum)
        return FAIL(problem, "it is damaged: expected the CRC checksum %08" PRIx32 ", found %08" PRIx32,
                    stream->region.checksum, stream->checksum);
    return true;
}
