/* Finds what blocks.h can compute a block of rows at a time. Its words are explained there. */
#ifndef FABER_PASSES_DEVICE_WIDE_H
#define FABER_PASSES_DEVICE_WIDE_H

#include "ir/ir.h"

/* 16 MiB of `f32`, so that the three that a gradient holds fit the second-level cache of an H100. */
enum { BLOCK_ELEMENTS = 1 << 22, FEWEST_BLOCK_ROWS = 128, ACROSS_ROWS = -1 };

/* Sources that meet, with all that is computed from them. */
typedef struct Family {
    struct Family *merged_into;
    IrValue *source;
    size_t sink_count;
    bool reduces_rows;    /* a plain layer does not, and is not worth computing twice */
    bool is_needed_whole; /* one of its wide values is */
} Family;

typedef struct WideFacts {
    Family *family;
    int axis;     /* that runs over the sources' rows, or for a sink perhaps ACROSS_ROWS */
    int depth;    /* the longest chain of ops from a source */
    bool follows; /* a block of its rows can be computed from those of the sources */
    bool is_wide, is_sink;
    bool is_needed_whole;
    size_t operand; /* of a sink: the wide one */
} WideFacts;

/* By id. A value of a family that is to stay as it is has no facts. NULL if that goes for all. */
WideFacts *wide_survey(Arena *arena, const IrFunction *function);

/* Does the op, which follows or is a sink, read that operand a block at a time, as it is computed? */
bool wide_reads_in_blocks(const WideFacts *facts, const IrOp *op, size_t operand);

#endif
