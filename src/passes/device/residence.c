/* A small tensor is a value on the host's stack, so a launch has to copy it there and back. Here the types of
 * those that frequent launches touch become resident: counted, like large ones. That spreads through tiny
 * kernels and reshapes. Types that never come near a launch stay on the stack, so the host's own small work
 * stays fast. */
#include "passes/device/steady.h"

typedef struct Residence {
    Arena *arena;
    Map near; /* types, large ones too */
    bool has_grown;
} Residence;

static void visit_op(Residence *residence, const IrOp *op)
{
    IrValues values = ir_uses(residence->arena, op);
    ir_values_extend(residence->arena, &values, op->results);
    bool is_near = steady_launches(op);
    for (size_t i = 0; i < values.count; i++)
        is_near |= map_get_pointer(&residence->near, values.items[i]->type) != NULL;
    for (size_t i = 0; is_near && i < values.count; i++) {
        const IrType *type = values.items[i]->type;
        if (type->kind != IR_TYPE_TENSOR || map_get_pointer(&residence->near, type))
            continue;
        map_put_pointer(residence->arena, &residence->near, type, type);
        ir_type_make_resident(type);
        residence->has_grown = true;
    }
}

static void visit_region(Residence *residence, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        if (steady_runs_on_host(op))
            for (int i = 0; i < 2 && op->regions[i]; i++)
                visit_region(residence, op->regions[i]);
        else if (region->runs_often &&
                 (op->regions[0] || op->code == IR_TILED_MATMUL || op->code == IR_RESHAPE))
            visit_op(residence, op);
    }
}

bool steady_mark_resident(IrModule *module)
{
    Residence residence = {.arena = module->arena};
    bool has_launches = false;
    do {
        residence.has_grown = false;
        for (size_t i = 0; i < module->functions.count; i++)
            visit_region(&residence, module->functions.items[i]->body);
        has_launches |= residence.has_grown;
    } while (residence.has_grown);
    return has_launches;
}
