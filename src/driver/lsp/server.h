/* The language server: one message at a time. Errors are published only when no message is waiting, so a
 * burst of edits is checked once. */
#ifndef FABER_DRIVER_LSP_SERVER_H
#define FABER_DRIVER_LSP_SERVER_H

#include <stdio.h>

typedef enum SessionEnd { SESSION_SHUT_DOWN, SESSION_ABANDONED, SESSION_UNFRAMED } SessionEnd;

/* Until `exit`, or until either stream fails. If `input` has a descriptor, it must be unbuffered. */
SessionEnd lsp_serve(FILE *input, FILE *output);

#endif
