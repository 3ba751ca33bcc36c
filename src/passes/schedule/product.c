/* A matrix product as plain loops, with the rest of its group applied to each sum. `tile` and `vectorize`
 * then make register tiles of those, so this file only chooses their order. With C = A · B, A of M × K:
 *
 * The outer form is: for i, for vector j, C[i, j] = Σ over k of A[i, k] B[k, j]. The rows of B must be
 * contiguous, so if they are not, or B would crowd the cache, a panel of its columns at a time is packed:
 * while compiling, if B is constant.
 *
 * The inner form is: for i, for j, C[i, j] = Σ over vector k. It packs nothing but has to add up its lanes,
 * so it wins where C is thin, and the rows of A and the columns of B are contiguous.
 *
 * A narrow operand, such as `bf16` weights, is taken as B, and converted as it is loaded or packed. Narrow
 * integers have tiles of their own, in `integer_product.c`.
 *
 * A program leaves other large products, and those that seldom run, to the runtime: see `matmul.c`. */
#include "passes/schedule/product.h"

#include <math.h>

enum {
    TINY_VOLUME = 1024,             /* in multiplications: done before the runtime's product has started */
    SMALL_VOLUME = 1 << 15,         /* up to here, its start-up outweighs lanes that we leave idle */
    FEW_ROWS = 64,                  /* for which the runtime's way of packing costs a tenth or more */
    CACHED_BYTES = 1 << 15,         /* of a B that stays in the first-level cache */
    SMALL_RESULT = 1024,            /* elements of C, where K is not known */
    FEWEST_PACKING_ROWS = 16,       /* with fewer, B is read too seldom to repay a copy */
    LARGEST_EXPORTED_LOCAL = 1024,  /* bytes */
    DOT_BLOCK = 128,                /* sums that wait for a vector loop to finish them */
    F32_STRIP = 512,                /* terms of a long `f32` sum that are added before they join the total */
    LARGEST_NARROW_PANEL = 1 << 18, /* bytes on a thread's stack */
    MOST_STREAMING_ROWS = 11,       /* up to here the inner form is quicker than a transposed panel */
    PREFETCH_BYTES = 512,
    USUAL_TILE_ROWS = 8,
    PANEL_VECTORS = 4, /* With 16 registers, two tiles of 6 × 2. One of 4 × 3 leaves gcc none to spare, and it
                          loads B for each row. */
    TILES_PER_SHARE = 4, /* of the columns that a thread takes at once */
    ASSUMED_SIZE = 256,
    MULTIPLIES_PER_ELEMENT = 16, /* that take as long as one element of a plain loop */
};

static int64_t size_or_assumed(const IrValue *size)
{
    return ir_is_constant(size) ? size->integer : ASSUMED_SIZE;
}

static int lanes_of(const Product *product)
{
    return product->builder->module->target.vector_bytes / ir_element_size(product->element);
}

/* The vectors that a row takes. One that is shorter than the widest vector takes two narrower ones, unless it
 * fills one. */
static double vectors_in(const Product *product, const IrValue *size)
{
    int64_t count = size_or_assumed(size);
    int64_t whole = (count + lanes_of(product) - 1) / lanes_of(product);
    return count < lanes_of(product) && (count & (count - 1)) ? 2 : (double)whole;
}

const Strided *product_strides(const Product *product, bool is_right)
{
    return is_right != product->is_flipped ? &product->b : &product->a;
}

IrValue *product_stride(const Product *product, bool is_right, bool is_along_sum)
{
    bool is_second = is_right != product->is_flipped;
    return product_strides(product, is_right)->strides[product->batch.rank + (is_along_sum != is_second)];
}

IrValue *product_offset(const Product *product, bool is_right, IrValue *line, IrValue *k)
{
    IrBuilder *builder = product->builder;
    const Strided *operand = product_strides(product, is_right);
    IrValue *offset = operand->offset;
    for (int axis = 0; axis < product->batch.rank; axis++)
        offset = ir_add(builder, offset, ir_multiply(builder, product->at.at[axis], operand->strides[axis]));
    offset = ir_add(builder, offset, ir_multiply(builder, line, product_stride(product, is_right, false)));
    return ir_add(builder, offset, ir_multiply(builder, k, product_stride(product, is_right, true)));
}

bool product_is_constant(const Product *product, bool is_right)
{
    const Strided *operand = product_strides(product, is_right);
    for (int axis = 0; axis < product->batch.rank; axis++)
        if (!ir_is_number(operand->strides[axis], 0))
            return false;
    return ir_defined_by(operand->tensor, IR_DATA) && ir_is_constant(operand->offset) &&
           ir_is_constant(product_stride(product, is_right, false)) &&
           ir_is_constant(product_stride(product, is_right, true)) && ir_is_constant(product->k) &&
           ir_is_constant(is_right ? product->n : product->m);
}

void product_prefetch(const Product *product, IrValue *column, IrValue *k)
{
    IrBuilder *builder = product->builder;
    IrValue *tensor = product_strides(product, true)->tensor;
    int64_t count = ir_type_count(tensor->type), size = ir_element_size(tensor->type->element);
    if (!product->is_narrow || (count != IR_DYNAMIC && count <= CACHED_BYTES / size))
        return;
    IrValue *offset =
        ir_add(builder, product_offset(product, true, column, k), ir_index(builder, PREFETCH_BYTES / size));
    ir_append(builder, IR_PREFETCH, IR_VALUES(tensor, offset), (IrTypes){0}, NULL);
}

IrValue *product_operand(const Product *product, bool is_right, IrValue *row, IrValue *column)
{
    Index index = product->at;
    index.at[product->batch.rank + product->is_flipped] = row;
    index.at[product->batch.rank + !product->is_flipped] = column;
    return schedule_element(product->scheduler, product->op->operands.items[is_right != product->is_flipped],
                            index);
}

/* Of column `first + j`, which is column `j` of a panel that is `width` wide. */
typedef struct Column {
    IrValue *first, *j, *width;
} Column;

static IrValue *panel_offset(const Product *product, Column column, IrValue *k)
{
    IrBuilder *builder = product->builder;
    IrValue *row = ir_multiply(builder, k, column.width);
    if (product->has_all_panels)
        row = ir_add(builder, ir_multiply(builder, column.first, product->k), row);
    return ir_add(builder, row, column.j);
}

/* While it sums, each tile fetches its rows' share of the next panel. Where the weights come from memory that
 * saves a tenth on Zen 3, and fetching a share all at once saves nothing. */
static void prefetch_next_panel(const Product *product, IrValue *i, Column column, IrValue *k)
{
    IrBuilder *builder = product->builder;
    int64_t rows = size_or_assumed(product->m), width = column.width->integer;
    if (!lanes_of(product) || rows < FEWEST_PACKING_ROWS)
        return;
    IrValue *share = ir_index(builder, (product->k->integer * width + rows - 1) / rows);
    IrValue *pace = ir_index(builder, (USUAL_TILE_ROWS * width + rows - 1) / rows);
    IrValue *next = ir_multiply(builder, ir_add(builder, column.first, column.width), product->k);
    IrValue *offset =
        ir_add(builder, ir_add(builder, next, ir_multiply(builder, i, share)), ir_multiply(builder, k, pace));
    ir_append(builder, IR_PREFETCH, IR_VALUES(product->panel, offset), (IrTypes){0},
              &(IrAttributes){.integer = IR_PREFETCH_ONCE});
}

static IrValue *sum_run(const Product *product, IrValue *i, Column column, IrValue *begin, IrValue *end,
                        IrLoopKind kind)
{
    IrBuilder *builder = product->builder;
    IrValue *zero = ir_identity(builder, IR_SUM, product->element);
    IrValue **parameters = ir_for_begin(builder, IR_VALUES(zero))->parameters.items;
    IrValue *k = parameters[0];
    if (kind == IR_LOOP_VECTOR)
        product_prefetch(product, ir_add(builder, column.first, column.j), k);
    if (product->has_all_panels)
        prefetch_next_panel(product, i, column, k);
    IrValue *b = product->panel ? ir_load(builder, product->panel, panel_offset(product, column, k))
                                : product_operand(product, true, k, ir_add(builder, column.first, column.j));
    IrValue *sum =
        ir_add(builder, parameters[1], ir_multiply(builder, product_operand(product, false, i, k), b));
    return ir_for_end(builder, begin, end, IR_VALUES(zero), IR_VALUES(sum), &(IrAttributes){.integer = kind})
        .items[0];
}

static IrValue *sum_of_products(const Product *product, IrValue *i, Column column, IrLoopKind kind)
{
    IrBuilder *builder = product->builder;
    IrValue *begin = ir_index(builder, 0);
    int strip = F32_STRIP * (kind == IR_LOOP_VECTOR && lanes_of(product) ? lanes_of(product) : 1);
    if (product->element != IR_F32 ||
        (ir_is_constant(product->k) && product->k->integer <= 2 * (int64_t)strip))
        return sum_run(product, i, column, begin, product->k, kind);
    IrValue *zero = ir_identity(builder, IR_SUM, product->element);
    IrValue **parameters = ir_for_begin(builder, IR_VALUES(zero))->parameters.items;
    IrValue *end =
        index_minimum(builder, ir_add(builder, parameters[0], ir_index(builder, strip)), product->k);
    IrValue *total = ir_add(builder, parameters[1], sum_run(product, i, column, parameters[0], end, kind));
    return ir_for_end(builder, begin, product->k, IR_VALUES(zero), IR_VALUES(total),
                      &(IrAttributes){.step = strip})
        .items[0];
}

void product_finish(const Product *product, IrValue *i, IrValue *j, IrValue *sum)
{
    IrBuilder *builder = product->builder;
    IrValue *result = product->op->results.items[0];
    Index index = product->at;
    IrValue *row = index.at[product->batch.rank] = product->is_flipped ? j : i;
    index.at[product->batch.rank + 1] = product->is_flipped ? i : j;
    if (product->op->fusion.stored)
        schedule_store(product->scheduler, result, index, sum);
    IrValue *rows_before = ir_multiply(builder, index_to_flat(builder, product->batch, product->at),
                                       product->is_flipped ? product->n : product->m);
    schedule_epilogue(product->scheduler, product->members, result, index, ir_add(builder, rows_before, row),
                      sum);
}

static void outer_panel(const Product *product, IrValue *row, IrValue *first, IrValue *width)
{
    IrBuilder *builder = product->builder;
    IrRegion *outside = builder->region;
    IrValue *zero = ir_index(builder, 0);
    if (product->panel && !product->has_all_panels) {
        IrValue *k = loop_begin(builder, zero, product->k, IR_LOOP_PARALLEL);
        IrValue *j = loop_begin(builder, zero, width, IR_LOOP_VECTOR);
        IrValue *element = product_operand(product, true, k, ir_add(builder, first, j));
        ir_store(builder, product->panel, ir_add(builder, ir_multiply(builder, k, width), j), element);
        builder->region = outside;
    }
    IrValue *i = row ? row : loop_begin(builder, zero, product->m, IR_LOOP_PARALLEL);
    Column column = {first, loop_begin(builder, zero, width, IR_LOOP_VECTOR), width};
    IrValue *sum = sum_of_products(product, i, column, IR_LOOP_SEQUENTIAL);
    product_finish(product, i, ir_add(builder, first, column.j), sum);
    builder->region = outside;
}

/* The inner form for a narrow B. Long sums go by strips, outermost, so that `tile` still joins the streams.
 */
static void streamed_panel(const Product *product, IrValue *row, IrValue *first, IrValue *width)
{
    IrBuilder *builder = product->builder;
    IrRegion *outside = builder->region;
    IrValue *zero = ir_index(builder, 0), *streams = ir_index(builder, PRODUCT_STREAMS), *k = product->k;
    IrValue *i = row ? row : loop_begin(builder, zero, product->m, IR_LOOP_SEQUENTIAL);
    IrRegion *in_row = builder->region;
    IrValue *sums = ir_local(builder, product->element, DOT_BLOCK),
            *length = index_divide_up(builder, width, streams);
    IrValue *strip = ir_index(builder, 2 * (int64_t)F32_STRIP * lanes_of(product)),
            *strips = index_divide_up(builder, k, strip);
    bool is_one_strip = ir_is_number(strips, 1);
    if (!is_one_strip)
        ir_store(builder, sums, loop_begin(builder, zero, ir_index(builder, DOT_BLOCK), IR_LOOP_VECTOR),
                 ir_identity(builder, IR_SUM, product->element));
    builder->region = in_row;
    IrValue *begin = ir_multiply(builder, loop_begin(builder, zero, strips, IR_LOOP_SEQUENTIAL), strip);
    IrValue *end = index_minimum(builder, ir_add(builder, begin, strip), k);
    IrValue *step = loop_begin(builder, zero, length, IR_LOOP_SEQUENTIAL);
    IrValue *slot = ir_add(
        builder, ir_multiply(builder, loop_begin(builder, zero, streams, IR_LOOP_PARALLEL), length), step);
    bool is_even = ir_multiply(builder, length, streams) == width;
    IrValue *j =
        is_even ? slot : index_minimum(builder, slot, ir_subtract(builder, width, ir_index(builder, 1)));
    IrValue *sum = sum_run(product, i, (Column){first, j, width}, begin, end, IR_LOOP_VECTOR);
    ir_store(builder, sums, slot, is_one_strip ? sum : ir_add(builder, ir_load(builder, sums, slot), sum));
    builder->region = in_row;
    j = loop_begin(builder, zero, width, IR_LOOP_VECTOR);
    product_finish(product, i, ir_add(builder, first, j), ir_load(builder, sums, j));
    builder->region = outside;
}

static void inner_panel(const Product *product, IrValue *row, IrValue *first, IrValue *width)
{
    if (product->is_narrow) {
        streamed_panel(product, row, first, width);
        return;
    }
    IrBuilder *builder = product->builder;
    IrRegion *outside = builder->region;
    IrValue *zero = ir_index(builder, 0);
    IrValue *i = row ? row : loop_begin(builder, zero, product->m, IR_LOOP_PARALLEL);
    IrRegion *in_row = builder->region;
    int64_t capacity = ir_is_constant(width) ? width->integer : DOT_BLOCK;
    IrValue *sums = product->members.count > 1 ? ir_local(builder, product->element, capacity) : NULL;
    IrValue *j = loop_begin(builder, zero, width, IR_LOOP_PARALLEL);
    IrValue *sum = sum_of_products(product, i, (Column){first, j, width}, IR_LOOP_VECTOR);
    if (sums) {
        ir_store(builder, sums, j, sum);
        builder->region = in_row;
        j = loop_begin(builder, zero, width, IR_LOOP_VECTOR);
        sum = ir_load(builder, sums, j);
    }
    product_finish(product, i, ir_add(builder, first, j), sum);
    builder->region = outside;
}

/* The columns that one thread takes. They begin with a panel, and end with one or with C. */
typedef struct Share {
    IrValue *row; /* NULL for all rows */
    IrValue *begin, *end;
} Share;

/* Whole panels of `width` columns, then a narrower one. */
static void by_panels(const Product *product, Share share, IrValue *width,
                      void (*build)(const Product *product, IrValue *row, IrValue *first, IrValue *width))
{
    IrBuilder *builder = product->builder;
    IrRegion *outside = builder->region;
    if (width == product->n) {
        build(product, share.row, ir_index(builder, 0), width);
        return;
    }
    IrValue *count = ir_binary(builder, IR_DIVIDE, product->n, width);
    IrValue *whole = ir_multiply(builder, count, width);
    IrValue *rest = ir_subtract(builder, product->n, whole);
    IrValue *first = ir_binary(builder, IR_DIVIDE, share.begin, width);
    IrValue *panel =
        loop_begin(builder, first, ir_binary(builder, IR_DIVIDE, share.end, width), IR_LOOP_SEQUENTIAL);
    build(product, share.row, ir_multiply(builder, panel, width), width);
    builder->region = outside;
    if (ir_is_number(rest, 0))
        return;
    if (share.end != product->n)
        loop_begin(builder, count, index_divide_up(builder, share.end, width), IR_LOOP_SEQUENTIAL);
    build(product, share.row, whole, rest);
    builder->region = outside;
}

/* In halves of a cycle: a multiply-add takes one, and packing a vector or adding up its lanes about eight. */
static double outer_cost(const Product *product)
{
    double packing = product->has_contiguous_rows ? 0 : 8;
    return ((double)size_or_assumed(product->m) + packing) * (double)size_or_assumed(product->k) *
           vectors_in(product, product->n);
}

static double inner_cost(const Product *product)
{
    double results = (double)size_or_assumed(product->m) * (double)size_or_assumed(product->n);
    return product->has_contiguous_sums ? results * (1.5 * vectors_in(product, product->k) + 8) : INFINITY;
}

static bool prefers_inner_form(const Product *product)
{
    return lanes_of(product) && inner_cost(product) < outer_cost(product);
}

bool product_is_cached(const Product *product)
{
    return ir_is_constant(product->n) && ir_is_constant(product->k) &&
           (double)product->n->integer * (double)product->k->integer * ir_element_size(product->element) <=
               CACHED_BYTES;
}

static double volume_of(const Product *product)
{
    return (double)size_or_assumed(product->m) * (double)size_or_assumed(product->n) *
           (double)size_or_assumed(product->k);
}

static bool beats_runtime(const Product *product)
{
    bool is_fixed = ir_is_constant(product->m) && ir_is_constant(product->n);
    if (is_fixed && ir_is_constant(product->k) && volume_of(product) <= TINY_VOLUME)
        return true;
    if (!lanes_of(product) || !product->op->results.items[0]->region->runs_often ||
        !ir_is_constant(product->n))
        return false;
    if (!ir_is_constant(product->k))
        return is_fixed && (double)product->m->integer * (double)product->n->integer <= SMALL_RESULT &&
               product->batch.rank == 0 && product->n->integer <= 4 * (int64_t)lanes_of(product) &&
               product->m->integer <= 8;
    if (is_fixed && volume_of(product) <= SMALL_VOLUME)
        return true;
    /* Past that the gain is a few percent, which is worth the C compiler's time for one plain tile at most.
     */
    return !product->is_flipped && product->n->integer % lanes_of(product) == 0 &&
           product_is_cached(product) &&
           (product->has_contiguous_rows || (is_fixed && product->m->integer <= FEW_ROWS));
}

Product product_create(Scheduler *scheduler, Members members, const IrOp *op, bool is_flipped)
{
    IrShape shape = schedule_shape(scheduler, op->results.items[0]);
    IrElement element = op->results.items[0]->type->element;
    int last = shape.rank - 1;
    Strided a = schedule_strides(scheduler, op->operands.items[0]);
    Strided b = schedule_strides(scheduler, op->operands.items[1]);
    return (Product){
        .scheduler = scheduler,
        .builder = scheduler->builder,
        .members = members,
        .op = op,
        .element = element,
        .batch = shape_part(shape, 0, last - 1),
        .is_flipped = is_flipped,
        .m = shape.sizes[last - !is_flipped],
        .n = shape.sizes[last - is_flipped],
        .k = schedule_shape(scheduler, op->operands.items[0]).sizes[last],
        .a = a,
        .b = b,
        .is_narrow = a.tensor->type->element != element || b.tensor->type->element != element,
        .has_contiguous_rows = ir_is_number(is_flipped ? a.strides[last - 1] : b.strides[last], 1),
        .has_contiguous_sums = ir_is_number(a.strides[last], 1) && ir_is_number(b.strides[last - 1], 1),
    };
}

static Product choose_side(Scheduler *scheduler, Members members, const IrOp *op)
{
    Product plain = product_create(scheduler, members, op, false);
    Product flipped = product_create(scheduler, members, op, true);
    if (ir_is_number(plain.n, 1))
        return flipped;
    if (plain.is_narrow && lanes_of(&plain))
        return plain.b.tensor->type->element == plain.element ? flipped : plain;
    if (!lanes_of(&plain) || size_or_assumed(plain.n) >= lanes_of(&plain) ||
        size_or_assumed(plain.m) < lanes_of(&plain))
        return plain;
    double transposing_result = 6 * (double)size_or_assumed(plain.n) * vectors_in(&plain, plain.m);
    return outer_cost(&flipped) + transposing_result < fmin(outer_cost(&plain), inner_cost(&plain)) ? flipped
                                                                                                    : plain;
}

/* At most DOT_BLOCK, and a whole number of tiles. */
static IrValue *share_width(const Product *product)
{
    int64_t tile = (int64_t)ir_tile_vectors(&product->builder->module->target) * lanes_of(product);
    return ir_index(product->builder,
                    tile && TILES_PER_SHARE * tile < DOT_BLOCK ? TILES_PER_SHARE * tile : DOT_BLOCK);
}

/* The columns in a panel, and whether they are packed. */
static IrValue *choose_panel(const Product *product, bool is_inner, bool *packs)
{
    IrBuilder *builder = product->builder;
    int64_t vectors = product->is_narrow ? ir_tile_vectors(&builder->module->target) : PANEL_VECTORS;
    int64_t tile = vectors * lanes_of(product);
    bool crowds_cache = !product_is_cached(product) && size_or_assumed(product->m) >= FEWEST_PACKING_ROWS &&
                        !(ir_is_constant(product->n) && product->n->integer <= tile);
    *packs = lanes_of(product) && !is_inner && (!product->has_contiguous_rows || crowds_cache);
    int64_t most = is_inner ? DOT_BLOCK : *packs && !product_is_cached(product) ? tile : 0;
    if (product->is_narrow && builder->module->target.has_threads && (is_inner || !*packs))
        most = share_width(product)->integer;
    return !most || (ir_is_constant(product->n) && product->n->integer <= most) ? product->n
                                                                                : ir_index(builder, most);
}

/* Few rows stream a narrow B, and many pack it. Where their number is not known, the kernel has both forms.
 */
static void run_share(const Product *product, Share share, IrValue *width, bool is_inner)
{
    IrBuilder *builder = product->builder;
    if (is_inner || !product->is_narrow || !product->panel || !product->has_contiguous_sums ||
        ir_is_constant(product->m)) {
        by_panels(product, share, width, is_inner ? inner_panel : outer_panel);
        return;
    }
    Product unpacked = *product;
    unpacked.panel = NULL;
    IrValue *has_few_rows =
        ir_binary(builder, IR_LESS_EQUAL, product->m, ir_index(builder, MOST_STREAMING_ROWS));
    IrRegion *few = ir_region_begin(builder);
    bool is_one_panel = width == product->n && ir_is_constant(width) && width->integer <= DOT_BLOCK;
    by_panels(&unpacked, share, is_one_panel ? width : share_width(product), inner_panel);
    ir_region_end(builder, IR_NO_VALUES);
    IrRegion *many = ir_region_begin(builder);
    by_panels(product, share, width, outer_panel);
    ir_region_end(builder, IR_NO_VALUES);
    ir_if(builder, has_few_rows, few, many);
}

bool schedule_product(Scheduler *scheduler, Members members, const IrOp *op)
{
    IrBuilder *builder = scheduler->builder;
    const IrTarget *target = &builder->module->target;
    if (target->is_device)
        return false;
    Product product = choose_side(scheduler, members, op);
    bool is_integer = !ir_element_is_float(product.element);
    if (is_integer && schedule_integer_product(&product))
        return true;
    IrValue *width = product_pack_constant(&product);
    if (!width && target->has_runtime && !is_integer && !product.is_narrow && !beats_runtime(&product))
        return false;
    bool is_inner = !width && prefers_inner_form(&product);
    bool packs = false;
    width = width ? width : choose_panel(&product, is_inner, &packs);
    IrValue *panel_size = packs ? ir_multiply(builder, product.k, width) : NULL;
    int64_t largest_local = !target->has_runtime ? LARGEST_EXPORTED_LOCAL
                            : product.is_narrow  ? LARGEST_NARROW_PANEL
                                                 : CACHED_BYTES;
    bool packs_locally = packs && ir_is_constant(panel_size) &&
                         panel_size->integer * ir_element_size(product.element) <= largest_local;

    /* Threads share the batch, and the panels of a narrow or constant B, or else the rows unless something is
     * packed for all of them. */
    bool shares_rows = width == product.n && !packs && !product.batch.rank;
    bool shares_columns = (product.is_narrow || product.has_all_panels) && target->has_threads &&
                          width != product.n && (!packs || packs_locally);
    IrValue *columns = !shares_columns ? product.n : product.has_all_panels ? width : share_width(&product);
    IrValue *row_work = ir_multiply(builder, columns, product.k);
    IrShape shared = product.batch;
    if (shares_rows || shares_columns)
        shared = ir_shape_with(shared, shared.rank,
                               shares_rows ? product.m : index_divide_up(builder, product.n, columns));
    IrValue *work = shares_rows ? row_work : ir_multiply(builder, row_work, product.m);
    Nest nest = nest_plan(builder, shared,
                          index_divide_up(builder, work, ir_index(builder, MULTIPLIES_PER_ELEMENT)), false);
    if (packs && !packs_locally)
        nest = (Nest){.shape = shared, .chunks = ir_index(builder, 1)};

    IrValues tensors = group_tensors(scheduler, members);
    if (packs && !packs_locally)
        VECTOR_PUSH(builder->arena, &tensors,
                    ir_allocate(builder, product.element, (IrShape){2, {product.k, width}}));
    work = ir_multiply(builder, ir_shape_count(builder, shared), work);
    IrValues buffers = kernel_begin(scheduler, tensors);
    group_attach(scheduler, members, buffers);
    if (packs)
        product.panel =
            packs_locally ? ir_local(builder, product.element, panel_size->integer) : VECTOR_LAST(&buffers);
    product.at = nest_begin(scheduler, &nest);
    Share share = {shares_rows ? product.at.at[0] : NULL, ir_index(builder, 0), product.n};
    if (shares_columns) {
        share.begin = ir_multiply(builder, product.at.at[product.batch.rank], columns);
        share.end = index_minimum(builder, ir_add(builder, share.begin, columns), product.n);
    }
    run_share(&product, share, width, is_inner);
    group_finish(scheduler, members, kernel_end(scheduler, tensors, nest.chunks, work));
    return true;
}
