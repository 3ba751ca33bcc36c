/* How the checker reads a data file for `comptime`. A leaf's name is its path, as in `std:io`. */
#ifndef FABER_CHECK_MODEL_DATA_READER_H
#define FABER_CHECK_MODEL_DATA_READER_H

#include "check/model/types.h"

/* Bytes in the compilation's arena. */
typedef struct DataLeaf {
    const char *bytes;
    const char *imaginary; /* of complex numbers, whose real parts are `bytes` */
    size_t length;
    int64_t shape[RANK_LIMIT]; /* of numbers; -1 asks for any size */
} DataLeaf;

/* `io.Options`. */
typedef struct DataOptions {
    const char *separator, *decimal, *encoding;
    int64_t skip;
    int64_t header; /* -1 if it is not given */
} DataOptions;

typedef enum DataKind { DATA_NUMBER, DATA_TEXT, DATA_OTHER } DataKind;

/* After a failure every call fails, and `close` gives the reason; otherwise it gives NULL. */
typedef struct DataReader {
    void *context;
    /* With no `options`, the whole file is the one text leaf. */
    void *(*open)(void *context, const char *path, const DataOptions *options);
    /* Names a column that the value would have in a table, before any leaf is read. */
    void (*expect_column)(void *file, const char *name, DataKind kind);
    bool (*has)(void *file, const char *name, DataKind kind);
    /* Whether a field that has a default takes it. */
    bool (*leaves_out)(void *file, const char *name);
    int64_t (*list_length)(void *file, const char *name);
    /* `element` is a name such as "f32". */
    bool (*numbers)(void *file, const char *name, const char *element, size_t rank, DataLeaf *leaf);
    bool (*text)(void *file, const char *name, DataLeaf *leaf);
    /* Records a failure of the leaf that was read last. */
    void (*refuse)(void *file, const char *cause);
    const char *(*close)(void *file);
    /* The absolute path of `name`, from the folder of the file `source`. */
    const char *(*beside)(void *context, const char *source, const char *name);
} DataReader;

#endif
