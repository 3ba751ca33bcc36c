/* sample.c: what the first rows hold, from which the separator, the titles and the header are found. */
#include "formats/csv/csv.h"

#include <string.h>
#include <strings.h>

enum { MOST_ROWS = 1000, ENOUGH_ROWS = 8, ENOUGH_BYTES = 1 << 20 };

/* Each list ends in NULL. */
static const char *const missing_words[] = {"NA", "N/A", "null", NULL};
/* In a field of text these may be meant. */
static const char *const missing_numbers[] = {"n/a", "NULL", NULL};
static const char *const placeholders[] = {"None", "none", "NONE", "Null", "na", "N/a", "<NA>", "n.a.",
                                           "N.A.", "n.d.", "N.D.", "\\N",  "–",  "—",   "−",    NULL};
/* These could also name a column. */
static const char *const excuses[] = {"missing", "unknown", "undefined", "invalid", "error",
                                      "err",     "failed",  "absent",    "nil",     "tbd",
                                      "nd",      "no data", NULL};

static bool is_among(Cell cell, const char *const *words, int (*compare)(const char *, const char *, size_t))
{
    size_t size = (size_t)(cell.end - cell.begin);
    for (; *words; words++)
        if ((**words | ' ') == (*cell.begin | ' ') && strlen(*words) == size &&
            compare(cell.begin, *words, size) == 0)
            return true;
    return false;
}

bool faber_csv_is_missing(Cell cell, bool is_text)
{
    if (is_text && cell.is_quoted)
        return false;
    return cell.begin == cell.end || is_among(cell, missing_words, strncmp) ||
           (!is_text && is_among(cell, missing_numbers, strncmp));
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Any byte of another script counts. */
static bool is_letter(char c)
{
    return (unsigned char)c >= 0x80 || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

static bool is_punctuation(Cell cell)
{
    for (const char *cursor = cell.begin; cursor < cell.end; cursor++)
        if (is_letter(*cursor) || is_digit(*cursor) || *cursor == '%')
            return false;
    return true;
}

/* Whether it has digits that stand by themselves: not those of `CH1`, `m/s^2`, `s-1` or `1/s`, nor the value
 * of a setting such as `Rate: 100`. */
static bool holds_number(Cell cell)
{
    bool is_attached = false;
    for (const char *cursor = cell.begin; cursor < cell.end; cursor++) {
        if (cursor > cell.begin && is_letter(*cell.begin) && strchr(":=;\t", *cursor))
            return false;
        if (is_digit(*cursor) && !is_attached && !(cursor[1] == '/' && is_letter(cursor[2])))
            return true;
        if (!is_digit(*cursor) && *cursor != '-')
            is_attached = is_letter(*cursor) || *cursor == '^' || *cursor == '_';
    }
    return false;
}

CellKind faber_csv_cell_kind(Cell cell)
{
    if (cell.begin == cell.end)
        return cell.is_quoted ? CELL_MISSING : CELL_EMPTY;
    if (faber_csv_is_number(cell))
        return CELL_NUMBER;
    if (faber_csv_is_missing(cell, false))
        return CELL_MISSING;
    if (is_punctuation(cell) || is_among(cell, placeholders, strncmp) ||
        (*cell.begin == '#' && !faber_csv_comment(cell.begin)))
        return CELL_PLACEHOLDER;
    if (holds_number(cell))
        return is_letter(*cell.begin) ? CELL_NUMBERED : CELL_SPOILT;
    return is_among(cell, excuses, strncasecmp) ? CELL_SPOILT : CELL_WORDS;
}

RowSummary faber_csv_summarise(const Csv *csv, const char *line)
{
    const char *comment = faber_csv_comment(line);
    RowSummary row = {.line = line, .begin = comment ? comment : line, .is_comment = comment != NULL};
    row.next = row.begin;
    int64_t quoted_blanks = 0;
    for (bool ended = false; !ended;) {
        Cell cell = faber_csv_next_cell(csv, &row.next);
        CellKind kind = faber_csv_cell_kind(cell);
        row.cells++;
        row.counts[kind]++;
        quoted_blanks += cell.begin == cell.end && cell.is_quoted;
        if (cell.begin < cell.end) {
            row.first_kind = row.width ? row.first_kind : kind;
            row.width = row.cells;
        }
        ended = cell.ends_row;
    }
    /* Beside words, `""` is how a writer that quotes everything leaves a name or a unit out. */
    if (faber_csv_text_count(&row) > 0) {
        row.counts[CELL_MISSING] -= quoted_blanks;
        row.counts[CELL_EMPTY] += quoted_blanks;
    }
    if (comment)
        row.next = faber_csv_next_line(line);
    return row;
}

Sample faber_csv_sample(const Csv *csv)
{
    FaberList *list = &faber_empty_list;
    int64_t rows = 0;
    int64_t bytes = 0;
    for (const char *cursor = csv->first; rows < MOST_ROWS && (rows < ENOUGH_ROWS || bytes < ENOUGH_BYTES);) {
        const char *above = cursor;
        if (!faber_csv_skip_empty_rows(csv, &cursor))
            break;
        RowSummary row = faber_csv_summarise(csv, cursor);
        row.follows_empty_row = cursor > above;
        /* Of very many comments only the last, which may be a header, is of use. */
        if (row.is_comment && list->length - rows > MOST_ROWS &&
            ((RowSummary *)list->data)[list->length - 1].is_comment)
            list = faber_list_remove_last(list);
        list = faber_list_append(list, &row, sizeof row, false);
        rows += !row.is_comment;
        bytes += row.is_comment ? 0 : row.next - cursor;
        cursor = row.next;
    }
    return (Sample){list, (const RowSummary *)list->data, list->length};
}

int64_t faber_csv_row_from(Sample sample, int64_t index)
{
    while (index < sample.count && sample.rows[index].is_comment)
        index++;
    return index;
}

/* Commas that are decimal marks leave commas to separate only cells in quotes. */
bool faber_csv_may_separate(const Csv *csv, char separator)
{
    if (csv->is_separator_given)
        return separator == csv->separator;
    return separator != ',' || csv->options->decimal != ',' || strstr(csv->first, "\",") ||
           strstr(csv->first, ",\"");
}

/* 0 if the separator splits neither most rows nor the last. Otherwise, the more rows it splits into only
 * numbers the better, and then the more numbers it yields. Prose has spaces too, so for them only such rows
 * count. */
static double score_separator(const Csv *csv)
{
    Sample sample = faber_csv_sample(csv);
    int64_t rows = 0;
    int64_t split = 0;
    int64_t sound = 0;
    int64_t numbers = 0;
    bool is_last_split = false;
    for (int64_t i = 0; (i = faber_csv_row_from(sample, i)) < sample.count; i++) {
        const RowSummary *row = &sample.rows[i];
        is_last_split = row->cells > 1;
        rows++;
        split += is_last_split;
        sound += is_last_split && row->counts[CELL_NUMBER] > 0 && faber_csv_text_count(row) == 0;
        numbers += row->counts[CELL_NUMBER];
    }
    faber_release(sample.list);
    if (split == 0 || (2 * split < rows && !is_last_split))
        return 0;
    if (csv->separator == ' ')
        return (double)sound;
    double fineness = (double)numbers + (double)split / (double)(rows + 1);
    return (double)sound + fineness / (fineness + 1);
}

char faber_csv_likeliest_separator(Csv *csv)
{
    if (csv->is_separator_given)
        return csv->separator;
    char best = csv->options->decimal == ',' ? ';' : ',';
    double best_score = 0;
    for (const char *each = CSV_SEPARATORS; *each; each++) {
        csv->separator = *each;
        double score = faber_csv_may_separate(csv, *each) ? score_separator(csv) : 0;
        if (score > best_score) {
            best = *each;
            best_score = score;
        }
    }
    return best;
}
