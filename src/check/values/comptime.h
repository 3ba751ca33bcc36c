/* `comptime(e)`: unless `e` is known already, it becomes the call of a function that `is_comptime`.
 * `entry/comptime_inputs.h` completes that function, and lowering asks for its value. */
#ifndef FABER_CHECK_VALUES_COMPTIME_H
#define FABER_CHECK_VALUES_COMPTIME_H

#include "check/checker.h"

Expression *comptime_check(Checker *checker, const TreeExpression *tree, const Type *hint);
/* That of an `if comptime(…)`: a constant, an error, or a comparison of sizes that a plain `if` has to test.
 */
Expression *comptime_condition(Checker *checker, const TreeExpression *tree);

#endif
