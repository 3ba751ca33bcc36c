/* A module that is one function of a C library: what its callers see, and where its memory lies. */
#ifndef FABER_IR_EXPORT_H
#define FABER_IR_EXPORT_H

#include "ir/bound.h"
#include "ir/ir.h"

/* The runtime op (a parameter, sizes…) that gives the caller's elements their shape. */
#define IR_EXPORT_INPUT "export_input"

/* The bytes of stack that an export is to stay within. */
enum { IR_EXPORT_STACK = 8192 };

/* One parameter of the C function. A `mut` parameter is both an input and an output. */
typedef struct IrPort {
    const char *name;  /* as the user would write it: `net.w0` */
    const char *shape; /* `[B, 784]`, or "" */
    const IrType *type;
    bool is_size, is_input, is_output;
    bool is_complex;          /* `type` then has each real part before its imaginary part */
    size_t parameter, result; /* its positions among the entry's */
} IrPort;

/* A part of the workspace, which buffers take one after another. */
typedef struct IrSlot {
    const IrBound *bytes, *offset;
} IrSlot;

/* The memory of one value, and of all that is made from it in place. */
typedef struct IrBuffer {
    const char *name; /* for the reader, or NULL */
    const IrBound *bytes;
    /* Its own room: an array on the stack, or a slot. It has neither if it always lies in an output. */
    bool is_on_stack;
    IrSlot *slot;
    /* It lies in the caller's array for this result of the function, unless that overlaps one of `rivals`:
     * the inputs that are still to be read. */
    bool is_output;
    size_t result;
    IrValues rivals;
} IrBuffer;

struct IrExport {
    const char *name;
    Span span;
    VECTOR(IrPort) ports; /* the sizes come first */
    size_t size_count;

    /* From `export_place_buffers`. */
    Map buffers;          /* a value → its IrBuffer, unless it lies in an argument or in constant data */
    Map spares;           /* a loop's parameter → the IrBuffer where its next value waits for its own */
    bool *uses_workspace; /* by function id */
    int64_t stack_bytes, unoptimised_stack_bytes; /* the latter is 0 for a form with vectors */
    Map strides; /* the type of a list of items that have sizes → the IrBound of an item's 64-bit words */
    const IrBound *bytes;
    int alignment_slack; /* the part of `bytes` that lets the function align the workspace for its vectors */
};

/* The value whose memory `value` looks at, or NULL if it has its own or the caller's. */
IrValue *ir_viewed_by(const IrValue *value);
/* Is the kernel printed where it stands, and not as a function? */
bool ir_export_inlines(const IrTarget *target, const IrOp *kernel);
/* The numbers that a value carries beside its elements: each dynamic axis, or a list's length. */
int ir_size_count(const IrType *type);
/* The place among those of a dynamic axis. */
int ir_size_position(const IrType *type, int axis);
/* Is it a 64-bit integer? The bound on a workspace follows only these. */
bool ir_may_be_size(const IrType *type);
/* The elements of a tensor when each dynamic axis is 1. */
int64_t ir_fixed_count(const IrType *type);

#endif
