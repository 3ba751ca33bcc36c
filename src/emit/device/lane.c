/* The code of one lane. A tensor that it makes is a private array, so it must have a fixed, modest size;
 * an input is shared until it is written. Calls are printed in place. */
#include <string.h>

#include "emit/device/printer.h"
#include "ir/kernel.h"

enum { MOST_PRIVATE_BYTES = 1 << 15, MOST_OPS = 20000 };

static const char *new_array(Printer *printer, const IrType *type)
{
    const char *name = printer_fresh_name(printer);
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
    if (type->kind == IR_TYPE_SCALAR) {
        print_line(printer, "%s = %s;", to, from);
        return;
    }
    /* Other lanes are writing the rest of an output. */
    printer->has_failed |=
        printer_space(printer, to) != SPACE_PRIVATE || printer_space(printer, from) == SPACE_OUTPUT;
    print_line(printer, "for (int i = 0; i < %lld; i++) %s[i] = %s[i];", (long long)ir_type_count(type), to,
               from);
}

/* A new variable or array for `value`; `from` may be NULL. */
static const char *declare(Printer *printer, const IrValue *value, const char *from)
{
    if (value->type->kind == IR_TYPE_SCALAR)
        return printer_define(printer, value, from);
    const char *name = new_array(printer, value->type);
    if (from)
        assign(printer, value->type, name, from);
    printer_bind(printer, value, name);
    return name;
}

/* `value` takes over the memory of `old`, to write it. */
static const char *take_over(Printer *printer, const IrValue *value, const IrValue *old)
{
    const char *name = printer_value(printer, old);
    if (printer_space(printer, name) == SPACE_INPUT)
        return declare(printer, value, name);
    printer_bind(printer, value, name);
    return name;
}

/* `value` has the elements of `other`, which lives on. */
static void share(Printer *printer, const IrValue *value, const IrValue *other)
{
    const char *name = printer_value(printer, other);
    if (printer_space(printer, name) == SPACE_INPUT)
        printer_bind(printer, value, name);
    else
        declare(printer, value, name);
}

void print_for_head(Printer *printer, const IrOp *op)
{
    const char *index = printer_fresh_name(printer);
    printer_bind(printer, op->regions[0]->parameters.items[0], index);
    const char *begin = printer_value(printer, op->operands.items[0]);
    print_line(printer, "for (int64_t %s = %s; %s < %s; %s++) {", index, begin, index,
               printer_value(printer, op->operands.items[1]), index);
}

/* An arm is printed apart, since only then is it known whether both leave a tensor in one place. */
static void print_if(Printer *printer, const IrOp *op)
{
    Buffer *out = printer->out;
    Buffer arms[2] = {{.arena = printer->arena}, {.arena = printer->arena}};
    printer->depth++;
    for (int arm = 0; arm < 2; arm++) {
        printer->out = &arms[arm];
        print_ops(printer, op->regions[arm]);
    }
    for (size_t i = 0; i < op->results.count; i++) {
        const IrValue *result = op->results.items[i];
        const char *yields[2];
        for (int arm = 0; arm < 2; arm++)
            yields[arm] = printer_value(printer, op->regions[arm]->yields.items[i]);
        if (result->type->rank && yields[0] == yields[1]) {
            printer_bind(printer, result, yields[0]);
            continue;
        }
        printer->out = out;
        printer->depth--;
        const char *name = declare(printer, result, NULL);
        printer->depth++;
        for (int arm = 0; arm < 2; arm++) {
            printer->out = &arms[arm];
            assign(printer, result->type, name, yields[arm]);
        }
    }
    printer->out = out;
    printer->depth--;
    for (int arm = 0; arm < 2; arm++) {
        if (arm)
            print_line(printer, "else {");
        else
            print_line(printer, "if (%s) {", printer_value(printer, op->operands.items[0]));
        buffer_append_text(out, buffer_text(&arms[arm]));
        print_block_end(printer);
    }
}

/* The carried values change all at once, so a yield that is one of them is saved first. */
static void print_next_turn(Printer *printer, const IrRegion *body)
{
    size_t count = body->yields.count;
    const char **next = ARENA_ARRAY(printer->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        next[i] = printer_value(printer, body->yields.items[i]);
        for (size_t other = 1; other < count; other++)
            if (other != i && next[i] == printer_value(printer, body->parameters.items[other]))
                next[i] = declare(printer, arena_copy(printer->arena, body->yields.items[i], sizeof(IrValue)),
                                  next[i]);
    }
    for (size_t i = 1; i < count; i++)
        assign(printer, body->parameters.items[i]->type, printer_value(printer, body->parameters.items[i]),
               next[i]);
    if (!ir_is_number(body->yields.items[0], 1))
        print_line(printer, "if (!%s) break;", next[0]);
}

static void print_loop(Printer *printer, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    for (size_t i = 1; i < op->operands.count; i++) {
        const IrValue *carried = body->parameters.items[i];
        printer_bind(printer, op->results.items[i - 1],
                     carried->type->rank
                         ? take_over(printer, carried, op->operands.items[i])
                         : declare(printer, carried, printer_value(printer, op->operands.items[i])));
    }
    const char *index = printer_fresh_name(printer);
    printer_bind(printer, body->parameters.items[0], index);
    print_line(printer, "for (int64_t %s = 0; %s < %s; %s++) {", index, index,
               printer_value(printer, op->operands.items[0]), index);
    print_ops(printer, body);
    print_next_turn(printer, body);
    print_block_end(printer);
}

static void print_call(Printer *printer, const IrOp *op)
{
    const IrFunction *callee = op->attributes.callee;
    printer->has_failed |= callee->is_recursive;
    for (size_t i = 0; i < op->operands.count; i++)
        share(printer, callee->body->parameters.items[i], op->operands.items[i]);
    print_ops(printer, callee->body);
    for (size_t i = 0; i < op->results.count; i++)
        printer_bind(printer, op->results.items[i], printer_value(printer, callee->body->yields.items[i]));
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
        print_line(printer, "if (!%s) { %s[0] = 1; return; }", printer_value(printer, op->operands.items[0]),
                   printer->flag);
}

static void print_inner_kernel(Printer *printer, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    printer->has_failed |= !(op->attributes.integer & IR_KERNEL_TINY);
    for (size_t i = 0; i < op->results.count; i++)
        printer_bind(printer, op->results.items[i],
                     take_over(printer, body->parameters.items[i], op->operands.items[i]));
    printer_bind(printer, VECTOR_LAST(&body->parameters), "0L");
    print_ops(printer, body);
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
        print_line(printer, "%s[%zu] = %s;", name, i, printer_value(printer, op->operands.items[i]));
}

/* Only the host knows a size, and only that of a tensor from outside. */
static void print_dim(Printer *printer, const IrOp *op)
{
    const IrValue *tensor = op->operands.items[0];
    printer_value(printer, tensor);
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

static const char *element_place(Printer *printer, const char *tensor, const IrOp *op)
{
    return arena_format(printer->arena, "%s[%s]", tensor, printer_value(printer, op->operands.items[1]));
}

static void print_store(Printer *printer, const char *tensor, const IrOp *op)
{
    const char *place = element_place(printer, tensor, op);
    print_line(printer, "%s = %s;", place, printer_value(printer, op->operands.items[2]));
}

void print_op(Printer *printer, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    IrValue *const *results = op->results.items;
    printer->has_failed |= ++printer->op_count > MOST_OPS;
    if (printer->has_failed)
        return;
    switch (op->code) {
    case IR_FOR:
        print_for_head(printer, op);
        print_ops(printer, op->regions[0]);
        print_block_end(printer);
        break;
    case IR_LOAD:
        printer_define(printer, results[0], element_place(printer, printer_value(printer, operands[0]), op));
        break;
    case IR_STORE: print_store(printer, printer_value(printer, operands[0]), op); break;
    case IR_PUT: print_store(printer, take_over(printer, results[0], operands[0]), op); break;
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
    case IR_IF: print_if(printer, op); break;
    case IR_LOOP: print_loop(printer, op); break;
    case IR_CALL: print_call(printer, op); break;
    case IR_CHECK: print_check(printer, op); break;
    case IR_KERNEL: print_inner_kernel(printer, op); break;
    default:
        if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
            print_elementwise(printer, op);
        else
            printer->has_failed = true;
    }
}

void print_ops(Printer *printer, const IrRegion *region)
{
    IR_EACH_OP (op, region)
        print_op(printer, op);
}
