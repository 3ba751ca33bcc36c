/* Making nodes of the checked tree. Nothing here checks a type or reports an error. */
#ifndef FABER_CHECK_MODEL_BUILD_H
#define FABER_CHECK_MODEL_BUILD_H

#include "check/model/type_table.h"

static inline bool is_error(const Expression *expression)
{
    return expression->type->has_error;
}

static inline bool is_literal(const Expression *expression)
{
    return expression->traits & TRAIT_LITERAL;
}

/* OPERANDS(a, b) stands for two arguments: an array and its length. */
#define OPERANDS(...) \
    (Expression *[]){__VA_ARGS__}, sizeof((Expression *[]){__VA_ARGS__}) / sizeof(Expression *)

Expression *build_node(Checker *checker, ExpressionKind kind, const Type *type, Span span,
                       Expression *const *operands, size_t count);
Expression *build_copy(Checker *checker, const Expression *expression, Span span);
Expression *build_error(Checker *checker, Span span);
Expression *build_zero(Checker *checker, const Type *type, Span span);
Expression *build_void(Checker *checker, Span span);
Expression *build_integer(Checker *checker, int64_t value, Span span);
Expression *build_boolean(Checker *checker, bool value, Span span);
Expression *build_text(Checker *checker, const char *text, Span span);
/* Text that may hold NULs, as the text type `type`. */
Expression *build_written_text(Checker *checker, TreeText text, const Type *type, Span span);
Expression *build_size(Checker *checker, const Size *size, Span span);
Expression *build_shape(Checker *checker, const Shape *shape, Span span);
Expression *build_variable(Checker *checker, Slot *slot, Span span);
/* A field of a record, or a payload of a union, whose members have been resolved. */
Expression *build_member(Checker *checker, Expression *whole, size_t member, Span span);
Expression *build_union(Checker *checker, const Type *type, size_t member, Expression *payload);
Expression *build_holds(Checker *checker, Expression *value, size_t member);
Expression *build_element(Checker *checker, Expression *list, Expression *index, Span span);
Expression *build_length(Checker *checker, Expression *list);
Expression *build_retype(Checker *checker, Expression *value, const Type *type);
Expression *build_tuple(Checker *checker, Expression *const *items, size_t count, Span span);
Expression *build_intrinsic(Checker *checker, Intrinsic id, const Type *type, Span span,
                            Expression *const *operands, size_t count);
/* Gives `intrinsic`. */
Expression *build_axes(Checker *checker, Expression *intrinsic, const size_t *axes, size_t count);
/* On two scalars of one type. */
Expression *build_arithmetic(Checker *checker, Intrinsic id, Expression *left, Expression *right);
Expression *build_comparison(Checker *checker, Intrinsic id, Expression *left, Expression *right);
Expression *build_not(Checker *checker, Expression *condition);
Expression *build_and(Checker *checker, Expression *left, Expression *right);
Expression *build_or(Checker *checker, Expression *left, Expression *right);
Expression *build_conditional(Checker *checker, Expression *condition, Expression *when_true,
                              Expression *when_false);

Slot *build_slot(Checker *checker, SlotKind kind, const char *name, const Type *type, Span span);
/* A size held by a new `int` variable, which the caller must bind. */
Symbol *build_symbol(Checker *checker, SymbolKind kind, const char *name, Span span);
Instance *build_function(Checker *checker, const char *name, Span span);

/* These append to `block`, and give the statement. */
Statement *emit_statement(Checker *checker, Block *block, StatementKind kind, Span span, Expression *value);
Statement *emit_declare(Checker *checker, Block *block, Variable *variable, Expression *value);
Statement *emit_assign(Checker *checker, Block *block, Expression *place, Expression *value);
Statement *emit_trap_if(Checker *checker, Block *block, Expression *condition, Span span, Message message);
void emit_trap(Checker *checker, Block *block, Span span, Message message);
void emit_check_sizes(Checker *checker, Block *block, Expression *left, Expression *right, Span span,
                      Message what);
void emit_block(Checker *checker, Block *block, const Block *statements);
/* Declares a temporary that can be assigned to. `value` may be NULL. */
Expression *emit_temporary(Checker *checker, Block *block, const Type *type, Expression *value, Span span);

/* An expression may need statements run before it, its *prefix*. */
Expression *build_sequence(Checker *checker, const Block *prefix, Expression *value);
/* Moves the statements of a sequence to `prefix`, and gives the rest. */
Expression *prefix_split(Checker *checker, Block *prefix, Expression *value);
/* Evaluates `value` in `prefix`, and gives an expression that may be repeated. */
Expression *prefix_hold(Checker *checker, Block *prefix, Expression *value);
/* The same, but a place stays a place: only its indices are evaluated. */
Expression *prefix_pin(Checker *checker, Block *prefix, Expression *value);

/* Like prefix_hold, but a literal, a list, a tuple or a closure can still be coerced as one. */
Expression *prefix_keep(Checker *checker, Block *prefix, Expression *value);
/* Moves the statements of all `values` to `prefix`, keeping the order in which the values are computed. */
void prefix_order(Checker *checker, Block *prefix, Expression **values, size_t count);

/* The value at the end of any sequences. */
Expression *expression_core(Expression *expression);
/* The variable that a place is part of, or NULL if it is not a place. */
Slot *place_root(const Expression *place);

#endif
