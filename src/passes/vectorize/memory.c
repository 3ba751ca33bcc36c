/* Loads and stores in lanes. Adjacent elements move as one vector, and unrelated ones a lane at a time.
 *
 * Between those lie strided accesses, such as `x[i, 0]`, `x[i, 1]`, … in a loop over `i`. There each lane has
 * a short row of neighbours, so a block of rows is moved and transposed in registers. For w columns that
 * takes w log w shuffles, where moving single elements would take one for each. Strided stores wait until
 * their neighbours are known. */
#include <stdlib.h>

#include "passes/vectorize/lanewise.h"
#include "passes/vectorize/lockstep.h"

enum {
    CACHE_LINE = 64,
    WIDEST_GAP = 4,   /* between the offsets of loads that move as one block */
    DENSE_STRIDE = 3, /* up to here, whole vectors are loaded and the wanted lanes picked from them */
};

/* The constants that neighbouring loads add to one base. */
typedef struct Reach {
    int64_t least, greatest, count;
} Reach;

static bool is_strided(const Lockstep *lockstep, const IrOp *access)
{
    int64_t stride = 0;
    return survey_stride(lockstep->survey, access->operands.items[1], &stride) && llabs(stride) > 1;
}

static bool are_neighbours(const IrOp *first, const IrOp *second, int64_t *distance)
{
    int64_t from = 0;
    bool share_base =
        first->operands.items[0] == second->operands.items[0] &&
        offset_base(first->operands.items[1], &from) == offset_base(second->operands.items[1], distance);
    *distance -= from;
    return share_base;
}

/* An index may be in range only because of a check before it, so neighbours are not sought past one. A test
 * of what was loaded says nothing of an offset that is made of loop indices alone. */
static bool may_guard_index(const Lockstep *lockstep, const IrOp *op, const IrValue *offset)
{
    return (op->code == IR_CHECK || op->code == IR_IF) && !map_get_pointer(&lockstep->passed, op) &&
           survey_variation(lockstep->survey, op->operands.items[0]) <=
               survey_variation(lockstep->survey, offset);
}

static int64_t constant_part(const IrOp *access)
{
    int64_t constant = 0;
    offset_base(access->operands.items[1], &constant);
    return constant;
}

static int compare_constant_parts(const void *first, const void *second)
{
    int64_t a = constant_part(*(const IrOp *const *)first), b = constant_part(*(const IrOp *const *)second);
    return (a > b) - (a < b);
}

/* Of a load and its close neighbours from there on, relative to its base. Each of those is given the same. */
static const Reach *reach_of(Lockstep *lockstep, const IrOp *load)
{
    Arena *arena = lockstep->builder->arena;
    if (map_get_pointer(&lockstep->reaches, load))
        return map_get_pointer(&lockstep->reaches, load);
    VECTOR(const IrOp *) loads = {0};
    VECTOR_PUSH(arena, &loads, load);
    bool follows = false;
    IR_EACH_OP (op, load->results.items[0]->region) {
        int64_t distance = 0;
        if (follows && may_guard_index(lockstep, op, load->operands.items[1]))
            break;
        if (follows && op->code == IR_LOAD && are_neighbours(load, op, &distance))
            VECTOR_PUSH(arena, &loads, op);
        follows |= op == load;
    }
    qsort((void *)loads.items, loads.count, sizeof(const IrOp *), compare_constant_parts);
    Reach *reach = NULL;
    for (size_t i = 0; i < loads.count; i++) {
        int64_t constant = constant_part(loads.items[i]);
        if (!reach || constant - reach->greatest > WIDEST_GAP)
            reach = arena_copy(arena, &(Reach){.least = constant}, sizeof *reach);
        reach->greatest = constant;
        reach->count++;
        map_put_pointer(arena, &lockstep->reaches, loads.items[i], reach);
    }
    return map_get_pointer(&lockstep->reaches, load);
}

/* Vector `row` of the transpose, within each block of `width` lanes, of `width` vectors. Each stage exchanges
 * one bit of the vector's number with that bit of the lane's. */
static IrValue *transposed(IrBuilder *builder, IrValue **vectors, int width, int row)
{
    if (width == 1)
        return vectors[row];
    int bit = width / 2;
    IrValue *low = transposed(builder, vectors, bit, row & ~bit);
    IrValue *high = transposed(builder, vectors + bit, bit, row & ~bit);
    int lanes = ir_lanes(low);
    char from[IR_MOST_LANES] = {0};
    for (int lane = 0; lane < lanes; lane++)
        from[lane] = (char)((lane & bit ? lanes : 0) + ((lane & ~bit) | (row & bit)));
    return ir_shuffle(builder, low, high, from, lanes);
}

static IrValue *reversed(IrBuilder *builder, IrValue *vector)
{
    char from[IR_MOST_LANES] = {0};
    for (int lane = 0; lane < ir_lanes(vector); lane++)
        from[lane] = (char)(ir_lanes(vector) - 1 - lane);
    return ir_shuffle(builder, vector, vector, from, ir_lanes(vector));
}

static IrValue *load_row(Lockstep *lockstep, IrValue *tensor, IrValue *offset, int width)
{
    const void *key[] = {tensor, offset, ir_index(lockstep->builder, width)};
    IrValue *row = map_get(&lockstep->rows, key, sizeof key);
    if (!row || (!ir_is_constant(row) && !ir_region_within(lockstep->builder->region, row->region))) {
        row = ir_load_lanes(lockstep->builder, tensor, offset, width);
        map_put(lockstep->builder->arena, &lockstep->rows, key, sizeof key, row);
    }
    return row;
}

static IrValue *joined(IrBuilder *builder, IrValue **parts, int count)
{
    if (ir_lanes(parts[0]) == 1)
        return ir_vector(builder, (IrValues){parts, (size_t)count, 0});
    if (count == 1)
        return parts[0];
    IrValue *low = joined(builder, parts, count / 2);
    return ir_concatenate(builder, low, joined(builder, parts + count / 2, count / 2));
}

/* `column` is the wanted element's place in rows of `width`. */
static IrValue *load_column(Lockstep *lockstep, const IrOp *op, int strand, int width, int column)
{
    IrBuilder *builder = lockstep->builder;
    int blocks = lockstep->strands[strand].lanes / width;
    IrValue *tensor = ir_mapped(lockstep->rewriter, op->operands.items[0]);
    IrValue *vectors[IR_MOST_LANES] = {0};
    for (int row = 0; row < width; row++) {
        IrValue *parts[IR_MOST_LANES] = {0};
        for (int block = 0; block < blocks; block++) {
            IrValue *offset = lockstep_lane(lockstep, op->operands.items[1], strand, block * width + row);
            parts[block] =
                load_row(lockstep, tensor, ir_add(builder, offset, ir_index(builder, -column)), width);
        }
        vectors[row] = joined(builder, parts, blocks);
    }
    return transposed(builder, vectors, width, column);
}

/* Every `stride`th element. The vectors lie between the first lane's least neighbour and the last lane's
 * greatest. */
static IrValue *load_picked(Lockstep *lockstep, const IrOp *op, int strand, int stride, const Reach *reach)
{
    IrBuilder *builder = lockstep->builder;
    int lanes = lockstep->strands[strand].lanes;
    int64_t own = constant_part(op);
    int lead = (int)((own - reach->least) % stride);
    int64_t trail = reach->greatest - own < stride - 1 - lead ? reach->greatest - own : stride - 1 - lead;
    int length = lead + (lanes - 1) * stride + 1 + (int)trail;
    IrValue *tensor = ir_mapped(lockstep->rewriter, op->operands.items[0]);
    IrValue *first = lockstep_lane(lockstep, op->operands.items[1], strand, 0);
    IrValue *picked = load_row(lockstep, tensor, ir_add(builder, first, ir_index(builder, -lead)), lanes);
    for (int part = 1; part < stride; part++) {
        int start = (part + 1) * lanes > length ? length - lanes : part * lanes;
        char from[IR_MOST_LANES] = {0};
        for (int lane = 0; lane < lanes; lane++) {
            int place = lead + lane * stride;
            int earlier = part > 1 || place >= lanes ? lane : place;
            from[lane] = (char)(place / lanes == part ? lanes + place - start : earlier);
        }
        IrValue *next =
            load_row(lockstep, tensor, ir_add(builder, first, ir_index(builder, start - lead)), lanes);
        picked = ir_shuffle(builder, picked, next, from, lanes);
    }
    return picked;
}

/* A buffer that is private to an iteration has its lanes side by side, for each of its elements. */
static bool is_private(const Lockstep *lockstep, const IrOp *access)
{
    return survey_variation(lockstep->survey, access->operands.items[0]) == VARYING;
}

static IrValue *private_offset(const Lockstep *lockstep, const IrOp *access, int strand)
{
    return ir_multiply(lockstep->builder, ir_mapped(lockstep->rewriter, access->operands.items[1]),
                       ir_index(lockstep->builder, lockstep->strands[strand].lanes));
}

static IrValue *load_elements(Lockstep *lockstep, const IrOp *op, int strand)
{
    IrBuilder *builder = lockstep->builder;
    IrValue *offset = op->operands.items[1];
    int lanes = lockstep->strands[strand].lanes;
    if (is_private(lockstep, op))
        return ir_load_lanes(builder, lockstep_value(lockstep, op->operands.items[0], strand),
                             private_offset(lockstep, op, strand), lanes);
    int64_t stride = 0;
    bool is_linear = survey_stride(lockstep->survey, offset, &stride);
    if (lanes == 1 || (is_linear && llabs(stride) == 1)) {
        IrValue *lowest = lockstep_lane(lockstep, offset, strand, stride < 0 ? lanes - 1 : 0);
        IrValue *vector =
            ir_load_lanes(builder, ir_mapped(lockstep->rewriter, op->operands.items[0]), lowest, lanes);
        return stride < 0 ? reversed(builder, vector) : vector;
    }
    const Reach *reach = reach_of(lockstep, op);
    if (is_linear && stride > 1 && stride <= DENSE_STRIDE && lanes >= 4 &&
        ir_element_size(op->results.items[0]->type->element) >= 4)
        return load_picked(lockstep, op, strand, (int)stride, reach);
    int64_t span = reach->greatest - reach->least + 1;
    int width = 1;
    while (span <= 2 * reach->count && 2 * width <= lanes && 2 * (int64_t)width <= span)
        width *= 2;
    int64_t own = constant_part(op);
    int64_t first = reach->least + (own - reach->least) / width * width;
    /* The last few columns take a narrower block, or one that reaches back. */
    while (width > 1 && first + width / 2 > reach->greatest)
        width /= 2;
    first = first + width - 1 > reach->greatest ? reach->greatest + 1 - width : first;
    return load_column(lockstep, op, strand, width, (int)(own - first));
}

IrValue *memory_load(Lockstep *lockstep, const IrOp *op, int strand)
{
    IrValue *elements = load_elements(lockstep, op, strand);
    return op->results.items[0]->type->element == IR_BOOL ? mask_from_bytes(lockstep->builder, elements)
                                                          : elements;
}

static IrValue *stored_vector(Lockstep *lockstep, const IrOp *op, int strand)
{
    IrValue *value = lockstep_value(lockstep, op->operands.items[2], strand);
    if (op->operands.items[2]->type->element == IR_BOOL)
        value = mask_to_bytes(lockstep->builder, value);
    return ir_splat(lockstep->builder, value, lockstep->strands[strand].lanes);
}

/* `stores` are `width` neighbours, in order and with no gap. */
static void store_columns(Lockstep *lockstep, const IrOp **stores, int width, int strand)
{
    IrBuilder *builder = lockstep->builder;
    IrValue *columns[IR_MOST_LANES] = {0};
    for (int i = 0; i < width; i++)
        columns[i] = stored_vector(lockstep, stores[i], strand);
    int lanes = lockstep->strands[strand].lanes;
    int64_t stride = 0;
    if (width == 2 && lanes >= 2 && survey_stride(lockstep->survey, stores[0]->operands.items[1], &stride) &&
        stride == 2) {
        /* Pairs with nothing between them interleave into two whole vectors. */
        for (int half = 0; half < 2; half++) {
            char from[IR_MOST_LANES] = {0};
            for (int lane = 0; lane < lanes; lane++)
                from[lane] = (char)(lane % 2 * lanes + (half * lanes + lane) / 2);
            ir_store(builder, ir_mapped(lockstep->rewriter, stores[0]->operands.items[0]),
                     lockstep_lane(lockstep, stores[0]->operands.items[1], strand, half * lanes / 2),
                     ir_shuffle(builder, columns[0], columns[1], from, lanes));
        }
        return;
    }
    for (int lane = 0; lane < lanes; lane++) {
        IrValue *rows = transposed(builder, columns, width, lane % width);
        IrValue *offset = lockstep_lane(lockstep, stores[0]->operands.items[1], strand, lane);
        ir_store(builder, ir_mapped(lockstep->rewriter, stores[0]->operands.items[0]), offset,
                 ir_subvector(builder, rows, lane - lane % width, width));
    }
}

void memory_store(Lockstep *lockstep, const IrOp *op)
{
    IrBuilder *builder = lockstep->builder;
    int64_t stride = 0;
    if (is_strided(lockstep, op) && lockstep->strands[0].lanes > 1) {
        VECTOR_PUSH(builder->arena, &lockstep->waiting, op);
        return;
    }
    bool is_adjacent = survey_stride(lockstep->survey, op->operands.items[1], &stride) && llabs(stride) == 1;
    /* A load can take its value from a store on its way only if no later one overlaps it. So a last strand
     * that overlaps goes first. */
    bool last_first = is_adjacent && lockstep->count > 1 &&
                      lockstep->strands[lockstep->count - 1].lanes > 1 && lockstep->survey->has_loop;
    for (int i = 0; i < lockstep->count; i++) {
        int strand = last_first ? lockstep->count - 1 - i : i;
        if (is_private(lockstep, op)) {
            IrValue *offset = private_offset(lockstep, op, strand);
            ir_store(builder, lockstep_value(lockstep, op->operands.items[0], strand), offset,
                     stored_vector(lockstep, op, strand));
            continue;
        }
        if (!is_adjacent) {
            store_columns(lockstep, &op, 1, strand);
            continue;
        }
        IrValue *vector = stored_vector(lockstep, op, strand);
        IrValue *lowest =
            lockstep_lane(lockstep, op->operands.items[1], strand, stride < 0 ? ir_lanes(vector) - 1 : 0);
        ir_store(builder, ir_mapped(lockstep->rewriter, op->operands.items[0]), lowest,
                 stride < 0 ? reversed(builder, vector) : vector);
    }
    if (!is_private(lockstep, op))
        lockstep->rows = (Map){0};
}

void memory_prefetch(Lockstep *lockstep, const IrOp *op)
{
    IrValue *tensor = ir_mapped(lockstep->rewriter, op->operands.items[0]);
    int64_t stride = 0;
    bool is_adjacent = survey_stride(lockstep->survey, op->operands.items[1], &stride) && stride == 1;
    int count = op->attributes.integer == IR_PREFETCH_ONCE ? 1 : lockstep->count;
    for (int strand = 0, bytes = 0; strand < count; strand++) {
        if (!is_adjacent || bytes % CACHE_LINE == 0)
            ir_append(lockstep->builder, IR_PREFETCH,
                      IR_VALUES(tensor, lockstep_lane(lockstep, op->operands.items[1], strand, 0)),
                      (IrTypes){0}, NULL);
        bytes += lockstep->strands[strand].lanes * ir_element_size(tensor->type->element);
    }
}

static bool may_meet(const Lockstep *lockstep, const IrOp *store, const IrOp *next)
{
    if (next->regions[0] || store->operands.items[0] != next->operands.items[0])
        return next->regions[0] != NULL;
    int64_t distance = 0;
    int64_t stride = 0;
    survey_stride(lockstep->survey, store->operands.items[1], &stride);
    return !are_neighbours(store, next, &distance) || distance % stride == 0;
}

/* The waiting store that lies `distance` after `store`, or NULL. */
static const IrOp **find_waiting(const Lockstep *lockstep, const IrOp *store, int64_t distance)
{
    for (size_t i = 0; i < lockstep->waiting.count; i++) {
        int64_t found = 0;
        if (lockstep->waiting.items[i] && are_neighbours(store, lockstep->waiting.items[i], &found) &&
            found == distance)
            return &lockstep->waiting.items[i];
    }
    return NULL;
}

/* Stores the whole run of neighbours that `member` is part of. */
static void store_run(Lockstep *lockstep, const IrOp *member)
{
    int64_t first = 0;
    while (find_waiting(lockstep, member, first - 1))
        first--;
    VECTOR(const IrOp *) run = {0};
    for (const IrOp **next; (next = find_waiting(lockstep, member, first++)); *next = NULL)
        VECTOR_PUSH(lockstep->builder->arena, &run, *next);
    for (int strand = 0; strand < lockstep->count; strand++) {
        int width = lockstep->strands[strand].lanes;
        for (size_t done = 0; done < run.count; done += (size_t)width) {
            while (done + (size_t)width > run.count)
                width /= 2;
            store_columns(lockstep, run.items + done, width, strand);
        }
    }
}

void memory_settle(Lockstep *lockstep, const IrOp *next)
{
    bool must = !next || next->regions[0];
    for (size_t i = 0; !must && i < lockstep->waiting.count; i++)
        must = may_meet(lockstep, lockstep->waiting.items[i], next);
    if (!must)
        return;
    for (size_t i = 0; i < lockstep->waiting.count; i++)
        if (lockstep->waiting.items[i])
            store_run(lockstep, lockstep->waiting.items[i]);
    lockstep->waiting.count = 0;
    lockstep->rows = (Map){0};
}
