#include "lower/flow.h"

#include "lower/checks.h"
#include "lower/instances.h"
#include "lower/layout.h"

enum { FORK_LIMIT = 12 };

struct Fork {
    IrValue *condition;
    Arm open, ended;
    bool is_open_when_true;
};

Slot *scope_slot(Arena *arena, Scope *scope, const Variable *variable)
{
    Slot *slot = map_get_pointer(scope, variable);
    if (!slot) {
        slot = ARENA_NEW(arena, Slot);
        map_put_pointer(arena, scope, variable, slot);
    }
    return slot;
}

void scope_fix(Arena *arena, Scope *scope, const Variable *variable, IrValue *constant)
{
    Slot *slot = scope_slot(arena, scope, variable);
    VECTOR_PUSH(arena, &slot->leaves, constant);
    slot->is_set = true;
}

IrValue *scope_constant(const Scope *scope, const Variable *variable)
{
    const Slot *slot = map_get_pointer(scope, variable);
    bool is_constant =
        slot && slot->is_set && slot->leaves.count == 1 && ir_is_constant(slot->leaves.items[0]);
    return is_constant ? slot->leaves.items[0] : NULL;
}

void slot_set(Body *body, Slot *slot, IrValues leaves)
{
    VECTOR_PUSH(body->arena, &body->trail, ((Change){slot, slot->leaves, slot->is_set}));
    slot->leaves = ir_values_from(leaves, 0);
    slot->is_set = true;
}

IrValues variable_get(Body *body, const Variable *variable)
{
    const Slot *slot = scope_slot(body->arena, &body->scope, variable);
    return slot->is_set ? slot->leaves : leaves_unused(body, variable->type);
}

IrValues variables_get(Body *body, Variables variables)
{
    IrValues leaves = {0};
    for (size_t i = 0; i < variables.count; i++)
        ir_values_extend(body->arena, &leaves, variable_get(body, variables.items[i]));
    return leaves;
}

void variable_set(Body *body, const Variable *variable, IrValues leaves)
{
    for (size_t i = 0; i < leaves.count; i++) {
        if (!leaves.items[i]->name && !ir_is_constant(leaves.items[i]))
            leaves.items[i]->name = variable->name;
    }
    slot_set(body, scope_slot(body->arena, &body->scope, variable), leaves);
}

bool flow_is_running(const Body *body)
{
    return body->flow.exits & EXIT_BIT(EXIT_NONE);
}

Flow flow_of(Body *body, unsigned exits, IrValue *code)
{
    if ((exits & (exits - 1)) == 0)
        code = ir_index(body->builder, exits ? __builtin_ctz(exits) : EXIT_NONE);
    return (Flow){exits, code};
}

void flow_set(Body *body, Exit exit)
{
    body->flow = flow_of(body, EXIT_BIT(exit), NULL);
}

void flow_trap(Body *body)
{
    body->flow = flow_of(body, 0, NULL);
}

void flow_throw(Body *body, IrValues error)
{
    if (!body->caught && body->instance && body->instance->function->is_comptime) {
        require(body, ir_bool(body->builder, false), MESSAGE_COMPTIME_THROWN, IR_NO_VALUES);
        return;
    }
    slot_set(body, body->caught ? body->caught : &body->failure, error);
    flow_set(body, body->caught ? EXIT_THROW : EXIT_FAIL);
}

Arm arm_adopt(Body *body, IrRegion *region)
{
    flow_set(body, EXIT_NONE);
    return (Arm){.region = region, .trail_mark = body->trail.count, .fork_mark = body->forks.count};
}

Arm arm_begin(Body *body)
{
    return arm_adopt(body, ir_region_begin(body->builder));
}

void arm_end(Body *body, Arm *arm)
{
    forks_close(body, arm->fork_mark);
    arm->flow = body->flow;
    arm->changes = (Changes){0};
    size_t visit = ++body->visits;
    for (size_t i = arm->trail_mark; i < body->trail.count; i++) {
        const Change *before = &body->trail.items[i];
        Slot *slot = before->slot;
        if (slot->visit == visit)
            continue;
        VECTOR_PUSH(body->arena, &arm->changes, ((Change){slot, slot->leaves, true}));
        slot->visit = visit;
        slot->leaves = before->leaves;
        slot->is_set = before->is_set;
    }
    body->trail.count = arm->trail_mark;
    ir_region_end(body->builder, IR_NO_VALUES);
}

/* A slot that either arm has set, with what it holds at the end of each. */
typedef struct Joined {
    Slot *slot;
    Change sides[2];
    IrValues leaves; /* NULL where the `if` is to give one */
} Joined;

typedef VECTOR(Joined) JoinedSlots;

static JoinedSlots changed_slots(Body *body, const Arm *const arms[2], bool keep_declared)
{
    JoinedSlots slots = {0};
    size_t visit = ++body->visits;
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < arms[side]->changes.count; i++) {
            Change change = arms[side]->changes.items[i];
            Slot *slot = change.slot;
            if (!slot->is_set && !slot->is_outcome && !keep_declared)
                continue;
            if (slot->visit != visit) {
                Change before = {slot, slot->leaves, slot->is_set};
                slot->visit = visit;
                slot->position = slots.count;
                VECTOR_PUSH(body->arena, &slots, ((Joined){.slot = slot, .sides = {before, before}}));
            }
            slots.items[slot->position].sides[side] = change;
        }
    }
    return slots;
}

static bool is_read_after(const Arm *arm, const Slot *slot)
{
    unsigned leaving = EXIT_BIT(EXIT_RETURN) | EXIT_BIT(EXIT_FAIL) | EXIT_BIT(EXIT_ESCAPE);
    return slot->is_output ? arm->flow.exits != 0 : (arm->flow.exits & ~leaving) != 0;
}

/* Gives the joined leaf if it needs no `if`; otherwise adds to the arms' yields. NULL is "any value". */
static IrValue *join_leaf(Body *body, const Arm *const arms[2], IrValue *const values[2], IrValues yields[2])
{
    if (values[0] == values[1])
        return values[0];
    IrBuilder *builder = body->builder;
    for (int side = 0; side < 2; side++) {
        IrValue *value = values[side];
        /* Using an older counted value here would keep it alive through the other arm's writes. */
        if (!values[1 - side] && value->type->kind == IR_TYPE_SCALAR && value->region != arms[side]->region)
            return value;
    }
    for (int side = 0; side < 2; side++) {
        IrValue *value = values[side];
        if (!value) {
            IrRegion *outer = builder->region;
            builder->region = arms[side]->region;
            value = ir_placeholder(builder, values[1 - side]->type);
            builder->region = outer;
        }
        VECTOR_PUSH(body->arena, &yields[side], value);
    }
    return NULL;
}

static void join_slot(Body *body, const Arm *const arms[2], Joined *joined, IrValues yields[2])
{
    size_t count = joined->sides[joined->sides[0].is_set ? 0 : 1].leaves.count;
    for (size_t i = 0; i < count; i++) {
        IrValue *values[2];
        for (int side = 0; side < 2; side++)
            values[side] = joined->sides[side].is_set ? joined->sides[side].leaves.items[i] : NULL;
        /* A value that is never read again is let go, so that the other arm may have written it in place.
         * A tensor is kept, since derivatives take their shapes from it. */
        for (int side = 0; side < 2; side++) {
            if (values[0] && values[1] && values[0] != values[1] &&
                values[side]->type->kind != IR_TYPE_TENSOR && !is_read_after(arms[side], joined->slot))
                values[side] = NULL;
        }
        VECTOR_PUSH(body->arena, &joined->leaves, join_leaf(body, arms, values, yields));
    }
}

static void join(Body *body, IrValue *condition, const Arm *const arms[2], bool keep_declared)
{
    JoinedSlots slots = changed_slots(body, arms, keep_declared);
    IrValues yields[2] = {0};
    for (size_t i = 0; i < slots.count; i++)
        join_slot(body, arms, &slots.items[i], yields);

    Flow flow = flow_of(body, arms[0]->flow.exits | arms[1]->flow.exits, NULL);
    if (!flow.code) {
        IrValue *codes[2];
        for (int side = 0; side < 2; side++)
            codes[side] = arms[side]->flow.exits ? arms[side]->flow.code : NULL;
        flow.code = join_leaf(body, arms, codes, yields);
    }

    arms[0]->region->yields = yields[0];
    arms[1]->region->yields = yields[1];
    IrValues results = ir_if(body->builder, condition, arms[0]->region, arms[1]->region);
    size_t next = 0;
    for (size_t i = 0; i < slots.count; i++) {
        IrValues leaves = slots.items[i].leaves;
        for (size_t leaf = 0; leaf < leaves.count; leaf++) {
            if (!leaves.items[leaf])
                leaves.items[leaf] = results.items[next++];
        }
        slot_set(body, slots.items[i].slot, leaves);
    }
    body->flow = (Flow){flow.exits, flow.code ? flow.code : results.items[next]};
}

void arms_join(Body *body, IrValue *condition, const Arm *then_arm, const Arm *else_arm)
{
    join(body, condition, (const Arm *const[]){then_arm, else_arm}, false);
}

static bool always_leaves(const Arm *arm)
{
    return arm->flow.exits && !(arm->flow.exits & EXIT_BIT(EXIT_NONE));
}

void arms_fork(Body *body, IrValue *condition, const Arm *then_arm, const Arm *else_arm)
{
    bool is_open_when_true = always_leaves(else_arm);
    const Arm *open = is_open_when_true ? then_arm : else_arm;
    const Arm *ended = is_open_when_true ? else_arm : then_arm;
    if (!always_leaves(ended) || !(open->flow.exits & EXIT_BIT(EXIT_NONE))) {
        arms_join(body, condition, then_arm, else_arm);
        return;
    }
    Fork *fork = ARENA_NEW(body->arena, Fork);
    VECTOR_PUSH(body->arena, &body->forks, fork);
    *fork = (Fork){condition, arm_adopt(body, open->region), *ended, is_open_when_true};
    body->builder->region = open->region;
    body->flow = open->flow;
    for (size_t i = 0; i < open->changes.count; i++)
        slot_set(body, open->changes.items[i].slot, open->changes.items[i].leaves);
}

bool flow_resume(Body *body)
{
    if (flow_is_running(body) && body->flow.exits != EXIT_BIT(EXIT_NONE)) {
        Flow flow = body->flow;
        IrBuilder *builder = body->builder;
        IrValue *goes_on = ir_binary(builder, IR_EQUAL, flow.code, ir_index(builder, EXIT_NONE));
        Arm open = arm_begin(body);
        arm_end(body, &open);
        Arm ended = arm_begin(body);
        body->flow = flow_of(body, flow.exits & ~EXIT_BIT(EXIT_NONE), flow.code);
        arm_end(body, &ended);
        arms_fork(body, goes_on, &open, &ended);
    }
    return flow_is_running(body);
}

static void close_from(Body *body, size_t mark, bool keep_declared)
{
    while (body->forks.count > mark) {
        Fork *fork = VECTOR_LAST(&body->forks);
        arm_end(body, &fork->open);
        body->forks.count--;
        const Arm *arms[2] = {&fork->open, &fork->open};
        arms[fork->is_open_when_true] = &fork->ended;
        join(body, fork->condition, arms, keep_declared);
    }
}

void forks_close(Body *body, size_t mark)
{
    close_from(body, mark, false);
}

void forks_limit(Body *body, size_t mark)
{
    if (body->forks.count - mark >= FORK_LIMIT)
        close_from(body, mark, true);
}
