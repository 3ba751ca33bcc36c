/* Loads and stores in lanes. Adjacent elements move as one vector, and unrelated ones a lane at a time.
 *
 * Between those lie strided accesses, such as `x[i, 0]`, `x[i, 1]`, … in a loop over `i`. There each lane has
 * a short row of neighbours, so a block of rows is moved and transposed in registers. For w columns that
 * takes w log w shuffles, where moving single elements would take one for each. Strided stores wait until
 * their neighbours are known. */
#include <stdlib.h>

#include "passes/vectorize/lanewise.h"
#include "passes/vectorize/lockstep.h"

enum { CACHE_LINE = 64 };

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

/* Of a load and its neighbours from there on, relative to its base. Each of those is given the same. */
static const Reach *reach_of(Lockstep *lockstep, const IrOp *load)
{
    Reach *reach = map_get_pointer(&lockstep->reaches, load);
    if (reach)
        return reach;
    reach = ARENA_NEW(lockstep->builder->arena, Reach);
    int64_t own = 0;
    offset_base(load->operands.items[1], &own);
    *reach = (Reach){own, own, 0};
    IR_EACH_OP (op, load->results.items[0]->region) {
        int64_t distance = 0;
        if (reach->count && may_guard_index(lockstep, op, load->operands.items[1]))
            break;
        if ((op != load && !reach->count) || op->code != IR_LOAD || !are_neighbours(load, op, &distance))
            continue;
        reach->least = own + distance < reach->least ? own + distance : reach->least;
        reach->greatest = own + distance > reach->greatest ? own + distance : reach->greatest;
        reach->count++;
        map_put_pointer(lockstep->builder->arena, &lockstep->reaches, op, reach);
    }
    return reach;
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
    int64_t span = reach->greatest - reach->least + 1;
    int width = 1;
    while (span <= 2 * reach->count && 2 * width <= lanes && 2 * (int64_t)width <= span)
        width *= 2;
    int64_t own = 0;
    offset_base(offset, &own);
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
    for (int lane = 0; lane < lockstep->strands[strand].lanes; lane++) {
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
    for (int strand = 0; strand < lockstep->count; strand++) {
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
    for (int strand = 0, bytes = 0; strand < lockstep->count; strand++) {
        if (bytes % CACHE_LINE == 0)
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
