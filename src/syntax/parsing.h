/* What the parts of the parser share; private to `src/syntax`.
 *
 * The parser is recursive descent and never backtracks: where the grammar could go two ways, it looks ahead
 * over tokens, stepping across brackets by their partners.
 *
 * To *fail* is to report a mistake and move to the end of the file, where every rule ends at once. The
 * innermost statement or member then sees `has_failed`, drops what was built, and finds where to go on. So no
 * rule checks its callees, and none returns NULL. */
#ifndef FABER_SYNTAX_PARSING_H
#define FABER_SYNTAX_PARSING_H

#include "syntax/lexer.h"

typedef enum Namespace { NAMESPACE_VALUES, NAMESPACE_TYPES, NAMESPACE_COUNT } Namespace;

typedef struct Declared {
    TreeName name;
    Namespace space;
} Declared;

typedef VECTOR(Declared) DeclaredNames;

typedef struct NameUse {
    uint32_t declarations[NAMESPACE_COUNT]; /* how many are in scope */
    bool was_missed[NAMESPACE_COUNT];       /* it was read as a word for want of one */
} NameUse;

/* What the surroundings of an expression forbid. Brackets lift all of it. */
typedef struct Restrictions {
    bool is_head;      /* a block follows, so `Name {` is not a record */
    bool is_range_end; /* a conversion to a collection belongs to the whole range */
    bool is_reduced;   /* the subject of a reduction, to which a `coalesce` does not belong */
    bool is_map_value; /* JSON's `true`, `false` and `null` are read in any locale */
} Restrictions;

typedef struct Parser {
    Arena *arena;
    Vocabulary *vocabulary;
    const Source *source;
    const Locale *locale, *latin, *english;
    Diagnostics *diagnostics;
    Token *first, *last; /* `last` is the TOKEN_END */
    Token *token;        /* the next to be read */
    Restrictions restrictions;
    unsigned depth;

    bool is_current;         /* see TreeFile */
    const Token *named_hole; /* a template with `§{name}`, which before Faber 1.19 was a hole and then text */
    bool has_failed;
    Token *failed_at;
    size_t mistake_count;   /* reported or not */
    bool has_lost_the_end;  /* the end of the file, or of the nesting, has been blamed once already */
    size_t unclosed_braces; /* not yet blamed on a block */
    bool has_extra_brace;
    uint32_t reported_until; /* the end of the last place that was reported without failing */

    DeclaredNames scope; /* innermost last */
    NameUse *uses;       /* by Name.id */
    size_t use_count;
} Parser;

typedef struct ParsedFile {
    TreeFile *tree;
    Tokens tokens; /* with the parser's notes */
} ParsedFile;

/* parser.c: `parse_file`, keeping the tokens. */
ParsedFile parse_with_tokens(Arena *arena, Vocabulary *vocabulary, const Source *source,
                             const Locale *preferred, Diagnostics *diagnostics);

/* ---- parsing.c: reading tokens, and reporting ---- */

/* The token after `token`; the end is followed by itself. */
static inline Token *after(const Token *token)
{
    return (Token *)token + (token->kind != TOKEN_END);
}

static inline bool at(const Parser *parser, TokenKind kind)
{
    return parser->token->kind == kind;
}

static inline Token *advance(Parser *parser)
{
    Token *token = parser->token;
    parser->token = after(token);
    return token;
}

/* NULL if the next token is another. */
static inline Token *accept(Parser *parser, TokenKind kind)
{
    return at(parser, kind) ? advance(parser) : NULL;
}

static inline Span span_of(const Parser *parser, const Token *token)
{
    return (Span){parser->source, token->start, token->end};
}

/* From `first` to the last token read. */
Span span_from(const Parser *parser, const Token *first);
const char *token_text(const Parser *parser, const Token *token);
const char *spell(const Parser *parser, Keyword keyword);
/* The token after the bracket that closes `opener`, or the end. */
Token *after_brackets(const Parser *parser, const Token *opener);

Token *expect(Parser *parser, TokenKind kind);
Token *advance_as(Parser *parser, Role role, unsigned word);
bool accept_keyword(Parser *parser, Keyword keyword);
/* For a keyword that may be the first word of the next statement instead. */
bool accept_keyword_on_line(Parser *parser, Keyword keyword);
void expect_keyword(Parser *parser, Keyword keyword);
TreeName expect_name(Parser *parser);
TreeName expect_name_or_wildcard(Parser *parser);

/* Drives `for (List list = open_list(…); next_item(parser, &list);)` over comma-separated items. */
typedef struct List {
    Token *opener;
    TokenKind closer;
    bool has_items;
    Restrictions outside;
} List;

List open_list(Parser *parser, TokenKind opener, TokenKind closer);
bool next_item(Parser *parser, List *list);

/* Reports and carries on. NULL if the report is left out; `suggest` and `point_at` take that. */
Diagnostic *report(Parser *parser, Span span, Message message);
Diagnostic *fail(Parser *parser, Span span, Message message);
/* `wanted` is a NOTE that describes what should have come next. */
Diagnostic *fail_expected(Parser *parser, Message wanted);
void fail_unsupported(Parser *parser, MessageId feature);
void suggest(Parser *parser, Diagnostic *error, Message message);
void point_at(Parser *parser, Diagnostic *error, const Token *token, Message message);

/* Fails past the nesting limit. Each `descend` needs its `ascend` all the same. */
void descend(Parser *parser);
void ascend(Parser *parser);

/* ---- keywords.c ---- */

/* Scopes are tracked only to let a name win over a keyword or a built-in type. */
void declare(Parser *parser, TreeName name, Namespace space);
void leave_scope(Parser *parser, size_t outer_count);
bool is_in_scope(Parser *parser, const Name *name, Namespace space);
/* What a word means as an operand, as a type, and at the start of a statement. */
Keyword operand_keyword(Parser *parser, const Token *token);
Builtin type_builtin(Parser *parser, const Token *token);
Keyword leading_keyword(Parser *parser, const Token *token);
bool keyword_starts_statement(Keyword keyword);

/* ---- recover.c ---- */

/* Drives a loop over the statements or members between braces. */
typedef struct Body {
    Token *opener;
    Token *item; /* the first token of the current one */
    Restrictions outside;
    size_t mistakes_before;
} Body;

Body open_body(Parser *parser);
bool next_in_body(Parser *parser, Body *body);
/* After an item: if it failed, moves to the next one and gives true. `opener` is NULL at the top level. */
bool recover(Parser *parser, const Token *opener, const Token *item);

/* ---- suggestions.c ---- */

/* Fails at a word that is followed by more, as a keyword would be, and guesses what was meant. */
void fail_unknown_statement(Parser *parser, Token *word);
/* Adds a help to `error` if the next token is a habit from another language. */
void suggest_for_habit(Parser *parser, Diagnostic *error);

/* ---- The grammar ---- */

/* literal.c */
TreeExpression *parse_number(Parser *parser);
TreeExpression *parse_quoted(Parser *parser);
TreeText expect_text(Parser *parser);
/* `literal` has been read as `text`. */
TreeExpression *make_template(Parser *parser, Token *literal, TreeText text, TreeExpressions arguments);

/* parse_type.c. The `skip_` functions only look: they give the token after, or NULL if there is no such
 * thing. */
TreeType *new_type(Parser *parser, TreeTypeKind kind, Span span);
TreeType *parse_type(Parser *parser);
TreeType *parse_named_type(Parser *parser);
TreeType *parse_type_argument(Parser *parser);
TreeTypes parse_type_arguments(Parser *parser);
Token *skip_type(Parser *parser, Token *token);
Token *skip_type_arguments(Parser *parser, Token *token);
bool starts_builtin_type(Parser *parser, const Token *token);
bool starts_collection_type(Parser *parser, const Token *token);

/* parse_expression.c */
TreeExpression *new_expression(Parser *parser, TreeExpressionKind kind, Span span);
TreeExpression *parse_expression(Parser *parser);
TreeExpression *parse_head(Parser *parser);
TreeExpression *parse_sum(Parser *parser);
TreeExpression *parse_disjunction(Parser *parser);
TreeExpression *parse_unary(Parser *parser);
/* The same, counted as a level of nesting. */
TreeExpression *parse_nested_unary(Parser *parser);
TreeExpression *parse_element(Parser *parser);
TreeExpressions parse_elements(Parser *parser, TokenKind opener, TokenKind closer);
bool starts_literal(Parser *parser, const Token *token);
bool starts_infix(Parser *parser, const Token *token);

/* parse_primary.c */
TreeExpression *parse_primary(Parser *parser);
bool starts_initializer(Parser *parser, const Token *token);
TreeExpression *parse_name(Parser *parser);

/* parse_statement.c */
TreeStatements parse_top_level(Parser *parser);
TreeBlock *parse_block(Parser *parser);
TreeBlock *parse_do_as_block(Parser *parser);
/* A block, or `then` and one statement. */
TreeBlock *parse_body(Parser *parser);
/* NULL if there is none. */
TreeCatch *parse_catch(Parser *parser);

/* parse_match.c */
void parse_match(Parser *parser, TreeStatement *statement, Keyword keyword);

/* parse_test.c */
void parse_test(Parser *parser, TreeStatement *statement, TreeStatementKind kind);

/* parse_declaration.c: each starts at its keyword and fills `statement`. */
void parse_binding(Parser *parser, TreeStatement *statement);
void parse_extraction(Parser *parser, TreeStatement *statement);
void parse_entry(Parser *parser, TreeStatement *statement);
void parse_definition(Parser *parser, TreeStatement *statement);
TreeFunction *parse_function(Parser *parser, TreeAnnotations annotations, bool is_method);
TreeParameter parse_parameter(Parser *parser);
TreeBinding *parse_loop_variable(Parser *parser);
TreeBinder parse_binder(Parser *parser);

/* parse_import.c */
TreeImport *parse_import(Parser *parser);

/* parse_annotation.c */
TreeAnnotations parse_annotations(Parser *parser);

#endif
