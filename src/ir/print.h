/* The IR as text, for `faber emit --stage`. */
#ifndef FABER_IR_PRINT_H
#define FABER_IR_PRINT_H

#include "ir/ir.h"

void ir_print_module(Buffer *out, const IrModule *module);

#endif
