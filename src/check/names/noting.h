/* Fills CheckOptions.notes. Without them, each of these does nothing. */
#ifndef FABER_CHECK_NAMES_NOTING_H
#define FABER_CHECK_NAMES_NOTING_H

#include "check/checker.h"

void note_value(Checker *checker, Span span, const Type *type);
/* A declaration or a use of a name. `entity` may be NULL. */
void note_entity(Checker *checker, Span span, const Entity *entity);
void note_inferred(Checker *checker, const Slot *slot);
void note_call(Checker *checker, Span name, const Declaration *function, const Type *result);
/* A field or a variant of `owner`, if it has one of that name. */
void note_member(Checker *checker, TreeName name, const Declaration *owner, const Type *type);

/* Each offers its candidates if the cursor is in `span`. */
void note_scope(Checker *checker, Span span);
void note_module_items(Checker *checker, Span span, const Module *module);
void note_static_members(Checker *checker, Span span, const Declaration *owner);
void note_value_members(Checker *checker, Span span, Expression *value);

/* What names mean is known only at the end. */
void notes_finish(Checker *checker);

#endif
