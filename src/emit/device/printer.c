/* A kernel's names and arguments, its signature, and the host's statement that launches it. */
#include "emit/device/printer.h"

#include <string.h>

/* As in runtime/devices/device.h. */
enum { MOST_TENSORS = 30, MOST_WORDS = 96 };

Printer *printer_create(Emitter *host)
{
    Arena *arena = host->arena;
    Printer *printer = ARENA_NEW(arena, Printer);
    *printer = (Printer){
        .lane = {&device_lane_dialect, host->unit, arena, &printer->body, .depth = 1, .is_kernel = true},
        .host = host,
        .arena = arena,
        .head = {.arena = arena},
        .scalar_lines = {.arena = arena},
        .body = {.arena = arena},
        .plain_body = {.arena = arena},
        .report_body = {.arena = arena},
        .lanes = GROUP_LANES};
    printer_add_tensor(printer, (TensorArgument){NULL, IR_I64, false, "{FABER_ACCESS_STATUS}"});
    return printer;
}

void printer_refuse(Printer *printer, bool condition, const char *reason)
{
    if (condition && !printer->refusal)
        printer->refusal = reason;
}

void print_line(Printer *printer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_format_list(printer->arena, format, arguments);
    va_end(arguments);
    emit_line(&printer->lane, "%s", line);
    printer->lane.depth += line[strlen(line) - 1] == '{';
}

void print_block_end(Printer *printer)
{
    printer->lane.depth--;
    print_line(printer, "}");
}

const char *printer_element_type(Printer *printer, IrElement element)
{
    printer->uses_f64 |= element == IR_F64;
    return ir_element_c_type(element);
}

static const char *scalar_type(Printer *printer, IrElement element)
{
    return element == IR_BOOL ? "bool" : printer_element_type(printer, element);
}

void printer_bind(Printer *printer, const IrValue *value, const char *name)
{
    *emit_spelling(&printer->lane, value) = (Spelling){.text = name, .is_elements = value->type->rank};
}

const char *printer_variable_type(Emitter *lane, const IrValue *value)
{
    printer_refuse(printer_of(lane), value->type->kind != IR_TYPE_SCALAR, "it uses text, a list or a map");
    return scalar_type(printer_of(lane), value->type->element);
}

Space printer_space(const Printer *printer, const char *tensor)
{
    const Space *space = map_get_text(&printer->spaces, tensor);
    return space ? *space : SPACE_INPUT;
}

void printer_set_space(Printer *printer, const char *tensor, Space space)
{
    map_put_text(printer->arena, &printer->spaces, tensor, arena_copy(printer->arena, &space, sizeof space));
}

const char *printer_element(Printer *printer, const char *tensor, const char *offset)
{
    return arena_format(printer->arena,
                        printer_space(printer, tensor) == SPACE_SCRATCH ? "%s[(%s) * LANES]" : "%s[%s]",
                        tensor, offset);
}

const char *printer_add_scalar(Printer *printer, IrElement element, const char *host_text)
{
    const char *name = emit_fresh_name(&printer->lane, NULL);
    const char *type = scalar_type(printer, element);
    const char *reader = element == IR_F32   ? "F32_OF_BITS"
                         : element == IR_F64 ? "F64_OF_BITS"
                                             : arena_format(printer->arena, "(%s)", type);
    buffer_format(&printer->scalar_lines, "    const %s %s = %s(words.scalars[%zu]);\n", type, name, reader,
                  printer->scalars.count);
    if (element == IR_F32 || element == IR_F64)
        host_text = arena_format(printer->arena, "faber_word_of_%s(%s)", ir_element_name(element), host_text);
    VECTOR_PUSH(printer->arena, &printer->scalars, host_text);
    return name;
}

const char *printer_add_tensor(Printer *printer, TensorArgument argument)
{
    const char *name = arena_format(printer->arena, "t%zu", printer->tensors.count);
    VECTOR_PUSH(printer->arena, &printer->tensors, argument);
    printer_set_space(printer, name, argument.is_written ? SPACE_OUTPUT : SPACE_INPUT);
    return name;
}

static const char *add_host_tensor(Printer *printer, const IrValue *tensor, bool is_written)
{
    const IrType *type = tensor->type;
    const char *access = !is_written ? "READ" : ir_defined_by(tensor, IR_ALLOCATE) ? "FILL" : "WRITE";
    const char *initializer =
        ir_type_is_small(type) ? arena_format(printer->arena, "{FABER_ACCESS_%s, NULL, %s, %lld}", access,
                                              emit_elements(printer->host, tensor),
                                              (long long)ir_type_count(type) * ir_element_size(type->element))
                               : arena_format(printer->arena, "{FABER_ACCESS_%s, %s}", access,
                                              emit_value(printer->host, tensor));
    return printer_add_tensor(printer, (TensorArgument){tensor, type->element, is_written, initializer});
}

const char *printer_add_output(Printer *printer, const IrValue *tensor)
{
    return add_host_tensor(printer, tensor, true);
}

const char *printer_outside(Emitter *lane, const IrValue *value)
{
    Printer *printer = printer_of(lane);
    const IrOp *text = ir_defined_by(value, IR_TEXT);
    printer_refuse(printer, !text && !ir_type_is_numeric(value->type), "it uses text, a list or a map");
    const char *name = "refused";
    if (text)
        name = emit_quoted(printer->arena, text->attributes.text, text->attributes.length);
    else if (!printer->refusal)
        name = value->type->rank
                   ? add_host_tensor(printer, value, false)
                   : printer_add_scalar(printer, value->type->element, emit_value(printer->host, value));
    printer_bind(printer, value, name);
    return name;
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

/* All that follows the kernel's name. */
static const char *kernel_text(Printer *printer, DeviceCode *code, const char *head, Buffer *body)
{
    size_t count = printer->tensors.count;
    Buffer text = {.arena = printer->arena};
    for (size_t i = 0; i < count; i++)
        buffer_format(&text, "%s(%s, t%zu, %zu), ", printer->tensors.items[i].is_written ? "OUTPUT" : "INPUT",
                      printer_element_type(printer, printer->tensors.items[i].element), i, i);
    buffer_format(&text, "WORDS(%s, %zu))\n{\n%s",
                  words_type(code, printer->arena, count, printer->scalars.count), count, head);
    for (size_t i = 1; i < count; i++)
        buffer_format(&text, "    t%zu += words.offsets[%zu];\n", i, i);
    buffer_format(&text, "%s    const bool goes_on = GOES_ON(t0[0], %s);\n%s}\n",
                  buffer_text(&printer->scalar_lines), printer->ticket ? printer->ticket : "0",
                  buffer_text(body));
    return buffer_text(&text);
}

/* Equal kernels are printed once. */
static const char *kernel_name(Printer *printer, DeviceCode *code)
{
    const char *text = kernel_text(printer, code, buffer_text(&printer->head), &printer->body);
    const char *key = arena_format(printer->arena, "%d%s", printer->is_tiny, text);
    bool has_plain_form = printer->plain_body.length;
    const char *name = map_get_text(&code->kernel_names, key);
    if (name)
        return name;
    name = arena_format(printer->arena, "device_kernel_%zu", ++code->kernel_count);
    map_put_text(printer->arena, &code->kernel_names, key, name);
    buffer_format(&code->kernels, "\n%sKERNEL void %s(%s", has_plain_form ? "PAIRED_" : "", name, text);
    if (has_plain_form)
        buffer_format(&code->kernels, "\nKERNEL void %s_plain(%s", name,
                      kernel_text(printer, code, "", &printer->plain_body));
    buffer_format(emit_definition(printer->host->unit, DEFINITION_VARIABLE, name),
                  "FaberDeviceKernel %s = {\"%s\", %zu, %zu, %d, %d, %d, %d};\n", name, name,
                  printer->tensors.count, printer->scalars.count, printer->lanes, printer->item_is_group,
                  has_plain_form, printer->is_tiny);
    return name;
}

const char *printer_finish(Printer *printer, const IrOp *op)
{
    DeviceCode *code = printer->host->unit->device;
    size_t count = printer->tensors.count;
    for (size_t i = 0; i < count; i++)
        printer->uses_f64 |= printer->tensors.items[i].element == IR_F64;
    printer_refuse(printer, printer->uses_f64 && !code->options.takes_f64,
                   "it uses `f64`, which the program's own tensors do not");
    printer_refuse(printer, count > MOST_TENSORS || count + printer->scalars.count > MOST_WORDS,
                   "it has too many arguments");
    if (printer->refusal)
        return NULL;
    print_report(printer);
    code->has_checks |= printer->check_count > 0;
    Buffer launch = {.arena = printer->arena};
    buffer_format(&launch, "faber_device_launch(&%s, %s, (FaberDeviceArgument[]){",
                  kernel_name(printer, code), printer->items);
    for (size_t i = 0; i < count; i++)
        buffer_format(&launch, "%s%s", i ? ", " : "", printer->tensors.items[i].initializer);
    buffer_append_text(&launch, "}, (int64_t[]){");
    for (size_t i = 0; i < printer->scalars.count; i++)
        buffer_format(&launch, "%s, ", printer->scalars.items[i]);
    buffer_append_text(&launch, "0});");
    if (printer->uses_f64 && !span_is_user(code->f64_place))
        code->f64_place = op->span;
    code->uses_f64 |= printer->uses_f64;
    return buffer_text(&launch);
}
