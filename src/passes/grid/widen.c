/* A lane takes several neighbouring iterations of a loop and runs them op by op, so that one access moves
 * the elements of all. Arithmetic stays scalar.
 *
 *     for grid 0, 1024 (%i) {              for grid 0, 256 (%j) {
 *       %x = load %a, %i           →         %x: f32x4 = load %a, 4 * %j
 *       store %b, %i, exp %x                 store %b, 4 * %j, vector (exp (lane 0 %x), …, exp (lane 3 %x))
 *
 * The iterations that are left over get a loop of their own. */
#include "ir/vectors.h"
#include "passes/grid/launch.h"

enum {
    WIDEST = 8,
    FEWEST_STEPS = 1 << 16, /* in a kernel: with fewer, a large GPU needs all the lanes that it can get */
    MANY_GROUPS = 4 * GRID_ENOUGH_GROUPS, /* these keep it busy even if each has few lanes */
    MOST_OPS = 200, /* in a loop that is to be repeated: more, and memory is not what limits it */
    IRREGULAR = 2,
};

typedef struct Widener {
    IrGrid *grid;
    IrGrid before; /* with the function that is being read */
    const Range *ranges;
    /* By id: the change in a value from one iteration to the next. It is -1, 0, 1 or IRREGULAR. */
    signed char *steps;
    IrValue **parts[WIDEST]; /* by id: a value that changes, in each of the iterations */
    Premises premises;
    int64_t groups; /* or IR_DYNAMIC */
    bool is_large;
} Widener;

typedef struct Survey {
    int op_count, wide_accesses;
    bool is_unfit;
} Survey;

static int step_of(const Widener *widener, const IrValue *value)
{
    return widener->steps[value->id];
}

/* Do its values in the iterations lie between one multiple of the width and the next? */
static bool fills_run(const Widener *widener, const IrValue *value)
{
    int step = step_of(widener, value), width = widener->premises.width;
    if (step != 1 && step != -1)
        return false;
    Residue residue = indices_residue(value, widener->premises);
    return residue.modulus >= width && residue.rest % width == (step > 0 ? 0 : width - 1);
}

static bool is_access(const IrOp *op)
{
    return (op->code == IR_LOAD || op->code == IR_STORE) && !grid_is_private(op->operands.items[0]);
}

static bool is_wide_access(const Widener *widener, const IrOp *op)
{
    return is_access(op) && step_of(widener, op->operands.items[1]) == 1 &&
           fills_run(widener, op->operands.items[1]);
}

static bool any_changes(const Widener *widener, IrValues values)
{
    bool changes = false;
    for (size_t i = 0; i < values.count; i++)
        changes |= step_of(widener, values.items[i]) != 0;
    return changes;
}

static int step_of_result(const Widener *widener, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    if (op->code != IR_LOCAL && !any_changes(widener, op->operands))
        return 0;
    if (op->operands.count != 2 || op->results.items[0]->type->element != IR_I64)
        return IRREGULAR;
    int first = step_of(widener, operands[0]), second = step_of(widener, operands[1]);
    if ((op->code == IR_ADD || op->code == IR_SUBTRACT) && first != IRREGULAR && second != IRREGULAR) {
        int step = op->code == IR_ADD ? first + second : first - second;
        return step < -1 || step > 1 ? IRREGULAR : step;
    }
    bool divides_runs = (op->code == IR_DIVIDE || op->code == IR_REMAINDER) && !second &&
                        fills_run(widener, operands[0]) &&
                        indices_range(widener->ranges, operands[0]).least >= 0 &&
                        indices_multiple(operands[1], widener->premises) >= widener->premises.width;
    return !divides_runs ? IRREGULAR : op->code == IR_DIVIDE ? 0 : first;
}

static void set_steps(Widener *widener, IrValues values, int step)
{
    for (size_t i = 0; i < values.count; i++)
        widener->steps[values.items[i]->id] = (signed char)step;
}

/* A store that stays narrow would be worse than before, since the lanes' elements would lie apart. */
static void survey_loop(Widener *widener, const IrOp *loop, Survey *survey)
{
    set_steps(widener, ir_values_from(loop->regions[0]->parameters, 1), IRREGULAR);
    IR_EACH_OP (op, loop->regions[0]) {
        bool is_wide = is_wide_access(widener, op);
        survey->op_count++;
        survey->wide_accesses += is_wide;
        if (op->code == IR_FOR) {
            survey->is_unfit |= any_changes(widener, ir_values_part(op->operands, 0, 2));
            survey_loop(widener, op, survey);
            set_steps(widener, op->results, IRREGULAR);
        } else if (op->code == IR_STORE) {
            survey->is_unfit |= is_access(op) && !is_wide;
        } else if (op->code == IR_LOAD || op->code == IR_LOCAL || ir_op_has(op, IR_TRAIT_ELEMENTWISE)) {
            set_steps(widener, op->results, step_of_result(widener, op));
        } else {
            survey->is_unfit = true;
        }
    }
}

/* The size of the narrowest element in memory. Bytes are mostly masks, which should not set the width. */
static int narrowest_access(const IrRegion *region)
{
    int narrowest = GRID_ACCESS_BYTES;
    IR_EACH_OP (op, region) {
        int size = op->code == IR_FOR ? narrowest_access(op->regions[0])
                   : is_access(op)    ? ir_element_size(op->operands.items[0]->type->element)
                                      : narrowest;
        size = size == 1 ? 4 : size;
        narrowest = size < narrowest ? size : narrowest;
    }
    return narrowest;
}

static bool leaves_lanes_enough(const Widener *widener, const IrOp *loop, int width)
{
    int64_t count = ir_iterations(loop);
    bool has_many_groups = widener->groups == IR_DYNAMIC || widener->groups >= MANY_GROUPS;
    switch (loop->attributes.integer) {
    case IR_LOOP_GRID:
        return count == IR_DYNAMIC ? !ir_holds(loop->regions[0], IR_FOR) : count >= FEWEST_STEPS;
    case IR_LOOP_LANES:
        return widener->is_large && (count == IR_DYNAMIC ||
                                     count / width >= (has_many_groups ? IR_SUBGROUP_LANES : IR_GROUP_LANES));
    case IR_LOOP_VECTOR: return widener->grid->tile && count > 0 && count % width == 0; /* of an epilogue */
    default: return false;
    }
}

/* Leaves the steps and the premises set for it. False if no width gains anything. */
static bool choose_width(Widener *widener, const IrOp *loop)
{
    const IrValue *index = loop->regions[0]->parameters.items[0];
    for (int width = GRID_ACCESS_BYTES / narrowest_access(loop->regions[0]); width > 1; width /= 2) {
        if (!leaves_lanes_enough(widener, loop, width))
            continue;
        Survey survey = {0};
        widener->premises = (Premises){&widener->before, index, width};
        widener->steps[index->id] = 1;
        survey_loop(widener, loop, &survey);
        if (survey.wide_accesses && !survey.is_unfit && survey.op_count <= MOST_OPS)
            return true;
    }
    return false;
}

static IrValues in_part(IrRewriter *rewriter, IrValues old, int part)
{
    const Widener *widener = rewriter->context;
    IrValues values = {0};
    for (size_t i = 0; i < old.count; i++)
        VECTOR_PUSH(rewriter->builder->arena, &values,
                    step_of(widener, old.items[i]) ? widener->parts[part][old.items[i]->id]
                                                   : ir_mapped(rewriter, old.items[i]));
    return values;
}

/* The values for the first iteration, then those for the second, and so on. */
static IrValues in_all_parts(IrRewriter *rewriter, IrValues old)
{
    const Widener *widener = rewriter->context;
    IrValues values = {0};
    for (int part = 0; part < widener->premises.width; part++)
        ir_values_extend(rewriter->builder->arena, &values, in_part(rewriter, old, part));
    return values;
}

static void bind_all_parts(Widener *widener, IrValues old, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        widener->parts[i / old.count][old.items[i % old.count]->id] = values.items[i];
}

static void widen_access(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    IrValue *const *first = in_part(rewriter, op->operands, 0).items;
    if (op->code == IR_STORE) {
        IrValues elements = in_all_parts(rewriter, ir_values_from(op->operands, 2));
        ir_store(builder, first[0], first[1], ir_vector(builder, elements));
        return;
    }
    IrValue *run = ir_load_lanes(builder, first[0], first[1], widener->premises.width);
    for (int part = 0; part < widener->premises.width; part++)
        widener->parts[part][op->results.items[0]->id] = ir_lane(builder, run, part);
}

static IrValues widen_for(IrRewriter *rewriter, const IrOp *loop, IrValues bounds);

static void widen_op(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    if (op->code == IR_FOR) {
        bind_all_parts(widener, op->results, widen_for(rewriter, op, in_part(rewriter, op->operands, 0)));
    } else if (is_wide_access(widener, op)) {
        widen_access(rewriter, op);
    } else if (!any_changes(widener, op->code == IR_STORE ? op->operands : op->results)) {
        ir_bind(rewriter, op->results, ir_rebuild(rewriter->builder, op, in_part(rewriter, op->operands, 0)));
    } else {
        IrValues results = {0};
        for (int part = 0; part < widener->premises.width; part++)
            ir_values_extend(rewriter->builder->arena, &results,
                             ir_rebuild(rewriter->builder, op, in_part(rewriter, op->operands, part)));
        bind_all_parts(widener, op->results, results);
    }
}

/* The loop that is widened, or one inside it. Each of the iterations carries values of its own. */
static IrValues widen_for(IrRewriter *rewriter, const IrOp *loop, IrValues bounds)
{
    Widener *widener = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    const IrRegion *old = loop->regions[0];
    const IrValue *index = old->parameters.items[0];
    int width = widener->premises.width;
    IrValues initial = in_all_parts(rewriter, ir_values_from(loop->operands, 2));
    IrValues parameters = ir_for_begin(builder, initial)->parameters;
    bind_all_parts(widener, ir_values_from(old->parameters, 1), ir_values_from(parameters, 1));
    rewriter->map[index->id] = parameters.items[0];
    for (int part = 0; index == widener->premises.index && part < width; part++)
        widener->parts[part][index->id] =
            ir_add(builder, ir_multiply(builder, parameters.items[0], ir_index(builder, width)),
                   ir_index(builder, part));
    IR_EACH_OP (op, old)
        widen_op(rewriter, op);
    return ir_for_end(builder, bounds.items[0], bounds.items[1], initial, in_all_parts(rewriter, old->yields),
                      &loop->attributes);
}

/* A loop that carries a total is a reduction, which starts from the identity. */
static void widen_whole_loop(IrRewriter *rewriter, const IrOp *loop)
{
    Widener *widener = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    IrValue *width = ir_index(builder, widener->premises.width);
    IrValue *end = ir_mapped(rewriter, loop->operands.items[1]);
    IrValue *runs = ir_binary(builder, IR_DIVIDE, end, width);
    IrValues parts = widen_for(rewriter, loop, IR_VALUES(ir_index(builder, 0), runs));
    IrValue *total = parts.count ? parts.items[0] : NULL;
    for (size_t i = 1; i < parts.count; i++)
        total = ir_binary(builder, loop->regions[0]->yields.items[0]->op->code, total, parts.items[i]);
    IrValues totals = {&total, loop->results.count, 0};
    if (indices_multiple(loop->operands.items[1], widener->premises) < width->integer) {
        IrValue *done = ir_multiply(builder, runs, width);
        rewriter->hook = NULL;
        IrValues yields =
            ir_copy_region(rewriter, loop->regions[0], ir_for_begin(builder, totals)->parameters);
        totals = ir_for_end(builder, done, end, totals, yields, &loop->attributes);
    }
    ir_bind(rewriter, loop->results, totals);
    while (loop->attributes.integer == IR_LOOP_LANES && ir_is_constant(runs) &&
           widener->grid->lanes > GRID_FEWEST_LANES && widener->grid->lanes / 2 >= runs->integer)
        widener->grid->lanes /= 2;
}

static bool widen_if_fit(IrRewriter *rewriter, const IrOp *op)
{
    Widener *widener = rewriter->context;
    if (op->code != IR_FOR)
        return false;
    if (op->attributes.integer == IR_LOOP_GROUPS)
        widener->groups = ir_iterations(op);
    widener->steps =
        ARENA_ARRAY(rewriter->builder->arena, signed char, widener->before.function->value_count);
    bool is_fit = ir_is_number(op->operands.items[0], 0) && choose_width(widener, op);
    if (is_fit)
        widen_whole_loop(rewriter, op);
    rewriter->hook = widen_if_fit;
    return is_fit;
}

void widen_loops(Launch *launch)
{
    Arena *arena = launch->module->arena;
    IrFunction function = *launch->grid->function;
    Widener widener = {.grid = launch->grid,
                       .before = *launch->grid,
                       .is_large = grid_count_steps(function.body, FEWEST_STEPS) >= FEWEST_STEPS};
    if (!widener.is_large && !launch->grid->tile)
        return;
    widener.before.function = &function;
    widener.ranges = indices_ranges(arena, &function);
    for (int part = 0; part < WIDEST; part++)
        widener.parts[part] = ARENA_ARRAY(arena, IrValue *, function.value_count);
    ir_rewrite_function(launch->module, launch->grid->function, widen_if_fit, &widener);
}
