/* The forms of elementwise ops in standard C, with no built-in functions and nothing that compilers warn of.
 */
#include "emit/export/library.h"

static const char *overflow_form(Unit *unit, IrOpcode code, IrElement element)
{
    Arena *arena = unit->arena;
    if (ir_element_size(element) == 8)
        return arena_format(arena, "%s($0, $1)",
                            export_support(unit, arena_format(arena, "%s_%s", ir_op_info(code)->name,
                                                              ir_element_name(element))));
    const char *wide = ir_element_is_signed(element) ? "int64_t" : "uint64_t";
    char sign = (char)(code == IR_ADD_OVERFLOWS ? '+' : code == IR_SUBTRACT_OVERFLOWS ? '-' : '*');
    return arena_format(arena, "(%s)$0 %c $1 != ($T)((%s)$0 %c $1)", wide, sign, wide, sign);
}

static bool is_extreme(const IrValue *value, bool greatest)
{
    IrElement element = value->type->element;
    int bits = element == IR_BOOL ? 1 : 8 * ir_element_size(element) - ir_element_is_signed(element);
    uint64_t ones = UINT64_MAX >> (64 - bits);
    uint64_t extreme = greatest ? ones : ir_element_is_signed(element) ? ~ones : 0;
    return ir_is_constant(value) && (uint64_t)value->integer == extreme;
}

/* The result of an integer op that C compilers would warn of, or NULL: a comparison that the type decides, or
 * what stands behind a check that always fails. */
static const char *foregone_form(const IrOp *op)
{
    const IrValue *left = op->operands.items[0];
    const IrValue *right = VECTOR_LAST(&op->operands);
    switch (op->code) {
    case IR_LESS: return left == right || is_extreme(left, true) || is_extreme(right, false) ? "false" : NULL;
    case IR_LESS_EQUAL:
        return left == right || is_extreme(left, false) || is_extreme(right, true) ? "true" : NULL;
    case IR_MINIMUM:
    case IR_MAXIMUM: {
        bool is_maximum = op->code == IR_MAXIMUM;
        if (left == right || is_extreme(left, is_maximum) || is_extreme(right, !is_maximum))
            return "$0";
        return is_extreme(right, is_maximum) || is_extreme(left, !is_maximum) ? "$1" : NULL;
    }
    case IR_EQUAL: return left == right ? "true" : NULL;
    case IR_NOT_EQUAL: return left == right ? "false" : NULL;
    case IR_DIVIDE:
    case IR_REMAINDER: return ir_is_number(right, 0) ? "0" : NULL;
    case IR_SHIFT_LEFT:
    case IR_SHIFT_RIGHT:
        return ir_is_constant(right) &&
                       (uint64_t)right->integer / 8 >= (uint64_t)ir_element_size(left->type->element)
                   ? "0"
                   : NULL;
    default: return NULL;
    }
}

/* Arithmetic on narrow operands is narrow, so it must be widened if its result is not. NULL for other ops. */
static const char *index_form(Emitter *emitter, const IrOp *op)
{
    if (op->code != IR_ADD && op->code != IR_SUBTRACT && op->code != IR_MULTIPLY)
        return NULL;
    const IrValue *result = op->results.items[0];
    const char *plain = ir_op_info(op->code)->float_form;
    if (export_is_narrow(emitter, result))
        return plain;
    bool needs_widening = emit_spelling(emitter, result)->is_offset &&
                          export_is_narrow(emitter, op->operands.items[0]) &&
                          export_is_narrow(emitter, op->operands.items[1]);
    return needs_widening ? arena_format(emitter->arena, "(int64_t)%s", plain) : NULL;
}

const char *export_form(Emitter *emitter, const IrOp *op)
{
    Unit *unit = emitter->unit;
    Arena *arena = unit->arena;
    IrElement from = VECTOR_LAST(&op->operands)->type->element;
    IrElement to = op->results.items[0]->type->element;
    if (!ir_element_is_float(from) && foregone_form(op))
        return foregone_form(op);
    if ((op->code == IR_ABS || op->code == IR_SIGN) && !ir_element_is_float(from) &&
        !ir_element_is_signed(from))
        return op->code == IR_ABS ? "$0" : "$0 != 0";
    if (op->code == IR_ADD_OVERFLOWS || op->code == IR_SUBTRACT_OVERFLOWS ||
        op->code == IR_MULTIPLY_OVERFLOWS)
        return overflow_form(unit, op->code, from);
    if (op->code == IR_CONVERT && (ir_element_is_half(from) || ir_element_is_half(to)))
        return export_converted(unit, from, to, "$0");
    if ((op->code == IR_MINIMUM || op->code == IR_MAXIMUM) && ir_element_is_float(from))
        return op->code == IR_MINIMUM ? "$0 < $1 || $0 != $0 ? $0 : $1" : "$0 > $1 || $0 != $0 ? $0 : $1";
    if (op->code == IR_DOT_PAIRS || op->code == IR_DOT_BYTES)
        return arena_format(arena, "%s($0, $1, $2)", export_support(unit, ir_op_info(op->code)->name));
    if (op->code == IR_SHIFT_RIGHT)
        return "($T)$0 >> $1";
    const char *form = index_form(emitter, op);
    return form ? form : emit_plain_form(arena, emit_scalar_form(emitter, op), "$F");
}
