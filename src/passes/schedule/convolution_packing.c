/* Copies of a convolution's operands in the order that its tiles read: see `tiler.h`. */
#include <string.h>

#include "passes/schedule/tiler.h"

enum {
    LARGEST_EXPORTED_COPY = 1 << 16, /* elements */
    FEWEST_WORDS_IN_VECTOR = 4,
};

/* Word number `word`, whose first channel lies at `offset`. It has zeros past the last channel. */
static IrValue *load_word(const Tiler *tiler, const Strided *operand, IrValue *offset, IrValue *word)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    IrValue *packed = NULL;
    for (int i = 0, bits = 32 / tiler->per_word; i < tiler->per_word; i++) {
        IrValue *skipped = ir_multiply(builder, ir_index(builder, i), tiler->inputs);
        IrValue *is_inside =
            !i || (i + 1) * tiler->inputs->integer <= convolution->inputs->integer
                ? ir_bool(builder, true)
                : ir_binary(builder, IR_LESS, ir_add(builder, word, skipped), convolution->inputs);
        skipped = ir_select(builder, is_inside, skipped, ir_index(builder, 0));
        IrValue *part =
            convolution_load(convolution, operand, scaled_sum(builder, skipped, operand->strides[2], offset));
        part = ir_select(builder, is_inside, part, ir_number_like(builder, part, 0));
        if (i + 1 < tiler->per_word && operand->tensor->type->element != IR_U8)
            part = ir_binary(builder, IR_AND, part, ir_number_like(builder, part, (1 << bits) - 1));
        packed =
            i ? ir_binary(builder, IR_OR,
                          ir_binary(builder, IR_SHIFT_LEFT, part, ir_number_like(builder, part, i * bits)),
                          packed)
              : part;
    }
    return packed;
}

/* Copies a box of the operand's last three axes, from `corner` on, with axis `across` in the lanes. Axes that
 * follow each other in memory make one loop, which `tile` can transpose in blocks. */
static void pack(const Tiler *tiler, const Scratch *scratch, const Strided *operand, Index corner,
                 IrShape box, int across)
{
    IrBuilder *builder = tiler->builder;
    IrRegion *outside = builder->region;
    IrValue *strides[] = {operand->strides[2], operand->strides[3], operand->strides[4]};
    for (int axis = 1; axis >= (tiler->per_word > 1); axis--) {
        int inner = ir_is_number(box.sizes[axis + 1], 1) ? 2 : axis + 1;
        if (ir_is_number(box.sizes[inner], 1))
            strides[inner] = strides[axis];
        if (strides[axis] == ir_multiply(builder, box.sizes[inner], strides[inner])) {
            box.sizes[inner] = ir_multiply(builder, box.sizes[axis], box.sizes[inner]);
            box.sizes[axis] = ir_index(builder, 1);
        }
    }
    IrValue *offset = convolution_offset(builder, operand, corner), *place = ir_index(builder, 0),
            *word = NULL;
    for (int axis = 0; axis < 3; axis++) {
        IrValue *i = count_up_to(builder, box.sizes[axis], IR_LOOP_PARALLEL);
        word = axis ? word : ir_add(builder, corner.at[2], i);
        offset = scaled_sum(builder, i, strides[axis], offset);
        place = scaled_sum(builder, place, box.sizes[axis], i);
    }
    IrValue *lane = count_up_to(builder, tiler->used_lanes, IR_LOOP_VECTOR);
    ir_store(builder, scratch->buffer, scratch_offset(tiler, scratch, place, lane),
             load_word(tiler, operand, scaled_sum(builder, lane, operand->strides[across], offset), word));
    builder->region = outside;
}

/* An export should not hold its weights many times, and each of its forms would have panels of its own. */
bool tiler_can_pack_constants(const Convolution *convolution)
{
    const Strided *kernels = &convolution->kernels;
    const IrType *type = convolution->op->operands.items[1]->type;
    bool is_known =
        ir_defined_by(kernels->tensor, IR_DATA) && ir_is_constant(kernels->offset) && ir_type_count(type) > 0;
    for (int axis = 0; axis < type->rank; axis++)
        is_known &= ir_is_constant(kernels->strides[axis]);
    const IrTarget *target = &convolution->builder->module->target;
    bool has_room = target->has_runtime ||
                    (schedule_is_only_reader(convolution->scheduler, convolution->op->operands.items[1]) &&
                     (!target->has_rivals || ir_type_count(type) <= LARGEST_EXPORTED_COPY));
    return is_known && has_room && (type->element == convolution->element || convolution->element == IR_I32);
}

/* Puts a weight into the `part`th share of a packed element. */
static void put_weight(const Tiler *tiler, char *packed, const char *weight, int64_t part)
{
    IrElement element = tiler->convolution->kernels.tensor->type->element;
    if (element == tiler->convolution->element) {
        memcpy(packed, weight, (size_t)ir_element_size(element));
        return;
    }
    uint16_t half = (uint8_t)*weight;
    if (ir_element_size(element) == 2)
        memcpy(&half, weight, sizeof half);
    int32_t number = element == IR_I8 ? (int8_t)half : element == IR_I16 ? (int16_t)half : half;
    int bits = 32 / tiler->per_word;
    uint32_t word = 0;
    memcpy(&word, packed, sizeof word);
    word |= ((uint32_t)number & ~0U >> (32 - bits)) << part * bits;
    memcpy(packed, &word, sizeof word);
}

/* As [groups or outputs, panels, words, rows of taps, taps, width]. */
IrValue *tiler_pack_constants(const Tiler *tiler)
{
    const Convolution *convolution = tiler->convolution;
    const Strided *kernels = &convolution->kernels;
    const int64_t *dims = convolution->op->operands.items[1]->type->dims;
    int outer = tiler->is_depthwise, across = !outer;
    int64_t width = tiler->width->integer, panels = parts_of(dims[across], width),
            words = tiler->inputs->integer;
    int64_t taps = dims[3] * dims[4], count = dims[outer] * panels * words * taps * width;
    int64_t size = ir_element_size(convolution->element),
            narrow = ir_element_size(kernels->tensor->type->element);
    char *packed = ARENA_ARRAY(tiler->builder->arena, char, (size_t)(count * size));
    for (int64_t channel = 0; channel < dims[0] * dims[1]; channel++) {
        int64_t at[] = {channel / dims[1], channel % dims[1]};
        int64_t first = kernels->offset->integer + at[0] * kernels->strides[0]->integer +
                        at[1] * kernels->strides[1]->integer;
        for (int64_t row = 0; row < dims[2] * dims[3]; row++) {
            int64_t input = row / dims[3],
                    word = (at[outer] * panels + at[across] / width) * words + input % words;
            int64_t to = (word * taps + row % dims[3] * dims[4]) * width + at[across] % width;
            int64_t from =
                first + input * kernels->strides[2]->integer + row % dims[3] * kernels->strides[3]->integer;
            for (int64_t tap = 0; tap < dims[4]; tap++, to += width, from += kernels->strides[4]->integer)
                put_weight(tiler, packed + to * size, kernels->tensor->op->attributes.text + from * narrow,
                           input / words);
        }
    }
    return ir_lasting_data(tiler->builder,
                           ir_type_tensor(tiler->builder->module, convolution->element, 1, &count), packed);
}

void tiler_pack_weights(Tiler *tiler)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    Index corner = {
        .at = {tiler->group, tiler->output, tiler->channels.first, tiler->taps.first, ir_index(builder, 0)}};
    int outer = tiler->is_depthwise, across = !outer;
    if (!tiler->packed) {
        pack(tiler, &tiler->panel, &convolution->kernels, corner,
             (IrShape){3, {tiler->channels.count, tiler->taps.count, convolution->x.taps}}, across);
        return;
    }
    IrShape panels = {5,
                      {outer ? convolution->outputs : convolution->groups,
                       index_divide_up(builder, tiler_across(tiler), tiler->width), tiler->inputs,
                       convolution->y.taps, convolution->x.taps}};
    IrValue *panel = ir_binary(builder, IR_DIVIDE, corner.at[across], tiler->width);
    corner.at[0] = corner.at[outer];
    corner.at[1] = panel;
    tiler->panel.buffer = tiler->packed;
    tiler->panel.base = ir_multiply(builder, index_to_flat(builder, panels, corner), tiler->width);
}

/* The words lie as the channels do in the images: last, or else first. */
static void stage_words(Tiler *tiler, Index corner)
{
    const Strided *images = &tiler->convolution->images;
    IrBuilder *builder = tiler->builder;
    IrRegion *outside = builder->region;
    bool are_last = ir_is_number(images->strides[2], 1) && tiler->inputs->integer >= FEWEST_WORDS_IN_VECTOR;
    const int *order = are_last ? (const int[]){3, 4, 2} : (const int[]){2, 3, 4};
    IrValue *counts[] = {NULL, NULL, tiler->channels.count, tiler->staged_rows, tiler->convolution->x.length};
    IrValue *step = ir_index(builder, 1), *place = tiler->staged.base;
    for (int i = 3; i--;) {
        tiler->source.strides[order[i]] = step;
        step = ir_multiply(builder, step, order[i] == 2 ? tiler->block_channels : counts[order[i]]);
    }
    for (int i = 0; i < 3; i++) {
        int axis = order[i];
        IrValue *at = count_up_to(builder, counts[axis], i < 2 ? IR_LOOP_SEQUENTIAL : IR_LOOP_VECTOR);
        corner.at[axis] = ir_add(builder, corner.at[axis], at);
        place = scaled_sum(builder, at, tiler->source.strides[axis], place);
    }
    ir_store(builder, tiler->staged.buffer, place,
             load_word(tiler, images, convolution_offset(builder, images, corner), corner.at[2]));
    builder->region = outside;
}

/* Every band stages as many rows, so at the top and the bottom they lie further in. */
static IrValue *first_staged_row(const Tiler *tiler)
{
    IrBuilder *builder = tiler->builder;
    const ImageAxis *y = &tiler->convolution->y;
    IrValue *zero = ir_index(builder, 0);
    if (tiler->staged_rows == y->length)
        return zero;
    IrValue *first =
        convolution_source(builder, y, convolution_start(builder, y, tiler->band.first), tiler->taps.first);
    return index_minimum(builder, index_maximum(builder, first, zero),
                         ir_subtract(builder, y->length, tiler->staged_rows));
}

void tiler_find_source(Tiler *tiler)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    IrValue *zero = ir_index(builder, 0), *length = convolution->x.length;
    Index corner = {.at = {tiler->batch.first, tiler->group, tiler->channels.first, zero, zero}};
    if (!tiler->stages) {
        tiler->source = convolution->images;
        tiler->source.offset = convolution_offset(builder, &convolution->images, corner);
        return;
    }
    corner.at[3] = first_staged_row(tiler);
    tiler->source = (Strided){tiler->staged.buffer,
                              .strides = {zero, ir_index(builder, 1), zero,
                                          ir_multiply(builder, length, tiler->width), tiler->width}};
    if (tiler->is_depthwise)
        pack(tiler, &tiler->staged, &convolution->images, corner,
             (IrShape){3, {ir_index(builder, 1), tiler->staged_rows, length}}, 1);
    else
        stage_words(tiler, corner);
    tiler->source.offset = ir_subtract(builder, tiler->staged.base,
                                       ir_multiply(builder, corner.at[3], tiler->source.strides[3]));
}
