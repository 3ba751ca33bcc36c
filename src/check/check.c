#include "check/check.h"

#include "check/calls/function.h"
#include "check/calls/method.h"
#include "check/calls/resize.h"
#include "check/calls/rule.h"
#include "check/entry/entry.h"
#include "check/entry/finish.h"
#include "check/entry/hosted_call.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/annotations.h"
#include "check/names/module.h"
#include "check/names/named.h"
#include "check/names/noting.h"
#include "check/names/scope.h"
#include "check/upstream/launch.h"
#include "check/upstream/open_union.h"

/* Rules are checked only where they can matter, which saves every other program the time. */
static bool needs_rule(const Checker *checker, const Instance *instance)
{
    return instance && (checker->program->has_gradients || !instance->declaration->module->is_library);
}

/* Checking one thing may ask for others, of any kind. */
static void check_pending(Checker *checker)
{
    for (bool has_grown = true; has_grown;) {
        while (checker->unchecked_taken < checker->unchecked.count) {
            Declaration *declaration = checker->unchecked.items[checker->unchecked_taken++];
            (declaration->kind == TREE_FUNCTION ? function_check : named_check)(checker, declaration);
        }
        while (checker->queue_taken < checker->queue.count)
            function_check_instance(checker, checker->queue.items[checker->queue_taken++]);
        has_grown = method_finish_dispatchers(checker);
        for (size_t i = 0; i < checker->awaiting_rules.count; i++) {
            Instance *instance = checker->awaiting_rules.items[i];
            if (!needs_rule(checker, instance))
                continue;
            checker->awaiting_rules.items[i] = NULL;
            function_check_instance(checker, instance);
            rule_check(checker, instance);
            has_grown = true;
        }
        has_grown |= checker->unchecked_taken < checker->unchecked.count ||
                     checker->queue_taken < checker->queue.count;
    }
}

static void check_annotations(Checker *checker, Module *module)
{
    Frame frame;
    frame_enter(checker, &frame, module, &module->space);
    for (size_t i = 0; i < module->file->statements.count; i++)
        annotations_check(checker, module->file->statements.items[i]);
    frame_leave(checker);
}

/* False if it has made no instance. */
static bool check_with_constant_sizes(Checker *checker)
{
    bool has_made = false;
    for (; resize_make_instances(checker); has_made = true)
        check_pending(checker);
    if (has_made)
        resize_redirect_calls(checker);
    return has_made;
}

/* NULL if it has to start again: it has learnt more of the type of a `var ∪`, or has found an error that may
 * be due to calls/resize.h alone, and has cleared `may_resize`. */
static Program *check_once(Arena *arena, LoadedFile root, const CheckOptions *options,
                           Diagnostics *diagnostics, OpenUnions *open_unions, bool *may_resize)
{
    Checker *checker = ARENA_NEW(arena, Checker);
    Program *program = ARENA_NEW(arena, Program);
    program->sizes = ARENA_NEW(arena, SizeTable);
    program->sizes->arena = arena;
    *checker = (Checker){.arena = arena,
                         .diagnostics = diagnostics,
                         .options = options,
                         .program = program,
                         .sizes = program->sizes,
                         .open_unions = open_unions};
    type_table_start(checker);
    program->entry = &build_function(checker, "entry", (Span){.source = root.file->source})->function;
    Module *module = module_load(checker, root);

    Frame frame;
    frame_enter(checker, &frame, module, &module->space);
    for (size_t i = 0; i < checker->module_list.count; i++)
        if (!checker->module_list.items[i]->is_library)
            module_prepare_types(checker, &checker->module_list.items[i]->space);
    entry_check(checker);
    check_pending(checker);
    if (open_unions_start_again(checker))
        return NULL;
    program->has_device_section = options->device != NULL;
    if (options->device && !diagnostics->errors.count) {
        launch_check(checker, options->device);
        check_pending(checker);
    }
    if (options->hosted && !diagnostics->errors.count) {
        hosted_call_check(checker, options->hosted, *may_resize);
        check_pending(checker);
    }
    bool has_resized = *may_resize && !diagnostics->errors.count && check_with_constant_sizes(checker);
    for (size_t i = 0; i < checker->module_list.count; i++)
        check_annotations(checker, checker->module_list.items[i]);
    named_finish(checker);
    finish_program(checker);
    notes_finish(checker);
    frame_leave(checker);
    if ((!has_resized && !program->hosted_sized) || !checker->error_count)
        return program;
    diagnostics->errors.count = 0;
    *may_resize = false;
    return NULL;
}

Program *check_program(Arena *arena, LoadedFile root, const CheckOptions *options, Diagnostics *diagnostics)
{
    OpenUnions open_unions = {0};
    Program *program = NULL;
    bool may_resize = !options->notes;
    while (!program)
        program = check_once(arena, root, options, diagnostics, &open_unions, &may_resize);
    return program;
}
