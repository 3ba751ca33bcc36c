/* Scalar constants and arithmetic on a device: the op table's C forms, less what only gcc and clang have. */
#include <math.h>
#include <string.h>

#include "emit/device/printer.h"

const char *device_type(Emitter *lane, const IrValue *value)
{
    return emit_type(lane->unit, value->type);
}

static const char *real_constant(Arena *arena, double value, IrElement element)
{
    const char *type = ir_element_c_type(element);
    if (isfinite(value))
        return emit_constant(
            arena, &(IrValue){.type = &(IrType){.kind = IR_TYPE_SCALAR, .element = element}, .real = value});
    const char *bits = isnan(value) ? "0x7fc00000U" : value < 0 ? "0xff800000U" : "0x7f800000U";
    return arena_format(arena, "(%s)F32_OF_BITS(%s)", type, bits);
}

const char *device_constant(Emitter *lane, const IrValue *constant)
{
    Arena *arena = lane->arena;
    IrElement element = constant->type->element;
    if (ir_element_is_half(element))
        return arena_format(arena, "faber_f32_to_%s(%s)", ir_element_name(element),
                            real_constant(arena, constant->real, IR_F32));
    if (ir_element_is_float(element))
        return real_constant(arena, constant->real, element);
    if (element == IR_U64)
        return arena_format(arena, "%lluUL", (unsigned long long)constant->integer);
    return constant->integer == INT64_MIN ? "(-9223372036854775807L - 1)" : emit_constant(arena, constant);
}

static const char *conversion_form(Arena *arena, IrElement from, IrElement to)
{
    if (ir_element_is_half(from) || ir_element_is_half(to))
        return arena_format(arena, "faber_%s_to_%s($0)", ir_element_name(from), ir_element_name(to));
    return to == IR_BOOL ? "$0 != 0" : arena_format(arena, "(%s)$0", ir_element_c_type(to));
}

static const char *bitcast_form(Arena *arena, IrElement from, IrElement to)
{
    const char *bits = from == IR_F32 ? "BITS_OF_F32($0)" : from == IR_F64 ? "BITS_OF_F64($0)" : "$0";
    if (to == IR_F32 || to == IR_F64)
        return arena_format(arena, "F%d_OF_BITS(%s)", 8 * ir_element_size(to), bits);
    return arena_format(arena, "(%s)%s", ir_element_c_type(to), bits);
}

static const char *overflow_form(Arena *arena, IrOpcode code, IrElement element)
{
    bool adds = code == IR_ADD_OVERFLOWS;
    bool multiplies = code == IR_MULTIPLY_OVERFLOWS;
    if (element == IR_U64)
        return multiplies ? "HIGH_PRODUCT($0, $1) != 0" : adds ? "$0 + $1 < $0" : "$0 < $1";
    if (element == IR_I64)
        return multiplies ? "product_overflows_i64($0, $1)"
               : adds     ? "(($T)(($U)$0 + ($U)$1) < $0) != ($1 < 0)"
                          : "(($T)(($U)$0 - ($U)$1) < $0) != ($1 > 0)";
    const char *wide = ir_element_is_signed(element) ? "int64_t" : "uint64_t";
    const char *exact = arena_format(arena, "((%s)$0 %c (%s)$1)", wide,
                                     multiplies ? '*'
                                     : adds     ? '+'
                                                : '-',
                                     wide);
    return arena_format(arena, "%s != (%s)($T)%s", exact, wide, exact);
}

const char *device_form(Emitter *lane, const IrOp *op)
{
    Arena *arena = lane->arena;
    IrElement from = VECTOR_LAST(&op->operands)->type->element;
    IrElement to = op->results.items[0]->type->element;
    switch (op->code) {
    case IR_CONVERT: return conversion_form(arena, from, to);
    case IR_BITCAST: return bitcast_form(arena, from, to);
    case IR_ADD_OVERFLOWS:
    case IR_SUBTRACT_OVERFLOWS:
    case IR_MULTIPLY_OVERFLOWS: return overflow_form(arena, op->code, from);
    default: break;
    }
    const IrOpInfo *info = ir_op_info(op->code);
    /* Every dialect overloads its maths functions, so they take no suffix. */
    return emit_plain_form(arena, ir_element_is_float(from) ? info->float_form : info->integer_form, "");
}
