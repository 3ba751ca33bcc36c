/* What is known only when every body has been checked. */
#ifndef FABER_CHECK_ENTRY_FINISH_H
#define FABER_CHECK_ENTRY_FINISH_H

#include "check/checker.h"

/* Settles which parameters are written (checker->late_writes), and lists what each function uses from
 * outside: as captures, or as further parameters if it writes them. */
void finish_program(Checker *checker);
/* The part of it that settles which parameters are written. */
void finish_late_writes(Checker *checker);

#endif
