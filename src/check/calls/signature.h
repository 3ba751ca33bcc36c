/* What a function declares: its generics, how each parameter is passed, and the pattern of its result. */
#ifndef FABER_CHECK_CALLS_SIGNATURE_H
#define FABER_CHECK_CALLS_SIGNATURE_H

#include "check/checker.h"

/* Fills `generics`, `formals` (a method's start with `self`) and `result_pattern`, once. */
void function_prepare(Checker *checker, Declaration *declaration);
/* Binds the names of the generics in the present frame, which is of the function's module. */
void signature_bind(Checker *checker, const Declaration *declaration, const TypeArgument *arguments);

/* How many of its generics are its class's. */
static inline size_t signature_inherited(const Declaration *declaration)
{
    return declaration->owner ? declaration->owner->generics.count : 0;
}

/* A known argument is part of the instance, and is not passed when the program runs. */
static inline bool formal_is_known(const Formal *formal)
{
    return formal->passing >= PASSING_CONSTANT;
}

static inline bool formal_is_mut(const Formal *formal)
{
    return formal->tree && formal->tree->passing == TREE_PASS_MUT;
}

bool signature_is_kernel(const Declaration *declaration);
/* Whether the caller sees this parameter if the body turns out to write it: `self`, or a kernel's tensor. */
bool signature_is_output(const Declaration *declaration, size_t formal);

#endif
