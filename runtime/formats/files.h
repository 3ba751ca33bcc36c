/* files.h: what std/io.fab calls.
 *
 * It walks a value and names each leaf by its path (`blocks.0.weight`; the whole value's path is empty).
 * A file is an opaque counted object, which Faber code holds as a `table`. Nothing here traps on a bad
 * file: a call gives false or -1, and faber_file_problem then says why. */
#ifndef FABER_FORMATS_FILES_H
#define FABER_FORMATS_FILES_H

#include "values/table.h"

typedef FaberTable FaberFile;

bool faber_file_exists(const FaberText *path);
/* "cannot load PATH: …", or the empty text if all has gone well. */
FaberText *faber_file_problem(const FaberFile *file);
/* Records a problem with the leaf that was read last. */
void faber_file_refuse(FaberFile *file, const FaberText *cause);

/* Recognises the format by the file's bytes. If that fails, so does every later call. The rest are the fields
 * of `io.Options`, with `header` 0, 1, or -1 if it is not given. */
FaberFile *faber_file_open(FaberText *path, const FaberText *separator, int64_t skip, int64_t header,
                           const FaberText *decimal, const FaberText *encoding);

/* `io.Options`, as the compiler gives it. */
typedef struct {
    const char *separator, *decimal, *encoding;
    int64_t skip, header;
} FaberFileOptions;

/* How the compiler reads files, which it must remember. `read` gives NULL, or why it could not. */
typedef struct {
    const char *(*read)(void *context, const char *path, const char **bytes, int64_t *size);
    void *context;
} FaberFileSource;

/* The same, with the file and any shards read from `source`. With no `options`, its one leaf is all its text.
 */
FaberFile *faber_file_open_from(FaberFileSource source, FaberText *path, const FaberFileOptions *options);
/* Says that the value could be a picture. Only a program that calls this links libpng and libjpeg. */
void faber_file_expect_picture(FaberFile *file);

/* What is at a path: one number or a tensor, text, or a value with parts. std/io.fab has the same numbers. */
typedef enum { LEAF_NUMBER, LEAF_TEXT, LEAF_OTHER } LeafKind;

/* Says, before anything is read or saved, that the value would be a table with this column. A table's header
 * is found by these. `kind` is a LeafKind. */
void faber_file_expect_column(FaberFile *file, FaberText *name, int64_t kind);
/* Whether there is a leaf at or below `name`. `kind` is a LeafKind, and LEAF_OTHER for a tensor. */
bool faber_file_has(FaberFile *file, const FaberText *name, int64_t kind);
/* Whether the field at `name` takes its default, because the file is JSON and has no such key. */
bool faber_file_leaves_out(FaberFile *file, const FaberText *name);
/* The length of the list at `name`, or -1. */
int64_t faber_file_list_length(FaberFile *file, const FaberText *name);

/* Each reads one leaf, for the matching `take` to hand over. `element` is a type's name ("f32"), and `shape`
 * a list of i64 in which -1 is any size. A scalar has the empty shape, and is taken with the shape [1].
 * Of "c32" and "c64" the real parts are taken first, and then the imaginary parts. */
bool faber_file_fetch_tensor(FaberFile *file, const FaberText *name, const FaberText *element,
                             const FaberList *shape);
bool faber_file_fetch_text(FaberFile *file, const FaberText *name);
FaberTensor *faber_file_take_tensor(FaberFile *file);
FaberText *faber_file_take_text(FaberFile *file);

/* A shorter way to the cells of a table, which builds no path for each. The column is -1 if the file has none
 * of that name, or is no table. `element` is from faber_file_element. A fetch that gives false records no
 * problem: asking again by the cell's path says what is wrong. */
int64_t faber_file_column(FaberFile *file, FaberText *name);
int64_t faber_file_element(const FaberText *name);
bool faber_file_cell_is_missing(FaberFile *file, int64_t row, int64_t column, int64_t kind);
bool faber_file_fetch_number_cell(FaberFile *file, int64_t row, int64_t column, int64_t element);
bool faber_file_fetch_text_cell(FaberFile *file, int64_t row, int64_t column);
double faber_file_take_float(FaberFile *file);
int64_t faber_file_take_integer(FaberFile *file);

/* Gathers leaves, without copying them, for faber_file_save. The extension chooses the format. */
FaberFile *faber_file_create(FaberText *path);
void faber_file_put_tensor(FaberFile *file, FaberText *name, FaberTensor *tensor);
/* The scalar is the one element of `tensor`. */
void faber_file_put_scalar(FaberFile *file, FaberText *name, FaberTensor *tensor);
/* The parts have one shape, which for a scalar is [1]. */
void faber_file_put_complex(FaberFile *file, FaberText *name, FaberTensor *real, FaberTensor *imaginary,
                            bool is_scalar);
void faber_file_put_text(FaberFile *file, FaberText *name, FaberText *text);
/* Follows the leaves of a list's elements, and records its length if they do not show it. */
void faber_file_end_list(FaberFile *file, FaberText *name, int64_t length);
/* Replaces the file in one step, once the new one is on the disk. */
bool faber_file_save(FaberFile *file);

/* Whole text files. Writing gives the problem, or empty text. */
void faber_file_read_text(const FaberText *path, bool *is_read, FaberText **text_or_problem);
FaberText *faber_file_write_text(const FaberText *path, const FaberText *text);
/* `failure` is empty if the file was read. */
void faber_file_read_bytes(const FaberText *path, FaberList **bytes, FaberText **failure);
FaberText *faber_file_write_bytes(const FaberText *path, const FaberList *bytes);

#endif
