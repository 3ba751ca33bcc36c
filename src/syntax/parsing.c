/* The parser's tools: reading tokens, and reporting those that do not fit. */
#include "syntax/parsing.h"

#include "syntax/upstream/sugar.h"

Span span_from(const Parser *parser, const Token *first)
{
    return (Span){parser->source, first->start, parser->token > first ? parser->token[-1].end : first->end};
}

const char *token_text(const Parser *parser, const Token *token)
{
    enum { LONGEST = 40 };
    const char *text = parser->source->text + token->start;
    uint32_t length = 0;
    uint32_t characters = 0;
    while (token->start + length < token->end && text[length] != '\n' && text[length] != '\r' &&
           ((text[length] & 0xC0) == 0x80 || characters++ < LONGEST))
        length++;
    return arena_format(parser->arena, "%.*s%s", (int)length, text,
                        token->start + length < token->end ? "…" : "");
}

const char *spell(const Parser *parser, Keyword keyword)
{
    return locale_spell_keyword(parser->locale, keyword);
}

Token *after_brackets(const Parser *parser, const Token *opener)
{
    return opener->partner ? parser->first + opener->partner + 1 : parser->last;
}

/* ---- Reports ---- */

Diagnostic *report(Parser *parser, Span span, Message message)
{
    if (parser->has_failed || parser->mistake_count++ >= SYNTAX_ERROR_LIMIT)
        return NULL;
    parser->reported_until = span.end;
    return diagnostic_error(parser->diagnostics, span, message);
}

static void fail_silently(Parser *parser)
{
    if (parser->has_failed)
        return;
    parser->has_failed = true;
    parser->failed_at = parser->token;
    parser->token = parser->last;
    parser->mistake_count++;
}

/* Whether a mistake nearby on this line, the lexer's or ours, is the likely cause of a failure here. */
static bool is_already_explained(const Parser *parser)
{
    const Token *token = parser->token;
    while (token->kind != TOKEN_INVALID && !after(token)->starts_line)
        token = after(token);
    if (token->kind == TOKEN_INVALID)
        return true;
    for (token = parser->token; !token->starts_line;)
        token--;
    return parser->reported_until > token->start;
}

Diagnostic *fail(Parser *parser, Span span, Message message)
{
    Diagnostic *error = NULL;
    bool is_at_end = parser->token == parser->last;
    if (!parser->has_failed && parser->mistake_count < SYNTAX_ERROR_LIMIT && !is_already_explained(parser) &&
        !(is_at_end && parser->has_lost_the_end) && !report_left_out(parser))
        error = diagnostic_error(parser->diagnostics, span, message);
    parser->has_lost_the_end |= is_at_end && !parser->has_failed;
    fail_silently(parser);
    return error;
}

Diagnostic *fail_expected(Parser *parser, Message wanted)
{
    if (parser->has_failed)
        return NULL;
    Token *found = parser->token;
    const char *text = message_text(parser->arena, wanted);
    Diagnostic *error;
    /* What is missing at the end of a line is shown there, not at whatever comes next. */
    if (found->starts_line && found > parser->first &&
        (found->kind == TOKEN_END || found->indent <= found[-1].indent)) {
        error = fail(parser, span_of(parser, found - 1),
                     MESSAGE(MESSAGE_SYNTAX_EXPECTED_AFTER, text, token_text(parser, found - 1)));
    } else {
        error = fail(parser, span_of(parser, found),
                     MESSAGE(MESSAGE_SYNTAX_EXPECTED, text, token_text(parser, found)));
        suggest_for_habit(parser, error);
    }
    return error;
}

void fail_unsupported(Parser *parser, MessageId feature)
{
    Token *word = advance_as(parser, ROLE_KEYWORD, parser->token->keyword);
    parser->token = word;
    fail(parser, span_of(parser, word),
         MESSAGE(MESSAGE_SYNTAX_UNSUPPORTED, token_text(parser, word),
                 message_text(parser->arena, MESSAGE(feature))));
}

void suggest(Parser *parser, Diagnostic *error, Message message)
{
    if (error)
        diagnostic_help(parser->diagnostics, error, message);
}

void point_at(Parser *parser, Diagnostic *error, const Token *token, Message message)
{
    if (error)
        diagnostic_label(parser->diagnostics, error, span_of(parser, token), message);
}

void descend(Parser *parser)
{
    /* The two spare levels are the entry's block and the expression that a statement always has. */
    if (++parser->depth <= TREE_NESTING_LIMIT + 2 || parser->has_failed)
        return;
    if (!parser->has_lost_the_end)
        fail(parser, span_of(parser, parser->token),
             MESSAGE(MESSAGE_SYNTAX_TOO_DEEP, arena_format(parser->arena, "%d", TREE_NESTING_LIMIT)));
    parser->has_lost_the_end = true;
    fail_silently(parser);
}

void ascend(Parser *parser)
{
    parser->depth--;
}

/* ---- Tokens ---- */

Token *expect(Parser *parser, TokenKind kind)
{
    if (!at(parser, kind))
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_TOKEN, token_spelling(kind, false)));
    return advance(parser);
}

Token *advance_as(Parser *parser, Role role, unsigned word)
{
    Token *token = advance(parser);
    token->role = (uint8_t)role;
    token->word = (uint8_t)word;
    return token;
}

bool accept_keyword(Parser *parser, Keyword keyword)
{
    if (parser->token->keyword != keyword)
        return false;
    advance_as(parser, ROLE_KEYWORD, keyword);
    return true;
}

bool accept_keyword_on_line(Parser *parser, Keyword keyword)
{
    return !parser->token->starts_line && accept_keyword(parser, keyword);
}

void expect_keyword(Parser *parser, Keyword keyword)
{
    if (!accept_keyword(parser, keyword))
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_TOKEN, spell(parser, keyword)));
}

TreeName expect_name(Parser *parser)
{
    if (!at(parser, TOKEN_WORD))
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_NAME));
    const Token *token = advance(parser);
    return (TreeName){token->name, span_of(parser, token)};
}

TreeName expect_name_or_wildcard(Parser *parser)
{
    return at(parser, TOKEN_WILDCARD) ? (TreeName){NULL, span_of(parser, advance(parser))}
                                      : expect_name(parser);
}

List open_list(Parser *parser, TokenKind opener, TokenKind closer)
{
    List list = {.opener = expect(parser, opener), .closer = closer, .outside = parser->restrictions};
    parser->restrictions = (Restrictions){.is_map_value = list.outside.is_map_value};
    return list;
}

bool next_item(Parser *parser, List *list)
{
    bool is_separated = !list->has_items || accept(parser, TOKEN_COMMA);
    list->has_items = true;
    if (is_separated && !at(parser, list->closer) && !parser->has_failed)
        return true;
    if (!accept(parser, list->closer) && !parser->has_failed) {
        Diagnostic *error = fail_expected(
            parser, MESSAGE(MESSAGE_SYNTAX_WANT_EITHER, ",", token_spelling(list->closer, false)));
        point_at(parser, error, list->opener, MESSAGE(MESSAGE_SYNTAX_OPENED_HERE));
    }
    parser->restrictions = list->outside;
    return false;
}
