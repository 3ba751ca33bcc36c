/* Register tiles for a product of 8-bit and 16-bit integers. Processors multiply these several to a 32-bit
 * *word*, and add the products: `pmaddwd` on x86, `sdot` on Arm, `smlad` on a Cortex-M4. So a word holds
 * neighbours along the sum, and `dot_pairs` or `dot_bytes` takes the place of the multiply-add. `product.c`
 * explains the two forms.
 *
 * The outer form packs B into words a panel at a time, and A whole, or a tile's rows at a time if those are
 * short and contiguous. A constant operand is packed while compiling. The inner form loads its words from
 * where the operands lie.
 *
 * Either leaves the sums of a few rows in a local buffer, and one loop applies the epilogue to them. Tiles at
 * the edges compute sums that this loop passes over, so they need no code of their own. */
#include <string.h>

#include "ir/vectors.h"
#include "passes/schedule/product.h"
#include "passes/vectorize/lanewise.h"

enum {
    /* A panel's columns. All targets with vectors have the same, so that an export's forms share their
       constants. */
    PANEL = 32,
    EXPORTED_PANEL = 16, /* where it is packed at run time, and so takes memory */
    SCALAR_PANEL = 8,
    TILE_ROWS = 4, /* by two vectors: with 16 registers, more would leave none for the products */
    SCALAR_TILE_ROWS = 2,
    TILE_VECTORS = 2,
    DOT_PANEL = 192,
    DOT_COLUMNS = PRODUCT_STREAMS,
    LONG_SUM = 256,          /* from here on, adding up the lanes costs less than packing */
    FEW_ROWS = 16,           /* with fewer, B is read too seldom to repay a copy */
    LARGEST_LOCAL = 1 << 15, /* words */
    LARGEST_EXPORTED_LOCAL = 256,
    ASSUMED_SIZE = 256,
    MULTIPLIES_PER_ELEMENT = 32,
};

typedef struct Tiler {
    Product product;
    IrBuilder *builder;
    IrOpcode dot;
    int per_word, lanes;
    int rows, width;          /* of a tile, and of a panel */
    IrValue *words;           /* along the sum */
    IrValue *left;            /* A as [batch, padded rows, words] */
    IrValue *right;           /* a constant B as [panels, words, width], or NULL */
    IrValue *panel;           /* otherwise: [words, width] */
    IrValue *sums;            /* [rows, width] */
    IrValue *first, *columns; /* of the present panel */
    bool packs_rows;          /* `left` is only the rows of one tile */
} Tiler;

static int64_t size_or_assumed(const IrValue *size)
{
    return ir_is_constant(size) ? size->integer : ASSUMED_SIZE;
}

static IrValue *element_of(const Product *product, bool is_right, IrValue *line, IrValue *k)
{
    return is_right ? product_operand(product, true, k, line) : product_operand(product, false, line, k);
}

static IrValue *number(const Tiler *tiler, int64_t value)
{
    return ir_index(tiler->builder, value);
}

static IrValue *word_constant(const Tiler *tiler, int64_t value)
{
    return ir_constant_integer(tiler->builder->module, IR_I32, value);
}

/* major * size + minor */
static IrValue *place(const Tiler *tiler, IrValue *major, IrValue *size, IrValue *minor)
{
    return ir_add(tiler->builder, ir_multiply(tiler->builder, major, size), minor);
}

static IrValue *count_up_to(const Tiler *tiler, IrValue *count, IrLoopKind kind)
{
    return loop_begin(tiler->builder, number(tiler, 0), count, kind);
}

/* How many of `count` lie in the part of `size` from `first` on. */
static IrValue *part_size(const Tiler *tiler, IrValue *first, int size, IrValue *count)
{
    IrBuilder *builder = tiler->builder;
    if (ir_is_constant(count) && (count->integer % size == 0 || count->integer < size))
        return count->integer < size ? count : number(tiler, size);
    return index_minimum(builder, number(tiler, size), ir_subtract(builder, count, first));
}

/* Opens a loop over parts of this size, and gives the first index of each. */
static IrValue *loop_over_parts(const Tiler *tiler, IrValue *count, int size)
{
    IrBuilder *builder = tiler->builder;
    IrValue *parts = index_divide_up(builder, count, number(tiler, size));
    return ir_multiply(builder, count_up_to(tiler, parts, IR_LOOP_SEQUENTIAL), number(tiler, size));
}

/* As [blocks, words, block], where `block` lines lie side by side; padded with zeros to a multiple of
 * `multiple` lines. */
static IrValue *pack_constant(const Tiler *tiler, bool is_right, int block, int multiple)
{
    const Product *product = &tiler->product;
    const Strided *operand = product_strides(product, is_right);
    int64_t lines = (is_right ? product->n : product->m)->integer, words = tiler->words->integer;
    int64_t count = (lines + multiple - 1) / multiple * multiple * words;
    int64_t across = product_stride(product, is_right, false)->integer,
            along = product_stride(product, is_right, true)->integer;
    IrElement element = operand->tensor->type->element;
    const char *bytes = operand->tensor->op->attributes.text;
    uint32_t *packed = ARENA_ARRAY(tiler->builder->arena, uint32_t, (size_t)count);
    int bits = 32 / tiler->per_word;
    for (int64_t line = 0; line < lines; line++) {
        for (int64_t k = 0; k < product->k->integer; k++) {
            const char *at =
                bytes + (operand->offset->integer + line * across + k * along) * ir_element_size(element);
            uint16_t value = element == IR_I8 ? (uint16_t)(int8_t)*at : (uint8_t)*at;
            if (element == IR_I16)
                memcpy(&value, at, sizeof value);
            packed[(line / block * words + k / tiler->per_word) * block + line % block] |=
                (value & ((1U << bits) - 1)) << k % tiler->per_word * bits;
        }
    }
    return ir_data(tiler->builder, ir_type_tensor(tiler->builder->module, IR_I32, 1, &count), packed);
}

/* The last word of a line may reach past its end, and then has zeros there. */
static IrValue *pack_word(const Tiler *tiler, bool is_right, IrValue *line, IrValue *word, bool is_last)
{
    IrBuilder *builder = tiler->builder;
    IrValue *packed = word_constant(tiler, 0), *length = tiler->product.k;
    int bits = 32 / tiler->per_word;
    for (int i = 0; i < tiler->per_word; i++) {
        IrValue *k = place(tiler, word, number(tiler, tiler->per_word), number(tiler, i));
        IrValue *is_inside = is_last ? ir_binary(builder, IR_LESS, k, length) : ir_bool(builder, true);
        IrValue *element =
            element_of(&tiler->product, is_right, line, ir_select(builder, is_inside, k, number(tiler, 0)));
        element = ir_select(builder, is_inside, element, word_constant(tiler, 0));
        if (i + 1 < tiler->per_word)
            element = ir_binary(builder, IR_AND, element, word_constant(tiler, (1 << bits) - 1));
        element = ir_binary(builder, IR_SHIFT_LEFT, element, word_constant(tiler, (int64_t)i * bits));
        packed = ir_binary(builder, IR_OR, element, packed);
    }
    return packed;
}

/* Packs `count` lines from `first` on. Those of B lie side by side, and those of A one after another, from
 * `start` on. */
static void pack_lines(const Tiler *tiler, bool is_right, IrValue *first, IrValue *count, IrValue *buffer,
                       IrValue *start)
{
    IrBuilder *builder = tiler->builder;
    IrRegion *outside = builder->region;
    IrValue *whole = ir_binary(builder, IR_DIVIDE, tiler->product.k, number(tiler, tiler->per_word));
    bool runs_along_sum =
        tiler->lanes ? !ir_is_number(product_stride(&tiler->product, is_right, false), 1) && !is_right : true;
    for (int is_last = 0; is_last < (whole == tiler->words ? 1 : 2); is_last++) {
        IrValue *line = runs_along_sum ? count_up_to(tiler, count, IR_LOOP_SEQUENTIAL) : NULL;
        IrValue *word =
            loop_begin(builder, is_last ? whole : number(tiler, 0), is_last ? tiler->words : whole,
                       line && !is_last ? IR_LOOP_VECTOR : IR_LOOP_SEQUENTIAL);
        line = line ? line : count_up_to(tiler, count, IR_LOOP_VECTOR);
        IrValue *offset = is_right ? place(tiler, word, number(tiler, tiler->width), line)
                                   : place(tiler, line, tiler->words, word);
        ir_store(builder, buffer, ir_add(builder, start, offset),
                 pack_word(tiler, is_right, ir_add(builder, first, line), word, is_last));
        builder->region = outside;
    }
}

static void clear(const Tiler *tiler, IrValue *buffer, IrValue *begin, IrValue *end)
{
    IrRegion *outside = tiler->builder->region;
    if (begin != end)
        ir_store(tiler->builder, buffer, loop_begin(tiler->builder, begin, end, IR_LOOP_VECTOR),
                 word_constant(tiler, 0));
    tiler->builder->region = outside;
}

static IrValue *padded_rows(const Tiler *tiler)
{
    IrValue *rows = number(tiler, tiler->rows);
    return ir_multiply(tiler->builder, index_divide_up(tiler->builder, tiler->product.m, rows), rows);
}

static IrValue *start_of_left(const Tiler *tiler)
{
    IrBuilder *builder = tiler->builder;
    if (product_is_constant(&tiler->product, false))
        return number(tiler, 0);
    return ir_multiply(builder, index_to_flat(builder, tiler->product.batch, tiler->product.at),
                       ir_multiply(builder, padded_rows(tiler), tiler->words));
}

static IrValue *pack_left(Tiler *tiler)
{
    IrBuilder *builder = tiler->builder;
    Product *product = &tiler->product;
    if (product_is_constant(product, false))
        return pack_constant(tiler, false, 1, tiler->rows);
    IrValue *size = ir_multiply(builder, padded_rows(tiler), tiler->words);
    IrValues tensors = IR_VALUES(
        ir_allocate(builder, IR_I32, (IrShape){2, {ir_shape_count(builder, product->batch), size}}));
    Nest nest = nest_plan(builder, product->batch, size, false);
    IrValue *buffer = kernel_begin(product->scheduler, tensors).items[0];
    product->at = nest_begin(product->scheduler, &nest);
    IrValue *start = start_of_left(tiler);
    pack_lines(tiler, false, number(tiler, 0), product->m, buffer, start);
    clear(tiler, buffer, place(tiler, product->m, tiler->words, start), ir_add(builder, size, start));
    return kernel_end(product->scheduler, tensors, nest.chunks, nest.work).items[0];
}

/* The sums of the rows from `row` on, for `count` columns of the panel from `column` on. */
static void add_outer_tile(const Tiler *tiler, IrValue *row, IrValue *column, int count)
{
    IrBuilder *builder = tiler->builder;
    IrValue *width = number(tiler, tiler->width);
    IrValue *left =
        tiler->packs_rows ? number(tiler, 0) : place(tiler, row, tiler->words, start_of_left(tiler));
    IrValue *right = tiler->right ? place(tiler, tiler->first, tiler->words, column) : column;
    IrValues zeros = {0}, sums = {0};
    for (int i = 0; i < tiler->rows * count; i++)
        VECTOR_PUSH(builder->arena, &zeros, word_constant(tiler, 0));
    IrValue **parameters = ir_for_begin(builder, zeros)->parameters.items;
    IrValue *b[TILE_VECTORS] = {0};
    for (int j = 0; j < count; j++)
        b[j] = ir_load(builder, tiler->right ? tiler->right : tiler->panel,
                       ir_add(builder, place(tiler, parameters[0], width, right), number(tiler, j)));
    for (int i = 0; i < tiler->rows; i++) {
        IrValue *a =
            ir_load(builder, tiler->left,
                    place(tiler, number(tiler, i), tiler->words, ir_add(builder, left, parameters[0])));
        for (int j = 0; j < count; j++)
            VECTOR_PUSH(builder->arena, &sums,
                        ir_dot(builder, tiler->dot, parameters[1 + i * count + j], a, b[j]));
    }
    sums = ir_for_end(builder, number(tiler, 0), tiler->words, zeros, sums, &(IrAttributes){0});
    for (int i = 0; i < tiler->rows * count; i++)
        ir_store(builder, tiler->sums,
                 ir_add(builder, column, number(tiler, i / count * tiler->width + i % count)), sums.items[i]);
}

static void add_outer_tiles(const Tiler *tiler, IrValue *row)
{
    IrBuilder *builder = tiler->builder;
    /* Plain C is quicker with constant bounds, even if the last panel is then computed whole. */
    IrValue *columns = tiler->lanes || size_or_assumed(tiler->product.n) < tiler->width
                           ? tiler->columns
                           : number(tiler, tiler->width);
    int vectors = tiler->width > tiler->lanes ? TILE_VECTORS : 1;
    IrValue *column = loop_over_parts(tiler, columns, vectors * (tiler->lanes ? tiler->lanes : 1));
    if (!tiler->lanes) {
        add_outer_tile(tiler, row, column, ir_is_number(tiler->product.n, 1) ? 1 : TILE_VECTORS);
        return;
    }
    add_outer_tile(tiler, row,
                   ir_add(builder, column, ir_for_begin(builder, IR_NO_VALUES)->parameters.items[0]), 1);
    ir_for_end(builder, number(tiler, 0), number(tiler, (int64_t)vectors * tiler->lanes), IR_NO_VALUES,
               IR_NO_VALUES, &(IrAttributes){.integer = IR_LOOP_VECTOR, .interleave = vectors});
}

static IrValue *load_words(const Tiler *tiler, bool is_right, IrValue *line, IrValue *k)
{
    IrBuilder *builder = tiler->builder;
    IrValue *elements =
        ir_load_lanes(builder, product_strides(&tiler->product, is_right)->tensor,
                      product_offset(&tiler->product, is_right, line, k), tiler->lanes * tiler->per_word);
    if (tiler->dot == IR_DOT_PAIRS && elements->type->element != IR_I16)
        elements = ir_vector_op(builder, IR_CONVERT, IR_VALUES(elements), IR_I16);
    const IrType *words = ir_type_vector(builder->module, IR_I32, tiler->lanes);
    return ir_append(builder, IR_BITCAST, IR_VALUES(elements), (IrTypes){&words, 1, 0}, NULL)
        ->results.items[0];
}

/* Adds the terms from `begin` to `end`, a vector at a time if the sums are vectors. */
static IrValues add_dots(const Tiler *tiler, IrValue **rows, IrValue **columns, IrValue *begin, IrValue *end,
                         IrValues before)
{
    IrBuilder *builder = tiler->builder;
    if (begin == end)
        return before;
    bool is_vector = before.items[0]->type->lanes;
    IrValue **parameters = ir_for_begin(builder, before)->parameters.items, *k = parameters[0];
    for (int j = 0; is_vector && tiler->rows == 1 && j < DOT_COLUMNS; j++)
        product_prefetch(&tiler->product, columns[j], k);
    IrValues sums = {0};
    for (size_t i = 0; i < before.count; i++) {
        IrValue *row = rows[i / DOT_COLUMNS], *column = columns[i % DOT_COLUMNS], *sum = parameters[1 + i];
        IrValue *a =
            is_vector ? load_words(tiler, false, row, k) : element_of(&tiler->product, false, row, k);
        IrValue *b =
            is_vector ? load_words(tiler, true, column, k) : element_of(&tiler->product, true, column, k);
        VECTOR_PUSH(builder->arena, &sums,
                    is_vector ? ir_vector_op(builder, tiler->dot, IR_VALUES(sum, a, b), IR_I32)
                              : ir_add(builder, sum, ir_multiply(builder, a, b)));
    }
    return ir_for_end(builder, begin, end, before, sums,
                      &(IrAttributes){.step = is_vector ? tiler->lanes * tiler->per_word : 0});
}

/* The line, or the last of `count` where a tile of `size` lines reaches beyond them. */
static IrValue *line_within(const Tiler *tiler, IrValue *line, int size, IrValue *count)
{
    IrBuilder *builder = tiler->builder;
    bool is_inside = size == 1 || (ir_is_constant(count) && count->integer % size == 0);
    return is_inside ? line : index_minimum(builder, line, ir_subtract(builder, count, number(tiler, 1)));
}

static void add_inner_tiles(const Tiler *tiler, IrValue *row)
{
    IrBuilder *builder = tiler->builder;
    const Product *product = &tiler->product;
    IrValue *length = index_divide_up(builder, tiler->columns, number(tiler, DOT_COLUMNS));
    IrValue *step = count_up_to(tiler, length, IR_LOOP_SEQUENTIAL), *slots[DOT_COLUMNS],
            *rows[TILE_ROWS] = {0}, *columns[DOT_COLUMNS];
    for (int i = 0; i < tiler->rows; i++)
        rows[i] = line_within(tiler, ir_add(builder, row, number(tiler, i)), tiler->rows, product->m);
    for (int j = 0; j < DOT_COLUMNS; j++) {
        slots[j] = place(tiler, length, number(tiler, j), step);
        columns[j] = line_within(tiler, ir_add(builder, tiler->first, slots[j]), DOT_COLUMNS, product->n);
    }
    IrValues sums = {0}, totals = {0};
    for (int i = 0; i < tiler->rows * DOT_COLUMNS; i++)
        VECTOR_PUSH(builder->arena, &sums, ir_splat(builder, word_constant(tiler, 0), tiler->lanes));
    IrValue *whole =
        ir_binary(builder, IR_AND, product->k, number(tiler, -(int64_t)tiler->lanes * tiler->per_word));
    sums = add_dots(tiler, rows, columns, number(tiler, 0), whole, sums);
    for (size_t i = 0; i < sums.count; i++)
        VECTOR_PUSH(builder->arena, &totals, lanewise_reduce(builder, IR_ADD, IR_I32, sums.items[i]));
    totals = add_dots(tiler, rows, columns, whole, product->k, totals);
    for (int i = 0; i < tiler->rows * DOT_COLUMNS; i++)
        ir_store(
            builder, tiler->sums,
            ir_add(builder, slots[i % DOT_COLUMNS], number(tiler, (int64_t)(i / DOT_COLUMNS) * tiler->width)),
            totals.items[i]);
}

static void pack_rows(const Tiler *tiler, IrValue *first)
{
    IrBuilder *builder = tiler->builder;
    IrRegion *outside = builder->region;
    IrValue *i = count_up_to(tiler, number(tiler, tiler->rows), IR_LOOP_SEQUENTIAL);
    IrRegion *in_row = builder->region;
    IrValue *row = line_within(tiler, ir_add(builder, first, i), tiler->rows, tiler->product.m);
    int64_t whole = tiler->product.k->integer / tiler->per_word,
            vectors = tiler->lanes ? whole / tiler->lanes : 0;
    if (vectors) {
        IrValue *word = loop_over_parts(tiler, number(tiler, vectors * tiler->lanes), tiler->lanes);
        IrValue *k = ir_multiply(builder, word, number(tiler, tiler->per_word));
        ir_store(builder, tiler->left, place(tiler, i, tiler->words, word), load_words(tiler, false, row, k));
    }
    int64_t bounds[] = {vectors * tiler->lanes, whole, tiler->words->integer};
    for (int is_last = 0; is_last < 2; is_last++) {
        builder->region = in_row;
        if (bounds[is_last] == bounds[is_last + 1])
            continue;
        IrValue *word = loop_begin(builder, number(tiler, bounds[is_last]),
                                   number(tiler, bounds[is_last + 1]), IR_LOOP_SEQUENTIAL);
        ir_store(builder, tiler->left, place(tiler, i, tiler->words, word),
                 pack_word(tiler, false, row, word, is_last));
    }
    builder->region = outside;
}

static void run_panel(const Tiler *tiler)
{
    IrBuilder *builder = tiler->builder;
    const Product *product = &tiler->product;
    if (tiler->panel)
        pack_lines(tiler, true, tiler->first, tiler->columns, tiler->panel, number(tiler, 0));
    IrValue *row = loop_over_parts(tiler, product->m, tiler->rows);
    IrRegion *in_rows = builder->region;
    if (tiler->packs_rows)
        pack_rows(tiler, row);
    (tiler->left ? add_outer_tiles : add_inner_tiles)(tiler, row);
    builder->region = in_rows;
    IrValue *i = count_up_to(tiler, part_size(tiler, row, tiler->rows, product->m), IR_LOOP_SEQUENTIAL);
    IrValue *j = count_up_to(tiler, tiler->columns, IR_LOOP_VECTOR);
    product_finish(product, ir_add(builder, row, i), ir_add(builder, tiler->first, j),
                   ir_load(builder, tiler->sums, place(tiler, i, number(tiler, tiler->width), j)));
}

static void build_kernel(Tiler *tiler)
{
    IrBuilder *builder = tiler->builder;
    Product *product = &tiler->product;
    Scheduler *scheduler = product->scheduler;
    IrValue *width = number(tiler, tiler->width), *panel_size = ir_multiply(builder, tiler->words, width);
    bool packs = (tiler->left || tiler->packs_rows) && !tiler->right;
    bool is_roomy = builder->module->target.has_runtime || tiler->lanes;
    int64_t largest = is_roomy ? LARGEST_LOCAL : LARGEST_EXPORTED_LOCAL;
    bool packs_locally = packs && ir_is_constant(panel_size) && panel_size->integer <= largest;

    IrShape shared =
        ir_shape_with(product->batch, product->batch.rank, index_divide_up(builder, product->n, width));
    IrValue *work = ir_multiply(builder, ir_multiply(builder, product->m, product->k), width);
    Nest nest = nest_plan(builder, shared,
                          index_divide_up(builder, work, number(tiler, MULTIPLIES_PER_ELEMENT)), false);
    work = ir_multiply(builder, ir_shape_count(builder, shared), work);
    IrValues tensors = group_tensors(scheduler, product->members);
    if (packs && !packs_locally) {
        nest = (Nest){.shape = shared, .chunks = number(tiler, 1)};
        VECTOR_PUSH(builder->arena, &tensors, ir_allocate(builder, IR_I32, (IrShape){1, {panel_size}}));
    }
    IrValues buffers = kernel_begin(scheduler, tensors);
    group_attach(scheduler, product->members, buffers);
    if (packs)
        tiler->panel = packs_locally ? ir_local(builder, IR_I32, panel_size->integer) : VECTOR_LAST(&buffers);
    tiler->sums = ir_local(builder, IR_I32, (int64_t)tiler->rows * tiler->width);
    if (tiler->packs_rows)
        tiler->left = ir_local(builder, IR_I32, tiler->rows * tiler->words->integer);
    if (packs && !ir_is_number(ir_binary(builder, IR_REMAINDER, product->n, width), 0))
        clear(tiler, tiler->panel, number(tiler, 0), panel_size);
    product->at = nest_begin(scheduler, &nest);
    tiler->first = ir_multiply(builder, product->at.at[product->batch.rank], width);
    tiler->columns = part_size(tiler, tiler->first, tiler->width, product->n);
    run_panel(tiler);
    group_finish(scheduler, product->members, kernel_end(scheduler, tensors, nest.chunks, work));
}

static bool prefers_inner_form(const Tiler *tiler)
{
    const Product *product = &tiler->product;
    int64_t thinnest = size_or_assumed(product->m) < size_or_assumed(product->n)
                           ? size_or_assumed(product->m)
                           : size_or_assumed(product->n);
    int64_t k = size_or_assumed(product->k);
    if (!tiler->lanes || !product->has_contiguous_sums || k < (int64_t)tiler->lanes * tiler->per_word)
        return false;
    if (product_is_constant(product, true))
        return thinnest < TILE_ROWS;
    return thinnest < FEW_ROWS || k >= LONG_SUM;
}

/* A is packed whole, so it should be the constant operand or the smaller one. With vectors, a row of C should
 * also be one in memory. */
static bool should_flip(const Tiler *tiler)
{
    const Product *product = &tiler->product;
    int64_t m = size_or_assumed(product->m), n = size_or_assumed(product->n);
    if (tiler->lanes)
        return n < m && n < tiler->lanes;
    if (product_is_constant(product, false) != product_is_constant(product, true))
        return product_is_constant(product, true);
    return n < m;
}

bool schedule_integer_product(const Product *given)
{
    const IrTarget *target = &given->builder->module->target;
    IrElement a = given->a.tensor->type->element, b = given->b.tensor->type->element;
    if (a == IR_I32 || b == IR_I32)
        return false;
    bool has_bytes = a == IR_I8 && b == IR_I8 && ir_multiplies_bytes(target);
    Tiler tiler = {product_create(given->scheduler, given->members, given->op, false), given->builder,
                   .dot = has_bytes ? IR_DOT_BYTES : IR_DOT_PAIRS, .per_word = has_bytes ? 4 : 2,
                   .lanes = target->vector_bytes / 4};
    if (should_flip(&tiler))
        tiler.product = product_create(given->scheduler, given->members, given->op, true);
    const Product *product = &tiler.product;
    bool is_inner = prefers_inner_form(&tiler), is_one_row = ir_is_number(product->m, 1);
    if (!is_inner && is_one_row && !product_is_constant(product, true))
        return false;
    tiler.rows = is_one_row ? 1 : is_inner || !tiler.lanes ? SCALAR_TILE_ROWS : TILE_ROWS;
    int panel = target->has_runtime || product_is_constant(product, true) ? PANEL : EXPORTED_PANEL;
    tiler.width = is_inner ? DOT_PANEL : tiler.lanes ? panel : SCALAR_PANEL;
    tiler.words = index_divide_up(tiler.builder, product->k, number(&tiler, tiler.per_word));
    if (!is_inner) {
        tiler.packs_rows =
            !product_is_constant(product, false) && ir_is_number(product_stride(product, false, true), 1) &&
            ir_is_constant(tiler.words) && tiler.words->integer <= LARGEST_EXPORTED_LOCAL / tiler.rows;
        tiler.left = tiler.packs_rows ? NULL : pack_left(&tiler);
        tiler.right =
            product_is_constant(product, true) ? pack_constant(&tiler, true, tiler.width, tiler.width) : NULL;
    }
    build_kernel(&tiler);
    return true;
}
