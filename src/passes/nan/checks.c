#include "passes/nan/checks.h"

#include "ir/rewrite.h"
#include "passes/nan/sides.h"
#include "passes/nan/sources.h"

typedef struct Inserter {
    IrModule *module;
    const uint8_t *reach;
    const Side *sides;
    Map waiting; /* by `select`: the ops whose checks need its mask, as a Waiting */
} Inserter;

typedef VECTOR(const IrOp *) Waiting;

static Side side_of(const Inserter *inserter, const IrOp *op)
{
    return op->results.count == 1 ? inserter->sides[op->results.items[0]->id] : (Side){0};
}

static IrValue *is_number(IrBuilder *builder, IrValue *x)
{
    return ir_binary(builder, IR_EQUAL, x, x);
}

static IrValue *either(IrBuilder *builder, IrValue *a, IrValue *b)
{
    return ir_binary(builder, IR_OR, a, b);
}

/* Whether there is no NaN in any of the values, nor in their items. */
static IrValue *all_numbers(IrBuilder *builder, IrValues values)
{
    IrValue *all = ir_bool(builder, true);
    for (size_t i = 0; i < values.count; i++) {
        IrValue *value = values.items[i];
        if (!nan_holds_floats(value->type))
            continue;
        if (value->type->kind != IR_TYPE_LIST) {
            all = ir_binary(builder, IR_AND, all, ir_all(builder, is_number(builder, value)));
            continue;
        }
        IrValue *length = ir_list_length(builder, value);
        IrRegion *body = ir_loop_begin(builder, IR_VALUES(all));
        IrValue *item =
            all_numbers(builder, IR_VALUES(ir_list_get(builder, value, body->parameters.items[0])));
        IrValue *so_far = ir_binary(builder, IR_AND, body->parameters.items[1], item);
        ir_region_end(builder, IR_VALUES(ir_bool(builder, true), so_far));
        all = ir_loop(builder, length, IR_VALUES(all), body).items[0];
    }
    return all;
}

/* Ends the region `suspect`, which is to run if `is_suspect`. */
static void run_if(IrBuilder *builder, IrRegion *suspect, IrValue *is_suspect)
{
    ir_region_end(builder, IR_NO_VALUES);
    IrRegion *clean = ir_region_begin(builder);
    ir_region_end(builder, IR_NO_VALUES);
    ir_if(builder, is_suspect, suspect, clean);
}

/* Checks that `holds`, and says at which element it does not. `shown` are the operands there. */
static void check_elements(IrBuilder *builder, const IrOp *op, IrValue *holds, IrValues shown)
{
    Buffer message = {.arena = builder->arena};
    buffer_format(&message, "NaN in `%s`", span_excerpt(builder->arena, op->span));
    for (size_t i = 0; i < shown.count; i++)
        buffer_format(&message, "%s {%zu}", i ? " and" : ", from", i);
    IrShape shape = ir_shape(builder, holds);
    for (int axis = 0; axis < shape.rank; axis++) {
        buffer_format(&message, "%s{%zu}%s", axis ? ", " : ", at [", shown.count,
                      axis == shape.rank - 1 ? "]" : "");
        IrValue *positions = ir_iota(builder, shape.sizes[axis]);
        for (int later = axis + 1; later < shape.rank; later++)
            positions = ir_unsqueeze(builder, positions, positions->type->rank);
        VECTOR_PUSH(builder->arena, &shown, positions);
    }
    ir_check(builder, holds, buffer_text(&message), shown);
}

/* Where the result of `op` is NaN only because its operands are. A sum or a product finds that by running
 * again, with zeros in place of the numbers. */
static IrValue *where_inherited(IrBuilder *builder, const IrOp *op, IrValues operands)
{
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        return ir_not(builder, ir_binary(builder, IR_AND, is_number(builder, operands.items[0]),
                                         is_number(builder, VECTOR_LAST(&operands))));
    if (!nan_combines_elements(op))
        return ir_not(builder, all_numbers(builder, operands));
    IrValues marks = {0};
    for (size_t i = 0; i < operands.count; i++) {
        IrValue *x = operands.items[i];
        VECTOR_PUSH(builder->arena, &marks,
                    nan_holds_floats(x->type)
                        ? ir_select(builder, is_number(builder, x), ir_number_like(builder, x, 0), x)
                        : x);
    }
    return ir_not(builder, is_number(builder, ir_rebuild(builder, op, marks).items[0]));
}

static void check_op(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    builder->span = op->span;
    IrValues operands = ir_mapped_all(rewriter, op->operands), results = ir_mapped_all(rewriter, op->results);
    IrValue *is_clean = all_numbers(builder, results);
    const IrFunction *callee = op->attributes.callee;
    if (callee && callee->may_raise)
        is_clean = either(builder, is_clean, results.items[callee->result_types.count - 2]);
    IrValue *is_suspect = ir_unary(builder, IR_UNLIKELY, ir_not(builder, is_clean));
    IrRegion *suspect = ir_region_begin(builder);
    IrValue *holds = where_inherited(builder, op, operands);
    if (results.count == 1 && ir_type_is_numeric(results.items[0]->type))
        holds = either(builder, holds, is_number(builder, results.items[0]));
    for (Side side = side_of(rewriter->context, op); side.select;
         side = side_of(rewriter->context, side.select)) {
        IrValue *mask = ir_mapped(rewriter, side.select->operands.items[0]);
        holds = either(builder, holds, side.operand == 1 ? ir_not(builder, mask) : mask);
    }
    /* A product of vectors has axes that the user never sees. */
    for (int axis = holds->type->rank - 1; op->code == IR_MATMUL && axis >= 0; axis--)
        if (holds->type->dims[axis] == 1)
            holds = ir_squeeze(builder, holds, axis);
    check_elements(builder, op, holds, ir_op_has(op, IR_TRAIT_ELEMENTWISE) ? operands : IR_NO_VALUES);
    run_if(builder, suspect, is_suspect);
}

/* Copies of a Source share its text. */
typedef struct Place {
    const char *start, *end;
} Place;

static Place place_of(Span span)
{
    return (Place){span.source->text + span.start, span.source->text + span.end};
}

bool nan_checks_watch(const IrModule *module, const IrOp *op)
{
    if (!module->checks_nan || !span_is_user(op->span))
        return false;
    Place place = place_of(op->span);
    /* A function made since is a derivative, whose results include what `std/` would have thrown away. */
    const IrFunction *callee = op->attributes.callee;
    bool is_library_call =
        op->code == IR_CALL && !span_is_user(callee->span) && callee->id < module->watched_function_count;
    return (is_library_call || nan_is_arithmetic(op)) &&
           map_get(&module->watched_places, &place, sizeof place);
}

void nan_checks_derivative(IrBuilder *builder, const IrOp *op, IrValues given, IrValues made)
{
    builder->span = op->span;
    IrValue *is_clean = all_numbers(builder, made);
    IrValue *is_suspect = ir_unary(builder, IR_UNLIKELY, ir_not(builder, is_clean));
    IrRegion *suspect = ir_region_begin(builder);
    const char *message =
        arena_format(builder->arena, "NaN in the derivative of `%s`", span_excerpt(builder->arena, op->span));
    ir_check(builder, ir_not(builder, all_numbers(builder, given)), message, IR_NO_VALUES);
    run_if(builder, suspect, is_suspect);
}

/* An op that leads only to a side of a `select` is checked after that, where it was chosen. */
static void wait_for_mask(Inserter *inserter, const IrOp *op)
{
    Arena *arena = inserter->module->arena;
    const IrOp *last = op;
    while (side_of(inserter, last).select)
        last = side_of(inserter, last).select;
    Waiting *waiting = map_get_pointer(&inserter->waiting, last);
    if (!waiting)
        map_put_pointer(arena, &inserter->waiting, last, waiting = ARENA_NEW(arena, Waiting));
    VECTOR_PUSH(arena, waiting, op);
}

static bool copy_and_check(IrRewriter *rewriter, const IrOp *op)
{
    Inserter *inserter = rewriter->context;
    IrModule *module = inserter->module;
    ir_copy_op(rewriter, op);
    const Waiting *waiting = map_get_pointer(&inserter->waiting, op);
    for (size_t i = 0; waiting && i < waiting->count; i++)
        check_op(rewriter, waiting->items[i]);
    if (!span_is_user(op->span) || !(nan_is_arithmetic(op) || nan_is_opaque(inserter->reach, op)))
        return true;
    if (side_of(inserter, op).select) {
        wait_for_mask(inserter, op);
    } else {
        check_op(rewriter, op);
        Place place = place_of(op->span);
        map_put(module->arena, &module->watched_places, &place, sizeof place, op);
    }
    return true;
}

void nan_checks_insert(IrModule *module)
{
    CallGraph graph = call_graph_build(module);
    Inserter inserter = {.module = module, .reach = nan_find_reach(module, &graph)};
    module->watched_function_count = module->function_count;
    for (size_t i = 0; i < graph.order.count; i++) {
        IrFunction *function = graph.order.items[i];
        if (!span_is_user(function->span))
            continue;
        inserter.sides = nan_find_sides(module->arena, function);
        ir_rewrite_function(module, function, copy_and_check, &inserter);
    }
}
