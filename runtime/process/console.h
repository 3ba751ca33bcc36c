/* console.h: the standard streams.
 *
 * Output is buffered (by line on a terminal), and flushed before a write to stderr, a read of stdin and
 * the exit. A failed write traps. */
#ifndef FABER_PROCESS_CONSOLE_H
#define FABER_PROCESS_CONSOLE_H

#include "text/text.h"

/* The text and a newline, to stdout or stderr. */
void faber_print_line(const FaberText *text);
void faber_warn_line(const FaberText *text);
void faber_flush(void);

/* The width of stdout or stderr if it is a terminal, and otherwise 0. */
int64_t faber_terminal_columns(bool of_stderr);

/* One line of stdin without its ending; at the end of input, not `found` and the empty text.
 * Bytes that are not UTF-8 trap. */
void faber_read_line(bool *found, FaberText **line);

#endif
