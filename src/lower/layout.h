/* How a value of each type is laid out as IR leaves.
 *
 *   complex    the real parts, then the imaginary parts (`complex.h`)
 *   record     its members' leaves, in order
 *   union      an `i64` tag, then every member's leaves; those of the members not held are placeholders
 *   list       one list for each leaf of its item, or one list of `bool`s if the item has none
 *   function   a tag, a box and the open captures (`closures.h`)
 *   recursive  one box of the leaves that it would otherwise have
 *
 * An axis is constant if its size depends only on variables that the scope holds as constants. Every
 * lowered expression has exactly the layout of its type. */
#ifndef FABER_LOWER_LAYOUT_H
#define FABER_LOWER_LAYOUT_H

#include "lower/state.h"

enum { LEAF_LIMIT = 100000, FUNCTION_TAG = 0, FUNCTION_BOX = 1, FUNCTION_OPEN_CAPTURES = 2 };

/* Of a scalar, or of a tensor's elements; of their parts, if they are complex. */
IrElement layout_element(const Type *type);

/* Anything past LEAF_LIMIT may be given as LEAF_LIMIT + 1. */
size_t layout_count(Lowering *lowering, const Type *type);
/* Where a member's leaves start among those of its record or union, once out of any box. */
size_t layout_offset(Lowering *lowering, const Type *type, size_t member);
/* Does it have a function value's leaves, outside lists and boxes? */
bool layout_holds_function(Lowering *lowering, const Type *type);

IrTypes layout_of(Lowering *lowering, const Scope *scope, const Type *type);
/* With every axis dynamic: the same in every instance. */
IrTypes layout_erased(Lowering *lowering, const Type *type);
void layout_extend(Arena *arena, IrTypes *types, IrTypes more);

IrValues leaves_of_one(Body *body, IrValue *leaf);
IrValues leaves_copy(Body *body, IrValues leaves);
IrValues leaves_cast(Body *body, IrValues leaves, IrTypes types);
IrValues leaves_conform(Body *body, IrValues leaves, const Type *type);
IrValues leaves_placeholders(Body *body, IrTypes types);
/* Leaves that nothing will look at. */
IrValues leaves_unused(Body *body, const Type *type);
/* Into and out of the box of a record or union; nothing changes if it is not recursive. */
IrValues leaves_box(Body *body, IrValues leaves, const Type *type);
IrValues leaves_unbox(Body *body, IrValues leaves, const Type *type);

#endif
