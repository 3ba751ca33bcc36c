/* Lane loops: `for from x at [i] thread t const v { y[i] ← f(v) }`, whose turns must be independent.
 *
 * One is checked as a plain loop. Once it is known which calls write their arguments, its uses of outer
 * variables (`accesses.h`) decide what it becomes:
 *
 * - a `map` (`to_map.h`), if each lane writes one element or one short row of tensors of the loop's own
 * shape;
 * - a loop that writes in place and `has_lanes`, if they are otherwise known to keep apart (`apart.h`);
 * - a plain loop that checks each element's owner (`owners.h`), if the indices only vary with the
 * coordinates;
 * - an error, if it writes anything else. */
#ifndef FABER_CHECK_LANES_LANE_LOOP_H
#define FABER_CHECK_LANES_LANE_LOOP_H

#include "check/model/type_table.h"

struct LaneLoop {
    Statement *statement; /* a STATEMENT_FOR from 0 */
    Shape domain;
    const Variable *coordinates[RANK_LIMIT]; /* NULL for one that has no name */
    bool is_nested;                          /* in another, whose lanes are the ones that run side by side */
    Module *module;
    Instance *context;
};

/* Adds a loop to checker->lane_loops, once its coordinates are declared. */
void lane_loop_enter(Checker *checker, const TreeWalk *walk);
void lane_loop_leave(LaneLoop *loop, Statement *statement, const Shape *domain);
void lane_loops_finish(Checker *checker);

#endif
