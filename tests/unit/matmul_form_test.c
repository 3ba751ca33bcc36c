#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "passes/matmul_form.h"

#define ROWS MATMUL_ROW_MAJOR
#define COLUMNS MATMUL_COLUMN_MAJOR

static void a_vector_follows_the_matrix(void **state)
{
    (void)state;
    assert_int_equal(matmul_form_choose(8, 1, 512, 512, ROWS, ROWS), MATMUL_OUTER);
    assert_int_equal(matmul_form_choose(8, 1, 512, 512, ROWS, COLUMNS), MATMUL_INNER);
    assert_int_equal(matmul_form_choose(4, 512, 1, 512, ROWS, ROWS), MATMUL_INNER);
    assert_int_equal(matmul_form_choose(4, 512, 1, 512, COLUMNS, ROWS), MATMUL_OUTER);
    assert_int_equal(matmul_form_choose(8, 1, 1, MATMUL_UNKNOWN_SIZE, ROWS, ROWS), MATMUL_INNER);
}

static void inner_products_need_a_long_sum_and_a_thin_result(void **state)
{
    (void)state;
    assert_int_equal(matmul_form_choose(8, 8, 128, 784, ROWS, COLUMNS), MATMUL_INNER);
    assert_int_equal(matmul_form_choose(8, 128, 3, 784, ROWS, ROWS), MATMUL_INNER);
    assert_int_equal(matmul_form_choose(8, 512, 24, 1024, ROWS, ROWS), MATMUL_OUTER);
    assert_int_equal(matmul_form_choose(16, 512, 24, 1024, ROWS, ROWS), MATMUL_INNER);
    assert_int_equal(matmul_form_choose(8, 100, 128, 10, ROWS, COLUMNS), MATMUL_OUTER);
    assert_int_equal(matmul_form_choose(8, 1024, 1024, 1024, ROWS, COLUMNS), MATMUL_OUTER);
    assert_int_equal(matmul_form_choose(8, 784, 128, 100, COLUMNS, ROWS), MATMUL_OUTER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vector_follows_the_matrix),
        cmocka_unit_test(inner_products_need_a_long_sum_and_a_thin_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
