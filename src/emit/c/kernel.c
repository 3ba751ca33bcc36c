/* Kernels. A tiny one is printed where it stands, unless it has loops and runs often. Any other becomes a
 * function over `restrict` pointers, printed once however often its text recurs, with a second one through
 * which threads or the matmul call it.
 */
#include "ir/kernel.h"

#include "emit/c/emitter.h"
#include "ir/rewrite.h"

/* Going backward, marks the sums and products in the kernel that make up an offset. */
static void mark_offsets(Emitter *emitter, const IrRegion *region)
{
    IR_EACH_OP_BACKWARD (op, region) {
        for (int i = 0; i < 2 && op->regions[i]; i++)
            mark_offsets(emitter, op->regions[i]);
        bool is_arithmetic = op->code == IR_ADD || op->code == IR_SUBTRACT || op->code == IR_MULTIPLY;
        bool passes_on = is_arithmetic && emitter->values[op->results.items[0]->id].is_offset;
        for (size_t i = 0; i < op->operands.count; i++)
            if (passes_on || (op->code == IR_FOR && i < 2) ||
                (i == 1 && (op->code == IR_LOAD || op->code == IR_STORE)))
                emitter->values[op->operands.items[i]->id].is_offset = true;
    }
}

bool emit_is_printed_in_place(const IrOp *op, int runs)
{
    return op->attributes.integer == IR_KERNEL_TINY && (runs < IR_OFTEN || ir_is_straight(op));
}

void emit_tiny_kernel(Emitter *emitter, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    for (size_t i = 0; i < op->results.count; i++)
        emit_inherit(emitter, body->parameters.items[i], op->results.items[i]);
    emitter->values[VECTOR_LAST(&body->parameters)->id] = (Spelling){.text = "0"};
    mark_offsets(emitter, body);
    emitter->is_in_tiny_kernel = true;

    /* Each tensor's address is read once, or a store would make the C compiler read it again. */
    IrValues tensors = ir_values_part(body->parameters, 0, op->results.count);
    ir_values_extend(emitter->arena, &tensors, ir_captures(emitter->arena, op));
    Spelling *outside = ARENA_ARRAY(emitter->arena, Spelling, tensors.count);
    for (size_t i = 0; i < tensors.count; i++) {
        const IrValue *tensor = tensors.items[i];
        outside[i] = emitter->values[tensor->id];
        if (emitter->runs < IR_OFTEN || !tensor->type->rank || ir_type_is_small(tensor->type) ||
            outside[i].is_elements)
            continue;
        const char *name = emit_fresh_name(emitter, tensor->name);
        emit_line(emitter, "%s *%s = %s;", ir_element_c_type(tensor->type->element), name,
                  emit_elements(emitter, tensor));
        emitter->values[tensor->id] = (Spelling){.text = name, .is_elements = true};
    }
    emit_ops(emitter, body);
    for (size_t i = 0; i < tensors.count; i++)
        emitter->values[tensors.items[i]->id] = outside[i];
    emitter->is_in_tiny_kernel = false;
}

const char *emit_parameter(Emitter *emitter, const IrValue *value, bool is_written, const char *qualifier)
{
    const char *name = emitter->values[value->id].text;
    if (!value->type->rank)
        return arena_format(emitter->arena, "%s %s", emitter->dialect->type(emitter, value), name);
    return arena_format(emitter->arena, "%s%s *%s%s", is_written ? "" : "const ",
                        ir_element_c_type(value->type->element), qualifier, name);
}

/* `given` are the parameters that the caller of the task supplies. */
static void print_task(Emitter *inner, const char *name, IrValues packed, size_t written, IrValues given)
{
    Buffer *out =
        emit_definition(inner->unit, DEFINITION_LOCAL, arena_format(inner->arena, "%s_context", name));
    buffer_append_text(out, "typedef struct {");
    for (size_t i = 0; i < packed.count; i++)
        buffer_format(out, " %s;", emit_parameter(inner, packed.items[i], i < written, ""));
    buffer_format(out, " } %s_context;\n", name);
    out = emit_definition(inner->unit, DEFINITION_LOCAL, arena_format(inner->arena, "%s_task", name));
    buffer_format(out, "static void %s_task(void *context", name);
    for (size_t i = 0; i < given.count; i++)
        buffer_format(out, ", %s%s", given.items[i]->type->rank ? "const void *" : "int64_t ",
                      emit_value(inner, given.items[i]));
    buffer_format(out, ")\n{\n    const %s_context *with = context;\n    %s(", name, name);
    for (size_t i = 0; i < packed.count; i++)
        buffer_format(out, "with->%s, ", emit_value(inner, packed.items[i]));
    buffer_format(out, "%s);\n}\n", emit_values(inner, given));
}

Outlined emit_outlined_kernel(Emitter *emitter, const IrOp *op, bool with_task)
{
    Unit *unit = emitter->unit;
    const IrRegion *body = op->regions[0];
    size_t written = ir_written_count(op);
    IrValues packed = ir_values_part(body->parameters, 0, written);
    ir_values_extend(unit->arena, &packed, ir_captures(unit->arena, op));
    IrValues given = ir_values_from(body->parameters, written);
    if (!with_task)
        emitter->values[given.items[--given.count]->id] = (Spelling){.text = "0"};

    Buffer arguments = {.arena = unit->arena};
    Spelling *outside = ARENA_ARRAY(unit->arena, Spelling, packed.count);
    for (size_t i = 0; i < packed.count; i++) {
        const IrValue *value = i < written ? op->results.items[i] : packed.items[i];
        buffer_format(&arguments, "%s%s", i ? ", " : "",
                      value->type->rank ? emit_elements(emitter, value) : emit_value(emitter, value));
        outside[i] = emitter->values[packed.items[i]->id];
    }

    Buffer text = {.arena = unit->arena};
    Emitter inner = {.dialect = emitter->dialect,
                     .unit = unit,
                     .arena = unit->arena,
                     .out = &text,
                     .values = emitter->values,
                     .depth = 1,
                     .is_kernel = true,
                     .is_threaded = with_task};
    /* The program's own index arithmetic comes before its checks, and may overflow. */
    if (!ir_holds(body, IR_CHECK))
        mark_offsets(&inner, body);
    for (size_t i = 0; i < packed.count + given.count; i++) {
        const IrValue *value = i < packed.count ? packed.items[i] : given.items[i - packed.count];
        emit_name(&inner, value);
        inner.values[value->id].is_elements = value->type->rank;
        buffer_format(&text, "%s%s", i ? ", " : "(", emit_parameter(&inner, value, i < written, "restrict "));
    }
    for (size_t i = 0; i < body->yields.count; i++)
        buffer_format(&text, ", %s *result%zu", emit_type(unit, body->yields.items[i]->type), i);
    buffer_append_text(&text, ")\n{\n");
    if (unit->is_profiled)
        emit_line(&inner, "int64_t operations = 0;");
    emit_count_operations(&inner, body, "1");
    emit_ops(&inner, body);
    if (unit->is_profiled)
        emit_line(&inner, "faber_profile_count(operations);");
    for (size_t i = 0; i < body->yields.count; i++) {
        emit_line(&inner, "*result%zu = %s;", i, emit_value(&inner, body->yields.items[i]));
        buffer_format(&arguments, ", &%s", emit_define(emitter, op->results.items[written + i], NULL));
    }

    const char *name = map_get(&unit->kernel_names, text.bytes, text.length);
    if (!name) {
        name = emitter->dialect->define_kernel(emitter, op, buffer_text(&text));
        map_put(unit->arena, &unit->kernel_names, text.bytes, text.length, name);
    }
    if (with_task && !map_get_text(&unit->kernel_names, name)) {
        map_put_text(unit->arena, &unit->kernel_names, name, name);
        print_task(&inner, name, packed, written, given);
    }
    for (size_t i = 0; i < packed.count; i++)
        emitter->values[packed.items[i]->id] = outside[i];
    return (Outlined){name, buffer_text(&arguments)};
}

static void make_tensors_writable(Emitter *emitter, const IrOp *op)
{
    for (size_t i = 0; i < ir_written_count(op); i++)
        emit_writable(emitter, op, i);
}

void emit_kernel(Emitter *emitter, const IrOp *op)
{
    make_tensors_writable(emitter, op);
    if (emit_is_printed_in_place(op, emitter->runs)) {
        emit_tiny_kernel(emitter, op);
        return;
    }
    const IrValue *chunks = VECTOR_LAST(&op->operands);
    bool is_threaded = !ir_is_number(chunks, 1);
    Outlined kernel = emit_outlined_kernel(emitter, op, is_threaded);
    if (ir_is_launch(op) ||
        emitter->unit->is_profiled) /* the count of launches is the same wherever it is printed */
        emit_launch_begin(emitter);
    if (is_threaded)
        emit_line(emitter, "faber_parallel(%s_task, &(%s_context){%s}, %s);", kernel.name, kernel.name,
                  kernel.arguments, emit_value(emitter, chunks));
    else
        emit_line(emitter, "%s(%s);", kernel.name, kernel.arguments);
    emit_launch_end(emitter, op, "loops");
}

/* A device's product may have an operand of 16 bits. The runtime's has not, so it gets a copy in `f32`. */
static const char *widened_operand(Emitter *emitter, const IrValue *tensor)
{
    const IrType *type = tensor->type;
    if (!ir_element_is_half(type->element))
        return NULL;
    const char *copy = emit_fresh_name(emitter, NULL);
    const char *count = ir_type_is_small(type)
                            ? arena_format(emitter->arena, "%lld", (long long)ir_type_count(type))
                            : arena_format(emitter->arena, "%s->count", emit_value(emitter, tensor));
    emit_line(emitter, "FaberTensor *%s = faber_tensor_new(FABER_F32, 1, (int64_t[]){%s});", copy, count);
    emit_line(emitter, "for (int64_t i = 0; i < %s; i++) ((float *)%s->data)[i] = faber_%s_to_f32(%s[i]);",
              count, copy, ir_element_name(type->element), emit_elements(emitter, tensor));
    return copy;
}

static void print_operand(Emitter *emitter, char letter, IrValue *const *operand, const char *copy)
{
    emit_line(emitter, "    .%c = %s + %s, .%c_row_stride = %s, .%c_column_stride = %s,", letter,
              copy ? arena_format(emitter->arena, "(float *)%s->data", copy)
                   : emit_elements(emitter, operand[0]),
              emit_value(emitter, operand[1]), letter, emit_value(emitter, operand[2]), letter,
              emit_value(emitter, operand[3]));
}

static void print_batch(Emitter *emitter, IrValues axes, const char *matrix_size)
{
    emit_line(emitter, "    .batch_rank = %zu,", axes.count / 3);
    for (size_t axis = axes.count / 3; axis--;) {
        emit_line(emitter, "    .batch[%zu] = {%s, %s},", axis,
                  emit_values(emitter, ir_values_part(axes, 3 * axis, 3)), matrix_size);
        matrix_size =
            arena_format(emitter->arena, "%s * %s", emit_value(emitter, axes.items[3 * axis]), matrix_size);
    }
}

void emit_tiled_matmul(Emitter *emitter, const IrOp *op)
{
    make_tensors_writable(emitter, op);
    IrValues operands = ir_values_from(op->operands, op->results.count);
    IrValue *const *at = operands.items;
    const char *m = emit_value(emitter, at[IR_TILED_M]);
    const char *n = emit_value(emitter, at[IR_TILED_N]);
    emit_set_site(emitter, op);
    emit_launch_begin(emitter);
    emit_count_product(emitter, op);
    const char *copies[2];
    copies[0] = widened_operand(emitter, at[IR_TILED_A]);
    copies[1] = widened_operand(emitter, at[IR_TILED_B]);
    emit_line(emitter, "faber_matmul_%s(&(FaberMatmul){",
              at[IR_TILED_A]->type->element == IR_F64 ? "f64" : "f32");
    emit_line(emitter, "    .m = %s, .n = %s, .k = %s, .alpha = 1, .form = FABER_MATMUL_%s,", m, n,
              emit_value(emitter, at[IR_TILED_K]),
              op->attributes.integer & IR_TILED_INNER ? "INNER" : "OUTER");
    print_operand(emitter, 'a', at + IR_TILED_A, copies[0]);
    print_operand(emitter, 'b', at + IR_TILED_B, copies[1]);
    if (op->attributes.integer & IR_TILED_STORES)
        emit_line(emitter, "    .c = %s, .c_row_stride = %s,", emit_elements(emitter, op->results.items[0]),
                  n);
    if (operands.count > IR_TILED_BATCH)
        print_batch(emitter, ir_values_from(operands, IR_TILED_BATCH),
                    arena_format(emitter->arena, "%s * %s", m, n));
    if (op->regions[0]) {
        Outlined epilogue = emit_outlined_kernel(emitter, op, true);
        emit_line(emitter, "    .epilogue = %s_task, .context = &(%s_context){%s},", epilogue.name,
                  epilogue.name, epilogue.arguments);
    }
    emit_line(emitter, "});");
    for (int i = 0; i < 2; i++)
        if (copies[i])
            emit_line(emitter, "faber_release(%s);", copies[i]);
    emit_launch_end(emitter, op, op->regions[0] ? "matmul and epilogue" : "matmul");
}
