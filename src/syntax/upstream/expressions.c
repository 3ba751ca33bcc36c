/* The expressions of Faber 1.19, but for its infix operators, which are rows of `parse_expression.c`. */
#include <math.h>
#include <string.h>

#include "syntax/upstream/sugar.h"

TreeExpression *prelude_call(Parser *parser, const char *name, Span span, TreeExpression *argument)
{
    TreeExpression *call = new_expression(parser, TREE_PRELUDE_CALL, span);
    call->prelude_call.name = name;
    VECTOR_PUSH(parser->arena, &call->prelude_call.arguments, argument);
    return call;
}

TreeSuffix method_suffix(Parser *parser, const char *name, const Token *glyph)
{
    return (TreeSuffix){.kind = TREE_SUFFIX_METHOD,
                        .span = span_from(parser, glyph),
                        .name = {vocabulary_name(parser->vocabulary, name), span_of(parser, glyph)}};
}

static TreeExpression *with_suffix(Parser *parser, const Token *first, TreeExpression *base,
                                   TreeSuffix suffix)
{
    TreeExpression *chain = new_expression(parser, TREE_POSTFIX, span_from(parser, first));
    chain->postfix.base = base;
    VECTOR_PUSH(parser->arena, &chain->postfix.suffixes, suffix);
    return chain;
}

/* As for a keyword, the English word stands in where a name hides the Latin one. */
static Term term_or_stand_in(Parser *parser, const Token *word, Namespace space)
{
    Term english = term_of(parser, word) ? TERM_ABSENT : locale_term(parser->english, word->name);
    bool stands_in =
        english &&
        is_in_scope(parser, vocabulary_name(parser->vocabulary, locale_spell_term(parser->latin, english)),
                    space);
    return stands_in ? english : term_of(parser, word);
}

/* ---- Markers ---- */

/* Whether what follows `word` can only be the value that it marks. */
static bool is_followed_by_value(Parser *parser, const Token *word)
{
    const Token *next = after(word);
    if (next->starts_line)
        return false;
    if (next->kind >= TOKEN_INTEGER && next->kind <= TOKEN_BYTES)
        return true;
    bool is_name = is_in_scope(parser, word->name, NAMESPACE_VALUES);
    if (next->kind == TOKEN_MINUS)
        return !is_name && term_of(parser, word) == TERM_AXIS;
    TokenKind later = after(next)->kind;
    if (next->kind != TOKEN_WORD || later == TOKEN_THEREFORE || later == TOKEN_ARROW ||
        later == TOKEN_FAILURE || later == TOKEN_ASSIGN)
        return false;
    if (!next->keyword || next->keyword == KEYWORD_SELF)
        return true;
    return is_in_scope(parser, next->name, NAMESPACE_VALUES)
               ? !is_name || after(next)->starts_line || later == TOKEN_COMMA || token_closes(later)
               : !is_name && !starts_infix(parser, next);
}

Term accept_marker(Parser *parser, bool is_argument)
{
    const Token *word = parser->token;
    Term term = word->keyword == KEYWORD_MUT ? TERM_MUT : term_of(parser, word);
    bool is_marker = term == TERM_COPY || term == TERM_OWN || word->keyword == KEYWORD_REF ||
                     (is_argument && (term == TERM_MUT || term == TERM_AXIS));
    if (!is_marker || parser->restrictions.is_head || !is_followed_by_value(parser, word))
        return TERM_ABSENT;
    if (term == TERM_MUT)
        advance_as(parser, ROLE_KEYWORD, KEYWORD_MUT);
    else if (!accept_keyword(parser, KEYWORD_REF))
        accept_term(parser, term);
    return term;
}

/* ---- Operands ---- */

static TreeExpression *float_literal(Parser *parser, const Token *token, float value)
{
    TreeExpression *literal = new_expression(parser, TREE_FLOAT, span_of(parser, token));
    literal->number.real = literal->number.single = value;
    return literal;
}

TreeExpression *parse_infinity(Parser *parser)
{
    return float_literal(parser, advance(parser), INFINITY);
}

static TreeExpression *parse_transposed_name(Parser *parser)
{
    Token *word = parser->token;
    TreeExpression *name = parse_name(parser);
    name->name = vocabulary_intern(parser->vocabulary, word->name->text, word->name->length - strlen("ᵀ"));
    word->role = ROLE_TRANSPOSED;
    return with_suffix(parser, word, name, method_suffix(parser, "transpose", word));
}

static bool starts_zeros(Parser *parser, Token *word)
{
    const Token *brace = starts_collection_type(parser, word) ? skip_type(parser, word) : NULL;
    return brace && brace->kind == TOKEN_OPEN_BRACE && !brace->starts_line &&
           after(brace)->kind == TOKEN_CLOSE_BRACE && !is_in_scope(parser, word->name, NAMESPACE_VALUES);
}

static TreeExpression *parse_zeros(Parser *parser)
{
    const Token *first = parser->token;
    TreeSuffix ascription = {.kind = TREE_SUFFIX_ASCRIBE, .type = parse_type(parser)};
    expect(parser, TOKEN_OPEN_BRACE)->layout |= LAYOUT_TIGHT_AFTER;
    expect(parser, TOKEN_CLOSE_BRACE);
    ascription.span = span_from(parser, first);
    return with_suffix(parser, first, new_expression(parser, TREE_EMPTY, ascription.span), ascription);
}

TreeExpression *parse_new_operand(Parser *parser)
{
    Token *word = parser->token;
    Term term = term_or_stand_in(parser, word, NAMESPACE_VALUES);
    if (term_of(parser, word) == TERM_REDUCE && term_of(parser, after(word)) == TERM_VIA &&
        after(after(word))->kind == TOKEN_WORD)
        return parse_reduction(parser);
    if (term_of(parser, after(word)) == TERM_VIA &&
        (!strcmp(word->name->text, "scan") || !strcmp(word->name->text, "sort")))
        fail_left_out(parser, word, MESSAGE_FEATURE_SCANS);
    if (starts_zeros(parser, word))
        return parse_zeros(parser);
    bool could_be_type =
        after(word)->kind == TOKEN_OPEN_BRACE && !parser->restrictions.is_head && !after(word)->starts_line;
    if ((term != TERM_NOT_A_NUMBER && !ends_in_transpose(word->name)) || could_be_type ||
        is_in_scope(parser, word->name, NAMESPACE_VALUES))
        return NULL;
    if (term != TERM_NOT_A_NUMBER)
        return parse_transposed_name(parser);
    TreeExpression *literal = float_literal(parser, advance_as(parser, ROLE_TERM, term), NAN);
    literal->new_word = word->name;
    return literal;
}

TreeExpression *parse_root(Parser *parser)
{
    const Token *glyph = advance(parser);
    TreeExpression *operand = parse_nested_unary(parser);
    TreeSuffix method = method_suffix(parser, glyph->kind == TOKEN_CUBE_ROOT ? "cbrt" : "sqrt", glyph);
    TreeExpression *root = with_suffix(parser, glyph, operand, method);
    if (glyph->kind == TOKEN_FOURTH_ROOT)
        VECTOR_PUSH(parser->arena, &root->postfix.suffixes, method);
    return root;
}

TreeExpression *parse_rounding(Parser *parser)
{
    Token *opener = advance(parser);
    opener->layout |= LAYOUT_TIGHT_AFTER;
    Restrictions outside = parser->restrictions;
    parser->restrictions = (Restrictions){0};
    TreeExpression *value = parse_expression(parser);
    parser->restrictions = outside;
    bool opens_floor = opener->kind == TOKEN_OPEN_FLOOR;
    bool is_floor = opens_floor && !at(parser, TOKEN_CLOSE_CEILING);
    expect(parser, is_floor ? TOKEN_CLOSE_FLOOR : TOKEN_CLOSE_CEILING)->layout |= LAYOUT_TIGHT_BEFORE;
    Span span = span_from(parser, opener);
    value = prelude_call(parser,
                         is_floor      ? "rounded_down"
                         : opens_floor ? "rounded_to_even"
                                       : "rounded_up",
                         span, value);
    return prelude_call(parser, "as_int", span, value);
}

/* ---- `¶` ---- */

static void add_text(Parser *parser, TreeExpression *call, const char *bytes, size_t length)
{
    TreeExpression *text = new_expression(parser, TREE_TEXT, call->span);
    text->text = (TreeText){arena_text(parser->arena, bytes, length), length};
    VECTOR_PUSH(parser->arena, &call->prelude_call.arguments, text);
}

/* Takes up to three digits off the front of `text` as the next argument, and gives their value. */
static unsigned add_count(Parser *parser, TreeExpression *call, const char **text)
{
    unsigned count = 0;
    for (int i = 0; i < 3 && **text >= '0' && **text <= '9'; i++)
        count = 10 * count + (unsigned)(*(*text)++ - '0');
    TreeExpression *number = new_expression(parser, TREE_INTEGER, call->span);
    number->number.integer = count;
    number->number.real = number->number.single = (float)count;
    VECTOR_PUSH(parser->arena, &call->prelude_call.arguments, number);
    return count;
}

/* Takes the first character of `text` as the next argument if it is among `choices`; else that is "". */
static char add_choice(Parser *parser, TreeExpression *call, const char **text, const char *choices)
{
    bool is_there = **text && strchr(choices, **text);
    add_text(parser, call, *text, is_there);
    return is_there ? *(*text)++ : 0;
}

/* `[[fill]<>^][+][0][width][.digits][x b o e]`, as the arguments of `show_specified`. */
TreeExpression *parse_specification(Parser *parser, const Token *first, TreeExpression *value)
{
    const Token *literal = parser->token;
    TreeText written = expect_text(parser);
    TreeExpression *call = prelude_call(parser, "show_specified", span_from(parser, first), value);
    const char *text = written.length ? written.bytes : "";
    const char *end = text + written.length;
    size_t fill = *text != 0;
    while (fill && (text[fill] & 0xC0) == 0x80)
        fill++;
    fill = text[fill] && strchr("<>^", text[fill]) ? fill : 0;
    add_text(parser, call, fill ? text : " ", fill ? fill : 1);
    text += fill;
    add_choice(parser, call, &text, "<>^");
    add_choice(parser, call, &text, "+");
    add_choice(parser, call, &text, "0");
    add_count(parser, call, &text);
    bool has_digits = text[0] == '.' && text[1] >= '0' && text[1] <= '9';
    text += has_digits;
    unsigned digits = add_count(parser, call, &text);
    bool has_exponent = add_choice(parser, call, &text, "xboe") == 'e';
    const char *of_floats = has_digits
                                ? arena_format(parser->arena, ".%u%c", digits, has_exponent ? 'e' : 'f')
                            : has_exponent ? "e"
                                           : "";
    add_text(parser, call, of_floats, strlen(of_floats));
    if (text != end)
        report(parser, span_of(parser, literal), MESSAGE(MESSAGE_MALFORMED_SPECIFICATION));
    return call;
}

/* ---- Suffixes ---- */

TreeExpression *parse_recovery(Parser *parser, const Token *first, TreeExpression *operand)
{
    bool may_fail = operand->kind == TREE_POSTFIX && parser->token[-1].kind == TOKEN_CLOSE_PAREN;
    if (!may_fail || !accept(parser, TOKEN_BOTTOM))
        return operand;
    TreeExpression *fallback = parse_nested_unary(parser);
    TreeExpression *recovery = new_expression(parser, TREE_RECOVERY, span_from(parser, first));
    recovery->recovery.attempt = operand;
    recovery->recovery.fallback = fallback;
    return recovery;
}

/* `int<type, Hex>`. */
static TreeType *with_base(Parser *parser, TreeType *type, TreeName base)
{
    TreeType *named = new_type(parser, TREE_TYPE_NAMED, base.span);
    VECTOR_PUSH(parser->arena, &named->path, base);
    TreeType *based = new_type(parser, TREE_TYPE_BUILTIN, type->span);
    based->builtin = BUILTIN_INT;
    VECTOR_PUSH(parser->arena, &based->arguments, type);
    VECTOR_PUSH(parser->arena, &based->arguments, named);
    return based;
}

const char *parse_via(Parser *parser, TreeType **type)
{
    static const struct {
        const char *word, *rounding;
    } modes[] = {{"Floor", "rounded_down"},
                 {"Ceil", "rounded_up"},
                 {"Trunc", "rounded_to_zero"},
                 {"HalfEven", "rounded_to_even"},
                 {"Hex", NULL},
                 {"Bin", NULL},
                 {"Oct", NULL}};
    const Token *word = after(parser->token);
    if (parser->token->starts_line || word->kind != TOKEN_WORD || !accept_term(parser, TERM_VIA))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (strcmp(word->name->text, modes[i].word) != 0)
            continue;
        TreeName mode = expect_name(parser);
        if (!modes[i].rounding)
            *type = with_base(parser, *type, mode);
        return modes[i].rounding;
    }
    fail_expected(parser, MESSAGE(MESSAGE_WANT_CONVERSION_MODE));
    return NULL;
}

bool parse_edge(Parser *parser, TreeSuffix *method)
{
    MethodName names[METHOD_NAME_LIMIT];
    const Token *word = after(parser->token);
    if (!at(parser, TOKEN_LESS) || word->kind != TOKEN_WORD ||
        !locale_methods(parser->locale, method->name.name, names) ||
        strcmp(names[0].latin->text, "limes") != 0 || is_in_scope(parser, word->name, NAMESPACE_TYPES))
        return false;
    Term term = term_or_stand_in(parser, word, NAMESPACE_TYPES);
    if (!strcmp(word->name->text, "reflect"))
        fail_left_out(parser, word, MESSAGE_FEATURE_REFLECTION);
    if (term != TERM_WRAP && term != TERM_CLAMP)
        return false;
    advance(parser)->layout |= LAYOUT_TIGHT_BEFORE | LAYOUT_TIGHT_AFTER;
    advance_as(parser, ROLE_TERM, term);
    expect(parser, TOKEN_GREATER)->layout |= LAYOUT_TIGHT_BEFORE;
    expect(parser, TOKEN_OPEN_PAREN)->layout |= LAYOUT_TIGHT_BEFORE;
    expect(parser, TOKEN_CLOSE_PAREN);
    method->name.name = vocabulary_name(parser->vocabulary, term == TERM_WRAP ? "edge_wrap" : "edge_clamp");
    return true;
}

void parse_copied_record(Parser *parser, TreeExpression *record)
{
    const Token *first = parser->token;
    if (parser->has_failed || first[-1].kind != TOKEN_CLOSE_BRACE ||
        !accept_keyword_on_line(parser, KEYWORD_FROM))
        return;
    TreeExpression *other = parse_nested_unary(parser);
    TreeExpression *spread = new_expression(parser, TREE_SPREAD, span_from(parser, first));
    spread->operand = other;
    VECTOR_PUSH(parser->arena, &record->record.fields, (TreeInitializer){{NULL, spread->span}, spread});
}
