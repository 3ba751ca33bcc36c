#include "ir/verify.h"

typedef struct Verifier {
    Arena *arena;
    const IrFunction *function;
    const IrValue **visible; /* by id */
    const char *fault;
} Verifier;

static void require(Verifier *verifier, bool holds, const IrOp *op, const char *fault)
{
    if (holds || verifier->fault)
        return;
    verifier->fault = arena_format(verifier->arena, "%s, in `%s` (result %%%u) of @%s.%u", fault,
                                   op ? ir_op_info(op->code)->name : "yield",
                                   op && op->results.count ? op->results.items[0]->id : 0,
                                   verifier->function->name, verifier->function->id);
}

static void set_visible(Verifier *verifier, IrValues values, bool visible)
{
    for (size_t i = 0; i < values.count; i++)
        verifier->visible[values.items[i]->id] = visible ? values.items[i] : NULL;
}

static void verify_uses(Verifier *verifier, const IrOp *op, IrValues uses)
{
    for (size_t i = 0; i < uses.count; i++) {
        const IrValue *value = uses.items[i];
        bool defined = value && (ir_is_constant(value) || (value->id < verifier->function->value_count &&
                                                           verifier->visible[value->id] == value));
        require(verifier, defined, op, "a value is used where it is not defined");
    }
}

static bool have_types(IrValues values, IrTypes types)
{
    bool same = values.count == types.count;
    for (size_t i = 0; same && i < values.count; i++)
        same = values.items[i]->type == types.items[i];
    return same;
}

static bool is_scalar(const IrValue *value, IrElement element)
{
    return value->type->kind == IR_TYPE_SCALAR && value->type->element == element;
}

static void verify_elementwise(Verifier *verifier, const IrOp *op)
{
    const IrType *result = op->results.items[0]->type;
    IrElement element = VECTOR_LAST(&op->operands)->type->element;
    for (size_t i = 0; i < op->operands.count; i++) {
        const IrType *type = op->operands.items[i]->type;
        require(verifier, !type->rank || type->rank == result->rank, op, "the ranks differ");
        for (int axis = 0; axis < type->rank; axis++)
            require(verifier, type->dims[axis] == result->dims[axis], op, "the shapes differ");
        require(verifier, type->element == (op->code == IR_SELECT && !i ? IR_BOOL : element), op,
                "the elements differ");
    }
    const IrOpInfo *info = ir_op_info(op->code);
    if (op->code != IR_CONVERT && op->code != IR_BITCAST)
        require(verifier, ir_element_is_float(element) ? info->float_form : info->integer_form, op,
                "the op does not take this element");
}

static void verify_control(Verifier *verifier, const IrOp *op)
{
    IrTypes results = ir_types_of(verifier->arena, op->results);
    const IrRegion *body = op->regions[0];
    bool agree = true;
    if (op->code == IR_IF) {
        agree = is_scalar(op->operands.items[0], IR_BOOL) && have_types(body->yields, results) &&
                have_types(op->regions[1]->yields, results);
    } else if (op->code == IR_LOOP) {
        agree = is_scalar(op->operands.items[0], IR_I64) && body->yields.count &&
                is_scalar(body->yields.items[0], IR_BOOL) &&
                have_types(ir_values_from(op->operands, 1), results) &&
                have_types(ir_values_from(body->parameters, 1), results) &&
                have_types(ir_values_from(body->yields, 1), results);
    } else if (op->code == IR_MAP) {
        agree = is_scalar(op->operands.items[0], IR_I64) && body->parameters.count == op->operands.count &&
                body->yields.count == results.count;
    } else if (op->code == IR_CALL) {
        agree = have_types(op->operands, op->attributes.callee->parameter_types) &&
                have_types(op->results, op->attributes.callee->result_types);
    } else if (op->code == IR_CHECK) {
        agree = is_scalar(op->operands.items[0], IR_BOOL);
    }
    require(verifier, agree, op, "the types do not agree");
}

/* The first operand that is a size, a step or an index, or the count if there is none. */
static size_t first_index_operand(const IrOp *op)
{
    if (op->code == IR_INSERT || op->code == IR_UPDATE || op->code == IR_UPDATE_ADD)
        return 2;
    if (ir_op_has(op, IR_TRAIT_LAYOUT) || op->code == IR_EXTRACT || op->code == IR_FOLD ||
        op->code == IR_LIST_GET)
        return 1;
    return op->code == IR_IOTA || op->code == IR_FOR || op->code == IR_ALLOCATE ? 0 : op->operands.count;
}

static void verify_types(Verifier *verifier, const IrOp *op)
{
    int expected = ir_op_info(op->code)->operand_count;
    require(verifier, expected < 0 || (size_t)expected == op->operands.count, op,
            "the operand count is wrong");
    if (verifier->fault)
        return;
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        verify_elementwise(verifier, op);
    if (ir_op_has(op, IR_TRAIT_WRITES))
        require(verifier, op->results.items[0]->type == op->operands.items[0]->type, op,
                "a write changes a type");
    if (op->code == IR_INSERT || op->code == IR_UPDATE || op->code == IR_UPDATE_ADD)
        require(verifier, op->operands.items[0]->type->element == op->operands.items[1]->type->element, op,
                "the elements differ");
    for (size_t i = first_index_operand(op); i < op->operands.count; i++)
        require(verifier, is_scalar(op->operands.items[i], IR_I64), op, "an index is not an i64");
    verify_control(verifier, op);
}

static void verify_region(Verifier *verifier, const IrRegion *region)
{
    set_visible(verifier, region->parameters, true);
    IR_EACH_OP (op, region) {
        verify_uses(verifier, op, op->operands);
        for (int i = 0; i < 2 && op->regions[i]; i++) {
            require(verifier, op->regions[i]->parent == region, op, "a region has the wrong parent");
            verify_region(verifier, op->regions[i]);
        }
        verify_types(verifier, op);
        set_visible(verifier, op->results, true);
    }
    verify_uses(verifier, NULL, region->yields);
    IR_EACH_OP (op, region)
        set_visible(verifier, op->results, false);
    set_visible(verifier, region->parameters, false);
}

const char *ir_verify(const IrModule *module)
{
    Verifier verifier = {.arena = module->arena};
    for (size_t i = 0; i < module->functions.count && !verifier.fault; i++) {
        const IrFunction *function = verifier.function = module->functions.items[i];
        require(&verifier, function->body, NULL, "the function has no body");
        if (!function->body)
            break;
        verifier.visible = ARENA_ARRAY(module->arena, const IrValue *, function->value_count);
        verify_region(&verifier, function->body);
        require(&verifier,
                verifier.fault || (have_types(function->body->parameters, function->parameter_types) &&
                                   have_types(function->body->yields, function->result_types)),
                NULL, "the body does not match the signature");
    }
    return verifier.fault;
}
