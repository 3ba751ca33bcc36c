/* What the files that print device kernels share.
 *
 * A kernel is printed on trial: if it meets something that a device cannot do, it fails, nothing of it is
 * kept, and the host runs the op. A value from outside becomes an argument when it is first named. A tensor
 * is the name of a pointer or of an array. */
#ifndef FABER_EMIT_DEVICE_PRINTER_H
#define FABER_EMIT_DEVICE_PRINTER_H

#include "emit/c/emitter.h"
#include "emit/device/device.h"

enum { GROUP_LANES = 256 };

/* The kernels of a whole program. */
struct DeviceCode {
    DeviceOptions options;
    Buffer types, kernels;
    Map kernel_names, word_types;
    size_t kernel_count;
    bool uses_f64;
    Span f64_place;
    const IrOp *host_op; /* the op that is now being printed as the CPU's code */
    bool is_suspended;   /* inside a kernel that the host runs */
};

typedef enum Space { SPACE_INPUT = 1, SPACE_OUTPUT, SPACE_SHARED, SPACE_PRIVATE } Space;

typedef struct TensorArgument {
    const IrValue *value; /* or NULL */
    IrElement element;
    bool is_written;
    const char *initializer; /* of the host's FaberDeviceArgument */
} TensorArgument;

typedef struct Printer {
    Emitter *host;
    Arena *arena;
    Buffer head, scalar_lines, body; /* the head has the arrays that a group shares */
    Buffer *out;
    int depth;
    unsigned name_count;
    Map names;  /* by value */
    Map spaces; /* by a tensor's name */
    VECTOR(TensorArgument) tensors;
    VECTOR(const char *) scalars; /* as the host spells each word */
    int64_t shared_bytes, private_bytes, op_count;
    bool has_failed, uses_f64;
    const char *host_flag; /* the host's variable that a failed check sets, or NULL if none may fail */
    const char *flag;      /* the same in the kernel, once there is a check */

    const char *items; /* the host's expression for how many there are */
    int lanes;
    bool item_is_group, needs_all_lanes;
} Printer;

/* printer.c */

Printer *printer_create(Emitter *host);
void print_line(Printer *printer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void print_block_end(Printer *printer);
const char *printer_fresh_name(Printer *printer);
const char *printer_element_type(Printer *printer, IrElement element);
const char *printer_value(Printer *printer, const IrValue *value);
void printer_bind(Printer *printer, const IrValue *value, const char *name);
/* Declares a scalar variable for the value; `initial` may be NULL. */
const char *printer_define(Printer *printer, const IrValue *value, const char *initial);
Space printer_space(const Printer *printer, const char *tensor);
void printer_set_space(Printer *printer, const char *tensor, Space space);
/* These add an argument, and give its name in the kernel. */
const char *printer_add_scalar(Printer *printer, IrElement element, const char *host_text);
const char *printer_add_tensor(Printer *printer, TensorArgument argument);
const char *printer_add_output(Printer *printer, const IrValue *tensor);
/* Ends the kernel, and gives the host's statement that launches it, or NULL if it has failed. */
const char *printer_finish(Printer *printer, const IrOp *op);

/* scalar.c */

const char *device_constant(Printer *printer, const IrValue *constant);
void print_elementwise(Printer *printer, const IrOp *op);

/* lane.c: code that one lane runs by itself. */

void print_op(Printer *printer, const IrOp *op);
void print_ops(Printer *printer, const IrRegion *region);
void print_for_head(Printer *printer, const IrOp *op);

/* These print a whole kernel: grid.c, matmul.c and turns.c. */

void print_loop_kernel(Printer *printer, const IrOp *op);
void print_matmul_kernel(Printer *printer, const IrOp *op);
/* One lane for each turn of a loop; it fails unless they are independent. */
void print_turns_kernel(Printer *printer, const IrOp *op);

/* Opens the loop that gives this lane, or this group, its share of `count` items. Gives the item. */
const char *print_items_head(Printer *printer, const char *count);

#endif
