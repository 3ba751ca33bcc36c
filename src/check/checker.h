/* The checker's state, private to this folder.
 *
 * Checking is bidirectional: an expression is checked with a *hint*, the type its context would like, and is
 * then coerced. A hint may be NULL or have holes, and never causes a conversion by itself. A mistake gives an
 * expression of the error type, about which nothing more is said. */
#ifndef FABER_CHECK_CHECKER_H
#define FABER_CHECK_CHECKER_H

#include "check/check.h"

enum {
    INSTANCE_DEPTH_LIMIT = 64,
    INSTANCE_COUNT_LIMIT = 10000,
    TYPE_WEIGHT_LIMIT = 100000,
    ANCESTOR_LIMIT = 256,
    RECURSION_LIMIT = 1200, /* our own, over nested expressions, blocks and declarations together */
    CHAIN_LENGTH = 16,      /* a flat chain is cut into pieces of this length */
};

/* The rank of `tf32`, whose shape is still to be inferred. */
#define RANK_UNKNOWN ((size_t)-1)

typedef struct Checker Checker;
typedef struct Entity Entity;
typedef struct Frame Frame;
typedef struct Instance Instance;
typedef struct Module Module;
typedef struct Remark Remark;

/* Expression.traits */
enum {
    TRAIT_LITERAL = 1,    /* made of number literals, so it can still take another numeric type */
    TRAIT_AND = 2,        /* a conditional that was `and` */
    TRAIT_OR = 4,         /* a conditional that was `or` */
    TRAIT_NARROWED = 8,   /* the payload of a variable that a test has narrowed */
    TRAIT_ELEMENT = 16,   /* a tensor's element, nullable where the program treats it so */
    TRAIT_TRUSTED = 32,   /* a nullable read of a collection, which may be used as its value */
    TRAIT_CONSTANT = 64,  /* stands for a `const` whose value is known */
    TRAIT_OPAQUE = 128,   /* `primitive.tag`, a test of which narrows nothing */
    TRAIT_QUOTIENT = 256, /* was written as a division, though it may since have been folded */
};

typedef enum Assigned { ASSIGNED_NEVER, ASSIGNED_MAYBE, ASSIGNED_ALWAYS } Assigned;

/* What is known of a variable at one point of the program. */
typedef struct Facts {
    Assigned assigned;
    const Type *narrowed; /* optional */
    const Frame *frame;   /* the one in which it was narrowed */
} Facts;

typedef enum SlotKind {
    SLOT_TEMPORARY,
    SLOT_CONST,
    SLOT_VAR,
    SLOT_PARAMETER,
    SLOT_OUTPUT, /* `self` or a kernel's tensor: the caller sees it if it turns out to be written */
} SlotKind;

/* Every Variable is the start of one of these. */
typedef struct Slot {
    Variable variable;
    SlotKind kind;
    bool is_global;
    bool is_rewritten; /* after it got its first value */
    bool is_gathered;  /* a copy of a field, from whichever class an abstract value holds */
    bool is_deferred;  /* declared without a value */
    const Function *function;
    size_t parameter; /* of a SLOT_OUTPUT, its position */
    size_t loop_depth;
    uint32_t first_symbol; /* symbols from this id on are younger than the variable */
    const Size *size;      /* of an `int` that is written once, if anything has asked */
    Expression *known;     /* its value, if that is known when compiling */
    Facts facts;
} Slot;

static inline Slot *slot_of(const Variable *variable)
{
    return (Slot *)variable;
}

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
    bool has_marks; /* some declaration is `@ public` or `@ internal`, so the unmarked are private */
};

typedef struct Generic {
    TreeName name;
    const Type *parameter; /* of a type parameter */
    Symbol *symbol;        /* of a size parameter */
} Generic;

/* How a call treats one argument. */
typedef enum Passing {
    PASSING_PLAIN,
    PASSING_OPEN,      /* the pattern has holes, which the argument's type fills */
    PASSING_LIKE,      /* `like<x>` */
    PASSING_DEPENDENT, /* the type follows from earlier parameters */
    PASSING_CONSTANT,  /* `constant<T>` */
    PASSING_EXTENT,    /* `extent` */
    PASSING_SHAPE,     /* `list<extent>` */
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

/* One parameter's part in the identity of an instance. */
typedef struct Specialization {
    const Type *type;  /* of a parameter that is passed */
    Expression *known; /* of one that is not: PASSING_CONSTANT, PASSING_EXTENT, PASSING_SHAPE */
} Specialization;

/* Every Function is the start of one of these. */
struct Instance {
    Function function;
    Declaration *declaration; /* NULL for a closure, an entry or a test */
    const TypeArgument *arguments;
    const Specialization *specializations;
    VECTOR(const Symbol *) symbols; /* one for each of function.size_parameters */
    Progress progress;
    bool is_closure;
    bool infers_failure;   /* a closure whose `⇥` is neither written nor expected */
    bool passes_failure;   /* in `std/`: its failure is that of a function that it was given */
    Block returns;         /* while the result is being inferred */
    uint32_t first_symbol; /* symbols from this id on belong to its body */
    /* Of a template's instance: the first call that asked for it. */
    Instance *caller;
    Span call_span;
    size_t depth;
    const Diagnostic *first_error;
    size_t dispatched; /* of an interface's method: how many classes its body covers */
};

static inline Instance *instance_of(const Function *function)
{
    return (Instance *)function;
}

/* Where paths of control meet. */
typedef struct Join {
    size_t mark;
    size_t path_count;
    Map outcomes;
    VECTOR(struct Outcome *) list;
} Join;

typedef struct Loop {
    struct Loop *outer;
    const TreeStatement *counted; /* of a `for` */
    Join exits, continues;
    bool runs_once;  /* `do { }` */
    bool is_left;    /* by a `break` or a `continue` */
    Slot *passes_on; /* of a `do { }`: whether a `continue` for the loop around it has left it */
} Loop;

/* A `catch`, whose type is known only when all that can fail inside has been seen. */
typedef struct Handler {
    struct Handler *outer;
    VECTOR(struct FailureSite) sites;
    uint32_t first_symbol;
} Handler;

/* One body, signature or declaration being checked. */
struct Frame {
    Frame *previous;
    const Frame *root; /* the frame whose locals are visible: itself, unless it is a closure's */
    Module *module;
    const Namespace *space;
    Instance *context; /* the instance that errors are blamed on; may be NULL */
    Function *function;
    Block *block; /* where statements go */
    size_t first_local, scope_start, first_change;
    Loop *loop;
    size_t loop_depth;
    Handler *handler;
    Slot *self;
    Slot *launch_index;  /* a kernel's `id` */
    Declaration *global; /* the top-level binding being checked */
    bool is_reachable;
    bool is_cut_short; /* a `comptime` arm has returned, so the rest of the block is not checked */
    bool is_comptime;
    bool traps_failures;            /* the function's own `⇥` takes none */
    bool is_size;                   /* in a type, where `/` rounds down */
    bool is_pattern, saw_dependent; /* a template's signature is being read without its arguments */
};

typedef struct Change {
    Slot *slot;
    Facts before;
} Change;

/* A place given to a parameter that may turn out to be written. */
typedef struct LateWrite {
    const Function *caller, *callee;
    size_t parameter;
    Expression *place;
    Instance *context;
    Module *module;
} LateWrite;

typedef struct CommonTypes {
    const Type *error, *inferred, *void_type, *null, *never, *boolean, *integer, *real, *text, *ascii, *table;
    const Type *widths[TREE_F64 + 1];
} CommonTypes;

struct Checker {
    Arena *arena;
    Diagnostics *diagnostics;
    const CheckOptions *options;
    Program *program;
    SizeTable *sizes;
    Frame *frame;
    size_t recursion;
    bool has_given_up; /* at RECURSION_LIMIT, which everything nearby would go on to reach, slowly */

    Map types;
    VECTOR(Type *) type_list;
    Map member_progress; /* by Type */
    CommonTypes common;

    Map modules;                  /* by TreeFile */
    VECTOR(Module *) module_list; /* each after those it imports */
    Module *root;
    bool has_prelude;
    Namespace prelude;
    Map builtin_methods; /* by Name */
    VECTOR(const Name *) builtin_method_names;
    Map global_declarations; /* by TreeStatement */

    VECTOR(Entity *) locals;
    VECTOR(Entity *) innermost; /* by Name id */
    VECTOR(Change) changes;
    VECTOR(Slot *) assignments;

    VECTOR(Declaration *) unchecked;
    VECTOR(Instance *) queue, dispatchers, awaiting_rules;
    VECTOR(const Symbol *) placeholders[2];
    size_t default_depth, default_count; /* of defaults that are being checked inside one another */
    size_t nested_instance_count;        /* under the present outermost call */
    VECTOR(LateWrite) late_writes;
    Block early_globals; /* sets the static fields and the variables of `std/` */

    Map reported;
    Diagnostic *last_error; /* NULL if the last one was dropped */
    size_t error_count;     /* dropped ones included */
    size_t suggestion_count;

    VECTOR(Remark *) remarks; /* see noting.c */
};

#endif
