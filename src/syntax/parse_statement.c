/* Statements and blocks. */
#include "syntax/parsing.h"
#include "syntax/upstream/sugar.h"

static TreeStatement *parse_statement(Parser *parser);

/* ---- Blocks ---- */

/* What a failed statement was declaring, so that uses of it are not reported too. */
static TreeNames lost_names(Parser *parser, const Token *first, size_t outer_scope)
{
    TreeNames names = {0};
    for (size_t i = outer_scope; i < parser->scope.count; i++)
        VECTOR_PUSH(parser->arena, &names, parser->scope.items[i].name);
    if (names.count)
        return names;

    /* It failed before the name, or has no keyword that we know: guess from the shape of its first line. */
    while (first->kind == TOKEN_AT && first < parser->token)
        do
            first = after(first);
        while (first->kind != TOKEN_END &&
               (!first->starts_line || token_closes(first->kind) || first->indent > first[-1].indent));
    if (first->role == ROLE_VALUE && after(first)->kind != TOKEN_WORD &&
        after(first)->kind != TOKEN_WILDCARD && !starts_builtin_type(parser, first))
        return names;
    bool is_declaration = first->role != ROLE_KEYWORD || first->word == KEYWORD_CONST ||
                          first->word == KEYWORD_VAR || first->word == KEYWORD_LET ||
                          first->word == KEYWORD_AWAIT_CONST || first->word == KEYWORD_AWAIT_VAR ||
                          first->word == KEYWORD_FUNCTION || first->word == KEYWORD_CLASS ||
                          first->word == KEYWORD_IMPORT;
    for (const Token *token = after(first); is_declaration && token < parser->token && !token->starts_line;
         token++) {
        const Token *next = after(token);
        bool is_name =
            next->kind == TOKEN_ASSIGN || next->kind == TOKEN_EQUALS || next->kind == TOKEN_OPEN_PAREN ||
            next->kind == TOKEN_OPEN_BRACE || next->kind == TOKEN_COLON || next->starts_line ||
            (token == first + 1 && next->kind == TOKEN_LESS && !starts_builtin_type(parser, token));
        if (token->kind == TOKEN_WORD && is_name) {
            VECTOR_PUSH(parser->arena, &names, (TreeName){token->name, span_of(parser, token)});
            break;
        }
    }
    return names;
}

static TreeStatement *parse_recovering(Parser *parser, const Token *opener)
{
    const Token *first = parser->token;
    size_t outer_scope = parser->scope.count;
    TreeStatement *statement = parse_statement(parser);
    if (recover(parser, opener, first))
        *statement = (TreeStatement){.kind = TREE_STATEMENT_ERROR,
                                     .span = span_from(parser, first),
                                     .lost = lost_names(parser, first, outer_scope)};
    return statement;
}

TreeStatements parse_top_level(Parser *parser)
{
    TreeStatements statements = {0};
    while (!at(parser, TOKEN_END)) {
        parser->token->layout |= LAYOUT_NEW_LINE;
        VECTOR_PUSH(parser->arena, &statements, parse_recovering(parser, NULL));
    }
    return statements;
}

static TreeBlock *block_of(Parser *parser, TreeStatement *statement, size_t mistakes_before)
{
    TreeBlock *block = ARENA_NEW(parser->arena, TreeBlock);
    block->span = statement->span;
    block->has_errors = parser->mistake_count > mistakes_before;
    VECTOR_PUSH(parser->arena, &block->statements, statement);
    return block;
}

TreeBlock *parse_block(Parser *parser)
{
    TreeBlock *block = ARENA_NEW(parser->arena, TreeBlock);
    size_t outer_scope = parser->scope.count;
    descend(parser);
    Body body = open_body(parser);
    while (next_in_body(parser, &body))
        VECTOR_PUSH(parser->arena, &block->statements, parse_recovering(parser, body.opener));
    ascend(parser);
    leave_scope(parser, outer_scope);
    block->span = span_from(parser, body.opener);
    block->has_errors = parser->mistake_count > body.mistakes_before;
    return block;
}

TreeBlock *parse_body(Parser *parser)
{
    if (at(parser, TOKEN_OPEN_BRACE))
        return parse_block(parser);
    if (!accept_keyword(parser, KEYWORD_THEN))
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_EITHER, "{", spell(parser, KEYWORD_THEN)));
    size_t outer_scope = parser->scope.count;
    size_t mistakes_before = parser->mistake_count;
    descend(parser);
    TreeStatement *statement =
        parser->has_failed ? ARENA_NEW(parser->arena, TreeStatement) : parse_statement(parser);
    ascend(parser);
    leave_scope(parser, outer_scope);
    return block_of(parser, statement, mistakes_before);
}

/* `elif`, `else` or `catch`: it stays on the line of a `}`, and starts one after anything else. */
static bool accept_clause(Parser *parser, Keyword keyword)
{
    Token *token = parser->token;
    if (token->keyword != keyword || leading_keyword(parser, token) != keyword)
        return false;
    if (!(token[-1].layout & LAYOUT_BLOCK))
        token->layout |= LAYOUT_NEW_LINE;
    return accept_keyword(parser, keyword);
}

TreeCatch *parse_catch(Parser *parser)
{
    if (!accept_clause(parser, KEYWORD_CATCH))
        return NULL;
    size_t outer_scope = parser->scope.count;
    TreeCatch *handler = ARENA_NEW(parser->arena, TreeCatch);
    handler->name = expect_name_or_wildcard(parser);
    declare(parser, handler->name, NAMESPACE_VALUES);
    handler->body = parse_block(parser);
    leave_scope(parser, outer_scope);
    return handler;
}

/* ---- Branches and loops ---- */

static void parse_if(Parser *parser, TreeStatement *statement)
{
    statement->kind = TREE_IF;
    expect_keyword(parser, KEYWORD_IF);
    for (bool has_condition = true;;) {
        TreeArm arm = {.condition = has_condition ? parse_head(parser) : NULL};
        arm.body = parse_body(parser);
        arm.handler = parse_catch(parser);
        VECTOR_PUSH(parser->arena, &statement->arms, arm);
        if (!has_condition)
            return;
        if (accept_clause(parser, KEYWORD_ELIF))
            continue;
        const Token *otherwise = parser->token;
        if (!accept_clause(parser, KEYWORD_ELSE))
            return;
        has_condition = accept_keyword(parser, KEYWORD_IF);
        if (has_condition)
            report(parser, span_from(parser, otherwise),
                   MESSAGE(MESSAGE_SYNTAX_ELSE_IF, spell(parser, KEYWORD_ELSE), spell(parser, KEYWORD_IF),
                           spell(parser, KEYWORD_ELIF)));
    }
}

/* Whether the `while` after `do { }` is its test, and not a loop of its own. */
static bool ends_do_while(Parser *parser)
{
    const Token *token = parser->token;
    if (token->keyword != KEYWORD_WHILE || !leading_keyword(parser, token))
        return false;
    if (!token->starts_line)
        return true;
    for (token = after(token); token->kind != TOKEN_END;
         token = token_opens(token->kind) ? after_brackets(parser, token) : token + 1) {
        if (token->kind == TOKEN_OPEN_BRACE ||
            (token->keyword == KEYWORD_THEN && !is_in_scope(parser, token->name, NAMESPACE_VALUES)))
            return false;
        if (token->kind == TOKEN_CLOSE_BRACE ||
            (token->starts_line && token->indent <= parser->token->indent))
            break;
    }
    return true;
}

static void parse_do(Parser *parser, TreeStatement *statement, bool may_loop)
{
    statement->kind = TREE_BLOCK;
    statement->loop.is_do = true;
    expect_keyword(parser, KEYWORD_DO);
    accept_batching(parser);
    statement->loop.body = parse_block(parser);
    statement->loop.handler = parse_catch(parser);
    if (may_loop && ends_do_while(parser)) {
        statement->kind = TREE_DO_WHILE;
        expect_keyword(parser, KEYWORD_WHILE);
        statement->loop.subject = parse_expression(parser);
        if (!statement->loop.handler)
            statement->loop.handler = parse_catch(parser);
    }
}

TreeBlock *parse_do_as_block(Parser *parser)
{
    const Token *first = parser->token;
    size_t mistakes_before = parser->mistake_count;
    TreeStatement *statement = ARENA_NEW(parser->arena, TreeStatement);
    parse_do(parser, statement, false);
    statement->span = span_from(parser, first);
    return statement->loop.handler ? block_of(parser, statement, mistakes_before) : statement->loop.body;
}

static void parse_while(Parser *parser, TreeStatement *statement)
{
    statement->kind = TREE_WHILE;
    expect_keyword(parser, KEYWORD_WHILE);
    statement->loop.subject = parse_head(parser);
    statement->loop.body = parse_body(parser);
    statement->loop.handler = parse_catch(parser);
}

static void parse_for(Parser *parser, TreeStatement *statement)
{
    statement->kind = TREE_FOR;
    expect_keyword(parser, KEYWORD_FOR);
    if (accept_keyword(parser, KEYWORD_FROM))
        statement->loop.iteration = TREE_OVER_VALUES;
    else if (accept_keyword(parser, KEYWORD_REF))
        statement->loop.iteration = TREE_OVER_KEYS;
    else if (!accept_keyword(parser, KEYWORD_RANGE))
        suggest(parser,
                fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_EITHER, spell(parser, KEYWORD_RANGE),
                                              spell(parser, KEYWORD_FROM))),
                MESSAGE(MESSAGE_SYNTAX_LOOP_FORMS, spell(parser, KEYWORD_FOR), spell(parser, KEYWORD_RANGE),
                        spell(parser, KEYWORD_FROM), spell(parser, KEYWORD_CONST)));
    statement->loop.subject = parse_head(parser);
    size_t outer_scope = parser->scope.count;
    parse_loop_binders(parser, statement);
    statement->loop.body = parse_body(parser);
    leave_scope(parser, outer_scope);
    statement->loop.handler = parse_catch(parser);
}

static void parse_guard(Parser *parser, TreeStatement *statement)
{
    statement->kind = TREE_BLOCK;
    expect_keyword(parser, KEYWORD_GUARD);
    statement->loop.body = parse_block(parser);
    const TreeStatements *clauses = &statement->loop.body->statements;
    for (size_t i = 0; i < clauses->count; i++)
        if (clauses->items[i]->kind != TREE_IF && clauses->items[i]->kind != TREE_STATEMENT_ERROR)
            report(parser, clauses->items[i]->span,
                   MESSAGE(MESSAGE_SYNTAX_GUARD_CLAUSE, spell(parser, KEYWORD_GUARD),
                           spell(parser, KEYWORD_IF)));
}

/* `with "allocator" { … }` is a plain block: a program cannot choose its allocator. */
static void parse_with(Parser *parser, TreeStatement *statement)
{
    statement->kind = TREE_BLOCK;
    expect_keyword(parser, KEYWORD_WITH);
    expect_text(parser);
    if (accept_binding_word(parser)) {
        parse_type(parser);
        expect_name_or_wildcard(parser);
    }
    statement->loop.body = parse_block(parser);
    statement->loop.handler = parse_catch(parser);
}

/* ---- Simple statements ---- */

/* For a value that may be left out: whether the statement is over. */
static bool value_is_absent(Parser *parser)
{
    const Token *token = parser->token;
    if (token->kind == TOKEN_END || token->kind == TOKEN_CLOSE_BRACE)
        return true;
    return keyword_starts_statement(token->keyword) && !is_in_scope(parser, token->name, NAMESPACE_VALUES) &&
           (token->starts_line || token->keyword == KEYWORD_ELSE || token->keyword == KEYWORD_CASE ||
            token->keyword == KEYWORD_DEFAULT);
}

static void parse_print(Parser *parser, TreeStatement *statement, Keyword keyword)
{
    statement->kind = TREE_PRINT;
    statement->print.is_warning = keyword == KEYWORD_WARN;
    expect_keyword(parser, keyword);
    if (value_is_absent(parser))
        return;
    do
        VECTOR_PUSH(parser->arena, &statement->print.values, parse_expression(parser));
    while (accept(parser, TOKEN_COMMA));
}

/* `assert c else m` and `require c else e`. The grammar also has `panic` and `throw` for that `else`. */
static void parse_demand(Parser *parser, TreeStatement *statement, Keyword keyword)
{
    statement->kind = keyword == KEYWORD_ASSERT ? TREE_ASSERT : TREE_REQUIRE;
    expect_keyword(parser, keyword);
    statement->failure.condition = parse_expression(parser);
    const Token *next = after(parser->token);
    bool opens_arm = next->kind == TOKEN_OPEN_BRACE ||
                     (next->keyword == KEYWORD_THEN && !is_in_scope(parser, next->name, NAMESPACE_VALUES));
    if ((!opens_arm && leading_keyword(parser, parser->token) == KEYWORD_ELSE &&
         accept_keyword(parser, KEYWORD_ELSE)) ||
        accept_keyword_on_line(parser, keyword == KEYWORD_ASSERT ? KEYWORD_PANIC : KEYWORD_THROW))
        statement->failure.value = parse_expression(parser);
    else if (keyword == KEYWORD_REQUIRE)
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_TOKEN, spell(parser, KEYWORD_ELSE)));
}

static void parse_throw(Parser *parser, TreeStatement *statement, Keyword keyword)
{
    statement->kind = keyword == KEYWORD_THROW ? TREE_THROW : TREE_PANIC;
    expect_keyword(parser, keyword);
    statement->failure.value = parse_expression(parser);
    if (accept_keyword_on_line(parser, KEYWORD_IF))
        statement->failure.condition = parse_expression(parser);
}

static void parse_bare(Parser *parser, TreeStatement *statement, TreeStatementKind kind)
{
    statement->kind = kind;
    expect_keyword(parser, parser->token->keyword);
    if (kind == TREE_RETURN && !parser->token->starts_line && !value_is_absent(parser))
        statement->value = parse_expression(parser);
}

static bool has_effect(const TreeExpression *value)
{
    if (value->kind != TREE_POSTFIX)
        return value->kind == TREE_ASSIGN || value->kind == TREE_EXPRESSION_ERROR;
    for (size_t i = 0; i < value->postfix.suffixes.count; i++) {
        TreeSuffixKind kind = value->postfix.suffixes.items[i].kind;
        if (kind == TREE_SUFFIX_CALL || kind == TREE_SUFFIX_METHOD)
            return true;
    }
    return value->postfix.base->kind == TREE_HOST_CALL;
}

/* Statements need nothing between them, so `retrun x` and `print a b` would each parse as two. They are
 * refused because one of the two would do nothing. */
static void parse_expression_statement(Parser *parser, TreeStatement *statement)
{
    Token *first = parser->token;
    bool shares_line =
        !first->starts_line && first[-1].kind != TOKEN_OPEN_BRACE && (first->layout & LAYOUT_NEW_LINE);
    if (shares_line && first->kind != TOKEN_WORD && first->kind != TOKEN_OPEN_PAREN)
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_LINE_END));
    if (first->kind == TOKEN_WORD && !shares_line && !operand_keyword(parser, first)) {
        const Token *next = skip_type(parser, first);
        bool is_block = next && next->kind == TOKEN_OPEN_BRACE && after(next)->starts_line &&
                        !starts_initializer(parser, after(next));
        if (next && !next->starts_line && (next->kind < TOKEN_OPEN_PAREN || is_block) &&
            next->keyword != KEYWORD_ELSE && !starts_infix(parser, next) &&
            (!next->keyword || !is_in_scope(parser, first->name, NAMESPACE_VALUES))) {
            first->role = ROLE_VALUE;
            fail_unknown_statement(parser, first);
        }
    }
    statement->kind = TREE_EVALUATE;
    statement->value = parse_expression(parser);
    if (accept(parser, TOKEN_INCREMENT)) {
        statement->kind = TREE_INCREMENT;
    } else if (accept(parser, TOKEN_DECREMENT)) {
        statement->kind = TREE_DECREMENT;
    } else if (parser->has_failed || has_effect(statement->value)) {
        return;
    } else if (shares_line) {
        parser->token = first;
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_LINE_END));
    } else if (after(first)->kind == TOKEN_LESS && after(after(first))->kind == TOKEN_MINUS &&
               after(after(first))->touches) {
        fail(parser, span_of(parser, after(first)), MESSAGE(MESSAGE_SYNTAX_ASSIGN_NEEDS_SPACE));
    }
}

static void parse_stray_clause(Parser *parser, Keyword owner)
{
    const Token *clause = advance_as(parser, ROLE_KEYWORD, parser->token->keyword);
    fail(parser, span_of(parser, clause),
         MESSAGE(MESSAGE_SYNTAX_STRAY_CLAUSE, token_text(parser, clause), spell(parser, owner)));
}

static void parse_after_annotations(Parser *parser, TreeStatement *statement)
{
    if (parse_new_statement(parser, statement))
        return;
    Keyword keyword = leading_keyword(parser, parser->token);
    switch (keyword) {
    case KEYWORD_IMPORT:
        statement->kind = TREE_IMPORT;
        statement->import = parse_import(parser);
        break;
    case KEYWORD_FUNCTION:
        statement->kind = TREE_FUNCTION;
        statement->function = parse_function(parser, statement->annotations, false);
        break;
    case KEYWORD_MAIN: parse_entry(parser, statement); break;
    case KEYWORD_TYPE:
    case KEYWORD_ENUM:
    case KEYWORD_UNION:
    case KEYWORD_INTERFACE:
    case KEYWORD_ABSTRACT:
    case KEYWORD_CLASS: parse_definition(parser, statement); break;
    case KEYWORD_CONST:
    case KEYWORD_VAR:
    case KEYWORD_LET: parse_binding(parser, statement); break;
    case KEYWORD_FROM: parse_extraction(parser, statement); break;
    case KEYWORD_IF: parse_if(parser, statement); break;
    case KEYWORD_WHILE: parse_while(parser, statement); break;
    case KEYWORD_DO: parse_do(parser, statement, true); break;
    case KEYWORD_FOR: parse_for(parser, statement); break;
    case KEYWORD_GUARD: parse_guard(parser, statement); break;
    case KEYWORD_WITH: parse_with(parser, statement); break;
    case KEYWORD_SWITCH:
    case KEYWORD_MATCH: parse_match(parser, statement, keyword); break;
    case KEYWORD_RETURN: parse_bare(parser, statement, TREE_RETURN); break;
    case KEYWORD_BREAK: parse_bare(parser, statement, TREE_BREAK); break;
    case KEYWORD_CONTINUE: parse_bare(parser, statement, TREE_CONTINUE); break;
    case KEYWORD_PASS: parse_bare(parser, statement, TREE_PASS); break;
    case KEYWORD_PRINT:
    case KEYWORD_WRITE:
    case KEYWORD_DEBUG:
    case KEYWORD_WARN: parse_print(parser, statement, keyword); break;
    case KEYWORD_ASSERT:
    case KEYWORD_REQUIRE: parse_demand(parser, statement, keyword); break;
    case KEYWORD_THROW:
    case KEYWORD_PANIC: parse_throw(parser, statement, keyword); break;
    case KEYWORD_TEST: parse_test(parser, statement, TREE_TEST); break;
    case KEYWORD_DESCRIBE: parse_test(parser, statement, TREE_TEST_GROUP); break;
    case KEYWORD_SETUP: parse_test(parser, statement, TREE_SETUP); break;
    case KEYWORD_TEARDOWN: parse_test(parser, statement, TREE_TEARDOWN); break;
    case KEYWORD_ELIF:
    case KEYWORD_ELSE: parse_stray_clause(parser, KEYWORD_IF); break;
    case KEYWORD_CASE:
    case KEYWORD_DEFAULT: parse_stray_clause(parser, KEYWORD_MATCH); break;
    case KEYWORD_CATCH: parse_stray_clause(parser, KEYWORD_DO); break;
    case KEYWORD_ASYNC_MAIN:
    case KEYWORD_ASYNC_SETUP:
    case KEYWORD_ASYNC_TEARDOWN:
    case KEYWORD_AWAIT:
    case KEYWORD_AWAIT_CONST:
    case KEYWORD_AWAIT_VAR:
    case KEYWORD_RETURN_AWAIT: fail_unsupported(parser, MESSAGE_SYNTAX_FEATURE_ASYNC); break;
    default:
        if (at(parser, TOKEN_OPEN_BRACE)) {
            statement->kind = TREE_BLOCK;
            statement->loop.body = parse_block(parser);
        } else if (token_closes(parser->token->kind) && (parser->token->layout & LAYOUT_NEW_LINE)) {
            fail(parser, span_of(parser, parser->token),
                 MESSAGE(MESSAGE_SYNTAX_UNOPENED, token_text(parser, parser->token)));
        } else {
            parse_expression_statement(parser, statement);
        }
    }
}

static TreeStatement *parse_statement(Parser *parser)
{
    TreeStatement *statement = ARENA_NEW(parser->arena, TreeStatement);
    const Token *first = parser->token;
    if (first->kind == TOKEN_AT && !first->starts_line && first[-1].kind != TOKEN_OPEN_BRACE &&
        first[-1].kind != TOKEN_CLOSE_BRACE)
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_LINE_END));
    statement->annotations = parse_annotations(parser);
    const Token *start = parser->token;
    if (start != first && (at(parser, TOKEN_END) || at(parser, TOKEN_CLOSE_BRACE)))
        fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_DECLARATION));
    parse_after_annotations(parser, statement);
    statement->span = span_from(parser, start);
    bool is_declaration = statement->kind <= TREE_BINDING || statement->kind >= TREE_TEST;
    if (statement->annotations.count && !is_declaration)
        report(parser, statement->annotations.items[0].span, MESSAGE(MESSAGE_SYNTAX_STRAY_ANNOTATION));
    return statement;
}
