#include "lower/closures.h"

#include <stdlib.h>
#include <string.h>

#include "lower/functions.h"
#include "lower/instances.h"
#include "lower/layout.h"
#include "lower/raising.h"

/* Keeps function values small where a closure captures a whole model. Floats past it go in the box. */
enum { OPEN_CAPTURE_LIMIT = 64 };

#define IN_BOX SIZE_MAX

/* Tags start at a number that programs seldom hold, so that `find_escapes` can tell them from other
 * constants. The tag of a placeholder is 0, which names no function. */
enum { FIRST_TAG = 0x5a3c0000 };

static int64_t tag_of(const Function *function)
{
    return FIRST_TAG + (int64_t)function->id;
}

static const Function *function_of_tag(const Lowering *lowering, int64_t tag)
{
    bool is_tag = tag >= FIRST_TAG && (size_t)(tag - FIRST_TAG) < lowering->program->functions.count;
    return is_tag ? lowering->program->functions.items[tag - FIRST_TAG] : NULL;
}

/* The same for every instance of the function around it. */
static IrTypes captured_types(Lowering *lowering, const Function *function)
{
    IrTypes types = {0};
    for (size_t i = 0; i < function->captures.count; i++)
        layout_extend(lowering->arena, &types,
                      layout_of(lowering, &(Scope){0}, function->captures.items[i]->type));
    return types;
}

/* For each captured leaf, the first free open capture of its type, or IN_BOX. */
static size_t *assign_places(Lowering *lowering, IrTypes captured, IrTypes open_captures)
{
    size_t *places = ARENA_ARRAY(lowering->arena, size_t, captured.count);
    bool is_taken[OPEN_CAPTURE_LIMIT] = {0};
    for (size_t i = 0; i < captured.count; i++) {
        places[i] = IN_BOX;
        for (size_t place = 0; place < open_captures.count && places[i] == IN_BOX; place++) {
            if (!is_taken[place] && open_captures.items[place] == captured.items[i]) {
                is_taken[place] = true;
                places[i] = place;
            }
        }
    }
    return places;
}

void closure_reserve_open_captures(Lowering *lowering, const Function *function, IrTypes *open_captures)
{
    IrTypes captured = captured_types(lowering, function);
    const size_t *places = assign_places(lowering, captured, *open_captures);
    for (size_t i = 0; i < captured.count && open_captures->count < OPEN_CAPTURE_LIMIT; i++) {
        if (places[i] == IN_BOX && ir_type_is_differentiable(captured.items[i]))
            VECTOR_PUSH(lowering->arena, open_captures, captured.items[i]);
    }
}

IrValues closure_make(Body *body, const Function *function, IrValues captured)
{
    Lowering *lowering = body->lowering;
    IrBuilder *builder = body->builder;
    map_put_pointer(body->arena, &lowering->made_closures, function, function);
    IrTypes types = captured_types(lowering, function);
    const size_t *places = assign_places(lowering, types, lowering->open_captures);
    IrValues exact = captured;
    captured = leaves_cast(body, exact, types);
    for (size_t i = 0; i < captured.count; i++) {
        /* A cast that folded gave back an older value, which other closures may capture as something else. */
        const IrOp *cast = ir_defined_by(captured.items[i], IR_RESHAPE);
        bool is_new =
            cast ? cast->operands.items[0] == exact.items[i] : exact.items[i]->type->kind == IR_TYPE_LIST;
        if (is_new && captured.items[i] != exact.items[i])
            map_put_pointer(body->arena, &body->uncast, captured.items[i], exact.items[i]);
    }
    IrValues open = leaves_placeholders(body, lowering->open_captures);
    IrValues boxed = {0};
    for (size_t i = 0; i < captured.count; i++) {
        if (places[i] == IN_BOX)
            VECTOR_PUSH(body->arena, &boxed, captured.items[i]);
        else
            open.items[places[i]] = captured.items[i];
    }
    IrValue *box = boxed.count ? ir_box_make(builder, boxed)
                               : ir_placeholder(builder, ir_type_opaque(builder->module, IR_TYPE_BOX));
    IrValues closure = leaves_copy(body, IR_VALUES(ir_index(builder, tag_of(function)), box));
    ir_values_extend(body->arena, &closure, open);
    return closure;
}

const Function *closure_function(const Lowering *lowering, IrValues closure)
{
    const IrValue *tag = closure.items[FUNCTION_TAG];
    return ir_is_constant(tag) ? function_of_tag(lowering, tag->integer) : NULL;
}

IrValues closure_captured(Body *body, const Function *function, IrValues closure)
{
    Lowering *lowering = body->lowering;
    IrTypes types = captured_types(lowering, function);
    const size_t *places = assign_places(lowering, types, lowering->open_captures);
    IrTypes boxed_types = {0};
    for (size_t i = 0; i < types.count; i++) {
        if (places[i] == IN_BOX)
            VECTOR_PUSH(body->arena, &boxed_types, types.items[i]);
    }
    IrValues boxed = {0};
    if (boxed_types.count)
        boxed = ir_box_get(body->builder, closure.items[FUNCTION_BOX], boxed_types);
    IrValues captured = {0};
    size_t next = 0;
    for (size_t i = 0; i < types.count; i++) {
        IrValue *leaf =
            places[i] == IN_BOX ? boxed.items[next++] : closure.items[FUNCTION_OPEN_CAPTURES + places[i]];
        IrValue *exact = map_get_pointer(&body->uncast, leaf);
        VECTOR_PUSH(body->arena, &captured, exact ? exact : leaf);
    }
    return captured;
}

typedef struct Case {
    const Function *function;
    IrFunction *adapter; /* with the dispatcher's own signature */
} Case;

/* Sizes do not tell function types apart here, since a type is written differently on each side of a call. */
struct Dispatcher {
    const Type *type;
    IrFunction *function;
    IrTypes arguments, result, failure, raised;
    size_t closures_seen;
    VECTOR(Case) cases;
};

static void append_types(Buffer *key, IrTypes types)
{
    buffer_append(key, (const char *)&types.count, sizeof types.count);
    for (size_t i = 0; i < types.count; i++)
        buffer_append(key, (const char *)&types.items[i], sizeof(const IrType *));
}

static IrTypes failure_types(Lowering *lowering, const Type *failure)
{
    IrTypes types = {0};
    if (failure) {
        VECTOR_PUSH(lowering->arena, &types, ir_type_scalar(lowering->module, IR_BOOL));
        layout_extend(lowering->arena, &types, layout_erased(lowering, failure));
    }
    return types;
}

IrFunction *dispatcher_for(Body *body, const Type *type, bool is_rescued)
{
    Lowering *lowering = body->lowering;
    Arena *arena = body->arena;
    Dispatcher wanted = {.type = type,
                         .result = layout_erased(lowering, type->result),
                         .failure = failure_types(lowering, type->failure)};
    for (size_t i = 0; i < type->member_count; i++)
        layout_extend(arena, &wanted.arguments, layout_erased(lowering, type->members[i].type));
    if (is_rescued)
        raising_extend_types(lowering, &wanted.raised);
    Buffer key = {.arena = arena};
    append_types(&key, wanted.raised);
    append_types(&key, wanted.arguments);
    append_types(&key, wanted.result);
    append_types(&key, wanted.failure);
    Dispatcher *dispatcher = map_get(&lowering->dispatchers_by_key, key.bytes, key.length);
    if (dispatcher)
        return dispatcher->function;

    IrTypes parameters = layout_erased(lowering, type);
    layout_extend(arena, &parameters, wanted.arguments);
    IrTypes results = layout_erased(lowering, type->result);
    layout_extend(arena, &results, wanted.failure);
    layout_extend(arena, &results, wanted.raised);
    wanted.function =
        ir_function_create(lowering->module, "dispatch", body->builder->span, parameters, results);
    dispatcher = arena_copy(arena, &wanted, sizeof wanted);
    map_put(arena, &lowering->dispatchers_by_key, key.bytes, key.length, dispatcher);
    VECTOR_PUSH(arena, &lowering->dispatchers, dispatcher);
    return dispatcher->function;
}

static bool same_types(IrTypes first, IrTypes second)
{
    bool same = first.count == second.count;
    for (size_t i = 0; same && i < first.count; i++)
        same = first.items[i] == second.items[i];
    return same;
}

static bool fits(Lowering *lowering, const Dispatcher *dispatcher, const Function *function)
{
    IrTypes arguments = {0};
    for (size_t i = 0; i < function->parameters.count; i++) {
        if (function->parameters.items[i].is_written)
            return false;
        layout_extend(lowering->arena, &arguments,
                      layout_erased(lowering, function->parameters.items[i].variable->type));
    }
    return same_types(arguments, dispatcher->arguments) &&
           same_types(layout_erased(lowering, function->result), dispatcher->result) &&
           (!function->failure ||
            same_types(failure_types(lowering, function->failure), dispatcher->failure));
}

static IrFunction *make_adapter(Lowering *lowering, const Dispatcher *dispatcher, const Function *function)
{
    const IrFunction *model = dispatcher->function;
    IrFunction *adapter = ir_function_create(lowering->module, function->name, function->span,
                                             model->parameter_types, model->result_types);
    Body *body = body_begin(lowering, adapter, NULL);
    IrValues parameters = adapter->body->parameters;
    IrValues actuals = closure_captured(body, function, parameters);
    ir_values_extend(lowering->arena, &actuals,
                     ir_values_from(parameters, layout_count(lowering, dispatcher->type)));
    body->raised = dispatcher->raised.count ? &body->escaped : NULL;
    Invocation invocation = instance_invoke(body, function, actuals);
    IrValues given = ir_call(body->builder, invocation.instance->code, invocation.arguments);
    bool is_rescued = invocation.instance->is_rescued;
    IrValues results =
        leaves_copy(body, ir_values_part(given, 0, given.count - (is_rescued ? RAISED_LEAF_COUNT : 0)));
    IrValues raised =
        is_rescued ? ir_values_from(given, results.count) : leaves_placeholders(body, dispatcher->raised);
    if (!function->failure)
        ir_values_extend(lowering->arena, &results, leaves_placeholders(body, dispatcher->failure));
    ir_values_extend(lowering->arena, &results, raised);
    ir_function_end(body->builder, results);
    return adapter;
}

static void note_escape(Lowering *lowering, int64_t tag)
{
    const Function *function = function_of_tag(lowering, tag);
    if (!function || !map_get_pointer(&lowering->made_closures, function) ||
        map_get_pointer(&lowering->escaped, function))
        return;
    map_put_pointer(lowering->arena, &lowering->escaped, function, function);
    VECTOR_PUSH(lowering->arena, &lowering->closures, function);
}

/* What a box holds escapes only if the box is used, and that of a closure with specialised calls is not. */
static void note_uses(Lowering *lowering, IrValues used)
{
    VECTOR(IrValues) waiting = {0};
    for (;; used = waiting.items[--waiting.count]) {
        for (size_t i = 0; i < used.count; i++) {
            const IrValue *value = used.items[i];
            if (ir_is_constant(value)) {
                note_escape(lowering, value->integer);
            } else if (ir_defined_by(value, IR_BOX_MAKE) && !map_get_pointer(&lowering->escaped, value)) {
                map_put_pointer(lowering->arena, &lowering->escaped, value, value);
                VECTOR_PUSH(lowering->arena, &waiting, value->op->operands);
            }
        }
        if (!waiting.count)
            return;
    }
}

/* A closure can reach a dispatcher only if its tag is in the IR. Leaving the others out matters: a case for a
 * closure that takes a gradient of a dispatched call would seem to differentiate itself. */
static void find_escapes(Lowering *lowering, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        if (op->code != IR_BOX_MAKE)
            note_uses(lowering, op->operands);
        const IrType *data = op->code == IR_DATA ? op->results.items[0]->type : NULL;
        for (int64_t i = 0; data && data->element == IR_I64 && i < ir_type_count(data); i++) {
            int64_t element = 0;
            memcpy(&element, op->attributes.text + (size_t)i * sizeof element, sizeof element);
            note_escape(lowering, element);
        }
        for (int i = 0; i < 2 && op->regions[i]; i++)
            find_escapes(lowering, op->regions[i]);
    }
    note_uses(lowering, region->yields);
}

bool dispatchers_extend(Lowering *lowering)
{
    /* Every function has its body by now, but for the dispatchers. */
    while (lowering->dispatchers.count && lowering->functions_searched < lowering->module->functions.count) {
        const IrFunction *function = lowering->module->functions.items[lowering->functions_searched++];
        if (function->body)
            find_escapes(lowering, function->body);
    }
    bool was_extended = false;
    for (size_t i = 0; i < lowering->dispatchers.count; i++) {
        Dispatcher *dispatcher = lowering->dispatchers.items[i];
        while (dispatcher->closures_seen < lowering->closures.count) {
            const Function *function = lowering->closures.items[dispatcher->closures_seen++];
            if (!fits(lowering, dispatcher, function))
                continue;
            VECTOR_PUSH(lowering->arena, &dispatcher->cases,
                        ((Case){function, make_adapter(lowering, dispatcher, function)}));
            was_extended = true;
        }
    }
    return was_extended;
}

static int compare_cases(const void *first, const void *second)
{
    return (int)(tag_of(((const Case *)first)->function) - tag_of(((const Case *)second)->function));
}

/* A binary search, so that many cases do not nest deeply. */
static IrValues switch_on_tag(IrBuilder *builder, IrValues parameters, const Case *cases, size_t count)
{
    if (count == 1)
        return ir_call(builder, cases[0].adapter, parameters);
    size_t half = count / 2;
    IrValue *is_early = ir_binary(builder, IR_LESS, parameters.items[FUNCTION_TAG],
                                  ir_index(builder, tag_of(cases[half].function)));
    IrRegion *early = ir_region_begin(builder);
    ir_region_end(builder, switch_on_tag(builder, parameters, cases, half));
    IrRegion *late = ir_region_begin(builder);
    ir_region_end(builder, switch_on_tag(builder, parameters, cases + half, count - half));
    return ir_if(builder, is_early, early, late);
}

void dispatchers_finish(Lowering *lowering)
{
    for (size_t i = 0; i < lowering->dispatchers.count; i++) {
        Dispatcher *dispatcher = lowering->dispatchers.items[i];
        IrFunction *function = dispatcher->function;
        Body *body = body_begin(lowering, function, NULL);
        if (dispatcher->cases.count == 0) {
            ir_function_end(body->builder, leaves_placeholders(body, function->result_types));
            continue;
        }
        qsort(dispatcher->cases.items, dispatcher->cases.count, sizeof(Case), compare_cases);
        ir_function_end(body->builder, switch_on_tag(body->builder, function->body->parameters,
                                                     dispatcher->cases.items, dispatcher->cases.count));
    }
}
