/* Calls of declared functions, primitives and function values. */
#ifndef FABER_CHECK_CALLS_CALL_H
#define FABER_CHECK_CALLS_CALL_H

#include "check/names/scope.h"

/* The arguments are `values`, then `trees`. A method's receiver is the first of the values. A NULL value asks
 * for the default. */
typedef struct Call {
    Span span; /* of the whole call, from its receiver or name */
    Span name; /* optional: of the function's name, as written */
    Expressions values;
    TreeExpressions trees;
    TreeTypes types;           /* as written */
    const TypeArgument *given; /* the first type and size arguments, where none is written */
    size_t given_count;
    bool is_bare;     /* for `∇`: the call's failure is not routed, and its `_` sizes are not named */
    const Type *hint; /* optional */
} Call;

/* A bare call gives an EXPRESSION_CALL, perhaps at the end of a sequence, unless the function is a primitive.
 */
Expression *call_declaration(Checker *checker, Declaration *function, const Call *call);
/* `callee` is a function value, or the name of a generic function. */
Expression *call_function_value(Checker *checker, Expression *callee, const Call *written);
/* A call that the checker writes. `type_argument` may be NULL, and `function` is after an error. */
Expression *call_with_operands(Checker *checker, Declaration *function, const Type *type_argument, Span span,
                               Expression *const *operands, size_t count);
/* The same, of a function of the prelude. */
Expression *call_prelude(Checker *checker, const char *name, const Type *type_argument, Span span,
                         Expression *const *operands, size_t count);

/* Checks argument `index` of all that the call has, which is done once for each. */
Expression *call_argument(Checker *checker, const Call *call, size_t index, const Type *hint);

/* Reports a count of arguments outside these bounds, which include a method's receiver if `has_receiver`. */
bool call_has_arguments(Checker *checker, const Call *call, const char *name, size_t least, size_t most,
                        bool has_receiver);
/* Checks the written arguments for their own mistakes, and gives an error expression. */
Expression *call_abandon(Checker *checker, const Call *call);

/* Replaces a last argument `spread xs`, if there is one, by as many items as bring the count to `count`.
 * False after an error. */
bool call_expand_spread(Checker *checker, Block *prefix, Call *call, size_t count);
/* `prefix`, then the call `node`, with its `failure` (or NULL) routed and its `_` sizes named. */
Expression *call_finish(Checker *checker, const Call *call, const Block *prefix, Expression *node,
                        const Type *failure);

static inline size_t call_argument_count(const Call *call)
{
    return call->values.count + call->trees.count;
}

#endif
