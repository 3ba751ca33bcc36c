#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "values/sort.h"

enum { MOST = 1000 };

static void argsort(FaberElement element, const void *values, int64_t count, int64_t *order)
{
    void *workspace = test_malloc((size_t)faber_argsort_workspace_bytes(count));
    faber_argsort(element, values, count, order, workspace);
    test_free(workspace);
}

#define ASSERT_ORDER(element, values, ...) \
    do { \
        const int64_t wanted[] = {__VA_ARGS__}; \
        int64_t order[sizeof wanted / sizeof wanted[0]]; \
        argsort(element, values, sizeof wanted / sizeof wanted[0], order); \
        assert_memory_equal(order, wanted, sizeof wanted); \
    } while (0)

static void nans_come_last_and_zeros_tie(void **state)
{
    (void)state;
    const float singles[] = {NAN, 0.0F, -INFINITY, -NAN, -0.0F, INFINITY, -1e-45F, 2};
    const double doubles[] = {NAN, 0.0, -INFINITY, -NAN, -0.0, INFINITY, -5e-324, 2};
    ASSERT_ORDER(FABER_F32, singles, 2, 6, 1, 4, 7, 5, 0, 3);
    ASSERT_ORDER(FABER_F64, doubles, 2, 6, 1, 4, 7, 5, 0, 3);
}

static void integers_sort_over_their_whole_range(void **state)
{
    (void)state;
    ASSERT_ORDER(FABER_I64, ((int64_t[]){INT64_MAX, -1, INT64_MIN, 0}), 2, 1, 3, 0);
    ASSERT_ORDER(FABER_U64, ((uint64_t[]){UINT64_MAX, 1, UINT64_MAX - 1, 0}), 3, 1, 2, 0);
    ASSERT_ORDER(FABER_I8, ((int8_t[]){127, -128, 0, 127}), 1, 2, 0, 3);
    ASSERT_ORDER(FABER_U8, ((uint8_t[]){255, 128, 0}), 2, 1, 0);
    ASSERT_ORDER(FABER_BOOL, ((bool[]){true, false, true, false}), 1, 3, 0, 2);
}

static void long_rows_are_stable(void **state)
{
    (void)state;
    int32_t values[MOST];
    int64_t order[MOST];
    for (int i = 0; i < MOST; i++)
        values[i] = i * i % 37 - 18;
    for (int64_t count = 0; count <= MOST; count += 1 + count / 4) {
        argsort(FABER_I32, values, count, order);
        for (int64_t i = 1; i < count; i++) {
            int64_t before = order[i - 1];
            int64_t after = order[i];
            assert_in_range(after, 0, count - 1);
            assert_true(values[before] < values[after] ||
                        (values[before] == values[after] && before < after));
        }
    }
}

static void assert_ascending(const double *values, const int64_t *order, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        assert_in_range(order[i], 0, count - 1);
    for (int64_t i = 1; i < count; i++) {
        double before = values[order[i - 1]];
        double after = values[order[i]];
        bool ties = before == after || (isnan(before) && isnan(after));
        assert_true(ties ? order[i - 1] < order[i] : before < after || isnan(after));
    }
}

/* Clusters within clusters tie in their leading bits, at lengths on both sides of each change of method. */
static void close_floats_are_told_apart(void **state)
{
    (void)state;
    enum { LONGEST = 40000 };
    static const int64_t counts[] = {2, 7, 9, 63, 64, 65, 1000, 4095, 4096, LONGEST};
    static const double centres[] = {1, -1, 1e300, 0, -0.0, 1e-310, NAN, -NAN, INFINITY, -INFINITY};
    static double doubles[LONGEST];
    static float singles[LONGEST];
    static int64_t order[LONGEST];
    uint64_t seed = 1;
    for (size_t c = 0; c < sizeof counts / sizeof *counts; c++) {
        for (int kinds = 1; kinds <= 10; kinds++) {
            for (int64_t i = 0; i < counts[c]; i++) {
                seed = seed * 6364136223846793005U + 1442695040888963407U;
                double offset = ldexp((double)(seed >> 56), -(int)((seed >> 20) % 53));
                doubles[i] = centres[(seed >> 40) % (uint64_t)kinds] * (1 + offset);
            }
            argsort(FABER_F64, doubles, counts[c], order);
            assert_ascending(doubles, order, counts[c]);
            for (int64_t i = 0; i < counts[c]; i++)
                doubles[i] = singles[i] = (float)doubles[i];
            argsort(FABER_F32, singles, counts[c], order);
            assert_ascending(doubles, order, counts[c]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(close_floats_are_told_apart),
        cmocka_unit_test(nans_come_last_and_zeros_tie),
        cmocka_unit_test(integers_sort_over_their_whole_range),
        cmocka_unit_test(long_rows_are_stable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
