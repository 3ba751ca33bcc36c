#include "passes/sparsity/knowledge.h"

#include <string.h>

#include "ir/rewrite.h"

/* Taking a loop for an endless one may widen the pattern only if it carries a tangent. */
enum { MOST_TANGENT_ITERATIONS = 1000, MOST_OTHER_ITERATIONS = 16 };

typedef struct Learner {
    Studies *studies;
    Study *study;
    bool has_changed;
} Learner;

Knowledge knowledge_of(const Study *study, const IrValue *value)
{
    return ir_is_constant(value) ? KNOWS_VALUE : study->values[value->id];
}

Knowledge knowledge_for(const IrType *type, Knowledge knowledge)
{
    if (knowledge == KNOWS_VALUE)
        return knowledge;
    if (ir_type_is_numeric(type) && ir_type_count(type) != IR_DYNAMIC)
        return KNOWS_SHAPE;
    while (type->kind == IR_TYPE_LIST)
        type = type->item;
    return ir_type_is_numeric(type) ? knowledge : KNOWS_NOTHING;
}

static Knowledge least_of(const Study *study, IrValues values)
{
    Knowledge least = KNOWS_VALUE;
    for (size_t i = 0; i < values.count; i++)
        least = knowledge_of(study, values.items[i]) > least ? knowledge_of(study, values.items[i]) : least;
    return least;
}

bool knows_all(const Study *study, IrValues values)
{
    return least_of(study, values) == KNOWS_VALUE;
}

static bool has_tangent(const Study *study, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (!ir_is_constant(values.items[i]) && study->is_tangent[values.items[i]->id])
            return true;
    return false;
}

IrValues positions_of(const IrOp *op)
{
    size_t rank = op->operands.count ? (size_t)op->operands.items[0]->type->rank : 0;
    switch (op->code) {
    case IR_EXTRACT:
    case IR_SLICE: return ir_values_part(op->operands, 1, rank);
    case IR_INSERT:
    case IR_UPDATE:
    case IR_UPDATE_ADD: return ir_values_part(op->operands, 2, rank);
    case IR_GATHER:
    case IR_SCATTER_ADD: return ir_values_part(op->operands, 1, 1);
    default: return IR_NO_VALUES;
    }
}

/* The operands without which an op cannot be followed. */
static IrValues essentials_of(const IrOp *op)
{
    size_t rank = op->operands.count ? (size_t)op->operands.items[0]->type->rank : 0;
    switch (op->code) {
    case IR_IOTA:
    case IR_ALLOCATE: return op->operands;
    case IR_BROADCAST:
    case IR_RESHAPE:
    case IR_WINDOW:
    case IR_FOLD: return ir_values_from(op->operands, 1);
    case IR_SLICE: return ir_values_from(op->operands, 1 + rank);
    case IR_UPDATE:
    case IR_UPDATE_ADD: return ir_values_from(op->operands, 2 + rank);
    case IR_MAP:
    case IR_LIST_FILL: return ir_values_part(op->operands, 0, 1);
    case IR_LIST_GET:
    case IR_LIST_TAKE:
    case IR_LIST_SET: return ir_values_part(op->operands, 1, 1);
    default: return IR_NO_VALUES;
    }
}

bool study_is_opaque(const Studies *studies, const Study *study, const IrOp *op)
{
    switch (op->code) {
    case IR_IF:
    case IR_LOOP: return false;
    case IR_CALL: return studies->graph.facts[op->attributes.callee->id].is_recursive;
    case IR_BOX_MAKE:
    case IR_BOX_GET: return true;
    case IR_RUNTIME: return ir_op_has_effect(op) || !knows_all(study, op->operands);
    default: break;
    }
    if (op->code == IR_MAP && least_of(study, op->regions[0]->yields) == KNOWS_NOTHING)
        return true;
    return least_of(study, op->operands) == KNOWS_NOTHING || !knows_all(study, essentials_of(op)) ||
           (op->results.count && !ir_type_is_numeric(op->results.items[0]->type) &&
            !knows_all(study, op->operands) &&
            knowledge_for(op->results.items[0]->type, KNOWS_SHAPE) == KNOWS_NOTHING);
}

int only_arm(const IrOp *branch)
{
    return ir_ends_in_trap(branch->regions[0]) ? 1 : ir_ends_in_trap(branch->regions[1]) ? 0 : -1;
}

Iterations study_iterations(const Study *study, const IrOp *loop)
{
    const IrValue *bound = loop->operands.items[0];
    if (knowledge_of(study, bound) != KNOWS_VALUE)
        return ITERATIONS_UNKNOWN;
    if (knowledge_of(study, loop->regions[0]->yields.items[0]) == KNOWS_VALUE)
        return ITERATIONS_KNOWN;
    if (ir_is_number(bound, IR_UNBOUNDED))
        return ITERATIONS_UNKNOWN;
    return study->is_alike[loop->regions[0]->parameters.items[0]->id] ? ITERATIONS_ALIKE : ITERATIONS_BOUNDED;
}

int64_t study_most_iterations(const Study *study, const IrOp *loop)
{
    return has_tangent(study, loop->results) ? MOST_TANGENT_ITERATIONS : MOST_OTHER_ITERATIONS;
}

static void mark_tangent(Learner *learner, const IrValue *value, bool is_tangent)
{
    if (!is_tangent || learner->study->is_tangent[value->id] || !ir_type_is_differentiable(value->type))
        return;
    learner->study->is_tangent[value->id] = learner->has_changed = true;
}

static void count_coarse(Study *study, size_t count, bool are_tangents)
{
    study->coarse_ops += count;
    study->coarse_tangents += are_tangents ? count : 0;
}

static void lower_to(Learner *learner, const IrValue *value, Knowledge knowledge)
{
    knowledge = knowledge_for(value->type, knowledge);
    if (knowledge <= learner->study->values[value->id])
        return;
    learner->study->values[value->id] = (uint8_t)knowledge;
    learner->has_changed = true;
}

static void lower_all(Learner *learner, IrValues values, Knowledge knowledge)
{
    for (size_t i = 0; i < values.count; i++)
        lower_to(learner, values.items[i], knowledge);
}

static void pass_on(Learner *learner, IrValues from, IrValues to)
{
    for (size_t i = 0; i < to.count; i++) {
        lower_to(learner, to.items[i], knowledge_of(learner->study, from.items[i]));
        mark_tangent(learner, to.items[i], has_tangent(learner->study, ir_values_part(from, i, 1)));
    }
}

/* Each value is one of several, and which is not known. Lists may then differ in length. */
static void make_uncertain(Learner *learner, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        lower_to(learner, values.items[i],
                 ir_type_is_numeric(values.items[i]->type) ? KNOWS_SHAPE : KNOWS_NOTHING);
}

static void learn_region(Learner *learner, const IrRegion *region);

static void learn_if(Learner *learner, const IrOp *op)
{
    for (int arm = 0; arm < 2; arm++) {
        if (only_arm(op) == !arm)
            continue;
        learn_region(learner, op->regions[arm]);
        pass_on(learner, op->regions[arm]->yields, op->results);
    }
    if (only_arm(op) < 0 && !knows_all(learner->study, op->operands))
        make_uncertain(learner, op->results);
}

static void learn_loop(Learner *learner, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    IrValues carried = ir_values_from(body->parameters, 1);
    pass_on(learner, ir_values_from(op->operands, 1), carried);
    learn_region(learner, body);
    pass_on(learner, ir_values_from(body->yields, 1), carried);
    Iterations iterations = study_iterations(learner->study, op);
    if (iterations == ITERATIONS_UNKNOWN || iterations == ITERATIONS_ALIKE)
        make_uncertain(learner, body->parameters);
    count_coarse(learner->study, iterations == ITERATIONS_UNKNOWN, has_tangent(learner->study, carried));
    /* A number may stay known for as long as the loop goes on. */
    for (size_t i = 0; iterations == ITERATIONS_BOUNDED && i < carried.count; i++)
        if (carried.items[i]->type->kind != IR_TYPE_SCALAR)
            make_uncertain(learner, ir_values_part(carried, i, 1));
    pass_on(learner, carried, op->results);
    if (iterations != ITERATIONS_KNOWN)
        make_uncertain(learner, op->results);
}

static bool gives_floats(const IrOp *op)
{
    bool found = false;
    for (size_t i = 0; i < op->results.count; i++)
        found |= ir_type_is_differentiable(op->results.items[i]->type);
    return found;
}

static void learn_call(Learner *learner, const IrOp *op)
{
    Study *study = learner->study;
    const Study *callee = study_of_callee(learner->studies, study, op);
    IrValues yields = callee->source->body->yields;
    for (size_t i = 0; i < op->results.count; i++) {
        lower_to(learner, op->results.items[i], knowledge_of(callee, yields.items[i]));
        mark_tangent(learner, op->results.items[i], has_tangent(callee, ir_values_part(yields, i, 1)));
    }
    study->coarse_ops += callee->coarse_ops;
    study->coarse_tangents += callee->coarse_tangents;
}

/* Each result follows from all that the op reads. */
static void learn_plain(Learner *learner, const IrOp *op, Knowledge knowledge)
{
    const Study *study = learner->study;
    bool reads_tangent =
        has_tangent(study, op->operands) ||
        (op->regions[0] && has_tangent(study, ir_captures(learner->studies->module->arena, op)));
    lower_all(learner, op->results, knowledge);
    for (size_t i = 0; i < op->results.count; i++)
        mark_tangent(learner, op->results.items[i], reads_tangent);
}

static void learn_op(Learner *learner, const IrOp *op)
{
    Study *study = learner->study;
    if (study_is_opaque(learner->studies, study, op)) {
        learn_plain(learner, op, KNOWS_NOTHING);
        count_coarse(study, gives_floats(op), has_tangent(study, op->results));
    } else if (op->code == IR_IF) {
        learn_if(learner, op);
    } else if (op->code == IR_LOOP) {
        learn_loop(learner, op);
    } else if (op->code == IR_MAP) {
        pass_on(learner, op->operands, op->regions[0]->parameters);
        learn_region(learner, op->regions[0]);
        pass_on(learner, op->regions[0]->yields, op->results);
    } else if (op->code == IR_CALL) {
        learn_call(learner, op);
    } else if (op->code == IR_UNDEFINED && gives_floats(op)) {
        lower_all(learner, op->results, KNOWS_SHAPE);
    } else if (op->code != IR_DIM && op->code != IR_LIST_LENGTH) {
        learn_plain(learner, op, least_of(study, op->operands));
        IrValues positions = positions_of(op);
        for (size_t i = 0; i < positions.count; i++)
            count_coarse(study, gives_floats(op) && knowledge_of(study, positions.items[i]) != KNOWS_VALUE,
                         has_tangent(study, op->results) ||
                             knowledge_of(study, op->operands.items[0]) == KNOWS_VALUE);
    }
}

static void learn_region(Learner *learner, const IrRegion *region)
{
    IR_EACH_OP (op, region)
        learn_op(learner, op);
}

static void learn_function(Studies *studies, Study *study)
{
    for (Learner learner = {studies, study, true}; learner.has_changed;) {
        learner.has_changed = false;
        study->coarse_ops = study->coarse_tangents = 0;
        learn_region(&learner, study->source->body);
    }
}

/* Has a result lost its shape, which the caller's tangents may need? */
static bool has_lost_shape(const Study *study, const uint8_t *before)
{
    IrValues yields = study->source->body->yields;
    for (size_t i = 0; i < yields.count; i++)
        if (knowledge_of(study, yields.items[i]) == KNOWS_NOTHING &&
            before[yields.items[i]->id] != KNOWS_NOTHING)
            return true;
    return false;
}

/* Tries each loop that may be long with its index and counters unknown. `saved` has room for the values. */
static void find_alike(Studies *studies, Study *study, const IrRegion *region, uint8_t *saved)
{
    IR_EACH_OP (op, region) {
        if (op->code == IR_LOOP && study_iterations(study, op) == ITERATIONS_BOUNDED &&
            (!ir_is_constant(op->operands.items[0]) ||
             op->operands.items[0]->integer > study_most_iterations(study, op))) {
            bool *is_alike = &study->is_alike[op->regions[0]->parameters.items[0]->id];
            Study before = *study;
            memcpy(saved, study->values, study->source->value_count);
            *is_alike = true;
            learn_function(studies, study);
            if (study->coarse_tangents > before.coarse_tangents || has_lost_shape(study, saved)) {
                *is_alike = false;
                *study = before;
                memcpy(study->values, saved, study->source->value_count);
            }
        }
        for (int i = 0; i < 2 && op->regions[i]; i++)
            find_alike(studies, study, op->regions[i], saved);
    }
}

Study *study_of(Studies *studies, const IrFunction *function, const uint8_t *parameters)
{
    Arena *arena = studies->module->arena;
    Buffer key = {.arena = arena};
    buffer_append(&key, (const char *)&function->id, sizeof function->id);
    buffer_append(&key, (const char *)parameters, function->parameter_types.count);
    Study *study = map_get(&studies->by_key, key.bytes, key.length);
    if (study)
        return study;
    study = arena_copy(arena,
                       &(Study){function, .values = ARENA_ARRAY(arena, uint8_t, function->value_count + 1),
                                .is_tangent = ARENA_ARRAY(arena, bool, function->value_count + 1),
                                .is_alike = ARENA_ARRAY(arena, bool, function->value_count + 1)},
                       sizeof *study);
    map_put(arena, &studies->by_key, key.bytes, key.length, study);
    for (size_t i = 0; i < function->parameter_types.count; i++) {
        const IrValue *parameter = function->body->parameters.items[i];
        study->values[parameter->id] =
            (uint8_t)knowledge_for(function->parameter_types.items[i], parameters[i] % AS_TANGENT);
        study->is_tangent[parameter->id] = parameters[i] >= AS_TANGENT;
    }
    learn_function(studies, study);
    find_alike(studies, study, function->body, ARENA_ARRAY(arena, uint8_t, function->value_count + 1));
    return study;
}

Study *study_of_callee(Studies *studies, const Study *study, const IrOp *call)
{
    uint8_t *arguments = ARENA_ARRAY(studies->module->arena, uint8_t, call->operands.count + 1);
    for (size_t i = 0; i < call->operands.count; i++)
        arguments[i] = (uint8_t)(knowledge_of(study, call->operands.items[i]) +
                                 (has_tangent(study, ir_values_part(call->operands, i, 1)) ? AS_TANGENT : 0));
    return study_of(studies, call->attributes.callee, arguments);
}
