/* Checks and calls. A failed check returns its code, and each caller passes the code on. */
#include <string.h>

#include "emit/export/library.h"

int export_error_code(Unit *unit, const char *text)
{
    Library *library = unit->library;
    const int *code = map_get_text(&library->error_codes, text);
    if (!code) {
        VECTOR_PUSH(unit->arena, &library->errors, text);
        code = arena_copy(unit->arena, &(int){(int)library->errors.count}, sizeof(int));
        map_put_text(unit->arena, &library->error_codes, text, code);
    }
    return *code;
}

void export_check(Emitter *emitter, const IrOp *op)
{
    const char *text = op->attributes.text;
    if (span_is_user(op->span)) {
        const char *place = span_describe(emitter->arena, op->span);
        text = arena_format(emitter->arena, "%s: %s", export_without_folder(place), text);
    }
    emitter->unit->library->can_fail = true;
    emit_line(emitter, "if (!%s) return %d;", emit_value(emitter, op->operands.items[0]),
              export_error_code(emitter->unit, text));
}

void export_call_text(Emitter *emitter, const char *call, bool can_fail)
{
    if (!can_fail) {
        emit_line(emitter, "%s;", call);
        return;
    }
    const char *code = emit_fresh_name(emitter, "error");
    emit_line(emitter, "int %s = %s;", code, call);
    emit_line(emitter, "if (%s) return %s;", code, code);
    emitter->unit->library->can_fail = true;
}

void export_call(Emitter *emitter, const IrOp *op)
{
    Library *library = emitter->unit->library;
    const Callee *callee = map_get_pointer(&library->callees, op->attributes.callee);
    Buffer call = {.arena = emitter->arena};
    if (library->exported->uses_workspace[op->attributes.callee->id])
        buffer_append_text(&call, ", workspace");
    for (size_t i = 0; i < op->operands.count; i++)
        buffer_format(&call, ", %s", emit_value(emitter, op->operands.items[i]));
    for (size_t i = 0; i < op->results.count; i++) {
        const IrValue *result = op->results.items[i];
        if (result->type->rank)
            buffer_format(&call, ", %s", export_make(emitter, result));
        else
            buffer_format(&call, ", &%s", emit_define(emitter, result, NULL));
    }
    const char *arguments = call.length ? buffer_text(&call) + strlen(", ") : "";
    export_call_text(emitter, arena_format(emitter->arena, "%s(%s)", callee->name, arguments),
                     callee->can_fail);
}

static void print_parameters(Emitter *emitter, const IrFunction *function)
{
    Library *library = emitter->unit->library;
    Buffer list = {.arena = emitter->arena};
    if (library->exported->uses_workspace[function->id])
        buffer_append_text(&list, ", void *workspace");
    for (size_t i = 0; i < function->body->parameters.count; i++) {
        const IrValue *parameter = function->body->parameters.items[i];
        emit_name(emitter, parameter);
        emitter->values[parameter->id].is_elements = parameter->type->rank;
        buffer_format(&list, ", %s", emit_parameter(emitter, parameter, false, "restrict "));
    }
    library->outputs = ARENA_ARRAY(emitter->arena, const char *, function->result_types.count);
    for (size_t i = 0; i < function->result_types.count; i++) {
        const IrType *type = function->result_types.items[i];
        library->outputs[i] = arena_format(emitter->arena, "result%zu", i);
        buffer_format(&list, ", %s *restrict %s",
                      type->rank ? ir_element_c_type(type->element) : emit_type(emitter->unit, type),
                      library->outputs[i]);
    }
    buffer_format(emitter->out, "%s)\n{\n", list.length ? buffer_text(&list) + strlen(", ") : "void");
}

/* Exported functions that call the same function share its text. */
void export_print_callee(Unit *unit, const IrFunction *function)
{
    Library *library = unit->library;
    Buffer out = {.arena = unit->arena};
    Emitter emitter = export_emitter(unit, function, &out);
    print_parameters(&emitter, function);
    library->can_fail = false;
    emit_ops(&emitter, function->body);
    export_give_results(&emitter, function->body->yields);
    buffer_append_text(&out, library->can_fail ? "    return 0;\n}\n\n" : "}\n\n");

    Callee callee = {map_get(&unit->kernel_names, out.bytes, out.length), library->can_fail};
    if (!callee.name) {
        callee.name = arena_format(
            unit->arena, "%s__%s_%zu", library->prefix,
            export_identifier(unit->arena, function->name ? function->name : "function"), ++unit->name_count);
        map_put(unit->arena, &unit->kernel_names, out.bytes, out.length, callee.name);
        buffer_format(function->is_elementary ? &unit->kernels : &unit->functions, "static %s%s %s(%s",
                      function->is_elementary ? "inline " : "NOINLINE ", callee.can_fail ? "int" : "void",
                      callee.name, buffer_text(&out));
    }
    map_put_pointer(unit->arena, &library->callees, function,
                    arena_copy(unit->arena, &callee, sizeof callee));
}
