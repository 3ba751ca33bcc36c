/* The dialect of one lane. A tensor that it makes is a private array, so it must have a fixed, modest size;
 * an input is shared until it is written. Calls are printed in place. */
#include <string.h>

#include "emit/device/printer.h"
#include "ir/kernel.h"

enum { MOST_PRIVATE_BYTES = 1 << 15, MOST_OPS = 20000 };

static const char *new_array(Printer *printer, const IrType *type)
{
    const char *name = emit_fresh_name(&printer->lane, NULL);
    int64_t count = type->kind == IR_TYPE_TENSOR ? ir_type_count(type) : IR_DYNAMIC;
    if (count == IR_DYNAMIC || count > MOST_PRIVATE_BYTES)
        printer->has_failed = true;
    else
        printer->private_bytes += count * ir_element_size(type->element);
    printer->has_failed |= printer->private_bytes > MOST_PRIVATE_BYTES;
    print_line(printer, "%s %s[%lld];", printer_element_type(printer, type->element), name,
               count ? (long long)count : 1);
    printer_set_space(printer, name, SPACE_PRIVATE);
    return name;
}

static void assign(Printer *printer, const IrType *type, const char *to, const char *from)
{
    if (to == from)
        return;
    /* Other lanes are writing the rest of an output. */
    printer->has_failed |=
        printer_space(printer, to) != SPACE_PRIVATE || printer_space(printer, from) == SPACE_OUTPUT;
    print_line(printer, "for (int i = 0; i < %lld; i++) %s[i] = %s[i];", (long long)ir_type_count(type), to,
               from);
}

/* A new array for `value`; `from` may be NULL. */
static const char *declare(Printer *printer, const IrValue *value, const char *from)
{
    const char *name = new_array(printer, value->type);
    if (from)
        assign(printer, value->type, name, from);
    printer_bind(printer, value, name);
    return name;
}

/* `value` takes over the memory of `old`, to write it. */
static const char *take_over(Printer *printer, const IrValue *value, const IrValue *old)
{
    const char *name = emit_value(&printer->lane, old);
    if (printer_space(printer, name) == SPACE_INPUT)
        return declare(printer, value, name);
    printer_bind(printer, value, name);
    return name;
}

/* `value` has the elements of `other`, which lives on. */
static void share(Printer *printer, const IrValue *value, const IrValue *other)
{
    const char *name = emit_value(&printer->lane, other);
    if (value->type->kind == IR_TYPE_SCALAR || printer_space(printer, name) == SPACE_INPUT)
        printer_bind(printer, value, name);
    else
        declare(printer, value, name);
}

static void join(Emitter *lane, const IrOp *op, size_t position, Buffer arms[2])
{
    Printer *printer = printer_of(lane);
    const IrValue *result = op->results.items[position];
    const char *yields[2];
    for (int arm = 0; arm < 2; arm++)
        yields[arm] = emit_value(lane, op->regions[arm]->yields.items[position]);
    if (result->type->rank && yields[0] == yields[1]) {
        printer_bind(printer, result, yields[0]);
        return;
    }
    const char *name = declare(printer, result, NULL);
    Buffer *out = lane->out;
    lane->depth++;
    for (int arm = 0; arm < 2; arm++) {
        lane->out = &arms[arm];
        assign(printer, result->type, name, yields[arm]);
    }
    lane->depth--;
    lane->out = out;
}

static void carry(Emitter *lane, const IrValue *carried, const IrValue *initial)
{
    printer_of(lane)->has_failed |= !carried->type->rank;
    take_over(printer_of(lane), carried, initial);
}

/* The carried tensors change all at once, so a yield that is one of them is saved first. */
static void carry_on(Emitter *lane, const IrRegion *body)
{
    Printer *printer = printer_of(lane);
    size_t count = body->yields.count;
    const char **next = ARENA_ARRAY(printer->arena, const char *, count);
    for (size_t i = 1; i < count; i++) {
        const IrValue *yield = body->yields.items[i];
        next[i] = yield->type->rank ? emit_value(lane, yield) : NULL;
        for (size_t other = 1; next[i] && other < count; other++)
            if (other != i && next[i] == emit_value(lane, body->parameters.items[other]))
                next[i] = declare(printer, arena_copy(printer->arena, yield, sizeof *yield), next[i]);
    }
    for (size_t i = 1; i < count; i++)
        if (next[i])
            assign(printer, body->parameters.items[i]->type, emit_value(lane, body->parameters.items[i]),
                   next[i]);
}

static void print_call(Printer *printer, const IrOp *op)
{
    const IrFunction *callee = op->attributes.callee;
    printer->has_failed |= callee->is_recursive;
    for (size_t i = 0; i < op->operands.count; i++)
        share(printer, callee->body->parameters.items[i], op->operands.items[i]);
    emit_ops(&printer->lane, callee->body);
    for (size_t i = 0; i < op->results.count; i++)
        printer_bind(printer, op->results.items[i],
                     emit_value(&printer->lane, callee->body->yields.items[i]));
}

/* The lane only says that it failed. The host then runs the op itself, and reports the error in full. */
static void print_check(Printer *printer, const IrOp *op)
{
    printer->has_failed |= !printer->host_flag;
    if (!printer->flag && printer->host_flag) {
        const char *initializer =
            arena_format(printer->arena, "{FABER_ACCESS_WRITE, NULL, &%s, 4}", printer->host_flag);
        printer->flag = printer_add_tensor(printer, (TensorArgument){NULL, IR_I32, true, initializer});
    }
    if (printer->flag)
        print_line(printer, "if (!%s) { %s[0] = 1; return; }",
                   emit_value(&printer->lane, op->operands.items[0]), printer->flag);
}

static void print_inner_kernel(Printer *printer, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    printer->has_failed |= !(op->attributes.integer & IR_KERNEL_TINY);
    for (size_t i = 0; i < op->results.count; i++)
        printer_bind(printer, op->results.items[i],
                     take_over(printer, body->parameters.items[i], op->operands.items[i]));
    printer_bind(printer, VECTOR_LAST(&body->parameters), "0L");
    emit_ops(&printer->lane, body);
}

static void print_data(Printer *printer, const IrOp *op)
{
    const IrType *type = op->results.items[0]->type;
    const char *name = declare(printer, op->results.items[0], NULL);
    int size = ir_element_size(type->element);
    const char *reader = type->element == IR_F32 ? "F32_OF_BITS"
                         : type->element == IR_F64
                             ? "F64_OF_BITS"
                             : arena_format(printer->arena, "(%s)", ir_element_c_type(type->element));
    for (int64_t i = 0; !printer->has_failed && i < ir_type_count(type); i++) {
        unsigned long long bits = 0;
        memcpy(&bits, op->attributes.text + i * size, (size_t)size);
        print_line(printer, "%s[%lld] = %s(0x%llxUL);", name, (long long)i, reader, bits);
    }
}

static void print_pack(Printer *printer, const IrOp *op)
{
    const char *name = declare(printer, op->results.items[0], NULL);
    for (size_t i = 0; i < op->operands.count; i++)
        print_line(printer, "%s[%zu] = %s;", name, i, emit_value(&printer->lane, op->operands.items[i]));
}

/* Only the host knows a size, and only that of a tensor from outside. */
static void print_dim(Printer *printer, const IrOp *op)
{
    const IrValue *tensor = op->operands.items[0];
    emit_value(&printer->lane, tensor);
    for (size_t i = 0; i < printer->tensors.count; i++) {
        if (printer->tensors.items[i].value == tensor) {
            const char *size = arena_format(printer->arena, "%s->shape[%d]",
                                            emit_value(printer->host, tensor), (int)op->attributes.integer);
            printer_bind(printer, op->results.items[0], printer_add_scalar(printer, IR_I64, size));
            return;
        }
    }
    printer->has_failed = true;
}

static bool print_op(Emitter *lane, const IrOp *op)
{
    Printer *printer = printer_of(lane);
    IrValue *const *operands = op->operands.items;
    IrValue *const *results = op->results.items;
    printer->has_failed |= ++printer->op_count > MOST_OPS;
    if (printer->has_failed)
        return true;
    switch (op->code) {
    case IR_IF:
    case IR_LOOP:
    case IR_FOR:
    case IR_LOAD:
    case IR_STORE: return false;
    case IR_PUT:
        take_over(printer, results[0], operands[0]);
        print_line(printer, "%s[%s] = %s;", emit_value(lane, results[0]), emit_value(lane, operands[1]),
                   emit_value(lane, operands[2]));
        break;
    case IR_LOCAL:
    case IR_ALLOCATE:
    case IR_UNDEFINED: declare(printer, results[0], NULL); break;
    case IR_DATA: print_data(printer, op); break;
    case IR_PACK: print_pack(printer, op); break;
    case IR_DIM: print_dim(printer, op); break;
    case IR_RESHAPE:
    case IR_SHARE: share(printer, results[0], operands[0]); break;
    case IR_TEXT: printer_bind(printer, results[0], "text"); break; /* only a check's message can use it */
    case IR_RELEASE: break;
    case IR_CALL: print_call(printer, op); break;
    case IR_CHECK: print_check(printer, op); break;
    case IR_KERNEL: print_inner_kernel(printer, op); break;
    default: return printer->has_failed = !ir_op_has(op, IR_TRAIT_ELEMENTWISE);
    }
    return true;
}

const Dialect device_lane_dialect = {.constant = device_constant,
                                     .type = printer_variable_type,
                                     .form = device_form,
                                     .op = print_op,
                                     .outside = printer_outside,
                                     .join = join,
                                     .carry = carry,
                                     .carry_on = carry_on};
