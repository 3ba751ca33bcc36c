#include "passes/device/scans.h"

#include "ir/rewrite.h"

enum {
    RUN_BITS = 6,
    RUN = 1 << RUN_BITS,
    LONGEST_WHOLE = 4 * RUN,
    ENOUGH_COLUMNS = 1 << 14,
    LEVELS_FOR_ANY_LENGTH = 3, /* these leave one lane 4,096 terms of a column of 2³⁰ */
};

/* Below, a tensor is [outer, length, inner], and is summed along its middle axis. */

static IrValue *take_along_middle(IrBuilder *builder, IrValue *x, IrValue *positions)
{
    static const int middle_first[] = {1, 0, 2};
    IrValue *rows = ir_gather(builder, ir_permute(builder, x, middle_first), positions);
    return ir_permute(builder, rows, positions->type->rank == 1 ? middle_first : (const int[]){2, 0, 1, 3});
}

/* [outer, runs, RUN, inner]. The last term fills up the last run. */
static IrValue *in_runs(IrBuilder *builder, IrValue *x, IrValue *runs)
{
    IrShape shape = ir_shape(builder, x);
    IrValue *run = ir_index(builder, RUN);
    IrValue *padded = ir_multiply(builder, runs, run);
    if (padded == shape.sizes[1])
        return ir_reshape(builder, x, (IrShape){4, {shape.sizes[0], runs, run, shape.sizes[2]}});
    IrValue *positions = ir_reshape(builder, ir_iota(builder, padded), (IrShape){2, {runs, run}});
    IrValue *last = ir_subtract(builder, shape.sizes[1], ir_index(builder, 1));
    return take_along_middle(builder, x, ir_binary(builder, IR_MINIMUM, positions, last));
}

static IrValue *scan_in_runs(IrBuilder *builder, IrValue *x, int levels)
{
    IrShape shape = ir_shape(builder, x);
    IrValue *length = shape.sizes[1];
    if (ir_is_constant(length) ? length->integer <= LONGEST_WHOLE : !levels)
        return ir_scan(builder, x, 1);
    IrValue *zero = ir_index(builder, 0), *one = ir_index(builder, 1), *run = ir_index(builder, RUN);
    IrValue *runs = ir_binary(builder, IR_DIVIDE, ir_add(builder, length, ir_index(builder, RUN - 1)), run);
    IrValue *within = ir_scan(builder, in_runs(builder, x, runs), 2);

    IrSlice ends = ir_slice_whole(builder, within);
    ends.starts[2] = ir_index(builder, RUN - 1);
    ends.sizes[2] = one;
    IrValue *totals =
        scan_in_runs(builder, ir_squeeze(builder, ir_slice(builder, within, &ends), 2), levels - 1);

    /* Fusion would store the results of a division. */
    IrValue *own_run =
        ir_binary(builder, IR_SHIFT_RIGHT, ir_iota(builder, length), ir_index(builder, RUN_BITS));
    IrValue *previous = ir_binary(builder, IR_MAXIMUM, ir_subtract(builder, own_run, one), zero);
    IrValue *before = ir_select(builder, ir_unsqueeze(builder, ir_binary(builder, IR_LESS, zero, own_run), 1),
                                take_along_middle(builder, totals, previous), ir_number_like(builder, x, 0));
    shape.sizes[1] = ir_multiply(builder, runs, run);
    IrValue *padded = ir_reshape(builder, within, shape);
    IrSlice terms = ir_slice_whole(builder, padded);
    terms.sizes[1] = length;
    return ir_add(builder, ir_slice(builder, padded, &terms), before);
}

static IrValue *scan_long(IrBuilder *builder, IrValue *x, IrShape folded)
{
    IrValue *sums = scan_in_runs(builder, ir_reshape(builder, x, folded), LEVELS_FOR_ANY_LENGTH);
    return ir_reshape(builder, sums, ir_shape(builder, x));
}

static bool rewrite_scan(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code != IR_SCAN || ir_element_is_half(op->results.items[0]->type->element))
        return false;
    IrBuilder *builder = rewriter->builder;
    IrValue *x = ir_mapped(rewriter, op->operands.items[0]);
    int axis = (int)op->attributes.integer;
    IrValue *one = ir_index(builder, 1);
    IrShape folded = {3, {one, one, one}};
    for (int i = 0; i < x->type->rank; i++) {
        IrValue **size = &folded.sizes[i < axis ? 0 : i == axis ? 1 : 2];
        *size = ir_multiply(builder, *size, ir_dim(builder, x, i));
    }
    IrValue *columns = ir_multiply(builder, folded.sizes[0], folded.sizes[2]);
    IrValue *suits = ir_binary(builder, IR_AND,
                               ir_binary(builder, IR_LESS, ir_index(builder, LONGEST_WHOLE), folded.sizes[1]),
                               ir_binary(builder, IR_LESS, columns, ir_index(builder, ENOUGH_COLUMNS)));
    if (ir_is_number(suits, 0))
        return false;
    if (ir_is_constant(suits)) {
        ir_bind(rewriter, op->results, IR_VALUES(scan_long(builder, x, folded)));
        return true;
    }
    IrRegion *cut = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(scan_long(builder, x, folded)));
    IrRegion *whole = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(ir_scan(builder, x, axis)));
    ir_bind(rewriter, op->results,
            IR_VALUES(ir_reshape(builder, ir_if(builder, suits, cut, whole).items[0], ir_shape(builder, x))));
    return true;
}

void scans_function(IrModule *module, IrFunction *function)
{
    if (ir_holds(function->body, IR_SCAN))
        ir_rewrite_function(module, function, rewrite_scan, NULL);
}
