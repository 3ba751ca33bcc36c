#include "passes/prove/elements.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    LARGEST_SCANNED = 4096, /* elements of a constant: one for each channel, but not the weights */
    MOST_VISITS = 48,       /* ops, for one comparison */
};

/* No element is NaN or infinite, and all lie between these. */
typedef struct Bounds {
    double least, greatest;
} Bounds;

static const char *small_data(const IrOp *op, int64_t *count)
{
    *count = ir_type_count(op->results.items[0]->type);
    return *count > 0 && *count <= LARGEST_SCANNED ? op->attributes.text : NULL;
}

static Range range_of_data(const IrOp *op, Range any)
{
    int64_t count = 0;
    const char *bytes = small_data(op, &count);
    if (!bytes || op->results.items[0]->type->element != IR_I32)
        return any;
    Range range = {0};
    for (int64_t i = 0; i < count; i++) {
        int32_t number = 0;
        memcpy(&number, bytes + i * 4, sizeof number);
        Range one = {.least = number, .greatest = number};
        range = i ? range_hull(range, one) : one;
    }
    return range;
}

static Range range_of_product(Facts *facts, const IrOp *op, Range any)
{
    const IrValue *left = op->operands.items[0], *right = op->operands.items[1];
    IrType terms = *right->type;
    for (int axis = 0; axis < terms.rank; axis++)
        if (op->code == IR_CONVOLVE ? axis < 2 : axis != terms.rank - 2)
            terms.dims[axis] = 1;
    IrElement element = op->results.items[0]->type->element;
    Range term = range_combine(IR_MULTIPLY, facts_range(facts, left), facts_range(facts, right));
    if (ir_type_count(&terms) == IR_DYNAMIC || !range_fits(term, element))
        return any;
    Range sums = range_combine(IR_MULTIPLY, term, (Range){.greatest = ir_type_count(&terms)});
    return range_fits(sums, element) ? sums : any;
}

static bool bound_data(const IrOp *op, Bounds *bounds)
{
    int64_t count = 0;
    const char *bytes = small_data(op, &count);
    if (!bytes || op->results.items[0]->type->element != IR_F32)
        return false;
    *bounds = (Bounds){INFINITY, -INFINITY};
    for (int64_t i = 0; i < count; i++) {
        float number = 0;
        memcpy(&number, bytes + i * 4, sizeof number);
        if (!isfinite(number))
            return false;
        *bounds = (Bounds){fmin(bounds->least, number), fmax(bounds->greatest, number)};
    }
    return true;
}

/* With room for any rounding, whether or not the C compiler joins a product to a sum. */
static bool round_outwards(Bounds *bounds)
{
    double slack = 4 * FLT_EPSILON * fmax(fabs(bounds->least), fabs(bounds->greatest)) + FLT_MIN;
    *bounds = (Bounds){bounds->least - slack, bounds->greatest + slack};
    return bounds->least >= -FLT_MAX && bounds->greatest <= FLT_MAX;
}

static bool bound_arithmetic(IrOpcode code, Bounds a, Bounds b, Bounds *bounds)
{
    if (code == IR_DIVIDE && b.least <= 0 && b.greatest >= 0)
        return false;
    *bounds = (Bounds){INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? a.least : a.greatest, y = corner & 2 ? b.least : b.greatest;
        double z = code == IR_ADD ? x + y : code == IR_SUBTRACT ? x - y : code == IR_MULTIPLY ? x * y : x / y;
        *bounds = (Bounds){fmin(bounds->least, z), fmax(bounds->greatest, z)};
    }
    return round_outwards(bounds);
}

/* A selection that compares its own arms, as `clamp` and `relu` do, is a minimum or a maximum. */
static IrOpcode extreme_of(const IrOp *op)
{
    IrValue *const *x = op->operands.items;
    const IrOp *test = op->code == IR_SELECT ? x[0]->op : NULL;
    if (!test || (test->code != IR_LESS && test->code != IR_LESS_EQUAL))
        return op->code;
    const IrValue *low = test->operands.items[0], *high = test->operands.items[1];
    return x[1] == low && x[2] == high ? IR_MINIMUM : x[1] == high && x[2] == low ? IR_MAXIMUM : op->code;
}

static bool bound(Facts *facts, const IrValue *x, int *visits, Bounds *bounds)
{
    const IrOp *op = x->op;
    if (facts_cover(x)) {
        Range range = facts_range(facts, x);
        *bounds = (Bounds){(double)range.least, (double)range.greatest};
        return true;
    }
    if (x->type->element != IR_F32 || ++*visits > MOST_VISITS)
        return false;
    if (ir_is_constant(x)) {
        *bounds = (Bounds){x->real, x->real};
        return isfinite(x->real);
    }
    if (!op || op->code == IR_DATA)
        return op && bound_data(op, bounds);
    if (ir_op_has(op, IR_TRAIT_LAYOUT) || op->code == IR_CONVERT || op->code == IR_ROUND) {
        if (!bound(facts, op->operands.items[0], visits, bounds))
            return false;
        if (op->code == IR_ROUND)
            *bounds = (Bounds){round(bounds->least), round(bounds->greatest)};
        return op->code != IR_CONVERT || round_outwards(bounds);
    }
    IrOpcode code = extreme_of(op);
    bool is_arithmetic = code == IR_ADD || code == IR_SUBTRACT || code == IR_MULTIPLY || code == IR_DIVIDE;
    Bounds a, b;
    if (!(is_arithmetic || code == IR_MINIMUM || code == IR_MAXIMUM || code == IR_SELECT) ||
        !bound(facts, op->operands.items[op->operands.count - 2], visits, &a) ||
        !bound(facts, VECTOR_LAST(&op->operands), visits, &b))
        return false;
    if (is_arithmetic)
        return bound_arithmetic(code, a, b, bounds);
    *bounds = (Bounds){(code == IR_MAXIMUM ? fmax : fmin)(a.least, b.least),
                       (code == IR_MINIMUM ? fmin : fmax)(a.greatest, b.greatest)};
    return true;
}

static bool is_always_less(Facts *facts, const IrOp *test)
{
    Bounds low, high;
    int visits = 0;
    return bound(facts, test->operands.items[0], &visits, &low) &&
           bound(facts, test->operands.items[1], &visits, &high) &&
           (test->code == IR_LESS ? low.greatest < high.least : low.greatest <= high.least);
}

Range elements_range(Facts *facts, const IrOp *op)
{
    Range any = range_of_element(op->results.items[0]->type->element);
    if (op->code == IR_DATA)
        return range_of_data(op, any);
    if (ir_is_product(op->code))
        return range_of_product(facts, op, any);
    bool compares_floats =
        (op->code == IR_LESS || op->code == IR_LESS_EQUAL) && !facts_cover(op->operands.items[0]);
    return compares_floats && is_always_less(facts, op) ? (Range){.least = 1, .greatest = 1} : any;
}
