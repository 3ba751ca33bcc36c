#include "kernels/matmul_plan.h"

#include <stdlib.h>

#include "kernels/machine.h"
#include "process/threads.h"

enum {
    PAGE_BYTES = 4096,
    LEVEL1_BYTES = 32 << 10,
    NEAR_BYTES = 1 << 20,   /* an operand this small is probably in the second-level cache */
    CACHED_BYTES = 8 << 20, /* and this small, in the third */
    BLOCK_ROWS = 24,        /* a whole number of strips in either form */
    BLOCK_COLUMNS = 256,
    STREAMS = 8,
    BLOCK_WORK = 1 << 16,           /* multiply-adds beside which a call of the epilogue costs nothing */
    TASK_WORK = 1 << 18,            /* multiply-adds that are worth handing to another thread */
    TASKS_PER_THREAD = 4,           /* where it is free, so that a slow thread can be helped */
    SCRATCH_RESULT_BYTES = 1 << 20, /* how much of an absent C a task may hold */
};

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : matmul_least(value, most);
}

/* The size of equal pieces no larger than about `limit`, as a multiple of `unit`. */
static int64_t even_piece(int64_t size, int64_t limit, int64_t unit)
{
    return matmul_round_up(size <= limit ? size : matmul_pieces(size, matmul_pieces(size, limit)), unit);
}

static void swap(int64_t *x, int64_t *y)
{
    int64_t old = *x;
    *x = *y;
    *y = old;
}

/* The outer form wants a vector result to be a row, and the inner form wants a column. */
static bool transpose_vector(FaberMatmul *product)
{
    bool wanted = product->form == FABER_MATMUL_OUTER
                      ? product->n == 1 && product->m > 1 && (!product->c || product->c_row_stride == 1)
                      : product->m == 1 && product->n > 1;
    if (!wanted)
        return false;
    const void *a = product->a;
    product->a = product->b;
    product->b = a;
    swap(&product->m, &product->n);
    swap(&product->a_row_stride, &product->b_column_stride);
    swap(&product->a_column_stride, &product->b_row_stride);
    for (int axis = 0; axis < product->batch_rank; axis++)
        swap(&product->batch[axis].a_stride, &product->batch[axis].b_stride);
    product->c_row_stride = 1;
    return true;
}

/* Returns how many columns a task may have. */
static int64_t plan_outer(MatmulPlan *plan, int64_t cache_elements)
{
    const FaberMatmul *product = &plan->product;
    const int64_t size = plan->tiles->element_size;
    const int64_t b_row_bytes = llabs(product->b_row_stride) * size;
    const bool b_row_major = product->b_column_stride == 1;
    const double b_bytes = (double)product->k * (double)product->n * (double)size;

    /* With few rows the time goes in fetching B, which is quickest as a few long streams. */
    bool waits = product->m <= 2 ? b_bytes > NEAR_BYTES : product->m <= OUTER_ROWS && b_bytes > CACHED_BYTES;
    if (waits && b_row_major && product->n * size > 256) {
        plan->depth = matmul_least(product->k, STREAMS);
        if (b_row_bytes < 2 * PAGE_BYTES) /* neighbouring rows would not be streams of their own */
            plan->spread = product->k / STREAMS;
        plan->block_columns = BLOCK_COLUMNS;
        return 2 * LEVEL1_BYTES / size / product->m;
    }

    /* A column-major strip takes a cache line for each step of k, and a stride with a large power
     * of two in it leaves those lines few of the cache's sets. */
    int64_t step_bytes = llabs(product->a_column_stride) * size;
    step_bytes = matmul_least(step_bytes, clamp(step_bytes & -step_bytes, 64, PAGE_BYTES));
    int64_t depth_limit = step_bytes > 64 ? 128 : clamp(cache_elements / product->n, 256, 512);
    plan->depth = even_piece(product->k, depth_limit, 1);
    if (plan->depth * step_bytes > LEVEL1_BYTES && product->n > 2 * plan->tiles->panel_columns)
        plan->a_access = MATMUL_PACK_FIRST;

    int64_t column_limit = cache_elements / clamp(plan->depth, 1, cache_elements);
    plan->block_columns =
        even_piece(product->n, matmul_least(column_limit, BLOCK_COLUMNS), plan->tiles->panel_columns);

    /* Packing on the way is free if B is near, but walks down its columns, which is slow if it is not. */
    bool on_read = b_bytes <= (product->m <= 8 * OUTER_ROWS ? CACHED_BYTES : NEAR_BYTES);
    if (!b_row_major)
        plan->b_access = MATMUL_PACK_FIRST;
    else if (product->m > OUTER_ROWS && plan->depth * b_row_bytes > LEVEL1_BYTES / 2)
        plan->b_access = on_read ? MATMUL_PACK_ON_READ : MATMUL_PACK_FIRST;
    return column_limit;
}

static int64_t plan_inner(MatmulPlan *plan, int64_t cache_elements)
{
    const FaberMatmul *product = &plan->product;
    const int64_t size = plan->tiles->element_size;
    if (product->a_column_stride != 1)
        plan->a_access = MATMUL_PACK_FIRST;
    if (product->b_row_stride != 1)
        plan->b_access = MATMUL_PACK_FIRST;
    /* A strip of A has to stay in the first-level cache only if it is read many times. */
    bool streams =
        (product->n <= INNER_ROWS || product->m <= INNER_ROWS) && plan->a_access == MATMUL_IN_PLACE;
    int64_t depth_limit = (streams ? 32768 : 4096) / size;
    plan->depth = even_piece(product->k, depth_limit, plan->tiles->lanes);
    int64_t column_limit = cache_elements / clamp(plan->depth, 1, cache_elements);
    plan->block_columns = clamp(column_limit / 12, 1, BLOCK_COLUMNS / 12) * 12;
    return column_limit;
}

/* Tasks that share columns each pack the same part of B, so rows are split last, and sparingly. */
static void plan_tasks(MatmulPlan *plan, int64_t column_limit, int64_t threads)
{
    const FaberMatmul *product = &plan->product;
    plan->matrix_tasks = plan->row_tasks = plan->column_tasks = 1;
    if (plan->column_blocks > 1) {
        int64_t blocks_in_task = clamp(column_limit / plan->block_columns, 1, plan->column_blocks);
        plan->column_tasks = matmul_pieces(plan->column_blocks, blocks_in_task);
    }
    if (!product->c && product->k > plan->depth) {
        int64_t columns = matmul_pieces(plan->column_blocks, plan->column_tasks) * plan->block_columns;
        int64_t rows = SCRATCH_RESULT_BYTES / plan->tiles->element_size / columns;
        plan->row_tasks = matmul_least(matmul_pieces(product->m, rows + 1), plan->row_blocks);
    }

    /* Fetching and storing elements is work too, and all of it in a thin product. */
    double m = (double)product->m;
    double n = (double)product->n;
    double k = (double)product->k;
    double work = (double)plan->matrix_count * (m * n * k + 4 * (m * k + k * n + m * n) + 1024);
    double worthwhile = work * plan->tiles->element_size / 4 / TASK_WORK;
    if (worthwhile < 2)
        return;
    if (threads == 0)
        threads = faber_thread_count();
    int64_t wanted = threads == 1 ? 1 : threads * TASKS_PER_THREAD;
    if (worthwhile < (double)wanted)
        wanted = (int64_t)worthwhile;
    threads = matmul_least(threads, wanted);
    wanted -= wanted % threads;

    plan->matrix_tasks = matmul_least(plan->matrix_count, wanted);
    if (plan->matrix_tasks * plan->row_tasks * plan->column_tasks >= wanted)
        return;
    int64_t others = plan->matrix_tasks * plan->row_tasks;
    while (plan->column_tasks < plan->column_blocks && others * plan->column_tasks % threads != 0)
        plan->column_tasks++;
    others = plan->matrix_tasks * plan->column_tasks;
    if (plan->b_access == MATMUL_IN_PLACE)
        plan->row_tasks = clamp(matmul_pieces(wanted, others), plan->row_tasks, plan->row_blocks);
    while (plan->row_tasks < plan->row_blocks && others * plan->row_tasks % threads != 0)
        plan->row_tasks++;
}

bool faber_matmul_plan(MatmulPlan *plan, const FaberMatmul *given, const FaberTiles *tiles, int threads)
{
    plan->matrix_count = 1;
    for (int axis = 0; axis < given->batch_rank; axis++)
        plan->matrix_count *= given->batch[axis].size;
    if (given->m == 0 || given->n == 0 || plan->matrix_count == 0)
        return false;

    FaberMatmul *product = &plan->product;
    *product = *given;
    plan->tiles = tiles;
    plan->transposed = transpose_vector(product);
    if (!product->c)
        product->beta = 0;
    if (product->n == 1) /* B is then row-major for the outer form, and column-major for the inner */
        product->b_column_stride = product->form == FABER_MATMUL_OUTER ? 1 : 0;
    if (product->k == 0) {
        product->alpha = 1;             /* an empty sum is 0 whatever scales it */
        product->a = product->b = plan; /* never read, but they take part in arithmetic and may be NULL */
    }

    int64_t cache_bytes = clamp(faber_machine()->level2_bytes / 2, 128 << 10, 512 << 10);
    int64_t cache_elements = tiles->element_size == 4 ? cache_bytes / 4 : cache_bytes / 8;
    plan->spread = 1;
    plan->a_access = plan->b_access = MATMUL_IN_PLACE;
    int64_t column_limit = product->form == FABER_MATMUL_OUTER ? plan_outer(plan, cache_elements)
                                                               : plan_inner(plan, cache_elements);

    int64_t row_work =
        matmul_least(product->n, plan->block_columns) * (matmul_least(product->k, BLOCK_WORK) + 16);
    plan->block_rows = BLOCK_ROWS;
    while (plan->block_rows < product->m && plan->block_rows * row_work < BLOCK_WORK)
        plan->block_rows *= 2;
    plan->row_blocks = matmul_pieces(product->m - plan->block_rows / 2, plan->block_rows);
    plan->column_blocks = matmul_pieces(product->n, plan->block_columns);
    plan_tasks(plan, column_limit, threads);
    return true;
}
