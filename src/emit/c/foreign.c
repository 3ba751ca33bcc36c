/* Calls of the user's C. A program finds each function when it runs, so its C holds the names only as
 * strings. */
#include "ir/foreign.h"

#include <string.h>

#include "emit/c/emitter.h"

static const char *value_type(IrElement element)
{
    return element == IR_BOOL ? "bool" : ir_element_c_type(element);
}

const char *emit_foreign_declaration(Arena *arena, const IrForeign *foreign, const char *declarator)
{
    Buffer out = {.arena = arena};
    buffer_format(&out, "%s %s(", foreign->result ? value_type(foreign->result->element) : "void",
                  declarator);
    for (size_t i = 0; i < foreign->parameters.count; i++) {
        IrForeignParameter parameter = foreign->parameters.items[i];
        buffer_append_text(&out, i ? ", " : "");
        if (parameter.is_pointer)
            buffer_format(&out, "%s%s *", parameter.operand < foreign->written_count ? "" : "const ",
                          ir_element_c_type(parameter.element));
        else
            buffer_append_text(&out, value_type(parameter.element));
    }
    buffer_append_text(&out, foreign->parameters.count ? ")" : "void)");
    return buffer_text(&out);
}

void emit_foreign_call(Emitter *emitter, const IrOp *op, const char *callee)
{
    const IrForeign *foreign = op->attributes.foreign;
    Buffer call = {.arena = emitter->arena};
    buffer_format(&call, "%s(", callee);
    for (size_t i = 0; i < foreign->parameters.count; i++) {
        IrForeignParameter parameter = foreign->parameters.items[i];
        const IrValue *value = (parameter.operand < foreign->written_count ? op->results : op->operands)
                                   .items[parameter.operand];
        buffer_format(&call, "%s%s", i ? ", " : "",
                      (parameter.is_pointer ? emit_elements : emit_value)(emitter, value));
    }
    buffer_append_char(&call, ')');
    if (foreign->result)
        emit_define(emitter, VECTOR_LAST(&op->results), buffer_text(&call));
    else
        emit_line(emitter, "%s;", buffer_text(&call));
}

static const char *quoted(Arena *arena, const char *text)
{
    return text ? emit_quoted(arena, text, strlen(text)) : "0";
}

void emit_foreign(Emitter *emitter, const IrOp *op)
{
    Unit *unit = emitter->unit;
    Arena *arena = unit->arena;
    const IrForeign *foreign = op->attributes.foreign;
    const char *name = map_get_pointer(&unit->data_values, foreign);
    if (!name) {
        name = emit_numbered_name(unit, "foreign");
        map_put_pointer(arena, &unit->data_values, foreign, name);
        buffer_format(emit_definition(unit, DEFINITION_VARIABLE, name),
                      "FaberForeign %s = {%s, %s, %s, 0};\n", name, quoted(arena, foreign->library),
                      quoted(arena, foreign->symbol), emit_place(unit, foreign->span));
    }
    for (size_t i = 0; i < foreign->written_count; i++)
        emit_writable(emitter, op, i);
    emit_foreign_call(emitter, op,
                      arena_format(arena, "((%s)faber_foreign_address(&%s))",
                                   emit_foreign_declaration(arena, foreign, "(*)"), name));
}
