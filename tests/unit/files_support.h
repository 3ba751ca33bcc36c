/* What the tests of file formats share. Each program works in a folder of its own. */
#ifndef FABER_TESTS_FILES_SUPPORT_H
#define FABER_TESTS_FILES_SUPPORT_H

#include "runtime_support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SCALAR (&faber_empty_list)
#define VECTOR LIST(-1)
#define MATRIX LIST(-1, -1)

static char scratch_folder[4096];

static inline int enter_scratch_folder(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(scratch_folder, sizeof scratch_folder, "%s/faber-test-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(scratch_folder) ? chdir(scratch_folder) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline int remove_scratch_folder(void **state)
{
    (void)state;
    return nftw(scratch_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static inline const char *write_bytes(const char *path, const void *bytes, size_t size)
{
    remove(path); /* some file systems sync a file that is truncated and written again */
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    fclose(file);
    return path;
}

#define FILE_OF(path, literal) write_bytes(path, literal, sizeof(literal) - 1)

#define OPTIONS(...) ((FaberFileOptions){__VA_ARGS__})
/* Values of `header`, so that the blank is not to give it. */
enum { WITHOUT_HEADER = 1, WITH_HEADER };

static inline FaberText *text_or_empty(const char *string)
{
    return text(string ? string : "");
}

/* `fields` names a record's columns, with a space between them. A `$` in front marks one of text. */
static inline FaberFile *open_with(const char *path, const char *fields, FaberFileOptions options)
{
    FaberFile *file =
        faber_file_open(text(path), text_or_empty(options.separator), options.skip, options.header - 1,
                        text_or_empty(options.decimal), text_or_empty(options.encoding));
    for (size_t size = 0; *fields; fields += size + (fields[size] == ' ')) {
        bool is_text = *fields == '$';
        fields += is_text;
        size = strcspn(fields, " ");
        faber_file_expect_column(file, keep(faber_text_new(fields, (int64_t)size)),
                                 is_text ? LEAF_TEXT : LEAF_NUMBER);
    }
    return file;
}

static inline FaberFile *open_record(const char *path, const char *fields)
{
    return keep(open_with(path, fields, OPTIONS(0)));
}

/* A field as "[shape] [elements]", or the problem. */
static inline const char *fetch(FaberFile *file, const char *name, const char *element,
                                const FaberList *shape)
{
    FaberText *result = NULL;
    if (faber_file_fetch_tensor(file, text(name), text(element), shape)) {
        FaberTensor *tensor = keep(faber_file_take_tensor(file));
        FaberText *sizes = text(faber_shape_text(tensor->rank, tensor->shape).text);
        result = faber_text_append(faber_text_concat(sizes, text(" ")), text(elements_of(tensor)));
    } else {
        result = faber_file_problem(file);
    }
    return string_of(result);
}

/* The text of a file, or the problem. */
static inline const char *content_of(const char *path)
{
    bool is_read = false;
    FaberText *content = NULL;
    faber_file_read_text(text(path), &is_read, &content);
    return string_of(content);
}

static inline const char *load(const char *path, const char *name, const char *element,
                               const FaberList *shape)
{
    FaberFile *file = open_with(path, name, OPTIONS(0));
    const char *result = fetch(file, name, element, shape);
    faber_release(file);
    return result;
}

/* The text of a field, or the problem. */
static inline const char *fetch_text(FaberFile *file, const char *name)
{
    return string_of(faber_file_fetch_text(file, text(name)) ? faber_file_take_text(file)
                                                             : faber_file_problem(file));
}

static inline const char *load_text(const char *path, const char *name)
{
    return fetch_text(open_record(path, name), name);
}

static inline int64_t list_length(const char *path, const char *name)
{
    return faber_file_list_length(open_record(path, name), text(name));
}

static inline FaberTensor *tensor_of(FaberElement element, const FaberList *shape, const void *elements)
{
    return keep(
        faber_tensor_from_memory(element, (int)shape->length, (const int64_t *)shape->data, elements));
}

/* The problem, or "". */
static inline const char *finish(FaberFile *file)
{
    bool saved = faber_file_save(keep(file));
    const char *problem = string_of(faber_file_problem(file));
    assert_int_equal(saved, !*problem);
    return problem;
}

static inline const char *save(const char *path, const char *name, FaberTensor *tensor)
{
    FaberFile *file = faber_file_create(text(path));
    faber_file_put_tensor(file, text(name), tensor);
    return finish(file);
}

#endif
