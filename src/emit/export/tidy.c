/* So that exported C is fit to read, a value that is used once is written where it is used. */
#include "emit/export/library.h"

enum { DEEPEST_EXPRESSION = 3 };

/* Where a value is used. Ops are numbered from the end of their region. */
typedef struct Use {
    size_t count;
    const IrOp *user;
    size_t statement; /* the number of the op in whose line the user is printed */
    int depth;
} Use;

static void count_uses(Use *uses, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operands.count; i++)
            uses[op->operands.items[i]->id].count++;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            count_uses(uses, op->regions[i]);
    }
    for (size_t i = 0; i < region->yields.count; i++)
        uses[region->yields.items[i]->id].count++;
}

/* Its C form names each operand once, and has the type of its result. */
static bool is_expression(const IrOp *op)
{
    /* The order of ops on vectors is that in which they are to interleave. */
    if (op->results.count && op->results.items[0]->type->lanes)
        return false;
    switch (op->code) {
    case IR_LOAD:
    case IR_NEGATE:
    case IR_ADD:
    case IR_SUBTRACT:
    case IR_MULTIPLY: return true;
    case IR_CONVERT: return op->results.items[0]->type->element != IR_BOOL;
    default:
        return ir_op_has(op, IR_TRAIT_COSTLY) && ir_element_is_float(op->results.items[0]->type->element);
    }
}

static Placing placing_in(const IrOp *op, const IrOp *user)
{
    bool is_sum = user->code == IR_ADD || user->code == IR_SUBTRACT;
    bool is_access = user->code == IR_LOAD || user->code == IR_STORE;
    bool is_primary = op->code == IR_LOAD || op->code == IR_CONVERT ||
                      (ir_op_has(op, IR_TRAIT_COSTLY) && op->code != IR_DIVIDE);
    bool binds_first = is_sum && (op->code == IR_MULTIPLY || op->code == IR_DIVIDE ||
                                  (op->code != IR_NEGATE && user->operands.items[0] == op->results.items[0]));
    /* Integer arithmetic that wraps casts its operands, but then it also starts with a cast itself. */
    return is_access || is_primary || binds_first ? PLACING_BARE : PLACING_BRACKETED;
}

static void choose_placings(Spelling *values, Use *uses, const IrRegion *region)
{
    size_t number = 0;
    size_t last_write = 0;
    IR_EACH_OP_BACKWARD (op, region) {
        Use here = {.user = op, .statement = ++number};
        const IrValue *result = is_expression(op) ? op->results.items[0] : NULL;
        const Use *use = result ? &uses[result->id] : NULL;
        if (use && use->count == 1 && use->user && !result->name && use->depth < DEEPEST_EXPRESSION &&
            last_write <= use->statement) {
            values[result->id].placing = placing_in(op, use->user);
            here.statement = use->statement;
            here.depth =
                op->code == IR_LOAD && ir_element_is_float(result->type->element) ? 0 : use->depth + 1;
        }
        for (size_t i = 0; (result || op->code == IR_STORE) && i < op->operands.count; i++) {
            const IrValue *operand = op->operands.items[i];
            here.count = uses[operand->id].count;
            if (operand->region == region)
                uses[operand->id] = here;
        }
        if (!result && !ir_op_has(op, IR_TRAIT_ELEMENTWISE))
            last_write = number;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            choose_placings(values, uses, op->regions[i]);
    }
}

void export_choose_placings(Emitter *emitter, const IrFunction *function)
{
    Use *uses = ARENA_ARRAY(emitter->arena, Use, function->value_count);
    count_uses(uses, function->body);
    choose_placings(emitter->values, uses, function->body);
}
