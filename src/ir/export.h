/* A module that is one function of a C library: what its callers see, and where its memory lies. */
#ifndef FABER_IR_EXPORT_H
#define FABER_IR_EXPORT_H

#include "ir/bound.h"
#include "ir/ir.h"

/* The runtime op (a parameter, sizes…) that gives the caller's elements their shape. */
#define IR_EXPORT_INPUT "export_input"

/* One parameter of the C function. A `mut` parameter is both an input and an output. */
typedef struct IrPort {
    const char *name;  /* as the user would write it: `net.w0` */
    const char *shape; /* `[B, 784]`, or "" */
    const IrType *type;
    bool is_size, is_input, is_output;
    size_t parameter, result; /* its positions among the entry's */
} IrPort;

/* A part of the workspace, which buffers take in turn. */
typedef struct IrSlot {
    const IrBound *bytes, *offset;
} IrSlot;

/* The memory of one value, and of all that is made from it in place. */
typedef struct IrBuffer {
    IrSlot *slot;
} IrBuffer;

struct IrExport {
    const char *name;
    Span span;
    VECTOR(IrPort) ports; /* the sizes come first */
    size_t size_count;

    /* From `export_place_buffers`. */
    IrBuffer **buffers; /* by the id of a value of the entry; NULL where it only borrows */
    Map spares;         /* a loop's parameter → the IrBuffer where its next value waits for its own */
    Map strides; /* the type of a list of items that have sizes → the IrBound of an item's 64-bit words */
    const IrBound *bytes;
    int alignment_slack; /* the part of `bytes` that lets the function align the workspace for its vectors */
};

/* The value whose memory `value` looks at, or NULL if it has its own or the caller's. */
IrValue *ir_viewed_by(const IrValue *value);
/* The numbers that a value carries beside its elements: each dynamic axis, or a list's length. */
int ir_size_count(const IrType *type);
/* The elements of a tensor when each dynamic axis is 1. */
int64_t ir_fixed_count(const IrType *type);

#endif
