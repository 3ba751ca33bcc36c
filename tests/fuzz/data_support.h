/* What the targets of the data formats share: every way in which a program can ask a file for a leaf. */
#ifndef FABER_TESTS_DATA_SUPPORT_H
#define FABER_TESTS_DATA_SUPPORT_H

#include <assert.h>
#include <string.h>

#include "formats/format.h"
#include "fuzz.h"
#include "text/utf8.h"
#include "values/memory.h"

/* A problem ends all reading, so each is checked and then forgotten. */
static inline void expect_outcome(FaberFile *file, bool succeeded)
{
    FaberText *report = faber_file_problem(file);
    assert(succeeded == (report->size == 0));
    assert(faber_utf8_valid_size(report->bytes, report->size) == report->size);
    faber_release(report);
    faber_data_file(file)->problem.cause[0] = '\0';
}

static inline void fetch_tensor(FaberFile *file, const FaberText *name, const char *element_name,
                                int64_t rank)
{
    int64_t sizes[] = {ANY_SIZE, ANY_SIZE, ANY_SIZE};
    FaberList shape = FABER_LIST_CONSTANT(sizes, rank, false);
    FaberText *element = faber_text_new(element_name, (int64_t)strlen(element_name));
    bool found = faber_file_fetch_tensor(file, name, element, &shape);
    expect_outcome(file, found);
    if (found)
        faber_release(faber_file_take_tensor(file));
    faber_release(element);
}

static inline void fetch_in_every_way(FaberFile *file, const FaberText *name)
{
    static const char *const elements[] = {"f32", "f64", "f16", "bf16", "i64", "u64",
                                           "i8",  "u8",  "u16", "i16",  "i32", "bool"};
    faber_file_has(file, name, faber_data_file(file)->input.size % (LEAF_OTHER + 1));
    faber_data_file(file)->problem.cause[0] = '\0';
    faber_file_leaves_out(file, name);
    faber_data_file(file)->problem.cause[0] = '\0';
    expect_outcome(file, faber_file_list_length(file, name) >= 0);
    bool found = faber_file_fetch_text(file, name);
    expect_outcome(file, found);
    if (found) {
        FaberText *text = faber_file_take_text(file);
        assert(faber_utf8_valid_size(text->bytes, text->size) == text->size);
        faber_release(text);
    }
    size_t choice = (size_t)faber_data_file(file)->input.size;
    for (int64_t rank = 0; rank <= 3; rank++)
        fetch_tensor(file, name, elements[(choice + (size_t)rank) % (sizeof elements / sizeof *elements)],
                     rank);
}

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* The input is the file, whose path is an extension. Any other file, such as a shard, has one array `x`. */
static inline const char *read_bytes(void *context, const char *path, const char **bytes, int64_t *size)
{
    static const char shard[] =
        "\x35\0\0\0\0\0\0\0{\"x\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}\7";
    const Bytes *input = context;
    *bytes = *path == '.' ? (const char *)input->data : shard;
    *size = (int64_t)(*path == '.' ? input->size : sizeof shard - 1);
    return NULL;
}

static inline FaberFile *open_bytes(const uint8_t *data, size_t size, FaberText *path,
                                    const FaberFileOptions *options)
{
    FaberFile *file =
        faber_file_open_from((FaberFileSource){read_bytes, &(Bytes){data, size}}, path, options);
    faber_file_expect_picture(file);
    return file;
}

static inline void list_entries(const uint8_t *data, size_t size, FaberText *path, const Format *format)
{
    FaberFile *file = open_bytes(data, size, path, &(FaberFileOptions){"", "", "", 0, -1});
    const DataFile *opened = faber_data_file(file);
    if (!opened->problem.cause[0] && opened->format == format && format->reader->describe)
        faber_release(faber_file_entries(file));
    faber_release(file);
}

static inline void fetch_named(const uint8_t *data, size_t size, FaberText *path, const Format *format,
                               const char *usual_name)
{
    enum { MOST_NAMES = 3 };
    /* Half of the sizes choose options. */
    static const FaberFileOptions choices[] = {
        {"", "", "", 1, 1}, {" ", ",", "", 0, 0}, {";", ".", "CP1252", 0, -1}};
    FaberFileOptions options = size % 2 ? (FaberFileOptions){"", "", "", 0, -1} : choices[size % 3];
    FaberFile *file = open_bytes(data, size, path, &options);
    static FaberText columns[] = {FABER_TEXT_CONSTANT("x", 1), FABER_TEXT_CONSTANT("y", 1)};
    faber_file_expect_column(file, strcmp(usual_name, "0") == 0 ? &faber_empty_text : &columns[0],
                             LEAF_NUMBER);
    if (strcmp(usual_name, "0") != 0)
        faber_file_expect_column(file, &columns[1], LEAF_TEXT);
    const DataFile *opened = faber_data_file(file);
    if (opened->problem.cause[0]) {
        expect_outcome(file, false);
    } else if (opened->format == format || opened->shards->length > 0) {
        FaberText *name = faber_text_new(usual_name, (int64_t)strlen(usual_name));
        fetch_in_every_way(file, name);
        faber_release(name);
        for (int64_t i = 0; !*usual_name && i < opened->names->length && i < MOST_NAMES; i++)
            fetch_in_every_way(file, faber_data_file_name(opened, i));
    }
    faber_release(file);
}

/* Files of other formats are left to their own targets. `names` ends in NULL. */
static inline int fuzz_data_file(const uint8_t *data, size_t size, const Format *format,
                                 const char *const *names)
{
    int64_t blocks = faber_memory_stats().live_blocks;
    FaberText *path = faber_text_new(format->extension, (int64_t)strlen(format->extension));
    for (; *names; names++)
        fetch_named(data, size, path, format, *names);
    list_entries(data, size, path, format);
    faber_release(path);
    assert(faber_memory_stats().live_blocks == blocks);
    return 0;
}

#endif
