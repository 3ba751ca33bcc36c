/* The wire: JSON messages with a `Content-Length`, places in UTF-16, and files as URIs. */
#ifndef FABER_DRIVER_LSP_PROTOCOL_H
#define FABER_DRIVER_LSP_PROTOCOL_H

#include <jansson.h>

#include "base/source.h"

typedef enum Reading { READ_MESSAGE, READ_END, READ_UNFRAMED } Reading;

/* A message that is not JSON is NULL. */
Reading protocol_read(FILE *input, json_t **message);
bool protocol_has_input(FILE *input);
/* Consumes `message`. */
void protocol_send(FILE *output, json_t *message);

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
