/* Vectors, as the vector types of GNU C, which gcc and clang have. A type or a helper is printed when it is
 * first needed. Each works on any processor, and names an instruction only under an `#if`. */
#include "ir/vectors.h"
#include "emit/c/emitter.h"

/* It may lie wherever its elements may. */
const char *emit_vector_type(Unit *unit, IrElement element, int lanes)
{
    int size = ir_element_size(element);
    const char *name = arena_format(unit->arena, "%sv%d", ir_element_name(element), lanes);
    Buffer *out = emit_new_helper(unit, name);
    if (out)
        buffer_format(out, "typedef %s %s __attribute__((vector_size(%d), aligned(%d), may_alias));\n",
                      ir_element_c_type(element), name, lanes * size, size);
    return name;
}

static const char *integers_like(Unit *unit, const IrType *type, bool is_signed)
{
    return emit_vector_type(unit, ir_element_integer(ir_element_size(type->element), is_signed), type->lanes);
}

static const char *select_form(Unit *unit, const IrType *type, const char *mask, const char *a, const char *b)
{
    const char *bits = integers_like(unit, type, true);
    return arena_format(unit->arena, "(%s)((%s & (%s)%s) | (~%s & (%s)%s))", emit_type(unit, type), mask,
                        bits, a, mask, bits, b);
}

/* GNU C has no square root of a vector. Nor do compilers see that x86's own minimum passes on a NaN in `x`.
 */
static const char *helper(Unit *unit, IrOpcode code, const IrType *type)
{
    const char *vector = emit_type(unit, type);
    const char *name = arena_format(unit->arena, "%s_%s", ir_op_info(code)->name, vector);
    Buffer *out = emit_new_helper(unit, name);
    if (!out)
        return name;
    bool is_single = type->element == IR_F32;
    char letter = is_single ? 's' : 'd';
    int bytes = type->lanes * ir_element_size(type->element);
    const char *portable =
        arena_format(unit->arena, "for (int i = 0; i < %d; i++) x[i] = __builtin_sqrt%s(x[i]);", type->lanes,
                     is_single ? "f" : "");
    if (code != IR_SQRT)
        portable =
            arena_format(unit->arena, "%s beyond = (%s)(x %c limit);\n    x = %s;",
                         integers_like(unit, type, true), integers_like(unit, type, true),
                         code == IR_MINIMUM ? '>' : '<', select_form(unit, type, "beyond", "limit", "x"));
    buffer_format(out, "static inline %s %s(%s x", vector, name, vector);
    buffer_format(out, code == IR_SQRT ? ")\n{\n" : ", %s limit)\n{\n", vector);
    if (bytes >= 16)
        buffer_format(out, "#if defined(%s)\n", bytes == 64 ? "__AVX512F__" : "__AVX__");
    if (bytes >= 16 && code == IR_SQRT)
        buffer_format(out, "    __asm__(\"vsqrtp%c {%%1, %%0|%%0, %%1}\" : \"=v\"(x) : \"v\"(x));\n", letter);
    else if (bytes >= 16)
        buffer_format(
            out,
            "    __asm__(\"v%sp%c {%%1, %%2, %%0|%%0, %%2, %%1}\" : \"=v\"(x) : \"v\"(x), \"v\"(limit));\n",
            code == IR_MINIMUM ? "min" : "max", letter);
    if (bytes == 16 && code == IR_SQRT)
        buffer_format(out,
                      "#elif defined(__SSE2__)\n    __asm__(\"sqrtp%c %%0, %%0\" : \"+x\"(x));\n"
                      "#elif defined(__aarch64__)\n    __asm__(\"fsqrt %%0.%d%c, %%0.%d%c\" : \"+w\"(x));\n",
                      letter, type->lanes, letter, type->lanes, letter);
    buffer_format(out,
                  bytes >= 16 ? "#else\n    %s\n#endif\n    return x;\n}\n" : "    %s\n    return x;\n}\n",
                  portable);
    return name;
}

static void define_shuffle(Unit *unit)
{
    Buffer *out = emit_new_helper(unit, "SHUFFLE");
    if (out)
        buffer_append_text(
            out,
            "#if defined(__clang__) || __GNUC__ >= 12\n"
            "#define SHUFFLE(Type, a, b, ...) ((Type)__builtin_shufflevector(a, b, __VA_ARGS__))\n"
            "#else\n"
            "#define SHUFFLE(Type, a, b, ...) __extension__({ \\\n"
            "    const unsigned from[] = {__VA_ARGS__}, lanes = sizeof(a) / sizeof(a)[0]; \\\n"
            "    Type chosen = {0}; \\\n"
            "    _Pragma(\"GCC unroll 64\") for (unsigned i = 0; i < sizeof from / sizeof *from; i++) \\\n"
            "        chosen[i] = (from[i] < lanes ? a : b)[from[i] % lanes]; \\\n"
            "    chosen; })\n"
            "#endif\n");
}

const char *emit_vector_form(Unit *unit, const IrOp *op)
{
    const IrType *type = op->results.items[0]->type;
    const char *result = emit_type(unit, type);
    const char *plain = ir_op_info(op->code)->float_form;
    switch (op->code) {
    case IR_SELECT: return select_form(unit, type, "$0", "$1", "$2");
    case IR_CONVERT: return emit_vector_conversion(unit, op->operands.items[0]->type, type);
    case IR_DOT_PAIRS:
    case IR_DOT_BYTES: return emit_vector_dot(unit, op);
    case IR_BITCAST: return arena_format(unit->arena, "(%s)$0", result);
    case IR_SQRT: return arena_format(unit->arena, "%s($0)", helper(unit, op->code, type));
    case IR_MINIMUM:
    case IR_MAXIMUM: return arena_format(unit->arena, "%s($0, $1)", helper(unit, op->code, type));
    default: break;
    }
    if (ir_op_has(op, IR_TRAIT_TESTS))
        return arena_format(unit->arena, "(%s)(%s)", result, plain);
    if (ir_element_is_float(type->element))
        return plain;
    /* Integers wrap, which in C only unsigned ones may. */
    const char *wrapping = integers_like(unit, type, false);
    switch (op->code) {
    case IR_NEGATE: return arena_format(unit->arena, "(%s)-(%s)$0", result, wrapping);
    case IR_SHIFT_LEFT:
        return arena_format(unit->arena, "(%s)((%s)$0 << (%s)$1)", result, wrapping,
                            op->operands.items[1]->type->lanes ? wrapping : "uint8_t");
    case IR_ADD:
    case IR_SUBTRACT:
    case IR_MULTIPLY:
        if (!ir_element_is_signed(type->element))
            return plain;
        return arena_format(unit->arena, "(%s)((%s)$0 %c (%s)$1)", result, wrapping, plain[3], wrapping);
    default: return ir_op_info(op->code)->integer_form;
    }
}

void emit_vector_op(Emitter *emitter, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    const char *type = emit_type(emitter->unit, result->type);
    const char *operands = emit_values(emitter, op->operands);
    Buffer text = {.arena = emitter->arena};
    if (op->code == IR_LANE) {
        buffer_format(&text, "%s[%d]", operands, (int)op->attributes.integer);
    } else if (op->code == IR_SHUFFLE) {
        define_shuffle(emitter->unit);
        buffer_format(&text, "SHUFFLE(%s, %s", type, operands);
        for (size_t i = 0; i < op->attributes.length; i++)
            buffer_format(&text, ", %d", op->attributes.text[i]);
        buffer_append_char(&text, ')');
    } else if (op->operands.count > 1) {
        buffer_format(&text, "{%s}", operands);
    } else if (ir_element_is_float(result->type->element)) {
        /* Taking away zero changes no number, not even -0, and compilers know that. */
        buffer_format(&text, "%s - (%s){0}", operands, type);
    } else {
        buffer_format(&text, "(%s)%s - (%s){0}", ir_element_c_type(result->type->element), operands, type);
    }
    emit_define(emitter, result, buffer_text(&text));
}
