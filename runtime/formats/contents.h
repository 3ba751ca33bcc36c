/* contents.h: what an open file holds, for `faber inspect`. */
#ifndef FABER_FORMATS_CONTENTS_H
#define FABER_FORMATS_CONTENTS_H

#include "formats/files.h"

/* An array, a piece of text, or a table's column. */
typedef struct {
    const FaberText *name; /* lasts as long as the file; empty if this is the whole value */
    char stored[32];       /* its type in the file's own terms, or empty if that adds nothing */
    const char *element;   /* the Faber type of an element that loads it ("f32", "string"), or NULL */
    bool is_column;        /* its shape is then the number of rows */
    bool is_nullable;
    int rank;
    int64_t shape[FABER_MAX_RANK];
} FaberEntry;

/* These take a file that has no problem so far. */
const char *faber_file_format(const FaberFile *file);
/* The whole value of a JSON file, and NULL for any other. */
struct json_t *faber_file_json(const FaberFile *file);
/* For any other, a list of FaberEntry. It may record a problem. */
FaberList *faber_file_entries(FaberFile *file);

#endif
