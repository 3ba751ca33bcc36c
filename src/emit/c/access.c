/* Reading and writing the elements of a tensor that is in memory. */
#include "emit/c/emitter.h"

static void emit_local(Emitter *emitter, const IrValue *buffer)
{
    long long count = buffer->type->dims[0];
    int alignment = emitter->unit->target.vector_bytes;
    bool holds_vectors = alignment && count * ir_element_size(buffer->type->element) >= alignment;
    emit_line(emitter, "%s %s[%lld]%s;", ir_element_c_type(buffer->type->element), emit_name(emitter, buffer),
              count ? count : 1,
              holds_vectors ? arena_format(emitter->arena, " __attribute__((aligned(%d)))", alignment) : "");
    emitter->values[buffer->id].is_elements = true;
}

static const char *element_place(Emitter *emitter, const IrOp *op)
{
    const char *elements = emit_elements(emitter, op->operands.items[0]);
    const char *element =
        arena_format(emitter->arena, "%s[%s]", elements, emit_value(emitter, op->operands.items[1]));
    const IrType *type = (op->code == IR_LOAD ? op->results.items[0] : op->operands.items[2])->type;
    if (!type->lanes)
        return element;
    return arena_format(emitter->arena, "*(%s%s *)&%s", op->code == IR_LOAD ? "const " : "",
                        emit_type(emitter->unit, type), element);
}

void emit_access(Emitter *emitter, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    if (op->code == IR_LOCAL) {
        emit_local(emitter, op->results.items[0]);
    } else if (op->code == IR_LOAD) {
        emit_define(emitter, op->results.items[0], element_place(emitter, op));
    } else if (op->code == IR_PREFETCH) {
        emit_line(emitter, "__builtin_prefetch((const void *)((uintptr_t)%s + %d * (uintptr_t)%s));",
                  emit_elements(emitter, operands[0]), ir_element_size(operands[0]->type->element),
                  emit_value(emitter, operands[1]));
    } else {
        const char *place = element_place(emitter, op);
        emit_line(emitter, "%s = %s;", place, emit_value(emitter, operands[2]));
    }
}
