/* Going on after a mistake, so that it gives one error. Indentation means nothing to the grammar, but it
 * shows where the author thought a statement or a block ends, so recovery trusts it. */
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
