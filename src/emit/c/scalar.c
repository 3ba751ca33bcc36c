/* Scalar constants and arithmetic, from the C forms of the op table. */
#include <math.h>
#include <string.h>

#include "emit/c/emitter.h"

static const char *real_constant(Arena *arena, double value, bool is_double)
{
    const char *suffix = is_double ? "" : "f";
    if (isnan(value))
        return arena_format(arena, "__builtin_nan%s(\"\")", suffix);
    if (isinf(value))
        return arena_format(arena, "(%s__builtin_inf%s())", value < 0 ? "-" : "", suffix);
    const char *digits = arena_format(arena, "%.*g", is_double ? 17 : 9, value);
    digits = arena_format(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", suffix);
    return signbit(value) ? arena_format(arena, "(%s)", digits) : digits;
}

const char *emit_constant(Arena *arena, const IrValue *constant)
{
    IrElement element = constant->type->element;
    if (ir_element_is_half(element))
        return arena_format(arena, "faber_f32_to_%s(%s)", ir_element_name(element),
                            real_constant(arena, constant->real, false));
    if (ir_element_is_float(element))
        return real_constant(arena, constant->real, element == IR_F64);
    if (element == IR_BOOL)
        return constant->integer ? "true" : "false";
    if (element == IR_U64)
        return arena_format(arena, "%lluULL", (unsigned long long)constant->integer);
    if (constant->integer == INT64_MIN)
        return "INT64_MIN";
    const char *suffix = element == IR_I64 ? "L" : element == IR_U32 ? "U" : "";
    return arena_format(arena, constant->integer < 0 ? "(%lld%s)" : "%lld%s", (long long)constant->integer,
                        suffix);
}

static const char *conversion_form(Arena *arena, IrElement from, IrElement to)
{
    if (ir_element_is_half(from) || ir_element_is_half(to))
        return arena_format(arena, "faber_%s_to_%s($0)", ir_element_name(from), ir_element_name(to));
    return to == IR_BOOL ? "$0 != 0" : arena_format(arena, "(%s)$0", ir_element_c_type(to));
}

const char *emit_scalar_form(Emitter *emitter, const IrOp *op)
{
    IrElement from = VECTOR_LAST(&op->operands)->type->element;
    IrElement to = op->results.items[0]->type->element;
    if (op->code == IR_CONVERT)
        return conversion_form(emitter->arena, from, to);
    if (op->code == IR_BITCAST)
        return arena_format(emitter->arena, "(union { $T from; %s to; }){$0}.to", ir_element_c_type(to));
    /* A kernel's index arithmetic cannot overflow, and the C compiler vectorises only if it may assume so. */
    bool is_plain = op->code == IR_ADD || op->code == IR_SUBTRACT || op->code == IR_MULTIPLY;
    if (is_plain && emitter->values[op->results.items[0]->id].is_offset)
        return ir_op_info(op->code)->float_form;
    return ir_element_is_float(from) ? ir_op_info(op->code)->float_form : ir_op_info(op->code)->integer_form;
}

const char *emit_plain_form(Arena *arena, const char *form, const char *suffix)
{
    if (strncmp(form, "__builtin_", strlen("__builtin_")))
        return form;
    const char *name = form + strlen("__builtin_");
    return arena_format(arena, "%.*s%s%s", (int)strcspn(name, "$"), name, suffix, strchr(form, '('));
}

void emit_elementwise(Emitter *emitter, const IrOp *op)
{
    IrElement element = VECTOR_LAST(&op->operands)->type->element;
    Buffer out = {.arena = emitter->arena};
    bool is_vector = op->results.items[0]->type->lanes;
    const char *form = is_vector ? emit_vector_form(emitter->unit, op) : emitter->dialect->form(emitter, op);
    for (const char *at = form; *at; at++) {
        if (*at != '$') {
            buffer_append_char(&out, *at);
            continue;
        }
        switch (*++at) {
        case 'T': buffer_append_text(&out, ir_element_c_type(element)); break;
        case 'U': buffer_append_text(&out, ir_element_size(element) == 8 ? "uint64_t" : "uint32_t"); break;
        case 'F': buffer_append_text(&out, element == IR_F32 ? "f" : ""); break;
        default: buffer_append_text(&out, emit_value(emitter, op->operands.items[*at - '0'])); break;
        }
    }
    emit_define(emitter, op->results.items[0], buffer_text(&out));
}
