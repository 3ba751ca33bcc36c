/* Statements: branches, loops, calls and checks, and the dispatch of every other op. */
#include <string.h>

#include "emit/export/library.h"
#include "ir/kernel.h"

enum { LONGEST_UNROLLED = 16 };

static void mark_line(Emitter *emitter, Span span)
{
    if (emitter->is_kernel || !span_is_user(span))
        return;
    uint32_t line = source_position(span.source, span.start).line;
    if (emitter->marked_source == span.source && emitter->marked_line == line)
        return;
    const char *path = span.source->path;
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (emitter->unit->library)
        emit_line(emitter, "/* %s:%u */", export_comment(emitter->arena, file, strlen(file)), line);
    else
        buffer_format(emitter->out, "#line %u %s\n", line, emit_quoted(emitter->arena, path, strlen(path)));
    emitter->marked_source = span.source;
    emitter->marked_line = line;
}

static bool is_in_workspace(const Emitter *emitter, const IrValue *value)
{
    return emitter->unit->library && value->type->kind != IR_TYPE_SCALAR;
}

/* An arm is printed apart, since only then is it known whether both leave a result in one variable. */
static Buffer print_arm(Emitter *emitter, const IrRegion *arm)
{
    Buffer text = {.arena = emitter->arena};
    Buffer *out = emitter->out;
    emitter->out = &text;
    emitter->depth++;
    emit_ops(emitter, arm);
    emitter->depth--;
    emitter->out = out;
    return text;
}

static void emit_if(Emitter *emitter, const IrOp *op)
{
    Buffer arms[2];
    const char **yields[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = print_arm(emitter, op->regions[arm]);
        yields[arm] = ARENA_ARRAY(emitter->arena, const char *, op->results.count);
        for (size_t i = 0; i < op->results.count; i++)
            yields[arm][i] = emit_value(emitter, op->regions[arm]->yields.items[i]);
    }
    for (size_t i = 0; i < op->results.count; i++) {
        const IrValue *result = op->results.items[i];
        if (is_in_workspace(emitter, result)) {
            export_join(emitter, op, i, arms);
            continue;
        }
        if (result->type->kind != IR_TYPE_SCALAR && yields[0][i] == yields[1][i]) {
            emit_inherit(emitter, result, op->regions[0]->yields.items[i]);
            continue;
        }
        const char *name = emit_define(emitter, result, NULL);
        for (int arm = 0; arm < 2; arm++)
            buffer_format(&arms[arm], "%*s%s = %s;\n", 4 * emitter->depth + 4, "", name, yields[arm][i]);
    }
    int first = !arms[0].length;
    emit_line(emitter, "if (%s%s) {", first ? "!" : "", emit_value(emitter, op->operands.items[0]));
    buffer_append(emitter->out, arms[first].bytes, arms[first].length);
    if (!first && arms[1].length) {
        emit_line(emitter, "} else {");
        buffer_append(emitter->out, arms[1].bytes, arms[1].length);
    }
    emit_line(emitter, "}");
}

/* The carried variables change all at once, so a yield that is one of them is read before any is set. */
static void emit_next_iteration(Emitter *emitter, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    if (emitter->unit->library && op->code == IR_LOOP)
        export_carry_on(emitter, body);
    Map changing = {0};
    IrValues yields = body->yields;
    size_t first = op->code == IR_LOOP; /* before that is whether to go on */
    const char **next = ARENA_ARRAY(emitter->arena, const char *, yields.count);
    const char **variables = ARENA_ARRAY(emitter->arena, const char *, yields.count);
    for (size_t i = 0; i < yields.count; i++) {
        next[i] = emit_value(emitter, yields.items[i]);
        variables[i] = emit_value(emitter, body->parameters.items[i + 1 - first]);
        if (i >= first && next[i] != variables[i] && !is_in_workspace(emitter, yields.items[i]))
            map_put_pointer(emitter->arena, &changing, variables[i], variables[i]);
    }
    for (size_t i = 0; i < yields.count; i++) {
        if (map_get_pointer(&changing, next[i])) {
            const char *saved = emit_fresh_name(emitter, NULL);
            emit_line(emitter, "%s %s = %s;", emit_type(emitter->unit, yields.items[i]->type), saved,
                      next[i]);
            next[i] = saved;
        }
    }
    for (size_t i = first; i < yields.count; i++)
        if (map_get_pointer(&changing, variables[i]))
            emit_line(emitter, "%s = %s;", variables[i], next[i]);
    if (first && !ir_is_number(yields.items[0], 1))
        emit_line(emitter, "if (!%s) break;", next[0]);
}

static void emit_for(Emitter *emitter, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    const char *begin = emit_value(emitter, op->operands.items[0]);
    const char *end = emit_value(emitter, op->operands.items[1]);
    for (size_t i = 0; i < op->results.count; i++) {
        emit_define(emitter, body->parameters.items[i + 1], emit_value(emitter, op->operands.items[i + 2]));
        emit_inherit(emitter, op->results.items[i], body->parameters.items[i + 1]);
    }
    if (emitter->unit->is_profiled)
        emit_count_operations(
            emitter, body,
            arena_format(emitter->arena, "(%s - %s + %d) / %d", end, begin, ir_step(op) - 1, ir_step(op)));
    int64_t iterations = ir_iterations(op);
    /* What `vectorize` has left, such as conversions of 16-bit floats, the C compiler may yet manage. */
    bool is_left =
        op->attributes.integer == IR_LOOP_VECTOR && !op->results.count && !ir_holds(body, IR_CHECK);
    if (emitter->unrolls && iterations > 0 && iterations <= LONGEST_UNROLLED)
        emit_line(emitter, "UNROLL");
    else if (is_left && emitter->is_kernel && emitter->unit->target.has_runtime)
        emit_line(emitter, "#pragma omp simd");
    const char *index = emit_name(emitter, body->parameters.items[0]);
    emit_line(emitter, "for (int64_t %s = %s; %s < %s; %s%s) {", index, begin, index, end, index,
              op->attributes.step ? arena_format(emitter->arena, " += %d", ir_step(op)) : "++");
    emitter->depth++;
    emit_ops(emitter, body);
    emit_next_iteration(emitter, op);
    emitter->depth--;
    emit_line(emitter, "}");
}

void emit_turns(Emitter *emitter, const IrOp *op, const char *bound)
{
    const IrRegion *body = op->regions[0];
    const char *index = emit_name(emitter, body->parameters.items[0]);
    emit_line(emitter, "for (int64_t %s = 0; %s < %s; %s++) {", index, index, bound, index);
    int runs = emitter->runs;
    emitter->runs = ir_runs_inside(op, runs);
    emitter->depth++;
    emit_ops(emitter, body);
    emit_next_iteration(emitter, op);
    emitter->depth--;
    emitter->runs = runs;
    emit_line(emitter, "}");
}

static void emit_loop(Emitter *emitter, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    for (size_t i = 1; i < op->operands.count; i++) {
        const IrValue *carried = body->parameters.items[i];
        if (carried->type->kind == IR_TYPE_SCALAR)
            emit_define(emitter, carried, emit_value(emitter, op->operands.items[i]));
        else if (is_in_workspace(emitter, carried))
            export_carry(emitter, carried, op->operands.items[i]);
        else
            emit_inherit(emitter, carried, op->operands.items[i]);
        emit_inherit(emitter, op->results.items[i - 1], carried);
    }
    if (!emit_outlined_loop(emitter, op))
        emit_turns(emitter, op, emit_value(emitter, op->operands.items[0]));
}

static void emit_call(Emitter *emitter, const IrOp *op)
{
    const IrFunction *callee = op->attributes.callee;
    Buffer call = {.arena = emitter->arena};
    buffer_format(&call, "%s(%s", emit_function_name(emitter->arena, callee),
                  emit_values(emitter, op->operands));
    for (size_t i = 0; op->results.count > 1 && i < op->results.count; i++)
        buffer_format(&call, "%s&%s", i || op->operands.count ? ", " : "",
                      emit_define(emitter, op->results.items[i], NULL));
    buffer_append_char(&call, ')');
    if (!span_is_user(callee->span) && !callee->is_elementary)
        emit_set_site(emitter, op);
    if (op->results.count == 1)
        emit_define(emitter, op->results.items[0], buffer_text(&call));
    else
        emit_line(emitter, "%s;", buffer_text(&call));
}

static void append_shown(Emitter *emitter, const IrValue *value, Buffer *format, Buffer *arguments)
{
    const char *text = emit_value(emitter, value);
    IrElement element = value->type->element;
    if (value->type->kind == IR_TYPE_TEXT) {
        buffer_append_text(format, "%s");
        buffer_format(arguments, ", %s->bytes", text);
    } else if (ir_element_is_float(element)) {
        buffer_append_text(format, element == IR_F64 ? "%.15g" : "%.7g");
        buffer_format(arguments, ir_element_is_half(element) ? ", faber_%s_to_f32(%s)" : ", %.0s%s",
                      ir_element_name(element), text);
    } else {
        buffer_append_text(format, element == IR_U64 ? "%llu" : "%lld");
        buffer_format(arguments, ", (long long)%s", text);
    }
}

static void emit_check(Emitter *emitter, const IrOp *op)
{
    Buffer format = {.arena = emitter->arena};
    Buffer arguments = {.arena = emitter->arena};
    for (const char *at = op->attributes.text; *at; at++) {
        size_t operand = ir_check_hole(op, at);
        if (operand) {
            append_shown(emitter, op->operands.items[operand], &format, &arguments);
            at += 2;
        } else {
            buffer_append(&format, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
        }
    }
    emit_line(emitter, "if (!%s) faber_trap(%s, %s%s);", emit_value(emitter, op->operands.items[0]),
              emit_site(emitter, op), emit_quoted(emitter->arena, format.bytes, format.length),
              buffer_text(&arguments));
}

void emit_ops(Emitter *emitter, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        mark_line(emitter, op->span);
        if (emitter->unit->device && emit_device_op(emitter, op))
            continue;
        switch (op->code) {
        case IR_IF: emit_if(emitter, op); break;
        case IR_LOOP:
            if (emitter->unit->library || !emit_parallel_loop(emitter, op))
                emit_loop(emitter, op);
            break;
        case IR_CALL: (emitter->unit->library ? export_call : emit_call)(emitter, op); break;
        case IR_CHECK: (emitter->unit->library ? export_check : emit_check)(emitter, op); break;
        case IR_FOR: emit_for(emitter, op); break;
        case IR_VECTOR:
        case IR_LANE:
        case IR_SHUFFLE: emit_vector_op(emitter, op); break;
        case IR_KERNEL: emit_kernel(emitter, op); break;
        case IR_TILED_MATMUL: emit_tiled_matmul(emitter, op); break;
        default:
            if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
                emit_elementwise(emitter, op);
            else
                emit_memory_op(emitter, op);
        }
    }
}
