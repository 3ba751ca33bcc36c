#include "ir/bound.h"

static int64_t clamp(int64_t number)
{
    return number > IR_BOUND_LIMIT ? IR_BOUND_LIMIT : number < -IR_BOUND_LIMIT ? -IR_BOUND_LIMIT : number;
}

int64_t ir_bound_compute(IrBoundKind kind, int64_t left, int64_t right)
{
    int64_t product = 0;
    switch (kind) {
    case IR_BOUND_ADD: return clamp(left + right);
    case IR_BOUND_MULTIPLY:
        if (__builtin_mul_overflow(left, right, &product))
            return (left < 0) == (right < 0) ? IR_BOUND_LIMIT : -IR_BOUND_LIMIT;
        return clamp(product);
    case IR_BOUND_DIVIDE: return left / right;
    case IR_BOUND_MAXIMUM: return left > right ? left : right;
    default: return left < right ? left : right;
    }
}

static IrBound *create(IrBounds *bounds, IrBound bound)
{
    bound.id = bounds->count++;
    return arena_copy(bounds->arena, &bound, sizeof bound);
}

static const IrBound *intern(IrBounds *bounds, IrBound bound)
{
    int64_t key[] = {bound.kind, bound.left ? bound.left->id : bound.number,
                     bound.right ? bound.right->id : 0};
    const IrBound *known = map_get(&bounds->interned, key, sizeof key);
    if (!known) {
        known = create(bounds, bound);
        map_put(bounds->arena, &bounds->interned, key, sizeof key, known);
    }
    return known;
}

const IrBound *ir_bound_constant(IrBounds *bounds, int64_t number)
{
    number = clamp(number);
    return intern(bounds, (IrBound){IR_BOUND_CONSTANT, number, .least = number, .greatest = number});
}

const IrBound *ir_bound_size(IrBounds *bounds, size_t position)
{
    return intern(bounds, (IrBound){IR_BOUND_SIZE, (int64_t)position, .greatest = IR_BOUND_LARGEST_SIZE});
}

const IrBound *ir_bound_unknown(IrBounds *bounds, IrBoundCause cause, Span span)
{
    return create(bounds, (IrBound){IR_BOUND_UNKNOWN, cause, .least = IR_BOUND_LIMIT,
                                    .greatest = IR_BOUND_LIMIT, .span = span});
}

IrBound *ir_bound_variable(IrBounds *bounds)
{
    return create(bounds, (IrBound){IR_BOUND_VARIABLE, .least = -IR_BOUND_LIMIT, .greatest = IR_BOUND_LIMIT,
                                    .has_variables = true});
}

static bool is_number(const IrBound *bound, int64_t number)
{
    return bound->kind == IR_BOUND_CONSTANT && bound->number == number;
}

/* Splits off a constant term. */
static const IrBound *base_of(const IrBound *bound, int64_t *term)
{
    bool has_term = bound->kind == IR_BOUND_ADD && bound->right->kind == IR_BOUND_CONSTANT;
    *term = has_term ? bound->right->number : 0;
    return has_term ? bound->left : bound;
}

/* A cheap proof, which may miss. */
static bool is_at_most(const IrBound *low, const IrBound *high)
{
    int64_t low_term = 0;
    int64_t high_term = 0;
    if (base_of(low, &low_term) == base_of(high, &high_term))
        return low_term <= high_term;
    if (low->kind == IR_BOUND_MULTIPLY && high->kind == IR_BOUND_MULTIPLY && low->left == high->left &&
        low->left->least >= 0 && low->right->greatest <= high->right->least)
        return true;
    return low->greatest <= high->least ||
           (high->kind == IR_BOUND_MAXIMUM && (high->left == low || high->right == low));
}

/* NULL if the formula has no simpler form. A constant is on the right. */
static const IrBound *simplify(IrBounds *bounds, IrBoundKind kind, const IrBound *left, const IrBound *right)
{
    if (kind == IR_BOUND_MULTIPLY && is_number(right, 0))
        return right;
    if (left->kind == IR_BOUND_UNKNOWN)
        return kind == IR_BOUND_MINIMUM ? right : left;
    if (right->kind == IR_BOUND_UNKNOWN)
        return kind == IR_BOUND_MINIMUM ? left : right;
    if (kind == IR_BOUND_MAXIMUM || kind == IR_BOUND_MINIMUM) {
        if (is_at_most(left, right))
            return kind == IR_BOUND_MAXIMUM ? right : left;
        if (is_at_most(right, left))
            return kind == IR_BOUND_MAXIMUM ? left : right;
        return NULL;
    }
    if (is_number(right, kind != IR_BOUND_ADD))
        return left;
    if (kind != IR_BOUND_DIVIDE && left->kind == kind && left->right->kind == IR_BOUND_CONSTANT &&
        right->kind == IR_BOUND_CONSTANT)
        return ir_bound_with(bounds, kind, left->left,
                             ir_bound_compute(kind, left->right->number, right->number));
    return NULL;
}

const IrBound *ir_bound_combine(IrBounds *bounds, IrBoundKind kind, const IrBound *left, const IrBound *right)
{
    if (left->kind == IR_BOUND_CONSTANT && right->kind == IR_BOUND_CONSTANT)
        return ir_bound_constant(bounds, ir_bound_compute(kind, left->number, right->number));
    if (left->kind == IR_BOUND_CONSTANT)
        return ir_bound_combine(bounds, kind, right, left);
    const IrBound *simpler = simplify(bounds, kind, left, right);
    if (simpler)
        return simpler;
    IrBound bound = {kind,
                     0,
                     left,
                     right,
                     IR_BOUND_LIMIT,
                     -IR_BOUND_LIMIT,
                     .has_variables = left->has_variables || right->has_variables};
    for (int corner = 0; corner < 4; corner++) {
        int64_t value = ir_bound_compute(kind, corner & 1 ? left->least : left->greatest,
                                         corner & 2 ? right->least : right->greatest);
        bound.least = value < bound.least ? value : bound.least;
        bound.greatest = value > bound.greatest ? value : bound.greatest;
    }
    return intern(bounds, bound);
}

const IrBound *ir_bound_with(IrBounds *bounds, IrBoundKind kind, const IrBound *left, int64_t right)
{
    return ir_bound_combine(bounds, kind, left, ir_bound_constant(bounds, right));
}
