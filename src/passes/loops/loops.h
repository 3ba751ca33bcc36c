/* Cuts the program's loops into the pieces that threads and vectors need. The module has been expanded. */
#ifndef FABER_PASSES_LOOPS_LOOPS_H
#define FABER_PASSES_LOOPS_LOOPS_H

#include "ir/rewrite.h"

/* Of an inner loop. A shorter one fills no vector, so it is better unrolled. */
enum { SHORTEST_INNER_LOOP = 8 };

/* Runs `nest.c`, `peel.c` and `unswitch.c`, and proves what they have made certain. */
void loops_module(IrModule *module);

/* Does an inner loop write a row of a large tensor? Vectors then belong along that row, and not across rows.
 */
bool loops_writes_rows(const IrRegion *body);

/* The rest is for this folder. */

/* Hooks of a rewriter, whose context is a `bool` that they set if they change the loop. */
bool nest_loop(IrRewriter *rewriter, const IrOp *op);
bool peel_loop(IrRewriter *rewriter, const IrOp *op);
bool unswitch_loop(IrRewriter *rewriter, const IrOp *op);

/* Is it a loop that runs to its bound, and has at most so many ops? */
bool loops_is_counted(const IrOp *op, size_t most_ops);
/* The same, for one that is independent and long, and writes no rows. */
bool loops_is_for_vectors(const IrOp *op, size_t most_ops);
/* What the loop carries at first, in the new function. */
IrValues loops_initial(IrRewriter *rewriter, const IrOp *loop);
/* One iteration of `loop`. Gives what it carries to the next. */
IrValues loops_run_once(IrRewriter *rewriter, const IrOp *loop, IrValue *index, IrValues carried);
/* Ends the body that `ir_loop_begin` began, which yields `carried`, and appends a part of `loop`. */
IrValues loops_end(IrBuilder *builder, const IrOp *loop, IrValue *count, IrValues initial, IrValues carried,
                   IrLoopFlags flags);

/* invariants.c */
/* Is it the same in every iteration, and harmless to compute before the loop? */
bool loops_is_invariant(const IrOp *loop, const IrValue *value);
/* Builds such a value before the loop. */
IrValue *loops_hoist(IrRewriter *rewriter, const IrOp *loop, IrValue *value);

#endif
