/* Register tiles. Several iterations of the loop around a vector loop run in lockstep ("unroll and jam", of
 * Callahan, Carr and Kennedy), so that they share what they load.
 *
 *     for parallel 0, M (%i) {
 *       for vector 0, N (%j) {
 *         %c = for 0, K, 0 (%k, %s) { yield %s + a[%i, %k] * b[%k, %j] }
 *         c[%i, %j] = relu(%c)
 *     } }
 *
 * becomes
 *
 *     for parallel step 2 0, M (%i) {
 *       for vector interleave 3 0, N (%j) {
 *         %c0, %c1 = for 0, K, 0, 0 (%k, %s0, %s1) {
 *           %b = b[%k, %j]
 *           yield %s0 + a[%i, %k] * %b, %s1 + a[%i + 1, %k] * %b
 *         }
 *         c[%i, %j] = relu(%c0); c[%i + 1, %j] = relu(%c1)
 *     } }
 *
 * Once `vectorize` has interleaved the inner loop, this is the MR × NR microkernel of Goto and van de Geijn,
 * with whatever fusion has put before and after it. The pass knows no product as such. It also takes dot
 * products that share an operand, and a transpose, whose loads become neighbours that move as a block. */
#include "passes/vectorize/lockstep.h"
#include "passes/vectorize/vectorize.h"

enum {
    MOST_ROWS = 12,
    DOT_ROWS = 4,         /* with two vectors each, eight chains: what two multiply-add units can overlap */
    ROWS_PER_REPEAT = 12, /* one in so many may be computed twice, to halve the code */
    TRANSPOSED_ROWS = 8,
    LONGEST_TRANSPOSE = 32, /* ops */
    MOST_TILED_OPS = 1200,  /* in all rows and vectors, so that a long epilogue gets a smaller tile */
};

typedef struct Tile {
    int rows, interleave;
    bool is_even; /* `rows` is an even part of them all */
} Tile;

/* The one loop in a region, or NULL. */
static const IrOp *only_loop(const IrRegion *region)
{
    const IrOp *loop = NULL;
    IR_EACH_OP (op, region) {
        if (op->regions[0] && op->code != IR_IF && loop)
            return NULL;
        loop = op->regions[0] && op->code != IR_IF ? op : loop;
    }
    return loop && loop->code == IR_FOR ? loop : NULL;
}

/* Is there a load that the iterations of the outer loop could share, and that the vector loop moves along? */
static bool shares_load(const IrRegion *region, const Survey *outer, const Survey *inner)
{
    IR_EACH_OP (op, region)
        if ((op->code == IR_LOAD && survey_variation(outer, op->operands.items[1]) == UNIFORM &&
             survey_variation(inner, op->operands.items[1]) != UNIFORM) ||
            (op->code == IR_FOR && shares_load(op->regions[0], outer, inner)))
            return true;
    return false;
}

static bool transposes(const IrRegion *region, const Survey *outer, const Survey *inner)
{
    IR_EACH_OP (op, region) {
        int64_t down = 0;
        int64_t along = 0;
        if (op->code == IR_LOAD && survey_stride(outer, op->operands.items[1], &down) && down == 1 &&
            survey_variation(inner, op->operands.items[1]) == INDEXED &&
            !(survey_stride(inner, op->operands.items[1], &along) && along == 1))
            return true;
    }
    return false;
}

/* The size of the fewest and most even parts of `count`, none of them above `most`. */
static int even_part(int64_t count, int most)
{
    return count == IR_DYNAMIC ? most : (int)vectors_for(count, (int)vectors_for(count, most));
}

/* Three quarters of the registers hold sums. The rest hold a row of B and an element of A. */
static Tile product_tile(const IrTarget *target, const Survey *inner, int64_t rows, int64_t vectors)
{
    int sums = 3 * target->registers / 4 / inner->carried;
    int widest = ir_tile_vectors(target);
    Tile tile = {.interleave = even_part(vectors, vectors == IR_DYNAMIC ? widest & ~1 : widest),
                 .is_even = true};
    int most = sums / tile.interleave;
    while (most > 1 && (most > MOST_ROWS || most * tile.interleave * inner->ops > MOST_TILED_OPS))
        most--;
    tile.rows = even_part(rows, most > 1 ? most : 1);
    return tile;
}

static Tile choose_tile(const IrTarget *target, const IrOp *loop, const Survey *outer, const IrOp *vector)
{
    Survey inner = survey_loop(outer->arena, vector);
    int64_t rows = ir_iterations(loop);
    int64_t columns = ir_iterations(vector);
    const IrOp *sum = only_loop(vector->regions[0]);
    if (inner.is_refused || rows == 0 || columns == 0)
        return (Tile){.rows = 1};
    int lanes = target->vector_bytes / inner.widest;
    while (columns != IR_DYNAMIC && lanes > columns)
        lanes /= 2;
    if (vector->results.count)
        return (Tile){shares_load(inner.body, outer, &inner) ? even_part(rows, DOT_ROWS) : 1, 2, true};
    if (sum && inner.carried && shares_load(sum->regions[0], outer, &inner))
        return product_tile(target, &inner, rows,
                            columns == IR_DYNAMIC ? IR_DYNAMIC : vectors_for(columns, lanes));
    if (inner.has_loop || inner.ops > LONGEST_TRANSPOSE || !transposes(inner.body, outer, &inner))
        return (Tile){.rows = 1};
    int block = lanes < TRANSPOSED_ROWS ? lanes : TRANSPOSED_ROWS;
    return (Tile){rows != IR_DYNAMIC && rows < block ? (int)rows : block, 1, false};
}

static void run_rows(IrRewriter *rewriter, const Survey *survey, IrValue *first, int count, int interleave)
{
    Strand strands[MOST_ROWS] = {0};
    for (int i = 0; i < count; i++)
        strands[i] =
            (Strand){.first = ir_add(rewriter->builder, first, ir_index(rewriter->builder, i)), .lanes = 1};
    lockstep_run(rewriter, survey, strands, count, interleave);
}

/* The last tile ends with the last row, so it repeats a few of the one before and needs no code of its own.
 */
static void run_overlapping_tiles(IrRewriter *rewriter, const Survey *survey, IrValue *begin, IrValue *end,
                                  Tile tile)
{
    IrBuilder *builder = rewriter->builder;
    IrValue *latest = ir_add(builder, end, ir_index(builder, -tile.rows));
    IrValue *row = ir_for_begin(builder, IR_NO_VALUES)->parameters.items[0];
    run_rows(rewriter, survey, ir_binary(builder, IR_MINIMUM, row, latest), tile.rows, tile.interleave);
    ir_for_end(builder, begin, end, IR_NO_VALUES, IR_NO_VALUES,
               &(IrAttributes){.integer = IR_LOOP_SEQUENTIAL, .step = tile.rows});
}

/* Gives the first row that is left. */
static IrValue *run_tiles(IrRewriter *rewriter, const Survey *survey, IrValue *begin, IrValue *end, Tile tile)
{
    IrBuilder *builder = rewriter->builder;
    IrValue *left =
        ir_binary(builder, IR_REMAINDER, ir_subtract(builder, end, begin), ir_index(builder, tile.rows));
    end = ir_subtract(builder, end, left);
    run_rows(rewriter, survey, ir_for_begin(builder, IR_NO_VALUES)->parameters.items[0], tile.rows,
             tile.interleave);
    ir_for_end(builder, begin, end, IR_NO_VALUES, IR_NO_VALUES,
               &(IrAttributes){.integer = IR_LOOP_PARALLEL, .step = tile.rows > 1 ? tile.rows : 0});
    return end;
}

static bool tile_loop(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    if (op->code != IR_FOR || op->attributes.integer != IR_LOOP_PARALLEL || !op->regions[0]->runs_often)
        return false;
    const IrOp *vector = only_loop(op->regions[0]);
    if (!vector || vector->attributes.integer != IR_LOOP_VECTOR)
        return false;
    Survey survey = survey_loop(builder->arena, op);
    Tile tile = survey.is_refused || survey.has_locals
                    ? (Tile){.rows = 1}
                    : choose_tile(&builder->module->target, op, &survey, vector);
    if (tile.rows == 1)
        return false;
    IrValue *begin = ir_mapped(rewriter, op->operands.items[0]);
    IrValue *end = ir_mapped(rewriter, op->operands.items[1]);
    int64_t rows = ir_iterations(op);
    int64_t excess = rows == IR_DYNAMIC ? 0 : vectors_for(rows, tile.rows) * tile.rows - rows;
    if (excess && excess * ROWS_PER_REPEAT <= rows && survey.is_repeatable) {
        run_overlapping_tiles(rewriter, &survey, begin, end, tile);
        return true;
    }
    /* A few rows alone would wait on their own sums, so a product's last tiles have one row less instead. */
    int64_t shorter = tile.is_even ? excess : 0;
    IrValue *next = run_tiles(rewriter, &survey, begin,
                              ir_add(builder, end, ir_index(builder, -shorter * (tile.rows - 1))), tile);
    IrValue *left = ir_subtract(builder, end, next);
    tile.rows = shorter ? tile.rows - 1 : ir_is_constant(left) ? (int)left->integer : 1;
    if (tile.rows)
        run_tiles(rewriter, &survey, next, end, tile);
    return true;
}

void tile_function(IrModule *module, IrFunction *function)
{
    ir_rewrite_function(module, function, tile_loop, NULL);
}
