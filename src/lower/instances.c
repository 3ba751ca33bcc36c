#include "lower/instances.h"

#include <string.h>

#include "lower/closures.h"
#include "lower/flow.h"
#include "lower/layout.h"
#include "lower/raising.h"
#include "lower/ranges.h"

enum {
    INSTANCE_LIMIT = 10000,
    RECURSION_LIMIT =
        3,            /* instances of one function, each reached from the last, before facts are given up */
    FACT_LIMIT = 512, /* for closures that capture closures */
};

Variables function_formals(Arena *arena, const Function *function)
{
    Variables formals = {0};
    for (size_t i = 0; i < function->size_parameters.count; i++)
        VECTOR_PUSH(arena, &formals, function->size_parameters.items[i]);
    for (size_t i = 0; i < function->captures.count; i++)
        VECTOR_PUSH(arena, &formals, function->captures.items[i]);
    for (size_t i = 0; i < function->parameters.count; i++)
        VECTOR_PUSH(arena, &formals, function->parameters.items[i].variable);
    return formals;
}

Span instance_user_span(const Instance *instance, Span span)
{
    return span_is_user(span) || !instance || !instance->user_call.source ? span : instance->user_call;
}

/* A call's arguments, as they are turned into facts and leaves. */
typedef struct Packing {
    Body *body;
    const Facts *allowed; /* if not NULL, the only constants that the function's own formals may have */
    bool forgets_closures, is_rescued;
    Facts facts;
    IrValues leaves;
    IrTypes types;
    Scope constants;
    size_t *starts;
} Packing;

static void pack_variables(Packing *packing, Variables variables, size_t always_fixed, IrValues actuals,
                           Scope *constants, size_t *starts);

static void pack_plainly(Packing *packing, IrValues leaves, IrTypes types)
{
    ir_values_extend(packing->body->arena, &packing->leaves, leaves);
    layout_extend(packing->body->arena, &packing->types, types);
}

static void pack_value(Packing *packing, const Scope *constants, const Type *type, IrValues leaves)
{
    Body *body = packing->body;
    Lowering *lowering = body->lowering;
    if (!layout_holds_function(lowering, type)) {
        pack_plainly(packing, leaves, layout_of(lowering, constants, type));
    } else if (type->kind == TYPE_FUNCTION) {
        bool may_know = !packing->forgets_closures && packing->facts.count < FACT_LIMIT;
        const Function *function = may_know ? closure_function(lowering, leaves) : NULL;
        VECTOR_PUSH(body->arena, &packing->facts, function);
        if (function)
            pack_variables(packing, function->captures, function->captures.count,
                           closure_captured(body, function, leaves), &(Scope){0}, NULL);
        else
            pack_plainly(packing, leaves, layout_of(lowering, constants, type));
    } else {
        IrValues tag = ir_values_part(leaves, 0, type->kind == TYPE_UNION);
        pack_plainly(packing, tag, ir_types_of(body->arena, tag));
        for (size_t i = 0; i < type->member_count; i++) {
            const Type *member = type->members[i].type;
            pack_value(
                packing, constants, member,
                ir_values_part(leaves, layout_offset(lowering, type, i), layout_count(lowering, member)));
        }
    }
}

/* The first `always_fixed` variables are facts whenever they are constant integers, and the others only if
 * they are sizes too. `starts` is given for a function's own formals. */
static void pack_variables(Packing *packing, Variables variables, size_t always_fixed, IrValues actuals,
                           Scope *constants, size_t *starts)
{
    Lowering *lowering = packing->body->lowering;
    size_t first_fact = packing->facts.count;
    size_t offset = 0;
    for (size_t i = 0; i < variables.count; i++) {
        const Variable *variable = variables.items[i];
        IrValue *constant = NULL;
        if (variable->type->kind == TYPE_INTEGER && ir_is_constant(actuals.items[offset]) &&
            (i < always_fixed || map_get_pointer(&lowering->size_variables, variable)))
            constant = actuals.items[offset];
        if (starts && packing->allowed &&
            (i >= packing->allowed->count || packing->allowed->items[i] != constant))
            constant = NULL;
        if (constant)
            scope_fix(lowering->arena, constants, variable, constant);
        VECTOR_PUSH(lowering->arena, &packing->facts, constant);
        offset += layout_count(lowering, variable->type);
    }
    offset = 0;
    for (size_t i = 0; i < variables.count; i++) {
        const Type *type = variables.items[i]->type;
        size_t count = layout_count(lowering, type);
        if (!packing->facts.items[first_fact + i])
            pack_value(packing, constants, type, ir_values_part(actuals, offset, count));
        if (starts)
            starts[i + 1] = packing->leaves.count;
        offset += count;
    }
}

static Packing pack(Body *body, const Function *function, IrValues actuals, const Facts *allowed,
                    bool forgets_closures)
{
    Variables formals = function_formals(body->arena, function);
    Packing packing = {.body = body, .allowed = allowed, .forgets_closures = forgets_closures};
    packing.is_rescued = body->raised && body->lowering->raising.functions[function->id];
    packing.starts = ARENA_ARRAY(body->arena, size_t, formals.count + 1);
    pack_variables(&packing, formals, formals.count - function->parameters.count, actuals, &packing.constants,
                   packing.starts);
    return packing;
}

static Buffer instance_key(Arena *arena, const Function *function, const Packing *packing)
{
    Facts facts = packing->facts;
    Buffer key = {.arena = arena};
    buffer_append_char(&key, (char)packing->is_rescued);
    buffer_append(&key, (const char *)&function->id, sizeof function->id);
    if (facts.count)
        buffer_append(&key, (const char *)facts.items, facts.count * sizeof(const void *));
    return key;
}

static Instance *find_instance(Lowering *lowering, const Function *function, const Packing *packing)
{
    Buffer key = instance_key(lowering->arena, function, packing);
    return map_get(&lowering->instances_by_key, key.bytes, key.length);
}

static Instance *add_instance(Lowering *lowering, const Function *function, const Packing *packing)
{
    Arena *arena = lowering->arena;
    IrTypes results = {0};
    layout_extend(arena, &results, layout_of(lowering, &packing->constants, function->result));
    for (size_t i = 0; i < function->parameters.count; i++) {
        Parameter parameter = function->parameters.items[i];
        if (parameter.is_written)
            layout_extend(arena, &results,
                          layout_of(lowering, &packing->constants, parameter.variable->type));
    }
    if (function->failure) {
        VECTOR_PUSH(arena, &results, ir_type_scalar(lowering->module, IR_BOOL));
        layout_extend(arena, &results, layout_of(lowering, &packing->constants, function->failure));
    }
    if (packing->is_rescued)
        raising_extend_types(lowering, &results);
    Instance *instance = ARENA_NEW(arena, Instance);
    instance->is_rescued = packing->is_rescued;
    instance->function = function;
    instance->facts = packing->facts;
    instance->code =
        ir_function_create(lowering->module, function->name, function->span, packing->types, results);
    instance->code->may_raise = packing->is_rescued;
    instance->code->recompute = function->is_recomputed;
    Buffer key = instance_key(arena, function, packing);
    map_put(arena, &lowering->instances_by_key, key.bytes, key.length, instance);
    VECTOR_PUSH(arena, &lowering->instances, instance);
    return instance;
}

/* The nearest caller that is an instance of `function`, if it has recurred often enough. */
static const Instance *recurring_caller(const Instance *caller, const Function *function)
{
    const Instance *nearest = NULL;
    for (int count = 0; caller; caller = caller->first_caller) {
        if (caller->function != function)
            continue;
        nearest = nearest ? nearest : caller;
        if (++count == RECURSION_LIMIT)
            return nearest;
    }
    return NULL;
}

static bool has_facts(Facts facts)
{
    for (size_t i = 0; i < facts.count; i++) {
        if (facts.items[i])
            return true;
    }
    return false;
}

static bool same_closures(Facts first, Facts second, size_t formal_count)
{
    return first.count == second.count &&
           memcmp((const void *)(first.items + formal_count), (const void *)(second.items + formal_count),
                  (first.count - formal_count) * sizeof(const void *)) == 0;
}

Invocation instance_invoke(Body *body, const Function *function, IrValues actuals)
{
    Lowering *lowering = body->lowering;
    Packing packing = pack(body, function, actuals, NULL, false);
    Instance *instance = find_instance(lowering, function, &packing);
    if (!instance && has_facts(packing.facts)) {
        if (lowering->instances.count >= INSTANCE_LIMIT) {
            packing = pack(body, function, actuals, &(Facts){0}, true);
        } else {
            const Instance *earlier = recurring_caller(body->instance, function);
            size_t formal_count = function_formals(body->arena, function).count;
            if (earlier)
                packing = pack(body, function, actuals, &earlier->facts,
                               !same_closures(packing.facts, earlier->facts, formal_count));
        }
        instance = find_instance(lowering, function, &packing);
    }
    if (!instance) {
        instance = add_instance(lowering, function, &packing);
        instance->first_caller = body->instance;
        instance->user_call = instance_user_span(body->instance, body->builder->span);
        instance->code->user_call = instance->user_call;
    }
    return (Invocation){instance, packing.leaves, packing.starts};
}

static void add_unknown_closures(Lowering *lowering, Facts *facts, const Type *type)
{
    if (type->kind == TYPE_FUNCTION)
        VECTOR_PUSH(lowering->arena, facts, NULL);
    else if (layout_holds_function(lowering, type))
        for (size_t i = 0; i < type->member_count; i++)
            add_unknown_closures(lowering, facts, type->members[i].type);
}

void instance_request_general(Lowering *lowering, const Function *function)
{
    Variables formals = function_formals(lowering->arena, function);
    Packing packing = {0};
    for (size_t i = 0; i < formals.count; i++)
        VECTOR_PUSH(lowering->arena, &packing.facts, NULL);
    for (size_t i = 0; i < formals.count; i++) {
        add_unknown_closures(lowering, &packing.facts, formals.items[i]->type);
        layout_extend(lowering->arena, &packing.types,
                      layout_of(lowering, &packing.constants, formals.items[i]->type));
    }
    if (!find_instance(lowering, function, &packing))
        add_instance(lowering, function, &packing);
}

typedef struct Unpacking {
    Body *body;
    const void *const *facts;
    IrValues parameters;
} Unpacking;

static void take_parameters(Unpacking *unpacking, size_t count, IrValues *out)
{
    ir_values_extend(unpacking->body->arena, out, ir_values_part(unpacking->parameters, 0, count));
    unpacking->parameters = ir_values_from(unpacking->parameters, count);
}

static IrValues unpack_variables(Unpacking *unpacking, Variables variables);

static void unpack_value(Unpacking *unpacking, const Type *type, IrValues *out)
{
    Body *body = unpacking->body;
    const Function *function = type->kind == TYPE_FUNCTION ? *unpacking->facts++ : NULL;
    if (function) {
        ir_values_extend(body->arena, out,
                         closure_make(body, function, unpack_variables(unpacking, function->captures)));
    } else if (type->kind == TYPE_FUNCTION || !layout_holds_function(body->lowering, type)) {
        take_parameters(unpacking, layout_count(body->lowering, type), out);
    } else {
        take_parameters(unpacking, type->kind == TYPE_UNION, out);
        for (size_t i = 0; i < type->member_count; i++)
            unpack_value(unpacking, type->members[i].type, out);
    }
}

static IrValues unpack_variables(Unpacking *unpacking, Variables variables)
{
    IrValues leaves = {0};
    if (variables.count == 0)
        return leaves;
    const void *const *constants = unpacking->facts;
    unpacking->facts += variables.count;
    for (size_t i = 0; i < variables.count; i++) {
        if (constants[i])
            VECTOR_PUSH(unpacking->body->arena, &leaves, (IrValue *)constants[i]);
        else
            unpack_value(unpacking, variables.items[i]->type, &leaves);
    }
    return leaves;
}

/* A variable that is the size of an argument's axis is small, so sums of it cannot overflow. */
static void bound_axis_sizes(Body *body, const Type *type)
{
    for (size_t axis = 0; type->kind == TYPE_TENSOR && axis < type->rank; axis++) {
        const Symbol *symbol = type->sizes[axis] ? size_as_symbol(type->sizes[axis]) : NULL;
        if (symbol && symbol->variable)
            range_assume(body, variable_get(body, symbol->variable).items[0],
                         (Range){.greatest = LARGEST_SIZE});
    }
}

void instance_bind(Body *body, const Instance *instance, IrValues parameters)
{
    Variables formals = function_formals(body->arena, instance->function);
    Unpacking unpacking = {body, instance->facts.items, parameters};
    IrValues leaves = unpack_variables(&unpacking, formals);
    size_t offset = 0;
    for (size_t i = 0; i < formals.count; i++) {
        size_t count = layout_count(body->lowering, formals.items[i]->type);
        variable_set(body, formals.items[i], ir_values_part(leaves, offset, count));
        offset += count;
    }
    for (size_t i = 0; i < formals.count; i++)
        bound_axis_sizes(body, formals.items[i]->type);
}
