#include "passes/nan/sources.h"

#include <math.h>
#include <string.h>

/* How a NaN can come out of a function that was given none. */
typedef enum Reach {
    MAKES_NAN = 1,
    BRINGS_NAN = 2, /* as a literal of the user's, or from outside the program */
} Reach;

bool nan_holds_floats(const IrType *type)
{
    while (type->kind == IR_TYPE_LIST)
        type = type->item;
    return ir_type_is_numeric(type) && ir_element_is_float(type->element);
}

static bool any_holds_floats(IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (nan_holds_floats(values.items[i]->type))
            return true;
    return false;
}

bool nan_combines_elements(const IrOp *op)
{
    IrOpcode code = op->code;
    return ir_is_product(code) || code == IR_SUM || code == IR_PRODUCT || code == IR_SCAN ||
           code == IR_FOLD || code == IR_SCATTER_ADD;
}

bool nan_is_arithmetic(const IrOp *op)
{
    static const IrOpcode exact[] = {IR_NEGATE, IR_MINIMUM, IR_MAXIMUM,   IR_ABS,    IR_SIGN,
                                     IR_STOP,   IR_FLOOR,   IR_CEILING,   IR_ROUND,  IR_TRUNCATE,
                                     IR_SELECT, IR_CONVERT, IR_COPY_SIGN, IR_BITCAST};
    for (size_t i = 0; i < COUNT_OF(exact); i++)
        if (op->code == exact[i])
            return false;
    return (ir_op_has(op, IR_TRAIT_ELEMENTWISE) || nan_combines_elements(op)) &&
           any_holds_floats(op->results);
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

static uint8_t reach_of_region(const uint8_t *known, const IrRegion *region, Reach of_literal)
{
    uint8_t reach = has_nan_constant(region->yields) ? of_literal : 0;
    IR_EACH_OP (op, region) {
        if (has_nan_constant(op->operands) || (op->code == IR_DATA && data_holds_nan(op)))
            reach |= of_literal;
        if (nan_is_arithmetic(op) || ir_is_derivative(op->code))
            reach |= MAKES_NAN;
        if ((op->code == IR_RUNTIME || op->code == IR_BOX_GET) && any_holds_floats(op->results))
            reach |= is_foreign_function(op) ? MAKES_NAN : BRINGS_NAN;
        if (op->attributes.callee)
            reach |= known[op->attributes.callee->id];
        for (int i = 0; i < 2 && op->regions[i]; i++)
            reach |= reach_of_region(known, op->regions[i], of_literal);
    }
    return reach;
}

const uint8_t *nan_find_reach(const IrModule *module, const CallGraph *graph)
{
    uint8_t *known = ARENA_ARRAY(module->arena, uint8_t, module->function_count);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < graph->order.count; i++) {
            const IrFunction *function = graph->order.items[i];
            uint8_t reach =
                reach_of_region(known, function->body, span_is_user(function->span) ? BRINGS_NAN : MAKES_NAN);
            reach |= function->rule ? known[function->rule->id] : 0;
            reach |= function->tangent_rule ? known[function->tangent_rule->id] : 0;
            has_changed |= reach != known[function->id];
            known[function->id] = reach;
        }
    }
    return known;
}

bool nan_is_opaque(const uint8_t *known, const IrOp *op)
{
    const IrFunction *callee = op->attributes.callee;
    if (!any_holds_floats(op->results))
        return false;
    if (ir_is_derivative(op->code) || (op->code == IR_CALL && !span_is_user(callee->span)))
        return !(known[callee->id] & BRINGS_NAN) && (op->code != IR_CALL || known[callee->id] & MAKES_NAN);
    return is_foreign_function(op);
}
