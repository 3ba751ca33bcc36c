/* What the schedules of a matrix product C = A · B share. A is M × K. */
#ifndef FABER_PASSES_SCHEDULE_PRODUCT_H
#define FABER_PASSES_SCHEDULE_PRODUCT_H

#include "passes/schedule/scheduler.h"

/* A large narrow B waits for memory, which delivers several long streams fastest. So a tile of the inner form
 * takes one column from each of this many parts of its panel. On Zen 3 that reads 16 GB/s, and adjacent
 * columns 6 to 11. */
enum { PRODUCT_STREAMS = 4 };

typedef struct Product {
    Scheduler *scheduler;
    IrBuilder *builder;
    Members members;
    const IrOp *op;
    IrElement element;
    IrShape batch;
    /* A thin C may be taken the other way round: Cᵀ = Bᵀ · Aᵀ. Everything below is of that product. */
    bool is_flipped;
    IrValue *m, *n, *k;
    bool has_contiguous_rows, has_contiguous_sums; /* B along j; both operands along k */
    Strided a, b;                                  /* as the op has them, flipped or not */
    bool is_narrow;                                /* an operand lies in memory in a narrower element */
    Index at;                                      /* in the batch */
    IrValue *panel;                                /* the packed columns of B, or NULL */
    bool has_all_panels; /* `panel` is constant, and holds one panel after another */
} Product;

Product product_create(Scheduler *scheduler, Members members, const IrOp *op, bool is_flipped);
/* Where A, or B, lies. A *line* is a row of A or a column of B, and a stride leads to the next line or along
 * the sum. */
const Strided *product_strides(const Product *product, bool is_right);
IrValue *product_stride(const Product *product, bool is_right, bool is_along_sum);
IrValue *product_offset(const Product *product, bool is_right, IrValue *line, IrValue *k);
/* Is it one matrix for the whole batch, whose elements and layout are known? */
bool product_is_constant(const Product *product, bool is_right);
/* Does B stay in the first-level cache? */
bool product_is_cached(const Product *product);
/* In the inner form: fetches from a narrow B what follows `k` in this column. */
void product_prefetch(const Product *product, IrValue *column, IrValue *k);
/* An element of A, or of B, in the product's own element. */
IrValue *product_operand(const Product *product, bool is_right, IrValue *row, IrValue *column);
/* Stores C[i, j], and applies the rest of the group to it. */
void product_finish(const Product *product, IrValue *i, IrValue *j, IrValue *sum);

/* constant_panels.c. Sets `panel`, and gives the columns in a panel; or NULL, with nothing changed. */
IrValue *product_pack_constant(Product *product);

/* integer_product.c. False, with nothing built, where plain loops are as good. */
bool schedule_integer_product(const Product *plain);

#endif
