/* Calls and `∇`. A call that fails throws. Results mean nothing if control has stopped. */
#ifndef FABER_LOWER_CALLS_H
#define FABER_LOWER_CALLS_H

#include "lower/state.h"

IrValues lower_call(Body *body, const Expression *expression);
IrValues lower_gradient(Body *body, const Expression *expression);
/* Calls `closure`, a value of the function type `type`. */
IrValues call_value(Body *body, const Type *type, IrValues closure, IrValues arguments);
/* The op for a function that the runtime implements. `actuals` has the leaves of each formal in turn. */
IrValues call_runtime_function(Body *body, const Function *function, IrValues actuals, IrTypes results);

#endif
