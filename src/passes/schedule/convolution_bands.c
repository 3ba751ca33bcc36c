/* The loops around a convolution's tiles, and the epilogue: see `tiler.h`. */
#include "passes/schedule/tiler.h"

enum {
    LARGEST_LOCAL = 1 << 17, /* bytes */
    MOST_SCRATCH_CHUNKS = 16,
    MULTIPLIES_PER_ELEMENT = 16,
};

/* Part number `part` of an axis that is cut into pieces of `most`. */
static Stretch stretch_of(IrBuilder *builder, IrValue *part, IrValue *most, IrValue *count)
{
    IrValue *first = ir_multiply(builder, part, most);
    bool is_even = most == count || ir_is_number(ir_binary(builder, IR_REMAINDER, count, most), 0);
    return (Stretch){first,
                     is_even ? most : index_minimum(builder, most, ir_subtract(builder, count, first))};
}

static void clear(const Tiler *tiler, const Scratch *scratch)
{
    IrBuilder *builder = tiler->builder;
    IrRegion *outside = builder->region;
    IrValue *i = count_up_to(builder, ir_multiply(builder, scratch->size, tiler->width), IR_LOOP_VECTOR);
    ir_store(builder, scratch->buffer, ir_add(builder, scratch->base, i),
             ir_identity(builder, IR_SUM, tiler->convolution->element));
    builder->region = outside;
}

static Stretch loop_over_stretches(IrBuilder *builder, IrValue *most, IrValue *count)
{
    return stretch_of(builder,
                      count_up_to(builder, index_divide_up(builder, count, most), IR_LOOP_SEQUENTIAL), most,
                      count);
}

static void finish_band(const Tiler *tiler)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    IrValue *columns = convolution->x.windows.count;
    IrValue *positions = ir_multiply(builder, tiler->band.count, columns);
    IrValue *image = count_up_to(builder, tiler->batch.count, IR_LOOP_SEQUENTIAL);
    IrValue *position =
        convolution->has_channels_last ? count_up_to(builder, positions, IR_LOOP_SEQUENTIAL) : NULL;
    IrValue *lane = count_up_to(builder, tiler->used_lanes, position ? IR_LOOP_VECTOR : IR_LOOP_PARALLEL);
    position = position ? position : count_up_to(builder, positions, IR_LOOP_VECTOR);
    IrValue *place = scaled_sum(builder, image, ir_multiply(builder, tiler->band_rows, columns), position);
    convolution_finish(
        convolution, tiler_index(tiler, image, lane), position,
        ir_load(builder, tiler->sums.buffer, scratch_offset(tiler, &tiler->sums, place, lane)));
}

static void enter_panel(Tiler *tiler, IrValue *number)
{
    Stretch lanes = stretch_of(tiler->builder, number, tiler->width, tiler_across(tiler));
    tiler->used_lanes = lanes.count;
    *(tiler->is_depthwise ? &tiler->group : &tiler->output) = lanes.first;
}

/* `bands` counts on through the batch. */
static void run_panel(Tiler *tiler, Stretch bands)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    tiler->channels = (Stretch){ir_index(builder, 0), tiler->inputs};
    tiler->taps = (Stretch){ir_index(builder, 0), convolution->y.taps};
    if (tiler->has_one_block && !tiler->shares_staging)
        tiler_pack_weights(tiler);
    IrValue *band = ir_add(builder, bands.first, count_up_to(builder, bands.count, IR_LOOP_SEQUENTIAL));
    tiler->batch = stretch_of(builder, ir_binary(builder, IR_DIVIDE, band, tiler->bands_per_image),
                              tiler->band_images, convolution->batch);
    tiler->band = stretch_of(builder, ir_binary(builder, IR_REMAINDER, band, tiler->bands_per_image),
                             tiler->band_rows, convolution->y.windows.count);
    IrRegion *in_band = builder->region;
    if (!tiler->has_one_block) {
        clear(tiler, &tiler->sums);
        tiler->channels = loop_over_stretches(builder, tiler->block_channels, tiler->inputs);
        tiler->taps = loop_over_stretches(builder, tiler->block_taps, convolution->y.taps);
        tiler_pack_weights(tiler);
    }
    tiler_find_source(tiler);
    if (tiler->shares_staging) {
        enter_panel(tiler, count_up_to(builder, index_divide_up(builder, tiler_across(tiler), tiler->width),
                                       IR_LOOP_SEQUENTIAL));
        tiler_pack_weights(tiler);
        in_band = builder->region;
    }
    tiler_add_block(tiler);
    builder->region = in_band;
    if (tiler->waiting == WAIT_FOR_BAND)
        finish_band(tiler);
}

static bool is_local(const Tiler *tiler, const Scratch *scratch)
{
    return ir_is_constant(scratch->size) && scratch->size->integer > 0 &&
           scratch->size->integer <=
               LARGEST_LOCAL / tiler->width->integer / ir_element_size(tiler->convolution->element);
}

/* Scratch that does not suit a thread's stack is a row of a tensor, so there are only a few chunks. */
static IrValues begin_kernel(Tiler *tiler, Nest *nest)
{
    const Convolution *convolution = tiler->convolution;
    IrBuilder *builder = tiler->builder;
    Scratch *all[3];
    size_t count = 0;
    if (!tiler->packed)
        all[count++] = &tiler->panel;
    if (tiler->waiting != WAIT_NOWHERE)
        all[count++] = &tiler->sums;
    if (tiler->stages)
        all[count++] = &tiler->staged;
    IrValues tensors = group_tensors(convolution->scheduler, convolution->members);
    size_t next = tensors.count;
    for (size_t i = 0; i < count; i++) {
        if (is_local(tiler, all[i]))
            continue;
        if (nest->split && tensors.count == next) {
            IrValue *points = ir_shape_count(builder, shape_part(nest->shape, 0, nest->split));
            nest->per_chunk =
                index_maximum(builder, nest->per_chunk,
                              index_divide_up(builder, points, ir_index(builder, MOST_SCRATCH_CHUNKS)));
            nest->chunks = index_divide_up(builder, points, nest->per_chunk);
        }
        VECTOR_PUSH(builder->arena, &tensors,
                    ir_allocate(builder, convolution->element,
                                (IrShape){3, {nest->chunks, all[i]->size, tiler->width}}));
    }
    IrValues buffers = kernel_begin(convolution->scheduler, tensors);
    group_attach(convolution->scheduler, convolution->members, buffers);
    for (size_t i = 0; i < count; i++) {
        IrValue *size = ir_multiply(builder, all[i]->size, tiler->width);
        bool is_shared = !is_local(tiler, all[i]);
        all[i]->buffer =
            is_shared ? buffers.items[next++] : ir_local(builder, convolution->element, size->integer);
        all[i]->base = is_shared && nest->split
                           ? ir_multiply(builder, kernel_chunk(convolution->scheduler), size)
                           : ir_index(builder, 0);
    }
    return tensors;
}

void convolution_in_tiles(const Convolution *convolution, bool has_groups_in_lanes)
{
    IrBuilder *builder = convolution->builder;
    Tiler tiler = {convolution, builder, .is_depthwise = has_groups_in_lanes,
                   .has_constant_kernels = tiler_can_pack_constants(convolution)};
    tiler_plan(&tiler);
    tiler.packed = tiler.has_constant_kernels ? tiler_pack_constants(&tiler) : NULL;

    /* Threads share the panels and the runs of bands. */
    IrValue *across = tiler_across(&tiler);
    IrValue *bands = tiler.bands, *run = tiler.run;
    IrShape shared = {
        3,
        {index_divide_up(builder, bands, run),
         tiler.is_depthwise ? convolution->outputs : convolution->groups,
         tiler.shares_staging ? ir_index(builder, 1) : index_divide_up(builder, across, tiler.width)}};
    IrValue *work = ir_shape_count(
        builder, (IrShape){6,
                           {run, tiler.band_positions, tiler.shares_staging ? across : tiler.width,
                            tiler.inputs, convolution->y.taps, convolution->x.taps}});
    Nest nest = nest_plan(builder, shared,
                          index_divide_up(builder, work, ir_index(builder, MULTIPLIES_PER_ELEMENT)), false);
    IrValues tensors = begin_kernel(&tiler, &nest);
    /* The last panel computes lanes that nothing packs, and nothing reads. */
    if (!ir_is_number(ir_binary(builder, IR_REMAINDER, across, tiler.width), 0)) {
        if (!tiler.packed)
            clear(&tiler, &tiler.panel);
        if (tiler.is_depthwise)
            clear(&tiler, &tiler.staged);
    }
    Index point = nest_begin(convolution->scheduler, &nest);
    tiler.group = tiler.output = point.at[1];
    enter_panel(&tiler, point.at[2]);
    run_panel(&tiler, stretch_of(builder, point.at[0], run, bands));
    group_finish(convolution->scheduler, convolution->members,
                 kernel_end(convolution->scheduler, tensors, nest.chunks, nest.work));
}
