/* Parsing a whole file: choosing its locale, and letting its declarations hide keywords.
 *
 * Which words stand in keyword position is only known after parsing, and parsing needs the locale. So locales
 * are ranked by a guess from the shape of lines, and the best one almost always parses. If it does not, a
 * runner-up is taken if it parses, and more of the keywords it read are its own than borrowed Latin. */
#include "syntax/parser.h"

#include <string.h>

#include "base/buffer.h"
#include "base/toml.h"
#include "syntax/parsing.h"
#include "syntax/upstream/sugar.h"

typedef struct Candidate {
    const Locale *locale;
    size_t leading_words; /* keywords that start a statement */
    size_t other_words;
    int preference;
} Candidate;

/* By a top-level `locale = "…"`. Nothing else in the front matter is read, so without that word it is not
 * parsed. */
static const Locale *declared_locale(Arena *arena, const Vocabulary *vocabulary, const Source *source,
                                     TreeText front_matter, Diagnostics *diagnostics)
{
    if (!front_matter.bytes || !strstr(front_matter.bytes, "locale"))
        return NULL;
    Span span = {source, source->line_starts[1], source->line_starts[1] + (uint32_t)front_matter.length};
    const TomlValue *code = toml_get(toml_parse(arena, span, diagnostics), "locale");
    if (!code || code->kind != TOML_TEXT)
        return NULL;
    const Locale *locale = vocabulary_locale(vocabulary, code->text);
    if (locale)
        return locale;
    Buffer choices = {.arena = arena};
    for (size_t i = 0; i < vocabulary_locale_count(vocabulary); i++)
        buffer_format(&choices, "%s`%s`", i ? ", " : "", locale_code(vocabulary_locale_at(vocabulary, i)));
    diagnostic_error(diagnostics, code->span,
                     MESSAGE(MESSAGE_SYNTAX_UNKNOWN_LOCALE, code->text, buffer_text(&choices)));
    return NULL;
}

static bool seems_to_lead(const Token *token)
{
    const Token *next = after(token);
    if (!token->starts_line && token[-1].kind != TOKEN_OPEN_BRACE && token[-1].kind != TOKEN_CLOSE_BRACE)
        return false;
    return !next->starts_line && (next->kind < TOKEN_OPEN_PAREN || next->kind == TOKEN_OPEN_BRACE ||
                                  (!next->touches && (token_opens(next->kind) || next->kind == TOKEN_MINUS)));
}

static bool ranks_above(const Candidate *candidate, const Candidate *other)
{
    if (candidate->leading_words != other->leading_words)
        return candidate->leading_words > other->leading_words;
    if (candidate->other_words != other->other_words)
        return candidate->other_words > other->other_words;
    return candidate->preference > other->preference;
}

/* All the locales, the likeliest first. */
static Candidate *rank_locales(Arena *arena, Vocabulary *vocabulary, const Tokens *tokens,
                               const Locale *declared, const Locale *preferred)
{
    /* Tally by name first: a file has few distinct words. */
    typedef struct Tally {
        const Name *name;
        size_t leading, other;
    } Tally;
    VECTOR(Tally) tallies = {0};
    uint32_t *positions = ARENA_ARRAY(arena, uint32_t, vocabulary_name_count(vocabulary));
    for (const Token *token = tokens->items; token->kind != TOKEN_END; token++) {
        if (token->kind != TOKEN_WORD || !name_is_word(token->name) ||
            (token->touches && token[-1].kind == TOKEN_PERIOD))
            continue;
        if (!positions[token->name->id]) {
            VECTOR_PUSH(arena, &tallies, (Tally){.name = token->name});
            positions[token->name->id] = (uint32_t)tallies.count;
        }
        Tally *tally = &tallies.items[positions[token->name->id] - 1];
        tally->leading += seems_to_lead(token);
        tally->other++;
    }

    const Locale *english = vocabulary_locale(vocabulary, "en");
    Candidate *ranked = ARENA_ARRAY(arena, Candidate, vocabulary_locale_count(vocabulary));
    for (size_t i = 0; i < vocabulary_locale_count(vocabulary); i++) {
        const Locale *locale = vocabulary_locale_at(vocabulary, i);
        Candidate candidate = {.locale = locale,
                               .preference = 4 * (locale == declared) + 2 * (locale == preferred) +
                                             (locale == english)};
        for (size_t j = 0; j < tallies.count; j++) {
            const Tally *tally = &tallies.items[j];
            if (!locale_owns(locale, tally->name))
                continue;
            candidate.other_words += tally->other;
            if (keyword_starts_statement(locale_keyword(locale, tally->name)) ||
                locale_term(locale, tally->name) == TERM_MUT)
                candidate.leading_words += tally->leading;
        }
        size_t place = i;
        for (; place && ranks_above(&candidate, &ranked[place - 1]); place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = candidate;
    }
    return ranked;
}

typedef struct Attempt {
    TreeFile *tree;
    Diagnostics diagnostics;
} Attempt;

/* `scope` holds names that are visible from the start; it comes back with all the top-level ones, if some
 * were needed before their declaration. */
static Attempt parse_once(Parser parser, const Tokens *tokens, DeclaredNames *scope)
{
    for (Token *token = parser.first; token <= parser.last; token++) {
        token->keyword = token->name ? (uint8_t)keyword_of(&parser, token) : KEYWORD_ABSENT;
        token->role = token->word = token->layout = token->precedence = 0;
    }
    Attempt attempt = {ARENA_NEW(parser.arena, TreeFile), {.arena = parser.diagnostics->arena}};
    parser.diagnostics = &attempt.diagnostics;
    parser.use_count = vocabulary_name_count(parser.vocabulary);
    parser.uses = ARENA_ARRAY(parser.arena, NameUse, parser.use_count);
    for (size_t i = 0; i < scope->count; i++)
        declare(&parser, scope->items[i].name, scope->items[i].space);

    TreeStatements statements = parse_top_level(&parser);
    refuse_named_hole(&parser);
    *attempt.tree = (TreeFile){.source = parser.source,
                               .locale = parser.locale,
                               .front_matter = tokens->front_matter,
                               .statements = without_test_sections(parser.arena, tokens, statements),
                               .has_errors = parser.mistake_count > 0,
                               .with_tests = statements,
                               .is_current = parser.is_current};
    for (size_t i = 0; i < parser.scope.count; i++) {
        Declared declared = parser.scope.items[i];
        const Name *name = declared.name.name;
        if (name->id < parser.use_count && parser.uses[name->id].was_missed[declared.space] &&
            (name_is_word(name) || ends_in_transpose(name)))
            *scope = parser.scope;
    }
    return attempt;
}

/* Top-level names are visible before their declaration, which takes a second pass if one is also a keyword.
 */
static Attempt parse_in(Parser parser, const Tokens *tokens, const Locale *locale)
{
    parser.locale = locale;
    DeclaredNames scope = {0};
    Attempt attempt = parse_once(parser, tokens, &scope);
    return scope.count ? parse_once(parser, tokens, &scope) : attempt;
}

static bool is_mostly_own_words(const Tokens *tokens, const Locale *locale)
{
    ptrdiff_t balance = 0;
    for (const Token *token = tokens->items; token->kind != TOKEN_END; token++)
        if (token->name &&
            (token->role == ROLE_KEYWORD || token->role == ROLE_BUILTIN || token->role == ROLE_ANNOTATION))
            balance += locale_owns(locale, token->name) ? 1 : -1;
    return balance >= 0;
}

static bool shares_line_with(const Diagnostics *lexical, const Diagnostic *error)
{
    const Source *source = error->span.source;
    uint32_t line = source_position(source, error->span.start).line;
    uint32_t end = line < source->line_count ? source->line_starts[line] : UINT32_MAX;
    for (size_t i = 0; i < lexical->errors.count; i++) {
        uint32_t start = lexical->errors.items[i]->span.start;
        if (start >= source->line_starts[line - 1] && start < end)
            return true;
    }
    return false;
}

ParsedFile parse_with_tokens(Arena *arena, Vocabulary *vocabulary, const Source *source,
                             const Locale *preferred, Diagnostics *diagnostics)
{
    Diagnostics lexical = {.arena = diagnostics->arena};
    Tokens tokens = lex(arena, vocabulary, source, &lexical);
    const Locale *latin = vocabulary_locale_at(vocabulary, 0);
    const Locale *english = vocabulary_locale(vocabulary, "en");
    Parser parser = {.arena = arena,
                     .vocabulary = vocabulary,
                     .source = source,
                     .latin = latin,
                     .english = english ? english : latin,
                     .diagnostics = diagnostics,
                     .first = tokens.items,
                     .last = tokens.items + tokens.count - 1,
                     .token = tokens.items,
                     .unclosed_braces = tokens.unclosed_braces,
                     .has_extra_brace = tokens.has_extra_brace};

    const Locale *declared = declared_locale(arena, vocabulary, source, tokens.front_matter, &lexical);
    const Candidate *ranked = rank_locales(arena, vocabulary, &tokens, declared, preferred);
    Attempt attempt = parse_in(parser, &tokens, ranked[0].locale);
    bool has_stale_marks = false; /* each attempt marks the tokens anew, and the last one was not kept */
    for (size_t i = 1; attempt.tree->has_errors && i < vocabulary_locale_count(vocabulary); i++) {
        if (!ranked[i].other_words || (!ranked[i].leading_words && ranked[0].leading_words))
            continue;
        Attempt other = parse_in(parser, &tokens, ranked[i].locale);
        has_stale_marks = other.tree->has_errors || !is_mostly_own_words(&tokens, ranked[i].locale);
        if (!has_stale_marks)
            attempt = other;
    }
    if (has_stale_marks)
        attempt = parse_in(parser, &tokens, ranked[0].locale);

    for (size_t i = 0; i < lexical.errors.count; i++)
        VECTOR_PUSH(diagnostics->arena, &diagnostics->errors, lexical.errors.items[i]);
    for (size_t i = 0; i < attempt.diagnostics.errors.count; i++)
        if (!shares_line_with(&lexical, attempt.diagnostics.errors.items[i]))
            VECTOR_PUSH(diagnostics->arena, &diagnostics->errors, attempt.diagnostics.errors.items[i]);
    attempt.tree->has_errors |= lexical.errors.count > 0;
    return (ParsedFile){attempt.tree, tokens};
}

TreeFile *parse_file(Arena *arena, Vocabulary *vocabulary, const Source *source, const Locale *preferred,
                     Diagnostics *diagnostics)
{
    return parse_with_tokens(arena, vocabulary, source, preferred, diagnostics).tree;
}
