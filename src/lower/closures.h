/* Function values.
 *
 * One is a tag, which names its function, and a box of what it captured. Where the tag is a constant, calls
 * are specialised for the function (`instances.h`) and the box falls away; any other call goes through a
 * dispatcher, which switches on the tag. A box has no derivative, so in a program with `∇` captured floats
 * travel beside it, in the *open captures*: leaves that all function values have, and share by type. */
#ifndef FABER_LOWER_CLOSURES_H
#define FABER_LOWER_CLOSURES_H

#include "lower/state.h"

/* Extends `open_captures` to have room for this closure's floats. */
void closure_reserve_open_captures(Lowering *lowering, const Function *function, IrTypes *open_captures);

/* `captured` has the leaves of each of its captures in turn. */
IrValues closure_make(Body *body, const Function *function, IrValues captured);
/* The function of a value whose tag is a constant, or NULL. */
const Function *closure_function(const Lowering *lowering, IrValues closure);
/* What a closure of this function captured. Its axes may have become dynamic. */
IrValues closure_captured(Body *body, const Function *function, IrValues closure);

/* Takes a function value of this type and its arguments, and gives what an instance does. */
IrFunction *dispatcher_for(Body *body, const Type *type, bool is_rescued);
/* Gives each dispatcher a case for each closure so far that fits it and may be chosen at run time. False if
 * none was missing. */
bool dispatchers_extend(Lowering *lowering);
/* Builds their bodies, once there are no more closures to come. */
void dispatchers_finish(Lowering *lowering);

#endif
