#include "check/entry/entry.h"

#include "check/calls/call.h"
#include "check/calls/function.h"
#include "check/calls/instance.h"
#include "check/entry/command_line.h"
#include "check/entry/test_list.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/module.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/statements/failure.h"
#include "check/statements/statement.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"

static bool is_test(const TreeStatement *statement)
{
    return statement->kind >= TREE_TEST;
}

static void emit_global(Checker *checker, Block *block, const TreeStatement *statement)
{
    Declaration *global = module_global(checker, statement);
    module_check_global(checker, global);
    emit_block(checker, block, &global->initializer);
}

void entry_call(Checker *checker, const TreeFunction *tree, Expression *arguments)
{
    Frame *outer = checker->frame;
    Instance *instance = build_function(
        checker, tree->name.name ? tree->name.name->text : spell_keyword(checker, KEYWORD_MAIN),
        tree->name.span);
    Frame frame;
    frame_enter_body(checker, &frame, outer->module, outer->space, instance);
    if (tree->failure)
        instance->function.failure = resolve_whole_type(checker, tree->failure);
    if (arguments)
        scope_bind_slot(
            checker, tree->arguments,
            instance_add_parameter(checker, instance, SLOT_PARAMETER, tree->arguments, arguments->type));
    if (tree->body)
        function_check_body(checker, tree);
    frame_leave(checker);
    Expression *call = build_node(checker, EXPRESSION_CALL, checker->common.void_type, tree->name.span,
                                  &arguments, arguments != NULL);
    call->call.function = &instance->function;
    emit_statement(checker, outer->block, STATEMENT_EVALUATE, call->span,
                   failure_route(checker, call, instance->function.failure));
}

static void check_main(Checker *checker, const TreeStatement *main)
{
    const TreeFunction *tree = main->function;
    Block *block = checker->frame->block;
    Expression *arguments = command_line_check(checker, main);
    if (!arguments && tree->arguments.name)
        arguments = call_prelude(checker, "program_arguments", NULL, tree->arguments.span, NULL, 0);
    if (arguments)
        arguments = prefix_hold(checker, block, arguments);
    entry_call(checker, tree, arguments);
    if (!tree->exit_status)
        return;
    if (arguments)
        scope_bind(checker, tree->arguments, ENTITY_KNOWN)->known = arguments;
    Expression *status =
        coerce_index(checker, check_expression(checker, tree->exit_status, checker->common.integer));
    emit_statement(checker, block, STATEMENT_EVALUATE, status->span,
                   call_prelude(checker, "exit_program", NULL, status->span, &status, 1));
}

/* Gives its `main`, or NULL. */
static const TreeStatement *check_top_level(Checker *checker, Block *globals)
{
    const TreeStatements *statements = &checker->root->file->statements;
    const TreeStatement *main = NULL;
    for (size_t i = 0; i < statements->count; i++) {
        const TreeStatement *statement = statements->items[i];
        if (statement->kind == TREE_BINDING) {
            emit_global(checker, checker->frame->block, statement);
            emit_global(checker, globals, statement);
        } else if (statement->kind == TREE_ENTRY && main) {
            report_error(checker, statement->function->name.span,
                         MESSAGE(MESSAGE_DECLARED_TWICE, spell_keyword(checker, KEYWORD_MAIN)));
            report_label(checker, main->function->name.span, MESSAGE(MESSAGE_FIRST_DECLARED));
        } else if (statement->kind == TREE_ENTRY) {
            main = statement;
        } else if (!module_is_declaration(statement) && !is_test(statement) &&
                   statement->kind != TREE_STATEMENT_ERROR) {
            checker->program->has_entry = true;
            check_statement(checker, statement);
        }
    }
    return main;
}

void entry_check(Checker *checker)
{
    Block globals = {0};
    for (size_t i = 0; i < checker->module_list.count; i++) {
        const Module *module = checker->module_list.items[i];
        const TreeStatements *statements = &module->file->statements;
        for (size_t j = 0; module != checker->root && !module->is_library && j < statements->count; j++)
            if (statements->items[j]->kind == TREE_BINDING)
                emit_global(checker, &globals, statements->items[j]);
    }
    Frame frame;
    frame_enter_body(checker, &frame, checker->root, &checker->root->space,
                     instance_of(checker->program->entry));
    emit_block(checker, frame.block, &globals);
    const TreeStatement *main = check_top_level(checker, &globals);
    checker->program->has_entry |= main != NULL;
    size_t top_level_count = frame.block->count;
    if (main)
        check_main(checker, main);
    checker->program->main_statement_count = frame.block->count - top_level_count;
    frame_leave(checker);
    test_list_check(checker, &globals);
    checker->program->globals = globals;
}
