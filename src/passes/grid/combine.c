/* Combines a value from each lane of a group, in an order that depends only on the number of lanes. A few
 * partial results go to shared memory, and every lane then combines those for itself. */
#include "passes/grid/launch.h"

/* Without subgroups: the square root of IR_GROUP_LANES makes the two serial runs equally long. */
enum { MOST_PARTS = 16 };

/* `total`, with parts[begin], parts[begin + step], … before `end`. */
static IrValue *gather(IrBuilder *builder, IrOpcode code, IrValue *total, IrValue *parts, IrValues bounds,
                       int step)
{
    IrValue *const *carried = ir_for_begin(builder, IR_VALUES(total))->parameters.items;
    IrValue *next = ir_binary(builder, code, carried[1], ir_load(builder, parts, carried[0]));
    return ir_for_end(builder, bounds.items[0], bounds.items[1], IR_VALUES(total), IR_VALUES(next),
                      &(IrAttributes){.step = step > 1 ? step : 0})
        .items[0];
}

/* Each of these two leaves some parts, and gives their number. */
static IrValue *by_exchanges(IrBuilder *builder, IrOpcode code, IrValue *total, IrValue *parts)
{
    for (int distance = IR_SUBGROUP_LANES / 2; distance; distance /= 2) {
        IrOp *other = ir_append(builder, IR_EXCHANGE, IR_VALUES(total), (IrTypes){&total->type, 1, 0},
                                &(IrAttributes){.integer = distance});
        total = ir_binary(builder, code, total, other->results.items[0]);
    }
    IrValue *lane = grid_place(builder, IR_PLACE_LANE);
    IrValue *width = ir_index(builder, IR_SUBGROUP_LANES);
    IrValue *is_first =
        ir_binary(builder, IR_EQUAL, ir_binary(builder, IR_REMAINDER, lane, width), ir_index(builder, 0));
    ir_region_begin(builder);
    ir_store(builder, parts, ir_binary(builder, IR_DIVIDE, lane, width), total);
    grid_if_end(builder, is_first);
    return ir_binary(builder, IR_DIVIDE, grid_place(builder, IR_PLACE_LANES), width);
}

static IrValue *through_memory(IrBuilder *builder, IrOpcode code, IrValue *total, IrValue *parts)
{
    IrValue *lane = grid_place(builder, IR_PLACE_LANE);
    IrValue *lanes = grid_place(builder, IR_PLACE_LANES);
    IrValue *most = ir_index(builder, MOST_PARTS);
    ir_store(builder, parts, lane, total);
    grid_barrier(builder);
    IrValue *has_part = ir_binary(builder, IR_LESS, lane, most);
    ir_region_begin(builder);
    ir_store(builder, parts, lane,
             gather(builder, code, total, parts, IR_VALUES(ir_add(builder, lane, most), lanes), MOST_PARTS));
    grid_if_end(builder, has_part);
    return ir_binary(builder, IR_MINIMUM, lanes, most);
}

IrValue *combine_lanes(IrBuilder *builder, IrOpcode code, IrValue *total)
{
    IrValue *parts = grid_shared(builder, total->type->element, IR_GROUP_LANES);
    IrValue *has_subgroups = grid_place(builder, IR_PLACE_HAS_SUBGROUPS);
    IrRegion *arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        ir_region_end(builder, IR_VALUES((arm ? through_memory : by_exchanges)(builder, code, total, parts)));
    }
    IrValue *count = ir_if(builder, has_subgroups, arms[0], arms[1]).items[0];
    grid_barrier(builder);
    IrValue *first = ir_load(builder, parts, ir_index(builder, 0));
    return gather(builder, code, first, parts, IR_VALUES(ir_index(builder, 1), count), 1);
}
