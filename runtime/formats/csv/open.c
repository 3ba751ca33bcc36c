/* open.c: from a file's bytes to the text that holds its table. */
#include "files/encoding.h"
#include "formats/csv/csv.h"
#include "formats/json.h"
#include "values/pool.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static bool check_is_text(const char *text, const char *end, Problem *problem)
{
    const char *stray = text + strlen(text);
    return stray == end ||
           FAIL(problem,
                "it is damaged, not text, or needs its `encoding` named: line %" PRId64 " has a NUL byte",
                faber_line_at(text, stray));
}

/* Excel's way to name the separator: a first line `sep=;`. */
static void read_separator_line(Csv *csv)
{
    const char *line = csv->first;
    if (strncasecmp(line, "sep=", 4) != 0 || !line[4] || !strchr("\t;,|", line[4]) ||
        !strchr("\r\n", line[5]))
        return;
    if (!csv->separator)
        csv->separator = line[4];
    csv->first = faber_csv_next_line(line);
}

static void dispose(void *context)
{
    Csv *csv = context;
    faber_release(csv->headers);
    faber_release(csv->folded_headers);
    faber_release(csv->names);
    faber_release(csv->named_columns);
    faber_release(csv->cells);
    faber_pool_release(csv, sizeof *csv);
}

static bool open_file(DataFile *file)
{
    const TableOptions *options = &file->options;
    if (!faber_data_file_decode(file))
        return false;
    char *text = file->input.memory->data;
    char *end = text + file->input.size;
    if (end > text && end[-1] == '\x1a') /* DOS ended text with this */
        *--end = '\0';
    if (!check_is_text(text, end, &file->problem))
        return false;
    if (faber_json_is_text(text, end))
        return faber_json_open_text(file);
    Csv *csv = faber_pool_acquire(sizeof *csv);
    *csv = (Csv){.problem = &file->problem,
                 .options = options,
                 .text = text,
                 .first = text,
                 .end = end,
                 .separator = options->separator,
                 .last_mark = options->decimal == ',' ? ',' : '.',
                 .headers = &faber_empty_list,
                 .folded_headers = &faber_empty_list,
                 .names = &faber_empty_table,
                 .named_columns = &faber_empty_list};
    file->state = faber_foreign_new(dispose, csv);
    for (int64_t skipped = 0; skipped < options->skip; skipped++) {
        if (csv->first == end)
            return FAIL(&file->problem, "`skip` is %" PRId64 ", but it has only %" PRId64 " lines",
                        options->skip, skipped);
        csv->first = faber_csv_next_line(csv->first);
    }
    read_separator_line(csv);
    csv->is_separator_given = csv->separator != 0;
    return true;
}

const Format faber_csv_format = {
    "CSV", ".csv", faber_looks_like_text, open_file, NULL, &faber_csv_reader, faber_csv_write};
const Format faber_tsv_format = {
    "TSV", ".tsv", faber_looks_like_text, open_file, NULL, &faber_csv_reader, faber_tsv_write};
