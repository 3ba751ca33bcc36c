/* Calls: matching arguments to parameters, and inferring type and size arguments. */
#ifndef FABER_CHECK_CALL_H
#define FABER_CHECK_CALL_H

#include "check/scope.h"

/* The arguments are `values`, then `trees`. A method's receiver is the first of the values. */
typedef struct Call {
    Span span; /* of the whole call, from its receiver or name */
    Expressions values;
    TreeExpressions trees;
    TreeTypes types;           /* as written */
    const Type *type_argument; /* optional: the first type argument, where none is written */
    const Type *hint;          /* optional */
} Call;

/* Gives an EXPRESSION_CALL, perhaps at the end of a sequence, unless the function is a primitive or the
 * call's failure had to be converted. */
Expression *call_declaration(Checker *checker, Declaration *function, const Call *call);
/* `callee` is a function value, or the name of a generic function. */
Expression *call_value(Checker *checker, Expression *callee, const Call *call);
/* A function of the prelude. `type_argument` may be NULL. */
Expression *call_prelude(Checker *checker, const char *name, const Type *type_argument, Span span,
                         Expression *const *operands, size_t count);

/* Checks argument `index` of all that the call has, which is done once for each. */
Expression *call_argument(Checker *checker, const Call *call, size_t index, const Type *hint);

static inline size_t call_argument_count(const Call *call)
{
    return call->values.count + call->trees.count;
}

#endif
