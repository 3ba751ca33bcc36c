/* The matrix product against a triple loop, for every instruction set that this processor has. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "kernels/machine.h"
#include "kernels/matmul_plan.h"
#include "process/threads.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum { ROW_MAJOR, COLUMN_MAJOR, GAPPED, REVERSED, BROADCAST, LAYOUT_COUNT } Layout;
typedef enum { PLAIN, EPILOGUE, EPILOGUE_ONLY, OUTPUT_COUNT } Output;

typedef struct {
    int64_t m, n, k;
    Layout left, right;
    FaberMatmulForm form;
    double alpha, beta;
    Output output;
    int64_t c_padding;
    int64_t outer_batch, inner_batch; /* A is broadcast over the first, B over the second; 0 for none */
    bool fractions;                   /* inexact data, for comparing bits between runs */
} Case;

/* Memory that ends at an inaccessible page, so that reading one element too many is caught. */
typedef struct {
    char *mapping, *data;
    size_t mapped;
} Array;

typedef struct {
    const Case *test;
    int element_size;
    double *values;
    int64_t *corners; /* for each element, the sum over its visits of 2^40 + where the block starts */
} Seen;

static const FaberTiles *all_tiles[6];
static size_t tiles_count;
static uint64_t random_state;

static int64_t random_below(int64_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(random_state >> 33) % limit;
}

static double get(const void *data, int element_size, int64_t index)
{
    return element_size == 4 ? ((const float *)data)[index] : ((const double *)data)[index];
}

static void set(void *data, int element_size, int64_t index, double value)
{
    if (element_size == 4)
        ((float *)data)[index] = (float)value;
    else
        ((double *)data)[index] = value;
}

static Array array_create(int64_t count, int element_size, bool fractions)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = (size_t)count * element_size;
    Array array = {.mapped = (bytes / page + 2) * page};
    array.mapping = mmap(NULL, array.mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(array.mapping != MAP_FAILED);
    assert_int_equal(mprotect(array.mapping + array.mapped - page, page, PROT_NONE), 0);
    array.data = array.mapping + array.mapped - page - bytes;
    for (int64_t i = 0; i < count; i++)
        set(array.data, element_size, i,
            fractions ? (double)random_below(2001) / 997 - 1 : (double)random_below(7) - 3);
    return array;
}

/* Returns the offset of the first element; one matrix takes `*extent` elements. */
static int64_t lay_out(Layout layout, int64_t rows, int64_t columns, int64_t *row_stride,
                       int64_t *column_stride, int64_t *extent)
{
    const int64_t strides[LAYOUT_COUNT][2] = {
        {columns, 1}, {1, rows}, {2 * columns + 3, 2}, {-columns, -1}, {0, 1}};
    *row_stride = strides[layout][0];
    *column_stride = strides[layout][1];
    *extent = 1 + (rows - 1) * llabs(*row_stride) + (columns - 1) * llabs(*column_stride);
    if (rows == 0 || columns == 0)
        *extent = 0;
    return layout == REVERSED && *extent > 0 ? *extent - 1 : 0;
}

static void record_block(void *context, int64_t batch, int64_t row, int64_t rows, int64_t column,
                         int64_t columns, const void *block, int64_t block_row_stride)
{
    Seen *seen = context;
    int64_t corner = (batch * seen->test->m + row) * seen->test->n + column;
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j++) {
            int64_t index = corner + i * seen->test->n + j;
            seen->values[index] = get(block, seen->element_size, i * block_row_stride + j);
            seen->corners[index] += (INT64_C(1) << 40) + corner;
        }
    }
}

static double dot(const FaberMatmul *product, int size, int64_t a, int64_t b)
{
    double sum = 0;
    for (int64_t step = 0; step < product->k;
         step++, a += product->a_column_stride, b += product->b_row_stride)
        sum += size == 4 ? ((const float *)product->a)[a] * ((const float *)product->b)[b]
                         : ((const double *)product->a)[a] * ((const double *)product->b)[b];
    return sum;
}

static uint64_t mix(uint64_t hash, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (hash ^ bits ^ (hash >> 29)) * 1099511628211U;
}

/* Checks every element, unless the data is inexact. Returns a hash of the results and the blocks. */
static uint64_t run_case(const Case *test, const FaberTiles *tiles)
{
    const int size = tiles->element_size;
    const int64_t outer = test->outer_batch ? test->outer_batch : 1;
    const int64_t inner = test->inner_batch ? test->inner_batch : 1;
    const int64_t stride = test->n + test->c_padding;
    const int64_t c_count = outer * inner * test->m * stride;
    const int64_t count = outer * inner * test->m * test->n;
    FaberMatmul product = {.m = test->m,
                           .n = test->n,
                           .k = test->k,
                           .alpha = test->alpha,
                           .beta = test->beta,
                           .c_row_stride = stride,
                           .form = test->form};
    int64_t a_extent;
    int64_t b_extent;
    int64_t a_first =
        lay_out(test->left, test->m, test->k, &product.a_row_stride, &product.a_column_stride, &a_extent);
    int64_t b_first =
        lay_out(test->right, test->k, test->n, &product.b_row_stride, &product.b_column_stride, &b_extent);
    Array a = array_create(inner * a_extent, size, test->fractions);
    Array b = array_create(outer * b_extent, size, test->fractions);
    Array c = array_create(c_count, size, test->fractions);
    Array before = array_create(c_count, size, false);
    for (int64_t i = 0; test->beta == 0 && i < c_count; i++)
        set(c.data, size, i, NAN);
    memcpy(before.data, c.data, (size_t)c_count * size);
    Seen seen = {test, size, calloc(count + 1, sizeof(double)), calloc(count + 1, sizeof(int64_t))};

    product.a = a.data + a_first * size;
    product.b = b.data + b_first * size;
    product.c = test->output == EPILOGUE_ONLY ? NULL : c.data;
    product.batch_rank = test->outer_batch ? 2 : 0;
    product.batch[0] = (FaberMatmulAxis){outer, 0, b_extent, inner * test->m * stride};
    product.batch[1] = (FaberMatmulAxis){inner, a_extent, 0, test->m * stride};
    product.epilogue = test->output == PLAIN ? NULL : record_block;
    product.context = &seen;
    faber_matmul_with(&product, tiles);

    uint64_t hash = 0;
    for (int64_t at = 0; at < c_count; at++) {
        int64_t j = at % stride;
        int64_t i = at / stride % test->m;
        int64_t matrix = at / stride / test->m;
        if (j >= test->n || !product.c)
            assert_true(memcmp(c.data + at * size, before.data + at * size, size) == 0);
        if (j >= test->n)
            continue;
        int64_t index = at / stride * test->n + j;
        double found = product.c ? get(c.data, size, at) : seen.values[index];
        if (product.epilogue)
            assert_true(seen.corners[index] >> 40 == 1 && seen.values[index] == found);
        hash = mix(mix(hash, found), (double)seen.corners[index]);
        if (test->fractions)
            continue;
        double wanted =
            test->alpha * dot(&product, size, matrix % inner * a_extent + i * product.a_row_stride,
                              matrix / inner * b_extent + j * product.b_column_stride);
        if (test->beta != 0 && product.c)
            wanted += test->beta * get(before.data, size, at);
        if (found != wanted)
            fail_msg(
                "%d x %d x %d, layouts %d %d, form %d, output %d, %d lanes of %d: (%d, %d) is %g, not %g",
                (int)test->m, (int)test->n, (int)test->k, test->left, test->right, test->form, test->output,
                tiles->lanes, size, (int)i, (int)j, found, wanted);
    }
    free(seen.values);
    free(seen.corners);
    const Array arrays[] = {a, b, c, before};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        munmap(arrays[i].mapping, arrays[i].mapped);
    return hash;
}

/* Picks all but the sizes. */
static Case random_case(int64_t m, int64_t n, int64_t k)
{
    const double scales[] = {0, 1, -0.5, 2};
    Case test = {.m = m, .n = n, .k = k};
    test.left = random_below(random_below(2) ? 2 : LAYOUT_COUNT);
    test.right = random_below(random_below(2) ? 2 : LAYOUT_COUNT);
    test.form = random_below(2);
    test.alpha = scales[1 + random_below(3)];
    test.beta = scales[random_below(4)];
    test.output = random_below(OUTPUT_COUNT);
    test.c_padding = random_below(2) * 3;
    return test;
}

static void odd_sizes_in_every_transposition(void **state)
{
    (void)state;
    const int64_t sizes[] = {1, 7, 17, 63, 65, 257};
    for (int shape = 0; shape < 6 * 6 * 6; shape++) {
        for (int transposes = 0; transposes < 4; transposes++) {
            Case test = random_case(sizes[shape % 6], sizes[shape / 6 % 6], sizes[shape / 36]);
            test.left = transposes % 2;
            test.right = transposes / 2;
            run_case(&test, all_tiles[random_below((int64_t)tiles_count)]);
        }
    }
}

static void every_shape_of_tile(void **state)
{
    (void)state;
    for (size_t i = 0; i < tiles_count; i++) {
        for (int64_t m = 0; m <= 14; m++) {
            for (int64_t n = 0; n <= 2 * all_tiles[i]->panel_columns + 1; n++) {
                Case test = random_case(m, n, random_below(36));
                run_case(&test, all_tiles[i]);
                test.form = !test.form;
                run_case(&test, all_tiles[i]);
            }
        }
    }
}

static void batches_broadcast(void **state)
{
    (void)state;
    for (size_t i = 0; i < 60 * tiles_count; i++) {
        const int64_t limit = i % 5 ? 4 : 70;
        Case test = random_case(1 + random_below(limit), 1 + random_below(limit), random_below(50));
        test.outer_batch = 1 + random_below(4);
        test.inner_batch = 1 + random_below(5);
        run_case(&test, all_tiles[i % tiles_count]);
    }
}

/* Between them these reach every way that the plan has of slicing, packing and sharing out. */
static const int64_t large_shapes[][3] = {
    {100, 128, 784},  {130, 530, 300}, {1, 1100, 2003}, {3, 4100, 515}, {11, 300, 2050},
    {13, 1030, 1024}, {2100, 1, 700},  {1, 1, 70001},   {5, 2, 20000},  {1024, 140, 130},
    {1500, 10, 100},  {1200, 260, 7},  {5, 2100, 1030}, {30, 50, 4500},
};

static void large_products(void **state)
{
    (void)state;
    for (size_t shape = 0; shape < COUNT_OF(large_shapes); shape++) {
        for (int variant = 0; variant < 8; variant++) {
            const int64_t *sizes = large_shapes[shape];
            Case test = random_case(sizes[0], sizes[1], sizes[2]);
            test.left = variant % 2;
            test.right = variant / 2 % 2;
            test.form = variant / 4;
            run_case(&test, all_tiles[random_below((int64_t)tiles_count)]);
        }
    }
}

static void bits_and_blocks_do_not_depend_on_threads(void **state)
{
    (void)state;
    const int thread_counts[] = {1, 2, 3, 7, 16};
    for (size_t i = 0; i < 3 * COUNT_OF(large_shapes); i++) {
        const int64_t *sizes = large_shapes[i / 3];
        Case test = random_case(sizes[0], sizes[1], sizes[2]);
        test.fractions = true;
        test.alpha = -0.1;
        test.beta = 0.7;
        test.output = i % 3;
        test.outer_batch = test.inner_batch = i < 3 ? 3 : 0;
        const FaberTiles *tiles = all_tiles[random_below((int64_t)tiles_count)];
        uint64_t first = 0;
        for (size_t j = 0; j < COUNT_OF(thread_counts); j++) {
            faber_set_thread_count(thread_counts[j]);
            random_state = i;
            uint64_t hash = run_case(&test, tiles);
            first = j == 0 ? hash : first;
            assert_true(hash == first);
        }
    }
    faber_set_thread_count(0);
}

static void zeros_are_not_skipped(void **state)
{
    (void)state;
    for (int form = 0; form < 2; form++) {
        float c = 0;
        faber_matmul_f32(&(FaberMatmul){.m = 1,
                                        .n = 1,
                                        .k = 2,
                                        .alpha = 1,
                                        .a = (float[]){0, 1},
                                        .a_column_stride = 1,
                                        .b = (float[]){INFINITY, 1},
                                        .b_row_stride = 1,
                                        .c = &c,
                                        .form = form});
        assert_true(isnan(c));
    }
}

static void empty_products_need_no_operands(void **state)
{
    (void)state;
    for (int form = 0; form < 2; form++) {
        double c[4] = {1, 2, 3, 4};
        FaberMatmul product = {
            .m = 2, .n = 2, .alpha = INFINITY, .beta = 1, .c = c, .c_row_stride = 2, .form = form};
        faber_matmul_f64(&product);
        product.beta = 0;
        product.batch_rank = 1; /* of size 0 */
        faber_matmul_f64(&product);
        assert_true(c[0] == 1 && c[1] == 2 && c[2] == 3 && c[3] == 4);
    }
}

/* Only the pages that are touched take memory. */
static void offsets_beyond_32_bits(void **state)
{
    (void)state;
    const int64_t stride = (INT64_C(1) << 31) + 16;
    const size_t bytes = (size_t)(2 * stride + 16) * sizeof(float);
    float *far =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (far == MAP_FAILED)
        skip();
    for (int i = 0; i < 9; i++)
        far[i / 3 * stride + i % 3] = (float)i;
    for (int form = 0; form < 2; form++) {
        faber_matmul_f32(&(FaberMatmul){.m = 3,
                                        .n = 3,
                                        .k = 3,
                                        .alpha = 1,
                                        .a = far,
                                        .a_row_stride = stride,
                                        .a_column_stride = 1,
                                        .b = far,
                                        .b_row_stride = stride,
                                        .b_column_stride = 1,
                                        .c = far + 8,
                                        .c_row_stride = stride,
                                        .form = form});
        assert_true(far[8] == 15 && far[stride + 9] == 54 && far[2 * stride + 10] == 111);
        far[2 * stride + 10] = 0;
    }
    munmap(far, bytes);
}

int main(void)
{
    for (const FaberMachine *machine = faber_machine(); machine; machine = machine->lesser) {
        all_tiles[tiles_count++] = machine->f32;
        all_tiles[tiles_count++] = machine->f64;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(odd_sizes_in_every_transposition),
        cmocka_unit_test(every_shape_of_tile),
        cmocka_unit_test(batches_broadcast),
        cmocka_unit_test(large_products),
        cmocka_unit_test(bits_and_blocks_do_not_depend_on_threads),
        cmocka_unit_test(zeros_are_not_skipped),
        cmocka_unit_test(empty_products_need_no_operands),
        cmocka_unit_test(offsets_beyond_32_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
