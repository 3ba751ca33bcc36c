/* zip.h: zip archives. A member's bytes are read by a Stream, which puts them straight into a tensor. */
#ifndef FABER_FILES_ZIP_H
#define FABER_FILES_ZIP_H

#include "files/input.h"
#include "files/output.h"

enum { ZIP_LONGEST_NAME = 0xffff };

typedef struct {
    const char *name;
    int64_t name_size;
    bool is_encrypted, is_packing_known;
    Region region;
} ZipMember;

/* Whether these four bytes start an archive. */
bool faber_zip_recognise(const uint8_t *head);
/* Calls `visit` on each member, until it gives false. */
bool faber_zip_list(const Input *input, bool (*visit)(void *context, const ZipMember *member), void *context);

typedef struct {
    Output *output;
    FaberList *members; /* at first the empty list */
} ZipWriter;

/* Stores a member that is `head` and then `body`, uncompressed. */
void faber_zip_add(ZipWriter *writer, FaberText *name, const void *head, int64_t head_size, const void *body,
                   int64_t body_size);
void faber_zip_close(ZipWriter *writer);

#endif
