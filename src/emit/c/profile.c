/* What `--profile` adds to the C: a clock around each kernel, and a count of its arithmetic. */
#include <string.h>

#include "emit/c/emitter.h"
#include "ir/kernel.h"
#include "ir/vectors.h"

void emit_launch_begin(Emitter *emitter)
{
    emit_line(emitter, "faber_count_kernel();");
    if (emitter->unit->is_profiled)
        emit_line(emitter, "faber_profile_begin();");
}

static const char *declare_row(Unit *unit, const IrOp *op, const char *description)
{
    const char *name = emit_numbered_name(unit, "profile");
    buffer_format(emit_definition(unit, DEFINITION_VARIABLE, name), "FaberProfileRow %s = {%s, %s, %s};\n",
                  name, emit_place(unit, op->span),
                  emit_quoted(unit->arena, description, strlen(description)),
                  emit_call_site(unit->arena, op->span));
    return name;
}

void emit_launch_end(Emitter *emitter, const IrOp *op, const char *kind)
{
    Unit *unit = emitter->unit;
    if (!unit->is_profiled)
        return;
    Buffer description = {.arena = unit->arena};
    buffer_append_text(&description, kind);
    for (size_t i = 0; i < op->results.count; i++) {
        buffer_append_text(&description, i ? ", " : " → ");
        ir_type_print(&description, op->results.items[i]->type);
    }
    buffer_append_text(&description, unit->profile_remark ? unit->profile_remark : "");
    emit_line(emitter, "faber_profile_end(&%s);", declare_row(unit, op, buffer_text(&description)));
}

void emit_profile_note(Emitter *emitter, const IrOp *op, const char *condition, const char *description)
{
    if (emitter->unit->is_profiled)
        emit_line(emitter, "if (%s) faber_profile_note(&%s);", condition,
                  declare_row(emitter->unit, op, description));
}

void emit_count_product(Emitter *emitter, const IrOp *op)
{
    if (!emitter->unit->is_profiled)
        return;
    IrValues operands = ir_values_from(op->operands, op->results.count);
    Buffer count = {.arena = emitter->arena};
    for (size_t i = IR_TILED_M; i < operands.count; i += i < IR_TILED_BATCH ? 1 : 3)
        buffer_format(&count, " * %s", emit_value(emitter, operands.items[i]));
    emit_line(emitter, "faber_profile_count((int64_t)2%s);", buffer_text(&count));
}

void emit_count_operations(Emitter *emitter, const IrRegion *region, const char *iterations)
{
    size_t count = 0;
    IR_EACH_OP (op, region)
        if (ir_op_has(op, IR_TRAIT_ELEMENTWISE) && ir_element_is_float(op->operands.items[0]->type->element))
            count += (size_t)ir_lanes(op->results.items[0]);
    if (count && emitter->unit->is_profiled && emitter->is_kernel)
        emit_line(emitter, "operations += %zu * (%s);", count, iterations);
}
