/* Checks in a kernel. A lane that fails one writes a record, and the host's report turns that into the CPU's
 * message: see runtime/devices/checks.c. */
#include "emit/device/printer.h"

/* A record is the ticket, the item, the number of the check, and the values that it shows. */
enum { RECORD_HEAD = 3, MOST_SHOWN = 5 };

static const char *as_word(Printer *printer, const IrValue *value)
{
    IrElement element = value->type->element;
    const char *bits = element == IR_F32 ? "BITS_OF_F32" : element == IR_F64 ? "BITS_OF_F64" : "";
    return arena_format(printer->arena, "(int64_t)%s(%s)", bits, emit_value(&printer->lane, value));
}

static const char *from_word(Arena *arena, IrElement element, int position)
{
    if (element == IR_F32 || element == IR_F64)
        return arena_format(arena, "faber_%s_of_word(shown[%d])", ir_element_name(element), position);
    return arena_format(arena, "(%s)shown[%d]", ir_element_c_type(element), position);
}

void print_check(Printer *printer, const IrOp *op)
{
    Arena *arena = printer->arena;
    printer_refuse(printer, !printer->leave, "it holds a check");
    if (printer->refusal)
        return;
    if (!printer->check_count) {
        printer->tensors.items[0].is_written = true;
        printer->records =
            printer_add_tensor(printer, (TensorArgument){NULL, IR_I64, true, "{FABER_ACCESS_RECORDS}"});
        printer->report = emit_numbered_name(printer->host->unit, "report");
        printer->ticket = printer_add_scalar(printer, IR_I64,
                                             arena_format(arena, "faber_device_ticket(%s)", printer->report));
    }
    const char *record =
        arena_format(arena, "%s[(GROUP * LANES + LANE) * %d + ", printer->records, RECORD_HEAD + MOST_SHOWN);
    print_line(printer, "if (!%s) {", emit_value(&printer->lane, op->operands.items[0]));
    print_line(printer, "t0[0] = %s0] = %s;", record, printer->ticket);
    print_line(printer, "%s1] = item;", record);
    print_line(printer, "%s2] = %d;", record, printer->check_count);

    Emitter host = {&emit_program_dialect, printer->host->unit, arena, &printer->report_body, .depth = 1};
    *emit_spelling(&host, op->operands.items[0]) = (Spelling){.text = "false"};
    int shown = 0;
    for (size_t i = 1; i < op->operands.count; i++) {
        const IrValue *value = op->operands.items[i];
        if (ir_is_constant(value))
            continue;
        if (value->type->kind == IR_TYPE_TEXT) {
            emit_spelling(&host, value)->text = arena_format(arena, "(&(struct { const char *bytes; }){%s})",
                                                             emit_value(&printer->lane, value));
            continue;
        }
        printer_refuse(printer, shown == MOST_SHOWN, "a check in it shows too many values");
        print_line(printer, "%s%d] = %s;", record, RECORD_HEAD + shown, as_word(printer, value));
        emit_spelling(&host, value)->text = from_word(arena, value->type->element, shown++);
    }
    print_line(printer, "%s;", printer->leave);
    print_block_end(printer);
    emit_line(&host, "if (check == %d)", printer->check_count++);
    host.depth++;
    emit_program_dialect.op(&host, op);
}

void print_report(Printer *printer)
{
    if (printer->check_count)
        buffer_format(emit_definition(printer->host->unit, DEFINITION_FUNCTION, printer->report),
                      "void %s(int64_t check, const int64_t *shown)\n{\n%s}\n", printer->report,
                      buffer_text(&printer->report_body));
}
