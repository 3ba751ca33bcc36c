/* json.h: what other formats need of JSON. */
#ifndef FABER_FORMATS_JSON_H
#define FABER_FORMATS_JSON_H

#include "formats/format.h"

#include <jansson.h>

/* Parses text that is UTF-8. Gives NULL with a problem, whose cause starts with `complaint` for bad syntax.
 */
json_t *faber_json_parse(const char *text, int64_t size, const char *complaint, Problem *problem);

/* Whether a whole text is JSON, by its two ends. */
bool faber_json_is_text(const char *text, const char *end);
/* Opens a file whose text has been decoded: as JSON, or as the checkpoint that it is the index of. */
bool faber_json_open_text(DataFile *file);

/* json_leaves.c: for a file whose `state` holds the parsed value. */
extern const Reader faber_json_reader;

/* shards.c: an index is an object whose `weight_map` gives the name of a file for each tensor. */
bool faber_is_shard_index(json_t *root);
bool faber_open_shards(DataFile *file, json_t *index);

#endif
