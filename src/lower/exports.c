#include "lower/exports.h"

#include <string.h>

#include "check/model/place.h"
#include "check/model/walk.h"
#include "ir/export.h"
#include "lower/checks.h"
#include "lower/complex.h"
#include "lower/flow.h"
#include "lower/functions.h"
#include "lower/instances.h"
#include "lower/layout.h"
#include "lower/statements.h"

typedef struct Exporter {
    Lowering *lowering;
    const Function *function;
    IrExport *exported;
    VECTOR(const Type *) parameters; /* the type of each port that comes in */
    IrTypes parameter_types, result_types;
    Map formals;    /* Variable → itself, if it is a size or a parameter */
    Map needed;     /* Variable → itself, if the function depends on it */
    bool has_local; /* the type being looked at has a size that is not a formal */
    bool is_wanted; /* the statement being looked at sets something needed */
} Exporter;

static void refuse(Exporter *exporter, Span span, Message message, Message help)
{
    Diagnostics *diagnostics = exporter->lowering->diagnostics;
    diagnostic_help(diagnostics, diagnostic_error(diagnostics, span, message), help);
    exporter->lowering->failed = true;
}

static void note_local_size(void *context, const Symbol *symbol)
{
    Exporter *exporter = context;
    exporter->has_local |= !map_get_pointer(&exporter->formals, symbol->variable);
}

static const char *shape_text(Arena *arena, const Type *type)
{
    Buffer out = {.arena = arena};
    for (size_t axis = 0; type->kind == TYPE_TENSOR && axis < type->rank; axis++) {
        buffer_append_text(&out, axis ? ", " : "[");
        size_print(&out, type->sizes[axis]);
    }
    buffer_append_text(&out, out.length ? "]" : "");
    return buffer_text(&out);
}

/* Adds a port like `port` for each leaf. */
static void add_ports(Exporter *exporter, IrPort port, const Type *type, Span span)
{
    Arena *arena = exporter->lowering->arena;
    if (type->kind == TYPE_VOID)
        return;
    if (type->kind == TYPE_RECORD && !type->is_recursive) {
        const char *whole = port.name;
        for (size_t i = 0; i < type->member_count && !exporter->lowering->failed; i++) {
            const char *field = type->members[i].name;
            port.name =
                field ? arena_format(arena, "%s.%s", whole, field) : arena_format(arena, "%s.%zu", whole, i);
            add_ports(exporter, port, type->members[i].type, span);
        }
        return;
    }
    exporter->has_local = false;
    type_visit_symbols(type, note_local_size, exporter);
    bool is_numeric = type_is_scalar(type_element(type));
    if (!is_numeric || type->has_blanks || exporter->has_local) {
        MessageId cause = is_numeric ? MESSAGE_EXPORT_NO_SIZE : MESSAGE_EXPORT_NOT_NUMBERS;
        refuse(exporter, span,
               MESSAGE(MESSAGE_EXPORT_SIGNATURE, port.name, exporter->function->name,
                       message_text(arena, MESSAGE(cause))),
               MESSAGE(MESSAGE_EXPORT_SIGNATURE_HELP));
        return;
    }
    port.type = layout_of(exporter->lowering, &(Scope){0}, type).items[0];
    port.is_complex = type_is_complex(type);
    if (port.is_complex)
        port.type = complex_interleaved_type(exporter->lowering->module, port.type);
    port.shape = shape_text(arena, type);
    port.parameter = exporter->parameter_types.count;
    port.result = exporter->result_types.count;
    if (port.is_input) {
        VECTOR_PUSH(arena, &exporter->parameter_types, port.type);
        VECTOR_PUSH(arena, &exporter->parameters, type);
    }
    if (port.is_output)
        VECTOR_PUSH(arena, &exporter->result_types, port.type);
    VECTOR_PUSH(arena, &exporter->exported->ports, port);
}

/* An `int` parameter that the signature uses as a size is also a size parameter of that name. C passes it
 * once. */
static const Variable *size_twin(const Function *function, const Variable *parameter)
{
    for (size_t i = 0; i < function->size_parameters.count; i++) {
        const Variable *size = function->size_parameters.items[i];
        if (size != parameter && size->type == parameter->type && !strcmp(size->name, parameter->name))
            return size;
    }
    return NULL;
}

/* The entry gives the written parameters first, so that the ports and the results have one order. */
static void add_signature(Exporter *exporter)
{
    const Function *function = exporter->function;
    Arena *arena = exporter->lowering->arena;
    for (size_t i = 0; i < function->size_parameters.count; i++) {
        const Variable *size = function->size_parameters.items[i];
        map_put_pointer(arena, &exporter->formals, size, size);
        add_ports(exporter, (IrPort){.name = size->name, .is_size = true, .is_input = true}, size->type,
                  size->span);
    }
    for (size_t i = 0; i < function->parameters.count; i++) {
        Parameter parameter = function->parameters.items[i];
        const Variable *variable = parameter.variable;
        if (size_twin(function, variable))
            continue;
        add_ports(exporter,
                  (IrPort){.name = variable->name, .is_input = true, .is_output = parameter.is_written},
                  variable->type, variable->span);
        map_put_pointer(arena, &exporter->formals, variable, variable);
    }
    add_ports(exporter, (IrPort){.name = "result", .is_output = true}, function->result, function->span);
}

static void need(Exporter *exporter, const Variable *variable)
{
    map_put_pointer(exporter->lowering->arena, &exporter->needed, variable, variable);
}

static void need_symbol(void *exporter, const Symbol *symbol)
{
    need(exporter, symbol->variable);
}

static void need_formals(Exporter *exporter, const Function *function)
{
    Variables formals = function_formals(exporter->lowering->arena, function);
    for (size_t i = 0; i < formals.count; i++)
        need(exporter, formals.items[i]);
}

static void need_expression(void *exporter, const Expression *expression)
{
    type_visit_symbols(expression->type, need_symbol, exporter);
    if (expression->kind == EXPRESSION_VARIABLE)
        need(exporter, expression->variable);
    else if (expression->kind == EXPRESSION_SIZE && expression->size)
        size_visit_symbols(expression->size, need_symbol, exporter);
    else if (expression->kind == EXPRESSION_CLOSURE)
        need_formals(exporter, expression->closure);
    if (expression->kind != EXPRESSION_CALL)
        return;
    need_formals(exporter, expression->call.function);
    for (size_t i = 0; i < expression->call.function->size_parameters.count; i++)
        if (expression->call.sizes[i])
            size_visit_symbols(expression->call.sizes[i], need_symbol, exporter);
}

static void note_wanted(void *context, const Statement *statement)
{
    Exporter *exporter = context;
    const Expression *place = statement->place ? expression_root(statement->place) : NULL;
    const Variable *set = place && place->kind == EXPRESSION_VARIABLE ? place->variable : statement->variable;
    exporter->is_wanted |= set && map_get_pointer(&exporter->needed, set);
}

/* The top-level bindings that the function depends on. Those that only `main` uses may read files. */
static Block needed_globals(Exporter *exporter)
{
    const Block *globals = &exporter->lowering->program->globals;
    Block kept = {.items = ARENA_ARRAY(exporter->lowering->arena, Statement *, globals->count + 1) +
                           globals->count};
    need_formals(exporter, exporter->function);
    for (size_t i = globals->count; i--;) {
        Block one = {.items = &globals->items[i], .count = 1};
        Statement *statement = one.items[0];
        exporter->is_wanted = false;
        walk_block(&(Walker){exporter, note_wanted, NULL}, &one);
        if (!exporter->is_wanted)
            continue;
        walk_block(&(Walker){exporter, note_wanted, need_expression}, &one);
        *--kept.items = statement;
        kept.count++;
        const Variable *variable = statement->variable;
        if (variable && variable->is_mutable && variable->name)
            refuse(exporter, variable->span,
                   MESSAGE(MESSAGE_EXPORT_GLOBAL, exporter->function->name, variable->name),
                   MESSAGE(MESSAGE_EXPORT_GLOBAL_HELP, variable->name));
    }
    return kept;
}

static IrValue *shaped_input(Body *body, IrValue *elements, IrShape shape)
{
    if (ir_type_count(elements->type) != IR_DYNAMIC)
        return elements;
    IrValues operands = leaves_of_one(body, elements);
    ir_values_extend(body->arena, &operands, (IrValues){shape.sizes, (size_t)shape.rank, 0});
    IrValues input = ir_runtime(body->builder, IR_EXPORT_INPUT, IR_RUNTIME_PURE, operands,
                                (IrTypes){&elements->type, 1, 0});
    return ir_reshape(body->builder, input.items[0], shape);
}

static IrValues input_leaves(Body *body, IrValue *input, const Type *type)
{
    IrShape shape;
    if (!require_shape(body, type, &shape))
        return leaves_unused(body, type);
    if (!type_is_complex(type))
        return leaves_of_one(body, shaped_input(body, input, shape));
    IrValue *interleaved = shaped_input(body, input, complex_interleaved_shape(body->builder, shape));
    return complex_deinterleave(body, interleaved, shape);
}

static void bind_inputs(Exporter *exporter, Body *body, IrValues inputs)
{
    const Function *function = exporter->function;
    Variables formals = function_formals(body->arena, function);
    size_t next = 0;
    for (size_t i = 0; i < formals.count; i++) {
        size_t sizes = function->size_parameters.count;
        if (i >= sizes && i < sizes + function->captures.count)
            continue;
        const Variable *twin = size_twin(function, formals.items[i]);
        IrValues leaves = twin ? variable_get(body, twin) : IR_NO_VALUES;
        for (; !twin && leaves.count < layout_count(body->lowering, formals.items[i]->type); next++)
            ir_values_extend(body->arena, &leaves,
                             input_leaves(body, inputs.items[next], exporter->parameters.items[next]));
        variable_set(body, formals.items[i], leaves);
    }
}

/* A value for each port that goes out. */
static IrValues output_values(const Exporter *exporter, Body *body, IrValues leaves)
{
    IrValues outputs = {0};
    for (size_t i = 0; i < exporter->exported->ports.count; i++) {
        const IrPort *port = &exporter->exported->ports.items[i];
        if (!port->is_output)
            continue;
        VECTOR_PUSH(body->arena, &outputs,
                    port->is_complex ? complex_interleave(body, leaves) : leaves.items[0]);
        leaves = ir_values_from(leaves, port->is_complex ? 2 : 1);
    }
    return outputs;
}

static IrValues call_exported(Exporter *exporter, Body *body)
{
    const Function *function = exporter->function;
    IrValues actuals = variables_get(body, function_formals(body->arena, function));
    body->builder->span = function->span;
    Invocation invocation = instance_invoke(body, function, actuals);
    IrValues given = ir_call(body->builder, invocation.instance->code, invocation.arguments);
    size_t count = exporter->result_types.count;
    for (size_t i = 0; i < exporter->exported->ports.count; i++)
        count +=
            exporter->exported->ports.items[i].is_output && exporter->exported->ports.items[i].is_complex;
    if (function->failure)
        ir_check(body->builder, ir_not(body->builder, given.items[count]),
                 message_text(body->arena, MESSAGE(MESSAGE_EXPORT_THROWN, function->name)), IR_NO_VALUES);
    size_t returned = layout_count(body->lowering, function->result);
    IrValues results = leaves_copy(body, ir_values_part(given, returned, count - returned));
    ir_values_extend(body->arena, &results, ir_values_part(given, 0, returned));
    return output_values(exporter, body, results);
}

IrFunction *export_entry_lower(Lowering *lowering, const Function *function)
{
    IrExport *exported = lowering->module->exported = ARENA_NEW(lowering->arena, IrExport);
    *exported = (IrExport){
        .name = function->name, .span = function->span, .size_count = function->size_parameters.count};
    Exporter exporter = {.lowering = lowering, .function = function, .exported = exported};
    Block globals = needed_globals(&exporter);
    if (!lowering->failed)
        add_signature(&exporter);
    if (lowering->failed)
        return NULL;

    IrFunction *entry = ir_function_create(lowering->module, function->name, function->span,
                                           exporter.parameter_types, exporter.result_types);
    Body *body = body_begin(lowering, entry, NULL);
    bind_inputs(&exporter, body, entry->body->parameters);
    lower_block(body, &globals);
    ir_function_end(body->builder, flow_is_running(body) ? call_exported(&exporter, body)
                                                         : leaves_placeholders(body, exporter.result_types));
    return entry;
}
