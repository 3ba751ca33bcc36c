/* Frames, scopes, and what a name means in them. */
#ifndef FABER_CHECK_NAMES_SCOPE_H
#define FABER_CHECK_NAMES_SCOPE_H

#include "check/model/build.h"
#include "check/names/report.h"

/* The new frame sees no locals. It starts with the function and the blame of the one before. */
void frame_enter(Checker *checker, Frame *frame, Module *module, const Namespace *space);
/* The frame of a body. A closure's still sees the locals around it. */
void frame_enter_body(Checker *checker, Frame *frame, Module *module, const Namespace *space, Instance *body);
void frame_leave(Checker *checker);

static inline bool in_library(const Checker *checker)
{
    return checker->frame->module->is_library;
}

/* Give scope_close what scope_open gave. */
size_t scope_open(Checker *checker);
void scope_close(Checker *checker, size_t outer_start);

/* These accept `_`, which binds nothing. */
Entity *scope_bind(Checker *checker, TreeName name, EntityKind kind);
void scope_bind_slot(Checker *checker, TreeName name, Slot *slot);
Slot *scope_declare(Checker *checker, TreeName name, SlotKind kind, const Type *type);
/* Reports a second declaration of the name, and then gives an entity that is in no namespace. */
Entity *namespace_add(Checker *checker, Namespace *space, TreeName name, EntityKind kind);

/* Whether the file being checked may use this item of `module`. */
bool scope_is_exported(const Checker *checker, const Module *module, const Entity *entity);

/* NULL if there is none. Never an ENTITY_GLOBAL or an ENTITY_IMPORT. */
Entity *scope_find(Checker *checker, const Name *name);
Entity *entity_settle(Checker *checker, Entity *entity);
/* These report what is missing, and then give NULL, as they do for an ENTITY_ERROR. */
Entity *scope_require(Checker *checker, TreeName name, MessageId missing);
Entity *scope_member(Checker *checker, Module *module, TreeName name);
Entity *scope_path(Checker *checker, const TreeName *path, size_t count, MessageId missing);
Declaration *scope_prelude(Checker *checker, const char *name, Span span);

const Name *name_of(Checker *checker, const char *text);
bool name_is(const Name *name, const char *text);

#endif
