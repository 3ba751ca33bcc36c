#include "ir/verify.h"

#include "ir/grid.h"
#include "ir/kernel.h"
#include "ir/rewrite.h"
#include "ir/vectors.h"

typedef struct Verifier {
    Arena *arena;
    IrLevel level;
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
    return value->type->kind == IR_TYPE_SCALAR && !value->type->lanes && value->type->element == element;
}

static bool is_legal(const IrOp *op, IrLevel level)
{
    const IrType *result = op->results.count ? op->results.items[0]->type : NULL;
    if (result && result->lanes && level < IR_LEVEL_SCHEDULED)
        return false;
    if (level == IR_LEVEL_ON_GRID && result && result->rank)
        return op->code == IR_LOCAL;
    switch (op->code) {
    case IR_GRADIENT:
    case IR_TANGENT:
    case IR_HAS_TANGENTS:
    case IR_DERIVATIVE_ORDER: return level < IR_LEVEL_DIFFERENTIATED;
    case IR_SPARSITY:
    case IR_MAP: return level < IR_LEVEL_EXPANDED;
    case IR_SPECIALIZES: return level < IR_LEVEL_VECTORIZED;
    case IR_ALLOCATE:
    case IR_RESHAPE: return true;
    case IR_SHARE:
    case IR_RELEASE: return level == IR_LEVEL_OWNED;
    case IR_PLACE:
    case IR_BARRIER:
    case IR_EXCHANGE:
    case IR_TILE: return level == IR_LEVEL_ON_GRID;
    case IR_IOTA:
    case IR_FOLD:
    case IR_EXTRACT:
    case IR_INSERT:
    case IR_UPDATE:
    case IR_UPDATE_ADD:
    case IR_GATHER:
    case IR_SCATTER_ADD:
    case IR_SCAN:
    case IR_ARGSORT:
    case IR_CONVOLVE:
    case IR_MATMUL: return level < IR_LEVEL_SCHEDULED;
    default: break;
    }
    if (ir_op_has(op, IR_TRAIT_LAYOUT | IR_TRAIT_REDUCES) ||
        (ir_op_has(op, IR_TRAIT_ELEMENTWISE) && result && result->rank))
        return level < IR_LEVEL_SCHEDULED;
    return !ir_op_has(op, IR_TRAIT_SCHEDULED) || level >= IR_LEVEL_SCHEDULED;
}

static bool may_be_equal(int64_t first, int64_t second)
{
    return first == second || first == IR_DYNAMIC || second == IR_DYNAMIC;
}

static bool has_shape_of_product(const IrType *left, const IrType *right, const IrType *result)
{
    int last = result->rank - 1;
    bool agrees = last >= 1 && left->rank == result->rank && right->rank == result->rank &&
                  may_be_equal(left->dims[last], right->dims[last - 1]) &&
                  may_be_equal(right->dims[last], result->dims[last]);
    for (int axis = 0; agrees && axis < last; axis++)
        agrees = may_be_equal(left->dims[axis], result->dims[axis]) &&
                 (axis == last - 1 || may_be_equal(right->dims[axis], result->dims[axis]));
    return agrees;
}

static bool has_shape_of_reduction(const IrType *terms, int64_t mask, const IrType *result)
{
    int kept = 0;
    for (int axis = 0; axis < terms->rank; axis++)
        if (!(mask >> axis & 1) &&
            (kept == result->rank || !may_be_equal(terms->dims[axis], result->dims[kept++])))
            return false;
    return kept == result->rank && terms->element == result->element;
}

static void verify_shapes(Verifier *verifier, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    bool agree = true;
    if (op->code == IR_MATMUL) {
        agree = has_shape_of_product(operands[0]->type, operands[1]->type, op->results.items[0]->type);
    } else if (op->code == IR_CONVOLVE) {
        const IrType *images = operands[0]->type, *kernels = operands[1]->type;
        agree = images->rank == 5 && kernels->rank == 5 && may_be_equal(images->dims[1], kernels->dims[0]) &&
                may_be_equal(images->dims[2], kernels->dims[2]);
    } else if (ir_op_has(op, IR_TRAIT_REDUCES)) {
        agree = has_shape_of_reduction(operands[0]->type, op->attributes.integer, op->results.items[0]->type);
    } else if (op->code == IR_LOAD || op->code == IR_STORE || op->code == IR_PUT) {
        const IrType *moved = (op->code == IR_LOAD ? op->results.items[0] : operands[2])->type;
        agree = operands[0]->type->rank && is_scalar(operands[1], IR_I64) && moved->kind == IR_TYPE_SCALAR &&
                moved->element == operands[0]->type->element &&
                (op->code != IR_STORE || operands[0]->is_buffer);
    } else if (op->code == IR_SHUFFLE) {
        agree = operands[0]->type == operands[1]->type &&
                (size_t)ir_lanes(op->results.items[0]) == op->attributes.length;
    }
    require(verifier, agree, op, "the shapes do not agree");
}

static void verify_on_vectors(Verifier *verifier, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    IrElement element = VECTOR_LAST(&op->operands)->type->element;
    int size = ir_element_size(element);
    if (op->code == IR_BITCAST) {
        require(verifier,
                size * ir_lanes(op->operands.items[0]) ==
                    ir_element_size(result->type->element) * ir_lanes(result),
                op, "the sizes differ");
        return;
    }
    for (size_t i = 0; i < op->operands.count; i++) {
        const IrType *type = op->operands.items[i]->type;
        bool is_mask = op->code == IR_SELECT && !i;
        require(verifier, !type->lanes || type->lanes == result->type->lanes, op, "the lanes differ");
        require(verifier, type->element == (is_mask ? ir_element_integer(size, true) : element), op,
                "the elements differ");
    }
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
    if (op->code != IR_CONVERT && op->code != IR_BITCAST && op->code != IR_POLYGAMMA)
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
    } else if (op->code == IR_FOR) {
        bool is_narrow = verifier->level == IR_LEVEL_ON_GRID && is_scalar(body->parameters.items[0], IR_U32);
        IrElement index = is_narrow ? IR_U32 : IR_I64;
        agree = is_scalar(op->operands.items[0], index) && is_scalar(op->operands.items[1], index) &&
                have_types(ir_values_from(op->operands, 2), results) &&
                have_types(ir_values_from(body->parameters, 1), results) && have_types(body->yields, results);
    } else if (op->code == IR_KERNEL) {
        agree = have_types(body->yields,
                           ir_types_of(verifier->arena, ir_values_from(op->results, ir_written_count(op))));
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
    if (op->code == IR_INSERT || op->code == IR_UPDATE || op->code == IR_UPDATE_ADD ||
        op->code == IR_CONVOLVE)
        return 2;
    if (ir_op_has(op, IR_TRAIT_LAYOUT) || op->code == IR_EXTRACT || op->code == IR_FOLD ||
        op->code == IR_LIST_GET)
        return 1;
    return op->code == IR_IOTA || op->code == IR_ALLOCATE ? 0 : op->operands.count;
}

static void verify_types(Verifier *verifier, const IrOp *op)
{
    int expected = ir_op_info(op->code)->operand_count;
    require(verifier, expected < 0 || (size_t)expected == op->operands.count, op,
            "the operand count is wrong");
    if (verifier->fault)
        return;
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        (op->results.items[0]->type->lanes ? verify_on_vectors : verify_elementwise)(verifier, op);
    require(verifier, is_legal(op, verifier->level), op, "the op is not legal here");
    verify_shapes(verifier, op);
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

static const char *verify_function(Arena *arena, const IrFunction *function, IrLevel level);

static void verify_grid(Verifier *verifier, const IrOp *op)
{
    const IrGrid *grid = op->grid;
    verify_uses(verifier, op, ir_uses(verifier->arena, op));
    const IrFunction *functions[] = {grid->function, grid->plain};
    for (size_t i = 0; i < COUNT_OF(functions) && functions[i] && !verifier->fault; i++) {
        verifier->fault = verify_function(verifier->arena, functions[i], IR_LEVEL_ON_GRID);
        require(verifier, functions[i]->parameter_types.count == grid->arguments.count, op,
                "the arguments do not match the grid's function");
    }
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
        if (op->grid && !op->grid->refusal)
            verify_grid(verifier, op);
        set_visible(verifier, op->results, true);
    }
    verify_uses(verifier, NULL, region->yields);
    IR_EACH_OP (op, region)
        set_visible(verifier, op->results, false);
    set_visible(verifier, region->parameters, false);
}

static const char *verify_function(Arena *arena, const IrFunction *function, IrLevel level)
{
    Verifier verifier = {arena, level, function,
                         .visible = ARENA_ARRAY(arena, const IrValue *, function->value_count)};
    require(&verifier, function->body, NULL, "the function has no body");
    if (!function->body)
        return verifier.fault;
    verify_region(&verifier, function->body);
    require(&verifier,
            verifier.fault || (have_types(function->body->parameters, function->parameter_types) &&
                               have_types(function->body->yields, function->result_types)),
            NULL, "the body does not match the signature");
    return verifier.fault;
}

const char *ir_verify(const IrModule *module, IrLevel level)
{
    const char *fault = NULL;
    for (size_t i = 0; i < module->functions.count && !fault; i++)
        fault = verify_function(module->arena, module->functions.items[i], level);
    return fault;
}
