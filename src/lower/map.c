/* The rows of a `map` op are independent, so none can leave early. If the closure can fail, each row yields
 * a flag as well, and zeros where it failed. The first row that failed then runs again, after the map, where
 * its failure can leave as any other does. The rows stay parallel, and only a failure costs more.
 *
 * A closure that has effects must not run twice, or at all past a failure: its rows become a loop. */
#include "lower/map.h"

#include "lower/calls.h"
#include "lower/checks.h"
#include "lower/flow.h"
#include "lower/layout.h"
#include "lower/loops.h"
#include "lower/ranges.h"

typedef struct Rows {
    const Expression *function; /* the EXPRESSION_CLOSURE */
    IrValues closure;
    IrValues replaced; /* the tensors of a lane loop */
    IrValue *count;
    size_t result_count;
    IrShape *shapes; /* of the stacked results */
    IrElement *elements;
    Slot *stacked; /* in a loop, the results so far */
} Rows;

/* The sizes are said again, since they cannot be taken from the rows if there are none. */
static IrValues with_sizes(Body *body, const Rows *rows, IrValues leaves)
{
    IrValues row = leaves_copy(body, leaves);
    for (size_t i = 0; i < row.count; i++)
        row.items[i] = ir_reshape(body->builder, row.items[i], ir_shape_without(rows->shapes[i], 0));
    return row;
}

static IrValues call_row(Body *body, const Rows *rows, IrValues arguments)
{
    range_assume(body, arguments.items[0], (Range){0, LARGEST_SIZE, rows->count});
    return with_sizes(body, rows, call_value(body, rows->function->type, rows->closure, arguments));
}

static IrValues call_row_at(Body *body, const Rows *rows, IrValue *index)
{
    IrValues arguments = IR_VALUES(index);
    for (size_t i = 0; i < rows->replaced.count; i++)
        VECTOR_PUSH(body->arena, &arguments, ir_row(body->builder, rows->replaced.items[i], index));
    return call_row(body, rows, arguments);
}

static IrValues map_plainly(Body *body, const Rows *rows)
{
    IrRegion *region = ir_map_begin(body->builder, rows->replaced);
    ir_region_end(body->builder, call_row(body, rows, region->parameters));
    IrValues results = ir_map(body->builder, rows->count, rows->replaced, region);
    VECTOR_LAST(&body->builder->region->ops)->attributes.integer =
        rows->replaced.count ? IR_MAP_OVERWRITES : 0;
    return results;
}

static IrValues zeros(Body *body, const Rows *rows, bool is_one_row)
{
    IrValues leaves = {0};
    for (size_t i = 0; i < rows->result_count; i++)
        VECTOR_PUSH(body->arena, &leaves,
                    ir_zeros(body->builder, rows->elements[i],
                             is_one_row ? ir_shape_without(rows->shapes[i], 0) : rows->shapes[i]));
    return leaves;
}

/* Builds `arm`, the region that the builder has just entered, and ends it. Gives the row, or zeros if it
 * failed, and then whether it succeeded. The failure itself is among the arm's changes. */
static IrValues try_row(Body *body, const Rows *rows, Arm *arm)
{
    Slot *row = ARENA_NEW(body->arena, Slot);
    row->is_output = true;
    slot_set(body, row, zeros(body, rows, true));
    IrValues computed = call_row_at(body, rows, arm->region->parameters.items[0]);
    if (flow_is_running(body))
        slot_set(body, row, computed);
    forks_close(body, arm->fork_mark);
    IrValues yields = with_sizes(body, rows, row->leaves);
    VECTOR_PUSH(body->arena, &yields,
                ir_binary(body->builder, IR_EQUAL, body->flow.code, ir_index(body->builder, EXIT_NONE)));
    arm_end(body, arm);
    return yields;
}

static IrValues map_with_flags(Body *body, const Rows *rows)
{
    IrBuilder *builder = body->builder;
    Arm row = arm_adopt(body, ir_map_begin(builder, IR_NO_VALUES));
    IrValues yields = try_row(body, rows, &row);
    row.region->yields = yields;
    IrValues results = ir_map(builder, rows->count, IR_NO_VALUES, row.region);
    IrValue *flags = results.items[rows->result_count];
    IrValue *all_succeeded = ir_all(builder, flags);

    Arm succeeded = arm_begin(body);
    arm_end(body, &succeeded);
    Arm failed = arm_begin(body);
    call_row_at(body, rows,
                ir_at_first_false(builder, flags, IR_VALUES(ir_iota(builder, rows->count))).items[0]);
    flow_trap(body); /* it has failed again, so control does not come here */
    arm_end(body, &failed);
    arms_fork(body, all_succeeded, &succeeded, &failed);
    return ir_values_part(results, 0, rows->result_count);
}

static void store_row(Body *body, IrValue *index, void *context)
{
    const Rows *rows = context;
    IrValues leaves = call_row_at(body, rows, index);
    for (size_t i = 0; i < leaves.count; i++)
        leaves.items[i] =
            ir_update_row(body->builder, IR_UPDATE, rows->stacked->leaves.items[i], index, leaves.items[i]);
    slot_set(body, rows->stacked, leaves);
}

static IrValues map_in_order(Body *body, Rows *rows)
{
    rows->stacked = ARENA_NEW(body->arena, Slot);
    slot_set(body, rows->stacked, zeros(body, rows, false));
    lower_repeat(body, rows->count, rows->stacked, store_row, rows);
    flow_resume(body);
    return rows->stacked->leaves;
}

/* Fills in the shapes and elements of the leaves of `type`, which start at `first`. */
static bool describe_results(Body *body, Rows *rows, const Type *type, size_t first)
{
    for (size_t i = 0; i < type->member_count; i++)
        if (!describe_results(body, rows, type->members[i].type,
                              first + layout_offset(body->lowering, type, i)))
            return false;
    for (size_t i = 0; type->kind == TYPE_TENSOR && i < layout_count(body->lowering, type); i++) {
        rows->elements[first + i] = layout_element(type);
        if (!require_shape(body, type, &rows->shapes[first + i]))
            return false;
    }
    return true;
}

IrValues lower_map(Body *body, const Expression *expression, IrValue *count, IrValues operands)
{
    const Type *type = expression->type;
    Rows rows = {.function = expression->operands.items[1],
                 .count = count,
                 .result_count = layout_count(body->lowering, type)};
    size_t closure_count = operands.count - (expression->operands.count > 2 ? rows.result_count : 0);
    rows.closure = ir_values_part(operands, 0, closure_count);
    rows.replaced = ir_values_from(operands, closure_count);
    rows.shapes = ARENA_ARRAY(body->arena, IrShape, rows.result_count);
    rows.elements = ARENA_ARRAY(body->arena, IrElement, rows.result_count);
    if (!describe_results(body, &rows, type, 0))
        return IR_NO_VALUES;
    const Function *function = rows.function->closure;
    if (!function->failure && !(body->raised && body->lowering->raising.functions[function->id]))
        return map_plainly(body, &rows);
    return body->lowering->effects.functions[function->id] ? map_in_order(body, &rows)
                                                           : map_with_flags(body, &rows);
}
