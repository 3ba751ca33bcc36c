/* What the files of the C emitter share.
 *
 * Each IR value has a C expression. A scalar is a variable, a small tensor a struct around an array, and
 * anything counted a pointer. Inside a kernel a tensor is just a pointer to its elements. */
#ifndef FABER_EMIT_C_EMITTER_H
#define FABER_EMIT_C_EMITTER_H

#include "ir/ir.h"
#include "ir/runs.h"

typedef struct DeviceCode DeviceCode;

/* What a whole C file gathers, in the order in which it is printed. */
typedef struct Unit {
    Arena *arena;
    IrTarget target;
    Buffer vectors; /* their types and helpers */
    Map vector_names;
    Buffer types, constants, kernels, prototypes, tasks, functions;
    Map type_names, constant_names, kernel_names, data_values;
    size_t name_count;
    bool is_profiled;
    DeviceCode *device;      /* set while the code that launches kernels is printed */
    struct Library *library; /* if not NULL, this is exported C (`export/library.h`) */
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
typedef struct Emitter {
    Unit *unit;
    Arena *arena;
    Buffer *out;
    Spelling *values; /* by id */
    int depth;
    unsigned name_count;
    bool is_kernel; /* names depend on order alone and no place is marked, so that equal kernels have equal
                       text */
    bool unrolls;   /* this is a tiny kernel of plain exported C */
    bool only_launches;          /* see `emit_only_launches` */
    int runs;                    /* how often this code can run, up to IR_OFTEN */
    const Source *marked_source; /* by the last `#line` */
    uint32_t marked_line;
} Emitter;

/* emit.c */

Unit *emit_unit_create(const IrModule *module);
void emit_functions(Unit *unit, const IrModule *module);
/* A function that runs the module's entry, or does nothing if it is NULL. */
void emit_entry(Buffer *out, const char *name, const IrModule *module);
/* All but `main`. */
void emit_unit(Buffer *out, Unit *unit);

/* device/host.c: true if it has printed the op; otherwise the op's tensors are now on the host. */
bool emit_device_op(Emitter *emitter, const IrOp *op);

/* spelling.c */

void emit_line(Emitter *emitter, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* A C string literal. */
const char *emit_quoted(Arena *arena, const char *bytes, size_t length);
const char *emit_type(Unit *unit, const IrType *type);
/* `FABER_F32` and its like. */
const char *emit_element_tag(Arena *arena, IrElement element);
const char *emit_function_name(Arena *arena, const IrFunction *function);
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
/* An expression for the place of an error in `op`. */
const char *emit_site(Emitter *emitter, const IrOp *op);
/* Tells the runtime the user's line, before a call that may trap. */
void emit_set_site(Emitter *emitter, const IrOp *op);

/* hosted.c */

void emit_hosted_entry(Buffer *out, Unit *unit, const IrFunction *entry);

/* scalar.c */

const char *emit_constant(Arena *arena, const IrValue *constant);
/* `form`, with a call of a built-in function turned into that of <math.h>. */
const char *emit_plain_form(Arena *arena, const char *form, const char *suffix);
void emit_elementwise(Emitter *emitter, const IrOp *op);

/* vectors.c */

const char *emit_vector_type(Unit *unit, IrElement element, int lanes);
/* The C form of an elementwise op on vectors. */
const char *emit_vector_form(Unit *unit, const IrOp *op);
/* `vector`, `lane` and `shuffle`. */
void emit_vector_op(Emitter *emitter, const IrOp *op);

/* memory.c: tensors, lists, boxes, text and calls into the runtime. */

void emit_memory_op(Emitter *emitter, const IrOp *op);
/* Lets `op` write its operand, and passes the variable on to the result with the same position. */
const char *emit_writable(Emitter *emitter, const IrOp *op, size_t position);

/* kernel.c */

/* The declaration of a value that has its name: a number, or a pointer to a tensor's elements. */
const char *emit_parameter(Emitter *emitter, const IrValue *value, bool is_written, const char *qualifier);
void emit_kernel(Emitter *emitter, const IrOp *op);
void emit_tiled_matmul(Emitter *emitter, const IrOp *op);

/* parallel.c: false if the loop is better left to one thread, or must be. */
bool emit_parallel_loop(Emitter *emitter, const IrOp *op);

/* profile.c: these stand around each call of a kernel. */

void emit_launch_begin(Emitter *emitter);
void emit_launch_end(Emitter *emitter, const IrOp *op, const char *kind);
/* Before a loop of a kernel that runs `turns` times. */
void emit_count_operations(Emitter *emitter, const IrRegion *region, const char *turns);

/* control.c */

void emit_ops(Emitter *emitter, const IrRegion *region);
/* The `for` of a loop whose carried values have their variables. */
void emit_turns(Emitter *emitter, const IrOp *op, const char *bound);

/* effort.c */

/* Whether this is a long run of launches with little between them. It is then left unoptimised however often
 * it runs, and its loops and tiny kernels become functions. */
bool emit_only_launches(const Emitter *emitter, const IrRegion *region);
bool emit_stays_in_place(const Emitter *emitter, const IrOp *kernel);

/* outline.c */

/* As `emit_turns`, but as a call of a new function. False, with nothing printed, if that would gain nothing.
 */
bool emit_outlined_loop(Emitter *emitter, const IrOp *op);

#endif
