#include "lower/statements.h"

#include "lower/checks.h"
#include "lower/expressions.h"
#include "lower/flow.h"
#include "lower/layout.h"
#include "lower/loops.h"
#include "lower/places.h"
#include "lower/raising.h"

static Arm lower_arm(Body *body, const Block *block)
{
    Arm arm = arm_begin(body);
    lower_block(body, block);
    arm_end(body, &arm);
    return arm;
}

static void lower_if(Body *body, const Statement *statement, IrValue *condition)
{
    /* The arm that is not taken may be impossible for this instance's sizes. */
    if (ir_is_constant(condition)) {
        lower_block(body, condition->integer ? &statement->body : &statement->otherwise);
        return;
    }
    Arm then_arm = lower_arm(body, &statement->body);
    Arm else_arm = lower_arm(body, &statement->otherwise);
    body->builder->span = statement->span;
    arms_fork(body, condition, &then_arm, &else_arm);
}

static void lower_handler(Body *body, const Statement *statement, IrValues error)
{
    flow_set(body, EXIT_NONE);
    if (statement->variable)
        variable_set(body, statement->variable, leaves_conform(body, error, statement->variable->type));
    lower_block(body, &statement->otherwise);
}

/* A `try` or a rescue, which takes `exit`. While its body is built, `*taker` is its slot. */
static void lower_try(Body *body, const Statement *statement, Slot **taker, Exit exit)
{
    Slot *outer = *taker;
    Slot *caught = ARENA_NEW(body->arena, Slot);
    caught->is_outcome = true;
    *taker = caught;
    size_t mark = body->forks.count;
    lower_block(body, &statement->body);
    forks_close(body, mark);
    caught->is_outcome = false;
    *taker = outer;

    Flow flow = body->flow;
    if (!(flow.exits & EXIT_BIT(exit)))
        return;
    if (flow.exits == EXIT_BIT(exit)) {
        lower_handler(body, statement, caught->leaves);
        return;
    }
    IrBuilder *builder = body->builder;
    IrValue *has_thrown = ir_binary(builder, IR_EQUAL, flow.code, ir_index(builder, exit));
    Arm handler = arm_begin(body);
    lower_handler(body, statement, caught->leaves);
    arm_end(body, &handler);
    Arm otherwise = arm_begin(body);
    body->flow = flow_of(body, flow.exits & ~EXIT_BIT(exit), flow.code);
    arm_end(body, &otherwise);
    arms_fork(body, has_thrown, &handler, &otherwise);
}

static void lower_trap(Body *body, const Statement *statement, IrValues text)
{
    if (statement->kind == STATEMENT_RAISE && body->raised)
        raise_text(body, text.items[0]);
    else
        require(body, ir_bool(body->builder, false), MESSAGE_TRAP_TEXT, text);
}

static void lower_assignment(Body *body, const Statement *statement, IrValues value)
{
    Place place = place_evaluate(body, statement->place);
    if (flow_is_running(body))
        place_write(body, &place, value);
}

static void lower_size_check(Body *body, const Statement *statement, IrValue *first)
{
    IrValue *second = lower_scalar(body, statement->end);
    body->builder->span = statement->span;
    if (first != second)
        require_detailed(body, ir_binary(body->builder, IR_EQUAL, first, second), MESSAGE_TRAP_SIZES_DIFFER,
                         IR_VALUES(first, second), statement->message, NULL);
}

static void lower_statement(Body *body, const Statement *statement)
{
    IrValues value = {0};
    if (statement->value && statement->kind != STATEMENT_WHILE)
        value = lower_expression(body, statement->value);
    if (!flow_is_running(body))
        return;
    body->builder->span = statement->span;
    switch (statement->kind) {
    case STATEMENT_DECLARE:
        variable_set(body, statement->variable,
                     statement->value ? leaves_conform(body, value, statement->variable->type)
                                      : leaves_unused(body, statement->variable->type));
        break;
    case STATEMENT_ASSIGN: lower_assignment(body, statement, value); break;
    case STATEMENT_EVALUATE:
        if (statement->value->type->form == FORM_NEVER)
            flow_trap(body);
        break;
    case STATEMENT_IF: lower_if(body, statement, value.items[0]); break;
    case STATEMENT_WHILE: lower_while(body, statement); break;
    case STATEMENT_FOR: lower_for(body, statement, value.items[0]); break;
    case STATEMENT_BREAK: flow_set(body, EXIT_BREAK); break;
    case STATEMENT_CONTINUE: flow_set(body, EXIT_CONTINUE); break;
    case STATEMENT_RETURN:
        slot_set(body, &body->returned, value);
        if (statement->variable)
            slot_set(body, &body->kept, variable_get(body, statement->variable));
        flow_set(body, EXIT_RETURN);
        break;
    case STATEMENT_THROW: flow_throw(body, value); break;
    case STATEMENT_TRY: lower_try(body, statement, &body->caught, EXIT_THROW); break;
    case STATEMENT_RESCUE: lower_try(body, statement, &body->raised, EXIT_RAISE); break;
    case STATEMENT_RAISE:
    case STATEMENT_TRAP: lower_trap(body, statement, value); break;
    case STATEMENT_CHECK_SIZES: lower_size_check(body, statement, value.items[0]); break;
    }
}

void lower_block(Body *body, const Block *block)
{
    size_t mark = body->forks.count;
    for (size_t i = 0; i < block->count && flow_is_running(body); i++) {
        forks_limit(body, mark);
        flow_resume(body);
        lower_statement(body, block->items[i]);
    }
}
