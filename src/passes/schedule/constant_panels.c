/* Packs the constant weights of a float product while compiling.
 *
 * B of K × N becomes panels of K × PANEL_BYTES, one after another, and a narrower one for the columns that
 * are left. In an export neither that layout nor the choice to use it depends on the vectors, so all its
 * forms share one copy. Weights that anything else reads stay as they are, since they would be held twice. */
#include "passes/schedule/product.h"

#include <string.h>

enum {
    PANEL_BYTES = 128,     /* of a row: two vectors of AVX-512, or two tiles of AVX2 or NEON */
    FEWEST_TILED_ROWS = 4, /* with fewer, half a panel has too few sums to keep the multipliers busy */
    /* Up to these, dot products of the weights as they lie are quicker on Zen 3. */
    MOST_DOT_ROWS = 11,
    MOST_EXPORTED_DOT_ROWS = 3,
    MOST_ROWS = 256, /* with more, the runtime's packing costs little, and its blocks keep A in the cache */
};

static const IrOp *data_under(const IrValue *value)
{
    while (value->op && value->op->fusion.inlined && ir_op_has(value->op, IR_TRAIT_LAYOUT))
        value = value->op->operands.items[0];
    return ir_defined_by(value, IR_DATA);
}

/* Equal data has one address in a module. */
static int *readers_of(Map *readers, Arena *arena, const IrOp *data)
{
    const char *const *key = &data->attributes.text;
    int *count = map_get(readers, (const void *)key, sizeof *key);
    if (!count)
        map_put(arena, readers, (const void *)key, sizeof *key, count = ARENA_NEW(arena, int));
    return count;
}

static void count_reads(Map *readers, Arena *arena, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (data_under(values.items[i]))
            ++*readers_of(readers, arena, data_under(values.items[i]));
}

void schedule_count_data_readers(Map *readers, Arena *arena, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        if (op->fusion.stored || !op->fusion.inlined || !ir_op_has(op, IR_TRAIT_LAYOUT))
            count_reads(readers, arena, op->operands);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            schedule_count_data_readers(readers, arena, op->regions[i]);
    }
    count_reads(readers, arena, region->yields);
}

bool schedule_is_only_reader(Scheduler *scheduler, const IrValue *old)
{
    const IrOp *data = data_under(old);
    return data && *readers_of(scheduler->data_readers, scheduler->builder->arena, data) == 1;
}

static bool is_worth_packing(const Product *product, int64_t width)
{
    const IrValue *right = product->op->operands.items[!product->is_flipped];
    if (product->is_narrow || !product_is_constant(product, true) || product_is_cached(product) ||
        product->n->integer < width || !schedule_is_only_reader(product->scheduler, right))
        return false;
    /* A broadcast would be written out. */
    if (product->n->integer * product->k->integer > ir_type_count(data_under(right)->results.items[0]->type))
        return false;
    bool has_runtime = product->builder->module->target.has_runtime;
    if (product->has_contiguous_sums && ir_is_constant(product->m) &&
        product->m->integer <= (has_runtime ? MOST_DOT_ROWS : MOST_EXPORTED_DOT_ROWS))
        return false;
    /* Whether a thin product is flipped depends on the vectors, unless it has one column. */
    if (!has_runtime)
        return !product->is_flipped || ir_is_number(product->m, 1);
    return product->op->results.items[0]->region->runs_often && ir_is_constant(product->m) &&
           product->m->integer <= MOST_ROWS;
}

/* A program has one form, so its panels may be as narrow as one tile of AVX2, which is 3% quicker on Zen 3.
 */
static int64_t panel_bytes(const Product *product)
{
    const IrTarget *target = &product->builder->module->target;
    bool has_many_rows = ir_is_constant(product->m) && product->m->integer >= FEWEST_TILED_ROWS;
    return target->has_runtime && target->vector_bytes <= 32 && has_many_rows ? PANEL_BYTES / 2 : PANEL_BYTES;
}

IrValue *product_pack_constant(Product *product)
{
    IrBuilder *builder = product->builder;
    int64_t size = ir_element_size(product->element), width = panel_bytes(product) / size;
    if (!ir_element_is_float(product->element) || !is_worth_packing(product, width))
        return NULL;
    const Strided *b = product_strides(product, true);
    const char *source = b->tensor->op->attributes.text + b->offset->integer * size;
    int64_t n = product->n->integer, depth = product->k->integer, count = n * depth;
    int64_t across = product_stride(product, true, false)->integer * size,
            along = product_stride(product, true, true)->integer * size;
    char *packed = ARENA_ARRAY(builder->arena, char, (size_t)(count * size)), *next = packed;
    for (int64_t first = 0; first < n; first += width)
        for (int64_t k = 0; k < depth; k++)
            for (int64_t j = first; j < n && j < first + width; j++, next += size)
                memcpy(next, source + k * along + j * across, (size_t)size);
    product->panel =
        ir_lasting_data(builder, ir_type_tensor(builder->module, product->element, 1, &count), packed);
    product->has_all_panels = true;
    return ir_index(builder, width);
}
