/* The choice among the forms of a convolution, which all give the right answer for any shape and strides. */
#ifndef FABER_PASSES_CONVOLUTION_FORM_H
#define FABER_PASSES_CONVOLUTION_FORM_H

#include "ir/ir.h"

/* By what lies in the lanes of a vector. */
typedef enum ConvolutionForm {
    CONVOLUTION_TINY, /* nothing: it is too small to repay more code */
    CONVOLUTION_SCALAR,
    CONVOLUTION_ALONG_ROWS,
    CONVOLUTION_ALONG_OUTPUTS,
    CONVOLUTION_ALONG_GROUPS,
} ConvolutionForm;

ConvolutionForm convolution_form_of(const IrTarget *target, const IrOp *op);
/* Are the sizes of one image known, and the lanes of its form neighbours where the channels are last? */
bool convolution_suits_channels_last(const IrTarget *target, const IrOp *op);

#endif
