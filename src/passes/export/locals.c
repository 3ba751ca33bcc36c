/* An exported kernel has one thread, so a buffer that is private to an iteration can be one of its tensors.
 *
 *     %y = kernel %x (%buffer) {            %room = allocate f32[4096]
 *       for … {                             %y, %dead = kernel %x, %room (%buffer, %row) {
 *         %row = local f32[4096]      →       for … {
 *
 * It then lies in the workspace, as any large tensor does. */
#include "ir/kernel.h"
#include "passes/export/export.h"

/* For all of one kernel's locals: a quarter of the stack that an export may use. */
enum { MOST_LOCAL_BYTES = 2048 };

typedef struct Hoister {
    Arena *arena;
    IrFunction *function;
    int64_t kept_bytes;
    IrValues hoisted;
} Hoister;

static void take_locals(Hoister *hoister, IrRegion *region)
{
    size_t kept = 0;
    IR_EACH_OP (op, region) {
        for (int i = 0; i < 2 && op->regions[i]; i++)
            take_locals(hoister, op->regions[i]);
        const IrType *type = op->code == IR_LOCAL ? op->results.items[0]->type : NULL;
        int64_t bytes = type ? ir_type_count(type) * ir_element_size(type->element) : 0;
        if (hoister->kept_bytes + bytes > MOST_LOCAL_BYTES) {
            VECTOR_PUSH(hoister->arena, &hoister->hoisted, op->results.items[0]);
            continue;
        }
        hoister->kept_bytes += bytes;
        region->ops.items[kept++] = op;
    }
    region->ops.count = kept;
}

static IrValues inserted(Arena *arena, IrValues values, size_t position, IrValue *value)
{
    IrValues longer = ir_values_part(values, 0, position);
    VECTOR_PUSH(arena, &longer, value);
    ir_values_extend(arena, &longer, ir_values_from(values, position));
    return longer;
}

static IrValues renumbered(IrValues values)
{
    for (uint32_t i = 0; i < values.count; i++)
        values.items[i]->index = i;
    return values;
}

static IrValue *new_result(Hoister *hoister, IrOp *op, IrRegion *region, const IrType *type)
{
    IrValue *value = ARENA_NEW(hoister->arena, IrValue);
    *value = (IrValue){.type = type, .op = op, .region = region, .id = hoister->function->value_count++};
    return value;
}

/* Gives the `allocate` that is to stand before the kernel. */
static IrOp *add_tensor(Hoister *hoister, IrModule *module, IrOp *kernel, IrValue *local)
{
    Arena *arena = hoister->arena;
    IrRegion *body = kernel->regions[0];
    size_t position = ir_written_count(kernel);
    IrOp *allocate = ARENA_NEW(arena, IrOp);
    *allocate = (IrOp){.code = IR_ALLOCATE, .span = kernel->span};
    VECTOR_PUSH(arena, &allocate->operands, ir_constant_integer(module, IR_I64, local->type->dims[0]));
    VECTOR_PUSH(arena, &allocate->results, new_result(hoister, allocate, body->parent, local->type));
    kernel->operands = inserted(arena, kernel->operands, position, allocate->results.items[0]);
    kernel->results = renumbered(
        inserted(arena, kernel->results, position, new_result(hoister, kernel, body->parent, local->type)));
    local->op = NULL;
    local->region = body;
    body->parameters = renumbered(inserted(arena, body->parameters, position, local));
    return allocate;
}

static void hoist_in(IrModule *module, IrFunction *function, IrRegion *region)
{
    IrRegion old = *region;
    region->ops.items = NULL;
    region->ops.count = region->ops.capacity = 0;
    IR_EACH_OP (op, &old) {
        Hoister hoister = {module->arena, .function = function};
        if (op->code == IR_KERNEL)
            take_locals(&hoister, op->regions[0]);
        for (int i = 0; op->code != IR_KERNEL && i < 2 && op->regions[i]; i++)
            hoist_in(module, function, op->regions[i]);
        for (size_t i = 0; i < hoister.hoisted.count; i++) {
            IrOp *allocate = add_tensor(&hoister, module, op, hoister.hoisted.items[i]);
            VECTOR_PUSH(module->arena, &region->ops, allocate);
        }
        VECTOR_PUSH(module->arena, &region->ops, op);
    }
}

void export_hoist_locals(IrModule *module)
{
    for (size_t i = 0; i < module->functions.count; i++)
        hoist_in(module, module->functions.items[i], module->functions.items[i]->body);
}
