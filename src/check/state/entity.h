/* Names and their meanings, in blocks and in files. */
#ifndef FABER_CHECK_STATE_ENTITY_H
#define FABER_CHECK_STATE_ENTITY_H

#include "check/state/slot.h"
#include "syntax/tree.h"

typedef struct Entity Entity;
typedef struct Module Module;

typedef enum EntityKind {
    ENTITY_ERROR,     /* already reported, or not yet known */
    ENTITY_VARIABLE,  /* slot */
    ENTITY_KNOWN,     /* known: a size parameter, a constant parameter */
    ENTITY_TYPE,      /* type: a type parameter's argument */
    ENTITY_NAMED,     /* declaration: a named type */
    ENTITY_FUNCTION,  /* declaration */
    ENTITY_GLOBAL,    /* declaration: a top-level variable, which becomes ENTITY_VARIABLE when checked */
    ENTITY_MODULE,    /* module */
    ENTITY_IMPORT,    /* import, in module: not yet looked into */
    ENTITY_PRIMITIVE, /* the module `primitive` */
} EntityKind;

typedef enum Visibility { VISIBLE_UNMARKED, VISIBLE_PRIVATE, VISIBLE_INTERNAL, VISIBLE_PUBLIC } Visibility;

/* What a name means. */
struct Entity {
    EntityKind kind;
    Visibility visibility;
    TreeName name;
    union {
        Slot *slot;
        Expression *known;
        const Type *type;
        Declaration *declaration;
        Module *module;
    };
    const TreeImport *import;
    const Frame *frame; /* of a local */
    size_t position;    /* of a local, in Checker.locals */
    Entity *shadowed;
};

/* The declarations of a file or a block. */
typedef struct Namespace {
    const struct Namespace *outer;
    Map entities; /* by Name */
    VECTOR(Entity *) list;
    Map variants; /* by Name: the Declaration of the first union with such a variant */
} Namespace;

struct Module {
    const TreeFile *file;
    const void *package;
    Namespace space;
    bool is_library, is_prelude;
    bool
        has_marks; /* some declaration is `@ public` or `@ internal`, so in `std/` the unmarked are private */
};

#endif
