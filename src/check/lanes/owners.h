/* A lane loop that stays a plain loop. Where its lanes are not known to keep apart, tensors of `int`s note
 * which lane first wrote each element and which first read it. The program ends if one lane writes what
 * another uses. */
#ifndef FABER_CHECK_LANES_OWNERS_H
#define FABER_CHECK_LANES_OWNERS_H

#include "check/lanes/accesses.h"

void lane_loop_check_owners(Checker *checker, const LaneLoop *loop, const Targets *targets);

#endif
