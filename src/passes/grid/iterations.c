/* A loop with independent iterations as one kernel: a `map` over small tensors, such as a batch of solves, or
 * a scalar loop in which iteration i touches only element i of each tensor that it writes. */
#include "passes/grid/launch.h"

typedef struct Survey {
    Arena *arena;
    const IrValue *index, *count;
    Map written; /* the carried tensors, in each of their states */
} Survey;

static bool is_index(const Survey *survey, const IrValue *value)
{
    const IrOp *conversion = ir_defined_by(value, IR_CONVERT);
    IrElement element = value->type->element;
    bool keeps_value = ir_element_is_integer(element) && ir_element_size(element) >= 4 &&
                       ir_is_constant(survey->count) && survey->count->integer <= INT32_MAX;
    return value == survey->index ||
           (conversion && keeps_value && is_index(survey, conversion->operands.items[0]));
}

static bool is_written(const Survey *survey, const IrValue *value)
{
    return map_get_pointer(&survey->written, value) != NULL;
}

static void note_written(Survey *survey, const IrValue *value)
{
    map_put_pointer(survey->arena, &survey->written, value, value);
}

static bool keeps_to_its_element(Survey *survey, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operands.count; i++) {
            if (!is_written(survey, op->operands.items[i]))
                continue;
            if ((op->code != IR_LOAD && op->code != IR_PUT) || !is_index(survey, op->operands.items[1]))
                return false;
            if (op->code == IR_PUT)
                note_written(survey, op->results.items[0]);
        }
        for (int arm = 0; arm < 2 && op->regions[arm]; arm++) {
            if (!keeps_to_its_element(survey, op->regions[arm]))
                return false;
            for (size_t i = 0; op->code == IR_IF && i < op->results.count; i++)
                if (is_written(survey, op->regions[arm]->yields.items[i]))
                    note_written(survey, op->results.items[i]);
        }
    }
    return true;
}

bool iterations_are_independent(Arena *arena, const IrOp *loop)
{
    const IrRegion *body = loop->regions[0];
    Survey survey = {.arena = arena, .index = body->parameters.items[0], .count = loop->operands.items[0]};
    bool is_independent = loop->results.count && ir_is_number(body->yields.items[0], 1);
    for (size_t i = 1; i < body->parameters.count; i++) {
        is_independent &= body->parameters.items[i]->type->kind == IR_TYPE_TENSOR;
        note_written(&survey, body->parameters.items[i]);
    }
    return is_independent &&
           (loop->attributes.integer & IR_LOOP_INDEPENDENT || keeps_to_its_element(&survey, body));
}

void iterations_outline(Launch *launch)
{
    IrBuilder *builder = &launch->builder;
    IrValues buffers = outline_begin(launch);
    IrValues arguments = IR_VALUES(grid_for_begin(builder));
    ir_values_extend(builder->arena, &arguments, buffers);
    IrValues yields = ir_copy_region(&launch->rewriter, launch->op->regions[0], arguments);
    for (size_t i = 1; i < yields.count; i++)
        grid_refuse(launch, yields.items[i] != arguments.items[i], "a row is not written in place");
    grid_for_end(builder, ir_index(builder, 0), ir_mapped(&launch->rewriter, launch->op->operands.items[0]),
                 IR_LOOP_GRID);
    launch->grid->function = outline_end(launch);
    launch->grid->lanes = GRID_FEWEST_LANES; /* each lane may have large arrays */
}
