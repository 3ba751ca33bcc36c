/* Who calls whom, among the functions that a module's entry reaches. */
#ifndef FABER_PASSES_CALL_GRAPH_H
#define FABER_PASSES_CALL_GRAPH_H

#include "ir/ir.h"

typedef struct FunctionFacts {
    size_t mentions; /* by calls, gradients and rules */
    bool is_recursive;
    bool has_effect; /* it may print, trap or never end */
    bool is_ordered; /* it may do more than trap, so that its calls cannot run side by side */
} FunctionFacts;

typedef struct CallGraph {
    VECTOR(IrFunction *) order; /* callees before their callers, but for recursion */
    FunctionFacts *facts;       /* by function id */
} CallGraph;

/* With no entry, every function is reached. */
CallGraph call_graph_build(IrModule *module);
/* Leaves in the module only the functions of the graph. */
void call_graph_drop_unreached(IrModule *module, const CallGraph *graph);
/* Must the op run even if nothing uses its results? Its regions are left aside. Without a graph, any call
 * must. */
bool call_graph_op_must_run(const CallGraph *graph, const IrOp *op);

/* The same question as `is_ordered`, of a region. */
bool call_graph_region_is_ordered(const CallGraph *graph, const IrRegion *region);

#endif
