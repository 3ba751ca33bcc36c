/* The methods of tensors whose types `std/` cannot write. */
#ifndef FABER_CHECK_TENSORS_TENSOR_METHOD_H
#define FABER_CHECK_TENSORS_TENSOR_METHOD_H

#include "check/calls/call.h"
#include "check/names/report.h"
#include "check/names/suggestion.h"

/* By its English name. NULL if it is not one of them. */
Expression *tensor_method_call(Checker *checker, const char *name, const Call *call);
void tensor_method_offer(Suggestion *suggestion);

#endif
