/* What is known only when every body has been checked. */
#ifndef FABER_CHECK_FINISH_H
#define FABER_CHECK_FINISH_H

#include "check/checker.h"

/* Settles which parameters are written (checker->late_writes), makes top-level variables into parameters, and
 * lists what each closure captures. */
void finish_program(Checker *checker);

#endif
