/* The dialect of a program: C for gcc and clang, with our runtime. */
#include <string.h>

#include "emit/c/emitter.h"
#include "ir/kernel.h"

static const char *constant(Emitter *emitter, const IrValue *value)
{
    return emit_constant(emitter->arena, value);
}

static const char *type_of(Emitter *emitter, const IrValue *value)
{
    return emit_type(emitter->unit, value->type);
}

static void mark_line(Emitter *emitter, const char *path, uint32_t line)
{
    if (!emitter->unit->pieces)
        buffer_format(emitter->out, "#line %u %s\n", line, emit_quoted(emitter->arena, path, strlen(path)));
}

static void before_for(Emitter *emitter, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    if (emitter->unit->is_profiled)
        emit_count_operations(
            emitter, body,
            arena_format(emitter->arena, "(%s - %s + %d) / %d", emit_value(emitter, op->operands.items[1]),
                         emit_value(emitter, op->operands.items[0]), ir_step(op) - 1, ir_step(op)));
    /* What `vectorize` has left, such as conversions of 16-bit floats, the C compiler may yet manage. */
    if (emitter->is_kernel && op->attributes.integer == IR_LOOP_VECTOR && !op->results.count &&
        !ir_holds(body, IR_CHECK))
        emit_line(emitter, "#pragma omp simd");
}

/* A host may interrupt a loop that could be long. In a kernel that is a `loop`, or an outermost `for`, which
 * leaves the registers of a tile alone. The threads of a kernel have nobody to catch the trap. */
static void start_iteration(Emitter *emitter, const IrOp *loop)
{
    enum { SHORT_LOOP = 16, SHORT_INNERMOST_LOOP = 1 << 16 };
    const IrRegion *body = loop->regions[0];
    bool is_for = loop->code == IR_FOR;
    if (!emitter->unit->target.is_hosted || emitter->is_threaded ||
        (is_for && (emitter->depth > 2 || loop->attributes.integer == IR_LOOP_VECTOR)))
        return;
    bool is_innermost = !ir_holds(body, IR_FOR) && !ir_holds(body, IR_LOOP) && !ir_holds(body, IR_CALL) &&
                        !ir_holds(body, IR_KERNEL);
    int64_t count = ir_iterations(loop);
    if (count == IR_DYNAMIC || count > (is_innermost ? SHORT_INNERMOST_LOOP : SHORT_LOOP))
        emit_line(emitter, "faber_poll();");
}

static const char *define_kernel(Emitter *emitter, const IrOp *op, const char *text)
{
    (void)op;
    Unit *unit = emitter->unit;
    const char *name = emit_numbered_name(unit, "kernel");
    buffer_format(emit_definition(unit, DEFINITION_NOINLINE_FUNCTION, name), "void %s%s}\n", name, text);
    return name;
}

static void emit_loop(Emitter *emitter, const IrOp *op)
{
    if (emit_parallel_loop(emitter, op))
        return;
    if (emit_changes_effort(emitter, op, emitter->runs))
        emit_outlined_loop(emitter, op);
    else
        emit_plain_loop(emitter, op);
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
    if (emitter->unit->checks_nan)
        emit_append_callers(op->span, &format, &arguments);
    emit_line(emitter, "if (!%s) faber_trap(%s, %s%s);", emit_value(emitter, op->operands.items[0]),
              emit_site(emitter, op), emit_quoted(emitter->arena, format.bytes, format.length),
              buffer_text(&arguments));
}

static bool print_op(Emitter *emitter, const IrOp *op)
{
    switch (op->code) {
    case IR_LOOP: emit_loop(emitter, op); return true;
    case IR_CALL: emit_call(emitter, op); return true;
    case IR_CHECK: emit_check(emitter, op); return true;
    case IR_KERNEL: emit_kernel(emitter, op); return true;
    case IR_TILED_MATMUL: emit_tiled_matmul(emitter, op); return true;
    default: return emit_memory_op(emitter, op);
    }
}

const Dialect emit_program_dialect = {.constant = constant,
                                      .type = type_of,
                                      .form = emit_scalar_form,
                                      .op = print_op,
                                      .mark_line = mark_line,
                                      .before_for = before_for,
                                      .start_iteration = start_iteration,
                                      .define_kernel = define_kernel};
