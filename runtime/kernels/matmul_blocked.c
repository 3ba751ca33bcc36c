/* The loops around the register tiles, for any element type: they follow a MatmulPlan, pack what it
 * says to pack, and hand each finished block to the epilogue. */
#include <stdatomic.h>
#include <stddef.h>

#include "kernels/matmul_plan.h"
#include "kernels/scratch.h"
#include "process/threads.h"

typedef struct {
    int64_t first, end;
} Range;

typedef struct {
    MatmulPlan plan;
    atomic_bool lacks_memory;
} Job;

/* One task's part of one matrix. */
typedef struct {
    const MatmulPlan *plan;
    Range row_blocks, columns;
    int64_t matrix;
    const char *a, *b; /* the matrix's first elements */
    char *c;
    char *packed_a, *packed_b, *result; /* scratch; the last stands in for an absent C */
    FaberStrip strip;
} Task;

static Range share_of(int64_t total, int64_t parts, int64_t part)
{
    if (parts == 1)
        return (Range){0, total};
    int64_t first = total / parts * part + matmul_least(part, total % parts);
    return (Range){first, first + total / parts + (part < total % parts)};
}

static Range rows_of_block(const MatmulPlan *plan, int64_t block)
{
    int64_t first = block * plan->block_rows;
    return (Range){first, block + 1 == plan->row_blocks ? plan->product.m : first + plan->block_rows};
}

/* A strip of under four rows cannot keep the multipliers busy, so the last two share their rows. */
static int64_t outer_strip_rows(int64_t left)
{
    return left <= OUTER_ROWS ? left : left < OUTER_ROWS + 4 ? (left + 1) / 2 : OUTER_ROWS;
}

static void use_packed_panels(Task *task)
{
    FaberStrip *strip = &task->strip;
    strip->b = task->packed_b;
    strip->b_stride = task->plan->tiles->panel_columns;
    strip->b_panel_stride = strip->b_stride * strip->depth;
    strip->b_copy = NULL;
}

static void prepare_outer_b(Task *task, FaberBlock slice)
{
    const MatmulPlan *plan = task->plan;
    const FaberTiles *tiles = plan->tiles;
    FaberStrip *strip = &task->strip;
    const char *first = slice.data;
    const int64_t column_bytes = slice.column_stride * tiles->element_size;
    const int64_t packed_column_bytes = slice.rows * tiles->element_size;
    const int64_t edge = slice.columns & (tiles->panel_columns - 1);
    const int64_t whole = slice.columns - edge;

    if (plan->b_access == MATMUL_PACK_FIRST) {
        slice.columns = whole;
        tiles->pack_panels(&slice, task->packed_b);
        use_packed_panels(task);
    } else {
        strip->b = first;
        strip->b_stride = slice.row_stride;
        strip->b_panel_stride = tiles->panel_columns;
        strip->b_copy = plan->b_access == MATMUL_PACK_ON_READ ? task->packed_b : NULL;
    }
    if (edge == 0)
        return;
    slice.data = first + whole * column_bytes;
    slice.columns = edge;
    int64_t padded = matmul_round_up(edge, tiles->lanes);
    if (plan->b_access == MATMUL_IN_PLACE && padded == edge) {
        strip->b_edge = slice.data;
        strip->b_edge_stride = slice.row_stride;
        return;
    }
    char *packed = task->packed_b + (plan->b_access == MATMUL_IN_PLACE ? 0 : whole * packed_column_bytes);
    tiles->pack(&slice, packed, padded);
    strip->b_edge = packed;
    strip->b_edge_stride = padded;
}

static void run_outer_block(Task *task, FaberBlock a)
{
    const FaberTiles *tiles = task->plan->tiles;
    FaberStrip *strip = &task->strip;
    const bool packs = task->plan->a_access == MATMUL_PACK_FIRST;
    strip->a_ahead = a.column_stride == 1 ? OUTER_ROWS * a.row_stride : 0;
    strip->a_row_stride = packs ? 1 : a.row_stride;
    strip->a_depth_stride = packs ? PACKED_ROWS : a.column_stride;
    for (int64_t left = a.rows; left > 0; left -= a.rows) {
        strip->rows = a.rows = outer_strip_rows(left);
        if (packs)
            tiles->pack_strip(&a, task->packed_a);
        strip->a = packs ? task->packed_a : a.data;
        if (a.rows < OUTER_ROWS)
            strip->b_copy = NULL;
        tiles->outer(strip);
        if (strip->b_copy)
            use_packed_panels(task);
        a.data = (const char *)a.data + a.rows * a.row_stride * tiles->element_size;
        strip->c = (char *)strip->c + a.rows * strip->c_row_stride * tiles->element_size;
    }
}

static void prepare_inner_b(Task *task, FaberBlock slice)
{
    FaberStrip *strip = &task->strip;
    strip->b = slice.data;
    strip->b_stride = slice.column_stride;
    if (task->plan->b_access == MATMUL_PACK_FIRST) {
        FaberBlock transposed = {slice.data, slice.columns, slice.rows, slice.column_stride,
                                 slice.row_stride};
        strip->b = task->packed_b;
        strip->b_stride = task->plan->depth;
        task->plan->tiles->pack(&transposed, task->packed_b, strip->b_stride);
    }
}

static void run_inner_block(Task *task, FaberBlock a)
{
    const FaberTiles *tiles = task->plan->tiles;
    FaberStrip *strip = &task->strip;
    if (task->plan->a_access == MATMUL_PACK_FIRST) {
        tiles->pack(&a, task->packed_a, task->plan->depth);
        a.data = task->packed_a;
        a.row_stride = task->plan->depth;
    }
    /* Strip i takes rows i, i + count, ...: each of its rows then goes on where the last strip's
     * ended, which the processor's prefetcher follows however short they are. */
    const int64_t count = a.rows / INNER_ROWS;
    const int64_t c_row_stride = strip->c_row_stride;
    char *c = strip->c;
    for (int64_t i = 0; i < count + (a.rows % INNER_ROWS != 0); i++) {
        int64_t row = i < count ? i : count * INNER_ROWS;
        int64_t gap = i < count ? count : 1;
        strip->rows = i < count ? INNER_ROWS : a.rows - row;
        strip->a = (const char *)a.data + row * a.row_stride * tiles->element_size;
        strip->a_row_stride = gap * a.row_stride;
        strip->c = c + row * c_row_stride * tiles->element_size;
        strip->c_row_stride = gap * c_row_stride;
        tiles->inner(strip);
    }
    strip->c_row_stride = c_row_stride;
}

static void run_epilogue(const Task *task, Range rows, const char *result)
{
    const MatmulPlan *plan = task->plan;
    const FaberMatmul *product = &plan->product;
    const int64_t height = rows.end - rows.first;
    for (int64_t column = task->columns.first; column < task->columns.end; column += plan->block_columns) {
        int64_t width = matmul_least(plan->block_columns, task->columns.end - column);
        if (plan->transposed) /* a contiguous vector, whichever way it lies */
            product->epilogue(product->context, task->matrix, column, width, rows.first, height, result, 1);
        else
            product->epilogue(product->context, task->matrix, rows.first, height, column, width, result,
                              task->strip.c_row_stride);
        result += width * plan->tiles->element_size;
    }
}

/* Where the sums of a row of blocks are kept. Without C, only unfinished ones need a place each. */
static char *result_of(const Task *task, int64_t row)
{
    const MatmulPlan *plan = task->plan;
    const int64_t size = plan->tiles->element_size;
    if (task->c)
        return task->c + (row * task->strip.c_row_stride + task->columns.first) * size;
    if (plan->product.k <= plan->depth)
        return task->result;
    return task->result + (row - task->row_blocks.first * plan->block_rows) * task->strip.c_row_stride * size;
}

static void run_matrix(Task *task)
{
    const MatmulPlan *plan = task->plan;
    const FaberMatmul *product = &plan->product;
    const int64_t size = plan->tiles->element_size;
    const bool outer = product->form == FABER_MATMUL_OUTER;
    FaberStrip *strip = &task->strip;
    /* There is one slice even if k is 0, to scale C. */
    for (int64_t slice = 0, done = 0; slice == 0 || done < product->k; slice++, done += strip->depth) {
        strip->depth = matmul_least(plan->depth, product->k - done);
        strip->beta = done == 0 ? product->beta : 1;
        bool spread = plan->spread > 1 && strip->depth == plan->depth;
        int64_t first = spread ? slice : done;
        int64_t gap = spread ? plan->spread : 1;
        FaberBlock b = {
            task->b + (first * product->b_row_stride + task->columns.first * product->b_column_stride) * size,
            strip->depth, strip->columns, gap * product->b_row_stride, product->b_column_stride};
        (outer ? prepare_outer_b : prepare_inner_b)(task, b);
        for (int64_t block = task->row_blocks.first; block < task->row_blocks.end; block++) {
            Range rows = rows_of_block(plan, block);
            FaberBlock a = {
                task->a + (rows.first * product->a_row_stride + first * product->a_column_stride) * size,
                rows.end - rows.first, strip->depth, product->a_row_stride, gap * product->a_column_stride};
            char *result = result_of(task, rows.first);
            strip->c = result;
            (outer ? run_outer_block : run_inner_block)(task, a);
            if (product->epilogue && done + strip->depth == product->k)
                run_epilogue(task, rows, result);
        }
    }
}

static void select_matrix(Task *task, int64_t matrix)
{
    const FaberMatmul *product = &task->plan->product;
    int64_t a = 0;
    int64_t b = 0;
    int64_t c = 0;
    task->matrix = matrix;
    for (int i = product->batch_rank - 1; i >= 0; i--) {
        const FaberMatmulAxis *axis = &product->batch[i];
        int64_t index = i == 0 ? matrix : matrix % axis->size;
        matrix = i == 0 ? 0 : matrix / axis->size;
        a += index * axis->a_stride;
        b += index * axis->b_stride;
        c += index * axis->c_stride;
    }
    const int64_t size = task->plan->tiles->element_size;
    task->a = (const char *)product->a + a * size;
    task->b = (const char *)product->b + b * size;
    task->c = product->c ? (char *)product->c + c * size : NULL;
}

static bool claim_scratch(Task *task)
{
    const MatmulPlan *plan = task->plan;
    const FaberMatmul *product = &plan->product;
    const FaberTiles *tiles = plan->tiles;
    const int64_t tallest_block = plan->block_rows * 3 / 2;
    const int64_t columns = matmul_round_up(task->strip.columns, tiles->lanes);

    int64_t a_rows = product->form == FABER_MATMUL_OUTER ? PACKED_ROWS : tallest_block;
    int64_t a_count = plan->a_access == MATMUL_IN_PLACE ? 0 : a_rows * plan->depth;
    int64_t b_count = (plan->b_access == MATMUL_IN_PLACE ? tiles->panel_columns : columns) * plan->depth;
    int64_t result_count = 0;
    task->strip.c_row_stride = product->c_row_stride;
    if (!product->c) {
        int64_t earlier_blocks =
            product->k > plan->depth ? task->row_blocks.end - task->row_blocks.first - 1 : 0;
        task->strip.c_row_stride = task->strip.columns;
        result_count = (earlier_blocks * plan->block_rows + tallest_block) * task->strip.columns;
    }
    int64_t a_bytes = matmul_round_up(a_count * tiles->element_size, 64);
    int64_t b_bytes = matmul_round_up(b_count * tiles->element_size, 64);
    task->packed_b =
        faber_scratch(FABER_SCRATCH_TASK, (size_t)(b_bytes + a_bytes + result_count * tiles->element_size));
    if (!task->packed_b)
        return false;
    task->packed_a = task->packed_b + b_bytes;
    task->result = task->packed_a + a_bytes;
    return true;
}

static void run_task(void *context, int64_t number)
{
    Job *job = context;
    const MatmulPlan *plan = &job->plan;
    Task task;
    task.plan = plan;
    task.row_blocks = share_of(plan->row_blocks, plan->row_tasks, number % plan->row_tasks);
    number /= plan->row_tasks;
    Range blocks = share_of(plan->column_blocks, plan->column_tasks, number % plan->column_tasks);
    task.columns = (Range){blocks.first * plan->block_columns,
                           matmul_least(blocks.end * plan->block_columns, plan->product.n)};
    task.strip.columns = task.columns.end - task.columns.first;
    task.strip.alpha = plan->product.alpha;
    if (!claim_scratch(&task)) {
        atomic_store(&job->lacks_memory, true);
        return;
    }

    Range matrices = share_of(plan->matrix_count, plan->matrix_tasks, number / plan->column_tasks);
    for (int64_t matrix = matrices.first; matrix < matrices.end; matrix++) {
        select_matrix(&task, matrix);
        run_matrix(&task);
    }
}

bool faber_matmul_blocked(const FaberMatmul *product, const FaberTiles *tiles, int threads)
{
    Job job;
    atomic_init(&job.lacks_memory, false);
    if (faber_matmul_plan(&job.plan, product, tiles, threads))
        faber_parallel(run_task, &job, job.plan.matrix_tasks * job.plan.row_tasks * job.plan.column_tasks);
    return !atomic_load(&job.lacks_memory);
}
