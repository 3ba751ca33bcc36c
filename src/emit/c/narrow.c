/* Vectors of narrow elements: widening them, and sums of their products. GNU C can say neither well, so each
 * is a helper that names the instruction under an `#if`, beside a form for any processor. */
#include "emit/c/emitter.h"

static int bytes_of(const IrType *type)
{
    return type->lanes * ir_element_size(type->element);
}

/* The macro that promises x86's integer instructions on vectors of this size. */
static const char *x86_feature(int bytes)
{
    return bytes == 64 ? "__AVX512BW__" : "__AVX2__";
}

static char x86_size_letter(IrElement element)
{
    return "?bw?d???q"[ir_element_size(element)];
}

/* gcc 12 widens in two halves, which it then joins. */
static const char *widen_integers(Unit *unit, const IrType *from, const IrType *to)
{
    const char *narrow = emit_type(unit, from), *wide = emit_type(unit, to);
    const char *name = arena_format(unit->arena, "%s_from_%s", wide, narrow);
    Buffer *out = emit_new_helper(unit, name);
    if (!out)
        return name;
    bool has_instruction = bytes_of(from) >= 8 && bytes_of(to) <= 64;
    buffer_format(out, "static inline %s %s(%s x)\n{\n", wide, name, narrow);
    if (has_instruction)
        buffer_format(out,
                      "#if defined(%s) && !defined(__clang__) && __GNUC__ >= 10\n    %s wide;\n"
                      "    __asm__(\"vpmov%cx%c%c {%%1, %%0|%%0, %%1}\" : \"=x\"(wide) : \"xm\"(x));\n    "
                      "return wide;\n#else\n",
                      x86_feature(bytes_of(to)), wide, ir_element_is_signed(from->element) ? 's' : 'z',
                      x86_size_letter(from->element), x86_size_letter(to->element));
    buffer_format(out, "    return __builtin_convertvector(x, %s);\n%s}\n", wide,
                  has_instruction ? "#endif\n" : "");
    return name;
}

static const char *widen_f16(Unit *unit, const IrType *from, const char *to_words)
{
    const char *narrow = emit_type(unit, from), *wide = emit_vector_type(unit, IR_F32, from->lanes);
    const char *words = emit_vector_type(unit, IR_U32, from->lanes),
               *integers = emit_vector_type(unit, IR_I32, from->lanes);
    const char *name = arena_format(unit->arena, "%s_from_%s", wide, narrow);
    Buffer *out = emit_new_helper(unit, name);
    if (!out)
        return name;
    bool has_instruction = from->lanes >= 4 && from->lanes <= 16;
    buffer_format(out, "static inline %s %s(%s x)\n{\n", wide, name, narrow);
    if (has_instruction)
        buffer_format(out,
                      "#if defined(%s)\n    %s wide;\n    __asm__(\"%s\" : %s);\n    return wide;\n#else\n",
                      from->lanes == 4   ? "__aarch64__"
                      : from->lanes == 8 ? "__F16C__"
                                         : "__AVX512F__",
                      wide, from->lanes == 4 ? "fcvtl %0.4s, %1.4h" : "vcvtph2ps {%1, %0|%0, %1}",
                      from->lanes == 4 ? "\"=w\"(wide) : \"w\"(x)" : "\"=x\"(wide) : \"x\"(x)");
    buffer_format(out, "    const %s bits = %s(x), size = bits & 0x7fff;\n", words, to_words);
    buffer_format(out, "    const %s is_subnormal = (%s)(size < 0x400), is_special = (%s)(size >= 0x7c00);\n",
                  words, words, words);
    buffer_format(out, "    const %s normal = (size << 13) + 0x38000000 + (is_special & 0x38000000);\n",
                  words);
    buffer_format(out,
                  "    const %s subnormal = (%s)(__builtin_convertvector((%s)size, %s) / 16777216.0f);\n",
                  words, words, integers, wide);
    buffer_format(out,
                  "    return (%s)((bits ^ size) << 16 | (is_subnormal & subnormal) | (~is_subnormal & "
                  "normal));\n%s}\n",
                  wide, has_instruction ? "#endif\n" : "");
    return name;
}

const char *emit_vector_conversion(Unit *unit, const IrType *from, const IrType *to)
{
    if (ir_element_is_half(from->element)) {
        IrType bits = *from, words = *to;
        bits.element = IR_U16;
        words.element = IR_U32;
        const char *to_words = widen_integers(unit, &bits, &words);
        return from->element == IR_F16
                   ? arena_format(unit->arena, "%s($0)", widen_f16(unit, from, to_words))
                   : arena_format(unit->arena, "(%s)(%s($0) << 16)", emit_type(unit, to), to_words);
    }
    if (ir_element_is_integer(from->element) && ir_element_is_integer(to->element) &&
        bytes_of(from) < bytes_of(to))
        return arena_format(unit->arena, "%s($0)", widen_integers(unit, from, to));
    return arena_format(unit->arena, "__builtin_convertvector($0, %s)", emit_type(unit, to));
}

/* The types of one helper, which all have the same size. */
typedef struct Dot {
    const char *words, *wrapping, *halves, *wrapping_halves;
    int bytes;
} Dot;

/* Opens the helper, or gives NULL if it has been printed. */
static Buffer *begin_dot(Unit *unit, const Dot *dot, const char *stem, const char **name)
{
    *name = arena_format(unit->arena, "%s_%s", stem, dot->words);
    Buffer *out = emit_new_helper(unit, *name);
    if (out)
        buffer_format(out, "static inline %s %s(%s sum, %s a, %s b)\n{\n", dot->words, *name, dot->words,
                      dot->words, dot->words);
    return out;
}

static const char *dot_pairs(Unit *unit, const Dot *dot)
{
    const char *name = NULL, *words = dot->words, *wrapping = dot->wrapping;
    Buffer *out = begin_dot(unit, dot, "dot_pairs", &name);
    if (!out)
        return name;
    if (dot->bytes >= 16)
        buffer_format(out,
                      "#if defined(%s)\n    __asm__(\"vpmaddwd {%%2, %%1, %%0|%%0, %%1, %%2}\" : \"=v\"(a) : "
                      "\"v\"(a), \"v\"(b));\n",
                      x86_feature(dot->bytes));
    if (dot->bytes == 16)
        buffer_format(
            out,
            "#elif defined(__SSE2__)\n    __asm__(\"pmaddwd {%%1, %%0|%%0, %%1}\" : \"+x\"(a) : \"x\"(b));\n"
            "#elif defined(__aarch64__)\n    %s low;\n"
            "    __asm__(\"smull %%1.4s, %%2.4h, %%3.4h; smull2 %%0.4s, %%2.8h, %%3.8h; addp %%0.4s, %%1.4s, "
            "%%0.4s\"\n"
            "            : \"=w\"(a), \"=&w\"(low) : \"w\"(a), \"w\"(b));\n",
            words);
    buffer_append_text(out, dot->bytes >= 16 ? "#else\n" : "");
    buffer_format(out, "    const %s low = ((%s)((%s)a << 16) >> 16) * ((%s)((%s)b << 16) >> 16);\n", words,
                  words, wrapping, words, wrapping);
    buffer_format(out, "    a = (%s)((%s)low + (%s)((a >> 16) * (b >> 16)));\n%s", words, wrapping, wrapping,
                  dot->bytes >= 16 ? "#endif\n" : "");
    buffer_format(out, "    return (%s)((%s)sum + (%s)a);\n}\n", words, wrapping, wrapping);
    return name;
}

/* x86 multiplies bytes only if those of one side are unsigned, and saturates unless they are also below 128.
 */
static const char *dot_bytes(Unit *unit, const Dot *dot, bool are_small)
{
    const char *name = NULL, *pairs = dot_pairs(unit, dot), *words = dot->words, *halves = dot->halves;
    Buffer *out = begin_dot(unit, dot, are_small ? "dot_small_bytes" : "dot_bytes", &name);
    if (!out)
        return name;
    bool is_on_x86 = are_small && dot->bytes >= 16;
    if (is_on_x86)
        buffer_format(out,
                      "#if defined(%s)\n    __asm__(\"vpmaddubsw {%%2, %%1, %%0|%%0, %%1, %%2}\" : \"=v\"(a) "
                      ": \"v\"(a), \"v\"(b));\n"
                      "    return %s(sum, a, 0x10001 - (%s){0});\n",
                      x86_feature(dot->bytes), pairs, words);
    if (dot->bytes == 16)
        buffer_format(out,
                      "#%s defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)\n"
                      "    __asm__(\"sdot %%0.4s, %%1.16b, %%2.16b\" : \"+w\"(sum) : \"w\"(a), \"w\"(b));\n  "
                      "  return sum;\n"
                      "#elif defined(__aarch64__)\n    %s low;\n"
                      "    __asm__(\"smull %%1.8h, %%2.8b, %%3.8b; smull2 %%0.8h, %%2.16b, %%3.16b; saddlp "
                      "%%1.4s, %%1.8h; \"\n"
                      "            \"saddlp %%0.4s, %%0.8h; addp %%0.4s, %%1.4s, %%0.4s\" : \"=w\"(a), "
                      "\"=&w\"(low) : \"w\"(a), \"w\"(b));\n"
                      "    return (%s)((%s)sum + (%s)a);\n",
                      is_on_x86 ? "elif" : "if", words, words, dot->wrapping, dot->wrapping);
    bool has_instruction = is_on_x86 || dot->bytes == 16;
    buffer_format(out, "%s    sum = %s(sum, (%s)((%s)((%s)a << 8) >> 8), (%s)((%s)((%s)b << 8) >> 8));\n",
                  has_instruction ? "#else\n" : "", pairs, words, halves, dot->wrapping_halves, words, halves,
                  dot->wrapping_halves);
    buffer_format(out, "    return %s(sum, (%s)((%s)a >> 8), (%s)((%s)b >> 8));\n%s}\n", pairs, words, halves,
                  words, halves, has_instruction ? "#endif\n" : "");
    return name;
}

/* Is it masked so that no byte has its top bit, as 4-bit weights are? */
static bool has_small_bytes(const IrValue *words)
{
    if (ir_defined_by(words, IR_BITCAST) && words->op->operands.items[0]->type->element == IR_U32)
        words = words->op->operands.items[0];
    const IrOp *masked = ir_defined_by(words, IR_AND);
    const IrOp *mask = masked ? ir_defined_by(masked->operands.items[1], IR_VECTOR) : NULL;
    return mask && mask->operands.count == 1 && ir_is_constant(mask->operands.items[0]) &&
           !(mask->operands.items[0]->integer & 0x80808080);
}

const char *emit_vector_dot(Unit *unit, const IrOp *op)
{
    int lanes = op->results.items[0]->type->lanes;
    Dot dot = {emit_vector_type(unit, IR_I32, lanes), emit_vector_type(unit, IR_U32, lanes),
               emit_vector_type(unit, IR_I16, 2 * lanes), emit_vector_type(unit, IR_U16, 2 * lanes),
               4 * lanes};
    const char *name = op->code == IR_DOT_PAIRS
                           ? dot_pairs(unit, &dot)
                           : dot_bytes(unit, &dot, has_small_bytes(op->operands.items[1]));
    return arena_format(unit->arena, "%s($0, $1, $2)", name);
}
