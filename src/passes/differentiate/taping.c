/* taping.c: the forward version of a function: a copy that also computes the virtual values and
 * keeps the values that its finished backward version asked for. Tapes are threaded through the
 * loops and branches around the place where they grow. */
#include "passes/cleanup.h"
#include "passes/differentiate/rerun.h"
#include "passes/differentiate/sweep.h"

typedef struct Recorder {
    Sweep *sweep;
    Arena *arena;
    IrBuilder *builder;
    IrRewriter rewriter; /* maps a tape to its present state */
    IrValues group_tapes;
    bool omits_effects;
} Recorder;

static IrValue *mapped(const Recorder *recorder, IrValue *value)
{
    return ir_mapped(&recorder->rewriter, value);
}

/* Reads sizes at once: reading them later would keep the value alive across a write. */
static void bind_sizes(Recorder *recorder, IrValues values)
{
    for (size_t i = 0; i < values.count; i++) {
        IrValue **sizes = facts_of(recorder->sweep, values.items[i])->sizes;
        for (int axis = 0; sizes && axis < IR_MAX_RANK; axis++) {
            if (!sizes[axis])
                continue;
            IrValue *value = mapped(recorder, values.items[i]);
            recorder->rewriter.map[sizes[axis]->id] = value->type->kind == IR_TYPE_LIST
                                                          ? ir_list_length(recorder->builder, value)
                                                          : ir_dim(recorder->builder, value, axis);
        }
    }
}

static void bind(Recorder *recorder, IrValue *value, IrValue *copy)
{
    ir_bind(&recorder->rewriter, IR_VALUES(value), IR_VALUES(copy));
    bind_sizes(recorder, IR_VALUES(value));
}

/* Binds `values` to the first of `*copies`, which moves past them. */
static void bind_next(Recorder *recorder, IrValues values, IrValues *copies)
{
    for (size_t i = 0; i < values.count; i++)
        bind(recorder, values.items[i], copies->items[i]);
    *copies = ir_values_from(*copies, values.count);
}

static void append_tapes(Recorder *recorder, const Step *step, IrValues *values)
{
    ir_values_extend(recorder->arena, values, ir_mapped_all(&recorder->rewriter, step->tapes));
    if (step->uses_group)
        ir_values_extend(recorder->arena, values, recorder->group_tapes);
}

static void bind_tapes(Recorder *recorder, const Step *step, IrValues *copies)
{
    ir_bind(&recorder->rewriter, step->tapes, ir_values_part(*copies, 0, step->tapes.count));
    *copies = ir_values_from(*copies, step->tapes.count);
    if (step->uses_group) {
        recorder->group_tapes = ir_values_part(*copies, 0, recorder->group_tapes.count);
        *copies = ir_values_from(*copies, recorder->group_tapes.count);
    }
}

static IrValues record_region(Recorder *recorder, const IrRegion *region);

/* A large one is made outside all loops, so that a tape of them takes no room. */
static IrValue *placeholder(IrBuilder *builder, const IrType *type)
{
    IrRegion *resumed = builder->region;
    if (!is_cheap_to_copy(type))
        builder->region = builder->function->body;
    IrValue *value = ir_placeholder(builder, type);
    builder->region = resumed;
    return value;
}

static void record_if(Recorder *recorder, const Step *step)
{
    IrBuilder *builder = recorder->builder;
    const IrOp *op = step->op;
    IrValues tapes_before = {0}, holders = {0};
    IrRegion *arms[2];
    append_tapes(recorder, step, &tapes_before);
    for (size_t arm = 0; arm < 2; arm++) {
        IrValues tapes = tapes_before;
        bind_tapes(recorder, step, &tapes);
        arms[arm] = ir_region_begin(builder);
        IrValues yields = record_region(recorder, op->regions[arm]);
        append_tapes(recorder, step, &yields);
        for (size_t owner = 0; owner < 2; owner++) {
            for (size_t i = 0; i < step->frames[owner]->saved.count; i++) {
                Saved saved = step->frames[owner]->saved.items[i];
                VECTOR_PUSH(recorder->arena, &yields,
                            owner == arm ? mapped(recorder, saved.value)
                                         : placeholder(builder, saved.value->type));
                if (arm == 0)
                    VECTOR_PUSH(recorder->arena, &holders, saved.holder);
            }
        }
        ir_region_end(builder, yields);
    }
    builder->span = op->span;
    IrValues results = ir_if(builder, mapped(recorder, op->operands.items[0]), arms[0], arms[1]);
    bind_next(recorder, op->results, &results);
    bind_tapes(recorder, step, &results);
    bind_next(recorder, holders, &results);
}

/* The place of the present state of a tape. */
static IrValue **tape_of(Recorder *recorder, const Saved *saved)
{
    if (saved->holder)
        return &recorder->rewriter.map[saved->holder->id];
    /* The states before this one may be the parameters or the results of an op. */
    IrValues tapes = {0};
    ir_values_extend(recorder->arena, &tapes, recorder->group_tapes);
    recorder->group_tapes = tapes;
    return &tapes.items[saved->group_tape];
}

/* The iterations that the frame has kept in its lists so far. */
static IrValue *iterations_kept(Recorder *recorder, const Frame *frame)
{
    const Saved *saved = tape_first_list(frame);
    return saved ? ir_list_length(recorder->builder, *tape_of(recorder, saved))
                 : ir_index(recorder->builder, 0);
}

static void keep_iteration(Recorder *recorder, const Frame *frame)
{
    for (size_t i = 0; i < frame->saved.count; i++) {
        const Saved *saved = &frame->saved.items[i];
        IrValue **tape = tape_of(recorder, saved), *value = mapped(recorder, saved->value);
        *tape = (*tape)->type->kind == IR_TYPE_LIST
                    ? ir_list_append(recorder->builder, *tape, value)
                    : tape_write(&recorder->rewriter, frame->nest, *tape, value);
    }
}

static void record_loop(Recorder *recorder, const Step *step)
{
    IrBuilder *builder = recorder->builder;
    const IrOp *op = step->op;
    const Frame *frame = step->frames[0];
    IrValues initial = {0};
    for (size_t i = 0; i < op->results.count; i++)
        VECTOR_PUSH(
            recorder->arena, &initial,
            ir_cast(builder, mapped(recorder, op->operands.items[i + 1]), op->results.items[i]->type));
    append_tapes(recorder, step, &initial);
    if (step->links)
        VECTOR_PUSH(recorder->arena, &initial, ir_index(builder, 0));
    if (step->trips)
        VECTOR_PUSH(recorder->arena, &initial, ir_index(builder, 0));
    if (step->first_iteration)
        bind(recorder, step->first_iteration, iterations_kept(recorder, frame));

    IrRegion *body = ir_loop_begin(builder, initial);
    IrValues parameters = body->parameters;
    bind_next(recorder, frame->source->parameters, &parameters);
    bind_tapes(recorder, step, &parameters);
    if (step->links)
        bind_next(recorder, IR_VALUES(step->links->previous), &parameters);
    IrValues yields = record_region(recorder, frame->source);
    IrValue *position = step->links ? iterations_kept(recorder, frame) : NULL;
    keep_iteration(recorder, frame);
    append_tapes(recorder, step, &yields);
    if (position)
        VECTOR_PUSH(recorder->arena, &yields, position);
    if (step->trips)
        VECTOR_PUSH(recorder->arena, &yields,
                    ir_add(builder, body->parameters.items[0], ir_index(builder, 1)));
    ir_region_end(builder, yields);

    builder->span = op->span;
    IrValues results = ir_loop(builder, mapped(recorder, op->operands.items[0]), initial, body);
    bind_next(recorder, op->results, &results);
    bind_tapes(recorder, step, &results);
    if (step->links)
        bind_next(recorder, IR_VALUES(step->links->last), &results);
    if (step->trips)
        bind(recorder, step->trips, results.items[0]);
}

static void record_call(Recorder *recorder, const Step *step)
{
    Differentiator *pass = recorder->sweep->pass;
    IrValues arguments = ir_mapped_all(&recorder->rewriter, step->op->operands), results;
    if (step->uses_group) {
        append_tapes(recorder, step, &arguments);
        results = ir_call(recorder->builder, forward_function(pass, step->callee, recorder->omits_effects),
                          arguments);
    } else {
        results = forward_call(pass, recorder->builder, step->callee, arguments, recorder->omits_effects);
    }
    bind_next(recorder, step->op->results, &results);
    bind_next(recorder, step->extras, &results);
    bind_tapes(recorder, step, &results);
}

static void record_map(Recorder *recorder, const Step *step)
{
    IrBuilder *builder = recorder->builder;
    IrValues operands = ir_mapped_all(&recorder->rewriter, step->op->operands);
    IrValues tensors = ir_values_from(operands, 1);
    IrRegion *body = ir_map_begin(builder, tensors);
    IrValues arguments = ir_values_from(body->parameters, 0);
    ir_values_extend(recorder->arena, &arguments,
                     ir_mapped_all(&recorder->rewriter, outline_map(recorder->sweep, step->op)->captures));
    ir_region_end(builder, forward_call(recorder->sweep->pass, builder, step->callee, arguments,
                                        recorder->omits_effects));
    IrValues results = ir_map(builder, operands.items[0], tensors, body);
    bind_next(recorder, step->op->results, &results);
    bind_next(recorder, step->extras, &results);
}

static IrValue *read_overwritten(Recorder *recorder, const IrOp *op)
{
    IrBuilder *builder = recorder->builder;
    IrOp copy = *op;
    copy.operands = ir_mapped_all(&recorder->rewriter, op->operands);
    IrValue *whole = copy.operands.items[0];
    if (op->code == IR_INSERT)
        return ir_extract(builder, whole, ir_values_from(copy.operands, 2));
    if (op->code == IR_LIST_SET)
        return ir_list_get(builder, whole, copy.operands.items[1]);
    if (op->code == IR_LIST_POP)
        return ir_list_peek(builder, whole, (IrListEnd)op->attributes.integer);
    IrSlice slice = ir_slice_of(builder, &copy);
    return ir_slice(builder, whole, &slice);
}

static bool is_wanted(Recorder *recorder, const IrValue *virtual)
{
    return virtual &&
           (facts_of(recorder->sweep, virtual)->primal || facts_of(recorder->sweep, virtual)->sizes);
}

static void record_op(Recorder *recorder, const IrOp *op)
{
    const Step *step = map_get_pointer(&recorder->sweep->steps, op);
    recorder->builder->span = op->span;
    for (size_t i = 0; step && i < step->allocations.count; i++) {
        Allocation made = step->allocations.items[i];
        recorder->rewriter.map[made.tape->id] =
            tape_allocate(&recorder->rewriter, made.nest, made.tape->type);
    }
    if (step && op->code == IR_IF) {
        record_if(recorder, step);
    } else if (step && op->code == IR_LOOP) {
        record_loop(recorder, step);
    } else if (step && op->code == IR_CALL) {
        record_call(recorder, step);
    } else if (step && step->extras.count) {
        record_map(recorder, step);
    } else {
        if (step && is_wanted(recorder, step->overwritten))
            bind(recorder, step->overwritten, read_overwritten(recorder, op));
        if (!recorder->omits_effects || !rerun_effectless_hook(&recorder->rewriter, op))
            ir_copy_op(&recorder->rewriter, op);
        bind_sizes(recorder, op->results);
    }
}

static IrValues record_region(Recorder *recorder, const IrRegion *region)
{
    IR_EACH_OP (op, region)
        record_op(recorder, op);
    return ir_mapped_all(&recorder->rewriter, region->yields);
}

static void append_activation(Recorder *recorder, IrValues *results)
{
    VECTOR_PUSH(recorder->arena, results, iterations_kept(recorder, recorder->sweep->root));
    keep_iteration(recorder, recorder->sweep->root);
    ir_values_extend(recorder->arena, results, recorder->group_tapes);
}

static void record_function(Sweep *sweep, IrFunction *forward, bool omits_effects)
{
    IrBuilder builder = ir_function_begin(sweep->pass->module, forward);
    Recorder recorder = {.sweep = sweep,
                         .arena = sweep->arena,
                         .builder = &builder,
                         .rewriter = ir_rewriter(&builder, (uint32_t)sweep->facts.count),
                         .group_tapes = forward->body->parameters,
                         .omits_effects = omits_effects};
    recorder.rewriter.hook = omits_effects ? rerun_effectless_hook : NULL;
    recorder.rewriter.context = sweep->pass;
    bind_next(&recorder, sweep->source->body->parameters, &recorder.group_tapes);
    for (size_t i = 0; i < sweep->tapes.count; i++)
        bind(&recorder, sweep->tapes.items[i], ir_list_new(&builder, sweep->tapes.items[i]->type->item));

    IrValues results = record_region(&recorder, sweep->source->body);
    if (sweep->derivative->group)
        append_activation(&recorder, &results);
    else
        for (size_t i = 0; i < sweep->root->saved.count; i++)
            VECTOR_PUSH(sweep->arena, &results, mapped(&recorder, sweep->root->saved.items[i].value));
    ir_function_end(&builder, results);
    simplify_function(sweep->pass->module, forward);
}

static IrTypes joined_types(Arena *arena, IrTypes first, IrTypes second)
{
    IrTypes types = {0};
    for (size_t i = 0; i < first.count + second.count; i++)
        VECTOR_PUSH(arena, &types, i < first.count ? first.items[i] : second.items[i - first.count]);
    return types;
}

IrFunction *forward_function(Differentiator *pass, Derivative *derivative, bool omits_effects)
{
    IrFunction *function = derivative->request.function;
    if (!derivative->extras.count)
        return omits_effects ? rerun_effectless_copy(pass, function) : function;
    if (!derivative->forwards[omits_effects]) {
        IrTypes tapes = derivative->group ? derivative->group->tapes : (IrTypes){0};
        derivative->forwards[omits_effects] =
            ir_function_create(pass->module, arena_format(pass->arena, "%s.forward", function->name),
                               function->span, joined_types(pass->arena, function->parameter_types, tapes),
                               joined_types(pass->arena, function->result_types, derivative->extras));
        record_function(derivative->sweep, derivative->forwards[omits_effects], omits_effects);
    }
    return derivative->forwards[omits_effects];
}

IrValues forward_call(Differentiator *pass, IrBuilder *builder, Derivative *derivative, IrValues arguments,
                      bool omits_effects)
{
    arguments = ir_values_from(arguments, 0);
    for (size_t i = 0; derivative->group && i < derivative->group->tapes.count; i++)
        VECTOR_PUSH(pass->arena, &arguments, ir_list_new(builder, derivative->group->tapes.items[i]->item));
    return ir_call(builder, forward_function(pass, derivative, omits_effects), arguments);
}
