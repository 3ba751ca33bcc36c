/* faber_runtime.h: all that a compiled Faber program calls, and its only include.
 *
 * It is read for every program, so it and the headers below use freestanding headers only.
 *
 * Conventions: a counted parameter is borrowed unless its comment says "consumes"; a counted result is
 * owned by the caller; several results are written through trailing pointers. A function that can trap
 * reports the place in `faber_site`. */
#ifndef FABER_RUNTIME_H
#define FABER_RUNTIME_H

/* The first pass turns a chain of selections back into branches, which then do not vectorise. The second
 * keeps a reduction's lanes in registers. Before version 12 the pragma would also reset the options of the
 * command line. */
#if !defined(__clang__) && __GNUC__ >= 12
#pragma GCC optimize("no-tree-pre", "peel-loops")
#endif

#include "dist/dist.h"
#include "formats/files.h"
#include "kernels/matmul.h"
#include "plot/plot.h"
#include "process/clock.h"
#include "process/comptime.h"
#include "process/console.h"
#include "process/foreign.h"
#include "process/host.h"
#include "process/program.h"
#include "process/stack.h"
#include "process/status_line.h"
#include "process/threads.h"
#include "process/trap.h"
#include "sparsity/sparsity.h"
#include "text/number_text.h"
#include "text/tensor_text.h"
#include "text/text.h"
#include "values/box.h"
#include "values/element.h"
#include "values/list.h"
#include "values/memory.h"
#include "values/object.h"
#include "values/parallel_map.h"
#include "values/table.h"
#include "values/tensor.h"

/* faber_tensor_make_unique of a variable. The site is stored only for a copy, so a hot loop pays nothing. */
#define FABER_MAKE_UNIQUE_AT(site, tensor) \
    (FABER_LIKELY(faber_tensor_is_unique(tensor)) ? (tensor) \
                                                  : (faber_site = (site), faber_tensor_detach(tensor)))

/* Marks a function that would not repay optimising. */
#ifdef __clang__
#define FABER_UNOPTIMISED __attribute__((optnone, noinline))
#else
#define FABER_UNOPTIMISED __attribute__((optimize("O0")))
#endif

#endif
