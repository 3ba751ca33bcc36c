#include "passes/recycle.h"

#include "ir/kernel.h"
#include "ir/rewrite.h"

enum {
    /* All of a loop's spares are alive at once, where the pool would have lent one block after another. */
    LARGEST_SPARE = 8192, /* bytes */
    MOST_SPARES = 24,
};

typedef struct Recycler {
    bool *is_passed_on; /* by old id: something may keep it, or write it in place */
    IrValue **spares;   /* by the old id of an `allocate` */
} Recycler;

static void note_passed_on(Recycler *recycler, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        size_t taken = op->code == IR_LOAD || op->code == IR_PREFETCH ? 0
                       : op->code == IR_TILED_MATMUL                  ? ir_written_count(op)
                                                                      : op->operands.count;
        for (size_t i = 0; i < taken; i++)
            recycler->is_passed_on[op->operands.items[i]->id] = true;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            note_passed_on(recycler, op->regions[i]);
    }
    for (size_t i = 0; i < region->yields.count; i++)
        recycler->is_passed_on[region->yields.items[i]->id] = true;
}

static bool is_modest(const IrType *type)
{
    return type->kind == IR_TYPE_TENSOR && !ir_type_is_small(type) && ir_type_count(type) != IR_DYNAMIC &&
           ir_type_count(type) <= LARGEST_SPARE / ir_element_size(type->element);
}

static void note_dying(const Recycler *recycler, Arena *arena, IrValues values, IrValues *dying)
{
    for (size_t i = 0; i < values.count; i++)
        if (is_modest(values.items[i]->type) && !recycler->is_passed_on[values.items[i]->id])
            VECTOR_PUSH(arena, dying, values.items[i]);
}

/* Sets `*allocated` and `*dead` to the two sides of each pair. Only a tensor that has just been written is
 * sure to have no other owner; a carried one has none from the second iteration on, if the body writes the
 * next. */
static void find_pairs(const Recycler *recycler, Arena *arena, const IrRegion *body, IrValues *allocated,
                       IrValues *dead)
{
    IrValues dying = {0};
    for (size_t i = 1; i < body->parameters.count; i++)
        if (ir_defined_by(body->yields.items[i], IR_KERNEL) && body->yields.items[i]->region == body)
            note_dying(recycler, arena, ir_values_part(body->parameters, i, 1), &dying);
    IR_EACH_OP (op, body)
        if ((op->code == IR_KERNEL || op->code == IR_TILED_MATMUL) && dying.count < 2 * (size_t)MOST_SPARES)
            note_dying(recycler, arena, op->results, &dying);
    IR_EACH_OP (op, body) {
        for (size_t i = 0; op->code == IR_ALLOCATE && dead->count < MOST_SPARES && i < dying.count; i++) {
            if (!dying.items[i] || dying.items[i]->type != op->results.items[0]->type)
                continue;
            VECTOR_PUSH(arena, allocated, op->results.items[0]);
            VECTOR_PUSH(arena, dead, dying.items[i]);
            dying.items[i] = NULL;
            break;
        }
    }
}

static bool recycle_op(IrRewriter *rewriter, const IrOp *op)
{
    Recycler *recycler = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    if (op->code == IR_ALLOCATE && recycler->spares[op->results.items[0]->id]) {
        ir_bind(rewriter, op->results, IR_VALUES(recycler->spares[op->results.items[0]->id]));
        return true;
    }
    const IrRegion *old = op->regions[0];
    if (op->code != IR_LOOP || !old->runs_often || old->only_launches ||
        (op->attributes.integer & IR_LOOP_INDEPENDENT))
        return false;
    IrValues allocated = {0};
    IrValues dead = {0};
    find_pairs(recycler, builder->arena, old, &allocated, &dead);
    if (!dead.count)
        return false;
    IrValues initial = ir_cast_all(builder, ir_mapped_all(rewriter, ir_values_from(op->operands, 1)),
                                   ir_types_of(builder->arena, op->results));
    for (size_t i = 0; i < allocated.count; i++)
        ir_values_extend(builder->arena, &initial,
                         ir_rebuild(builder, allocated.items[i]->op, allocated.items[i]->op->operands));
    IrRegion *body = ir_loop_begin(builder, initial);
    for (size_t i = 0; i < allocated.count; i++)
        recycler->spares[allocated.items[i]->id] = body->parameters.items[old->parameters.count + i];
    IrValues yields =
        ir_copy_region(rewriter, old, ir_values_part(body->parameters, 0, old->parameters.count));
    ir_values_extend(builder->arena, &yields, ir_mapped_all(rewriter, dead));
    ir_region_end(builder, yields);
    builder->span = op->span;
    IrValues results = ir_loop(builder, ir_mapped(rewriter, op->operands.items[0]), initial, body);
    ir_bind(rewriter, op->results, ir_values_part(results, 0, op->results.count));
    return true;
}

void recycle_function(IrModule *module, IrFunction *function)
{
    if (!module->target.has_runtime)
        return;
    Recycler recycler = {ARENA_ARRAY(module->arena, bool, function->value_count),
                         ARENA_ARRAY(module->arena, IrValue *, function->value_count)};
    note_passed_on(&recycler, function->body);
    ir_rewrite_function(module, function, recycle_op, &recycler);
}
