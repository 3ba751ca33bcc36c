/* The formatter: one layout, in any locale, with the same meaning, comments and front matter. */
#ifndef FABER_SYNTAX_FORMAT_H
#define FABER_SYNTAX_FORMAT_H

#include "base/buffer.h"
#include "base/diagnostics.h"
#include "syntax/locale.h"

typedef struct FormatOptions {
    const Locale *preferred; /* as for parse_file; may be NULL */
    const Locale *target;    /* NULL keeps the file's own */
    bool ascii;              /* write operators in ASCII, not as glyphs */
} FormatOptions;

/* Appends the formatted file to `out`. If it cannot, it reports why, appends nothing and gives false. */
bool format_file(Arena *arena, Vocabulary *vocabulary, const Source *source, FormatOptions options,
                 Buffer *out, Diagnostics *diagnostics);

#endif
