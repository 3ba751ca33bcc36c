/* Constants, arithmetic and embedded data in standard C, for any width of `long` and either byte order. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emit/export/library.h"

enum {
    NUMBER_ROOM = 40,
    LINE_WIDTH = 100,
    FEWEST_BYTES_AS_TEXT = 1 << 19,
    WORDS_IN_ROW = 256, /* a row's line is within the 4,095 characters that C99 promises */
};

/* The fewest digits that read back to the same number. */
static void spell_real(char *out, double value, bool is_double)
{
    if (!isfinite(value)) {
        snprintf(out, NUMBER_ROOM, "%s", isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY");
        return;
    }
    char digits[NUMBER_ROOM - 4];
    for (int count = is_double ? 15 : 6; count <= 17; count++) {
        snprintf(digits, sizeof digits, "%.*g", count, value);
        if ((is_double ? strtod(digits, NULL) : (double)strtof(digits, NULL)) == value)
            break;
    }
    snprintf(out, NUMBER_ROOM, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", is_double ? "" : "f");
}

static void spell_integer(char *out, int64_t value, IrElement element)
{
    if (element == IR_U64 || element == IR_U32)
        snprintf(out, NUMBER_ROOM, "%llu%s", (unsigned long long)value, element == IR_U64 ? "ULL" : "U");
    else if (value == INT64_MIN)
        snprintf(out, NUMBER_ROOM, "INT64_MIN");
    else
        snprintf(out, NUMBER_ROOM, "%lld", (long long)value);
}

/* One of the two types is a 16-bit float. */
static const char *converted(Unit *unit, IrElement from, IrElement to, const char *value)
{
    const char *name = arena_format(unit->arena, "%s_to_%s", ir_element_name(from), ir_element_name(to));
    return arena_format(unit->arena, "%s(%s)", export_half_conversion(unit, name), value);
}

const char *export_constant(Emitter *emitter, const IrValue *constant)
{
    Unit *unit = emitter->unit;
    IrElement element = constant->type->element;
    char text[NUMBER_ROOM];
    if (element == IR_BOOL)
        return constant->integer ? "true" : "false";
    if (ir_element_is_float(element))
        spell_real(text, constant->real, element == IR_F64);
    else
        spell_integer(text, constant->integer, element);
    if (ir_element_is_half(element))
        return converted(unit, IR_F32, element, text);
    return arena_format(unit->arena, text[0] == '-' ? "(%s)" : "%s", text);
}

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
        return converted(unit, from, to, "$0");
    if ((op->code == IR_MINIMUM || op->code == IR_MAXIMUM) && ir_element_is_float(from))
        return op->code == IR_MINIMUM ? "$0 < $1 || $0 != $0 ? $0 : $1" : "$0 > $1 || $0 != $0 ? $0 : $1";
    if (op->code == IR_DOT_PAIRS || op->code == IR_DOT_BYTES)
        return arena_format(arena, "%s($0, $1, $2)", export_support(unit, ir_op_info(op->code)->name));
    if (op->code == IR_SHIFT_RIGHT)
        return "($T)$0 >> $1";
    const char *form = index_form(emitter, op);
    return form ? form : emit_plain_form(arena, emit_scalar_form(emitter, op), "$F");
}

static void spell_element(char *out, const char *bytes, IrElement element)
{
    union {
        float f32;
        double f64;
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
    } as = {.i64 = 0};
    int size = ir_element_size(element);
    memcpy(&as, bytes, (size_t)size);
    if (element == IR_F32 || element == IR_F64) {
        spell_real(out, element == IR_F32 ? as.f32 : as.f64, element == IR_F64);
        return;
    }
    int64_t value = size == 1 ? (int64_t)as.i8 : size == 2 ? as.i16 : size == 4 ? as.i32 : as.i64;
    if (size < 8 && !ir_element_is_signed(element))
        value &= ((int64_t)1 << 8 * size) - 1;
    spell_integer(out, value, element);
}

static void print_elements(Buffer *out, const IrOp *op, IrElement element)
{
    size_t size = (size_t)ir_element_size(element);
    size_t line_start = 0;
    for (size_t offset = 0; offset < op->attributes.length; offset += size) {
        char text[NUMBER_ROOM];
        spell_element(text, op->attributes.text + offset, element);
        bool wraps = !offset || out->length - line_start > LINE_WIDTH;
        line_start = wraps ? out->length : line_start;
        buffer_append_text(out, wraps ? "\n    " : " ");
        buffer_append_text(out, text);
        buffer_append_char(out, ',');
    }
    buffer_append_text(out, op->attributes.length ? "\n" : "0");
}

static const char words_definition[] =
    "/* Large tensors are wide strings, with the bits of one element in each character. A compiler reads\n"
    " * those far sooner than lists of numbers, in either byte order. */\n"
    "#if WCHAR_MAX > 0xFFFF\n"
    "#define WORDS(text) L##text\n"
    "typedef wchar_t Word;\n"
    "#elif __STDC_VERSION__ >= 201112L || defined(_MSC_VER) || (defined(__STDC_UTF_32__) && "
    "!defined(__clang__))\n"
    "#define WORDS(text) U##text\n"
    "typedef uint_least32_t Word;\n"
    "#else\n"
    "#error \"wchar_t is not of 32 bits here, so compile this file as C11\"\n"
    "#endif\n"
    "#if (defined(__GNUC__) && __GNUC__ >= 15) || (defined(__clang__) && __clang_major__ >= 21)\n"
    "#pragma GCC diagnostic ignored \"-Wunterminated-string-initialization\"\n"
    "#endif\n"
    "#if defined(__GNUC__)\n"
    "#define ON_CACHE_LINE __attribute__((aligned(64)))\n"
    "#else\n"
    "#define ON_CACHE_LINE\n"
    "#endif\n\n";

static void print_row_of_words(Buffer *out, const char *bytes, size_t count)
{
    buffer_append_text(out, "    WORDS(\"");
    for (size_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, bytes + i * sizeof word, sizeof word);
        char escape[] = "\\x00000000";
        for (size_t digit = sizeof escape - 2; word; digit--, word >>= 4)
            escape[digit] = "0123456789abcdef"[word & 15];
        buffer_append(out, escape, sizeof escape - 1);
    }
    buffer_append_text(out, "\"),\n");
}

/* For elements of 32 bits. */
static void print_words(Unit *unit, const IrOp *op, const char *c_type, const char *name)
{
    Buffer *out = &unit->constants;
    size_t count = op->attributes.length / sizeof(uint32_t);
    if (!unit->library->has_words)
        buffer_append_text(out, words_definition);
    unit->library->has_words = true;
    buffer_format(out, "static const union { Word rows[%zu][%d]; %s numbers[%zu]; } %s ON_CACHE_LINE = {{\n",
                  (count + WORDS_IN_ROW - 1) / WORDS_IN_ROW, WORDS_IN_ROW, c_type, count, name);
    for (size_t at = 0; at < count; at += WORDS_IN_ROW)
        print_row_of_words(out, op->attributes.text + at * sizeof(uint32_t),
                           count - at < WORDS_IN_ROW ? count - at : WORDS_IN_ROW);
    buffer_append_text(out, "}};\n\n");
}

/* Gives the expression for the data. Not every compiler takes NAN in an initialiser, so then bits are given.
 */
static const char *print_data(Unit *unit, const IrOp *op, const char *c_type)
{
    const IrValue *result = op->results.items[0];
    const char *name = arena_format(unit->arena, "%s__%s_%zu", unit->library->prefix,
                                    result->name ? export_identifier(unit->arena, result->name) : "data",
                                    ++unit->library->constant_count);
    if (op->attributes.length >= FEWEST_BYTES_AS_TEXT && ir_element_size(result->type->element) == 4) {
        print_words(unit, op, c_type, name);
        return arena_format(unit->arena, "%s.numbers", name);
    }
    Buffer *out = &unit->constants;
    size_t start = out->length;
    buffer_format(out, "static const %s %s[] = {", c_type, name);
    size_t first_number = out->length;
    print_elements(out, op, result->type->element);
    buffer_append_text(out, "};\n\n");
    if (!strstr(buffer_text(out) + first_number, "NAN"))
        return name;
    IrElement bits = result->type->element == IR_F32 ? IR_U32 : IR_U64;
    long long count = ir_type_count(result->type);
    out->length = start;
    buffer_format(out, "static const union { %s bits[%lld]; %s numbers[%lld]; } %s = {{",
                  ir_element_c_type(bits), count, c_type, count, name);
    print_elements(out, op, bits);
    buffer_append_text(out, "}};\n\n");
    return arena_format(unit->arena, "%s.numbers", name);
}

/* Functions that use the same weights share one copy. */
void export_data(Emitter *emitter, const IrOp *op)
{
    Unit *unit = emitter->unit;
    const IrValue *result = op->results.items[0];
    const char *c_type = ir_element_c_type(result->type->element);
    Buffer key = {.arena = unit->arena};
    buffer_format(&key, "%s ", c_type);
    buffer_append(&key, op->attributes.text, op->attributes.length);
    const char *data = map_get(&unit->constant_names, key.bytes, key.length);
    if (!data) {
        data = print_data(unit, op, c_type);
        map_put(unit->arena, &unit->constant_names, key.bytes, key.length, data);
    }
    emitter->values[result->id] = (Spelling){.text = data, .is_elements = true};
}
