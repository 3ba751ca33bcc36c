#include "lower/loops.h"

#include "check/model/place.h"
#include "check/model/walk.h"
#include "lower/checks.h"
#include "lower/expressions.h"
#include "lower/flow.h"
#include "lower/layout.h"
#include "lower/places.h"
#include "lower/ranges.h"
#include "lower/statements.h"

#define EXITS_THAT_STAY (EXIT_BIT(EXIT_NONE) | EXIT_BIT(EXIT_CONTINUE))
#define EXITS_OF_LOOP (EXITS_THAT_STAY | EXIT_BIT(EXIT_BREAK))

/* Leaves of one slot that the loop carries. */
typedef struct Carried {
    Slot *slot;
    size_t first, count;
    const char *name;
} Carried;

typedef struct Loop {
    Body *body;
    Map written; /* Variable → a flag for each leaf */
    Map declared;
    Variables variables; /* the keys of `written`, in order */
    VECTOR(Carried) carried;
    IrValues initial;
    Arm iteration;
} Loop;

/* Marks the leaves that a write can change: a loop that writes one field does not carry the others. */
static void note_write(Loop *loop, const Expression *place)
{
    Lowering *lowering = loop->body->lowering;
    size_t first = 0;
    size_t count = layout_count(lowering, place->type);
    for (; expression_is_part(place); place = place->operands.items[0]) {
        const Type *whole = place->operands.items[0]->type;
        if (place->kind != EXPRESSION_FIELD && place->kind != EXPRESSION_PAYLOAD)
            continue;
        first = whole->is_recursive ? 0 : first + layout_offset(lowering, whole, place->member);
        count = whole->is_recursive ? 1 : count;
    }
    if (place->kind != EXPRESSION_VARIABLE)
        return;
    bool *flags = map_get_pointer(&loop->written, place->variable);
    if (!flags) {
        flags = ARENA_ARRAY(lowering->arena, bool, layout_count(lowering, place->variable->type) + 1);
        map_put_pointer(lowering->arena, &loop->written, place->variable, flags);
        VECTOR_PUSH(lowering->arena, &loop->variables, place->variable);
    }
    for (size_t i = first; i < first + count; i++)
        flags[i] = true;
}

static void note_statement(void *context, const Statement *statement)
{
    Loop *loop = context;
    if (statement->kind == STATEMENT_ASSIGN)
        note_write(loop, statement->place);
    else if (statement->variable)
        map_put_pointer(loop->body->arena, &loop->declared, statement->variable, statement);
}

static void note_expression(void *context, const Expression *expression)
{
    if (expression->kind != EXPRESSION_CALL)
        return;
    for (size_t i = 0; i < expression->operands.count; i++) {
        if (expression->call.function->parameters.items[i].is_written)
            note_write(context, expression->operands.items[i]);
    }
}

static void carry_variable(Loop *loop, const Variable *variable)
{
    Body *body = loop->body;
    Slot *slot = scope_slot(body->arena, &body->scope, variable);
    if (!slot->is_set || map_get_pointer(&loop->declared, variable))
        return;
    const bool *flags = map_get_pointer(&loop->written, variable);
    IrValues leaves = leaves_conform(body, slot->leaves, variable->type);
    for (size_t first = 0; first < leaves.count; first++) {
        size_t count = 0;
        while (flags[first + count])
            count++;
        if (count == 0)
            continue;
        VECTOR_PUSH(body->arena, &loop->carried, ((Carried){slot, first, count, variable->name}));
        ir_values_extend(body->arena, &loop->initial, ir_values_part(leaves, first, count));
        first += count;
    }
}

/* Stores a value for each carried leaf in its slot. */
static void set_carried(Loop *loop, IrValues values)
{
    IrValues leaves = {0};
    size_t next = 0;
    for (size_t i = 0; i < loop->carried.count; i++) {
        Carried carried = loop->carried.items[i];
        if (i == 0 || loop->carried.items[i - 1].slot != carried.slot) {
            leaves =
                leaves_copy(loop->body, carried.slot->is_set ? carried.slot->leaves
                                                             : ir_values_part(values, next, carried.count));
            slot_set(loop->body, carried.slot, leaves);
        }
        for (size_t leaf = carried.first; leaf < carried.first + carried.count; leaf++) {
            IrValue *value = values.items[next++];
            if (!value->name && !ir_is_constant(value))
                value->name = carried.name;
            leaves.items[leaf] = value;
        }
    }
}

/* Enters the loop's region, and gives its index. */
static IrValue *loop_enter(Loop *loop)
{
    IrRegion *region = ir_loop_begin(loop->body->builder, loop->initial);
    loop->iteration = arm_adopt(loop->body, region);
    set_carried(loop, ir_values_from(region->parameters, 1));
    return region->parameters.items[0];
}

static IrValue *loop_begin(Loop *loop, const Statement *statement)
{
    Walker walker = {loop, note_statement, note_expression};
    walk_block(&walker, &statement->body);
    if (statement->kind == STATEMENT_WHILE)
        walk_expression(&walker, statement->value);
    for (size_t i = 0; i < loop->variables.count; i++)
        carry_variable(loop, loop->variables.items[i]);
    return loop_enter(loop);
}

/* Carries out of the loop something that an iteration sets, but no later iteration reads. */
static void carry_outcome(Loop *loop, IrValues *yields, IrValue *value, IrValue *initial)
{
    ir_region_parameter(loop->body->builder, loop->iteration.region, value->type);
    VECTOR_PUSH(loop->body->arena, &loop->initial, initial);
    VECTOR_PUSH(loop->body->arena, yields, value);
}

/* `goes_on` is needed only if it is known better than the exit code says. */
static void loop_end(Loop *loop, const Statement *statement, IrValue *bound, IrValue *goes_on)
{
    Body *body = loop->body;
    IrBuilder *builder = body->builder;
    forks_close(body, loop->iteration.fork_mark);
    builder->span = statement->span;
    Flow flow = body->flow;
    if (!goes_on && !(flow.exits & ~EXITS_THAT_STAY))
        goes_on = ir_bool(builder, true);
    if (!goes_on)
        goes_on = ir_binary(builder, IR_LESS_EQUAL, flow.code, ir_index(builder, EXIT_CONTINUE));
    IrValues yields = leaves_of_one(body, goes_on);
    for (size_t i = 0; i < loop->carried.count; i++) {
        Carried carried = loop->carried.items[i];
        ir_values_extend(body->arena, &yields,
                         ir_values_part(carried.slot->leaves, carried.first, carried.count));
    }
    unsigned exits = flow.exits & ~EXITS_OF_LOOP;
    IrValue *none = ir_index(builder, EXIT_NONE);
    IrValue *code = flow.code;
    if (exits && (flow.exits & (EXIT_BIT(EXIT_CONTINUE) | EXIT_BIT(EXIT_BREAK))))
        code = ir_select(builder, ir_binary(builder, IR_LESS_EQUAL, code, ir_index(builder, EXIT_BREAK)),
                         none, code);
    arm_end(body, &loop->iteration);

    for (size_t i = 0; i < loop->iteration.changes.count; i++) {
        Change change = loop->iteration.changes.items[i];
        if (!change.slot->is_outcome)
            continue;
        VECTOR_PUSH(body->arena, &loop->carried, ((Carried){change.slot, 0, change.leaves.count, NULL}));
        for (size_t leaf = 0; leaf < change.leaves.count; leaf++) {
            IrValue *value = change.leaves.items[leaf];
            carry_outcome(loop, &yields, value, ir_placeholder(builder, value->type));
        }
    }
    if (exits)
        carry_outcome(loop, &yields, code, none);
    loop->iteration.region->yields = yields;
    IrValues results = ir_loop(builder, bound, loop->initial, loop->iteration.region);
    if (statement->has_lanes)
        VECTOR_LAST(&builder->region->ops)->attributes.integer = IR_LOOP_OF_LANES;
    set_carried(loop, results);

    if (statement->kind == STATEMENT_FOR || (flow.exits & EXIT_BIT(EXIT_BREAK)))
        exits |= EXIT_BIT(EXIT_NONE);
    body->flow = flow_of(body, exits, results.count ? VECTOR_LAST(&results) : NULL);
}

void lower_while(Body *body, const Statement *statement)
{
    Loop loop = {.body = body};
    loop_begin(&loop, statement);
    IrValue *condition = lower_scalar(body, statement->value);
    IrValue *goes_on = NULL;
    if (flow_is_running(body) && !ir_is_constant(condition)) {
        Arm taken = arm_begin(body);
        lower_block(body, &statement->body);
        arm_end(body, &taken);
        Arm finished = arm_begin(body);
        flow_set(body, EXIT_BREAK);
        arm_end(body, &finished);
        if (body->forks.count == loop.iteration.fork_mark && !(taken.flow.exits & ~EXITS_THAT_STAY))
            goes_on = condition;
        arms_join(body, condition, &taken, &finished);
    } else if (flow_is_running(body) && !condition->integer) {
        flow_set(body, EXIT_BREAK);
    } else {
        lower_block(body, &statement->body);
    }
    loop_end(&loop, statement, ir_index(body->builder, IR_UNBOUNDED), goes_on);
}

void lower_repeat(Body *body, IrValue *count, Slot *carried, LoopBody *build, void *context)
{
    Statement statement = {.kind = STATEMENT_FOR, .span = body->builder->span};
    Loop loop = {.body = body, .initial = leaves_copy(body, carried->leaves)};
    VECTOR_PUSH(body->arena, &loop.carried, ((Carried){carried, 0, carried->leaves.count, NULL}));
    build(body, loop_enter(&loop), context);
    loop_end(&loop, &statement, count, NULL);
}

/* How many of `low`, `low + stride`, … are below `high`. `stride` is an unsigned magnitude. */
static IrValue *count_iterations(Body *body, IrValue *low, IrValue *high, IrValue *stride)
{
    IrBuilder *builder = body->builder;
    IrValue *zero = ir_index(builder, 0);
    IrValue *distance = ir_subtract(builder, high, low);
    Range distances = range_combine(IR_SUBTRACT, range_of(body, high), range_of(body, low));
    if (ir_is_number(stride, 1) && range_fits(distances, IR_I64))
        return distances.least >= 0 ? distance : ir_binary(builder, IR_MAXIMUM, distance, zero);

    /* A workspace cannot be bounded through unsigned arithmetic, so there the distance has to fit an `i64`.
     */
    if (!builder->module->target.has_runtime) {
        IrValue *is_empty = ir_binary(builder, IR_LESS_EQUAL, high, low);
        IrValue *fits = ir_binary(builder, IR_OR, is_empty, ir_binary(builder, IR_LESS, zero, distance));
        require(body, fits, MESSAGE_TRAP_RANGE_TOO_WIDE, IR_VALUES(low, high));
        IrValue *steps =
            ir_binary(builder, IR_DIVIDE, ir_subtract(builder, distance, ir_index(builder, 1)), stride);
        return ir_select(builder, is_empty, zero,
                         ir_is_number(stride, 1) ? distance : ir_add(builder, steps, ir_index(builder, 1)));
    }

    /* The distance may need all 64 bits. No loop lives to see more iterations than an `i64` counts. */
    IrValue *one = ir_constant_integer(builder->module, IR_U64, 1);
    IrValue *count = ir_convert(builder, distance, IR_U64);
    if (!ir_is_number(stride, 1))
        count = ir_add(builder,
                       ir_binary(builder, IR_DIVIDE, ir_subtract(builder, count, one),
                                 ir_convert(builder, stride, IR_U64)),
                       one);
    count =
        ir_binary(builder, IR_MINIMUM, count, ir_constant_integer(builder->module, IR_U64, IR_UNBOUNDED - 1));
    return ir_select(builder, ir_binary(builder, IR_LESS, low, high), ir_convert(builder, count, IR_I64),
                     zero);
}

static Range counter_range(Body *body, IrValue *start, IrValue *end, IrValue *step)
{
    Range starts = range_of(body, start);
    Range ends = range_of(body, end);
    Range steps = range_of(body, step);
    Range range = range_of_element(IR_I64);
    if (steps.least >= 0)
        range = (Range){starts.least, ends.greatest - 1, end};
    else if (steps.greatest <= 0)
        range = (Range){ends.least + 1, starts.greatest, starts.below};
    if (range.least > range.greatest)
        range.greatest = range.least;
    return range;
}

void lower_for(Body *body, const Statement *statement, IrValue *start)
{
    IrBuilder *builder = body->builder;
    IrValue *end = lower_scalar(body, statement->end);
    IrValue *step = statement->step ? lower_scalar(body, statement->step) : ir_index(builder, 1);
    if (!flow_is_running(body))
        return;
    builder->span = statement->span;
    IrValue *rises = ir_binary(builder, IR_LESS, ir_index(builder, 0), step);
    IrValue *low = ir_select(builder, rises, start, end);
    IrValue *high = ir_select(builder, rises, end, start);
    IrValue *count = count_iterations(body, low, high, ir_unary(builder, IR_ABS, step));
    if (ir_is_number(count, 0))
        return;

    Loop loop = {.body = body};
    IrValue *index = loop_begin(&loop, statement);
    IrValue *counter = ir_add(builder, start, ir_multiply(builder, index, step));
    range_assume(body, counter, counter_range(body, start, end, step));
    variable_set(body, statement->variable, leaves_of_one(body, counter));
    lower_block(body, &statement->body);
    loop_end(&loop, statement, count, NULL);
}
