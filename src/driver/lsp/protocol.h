/* The wire: JSON messages with a `Content-Length`, places in UTF-16, and files as URIs. */
#ifndef FABER_DRIVER_LSP_PROTOCOL_H
#define FABER_DRIVER_LSP_PROTOCOL_H

#include <jansson.h>

#include "base/source.h"

/* False at the end of the input, or if the next message cannot be found. One that is not JSON is NULL. */
bool protocol_read(json_t **message);
bool protocol_has_input(void);
/* Consumes `message`. */
void protocol_send(json_t *message);

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *protocol_text(Arena *arena, const char *text, size_t length);

/* A position past the end of its line, or of the file, is that end. */
uint32_t protocol_offset(const Source *source, const json_t *position);
json_t *protocol_position(const Source *source, uint32_t offset);
json_t *protocol_range(Span span);

/* What is not a `file:` URI stands for itself. */
const char *protocol_path(Arena *arena, const char *uri);
const char *protocol_uri(Arena *arena, const char *path);

#endif
