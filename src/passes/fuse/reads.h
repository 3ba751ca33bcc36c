/* What an op really reads from memory, through the ops that are inlined in it. */
#ifndef FABER_PASSES_FUSE_READS_H
#define FABER_PASSES_FUSE_READS_H

#include "ir/ir.h"

/* How the element that is read relates to the one being computed, from least to most alike. */
typedef enum Alignment {
    ALIGNED_NOT,
    ALIGNED_FLAT,  /* the same position in row-major order, under another shape */
    ALIGNED_INDEX, /* the same index */
} Alignment;

typedef struct Read {
    IrValue *tensor;
    int shared_axes; /* the leading axes on which the two indices agree */
    Alignment alignment;
    bool is_whole; /* not an element at a time: the op takes the tensor itself */
} Read;

typedef VECTOR(Read) Reads;

/* A tensor that is read in several ways may be listed for each. */
Reads reads_of(Arena *arena, const IrOp *op);

#endif
