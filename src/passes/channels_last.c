#include "passes/channels_last.h"

#include "ir/convolution.h"
#include "ir/rewrite.h"
#include "passes/cleanup.h"
#include "passes/convolution_form.h"

/* A set of axes, as a bit mask. A tensor lies in memory with its other axes first, and then these. */
typedef unsigned Channels;

enum { NOT_FOLLOWED = ~0U >> 1 };

typedef struct Member {
    Channels channels; /* none, if the value is in no family */
    struct Member *parent;
    bool must_stay; /* of the family's root: some op needs the program's order */
} Member;

typedef struct Order {
    int axes[IR_MAX_RANK];
} Order;

static Member *root_of(Member *member)
{
    while (member->parent) {
        if (member->parent->parent)
            member->parent = member->parent->parent;
        member = member->parent;
    }
    return member;
}

static Channels without_ones(const IrType *type, Channels channels)
{
    for (int axis = 0; axis < type->rank; axis++)
        channels &= ~((Channels)(type->dims[axis] == 1) << axis);
    return channels;
}

/* Would moving them to the end move any element? */
static bool are_inside(const IrType *type, Channels channels)
{
    channels = without_ones(type, channels);
    Channels others = without_ones(type, ~channels & ((1U << type->rank) - 1));
    return channels && others > (channels & -channels);
}

/* Of the operand of a broadcast, which has fewer axes. */
static Channels before_broadcast(const IrValue *x, Channels channels)
{
    return channels >> (x->type->rank - x->op->operands.items[0]->type->rank);
}

/* Can a value of no family be had in this order for nothing, as a bias can? */
static bool has_any_order(const IrValue *x, Channels channels)
{
    if (ir_defined_by(x, IR_BROADCAST))
        return !are_inside(x->op->operands.items[0]->type, before_broadcast(x, channels));
    return ir_defined_by(x, IR_ALLOCATE) || !are_inside(x->type, channels);
}

/* The axes before `*end` that hold `count` elements together, or NOT_FOLLOWED. */
static Channels take_axes(const IrType *type, int *end, int64_t count)
{
    Channels taken = 0;
    for (; count > 1; taken |= 1U << --*end) {
        if (!*end || type->dims[*end - 1] <= 0 || count % type->dims[*end - 1])
            return NOT_FOLLOWED;
        count /= type->dims[*end - 1];
    }
    return taken;
}

static Channels through_reshape(const IrType *from, Channels channels, const IrType *to)
{
    int64_t inner = 1, count = 1;
    for (int axis = __builtin_ctz(channels); axis < from->rank; axis++) {
        bool is_channel = channels >> axis & 1;
        if (from->dims[axis] <= 0 || (is_channel && inner > 1))
            return NOT_FOLLOWED;
        *(is_channel ? &count : &inner) *= from->dims[axis];
    }
    int end = to->rank;
    return take_axes(to, &end, inner) == NOT_FOLLOWED ? NOT_FOLLOWED : take_axes(to, &end, count);
}

/* The channels of an op's result, where operand number `operand` has these. */
static Channels follow(const IrTarget *target, const IrOp *op, size_t operand, Channels channels)
{
    const IrType *from = op->operands.items[operand]->type;
    const IrType *to = op->results.count ? op->results.items[0]->type : NULL;
    Channels found = 0;
    if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        return channels;
    if (ir_op_has(op, IR_TRAIT_REDUCES)) {
        for (int axis = from->rank; axis--;)
            if (!(op->attributes.integer >> axis & 1))
                found = found << 1 | (channels >> axis & 1);
        return found;
    }
    switch (op->code) {
    case IR_DIM:
    case IR_EXTRACT: return 0;
    case IR_SLICE:
    case IR_UPDATE:
    case IR_UPDATE_ADD: return channels;
    case IR_WINDOW: return channels >> op->attributes.integer & 1 ? NOT_FOLLOWED : channels;
    case IR_BROADCAST: return channels << (to->rank - from->rank);
    case IR_GATHER:
        return operand || channels & 1 ? NOT_FOLLOWED : channels >> 1 << (to->rank - from->rank + 1);
    case IR_RESHAPE: return op->attributes.integer ? channels : through_reshape(from, channels, to);
    case IR_PERMUTE:
        for (int axis = 0; axis < to->rank; axis++)
            found |= (channels >> op->attributes.axes[axis] & 1) << axis;
        return found;
    case IR_CONVOLVE:
        return operand || channels != without_ones(from, IR_CONVOLUTION_CHANNELS) ||
                       !convolution_suits_channels_last(target, op)
                   ? NOT_FOLLOWED
                   : 0;
    default: return NOT_FOLLOWED;
    }
}

/* Do all its tensors have the same axes? */
static bool is_aligned(const IrOp *op)
{
    return ir_op_has(op, IR_TRAIT_ELEMENTWISE) || op->code == IR_UPDATE || op->code == IR_UPDATE_ADD;
}

/* The first operand that is in a family, or the count of them. */
static size_t first_member(const Member *members, const IrOp *op)
{
    size_t i = 0;
    while (i < op->operands.count &&
           !(op->operands.items[i]->type->rank && members[op->operands.items[i]->id].channels))
        i++;
    return i;
}

static void join(Member *family, Member *member)
{
    family = root_of(family);
    member = root_of(member);
    family->must_stay |= member->must_stay;
    member->parent = member == family ? NULL : family;
}

static void survey_op(const IrTarget *target, Member *members, const IrOp *op)
{
    size_t first = first_member(members, op);
    if (first == op->operands.count)
        return;
    Member *family = &members[op->operands.items[first]->id];
    Channels found = follow(target, op, first, family->channels);
    for (size_t i = 0; i < op->operands.count; i++) {
        const IrValue *operand = op->operands.items[i];
        if (!operand->type->rank || i == first)
            continue;
        Channels channels = members[operand->id].channels;
        if (channels)
            join(family, &members[operand->id]);
        if (channels ? !is_aligned(op) || channels != family->channels
                     : is_aligned(op) && !has_any_order(operand, family->channels))
            found = NOT_FOLLOWED;
    }
    if (found == NOT_FOLLOWED) {
        root_of(family)->must_stay = true;
        return;
    }
    const IrValue *result = op->results.items[0];
    if (are_inside(result->type, found))
        members[result->id] = (Member){without_ones(result->type, found), .parent = family};
}

/* A region that ends in an error runs at most once, and may read its tensors in any order. */
static void survey_region(const IrTarget *target, Member *members, const IrRegion *region)
{
    if (ir_ends_in_trap(region))
        return;
    IR_EACH_OP (op, region) {
        survey_op(target, members, op);
        const IrValue *sums = op->code == IR_CONVOLVE ? op->results.items[0] : NULL;
        if (sums && convolution_suits_channels_last(target, op) &&
            are_inside(sums->type, IR_CONVOLUTION_CHANNELS))
            members[sums->id].channels = without_ones(sums->type, IR_CONVOLUTION_CHANNELS);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            survey_region(target, members, op->regions[i]);
    }
    for (size_t i = 0; i < region->yields.count; i++)
        if (region->yields.items[i]->type->rank)
            root_of(&members[region->yields.items[i]->id])->must_stay = true;
}

static Order order_of(int rank, Channels channels)
{
    Order order = {0};
    int next = 0;
    for (Channels is_channel = 0; is_channel < 2; is_channel++)
        for (int axis = 0; axis < rank; axis++)
            if ((channels >> axis & 1) == is_channel)
                order.axes[next++] = axis;
    return order;
}

static Order inverse_of(Order order, int rank)
{
    Order inverse = {0};
    for (int axis = 0; axis < rank; axis++)
        inverse.axes[order.axes[axis]] = axis;
    return inverse;
}

static IrShape reordered(IrShape shape, Order order)
{
    IrShape moved = {.rank = shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        moved.sizes[axis] = shape.sizes[order.axes[axis]];
    return moved;
}

static IrValue *broadcast_in_order(IrBuilder *builder, IrValue *x, IrShape shape, Order order)
{
    IrShape padded = ir_shape(builder, x);
    while (x->type->rank && padded.rank < shape.rank)
        padded = ir_shape_with(padded, 0, ir_index(builder, 1));
    if (x->type->rank)
        x = ir_permute(builder, ir_reshape(builder, x, padded), order.axes);
    return ir_broadcast(builder, x, reordered(shape, order));
}

/* The new value of a member is a permutation of what lies in memory, which the builder cancels against this
 * one. */
static IrValue *in_order(IrBuilder *builder, IrValue *x, Order order)
{
    if (ir_defined_by(x, IR_ALLOCATE))
        return ir_allocate(builder, x->type->element, reordered(ir_shape(builder, x), order));
    if (ir_defined_by(x, IR_BROADCAST))
        return broadcast_in_order(builder, x->op->operands.items[0], ir_shape(builder, x), order);
    return x->type->rank ? ir_permute(builder, x, order.axes) : x;
}

static IrShape shape_from(IrValues sizes)
{
    IrShape shape = {.rank = (int)sizes.count};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = sizes.items[axis];
    return shape;
}

/* The op's result with its axes in the order `to`, from operands whose tensors are to be taken in `from`. */
static IrValue *build_in_order(IrBuilder *builder, const IrOp *op, IrValues operands, Order from, Order to)
{
    IrValue **x = operands.items;
    int rank = x[0]->type->rank;
    if (op->code == IR_BROADCAST)
        return broadcast_in_order(builder, x[0], shape_from(ir_values_from(operands, 1)), to);
    if (op->code == IR_RESHAPE)
        return ir_reshape(builder, in_order(builder, x[0], from),
                          reordered(shape_from(ir_values_from(operands, 1)), to));
    size_t tensors = op->code == IR_UPDATE || op->code == IR_UPDATE_ADD ? 2
                     : is_aligned(op)                                   ? operands.count
                                                                        : 1;
    for (size_t i = 0; i < tensors; i++)
        x[i] = in_order(builder, x[i], from);
    IrOp moved = *op;
    if (op->code == IR_WINDOW) {
        moved.attributes.integer = inverse_of(from, rank).axes[op->attributes.integer];
    } else if (ir_op_has(op, IR_TRAIT_REDUCES)) {
        moved.attributes.integer = 0;
        for (int axis = 0; axis < rank; axis++)
            moved.attributes.integer |= (op->attributes.integer >> from.axes[axis] & 1) << axis;
    } else if (op->code != IR_GATHER) {
        /* Starts, steps and sizes. */
        for (size_t i = tensors; i < operands.count; i += (size_t)rank) {
            IrShape numbers = reordered(shape_from(ir_values_part(operands, i, (size_t)rank)), from);
            for (int axis = 0; axis < rank; axis++)
                x[i + (size_t)axis] = numbers.sizes[axis];
        }
    }
    return ir_rebuild(builder, &moved, operands).items[0];
}

static IrValue *as_the_program_sees(IrBuilder *builder, IrValue *x, Order order)
{
    return x->type->rank ? ir_permute(builder, x, inverse_of(order, x->type->rank).axes) : x;
}

static IrValue *rewrite_convolution(const IrRewriter *rewriter, const IrOp *op, Channels channels)
{
    IrBuilder *builder = rewriter->builder;
    const IrType *type = op->results.items[0]->type;
    IrConvolution convolution = ir_convolution_of(ir_mapped_all(rewriter, op->operands), type->element);
    convolution.has_channels_last = true;
    IrValue *sums = ir_convolve(builder, convolution);
    /* The two orders differ only in axes of one element. */
    Order given = order_of(type->rank, IR_CONVOLUTION_CHANNELS), wanted = order_of(type->rank, channels);
    IrShape shape = reordered(ir_shape(builder, sums), inverse_of(given, type->rank));
    return as_the_program_sees(builder, ir_reshape(builder, sums, reordered(shape, wanted)), wanted);
}

/* Gives NULL where the op may be copied as it is. */
static IrValue *rewrite_reader(const IrRewriter *rewriter, const IrOp *op, size_t operand, Channels channels)
{
    IrBuilder *builder = rewriter->builder;
    Channels found = follow(&builder->module->target, op, operand, channels);
    if (found == NOT_FOLLOWED || op->code == IR_PERMUTE || op->code == IR_DIM || op->code == IR_EXTRACT)
        return NULL;
    int rank = op->results.items[0]->type->rank;
    Order from = order_of(op->operands.items[operand]->type->rank, channels), to = order_of(rank, found);
    if (op->code == IR_WINDOW) {
        to = from;
        to.axes[rank - 1] = rank - 1;
    }
    return as_the_program_sees(
        builder, build_in_order(builder, op, ir_mapped_all(rewriter, op->operands), from, to), to);
}

static bool rewrite_op(IrRewriter *rewriter, const IrOp *op)
{
    Member *members = rewriter->context;
    size_t first = first_member(members, op);
    if (op->results.count != 1 || ir_ends_in_trap(op->results.items[0]->region) ||
        (op->code != IR_CONVOLVE && first == op->operands.count))
        return false;
    Member *member =
        &members[(op->code == IR_CONVOLVE ? op->results.items[0] : op->operands.items[first])->id];
    if (!member->channels || root_of(member)->must_stay)
        return false;
    IrValue *result = op->code == IR_CONVOLVE ? rewrite_convolution(rewriter, op, member->channels)
                                              : rewrite_reader(rewriter, op, first, member->channels);
    if (result)
        ir_bind(rewriter, op->results, IR_VALUES(result));
    return result;
}

void channels_last_module(IrModule *module)
{
    for (size_t i = 0; module->target.vector_bytes && i < module->functions.count; i++) {
        IrFunction *function = module->functions.items[i];
        if (!ir_holds(function->body, IR_CONVOLVE))
            continue;
        Member *members = ARENA_ARRAY(module->arena, Member, function->value_count);
        survey_region(&module->target, members, function->body);
        ir_rewrite_function(module, function, rewrite_op, members);
        prune_function(module, function);
    }
}
