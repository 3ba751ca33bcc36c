/* The places of ops that have been inlined.
 *
 * An op of `std/` takes the place of the user's call. In a module that `traces_calls`, a place also keeps the
 * user's calls through which it was inlined, and whether one of them ran a derivative backward. That is kept
 * in a copy of the span's Source, so every pass carries it along, and other modules pay nothing. */
#ifndef FABER_IR_CALLERS_H
#define FABER_IR_CALLERS_H

#include "ir/ir.h"

/* Sets `traces_calls`, in a module that has just been lowered. */
void ir_trace_calls(IrModule *module);

/* The place of an op at `span`, once its function is inlined at `call`. */
Span ir_span_inlined(IrModule *module, Span span, Span call);
/* The place of a call at `span` that runs a derivative backward. */
Span ir_span_backward(IrModule *module, Span span);

/* The user's call that this was inlined at, or no place. */
Span ir_span_caller(Span span);
bool ir_span_is_backward(Span span);

#endif
