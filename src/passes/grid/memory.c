/* An array that does not fit moves to a scratch buffer, which the runtime sizes for the grid. There a lane's
 * elements are interleaved with those of the rest of its group, so that they reach memory together. */
#include "passes/grid/launch.h"

enum {
    MOST_SHARED_BYTES = 30 << 10, /* OpenCL and Metal promise 32 KiB, and a compiler may use some */
    MOST_PRIVATE_BYTES = 8 << 10,
    KEPT_FOR_SHORT_ARRAYS =
        3 << 10, /* of those, since short arrays are the ones that can stay in registers */
    SHORT_ARRAY_BYTES = 256,
    MOST_SCRATCH_BYTES = 512 << 10, /* for a lane */
};

/* Element i of an array is at start + i * stride. */
typedef struct Moved {
    IrValue *start, *stride;
} Moved;

typedef struct Placer {
    Launch *launch;
    int64_t kept_bytes[2], lane_scratch_bytes; /* the first by IrMemory */
    IrValue *buffers[2][IR_F64 + 1];           /* by IrMemory and element */
    Map moved;                                 /* by the old array */
} Placer;

static bool fits(const Placer *placer, IrMemory memory, int64_t bytes)
{
    int64_t most = memory == IR_MEMORY_SHARED  ? MOST_SHARED_BYTES
                   : bytes > SHORT_ARRAY_BYTES ? MOST_PRIVATE_BYTES - KEPT_FOR_SHORT_ARRAYS
                                               : MOST_PRIVATE_BYTES;
    return placer->kept_bytes[memory] + bytes <= most;
}

static IrValue *scratch_buffer(Placer *placer, IrBuilder *builder, IrMemory memory, IrElement element)
{
    IrValue **buffer = &placer->buffers[memory][element];
    if (!*buffer) {
        *buffer = grid_add_argument(placer->launch, builder, (IrArgument){.scratch = memory},
                                    ir_type_tensor(builder->module, element, 1, &(int64_t){IR_DYNAMIC}));
        (*buffer)->is_buffer = true;
    }
    return *buffer;
}

static bool place_array(IrRewriter *rewriter, const IrOp *op)
{
    Placer *placer = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    IrMemory memory = (IrMemory)op->attributes.integer;
    const IrType *type = op->results.items[0]->type;
    int size = ir_element_size(type->element);
    int64_t bytes = (type->dims[0] ? type->dims[0] : 1) * size;
    if (memory == IR_MEMORY_SHARED)
        bytes = (bytes + GRID_ACCESS_BYTES - 1) / GRID_ACCESS_BYTES * GRID_ACCESS_BYTES;
    if (fits(placer, memory, bytes)) {
        placer->kept_bytes[memory] += bytes;
        return false;
    }
    IrValue *buffer = scratch_buffer(placer, builder, memory, type->element);
    IrArgument *argument = &placer->launch->grid->arguments.items[buffer->index];
    IrValue *earlier = ir_multiply(builder, grid_place(builder, IR_PLACE_GROUPS),
                                   ir_index(builder, argument->scratch_bytes / size));
    IrValue *others =
        ir_multiply(builder, grid_place(builder, IR_PLACE_GROUP), ir_index(builder, bytes / size));
    Moved moved = {ir_add(builder, earlier, others), ir_index(builder, 1)};
    if (memory == IR_MEMORY_PRIVATE) {
        moved.stride = grid_place(builder, IR_PLACE_LANES);
        moved.start = ir_multiply(builder, moved.start, moved.stride);
        moved.start = ir_add(builder, moved.start, grid_place(builder, IR_PLACE_LANE));
        placer->lane_scratch_bytes += bytes;
    }
    argument->scratch_bytes += bytes;
    map_put_pointer(builder->arena, &placer->moved, op->results.items[0],
                    arena_copy(builder->arena, &moved, sizeof moved));
    ir_bind(rewriter, op->results, IR_VALUES(buffer));
    return true;
}

static bool place_op(IrRewriter *rewriter, const IrOp *op)
{
    const Placer *placer = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    if (op->code == IR_LOCAL)
        return place_array(rewriter, op);
    bool is_access = op->code == IR_LOAD || op->code == IR_STORE;
    const Moved *moved = is_access ? map_get_pointer(&placer->moved, op->operands.items[0]) : NULL;
    if (!moved)
        return false;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    operands.items[1] = ir_add(builder, moved->start, ir_multiply(builder, operands.items[1], moved->stride));
    ir_bind(rewriter, op->results, ir_rebuild(builder, op, operands));
    return true;
}

void memory_place(Launch *launch)
{
    Placer placer = {.launch = launch};
    if (ir_holds(launch->grid->function->body, IR_LOCAL))
        ir_rewrite_function(launch->module, launch->grid->function, place_op, &placer);
    grid_refuse(launch, placer.lane_scratch_bytes > MOST_SCRATCH_BYTES,
                "its tensors are too large for one lane");
}
