#include "passes/nan_checks.h"

#include <math.h>
#include <string.h>

#include "ir/rewrite.h"
#include "passes/call_graph.h"

/* How a NaN can come out of a function that was given none. */
typedef enum Reach {
    MAKES_NAN = 1,
    BRINGS_NAN = 2, /* as a literal of the user's, or from outside the program */
} Reach;

/* One side of a `select`. */
typedef struct Side {
    const IrOp *select;
    size_t operand;
} Side;

typedef struct Inserter {
    IrModule *module;
    uint8_t *reach; /* by function id */
    /* By value id: the side of a `select` that all its uses lead to, element by element. */
    Side *sides;
    bool *is_used;
    Map waiting; /* by `select`: the ops whose checks need its mask, as a Waiting */
} Inserter;

typedef VECTOR(const IrOp *) Waiting;

static bool holds_floats(const IrType *type)
{
    while (type->kind == IR_TYPE_LIST)
        type = type->item;
    return ir_type_is_numeric(type) && ir_element_is_float(type->element);
}

static bool any_holds_floats(IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (holds_floats(values.items[i]->type))
            return true;
    return false;
}

/* Each result is a sum or a product of some elements of the operands. */
static bool combines_elements(const IrOp *op)
{
    IrOpcode code = op->code;
    return ir_is_product(code) || code == IR_SUM || code == IR_PRODUCT || code == IR_SCAN ||
           code == IR_FOLD || code == IR_SCATTER_ADD;
}

static bool is_arithmetic(const IrOp *op)
{
    static const IrOpcode exact[] = {IR_NEGATE, IR_MINIMUM, IR_MAXIMUM,   IR_ABS,    IR_SIGN,
                                     IR_STOP,   IR_FLOOR,   IR_CEILING,   IR_ROUND,  IR_TRUNCATE,
                                     IR_SELECT, IR_CONVERT, IR_COPY_SIGN, IR_BITCAST};
    for (size_t i = 0; i < COUNT_OF(exact); i++)
        if (op->code == exact[i])
            return false;
    return (ir_op_has(op, IR_TRAIT_ELEMENTWISE) || combines_elements(op)) && any_holds_floats(op->results);
}

static bool has_nan_constant(IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (ir_is_constant(values.items[i]) && isnan(values.items[i]->real))
            return true;
    return false;
}

/* A NaN has all the bits of infinity, and more. */
static bool data_holds_nan(const IrOp *data)
{
    IrElement element = data->results.items[0]->type->element;
    size_t size = (size_t)ir_element_size(element);
    uint64_t magnitude = UINT64_MAX >> (65 - 8 * size);
    uint64_t infinity = element == IR_F64   ? 0x7ff0000000000000
                        : element == IR_F32 ? 0x7f800000
                        : element == IR_F16 ? 0x7c00
                                            : 0x7f80;
    for (size_t at = 0; ir_element_is_float(element) && at < data->attributes.length; at += size) {
        uint64_t bits = 0;
        memcpy(&bits, data->attributes.text + at, size);
        if ((bits & magnitude) > infinity)
            return true;
    }
    return false;
}

static bool is_foreign_function(const IrOp *op)
{
    return op->attributes.foreign && any_holds_floats(op->operands);
}

static uint8_t reach_of_region(const Inserter *inserter, const IrRegion *region, Reach of_literal)
{
    uint8_t reach = has_nan_constant(region->yields) ? of_literal : 0;
    IR_EACH_OP (op, region) {
        if (has_nan_constant(op->operands) || (op->code == IR_DATA && data_holds_nan(op)))
            reach |= of_literal;
        if (is_arithmetic(op) || ir_is_derivative(op->code))
            reach |= MAKES_NAN;
        if ((op->code == IR_RUNTIME || op->code == IR_BOX_GET) && any_holds_floats(op->results))
            reach |= is_foreign_function(op) ? MAKES_NAN : BRINGS_NAN;
        if (op->attributes.callee)
            reach |= inserter->reach[op->attributes.callee->id];
        for (int i = 0; i < 2 && op->regions[i]; i++)
            reach |= reach_of_region(inserter, op->regions[i], of_literal);
    }
    return reach;
}

static void find_reach(Inserter *inserter, const CallGraph *graph)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < graph->order.count; i++) {
            const IrFunction *function = graph->order.items[i];
            uint8_t reach = reach_of_region(inserter, function->body,
                                            span_is_user(function->span) ? BRINGS_NAN : MAKES_NAN);
            reach |= function->rule ? inserter->reach[function->rule->id] : 0;
            reach |= function->tangent_rule ? inserter->reach[function->tangent_rule->id] : 0;
            has_changed |= reach != inserter->reach[function->id];
            inserter->reach[function->id] = reach;
        }
    }
}

/* Is it checked as a whole, by its arguments and results? */
static bool is_opaque(const Inserter *inserter, const IrOp *op)
{
    const IrFunction *callee = op->attributes.callee;
    if (!any_holds_floats(op->results))
        return false;
    if (ir_is_derivative(op->code) || (op->code == IR_CALL && !span_is_user(callee->span)))
        return !(inserter->reach[callee->id] & BRINGS_NAN) &&
               (op->code != IR_CALL || inserter->reach[callee->id] & MAKES_NAN);
    return is_foreign_function(op);
}

static void note_use(Inserter *inserter, const IrValue *value, Side side)
{
    if (ir_is_constant(value))
        return;
    Side *known = &inserter->sides[value->id];
    bool agrees =
        !inserter->is_used[value->id] || (known->select == side.select && known->operand == side.operand);
    *known = agrees ? side : (Side){0};
    inserter->is_used[value->id] = true;
}

static void find_sides(Inserter *inserter, const IrRegion *region)
{
    for (size_t i = 0; i < region->yields.count; i++)
        note_use(inserter, region->yields.items[i], (Side){0});
    IR_EACH_OP_BACKWARD (op, region) {
        bool keeps_elements = ir_op_has(op, IR_TRAIT_ELEMENTWISE) || op->code == IR_BROADCAST;
        for (size_t i = 0; i < op->operands.count; i++) {
            Side side = {0};
            if (keeps_elements && op->operands.items[i]->region == region)
                side = op->code == IR_SELECT && i ? (Side){op, i} : inserter->sides[op->results.items[0]->id];
            note_use(inserter, op->operands.items[i], side);
        }
        for (int i = 0; i < 2 && op->regions[i]; i++)
            find_sides(inserter, op->regions[i]);
    }
}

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
        if (!holds_floats(value->type))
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
    if (!combines_elements(op))
        return ir_not(builder, all_numbers(builder, operands));
    IrValues marks = {0};
    for (size_t i = 0; i < operands.count; i++) {
        IrValue *x = operands.items[i];
        VECTOR_PUSH(builder->arena, &marks,
                    holds_floats(x->type)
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
    return (is_library_call || is_arithmetic(op)) && map_get(&module->watched_places, &place, sizeof place);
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
    if (!span_is_user(op->span) || !(is_arithmetic(op) || is_opaque(inserter, op)))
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
    Arena *arena = module->arena;
    CallGraph graph = call_graph_build(module);
    Inserter inserter = {.module = module, .reach = ARENA_ARRAY(arena, uint8_t, module->function_count)};
    find_reach(&inserter, &graph);
    module->watched_function_count = module->function_count;
    for (size_t i = 0; i < graph.order.count; i++) {
        IrFunction *function = graph.order.items[i];
        if (!span_is_user(function->span))
            continue;
        inserter.sides = ARENA_ARRAY(arena, Side, function->value_count);
        inserter.is_used = ARENA_ARRAY(arena, bool, function->value_count);
        find_sides(&inserter, function->body);
        ir_rewrite_function(module, function, copy_and_check, &inserter);
    }
}
