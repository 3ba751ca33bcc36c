#include "passes/vectorize/contents.h"

#include "ir/kernel.h"
#include "ir/vectors.h"

Contents *contents_create(Arena *arena, const IrType *type, IrValue *memory)
{
    Contents contents = {type, memory, .elements = ARENA_ARRAY(arena, Element, (size_t)ir_type_count(type))};
    contents.whole = memory && memory->type == type ? memory : NULL;
    return arena_copy(arena, &contents, sizeof contents);
}

Contents *contents_copy(Arena *arena, const Contents *contents, const IrType *type)
{
    Contents copy = {type, contents->memory, contents->is_undefined,
                     arena_copy(arena, contents->elements, (size_t)ir_type_count(type) * sizeof(Element)),
                     NULL};
    return arena_copy(arena, &copy, sizeof copy);
}

static IrValue *read_element(IrBuilder *builder, const Contents *contents, int64_t offset)
{
    Element element = contents->elements[offset];
    if (element.source)
        return ir_lane(builder, element.source, element.lane);
    if (contents->memory)
        return ir_load(builder, contents->memory, ir_index(builder, offset));
    return ir_constant_integer(builder->module, contents->type->element, 0);
}

IrValue *contents_read(IrBuilder *builder, const Contents *contents, int64_t offset, int lanes)
{
    const Element *elements = contents->elements + offset;
    int known = 0;
    int sources = 1;
    bool are_lanes = true;
    for (int i = 0; i < lanes; i++) {
        known += elements[i].source != NULL;
        sources += i && elements[i].source != elements[i - 1].source;
        are_lanes &= elements[i].source && elements[i].source->type->lanes;
    }
    if (!known && contents->memory)
        return ir_load_lanes(builder, contents->memory, ir_index(builder, offset), lanes);
    if (are_lanes && sources == 1)
        for (int i = 0; i < lanes && elements[i].lane == elements[0].lane + i; i++)
            if (i == lanes - 1)
                return ir_subvector(builder, elements[0].source, elements[0].lane, lanes);
    /* One shuffle takes two vectors of one width. */
    if (are_lanes && lanes > 2 &&
        (sources > 2 || elements[0].source->type != elements[lanes - 1].source->type)) {
        IrValue *low = contents_read(builder, contents, offset, lanes / 2);
        return ir_concatenate(builder, low, contents_read(builder, contents, offset + lanes / 2, lanes / 2));
    }
    IrValue *scalars[IR_MOST_LANES];
    for (int i = 0; i < lanes; i++)
        scalars[i] = read_element(builder, contents, offset + i);
    return ir_vector(builder, (IrValues){scalars, (size_t)lanes, 0});
}

void contents_write(Contents *contents, int64_t offset, IrValue *value)
{
    for (int lane = 0; lane < ir_lanes(value); lane++)
        contents->elements[offset + lane] = (Element){value, lane, false};
    contents->whole = NULL;
    contents->is_undefined = false;
}

bool contents_agree(const Contents *first, const Contents *second, int64_t offset, int count)
{
    for (int64_t i = offset; i < offset + count; i++)
        if (!first->elements[i].source || first->elements[i].source != second->elements[i].source ||
            first->elements[i].lane != second->elements[i].lane)
            return false;
    return true;
}

bool contents_has_scalars(const Contents *contents, int64_t offset, int count)
{
    for (int64_t i = offset; i < offset + count; i++) {
        const IrValue *source = contents->elements[i].source;
        if (source && !source->type->lanes && !ir_is_constant(source))
            return true;
    }
    return false;
}

int contents_piece(const IrTarget *target, const IrType *type, int64_t offset)
{
    if (type->element != IR_F32 && type->element != IR_F64)
        return 1;
    int64_t row = 1;
    for (int axis = type->rank - 1; axis >= 0 && row == 1; axis--)
        row = type->dims[axis];
    int lanes = target->vector_bytes / ir_element_size(type->element);
    while (lanes > 1 && (lanes > row - offset % row || offset % row % lanes))
        lanes /= 2;
    return lanes ? lanes : 1;
}

static bool are_unstored(const Contents *contents, int64_t offset, int count)
{
    for (int i = 0; i < count; i++)
        if (!contents->elements[offset + i].source || contents->elements[offset + i].is_in_memory)
            return false;
    return true;
}

/* A vector is stored as it is. Scalars are gathered into the pieces in which a kernel would load them, since
 * a load that spans several recent stores waits a dozen cycles for them. */
static int lanes_to_store(const IrTarget *target, const Contents *contents, int64_t offset)
{
    const Element *elements = contents->elements + offset;
    int lanes = ir_lanes(elements[0].source);
    bool is_whole = lanes > 1 && offset + lanes <= ir_type_count(contents->type);
    for (int i = 0; is_whole && i < lanes; i++)
        is_whole = elements[i].source == elements[0].source && elements[i].lane == i;
    lanes = is_whole ? lanes : contents_piece(target, contents->type, offset);
    while (!are_unstored(contents, offset, lanes))
        lanes /= 2;
    return lanes;
}

IrValue *contents_materialize(IrBuilder *builder, Contents *contents, bool is_home)
{
    if (contents->whole && ir_region_within(builder->region, contents->whole->region))
        return contents->whole;
    if (contents->is_undefined)
        return ir_placeholder(builder, contents->type);
    IrShape shape = {.rank = contents->type->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = ir_index(builder, contents->type->dims[axis]);
    IrValues pieces = {0}; /* each after its offset */
    for (int64_t offset = 0; offset < ir_type_count(contents->type); offset++) {
        if (!are_unstored(contents, offset, 1))
            continue;
        int lanes = lanes_to_store(&builder->module->target, contents, offset);
        ir_values_extend(
            builder->arena, &pieces,
            IR_VALUES(ir_index(builder, offset), contents_read(builder, contents, offset, lanes)));
        offset += lanes - 1;
    }
    IrValue *tensor = contents->memory ? ir_reshape(builder, contents->memory, shape)
                                       : ir_allocate(builder, contents->type->element, shape);
    if (pieces.count) {
        IrValue *buffer = ir_kernel_begin(builder, IR_VALUES(tensor))->parameters.items[0];
        for (size_t i = 0; i < pieces.count; i += 2)
            ir_store(builder, buffer, pieces.items[i], pieces.items[i + 1]);
        tensor = ir_kernel_end(builder, IR_VALUES(tensor), ir_index(builder, 1), IR_NO_VALUES, IR_KERNEL_TINY)
                     .items[0];
    }
    if (is_home) {
        contents->memory = tensor;
        for (int64_t offset = 0; offset < ir_type_count(contents->type); offset++)
            contents->elements[offset].is_in_memory = true;
    }
    return contents->whole = tensor;
}
