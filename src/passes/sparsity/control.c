/* control.c: the pattern function of a study. Control flow that it knows stays. Otherwise it takes every
 * path, and a value gets the unions of the sets that it has on each. */
#include "passes/cleanup.h"
#include "passes/sparsity/pattern.h"

static const IrType *type_of(const Patterner *patterner, const IrValue *value)
{
    return sets_type(patterner->builder->module, value->type, knowledge_of(patterner->study, value));
}

/* An `if` whose first arm has been built, and yields `made`. The other gives what stands for no result. */
static IrValues where_valid(Patterner *patterner, const IrOp *op, IrValue *is_valid, IrValues made)
{
    IrBuilder *builder = patterner->builder;
    IrRegion *valid = builder->region;
    ir_region_end(builder, made);
    IrRegion *invalid = ir_region_begin(builder);
    IrValues others = {0};
    for (size_t i = 0; i < made.count; i++) {
        Knowledge knowledge = knowledge_of(patterner->study, op->results.items[i]);
        VECTOR_PUSH(builder->arena, &others,
                    !i && ir_op_has(op, IR_TRAIT_WRITES)
                        ? pattern_value(patterner, op->operands.items[0], knowledge)
                        : sets_unmade(builder, made.items[i]->type, knowledge));
    }
    ir_region_end(builder, others);
    return ir_if(builder, is_valid, valid, invalid);
}

/* What stands for `value`, with the knowledge and the type of what stands for `model`. */
static IrValue *passed_as(Patterner *patterner, IrValue *value, const IrValue *model, Knowledge knowledge)
{
    IrBuilder *builder = patterner->builder;
    const IrType *type = sets_type(builder->module, model->type, knowledge);
    IrValue *given = pattern_value(patterner, value, knowledge);
    IrValue *fits = validity_of_cast(builder, given, type);
    if (ir_is_number(fits, 1))
        return ir_cast(builder, given, type);
    IrRegion *arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        ir_region_end(builder,
                      IR_VALUES(arm ? sets_unmade(builder, type, knowledge) : ir_cast(builder, given, type)));
    }
    return ir_cast(builder, ir_if(builder, fits, arms[0], arms[1]).items[0], type);
}

static IrValues all_passed_as(Patterner *patterner, IrValues values, IrValues models, const Study *study)
{
    IrValues all = {0};
    for (size_t i = 0; i < models.count; i++)
        VECTOR_PUSH(
            patterner->builder->arena, &all,
            passed_as(patterner, values.items[i], models.items[i], knowledge_of(study, models.items[i])));
    return all;
}

static IrValues run_region(Patterner *patterner, const IrRegion *region, IrValues models)
{
    ir_copy_ops(&patterner->rewriter, region);
    return all_passed_as(patterner, region->yields, models, patterner->study);
}

/* The tensor from outside `region`, or its parameter, of which `value` is a changed copy; or NULL. With
 * `weakens`, the writes on the way are made to keep the sets that they find. */
static IrValue *origin_of(Patterner *patterner, IrValue *value, const IrRegion *region, bool weakens)
{
    while (value && value->op && ir_region_within(value->region, region)) {
        const IrOp *op = value->op;
        if (!value->type->rank || knowledge_of(patterner->study, value) != KNOWS_SHAPE ||
            study_is_opaque(patterner->studies, patterner->study, op))
            return NULL;
        if (op->code == IR_IF) {
            IrValue *origins[2];
            for (int arm = 0; arm < 2; arm++)
                origins[arm] = origin_of(patterner, op->regions[arm]->yields.items[value->index],
                                         op->regions[arm], weakens);
            value = only_arm(op) >= 0 ? origins[only_arm(op)] : origins[0] == origins[1] ? origins[0] : NULL;
        } else if (op->code == IR_LOOP) {
            const IrRegion *body = op->regions[0];
            size_t place = value->index + 1;
            bool stays = origin_of(patterner, body->yields.items[place], body, weakens) ==
                         body->parameters.items[place];
            value = stays ? op->operands.items[place] : NULL;
        } else {
            patterner->is_weak[value->id] |= weakens;
            bool keeps = ir_op_has(op, IR_TRAIT_WRITES) || (op->code == IR_RESHAPE && op->attributes.integer);
            value = keeps ? op->operands.items[0] : NULL;
        }
    }
    return value && value->type->rank && knowledge_of(patterner->study, value) == KNOWS_SHAPE ? value : NULL;
}

/* Where both arms only write into one tensor, the second goes on from where the first has left it. So a
 * branch in a loop over elements costs no more than its writes. */
static IrValues both_arms(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValue **origins = ARENA_ARRAY(builder->arena, IrValue *, op->results.count + 1);
    IrValue **before = ARENA_ARRAY(builder->arena, IrValue *, op->results.count + 1);
    Map threaded = {0};
    for (size_t i = 0; i < op->results.count; i++) {
        IrValue *origin = origin_of(patterner, op->regions[0]->yields.items[i], op->regions[0], false);
        if (!origin || map_get_pointer(&threaded, origin) ||
            knowledge_of(patterner->study, op->results.items[i]) != KNOWS_SHAPE ||
            origin != origin_of(patterner, op->regions[1]->yields.items[i], op->regions[1], false))
            continue;
        map_put_pointer(builder->arena, &threaded, origin, origin);
        origins[i] = origin;
        for (int arm = 0; arm < 2; arm++)
            origin_of(patterner, op->regions[arm]->yields.items[i], op->regions[arm], true);
    }
    IrValues first = run_region(patterner, op->regions[0], op->results);
    for (size_t i = 0; i < op->results.count; i++) {
        if (origins[i]) {
            before[i] = patterner->rewriter.map[origins[i]->id];
            patterner->rewriter.map[origins[i]->id] = ir_cast(builder, first.items[i], before[i]->type);
        }
    }
    IrValues second = run_region(patterner, op->regions[1], op->results);
    for (size_t i = 0; i < op->results.count; i++) {
        if (origins[i])
            patterner->rewriter.map[origins[i]->id] = before[i];
        else
            second.items[i] = sets_union(builder, first.items[i], second.items[i]);
    }
    return second;
}

static IrValues of_if(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    if (only_arm(op) >= 0)
        return run_region(patterner, op->regions[only_arm(op)], op->results);
    if (!knows_all(patterner->study, op->operands))
        return both_arms(patterner, op);
    IrRegion *arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        ir_region_end(builder, run_region(patterner, op->regions[arm], op->results));
    }
    return ir_if(builder, ir_mapped(&patterner->rewriter, op->operands.items[0]), arms[0], arms[1]);
}

/* One iteration stands for all, since what it yields joins the sets that it started from. */
static IrValues of_endless_loop(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    const IrRegion *body = op->regions[0];
    IrValues opened = all_passed_as(patterner, op->operands, body->parameters, patterner->study);
    for (size_t i = 0; i < opened.count; i++)
        if (ir_type_is_differentiable(body->parameters.items[i]->type))
            opened.items[i] = sets_open(builder, opened.items[i]);
    ir_bind(&patterner->rewriter, body->parameters, opened);
    ir_copy_ops(&patterner->rewriter, body);
    for (size_t i = 1; i < opened.count; i++) {
        IrValue *carried = body->parameters.items[i];
        IrValue *last =
            passed_as(patterner, body->yields.items[i], carried, knowledge_of(patterner->study, carried));
        if (ir_type_is_differentiable(carried->type))
            sets_close(builder, opened.items[i], last);
        else if (last->type->rank) /* its shape must not change either */
            sets_union(builder, opened.items[i], last);
    }
    return ir_values_from(opened, 1);
}

/* A loop that may leave early takes all its iterations, and each adds to the sets of the one before. */
static IrValues of_counted_loop(Patterner *patterner, const IrOp *op, Iterations iterations)
{
    IrBuilder *builder = patterner->builder;
    const Study *study = patterner->study;
    const IrRegion *source = op->regions[0];
    IrValues carried = ir_values_from(source->parameters, 1), yields = ir_values_from(source->yields, 1);
    IrValues initial = all_passed_as(patterner, ir_values_from(op->operands, 1), carried, study);
    IrRegion *body = ir_loop_begin(builder, IR_NO_VALUES);
    bool *joins = ARENA_ARRAY(builder->arena, bool, carried.count + 1);
    for (size_t i = 0; i < carried.count; i++) {
        ir_region_parameter(builder, body, type_of(patterner, carried.items[i]));
        joins[i] = iterations != ITERATIONS_KNOWN && knowledge_of(study, carried.items[i]) != KNOWS_VALUE;
        if (joins[i] && origin_of(patterner, yields.items[i], source, false) == carried.items[i])
            joins[i] = !origin_of(patterner, yields.items[i], source, true);
    }
    ir_bind(&patterner->rewriter, source->parameters, body->parameters);
    if (iterations == ITERATIONS_ALIKE)
        patterner->rewriter.map[source->parameters.items[0]->id] = ir_index(builder, 0);
    ir_copy_ops(&patterner->rewriter, source);
    IrValues next =
        IR_VALUES(iterations == ITERATIONS_KNOWN ? ir_mapped(&patterner->rewriter, source->yields.items[0])
                                                 : ir_bool(builder, true));
    ir_values_extend(builder->arena, &next, all_passed_as(patterner, yields, carried, study));
    for (size_t i = 1; i < next.count; i++)
        next.items[i] =
            joins[i - 1] ? sets_union(builder, body->parameters.items[i], next.items[i]) : next.items[i];
    ir_region_end(builder, next);
    IrValues results = ir_values_from(
        ir_loop(builder, ir_mapped(&patterner->rewriter, op->operands.items[0]), initial, body), 0);
    for (size_t i = 0; i < results.count; i++)
        results.items[i] = sets_convert(builder, results.items[i], knowledge_of(study, carried.items[i]),
                                        knowledge_of(study, op->results.items[i]));
    return results;
}

static IrValues of_loop(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    Iterations iterations = study_iterations(patterner->study, op);
    IrValue *is_long =
        iterations != ITERATIONS_ALIKE
            ? ir_bool(builder, iterations == ITERATIONS_UNKNOWN)
            : ir_binary(builder, IR_LESS, ir_index(builder, study_most_iterations(patterner->study, op)),
                        ir_mapped(&patterner->rewriter, op->operands.items[0]));
    if (ir_is_constant(is_long))
        return is_long->integer ? of_endless_loop(patterner, op) : of_counted_loop(patterner, op, iterations);
    IrRegion *arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        ir_region_end(builder,
                      arm ? of_counted_loop(patterner, op, iterations) : of_endless_loop(patterner, op));
    }
    return ir_if(builder, is_long, arms[0], arms[1]);
}

static IrValues of_map(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    IrValues operands = ir_mapped_all(&patterner->rewriter, op->operands);
    IrRegion *body = ir_map_begin(builder, ir_values_from(operands, 1));
    ir_bind(&patterner->rewriter, op->regions[0]->parameters, body->parameters);
    ir_region_end(builder, run_region(patterner, op->regions[0], op->regions[0]->yields));
    return ir_map(builder, operands.items[0], ir_values_from(operands, 1), body);
}

static IrValues of_call(Patterner *patterner, const IrOp *op)
{
    Study *callee = study_of_callee(patterner->studies, patterner->study, op);
    IrValues arguments = all_passed_as(patterner, op->operands, callee->source->body->parameters, callee);
    return ir_call(patterner->builder, pattern_function(patterner->studies, callee), arguments);
}

static IrValues of_checked(Patterner *patterner, const IrOp *op)
{
    IrBuilder *builder = patterner->builder;
    bool *is_known = ARENA_ARRAY(builder->arena, bool, op->operands.count + 2);
    for (size_t i = 0; i < op->operands.count; i++)
        is_known[i] = knowledge_of(patterner->study, op->operands.items[i]) == KNOWS_VALUE;
    IrOp mapped = {.code = op->code,
                   .operands = ir_mapped_all(&patterner->rewriter, op->operands),
                   .attributes = op->attributes};
    IrValue *is_valid = validity_of(builder, &mapped, is_known);
    if (!ir_is_number(is_valid, 1))
        ir_region_begin(builder);
    IrValues made = {0};
    for (size_t i = 0; ir_is_number(is_valid, 0) && i < op->results.count; i++)
        VECTOR_PUSH(builder->arena, &made,
                    sets_unmade(builder, type_of(patterner, op->results.items[i]),
                                knowledge_of(patterner->study, op->results.items[i])));
    if (!made.count)
        made = op->code == IR_MAP ? of_map(patterner, op) : pattern_of_op(patterner, op);
    return ir_is_number(is_valid, 1) ? made : where_valid(patterner, op, is_valid, made);
}

static bool pattern_op(IrRewriter *rewriter, const IrOp *op)
{
    Patterner *patterner = rewriter->context;
    if (!op->results.count)
        return true;
    IrValues results = study_is_opaque(patterner->studies, patterner->study, op)
                           ? pattern_of_opaque(patterner, op)
                       : op->code == IR_IF   ? of_if(patterner, op)
                       : op->code == IR_LOOP ? of_loop(patterner, op)
                       : op->code == IR_CALL ? of_call(patterner, op)
                                             : of_checked(patterner, op);
    ir_bind(rewriter, op->results, results);
    return true;
}

static IrTypes types_of(const Studies *studies, const Study *study, IrValues values)
{
    IrTypes types = {0};
    for (size_t i = 0; i < values.count; i++)
        VECTOR_PUSH(studies->module->arena, &types,
                    sets_type(studies->module, values.items[i]->type, knowledge_of(study, values.items[i])));
    return types;
}

IrFunction *pattern_function(Studies *studies, Study *study)
{
    if (study->pattern)
        return study->pattern;
    IrModule *module = studies->module;
    const IrFunction *source = study->source;
    const IrRegion *body = source->body;
    study->pattern = ir_function_create(module, arena_format(module->arena, "%s.pattern", source->name),
                                        source->span, types_of(studies, study, body->parameters),
                                        types_of(studies, study, body->yields));
    IrBuilder builder = ir_function_begin(module, study->pattern);
    Patterner patterner = {studies, study, &builder, ir_rewriter(&builder, source->value_count),
                           ARENA_ARRAY(module->arena, bool, source->value_count + 1)};
    patterner.rewriter.hook = pattern_op;
    patterner.rewriter.context = &patterner;
    ir_bind(&patterner.rewriter, body->parameters, study->pattern->body->parameters);
    ir_function_end(&builder, run_region(&patterner, body, body->yields));
    simplify_function(module, study->pattern);
    return study->pattern;
}
