/* csv_scan.c: cells, rows and the dialect. Quoting is RFC 4180's, with spaces allowed outside the quotes. */
#include "files/encoding.h"
#include "formats/csv.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* In the order that settles a tie: `1,5;2,5` has as many numbers either way. */
static const char separators[] = "\t;,";

static bool is_blank(const Csv *csv, char c)
{
    return c == ' ' || (c == '\t' && csv->separator != '\t');
}

static const char *find_cell_end(const Csv *csv, const char *cursor)
{
    char separator = csv->separator;
    while (*cursor != separator &&
           ((unsigned char)*cursor > '\r' || (*cursor != '\n' && *cursor != '\r' && cursor < csv->end)))
        cursor++;
    return cursor;
}

static const char *find_closing_quote(const Csv *csv, const char *cursor)
{
    for (;; cursor += 2) {
        cursor = memchr(cursor, '"', (size_t)(csv->end - cursor));
        if (!cursor || cursor[1] != '"')
            return cursor;
    }
}

static bool is_no_break_space(const char *bytes)
{
    return bytes[0] == '\xc2' && bytes[1] == '\xa0';
}

static const char *skip_blanks(const Csv *csv, const char *cursor)
{
    while (is_blank(csv, *cursor) || is_no_break_space(cursor))
        cursor += is_blank(csv, *cursor) ? 1 : 2;
    return cursor;
}

Cell faber_csv_next_cell(const Csv *csv, const char **cursor)
{
    Cell cell = {.begin = skip_blanks(csv, *cursor)};
    const char *closing = *cell.begin == '"' ? find_closing_quote(csv, cell.begin + 1) : NULL;
    const char *stop = find_cell_end(csv, closing ? closing : cell.begin);
    if (closing && skip_blanks(csv, closing + 1) == stop) {
        cell = (Cell){.begin = cell.begin + 1, .end = closing, .is_quoted = true};
    } else {
        cell.is_malformed = *cell.begin == '"';
        cell.end = stop = cell.is_malformed ? find_cell_end(csv, cell.begin) : stop;
        while (cell.end > cell.begin && (is_blank(csv, cell.end[-1]) ||
                                         (cell.end - cell.begin > 1 && is_no_break_space(cell.end - 2))))
            cell.end -= is_blank(csv, cell.end[-1]) ? 1 : 2;
    }
    cell.ends_row = *stop != csv->separator;
    *cursor = stop == csv->end ? stop : stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
    return cell;
}

bool faber_csv_skip_empty_rows(const Csv *csv, const char **cursor)
{
    if (**cursor >= '0' && **cursor <= '9')
        return true;
    for (const char *ahead = *cursor; *cursor < csv->end;) {
        Cell cell = faber_csv_next_cell(csv, &ahead);
        if (cell.begin < cell.end)
            return true;
        if (cell.ends_row)
            *cursor = ahead;
    }
    return false;
}

static RowSummary summarise(const Csv *csv, const char *begin)
{
    RowSummary row = {.begin = begin, .next = begin};
    for (bool ended = false; !ended;) {
        Cell cell = faber_csv_next_cell(csv, &row.next);
        row.cells++;
        if (cell.begin < cell.end) {
            row.width = row.cells;
            row.filled++;
            row.numbers += faber_csv_value(cell, &(double){0});
        }
        ended = cell.ends_row;
    }
    return row;
}

FaberList *faber_csv_sample(const Csv *csv)
{
    const int64_t enough_bytes = 1 << 20;
    const int64_t enough_rows = 8;
    FaberList *rows = &faber_empty_list;
    const char *cursor = csv->first;
    while (rows->length < CSV_SAMPLE_ROWS &&
           (rows->length < enough_rows || cursor - csv->first < enough_bytes) &&
           faber_csv_skip_empty_rows(csv, &cursor)) {
        RowSummary row = summarise(csv, cursor);
        rows = faber_list_append(rows, &row, sizeof row, false);
        cursor = row.next;
    }
    return rows;
}

/* How well the separator suits: 0 if it splits neither most rows nor the last, and otherwise the more numbers
 * it yields the better, and then the more rows it splits. */
static int64_t score_separator(const Csv *csv)
{
    FaberList *sample = faber_csv_sample(csv);
    const RowSummary *rows = (const RowSummary *)sample->data;
    int64_t numbers = 0;
    int64_t split = 0;
    for (int64_t i = 0; i < sample->length; i++) {
        numbers += rows[i].numbers;
        split += rows[i].cells > 1;
    }
    bool suits = split > 0 && (2 * split >= sample->length || rows[sample->length - 1].cells > 1);
    faber_release(sample);
    return suits ? numbers * (CSV_SAMPLE_ROWS + 1) + split : 0;
}

/* Excel's way to name the separator: a first line `sep=;`. */
static bool read_separator_line(Csv *csv)
{
    const char *line = csv->first;
    if (strncasecmp(line, "sep=", 4) != 0 || !line[4] || !strchr("\t;,|", line[4]) ||
        !strchr("\r\n", line[5]))
        return false;
    csv->separator = line[4];
    csv->first += 5;
    return true;
}

static char likeliest_separator(Csv *csv)
{
    char best = ',';
    int64_t best_score = 0;
    for (const char *each = separators; *each; each++) {
        csv->separator = *each;
        int64_t score = score_separator(csv);
        if (score > best_score) {
            best = *each;
            best_score = score;
        }
    }
    return best;
}

void faber_csv_find_dialect(Csv *csv)
{
    csv->last_mark = '.';
    if (!read_separator_line(csv))
        csv->separator = likeliest_separator(csv);
}

bool faber_csv_refuse(const Csv *csv, const char *position, int64_t column, const char *format, ...)
{
    Problem detail;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail.cause, sizeof detail.cause, format, arguments);
    va_end(arguments);
    return FAIL(csv->problem, "line %" PRId64 ", column %" PRId64 ": %s", faber_line_at(csv->text, position),
                column + 1, detail.cause);
}

bool faber_csv_check_cell(const Csv *csv, Cell cell, int64_t column, int64_t width)
{
    if (cell.is_malformed)
        return faber_csv_refuse(csv, cell.begin, column,
                                "the quote that opens `%s` is not closed at the cell's end",
                                faber_excerpt(cell.begin, cell.end - cell.begin).text);
    if (cell.ends_row && column + 1 < width)
        return faber_csv_refuse(csv, cell.end, column + 1,
                                "the row is short: expected %" PRId64 " fields, found %" PRId64, width,
                                column + 1);
    if (column >= width && cell.begin < cell.end)
        return faber_csv_refuse(csv, cell.begin, column,
                                "the row is long: expected %" PRId64 " fields, found `%s` after them", width,
                                faber_excerpt(cell.begin, cell.end - cell.begin).text);
    return true;
}
