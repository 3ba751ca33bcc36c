/* Operators, by precedence climbing. Operators of one precedence are gathered in one node by a loop, as are
 * suffixes, so the depth of the recursion and of the tree follows nesting and not length. */
#include "syntax/parsing.h"
#include "syntax/upstream/sugar.h"

typedef enum Precedence {
    PRECEDENCE_NONE,
    PRECEDENCE_CONDITIONAL,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_EQUALITY,
    PRECEDENCE_ORDER,
    PRECEDENCE_FORMAT,
    PRECEDENCE_BIT_OR,
    PRECEDENCE_BIT_XOR,
    PRECEDENCE_BIT_AND,
    PRECEDENCE_SHIFT,
    PRECEDENCE_RANGE,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_COALESCE,
    PRECEDENCE_UNARY,
} Precedence;

typedef struct Infix {
    Precedence precedence;
    TreeOperator operation; /* unused for a range and for `¶` */
} Infix;

static const Infix symbol_operators[TOKEN_KIND_COUNT] = {
    [TOKEN_EQUAL] = {PRECEDENCE_EQUALITY, TREE_EQUAL},
    [TOKEN_NOT_EQUAL] = {PRECEDENCE_EQUALITY, TREE_NOT_EQUAL},
    [TOKEN_NUMERIC_EQUAL] = {PRECEDENCE_EQUALITY, TREE_NUMERIC_EQUAL},
    [TOKEN_NUMERIC_NOT_EQUAL] = {PRECEDENCE_EQUALITY, TREE_NUMERIC_NOT_EQUAL},
    [TOKEN_LESS] = {PRECEDENCE_ORDER, TREE_LESS},
    [TOKEN_PRECEDES] = {PRECEDENCE_ORDER, TREE_LESS},
    [TOKEN_GREATER] = {PRECEDENCE_ORDER, TREE_GREATER},
    [TOKEN_SUCCEEDS] = {PRECEDENCE_ORDER, TREE_GREATER},
    [TOKEN_LESS_EQUAL] = {PRECEDENCE_ORDER, TREE_LESS_EQUAL},
    [TOKEN_GREATER_EQUAL] = {PRECEDENCE_ORDER, TREE_GREATER_EQUAL},
    [TOKEN_BIT_OR] = {PRECEDENCE_BIT_OR, TREE_BIT_OR},
    [TOKEN_BIT_XOR] = {PRECEDENCE_BIT_XOR, TREE_BIT_XOR},
    [TOKEN_BIT_AND] = {PRECEDENCE_BIT_AND, TREE_BIT_AND},
    [TOKEN_SHIFT_LEFT] = {PRECEDENCE_SHIFT, TREE_SHIFT_LEFT},
    [TOKEN_SHIFT_RIGHT] = {PRECEDENCE_SHIFT, TREE_SHIFT_RIGHT},
    [TOKEN_RANGE] = {.precedence = PRECEDENCE_RANGE},
    [TOKEN_RANGE_INCLUSIVE] = {.precedence = PRECEDENCE_RANGE},
    [TOKEN_PLUS] = {PRECEDENCE_SUM, TREE_ADD},
    [TOKEN_MINUS] = {PRECEDENCE_SUM, TREE_SUBTRACT},
    [TOKEN_STAR] = {PRECEDENCE_PRODUCT, TREE_MULTIPLY},
    [TOKEN_SLASH] = {PRECEDENCE_PRODUCT, TREE_DIVIDE},
    [TOKEN_PERCENT] = {PRECEDENCE_PRODUCT, TREE_REMAINDER},
    [TOKEN_DOT] = {PRECEDENCE_PRODUCT, TREE_DOT},
    [TOKEN_CROSS] = {PRECEDENCE_PRODUCT, TREE_CROSS},
    [TOKEN_OUTER] = {PRECEDENCE_PRODUCT, TREE_OUTER},
    [TOKEN_HADAMARD] = {PRECEDENCE_PRODUCT, TREE_HADAMARD},
    [TOKEN_NOT_IDENTICAL] = {PRECEDENCE_EQUALITY, TREE_NOT_EQUAL},
    [TOKEN_CONGRUENT] = {PRECEDENCE_EQUALITY, TREE_CONGRUENT},
    [TOKEN_NOT_CONGRUENT] = {PRECEDENCE_EQUALITY, TREE_NOT_CONGRUENT},
    [TOKEN_MEMBER] = {PRECEDENCE_ORDER, TREE_BETWEEN},
    [TOKEN_NOT_MEMBER] = {PRECEDENCE_ORDER, TREE_NOT_MEMBER},
    [TOKEN_GREATEST] = {PRECEDENCE_SUM, TREE_GREATEST},
    [TOKEN_LEAST] = {PRECEDENCE_SUM, TREE_LEAST},
    [TOKEN_TRUE_DIVIDE] = {PRECEDENCE_PRODUCT, TREE_TRUE_DIVIDE},
    [TOKEN_HADAMARD_DIVIDE] = {PRECEDENCE_PRODUCT, TREE_DIVIDE},
    [TOKEN_FORMAT] = {.precedence = PRECEDENCE_FORMAT},
};

static const Infix keyword_operators[KEYWORD_COUNT] = {
    [KEYWORD_OR] = {PRECEDENCE_OR, TREE_OR},
    [KEYWORD_AND] = {PRECEDENCE_AND, TREE_AND},
    [KEYWORD_IS] = {PRECEDENCE_EQUALITY, TREE_IS},
    [KEYWORD_NOT] = {PRECEDENCE_EQUALITY, TREE_IS_NOT},
    [KEYWORD_WITHIN] = {PRECEDENCE_ORDER, TREE_WITHIN},
    [KEYWORD_BETWEEN] = {PRECEDENCE_ORDER, TREE_BETWEEN},
    [KEYWORD_BEFORE] = {.precedence = PRECEDENCE_RANGE},
    [KEYWORD_UNTIL] = {.precedence = PRECEDENCE_RANGE},
    [KEYWORD_COALESCE] = {PRECEDENCE_COALESCE, TREE_COALESCE},
};

static TreeExpression *parse_binary(Parser *parser, Precedence loosest);
static TreeExpression *parse_conversions(Parser *parser, const Token *first, TreeExpression *operand);

TreeExpression *new_expression(Parser *parser, TreeExpressionKind kind, Span span)
{
    TreeExpression *expression = ARENA_NEW(parser->arena, TreeExpression);
    expression->kind = kind;
    expression->span = span;
    return expression;
}

bool starts_literal(Parser *parser, const Token *token)
{
    Keyword keyword = operand_keyword(parser, token);
    return (token->kind >= TOKEN_INTEGER && token->kind <= TOKEN_BYTES) || token->kind == TOKEN_MINUS ||
           token->kind == TOKEN_ENDLESS || keyword == KEYWORD_NULL || keyword == KEYWORD_TRUE ||
           keyword == KEYWORD_FALSE;
}

/* The keyword that would continue an expression here; none if the word begins the next statement. */
static Keyword continuing_keyword(Parser *parser, const Token *token)
{
    bool touches_bracket = after(token)->touches && token_opens(after(token)->kind);
    return token->starts_line || !touches_bracket ? leading_keyword(parser, token) : token->keyword;
}

static Infix infix_at(Parser *parser, const Token *token)
{
    const Token *next = after(token);
    if (token->kind == TOKEN_GREATER && next->kind == TOKEN_GREATER && next->touches)
        return symbol_operators[TOKEN_SHIFT_RIGHT];
    if (token->kind != TOKEN_WORD)
        return symbol_operators[token->kind];
    if (!keyword_operators[token->keyword].precedence ||
        (token->keyword == KEYWORD_COALESCE && parser->restrictions.is_reduced) ||
        (token->keyword == KEYWORD_NOT && next->keyword != KEYWORD_IS))
        return keyword_operators[KEYWORD_ABSENT];
    return keyword_operators[continuing_keyword(parser, token)];
}

bool starts_infix(Parser *parser, const Token *token)
{
    return infix_at(parser, token).precedence;
}

/* ---- Suffixes ---- */

TreeExpression *parse_element(Parser *parser)
{
    const Token *first = parser->token;
    TokenKind next = after(first)->kind;
    if (operand_keyword(parser, first) != KEYWORD_SPREAD || next == TOKEN_COMMA || token_closes(next))
        return parse_expression(parser);
    advance_as(parser, ROLE_KEYWORD, KEYWORD_SPREAD);
    TreeExpression *operand = parse_expression(parser);
    TreeExpression *spread = new_expression(parser, TREE_SPREAD, span_from(parser, first));
    spread->operand = operand;
    return spread;
}

TreeExpressions parse_elements(Parser *parser, TokenKind opener, TokenKind closer)
{
    TreeExpressions elements = {0};
    for (List list = open_list(parser, opener, closer); next_item(parser, &list);)
        VECTOR_PUSH(parser->arena, &elements, parse_element(parser));
    return elements;
}

/* Gives `operand` as a TREE_POSTFIX that ends in `suffix`. Suffixes outside parentheses start a new one. */
static TreeExpression *add_suffix(Parser *parser, const Token *first, TreeExpression *operand,
                                  TreeSuffix suffix)
{
    TreeExpression *chain = operand;
    if (operand->kind != TREE_POSTFIX || operand->span.start != first->start) {
        chain = new_expression(parser, TREE_POSTFIX, operand->span);
        chain->postfix.base = operand;
        /* Most chains have one suffix, and a suffix is large. */
        chain->postfix.suffixes.items = ARENA_NEW(parser->arena, TreeSuffix);
        chain->postfix.suffixes.capacity = 1;
    }
    VECTOR_PUSH(parser->arena, &chain->postfix.suffixes, suffix);
    chain->span = span_from(parser, first);
    return chain;
}

static bool starts_call(Parser *parser, Token *token)
{
    if (token->kind == TOKEN_LESS && token[-1].kind == TOKEN_WORD)
        token = skip_type_arguments(parser, token);
    return token && token->kind == TOKEN_OPEN_PAREN && !token->starts_line;
}

static void parse_call(Parser *parser, TreeSuffix *suffix)
{
    suffix->types = parse_type_arguments(parser);
    parser->token->layout |= LAYOUT_TIGHT_BEFORE;
    for (List list = open_list(parser, TOKEN_OPEN_PAREN, TOKEN_CLOSE_PAREN); next_item(parser, &list);) {
        Term marker = accept_marker(parser, true);
        VECTOR_PUSH(parser->arena, &suffix->arguments, parse_element(parser));
        VECTOR_LAST(&suffix->arguments)->marker = marker;
    }
}

static void parse_gradient(Parser *parser, const TreeExpression *operand, TreeSuffix *suffix)
{
    Token *glyph = advance(parser);
    glyph->layout |= LAYOUT_TIGHT_BEFORE;
    TreeSuffixKind before =
        operand->kind == TREE_POSTFIX ? VECTOR_LAST(&operand->postfix.suffixes).kind : TREE_SUFFIX_MEMBER;
    if (before != TREE_SUFFIX_CALL && before != TREE_SUFFIX_METHOD)
        fail(parser, span_of(parser, glyph), MESSAGE(MESSAGE_SYNTAX_GRADIENT_OF_NO_CALL));
    suffix->kind = TREE_SUFFIX_GRADIENT;
    if (!at(parser, TOKEN_OPEN_BRACKET) || parser->token->starts_line)
        return;
    parser->token->layout |= LAYOUT_TIGHT_BEFORE | LAYOUT_RIGID;
    if (after(parser->token)->kind == TOKEN_CLOSE_BRACKET) {
        advance(parser);
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_NAME));
    }
    for (List list = open_list(parser, TOKEN_OPEN_BRACKET, TOKEN_CLOSE_BRACKET); next_item(parser, &list);) {
        TreeName name;
        if (operand_keyword(parser, parser->token) == KEYWORD_SELF) {
            name.span = span_of(parser, advance_as(parser, ROLE_KEYWORD, KEYWORD_SELF));
            name.name =
                vocabulary_name(parser->vocabulary, locale_spell_keyword(parser->latin, KEYWORD_SELF));
        } else {
            parser->token->role = ROLE_TYPE_NAME;
            name = expect_name(parser);
        }
        VECTOR_PUSH(parser->arena, &suffix->selected, name);
        if (at(parser, TOKEN_PERIOD) || at(parser, TOKEN_OPEN_BRACKET))
            suggest(parser, fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_EITHER, ",", "]")),
                    MESSAGE(MESSAGE_SYNTAX_SELECT_A_NAME));
    }
}

/* Reads the `?` or `!` of `?.`, `![` and their kind. */
static TreeAccess parse_access(Parser *parser)
{
    Token *mark = parser->token;
    const Token *next = after(mark);
    bool is_bracket = next->kind == TOKEN_OPEN_BRACKET || next->kind == TOKEN_OPEN_PAREN;
    if ((mark->kind != TOKEN_QUESTION && mark->kind != TOKEN_BANG) || !next->touches ||
        !(next->kind == TOKEN_PERIOD || (is_bracket && mark->touches)))
        return TREE_ACCESS_PLAIN;
    advance(parser)->layout |= LAYOUT_TIGHT_BEFORE | LAYOUT_TIGHT_AFTER;
    return mark->kind == TOKEN_QUESTION ? TREE_ACCESS_OPTIONAL : TREE_ACCESS_ASSERTED;
}

static TreeExpression *parse_postfix(Parser *parser)
{
    const Token *first = parser->token;
    TreeExpression *operand = parse_primary(parser);
    for (;;) {
        if (at(parser, TOKEN_TRANSPOSE)) {
            advance(parser)->layout |= LAYOUT_TIGHT_BEFORE;
            operand =
                add_suffix(parser, first, operand, method_suffix(parser, "transpose", parser->token - 1));
            continue;
        }
        const Token *start = parser->token;
        TreeAccess access = parse_access(parser);
        Token *token = parser->token;
        bool is_index = token->kind == TOKEN_OPEN_BRACKET && !token->starts_line;
        if (!is_index && token->kind != TOKEN_PERIOD && token->kind != TOKEN_GRADIENT &&
            !starts_call(parser, token))
            return operand;

        TreeSuffix suffix = {.kind = TREE_SUFFIX_CALL, .access = access};
        if (is_index) {
            token->layout |= LAYOUT_TIGHT_BEFORE | LAYOUT_RIGID;
            suffix.kind = TREE_SUFFIX_INDEX;
            suffix.arguments = parse_elements(parser, TOKEN_OPEN_BRACKET, TOKEN_CLOSE_BRACKET);
        } else if (accept(parser, TOKEN_PERIOD)) {
            suffix.kind = TREE_SUFFIX_MEMBER;
            suffix.name = expect_name(parser);
            if (starts_call(parser, parser->token)) {
                suffix.kind = TREE_SUFFIX_METHOD;
                after(token)->role = ROLE_METHOD;
                if (!parse_edge(parser, &suffix))
                    parse_call(parser, &suffix);
            }
        } else if (token->kind == TOKEN_GRADIENT) {
            parse_gradient(parser, operand, &suffix);
        } else {
            parse_call(parser, &suffix);
        }
        suffix.span = span_from(parser, start);
        operand = add_suffix(parser, first, operand, suffix);
    }
}

/* ---- Ranges and conversions ---- */

static Token *advance_operator(Parser *parser, Precedence precedence)
{
    Token *token = parser->token;
    token->precedence = (uint8_t)precedence;
    return token->kind == TOKEN_WORD ? advance_as(parser, ROLE_KEYWORD, token->keyword) : advance(parser);
}

/* From the range's operator on; the end and the step are operands as tight as `loosest`. */
static TreeExpression *parse_range(Parser *parser, const Token *first, TreeExpression *start,
                                   Precedence loosest)
{
    Token *glyph = advance_operator(parser, PRECEDENCE_NONE);
    if (glyph->kind != TOKEN_WORD)
        glyph->layout |= LAYOUT_TIGHT_BEFORE | LAYOUT_TIGHT_AFTER;
    TreeExpression *range = new_expression(parser, TREE_RANGE, start->span);
    range->range.start = start;
    range->range.is_inclusive = glyph->kind == TOKEN_RANGE_INCLUSIVE || glyph->keyword == KEYWORD_UNTIL;
    Restrictions outside = parser->restrictions;
    parser->restrictions.is_range_end = true;
    descend(parser);
    range->range.end = parse_binary(parser, loosest);
    if (continuing_keyword(parser, parser->token) == KEYWORD_STEP && accept_keyword(parser, KEYWORD_STEP))
        range->range.step = parse_binary(parser, loosest);
    ascend(parser);
    parser->restrictions = outside;
    range->span = span_from(parser, first);
    return range;
}

/* Whether the target of a `↦` is a range to clamp to, and not a type. */
static bool starts_clamp(Parser *parser, Token *token)
{
    if (token->kind == TOKEN_INTEGER || token->kind == TOKEN_FLOAT || token->kind == TOKEN_MINUS)
        return true;
    const Token *next = starts_builtin_type(parser, token) ? NULL : skip_type(parser, token);
    return next && infix_at(parser, next).precedence == PRECEDENCE_RANGE &&
           (token->kind != TOKEN_WORD || !is_in_scope(parser, token->name, NAMESPACE_TYPES));
}

static TreeExpression *parse_clamp(Parser *parser)
{
    const Token *first = parser->token;
    TreeExpression *start = parse_nested_unary(parser);
    if (infix_at(parser, parser->token).precedence != PRECEDENCE_RANGE)
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_EITHER, "‥", "…"));
    return parse_range(parser, first, start, PRECEDENCE_UNARY);
}

static TreeExpression *parse_conversions(Parser *parser, const Token *first, TreeExpression *operand)
{
    unsigned outer_depth = parser->depth;
    operand = parse_recovery(parser, first, operand);
    while (at(parser, TOKEN_ASCRIBE) || at(parser, TOKEN_CONVERT)) {
        Token *glyph = parser->token;
        bool converts = glyph->kind == TOKEN_CONVERT;
        bool clamps = converts && starts_clamp(parser, after(glyph));
        if (parser->restrictions.is_range_end && converts &&
            (clamps || starts_collection_type(parser, after(glyph))))
            break;
        advance(parser);
        TreeSuffix suffix = {.kind = converts ? TREE_SUFFIX_CONVERT : TREE_SUFFIX_ASCRIBE};
        if (clamps) {
            suffix.kind = TREE_SUFFIX_CLAMP;
            VECTOR_PUSH(parser->arena, &suffix.arguments, parse_clamp(parser));
        } else {
            suffix.type = parse_type(parser);
        }
        const char *rounding = suffix.kind == TREE_SUFFIX_CONVERT ? parse_via(parser, &suffix.type) : NULL;
        if (rounding) {
            descend(parser); /* it nests, as a suffix does not */
            operand = prelude_call(parser, rounding, span_from(parser, first), operand);
        }
        if (suffix.kind == TREE_SUFFIX_CONVERT && accept_fallback(parser))
            suffix.fallback = parse_nested_unary(parser);
        suffix.span = span_from(parser, glyph);
        operand = add_suffix(parser, first, operand, suffix);
        if (at(parser, TOKEN_PERIOD))
            fail(parser, span_of(parser, parser->token), MESSAGE(MESSAGE_SYNTAX_MEMBER_OF_TYPE));
    }
    parser->depth = outer_depth;
    return operand;
}

/* ---- Prefix and infix operators ---- */

TreeExpression *parse_unary(Parser *parser)
{
    Token *first = parser->token;
    if (first->kind >= TOKEN_SQUARE_ROOT && first->kind <= TOKEN_FOURTH_ROOT)
        return parse_root(parser);
    TreeOperator operation = first->kind == TOKEN_MINUS ? TREE_NEGATE : TREE_BIT_NOT;
    if (first->kind == TOKEN_MINUS || first->kind == TOKEN_BIT_NOT) {
        advance(parser)->layout |= LAYOUT_TIGHT_AFTER;
    } else if (operand_keyword(parser, first) == KEYWORD_NOT) {
        operation = TREE_NOT;
        advance_as(parser, ROLE_KEYWORD, KEYWORD_NOT);
    } else {
        return parse_conversions(parser, first, parse_postfix(parser));
    }
    TreeExpression *operand = parse_nested_unary(parser);
    TreeExpression *unary = new_expression(parser, TREE_UNARY, span_from(parser, first));
    unary->unary.operation = operation;
    unary->unary.operand = operand;
    return unary;
}

TreeExpression *parse_nested_unary(Parser *parser)
{
    descend(parser);
    TreeExpression *operand = parse_unary(parser);
    ascend(parser);
    return operand;
}

static TreeLink parse_link(Parser *parser, Infix infix)
{
    Token *glyph = advance_operator(parser, infix.precedence);
    if (infix.operation == TREE_IS_NOT) {
        expect_keyword(parser, KEYWORD_IS);
    } else if (infix.operation == TREE_SHIFT_RIGHT && glyph->kind == TOKEN_GREATER) {
        glyph->role = ROLE_SHIFT;
        advance_as(parser, ROLE_MERGED, 0);
    }
    TreeLink link = {.operation = infix.operation, .span = span_from(parser, glyph)};
    Token *first = parser->token;
    if (infix.operation == TREE_IS || infix.operation == TREE_IS_NOT) {
        if (first->keyword == KEYWORD_NOT && after(first)->kind == TOKEN_WORD && !after(first)->starts_line &&
            operand_keyword(parser, first))
            suggest(
                parser, fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_TYPE)),
                MESSAGE(MESSAGE_SYNTAX_NOT_BEFORE_IS, spell(parser, KEYWORD_NOT), spell(parser, KEYWORD_IS)));
        if (!starts_literal(parser, first) || after(first)->kind == TOKEN_UNION) {
            link.type = parse_type(parser);
            return link;
        }
    }
    link.right = parse_binary(parser, infix.precedence + 1);
    if (glyph->kind == TOKEN_MEMBER && link.right->kind == TREE_RANGE)
        link.operation = TREE_WITHIN;
    if (infix.operation == TREE_COALESCE && infix_at(parser, parser->token).precedence == PRECEDENCE_RANGE)
        link.right = parse_range(parser, first, link.right, PRECEDENCE_UNARY);
    return link;
}

static TreeExpression *parse_binary(Parser *parser, Precedence loosest)
{
    const Token *first = parser->token;
    TreeExpression *left = parse_unary(parser);
    unsigned outer_depth = parser->depth;
    Precedence previous = PRECEDENCE_UNARY;
    for (Infix infix = infix_at(parser, parser->token); infix.precedence >= loosest;
         infix = infix_at(parser, parser->token)) {
        /* Each node is looser than the last, except after a range or a type, which can repeat. */
        if (infix.precedence >= previous)
            descend(parser);
        previous = infix.precedence;
        if (infix.precedence == PRECEDENCE_RANGE) {
            left = parse_conversions(parser, first, parse_range(parser, first, left, PRECEDENCE_SUM));
            continue;
        }
        if (infix.precedence == PRECEDENCE_FORMAT) {
            advance_operator(parser, infix.precedence);
            left = parse_specification(parser, first, left);
            continue;
        }
        TreeExpression *chain = new_expression(parser, TREE_BINARY, left->span);
        chain->binary.first = left;
        for (; infix.precedence == previous; infix = infix_at(parser, parser->token))
            VECTOR_PUSH(parser->arena, &chain->binary.links, parse_link(parser, infix));
        chain->span = span_from(parser, first);
        left = chain;
    }
    parser->depth = outer_depth;
    return left;
}

TreeExpression *parse_sum(Parser *parser)
{
    return parse_binary(parser, PRECEDENCE_SUM);
}

TreeExpression *parse_disjunction(Parser *parser)
{
    return parse_binary(parser, PRECEDENCE_OR);
}

static TreeExpression *parse_conditional(Parser *parser)
{
    const Token *first = parser->token;
    TreeExpression *condition = parse_disjunction(parser);
    bool has_check = at(parser, TOKEN_CHECK);
    bool has_words = parser->token->keyword == KEYWORD_YIELDS && continuing_keyword(parser, parser->token);
    if (!has_words && !has_check && !at(parser, TOKEN_QUESTION))
        return condition;
    advance_operator(parser, PRECEDENCE_CONDITIONAL);
    TreeExpression *choice = new_expression(parser, TREE_CONDITIONAL, condition->span);
    choice->conditional.condition = condition;
    choice->conditional.allows_mask = has_check;
    choice->conditional.when_true = parse_expression(parser);
    parser->token->precedence = PRECEDENCE_CONDITIONAL;
    if (has_words)
        expect_keyword(parser, KEYWORD_ELSE);
    else
        expect(parser, has_check ? TOKEN_BALLOT : TOKEN_COLON);
    descend(parser);
    choice->conditional.when_false = parse_conditional(parser);
    ascend(parser);
    choice->span = span_from(parser, first);
    return choice;
}

TreeExpression *parse_expression(Parser *parser)
{
    const Token *first = parser->token;
    descend(parser);
    Term marker = accept_marker(parser, false);
    TreeExpression *result = parse_conditional(parser);
    if (marker)
        result->marker = marker;
    const Token *glyph = parser->token;
    if (glyph->kind == TOKEN_EQUALS) {
        /* At the start of a statement it is meant to assign; anywhere else, most likely to compare. */
        bool assigns =
            (first->layout & LAYOUT_NEW_LINE) ||
            (first > parser->first && first[-1].role == ROLE_KEYWORD && first[-1].word == KEYWORD_THEN);
        Diagnostic *error = fail(parser, span_of(parser, glyph), MESSAGE(MESSAGE_SYNTAX_EQUALS));
        suggest(parser, error, MESSAGE(assigns ? MESSAGE_SYNTAX_ASSIGN_WITH : MESSAGE_SYNTAX_COMPARE_WITH));
    } else if (glyph->kind == TOKEN_ASSIGN || glyph->kind == TOKEN_ASSIGN_CONVERTED ||
               glyph->kind == TOKEN_WRITE_INTO) {
        advance(parser);
        TreeExpression *assignment = new_expression(parser, TREE_ASSIGN, result->span);
        assignment->assign.target = result;
        assignment->assign.writes_into = glyph->kind == TOKEN_WRITE_INTO;
        assignment->assign.converts = glyph->kind == TOKEN_ASSIGN_CONVERTED;
        assignment->assign.value = parse_expression(parser);
        if (assignment->assign.converts && accept_fallback(parser))
            assignment->assign.fallback = parse_unary(parser);
        assignment->span = span_from(parser, first);
        result = assignment;
    }
    ascend(parser);
    return result;
}

TreeExpression *parse_head(Parser *parser)
{
    Restrictions outside = parser->restrictions;
    parser->restrictions.is_head = true;
    TreeExpression *head = parse_expression(parser);
    parser->restrictions = outside;
    return head;
}
