/* A loop becomes a C function of its own where it is to be optimised and the code around it is not, or the
 * other way round. */
#include "emit/c/emitter.h"
#include "ir/rewrite.h"

static void add_parameter(Emitter *emitter, Buffer *head, Buffer *call, const IrValue *value, bool is_carried)
{
    const char *name = emit_value(emitter, value);
    buffer_format(head, ", %s %s%s%s", emit_type(emitter->unit, value->type), is_carried ? "*" : "", name,
                  is_carried ? "_outside" : "");
    buffer_format(call, ", %s%s", is_carried ? "&" : "", name);
}

bool emit_outlined_loop(Emitter *emitter, const IrOp *op)
{
    if (emitter->is_kernel || ir_runs_inside(op, emitter->runs) < IR_OFTEN)
        return false;
    bool only_launches = ir_is_run_of_launches(op->regions[0]);
    if (emitter->runs >= IR_OFTEN && only_launches == emitter->only_launches)
        return false;

    Unit *unit = emitter->unit;
    IrValues carried = ir_values_from(op->regions[0]->parameters, 1);
    IrValues captures = ir_captures(unit->arena, op);
    const char *name = arena_format(unit->arena, "loop_%zu", ++unit->name_count);
    Buffer text = {.arena = unit->arena};
    Buffer call = {.arena = unit->arena};
    buffer_format(&text, "static %s__attribute__((noinline)) void %s(int64_t iterations",
                  only_launches ? "FABER_UNOPTIMISED " : "", name);
    for (size_t i = 0; i < carried.count; i++)
        add_parameter(emitter, &text, &call, carried.items[i], true);
    for (size_t i = 0; i < captures.count; i++)
        add_parameter(emitter, &text, &call, captures.items[i], false);
    buffer_append_text(&text, ")\n{\n");

    Emitter inner = *emitter;
    inner.out = &text;
    inner.depth = 1;
    inner.only_launches = only_launches;
    for (size_t i = 0; i < carried.count; i++) {
        const char *variable = emit_value(emitter, carried.items[i]);
        emit_line(&inner, "%s %s = *%s_outside;", emit_type(unit, carried.items[i]->type), variable,
                  variable);
    }
    emit_iterations(&inner, op, "iterations");
    for (size_t i = 0; i < carried.count; i++) {
        const char *variable = emit_value(emitter, carried.items[i]);
        emit_line(&inner, "*%s_outside = %s;", variable, variable);
    }
    emitter->name_count = inner.name_count;
    buffer_format(&unit->tasks, "%s}\n\n", buffer_text(&text));
    emit_line(emitter, "%s(%s%s);", name, emit_value(emitter, op->operands.items[0]), buffer_text(&call));
    return true;
}
