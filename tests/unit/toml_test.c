#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/toml.h"

#include <cmocka.h>

static int create_arena(void **state)
{
    *state = arena_create();
    return 0;
}

static int destroy_arena(void **state)
{
    arena_destroy(*state);
    return 0;
}

static void describe(Buffer *out, const TomlValue *value)
{
    switch (value->kind) {
    case TOML_TEXT: buffer_format(out, "<%s>", value->text); return;
    case TOML_DATE: buffer_format(out, "@%s", value->text); return;
    case TOML_BOOL: buffer_append_text(out, value->integer ? "yes" : "no"); return;
    case TOML_INTEGER: buffer_format(out, "%lld", (long long)value->integer); return;
    case TOML_FLOAT: buffer_format(out, "%.2f", value->number); return;
    case TOML_ARRAY:
    case TOML_TABLE: break;
    }
    buffer_append_char(out, value->kind == TOML_ARRAY ? '[' : '{');
    for (size_t i = 0; i < value->items.count; i++) {
        const TomlValue *item = value->items.items[i];
        buffer_format(out, "%s%s%s", i ? " " : "", item->key ? item->key : "", item->key ? "=" : "");
        describe(out, item);
    }
    buffer_append_char(out, value->kind == TOML_ARRAY ? ']' : '}');
}

/* The tree, or the place of the one error. */
static const char *read_text(Arena *arena, const char *text)
{
    Diagnostics diagnostics = {.arena = arena};
    const Source *source = source_create(arena, "t", text, strlen(text), false);
    const TomlValue *root = toml_parse(arena, (Span){source, 0, source->length}, &diagnostics);
    assert_int_equal(diagnostics.errors.count, root ? 0 : 1);
    if (!root)
        return span_describe(arena, diagnostics.errors.items[0]->span);
    Buffer out = {.arena = arena};
    describe(&out, root);
    return buffer_text(&out);
}

static const char *const cases[][2] = {
    {"", "{}"},
    {"\xEF\xBB\xBF# note\r\na = 1 # more\r\n\r\nb = true", "{a=1 b=yes}"},
    {"a = [+1_000, -0, 0xfF, 0o17, 0b11, 1.5, -2e1, 1_0.2_5E+1, -inf]",
     "{a=[1000 0 255 15 3 1.50 -20.00 102.50 -inf]}"},
    {"a = \"\\u00e9\\t\\\"\\\\\"\nb = 'c:\\n'\nc = \"\"", "{a=<é\t\"\\> b=<c:\\n> c=<>}"},
    {"a = \"\"\"\none \\\n   two\"\"\"\"\nb = '''x\ny'''", "{a=<one two\"> b=<x\ny>}"},
    {"a = 2026-01-02 03:04:05Z\nb = 03:04:05", "{a=@2026-01-02 03:04:05Z b=@03:04:05}"},
    {"[device]\ninputs.xs = [\n 1.0, # one\n 2.0,\n]\ninputs . 'y z' = [[]]",
     "{device={inputs={xs=[1.00 2.00] y z=[[]]}}}"},
    {"a = { b.c = 1, d = {} }", "{a={b={c=1} d={}}}"},
    {"[a.b]\nx = 1\n[a]\ny = 2", "{a={b={x=1} y=2}}"},
    {"[[a]]\nx = 1\n[a.b]\n[[a]]", "{a=[{x=1 b={}} {}]}"},
    {"a", "t:1:2"},
    {"= 1", "t:1:1"},
    {"a =\nb = 1", "t:1:4"},
    {"a = word", "t:1:5"},
    {"a = 01", "t:1:5"},
    {"a = 1_", "t:1:5"},
    {"a = 1.", "t:1:5"},
    {"a = 9223372036854775808", "t:1:5"},
    {"a = 1 b = 2", "t:1:7"},
    {"a = \"open\nb = 1", "t:1:5"},
    {"a = \"\\q\"", "t:1:6"},
    {"a = \"\\uD800\"", "t:1:6"},
    {"a = [1 2]", "t:1:8"},
    {"a = '\xFF'", "t:1:6"},
    {"a = 1\na = 2", "t:2:1"},
    {"[a]\n[a]", "t:2:1"},
    {"a = {}\n[a.b]", "t:2:2"},
    {"a = []\n[[a]]", "t:2:1"},
    {"a = 1\na.b = 2", "t:2:1"},
    {"a.b = 1\n[a]", "t:2:1"},
};

static void reads_or_refuses_each_case(void **state)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(read_text(*state, cases[i][0]), cases[i][1]);
}

static void every_prefix_gives_a_tree_or_one_error(void **state)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t length = 0; length < strlen(cases[i][0]); length++)
            assert_non_null(read_text(*state, arena_text(*state, cases[i][0], length)));
}

static void deep_nesting_is_refused(void **state)
{
    Buffer text = {.arena = *state};
    buffer_append_text(&text, "a = ");
    for (int i = 0; i < 100000; i++)
        buffer_append_char(&text, '[');
    assert_string_equal(read_text(*state, buffer_text(&text)), "t:1:261");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_or_refuses_each_case),
        cmocka_unit_test(every_prefix_gives_a_tree_or_one_error),
        cmocka_unit_test(deep_nesting_is_refused),
    };
    return cmocka_run_group_tests(tests, create_arena, destroy_arena);
}
