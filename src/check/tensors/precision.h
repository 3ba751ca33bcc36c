/* Whether the user's own code has a tensor of `f64`. The library has some for chores such as plotting, which
 * must not bar an `f32` program from a device without that type. */
#ifndef FABER_CHECK_TENSORS_PRECISION_H
#define FABER_CHECK_TENSORS_PRECISION_H

#include "check/model/program.h"

bool program_has_f64_tensors(Arena *arena, const Program *program);

#endif
