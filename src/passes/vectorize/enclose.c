/* Makes a kernel of a loop of the program that does nothing to its tensors but write their elements.
 *
 *     %v = loop %n, %u (%j, %t) {                 %v = kernel %u (%buffer) {
 *       %e = load %t, %j                            for vector 0, %n (%j) {
 *       %w = put %t, %j, %e + %x[%j]        →         store %buffer, %j, %buffer[%j] + %x[%j]
 *       yield true, %w                              }
 *     }                                           }
 *
 * The test that a tensor is unshared and the search for its elements then happen once, before the loop, and
 * the C compiler learns that the tensors do not overlap. An innermost loop in which no two iterations can
 * touch an element that one of them writes becomes a vector loop. */
#include <stdlib.h>

#include "ir/export.h"
#include "ir/rewrite.h"
#include "passes/cleanup.h"
#include "passes/vectorize/registers.h"
#include "passes/vectorize/variation.h"

/* A tensor that the loop carries is a chain of versions, each made from the last by a write. They can all be
 * one buffer if no version is used once a later one has been made. */
typedef struct Chain {
    const IrValue *newest;
    IrValue *initial, *buffer;
    int depth; /* of the innermost loop that carries it; deeper ones must not write it */
} Chain;

/* The three callers: see `registers.h`. */
typedef enum Purpose { FOR_VECTORS, FOR_REMAINING, FOR_MAP } Purpose;

typedef struct Encloser {
    Arena *arena;
    Purpose purpose;
    const IrOp *made; /* the last kernel */

    /* Of the loop at hand. */
    const IrOp *loop;
    Map chain_of; /* by version, and by the buffers of inner kernels */
    VECTOR(Chain *) chains;
    VECTOR(const IrOp *) hoisted;
    int depth;
} Encloser;

static Chain *chain_of(const Encloser *encloser, const IrValue *value)
{
    return map_get_pointer(&encloser->chain_of, value);
}

static bool is_newest(const Encloser *encloser, const IrValue *value)
{
    return chain_of(encloser, value) && chain_of(encloser, value)->newest == value;
}

static bool is_readable(const Encloser *encloser, const IrValue *tensor)
{
    if (chain_of(encloser, tensor))
        return is_newest(encloser, tensor);
    return !ir_region_within(tensor->region, encloser->loop->regions[0]) || tensor->is_buffer ||
           ir_defined_by(tensor, IR_DATA);
}

/* `next` takes the place of `last`, which must be the newest version. */
static bool succeed(Encloser *encloser, const IrValue *last, const IrValue *next)
{
    if (!is_newest(encloser, last) || chain_of(encloser, last)->depth != encloser->depth)
        return false;
    chain_of(encloser, last)->newest = next;
    map_put_pointer(encloser->arena, &encloser->chain_of, next, chain_of(encloser, last));
    return true;
}

static bool is_scalar(const IrValue *value)
{
    return value->type->kind == IR_TYPE_SCALAR;
}

static bool are_scalars(IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (!is_scalar(values.items[i]))
            return false;
    return true;
}

static bool admits_region(Encloser *encloser, const IrRegion *region);

static bool admits_if(Encloser *encloser, const IrOp *op)
{
    size_t count = encloser->chains.count;
    const IrValue **before = ARENA_ARRAY(encloser->arena, const IrValue *, count);
    bool *is_written = ARENA_ARRAY(encloser->arena, bool, count);
    for (size_t i = 0; i < count; i++)
        before[i] = encloser->chains.items[i]->newest;
    for (int arm = 0; arm < 2; arm++) {
        if (!admits_region(encloser, op->regions[arm]))
            return false;
        for (size_t i = 0; i < op->results.count; i++)
            if (!is_scalar(op->results.items[i]) && !is_newest(encloser, op->regions[arm]->yields.items[i]))
                return false;
        for (size_t i = 0; i < count; i++) {
            is_written[i] |= encloser->chains.items[i]->newest != before[i];
            encloser->chains.items[i]->newest = before[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        encloser->chains.items[i]->newest = is_written[i] ? NULL : before[i];
    for (size_t i = 0; i < op->results.count; i++) {
        Chain *chain = chain_of(encloser, op->regions[0]->yields.items[i]);
        if (chain != chain_of(encloser, op->regions[1]->yields.items[i]))
            return false;
        if (chain) {
            chain->newest = op->results.items[i];
            map_put_pointer(encloser->arena, &encloser->chain_of, chain->newest, chain);
        }
    }
    return true;
}

static bool admits_loop(Encloser *encloser, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    for (size_t i = 1; i < op->operands.count; i++)
        if (!is_scalar(op->operands.items[i]) &&
            !succeed(encloser, op->operands.items[i], body->parameters.items[i]))
            return false;
    for (size_t i = 1; i < op->operands.count; i++)
        if (!is_scalar(op->operands.items[i]))
            chain_of(encloser, body->parameters.items[i])->depth++;
    encloser->depth++;
    bool is_admitted = admits_region(encloser, body);
    encloser->depth--;
    for (size_t i = 1; is_admitted && i < op->operands.count; i++) {
        Chain *chain = chain_of(encloser, body->parameters.items[i]);
        if (!chain)
            continue;
        chain->depth--;
        is_admitted = chain == chain_of(encloser, body->yields.items[i]) &&
                      succeed(encloser, body->yields.items[i], op->results.items[i - 1]);
    }
    return is_admitted;
}

static bool admits_kernel(Encloser *encloser, const IrOp *op)
{
    bool is_admitted = !ir_is_launch(op) && ir_is_number(VECTOR_LAST(&op->operands), 1);
    for (size_t i = 0; is_admitted && i < ir_written_count(op); i++)
        is_admitted = succeed(encloser, op->operands.items[i], op->regions[0]->parameters.items[i]);
    is_admitted = is_admitted && admits_region(encloser, op->regions[0]);
    for (size_t i = 0; is_admitted && i < ir_written_count(op); i++)
        is_admitted = succeed(encloser, op->regions[0]->parameters.items[i], op->results.items[i]);
    return is_admitted;
}

static bool admits(Encloser *encloser, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    switch (op->code) {
    case IR_IF: return admits_if(encloser, op);
    case IR_LOOP:
        return (!(op->attributes.integer & IR_LOOP_INDEPENDENT) || encloser->purpose == FOR_MAP) &&
               admits_loop(encloser, op);
    case IR_KERNEL: return admits_kernel(encloser, op);
    case IR_FOR: return admits_region(encloser, op->regions[0]);
    case IR_PUT: return succeed(encloser, operands[0], op->results.items[0]);
    case IR_LOAD: return is_readable(encloser, operands[0]);
    case IR_STORE:
    case IR_LOCAL: return true;
    case IR_DIM:
    case IR_DATA:
        VECTOR_PUSH(encloser->arena, &encloser->hoisted, op);
        return op->code == IR_DATA || chain_of(encloser, operands[0]) || is_readable(encloser, operands[0]);
    case IR_CALL: return op->attributes.callee->is_elementary;
    default: return op->code != IR_RUNTIME && are_scalars(op->operands) && are_scalars(op->results);
    }
}

static bool admits_region(Encloser *encloser, const IrRegion *region)
{
    IR_EACH_OP (op, region)
        if (!admits(encloser, op))
            return false;
    return true;
}

static bool is_worth_a_kernel(const Encloser *encloser, const IrModule *module, const IrOp *loop)
{
    bool writes_heap = false;
    for (size_t i = 0; i < loop->results.count; i++) {
        const IrType *type = loop->results.items[i]->type;
        /* The workspace of an export is bounded by what is known of its integers, which a kernel would hide.
         */
        if ((ir_may_be_size(type) && !module->target.has_runtime) ||
            (type->kind != IR_TYPE_SCALAR && type->kind != IR_TYPE_TENSOR))
            return false;
        if (encloser->purpose == FOR_VECTORS && is_promotable(type))
            return false;
        writes_heap |= ir_type_is_counted(type);
    }
    bool is_for_threads = (loop->attributes.integer & IR_LOOP_INDEPENDENT) && module->target.has_threads;
    return encloser->purpose == FOR_MAP || (writes_heap && loop->regions[0]->runs_often && !is_for_threads);
}

static bool admits_whole(Encloser *encloser, const IrOp *loop)
{
    *encloser = (Encloser){encloser->arena, encloser->purpose, encloser->made, .loop = loop};
    for (size_t i = 1; i < loop->operands.count; i++) {
        IrValue *initial = loop->operands.items[i];
        if (is_scalar(initial))
            continue;
        /* Inside, the initial value is just a tensor from outside, so the chain starts at the parameter. */
        Chain chain = {.newest = loop->regions[0]->parameters.items[i], .initial = initial};
        VECTOR_PUSH(encloser->arena, &encloser->chains, arena_copy(encloser->arena, &chain, sizeof chain));
        map_put_pointer(encloser->arena, &encloser->chain_of, chain.newest, VECTOR_LAST(&encloser->chains));
    }
    bool is_admitted = encloser->chains.count && admits_region(encloser, loop->regions[0]);
    for (size_t i = 1; is_admitted && i < loop->operands.count; i++) {
        const Chain *chain = chain_of(encloser, loop->regions[0]->parameters.items[i]);
        is_admitted = !chain || chain->newest == loop->regions[0]->yields.items[i];
        map_put_pointer(encloser->arena, &encloser->chain_of, loop->results.items[i - 1], chain);
    }
    return is_admitted;
}

/* Independence. */

/* Of the accesses to one buffer. */
typedef struct Footprint {
    const IrValue *base;
    int64_t stride, least, greatest;
    bool is_written, is_irregular;
} Footprint;

/* Each iteration has a part of its own in what is written, if all the offsets into that are one linear base
 * plus constants that span less than its stride. */
static bool keeps_to_own_parts(const Survey *survey, const IrRegion *region, Map *footprints)
{
    IR_EACH_OP (op, region) {
        for (int i = 0; i < 2 && op->regions[i]; i++)
            if (!keeps_to_own_parts(survey, op->regions[i], footprints))
                return false;
        if (op->code != IR_LOAD && op->code != IR_STORE)
            continue;
        Footprint here = {0};
        here.base = offset_base(op->operands.items[1], &here.least);
        here.greatest = here.least;
        here.is_irregular = !survey_stride(survey, op->operands.items[1], &here.stride);
        Footprint *all = map_get_pointer(footprints, op->operands.items[0]);
        if (!all)
            map_put_pointer(survey->arena, footprints, op->operands.items[0],
                            all = arena_copy(survey->arena, &here, sizeof here));
        all->least = here.least < all->least ? here.least : all->least;
        all->greatest = here.least > all->greatest ? here.least : all->greatest;
        all->is_irregular |= here.base != all->base ||
                             (uint64_t)all->greatest - (uint64_t)all->least >= (uint64_t)llabs(all->stride);
        all->is_written |= op->code == IR_STORE;
        if (all->is_written && all->is_irregular)
            return false;
    }
    return true;
}

static bool is_independent(Arena *arena, const IrOp *loop)
{
    if (loop->results.count)
        return false;
    IR_EACH_OP (op, loop->regions[0])
        if (op->code == IR_FOR || op->code == IR_LOOP)
            return false;
    Survey survey = survey_loop(arena, loop);
    return !survey.is_refused && !survey.has_loop && keeps_to_own_parts(&survey, survey.body, &(Map){0});
}

/* Building. Each version of a tensor is bound to its buffer. */

static IrValues scalars_among(Arena *arena, IrValues values)
{
    IrValues scalars = {0};
    for (size_t i = 0; i < values.count; i++)
        if (is_scalar(values.items[i]))
            VECTOR_PUSH(arena, &scalars, values.items[i]);
    return scalars;
}

static void bind_with_buffers(IrRewriter *rewriter, IrValues old, IrValues scalars)
{
    for (size_t i = 0, next = 0; i < old.count; i++) {
        const Chain *chain = chain_of(rewriter->context, old.items[i]);
        IrValue *value = chain ? chain->buffer : scalars.items[next++];
        ir_bind(rewriter, ir_values_part(old, i, 1), IR_VALUES(value));
    }
}

static IrValues mapped_scalars(const IrRewriter *rewriter, IrValues old)
{
    return ir_mapped_all(rewriter, scalars_among(rewriter->builder->arena, old));
}

static IrValues build_loop(IrRewriter *rewriter, const IrOp *op)
{
    const Encloser *encloser = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    const IrRegion *old = op->regions[0];
    IrValue *count = ir_mapped(rewriter, op->operands.items[0]);
    IrValues initial = mapped_scalars(rewriter, ir_values_from(op->operands, 1));
    IrRegion *body = ir_loop_begin(builder, initial);
    bind_with_buffers(rewriter, old->parameters, body->parameters);
    ir_copy_ops(rewriter, old);
    IrValues yields = mapped_scalars(rewriter, old->yields);
    builder->span = op->span;
    if (!ir_is_number(yields.items[0], 1) || ir_is_number(count, IR_UNBOUNDED)) {
        ir_region_end(builder, yields);
        return ir_loop(builder, count, initial, body);
    }
    IrValues results =
        ir_for_end(builder, ir_index(builder, 0), count, initial, ir_values_from(yields, 1), NULL);
    IrOp *loop = VECTOR_LAST(&builder->region->ops);
    bool is_map = op == encloser->loop && (op->attributes.integer & IR_LOOP_INDEPENDENT) &&
                  encloser->purpose == FOR_MAP;
    if (is_map || (encloser->purpose == FOR_VECTORS && is_independent(builder->arena, loop)))
        loop->attributes.integer = IR_LOOP_VECTOR;
    return results;
}

static IrValues build_if(IrRewriter *rewriter, const IrOp *op)
{
    IrRegion *arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(rewriter->builder);
        ir_copy_ops(rewriter, op->regions[arm]);
        ir_region_end(rewriter->builder, mapped_scalars(rewriter, op->regions[arm]->yields));
    }
    return ir_if(rewriter->builder, ir_mapped(rewriter, op->operands.items[0]), arms[0], arms[1]);
}

static bool build_op(IrRewriter *rewriter, const IrOp *op)
{
    const Encloser *encloser = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    IrValues scalars = {0};
    if (op->code == IR_LOOP) {
        scalars = build_loop(rewriter, op);
    } else if (op->code == IR_IF) {
        scalars = build_if(rewriter, op);
    } else if (op->code == IR_KERNEL) {
        bind_with_buffers(rewriter, op->regions[0]->parameters, IR_VALUES(ir_index(builder, 0)));
        ir_copy_ops(rewriter, op->regions[0]);
        scalars = ir_mapped_all(rewriter, op->regions[0]->yields);
    } else if (op->code == IR_PUT) {
        IrValue **operands = ir_mapped_all(rewriter, op->operands).items;
        ir_store(builder, operands[0], operands[1], operands[2]);
    } else if (op->code == IR_CALL && encloser->purpose != FOR_REMAINING) {
        scalars = ir_inline_call(&(IrRewriter){.builder = builder}, op->attributes.callee,
                                 ir_mapped_all(rewriter, op->operands));
    } else {
        return op->code == IR_DIM || op->code == IR_DATA;
    }
    bind_with_buffers(rewriter, op->results, scalars);
    return true;
}

static bool enclose_op(IrRewriter *rewriter, const IrOp *op)
{
    Encloser *encloser = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    if (op->code != IR_LOOP || !is_worth_a_kernel(encloser, builder->module, op) ||
        !admits_whole(encloser, op))
        return false;
    IrValues tensors = {0};
    for (size_t i = 0; i < encloser->chains.count; i++)
        VECTOR_PUSH(builder->arena, &tensors, ir_mapped(rewriter, encloser->chains.items[i]->initial));
    for (size_t i = 0; i < encloser->hoisted.count; i++) {
        const IrOp *hoisted = encloser->hoisted.items[i];
        const Chain *chain = hoisted->code == IR_DIM ? chain_of(encloser, hoisted->operands.items[0]) : NULL;
        IrValues operands = chain ? IR_VALUES(chain->initial) : hoisted->operands;
        ir_bind(rewriter, hoisted->results, ir_rebuild(builder, hoisted, ir_mapped_all(rewriter, operands)));
    }
    IrRegion *kernel = ir_kernel_begin(builder, tensors);
    for (size_t i = 0; i < tensors.count; i++)
        encloser->chains.items[i]->buffer = kernel->parameters.items[i];
    rewriter->hook = build_op;
    IrValues scalars = build_loop(rewriter, op);
    rewriter->hook = enclose_op;
    IrValues results = ir_kernel_end(builder, tensors, ir_index(builder, 1), scalars, IR_KERNEL_FROM_LOOP);
    encloser->made = VECTOR_LAST(&builder->region->ops);
    for (size_t i = 0; i < tensors.count; i++)
        encloser->chains.items[i]->buffer = results.items[i];
    bind_with_buffers(rewriter, op->results, ir_values_from(results, tensors.count));
    return true;
}

static const IrOp *enclose(IrModule *module, IrFunction *function, Purpose purpose)
{
    Encloser encloser = {module->arena, .purpose = purpose};
    ir_rewrite_function(module, function, enclose_op, &encloser);
    prune_function(module, function);
    return encloser.made;
}

void enclose_for_vectors(IrModule *module, IrFunction *function)
{
    enclose(module, function, FOR_VECTORS);
}

void enclose_remaining(IrModule *module, IrFunction *function)
{
    enclose(module, function, FOR_REMAINING);
}

const IrOp *enclose_map(IrModule *module, IrFunction *function)
{
    const IrOp *kernel = enclose(module, function, FOR_MAP);
    return kernel && kernel->regions[0]->parent == function->body ? kernel : NULL;
}
