/* Checks in a kernel. A lane that fails one writes a record, and the host's report turns that into the CPU's
 * message: see runtime/devices/checks.c. */
#include "emit/device/printer.h"

/* A record is the ticket, the item, the number of the check, and the values that it shows. */
enum { RECORD_HEAD = 3 };

static const char *as_word(Printer *printer, const IrValue *value)
{
    IrElement element = value->type->element;
    const char *bits = element == IR_F32 ? "BITS_OF_F32" : element == IR_F64 ? "BITS_OF_F64" : "";
    return arena_format(printer->lane.arena, "(int64_t)%s(%s)", bits, emit_value(&printer->lane, value));
}

static const char *from_word(Arena *arena, IrElement element, int position)
{
    if (element == IR_F32 || element == IR_F64)
        return arena_format(arena, "faber_%s_of_word(shown[%d])", ir_element_name(element), position);
    return arena_format(arena, "(%s)shown[%d]", ir_element_c_type(element), position);
}

void print_check(Printer *printer, const IrOp *op)
{
    Emitter *lane = &printer->lane;
    Arena *arena = lane->arena;
    const char *record =
        arena_format(arena, "records[(GROUP * LANES + LANE) * %d + ", RECORD_HEAD + IR_MOST_SHOWN);
    emit_line(lane, "if (!%s) {", emit_value(lane, op->operands.items[0]));
    emit_line(lane, "    status[0] = %s0] = ticket;", record);
    emit_line(lane, "    %s1] = %s;", record, printer->item);
    emit_line(lane, "    %s2] = %d;", record, printer->check_count);

    Emitter host = {&emit_program_dialect, lane->unit, arena, &printer->report, .depth = 1};
    *emit_spelling(&host, op->operands.items[0]) = (Spelling){.text = "false"};
    int shown = 0;
    for (size_t i = 1; i < op->operands.count; i++) {
        const IrValue *value = op->operands.items[i];
        if (ir_is_constant(value))
            continue;
        if (value->type->kind == IR_TYPE_TEXT) {
            emit_spelling(&host, value)->text =
                arena_format(arena, "(&(struct { const char *bytes; }){%s})", emit_value(lane, value));
            continue;
        }
        emit_line(lane, "    %s%d] = %s;", record, RECORD_HEAD + shown, as_word(printer, value));
        emit_spelling(&host, value)->text = from_word(arena, value->type->element, shown++);
    }
    emit_line(lane, "    %s;", printer->leave);
    emit_line(lane, "}");
    emit_line(&host, "if (check == %d)", printer->check_count++);
    host.depth++;
    emit_program_dialect.op(&host, op);
}
