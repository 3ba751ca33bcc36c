/* Variables and control flow, without jumps.
 *
 * Setting a slot leaves a trail, so that an arm of a branch can be undone and its changes joined with
 * the other arm's. When one arm always leaves (`return`, `break`, a failed call), the other stays open as
 * a *fork*, and what follows is built inside it. When an arm only may leave, what follows goes into a fork
 * that tests the exit code. Forks close when the arm, loop or function around them ends. */
#ifndef FABER_LOWER_FLOW_H
#define FABER_LOWER_FLOW_H

#include "lower/state.h"

typedef struct Arm {
    IrRegion *region;
    size_t trail_mark, fork_mark;
    Changes changes; /* once it has ended: what it left in each slot that it set */
    Flow flow;
} Arm;

Slot *scope_slot(Arena *arena, Scope *scope, const Variable *variable);
/* Gives an integer variable a constant, in a scope that serves only to find layouts. */
void scope_fix(Arena *arena, Scope *scope, const Variable *variable, IrValue *constant);
/* The constant that an integer variable holds, or NULL. */
IrValue *scope_constant(const Scope *scope, const Variable *variable);

void slot_set(Body *body, Slot *slot, IrValues leaves);
IrValues variable_get(Body *body, const Variable *variable);
/* The leaves of each in turn. */
IrValues variables_get(Body *body, Variables variables);
void variable_set(Body *body, const Variable *variable, IrValues leaves);

/* Can control be here? If not, build nothing more until the arm ends. */
bool flow_is_running(const Body *body);
void flow_set(Body *body, Exit exit);
void flow_trap(Body *body);
/* To the innermost `try`, or else out of the function. */
void flow_throw(Body *body, IrValues error);
/* With a constant code if there is only one exit. */
Flow flow_of(Body *body, unsigned exits, IrValue *code);
/* After something that may have left: goes on in the case that it did not. False if there is none. */
bool flow_resume(Body *body);

/* Enters a new region, or the one that the builder has just entered. */
Arm arm_begin(Body *body);
Arm arm_adopt(Body *body, IrRegion *region);
/* Closes its forks, undoes its changes, and leaves its region, whose yields are still to be set. */
void arm_end(Body *body, Arm *arm);
/* Makes the `if` of two arms that have ended. */
void arms_join(Body *body, IrValue *condition, const Arm *then_arm, const Arm *else_arm);
/* The same, unless one arm always leaves: then the other is opened again as a fork. */
void arms_fork(Body *body, IrValue *condition, const Arm *then_arm, const Arm *else_arm);

/* Closes the forks from `mark` on. Variables declared in them are lost. */
void forks_close(Body *body, size_t mark);
/* Closes them if they are many, keeping all variables, so that a long block does not nest deeply. */
void forks_limit(Body *body, size_t mark);

#endif
