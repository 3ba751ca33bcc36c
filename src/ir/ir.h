/* The IR: SSA with structured regions, over immutable values.
 *
 * A function is one region; an op may hold regions, whose ops can use any value defined before them
 * in a region around them. There are no jumps. Ops run in order, and `ops.def` says what each means.
 * Scalar constants belong to the module, not to a region, and are interned.
 *
 * A pass builds a new body from the old one (`rewrite.h`). Only pruning, `own` and `grid` edit one in place.
 */
#ifndef FABER_IR_IR_H
#define FABER_IR_IR_H

#include "base/source.h"
#include "base/vector.h"
#include "ir/target.h"
#include "ir/type.h"

typedef enum IrOpcode {
#define OP(id, ...) IR_##id,
#include "ir/ops.def"
#undef OP
} IrOpcode;

typedef enum IrTrait {
    IR_TRAIT_ELEMENTWISE = 1,
    IR_TRAIT_COMMUTES = 2,
    IR_TRAIT_TESTS = 4,   /* gives `bool` */
    IR_TRAIT_COSTLY = 8,  /* not worth computing twice to save a pass over memory */
    IR_TRAIT_LAYOUT = 16, /* each element of the result is an element of operand 0 */
    IR_TRAIT_WRITES = 32, /* gives operand 0 with a change, in place when nothing else needs it */
    IR_TRAIT_REDUCES = 64,
    IR_TRAIT_SCHEDULED = 128, /* made only by passes, after derivatives are expanded */
} IrTrait;

typedef struct IrOpInfo {
    const char *name;
    int operand_count;
    unsigned traits;
    const char *float_form, *integer_form;
} IrOpInfo;

typedef enum IrRuntimeFlags {
    IR_RUNTIME_PURE = 1,     /* no effect and no trap: may be dropped, or shared with an equal call */
    IR_RUNTIME_CONSUMES = 2, /* takes over the reference to its first operand */
    IR_RUNTIME_WRITES_FILE = 4,
    IR_RUNTIME_READS_FILE = 8,
    IR_RUNTIME_UNSEEN = 16, /* it has no effect, though it may trap or give another answer next time */
} IrRuntimeFlags;

typedef enum IrDerivativeFlags {
    IR_DERIVATIVE_REPEATS = 1,    /* the same call has just run, so its checks and printing may be left out */
    IR_DERIVATIVE_DIRECTIONS = 2, /* tangents are tensors with a further, last axis of directions */
} IrDerivativeFlags;

static inline bool ir_is_derivative(IrOpcode code)
{
    return code == IR_GRADIENT || code == IR_TANGENT;
}

/* A sum of products: it reads its two operands through strides, and takes an epilogue. */
static inline bool ir_is_product(IrOpcode code)
{
    return code == IR_MATMUL || code == IR_CONVOLVE;
}

/* Where `list_append` adds its item, and `list_pop` removes one. */
typedef enum IrListEnd { IR_LIST_BACK, IR_LIST_FRONT } IrListEnd;

typedef enum IrLoopFlags {
    /* No iteration uses an element of a carried tensor that another writes, nor changes anything else. */
    IR_LOOP_INDEPENDENT = 1,
    /* Until `simplify`: a lane loop. It becomes independent if it carries only tensors, and has no effects.
     */
    IR_LOOP_OF_LANES = 2,
} IrLoopFlags;

/* A hint, in a `map`'s `integer`: its results replace its tensors, so they may as well take their memory. */
enum { IR_MAP_OVERWRITES = 1 };

/* The bound of a loop that only its condition ends. */
#define IR_UNBOUNDED INT64_MAX

typedef struct IrExport IrExport;
typedef struct IrForeign IrForeign;
typedef struct IrGrid IrGrid;
typedef struct IrOp IrOp;
typedef struct IrRegion IrRegion;
typedef struct IrFunction IrFunction;

typedef struct IrValue {
    const IrType *type;
    IrOp *op;         /* NULL for a parameter or a constant */
    IrRegion *region; /* where it is defined; NULL for a constant */
    uint32_t index;   /* among its op's results or its region's parameters */
    uint32_t id;      /* below its function's `value_count`, for side tables; 0 for a constant */
    int64_t integer;  /* a constant integer or `bool`; a `u64` keeps its bits */
    double real;      /* a constant float, already rounded to its width */
    const char *name; /* the user's name for it, if any */
    /* Of a tensor with dynamic axes: each size as a value, or NULL where only `dim` can tell. */
    struct IrValue **sizes;
    bool is_buffer; /* a tensor inside a kernel, which `store` changes */
} IrValue;

typedef VECTOR(IrValue *) IrValues;
typedef VECTOR(const IrType *) IrTypes;

/* What an op knows besides its operands. */
typedef struct IrAttributes {
    int64_t integer;
    int axes[IR_MAX_RANK];
    const char *text;
    size_t length; /* of `text` */
    IrFunction *callee;
    const IrForeign *foreign; /* of a `runtime` op that calls the user's C (`foreign.h`) */
    const bool *selected;
    int step;       /* of a `for`, where that is more than 1 */
    int interleave; /* of a vector loop: how many vectors it is to run side by side, if `tile` has chosen */
} IrAttributes;

/* What fusion decided for a tensor op. */
typedef struct IrFusion {
    bool inlined;    /* its readers compute its elements themselves */
    bool stored;     /* it is needed in memory after its kernel */
    uint32_t kernel; /* if not 0, it is computed with the other ops that have this number */
    int depth;       /* the leading axes that they share, a row at a time; 0: they share one loop */
    /* A tensor that dies in that kernel, and whose memory can take the result. Of an update: the slice that
     * it replaces, if its part is computed from that in place. */
    IrValue *reuses;
} IrFusion;

struct IrOp {
    IrOpcode code;
    IrValues operands, results;
    IrRegion *regions[2];
    IrAttributes attributes;
    IrFusion fusion;
    const IrGrid *grid; /* optional, after the stage of that name: how a device runs it (`grid.h`) */
    Span span;          /* inlining gives an op of `std/` the place of the user's call */
};

struct IrRegion {
    IrRegion *parent;
    IrValues parameters;
    VECTOR(IrOp *) ops;
    IrValues yields;
    bool runs_often, only_launches; /* as `ir_mark_runs` last found */
};

typedef enum IrPassing {
    IR_PASS_VALUE = -1,
    IR_PASS_LENT = -2, /* the function only reads it, and its caller still owns it */
} IrPassing;

struct IrFunction {
    const char *name; /* for people; `id` is what is unique */
    uint32_t id;      /* below the module's `function_count`, for side tables */
    Span span;
    Span user_call; /* optional: the user's line that first reached it, for an error inside `std/` */
    IrTypes parameter_types, result_types;
    IrRegion *body;
    uint32_t value_count;
    /* Used in place of the body's derivative. It takes (parameters…, results…, an upstream for each
     * covered result…) and gives a gradient for each covered parameter. */
    IrFunction *rule;
    /* Optional beside that, for forward mode. It takes (parameters…, results…, a tangent for each covered
     * parameter…) and gives one for each covered result. */
    IrFunction *tangent_rule;
    const bool *covered; /* by the rule: each parameter, then each result. The body accounts for the rest. */
    bool recompute;      /* its derivative runs it again, and stores nothing but its arguments */
    bool may_raise;    /* its last two results are a flag and the text of a failure, which voids the others */
    bool is_recursive; /* set by `own`, for the emitter to bound the depth of calls */
    /* Set by `own`, for each parameter: an IrPassing, or the result that takes its place in the caller. */
    const int *passing;
    bool keep_call;     /* never inlined */
    bool is_elementary; /* one of our maths functions, which the C compiler is to inline */
};

struct IrModule {
    Arena *arena;
    VECTOR(IrFunction *) functions;
    uint32_t function_count;
    IrFunction *entry;      /* unless the target `is_hosted`, it has no parameters */
    bool is_profiled;       /* the program is to time its kernels */
    bool checks_nan;        /* it is to stop where a NaN is made (`passes/nan/checks.h`) */
    bool traces_calls;      /* it is to know the user's calls that are under way (`callers.h`) */
    bool is_differentiated; /* no derivative is left to take, so only values need be kept */
    bool is_specialized;    /* it has a Jacobian in straight-line code */
    IrTarget target;
    Map types, constants, data, lasting_data, origins;
    /* For `checks_nan`: the places of the checked ops, and how many functions there were at that time. */
    Map watched_places;
    uint32_t watched_function_count;
    VECTOR(const IrForeign *) foreigns;
    IrExport *exported; /* if not NULL, the entry is a function of a C library (`export.h`) */
};

/* Visits a region's own ops, not those nested in them. */
#define IR_EACH_OP(op, region) \
    for (IrOp * op, **op##_at = (region)->ops.items, \
                    **op##_end = op##_at ? op##_at + (region)->ops.count : NULL; \
         op##_at != op##_end && ((op) = *op##_at); op##_at++)
#define IR_EACH_OP_BACKWARD(op, region) \
    for (IrOp * op, **op##_end = (region)->ops.items, \
                    **op##_at = op##_end ? op##_end + (region)->ops.count : NULL; \
         op##_at != op##_end && ((op) = op##_at[-1]); op##_at--)

/* IR_VALUES(a, b): a list that lives to the end of the block. Builders copy the lists that they keep. */
#define IR_VALUES(...) \
    ((IrValues){(IrValue *[]){__VA_ARGS__}, sizeof((IrValue *[]){__VA_ARGS__}) / sizeof(IrValue *), 0})
#define IR_NO_VALUES ((IrValues){0})

IrModule *ir_module_create(Arena *arena);
/* Adds a function with no body yet, so that calls to it can be built first. */
IrFunction *ir_function_create(IrModule *module, const char *name, Span span, IrTypes parameters,
                               IrTypes results);

const IrOpInfo *ir_op_info(IrOpcode code);
bool ir_op_has(const IrOp *op, IrTrait trait);

/* The constant of that element nearest to `value`; integers wrap. */
IrValue *ir_constant_integer(IrModule *module, IrElement element, int64_t value);
IrValue *ir_constant_real(IrModule *module, IrElement element, double value);
bool ir_is_constant(const IrValue *value);
/* Is it a constant equal to `number`, or a broadcast of one? */
bool ir_is_number(const IrValue *value, int64_t number);
/* The operand that a `{N}` at this place in a check's message shows, or 0 if there is none. */
size_t ir_check_hole(const IrOp *check, const char *at);
/* The op that defines `value`, if it has this opcode. */
IrOp *ir_defined_by(const IrValue *value, IrOpcode code);

/* A view of `count` values from `first` on; pushing to it copies it first. */
IrValues ir_values_part(IrValues values, size_t first, size_t count);
IrValues ir_values_from(IrValues values, size_t first);
void ir_values_extend(Arena *arena, IrValues *values, IrValues more);
IrTypes ir_types_of(Arena *arena, IrValues values);
/* Does the op do more than give its results, leaving aside its regions and its callee? */
bool ir_op_has_effect(const IrOp *op);
/* Is its last op a check that always fails? */
bool ir_ends_in_trap(const IrRegion *region);
/* Is there such an op in it, at any depth? */
bool ir_holds(const IrRegion *region, IrOpcode code);
/* Is `inner` the region `outer`, or nested in it? */
bool ir_region_within(const IrRegion *inner, const IrRegion *outer);

#endif
