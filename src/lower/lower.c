#include "lower/lower.h"

#include "lower/checks.h"
#include "lower/closures.h"
#include "lower/comptime.h"
#include "lower/exports.h"
#include "lower/functions.h"
#include "lower/hosted.h"
#include "lower/instances.h"
#include "lower/survey.h"

static void call_without_arguments(Body *body, const Function *function)
{
    ir_call(body->builder, instance_invoke(body, function, IR_NO_VALUES).instance->code, IR_NO_VALUES);
}

/* The number that the program's first argument spells, or -1. */
static IrValue *requested_test(Body *body)
{
    IrBuilder *builder = body->builder;
    IrModule *module = builder->module;
    const IrType *texts = ir_type_list(module, ir_type_opaque(module, IR_TYPE_TEXT));
    IrValue *arguments =
        ir_runtime(builder, "faber_arguments", 0, IR_NO_VALUES, (IrTypes){&texts, 1, 0}).items[0];
    IrValue *zero = ir_index(builder, 0);
    require_index(body, zero, ir_list_length(builder, arguments), MESSAGE_TRAP_LIST_INDEX);
    const IrType *results[] = {ir_type_scalar(module, IR_BOOL), zero->type};
    IrValues parsed = ir_runtime(builder, "faber_text_parse_i64", IR_RUNTIME_PURE,
                                 IR_VALUES(ir_list_get(builder, arguments, zero), ir_index(builder, 10)),
                                 (IrTypes){results, COUNT_OF(results), 0});
    return ir_select(builder, parsed.items[0], parsed.items[1], ir_index(builder, -1));
}

static void run_requested_test(Body *body)
{
    IrBuilder *builder = body->builder;
    const Program *program = body->lowering->program;
    IrValue *requested = requested_test(body);
    IrValue *count = ir_index(builder, (int64_t)program->tests.count);
    if (!require_index(body, requested, count, MESSAGE_TRAP_NO_SUCH_TEST))
        return;
    for (size_t i = 0; i < program->tests.count; i++) {

        IrValue *is_requested = ir_binary(builder, IR_EQUAL, requested, ir_index(builder, (int64_t)i));
        IrRegion *run = ir_region_begin(builder);
        call_without_arguments(body, program->tests.items[i].function);
        ir_region_end(builder, IR_NO_VALUES);
        IrRegion *pass = ir_region_begin(builder);
        ir_region_end(builder, IR_NO_VALUES);
        ir_if(builder, is_requested, run, pass);
    }
}

static IrFunction *make_test_entry(Lowering *lowering)
{
    IrFunction *entry = ir_function_create(lowering->module, "tests", lowering->program->entry->span,
                                           (IrTypes){0}, (IrTypes){0});
    Body *body = body_begin(lowering, entry, NULL);
    run_requested_test(body);
    ir_function_end(body->builder, IR_NO_VALUES);
    return entry;
}

/* Lowers the queued instances from `first` on, and all that they reach. */
static size_t lower_queue(Lowering *lowering, size_t first)
{
    do {
        while (first < lowering->instances.count)
            lower_instance(lowering, lowering->instances.items[first++]);
    } while (dispatchers_extend(lowering));
    return first;
}

static void request_uncalled(Lowering *lowering)
{
    const Program *program = lowering->program;
    bool *is_called = ARENA_ARRAY(lowering->arena, bool, program->functions.count);
    for (size_t i = 0; i < lowering->instances.count; i++)
        is_called[lowering->instances.items[i]->function->id] = true;
    for (size_t i = 0; i < program->functions.count; i++) {
        if (!is_called[i] && span_is_user(program->functions.items[i]->span))
            instance_request_general(lowering, program->functions.items[i]);
    }
}

IrModule *lower_program(Arena *arena, const Program *program, const LowerOptions *options,
                        Diagnostics *diagnostics)
{
    Lowering lowering = {
        .arena = arena, .program = program, .diagnostics = diagnostics, .constants = options->constants};
    /* A host leaves sizes to run time only to spare itself more compiling, and what is computed anyway needs
     * no data. */
    lowering.allows_run_time_sizes =
        (options->hosted && options->hosted->function && !options->hosted->sizes) || options->computed.count;
    lowering.module = ir_module_create(arena);
    lowering.module->target = options->target;
    lowering.module->checks_nan = options->checks_nan;
    if (!survey_program(&lowering))
        return NULL;
    if (options->exported) {
        lowering.module->entry = export_entry_lower(&lowering, options->exported);
    } else if (options->computed.count) {
        lowering.module->entry = comptime_entry_lower(&lowering, options->computed);
    } else if (options->tests) {
        lowering.module->entry = make_test_entry(&lowering);
    } else if (options->hosted) {
        lowering.module->entry = hosted_entry_lower(&lowering, options->hosted);
    } else {
        instance_request_general(&lowering, program->entry);
        lowering.module->entry = lowering.instances.items[0]->code;
    }
    size_t lowered = lower_queue(&lowering, 0);
    comptime_finish(&lowering);
    if (options->everything) {
        request_uncalled(&lowering);
        lower_queue(&lowering, lowered);
    }
    dispatchers_finish(&lowering);
    return lowering.failed ? NULL : lowering.module;
}
