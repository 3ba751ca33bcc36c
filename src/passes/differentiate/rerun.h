/* rerun.h: running a function a second time, in place of keeping its values. */
#pragma once

#include "passes/differentiate/survey.h"

/* Would a second run, with its mere effects left out, go unnoticed and give the same results? */
bool rerun_is_safe(Differentiator *pass, const IrFunction *function);
/* `function` without its mere effects. */
IrFunction *rerun_effectless_copy(Differentiator *pass, IrFunction *function);
/* A rewriter's hook that leaves mere effects out; its context is the pass. */
bool rerun_effectless_hook(IrRewriter *rewriter, const IrOp *op);
