/* A loop over the elements of a matrix has one counter, as a device wants, and divides it for the
 * coordinates. A processor wants rows for its threads, and adjacent elements for its vectors.
 *
 *     loop %m * %n (%p) {                  loop %m (%i) {
 *       %i = %p / %n                         loop %n (%j) {
 *       %j = %p % %n                →          %p = %i * %n + %j
 *       …                                      …
 *     }                                    } }
 *
 * The iterations keep their order. With more axes, only the last is taken out. */
#include "passes/loops/loops.h"

enum {
    LARGEST_BODY = 2000, /* ops: beside more, a division costs nothing */
    LARGEST_COPIED_BODY = 200,
    FEWEST_SHARED_ROWS = 8, /* with fewer, it is the columns that go to threads */
};

typedef struct Nest {
    const IrOp *loop;
    IrValue *width;                   /* the divisor, in the old function */
    VECTOR(const IrOp *) divisions;   /* and remainders, of the index by it */
    bool has_quotient, has_remainder; /* among those */
} Nest;

static Nest find_nest(Arena *arena, const IrOp *loop)
{
    Nest nest = {.loop = loop};
    IR_EACH_OP (op, loop->regions[0]) {
        if ((op->code != IR_DIVIDE && op->code != IR_REMAINDER) ||
            op->operands.items[0] != loop->regions[0]->parameters.items[0])
            continue;
        IrValue *divisor = op->operands.items[1];
        if (nest.width ? divisor != nest.width : !loops_is_invariant(loop, divisor))
            continue;
        nest.width = divisor;
        VECTOR_PUSH(arena, &nest.divisions, op);
        *(op->code == IR_DIVIDE ? &nest.has_quotient : &nest.has_remainder) = true;
    }
    return nest;
}

static IrValues run_element(IrRewriter *rewriter, const Nest *nest, IrValue *first, IrValue *row,
                            IrValue *column, IrValues carried)
{
    const IrRegion *body = nest->loop->regions[0];
    IrValues arguments = IR_VALUES(ir_add(rewriter->builder, first, column));
    ir_values_extend(rewriter->builder->arena, &arguments, carried);
    ir_bind(rewriter, body->parameters, arguments);
    size_t next = 0;
    IR_EACH_OP (op, body) {
        if (next < nest->divisions.count && op == nest->divisions.items[next]) {
            ir_bind(rewriter, op->results, IR_VALUES(op->code == IR_DIVIDE ? row : column));
            next++;
        } else if (!nest_loop(rewriter, op)) {
            ir_copy_op(rewriter, op);
        }
    }
    return ir_cast_all(rewriter->builder, ir_mapped_all(rewriter, ir_values_from(body->yields, 1)),
                       ir_types_of(rewriter->builder->arena, nest->loop->results));
}

static bool is_short(const IrValue *width)
{
    return ir_is_constant(width) && width->integer < SHORTEST_INNER_LOOP;
}

static IrValues run_nest(IrRewriter *rewriter, const Nest *nest, IrValue *rows, IrValue *width,
                         IrValues initial)
{
    IrBuilder *builder = rewriter->builder;
    IrLoopFlags flags = (IrLoopFlags)nest->loop->attributes.integer;
    IrValues outer = ir_loop_begin(builder, initial)->parameters;
    IrValue *row = outer.items[0];
    IrValue *first = ir_multiply(builder, row, width);
    IrValues carried = ir_values_from(outer, 1);
    if (is_short(width)) {
        for (int64_t column = 0; column < width->integer; column++)
            carried = run_element(rewriter, nest, first, row, ir_index(builder, column), carried);
        return loops_end(builder, nest->loop, rows, initial, carried, flags);
    }
    IrValues inner = ir_loop_begin(builder, carried)->parameters;
    IrValues next = run_element(rewriter, nest, first, row, inner.items[0], ir_values_from(inner, 1));
    carried = loops_end(builder, nest->loop, width, carried, next, flags);
    bool has_few_rows = ir_is_constant(rows) && rows->integer < FEWEST_SHARED_ROWS;
    return loops_end(builder, nest->loop, rows, initial, carried, has_few_rows ? 0 : flags);
}

/* Sizes that are known only at run time nearly always divide. The loop as it was stays for when they do not.
 */
static IrValues run_nest_if_even(IrRewriter *rewriter, const Nest *nest, IrValue *count, IrValue *width,
                                 IrValues initial)
{
    IrBuilder *builder = rewriter->builder;
    IrValue *divisor = ir_binary(builder, IR_MAXIMUM, width, ir_index(builder, 1));
    IrValue *rows = ir_binary(builder, IR_DIVIDE, count, divisor);
    IrValue *is_even = ir_binary(builder, IR_AND, ir_binary(builder, IR_LESS, ir_index(builder, 0), width),
                                 ir_binary(builder, IR_EQUAL, ir_multiply(builder, rows, width), count));
    IrRegion *even = ir_region_begin(builder);
    ir_region_end(builder, run_nest(rewriter, nest, rows, width, initial));
    IrRegion *uneven = ir_region_begin(builder);
    IrValues parameters = ir_loop_begin(builder, initial)->parameters;
    IrValues next = loops_run_once(rewriter, nest->loop, parameters.items[0], ir_values_from(parameters, 1));
    ir_region_end(builder, loops_end(builder, nest->loop, count, initial, next,
                                     (IrLoopFlags)nest->loop->attributes.integer));
    return ir_if(builder, is_even, even, uneven);
}

bool nest_loop(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    Nest nest = op->code == IR_LOOP ? find_nest(builder->arena, op) : (Nest){0};
    if (!nest.width)
        return false;
    IrValue *count = ir_mapped(rewriter, op->operands.items[0]);
    bool is_fixed = ir_is_constant(count) && ir_is_constant(nest.width);
    bool takes_one_division = op->attributes.integer & IR_LOOP_INDEPENDENT && !is_short(nest.width);
    if (!loops_is_counted(op, is_fixed && !is_short(nest.width) ? LARGEST_BODY : LARGEST_COPIED_BODY) ||
        !(takes_one_division || (nest.has_quotient && nest.has_remainder)) ||
        (ir_is_constant(nest.width) && nest.width->integer < 2) ||
        (is_fixed ? count->integer % nest.width->integer : !builder->module->target.has_runtime))
        return false;
    IrValue *width = loops_hoist(rewriter, op, nest.width);
    IrValues initial = loops_initial(rewriter, op);
    ir_bind(rewriter, op->results,
            is_fixed ? run_nest(rewriter, &nest, ir_index(builder, count->integer / width->integer), width,
                                initial)
                     : run_nest_if_even(rewriter, &nest, count, width, initial));
    *(bool *)rewriter->context = true;
    return true;
}
