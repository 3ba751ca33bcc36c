/* Building classes and variants, and reading their fields. */
#ifndef FABER_CHECK_VALUES_RECORD_H
#define FABER_CHECK_VALUES_RECORD_H

#include "check/calls/call.h"
#include "check/checker.h"

/* A TREE_RECORD or a TREE_VARIANT. */
Expression *record_check(Checker *checker, const TreeExpression *tree, const Type *hint);
/* The value that a class's field has when a record leaves it out. NULL if it has none. */
Expression *record_default(Checker *checker, const Type *type, size_t field);
/* Whether a class's field is written with a default. In a class with a `_` size none counts, since it could
 * depend on that size. */
bool record_has_default(const Type *type, size_t field);
/* The union or enum that has a variant of this name: the hint's, else the nearest one in scope. May be NULL.
 */
Declaration *record_variant_owner(Checker *checker, const Name *name, const Type *hint);
/* `Type.name`: a member of an enum, a variant with no fields, or a static field. */
Expression *record_static(Checker *checker, Declaration *declaration, TreeName name, const Type *hint);
/* `Again(2)`: the arguments are the fields of the variant, in order. */
Expression *record_by_position(Checker *checker, Declaration *owner, TreeName name, const Call *call);
/* `value.name`. A place stays one. */
Expression *record_field(Checker *checker, Expression *value, TreeName name, Span span);

#endif
