/* Moves ops into a C function of their own, which writes what they leave through pointers. A loop moves where
 * it is to be optimised and the code around it is not, or the other way round; `segments.c` moves the parts
 * of a long function. */
#include <string.h>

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
    Outline outline = {*emitter, inputs, .outside = ARENA_ARRAY(arena, Spelling, inputs.count + 1)};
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

/* The C compiler can fold a constant only where it sees it made. */
static bool is_made_again(const IrValue *value)
{
    const IrOp *op = value->op;
    bool is_constant = op && (op->code == IR_DATA || op->code == IR_TEXT || op->code == IR_VECTOR);
    for (size_t i = 0; is_constant && i < op->operands.count; i++)
        is_constant = ir_is_constant(op->operands.items[i]);
    return is_constant;
}

static size_t words_in(const Unit *unit, const IrType *type)
{
    size_t word = unit->target.vector_bytes ? (size_t)unit->target.vector_bytes : sizeof(int64_t);
    return ir_type_is_small(type)
               ? ((size_t)ir_type_count(type) * (size_t)ir_element_size(type->element) + word - 1) / word
               : 1;
}

static bool is_lent(const Outline *outline, const IrValue *value)
{
    return outline->lends && words_in(outline->inner.unit, value->type) > 1;
}

size_t emit_words_passed(const Unit *unit, IrValues inputs, IrValues outputs)
{
    size_t words = 0;
    for (size_t i = 0; i < inputs.count; i++)
        words += !is_made_again(inputs.items[i]);
    for (size_t i = 0; i < outputs.count; i++)
        words += words_in(unit, outputs.items[i]->type);
    return words;
}

Outline emit_outline_open(Emitter *emitter, IrValues inputs, bool lends)
{
    Outline outline = emit_outline_begin(emitter, inputs);
    outline.lends = lends;
    for (size_t i = 0; i < inputs.count; i++) {
        Spelling *spelling = emit_spelling(emitter, inputs.items[i]);
        if (is_made_again(inputs.items[i]))
            emit_op(&outline.inner, inputs.items[i]->op);
        else if (is_lent(&outline, inputs.items[i]))
            spelling->text = arena_format(emitter->arena, "(*%s)", spelling->text);
    }
    return outline;
}

void emit_outline_call(Emitter *emitter, Outline *outline, IrValues outputs, const char *stem,
                       bool is_unoptimised)
{
    Unit *unit = emitter->unit;
    Emitter *inner = &outline->inner;
    Buffer parameters = {.arena = unit->arena}, arguments = {.arena = unit->arena};
    Map origins = {0}; /* by a parameter's spelling: the caller's variable */
    for (size_t i = 0; i < outline->inputs.count; i++) {
        const IrValue *input = outline->inputs.items[i];
        if (is_made_again(input))
            continue;
        const char *comma = parameters.length ? ", " : "", *name = emit_value(inner, input);
        bool is_pointer = is_lent(outline, input);
        buffer_format(&parameters, is_pointer ? "%s%s (*restrict %s" : "%s%s %s", comma,
                      emit_type(unit, input->type), is_pointer ? name + strlen("(*") : name);
        buffer_format(&arguments, "%s%s%s", comma, is_pointer ? "&" : "", outline->outside[i].text);
        map_put_pointer(unit->arena, &origins, name, &outline->outside[i]);
    }
    for (size_t i = 0; i < outputs.count; i++) {
        const IrValue *output = outputs.items[i];
        const char *comma = parameters.length ? ", " : "", *inside = emit_value(inner, output);
        /* One that took over an input's variable does so outside too, which saves loops and branches a copy.
         */
        const Spelling *origin = map_get_pointer(&origins, inside);
        if (origin)
            *emit_spelling(emitter, output) = *origin;
        else
            emit_define(emitter, output, NULL);
        if (origin && is_lent(outline, output))
            continue;
        emit_line(inner, "*result%zu = %s;", i, inside);
        buffer_format(&parameters, "%s%s *result%zu", comma, emit_type(unit, output->type), i);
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
    Outline outline =
        emit_outline_open(emitter, emit_inputs_of(emitter->arena, (IrOp *const *)&op, 1), false);
    Emitter *inner = &outline.inner;
    inner->only_launches = ir_is_run_of_launches(op->regions[0]);
    inner->is_long = emit_is_long(inner, op->regions[0], IR_OFTEN);
    emit_plain_loop(inner, op);
    emit_outline_call(emitter, &outline, op->results, "loop", inner->only_launches);
}
