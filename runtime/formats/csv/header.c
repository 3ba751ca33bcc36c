/* header.c: the row that names a record's fields, and with it the separator.
 *
 * Of the first rows, under each separator, it is the one that names the most fields. Lines above it, and rows
 * of units below it, are passed over only if they cannot be rows of the table. */
#include "files/encoding.h"
#include "formats/csv/csv.h"
#include "text/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_ROWS_OF_UNITS = 3 };

typedef struct {
    Csv *csv;
    const Field *fields;
    int64_t field_count;
    FaberTable *names; /* the fields' folded names */
    FaberList *owners; /* of i64: the field that each of `names` belongs to */
} Search;

typedef struct {
    char separator;
    int64_t index; /* in the sample */
    int64_t matches;
    RowSummary row;
} Candidate;

FaberText *faber_csv_text(Cell cell)
{
    if (cell.begin < cell.end && *cell.begin == '\'' && faber_csv_needs_guard(cell.begin, cell.end))
        cell.begin++;
    FaberText *text = faber_text_repaired(cell.begin, cell.end - cell.begin);
    if (!cell.is_quoted || !strchr(text->bytes, '"'))
        return text;
    static const FaberText two = FABER_TEXT_CONSTANT("\"\"", 2);
    static const FaberText one = FABER_TEXT_CONSTANT("\"", 1);
    FaberText *unescaped = faber_text_replace(text, &two, &one);
    faber_release(text);
    return unescaped;
}

FaberText *faber_csv_fold(const FaberText *name)
{
    char *folded = (char *)utf8proc_NFKC_Casefold((const uint8_t *)name->bytes + (*name->bytes == '#'));
    if (!folded)
        faber_trap_out_of_memory("the name of a column");
    FaberText *untrimmed = faber_text_new(folded, (int64_t)strlen(folded));
    FaberText *result = faber_text_trim(untrimmed);
    free(folded);
    faber_release(untrimmed);
    return result;
}

static void add_name(Search *search, const FaberText *name, int64_t field)
{
    FaberText *folded = faber_csv_fold(name);
    int64_t position = 0;
    faber_table_insert_text(search->names, folded, &search->names, &position);
    if (position == search->owners->length)
        search->owners = faber_list_append(search->owners, &field, sizeof field, false);
    faber_release(folded);
}

/* The members of a tuple, `pair.0` and `pair.1`, may also be the rows of a column `pair`. */
static void gather_names(Search *search)
{
    for (int64_t i = 0; i < search->field_count; i++) {
        FaberText *column = faber_csv_split_path(search->fields[i].name, &(int64_t){0});
        add_name(search, search->fields[i].name, i);
        if (column)
            add_name(search, column, i);
        faber_release(column);
    }
}

/* The place in `names` of a folded name, or -1. */
static int64_t position_of(const Search *search, const FaberText *folded)
{
    return faber_table_find_text(search->names, folded);
}

static const Field *field_of_column(const Search *search, int64_t column)
{
    int64_t position = position_of(search, ((FaberText **)search->csv->folded_headers->data)[column]);
    return position < 0 ? NULL : &search->fields[((const int64_t *)search->owners->data)[position]];
}

static int64_t count_matches(const Search *search, const RowSummary *row)
{
    FaberTable *found = &faber_empty_table;
    const char *cursor = row->begin;
    for (int64_t i = 0; i < row->width; i++) {
        FaberText *text = faber_csv_text(faber_csv_next_cell(search->csv, &cursor));
        FaberText *folded = faber_csv_fold(text);
        int64_t position = position_of(search, folded);
        if (position >= 0)
            faber_table_insert_i64(found, position, &found, &(int64_t){0});
        faber_release(text);
        faber_release(folded);
    }
    int64_t count = faber_table_count(found);
    faber_release(found);
    return count;
}

/* A title or a setting may name a field as well, but is narrower than the header, or has a value in it. */
static bool replaces(const RowSummary *row, const Candidate *earlier)
{
    if (earlier->row.is_comment || row->is_comment)
        return earlier->row.is_comment;
    return row->counts[CELL_NUMBER] == 0 &&
           (row->width > earlier->row.width ||
            (earlier->row.counts[CELL_NUMBER] > 0 && earlier->matches < earlier->row.width));
}

/* NumPy writes the header as a comment, which counts if the row below fits it. */
static Candidate best_row(const Search *search, Sample sample)
{
    const Csv *csv = search->csv;
    Candidate best = {.separator = csv->separator};
    int64_t first_row = faber_csv_row_from(sample, 0);
    int64_t below = 0;
    for (int64_t i = 0; i < sample.count && (i <= first_row || csv->options->header != HEADER_PRESENT); i++) {
        const RowSummary *row = &sample.rows[i];
        below = below > i ? below : faber_csv_row_from(sample, i + 1);
        bool may_tie = best.matches > 0 && replaces(row, &best);
        bool is_only_numbers = row->counts[CELL_NUMBER] == row->width;
        if ((row->is_comment && below < sample.count && !faber_csv_fits_under(&sample.rows[below], row)) ||
            (best.matches == search->owners->length && !may_tie) ||
            (is_only_numbers && i > first_row + MOST_ROWS_OF_UNITS))
            continue;
        int64_t matches = count_matches(search, row);
        if (matches > best.matches || (matches == best.matches && may_tie))
            best = (Candidate){csv->separator, i, matches, *row};
    }
    return best;
}

static bool is_better(const Candidate *a, const Candidate *b)
{
    if (a->matches != b->matches)
        return a->matches > b->matches;
    if (a->matches == 0 || a->row.is_comment != b->row.is_comment)
        return a->matches > 0 && b->row.is_comment;
    if ((a->row.width > 1) != (b->row.width > 1))
        return a->row.width > 1;
    return a->row.line < b->row.line;
}

/* A header of one name has no separator to show, and is read with commas, or as if with none if they are
 * decimal marks. */
static Candidate choose_header(const Search *search)
{
    Csv *csv = search->csv;
    Candidate best = {.matches = 0};
    const char given[] = {csv->separator, '\0'};
    for (const char *each = csv->is_separator_given ? given : ",;\t "; *each; each++) {
        csv->separator = *each;
        if (!faber_csv_may_separate(csv, *each))
            continue;
        Sample sample = faber_csv_sample(csv);
        Candidate candidate = best_row(search, sample);
        int64_t below = faber_csv_row_from(sample, candidate.index + 1);
        /* Spaces split any prose, so the rows must bear them out, unless every word is a field. */
        bool is_prose = *each == ' ' && !csv->is_separator_given && candidate.matches < candidate.row.width &&
                        below < sample.count && !faber_csv_fits_under(&sample.rows[below], &candidate.row);
        if (!is_prose && is_better(&candidate, &best))
            best = candidate;
        faber_release(sample.list);
    }
    return best;
}

static void add_header(Csv *csv, FaberText *header)
{
    FaberText *folded = faber_csv_fold(header);
    csv->headers = faber_list_append(csv->headers, (const void *)&header, sizeof(void *), true);
    csv->folded_headers = faber_list_append(csv->folded_headers, (const void *)&folded, sizeof(void *), true);
}

static void take_header(Csv *csv, const RowSummary *row)
{
    const char *cursor = row->begin;
    for (int64_t i = 0; i < row->width; i++)
        add_header(csv, faber_csv_text(faber_csv_next_cell(csv, &cursor)));
}

/* A field whose name is spelt in the wrong encoding would pass for an absent one, and be null. */
static bool check_encoding(const Search *search, const RowSummary *header)
{
    const Csv *csv = search->csv;
    int64_t size = header->next - header->begin;
    if (faber_utf8_valid_size(header->begin, size) == size)
        return true;
    for (int64_t i = 0; i < search->field_count; i++)
        if (!faber_text_is_ascii(search->fields[i].name))
            return FAIL(
                csv->problem,
                "the header on line %" PRId64 " is not UTF-8, so `%s` cannot be found; name the file's "
                "`encoding` in `io.Options`",
                faber_line_at(csv->text, header->line), faber_excerpt_text(search->fields[i].name).text);
    return true;
}

const RowSummary *faber_csv_likeliest_header(Sample sample)
{
    const RowSummary *widest = NULL;
    for (int64_t i = 0; (i = faber_csv_row_from(sample, i)) < sample.count; i++)
        if (!widest || (sample.rows[i].width > widest->width && sample.rows[i].counts[CELL_NUMBER] == 0))
            widest = &sample.rows[i];
    return widest;
}

/* No row names a field. The message lists the names of the likeliest header. */
static bool refuse_missing(const Search *search)
{
    Csv *csv = search->csv;
    csv->separator = faber_csv_likeliest_separator(csv);
    Sample sample = faber_csv_sample(csv);
    const RowSummary *widest = faber_csv_likeliest_header(sample);
    if (widest && widest->counts[CELL_NUMBER] == widest->width)
        faber_problem_set(csv->problem, "it is missing, since the file has no header; to take the columns in "
                                        "the order of the fields, give `header = false` in `io.Options`");
    if (widest && check_encoding(search, widest))
        take_header(csv, widest);
    faber_release(sample.list);
    return FAIL(
        csv->problem, "it is missing; the file's columns are %s",
        faber_name_list(csv->headers, search->field_count ? search->fields[0].name : &faber_empty_text).text);
}

/* Walks a row beside one that is known to be data, whose cells show what each column holds. */
typedef struct {
    const char *cursor, *model_cursor; /* the second is NULL if there is no such row */
    Cell cell;
    CellKind kind, model_kind;
    bool is_number_field, is_text_field;
} Comparison;

static void compare_next(const Search *search, Comparison *comparison, int64_t column)
{
    const Field *field = field_of_column(search, column);
    comparison->is_number_field = field && field->kind == LEAF_NUMBER;
    comparison->is_text_field = field && field->kind == LEAF_TEXT;
    comparison->cell = faber_csv_next_cell(search->csv, &comparison->cursor);
    comparison->kind = faber_csv_cell_kind(comparison->cell);
    comparison->model_kind =
        comparison->model_cursor
            ? faber_csv_cell_kind(faber_csv_next_cell(search->csv, &comparison->model_cursor))
            : CELL_EMPTY;
}

/* A row of units has words where a field needs a number, and nothing that a damaged row of data would have:
 * a number, a missing cell, or words in a column of words, unless they are in brackets. */
static bool is_units(const Search *search, const RowSummary *row, const RowSummary *model)
{
    if (row->width > search->csv->headers->length ||
        row->counts[CELL_WORDS] + row->counts[CELL_EMPTY] + row->counts[CELL_PLACEHOLDER] < row->cells)
        return false;
    Comparison each = {.cursor = row->begin, .model_cursor = model->begin};
    bool has_unit = false;
    for (int64_t column = 0; column < row->width; column++) {
        compare_next(search, &each, column);
        if (each.kind != CELL_WORDS)
            continue;
        bool holds_words =
            each.model_kind >= CELL_NUMBERED || (each.is_text_field && each.model_kind < CELL_NUMBER);
        if (!each.is_number_field && holds_words && !strchr("([", *each.cell.begin))
            return false;
        has_unit |= each.is_number_field;
    }
    return has_unit;
}

/* One with a label in front, as a title or a setting has, must be full and touch the header. */
static bool could_be_row(const Search *search, const RowSummary *row, const RowSummary *model, bool is_apart)
{
    int64_t width = search->csv->headers->length;
    if (row->width != width ||
        (row->first_kind >= CELL_NUMBERED && (is_apart || row->counts[CELL_EMPTY] > row->cells - width)))
        return false;
    Comparison each = {.cursor = row->begin, .model_cursor = model ? model->begin : NULL};
    for (int64_t column = 0; column < width; column++) {
        compare_next(search, &each, column);
        bool needs_digits =
            each.is_number_field || each.model_kind == CELL_NUMBER || each.model_kind == CELL_SPOILT;
        if ((needs_digits && each.kind >= CELL_NUMBERED) ||
            (each.is_number_field && each.kind == CELL_SPOILT))
            return false;
    }
    return true;
}

static bool check_above(const Search *search, Sample sample, int64_t header, const RowSummary *model)
{
    const Csv *csv = search->csv;
    bool is_apart = false;
    for (int64_t i = header - 1; i >= 0; i--) {
        is_apart |= sample.rows[i + 1].follows_empty_row;
        if (sample.rows[i].is_comment || !could_be_row(search, &sample.rows[i], model, is_apart))
            continue;
        int64_t line = faber_line_at(csv->text, sample.rows[header].line);
        return FAIL(csv->problem,
                    "line %" PRId64 " could be a title, or a row of data above the header on line %" PRId64
                    "; to pass over it, give `skip = %" PRId64 "` in `io.Options`",
                    faber_line_at(csv->text, sample.rows[i].line), line, line - 1);
    }
    return true;
}

static const RowSummary *first_row_with(Sample sample, const Candidate *header, CellKind kind)
{
    for (int64_t i = header->index + 1; (i = faber_csv_row_from(sample, i)) < sample.count; i++)
        if (sample.rows[i].counts[kind] > 0 && faber_csv_fits_under(&sample.rows[i], &header->row))
            return &sample.rows[i];
    return NULL;
}

static bool settle_on(const Search *search, const Candidate *header)
{
    Csv *csv = search->csv;
    csv->separator = header->separator;
    csv->data = header->row.next;
    take_header(csv, &header->row);
    Sample sample = faber_csv_sample(csv);
    const RowSummary *model = first_row_with(sample, header, CELL_NUMBER);
    model = model ? model : first_row_with(sample, header, CELL_MISSING);
    int64_t below = faber_csv_row_from(sample, header->index + 1);
    /* In a single column, no neighbour tells a second row of words from spoilt data. */
    int most = header->row.width > 1 ? MOST_ROWS_OF_UNITS : 1;
    for (int i = 0; model && i < most && is_units(search, &sample.rows[below], model); i++) {
        csv->data = sample.rows[below].next;
        below = faber_csv_row_from(sample, below + 1);
    }
    bool is_sound = check_above(search, sample, header->index, model) &&
                    (header->matches == search->owners->length || check_encoding(search, &header->row));
    faber_release(sample.list);
    return is_sound;
}

/* With no header, the columns are the fields in order. Spaces separate them if nothing else gives as many. */
static void take_fields(const Search *search)
{
    Csv *csv = search->csv;
    for (int64_t i = 0; i < search->field_count; i++)
        add_header(csv, faber_retain(search->fields[i].name));
    csv->separator = faber_csv_likeliest_separator(csv);
    csv->data = csv->first;
    const char *row = csv->first;
    if (csv->is_separator_given || !faber_csv_seek_row(csv, &row) ||
        faber_csv_summarise(csv, row).cells >= search->field_count)
        return;
    csv->separator = ' ';
}

/* A list of single values is a file's one column, which has no name to find the header by. */
static bool take_only_column(const Search *search)
{
    Csv *csv = search->csv;
    add_header(csv, &faber_empty_text);
    if (search->fields[0].kind == LEAF_NUMBER) {
        int64_t width = faber_csv_find_matrix(csv, 1);
        return width == 1 || FAIL(csv->problem, "expected one column, found %" PRId64, width);
    }
    if (csv->options->header == HEADER_UNKNOWN)
        return FAIL(csv->problem,
                    "its first row could be a header or text of the list; give `header = true` or "
                    "`header = false` in `io.Options`");
    csv->separator = faber_csv_likeliest_separator(csv);
    csv->data = csv->first;
    if (csv->options->header == HEADER_PRESENT && faber_csv_seek_row(csv, &csv->data))
        csv->data = faber_csv_summarise(csv, csv->data).next;
    return true;
}

bool faber_csv_find_header(Csv *csv, const FaberList *fields)
{
    Search search = {csv, (const Field *)fields->data, fields->length, &faber_empty_table, &faber_empty_list};
    if (fields->length == 1 && search.fields[0].name->size == 0)
        return take_only_column(&search);
    if (csv->options->header == HEADER_ABSENT) {
        take_fields(&search);
        return true;
    }
    gather_names(&search);
    Candidate header = choose_header(&search);
    bool is_found = header.matches > 0 ? settle_on(&search, &header) : refuse_missing(&search);
    faber_release(search.names);
    faber_release(search.owners);
    return is_found;
}
