#include "passes/device/split.h"

enum {
    ENOUGH_GROUPS = 132, /* the multiprocessors of an H100 */
    SHORTEST_SPLIT = 2048,
    SHORTEST_PART = 64,
    LONGEST_LOAD = 8, /* elements */
    /* The least that passes/grid/product.c gives a workgroup. */
    THIN_RESULTS = 8,
    TILE_SIDE = 32,
};

/* 0 if the sizes are not known. */
static int64_t count_groups(const IrType *left, const IrType *right)
{
    IrType result = *left;
    int64_t *sides = &result.dims[result.rank - 2];
    sides[1] = right->dims[right->rank - 1];
    int64_t count = ir_type_count(&result);
    if (count == IR_DYNAMIC)
        return 0;
    if (sides[0] < THIN_RESULTS || sides[1] < THIN_RESULTS)
        return count / THIN_RESULTS + (count % THIN_RESULTS != 0);
    for (int i = 0; i < 2; i++)
        sides[i] = (sides[i] + TILE_SIDE - 1) / TILE_SIDE;
    return ir_type_count(&result);
}

static IrValue *from_position(IrBuilder *builder, IrValue *x, int axis, IrValue *start)
{
    IrSlice slice = ir_slice_whole(builder, x);
    slice.starts[axis] = start;
    slice.sizes[axis] = ir_subtract(builder, slice.sizes[axis], start);
    return ir_slice(builder, x, &slice);
}

static IrValue *in_parts(IrBuilder *builder, IrValue *x, int axis, IrValue *parts, IrValue *length)
{
    IrValue *windows = ir_window(builder, x, axis, length, length);
    IrSlice slice = ir_slice_whole(builder, windows);
    slice.sizes[axis] = parts;
    return ir_slice(builder, windows, &slice);
}

static IrValue *sum_of_parts(IrBuilder *builder, IrValue *left, IrValue *right, int64_t part_count,
                             IrValue *length)
{
    int rank = left->type->rank;
    IrValue *k = ir_dim(builder, left, rank - 1);
    IrValue *parts = ir_index(builder, part_count);
    int parts_first[IR_MAX_RANK];
    for (int axis = 0; axis <= rank; axis++)
        parts_first[axis] = axis == rank - 2 ? rank - 1 : axis == rank - 1 ? rank - 2 : axis;
    IrValue *lefts = ir_permute(builder, in_parts(builder, left, rank - 1, parts, length), parts_first);
    IrValue *rights = ir_transpose(builder, in_parts(builder, right, rank - 2, parts, length));
    IrValue *sum = ir_reduce(builder, IR_SUM, ir_matmul(builder, lefts, rights), 1U << (rank - 2));
    IrValue *covered = ir_multiply(builder, parts, length);
    if (covered == k)
        return sum;
    IrValue *rest = from_position(builder, left, rank - 1, covered);
    return ir_add(builder, sum, ir_matmul(builder, rest, from_position(builder, right, rank - 2, covered)));
}

/* For at most that many parts, each as well aligned as the whole. A length that divides `k` saves the product
 * of what is left over. */
static int64_t choose_length(int64_t k, int64_t parts)
{
    int64_t unit = LONGEST_LOAD;
    while (k % unit)
        unit /= 2;
    int64_t divisor = parts;
    while (k / unit % divisor)
        divisor--;
    return 2 * divisor > parts ? k / divisor : (k / unit + parts - 1) / parts * unit;
}

IrValue *split_product(IrBuilder *builder, IrValue *left, IrValue *right)
{
    int rank = left->type->rank;
    int64_t groups = count_groups(left->type, right->type);
    int64_t k = left->type->dims[rank - 1];
    if (!groups || groups >= ENOUGH_GROUPS || rank == IR_MAX_RANK || (k != IR_DYNAMIC && k < SHORTEST_SPLIT))
        return NULL;
    int64_t parts = (3 * ENOUGH_GROUPS + groups - 1) / groups;
    if (k != IR_DYNAMIC) {
        int64_t length = choose_length(k, parts < k / SHORTEST_PART ? parts : k / SHORTEST_PART);
        return sum_of_parts(builder, left, right, k / length, ir_index(builder, length));
    }
    IrValue *is_long =
        ir_binary(builder, IR_LESS_EQUAL, ir_index(builder, SHORTEST_SPLIT), ir_dim(builder, left, rank - 1));
    IrRegion *split = ir_region_begin(builder);
    IrValue *length =
        ir_binary(builder, IR_DIVIDE, ir_dim(builder, left, rank - 1), ir_index(builder, parts));
    ir_region_end(builder, IR_VALUES(sum_of_parts(builder, left, right, parts, length)));
    IrRegion *whole = ir_region_begin(builder);
    ir_region_end(builder, IR_VALUES(ir_matmul(builder, left, right)));
    return ir_if(builder, is_long, split, whole).items[0];
}
