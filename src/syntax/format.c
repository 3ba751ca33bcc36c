/* The formatter works on tokens, which the parser has marked with what it took each one for. It spells them
 * in the target locale, lays them out, and parses the result, which must give every token the same mark.
 *
 * Where one differs, a name has collided with a word of the target locale, and there are two mends. A keyword
 * that a name hides is written in Latin, or else in English. A name that would start a statement as a keyword
 * goes in parentheses. If neither helps, the file is refused rather than changed. */
#include "syntax/format.h"

#include <string.h>
#include <strings.h>

#include "base/map.h"
#include "syntax/layout.h"
#include "syntax/parsing.h"
#include "syntax/upstream/sugar.h"

/* A mend can uncover another in the statement that it lets parse. */
enum { ROUND_LIMIT = 32, SPELLING_COUNT = 3 };

typedef struct Formatter {
    Arena *arena;
    Vocabulary *vocabulary;
    const Source *source;
    FormatOptions options;
    ParsedFile parsed;
    const Locale *spellers[SPELLING_COUNT]; /* the target, Latin, English */
    Map members;                            /* the names of the file's own functions and fields */
    bool imports_user_code;
    bool has_transpose_in_name; /* some name really ends in `ᵀ` */
    uint8_t *mends; /* by token: for a word, which speller; for a name, whether it has parentheses */
    Piece *pieces;
} Formatter;

static Piece piece_of(const char *text)
{
    return (Piece){.text = text, .length = strlen(text)};
}

static bool is_word(const Token *token)
{
    return token->role == ROLE_KEYWORD || token->role == ROLE_BUILTIN || token->role == ROLE_ANNOTATION ||
           token->role == ROLE_TERM;
}

/* ---- Spelling ---- */

/* The term that a keyword or a type is written as, if the file has Faber 1.19's spelling of it. Where the
 * locale has one word for both, the file's declarations decide. */
static Term new_spelling(const Formatter *formatter, const Token *token)
{
    const TreeFile *file = formatter->parsed.tree;
    Term term = locale_term(file->locale, token->name);
    bool is_old = token->role == ROLE_KEYWORD ? locale_keyword(file->locale, token->name) == token->word
                                              : locale_builtin(file->locale, token->name) == token->word;
    bool is_respelt = (token->role == ROLE_KEYWORD || token->role == ROLE_BUILTIN) && term <= TERM_WRAPPING;
    return is_respelt && (!is_old || file->is_current) ? term : TERM_ABSENT;
}

/* Whether `new_spelling` would take `locale`'s word for the term as the type's old one, when it is read
 * again. */
static bool reads_as_old(const Formatter *formatter, const Locale *locale, const Token *token, Term term)
{
    const Name *word = vocabulary_name(formatter->vocabulary, locale_spell_term(locale, term));
    return token->role == ROLE_BUILTIN && !formatter->parsed.tree->is_current &&
           locale_builtin(locale, word) == token->word;
}

static const char *spell_word(const Formatter *formatter, const Token *token, size_t mend)
{
    const Locale *locale =
        formatter->spellers[token->layout & LAYOUT_JSON ? SPELLING_COUNT - 1 - mend : mend];
    Term term = token->role == ROLE_TERM ? token->word : new_spelling(formatter, token);
    bool is_spent = mend + 1 == SPELLING_COUNT || (mend && locale == formatter->spellers[0]);
    if (term && (token->role == ROLE_TERM || !(is_spent || reads_as_old(formatter, locale, token, term))))
        return locale_spell_term(locale, term);
    if (token->role == ROLE_KEYWORD)
        return mend + 1 < SPELLING_COUNT ? locale_spell_keyword(locale, token->word)
                                         : locale_respell_keyword(locale, token->word);
    return token->role == ROLE_BUILTIN ? locale_spell_builtin(locale, token->word)
                                       : locale_spell_annotation(locale, token->word);
}

static bool covers(const MethodName *methods, size_t count, const MethodName *wanted, size_t wanted_count)
{
    size_t found = 0;
    for (size_t i = 0; i < wanted_count; i++)
        for (size_t j = 0; j < count; j++)
            found += methods[j].latin == wanted[i].latin;
    return found == wanted_count;
}

/* Without types, a name that could be a user's method must stay; every locale can still read it. */
static const Name *spell_method(const Formatter *formatter, const Name *name)
{
    const Locale *locale = formatter->parsed.tree->locale;
    if (formatter->spellers[0] == locale || formatter->imports_user_code ||
        map_get_pointer(&formatter->members, name))
        return name;
    MethodName meant[METHOD_NAME_LIMIT];
    size_t count = locale_methods(locale, name, meant);
    for (size_t i = 0; i < count; i++)
        if (name == meant[i].latin || name == meant[i].english)
            return name;
    for (size_t i = 0; i < count; i++) {
        MethodName read[METHOD_NAME_LIMIT];
        if (covers(read, locale_methods(formatter->spellers[0], meant[i].latin, read), meant, count))
            return meant[i].latin;
    }
    return name;
}

/* In ASCII a template's `§` is an escape. */
static Piece spell_template(const Formatter *formatter, Piece written)
{
    static const char escape[] = "\\u00a7";
    const char *from = formatter->options.ascii ? "§" : escape;
    Buffer out = {.arena = formatter->arena};
    for (size_t at = 0; at < written.length;) {
        bool is_hole = !strncasecmp(written.text + at, from, strlen(from));
        size_t length = is_hole ? strlen(from) : written.text[at] == '\\' ? 2 : 1;
        if (is_hole)
            buffer_append_text(&out, formatter->options.ascii ? escape : "§");
        else
            buffer_append(&out, written.text + at, length);
        at += length;
    }
    return (Piece){.text = out.bytes, .length = out.length};
}

/* `«…»` or `"""…"""`, unless the text holds what would close it early. */
static Piece spell_block_text(const Formatter *formatter, Piece written)
{
    size_t quote_length = written.text[0] == '"' ? 3 : strlen("«");
    const char *inside =
        arena_text(formatter->arena, written.text + quote_length, written.length - 2 * quote_length);
    bool ascii = formatter->options.ascii;
    if (strstr(inside, ascii ? "\"\"\"" : "»"))
        return written;
    return piece_of(arena_format(formatter->arena, ascii ? "\"\"\"%s\"\"\"" : "«%s»", inside));
}

/* Whether a `\T` becomes the last letter of the name before it, which it can if nothing has that longer name.
 */
static bool joins_name(const Formatter *formatter, const Token *token)
{
    if (token->kind != TOKEN_TRANSPOSE || formatter->options.ascii || token[-1].role != ROLE_VALUE ||
        formatter->has_transpose_in_name)
        return false;
    return !formatter->mends[token - 1 - formatter->parsed.tokens.items];
}

static const char *spell_symbol(const Formatter *formatter, const Token *token)
{
    bool ascii = formatter->options.ascii;
    if (token->kind == TOKEN_TRANSPOSE && !joins_name(formatter, token))
        ascii |= token[-1].kind != TOKEN_CLOSE_PAREN && token[-1].kind != TOKEN_CLOSE_BRACKET;
    const char *symbol = token_spelling(token->role == ROLE_SHIFT ? TOKEN_SHIFT_RIGHT : token->kind, ascii);
    bool needs_space = ascii && (token->kind == TOKEN_OPEN_FLOOR || token->kind == TOKEN_OPEN_CEILING);
    return needs_space ? arena_format(formatter->arena, "%s ", symbol) : symbol;
}

static Piece spell_token(const Formatter *formatter, const Token *token, size_t mend)
{
    Piece written = {.text = formatter->source->text + token->start, .length = token->end - token->start};
    if (is_word(token))
        return piece_of(spell_word(formatter, token, mend));
    if (token->role == ROLE_METHOD)
        return piece_of(spell_method(formatter, token->name)->text);
    if (token->role == ROLE_MERGED)
        return piece_of("");
    if (token->role == ROLE_TRANSPOSED && formatter->options.ascii)
        return piece_of(arena_format(formatter->arena, "%.*s%s", (int)(token->name->length - strlen("ᵀ")),
                                     token->name->text, token_spelling(TOKEN_TRANSPOSE, true)));
    if (token->name)
        return piece_of(mend ? arena_format(formatter->arena, "(%s)", token->name->text) : token->name->text);
    if (token->kind == TOKEN_TEXT && token->role == ROLE_TEMPLATE)
        return spell_template(formatter, written);
    if (token->kind == TOKEN_BLOCK_TEXT)
        return spell_block_text(formatter, written);
    const char *symbol = spell_symbol(formatter, token);
    return symbol ? piece_of(symbol) : written;
}

/* ---- Checking the result ---- */

static TokenKind meaning_of(const Token *token)
{
    if (token->role == ROLE_SHIFT)
        return TOKEN_SHIFT_RIGHT;
    return token->kind == TOKEN_PRECEDES   ? TOKEN_LESS
           : token->kind == TOKEN_SUCCEEDS ? TOKEN_GREATER
                                           : token->kind;
}

static Role role_of(const Token *token)
{
    return token->role == ROLE_TRANSPOSED ? ROLE_VALUE : token->role;
}

static bool is_read_alike(const Token *token, const Token *reread, bool has_parentheses)
{
    return meaning_of(token) == meaning_of(reread) &&
           (role_of(token) == role_of(reread) || meaning_of(token) == TOKEN_SHIFT_RIGHT) &&
           token->word == reread->word && token->precedence == reread->precedence &&
           (has_parentheses || token->layout == reread->layout);
}

/* Gives the first token that is read differently in `reread`, or NULL, and mends all that it can. */
static const Token *compare_and_mend(Formatter *formatter, const Tokens *reread, bool *has_mended)
{
    const Token *first_difference = NULL;
    const Token *in_statement = NULL; /* the first difference since the statement began */
    const Token *other = reread->items;
    for (size_t i = 0; i + 1 < formatter->parsed.tokens.count; i++) {
        const Token *token = &formatter->parsed.tokens.items[i];
        uint8_t *mend = &formatter->mends[i];
        bool has_parentheses = token->role == ROLE_VALUE && *mend;
        while (other->kind != TOKEN_END && other->start < formatter->pieces[i].offset + has_parentheses)
            other++;
        if (token->layout & LAYOUT_NEW_LINE)
            in_statement = NULL;
        if (token->role == ROLE_MERGED || joins_name(formatter, token) ||
            is_read_alike(token, other, has_parentheses))
            continue;
        first_difference = first_difference ? first_difference : token;
        in_statement = in_statement ? in_statement : token;
        /* Any other difference may only be a result of that one. */
        if (token->name != in_statement->name || token->role != in_statement->role)
            continue;
        bool is_hidden = is_word(token) && (other->role == ROLE_VALUE || other->role == ROLE_TYPE_NAME ||
                                            first_difference == token);
        bool is_captured =
            token->role == ROLE_VALUE && (other->role == ROLE_KEYWORD || first_difference == token);
        if ((is_hidden && *mend + 1 < SPELLING_COUNT) || (is_captured && !*mend)) {
            (*mend)++;
            *has_mended = true;
        }
    }
    return first_difference;
}

static void note_user_names(Formatter *formatter)
{
    for (const Token *token = formatter->parsed.tokens.items; token->kind != TOKEN_END; token++) {
        if (token->role == ROLE_MEMBER)
            map_put_pointer(formatter->arena, &formatter->members, token->name, token);
        formatter->has_transpose_in_name |=
            token->name && token->role != ROLE_TRANSPOSED && ends_in_transpose(token->name);
    }
    const TreeStatements *statements = &formatter->parsed.tree->with_tests;
    for (size_t i = 0; i < statements->count; i++)
        if (statements->items[i]->kind == TREE_IMPORT &&
            strncmp(statements->items[i]->import->path.bytes, "std:", 4) != 0)
            formatter->imports_user_code = true;
}

static bool has_added_parentheses(const Formatter *formatter)
{
    for (size_t i = 0; i < formatter->parsed.tokens.count; i++)
        if (formatter->mends[i] && formatter->parsed.tokens.items[i].role == ROLE_VALUE)
            return true;
    return false;
}

bool format_file(Arena *arena, Vocabulary *vocabulary, const Source *source, FormatOptions options,
                 Buffer *out, Diagnostics *diagnostics)
{
    ParsedFile parsed = parse_with_tokens(arena, vocabulary, source, options.preferred, diagnostics);
    if (parsed.tree->has_errors)
        return false;
    const Locale *target = options.target ? options.target : parsed.tree->locale;
    const Locale *latin = vocabulary_locale_at(vocabulary, 0);
    const Locale *english = vocabulary_locale(vocabulary, "en");
    Formatter formatter = {.vocabulary = vocabulary,
                           .arena = arena,
                           .source = source,
                           .options = options,
                           .parsed = parsed,
                           .spellers = {target, latin, english ? english : latin},
                           .mends = ARENA_ARRAY(arena, uint8_t, parsed.tokens.count),
                           .pieces = ARENA_ARRAY(arena, Piece, parsed.tokens.count)};
    note_user_names(&formatter);

    const Token *difference = NULL;
    bool has_mended = true;
    for (int round = 0; has_mended && round < ROUND_LIMIT; round++) {
        for (size_t i = 0; i < parsed.tokens.count; i++)
            formatter.pieces[i] = spell_token(&formatter, &parsed.tokens.items[i], formatter.mends[i]);
        Buffer text = {.arena = arena};
        lay_out(&text, source, &parsed.tokens, formatter.pieces);

        const Source *result =
            source_create(arena, source->path, buffer_text(&text), text.length, source->is_library);
        Diagnostics ignored = {.arena = arena};
        ParsedFile reread = parse_with_tokens(arena, vocabulary, result, options.preferred, &ignored);
        has_mended = false;
        difference = compare_and_mend(&formatter, &reread.tokens, &has_mended);
        if (difference || reread.tree->has_errors)
            continue;
        /* As tokens of their own, the parentheses could change where lines break. And a file with few
         * keywords, once they are mended, may be taken for another locale. */
        if (has_added_parentheses(&formatter) || (!options.target && reread.tree->locale != target)) {
            options.target = options.target ? options.target : reread.tree->locale;
            return format_file(arena, vocabulary, result, options, out, diagnostics);
        }
        buffer_append(out, result->text, result->length);
        return true;
    }

    difference = difference ? difference : parsed.tokens.items;
    Span span = {source, difference->start, difference->end};
    const char *written = arena_text(arena, source->text + span.start, span.end - span.start);
    Diagnostic *error = diagnostic_error(diagnostics, span,
                                         MESSAGE(MESSAGE_SYNTAX_CANNOT_FORMAT, written, locale_code(target)));
    if (difference->name && !is_word(difference))
        diagnostic_help(diagnostics, error, MESSAGE(MESSAGE_SYNTAX_RENAME));
    return false;
}
