/* encoding.h: text files, turned into UTF-8. */
#ifndef FABER_FILES_ENCODING_H
#define FABER_FILES_ENCODING_H

#include "files/input.h"

/* Whether the first bytes of a file could be text. */
bool faber_looks_like_text(const uint8_t *head, int64_t size);

/* Makes `input->memory` the file's text, with no byte order mark and a NUL after it. A mark says what it is
 * converted from, or else `encoding`, a name that iconv takes. With neither, the bytes stay as they are, and
 * are not checked. */
bool faber_input_decode(Input *input, const char *encoding);

/* The whole file as text. Gives NULL, with a problem, unless it is UTF-8 or has a byte order mark. */
FaberText *faber_input_text(Input *input);

/* The line, counted from 1, that `position` is on. Lines end in LF, CRLF or CR. */
int64_t faber_line_at(const char *text, const char *position);

#endif
