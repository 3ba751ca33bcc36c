/* How types, names and text are spelt in C. Nothing that the user wrote reaches the C unescaped. */
#include <ctype.h>
#include <string.h>

#include "emit/c/emitter.h"

void emit_line(Emitter *emitter, const char *format, ...)
{
    for (int i = 0; i < emitter->depth; i++)
        buffer_append_text(emitter->out, "    ");
    va_list arguments;
    va_start(arguments, format);
    buffer_append_text(emitter->out, arena_format_list(emitter->arena, format, arguments));
    va_end(arguments);
    buffer_append_char(emitter->out, '\n');
}

const char *emit_quoted(Arena *arena, const char *bytes, size_t length)
{
    Buffer out = {.arena = arena};
    buffer_append_char(&out, '"');
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte >= ' ' && byte < 0x7f && !strchr("\"\\?", byte)) {
            buffer_append_char(&out, (char)byte);
        } else {
            char octal[] = {'\\', (char)('0' + (byte >> 6)), (char)('0' + (byte >> 3 & 7)),
                            (char)('0' + (byte & 7))};
            buffer_append(&out, octal, sizeof octal);
        }
    }
    buffer_append_char(&out, '"');
    return buffer_text(&out);
}

/* Shapes with the same number of elements share a struct, so a reshape is an assignment. */
static const char *small_tensor_type(Unit *unit, const IrType *type)
{
    long long count = ir_type_count(type) ? ir_type_count(type) : 1;
    const char *name = arena_format(unit->arena, "%sx%lld", ir_element_name(type->element), count);
    Buffer *out = emit_new_helper(unit, name);
    if (out)
        buffer_format(out, "typedef struct { %s at[%lld]; } %s;\n", ir_element_c_type(type->element), count,
                      name);
    return name;
}

const char *emit_type(Unit *unit, const IrType *type)
{
    switch (type->kind) {
    case IR_TYPE_SCALAR:
        if (type->lanes)
            return emit_vector_type(unit, type->element, type->lanes);
        return type->element == IR_BOOL ? "bool" : ir_element_c_type(type->element);
    case IR_TYPE_TENSOR: return ir_type_is_small(type) ? small_tensor_type(unit, type) : "FaberTensor *";
    case IR_TYPE_TEXT: return "FaberText *";
    case IR_TYPE_LIST: return "FaberList *";
    case IR_TYPE_TABLE: return "FaberTable *";
    case IR_TYPE_BOX: return "FaberBox *";
    }
    return NULL;
}

const char *emit_element_tag(Arena *arena, IrElement element)
{
    char *tag = arena_format(arena, "FABER_%s", ir_element_name(element));
    for (char *at = tag; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return tag;
}

/* The ASCII letters and digits of a name, for the reader; a number after it is what makes it unique. */
static const char *readable_part(Arena *arena, const char *name, const char *fallback)
{
    enum { LONGEST = 32 };
    Buffer out = {.arena = arena};
    for (; name && *name && out.length < LONGEST; name++) {
        bool is_letter = (*name >= 'a' && *name <= 'z') || (*name >= 'A' && *name <= 'Z');
        if (is_letter || (out.length && ((*name >= '0' && *name <= '9') || *name == '_')))
            buffer_append_char(&out, *name);
    }
    return out.length ? buffer_text(&out) : fallback;
}

const char *emit_function_name(Arena *arena, const IrFunction *function)
{
    return arena_format(arena, "%s_fn%u", readable_part(arena, function->name, "function"), function->id);
}

Spelling *emit_spelling(Emitter *emitter, const IrValue *value)
{
    if (emitter->values)
        return &emitter->values[value->id];
    Spelling *spelling = map_get_pointer(&emitter->spellings, value);
    if (!spelling) {
        spelling = ARENA_NEW(emitter->arena, Spelling);
        map_put_pointer(emitter->arena, &emitter->spellings, value, spelling);
    }
    return spelling;
}

const char *emit_value(Emitter *emitter, const IrValue *value)
{
    if (ir_is_constant(value))
        return emitter->dialect->constant(emitter, value);
    return emit_spelling(emitter, value)->text;
}

const char *emit_values(Emitter *emitter, IrValues values)
{
    Buffer out = {.arena = emitter->arena};
    for (size_t i = 0; i < values.count; i++)
        buffer_format(&out, "%s%s", i ? ", " : "", emit_value(emitter, values.items[i]));
    return buffer_text(&out);
}

const char *emit_elements(Emitter *emitter, const IrValue *tensor)
{
    const char *text = emit_value(emitter, tensor);
    if (emit_spelling(emitter, tensor)->is_elements)
        return text;
    if (ir_type_is_small(tensor->type))
        return arena_format(emitter->arena, "%s.at", text);
    return arena_format(emitter->arena, "((%s *)%s->data)", ir_element_c_type(tensor->type->element), text);
}

const char *emit_fresh_name(Emitter *emitter, const char *hint)
{
    const char *readable = emitter->is_kernel ? NULL : readable_part(emitter->arena, hint, NULL);
    if (readable)
        return arena_format(emitter->arena, "%s_v%u", readable, ++emitter->name_count);
    return arena_format(emitter->arena, "v%u", ++emitter->name_count);
}

const char *emit_name(Emitter *emitter, const IrValue *value)
{
    const char *name = emit_fresh_name(emitter, value->name);
    *emit_spelling(emitter, value) = (Spelling){.text = name};
    return name;
}

const char *emit_define(Emitter *emitter, const IrValue *value, const char *initial)
{
    Spelling *spelling = emit_spelling(emitter, value);
    if (spelling->placing != PLACING_VARIABLE)
        return spelling->text =
                   arena_format(emitter->arena, spelling->placing == PLACING_BARE ? "%s" : "(%s)", initial);
    const char *name = emit_name(emitter, value);
    emit_line(emitter, "%s%s%s%s%s;", emitter->dialect->type(emitter, value),
              ir_type_is_counted(value->type) ? "" : " ", name, initial ? " = " : "", initial ? initial : "");
    return name;
}

const char *emit_inherit(Emitter *emitter, const IrValue *value, const IrValue *dead)
{
    *emit_spelling(emitter, value) = *emit_spelling(emitter, dead);
    return emit_spelling(emitter, value)->text;
}

const char *emit_place(Unit *unit, Span span)
{
    const char *place = span_describe(unit->arena, span);
    const char *name = map_get_text(&unit->place_names, place);
    if (!name) {
        name = emit_numbered_name(unit, "place");
        map_put_text(unit->arena, &unit->place_names, place, name);
        buffer_append_text(emit_definition(unit, DEFINITION_PLACE, name),
                           emit_quoted(unit->arena, place, strlen(place)));
    }
    return name;
}

const char *emit_site(Emitter *emitter, const IrOp *op)
{
    return span_is_user(op->span) ? emit_place(emitter->unit, op->span) : "faber_site";
}

void emit_set_site(Emitter *emitter, const IrOp *op)
{
    if (span_is_user(op->span))
        emit_line(emitter, "faber_site = %s;", emit_site(emitter, op));
}
