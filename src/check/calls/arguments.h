/* Matching a call's arguments to a declared function's parameters, which infers its types and sizes. */
#ifndef FABER_CHECK_CALLS_ARGUMENTS_H
#define FABER_CHECK_CALLS_ARGUMENTS_H

#include "check/calls/call.h"

Expression *arguments_match(Checker *checker, Declaration *function, Call call);

#endif
