/* The dialect of a library: standard C, with no runtime. */
#include <string.h>

#include "emit/export/library.h"
#include "ir/kernel.h"

enum { LONGEST_UNROLLED = 16 };

static const char *type_of(Emitter *emitter, const IrValue *value)
{
    return export_is_narrow(emitter, value) && !ir_is_constant(value) ? "int_fast32_t"
                                                                      : emit_type(emitter->unit, value->type);
}

static void mark_line(Emitter *emitter, const char *path, uint32_t line)
{
    const char *file = export_without_folder(path);
    emit_line(emitter, "/* %s:%u */", export_comment(emitter->arena, file, strlen(file)), line);
}

static void before_for(Emitter *emitter, const IrOp *op)
{
    int64_t iterations = ir_iterations(op);
    if (emitter->is_in_tiny_kernel && iterations > 0 && iterations <= LONGEST_UNROLLED)
        emit_line(emitter, "UNROLL");
}

/* One that can fail returns its error code. */
static const char *define_kernel(Emitter *emitter, const IrOp *op, const char *text)
{
    Unit *unit = emitter->unit;
    bool can_fail = ir_holds(op->regions[0], IR_CHECK);
    const char *name = arena_format(unit->arena, "%s__kernel_%zu", unit->library->prefix, ++unit->name_count);
    bool has_tile = !unit->target.vector_bytes &&
                    (ir_holds(op->regions[0], IR_DOT_PAIRS) || ir_holds(op->regions[0], IR_DOT_BYTES));
    if (has_tile)
        buffer_format(&unit->kernels, "%s\n", export_support(unit, "FOR_SPEED"));
    buffer_format(&unit->kernels, "static NOINLINE %s %s%s%s}\n\n", can_fail ? "int" : "void", name, text,
                  can_fail ? "    return 0;\n" : "");
    return name;
}

static void print_kernel(Emitter *emitter, const IrOp *op)
{
    for (size_t i = 0; i < ir_written_count(op); i++)
        emit_inherit(emitter, op->results.items[i], op->operands.items[i]);
    if (ir_export_inlines(&emitter->unit->target, op)) {
        emit_tiny_kernel(emitter, op);
        return;
    }
    Outlined kernel = emit_outlined_kernel(emitter, op, false);
    export_call_text(emitter, arena_format(emitter->arena, "%s(%s)", kernel.name, kernel.arguments),
                     ir_holds(op->regions[0], IR_CHECK));
}

static bool print_op(Emitter *emitter, const IrOp *op)
{
    if (op->attributes.foreign) {
        export_foreign(emitter, op);
        return true;
    }
    switch (op->code) {
    case IR_CALL: export_call(emitter, op); return true;
    case IR_CHECK: export_check(emitter, op); return true;
    case IR_KERNEL: print_kernel(emitter, op); return true;
    case IR_PUT:
        emit_inherit(emitter, op->results.items[0], op->operands.items[0]);
        emit_access(emitter, op);
        return true;
    default: return export_memory_op(emitter, op);
    }
}

static const Dialect dialect = {.constant = export_constant,
                                .type = type_of,
                                .form = export_form,
                                .op = print_op,
                                .mark_line = mark_line,
                                .before_for = before_for,
                                .define_kernel = define_kernel,
                                .join = export_join,
                                .carry = export_carry,
                                .carry_on = export_carry_on};

Emitter export_emitter(Unit *unit, const IrFunction *function, Buffer *out)
{
    Emitter emitter = {.dialect = &dialect,
                       .unit = unit,
                       .arena = unit->arena,
                       .out = out,
                       .values = ARENA_ARRAY(unit->arena, Spelling, function->value_count),
                       .depth = 1,
                       .runs = IR_OFTEN};
    export_choose_placings(&emitter, function);
    export_find_narrow(unit, function);
    return emitter;
}
