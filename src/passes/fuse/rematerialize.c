/* A value is computed again if it is made of tensors that are still needed anyway, and of some much smaller
 * ones, and if that is little work beside the products, loops and calls since it was last read. Other ops do
 * not count, since they may fuse with both readers and so keep nothing. */
#include "passes/fuse/rematerialize.h"

#include "ir/rewrite.h"

enum {
    LARGE = 1 << 14,    /* elements that are worth freeing */
    TYPICAL_SIZE = 256, /* stands for a size known only at run time */
    SMALLER = 8,        /* how many times smaller a tensor must be, to be kept in a value's place */
    COSTLY_OP = 8,      /* a maths function or a division, in simple ops */
    OPAQUE_WORK = 64,   /* taken for each element that a loop or a call reads or gives */
    WORK_RATIO = 4,     /* the work in between, over that of computing again */
    PASS_OPS = 8,       /* storing and loading an element, where that takes a pass of its own */
    PASS_RATIO = 32,    /* the ratio then: such a pass is bound by memory, and a product is not */
    MOST_OPS = 64,      /* in one value's expression */
    DEEPEST = 4,        /* of values that are computed again to compute another again */
};

typedef struct ValueFacts {
    size_t last_reader;  /* its position in the value's own region, counted from 1 */
    double work_at_read; /* the work done in that region when it was last read */
    bool was_read;
} ValueFacts;

/* Where an op stands in its region. */
typedef struct Place {
    const IrRegion *region;
    size_t position;
    double work_before;
    IrValues reads;
} Place;

typedef struct Rematerializer {
    Arena *arena;
    ValueFacts *values;
    Map places; /* by op, for those that read a large value */
    bool has_work;
    IrRewriter *rewriter;
    const Place *reader;
} Rematerializer;

/* The ops of a value's expression, each after its operands, and what they start from. */
typedef struct Expression {
    const IrValue *computed[MOST_OPS];
    size_t count, entered;
    IrValues sources;
    double elements, work;
    bool is_costly;
} Expression;

static double size_of(const IrType *type, int axis)
{
    return type->dims[axis] == IR_DYNAMIC ? TYPICAL_SIZE : (double)type->dims[axis];
}

static double elements_of(const IrValue *value)
{
    double elements = 1;
    for (int axis = 0; axis < value->type->rank; axis++)
        elements *= size_of(value->type, axis);
    return elements;
}

static double work_of(const IrOp *op, IrValues reads)
{
    if (op->code == IR_MATMUL) {
        const IrType *left = op->operands.items[0]->type;
        return elements_of(op->results.items[0]) * size_of(left, left->rank - 1);
    }
    if (op->code == IR_CONVOLVE) {
        const IrType *kernels = op->operands.items[1]->type;
        return elements_of(op->results.items[0]) * size_of(kernels, 2) * size_of(kernels, 3) *
               size_of(kernels, 4);
    }
    double elements = 0;
    for (size_t i = 0; (op->code == IR_LOOP || op->code == IR_CALL) && i < reads.count; i++)
        elements += elements_of(reads.items[i]);
    return OPAQUE_WORK * elements;
}

static bool is_needed_anyway(const Rematerializer *state, const IrValue *value)
{
    return value->region != state->reader->region ||
           state->values[value->id].last_reader >= state->reader->position;
}

static bool gather(const Rematerializer *state, Expression *expression, const IrValue *value)
{
    for (size_t i = 0; i < expression->count; i++)
        if (expression->computed[i] == value)
            return true;
    const IrOp *op = value->op;
    if (!op || !ir_op_has(op, IR_TRAIT_ELEMENTWISE | IR_TRAIT_LAYOUT) || expression->entered++ == MOST_OPS)
        return false;
    for (size_t i = 0; i < op->operands.count; i++) {
        IrValue *operand = op->operands.items[i];
        if (elements_of(operand) * SMALLER <= expression->elements)
            continue;
        if (is_needed_anyway(state, operand))
            VECTOR_PUSH(state->arena, &expression->sources, operand);
        else if (!gather(state, expression, operand))
            return false;
    }
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        expression->work += elements_of(value) * (ir_op_has(op, IR_TRAIT_COSTLY) ? COSTLY_OP : 1);
    expression->is_costly |= ir_op_has(op, IR_TRAIT_COSTLY);
    expression->computed[expression->count++] = value;
    return true;
}

/* Would reading this source keep it, where a reader that fuses would have computed it again? */
static bool is_better_dropped(const Rematerializer *state, const IrValue *source)
{
    Expression expression = {.elements = elements_of(source)};
    return source->region == state->reader->region && gather(state, &expression, source) &&
           expression.is_costly;
}

/* `fuses` says that the reader would compute the expression in its own loop. Otherwise it must be cheap. */
static bool pays(const Rematerializer *state, const Expression *expression, double between, bool fuses)
{
    if (fuses)
        return between >= WORK_RATIO * expression->work;
    for (size_t i = 0; i < expression->sources.count; i++)
        if (is_better_dropped(state, expression->sources.items[i]))
            return false;
    return !expression->is_costly &&
           between >= PASS_RATIO * (expression->work + (PASS_OPS * expression->elements));
}

/* Readies `value` for the present reader, by computing it again if that pays. */
static void refresh(Rematerializer *state, const IrValue *value, bool fuses, int depth)
{
    if (value->region != state->reader->region || elements_of(value) < LARGE)
        return;
    ValueFacts *facts = &state->values[value->id];
    double between = facts->was_read ? state->reader->work_before - facts->work_at_read : 0;
    facts->was_read = true;
    facts->work_at_read = state->reader->work_before;
    if (between < WORK_RATIO * elements_of(value) || depth == DEEPEST)
        return;
    Expression expression = {.elements = elements_of(value)};
    if (!gather(state, &expression, value) || expression.work == 0 ||
        !pays(state, &expression, between, fuses))
        return;
    for (size_t i = 0; i < expression.sources.count; i++)
        refresh(state, expression.sources.items[i], true, depth + 1);

    IrBuilder *builder = state->rewriter->builder;
    Map shared = builder->shared;
    builder->shared = (Map){0};
    for (size_t i = 0; i < expression.count; i++)
        ir_copy_op(state->rewriter, expression.computed[i]->op);
    builder->shared = shared;
}

static void note_reader(Rematerializer *state, const IrRegion *region, IrValues reads, size_t position)
{
    for (size_t i = 0; i < reads.count; i++)
        if (reads.items[i]->region == region)
            state->values[reads.items[i]->id].last_reader = position;
}

static void survey_region(Rematerializer *state, const IrRegion *region)
{
    Place place = {.region = region};
    IR_EACH_OP (op, region) {
        place.position++;
        place.reads = ir_uses(state->arena, op);
        note_reader(state, region, place.reads, place.position);
        bool reads_large = false;
        for (size_t i = 0; i < place.reads.count; i++)
            reads_large |= elements_of(place.reads.items[i]) >= LARGE;
        if (reads_large)
            map_put_pointer(state->arena, &state->places, op, arena_copy(state->arena, &place, sizeof place));
        state->has_work |= reads_large && place.work_before >= WORK_RATIO * LARGE;
        place.work_before += work_of(op, place.reads);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            survey_region(state, op->regions[i]);
    }
    note_reader(state, region, region->yields, place.position + 1);
}

static bool refresh_operands(IrRewriter *rewriter, const IrOp *op)
{
    Rematerializer *state = rewriter->context;
    state->rewriter = rewriter;
    state->reader = map_get_pointer(&state->places, op);
    for (size_t i = 0; state->reader && i < state->reader->reads.count; i++)
        refresh(state, state->reader->reads.items[i], ir_op_has(op, IR_TRAIT_ELEMENTWISE), 0);
    return false;
}

void rematerialize_function(IrModule *module, IrFunction *function)
{
    Rematerializer state = {module->arena,
                            .values = ARENA_ARRAY(module->arena, ValueFacts, function->value_count)};
    survey_region(&state, function->body);
    if (state.has_work)
        ir_rewrite_function(module, function, refresh_operands, &state);
}
