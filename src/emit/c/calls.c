/* A program's functions, and the calls of them. An argument goes by pointer where `passing` says so. Of
 * the results that do not come back in such an argument, one is returned, and several are written through
 * further pointers. */
#include <string.h>

#include "emit/c/emitter.h"

static bool goes_by_pointer(const IrFunction *function, size_t parameter)
{
    int passing = function->passing[parameter];
    return passing >= 0 || (passing == IR_PASS_LENT && function->parameter_types.items[parameter]->rank);
}

static bool is_through_pointer(const IrValue *value, const char *spelling)
{
    return value->type->kind != IR_TYPE_SCALAR && !strncmp(spelling, "(*", 2);
}

/* By result: the parameter in which it comes back, or -1. `*others` counts the latter. */
static const int *homes_of(Arena *arena, const IrFunction *function, size_t *others)
{
    *others = function->result_types.count;
    int *homes = ARENA_ARRAY(arena, int, *others + 1);
    for (size_t i = 0; i < *others; i++)
        homes[i] = -1;
    for (size_t i = 0; i < function->parameter_types.count; i++) {
        if (function->passing[i] >= 0) {
            homes[function->passing[i]] = (int)i;
            --*others;
        }
    }
    return homes;
}

static const char *signature(Emitter *emitter, const IrFunction *function)
{
    Arena *arena = emitter->arena;
    size_t others = 0;
    const int *homes = homes_of(arena, function, &others);
    Buffer list = {.arena = arena};
    for (size_t i = 0; i < function->body->parameters.count; i++) {
        const IrValue *parameter = function->body->parameters.items[i];
        const char *name = emit_name(emitter, parameter);
        bool is_pointer = goes_by_pointer(function, i);
        buffer_format(&list, ", %s %s%s", emit_type(emitter->unit, parameter->type),
                      is_pointer ? "*restrict " : "", name);
        if (is_pointer)
            emit_spelling(emitter, parameter)->text = arena_format(arena, "(*%s)", name);
    }
    const char *returned = "void";
    for (size_t i = 0; i < function->result_types.count; i++) {
        const char *type = emit_type(emitter->unit, function->result_types.items[i]);
        if (homes[i] < 0 && others == 1)
            returned = type;
        else if (homes[i] < 0)
            buffer_format(&list, ", %s *result%zu", type, i);
    }
    return arena_format(arena, "%s%s %s(%s)",
                        function->is_elementary ? "static inline __attribute__((always_inline)) " : "",
                        returned, emit_function_name(arena, function),
                        list.length ? buffer_text(&list) + strlen(", ") : "void");
}

/* A result may lie in the parameter where another belongs, so all are read before any parameter is set. */
static void give_results(Emitter *emitter, const IrFunction *function)
{
    size_t others = 0;
    const int *homes = homes_of(emitter->arena, function, &others);
    IrValues results = function->body->yields, parameters = function->body->parameters;
    const char **texts = ARENA_ARRAY(emitter->arena, const char *, results.count + 1);
    const char *returned = NULL;
    for (size_t i = 0; i < results.count; i++) {
        texts[i] = emit_value(emitter, results.items[i]);
        if (homes[i] >= 0 && texts[i] == emit_value(emitter, parameters.items[homes[i]])) {
            texts[i] = NULL;
        } else if (homes[i] < 0 && others > 1) {
            emit_line(emitter, "*result%zu = %s;", i, texts[i]);
        } else if (is_through_pointer(results.items[i], texts[i])) {
            const char *copy = emit_fresh_name(emitter, NULL);
            emit_line(emitter, "%s %s = %s;", emit_type(emitter->unit, results.items[i]->type), copy,
                      texts[i]);
            texts[i] = copy;
        }
        returned = homes[i] < 0 && others == 1 ? texts[i] : returned;
    }
    for (size_t i = 0; i < results.count; i++)
        if (homes[i] >= 0 && texts[i])
            emit_line(emitter, "%s = %s;", emit_value(emitter, parameters.items[homes[i]]), texts[i]);
    if (returned)
        emit_line(emitter, "return %s;", returned);
}

void emit_function(Emitter *emitter, const IrFunction *function)
{
    DefinitionKind kind = function->is_elementary        ? DEFINITION_LOCAL
                          : emit_is_unoptimised(emitter) ? DEFINITION_UNOPTIMISED_FUNCTION
                                                         : DEFINITION_FUNCTION;
    emitter->out = emit_definition(emitter->unit, kind, emit_function_name(emitter->arena, function));
    emitter->is_long = !function->is_elementary && emit_is_long(emitter, function->body, emitter->runs);
    buffer_format(emitter->out, "%s\n{\n", signature(emitter, function));
    if (function->is_recursive)
        emit_line(emitter, "faber_enter(%s);", emit_site(emitter, &(IrOp){.span = function->span}));
    if (function->is_recursive && emitter->unit->target.is_hosted)
        emit_line(emitter, "faber_poll();");
    emit_ops(emitter, function->body);
    if (function->is_recursive)
        emit_line(emitter, "faber_leave();");
    give_results(emitter, function);
    buffer_append_text(emitter->out, "}\n");
}

void emit_call(Emitter *emitter, const IrOp *op)
{
    const IrFunction *callee = op->attributes.callee;
    size_t others = 0;
    const int *homes = homes_of(emitter->arena, callee, &others);
    Buffer list = {.arena = emitter->arena};
    for (size_t i = 0; i < op->operands.count; i++)
        buffer_format(&list, ", %s%s", goes_by_pointer(callee, i) ? "&" : "",
                      emit_value(emitter, op->operands.items[i]));
    const IrValue *returned = NULL;
    for (size_t i = 0; i < op->results.count; i++) {
        if (homes[i] >= 0)
            emit_inherit(emitter, op->results.items[i], op->operands.items[homes[i]]);
        else if (others == 1)
            returned = op->results.items[i];
        else
            buffer_format(&list, ", &%s", emit_define(emitter, op->results.items[i], NULL));
    }
    const char *call = arena_format(emitter->arena, "%s(%s)", emit_function_name(emitter->arena, callee),
                                    list.length ? buffer_text(&list) + strlen(", ") : "");
    if (!span_is_user(callee->span) && !callee->is_elementary)
        emit_set_site(emitter, op);
    const char *outer = emit_call_enter(emitter, op);
    if (returned)
        emit_define(emitter, returned, call);
    else
        emit_line(emitter, "%s;", call);
    if (outer)
        emit_line(emitter, "faber_call_leave(%s);", outer);
}
