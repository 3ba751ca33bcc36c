/* Declaring variables: `const`, `var`, and the patterns that take a value apart. */
#ifndef FABER_CHECK_STATEMENTS_BINDING_H
#define FABER_CHECK_STATEMENTS_BINDING_H

#include "check/checker.h"

void check_binding(Checker *checker, const TreeBinding *tree);
/* Binds the names of `tree` to a checked value. */
void binding_declare(Checker *checker, const TreeBinding *tree, Expression *value);
/* One variable of the value's own type. */
void binding_declare_name(Checker *checker, TreeName name, bool is_variable, Expression *value);
/* `written` with its holes filled from `value`, which may be replaced by a tensor. */
const Type *binding_type(Checker *checker, const Type *written, Expression **value, bool is_variable);
/* Makes a size of an `int` that is written once, so that its symbol is as old as it is. */
void binding_name_size(Checker *checker, Slot *slot);

#endif
