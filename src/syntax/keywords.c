/* Telling keywords from names. No word is reserved: `test` starts a test in `test "sums" { … }`, and is a
 * name in `test ← 1`, or in `test(x)` once the program has declared it. So the parser tracks which names are
 * in scope, and asks here what a word means where it stands. */
#include "syntax/parsing.h"
#include "syntax/upstream/sugar.h"

void declare(Parser *parser, TreeName name, Namespace space)
{
    if (!name.name)
        return;
    VECTOR_PUSH(parser->arena, &parser->scope, (Declared){name, space});
    if (name.name->id < parser->use_count)
        parser->uses[name.name->id].declarations[space]++;
}

void leave_scope(Parser *parser, size_t outer_count)
{
    while (parser->scope.count > outer_count) {
        Declared declared = parser->scope.items[--parser->scope.count];
        if (declared.name.name->id < parser->use_count)
            parser->uses[declared.name.name->id].declarations[declared.space]--;
    }
}

bool is_in_scope(Parser *parser, const Name *name, Namespace space)
{
    if (name->id >= parser->use_count)
        return false;
    NameUse *use = &parser->uses[name->id];
    use->was_missed[space] |= !use->declarations[space];
    return use->declarations[space] != 0;
}

/* Where a name hides a Latin word, the English one stands in. Every keyword can then be written in every
 * locale, whatever the program calls its own things. */
static bool english_stands_in(Parser *parser, const char *latin, Namespace space)
{
    return is_in_scope(parser, vocabulary_name(parser->vocabulary, latin), space);
}

static bool keyword_starts_operand(Keyword keyword)
{
    switch (keyword) {
    case KEYWORD_TRUE:
    case KEYWORD_FALSE:
    case KEYWORD_NULL:
    case KEYWORD_EMPTY:
    case KEYWORD_SELF:
    case KEYWORD_NOT:
    case KEYWORD_SPREAD:
    case KEYWORD_VARIANT:
    case KEYWORD_LAMBDA:
    case KEYWORD_TUPLE:
    case KEYWORD_COMPTIME:
    case KEYWORD_FORMAT:
    case KEYWORD_READ:
    case KEYWORD_CALL:
    case KEYWORD_YIELD: return true;
    default: return false;
    }
}

Keyword operand_keyword(Parser *parser, const Token *token)
{
    if (token->kind != TOKEN_WORD || !name_is_word(token->name))
        return KEYWORD_ABSENT;
    Keyword keyword = token->keyword ? token->keyword : locale_keyword(parser->english, token->name);
    if (!keyword_starts_operand(keyword) || is_in_scope(parser, token->name, NAMESPACE_VALUES))
        return KEYWORD_ABSENT;
    if (!token->keyword &&
        !english_stands_in(parser, locale_spell_keyword(parser->latin, keyword), NAMESPACE_VALUES))
        return KEYWORD_ABSENT;
    return keyword;
}

Builtin type_builtin(Parser *parser, const Token *token)
{
    if (token->kind != TOKEN_WORD || !name_is_word(token->name))
        return BUILTIN_ABSENT;
    Builtin own = builtin_of(parser, token);
    Builtin builtin = own ? own : locale_builtin(parser->english, token->name);
    if (!builtin || is_in_scope(parser, token->name, NAMESPACE_TYPES))
        return BUILTIN_ABSENT;
    if (after(token)->kind == TOKEN_PERIOD && is_in_scope(parser, token->name, NAMESPACE_VALUES))
        return BUILTIN_ABSENT; /* a module */
    if (own && !locale_builtin(parser->locale, token->name) &&
        is_in_scope(parser, token->name, NAMESPACE_VALUES))
        return BUILTIN_ABSENT; /* a size that is named like one of the words of 1.19 */
    if (!own && !english_stands_in(parser, locale_spell_builtin(parser->latin, builtin), NAMESPACE_TYPES))
        return BUILTIN_ABSENT;
    return builtin;
}

static bool keyword_takes_expression(Keyword keyword)
{
    switch (keyword) {
    case KEYWORD_IF:
    case KEYWORD_ELIF:
    case KEYWORD_WHILE:
    case KEYWORD_SWITCH:
    case KEYWORD_MATCH:
    case KEYWORD_CASE:
    case KEYWORD_FROM:
    case KEYWORD_CONST:
    case KEYWORD_VAR:
    case KEYWORD_RETURN:
    case KEYWORD_PRINT:
    case KEYWORD_WRITE:
    case KEYWORD_DEBUG:
    case KEYWORD_WARN:
    case KEYWORD_ASSERT:
    case KEYWORD_REQUIRE:
    case KEYWORD_THROW:
    case KEYWORD_PANIC: return true;
    default: return false;
    }
}

bool keyword_starts_statement(Keyword keyword)
{
    switch (keyword) {
    case KEYWORD_IMPORT:
    case KEYWORD_FUNCTION:
    case KEYWORD_MAIN:
    case KEYWORD_TYPE:
    case KEYWORD_ENUM:
    case KEYWORD_UNION:
    case KEYWORD_INTERFACE:
    case KEYWORD_ABSTRACT:
    case KEYWORD_CLASS:
    case KEYWORD_LET:
    case KEYWORD_MUT:
    case KEYWORD_ELSE:
    case KEYWORD_DEFAULT:
    case KEYWORD_CATCH:
    case KEYWORD_DO:
    case KEYWORD_FOR:
    case KEYWORD_GUARD:
    case KEYWORD_WITH:
    case KEYWORD_BREAK:
    case KEYWORD_CONTINUE:
    case KEYWORD_PASS:
    case KEYWORD_TEST:
    case KEYWORD_DESCRIBE:
    case KEYWORD_SETUP:
    case KEYWORD_TEARDOWN:
    case KEYWORD_ASYNC_MAIN:
    case KEYWORD_ASYNC_SETUP:
    case KEYWORD_ASYNC_TEARDOWN:
    case KEYWORD_AWAIT:
    case KEYWORD_AWAIT_CONST:
    case KEYWORD_AWAIT_VAR:
    case KEYWORD_RETURN_AWAIT: return true;
    default: return keyword_takes_expression(keyword);
    }
}

static bool follows_place(const Token *token)
{
    switch (token->kind) {
    case TOKEN_ASSIGN:
    case TOKEN_ASSIGN_CONVERTED:
    case TOKEN_WRITE_INTO:
    case TOKEN_INCREMENT:
    case TOKEN_DECREMENT:
    case TOKEN_EQUALS: return true;
    case TOKEN_PERIOD: return after(token)->kind != TOKEN_INTEGER;
    case TOKEN_QUESTION:
    case TOKEN_BANG: return token->touches;
    default: return false;
    }
}

Keyword leading_keyword(Parser *parser, const Token *token)
{
    const Token *next = after(token);
    if (!token->keyword || follows_place(next))
        return KEYWORD_ABSENT;
    bool is_applied = next->touches && (next->kind == TOKEN_OPEN_PAREN || next->kind == TOKEN_OPEN_BRACKET ||
                                        next->kind == TOKEN_LESS);
    if (!is_applied || !is_in_scope(parser, token->name, NAMESPACE_VALUES))
        return token->keyword;

    /* `print(x)` prints, whatever is in scope; `test(x)` and `print[0] ← x` can only be about the name. */
    if (!keyword_takes_expression(token->keyword) || !locale_owns(parser->locale, token->name))
        return KEYWORD_ABSENT;
    bool is_indexed =
        next->kind == TOKEN_OPEN_BRACKET && token->keyword != KEYWORD_CONST && token->keyword != KEYWORD_VAR;
    while (next->kind == TOKEN_OPEN_BRACKET)
        next = after_brackets(parser, next);
    return next->kind == TOKEN_LESS || (is_indexed && follows_place(next)) ? KEYWORD_ABSENT : token->keyword;
}
