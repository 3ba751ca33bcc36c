/* The grammar, locales, source text and limits, by the trees and errors that short texts give. */
#include "syntax_support.h"

typedef struct Row {
    const char *source, *expected;
} Row;

static void expect_trees(Fixture *fixture, const Row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_string_equal(tree_of(fixture, rows[i].source), rows[i].expected);
}

static void expect_values(Fixture *fixture, const Row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_string_equal(tree_of(fixture, arena_format(fixture->arena, "print %s", rows[i].source)),
                            arena_format(fixture->arena, "(print %s)", rows[i].expected));
}

static void operators_bind_by_the_table(void **state)
{
    static const Row rows[] = {
        {"1 + 2 - 3 * 4 · w", "(1 + 2 - (3 * 4 · w))"},
        {"a or b and c ≡ d < e ∨ f ⊻ g ∧ h ⇐ i", "(a aut (b et (c ≡ (d < (e ∨ (f ⊻ (g ∧ (h ⇐ i))))))))"},
        {"a * t[i] coalesce 0.5", "(a * ((t [index i]) vel 0.5f))"},
        {"r coalesce 0‥1", "(r vel (0 ‥ 1))"},
        {"0‥n - 9 step 2", "(0 ‥ (n - 9) per 2)"},
        {"x within 1 until 3", "(x intra (1 … 3))"},
        {"not a and -b ↦ f32", "((non a) et (- (b [↦ f32])))"},
        {"a ? b : c yields d else e", "(a ? b : (c ? d : e))"},
        {"x not is null and y is list<int>", "((x non est #null) et (y est lista<numerus>))"},
        {"n ↤ s ⇥ 0", "(n ↤ s ⇥ 0)"},
        {"a?.b![0]?(1)", "(a [?member b] [!index 0] [?call 1])"},
        {"c ?[1] : [2]", "(c ? (list 1) : (list 2))"},
        {"m.f(a, b)∇[self, b]", "(m [method f a b] [∇ ego b])"},
        {"0‥4 ↦ list<int>", "((0 ‥ 4) [↦ lista<numerus>])"},
        {"0‥x ↦ int", "(0 ‥ (x [↦ numerus]))"},
        {"12 ↦ lo‥hi", "(12 [clamp (lo ‥ hi)])"},
        {"xs ↦ tf32[2, N + 1]", "(xs [↦ tensor<f32 shape<2 (N + 1)>>])"},
        {"x[_, 1‥3]", "(x [index _ (1 ‥ 3)])"},
    };
    expect_values(*state, rows, COUNT_OF(rows));
}

static void ambiguities_go_the_documented_way(void **state)
{
    static const Row rows[] = {
        {"x<-1", "(x < (- 1))"},
        {"f<T, 2 * N>(x)", "(f [call named:T (2 * N); x])"},
        {"a<b, c>d", "(a < b) (c > d)"},
        {"i<n and j>(k)", "((i < n) et (j > k))"},
        {"a < b > (c)", "(a < b > c)"},
        {"f<list<list<int>>>(x) >> 1", "((f [call lista<lista<numerus>>; x]) ⇒ 1)"},
        {"0..4, 2.0.sqrt()", "(0 ‥ 4) (2f [method sqrt])"},
        {"a--b", "(a - (- b))"},
        {"x |-> int | null, |0a 41|", "(x [↦ union<numerus nihil>]) bytes\"\\10A\""},
        {"x :: A | ab | C", "(x [∷ union<named:A named:ab named:C>])"},
        {"(f32 a) → f32 ∴ a, (a) + 1", "(_ [f32 a] → f32 ∴ a) (a + 1)"},
        {"tf32[2] v ∴ do { pass }", "(_ [tensor<f32 shape<2>> v] { (pass) })"},
        {"(f32) → f32 g ∴ g", "(_ [fn<f32>→f32 g] ∴ g)"},
        {"lambda f32 a, f32 b: a", "(_ [f32 a] [f32 b] ∴ a)"},
        {"nn.Layer<2> { w, spread o, b = 1 }", "(record named:nn:Layer<2> w=w _=(spread o) b=1)"},
        {"variant Again { n = 2 } ∷ Step", "((variant named:Again n=2) [∷ named:Step])"},
    };
    expect_values(*state, rows, COUNT_OF(rows));
}

static void literals_have_their_values(void **state)
{
    static const Row rows[] = {
        {"0xff, 0b101, 1_000, 0xe+1, 18446744073709551615", "255 5 1000 (14 + 1) 18446744073709551615"},
        {"1e-3, 2.5E+2, 1_0.2_5", "0.001f 250f 10.25f"},
        {"\"\\n\\0\\\"\\d\\u00e9\\ud83d\\ude00\"", "\"\\10\\0\"\\dé😀\""},
        {"«\r\n a\"\\n\r\n», \"\"\"b\"\"\", 'c'", "\" a\"\\n\\10\" \"b\" ascii\"c\""},
        {"\"§ §0{5d}|§{.3f}{}\"(a, b)", "(template \"\"§0 \" \"§05d \"|\"§1.3f \"{}\" a b)"},
        {"format(\"\\u00a7\", a), \"§\"", "(template \"\"§0 a) \"§\""},
        {"tuple<int, f32>[1, 2], { \"k\": [true], }", "(iuncta<numerus f32> 1 2) (map \"k\" (list #true))"},
    };
    expect_values(*state, rows, COUNT_OF(rows));
}

static void statements_and_declarations(void **state)
{
    static const Row rows[] = {
        {"if A { f(B { }) } elif c then pass else { }",
         "(if A { (do (f [call (record named:B)])) } c { (pass) } else { })"},
        {"if a then assert b\nelse then pass", "(if a { (assert on b) } else { (pass) })"},
        {"do { } while a\ndo { }\nwhile b { }", "(do-while a { }) (block do { }) (while b { })"},
        {"return\nf\n(x)\n[1]", "(return) (do f) (do x) (do (list 1))"},
        {"throw e if a\nthrow e\nif a { }", "(throw e on a) (throw e) (if a { })"},
        {"for range 0‥n step 2 var i { i ++ }", "(for range (0 ‥ n per 2) var _ i { (⊕ i) })"},
        {"const [a, _, rest t] ← x from r var b as c",
         "(bind const _ positions a _ rest:t ← x) (bind var _ fields b:c ← r)"},
        {"match all a, b { case A const x, y and B as w { } case 1, _ then pass }",
         "(match all a b case [named:A x y] [named:B as w] { } case [1] [_] { (pass) })"},
        {"match a, b { case A const x, B const y { } default { } }",
         "(match a b case [named:A x] [named:B y] { } case { })"},
        {"match a, b { case A const x, B { } }", "(match a b case [named:A x] [named:B] { })"},
        {"fn f<T, size N>(mut T a, rest lf32 b as c, int d optional coalesce 1) → _ ⇥ string",
         "(fn f type:T size:N [mut named:T a] [rest lista<f32> c] [optional numerus d = 1] → _ ⇥ textus)"},
        {"class A extends B implements C { static int n = 1 vf32[4] v optional fn m() { } }",
         "(class A extends named:B named:C static[numerus n = 1] [optional vector<f32 4> v] m { })"},
        {"import from \"a/b\"\nimport from \"c\" public d as e\nimport { from = \"f\", all = g }",
         "(import a/b b b) (import c d e public) (import f * g)"},
        {"@ option v short \"v\" type bool global\n@ operand rest string p\nmain args a { }",
         "(main [@optio nomen=v brevis=\"v\" typus=bivalens ubique=#true] [@operandus ceteri=#true "
         "typus=textus nomen=p] _ args a { })"},
        {"@ radix backward \"g\"\n@ stored { name = not }\nfn f() { }",
         "(fn [@radix backward=\"g\"] [@stored name=not] f { })"},
    };
    expect_trees(*state, rows, COUNT_OF(rows));
}

static void names_win_over_keywords(void **state)
{
    static const Row rows[] = {
        {"const int int ← 1", "(bind const numerus int ← 1)"},
        {"print ← 1\ntest.x ← step\nor ⊕", "(do (print ← 1)) (do ((test [member x]) ← step)) (⊕ or)"},
        {"{ let read ← read\nprint read }\nprint read",
         "(block { (bind const _ read ← #read) (print read) }) (print #read)"},
        {"print format(1)\nfn format() { }", "(print (format [call 1])) (fn format { })"},
        {"let print ← x\nprint(1)\nprint[0] ← 2",
         "(bind const _ print ← x) (print 1) (do ((print [index 0]) ← 2))"},
        {"if a { }\nsin(x)\nfn sin() { }", "(if a { }) (do (sin [call x])) (fn sin { })"},
        {"var value v\nclass value { }", "(bind var named:value v) (class value)"},
        {"sit verum ← 0\nnota verum, true", "(bind const _ verum ← 0) (print verum #true)"},
    };
    expect_trees(*state, rows, COUNT_OF(rows));
}

static void keywords_decide_the_locale(void **state)
{
    static const Row rows[] = {
        {"", "en"},
        {"+++\nlocale = \"la\"\n+++\nf(x)", "la"},
        {"+++\nlocale = \"la\"\n+++\nmain { print 1 }", "en"},
        {"functio f() { }\nmain { print vacua }", "en"},
        {"incipit { f(value, size, line, step, name, test) }", "la"},
        {"入口 { 显示 1 }", "zh-Hans"},
        {"入口 { 註記 1 }", "zh-Hant"},
        {"+++\nlocale = 'zh-Hant'\n+++\n入口 { }", "zh-Hant"},
        {"bắtđầu { in 1 }", "vi"},
        {"ท\u0E4D\u0E32 { }", "th-TH"},
        {"بداية { اعرض قيمتي }", "ar"},
        {"आरंभ { दिखाओ मूल्य }", "hi"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const TreeFile *file = parse_text(*state, rows[i].source);
        assert_false(file->has_errors);
        assert_string_equal(locale_code(file->locale), rows[i].expected);
    }
}

static void a_new_locale_needs_only_its_file(void **state)
{
    Fixture *fixture = *state;
    const char *text = "# Esperanto\r\nkeyword\tnota\tmontru|presu\r\nmethod\tsumma\tsumo\r\n";
    assert_int_equal(vocabulary_add_locale(fixture->vocabulary, "eo", text, strlen(text)), 0);
    assert_string_equal(tree_of(fixture, "presu verum"), "(print #true)");
    MethodName found[METHOD_NAME_LIMIT];
    const Locale *locale = vocabulary_locale(fixture->vocabulary, "eo");
    assert_int_equal(locale_methods(locale, vocabulary_name(fixture->vocabulary, "sumo"), found), 1);
    assert_string_equal(found[0].english->text, "sum");
    text = "keyword\tnota\tx\nkeyword\tnoat\ty\n";
    assert_int_equal(vocabulary_add_locale(fixture->vocabulary, "xx", text, strlen(text)), 2);
}

static void names_are_equal_under_nfc(void **state)
{
    static const Row same[] = {{"\u1EC7", "e\u0323\u0302"},
                               {"\u1EC7", "e\u0302\u0323"},
                               {"\u0622", "\u0627\u0653"},
                               {"ก\u0E38\u0E48", "ก\u0E48\u0E38"},
                               {"li\u1EC7t_kê A { }", "lie\u0302\u0323t_kê A { }"},
                               {"a ≠ b", "a =\u0338 b"}};
    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_string_equal(tree_of(*state, same[i].source), tree_of(*state, same[i].expected));
    static const Row kept[] = {
        {"น้ำ, मूल्य, 数据", "น้ำ मूल्य 数据"}, {"ไม่, ไม้, ma, má", "ไม่ ไม้ ma má"}, {"\"e\u0301\"", "\"e\u0301\""}};
    expect_values(*state, kept, COUNT_OF(kept));
}

/* `expected` is the start of "LINE:COLUMN CODE text". */
static void expect_one_error(Fixture *fixture, Row row)
{
    assert_true(parse_text(fixture, row.source)->has_errors);
    if (fixture->diagnostics.errors.count != 1)
        fail_msg("%zu errors in:\n%.200s", fixture->diagnostics.errors.count, row.source);
    const Diagnostic *error = fixture->diagnostics.errors.items[0];
    Position place = source_position(error->span.source, error->span.start);
    const char *found =
        arena_format(fixture->arena, "%u:%u %s %s", place.line, place.column, error->code, error->text);
    if (strncmp(found, row.expected, strlen(row.expected)) != 0)
        fail_msg("expected \"%s\", found \"%s\"", row.expected, found);
}

static void one_mistake_gives_one_error(void **state)
{
    static const Row rows[] = {
        {"print 数据 \xFF\xFE", "1:10 E0101 the byte 0xFF"},
        {"\xEF\xBB\xBFprint 1\r\nprint $\r\n", "2:7 E0102"},
        {"# a \xE2\x80\xAE b\nprint 1", "1:5 E0103 the direction control U+202E"},
        {"print \"\xE2\x81\xA6\xE2\x80\xAC\"", "1:8 E0103 the direction control U+2066"},
        {"main {\n    f(\"a)\n    print 1\n}", "2:7 E0104"},
        {"main {\n    print «a\n}", "2:11 E0104"},
        {"+++\na = 1\nmain { }", "1:1 E0104"},
        {"main {\n    f(1, 2\n    print 1\n}", "2:10 E0110 expected `,` or `)` after `2`"},
        {"main {\n    let a ← 1 +\n    print 1\n}", "2:15 E0110 expected a value after `+`"},
        {"main {\n    if a\n        print 1\n    }\n    print 2\n}", "3:9 E0110 expected `{` or `then`"},
        {"main {\n    if a {\n        print 1\n    print 2\n}\nfn f() { }", "2:10 E0111"},
        {"fn f() {\n    print 1\n\nfn g() {\n}", "1:8 E0111"},
        {"main {\n}\n}\nfn f() { }", "3:1 E0111"},
        {"main {\n    if a b {\n    } else {\n    }\n}", "2:10 E0110"},
        {"@ public\nfn f(int) {\n    print 1\n}", "2:9 E0110 expected a name"},
        {"@ option\nmain {\n}", "1:3 E0110 expected a name"},
        {"class A {\n    int\n    int b\n}", "2:5 E0110 expected a name"},
        {"main { print 1 + }\nfn f() { }", "1:18 E0110"},
        {"incipit {\n    sit a ← 1\n    print a\n}", "3:5 E0113"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect_one_error(*state, rows[i]);
    assert_string_equal(tree_of(*state, "# \xE2\x80\xAE a \xE2\x80\xAC\npass"), "(pass)");
}

static void a_failed_statement_keeps_its_name(void **state)
{
    const TreeFile *file =
        parse_text(*state, "const int a ← )\nint b ← 1\ndef c() {\n}\nfn d(1) {\n}\ne ← )\npass");
    assert_string_equal(tree_text(*state, file), "(error a) (error b) (error c) (error d) (error) (pass)");
}

static const char *repeat(Fixture *fixture, const char *start, const char *opener, const char *middle,
                          const char *closer, size_t count)
{
    Buffer out = {.arena = fixture->arena};
    buffer_append_text(&out, start);
    for (size_t i = 0; i <= 2 * count; i++)
        buffer_append_text(&out, i < count ? opener : i == count ? middle : closer);
    return buffer_text(&out);
}

static void nesting_is_limited_and_length_is_not(void **state)
{
    static const char *const nests[][4] = {{"print ", "(", "1", ")"},
                                           {"print ", "[", "1", "]"},
                                           {"print ", "-", "1", ""},
                                           {"print ", "f(", "1", ")"},
                                           {"", "if a {\n", "", "}\n"},
                                           {"", "if a then ", "pass", ""},
                                           {"", "a ← ", "1", ""},
                                           {"print ", "a ? 1 : ", "1", ""},
                                           {"type T = ", "list<", "int", ">"},
                                           {"print ", "int a ∴ ", "1", ""},
                                           {"print ", "a ↦ int ⇥ ", "1", ""},
                                           {"type T = ", "() → ", "int", ""},
                                           {"print ", "0‥", "1", ""},
                                           {"", "fn f() {\n", "", "}\n"},
                                           {"print ", "A { a = ", "1", " }"}};
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(nests); i++) {
        const char *const *nest = nests[i];
        assert_false(
            parse_text(fixture, repeat(fixture, nest[0], nest[1], nest[2], nest[3], 256))->has_errors);
        assert_true(
            parse_text(fixture, repeat(fixture, nest[0], nest[1], nest[2], nest[3], 20000))->has_errors);
        assert_int_equal(fixture->diagnostics.errors.count, 1);
        assert_string_equal(fixture->diagnostics.errors.items[0]->code, "E0120");
    }
    static const char *const chains[][2] = {{"print 1", " + 1"},   {"print a", ".f(1)[0]"},
                                            {"print a", " ↦ int"}, {"if a { }", " elif a { }"},
                                            {"print a", ", a<b"},  {"type T = A", " ∪ A"}};
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        assert_false(
            parse_text(fixture, repeat(fixture, chains[i][0], chains[i][1], "", "", 20000))->has_errors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYNTAX_TEST(operators_bind_by_the_table),
        SYNTAX_TEST(ambiguities_go_the_documented_way),
        SYNTAX_TEST(literals_have_their_values),
        SYNTAX_TEST(statements_and_declarations),
        SYNTAX_TEST(names_win_over_keywords),
        SYNTAX_TEST(keywords_decide_the_locale),
        SYNTAX_TEST(a_new_locale_needs_only_its_file),
        SYNTAX_TEST(names_are_equal_under_nfc),
        SYNTAX_TEST(one_mistake_gives_one_error),
        SYNTAX_TEST(a_failed_statement_keeps_its_name),
        SYNTAX_TEST(nesting_is_limited_and_length_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
