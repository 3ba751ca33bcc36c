/* The tests of the root file, each as a function that includes its setups and teardowns. */
#ifndef FABER_CHECK_ENTRY_TEST_LIST_H
#define FABER_CHECK_ENTRY_TEST_LIST_H

#include "check/checker.h"

/* `globals` sets the top-level variables. */
void test_list_check(Checker *checker, const Block *globals);

#endif
