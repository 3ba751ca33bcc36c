/* Tests, their groups, setups and teardowns. */
#include "syntax/parsing.h"

static bool parse_test_modifier(Parser *parser, TreeStatement *statement)
{
    const Token *first = parser->token;
    TreeTestModifier modifier = {.keyword = first->keyword};
    switch (modifier.keyword) {
    case KEYWORD_ALL:
    case KEYWORD_ONLY:
    case KEYWORD_BENCH: expect_keyword(parser, modifier.keyword); break;
    case KEYWORD_REPEAT:
    case KEYWORD_FLAKY:
    case KEYWORD_TIMEOUT:
        expect_keyword(parser, modifier.keyword);
        if (at(parser, TOKEN_INTEGER))
            modifier.value = parse_number(parser);
        else
            fail_expected(parser, MESSAGE(MESSAGE_SYNTAX_WANT_INTEGER));
        break;
    case KEYWORD_SKIP:
    case KEYWORD_TODO:
    case KEYWORD_TAG:
    case KEYWORD_ONLY_IN:
    case KEYWORD_REQUIRE:
        expect_keyword(parser, modifier.keyword);
        modifier.value = new_expression(parser, TREE_TEXT, span_of(parser, parser->token));
        modifier.value->text = expect_text(parser);
        break;
    default: return false;
    }
    modifier.span = span_from(parser, first);
    VECTOR_PUSH(parser->arena, &statement->test.modifiers, modifier);
    return true;
}

void parse_test(Parser *parser, TreeStatement *statement, TreeStatementKind kind)
{
    statement->kind = kind;
    expect_keyword(parser, parser->token->keyword);
    statement->test.title =
        kind == TREE_TEST || kind == TREE_TEST_GROUP ? expect_text(parser) : (TreeText){"", 0};
    while (parse_test_modifier(parser, statement))
        ;
    statement->test.body = parse_block(parser);
}
