/* What the files of the C emitter share.
 *
 * Each IR value has a C expression, its spelling. One printer (`control.c`) walks the regions for a program,
 * an exported library and a device's thread; a `Dialect` says how they differ. In a program a scalar is a
 * variable, a small tensor a struct around an array, and anything counted a pointer. Inside a kernel a tensor
 * is just a pointer to its elements. */
#ifndef FABER_EMIT_C_EMITTER_H
#define FABER_EMIT_C_EMITTER_H

#include "emit/c/definitions.h"
#include "emit/c/emit.h"
#include "ir/ir.h"
#include "ir/runs.h"

typedef struct Emitter Emitter;

/* How a target spells things. A member that may be NULL says what happens then. */
typedef struct Dialect {
    const char *(*constant)(Emitter *emitter, const IrValue *constant);
    /* The type of the value's variable. */
    const char *(*type)(Emitter *emitter, const IrValue *value);
    /* The C form of an elementwise op on scalars, as in `ir/ops.def`. */
    const char *(*form)(Emitter *emitter, const IrOp *op);
    /* Sees each op first. False leaves to the printer a branch, a loop, a load, a store or arithmetic. */
    bool (*op)(Emitter *emitter, const IrOp *op);
    /* Tells the reader which line of the source follows. NULL: nothing does. */
    void (*mark_line)(Emitter *emitter, const char *path, uint32_t line);
    /* Prints what stands before a `for`, such as a pragma. NULL: nothing. */
    void (*before_for)(Emitter *emitter, const IrOp *op);
    /* Prints what opens each iteration of a `loop` or a `for`. NULL: nothing. */
    void (*start_iteration)(Emitter *emitter, const IrOp *loop);
    /* What stands in the brackets of a `for`. NULL, here or from it: a plain count. */
    const char *(*for_clauses)(Emitter *emitter, const IrOp *op, const char *index);
    /* Prints a kernel's function and gives its name. `text` runs from the parameters to the last statement.
     * NULL: no kernel is outlined. */
    const char *(*define_kernel)(Emitter *emitter, const IrOp *op, const char *text);

    /* How values that hold memory pass through regions. NULL: they are variables, as scalars are. */
    /* A result of an `if`, whose arms have been printed but for what they yield. */
    void (*join)(Emitter *emitter, const IrOp *op, size_t result, Buffer arms[2]);
    /* Before a loop, and at the end of each iteration. */
    void (*carry)(Emitter *emitter, const IrValue *carried, const IrValue *initial);
    void (*carry_on)(Emitter *emitter, const IrRegion *body);
} Dialect;

/* What a whole program or library gathers. */
typedef struct Unit {
    Arena *arena;
    IrTarget target;
    const Dialect *dialect;  /* of its functions */
    Definitions definitions; /* a library has only the helpers for vectors here, and the rest below */
    Buffer constants, kernels, functions;
    CPieces *pieces; /* optional: see `emit_c` */
    Map box_names, place_names, constant_names, kernel_names, data_values;
    Map works; /* by function: what `segments.c` has estimated */
    size_t name_count;
    bool is_profiled, checks_nan, traces_calls; /* as the module says */
    const char *profile_remark; /* optional: it ends the description of the kernels that are now printed */
    /* What the other dialects keep; this folder does not look inside. */
    struct DeviceCode *device;
    struct Library *library;
} Unit;

/* A scalar has a variable, unless its expression is written where it is used. */
typedef enum Placing { PLACING_VARIABLE, PLACING_BARE, PLACING_BRACKETED } Placing;

typedef struct Spelling {
    const char *text;
    bool is_elements; /* a pointer to a tensor's elements, or an array of them */
    bool is_offset;   /* arithmetic on the way to the offset of a load or a store */
    Placing placing;
    const char **sizes; /* in a library: those that a counted value carries */
} Spelling;

/* Prints one C function. */
struct Emitter {
    const Dialect *dialect;
    Unit *unit;
    Arena *arena;
    Buffer *out;
    Spelling *values; /* by id, or NULL if the code spans several functions of the IR */
    Map spellings;    /* by value, in that case */
    int depth;
    unsigned name_count;
    bool is_kernel;   /* names depend on order alone and no place is marked, so that equal kernels have equal
                         text */
    bool is_threaded; /* of a kernel */
    bool is_in_tiny_kernel;
    /* This is a long run of launches with little between them. It is then left unoptimised however often it
     * runs, and its loops become functions. */
    bool only_launches;
    bool is_long;                /* the C function is worth cutting into segments */
    double work_around;          /* in such a one: how many ops run for each time that this region does */
    int runs;                    /* how often this code can run, up to IR_OFTEN */
    const Source *marked_source; /* by the last `#line` */
    uint32_t marked_line;
};

/* emit.c */

Unit *emit_unit_create(const IrModule *module, CPieces *pieces);
/* Gives the buffer for a new definition's text. */
Buffer *emit_definition(Unit *unit, DefinitionKind kind, const char *name);
/* The same for a helper, or NULL if it is defined already. */
Buffer *emit_new_helper(Unit *unit, const char *name);
/* `stem_12`. */
const char *emit_numbered_name(Unit *unit, const char *stem);
void emit_functions(Unit *unit, const IrModule *module);
/* A function that runs the module's entry, or does nothing if it is NULL. */
void emit_entry(Buffer *out, const char *name, const IrModule *module);

/* calls.c */

void emit_function(Emitter *emitter, const IrFunction *function);
void emit_call(Emitter *emitter, const IrOp *op);

/* program.c */

extern const Dialect emit_program_dialect;

/* spelling.c */

void emit_line(Emitter *emitter, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* A C string literal. */
const char *emit_quoted(Arena *arena, const char *bytes, size_t length);
const char *emit_type(Unit *unit, const IrType *type);
/* `FABER_F32` and its like. */
const char *emit_element_tag(Arena *arena, IrElement element);
const char *emit_function_name(Arena *arena, const IrFunction *function);
Spelling *emit_spelling(Emitter *emitter, const IrValue *value);
const char *emit_value(Emitter *emitter, const IrValue *value);
/* Joined by commas. */
const char *emit_values(Emitter *emitter, IrValues values);
const char *emit_elements(Emitter *emitter, const IrValue *tensor);
const char *emit_fresh_name(Emitter *emitter, const char *hint);
/* Gives the value a new variable's name. */
const char *emit_name(Emitter *emitter, const IrValue *value);
/* Declares a variable for the value; `initial` may be NULL. */
const char *emit_define(Emitter *emitter, const IrValue *value, const char *initial);
/* The value takes over the variable of one that has died. */
const char *emit_inherit(Emitter *emitter, const IrValue *value, const IrValue *dead);
/* A constant expression for "FILE:LINE:COLUMN". */
const char *emit_place(Unit *unit, Span span);
/* An expression for the place of an error in `op`. */
const char *emit_site(Emitter *emitter, const IrOp *op);
/* Tells the runtime the user's line, before a call that may trap. */
void emit_set_site(Emitter *emitter, const IrOp *op);

/* hosted.c */

/* A FaberHostedEntry; `head` is all before its parameters. */
void emit_hosted_entry(Buffer *out, Unit *unit, const IrFunction *entry, const char *head);

/* scalar.c */

const char *emit_constant(Arena *arena, const IrValue *constant);
/* `form`, with a call of a built-in function turned into that of <math.h>. */
const char *emit_plain_form(Arena *arena, const char *form, const char *suffix);
/* The form of an op on scalars for gcc and clang, with the runtime. */
const char *emit_scalar_form(Emitter *emitter, const IrOp *op);
void emit_elementwise(Emitter *emitter, const IrOp *op);

/* vectors.c */

const char *emit_vector_type(Unit *unit, IrElement element, int lanes);
/* The C form of an elementwise op on vectors. */
const char *emit_vector_form(Unit *unit, const IrOp *op);
/* `vector`, `lane` and `shuffle`. */
void emit_vector_op(Emitter *emitter, const IrOp *op);

/* narrow.c: C forms on vectors of narrow elements. */

const char *emit_vector_conversion(Unit *unit, const IrType *from, const IrType *to);
const char *emit_vector_dot(Unit *unit, const IrOp *op);

/* memory.c: tensors, lists, boxes, text and calls into the runtime. */

/* False if the op is none of these, or is a plain access. */
bool emit_memory_op(Emitter *emitter, const IrOp *op);

/* access.c: `local`, `load`, `store`, `prefetch`, or a `put` whose tensor may be written. */
void emit_access(Emitter *emitter, const IrOp *op);
/* Lets `op` write its operand, and passes the variable on to the result with the same position. */
const char *emit_writable(Emitter *emitter, const IrOp *op, size_t position);

/* foreign.c */

/* The C function's type around `declarator`, such as "(*)". */
const char *emit_foreign_declaration(Arena *arena, const IrForeign *foreign, const char *declarator);
/* The call of the expression `callee`. The tensors that it writes have their spellings already. */
void emit_foreign_call(Emitter *emitter, const IrOp *op, const char *callee);
/* In a program. */
void emit_foreign(Emitter *emitter, const IrOp *op);

/* kernel.c */

/* The declaration of a value that has its name: a number, or a pointer to a tensor's elements. */
const char *emit_parameter(Emitter *emitter, const IrValue *value, bool is_written, const char *qualifier);
/* A kernel's function, and the arguments that come from around it: its tensors, then its captures. */
typedef struct Outlined {
    const char *name;
    const char *arguments;
} Outlined;

/* Is a program's kernel printed where it stands, in code that runs so often? */
bool emit_is_printed_in_place(const IrOp *op, int runs);
/* In both, the results have their spellings already. A task is a second function, for the runtime to call. */
void emit_tiny_kernel(Emitter *emitter, const IrOp *op);
Outlined emit_outlined_kernel(Emitter *emitter, const IrOp *op, bool with_task);
/* Of a program. */
void emit_kernel(Emitter *emitter, const IrOp *op);
void emit_tiled_matmul(Emitter *emitter, const IrOp *op);

/* parallel.c: false if the loop is better left to one thread, or must be. */
bool emit_parallel_loop(Emitter *emitter, const IrOp *op);

/* call_sites.c */

/* The initialiser of a FaberCallSite. */
const char *emit_call_site(Arena *arena, Span span);
/* Before a call. Gives the variable to hand to `faber_call_leave` after it, or NULL if it is not followed. */
const char *emit_call_enter(Emitter *emitter, const IrOp *call);
/* Ends the message of a trap at `span` with its callers. */
void emit_append_callers(Span span, Buffer *format, Buffer *arguments);

/* profile.c: these stand around each call of a kernel. */

void emit_launch_begin(Emitter *emitter);
void emit_launch_end(Emitter *emitter, const IrOp *op, const char *kind);
/* A row that only counts how often `condition` held here. */
void emit_profile_note(Emitter *emitter, const IrOp *op, const char *condition, const char *description);
void emit_count_product(Emitter *emitter, const IrOp *op);
/* Before a loop of a kernel that runs `iterations` times. */
void emit_count_operations(Emitter *emitter, const IrRegion *region, const char *iterations);

/* control.c */

void emit_op(Emitter *emitter, const IrOp *op);
void emit_ops(Emitter *emitter, const IrRegion *region);
void emit_plain_loop(Emitter *emitter, const IrOp *op);

/* outline.c */

/* A new function that is being printed, in which the inputs are spelt as its own variables. */
typedef struct Outline {
    Emitter inner;
    IrValues inputs;
    Spelling *outside; /* of each input */
    bool lends;        /* a tensor of several vectors comes by pointer, and changes in place */
} Outline;

bool emit_is_unoptimised(const Emitter *emitter);
/* The values from before these ops that they use. */
IrValues emit_inputs_of(Arena *arena, IrOp *const *ops, size_t count);
Outline emit_outline_begin(Emitter *emitter, IrValues inputs);
/* The same, for `emit_outline_call` to follow. */
Outline emit_outline_open(Emitter *emitter, IrValues inputs, bool lends);
/* What a call of one that lends has to copy, in numbers and vectors. */
size_t emit_words_passed(const Unit *unit, IrValues inputs, IrValues outputs);
/* Gives the inputs their old spellings. */
void emit_outline_leave(Outline *outline);
/* Leaves it, defines the function and prints the call, after which `outputs` have spellings outside. */
void emit_outline_call(Emitter *emitter, Outline *outline, IrValues outputs, const char *stem,
                       bool is_unoptimised);
/* Does a loop in code that runs so often need a function of its own? */
bool emit_changes_effort(const Emitter *emitter, const IrOp *loop, int runs);
void emit_outlined_loop(Emitter *emitter, const IrOp *op);

/* segments.c */

/* The cost of compiling a line of C, where one that is not optimised costs 1: 0.08 ms with gcc. */
enum { EMIT_OPTIMISED_COST = 4 };
/* Unoptimised code is cut as if it cost this, since most edits change it. */
enum { EMIT_EDITED_WEIGHT = 2 };

/* The `is_long` of a function that holds this region. */
bool emit_is_long(const Emitter *emitter, const IrRegion *region, int runs);
/* As `emit_ops`. False, with nothing printed, if the region is short. */
bool emit_segments(Emitter *emitter, const IrRegion *region);

/* pieces.c */

/* Prints the main file, which ends with `main_text`, and fills the unit's `pieces`. Each file has `includes`
 * before the runtime's header. */
void emit_unit(Buffer *out, Unit *unit, const char *includes, const char *main_text);

/* file.c */

typedef struct CFile {
    size_t piece;
    const char *includes;
    Buffer *places; /* gathers their definitions. NULL: they stay in the text, and no name changes. */
} CFile;

/* `main_text` is NULL but for the main file. */
void emit_file(Buffer *out, const CFile *file, DefinitionList members, const Definition *main_text);

#endif
