#include "check/model/walk.h"

void walk_expression(const Walker *walker, const Expression *expression)
{
    if (!expression)
        return;
    if (walker->expression)
        walker->expression(walker->context, expression);
    if (expression->kind == EXPRESSION_SEQUENCE)
        walk_block(walker, &expression->statements);
    for (size_t i = 0; i < expression->operands.count; i++)
        walk_expression(walker, expression->operands.items[i]);
    if (expression->kind != EXPRESSION_SLICE)
        return;
    for (size_t axis = 0; axis < expression->operands.items[0]->type->rank; axis++) {
        walk_expression(walker, expression->subscripts[axis].start);
        walk_expression(walker, expression->subscripts[axis].step);
    }
}

void walk_block(const Walker *walker, const Block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        const Statement *statement = block->items[i];
        if (walker->statement)
            walker->statement(walker->context, statement);
        walk_expression(walker, statement->value);
        walk_expression(walker, statement->place);
        walk_expression(walker, statement->end);
        walk_expression(walker, statement->step);
        walk_block(walker, &statement->body);
        walk_block(walker, &statement->otherwise);
    }
}
