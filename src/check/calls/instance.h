/* The checked functions that a declaration gives: one, or for a template one for each distinct use. */
#ifndef FABER_CHECK_CALLS_INSTANCE_H
#define FABER_CHECK_CALLS_INSTANCE_H

#include "check/checker.h"

/* What one call asks for, in the caller's own sizes. */
typedef struct Use {
    const TypeArgument *arguments;
    const Specialization *specializations; /* one for each formal */
    Span span;
} Use;

/* Gives NULL after an error. `sizes` is given the value of each of the instance's size parameters. */
Instance *instance_for_use(Checker *checker, Declaration *declaration, const Use *use, const Size ***sizes);
/* The same, checked for this use even if the function is not a template. */
Instance *instance_of_template(Checker *checker, Declaration *declaration, const Use *use,
                               const Size ***sizes);
/* Of a function that is not a template. */
Instance *instance_only(Checker *checker, Declaration *declaration);
/* A type of the instance's signature, as a call that gives it these `sizes` sees it. `type` may be NULL. */
const Type *instance_type_at_call(Checker *checker, const Instance *instance, const Size *const *sizes,
                                  const Type *type);
/* Enters the frame of its body, with its generics and parameters bound. */
void instance_enter(Checker *checker, Frame *frame, Instance *instance);
/* Appends a parameter. */
Slot *instance_add_parameter(Checker *checker, Instance *instance, SlotKind kind, TreeName name,
                             const Type *type);

#endif
