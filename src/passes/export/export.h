/* What a module needs, beyond the usual passes, to become C with no heap (`ir/export.h`). */
#ifndef FABER_PASSES_EXPORT_EXPORT_H
#define FABER_PASSES_EXPORT_EXPORT_H

#include "base/diagnostics.h"
#include "ir/export.h"

/* messages.c: gives each check a fixed text, so that what only its message needed can be pruned. */
void export_fix_messages(IrModule *module);

/* refuse.c: reports the first thing in a simplified module that needs the runtime or a heap. */
bool export_accept(IrModule *module, Diagnostics *diagnostics);

/* flatten.c: in a scheduled module, copies into the entry each function that has a counted value. One plan
 * then covers all the memory, and the calls that stay need only the stack. */
bool export_flatten(IrModule *module, Diagnostics *diagnostics);

/* buffers.c: after `own`, gives each counted value of the entry its place in the workspace. */
bool export_place_buffers(IrModule *module, Diagnostics *diagnostics);

#endif
