/* What `--profile` adds to the C: a clock around each kernel, and a count of its arithmetic. */
#include <string.h>

#include "emit/c/emitter.h"
#include "ir/vectors.h"

void emit_launch_begin(Emitter *emitter)
{
    emit_line(emitter, "faber_count_kernel();");
    if (emitter->unit->is_profiled)
        emit_line(emitter, "faber_profile_begin();");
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
    const char *site = span_describe(unit->arena, op->span);
    size_t number = ++unit->name_count;
    buffer_format(&unit->constants, "static FaberProfileRow profile_%zu = {%s, %s};\n", number,
                  emit_quoted(unit->arena, site, strlen(site)),
                  emit_quoted(unit->arena, description.bytes, description.length));
    emit_line(emitter, "faber_profile_end(&profile_%zu);", number);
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
