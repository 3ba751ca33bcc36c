/* encoding.h: text files as people save them, turned into UTF-8. */
#ifndef FABER_FILES_ENCODING_H
#define FABER_FILES_ENCODING_H

#include "files/input.h"

/* Whether the first bytes of a file could be text. */
bool faber_looks_like_text(const uint8_t *head, int64_t size);

/* Makes `input->memory` the file's text in UTF-8, with no byte order mark and a NUL after it. UTF-16 is
 * recognised. Other bytes that are not UTF-8 are read as Windows-1252 if `may_guess`, and else refused. */
bool faber_input_decode(Input *input, bool may_guess);

/* The line, counted from 1, that `position` is on. Lines end in LF, CRLF or CR. */
int64_t faber_line_at(const char *text, const char *position);

#endif
