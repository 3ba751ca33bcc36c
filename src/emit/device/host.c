/* The host's side of a device program: which ops are launched, and what the others need fetched first.
 *
 * Every kernel is launched but a tiny one. That follows the kernels around it, as `faber_prefers_device`
 * decides, and otherwise runs on the host, where it is done sooner than a launch would be. */
#include <string.h>

#include "emit/device/printer.h"
#include "ir/foreign.h"
#include "ir/kernel.h"
#include "ir/rewrite.h"

static bool is_heap_tensor(const IrValue *value)
{
    return value->type->kind == IR_TYPE_TENSOR && !ir_type_is_small(value->type);
}

/* `purpose` is for the profile. */
static void fetch(Emitter *emitter, const IrOp *op, IrValues values, size_t written, const char *purpose)
{
    for (size_t i = 0; i < values.count; i++) {
        if (!is_heap_tensor(values.items[i]))
            continue;
        const char *name = emit_value(emitter, values.items[i]);
        if (emitter->unit->is_profiled)
            emit_profile_note(emitter, op, arena_format(emitter->arena, "faber_is_on_device(%s)", name),
                              arena_format(emitter->arena, "a copy to the host, %s", purpose));
        emit_line(emitter, "faber_host_access(%s, %s);", name, i < written ? "true" : "false");
    }
}

static void emit_on_host(Emitter *emitter, const IrOp *op, const char *reason)
{
    DeviceCode *code = emitter->unit->device;
    bool is_kernel = op->code != IR_LOOP;
    if (is_kernel) {
        fetch(emitter, op, op->operands, op->results.count, "for a kernel that runs there");
        fetch(emitter, op, ir_captures(emitter->arena, op), 0, "for a kernel that runs there");
        emitter->unit->profile_remark = arena_format(emitter->arena, ", on the host: %s", reason);
    }
    code->host_op = op;
    code->is_suspended = is_kernel;
    emit_op(emitter, op);
    code->is_suspended = false;
    emitter->unit->profile_remark = NULL;
}

static void emit_launch(Emitter *emitter, const IrOp *op, const char *launch)
{
    emit_set_site(emitter, op);
    for (size_t i = 0; i < op->results.count; i++) {
        const IrValue *tensor = op->operands.items[i + (op->code == IR_LOOP)];
        const char *name = emit_inherit(emitter, op->results.items[i], tensor);
        if (is_heap_tensor(tensor) && !ir_defined_by(tensor, IR_ALLOCATE))
            emit_line(emitter, "%s = faber_tensor_make_unique(%s);", name, name);
    }
    emit_launch_begin(emitter);
    bool is_product = op->code == IR_TILED_MATMUL;
    const char *by_library = is_product ? library_product(emitter, op) : NULL;
    if (is_product)
        emit_count_product(emitter, op);
    if (by_library)
        emit_line(emitter, "if (!%s)", by_library);
    emit_line(emitter, "%s%s", by_library ? "    " : "", launch);
    emit_launch_end(emitter, op, is_product ? "device matmul" : "device loops");
}

static void emit_either(Emitter *emitter, const IrOp *op, const char *test, const char *launch)
{
    emit_line(emitter, "if (%s) {", test);
    emitter->depth++;
    emit_launch(emitter, op, launch);
    emitter->depth--;
    emit_line(emitter, "} else {");
    emitter->depth++;
    emit_on_host(emitter, op, "it is tiny");
    emitter->depth--;
    emit_line(emitter, "}");
}

/* The host's test of whether a tiny kernel is to be launched; NULL if never. */
static const char *launch_test(Emitter *emitter, const IrOp *op, bool *has_inputs)
{
    IrValues values = ir_captures(emitter->arena, op);
    ir_values_extend(emitter->arena, &values, op->operands);
    Buffer inputs = {.arena = emitter->arena};
    bool may_follow = emitter->runs > 1;
    for (size_t i = 0; i < values.count; i++) {
        may_follow &= !ir_type_is_small(values.items[i]->type);
        if (is_heap_tensor(values.items[i]) && !ir_defined_by(values.items[i], IR_ALLOCATE))
            buffer_format(&inputs, "%s, ", emit_value(emitter, values.items[i]));
    }
    *has_inputs = inputs.length;
    if (!may_follow && !inputs.length)
        return NULL;
    return arena_format(emitter->arena, "faber_prefers_device(%s, (FaberTensor *[]){%sNULL})",
                        may_follow ? "true" : "false", buffer_text(&inputs));
}

static void emit_device_kernel(Emitter *emitter, const IrOp *op)
{
    bool is_optional = op->code == IR_KERNEL && op->attributes.integer & IR_KERNEL_TINY &&
                       !emitter->unit->device->takes_small;
    bool has_inputs = true;
    const char *test = is_optional ? launch_test(emitter, op, &has_inputs) : NULL;
    /* One that only fills tensors is no reason to need a device with `f64`. */
    if (is_optional && (!test || (!has_inputs && op->grid->uses_f64)))
        emit_on_host(emitter, op, "it is tiny");
    else if (op->grid->refusal)
        emit_on_host(emitter, op, op->grid->refusal);
    else if (test)
        emit_either(emitter, op, test, print_kernel(emitter, op, true));
    else
        emit_launch(emitter, op, print_kernel(emitter, op, false));
}

static bool emit_device_loop(Emitter *emitter, const IrOp *op)
{
    const IrValue *count = op->operands.items[0];
    if (op->grid->refusal) {
        if (op->attributes.integer & IR_LOOP_INDEPENDENT)
            emit_profile_note(
                emitter, op, "true",
                arena_format(emitter->arena, "a map, run row by row from the host: %s", op->grid->refusal));
        return false;
    }
    const char *launch = print_kernel(emitter, op, false);
    int fewest = emitter->unit->device->takes_small ? 1 : ir_fewest_launched(op);
    if (ir_is_constant(count))
        emit_launch(emitter, op, launch);
    else
        emit_either(emitter, op, arena_format(emitter->arena, "%s >= %d", emit_value(emitter, count), fewest),
                    launch);
    return true;
}

static void prepare_runtime_call(Emitter *emitter, const IrOp *op)
{
    if (!(op->attributes.integer & (IR_RUNTIME_PURE | IR_RUNTIME_UNSEEN)))
        emit_line(emitter, "faber_device_settle();");
    fetch(emitter, op, op->operands,
          op->attributes.integer & IR_RUNTIME_CONSUMES ? 1 : ir_foreign_written(op),
          arena_format(emitter->arena, "for `%s`", op->attributes.text));
    /* A program that times itself means the work, not the launches. */
    if (!strcmp(op->attributes.text, "faber_time_now"))
        emit_line(emitter, "faber_device_finish();");
}

/* True if it has printed the op; otherwise the op's tensors are now on the host. */
static bool emit_device_op(Emitter *emitter, const IrOp *op)
{
    DeviceCode *code = emitter->unit->device;
    bool is_host_op = op == code->host_op;
    code->host_op = NULL;
    if (is_host_op || code->is_suspended)
        return false;
    switch (op->code) {
    case IR_KERNEL:
    case IR_TILED_MATMUL: emit_device_kernel(emitter, op); return true;
    case IR_LOOP: return op->grid && emit_device_loop(emitter, op);
    case IR_LOAD: fetch(emitter, op, op->operands, 0, "which reads an element"); break;
    case IR_PUT: fetch(emitter, op, op->operands, 1, "which writes an element"); break;
    case IR_RESHAPE:
        if (!is_heap_tensor(op->results.items[0]))
            fetch(emitter, op, op->operands, 0, "which keeps small tensors");
        break;
    case IR_RUNTIME: prepare_runtime_call(emitter, op); break;
    case IR_CHECK: /* one that failed on the device came first */
        emit_line(emitter, "if (!%s) faber_device_settle();", emit_value(emitter, op->operands.items[0]));
        break;
    default: break;
    }
    return false;
}

bool emit_host_op(Emitter *emitter, const IrOp *op)
{
    return emit_device_op(emitter, op) || emit_program_dialect.op(emitter, op);
}

void emit_host_step(Emitter *emitter, const IrRegion *body)
{
    if (ir_holds(body, IR_KERNEL) || ir_holds(body, IR_TILED_MATMUL) || ir_holds(body, IR_CALL))
        emit_line(emitter, "faber_device_end_step();");
}
