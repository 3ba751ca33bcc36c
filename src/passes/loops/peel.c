/* A stencil tests for the edge, or clamps or wraps its indices there, and no vector can load under such a
 * test. So the iterations at each edge get a loop of their own ("index set splitting"), and `prove` then
 * finds that the tests are certain in the rest.
 *
 *     loop %n (%j) {                                   y[0] = 0
 *       y[%j] = if 0 < %j { x[%j - 1] } else { 0 }  →  loop %n - 1 (%k) { y[%k + 1] = x[%k] }
 *     }
 *
 * The iterations keep their order, so a wrong guess at the edges costs only time. */
#include "passes/loops/loops.h"
#include "passes/prove/linear.h"

enum { WIDEST_EDGE = 8, LARGEST_BODY = 600 /* ops */, DEEPEST_FORM = 8 };

typedef struct Edges {
    const IrValue *index;
    Linear count;
    int64_t first, last; /* how many iterations each has */
} Edges;

/* As if nothing overflowed. */
static Linear form_of(const IrValue *value, int depth)
{
    const IrOp *op = value->op;
    if (ir_is_constant(value))
        return linear_constant(value->integer);
    if (!op || depth == DEEPEST_FORM || value->type->kind != IR_TYPE_SCALAR)
        return linear_value(value);
    if (op->code == IR_CONVERT && ir_element_is_integer(op->operands.items[0]->type->element))
        return form_of(op->operands.items[0], depth + 1);
    if (op->code != IR_ADD && op->code != IR_SUBTRACT)
        return linear_value(value);
    Linear left = form_of(op->operands.items[0], depth + 1);
    Linear right = form_of(op->operands.items[1], depth + 1);
    return linear_combine(1, &left, op->code == IR_ADD ? 1 : -1, &right);
}

static void widen_edge(int64_t *edge, Linear width)
{
    if (!width.is_lost && !width.count && width.constant > *edge && width.constant <= WIDEST_EDGE)
        *edge = (int64_t)width.constant;
}

/* `op` goes one way or the other according to which of its two operands is greater. */
static void study_choice(Edges *edges, const IrOp *op)
{
    Linear left = form_of(op->operands.items[0], 0);
    Linear right = form_of(op->operands.items[1], 0);
    Linear excess = linear_combine(1, &left, -1, &right);
    int64_t slope = linear_coefficient(&excess, edges->index);
    if (slope != 1 && slope != -1)
        return;
    Linear index = linear_value(edges->index);
    Linear tie = linear_combine(1, &index, -slope, &excess); /* the iteration in which they are equal */
    /* Does that iteration go another way than those after it? And than those before it? */
    bool is_equality = op->code == IR_EQUAL || op->code == IR_NOT_EQUAL;
    bool is_order = op->code == IR_LESS || op->code == IR_LESS_EQUAL || op->code == IR_REMAINDER;
    bool goes_with_earlier = (op->code == IR_LESS_EQUAL) == (slope == 1);
    bool differs_from_later = is_equality || (is_order && goes_with_earlier);
    bool differs_from_earlier = is_equality || (is_order && !goes_with_earlier);
    Linear rest = linear_combine(1, &edges->count, -1, &tie);
    widen_edge(&edges->first, linear_affine(1, &tie, differs_from_later));
    widen_edge(&edges->last, linear_affine(1, &rest, differs_from_earlier - 1));
}

static void study_region(Edges *edges, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        bool chooses = op->code == IR_LESS || op->code == IR_LESS_EQUAL || op->code == IR_EQUAL ||
                       op->code == IR_NOT_EQUAL || op->code == IR_MINIMUM || op->code == IR_MAXIMUM ||
                       op->code == IR_REMAINDER;
        if (chooses && op->results.items[0]->type->kind == IR_TYPE_SCALAR &&
            ir_element_is_integer(op->operands.items[0]->type->element))
            study_choice(edges, op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            study_region(edges, op->regions[i]);
    }
}

static IrValues run_part(IrRewriter *rewriter, const IrOp *loop, IrValue *first, IrValue *count,
                         IrValues initial, IrLoopFlags flags)
{
    IrBuilder *builder = rewriter->builder;
    IrValues parameters = ir_loop_begin(builder, initial)->parameters;
    IrValues next = loops_run_once(rewriter, loop, ir_add(builder, parameters.items[0], first),
                                   ir_values_from(parameters, 1));
    return loops_end(builder, loop, count, initial, next, flags);
}

bool peel_loop(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    if (!loops_is_for_vectors(op, LARGEST_BODY))
        return false;
    IrValue *count = ir_mapped(rewriter, op->operands.items[0]);
    Edges edges = {op->regions[0]->parameters.items[0], form_of(op->operands.items[0], 0), 0, 0};
    study_region(&edges, op->regions[0]);
    if (!(edges.first + edges.last))
        return false;
    IrValue *zero = ir_index(builder, 0);
    IrValue *first = ir_index(builder, edges.first);
    IrValue *inner = ir_binary(builder, IR_MAXIMUM,
                               ir_add(builder, count, ir_index(builder, -edges.first - edges.last)), zero);
    IrValue *after = ir_add(builder, inner, first);
    IrValues carried = loops_initial(rewriter, op);
    if (edges.first)
        carried = run_part(rewriter, op, zero, ir_binary(builder, IR_MINIMUM, count, first), carried, 0);
    carried = run_part(rewriter, op, first, inner, carried, IR_LOOP_INDEPENDENT);
    if (edges.last)
        carried = run_part(rewriter, op, after, ir_subtract(builder, count, after), carried, 0);
    ir_bind(rewriter, op->results, carried);
    *(bool *)rewriter->context = true;
    return true;
}
