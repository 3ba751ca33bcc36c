/* Every annotation in a user's file must mean something: the language or a class marked `@ annotatio` defines
 * it and each of its keys, and it stands before a kind of declaration that reads it. */
#ifndef FABER_CHECK_NAMES_ANNOTATIONS_H
#define FABER_CHECK_NAMES_ANNOTATIONS_H

#include "check/checker.h"

/* Those of the statement, of its members, and of the tests in a group. Every import has been loaded. */
void annotations_check(Checker *checker, const TreeStatement *statement);

/* The text or the name that a field of an annotation holds, or NULL. `annotation` may be NULL. */
const char *annotation_text(const TreeAnnotation *annotation, const char *key);
bool annotation_flag(const TreeAnnotation *annotation, const char *key);

#endif
