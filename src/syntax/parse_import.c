/* Imports: `import from "path" name as alias`, and the same as fields between braces. */
#include <string.h>

#include "syntax/parsing.h"

static bool accept_visibility(Parser *parser, TreeImport *import)
{
    AnnotationKind kind =
        at(parser, TOKEN_WORD) ? locale_annotation(parser->locale, parser->token->name) : ANNOTATION_OTHER;
    if (kind != ANNOTATION_PUBLIC && kind != ANNOTATION_PRIVATE)
        return false;
    advance_as(parser, ROLE_ANNOTATION, kind);
    import->is_public = kind == ANNOTATION_PUBLIC;
    return true;
}

static void parse_path(Parser *parser, TreeImport *import)
{
    import->path_span = span_of(parser, parser->token);
    import->path = expect_text(parser);
    if (!import->path.length || strlen(import->path.bytes) != import->path.length)
        fail(parser, import->path_span, MESSAGE(MESSAGE_SYNTAX_IMPORT_PATH));
}

static void parse_field(Parser *parser, TreeImport *import)
{
    Keyword key = parser->token->keyword;
    bool is_known = key == KEYWORD_FROM || key == KEYWORD_NAME || key == KEYWORD_AS || key == KEYWORD_ALL;
    if (is_known)
        expect_keyword(parser, key);
    else if (at(parser, TOKEN_WORD) && !strncmp(parser->token->name->text, "visibilit", strlen("visibilit")))
        advance(parser); /* `visibilitas` or `visibility`: no locale lists the word */
    else
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_EITHER, spell(parser, KEYWORD_FROM),
                                      spell(parser, KEYWORD_NAME)));
    expect(parser, TOKEN_EQUALS);
    if (key == KEYWORD_FROM)
        parse_path(parser, import);
    else if (key == KEYWORD_NAME)
        import->name = expect_name(parser);
    else if (is_known)
        import->alias = expect_name(parser);
    else if (!accept_visibility(parser, import))
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_TOKEN,
                                      locale_spell_annotation(parser->locale, ANNOTATION_PUBLIC)));
    import->is_wildcard |= key == KEYWORD_ALL;
}

/* All of it stands on the line of the path, since a name on the next could start a statement. */
static void parse_binding_words(Parser *parser, TreeImport *import)
{
    if (!parser->token->starts_line)
        accept_visibility(parser, import);
    const Token *token = parser->token;
    if (token->starts_line)
        return;
    const Token *next = after(token);
    bool is_alias = token->keyword == KEYWORD_AS && !next->starts_line && next->keyword != KEYWORD_AS;
    if (accept(parser, TOKEN_STAR)) {
        import->is_wildcard = true;
        expect_keyword(parser, KEYWORD_AS);
        import->alias = expect_name(parser);
        return;
    }
    if (token->kind == TOKEN_WORD && !is_alias)
        import->name = expect_name(parser);
    if (accept_keyword_on_line(parser, KEYWORD_AS))
        import->alias = expect_name(parser);
}

static const Name *last_segment(Parser *parser, TreeText path)
{
    const char *end = path.bytes + path.length;
    if (path.length > strlen(".fab") && !strcmp(end - strlen(".fab"), ".fab"))
        end -= strlen(".fab");
    const char *start = end;
    while (start > path.bytes && start[-1] != '/' && start[-1] != ':')
        start--;
    return vocabulary_intern(parser->vocabulary, start, (size_t)(end - start));
}

TreeImport *parse_import(Parser *parser)
{
    const Token *first = parser->token;
    TreeImport *import = ARENA_NEW(parser->arena, TreeImport);
    expect_keyword(parser, KEYWORD_IMPORT);
    if (at(parser, TOKEN_OPEN_BRACE)) {
        for (List list = open_list(parser, TOKEN_OPEN_BRACE, TOKEN_CLOSE_BRACE); next_item(parser, &list);)
            parse_field(parser, import);
    } else if (accept_keyword(parser, KEYWORD_FROM)) {
        parse_path(parser, import);
        parse_binding_words(parser, import);
    } else {
        suggest(
            parser, fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_TOKEN, spell(parser, KEYWORD_FROM))),
            MESSAGE(MESSAGE_SYNTAX_IMPORT_FORM, spell(parser, KEYWORD_IMPORT), spell(parser, KEYWORD_FROM)));
    }
    if (!import->path.length) {
        fail(parser, span_from(parser, first), MESSAGE(MESSAGE_SYNTAX_IMPORT_PATH));
        return import;
    }
    const Name *module = last_segment(parser, import->path);
    if (!import->name.name)
        import->name = (TreeName){module, import->path_span};
    if (!import->alias.name)
        import->alias = import->name;
    declare(parser, import->alias, NAMESPACE_VALUES);
    if (import->name.name != module)
        declare(parser, import->alias, NAMESPACE_TYPES);
    return import;
}
