/* The printer of regions, for every dialect: branches, loops and what they carry, and the dispatch of each
 * op. */
#include <assert.h>

#include "emit/c/emitter.h"
#include "ir/kernel.h"

static void mark_line(Emitter *emitter, Span span)
{
    if (emitter->is_kernel || !emitter->dialect->mark_line || !span_is_user(span))
        return;
    uint32_t line = source_position(span.source, span.start).line;
    if (emitter->marked_source == span.source && emitter->marked_line == line)
        return;
    emitter->dialect->mark_line(emitter, span.source->path, line);
    emitter->marked_source = span.source;
    emitter->marked_line = line;
}

static bool is_variable(const Emitter *emitter, const IrValue *value)
{
    return value->type->kind == IR_TYPE_SCALAR || !emitter->dialect->carry;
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
        if (!is_variable(emitter, result)) {
            emitter->dialect->join(emitter, op, i, arms);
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
    if (emitter->dialect->carry_on && op->code == IR_LOOP)
        emitter->dialect->carry_on(emitter, body);
    Map changing = {0};
    IrValues yields = body->yields;
    size_t first = op->code == IR_LOOP; /* before that is whether to go on */
    const char **next = ARENA_ARRAY(emitter->arena, const char *, yields.count);
    const char **variables = ARENA_ARRAY(emitter->arena, const char *, yields.count);
    for (size_t i = 0; i < yields.count; i++) {
        next[i] = emit_value(emitter, yields.items[i]);
        variables[i] = emit_value(emitter, body->parameters.items[i + 1 - first]);
        if (i >= first && next[i] != variables[i] && is_variable(emitter, yields.items[i]))
            map_put_pointer(emitter->arena, &changing, variables[i], variables[i]);
    }
    for (size_t i = 0; i < yields.count; i++) {
        if (map_get_pointer(&changing, next[i])) {
            const char *saved = emit_fresh_name(emitter, NULL);
            emit_line(emitter, "%s %s = %s;", emitter->dialect->type(emitter, yields.items[i]), saved,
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

static void emit_for_head(Emitter *emitter, const IrOp *op)
{
    const IrValue *counter = op->regions[0]->parameters.items[0];
    const char *begin = emit_value(emitter, op->operands.items[0]);
    const char *end = emit_value(emitter, op->operands.items[1]);
    if (emitter->dialect->before_for)
        emitter->dialect->before_for(emitter, op);
    const char *index = emit_name(emitter, counter);
    const char *clauses =
        emitter->dialect->for_clauses ? emitter->dialect->for_clauses(emitter, op, index) : NULL;
    if (clauses)
        emit_line(emitter, "for (%s) {", clauses);
    else
        emit_line(emitter, "for (%s %s = %s; %s < %s; %s%s) {", emitter->dialect->type(emitter, counter),
                  index, begin, index, end, index,
                  op->attributes.step ? arena_format(emitter->arena, " += %d", ir_step(op)) : "++");
    emitter->depth++;
}

static void emit_for(Emitter *emitter, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    for (size_t i = 0; i < op->results.count; i++) {
        emit_define(emitter, body->parameters.items[i + 1], emit_value(emitter, op->operands.items[i + 2]));
        emit_inherit(emitter, op->results.items[i], body->parameters.items[i + 1]);
    }
    emit_for_head(emitter, op);
    if (emitter->dialect->start_iteration)
        emitter->dialect->start_iteration(emitter, op);
    emit_ops(emitter, body);
    emit_next_iteration(emitter, op);
    emitter->depth--;
    emit_line(emitter, "}");
}

static void emit_iterations(Emitter *emitter, const IrOp *op, const char *bound)
{
    const IrRegion *body = op->regions[0];
    const char *index = emit_name(emitter, body->parameters.items[0]);
    const char *type = emitter->dialect->type(emitter, body->parameters.items[0]);
    /* Given any bound, even that of a signed counter's overflow, the C compiler would skip to the end of a
     * loop that should never end. */
    if (ir_is_number(op->operands.items[0], IR_UNBOUNDED))
        emit_line(emitter, "for (%s %s = 0;; %s = (%s)((uint64_t)%s + 1U)) {", type, index, index, type,
                  index);
    else
        emit_line(emitter, "for (%s %s = 0; %s < %s; %s++) {", type, index, index, bound, index);
    int runs = emitter->runs;
    emitter->runs = ir_runs_inside(op, runs);
    emitter->depth++;
    if (emitter->dialect->start_iteration)
        emitter->dialect->start_iteration(emitter, op);
    emit_ops(emitter, body);
    emit_next_iteration(emitter, op);
    emitter->depth--;
    emitter->runs = runs;
    emit_line(emitter, "}");
}

static void emit_loop_start(Emitter *emitter, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    for (size_t i = 1; i < op->operands.count; i++) {
        const IrValue *carried = body->parameters.items[i];
        if (carried->type->kind == IR_TYPE_SCALAR)
            emit_define(emitter, carried, emit_value(emitter, op->operands.items[i]));
        else if (!is_variable(emitter, carried))
            emitter->dialect->carry(emitter, carried, op->operands.items[i]);
        else
            emit_inherit(emitter, carried, op->operands.items[i]);
        emit_inherit(emitter, op->results.items[i - 1], carried);
    }
}

void emit_plain_loop(Emitter *emitter, const IrOp *op)
{
    emit_loop_start(emitter, op);
    emit_iterations(emitter, op, emit_value(emitter, op->operands.items[0]));
}

void emit_op(Emitter *emitter, const IrOp *op)
{
    mark_line(emitter, op->span);
    if (emitter->dialect->op(emitter, op))
        return;
    switch (op->code) {
    case IR_IF: emit_if(emitter, op); break;
    case IR_LOOP: emit_plain_loop(emitter, op); break;
    case IR_FOR: emit_for(emitter, op); break;
    case IR_VECTOR:
    case IR_LANE:
    case IR_SHUFFLE: emit_vector_op(emitter, op); break;
    case IR_LOCAL:
    case IR_LOAD:
    case IR_STORE:
    case IR_PREFETCH: emit_access(emitter, op); break;
    default:
        assert(ir_op_has(op, IR_TRAIT_ELEMENTWISE) && "scheduling leaves no other op");
        emit_elementwise(emitter, op);
    }
}

void emit_ops(Emitter *emitter, const IrRegion *region)
{
    if (emitter->is_long && emit_segments(emitter, region))
        return;
    IR_EACH_OP (op, region)
        emit_op(emitter, op);
}
