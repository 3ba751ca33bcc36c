/* Classes, interfaces, tagged unions and enums: their members, methods and ancestry.
 *
 * An interface, like an abstract class, is a union of the classes that descend from it. */
#ifndef FABER_CHECK_NAMES_NAMED_H
#define FABER_CHECK_NAMES_NAMED_H

#include "check/names/scope.h"

#define NOT_FOUND ((size_t)-1)

/* Collects the generics, fields and methods of a named type, once. */
void named_prepare(Checker *checker, Declaration *declaration);
/* Checks a declaration of the user's, and queues its methods. */
void named_check(Checker *checker, Declaration *declaration);

/* A named type's `members` are empty until this is called. Gives `type`. */
const Type *named_resolve_members(Checker *checker, const Type *type);
/* The position of a field or a variant, or NOT_FOUND. */
size_t named_position(Checker *checker, const Type *type, const char *name);
/* Its position in the interface, to which it is added if it is new; NOT_FOUND if it does not implement it. */
size_t named_implementer(Checker *checker, const Type *interface, const Type *type);

/* `ancestor` with the arguments that `type` gives it; NULL if it is not `type` or one of its ancestors. */
const Type *named_ancestor(Checker *checker, const Type *type, const Declaration *ancestor);
/* Enters the place where `origin`, which is `type` or an ancestor, is written. */
void named_enter(Checker *checker, Frame *frame, const Type *type, Declaration *origin);

/* A parameter record like `type`, with `f32` in place of each `f16` and `bf16`; `type` itself if it has none.
 */
const Type *named_widened(Checker *checker, const Type *type);

/* The number of each member. */
const int64_t *named_enum_values(Checker *checker, Declaration *declaration);

/* A class with these fields and nothing else. */
const Type *named_anonymous(Checker *checker, TreeName name, const Member *fields, size_t count);

/* Resolves every type's members, marks those that are recursive, and refuses those that cannot be built. */
void named_finish(Checker *checker);

/* Whether `type` is wanted, or any part of it is: through tensors, lists, records and nullables, but not maps
 * or sets. True after an error. */
typedef bool TypeTest(const Type *type);
bool named_holds(Checker *checker, const Type *type, TypeTest *is_wanted);

#endif
