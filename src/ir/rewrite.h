/* Copying IR through the builder, which is how passes change it.
 *
 * A rewriter maps the values of one old body to new ones. A new value may have a more exact type
 * than the old one (a constant axis where that was dynamic), or be a constant. */
#ifndef FABER_IR_REWRITE_H
#define FABER_IR_REWRITE_H

#include "ir/builder.h"

typedef struct IrRewriter IrRewriter;

struct IrRewriter {
    IrBuilder *builder;
    IrValue **map; /* by the old value's id */
    /* Sees each op first, nested ones too. True means that it has built and bound the op's results. */
    bool (*hook)(IrRewriter *rewriter, const IrOp *op);
    void *context;
    Span call_site; /* if it is the user's, ops of `std/` take it as their place */
};

/* `value_count` is that of the function to be read, from before it was given a new body. */
IrRewriter ir_rewriter(IrBuilder *builder, uint32_t value_count);
IrValue *ir_mapped(const IrRewriter *rewriter, IrValue *old);
IrValues ir_mapped_all(const IrRewriter *rewriter, IrValues old);
void ir_bind(IrRewriter *rewriter, IrValues old, IrValues fresh);

/* Builds an op like `op`, which has no regions, on other operands. */
IrValues ir_rebuild(IrBuilder *builder, const IrOp *op, IrValues operands);
/* Copies one op with its regions, and binds its results. The hook sees only the nested ops. */
void ir_copy_op(IrRewriter *rewriter, const IrOp *op);
/* Copies a region's ops into the current region. Its parameters are bound already. */
void ir_copy_ops(IrRewriter *rewriter, const IrRegion *region);
/* The same, with `arguments` for its parameters; gives its yields. */
IrValues ir_copy_region(IrRewriter *rewriter, const IrRegion *region, IrValues arguments);
/* Copies a function's body into the current region, through the rewriter's hook; gives its results. */
IrValues ir_inline_call(const IrRewriter *rewriter, const IrFunction *callee, IrValues arguments);
/* Gives `function` a new body, copied from its old one through `hook` (which may be NULL). */
void ir_rewrite_function(IrModule *module, IrFunction *function, bool (*hook)(IrRewriter *, const IrOp *),
                         void *context);

/* The values that an op's regions use but do not define, each once, without constants. */
IrValues ir_captures(Arena *arena, const IrOp *op);
/* Those, its operands, and what its grid takes. A value may recur. */
IrValues ir_uses(Arena *arena, const IrOp *op);

#endif
