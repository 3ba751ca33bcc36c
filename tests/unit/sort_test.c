#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/sort.h"

#define ASSERT_ORDER(name, values, descending, ...) \
    do { \
        const int64_t wanted[] = {__VA_ARGS__}; \
        int64_t order[sizeof wanted / sizeof wanted[0]]; \
        faber_argsort_##name(values, 1, sizeof wanted / sizeof wanted[0], descending, order, 1); \
        assert_memory_equal(order, wanted, sizeof wanted); \
    } while (0)

static void nans_come_last_and_zeros_tie(void **state)
{
    (void)state;
    const float singles[] = {NAN, 0.0F, -INFINITY, -NAN, -0.0F, INFINITY, -1e-45F, 2};
    const double doubles[] = {NAN, 0.0, -INFINITY, -NAN, -0.0, INFINITY, -5e-324, 2};
    ASSERT_ORDER(f32, singles, false, 2, 6, 1, 4, 7, 5, 0, 3);
    ASSERT_ORDER(f64, doubles, false, 2, 6, 1, 4, 7, 5, 0, 3);
    ASSERT_ORDER(f64, doubles, true, 5, 7, 1, 4, 6, 2, 0, 3);
}

static void integers_sort_over_their_whole_range(void **state)
{
    (void)state;
    ASSERT_ORDER(i64, ((int64_t[]){INT64_MAX, -1, INT64_MIN, 0}), false, 2, 1, 3, 0);
    ASSERT_ORDER(u64, ((uint64_t[]){UINT64_MAX, 1, UINT64_MAX - 1, 0}), false, 3, 1, 2, 0);
    ASSERT_ORDER(i8, ((int8_t[]){127, -128, 0, 127}), true, 0, 3, 2, 1);
    ASSERT_ORDER(u8, ((uint8_t[]){255, 128, 0}), false, 2, 1, 0);
    ASSERT_ORDER(bool, ((bool[]){true, false, true, false}), false, 1, 3, 0, 2);
}

static void long_strided_rows_are_stable(void **state)
{
    (void)state;
    enum { MOST = 1000 };
    int32_t values[3 * MOST];
    int64_t order[2 * MOST];
    for (int i = 0; i < 3 * MOST; i++)
        values[i] = i * i % 37 - 18;
    const int32_t *last = &values[3 * MOST - 1];
    for (int64_t count = 0; count <= MOST; count += 1 + count / 4) {
        faber_argsort_i32(last, -3, count, false, order, 2);
        for (int64_t i = 1; i < count; i++) {
            int64_t before = order[2 * i - 2];
            int64_t after = order[2 * i];
            assert_in_range(after, 0, count - 1);
            assert_true(last[-3 * before] < last[-3 * after] ||
                        (last[-3 * before] == last[-3 * after] && before < after));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nans_come_last_and_zeros_tie),
        cmocka_unit_test(integers_sort_over_their_whole_range),
        cmocka_unit_test(long_strided_rows_are_stable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
