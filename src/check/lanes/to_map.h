/* Makes a `map` of a lane loop. Each lane has a copy of its own part, or *cell*, of every tensor that the
 * loop writes, and gives those back:
 *
 *     for i in 0‥count {                  y ← map(count, y, (i, before) ∴ {
 *         if x[i] > 0 { y[i][2] ← 1 }         var cell = before
 *     }                                       if x[i] > 0 { cell[2] ← 1 }
 *                                             return cell })
 *
 * So a lane stores once whichever way it branches, which suits vectors, and the derivative is a `map` too. */
#ifndef FABER_CHECK_LANES_TO_MAP_H
#define FABER_CHECK_LANES_TO_MAP_H

#include "check/lanes/accesses.h"

/* Is it a tensor whose first axes are the loop's own, indexed by its coordinates, with a small cell? */
bool lane_loop_can_map(const LaneLoop *loop, const Target *target);
void lane_loop_to_map(Checker *checker, const LaneLoop *loop, const Targets *targets);

#endif
