#include "check/entry/test_list.h"

#include "check/model/build.h"
#include "check/names/scope.h"
#include "check/statements/statement.h"

/* The file, or a group in it. */
typedef struct Group {
    const struct Group *outer;
    const TreeStatements *statements;
    Test inherited; /* its title and modifiers */
} Group;

static bool runs_once(const TreeStatement *hook)
{
    for (size_t i = 0; i < hook->test.modifiers.count; i++)
        if (hook->test.modifiers.items[i].keyword == KEYWORD_ALL)
            return true;
    return false;
}

static void apply_modifier(Checker *checker, Test *test, const TreeTestModifier *modifier)
{
    const TreeExpression *value = modifier->value;
    const char *text = value && value->kind == TREE_TEXT ? value->text.bytes : "";
    int64_t number = value && value->kind == TREE_INTEGER ? (int64_t)(value->number.integer & INT64_MAX) : 0;
    switch (modifier->keyword) {
    case KEYWORD_SKIP: test->skipped = text; break;
    case KEYWORD_TODO: test->planned = text; break;
    case KEYWORD_ONLY: test->is_only = true; break;
    case KEYWORD_ONLY_IN: test->only_in = text; break;
    case KEYWORD_REQUIRE: test->required = text; break;
    case KEYWORD_BENCH: test->is_benchmark = true; break;
    case KEYWORD_REPEAT: test->repeats = number; break;
    case KEYWORD_FLAKY: test->retries = number; break;
    case KEYWORD_TIMEOUT: test->time_limit = number; break;
    case KEYWORD_TAG:
        test->tags.capacity = test->tags.count; /* the group's array is shared with its other tests */
        VECTOR_PUSH(checker->arena, &test->tags, text);
        break;
    default: break;
    }
}

static Test describe(Checker *checker, const Group *group, const TreeStatement *statement)
{
    Test test = group->inherited;
    const char *title = statement->test.title.bytes;
    if (title)
        test.name = test.name ? arena_format(checker->arena, "%s / %s", test.name, title) : title;
    test.span = statement->span;
    for (size_t i = 0; i < statement->test.modifiers.count; i++)
        apply_modifier(checker, &test, &statement->test.modifiers.items[i]);
    return test;
}

/* A group's own statements and its setups come before each of its tests, which see what they declare. */
static void check_setups(Checker *checker, const Group *group, bool includes_hooks)
{
    if (group->outer)
        check_setups(checker, group->outer, includes_hooks);
    TreeStatements own = {0};
    for (size_t i = 0; group->outer && i < group->statements->count; i++)
        if (group->statements->items[i]->kind < TREE_TEST)
            VECTOR_PUSH(checker->arena, &own, group->statements->items[i]);
    scope_open(checker);
    check_statements(checker, &own);
    for (size_t i = 0; includes_hooks && i < group->statements->count; i++) {
        const TreeStatement *hook = group->statements->items[i];
        if (hook->kind != TREE_SETUP || runs_once(hook))
            continue;
        scope_open(checker);
        check_statements(checker, &hook->test.body->statements);
    }
}

static void add_test(Checker *checker, const Group *group, const TreeStatement *statement,
                     const Block *globals)
{
    Test test = describe(checker, group, statement);
    test.is_hook = statement->kind != TREE_TEST;
    test.name = test.name ? test.name : "";
    Instance *instance = build_function(checker, "test", statement->span);
    test.function = &instance->function;
    Frame frame;
    frame_enter_body(checker, &frame, checker->root, &checker->root->space, instance);
    emit_block(checker, frame.block, globals);
    check_setups(checker, group, !test.is_hook);
    check_block(checker, statement->test.body, frame.block);
    for (const Group *at = group; at && !test.is_hook; at = at->outer)
        for (size_t i = 0; i < at->statements->count; i++)
            if (at->statements->items[i]->kind == TREE_TEARDOWN && !runs_once(at->statements->items[i]))
                check_block(checker, at->statements->items[i]->test.body, frame.block);
    frame_leave(checker);
    VECTOR_PUSH(checker->arena, &checker->program->tests, test);
}

static void add_hooks(Checker *checker, const Group *group, TreeStatementKind kind, const Block *globals)
{
    for (size_t i = 0; i < group->statements->count; i++)
        if (group->statements->items[i]->kind == kind && runs_once(group->statements->items[i]))
            add_test(checker, group, group->statements->items[i], globals);
}

static void add_group(Checker *checker, const Group *group, const Block *globals)
{
    add_hooks(checker, group, TREE_SETUP, globals);
    for (size_t i = 0; i < group->statements->count; i++) {
        const TreeStatement *statement = group->statements->items[i];
        if (statement->kind == TREE_TEST)
            add_test(checker, group, statement, globals);
        else if (statement->kind == TREE_TEST_GROUP)
            add_group(checker,
                      &(Group){group, &statement->test.body->statements, describe(checker, group, statement)},
                      globals);
    }
    add_hooks(checker, group, TREE_TEARDOWN, globals);
}

void test_list_check(Checker *checker, const Block *globals)
{
    add_group(checker, &(Group){.statements = &checker->root->file->statements}, globals);
}
