/* coverage.h: how a derivative is divided between a function's `@ gradient` rule and its body.
 *
 * The rule gives the derivative of the covered results by the covered parameters. That of any other pair,
 * such as a result by what a closure captured, comes from the body. These are separate blocks of one
 * Jacobian, so a value that is passed both ways has each path counted once.
 *
 *                        covered results    other results
 *   covered parameters   the rule           the body, block 1
 *   other parameters     the body, block 0  the body, block 0 */
#pragma once

#include "passes/differentiate/survey.h"

enum { BODY_BLOCKS = 2 };

/* Flags for the inputs and the outputs of a function, each ending with one for the files. */
typedef struct JacobianBlock {
    const bool *inputs, *outputs;
} JacobianBlock;

/* That of the flagged parameters and results, and not of the files. */
JacobianBlock jacobian_block(Arena *arena, const IrFunction *function, const bool *varied,
                             const bool *seeded);

/* Of a function with a rule. It must be asked for before any caller of the function is surveyed. */
const Coverage *coverage_of(Differentiator *pass, const IrFunction *function);

/* The part of `wanted` that lies in one of the body's blocks. */
JacobianBlock coverage_body_block(Differentiator *pass, const IrFunction *function, JacobianBlock wanted,
                                  int block);
