/* The tree of what a data file holds, from which `faber inspect` writes the types that load it. */
#ifndef FABER_DRIVER_INSPECT_OUTLINE_H
#define FABER_DRIVER_INSPECT_OUTLINE_H

#include "base/map.h"
#include "base/vector.h"
#include "formats/contents.h"

typedef enum OutlineKind {
    OUTLINE_NOTHING, /* only nulls, or the items of an empty list */
    OUTLINE_LEAF,    /* a number, a tensor or text */
    OUTLINE_RECORD,
    OUTLINE_LIST,
    OUTLINE_UNLOADABLE,
} OutlineKind;

enum { VARYING_LENGTH = -1, OUTLINE_DEPTH_LIMIT = 32 };

typedef struct Outline Outline;
struct Outline {
    OutlineKind kind;
    const char *key; /* in its record */
    bool is_nullable;
    const char *element; /* of a leaf: "f32", "string" */
    int rank;
    int64_t shape[FABER_MAX_RANK];
    VECTOR(Outline *) members;
    /* A key may name both a leaf and a record, as in a file with `a` and `a.b`. */
    Map leaves, records;
    bool may_be_list; /* of a record, if its keys are 0, 1… */
    Outline *item;
    int64_t length;
    const char *reason;  /* why it is unloadable */
    int64_t occurrences; /* in JSON: how many values it stands for, nulls apart */
};

/* Names are split at their dots. A table is a list of rows. */
Outline *outline_of_entries(Arena *arena, const FaberEntry *entries, int64_t count);
/* One outline covers all the items of an array. */
Outline *outline_of_json(Arena *arena, struct json_t *root);

/* The member that `index`, one of the record's two maps, has under `key`. It is added if it is new. */
Outline *outline_member(Arena *arena, Outline *record, Map *index, const char *key);
void outline_refuse(Outline *outline, const char *reason);

#endif
