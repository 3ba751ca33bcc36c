/* The dialect of a device's functions. Words in capitals are the macros of `runtime/devices/dialects`. A
 * vector is a short array. */
#include "emit/device/printer.h"
#include "ir/kernel.h"
#include "ir/vectors.h"

static void spell(Emitter *lane, const IrValue *value, const char *text)
{
    *emit_spelling(lane, value) = (Spelling){.text = text, .is_elements = value->type->rank};
}

static const char *for_clauses(Emitter *lane, const IrOp *op, const char *index)
{
    Printer *printer = printer_of(lane);
    IrLoopKind kind = (IrLoopKind)op->attributes.integer;
    if (!ir_is_shared_out(op))
        return NULL;
    printer->leave = kind == IR_LOOP_GRID ? "return" : "break";
    printer->item = kind == IR_LOOP_LANES ? printer->item : index;
    const char *type = device_type(lane, op->regions[0]->parameters.items[0]);
    const char *first = kind == IR_LOOP_LANES    ? "LANE"
                        : kind == IR_LOOP_GROUPS ? "GROUP"
                                                 : "GROUP * LANES + LANE";
    const char *stride = kind == IR_LOOP_LANES    ? "LANES"
                         : kind == IR_LOOP_GROUPS ? "GROUPS"
                                                  : "GROUPS * LANES";
    if (!ir_is_number(op->operands.items[0], 0))
        first = arena_format(lane->arena, "%s + %s", emit_value(lane, op->operands.items[0]), first);
    return arena_format(lane->arena, "%s %s = (%s)(%s); %s%s < %s; %s += (%s)(%s)", type, index, type, first,
                        kind == IR_LOOP_LANES ? "" : "goes_on && ", index,
                        emit_value(lane, op->operands.items[1]), index, type, stride);
}

static void before_for(Emitter *lane, const IrOp *op)
{
    if (op->attributes.integer == IR_LOOP_UNROLLED)
        emit_line(lane, "UNROLL");
}

static void print_shared(Printer *printer, const IrValue *buffer)
{
    long long count = buffer->type->dims[0];
    spell(&printer->lane, buffer, emit_fresh_name(&printer->lane, NULL));
    buffer_format(&printer->head, "    SHARED(%s, %s, %lld);\n", ir_element_c_type(buffer->type->element),
                  emit_value(&printer->lane, buffer), count ? count : 1);
}

static const char *declare_vector(Emitter *lane, const IrValue *vector)
{
    const char *name = emit_name(lane, vector);
    emit_line(lane, "%s %s[%d];", ir_element_c_type(vector->type->element), name, vector->type->lanes);
    return name;
}

/* `vector` or `shuffle`. */
static void print_vector(Emitter *lane, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    const char *name = declare_vector(lane, op->results.items[0]);
    int width = ir_lanes(operands[0]);
    for (int i = 0; i < ir_lanes(op->results.items[0]); i++) {
        int from = op->code == IR_SHUFFLE ? op->attributes.text[i] : op->operands.count > 1 ? i : 0;
        emit_line(lane, "%s[%d] = %s%s;", name, i, emit_value(lane, operands[from / width]),
                  width > 1 ? arena_format(lane->arena, "[%d]", from % width) : "");
    }
}

static bool print_wide_access(Emitter *lane, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    const IrValue *vector = op->code == IR_LOAD ? op->results.items[0] : operands[2];
    if (!vector->type->lanes)
        return false;
    const char *array = op->code == IR_LOAD ? declare_vector(lane, vector) : emit_value(lane, vector);
    emit_line(lane, "%s_RUN(%d, %s, %s[%s]);", op->code == IR_LOAD ? "LOAD" : "STORE", vector->type->lanes,
              array, emit_value(lane, operands[0]), emit_value(lane, operands[1]));
    return true;
}

static bool print_op(Emitter *lane, const IrOp *op)
{
#define X(name) #name,
    static const char *const places[] = {IR_PLACES(X)};
#undef X
    const IrValue *result = op->results.count ? op->results.items[0] : NULL;
    int integer = (int)op->attributes.integer;
    switch (op->code) {
    case IR_LOAD:
    case IR_STORE: return print_wide_access(lane, op);
    case IR_LOCAL:
        if (integer != IR_MEMORY_SHARED)
            return false;
        print_shared(printer_of(lane), result);
        break;
    case IR_VECTOR:
    case IR_SHUFFLE: print_vector(lane, op); break;
    case IR_LANE:
        emit_define(lane, result,
                    arena_format(lane->arena, "%s[%d]", emit_value(lane, op->operands.items[0]), integer));
        break;
    case IR_PLACE: spell(lane, result, places[integer]); break;
    case IR_BARRIER: emit_line(lane, "BARRIER();"); break;
    case IR_EXCHANGE:
        emit_define(lane, result,
                    arena_format(lane->arena, "SHUFFLE_XOR(%s, %d)", emit_value(lane, op->operands.items[0]),
                                 integer));
        break;
    case IR_TILE: print_tile(printer_of(lane), op); break;
    case IR_TEXT:
        spell(lane, result, emit_quoted(lane->arena, op->attributes.text, op->attributes.length));
        break;
    case IR_CHECK: print_check(printer_of(lane), op); break;
    default: return false;
    }
    return true;
}

const Dialect device_lane_dialect = {.constant = device_constant,
                                     .type = device_type,
                                     .form = device_form,
                                     .op = print_op,
                                     .before_for = before_for,
                                     .for_clauses = for_clauses};
