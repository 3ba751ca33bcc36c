/* wav.c: sound in a RIFF or RF64 file, which is a run of chunks: four letters, a size, and that many bytes,
 * padded to an even count. `fmt ` describes the samples, and `data` holds them, frame by frame.
 *
 * A float gets the samples scaled so that full scale is 1, and an integer gets them as they are stored. */
#include "formats/format.h"
#include "values/pool.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { FILE_HEAD_SIZE = 12, CHUNK_HEAD_SIZE = 8, PLAIN_FORMAT_SIZE = 16, EXTENSIBLE_FORMAT_SIZE = 40 };
enum { CODE_PCM = 1, CODE_FLOAT = 3, CODE_EXTENSIBLE = 0xfffe };
enum { BATCH = 4096 };

static FaberText samples_name = FABER_TEXT_CONSTANT("samples", 7);
static FaberText rate_name = FABER_TEXT_CONSTANT("rate", 4);

typedef struct {
    int64_t channels, rate, frames;
    int width;            /* the bytes of a sample; 0 until `fmt ` has been read */
    FaberElement element; /* that holds a sample as it is; 24 bits are the upper ones of an i32 */
    Region data;          /* at offset 0 until `data` has been found */
} Sound;

static bool recognise(const uint8_t *head, int64_t size)
{
    (void)size;
    return (memcmp(head, "RIFF", 4) == 0 || memcmp(head, "RF64", 4) == 0) && memcmp(head + 8, "WAVE", 4) == 0;
}

static bool read_format(const Input *input, Region chunk, Sound *sound)
{
    static const FaberElement integers[] = {[1] = FABER_U8, FABER_I16, FABER_I32, FABER_I32};
    uint8_t bytes[EXTENSIBLE_FORMAT_SIZE] = {0};
    if (chunk.size < PLAIN_FORMAT_SIZE)
        return FAIL(input->problem, "it is damaged: its `fmt` chunk has only %" PRId64 " bytes", chunk.size);
    if (!faber_input_read(input, chunk.offset, bytes,
                          chunk.size < EXTENSIBLE_FORMAT_SIZE ? chunk.size : EXTENSIBLE_FORMAT_SIZE))
        return false;
    int code = (int)faber_little_endian(bytes, 2);
    int frame_size = (int)faber_little_endian(bytes + 12, 2);
    int bits = (int)faber_little_endian(bytes + 14, 2);
    if (code == CODE_EXTENSIBLE) /* the code is then the start of a GUID */
        code = (int)faber_little_endian(bytes + 24, 2);
    if (code != CODE_PCM && code != CODE_FLOAT)
        return FAIL(input->problem,
                    "its samples are compressed (format 0x%04x); convert them to PCM or to floats", code);
    sound->channels = (int64_t)faber_little_endian(bytes + 2, 2);
    sound->rate = (int64_t)faber_little_endian(bytes + 4, 4);
    sound->width = (bits + 7) / 8;
    if (code == CODE_FLOAT ? bits != 32 && bits != 64 : bits < 1 || bits > 32)
        return FAIL(input->problem, "expected PCM of up to 32 bits or floats of 32 or 64, found %d bits",
                    bits);
    if (sound->rate == 0 || frame_size == 0 || frame_size != sound->channels * sound->width)
        return FAIL(input->problem,
                    "it is damaged: it claims %" PRId64
                    " channels of %d bits in frames of %d bytes, at %" PRId64 " Hz",
                    sound->channels, bits, frame_size, sound->rate);
    sound->element = code == CODE_PCM ? integers[sound->width] : bits == 32 ? FABER_F32 : FABER_F64;
    return true;
}

/* A writer that cannot seek back leaves 0 for the size of the data, or a number near the largest of 31 or 32
 * bits. `claimed` is the size that the file's head gives to the whole. */
static bool is_open_ended(const Input *input, Region data, int64_t claimed)
{
    bool is_placeholder = data.size == 0 || (data.size >= 0x7fff0000 && data.size <= 0x80000000) ||
                          (data.size >= 0xffff0000 && data.size <= UINT32_MAX);
    return is_placeholder && (claimed != input->size || data.size > input->size - data.offset);
}

static bool count_frames(const Input *input, Sound *sound, bool is_streamed)
{
    int64_t frame_size = sound->channels * sound->width;
    int64_t left = input->size - sound->data.offset;
    if (is_streamed) /* an odd size may have been padded */
        sound->data.size = left - (left % frame_size == 1 && left % 2 == 0);
    if (sound->data.size > left)
        return FAIL(input->problem,
                    "it is cut short: it claims %" PRId64 " bytes of samples, and has %" PRId64,
                    sound->data.size, left);
    sound->frames = sound->data.size / frame_size;
    return sound->data.size % frame_size == 0 ||
           FAIL(input->problem, "it is cut short or damaged: its samples end inside a frame");
}

/* `head` gets the chunk's name and size. */
static bool read_chunk(const Input *input, int64_t offset, uint8_t *head, Region *chunk)
{
    if (!faber_input_read(input, offset, head, CHUNK_HEAD_SIZE))
        return false;
    *chunk = (Region){.offset = offset + CHUNK_HEAD_SIZE, .size = (int64_t)faber_little_endian(head + 4, 4)};
    for (int i = 0; i < 4; i++)
        if (head[i] < ' ' || head[i] > '~')
            return FAIL(input->problem, "it is damaged: no chunk starts at byte %" PRId64, offset);
    return true;
}

static bool read_chunks(const Input *input, Sound *sound)
{
    uint8_t head[CHUNK_HEAD_SIZE];
    Region chunk;
    if (!read_chunk(input, 0, head, &chunk))
        return false;
    int64_t claimed = CHUNK_HEAD_SIZE + chunk.size;
    uint64_t long_sizes[2] = {0}; /* RF64's, of the whole and of the data */
    bool is_streamed = false;
    for (int64_t offset = FILE_HEAD_SIZE; !sound->width || !sound->data.offset;
         offset = chunk.offset + chunk.size + chunk.size % 2) {
        if (offset > input->size - CHUNK_HEAD_SIZE)
            return FAIL(input->problem, "it is cut short or damaged: it has no `%s` chunk",
                        sound->width ? "data" : "fmt");
        if (!read_chunk(input, offset, head, &chunk) ||
            (memcmp(head, "fmt ", 4) == 0 && !read_format(input, chunk, sound)) ||
            (memcmp(head, "ds64", 4) == 0 &&
             !faber_input_read(input, chunk.offset, long_sizes, sizeof long_sizes)))
            return false;
        if (memcmp(head, "data", 4) != 0)
            continue;
        bool is_long = chunk.size == UINT32_MAX && long_sizes[1] > 0 && long_sizes[1] <= INT64_MAX / 2;
        chunk.size = is_long ? (int64_t)long_sizes[1] : chunk.size;
        is_streamed = !is_long && is_open_ended(input, chunk, claimed);
        sound->data = chunk;
    }
    return count_frames(input, sound, is_streamed);
}

static void dispose(void *sound)
{
    faber_pool_release(sound, sizeof(Sound));
}

static bool open_file(DataFile *file)
{
    Sound *sound = faber_pool_acquire(sizeof *sound);
    *sound = (Sound){.width = 0};
    file->state = faber_foreign_new(dispose, sound);
    return read_chunks(&file->input, sound);
}

/* The sample in the upper bits of an i32. Those of one byte are stored with 128 for silence. */
static inline int32_t full_scale(const uint8_t *sample, int width)
{
    uint32_t bits = (uint32_t)faber_little_endian(sample, width) << (32 - 8 * width);
    return (int32_t)(width == 1 ? bits ^ 0x80000000U : bits);
}

static bool read_batch(Stream *stream, const Sound *sound, FaberElement element, void *to, int64_t count)
{
    double stored[BATCH];
    double scaled[BATCH];
    const uint8_t *bytes = (const uint8_t *)stored;
    if (!faber_stream_read(stream, stored, count * sound->width))
        return false;
    if (faber_element_is_float(sound->element))
        return faber_convert(to, element, stored, sound->element, count) == count ||
               FAIL(stream->input->problem, "it has a sample that %s cannot hold",
                    faber_element_name(element));
    for (int64_t i = 0; i < count; i++) {
        /* The usual width is spelt out, so that it compiles to one load. */
        int32_t sample = sound->width == 2 ? full_scale(bytes + 2 * i, 2)
                                           : full_scale(bytes + i * sound->width, sound->width);
        scaled[i] = sample * (element == FABER_I32 ? 1 : 0x1p-31);
    }
    return faber_convert(to, element, scaled, FABER_F64, count) == count;
}

static bool read_samples(const Input *input, const Sound *sound, FaberTensor *tensor)
{
    if (tensor->element == sound->element && tensor->element_size == sound->width)
        return faber_input_read(input, sound->data.offset, tensor->data, sound->data.size);
    Stream stream;
    faber_stream_open(&stream, input, sound->data);
    bool is_read = true;
    for (int64_t done = 0; is_read && done < tensor->count; done += BATCH)
        is_read =
            read_batch(&stream, sound, tensor->element, (char *)tensor->data + done * tensor->element_size,
                       tensor->count - done < BATCH ? tensor->count - done : BATCH);
    faber_stream_close(&stream);
    return is_read;
}

static bool check_samples(const Sound *sound, const Request *request, Problem *problem)
{
    if (!faber_element_is_float(request->element) && request->element != sound->element)
        return FAIL(problem, "expected %s, found %d-bit samples, which load as %s or as any float",
                    faber_element_name(request->element), 8 * sound->width,
                    faber_element_name(sound->element));
    if (request->rank == 1 && sound->channels > 1)
        return FAIL(problem,
                    "expected one channel, found %" PRId64 "; load it with the shape [_, %" PRId64 "]",
                    sound->channels, sound->channels);
    return faber_request_check_shape(request, request->rank == 1 ? 1 : 2,
                                     (int64_t[]){sound->frames, sound->channels}, problem);
}

static bool has(DataFile *file, const FaberText *name, LeafKind kind)
{
    (void)file, (void)kind;
    return name->size == 0 || faber_text_equal(name, &samples_name) || faber_text_equal(name, &rate_name);
}

static void refuse(DataFile *file)
{
    faber_problem_set(&file->problem, "a WAV file loads as a tensor, or as a class with the tensor `samples` "
                                      "and the number `rate`");
}

static FaberTensor *read_tensor(DataFile *file, const Request *request)
{
    const Sound *sound = faber_foreign_context(file->state);
    bool is_rate = faber_text_equal(request->name, &rate_name);
    if (!has(file, request->name, LEAF_OTHER) || is_rate != (request->rank == 0)) {
        refuse(file);
        return NULL;
    }
    if (!is_rate && !check_samples(sound, request, &file->problem))
        return NULL;
    FaberTensor *tensor =
        faber_tensor_new(request->element, request->rank, (int64_t[]){sound->frames, sound->channels});
    if (is_rate ? faber_convert(tensor->data, tensor->element, &sound->rate, FABER_I64, 1) ||
                      FAIL(&file->problem, "expected %s, found %" PRId64 ", which it cannot hold",
                           faber_element_name(tensor->element), sound->rate)
                : read_samples(&file->input, sound, tensor))
        return tensor;
    faber_release(tensor);
    return NULL;
}

static int64_t list_length(DataFile *file, const FaberText *name)
{
    (void)name;
    refuse(file);
    return -1;
}

static FaberText *read_text(DataFile *file, const FaberText *name)
{
    list_length(file, name);
    return NULL;
}

static void describe(DataFile *file, FaberList **entries)
{
    const Sound *sound = faber_foreign_context(file->state);
    FaberEntry samples = {.name = &samples_name,
                          .element = "f32",
                          .rank = sound->channels > 1 ? 2 : 1,
                          .shape = {sound->frames, sound->channels}};
    FaberEntry rate = {.name = &rate_name, .element = "i64"};
    snprintf(samples.stored, sizeof samples.stored, "%d-bit %s", 8 * sound->width,
             faber_element_is_float(sound->element) ? "float" : "PCM");
    snprintf(rate.stored, sizeof rate.stored, "%" PRId64 " Hz", sound->rate);
    faber_entry_add(entries, &samples);
    faber_entry_add(entries, &rate);
}

static const Reader reader = {
    .has = has, .list_length = list_length, .tensor = read_tensor, .text = read_text, .describe = describe};

const Format faber_wav_format = {"WAV", ".wav", recognise, open_file, NULL, &reader, NULL};
