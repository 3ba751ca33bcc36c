/* Each form's cost is estimated in multiply-adds for one element of C and one step of k. The constants
 * were fitted to timings of both forms over a grid of sizes. */
#include "passes/matmul_form.h"

enum {
    ASSUMED_SIZE = 512,
    TRANSPOSE_COST = 8, /* of packing one element across its layout */
    LANE_SUM_STEPS = 8, /* adding up a dot product's lanes takes as long as this many vector steps */
};

static double size_or_assumed(int64_t size)
{
    return size == MATMUL_UNKNOWN_SIZE ? ASSUMED_SIZE : (double)size;
}

/* Rows of C are padded to whole vectors, and a tile of one vector cannot keep the multipliers busy. */
static double padding_cost(int64_t n, int64_t lanes)
{
    if (n == MATMUL_UNKNOWN_SIZE)
        return 1;
    double padded = n <= lanes ? 1.3 * (double)lanes : (double)n + (double)((lanes - n % lanes) % lanes);
    return padded / (double)n;
}

MatmulForm matmul_form_choose(int64_t lanes, int64_t m, int64_t n, int64_t k, MatmulLayout left,
                              MatmulLayout right)
{
    if (m == 0 || n == 0 || k == 0)
        return MATMUL_OUTER;
    double pack_left = TRANSPOSE_COST / size_or_assumed(n);
    double pack_right = TRANSPOSE_COST / size_or_assumed(m);

    double outer = padding_cost(n, lanes) + (right == MATMUL_ROW_MAJOR ? 0 : pack_right);
    if (n == 1) /* the runtime turns a column of results into a row */
        outer = padding_cost(m, lanes) + (left == MATMUL_COLUMN_MAJOR ? 0 : pack_left);

    double inner = 1.05 + (double)(LANE_SUM_STEPS * lanes) / size_or_assumed(k);
    inner += left == MATMUL_ROW_MAJOR ? 0 : pack_left;
    inner += right == MATMUL_COLUMN_MAJOR || n == 1 ? 0 : pack_right;
    return inner < outer ? MATMUL_INNER : MATMUL_OUTER;
}
