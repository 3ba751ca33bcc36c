/* The checked program: fully typed and resolved, with every convenience spelt out.
 *
 * Printing, equality of anything but scalars, text, maps, sets, ranges, matching, record arithmetic and all
 * built-in methods have become calls to the prelude. There are no globals: a function that uses a top-level
 * variable captures it, or has it as a further parameter if it writes it. Type parameters are gone; size
 * parameters remain.
 *
 * Types.  An operand, argument, result or assigned value has exactly the type that its use needs, a callee's
 *         types being read with its size parameters replaced. The exception is an expression of type `never`
 *         (FORM_NEVER), which only a STATEMENT_EVALUATE holds.
 * Sizes.  Each Symbol in a type is the value of its `variable`, which is in scope. A tensor's NULL size is
 *         known only to the value; such a tensor is only moved about, retyped, or given to INTRINSIC_DIM.
 * Order.  Operands are evaluated from left to right, and an assignment's value before its place.
 * Depth.  A long flat chain has been cut into a sequence, so recursion over the tree is safe.
 * Sharing. A node may have several parents, and a Variable may belong to several functions. */
#ifndef FABER_CHECK_MODEL_PROGRAM_H
#define FABER_CHECK_MODEL_PROGRAM_H

#include "base/vector.h"
#include "check/model/types.h"

typedef struct Expression Expression;
typedef struct Statement Statement;
typedef struct Function Function;

typedef struct Variable {
    const char *name;
    Span span;
    const Type *type;
    uint32_t id;     /* below Program.variable_count */
    bool is_mutable; /* if not, it is written only by its STATEMENT_DECLARE, or by being a parameter */
} Variable;

typedef VECTOR(Variable *) Variables;
typedef VECTOR(Expression *) Expressions;
typedef VECTOR(Statement *) Block;

typedef enum Intrinsic {
#define INTRINSIC(id, name, rule, operand_count) INTRINSIC_##id,
#include "check/model/intrinsics.def"
#undef INTRINSIC
    INTRINSIC_COUNT
} Intrinsic;

/* What an EXPRESSION_SLICE takes from one axis: the one position `start`, which drops the axis, or `count`
 * positions `start + k * step`. A position outside the axis, a negative count, a step of zero, and a `start`
 * or `end` past the axis's size all trap. */
typedef struct Subscript {
    Expression *start; /* an `int`; NULL for the whole axis */
    Expression *step;  /* an `int`, perhaps negative; NULL for 1 */
    const Size *count; /* NULL for one position */
    const Size *end;   /* optional: the bound as written, where start + count does not give it */
} Subscript;

/* A *place* is a VARIABLE, or a FIELD, PAYLOAD, ELEMENT, SLICE or RETYPE of a place. */
typedef enum ExpressionKind {
    EXPRESSION_INTEGER,  /* integer: the bits, sign-extended if the type is signed; 0 or 1 for a `bool` */
    EXPRESSION_FLOAT,    /* real: still to be rounded to the type */
    EXPRESSION_TEXT,     /* text */
    EXPRESSION_DATA,     /* text: the elements of a scalar, or of a tensor whose sizes are constants */
    EXPRESSION_ZERO,     /* any type's blank: 0, "", zeros (none along a NULL size), an empty list or table, a
                          * record of blanks, a union's member 0, a function that is never called */
    EXPRESSION_SIZE,     /* size, as an `int` */
    EXPRESSION_VARIABLE, /* variable */
    EXPRESSION_RECORD,   /* an operand for each member */
    EXPRESSION_LIST,     /* an operand for each item */
    EXPRESSION_TENSOR,   /* a scalar operand for each element, in row-major order */
    EXPRESSION_UNION,    /* member, holding operands[0] */
    EXPRESSION_FIELD,    /* member of the record operands[0] */
    EXPRESSION_TAG,      /* which member the union operands[0] holds, as an `int` */
    EXPRESSION_PAYLOAD,  /* member of the union operands[0], which is known to hold it */
    EXPRESSION_ELEMENT,  /* item operands[1], an `int`, of the list operands[0]; traps out of range */
    EXPRESSION_SLICE,    /* subscripts, one for each axis of the tensor operands[0] */
    EXPRESSION_RETYPE,   /* operands[0] unchanged. The two types have the same leaves: they differ in form, in
                          * `_` for a size, in sizes known to be equal, or as a scalar and a tensor of rank 0 */
    EXPRESSION_INTRINSIC,   /* intrinsic, on operands */
    EXPRESSION_CALL,        /* call, with an operand for each parameter */
    EXPRESSION_CALL_VALUE,  /* the function value operands[0], with the other operands */
    EXPRESSION_CLOSURE,     /* closure, with the present values of its captures */
    EXPRESSION_GRADIENT,    /* gradient */
    EXPRESSION_CONDITIONAL, /* operands[1] if operands[0], else operands[2]; only one is evaluated */
    EXPRESSION_SEQUENCE, /* runs statements, then gives operands[0]. They never jump out but by failing, and
                          * their variables stay in scope to the end of the enclosing block or arm. */
} ExpressionKind;

struct Expression {
    ExpressionKind kind;
    uint32_t traits; /* private to the checker */
    const Type *type;
    Span span;
    Expressions operands;
    union {
        struct {
            int64_t integer;
            double real;
        };
        struct {
            const char *bytes; /* NUL-terminated, though it may also hold NULs */
            size_t length;
        } text;
        const Size *size;
        Variable *variable;
        size_t member;
        const Subscript *subscripts;
        struct {
            Intrinsic id;
            size_t axis_count;
            const size_t *axes;
        } intrinsic;
        /* After the call, each parameter that `is_written` is stored back if its operand is a place, even if
         * the call failed. A failure, here or in CALL_VALUE, acts as a STATEMENT_THROW. */
        struct {
            Function *function;
            const Size *const *sizes; /* one for each of its size parameters */
        } call;
        Function *closure;
        /* operands[0] is a CALL, which may fail. The result is a tuple: its value, then a gradient for each
         * selected operand of the call, of that operand's type, whose leaves that are not floats are copied
         * from the operand. The seed is operands[1] if there is one, of the value's type; otherwise it is 1
         * for the value's first leaf, a float scalar, and 0 for the rest.
         *
         * In forward mode one operand is selected, operands[1] is its tangent, and the tuple ends with the
         * value's. */
        struct {
            bool is_forward;
            bool has_directions; /* the operand and the value are vectors, and a tangent has a column for each
                                  */
            bool repeats;        /* the same call has just run */
            bool is_sparsity;    /* nothing runs, and the result is that of the op `sparsity` */
            size_t count;
            const size_t *selected; /* distinct, in the order written */
        } gradient;
        Block statements;
    };
};

typedef enum StatementKind {
    STATEMENT_DECLARE,  /* variable, set to value; without a value it is assigned before it is read */
    STATEMENT_ASSIGN,   /* value, stored in place */
    STATEMENT_EVALUATE, /* value, dropped */
    STATEMENT_IF,       /* body if value, else otherwise */
    STATEMENT_WHILE,    /* body while value, tested first; always has a value, perhaps `true` */
    STATEMENT_FOR,      /* body for the `int` variable = value, value + step, … short of end. These are
                         * evaluated once. The step is NULL for 1, may be negative, and is not 0. */
    STATEMENT_BREAK,    /* of the innermost WHILE or FOR */
    STATEMENT_CONTINUE,
    STATEMENT_RETURN,      /* value, always present; variable, if the function has a `kept` */
    STATEMENT_THROW,       /* value, to the innermost TRY, else out of the function; it has their type */
    STATEMENT_TRY,         /* body; if that throws, otherwise, with the thrown value in variable */
    STATEMENT_RAISE,       /* the text value, to the innermost RESCUE here or in any caller, else as a TRAP */
    STATEMENT_RESCUE,      /* body; if that raises, otherwise, with the text in variable */
    STATEMENT_TRAP,        /* ends the program with the text value */
    STATEMENT_CHECK_SIZES, /* traps if the `int`s value and end differ, saying "MESSAGE: 17 and 23 differ" */
} StatementKind;

struct Statement {
    StatementKind kind;
    Span span;
    Variable *variable;
    Expression *place, *value, *end, *step;
    Block body, otherwise;
    const char *message;
    bool has_lanes; /* of a STATEMENT_FOR: no iteration uses an element that another writes */
};

typedef struct Parameter {
    Variable *variable;
    bool is_written; /* its last value goes back to the caller: `mut`, a written `self`, a kernel's output */
} Parameter;

/* `@ foreign`. The symbol is the function's `runtime_name`. */
typedef struct Foreign {
    const char *library; /* a short name, a file's name or an absolute path; NULL for the C library */
    Span span;
} Foreign;

/* If its result is not TYPE_VOID, control never reaches the end of its body. */
struct Function {
    const char *name; /* not unique */
    Span span;
    Span user_call; /* optional, of a generic function: the user's line that first asked for it */
    uint32_t id;    /* its position in Program.functions */
    Variables size_parameters;
    VECTOR(Parameter) parameters;
    Variables captures; /* all that it reads from outside, the variables of sizes included */
    const Type *result;
    const Type *failure; /* NULL if it cannot fail */
    Block body;
    /* `@ intrinsic { runtime = "faber_NAME" }`: there is no body, and only `parameters` are passed. */
    const char *runtime_name;
    bool is_pure, is_unseen, consumes_first, reads_file, writes_file;
    /* `@ gradient`: takes the same sizes, then this function's parameters, its result, each member of `kept`
     * and the upstream gradient. Gives a tuple with one member for each parameter: its gradient, or `void`
     * for none. */
    Function *gradient_rule;
    /* Optional beside that: the same, with a tangent for each float parameter in place of the upstream. Gives
     * the result's. */
    Function *tangent_rule;
    const Type *kept;       /* the tuple of the variables that `keeps` names for those two, or NULL */
    const Foreign *foreign; /* if `runtime_name` is a function of the user's C, and not of our runtime */
    /* It gives the value of a `comptime(…)`. It has no parameters and no effects, and captures only sizes. */
    bool is_comptime;
    bool is_recomputed;
    bool is_kernel;
    bool is_public; /* marked `@ public` in the root file */
};

/* Tests are in source order. `function` has no parameters and includes the setups and teardowns. */
typedef struct Test {
    const char *name; /* its groups' titles and its own, joined by " / " */
    Span span;
    Function *function;
    const char *skipped, *planned;  /* why it is not run, or NULL */
    const char *only_in, *required; /* or NULL */
    VECTOR(const char *) tags;
    bool is_only, is_benchmark;
    int64_t repeats, retries, time_limit; /* 0 where not given */
    /* A `setup all` or `teardown all`: not a test, but run once, at this place in the list. */
    bool is_hook;
} Test;

typedef struct Program {
    VECTOR(Function *) functions; /* all that was checked, used or not; closures too */
    Function *entry;              /* never NULL: the top-level statements, then `main` if there is one */
    /* For CheckOptions.hosted: a function with the call's signature, and optionally one with its sizes as
     * constants. */
    Function *hosted, *hosted_sized;
    bool has_entry; /* the root file has a `main` or a top-level statement that acts */
    bool has_gradients;
    size_t main_statement_count; /* those at the end of the entry that run `main` */
    bool has_device_section;     /* without `has_entry`, `entry` then runs the kernels */
    VECTOR(Test) tests;          /* of the root file */
    uint32_t variable_count;
    Block globals; /* the top-level bindings of every file, without the statements between them */
    SizeTable *sizes;
} Program;

#endif
