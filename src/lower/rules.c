#include "lower/rules.h"

#include <assert.h>
#include <string.h>

#include "lower/flow.h"
#include "lower/functions.h"
#include "lower/instances.h"
#include "lower/layout.h"
#include "lower/lists.h"
#include "lower/raising.h"

/* Flags the leaves of a value of this type that a rule can speak for, if they are floats. */
static void flag_coverable(Lowering *lowering, const Type *type, bool is_result, bool *flags)
{
    if (type_is_complex(type)) {
        flags[0] = flags[1] = true;
    } else if (type->kind == TYPE_FLOAT || type->kind == TYPE_TENSOR) {
        flags[0] = type_element(type)->kind == TYPE_FLOAT;
    } else if (type->kind == TYPE_LIST) {
        flag_coverable(lowering, type->element, is_result, flags);
    } else if ((type->kind == TYPE_RECORD || type->kind == TYPE_UNION) && !type->is_recursive) {
        bool is_plain = type->kind == TYPE_RECORD ? !type_is_collection(type) : type->form == FORM_NULLABLE;
        for (size_t i = 0; (is_plain || is_result) && i < type->member_count; i++)
            flag_coverable(lowering, type->members[i].type, is_result,
                           flags + layout_offset(lowering, type, i));
    }
}

static IrValues zero_gradients(Body *body, IrValues leaves, const bool *covered)
{
    IrValues zeros = {0};
    for (size_t i = 0; i < leaves.count; i++)
        if (covered[i])
            VECTOR_PUSH(body->arena, &zeros, list_zeroed(body, leaves.items[i]));
    return zeros;
}

static void require_equal(Body *body, IrValue *given, IrValue *wanted, MessageId message)
{
    ir_check(body->builder, ir_binary(body->builder, IR_EQUAL, given, wanted),
             message_text(body->arena, MESSAGE(message, "{0}", "{1}")), IR_VALUES(given, wanted));
}

/* The gradients that are being gathered, and what to say of one that does not fit. */
typedef struct Gathered {
    IrValues leaves;
    MessageId wrong_length, wrong_size;
} Gathered;

static Gathered gathered_like(const Gathered *outer)
{
    return (Gathered){.wrong_length = outer->wrong_length, .wrong_size = outer->wrong_size};
}

static void gather_gradients(Body *body, const Type *type, IrValues value, IrValues given,
                             const bool *covered, Gathered *out);

/* Where the value or its gradient is null, the gradient is zero. */
static void gather_nullable(Body *body, const Type *type, IrValues value, IrValues given, const bool *covered,
                            Gathered *out)
{
    IrBuilder *builder = body->builder;
    IrValue *both = ir_binary(builder, IR_MINIMUM, value.items[0], given.items[0]);
    IrValue *are_present = ir_binary(builder, IR_NOT_EQUAL, both, ir_index(builder, 0));
    Gathered present = gathered_like(out);
    IrRegion *then = ir_region_begin(builder);
    gather_gradients(body, type->members[1].type, ir_values_from(value, 1), ir_values_from(given, 1),
                     covered + 1, &present);
    ir_region_end(builder, present.leaves);
    IrRegion *otherwise = ir_region_begin(builder);
    ir_region_end(builder, zero_gradients(body, value, covered));
    ir_values_extend(body->arena, &out->leaves, ir_if(builder, are_present, then, otherwise));
}

static IrValues items_at(Body *body, IrValues list, IrValue *index)
{
    IrValues item = leaves_copy(body, list);
    for (size_t i = 0; i < list.count; i++)
        item.items[i] = ir_list_get(body->builder, list.items[i], index);
    return item;
}

static void gather_list(Body *body, const Type *type, IrValues value, IrValues given, const bool *covered,
                        Gathered *out)
{
    IrBuilder *builder = body->builder;
    IrValue *length = ir_list_length(builder, value.items[0]);
    require_equal(body, ir_list_length(builder, given.items[0]), length, out->wrong_length);

    IrValues empty = {0};
    for (size_t i = 0; i < value.count; i++)
        if (covered[i])
            VECTOR_PUSH(body->arena, &empty, ir_list_new(builder, value.items[i]->type->item));
    IrRegion *iteration = ir_loop_begin(builder, empty);
    IrValue *index = iteration->parameters.items[0];
    Gathered item = gathered_like(out);
    IrValues yields = leaves_of_one(body, ir_bool(builder, true));
    gather_gradients(body, type->element, items_at(body, value, index), items_at(body, given, index), covered,
                     &item);
    ir_values_extend(body->arena, &yields,
                     list_append(body, ir_values_from(iteration->parameters, 1), item.leaves));
    ir_region_end(builder, yields);
    ir_values_extend(body->arena, &out->leaves, ir_loop(builder, length, empty, iteration));
}

/* Appends a gradient for each covered leaf of `value`, from what the rule has `given` for it. Their type does
 * not say that the two have the same lengths, blank sizes and nulls, as an adjoint must. */
static void gather_gradients(Body *body, const Type *type, IrValues value, IrValues given,
                             const bool *covered, Gathered *out)
{
    Lowering *lowering = body->lowering;
    if (!memchr(covered, true, value.count))
        return;
    given = ir_values_part(given, 0, value.count);
    if (type->kind == TYPE_LIST) {
        gather_list(body, type, value, given, covered, out);
    } else if (type->kind == TYPE_UNION) {
        gather_nullable(body, type, value, given, covered, out);
    } else if (type->kind == TYPE_RECORD) {
        for (size_t i = 0; i < type->member_count; i++) {
            const Type *member = type->members[i].type;
            size_t offset = layout_offset(lowering, type, i), count = layout_count(lowering, member);
            gather_gradients(body, member, ir_values_part(value, offset, count),
                             ir_values_part(given, offset, count), covered + offset, out);
        }
    } else {
        for (int axis = 0; axis < value.items[0]->type->rank; axis++)
            if (!type->sizes[axis])
                require_equal(body, ir_dim(body->builder, given.items[0], axis),
                              ir_dim(body->builder, value.items[0], axis), out->wrong_size);
        for (size_t i = 0; i < value.count; i++)
            VECTOR_PUSH(body->arena, &out->leaves,
                        ir_cast(body->builder, given.items[i], value.items[i]->type));
    }
}

/* Flags the leaves that say which floats are which: a map's keys, and a union's tag. */
static void flag_labels(Lowering *lowering, const Type *type, bool *flags)
{
    if (type->kind == TYPE_LIST) {
        flag_labels(lowering, type->element, flags);
    } else if ((type->kind == TYPE_RECORD || type->kind == TYPE_UNION) && !type->is_recursive) {
        size_t count = layout_count(lowering, type);
        bool *floats = ARENA_ARRAY(lowering->arena, bool, count + 1);
        flag_coverable(lowering, type, true, floats);
        if (!memchr(floats, true, count))
            return;
        if (type->kind == TYPE_UNION && type->form != FORM_NULLABLE)
            flags[0] = true;
        if (type_is_collection(type)) /* its members are an index, the keys, and then any values */
            memset(flags + layout_offset(lowering, type, 1), true,
                   layout_count(lowering, type->members[1].type));
        for (size_t i = 0; i < type->member_count; i++)
            flag_labels(lowering, type->members[i].type, flags + layout_offset(lowering, type, i));
    }
}

/* For a leaf of a map, a union or a closure: the same sizes, and for a label the same contents. */
static void require_alike(Body *body, IrValue *value, IrValue *given, bool is_label)
{
    IrBuilder *builder = body->builder;
    for (int axis = 0; axis < value->type->rank; axis++)
        require_equal(body, ir_dim(builder, given, axis), ir_dim(builder, value, axis),
                      MESSAGE_TRAP_TANGENT_SIZE);
    if (value->type->kind == IR_TYPE_LIST) {
        IrValue *length = ir_list_length(builder, value);
        require_equal(body, ir_list_length(builder, given), length, MESSAGE_TRAP_TANGENT_SIZE);
        IrRegion *iteration = ir_loop_begin(builder, IR_NO_VALUES);
        IrValue *item = ir_list_get(builder, value, iteration->parameters.items[0]);
        require_alike(body, item, ir_list_get(builder, given, iteration->parameters.items[0]), is_label);
        ir_region_end(builder, IR_VALUES(ir_bool(builder, true)));
        ir_loop(builder, length, IR_NO_VALUES, iteration);
    } else if (is_label && (value->type->kind == IR_TYPE_TEXT || ir_type_is_numeric(value->type))) {
        const IrType *flag = ir_type_scalar(builder->module, IR_BOOL);
        IrValue *same = value->type->kind == IR_TYPE_TEXT
                            ? ir_runtime(builder, "faber_text_equal", IR_RUNTIME_PURE,
                                         IR_VALUES(value, given), (IrTypes){&flag, 1, 0})
                                  .items[0]
                            : ir_binary(builder, IR_EQUAL, value, given);
        ir_check(builder, same, message_text(body->arena, MESSAGE(MESSAGE_TRAP_TANGENT_LABEL)), IR_NO_VALUES);
    }
}

IrValues rules_fit_tangents(Body *body, const Type *type, IrValues value, IrValues given)
{
    bool *covered = ARENA_ARRAY(body->arena, bool, given.count),
         *labels = ARENA_ARRAY(body->arena, bool, given.count);
    flag_coverable(body->lowering, type, false, covered);
    flag_labels(body->lowering, type, labels);
    Gathered fitted = {.wrong_length = MESSAGE_TRAP_TANGENT_SIZE, .wrong_size = MESSAGE_TRAP_TANGENT_SIZE};
    gather_gradients(body, type, value, given, covered, &fitted);
    IrValues tangents = {0};
    for (size_t i = 0, next = 0; i < value.count; i++) {
        bool is_float = ir_type_is_differentiable(value.items[i]->type);
        if (labels[i] || (is_float && !covered[i]))
            require_alike(body, value.items[i], given.items[i], labels[i]);
        if (is_float)
            VECTOR_PUSH(body->arena, &tangents, covered[i] ? fitted.leaves.items[next++] : given.items[i]);
    }
    return tangents;
}

/* Flags the leaves of a parameter. The rule's result has a member for each, which is `void` if it gives
 * nothing. */
static const bool *covered_leaves(Lowering *lowering, const Function *function, size_t parameter)
{
    const Type *type = function->parameters.items[parameter].variable->type;
    bool *covered = ARENA_ARRAY(lowering->arena, bool, layout_count(lowering, type));
    if (function->gradient_rule->result->members[parameter].type->kind != TYPE_VOID)
        flag_coverable(lowering, type, false, covered);
    return covered;
}

/* Flags the parameters of the IR function, among which a known closure is only what it captured. */
static void flag_parameters(Body *body, const Function *function, bool *covered)
{
    for (size_t i = 0; i < function->parameters.count; i++) {
        IrValues leaves = variable_get(body, function->parameters.items[i].variable);
        const bool *flags = covered_leaves(body->lowering, function, i);
        for (size_t leaf = 0; leaf < leaves.count; leaf++) {
            assert(!flags[leaf] || (!leaves.items[leaf]->op && !ir_is_constant(leaves.items[leaf])));
            if (flags[leaf])
                covered[leaves.items[leaf]->index] = true;
        }
    }
}

/* What a rule and a `tangent` both take first: the arguments, the result, and what is kept. `outputs` has all
 * the results of the function that has the rule. */
static IrValues primal_actuals(Body *body, IrValues outputs)
{
    const Function *function = body->instance->function;
    IrValues actuals = variables_get(body, function_formals(body->arena, function));
    ir_values_extend(body->arena, &actuals,
                     ir_values_part(outputs, 0, layout_count(body->lowering, function->result)));
    ir_values_extend(body->arena, &actuals,
                     ir_values_from(outputs, body->instance->code->result_types.count));
    return actuals;
}

/* Calls the user's rule, and gives the gradient of each covered parameter. */
static IrValues call_rule(Body *body, const Function *function, IrValues outputs, IrValues upstream)
{
    Lowering *lowering = body->lowering;
    const Function *rule = function->gradient_rule;
    IrValues actuals = primal_actuals(body, outputs);
    Gathered gradients = {.wrong_length = MESSAGE_TRAP_RULE_LENGTH, .wrong_size = MESSAGE_TRAP_RULE_SIZE};
    ir_values_extend(body->arena, &actuals, upstream);
    Invocation invocation = instance_invoke(body, rule, actuals);
    IrValues given = ir_call(body->builder, invocation.instance->code, invocation.arguments);

    for (size_t i = 0; i < function->parameters.count; i++) {
        const Variable *parameter = function->parameters.items[i].variable;
        gather_gradients(body, parameter->type, variable_get(body, parameter),
                         ir_values_from(given, layout_offset(lowering, rule->result, i)),
                         covered_leaves(lowering, function, i), &gradients);
    }
    return gradients.leaves;
}

/* The flags among an instance's `results`, joined: whether it threw or raised. */
static IrValue *has_failed(Body *body, const Instance *instance, IrValues results)
{
    const Type *failure = instance->function->failure;
    size_t end = instance->code->result_types.count - (instance->is_rescued ? RAISED_LEAF_COUNT : 0);
    IrValue *raised = instance->is_rescued ? results.items[end] : ir_bool(body->builder, false);
    return failure ? ir_binary(body->builder, IR_OR, raised,
                               results.items[end - 1 - layout_count(body->lowering, failure)])
                   : raised;
}

/* Calls the user's `tangent`, and gives the tangent of each covered result. */
static IrValues call_tangent(Body *body, const IrFunction *code, IrValues outputs, IrValue **by_parameter)
{
    const Function *function = body->instance->function;
    IrValues result = ir_values_part(outputs, 0, layout_count(body->lowering, function->result));
    IrValues actuals = primal_actuals(body, outputs), tangents = {0};
    for (size_t i = 0; i < function->parameters.count; i++) {
        if (function->gradient_rule->result->members[i].type->kind == TYPE_VOID)
            continue;
        IrValues leaves = variable_get(body, function->parameters.items[i].variable);
        const bool *covered = covered_leaves(body->lowering, function, i);
        for (size_t leaf = 0; leaf < leaves.count; leaf++)
            VECTOR_PUSH(body->arena, &actuals,
                        covered[leaf] ? by_parameter[leaves.items[leaf]->index] : leaves.items[leaf]);
    }
    Invocation invocation = instance_invoke(body, function->tangent_rule, actuals);
    IrValues given = ir_call(body->builder, invocation.instance->code, invocation.arguments);
    IrValues fitted =
        rules_fit_tangents(body, function->result, result, ir_values_part(given, 0, result.count));
    const bool *covered = code->covered + code->parameter_types.count;
    for (size_t leaf = 0, next = 0; leaf < result.count; leaf++) {
        if (covered[leaf])
            VECTOR_PUSH(body->arena, &tangents, fitted.items[next]);
        next += ir_type_is_differentiable(result.items[leaf]->type);
    }
    return tangents;
}

static void lower_tangent_rule(Lowering *lowering, const Instance *instance, IrFunction *code)
{
    const Function *function = instance->function;
    size_t inputs = code->parameter_types.count, outputs = code->result_types.count;
    IrTypes types = {0};
    layout_extend(lowering->arena, &types, code->parameter_types);
    layout_extend(lowering->arena, &types, code->result_types);
    layout_extend(lowering->arena, &types, code->rule->result_types);
    IrTypes upstreams = code->rule->parameter_types;
    code->tangent_rule = ir_function_create(
        lowering->module, function->tangent_rule->name, function->tangent_rule->span, types,
        (IrTypes){upstreams.items + inputs + outputs, upstreams.count - inputs - outputs, 0});

    Body *body = body_begin(lowering, code->tangent_rule, instance);
    IrBuilder *builder = body->builder;
    IrValues incoming = code->tangent_rule->body->parameters;
    instance_bind(body, instance, ir_values_part(incoming, 0, inputs));
    IrValue **by_parameter = ARENA_ARRAY(lowering->arena, IrValue *, inputs);
    for (size_t i = 0, next = inputs + outputs; i < inputs; i++)
        by_parameter[i] = code->covered[i] ? incoming.items[next++] : NULL;
    IrValues result = ir_values_part(incoming, inputs, layout_count(lowering, function->result));
    IrValue *failed = has_failed(body, instance, ir_values_from(incoming, inputs));
    IrRegion *threw = ir_region_begin(builder);
    ir_region_end(builder, zero_gradients(body, result, code->covered + inputs));
    IrRegion *returned = ir_region_begin(builder);
    ir_region_end(builder, call_tangent(body, code, ir_values_part(incoming, inputs, outputs), by_parameter));
    ir_function_end(builder, ir_if(builder, failed, threw, returned));
}

static void lower_gradient_rule(Lowering *lowering, const Instance *instance, IrFunction *code)
{
    Arena *arena = lowering->arena;
    const Function *function = instance->function;
    size_t inputs = code->parameter_types.count, outputs = code->result_types.count;
    bool *covered = ARENA_ARRAY(arena, bool, inputs + outputs);
    flag_coverable(lowering, function->result, true, covered + inputs);
    IrTypes types = {0};
    layout_extend(arena, &types, code->parameter_types);
    layout_extend(arena, &types, code->result_types);
    for (size_t i = 0; i < outputs; i++)
        if (covered[inputs + i])
            VECTOR_PUSH(arena, &types, code->result_types.items[i]);
    code->covered = covered;
    code->rule = ir_function_create(lowering->module, function->gradient_rule->name,
                                    function->gradient_rule->span, types, (IrTypes){0});

    Body *body = body_begin(lowering, code->rule, instance);
    IrBuilder *builder = body->builder;
    IrValues incoming = code->rule->body->parameters;
    IrValues parameters = ir_values_part(incoming, 0, inputs);
    instance_bind(body, instance, parameters);
    flag_parameters(body, function, covered);
    for (size_t i = 0; i < inputs; i++)
        if (covered[i])
            VECTOR_PUSH(arena, &code->rule->result_types, code->parameter_types.items[i]);

    /* In the upstream, the leaves that are not covered are those of the result. */
    IrValues result = ir_values_part(incoming, inputs, layout_count(lowering, function->result));
    IrValues upstream = leaves_copy(body, result);
    for (size_t i = 0, next = inputs + outputs; i < result.count; i++)
        if (covered[inputs + i])
            upstream.items[i] = incoming.items[next++];
    IrValue *failed = has_failed(body, instance, ir_values_from(incoming, inputs));
    if (ir_is_constant(failed)) {
        ir_function_end(builder,
                        call_rule(body, function, ir_values_part(incoming, inputs, outputs), upstream));
        return;
    }
    /* A call that failed has no result to show the rule. */
    IrRegion *threw = ir_region_begin(builder);
    ir_region_end(builder, zero_gradients(body, parameters, covered));
    IrRegion *returned = ir_region_begin(builder);
    ir_region_end(builder, call_rule(body, function, ir_values_part(incoming, inputs, outputs), upstream));
    ir_function_end(builder, ir_if(builder, failed, threw, returned));
}

void lower_rule(Lowering *lowering, const Instance *instance, IrFunction *code)
{
    lower_gradient_rule(lowering, instance, code);
    if (instance->function->tangent_rule)
        lower_tangent_rule(lowering, instance, code);
}
