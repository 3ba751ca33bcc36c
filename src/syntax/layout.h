/* Where the formatter puts spaces and line breaks; private to `src/syntax`. */
#ifndef FABER_SYNTAX_LAYOUT_H
#define FABER_SYNTAX_LAYOUT_H

#include "base/buffer.h"
#include "syntax/lexer.h"

/* How a token is to be written. An empty text writes nothing. */
typedef struct Piece {
    const char *text;
    size_t length;
    size_t offset; /* set by `lay_out`: where the text went */
} Piece;

/* Appends the front matter, `pieces` (one for each token) and the comments of a file that has parsed. */
void lay_out(Buffer *out, const Source *source, const Tokens *tokens, Piece *pieces);

#endif
