/* Source text in, syntax tree out. */
#ifndef FABER_SYNTAX_PARSER_H
#define FABER_SYNTAX_PARSER_H

#include "base/diagnostics.h"
#include "syntax/tree.h"

/* Always gives a tree; mistakes go to `diagnostics`, one error each.
 *
 * The file's keywords decide its locale. A tie goes to the front matter's `locale`, then to `preferred`
 * (the manifest's; may be NULL), then to English. */
TreeFile *parse_file(Arena *arena, Vocabulary *vocabulary, const Source *source, const Locale *preferred,
                     Diagnostics *diagnostics);

#endif
