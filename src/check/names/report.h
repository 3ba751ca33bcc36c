/* Reporting errors. One inside `std/` is moved to the user's call, one inside a generic function shows the
 * call that caused it, and a repeat is dropped. */
#ifndef FABER_CHECK_NAMES_REPORT_H
#define FABER_CHECK_NAMES_REPORT_H

#include "check/checker.h"

/* Gives an expression of the error type. */
Expression *report_error(Checker *checker, Span span, Message message);
/* These add to the last error. */
void report_label(Checker *checker, Span span, Message message);
void report_help(Checker *checker, Message message);

/* Repeats, at another call, the error of an instance in `std/`. */
void report_again(Checker *checker, const Instance *failed, Span span);

/* The locale of the file in which an error would now be shown. */
const Locale *report_locale(const Checker *checker);

/* Reports a type that is too deep or too large to walk. */
bool type_is_within_limits(Checker *checker, const Type *type, Span span);

/* Guards our own stack. If it gives true, call recursion_leave afterwards. */
bool recursion_enter(Checker *checker, Span span);
void recursion_leave(Checker *checker);

#endif
