/* Going on after a mistake, so that it gives one error. Indentation means nothing to the grammar, but it
 * shows where the author thought a statement or a block ends, so recovery trusts it. */
#include <string.h>

#include "syntax/parsing.h"

Body open_body(Parser *parser)
{
    Body body = {.outside = parser->restrictions, .mistakes_before = parser->mistake_count};
    parser->restrictions = (Restrictions){0};
    body.opener = expect(parser, TOKEN_OPEN_BRACE);
    body.opener->layout |= LAYOUT_BLOCK;
    return body;
}

/* In a file that lacks a `}`: whether the next line is indented as if this body had ended. */
static bool seems_to_have_ended(const Parser *parser, const Body *body)
{
    const Token *token = parser->token;
    const Token *first = after(body->opener);
    if (!parser->unclosed_braces || !token->starts_line ||
        (first->starts_line && first->indent <= body->opener->indent))
        return false;
    return token->indent + (token->kind == TOKEN_CLOSE_BRACE) <= body->opener->indent;
}

bool next_in_body(Parser *parser, Body *body)
{
    Token *token = parser->token;
    if (parser->has_failed) {
        /* Only the opener can have failed: items recover. */
    } else if (token->kind == TOKEN_END || seems_to_have_ended(parser, body)) {
        if (token->kind == TOKEN_END && (parser->has_lost_the_end || token[-1].kind == TOKEN_INVALID))
            parser->mistake_count++;
        else
            report(parser, span_of(parser, body->opener), MESSAGE(MESSAGE_SYNTAX_UNCLOSED_BRACE));
        parser->has_lost_the_end |= token->kind == TOKEN_END;
        parser->unclosed_braces -= parser->unclosed_braces != 0;
    } else if (token->kind == TOKEN_CLOSE_BRACE) {
        advance(parser)->layout |= LAYOUT_BLOCK;
    } else {
        token->layout |= LAYOUT_NEW_LINE;
        body->item = token;
        return true;
    }
    parser->restrictions = body->outside;
    return false;
}

static bool continues_statement(const Token *token)
{
    return token->keyword == KEYWORD_ELSE || token->keyword == KEYWORD_ELIF ||
           token->keyword == KEYWORD_CATCH || token->kind == TOKEN_CLOSE_PAREN ||
           token->kind == TOKEN_CLOSE_BRACKET || token->kind == TOKEN_OPEN_BRACE;
}

/* Whether a `}` that pairs with nothing in a failed item ends the body around it, and is not the item's own.
 */
static bool ends_body(const Parser *parser, const Token *opener, const Token *item, const Token *brace)
{
    if (!opener)
        return false;
    bool has_own_line = item->starts_line && item->indent > opener->indent;
    return !parser->has_extra_brace || !has_own_line || brace->indent < item->indent;
}

/* Where to go on after a `{` in a failed item. */
static Token *skip_braces(Parser *parser, const Token *item, Token *brace)
{
    if (!parser->unclosed_braces || (brace->partner && parser->first[brace->partner].indent >= item->indent))
        return after_brackets(parser, brace);
    parser->unclosed_braces--;
    return after(brace);
}

bool recover(Parser *parser, const Token *opener, const Token *item)
{
    if (!parser->has_failed)
        return false;
    Token *token = (Token *)item;
    bool awaits_declaration = item->kind == TOKEN_AT; /* which goes with its annotation */
    for (; token != parser->last;
         token = token->kind == TOKEN_OPEN_BRACE ? skip_braces(parser, item, token) : after(token)) {
        bool is_past = token > item && token >= parser->failed_at;
        if (token->kind == TOKEN_CLOSE_BRACE) {
            if (is_past && ends_body(parser, opener, item, token))
                break;
        } else if (token->starts_line && token->indent <= item->indent && !continues_statement(token)) {
            if (is_past && !awaits_declaration)
                break;
            awaits_declaration &= token->kind == TOKEN_AT;
        }
    }
    parser->has_lost_the_end |= token == parser->last;
    parser->token = token;
    parser->has_failed = false;
    return true;
}

/* ---- Suggestions ---- */

/* Whether one inserted, dropped, changed or swapped byte separates two words. */
static bool is_one_slip_from(const char *written, const char *word)
{
    while (*written && *written == *word) {
        written++;
        word++;
    }
    if (!*written || !*word)
        return strlen(written) + strlen(word) == 1;
    return !strcmp(written + 1, word) || !strcmp(written, word + 1) || !strcmp(written + 1, word + 1) ||
           (written[0] == word[1] && written[1] == word[0] && !strcmp(written + 2, word + 2));
}

static Keyword keyword_meant(const Parser *parser, const Name *name)
{
    static const struct {
        const char *word;
        Keyword keyword;
    } habits[] = {{"def", KEYWORD_FUNCTION},  {"func", KEYWORD_FUNCTION}, {"function", KEYWORD_FUNCTION},
                  {"struct", KEYWORD_CLASS},  {"try", KEYWORD_DO},        {"raise", KEYWORD_THROW},
                  {"use", KEYWORD_IMPORT},    {"elsif", KEYWORD_ELIF},    {"elseif", KEYWORD_ELIF},
                  {"println", KEYWORD_PRINT}, {"val", KEYWORD_LET}};
    for (size_t i = 0; i < vocabulary_locale_count(parser->vocabulary); i++) {
        Keyword keyword = locale_keyword(vocabulary_locale_at(parser->vocabulary, i), name);
        if (keyword_starts_statement(keyword))
            return keyword;
    }
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (!strcmp(habits[i].word, name->text))
            return habits[i].keyword;
    for (Keyword keyword = KEYWORD_ABSENT + 1; name->length > 2 && keyword < KEYWORD_COUNT; keyword++)
        if (keyword_starts_statement(keyword) && is_one_slip_from(name->text, spell(parser, keyword)))
            return keyword;
    return KEYWORD_ABSENT;
}

void fail_unknown_statement(Parser *parser, Token *word)
{
    Keyword meant = starts_builtin_type(parser, word) ? KEYWORD_ABSENT : keyword_meant(parser, word->name);
    const Token *name = skip_type(parser, word);
    bool is_declaration = name && name->kind == TOKEN_WORD &&
                          (after(name)->kind == TOKEN_ASSIGN || after(name)->kind == TOKEN_EQUALS);
    Diagnostic *error = fail(parser, span_of(parser, word),
                             MESSAGE(MESSAGE_SYNTAX_UNKNOWN_STATEMENT, token_text(parser, word)));
    if (meant)
        suggest(parser, error,
                MESSAGE(MESSAGE_SYNTAX_KEYWORD_MEANT, spell(parser, meant), locale_code(parser->locale)));
    else if (is_declaration)
        suggest(
            parser, error,
            MESSAGE(MESSAGE_SYNTAX_DECLARE_WITH, spell(parser, KEYWORD_CONST), spell(parser, KEYWORD_VAR)));
}

/* `x[1:3]`, `x[:, 0]`, `x[1‥]` and `x[‥3]`. */
static bool is_foreign_slice(const Token *token)
{
    if (token->starts_line)
        return false;
    bool starts_index = token[-1].kind == TOKEN_OPEN_BRACKET || token[-1].kind == TOKEN_COMMA;
    if (token->kind == TOKEN_COLON)
        return starts_index || (!token[-1].starts_line && token[-2].kind == TOKEN_OPEN_BRACKET);
    return (token->kind == TOKEN_RANGE && starts_index) ||
           (token[-1].kind == TOKEN_RANGE &&
            (token->kind == TOKEN_CLOSE_BRACKET || token->kind == TOKEN_COMMA));
}

void suggest_for_habit(Parser *parser, Diagnostic *error)
{
    const Token *token = parser->failed_at;
    const Token *next = after(token);
    TokenKind before = token->touches ? token[-1].kind : TOKEN_END;
    if (token->kind == TOKEN_EQUALS && before >= TOKEN_PLUS && before <= TOKEN_PERCENT)
        suggest(parser, error, MESSAGE(MESSAGE_SYNTAX_NO_COMPOUND, token_spelling(before, false)));
    else if (token->kind == TOKEN_STAR && before == TOKEN_STAR)
        suggest(parser, error, MESSAGE(MESSAGE_SYNTAX_USE_POWER));
    else if (token->kind == TOKEN_BANG && !token->touches)
        suggest(parser, error, MESSAGE(MESSAGE_SYNTAX_WRITE, spell(parser, KEYWORD_NOT)));
    else if (token->kind == TOKEN_BYTES && token->end == token->start + 2)
        suggest(parser, error, MESSAGE(MESSAGE_SYNTAX_WRITE, spell(parser, KEYWORD_OR)));
    else if (is_foreign_slice(token))
        suggest(parser, error, MESSAGE(MESSAGE_SYNTAX_SLICE_FORM));
    else if (token->kind == TOKEN_UNION)
        suggest(parser, error, MESSAGE(MESSAGE_SYNTAX_USE_BIT_OR));
    else if (token->kind == TOKEN_AT && !token->starts_line)
        suggest(parser, error, MESSAGE(MESSAGE_SYNTAX_USE_PRODUCT));
    else if ((token->kind == TOKEN_PERIOD && next->kind == TOKEN_INTEGER) ||
             (before == TOKEN_PERIOD && token[-1].touches && token[-2].kind == TOKEN_INTEGER))
        suggest(parser, error, MESSAGE(MESSAGE_SYNTAX_DIGITS_AROUND_POINT));
    else if (token->kind == TOKEN_COLON && !token->starts_line && token[-1].kind == TOKEN_WORD &&
             next->kind == TOKEN_WORD && starts_builtin_type(parser, next))
        suggest(parser, error,
                MESSAGE(MESSAGE_SYNTAX_TYPE_FIRST, token_text(parser, next), token_text(parser, token - 1)));
}
