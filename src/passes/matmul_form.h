/* The choice between the two register tiles of the runtime's matrix product. Both give the right
 * answer for any layout, so this is a matter of speed alone. */
#ifndef FABER_PASSES_MATMUL_FORM_H
#define FABER_PASSES_MATMUL_FORM_H

#include <stdint.h>

/* Which stride of an operand is known to be 1. */
typedef enum {
    MATMUL_ROW_MAJOR,    /* the column stride */
    MATMUL_COLUMN_MAJOR, /* the row stride */
    MATMUL_STRIDED,      /* neither */
} MatmulLayout;

typedef enum { MATMUL_OUTER, MATMUL_INNER } MatmulForm;

enum { MATMUL_UNKNOWN_SIZE = -1 };

/* For an m x k left operand and a k x n right one, with `lanes` elements in a vector. */
MatmulForm matmul_form_choose(int64_t lanes, int64_t m, int64_t n, int64_t k, MatmulLayout left,
                              MatmulLayout right);

#endif
