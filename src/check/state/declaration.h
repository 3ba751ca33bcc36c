/* A declared type, function or top-level variable, before any of its parameters is given a value. */
#ifndef FABER_CHECK_STATE_DECLARATION_H
#define FABER_CHECK_STATE_DECLARATION_H

#include "check/state/entity.h"

typedef struct Instance Instance;

typedef struct Generic {
    TreeName name;
    const Type *parameter; /* of a type parameter */
    Symbol *symbol;        /* of a size parameter */
    const Size *fallback;  /* its default, if it has one: a constant, or the symbol of an earlier one */
} Generic;

/* How a call treats one argument. */
typedef enum Passing {
    PASSING_PLAIN,
    PASSING_OPEN,        /* the pattern has holes, which the argument's type fills */
    PASSING_LIKE,        /* `like<x>` */
    PASSING_TENSOR_LIKE, /* `tensor_like` */
    PASSING_INDICES,     /* `indices` */
    PASSING_DEPENDENT,   /* the type follows from earlier parameters */
    PASSING_CONSTANT,    /* `constant<T>` */
    PASSING_EXTENT,      /* `extent` */
    PASSING_SHAPE,       /* `list<extent>` */
} Passing;

typedef struct Formal {
    const TreeParameter *tree; /* NULL for `self` */
    const Type *pattern;
    Passing passing;
    size_t like;        /* PASSING_LIKE: the position of `x` */
    size_t size_source; /* of an `int` that the signature uses as a size: 1 + the generic that it gives */
} Formal;

typedef enum Progress { PROGRESS_NONE, PROGRESS_STARTED, PROGRESS_DONE } Progress;

typedef VECTOR(Declaration *) Declarations;

/* Which class of the prelude stands for a built-in type. */
typedef enum Collection { COLLECTION_NONE, COLLECTION_MAP, COLLECTION_SET, COLLECTION_RANGE } Collection;

typedef struct Field {
    const TreeField *tree;
    Declaration *origin; /* the class where it is written */
} Field;

struct Declaration {
    TreeStatementKind kind;
    TreeName name;
    Module *module;
    const Namespace *space;
    const TreeStatement *statement; /* NULL for a method */
    VECTOR(Generic) generics; /* a method's start with its class's; a function's end with unnamed sizes */
    Progress progress;

    /* A named type */
    const TreeDefinition *definition;
    Collection collection;
    Map methods; /* by Name, its own and those it inherits */
    Declarations method_list;
    Namespace statics;
    Declarations parents;     /* what it extends, then what it implements */
    Declarations ancestors;   /* the same, at any distance */
    Declarations descendants; /* the classes that have it as an ancestor */
    VECTOR(Field) fields;     /* those it inherits first */
    Map field_positions;      /* by the text of a name: 1 + its position among the fields or variants */
    int64_t *values;          /* of an enum's members */
    const Type *aliased;      /* of an alias without parameters */
    bool is_recursive;

    /* A function */
    const TreeFunction *function;
    Declaration *owner, *origin; /* of a method: the class of `self`, and the one where it is written */
    Declaration *forward;        /* of `@ radix backward`: the function that it differentiates */
    VECTOR(Formal) formals;
    const Type *result_pattern;
    bool is_template;      /* checked for each use */
    Instance *instance;    /* if it is not */
    Map instances;         /* if it is */
    const char *receivers; /* of a built-in method: the kinds that it is a method of */
    const Name *primitive; /* of `@ intrinsic { op = … }` */
    bool is_leafwise;
    Declaration *next_method; /* with the same name */

    /* A top-level variable, or a static field of `owner` */
    Block initializer;
};

#endif
