/* scan.c: cells, rows and comments. Quoting is RFC 4180's, with spaces allowed outside the quotes. */
#include "files/encoding.h"
#include "formats/csv/csv.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool is_blank(const Csv *csv, char c)
{
    return c == ' ' || (c == '\t' && csv->separator != '\t');
}

/* The only NUL is at the text's end. */
static bool ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

static const char *step_over(const char *stop)
{
    return *stop ? stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1) : stop;
}

const char *faber_csv_next_line(const char *cursor)
{
    return step_over(cursor + strcspn(cursor, "\r\n"));
}

static const char *find_cell_end(const Csv *csv, const char *cursor)
{
    char separator = csv->separator;
    while (*cursor != separator &&
           ((unsigned char)*cursor > '\r' || !(ends_line(*cursor) || (*cursor == '\t' && separator == ' '))))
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
    if (closing && skip_blanks(csv, closing + 1) >= stop) {
        cell = (Cell){.begin = cell.begin + 1, .end = closing, .is_quoted = true};
    } else {
        cell.is_malformed = *cell.begin == '"';
        cell.end = stop = cell.is_malformed ? find_cell_end(csv, cell.begin) : stop;
        while (cell.end > cell.begin && (is_blank(csv, cell.end[-1]) ||
                                         (cell.end - cell.begin > 1 && is_no_break_space(cell.end - 2))))
            cell.end -= is_blank(csv, cell.end[-1]) ? 1 : 2;
    }
    if (csv->separator == ' ')
        stop = skip_blanks(csv, stop);
    cell.ends_row = ends_line(*stop);
    *cursor = csv->separator == ' ' && !cell.ends_row ? stop : step_over(stop);
    return cell;
}

bool faber_csv_skip_empty_rows(const Csv *csv, const char **cursor)
{
    for (const char *ahead = *cursor; *cursor < csv->end;) {
        if ((unsigned char)*ahead < 0x80 && *ahead > ' ' && *ahead != csv->separator)
            return true;
        Cell cell = faber_csv_next_cell(csv, &ahead);
        if (cell.begin < cell.end || cell.is_quoted)
            return true;
        if (cell.ends_row)
            *cursor = ahead;
    }
    return false;
}

const char *faber_csv_comment(const char *line)
{
    /* What a spreadsheet writes for a formula that failed is a cell. */
    static const char *const errors[] = {"#N/A", "#DIV/0!", "#NAME?"};
    while (*line == ' ')
        line++;
    if (*line != '#')
        return NULL;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (strncmp(line, errors[i], strlen(errors[i])) == 0)
            return NULL;
    /* The rest are capitals that end in `!`, as `#VALUE!` is. */
    const char *after = line + 1 + strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return after > line + 1 && *after == '!' ? NULL : line + 1;
}

bool faber_csv_seek_row(const Csv *csv, const char **cursor)
{
    for (; faber_csv_skip_empty_rows(csv, cursor); *cursor = faber_csv_next_line(*cursor))
        if (!faber_csv_comment(*cursor))
            return true;
    return false;
}

bool faber_csv_refuse(const Csv *csv, const char *position, int64_t column, const char *format, ...)
{
    Problem detail;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail.cause, sizeof detail.cause, format, arguments);
    va_end(arguments);
    char remedy[128] = "";
    if (csv->sound && position < csv->sound)
        snprintf(remedy, sizeof remedy,
                 "; if that line is no row of data, give `skip = %" PRId64 "` in `io.Options`",
                 faber_line_at(csv->text, csv->sound) - 1);
    return FAIL(csv->problem, "line %" PRId64 ", column %" PRId64 ": %s%s",
                faber_line_at(csv->text, position), column + 1, detail.cause, remedy);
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
        return faber_csv_refuse(
            csv, cell.begin, column, "the row is long: expected %" PRId64 " fields, found `%s` after them%s",
            width, faber_excerpt(cell.begin, cell.end - cell.begin).text,
            width == 1 && csv->separator == ','
                ? "; if the comma is a decimal mark, give `decimal = \",\"` in `io.Options`"
                : "");
    return true;
}
