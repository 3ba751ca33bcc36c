/* One walk in program order. What a loop carries is a variable while its body is walked; the next iteration's
 * bound must then be that variable plus a step, or be free of it, and the number of iterations gives the
 * rest. */
#include "passes/export/extents.h"

#include <string.h>

#include "ir/foreign.h"
#include "ir/kernel.h"
#include "passes/export/ranges.h"

typedef struct Finder {
    IrBounds *bounds;
    Ranges ranges;
    Extent *extents; /* NULL inside a call, where nothing is counted */
    IrValues counted;
    int64_t *fuel;    /* how many more values of called functions may be looked at */
    const Span *call; /* optional: that of the entry's call which is being followed */
} Finder;

enum { CALLED_VALUES = 100000 };

/* At most max(variable + step, ceiling). Either may be NULL. */
typedef struct Growth {
    const IrBound *step, *ceiling;
} Growth;

typedef struct Solver {
    IrBounds *bounds;
    const IrBound *variable;
    uint32_t first_id; /* of the loop's variables: nothing older holds one */
    Span span;
    Map growths;
} Solver;

static size_t width_of(const IrType *type)
{
    return ir_may_be_size(type) ? 2 : (size_t)ir_size_count(type) + (type->item ? width_of(type->item) : 0);
}

/* That of a value that does not exist, such as an item of an empty list. */
static Extent least_extent(Finder *finder, const IrType *type)
{
    Extent extent = ARENA_ARRAY(finder->bounds->arena, const IrBound *, width_of(type) + 1);
    for (size_t i = 0; i < width_of(type); i++)
        extent[i] = ir_bound_constant(finder->bounds, 0);
    return extent;
}

static Extent extent_of(Finder *finder, const IrValue *value)
{
    if (finder->extents && ir_type_is_counted(value->type) && finder->extents[value->id])
        return finder->extents[value->id];
    Extent extent = least_extent(finder, value->type);
    if (ir_may_be_size(value->type)) {
        Interval interval = ranges_of(&finder->ranges, value);
        extent[0] = interval.up;
        extent[1] = interval.down;
    }
    return extent;
}

static void set_extent(Finder *finder, IrValue *value, Extent extent)
{
    if (ir_may_be_size(value->type)) {
        finder->ranges.given[value->id] = (Interval){extent[0], extent[1]};
    } else if (finder->extents && ir_type_is_counted(value->type)) {
        finder->extents[value->id] = extent;
        VECTOR_PUSH(finder->bounds->arena, &finder->counted, value);
    }
}

static void set_count(Finder *finder, IrValue *value, const IrBound *most)
{
    finder->ranges.given[value->id] = (Interval){most, ir_bound_constant(finder->bounds, 0)};
}

static const IrBound *count_of(Finder *finder, const IrValue *value)
{
    return ir_bound_with(finder->bounds, IR_BOUND_MAXIMUM, ranges_of(&finder->ranges, value).up, 0);
}

static Extent joined(Finder *finder, const IrType *type, Extent first, Extent second)
{
    Extent extent = least_extent(finder, type);
    for (size_t i = 0; i < width_of(type); i++)
        extent[i] = ir_bound_combine(finder->bounds, IR_BOUND_MAXIMUM, first[i], second[i]);
    return extent;
}

static const IrBound *larger(IrBounds *bounds, const IrBound *first, const IrBound *second)
{
    return first && second ? ir_bound_combine(bounds, IR_BOUND_MAXIMUM, first, second)
           : first         ? first
                           : second;
}

static Growth growth_of(Solver *solver, const IrBound *bound);

static Growth growth_of_formula(Solver *solver, const IrBound *bound)
{
    IrBounds *bounds = solver->bounds;
    Growth left = growth_of(solver, bound->left);
    Growth right = growth_of(solver, bound->right);
    if (!left.step && !right.step)
        return (Growth){NULL, ir_bound_combine(bounds, bound->kind, left.ceiling, right.ceiling)};
    if (bound->kind == IR_BOUND_MAXIMUM)
        return (Growth){larger(bounds, left.step, right.step), larger(bounds, left.ceiling, right.ceiling)};
    Growth moving = left.step ? left : right;
    Growth other = left.step ? right : left;
    if (bound->kind == IR_BOUND_MINIMUM)
        return !other.step && !other.ceiling->has_variables ? other : moving;
    if (bound->kind == IR_BOUND_ADD && !other.step)
        return (Growth){ir_bound_combine(bounds, IR_BOUND_ADD, moving.step, other.ceiling),
                        moving.ceiling ? ir_bound_combine(bounds, IR_BOUND_ADD, moving.ceiling, other.ceiling)
                                       : NULL};
    /* A quotient is no larger than its dividend. */
    if (bound->kind == IR_BOUND_DIVIDE)
        return left;
    return (Growth){ir_bound_unknown(bounds, IR_CAUSE_GROWTH, solver->span), NULL};
}

static Growth growth_of(Solver *solver, const IrBound *bound)
{
    if (bound == solver->variable)
        return (Growth){ir_bound_constant(solver->bounds, 0), NULL};
    if (!bound->has_variables || bound->id < solver->first_id || !bound->left)
        return (Growth){NULL, bound};
    const Growth *known = map_get_pointer(&solver->growths, bound);
    if (known)
        return *known;
    Growth growth = bound->right ? growth_of_formula(solver, bound) : growth_of(solver, bound->left);
    map_put_pointer(solver->bounds->arena, &solver->growths, bound,
                    arena_copy(solver->bounds->arena, &growth, sizeof growth));
    return growth;
}

/* The bound at the start of any iteration. */
static const IrBound *solve(Solver *solver, const IrBound *initial, const IrBound *next,
                            const IrBound *last_iteration)
{
    IrBounds *bounds = solver->bounds;
    Growth growth = growth_of(solver, next);
    const IrBound *start = larger(bounds, initial, growth.ceiling);
    if (!growth.step)
        return start;
    const IrBound *step = ir_bound_with(bounds, IR_BOUND_MAXIMUM, growth.step, 0);
    return ir_bound_combine(bounds, IR_BOUND_ADD, start,
                            ir_bound_combine(bounds, IR_BOUND_MULTIPLY, last_iteration, step));
}

static void visit_ops(Finder *finder, const IrRegion *region);

/* Gives the extents of what the region yields. */
static Extent *visit_region(Finder *finder, const IrRegion *region, const IrValue *condition, bool truth)
{
    size_t facts = finder->ranges.facts.count;
    if (condition)
        ranges_assume(&finder->ranges, condition, truth);
    visit_ops(finder, region);
    Extent *yields = ARENA_ARRAY(finder->bounds->arena, Extent, region->yields.count);
    for (size_t i = 0; i < region->yields.count; i++)
        yields[i] = extent_of(finder, region->yields.items[i]);
    ranges_forget(&finder->ranges, facts);
    return yields;
}

static void visit_if(Finder *finder, const IrOp *op)
{
    Extent *first = visit_region(finder, op->regions[0], op->operands.items[0], true);
    Extent *second = visit_region(finder, op->regions[1], op->operands.items[0], false);
    for (size_t i = 0; i < op->results.count; i++)
        set_extent(finder, op->results.items[i],
                   joined(finder, op->results.items[i]->type, first[i], second[i]));
}

static void visit_loop(Finder *finder, const IrOp *op)
{
    IrBounds *bounds = finder->bounds;
    const IrRegion *body = op->regions[0];
    const IrBound *iterations = ir_is_number(op->operands.items[0], IR_UNBOUNDED)
                                    ? ir_bound_unknown(bounds, IR_CAUSE_WHILE, op->span)
                                    : count_of(finder, op->operands.items[0]);
    const IrBound *last_iteration =
        ir_bound_with(bounds, IR_BOUND_MAXIMUM, ir_bound_with(bounds, IR_BOUND_ADD, iterations, -1), 0);
    set_count(finder, body->parameters.items[0], last_iteration);
    uint32_t first_id = bounds->count;
    VECTOR(IrBound *) variables = {0};
    for (size_t i = 1; i < body->parameters.count; i++) {
        IrValue *carried = body->parameters.items[i];
        Extent extent = least_extent(finder, carried->type);
        for (size_t j = 0; j < width_of(carried->type); j++) {
            VECTOR_PUSH(bounds->arena, &variables, ir_bound_variable(bounds));
            extent[j] = VECTOR_LAST(&variables);
        }
        set_extent(finder, carried, extent);
    }
    Extent *next = visit_region(finder, body, NULL, false);
    size_t solved = 0;
    for (size_t i = 1; i < body->parameters.count; i++) {
        const IrType *type = body->parameters.items[i]->type;
        Extent initial = extent_of(finder, op->operands.items[i]);
        for (size_t j = 0; j < width_of(type) && solved < variables.count; j++) {
            IrBound *variable = variables.items[solved++];
            variable->left = solve(&(Solver){bounds, variable, first_id, op->span, {0}}, initial[j],
                                   next[i][j], last_iteration);
        }
        set_extent(finder, op->results.items[i - 1], joined(finder, type, initial, next[i]));
    }
}

/* A call that stays takes and gives nothing counted, but a size may be among its results. */
static void visit_call(Finder *finder, const IrOp *op)
{
    const IrFunction *callee = op->attributes.callee;
    bool gives_integer = false;
    for (size_t i = 0; i < op->results.count; i++)
        gives_integer |= ir_may_be_size(op->results.items[i]->type);
    if (!gives_integer || *finder->fuel < callee->value_count)
        return;
    *finder->fuel -= callee->value_count;
    Finder inner = {finder->bounds, ranges_create(finder->bounds, callee), .fuel = finder->fuel,
                    .call = &finder->ranges.span};
    for (size_t i = 0; i < op->operands.count; i++)
        if (ir_may_be_size(op->operands.items[i]->type))
            set_extent(&inner, callee->body->parameters.items[i], extent_of(finder, op->operands.items[i]));
    Extent *results = visit_region(&inner, callee->body, NULL, false);
    for (size_t i = 0; i < op->results.count; i++)
        if (ir_may_be_size(op->results.items[i]->type))
            set_extent(finder, op->results.items[i], results[i]);
}

static Extent shaped(Finder *finder, const IrType *type, IrValues sizes)
{
    Extent extent = least_extent(finder, type);
    size_t next = 0;
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] == IR_DYNAMIC)
            extent[next++] = count_of(finder, sizes.items[axis]);
    return extent;
}

static const IrBound *axis_bound(Finder *finder, const IrValue *tensor, int axis)
{
    int64_t fixed = tensor->type->dims[axis];
    return fixed == IR_DYNAMIC ? extent_of(finder, tensor)[ir_size_position(tensor->type, axis)]
                               : ir_bound_constant(finder->bounds, fixed);
}

static Extent list_of(Finder *finder, const IrType *type, const IrBound *length, Extent item)
{
    Extent extent = least_extent(finder, type);
    extent[0] = length;
    for (size_t i = 1; i < width_of(type); i++)
        extent[i] = item[i - 1];
    return extent;
}

static Extent after_write(Finder *finder, const IrOp *op)
{
    const IrType *type = op->results.items[0]->type;
    Extent list = extent_of(finder, op->operands.items[0]);
    Extent item = joined(finder, type->item, list + 1, extent_of(finder, VECTOR_LAST(&op->operands)));
    return list_of(finder, type,
                   ir_bound_with(finder->bounds, IR_BOUND_ADD, list[0], op->code == IR_LIST_APPEND), item);
}

static Extent after_runtime(Finder *finder, const IrOp *op)
{
    const IrType *type = op->results.items[0]->type;
    const IrValue *source = op->operands.items[0];
    if (!strcmp(op->attributes.text, IR_EXPORT_INPUT))
        return shaped(finder, type, ir_values_from(op->operands, 1));
    /* An order of a tensor, and a part of a list, are no larger than it is. */
    if (source->type->kind == type->kind)
        return extent_of(finder, source);
    const IrBound *unknown = ir_bound_unknown(finder->bounds, IR_CAUSE_DATA, op->span);
    return list_of(finder, type, axis_bound(finder, source, 0), (const IrBound *[]){unknown, unknown});
}

static void visit_op(Finder *finder, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    IrValue *const *results = op->results.items;
    switch (op->code) {
    case IR_IF: visit_if(finder, op); break;
    case IR_LOOP: visit_loop(finder, op); break;
    case IR_CALL: visit_call(finder, op); break;
    case IR_CHECK: ranges_assume(&finder->ranges, operands[0], true); break;
    case IR_DIM:
        set_count(finder, results[0], axis_bound(finder, operands[0], (int)op->attributes.integer));
        break;
    case IR_LIST_LENGTH: set_count(finder, results[0], extent_of(finder, operands[0])[0]); break;
    case IR_ALLOCATE: set_extent(finder, results[0], shaped(finder, results[0]->type, op->operands)); break;
    case IR_RESHAPE:
        set_extent(finder, results[0], shaped(finder, results[0]->type, ir_values_from(op->operands, 1)));
        break;
    case IR_UNDEFINED:
    case IR_DATA:
    case IR_PACK:
    case IR_LIST_NEW: set_extent(finder, results[0], least_extent(finder, results[0]->type)); break;
    case IR_LIST_FILL:
        set_extent(
            finder, results[0],
            list_of(finder, results[0]->type, count_of(finder, operands[0]), extent_of(finder, operands[1])));
        break;
    case IR_LIST_GET: set_extent(finder, results[0], extent_of(finder, operands[0]) + 1); break;
    case IR_LIST_SET:
    case IR_LIST_APPEND: set_extent(finder, results[0], after_write(finder, op)); break;
    case IR_RUNTIME:
        for (size_t i = 0; i < ir_foreign_written(op); i++)
            set_extent(finder, results[i], extent_of(finder, operands[i]));
        if (!op->attributes.foreign)
            set_extent(finder, results[0], after_runtime(finder, op));
        break;
    case IR_LIST_TAKE: set_extent(finder, results[1], extent_of(finder, operands[0]) + 1); /* falls through */
    case IR_LIST_POP:
    case IR_SHARE:
    case IR_PUT: set_extent(finder, results[0], extent_of(finder, operands[0])); break;
    case IR_KERNEL:
        for (size_t i = 0; i < ir_written_count(op); i++)
            set_extent(finder, results[i], extent_of(finder, operands[i]));
        break;
    default: break;
    }
}

static void visit_ops(Finder *finder, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        finder->ranges.span = finder->call ? *finder->call : op->span;
        visit_op(finder, op);
    }
}

static const IrBound *without_variables(IrBounds *bounds, Map *known, const IrBound *bound)
{
    const IrBound *closed = bound->has_variables ? map_get_pointer(known, bound) : bound;
    if (closed)
        return closed;
    closed = without_variables(bounds, known, bound->left);
    if (bound->right)
        closed =
            ir_bound_combine(bounds, bound->kind, closed, without_variables(bounds, known, bound->right));
    map_put_pointer(bounds->arena, known, bound, closed);
    return closed;
}

Extent *extents_find(IrBounds *bounds, const IrModule *module)
{
    const IrFunction *entry = module->entry;
    Finder finder = {bounds, ranges_create(bounds, entry),
                     ARENA_ARRAY(bounds->arena, Extent, entry->value_count),
                     .fuel = &(int64_t){CALLED_VALUES}};
    for (size_t i = 0; i < module->exported->size_count; i++) {
        const IrBound *size = ir_bound_size(bounds, i);
        finder.ranges.given[entry->body->parameters.items[i]->id] =
            (Interval){size, ir_bound_with(bounds, IR_BOUND_MULTIPLY, size, -1)};
    }
    visit_ops(&finder, entry->body);
    Map known = {0};
    for (size_t i = 0; i < finder.counted.count; i++) {
        const IrValue *value = finder.counted.items[i];
        for (size_t j = 0; j < width_of(value->type); j++)
            finder.extents[value->id][j] = without_variables(bounds, &known, finder.extents[value->id][j]);
    }
    return finder.extents;
}
