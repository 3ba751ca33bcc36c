/* The functions that stand for a host's call of a public function (CheckOptions.hosted).
 *
 * A call that leaves arguments to their defaults, or asks for a derivative, gets a function with that
 * signature, which makes the call as a user would write it. A call with sizes gets a second one in which they
 * are constants, for the sake of calls/resize.h. */
#ifndef FABER_CHECK_ENTRY_HOSTED_CALL_H
#define FABER_CHECK_ENTRY_HOSTED_CALL_H

#include "check/checker.h"

/* Sets Program.hosted and Program.hosted_sized, unless the call fits no public function. Call it when all
 * else has been checked, so that every variable has the id that it has without it. */
void hosted_call_check(Checker *checker, const HostedCall *call, bool may_resize);

#endif
