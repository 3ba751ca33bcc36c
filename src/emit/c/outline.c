/* Moves ops into a C function of their own, which takes what they use by value and writes what they leave
 * through pointers. A loop moves where it is to be optimised and the code around it is not, or the other way
 * round; `segments.c` moves the parts of a long function. */
#include "emit/c/emitter.h"
#include "ir/rewrite.h"

bool emit_is_unoptimised(const Emitter *emitter)
{
    return emitter->runs < IR_OFTEN || emitter->only_launches;
}

IrValues emit_inputs_of(Arena *arena, IrOp *const *ops, size_t count)
{
    IrValues inputs = {0};
    Map seen = {0};
    for (size_t i = 0; i < count; i++) {
        IrValues used = ir_uses(arena, ops[i]);
        for (size_t j = 0; j < used.count; j++) {
            IrValue *value = used.items[j];
            if (!ir_is_constant(value) && !map_get_pointer(&seen, value))
                VECTOR_PUSH(arena, &inputs, value);
            map_put_pointer(arena, &seen, value, value);
        }
        for (size_t j = 0; j < ops[i]->results.count; j++)
            map_put_pointer(arena, &seen, ops[i]->results.items[j], ops[i]);
    }
    return inputs;
}

Outline emit_outline_begin(Emitter *emitter, IrValues inputs)
{
    Arena *arena = emitter->arena;
    Outline outline = {*emitter, inputs, ARENA_ARRAY(arena, Spelling, inputs.count + 1)};
    Emitter *inner = &outline.inner;
    inner->out = ARENA_NEW(arena, Buffer);
    inner->out->arena = arena;
    inner->depth = 1;
    inner->name_count = 0;
    inner->marked_source = NULL;
    for (size_t i = 0; i < inputs.count; i++) {
        outline.outside[i] = *emit_spelling(emitter, inputs.items[i]);
        emit_name(inner, inputs.items[i]);
    }
    return outline;
}

void emit_outline_leave(Outline *outline)
{
    for (size_t i = 0; i < outline->inputs.count; i++)
        *emit_spelling(&outline->inner, outline->inputs.items[i]) = outline->outside[i];
}

void emit_outline_call(Emitter *emitter, Outline *outline, IrValues outputs, const char *stem,
                       bool is_unoptimised)
{
    Unit *unit = emitter->unit;
    Emitter *inner = &outline->inner;
    Buffer parameters = {.arena = unit->arena}, arguments = {.arena = unit->arena};
    Map origins = {0}; /* by a parameter's name: the caller's variable */
    for (size_t i = 0; i < outline->inputs.count; i++) {
        const IrValue *input = outline->inputs.items[i];
        buffer_format(&parameters, "%s%s %s", i ? ", " : "", emit_type(unit, input->type),
                      emit_value(inner, input));
        buffer_format(&arguments, "%s%s", i ? ", " : "", outline->outside[i].text);
        map_put_pointer(unit->arena, &origins, emit_value(inner, input), &outline->outside[i]);
    }
    for (size_t i = 0; i < outputs.count; i++) {
        const IrValue *output = outputs.items[i];
        const char *comma = parameters.length ? ", " : "";
        buffer_format(&parameters, "%s%s *result%zu", comma, emit_type(unit, output->type), i);
        emit_line(inner, "*result%zu = %s;", i, emit_value(inner, output));
        /* One that took over an input's variable does so outside too, which saves loops and branches a copy.
         */
        const Spelling *origin = map_get_pointer(&origins, emit_value(inner, output));
        if (origin)
            *emit_spelling(emitter, output) = *origin;
        else
            emit_define(emitter, output, NULL);
        buffer_format(&arguments, "%s&%s", comma, emit_value(emitter, output));
    }
    emit_outline_leave(outline);
    const char *name = emit_numbered_name(unit, stem);
    Buffer *text = emit_definition(
        unit, is_unoptimised ? DEFINITION_UNOPTIMISED_FUNCTION : DEFINITION_NOINLINE_FUNCTION, name);
    buffer_format(text, "void %s(%s)\n{\n", name, parameters.length ? buffer_text(&parameters) : "void");
    buffer_append(text, inner->out->bytes, inner->out->length);
    buffer_append_text(text, "}\n");
    emit_line(emitter, "%s(%s);", name, buffer_text(&arguments));
}

bool emit_changes_effort(const Emitter *emitter, const IrOp *loop, int runs)
{
    return !emitter->is_kernel && ir_runs_inside(loop, runs) >= IR_OFTEN &&
           (runs < IR_OFTEN || ir_is_run_of_launches(loop->regions[0]) != emitter->only_launches);
}

void emit_outlined_loop(Emitter *emitter, const IrOp *op)
{
    Outline outline = emit_outline_begin(emitter, emit_inputs_of(emitter->arena, (IrOp *const *)&op, 1));
    Emitter *inner = &outline.inner;
    inner->only_launches = ir_is_run_of_launches(op->regions[0]);
    inner->is_long = emit_is_long(inner, op->regions[0], IR_OFTEN);
    emit_plain_loop(inner, op);
    emit_outline_call(emitter, &outline, op->results, "loop", inner->only_launches);
}
