/* A kernel's signature, and the host's statement that launches it. The first tensor is the status word, and a
 * kernel with checks has one more tensor and one more word at the end: see runtime/devices/checks.c. */
#include "emit/device/printer.h"

#include "ir/kernel.h"

/* As the host spells each FaberDeviceArgument and each word, with a comma after each. */
typedef struct Arguments {
    Buffer tensors, scalars;
    size_t tensor_count, scalar_count;
} Arguments;

typedef struct Signature {
    Buffer parameters, preamble;
    size_t tensor_count, scalar_count;
} Signature;

static const char *declare_tensor(Signature *signature, const char *name, IrElement element, bool is_written)
{
    size_t slot = signature->tensor_count++;
    name = name ? name : arena_format(signature->parameters.arena, "t%zu", slot);
    buffer_format(&signature->parameters, "%s(%s, %s, %zu), ", is_written ? "OUTPUT" : "INPUT",
                  ir_element_c_type(element), name, slot);
    if (slot)
        buffer_format(&signature->preamble, "    %s += words.offsets[%zu];\n", name, slot);
    return name;
}

static void declare_scalar(Signature *signature, const char *name, const char *type, IrElement element)
{
    const char *reader = element == IR_F32   ? "F32_OF_BITS"
                         : element == IR_F64 ? "F64_OF_BITS"
                                             : arena_format(signature->preamble.arena, "(%s)", type);
    buffer_format(&signature->preamble, "    const %s %s = %s(words.scalars[%zu]);\n", type, name, reader,
                  signature->scalar_count++);
}

static Signature declare_parameters(Emitter *lane, const IrRegion *body)
{
    Signature signature = {.parameters = {.arena = lane->arena}, .preamble = {.arena = lane->arena}};
    bool has_checks = ir_holds(body, IR_CHECK);
    declare_tensor(&signature, "status", IR_I64, has_checks);
    for (size_t i = 0; i < body->parameters.count; i++) {
        const IrValue *value = body->parameters.items[i];
        IrElement element = value->type->element;
        if (value->type->rank)
            *emit_spelling(lane, value) =
                (Spelling){declare_tensor(&signature, NULL, element, value->is_buffer), .is_elements = true};
        else
            declare_scalar(&signature, emit_name(lane, value), device_type(lane, value), element);
    }
    if (has_checks) {
        declare_tensor(&signature, "records", IR_I64, true);
        declare_scalar(&signature, "ticket", "int64_t", IR_I64);
    }
    buffer_format(&signature.preamble, "    const bool goes_on = GOES_ON(status[0], %s);\n",
                  has_checks ? "ticket" : "0");
    return signature;
}

static const char *words_type(DeviceCode *code, Arena *arena, size_t tensors, size_t scalars)
{
    const char *name = arena_format(arena, "Words_%zu_%zu", tensors, scalars);
    if (!map_get_text(&code->word_types, name)) {
        map_put_text(arena, &code->word_types, name, name);
        buffer_format(&code->types, "typedef struct { int64_t offsets[%zu];%s } %s;\n", tensors,
                      scalars ? arena_format(arena, " int64_t scalars[%zu];", scalars) : "", name);
    }
    return name;
}

typedef struct Printed {
    const char *text;   /* all that follows the kernel's name */
    const char *report; /* empty if it has no check */
} Printed;

static Printed print_function(Unit *unit, const IrGrid *grid, const IrFunction *function)
{
    Arena *arena = unit->arena;
    Buffer body = {.arena = arena};
    Printer printer = {.lane = {&device_lane_dialect, unit, arena, &body,
                                ARENA_ARRAY(arena, Spelling, function->value_count), .depth = 1,
                                .is_kernel = true},
                       .grid = grid,
                       .head = {.arena = arena},
                       .report = {.arena = arena}};
    Signature signature = declare_parameters(&printer.lane, function->body);
    emit_ops(&printer.lane, function->body);
    return (Printed){
        arena_format(arena, "%sWORDS(%s, %zu))\n{\n%s%s%s}\n", buffer_text(&signature.parameters),
                     words_type(unit->device, arena, signature.tensor_count, signature.scalar_count),
                     signature.tensor_count, buffer_text(&printer.head), buffer_text(&signature.preamble),
                     buffer_text(&body)),
        buffer_text(&printer.report)};
}

static void pass_tensor(Arguments *arguments, const char *fields)
{
    buffer_format(&arguments->tensors, "{FABER_ACCESS_%s}, ", fields);
    arguments->tensor_count++;
}

static void pass_scalar(Arguments *arguments, IrElement element, const char *text)
{
    if (element == IR_F32 || element == IR_F64)
        buffer_format(&arguments->scalars, "faber_word_of_%s(%s), ", ir_element_name(element), text);
    else
        buffer_format(&arguments->scalars, "%s, ", text);
    arguments->scalar_count++;
}

static const char *tensor_fields(Emitter *host, IrArgument argument, bool is_written)
{
    const IrValue *tensor = argument.value;
    if (!tensor)
        return arena_format(host->arena, "%s_SCRATCH, NULL, NULL, %lld",
                            argument.scratch == IR_MEMORY_SHARED ? "GROUP" : "LANE",
                            (long long)argument.scratch_bytes);
    const char *access = !is_written ? "READ" : ir_defined_by(tensor, IR_ALLOCATE) ? "FILL" : "WRITE";
    if (!ir_type_is_small(tensor->type))
        return arena_format(host->arena, "%s, %s", access, emit_value(host, tensor));
    return arena_format(host->arena, "%s, NULL, %s, %lld", access, emit_elements(host, tensor),
                        (long long)ir_type_count(tensor->type) * ir_element_size(tensor->type->element));
}

static Arguments pass_arguments(Emitter *host, const IrGrid *grid, const char *report)
{
    Arguments arguments = {.tensors = {.arena = host->arena}, .scalars = {.arena = host->arena}};
    pass_tensor(&arguments, "STATUS");
    for (size_t i = 0; i < grid->arguments.count; i++) {
        const IrValue *parameter = grid->function->body->parameters.items[i];
        if (parameter->type->rank)
            pass_tensor(&arguments, tensor_fields(host, grid->arguments.items[i], parameter->is_buffer));
        else
            pass_scalar(&arguments, parameter->type->element,
                        emit_value(host, grid->arguments.items[i].value));
    }
    if (*report) {
        const char *name = emit_numbered_name(host->unit, "report");
        buffer_format(emit_definition(host->unit, DEFINITION_FUNCTION, name),
                      "void %s(int64_t check, const int64_t *shown)\n{\n%s}\n", name, report);
        pass_tensor(&arguments, "RECORDS");
        pass_scalar(&arguments, IR_I64, arena_format(host->arena, "faber_device_ticket(%s)", name));
    }
    return arguments;
}

/* Equal kernels are printed once. No name begins another, or Oclgrind would add up their shared memory. */
static const char *define_kernel(Unit *unit, const IrOp *op, const char *text, const Arguments *arguments,
                                 bool is_tiny)
{
    DeviceCode *code = unit->device;
    const IrGrid *grid = op->grid;
    const char *fields =
        arena_format(unit->arena, "%zu, %zu, %d, %d, %d, %d", arguments->tensor_count,
                     arguments->scalar_count, grid->lanes, grid->item_is_group, grid->plain != NULL, is_tiny);
    const char *key = arena_format(unit->arena, "%s%s", fields, text);
    const char *name = map_get_text(&code->kernel_names, key);
    if (name)
        return name;
    name = arena_format(unit->arena, "device_%zu_kernel", ++code->kernel_count);
    map_put_text(unit->arena, &code->kernel_names, key, name);
    buffer_format(&code->kernels, "\n%sKERNEL void %s(%s", op->code == IR_TILED_MATMUL ? "PAIRED_" : "", name,
                  text);
    if (grid->plain)
        buffer_format(&code->kernels, "\nKERNEL void %s_plain(%s", name,
                      print_function(unit, grid, grid->plain).text);
    buffer_format(emit_definition(unit, DEFINITION_VARIABLE, name), "FaberDeviceKernel %s = {\"%s\", %s};\n",
                  name, name, fields);
    return name;
}

const char *print_kernel(Emitter *host, const IrOp *op, bool is_tiny)
{
    DeviceCode *code = host->unit->device;
    const IrGrid *grid = op->grid;
    Printed printed = print_function(host->unit, grid, grid->function);
    Arguments arguments = pass_arguments(host, grid, printed.report);
    if (grid->uses_f64 && !span_is_user(code->f64_place))
        code->f64_place = op->span;
    code->uses_f64 |= grid->uses_f64;
    code->has_checks |= *printed.report != 0;
    code->has_half_tiles |= grid->tile && grid->tile->is_half;
    return arena_format(
        host->arena, "faber_device_launch(&%s, %s, (FaberDeviceArgument[]){%s}, (int64_t[]){%s0});",
        define_kernel(host->unit, op, printed.text, &arguments, is_tiny), emit_value(host, grid->items),
        buffer_text(&arguments.tensors), buffer_text(&arguments.scalars));
}
