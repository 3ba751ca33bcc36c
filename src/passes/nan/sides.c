#include "passes/nan/sides.h"

typedef struct Search {
    Side *sides;
    bool *is_used;
} Search;

static void note_use(Search *search, const IrValue *value, Side side)
{
    if (ir_is_constant(value))
        return;
    Side *known = &search->sides[value->id];
    bool agrees =
        !search->is_used[value->id] || (known->select == side.select && known->operand == side.operand);
    *known = agrees ? side : (Side){0};
    search->is_used[value->id] = true;
}

static void find_sides(Search *search, const IrRegion *region)
{
    for (size_t i = 0; i < region->yields.count; i++)
        note_use(search, region->yields.items[i], (Side){0});
    IR_EACH_OP_BACKWARD (op, region) {
        bool keeps_elements = ir_op_has(op, IR_TRAIT_ELEMENTWISE) || op->code == IR_BROADCAST;
        for (size_t i = 0; i < op->operands.count; i++) {
            Side side = {0};
            if (keeps_elements && op->operands.items[i]->region == region)
                side = op->code == IR_SELECT && i ? (Side){op, i} : search->sides[op->results.items[0]->id];
            note_use(search, op->operands.items[i], side);
        }
        for (int i = 0; i < 2 && op->regions[i]; i++)
            find_sides(search, op->regions[i]);
    }
}

const Side *nan_find_sides(Arena *arena, const IrFunction *function)
{
    Search search = {ARENA_ARRAY(arena, Side, function->value_count),
                     ARENA_ARRAY(arena, bool, function->value_count)};
    find_sides(&search, function->body);
    return search.sides;
}
