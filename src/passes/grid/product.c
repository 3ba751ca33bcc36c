/* Matrix products. An item is a part of one matrix of the result, and a group computes it: as a `tile`, or if
 * the result is thin as dot products that lanes share. The plain form, a loop for each result, serves a
 * device whose groups are too small for a tile, and a small product within a lane. */
#include "passes/grid/launch.h"

enum {
    SIDE_LANES = 16, /* a tile's lanes form a square */
    LONGEST_RUN = 4, /* of adjacent lines in a lane's block: 16 bytes of `f32` sums */
    THINNEST_TILED = 8,
    MOST_SLICES = 32,
    SHORTEST_SLICE = 4,
    UNKNOWN_SIZE = 512,
    LARGEST_IN_LANE = 64 * 64 * 64,
};

/* A or B, as lines that run along k. */
typedef struct Side {
    IrValue *tensor, *start, *line_stride, *step_stride, *lines;
} Side;

typedef struct Product {
    Launch *launch;
    IrRewriter *rewriter;
    IrBuilder *builder;
    const IrOp *op;
    IrValues buffers;
    IrValues batch_axes; /* for each: its size, A's stride and B's */
    Side sides[2];
    IrValue *m, *n, *k, *matrices;
    IrElement element; /* of the sums */
} Product;

/* A place in the result. */
typedef struct Cell {
    IrValue *batch, *lines[2];
} Cell;

static int64_t size_or_guess(const IrValue *size)
{
    return ir_is_constant(size) ? size->integer : UNKNOWN_SIZE;
}

static IrValue *with_number(IrBuilder *builder, IrOpcode code, IrValue *value, int64_t number)
{
    return ir_binary(builder, code, value, ir_index(builder, number));
}

static IrValue *divide_up(IrBuilder *builder, IrValue *value, int64_t divisor)
{
    return with_number(builder, IR_DIVIDE, with_number(builder, IR_ADD, value, divisor - 1), divisor);
}

/* Splits off the last axis of a flat index, which keeps the rest. `outer` counts what the rest can be. */
static IrValue *split_index(IrBuilder *builder, IrValue **flat, IrValue *outer, IrValue *size)
{
    IrValue *whole = *flat;
    bool is_all = ir_is_number(outer, 1);
    *flat = is_all ? ir_index(builder, 0) : ir_binary(builder, IR_DIVIDE, whole, size);
    return is_all ? whole : ir_binary(builder, IR_REMAINDER, whole, size);
}

static Product product_of(Launch *launch, IrRewriter *rewriter, const IrOp *op, IrValues buffers)
{
    IrValues operands = ir_mapped_all(rewriter, ir_values_from(op->operands, op->results.count));
    IrValue *const *at = operands.items;
    Product product = {launch,
                       rewriter,
                       rewriter->builder,
                       op,
                       buffers,
                       .batch_axes = ir_values_from(operands, IR_TILED_BATCH),
                       .sides = {{at[IR_TILED_A], at[IR_TILED_A_OFFSET], at[IR_TILED_A_ROW_STRIDE],
                                  at[IR_TILED_A_COLUMN_STRIDE], at[IR_TILED_M]},
                                 {at[IR_TILED_B], at[IR_TILED_B_OFFSET], at[IR_TILED_B_COLUMN_STRIDE],
                                  at[IR_TILED_B_ROW_STRIDE], at[IR_TILED_N]}},
                       .m = at[IR_TILED_M],
                       .n = at[IR_TILED_N],
                       .k = at[IR_TILED_K],
                       .matrices = ir_index(rewriter->builder, 1),
                       .element = at[IR_TILED_A]->type->element == IR_F64 ? IR_F64 : IR_F32};
    for (size_t i = 0; i < product.batch_axes.count; i += 3)
        product.matrices = ir_multiply(product.builder, product.matrices, product.batch_axes.items[i]);
    return product;
}

static double guess_matrices(const Product *product)
{
    double matrices = 1;
    for (size_t i = 0; i < product->batch_axes.count; i += 3)
        matrices *= (double)size_or_guess(product->batch_axes.items[i]);
    return matrices;
}

static double guess_results(const Product *product)
{
    return guess_matrices(product) * (double)size_or_guess(product->m) * (double)size_or_guess(product->n);
}

static IrValue *start_of_matrix(const Product *product, int side, IrValue *batch)
{
    IrBuilder *builder = product->builder;
    IrValue *start = product->sides[side].start;
    for (size_t end = product->batch_axes.count; end; end -= 3) {
        IrValue *const *axis = &product->batch_axes.items[end - 3];
        IrValue *index = end > 3 ? split_index(builder, &batch, product->matrices, axis[0]) : batch;
        start = ir_add(builder, start, ir_multiply(builder, index, axis[1 + side]));
    }
    return start;
}

/* Of the terms first, first + stride, … */
static IrValue *dot_product(const Product *product, Cell at, IrValue *first, int stride)
{
    IrBuilder *builder = product->builder;
    IrValue *starts[2];
    for (int i = 0; i < 2; i++)
        starts[i] = ir_add(builder, start_of_matrix(product, i, at.batch),
                           ir_multiply(builder, at.lines[i], product->sides[i].line_stride));
    bool is_even = ir_is_constant(product->k) && product->k->integer % stride == 0;
    IrValue *count =
        divide_up(builder, is_even ? product->k : ir_subtract(builder, product->k, first), stride);
    IrValue *zero = ir_identity(builder, IR_SUM, product->element);
    IrValue *const *carried = ir_for_begin(builder, IR_VALUES(zero))->parameters.items;
    IrValue *step = ir_add(builder, first, with_number(builder, IR_MULTIPLY, carried[0], stride));
    IrValue *factors[2];
    for (int i = 0; i < 2; i++) {
        IrValue *offset =
            ir_add(builder, starts[i], ir_multiply(builder, step, product->sides[i].step_stride));
        factors[i] =
            ir_convert(builder, ir_load(builder, product->sides[i].tensor, offset), product->element);
    }
    IrValue *sum = ir_add(builder, carried[1], ir_multiply(builder, factors[0], factors[1]));
    return ir_for_end(builder, ir_index(builder, 0), count, IR_VALUES(zero), IR_VALUES(sum), NULL).items[0];
}

/* Stores these sums of adjacent columns, and runs the epilogue on them. */
static void finish_sums(const Product *product, Cell at, IrValues sums)
{
    IrBuilder *builder = product->builder;
    IrValue *zero = ir_index(builder, 0);
    IrValue *count = ir_index(builder, (int64_t)sums.count);
    IrValue *elements = ir_local(builder, product->element, count->integer);
    for (size_t i = 0; i < sums.count; i++)
        ir_store(builder, elements, ir_index(builder, (int64_t)i), sums.items[i]);
    if (product->op->attributes.integer & IR_TILED_STORES) {
        IrValue *row = ir_add(builder, ir_multiply(builder, at.batch, product->m), at.lines[0]);
        IrValue *start = ir_add(builder, ir_multiply(builder, row, product->n), at.lines[1]);
        IrValue *i = grid_for_begin(builder);
        ir_store(builder, product->buffers.items[0], ir_add(builder, start, i),
                 ir_load(builder, elements, i));
        grid_for_end(builder, zero, count, IR_LOOP_VECTOR);
    }
    IrValue *block[IR_BLOCK_PARAMETER_COUNT] = {
        [IR_BLOCK_BATCH] = at.batch,     [IR_BLOCK_ROW] = at.lines[0], [IR_BLOCK_ROWS] = ir_index(builder, 1),
        [IR_BLOCK_COLUMN] = at.lines[1], [IR_BLOCK_COLUMNS] = count,   [IR_BLOCK_ELEMENTS] = elements,
        [IR_BLOCK_ROW_STRIDE] = zero};
    IrValues arguments = ir_values_from(product->buffers, 0);
    ir_values_extend(builder->arena, &arguments, (IrValues){block, COUNT_OF(block), 0});
    if (product->op->regions[0])
        ir_copy_region(product->rewriter, product->op->regions[0], arguments);
}

static void build_plain(const Product *product, IrLoopKind kind)
{
    IrBuilder *builder = product->builder;
    IrValue *rows = ir_multiply(builder, product->matrices, product->m);
    IrValue *count = ir_multiply(builder, rows, product->n);
    Cell at = {.batch = grid_for_begin(builder)};
    at.lines[1] = split_index(builder, &at.batch, rows, product->n);
    at.lines[0] = split_index(builder, &at.batch, product->matrices, product->m);
    finish_sums(product, at, IR_VALUES(dot_product(product, at, ir_index(builder, 0), 1)));
    grid_for_end(builder, ir_index(builder, 0), count, kind);
}

/* A group has `results` dot products, each cut into `slices`. The slices of one lie side by side if the
 * larger operand runs along k. Otherwise those of neighbouring results do. */
typedef struct Thin {
    int results, slices;
    bool is_along_k, is_by_columns;
} Thin;

static Thin choose_thin(const Product *product)
{
    bool is_tall = size_or_guess(product->m) > size_or_guess(product->n);
    bool is_along_k = ir_is_number(product->sides[!is_tall].step_stride, 1);
    int64_t k = size_or_guess(product->k);
    /* Across k, a row of 32 results is one full line of the cache, and a row of 8 the least that is fetched.
     */
    int slices = is_along_k ? MOST_SLICES : IR_GROUP_LANES / 32;
    while (slices < MOST_SLICES && guess_results(product) * slices < GRID_ENOUGH_GROUPS * IR_GROUP_LANES)
        slices *= 2;
    while (slices > 1 && (int64_t)slices * SHORTEST_SLICE > k)
        slices /= 2;
    /* A long sum has enough for each lane to take a run of neighbouring slices, and load for them at once. */
    bool has_runs = ir_is_constant(product->k) && k >= 2 * (int64_t)slices * LONGEST_RUN * SHORTEST_SLICE;
    return (Thin){IR_GROUP_LANES / slices, has_runs ? slices * LONGEST_RUN : slices, is_along_k,
                  is_tall && !is_along_k};
}

static Cell thin_cell(const Product *product, Thin thin, IrValue *batch, IrValue *result)
{
    Cell at = {.batch = batch};
    int inner = !thin.is_by_columns;
    at.lines[inner] =
        split_index(product->builder, &result, product->sides[!inner].lines, product->sides[inner].lines);
    at.lines[!inner] = result;
    return at;
}

static IrValue *sum_slices(const Product *product, Thin thin, IrValue *parts, IrValue *result)
{
    IrBuilder *builder = product->builder;
    IrValue *zero = ir_identity(builder, IR_SUM, product->element);
    IrValue *const *carried = ir_for_begin(builder, IR_VALUES(zero))->parameters.items;
    IrValue *part =
        ir_add(builder, with_number(builder, IR_MULTIPLY, result, thin.is_along_k ? thin.slices : 1),
               with_number(builder, IR_MULTIPLY, carried[0], thin.is_along_k ? 1 : thin.results));
    IrValue *sum = ir_add(builder, carried[1], ir_load(builder, parts, part));
    return ir_for_end(builder, ir_index(builder, 0), ir_index(builder, thin.slices), IR_VALUES(zero),
                      IR_VALUES(sum), NULL)
        .items[0];
}

static void build_thin(const Product *product)
{
    IrBuilder *builder = product->builder;
    Thin thin = choose_thin(product);
    IrValue *zero = ir_index(builder, 0);
    IrValue *count = ir_multiply(builder, product->m, product->n);
    bool is_even = ir_is_constant(count) && count->integer % thin.results == 0;
    IrValue *per_matrix = divide_up(builder, count, thin.results);
    IrValue *items = ir_multiply(builder, product->matrices, per_matrix);
    IrValue *batch = grid_for_begin(builder);
    IrValue *first = with_number(builder, IR_MULTIPLY,
                                 split_index(builder, &batch, product->matrices, per_matrix), thin.results);
    IrValue *parts = grid_shared(builder, product->element, (int64_t)thin.results * thin.slices);

    IrValue *part = grid_for_begin(builder);
    int inner = thin.is_along_k ? thin.slices : thin.results;
    IrValue *axes[] = {with_number(builder, IR_REMAINDER, part, inner),
                       with_number(builder, IR_DIVIDE, part, inner)};
    IrValue *result = ir_add(builder, first, axes[thin.is_along_k]);
    if (!is_even) /* past the end, the last is computed again */
        result = ir_binary(builder, IR_MINIMUM, result, with_number(builder, IR_SUBTRACT, count, 1));
    ir_store(
        builder, parts, part,
        dot_product(product, thin_cell(product, thin, batch, result), axes[!thin.is_along_k], thin.slices));
    grid_for_end(builder, zero, ir_index(builder, parts->type->dims[0]), IR_LOOP_LANES);
    grid_barrier(builder);

    IrValue *own = is_even
                       ? ir_index(builder, thin.results)
                       : with_number(builder, IR_MINIMUM, ir_subtract(builder, count, first), thin.results);
    result = grid_for_begin(builder);
    finish_sums(product, thin_cell(product, thin, batch, ir_add(builder, first, result)),
                IR_VALUES(sum_slices(product, thin, parts, result)));
    grid_for_end(builder, zero, own, IR_LOOP_LANES);
    grid_barrier(builder);
    grid_for_end(builder, zero, items, IR_LOOP_GROUPS);
}

/* The largest power of two, up to `most`, that divides the value. */
static int multiple_within(const Product *product, const IrValue *value, int most)
{
    int multiple = indices_multiple(value, (Premises){.grid = product->launch->grid});
    return multiple < most ? multiple : most;
}

/* How many neighbours in memory can be fetched with one aligned load. */
static int aligned_run(const Product *product, int which, bool is_along_k)
{
    Side side = product->sides[which];
    if (!ir_is_number(is_along_k ? side.step_stride : side.line_stride, 1))
        return 1;
    int run =
        multiple_within(product, side.start, GRID_ACCESS_BYTES / ir_element_size(side.tensor->type->element));
    run = multiple_within(product, is_along_k ? side.line_stride : side.step_stride, run);
    for (size_t i = 0; i < product->batch_axes.count; i += 3)
        run = multiple_within(product, product->batch_axes.items[i + 1 + (size_t)which], run);
    return multiple_within(product, is_along_k ? product->k : side.lines, run);
}

static double count_tiles(const Product *product, const int blocks[2])
{
    double tiles = guess_matrices(product);
    for (int i = 0; i < 2; i++) {
        int64_t side = (int64_t)SIDE_LANES * blocks[i];
        int64_t along = (size_or_guess(product->sides[i].lines) + side - 1) / side;
        tiles *= (double)along;
    }
    return tiles;
}

/* The largest blocks that the result fills, and that still leave tiles enough for a large GPU. Eight
 * subgroups of tensor cores need 32 × 32, and registers to fetch into, of which a narrow load takes one. */
static void choose_blocks(const Product *product, const IrTile *tile, int blocks[2])
{
    for (int i = 0; i < 2; i++) {
        blocks[i] =
            product->element == IR_F64 || (tile->is_half && tile->sides[i].aligned < LONGEST_RUN) ? 4 : 8;
        while (blocks[i] > 1 + tile->is_half &&
               SIDE_LANES * blocks[i] / 2 >= size_or_guess(product->sides[i].lines))
            blocks[i] /= 2;
    }
    while (blocks[0] * blocks[1] > 4 && count_tiles(product, blocks) < GRID_ENOUGH_GROUPS)
        blocks[blocks[0] <= blocks[1]] /= 2;
}

static bool is_narrow_count(int64_t count)
{
    return count != IR_DYNAMIC && count <= GRID_MOST_NARROW;
}

static bool is_narrow_size(const IrValue *size)
{
    return ir_is_constant(size) && is_narrow_count(size->integer);
}

static IrTile choose_tile(const Product *product)
{
    IrElement stored = product->sides[0].tensor->type->element;
    IrTile tile = {.is_half = ir_element_is_half(stored) && product->sides[1].tensor->type->element == stored,
                   .is_narrow = is_narrow_size(product->k),
                   .k_multiple = size_or_guess(product->k) && ir_is_constant(product->k)
                                     ? indices_multiple(product->k, (Premises){0})
                                     : 1};
    for (int i = 0; i < 2; i++) {
        Side side = product->sides[i];
        tile.is_narrow &= is_narrow_size(side.lines) && is_narrow_count(ir_type_count(side.tensor->type));
        tile.sides[i].is_along_k = ir_is_number(side.step_stride, 1) || !ir_is_number(side.line_stride, 1);
        tile.sides[i].aligned = aligned_run(product, i, tile.sides[i].is_along_k);
    }
    int blocks[2];
    choose_blocks(product, &tile, blocks);
    bool gives_halves = ir_element_is_half(product->buffers.items[0]->type->element);
    for (int i = 0; i < 2; i++) {
        int side = SIDE_LANES * blocks[i];
        tile.sides[i].block = blocks[i];
        tile.sides[i].run = blocks[i] < LONGEST_RUN || (i && gives_halves) ? blocks[i] : LONGEST_RUN;
        tile.sides[i].is_full = multiple_within(product, product->sides[i].lines, side) == side;
    }
    return tile;
}

/* Where line `i` of this lane's block lies in the tile: OWN_LINE of products.h. */
static IrValue *own_line(IrBuilder *builder, int run, IrValue *i, IrValue *lane)
{
    IrValue *runs = with_number(builder, IR_MULTIPLY, with_number(builder, IR_DIVIDE, i, run), SIDE_LANES);
    return ir_add(builder, with_number(builder, IR_MULTIPLY, ir_add(builder, runs, lane), run),
                  with_number(builder, IR_REMAINDER, i, run));
}

/* A lane finishes its block in pieces of adjacent columns, each wholly inside the result or wholly outside.
 */
static void finish_block(const Product *product, const IrTile *tile, Cell corner, IrValue *sums)
{
    IrBuilder *builder = product->builder;
    int piece = multiple_within(product, product->n, tile->sides[1].run);
    int pieces_across = tile->sides[1].block / piece;
    IrValue *lane = grid_place(builder, IR_PLACE_LANE);
    IrValue *lanes[] = {with_number(builder, IR_DIVIDE, lane, SIDE_LANES),
                        with_number(builder, IR_REMAINDER, lane, SIDE_LANES)};
    IrValue *number = grid_for_begin(builder);
    IrValue *lines[] = {
        with_number(builder, IR_DIVIDE, number, pieces_across),
        with_number(builder, IR_MULTIPLY, with_number(builder, IR_REMAINDER, number, pieces_across), piece)};
    Cell at = corner;
    IrValue *is_inside = ir_bool(builder, true);
    for (int i = 0; i < 2; i++) {
        at.lines[i] =
            ir_add(builder, corner.lines[i], own_line(builder, tile->sides[i].run, lines[i], lanes[i]));
        if (!tile->sides[i].is_full)
            is_inside = ir_binary(builder, IR_AND, is_inside,
                                  ir_binary(builder, IR_LESS, at.lines[i], product->sides[i].lines));
    }
    ir_region_begin(builder);
    IrValue *first = with_number(builder, IR_MULTIPLY, number, piece);
    IrValues values = {0};
    for (int i = 0; i < piece; i++)
        VECTOR_PUSH(builder->arena, &values, ir_load(builder, sums, with_number(builder, IR_ADD, first, i)));
    finish_sums(product, at, values);
    grid_if_end(builder, is_inside);
    grid_for_end(builder, ir_index(builder, 0), ir_index(builder, sums->type->dims[0] / piece),
                 IR_LOOP_UNROLLED);
}

static void build_tiled(const Product *product, const IrTile *tile)
{
    IrBuilder *builder = product->builder;
    int heights[] = {SIDE_LANES * tile->sides[0].block, SIDE_LANES * tile->sides[1].block};
    IrValue *down = divide_up(builder, product->m, heights[0]);
    IrValue *across = divide_up(builder, product->n, heights[1]);
    IrValue *bands = ir_multiply(builder, product->matrices, down);
    IrValue *items = ir_multiply(builder, bands, across);
    Cell corner = {.batch = grid_for_begin(builder)};
    corner.lines[1] = split_index(builder, &corner.batch, bands, across);
    corner.lines[0] = split_index(builder, &corner.batch, product->matrices, down);
    IrValue *sums = ir_local(builder, product->element, (int64_t)tile->sides[0].block * tile->sides[1].block);
    IrValues operands = IR_VALUES(sums, product->k);
    for (int i = 0; i < 2; i++) {
        Side side = product->sides[i];
        corner.lines[i] = with_number(builder, IR_MULTIPLY, corner.lines[i], heights[i]);
        ir_values_extend(builder->arena, &operands,
                         IR_VALUES(side.tensor, start_of_matrix(product, i, corner.batch), side.line_stride,
                                   side.step_stride, side.lines, corner.lines[i]));
    }
    ir_append(builder, IR_TILE, operands, (IrTypes){0}, NULL);
    grid_barrier(builder);
    finish_block(product, tile, corner, sums);
    grid_for_end(builder, ir_index(builder, 0), items, IR_LOOP_GROUPS);
}

void product_outline(Launch *launch)
{
    IrGrid *grid = launch->grid;
    const IrRegion *epilogue = launch->op->regions[0];
    grid_refuse(launch, epilogue && ir_holds(epilogue, IR_CHECK), "it holds a check");
    Product product = product_of(launch, &launch->rewriter, launch->op, outline_begin(launch));
    grid->function = launch->builder.function;
    if (size_or_guess(product.m) < THINNEST_TILED || size_or_guess(product.n) < THINNEST_TILED) {
        build_thin(&product);
        outline_end(launch);
        return;
    }
    IrTile tile = choose_tile(&product);
    grid->tile = arena_copy(launch->module->arena, &tile, sizeof tile);
    build_tiled(&product, grid->tile);
    outline_end(launch);
    product = product_of(launch, &launch->rewriter, launch->op, outline_begin(launch));
    build_plain(&product, IR_LOOP_GRID);
    grid->plain = outline_end(launch);
}

void product_in_lane(Launch *launch, IrRewriter *rewriter, const IrOp *op, IrValues buffers)
{
    Product product = product_of(launch, rewriter, op, buffers);
    grid_refuse(launch, guess_results(&product) * (double)size_or_guess(product.k) > LARGEST_IN_LANE,
                "a product in it is too large for one lane");
    build_plain(&product, IR_LOOP_SEQUENTIAL);
}
