#include "passes/matmul_form.h"

MatmulForm matmul_form_choose(int element_size, int64_t m, int64_t n, int64_t k, MatmulLayout left,
                              MatmulLayout right)
{
    if (k != MATMUL_UNKNOWN_SIZE && k * element_size < 128)
        return MATMUL_OUTER;
    if (n == 1)
        return left == MATMUL_ROW_MAJOR ? MATMUL_INNER : MATMUL_OUTER;
    if (m == 1)
        return right == MATMUL_COLUMN_MAJOR ? MATMUL_INNER : MATMUL_OUTER;
    return MATMUL_OUTER;
}
