/* Constants and embedded data in standard C, for any width of `long` and either byte order. */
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
        return export_converted(unit, IR_F32, element, text);
    return arena_format(unit->arena, text[0] == '-' ? "(%s)" : "%s", text);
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
