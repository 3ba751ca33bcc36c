/* Formatting: one edit, of the lines from the first that changes to the last. */
#include "driver/lsp/features.h"
#include "syntax/format.h"

static bool starts_line(const char *text, size_t offset)
{
    return !offset || text[offset - 1] == '\n';
}

json_t *lsp_formatting(const Request *request)
{
    Arena *arena = request->arena;
    const Source *old = request->document->source;
    Compilation *compilation = compilation_create(arena, NULL);
    compilation->inputs.refuses_streams = true;
    const Package *package = package_around(&compilation->packages, path_folder(arena, old->path));
    FormatOptions options = {.preferred = modules_preferred_locale(&compilation->modules, package)};
    Buffer out = {.arena = arena};
    if (!format_file(arena, packages_vocabulary(&compilation->packages), old, options, &out,
                     &compilation->diagnostics))
        return NULL;

    const char *new = buffer_text(&out);
    uint32_t shorter = out.length < old->length ? (uint32_t)out.length : old->length;
    uint32_t head = 0;
    uint32_t tail = 0;
    while (head < shorter && new[head] == old->text[head])
        head++;
    if (head == out.length && head == old->length)
        return json_array();
    while (!starts_line(old->text, head))
        head--;
    while (head + tail < shorter && new[out.length - 1 - tail] == old->text[old->length - 1 - tail])
        tail++;
    while (tail && !starts_line(old->text, old->length - tail))
        tail--;
    return json_pack("[{so so}]", "range", protocol_range((Span){old, head, old->length - tail}), "newText",
                     protocol_text(arena, new + head, out.length - head - tail));
}
