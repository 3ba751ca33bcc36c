/* Guesses at what was meant by text that does not parse: a misspelt keyword, or another language's habit. */
#include <string.h>

#include "syntax/parsing.h"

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
