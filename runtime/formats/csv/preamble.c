/* preamble.c: where a table of numbers starts, below whatever else the file opens with.
 *
 * The table is found from its first sound row, which holds only numbers. A line above that is passed over
 * only if it cannot be a row: a title, a setting, a header, units. Any other is read as a row, and so
 * reported. */
#include "files/encoding.h"
#include "formats/csv/csv.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_sound(const RowSummary *row)
{
    return !row->is_comment && row->width > 0 && row->counts[CELL_NUMBER] == row->width;
}

/* The first sound row of the width that most of them have. Failing that, the last row with a number, or -1.
 */
static int64_t find_sound_row(Sample sample, int64_t from)
{
    int64_t best = -1;
    int64_t best_votes = 0;
    for (int64_t i = from; i < sample.count && best_votes <= sample.count - i; i++) {
        const RowSummary *row = &sample.rows[i];
        if (!is_sound(row)) {
            best = best_votes == 0 && !row->is_comment && row->counts[CELL_NUMBER] > 0 ? i : best;
            continue;
        }
        int64_t votes = 0;
        for (int64_t j = i; j < sample.count; j++)
            votes += is_sound(&sample.rows[j]) && sample.rows[j].width == row->width;
        if (votes > best_votes || (votes == best_votes && row->width > sample.rows[best].width)) {
            best = i;
            best_votes = votes;
        }
    }
    return best;
}

/* What is known while the lines above a sound row are judged, from the nearest upwards. */
typedef struct {
    int64_t width;
    bool has_passed_header;
    bool has_passed_numbers; /* a line of only numbers, such as a year or a count */
    bool has_passed_text;
    bool is_in_preamble; /* both text and an empty row lie between here and the table */
} Ascent;

static bool could_name_columns(const RowSummary *row, int64_t width)
{
    return !row->is_comment && row->counts[CELL_NUMBER] == 0 && faber_csv_text_count(row) > 0 &&
           row->width == width;
}

/* Of a row with text and no numbers. The first such row may be a header whatever it says, but in a single
 * column no neighbour shows that `12abc` was not meant as a number. */
static bool could_be_spoilt_row(Sample sample, int64_t index, const Ascent *ascent)
{
    const RowSummary *row = &sample.rows[index];
    if (ascent->has_passed_header || row->width != ascent->width)
        return false;
    if (row->counts[CELL_MISSING] > 0)
        return true;
    if (row->counts[CELL_WORDS] > 0)
        return false;
    if (row->counts[CELL_NUMBERED] > 0)
        return ascent->width == 1 && !sample.rows[index + 1].follows_empty_row;
    for (int64_t i = 0; i < index; i++)
        if (could_name_columns(&sample.rows[i], ascent->width))
            return true;
    return ascent->width == 1 && strcspn(row->begin, "0123456789") < (size_t)(row->next - row->begin);
}

static bool could_be_row(Sample sample, int64_t index, Ascent *ascent)
{
    const RowSummary *row = &sample.rows[index];
    bool fits = row->width == ascent->width;
    bool has_text = faber_csv_text_count(row) > 0;
    if (has_text && ascent->is_in_preamble)
        return false;
    if (row->counts[CELL_NUMBER] == 0 && has_text)
        return could_be_spoilt_row(sample, index, ascent);
    if (row->counts[CELL_NUMBER] == 0)
        return (row->counts[CELL_MISSING] > 0 && row->width > 0) ||
               (!ascent->has_passed_header && (row->cells >= ascent->width || row->width == 0));
    if (row->first_kind >= CELL_NUMBERED) /* a setting, or a row whose first cell is spoilt */
        return fits && !ascent->has_passed_header;
    if (has_text)
        return !ascent->has_passed_header || (fits && row->first_kind == CELL_NUMBER);
    bool is_second = ascent->has_passed_numbers;
    ascent->has_passed_numbers = true;
    return fits || is_second || !ascent->has_passed_header;
}

/* The highest row, from `from` on, that could be the table's. */
static int64_t find_top(Sample sample, int64_t from, int64_t sound, int64_t width)
{
    Ascent ascent = {.width = width};
    int64_t top = sound;
    for (int64_t i = sound - 1; i >= from; i--) {
        const RowSummary *row = &sample.rows[i];
        ascent.is_in_preamble |= ascent.has_passed_text && sample.rows[i + 1].follows_empty_row && from == 0;
        if (row->is_comment)
            continue;
        /* Below a header that is known, only units are passed over. */
        if (could_be_row(sample, i, &ascent) || (from > 0 && row->counts[CELL_NUMBER] > 0)) {
            top = i;
        } else {
            ascent.has_passed_header |= could_name_columns(row, width) && from == 0;
            ascent.has_passed_text = true;
        }
    }
    return top;
}

/* Whether the cells from `first_column` on are exactly 0, 1, 2…, as pandas names columns that have no names.
 */
static bool counts_up(const Csv *csv, const RowSummary *row, int64_t first_column)
{
    const char *cursor = row->begin;
    for (int64_t column = 0; column < row->width; column++) {
        Cell cell = faber_csv_next_cell(csv, &cursor);
        char expected[24] = "";
        if (column >= first_column)
            snprintf(expected, sizeof expected, "%" PRId64, column - first_column);
        if ((size_t)(cell.end - cell.begin) != strlen(expected) ||
            memcmp(cell.begin, expected, strlen(expected)) != 0)
            return false;
    }
    return row->width > first_column;
}

static bool has_fractions(const Csv *csv, Sample sample, int64_t from)
{
    for (int64_t i = from; (i = faber_csv_row_from(sample, i)) < sample.count; i++)
        for (const char *cursor = sample.rows[i].begin; cursor < sample.rows[i].next; cursor++)
            if (*cursor != csv->separator && strchr(".,eE", *cursor))
                return true;
    return false;
}

/* NumPy writes a header as a comment. */
static bool follows_commented_header(Sample sample, int64_t index)
{
    const RowSummary *above = index > 0 ? &sample.rows[index - 1] : NULL;
    return above && above->is_comment && above->width == sample.rows[index].width &&
           above->counts[CELL_NUMBER] == 0;
}

/* The index in the sample of the first row that may be data, or -1. */
static int64_t pass_header(const Csv *csv, Sample sample)
{
    int64_t first = faber_csv_row_from(sample, 0);
    if (first == sample.count || csv->options->header == HEADER_ABSENT)
        return 0;
    const RowSummary *row = &sample.rows[first];
    int64_t line = faber_line_at(csv->text, row->line);
    bool is_named = follows_commented_header(sample, first);
    bool is_counted = counts_up(csv, row, 0);
    if (csv->options->header == HEADER_PRESENT && is_named && is_sound(row) && !is_counted) {
        faber_problem_set(csv->problem,
                          "the header could be the comment above line %" PRId64
                          ", or that line of numbers; give "
                          "`header = false` in `io.Options`, and for the second also `skip = %" PRId64 "`",
                          line, line);
        return -1;
    }
    if (csv->options->header == HEADER_PRESENT || counts_up(csv, row, 1))
        return first + 1;
    if (is_named || !is_counted || !has_fractions(csv, sample, first + 1))
        return 0;
    faber_problem_set(csv->problem,
                      "line %" PRId64
                      " could be data, or a header that numbers the columns, as pandas writes; give "
                      "`header = false` or `header = true` in `io.Options`",
                      line);
    return -1;
}

/* Whether each row would also be one number: `1,5`, or `1,234.5`. */
static bool could_be_one_column(const Csv *csv, Sample sample, int64_t top)
{
    Csv unsplit = *csv;
    unsplit.separator = ';';
    for (int64_t i = top; (i = faber_csv_row_from(sample, i)) < sample.count; i++)
        if (!faber_csv_is_number(faber_csv_next_cell(&unsplit, &(const char *){sample.rows[i].begin})))
            return false;
    return true;
}

/* Whether one space stands between a digit and exactly three more, as in `1 234`. */
static bool has_spaced_thousands(const RowSummary *row)
{
    for (const char *cursor = row->begin + 1; cursor < row->next; cursor++)
        if (*cursor == ' ' && cursor[-1] >= '0' && cursor[-1] <= '9' && strspn(cursor + 1, "0123456789") == 3)
            return true;
    return false;
}

/* Spaces that split every row alike may still group thousands. A header that fits rules that out. One that
 * does not, a tab or a decimal comma suggests it. */
static bool check_spaces(const Csv *csv, Sample sample, int64_t top, int64_t width)
{
    if (csv->separator != ' ' || csv->is_separator_given)
        return true;
    for (int64_t i = 0; i < sample.count; i++) {
        const RowSummary *row = &sample.rows[i];
        if (i < top ? row->width == width : !row->is_comment && !has_spaced_thousands(row))
            return true;
    }
    const RowSummary *first = &sample.rows[top];
    bool has_header = top > 0 && !sample.rows[top - 1].is_comment && !first->follows_empty_row;
    if (!has_header && first->begin + strcspn(first->begin, "\t,") >= first->next)
        return true;
    return FAIL(csv->problem,
                "the spaces on line %" PRId64
                " could separate columns or group thousands; give `separator = \" \"` "
                "in `io.Options`, or save the file with no grouping",
                faber_line_at(csv->text, first->line));
}

/* Prose has spaces after its commas. */
static bool is_list_of_names(const Csv *csv, const RowSummary *row)
{
    const char prose[] = {csv->separator, ' ', '\0'};
    return csv->separator != ' ' && row->width > 1 && row->counts[CELL_NUMBER] == 0 &&
           !memmem(row->begin, (size_t)(row->next - row->begin), prose, 2);
}

/* The rows may not fit the line above them, if that is a header and not a title. */
static bool check_fit(const Csv *csv, Sample sample, int64_t top, int64_t width, int64_t wanted_width)
{
    int64_t index = top - 1;
    while (index >= 0 && sample.rows[index].is_comment)
        index--;
    if (index < 0 || sample.rows[top].follows_empty_row)
        return true;
    const RowSummary *above = &sample.rows[index];
    int64_t line = faber_line_at(csv->text, above->line);
    if (csv->separator == ',' && !csv->is_separator_given && csv->options->decimal == 0 &&
        above->cells == 1 && width > 1 && width != wanted_width && could_be_one_column(csv, sample, top))
        return FAIL(csv->problem,
                    "line %" PRId64 " could be a title above %" PRId64
                    " columns, or the header of one whose numbers hold "
                    "commas; give `separator = \",\"`, or else `separator = \";\"`, in `io.Options`",
                    line, width);
    for (int64_t i = 0; i <= index; i++)
        if (!sample.rows[i].is_comment && sample.rows[i].width == width)
            return true;
    return !is_list_of_names(csv, above) ||
           FAIL(csv->problem,
                "line %" PRId64 " could be a header of %" PRId64 " columns, which the rows of %" PRId64
                " do not fit, or a title; to pass over it, give `skip = %" PRId64 "` in `io.Options`",
                line, above->width, width, line);
}

static int64_t refuse_wordy(const Csv *csv, Sample sample)
{
    for (int64_t i = sample.count - 1; i >= 0; i--) {
        if (sample.rows[i].is_comment)
            continue;
        Cell cell = faber_csv_next_cell(csv, &(const char *){sample.rows[i].begin});
        faber_csv_refuse(csv, cell.begin, 0, "expected a number, found `%s`, and no row before it has any",
                         faber_excerpt(cell.begin, cell.end - cell.begin).text);
        break;
    }
    faber_problem_set(csv->problem, "it holds no numbers");
    return 0;
}

static int64_t find_in_sample(Csv *csv, Sample sample, int64_t wanted_width)
{
    int64_t from = pass_header(csv, sample);
    int64_t sound = from < 0 ? -1 : find_sound_row(sample, from);
    if (sound < 0)
        return refuse_wordy(csv, sample);
    const RowSummary *row = &sample.rows[sound];
    int64_t width = row->width;
    int64_t top = csv->options->header == HEADER_ABSENT ? faber_csv_row_from(sample, 0)
                                                        : find_top(sample, from, sound, width);
    /* A header shows that empty cells at the ends of the rows are columns. */
    for (int64_t i = 0; i < top; i++)
        if (!sample.rows[i].is_comment && sample.rows[i].width > width && sample.rows[i].width <= row->cells)
            width = sample.rows[i].width;
    csv->data = sample.rows[top].line;
    csv->sound = is_sound(row) ? row->line : NULL;
    return check_fit(csv, sample, top, width, wanted_width) && check_spaces(csv, sample, top, width) ? width
                                                                                                     : 0;
}

int64_t faber_csv_find_matrix(Csv *csv, int64_t wanted_width)
{
    csv->separator = faber_csv_likeliest_separator(csv);
    Sample sample = faber_csv_sample(csv);
    int64_t width = find_in_sample(csv, sample, wanted_width);
    faber_release(sample.list);
    return width;
}
