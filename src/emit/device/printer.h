/* What the files that print device kernels share. The `grid` stage has decided how a kernel runs
 * (`ir/grid.h`), and these only spell it. A buffer is the name of a pointer or of an array. */
#ifndef FABER_EMIT_DEVICE_PRINTER_H
#define FABER_EMIT_DEVICE_PRINTER_H

#include "emit/c/emitter.h"
#include "emit/device/device.h"
#include "ir/grid.h"

/* The kernels of a whole program. */
typedef struct DeviceCode {
    bool takes_small;
    Buffer types, kernels;
    Map kernel_names, word_types;
    size_t kernel_count;
    bool uses_f64, has_checks, has_half_tiles;
    Span f64_place;
    const IrOp *host_op; /* the op that is now being printed as the CPU's code */
    bool is_suspended;   /* inside a kernel that the host runs */
} DeviceCode;

typedef struct Printer {
    Emitter lane; /* first, so that the dialect can find the printer from it */
    const IrGrid *grid;
    Buffer head; /* what a group shares, which OpenCL allows only at the top */

    const char *item;  /* the index of the outermost loop */
    const char *leave; /* the statement that follows a failed check */
    int check_count;
    Buffer report; /* the body of the host's function that words the failures */
} Printer;

static inline Printer *printer_of(Emitter *lane)
{
    return (Printer *)lane;
}

/* host.c: prints an op of the host's code. False leaves it to the printer. */
bool emit_host_op(Emitter *emitter, const IrOp *op);
/* Ends an iteration of one of the host's loops. */
void emit_host_step(Emitter *emitter, const IrRegion *body);

/* printer.c: prints the op's kernel, and gives the host's statement that launches it. */
const char *print_kernel(Emitter *host, const IrOp *op, bool is_tiny);

/* lane.c */
extern const Dialect device_lane_dialect;

/* scalar.c */

const char *device_type(Emitter *lane, const IrValue *value);
const char *device_constant(Emitter *lane, const IrValue *constant);
const char *device_form(Emitter *lane, const IrOp *op);

/* checks.c: it uses the kernel's `records` and `ticket`. */
void print_check(Printer *printer, const IrOp *op);

/* products.c */

void print_tile(Printer *printer, const IrOp *op);
/* The host's call that offers the product to the vendor's library, or NULL. */
const char *library_product(Emitter *host, const IrOp *op);

#endif
