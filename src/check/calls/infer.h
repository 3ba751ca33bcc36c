/* Inferring the type and size arguments of a call or a record, from its values and then from its context. */
#ifndef FABER_CHECK_CALLS_INFER_H
#define FABER_CHECK_CALLS_INFER_H

#include "check/checker.h"

typedef struct Equation {
    const Size *pattern, *found;
} Equation;

typedef enum Firmness {
    FIRMNESS_LOOSE,  /* from a whole value, so a wider one may replace it */
    FIRMNESS_NESTED, /* from part of a type: only a size may be replaced, by an equal one that says more */
    FIRMNESS_WRITTEN,
} Firmness;

typedef struct Inference {
    const Declaration *declaration;
    TypeArgument *found, *expected; /* one for each generic; zeroed while it is not known */
    Firmness *firmness;
    VECTOR(Equation) equations; /* sizes that are not a lone parameter */
} Inference;

Inference inference_start(Checker *checker, const Declaration *declaration);
/* An argument that the program gives. It may have holes, or be `_`. */
void inference_give(Inference *inference, size_t position, TypeArgument argument);
/* `hint` may be NULL. */
void inference_expect(Checker *checker, Inference *inference, const Type *pattern, const Type *hint);
/* Takes from a literal only its shape: give it to inference_take_literal when the others have been seen. */
void inference_take(Checker *checker, Inference *inference, const Type *pattern, const Expression *value);
void inference_take_literal(Checker *checker, Inference *inference, const Type *pattern,
                            const Expression *value);
/* `pattern` with what is known so far, and holes for the rest. */
const Type *inference_apply(Checker *checker, const Inference *inference, const Type *pattern);
/* Reports the first argument that is still not known. */
bool inference_finish(Checker *checker, Inference *inference, Span span);

#endif
