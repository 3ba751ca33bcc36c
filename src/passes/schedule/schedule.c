#include "passes/schedule/schedule.h"

#include "ir/runs.h"
#include "passes/cleanup.h"
#include "passes/device/steady.h"
#include "passes/fuse/access.h"
#include "passes/schedule/scheduler.h"

static Members *members_of(Scheduler *scheduler, Arena *arena, const IrOp *op)
{
    const uint32_t *number = &op->fusion.kernel;
    Members *members = map_get(&scheduler->members, number, sizeof *number);
    if (!members) {
        members = ARENA_NEW(arena, Members);
        map_put(arena, &scheduler->members, number, sizeof *number, members);
    }
    return members;
}

static void collect_members(Scheduler *scheduler, Arena *arena, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        if (op->fusion.kernel)
            VECTOR_PUSH(arena, members_of(scheduler, arena, op), op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            collect_members(scheduler, arena, op->regions[i]);
    }
}

static void schedule_group(Scheduler *scheduler, Members members)
{
    const IrOp *op = members.items[0];
    for (size_t i = 0; i < members.count; i++) {
        if (members.items[i]->code == IR_CONVOLVE) {
            scheduler->builder->span = members.items[i]->span;
            schedule_convolution(scheduler, members, members.items[i]);
            return;
        }
        if (members.items[i]->code == IR_MATMUL) {
            scheduler->builder->span = members.items[i]->span;
            if (!schedule_product(scheduler, members, members.items[i]))
                schedule_matmul(scheduler, members, members.items[i]);
            return;
        }
    }
    bool is_device = scheduler->builder->module->target.is_device;
    if (op->fusion.depth)
        schedule_rows(scheduler, members, op->fusion.depth);
    else if (access_is_pointwise(op))
        schedule_one_loop(scheduler, members);
    else if (ir_op_has(op, IR_TRAIT_REDUCES))
        (is_device ? schedule_device_reduce : schedule_reduce)(scheduler, op);
    else if (op->code == IR_SCATTER_ADD)
        (is_device ? schedule_device_scatter : schedule_scatter)(scheduler, op);
    else if (op->code == IR_FOLD)
        (is_device ? schedule_device_fold : schedule_fold)(scheduler, op);
    else if (op->code == IR_SCAN)
        (is_device ? schedule_device_scan : schedule_scan)(scheduler, op);
    else
        schedule_update(scheduler, op);
}

static Index index_operands(const IrRewriter *rewriter, const IrOp *op, size_t first)
{
    Index index = {0};
    for (size_t i = first; i < op->operands.count; i++)
        index.at[i - first] = ir_mapped(rewriter, op->operands.items[i]);
    return index;
}

static IrValues schedule_insert(Scheduler *scheduler, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    IrValues operands = ir_mapped_all(scheduler->rewriter, ir_values_part(op->operands, 0, 2));
    IrShape shape = schedule_shape(scheduler, op->operands.items[0]);
    IrValue *offset = index_to_flat(builder, shape, index_operands(scheduler->rewriter, op, 2));
    IrTypes types = ir_types_of(builder->arena, ir_values_part(operands, 0, 1));
    return ir_append(builder, IR_PUT, IR_VALUES(operands.items[0], offset, operands.items[1]), types, NULL)
        ->results;
}

static bool schedule_op(IrRewriter *rewriter, const IrOp *op)
{
    Scheduler *scheduler = rewriter->context;
    IrBuilder *builder = scheduler->builder = rewriter->builder;
    scheduler->rewriter = rewriter;
    if (op->fusion.kernel) {
        Members *members = members_of(scheduler, builder->arena, op);
        if (VECTOR_LAST(members) == op)
            schedule_group(scheduler, *members);
    } else if (op->code == IR_EXTRACT) {
        IrValue *element =
            schedule_element(scheduler, op->operands.items[0], index_operands(rewriter, op, 1));
        ir_bind(rewriter, op->results, IR_VALUES(element));
    } else if (op->code == IR_INSERT) {
        ir_bind(rewriter, op->results, schedule_insert(scheduler, op));
    } else if (op->code == IR_ARGSORT) {
        ir_bind(rewriter, op->results,
                ir_runtime(builder, "faber_tensor_argsort", IR_RUNTIME_PURE,
                           ir_mapped_all(rewriter, op->operands), ir_types_of(builder->arena, op->results)));
    } else if (op->code == IR_LOOP && !steady_runs_on_host(op) && !scheduler->is_in_lane) {
        scheduler->is_in_lane = true;
        ir_copy_op(rewriter, op);
        scheduler->is_in_lane = false;
    } else {
        return op->fusion.inlined;
    }
    return true;
}

void schedule_module(IrModule *module)
{
    ir_mark_runs(module);
    Map data_readers = {0};
    for (size_t i = 0; i < module->functions.count; i++)
        schedule_count_data_readers(&data_readers, module->arena, module->functions.items[i]->body);
    for (size_t i = 0; i < module->functions.count; i++) {
        IrFunction *function = module->functions.items[i];
        Scheduler scheduler = {.storage = ARENA_ARRAY(module->arena, Storage, function->value_count),
                               .data_readers = &data_readers};
        collect_members(&scheduler, module->arena, function->body);
        ir_rewrite_function(module, function, schedule_op, &scheduler);
        prune_function(module, function);
    }
}
