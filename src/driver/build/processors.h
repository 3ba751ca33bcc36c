/* From the name of a processor to the vectors that it has. */
#ifndef FABER_DRIVER_BUILD_PROCESSORS_H
#define FABER_DRIVER_BUILD_PROCESSORS_H

#include "ir/target.h"

/* For a program on the processor with this `-march` or `-mcpu` name, or if that is NULL on this one. There
 * $FABER_ISA can ask for narrower vectors. A name that we do not know gets those that every processor has. */
IrTarget processor_target(const char *name);

bool processor_is_known(const char *name);

enum { MOST_LIBRARY_TARGETS = 4 };

/* The forms that a library holds, widest first and plain C last; gives their number. With no name,
 * there is one for each width of vector. */
int processor_library_targets(const char *name, IrTarget *targets);

#endif
