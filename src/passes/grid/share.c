/* Shares a kernel's loops among a device's lanes. Its outer parallel loops are flattened into *items*.
 *
 * If little inside an item is parallel, each item is one lane. Otherwise it is a group: all its lanes run the
 * item's code in step, share out each parallel loop, and meet at a barrier after it. */
#include "passes/grid/launch.h"

typedef VECTOR(const IrOp *) Nest;

static bool is_parallel(const IrOp *op)
{
    return op->code == IR_FOR && op->attributes.integer != IR_LOOP_SEQUENTIAL;
}

/* Is `buffer` stored to in the region, or also loaded from if `loads`? */
static bool touches(const IrRegion *region, const IrValue *buffer, bool loads)
{
    IR_EACH_OP (op, region) {
        bool is_access = op->code == IR_STORE || (loads && op->code == IR_LOAD);
        if ((is_access && op->operands.items[0] == buffer) ||
            (op->regions[0] && touches(op->regions[0], buffer, loads)) ||
            (op->regions[1] && touches(op->regions[1], buffer, loads)))
            return true;
    }
    return false;
}

static bool is_outside(const IrValue *value, const IrRegion *region)
{
    return ir_is_constant(value) || !ir_region_within(value->region, region);
}

/* The parallel loop that ends the region, if all before it can be repeated in each of its iterations and its
 * bounds come from outside `whole`. */
static const IrOp *only_loop(const IrRegion *region, const IrRegion *whole)
{
    const IrOp *last = region->ops.count ? VECTOR_LAST(&region->ops) : NULL;
    if (!last || !is_parallel(last) || last->results.count || !is_outside(last->operands.items[0], whole) ||
        !is_outside(last->operands.items[1], whole))
        return NULL;
    IR_EACH_OP (op, region) {
        bool is_plain_load = op->code == IR_LOAD && !touches(region, op->operands.items[0], false);
        if (op != last && !is_plain_load && !ir_op_has(op, IR_TRAIT_ELEMENTWISE))
            return NULL;
    }
    return last;
}

/* `first`, which may be NULL, and the loops that are all that it holds. */
static Nest nest_from(Arena *arena, const IrOp *first, const IrRegion *whole)
{
    Nest nest = {0};
    for (const IrOp *loop = first; loop; loop = only_loop(loop->regions[0], whole))
        VECTOR_PUSH(arena, &nest, loop);
    return nest;
}

/* The most iterations of any parallel nest in the region, up to IR_GROUP_LANES. */
static int64_t widest_nest(Arena *arena, const IrRegion *region)
{
    int64_t widest = 0;
    IR_EACH_OP (op, region) {
        int64_t width = op->code == IR_FOR ? widest_nest(arena, op->regions[0]) : 0;
        Nest nest = is_parallel(op) ? nest_from(arena, op, op->regions[0]) : (Nest){0};
        int64_t iterations = 1;
        for (size_t i = 0; i < nest.count; i++) {
            const IrValue *end = nest.items[i]->operands.items[1];
            iterations *=
                ir_is_constant(end) && end->integer < IR_GROUP_LANES ? end->integer : IR_GROUP_LANES;
            iterations = iterations < IR_GROUP_LANES ? iterations : IR_GROUP_LANES;
        }
        width = iterations > width ? iterations : width;
        widest = width > widest ? width : widest;
    }
    return widest;
}

static bool is_used_in_parallel(const IrRegion *region, const IrValue *buffer)
{
    IR_EACH_OP (op, region)
        if (op->regions[0] && (op->code == IR_IF || is_parallel(op)
                                   ? touches(op->regions[0], buffer, true) ||
                                         (op->regions[1] && touches(op->regions[1], buffer, true))
                                   : is_used_in_parallel(op->regions[0], buffer)))
            return true;
    return false;
}

static bool is_reduction(const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    const IrOp *last = is_parallel(op) && op->results.count == 1 ? body->yields.items[0]->op : NULL;
    return last && last->operands.count == 2 && ir_op_has(last, IR_TRAIT_ELEMENTWISE) &&
           (last->operands.items[0] == body->parameters.items[1] ||
            last->operands.items[1] == body->parameters.items[1]);
}

/* x, for x / n * n + x % n. So an offset in row-major order is the flat index again. */
static IrValue *undivided(IrValue *whole, IrValue *rest)
{
    if (!ir_defined_by(whole, IR_MULTIPLY) || !ir_defined_by(rest, IR_REMAINDER))
        return NULL;
    IrValue *const *factors = whole->op->operands.items;
    IrValue *const *divided = rest->op->operands.items;
    const IrOp *quotient = ir_defined_by(factors[0], IR_DIVIDE);
    bool matches = quotient && factors[1] == divided[1] && quotient->operands.items[0] == divided[0] &&
                   quotient->operands.items[1] == divided[1];
    return matches ? divided[0] : NULL;
}

static bool rejoin_index(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code != IR_ADD || op->results.items[0]->type->element != IR_I64)
        return false;
    IrValue *flat =
        undivided(ir_mapped(rewriter, op->operands.items[0]), ir_mapped(rewriter, op->operands.items[1]));
    if (flat)
        ir_bind(rewriter, op->results, IR_VALUES(flat));
    return flat;
}

static IrValue *iterations_of(IrRewriter *rewriter, const IrOp *loop)
{
    IrBuilder *builder = rewriter->builder;
    IrValue *const *bounds = ir_mapped_all(rewriter, loop->operands).items;
    if (ir_is_number(bounds[0], 0))
        return bounds[1];
    return ir_binary(builder, IR_MAXIMUM, ir_subtract(builder, bounds[1], bounds[0]), ir_index(builder, 0));
}

static IrValue *count_iterations(IrRewriter *rewriter, Nest nest)
{
    IrValue *count = ir_index(rewriter->builder, 1);
    for (size_t i = 0; i < nest.count; i++)
        count = ir_multiply(rewriter->builder, count, iterations_of(rewriter, nest.items[i]));
    return count;
}

/* Finds each loop's index from the flat one, and copies the ops between the loops. Gives the innermost body.
 */
static const IrRegion *enter_nest(IrRewriter *rewriter, Nest nest, IrValue *flat)
{
    IrBuilder *builder = rewriter->builder;
    for (size_t i = nest.count; i--;) {
        const IrOp *loop = nest.items[i];
        IrValue *iterations = iterations_of(rewriter, loop);
        bool is_outermost = ir_is_number(count_iterations(rewriter, (Nest){nest.items, i, 0}), 1);
        IrValue *index = is_outermost ? flat : ir_binary(builder, IR_REMAINDER, flat, iterations);
        flat = is_outermost ? ir_index(builder, 0) : ir_binary(builder, IR_DIVIDE, flat, iterations);
        index = ir_is_number(iterations, 1) ? ir_index(builder, 0) : index;
        rewriter->map[loop->regions[0]->parameters.items[0]->id] =
            ir_add(builder, ir_mapped(rewriter, loop->operands.items[0]), index);
    }
    for (size_t i = 0; i + 1 < nest.count; i++) {
        IrRegion before_loop = *nest.items[i]->regions[0];
        before_loop.ops.count--;
        ir_copy_ops(rewriter, &before_loop);
    }
    return VECTOR_LAST(&nest)->regions[0];
}

/* A group's code, as it is built. */
typedef struct Group {
    Launch *launch;
    IrRewriter *rewriter;
    bool is_reading;       /* since the last barrier, every lane has read memory that some lane may write */
    bool is_reading_parts; /* the same for a reduction's parts, which only the next iteration writes again */
} Group;

static void meet(Group *group)
{
    grid_barrier(group->rewriter->builder);
    group->is_reading = group->is_reading_parts = false;
}

static void finish_reading(Group *group)
{
    if (group->is_reading)
        meet(group);
}

static void finish_iteration(Group *group)
{
    if (group->is_reading || group->is_reading_parts)
        meet(group);
}

/* A lane that failed a check could not leave, since the others wait for it at the next barrier. */
static IrValues share_among_lanes(Group *group, Nest nest)
{
    IrRewriter *rewriter = group->rewriter;
    IrBuilder *builder = rewriter->builder;
    const IrOp *op = nest.items[0];
    grid_refuse(group->launch, ir_holds(op->regions[0], IR_CHECK), "it holds a check");
    IrValue *count = count_iterations(rewriter, nest);
    IrValues initial = ir_mapped_all(rewriter, ir_values_from(op->operands, 2));
    IrValues parameters = ir_for_begin(builder, initial)->parameters;
    ir_bind(rewriter, ir_values_from(op->regions[0]->parameters, 1), ir_values_from(parameters, 1));
    ir_copy_ops(rewriter, enter_nest(rewriter, nest, parameters.items[0]));
    return ir_for_end(builder, ir_index(builder, 0), count, initial,
                      ir_mapped_all(rewriter, op->regions[0]->yields),
                      &(IrAttributes){.integer = IR_LOOP_LANES});
}

static void share_reduction(Group *group, const IrOp *op)
{
    IrValue *own = share_among_lanes(group, (Nest){&op, 1, 0}).items[0];
    IrOpcode combination = op->regions[0]->yields.items[0]->op->code;
    ir_bind(group->rewriter, op->results,
            IR_VALUES(combine_lanes(group->rewriter->builder, combination, own)));
    group->is_reading = false;
    group->is_reading_parts = true;
}

/* As a loop of one iteration, which a check that fails can leave. */
static void give_to_first_lane(Group *group, const IrOp *op)
{
    IrBuilder *builder = group->rewriter->builder;
    finish_reading(group);
    grid_for_begin(builder);
    ir_copy_op(group->rewriter, op);
    grid_for_end(builder, ir_index(builder, 0), ir_index(builder, 1), IR_LOOP_LANES);
    meet(group);
}

static bool is_common_access(Group *group, const IrOp *op, IrOpcode code)
{
    const IrValue *tensor = op->code == code ? ir_mapped(group->rewriter, op->operands.items[0]) : NULL;
    return tensor && tensor->is_buffer && !grid_is_private(tensor);
}

static void build_group_ops(Group *group, const IrRegion *region);

static void run_in_step(Group *group, const IrOp *loop)
{
    IrRewriter *rewriter = group->rewriter;
    const IrRegion *body = loop->regions[0];
    IrValues operands = ir_mapped_all(rewriter, loop->operands);
    IrValues initial = ir_values_from(operands, 2);
    finish_reading(group);
    ir_bind(rewriter, body->parameters, ir_for_begin(rewriter->builder, initial)->parameters);
    bool was_reading_parts = group->is_reading_parts;
    build_group_ops(group, body);
    finish_iteration(group);
    group->is_reading_parts = was_reading_parts; /* there may be no iteration */
    ir_bind(rewriter, loop->results,
            ir_for_end(rewriter->builder, operands.items[0], operands.items[1], initial,
                       ir_mapped_all(rewriter, body->yields),
                       &(IrAttributes){.step = loop->attributes.step}));
}

static void build_group_ops(Group *group, const IrRegion *region)
{
    IrRewriter *rewriter = group->rewriter;
    IrBuilder *builder = rewriter->builder;
    IR_EACH_OP (op, region) {
        if (is_reduction(op)) {
            share_reduction(group, op);
        } else if (is_parallel(op) && !op->results.count) {
            finish_reading(group);
            share_among_lanes(group, nest_from(builder->arena, op, op->regions[0]));
            meet(group);
        } else if (op->code == IR_FOR) {
            run_in_step(group, op);
        } else if (op->code == IR_LOCAL && is_used_in_parallel(region, op->results.items[0])) {
            const IrType *type = op->results.items[0]->type;
            ir_bind(rewriter, op->results, IR_VALUES(grid_shared(builder, type->element, type->dims[0])));
        } else if (is_common_access(group, op, IR_STORE) || op->code == IR_CHECK ||
                   (op->code == IR_IF && !op->results.count)) {
            give_to_first_lane(group, op);
        } else {
            group->is_reading |= is_common_access(group, op, IR_LOAD);
            grid_refuse(group->launch, op->regions[0], "it branches");
            ir_copy_op(rewriter, op);
        }
    }
}

static bool share_items(IrRewriter *rewriter, const IrOp *chunks)
{
    if (chunks->code != IR_FOR)
        return false;
    IrBuilder *builder = rewriter->builder;
    Group group = {.launch = rewriter->context, .rewriter = rewriter};
    IrGrid *grid = group.launch->grid;
    Nest nest = nest_from(builder->arena, chunks, chunks->regions[0]);
    int64_t width = widest_nest(builder->arena, VECTOR_LAST(&nest)->regions[0]);
    bool item_is_group = width >= (nest.count > 1 ? GRID_FEWEST_LANES : 2);
    while (item_is_group && grid->lanes > GRID_FEWEST_LANES && grid->lanes / 2 >= width)
        grid->lanes /= 2;

    rewriter->hook = rejoin_index;
    IrValue *count = count_iterations(rewriter, nest);
    const IrRegion *item = enter_nest(rewriter, nest, grid_for_begin(builder));
    if (item_is_group)
        build_group_ops(&group, item);
    else
        ir_copy_ops(rewriter, item);
    finish_iteration(&group);
    grid_for_end(builder, ir_index(builder, 0), count, item_is_group ? IR_LOOP_GROUPS : IR_LOOP_GRID);
    return true;
}

void share_loops(Launch *launch)
{
    ir_rewrite_function(launch->module, launch->grid->function, share_items, launch);
}
