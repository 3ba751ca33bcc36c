/* csv_columns.c: the CSV reader, which finds a record's fields by the file's header.
 *
 * The header is the widest of the first rows that name the first field asked for. All cells below it are then
 * located once, and each is read when its column or its own path is asked for. */
#include "files/encoding.h"
#include "formats/csv.h"
#include "text/utf8.h"
#include "values/pool.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

enum { WHOLE_COLUMN = -1, NO_COLUMN = -1 };

typedef struct {
    int64_t column, row;
} Place;

bool faber_csv_needs_guard(const char *begin, const char *end)
{
    while (begin < end && *begin == '\'')
        begin++;
    return begin < end && *begin && strchr("=+-@\t\r", *begin);
}

FaberText *faber_csv_split_path(const FaberText *path, int64_t *row)
{
    const char *end = path->bytes + path->size;
    const char *first_dot = strchr(path->bytes, '.');
    const char *last_dot = strrchr(path->bytes, '.');
    *row = faber_path_index(path->bytes, first_dot ? first_dot : end);
    if (*row >= 0)
        return first_dot ? faber_text_new(first_dot + 1, end - first_dot - 1) : NULL;
    *row = last_dot ? faber_path_index(last_dot + 1, end) : -1;
    return *row >= 0 ? faber_text_new(path->bytes, last_dot - path->bytes) : NULL;
}

static FaberText *text_of(Cell cell)
{
    if (cell.begin < cell.end && *cell.begin == '\'' && faber_csv_needs_guard(cell.begin, cell.end))
        cell.begin++;
    FaberText *text = &faber_empty_text;
    while (cell.begin < cell.end) {
        const char *quote = cell.is_quoted ? memchr(cell.begin, '"', (size_t)(cell.end - cell.begin)) : NULL;
        text = faber_text_append_utf8(text, cell.begin, (quote ? quote + 1 : cell.end) - cell.begin);
        cell.begin = quote ? quote + 2 : cell.end;
    }
    return text;
}

/* Without case, outer spaces, or the `#` that NumPy puts before a header. */
static FaberText *fold(const FaberText *name)
{
    char *folded =
        (char *)utf8proc_NFKC_Casefold((const uint8_t *)name->bytes + (strncmp(name->bytes, "# ", 2) == 0));
    if (!folded)
        faber_trap_out_of_memory("the name of a column");
    FaberText *untrimmed = faber_text_new(folded, (int64_t)strlen(folded));
    FaberText *result = faber_text_trim(untrimmed);
    free(folded);
    faber_release(untrimmed);
    return result;
}

static void take_header(Csv *csv, const RowSummary *row)
{
    faber_release(csv->headers);
    faber_release(csv->folded_headers);
    csv->headers = csv->folded_headers = &faber_empty_list;
    const char *cursor = row->begin;
    for (int64_t i = 0; i < row->width; i++) {
        FaberText *header = text_of(faber_csv_next_cell(csv, &cursor));
        FaberText *folded = fold(header);
        csv->headers = faber_list_append(csv->headers, (const void *)&header, sizeof(void *), true);
        csv->folded_headers =
            faber_list_append(csv->folded_headers, (const void *)&folded, sizeof(void *), true);
    }
}

static int64_t find_among(const Csv *csv, const FaberList *headers, const FaberText *name)
{
    int64_t found = NO_COLUMN;
    for (int64_t i = 0; i < headers->length; i++) {
        if (!faber_text_equal(((FaberText **)headers->data)[i], name))
            continue;
        if (found != NO_COLUMN && csv->cells)
            faber_problem_set(csv->problem, "columns %" PRId64 " and %" PRId64 " both have that name",
                              found + 1, i + 1);
        found = i;
    }
    return found;
}

/* An exact match comes first, so that `x` and `X` can be two fields. */
static int64_t match_column(const Csv *csv, const FaberText *name)
{
    int64_t column = find_among(csv, csv->headers, name);
    if (column != NO_COLUMN)
        return column;
    FaberText *folded = fold(name);
    column = find_among(csv, csv->folded_headers, folded);
    faber_release(folded);
    return column;
}

static Cell cell_at(const Csv *csv, int64_t row, int64_t column)
{
    const char *cursor = ((const char **)csv->cells->data)[row * csv->headers->length + column];
    return faber_csv_next_cell(csv, &cursor);
}

static bool sums_its_column(const Csv *csv, int64_t last_row, int64_t column)
{
    const double rounding = 1e-6;
    double total = 0;
    if (!faber_csv_value(cell_at(csv, last_row, column), &total) || total == 0)
        return false;
    double rest = total;
    for (int64_t row = 0; row < last_row; row++) {
        double value = 0;
        faber_csv_value(cell_at(csv, row, column), &value);
        rest -= value;
    }
    return fabs(rest) <= rounding * fabs(total);
}

/* A spreadsheet's last row may be labelled as a total and add up the others. It must not pass for data. */
static void refuse_totals(const Csv *csv)
{
    int64_t last_row = csv->row_count - 1;
    if (last_row < 2)
        return;
    Cell label = cell_at(csv, last_row, 0);
    Excerpt words = faber_excerpt(label.begin, label.end - label.begin);
    if (!strcasestr(words.text, "total") && strncasecmp(words.text, "sum", 3) != 0)
        return;
    for (int64_t column = 1; column < csv->headers->length; column++)
        if (sums_its_column(csv, last_row, column))
            faber_csv_refuse(csv, label.begin, column, "the row `%s` adds up those above it; remove it",
                             words.text);
}

static void locate_cells(Csv *csv, const char *cursor)
{
    int64_t width = csv->headers->length;
    csv->cells = &faber_empty_list;
    for (; faber_csv_skip_empty_rows(csv, &cursor); csv->row_count++) {
        for (int64_t column = 0;; column++) {
            if (column < width)
                csv->cells = faber_list_append(csv->cells, (const void *)&cursor, sizeof cursor, false);
            Cell cell = faber_csv_next_cell(csv, &cursor);
            if (!faber_csv_check_cell(csv, cell, column, width))
                return;
            if (cell.ends_row)
                break;
        }
    }
    refuse_totals(csv);
}

/* The likeliest header when no name is known. It has no numbers and is as wide as the data. Of several such
 * rows it is the last above the numbers, or in a file of text the first that is no wider. */
static const RowSummary *guess_header(const RowSummary *rows, int64_t count)
{
    int64_t width = 0;
    bool has_numbers = false;
    for (int64_t i = count / 2; i < count; i++) {
        width = rows[i].width > width ? rows[i].width : width;
        has_numbers |= rows[i].numbers > 0;
    }
    const RowSummary *header = NULL;
    for (int64_t i = 0; i < count && (!header || (has_numbers && rows[i].numbers == 0)); i++)
        if (rows[i].numbers == 0 && (has_numbers ? rows[i].width >= width : rows[i].width == width) &&
            (!header || header->width > width || rows[i].filled >= header->filled))
            header = &rows[i];
    return header || count == 0 ? header : rows;
}

/* With no `name`, or if no row has it, the header is a guess, and only in the first case is it kept. */
static void find_header(Csv *csv, const FaberText *name)
{
    FaberList *sample = faber_csv_sample(csv);
    const RowSummary *rows = (const RowSummary *)sample->data;
    const RowSummary *header = NULL;
    for (int64_t i = 0; name && i < sample->length; i++) {
        if (header && (rows[i].width <= header->width || rows[i].numbers > 0))
            continue;
        take_header(csv, &rows[i]);
        if (match_column(csv, name) != NO_COLUMN)
            header = &rows[i];
    }
    bool is_settled = header || !name;
    header = header ? header : guess_header(rows, sample->length);
    if (header)
        take_header(csv, header);
    if (is_settled)
        locate_cells(csv, header ? header->next : csv->end);
    faber_release(sample);
}

static int64_t find_column(Csv *csv, const FaberText *name)
{
    if (!csv->cells)
        find_header(csv, name);
    return csv->cells ? match_column(csv, name) : NO_COLUMN;
}

static Place find_place(Csv *csv, const FaberText *path)
{
    Place place = {NO_COLUMN, WHOLE_COLUMN};
    FaberText *column_name = faber_csv_split_path(path, &place.row);
    if (column_name)
        place.column = find_column(csv, column_name);
    faber_release(column_name);
    if (place.column == NO_COLUMN || place.row >= csv->row_count)
        place = (Place){find_column(csv, path), WHOLE_COLUMN};
    return place;
}

/* Fails if the file has a problem or no such column, or if `is_single` and the place is several cells. */
static bool require_place(Csv *csv, const FaberText *path, bool is_single, Place *place)
{
    *place = find_place(csv, path);
    if (place->column == NO_COLUMN)
        return FAIL(csv->problem, "it is missing; the file's columns are %s",
                    faber_name_list(csv->headers, path).text);
    if (is_single && place->row == WHOLE_COLUMN && csv->row_count != 1)
        return FAIL(csv->problem, "expected one value, found a column of %" PRId64, csv->row_count);
    if (is_single && place->row == WHOLE_COLUMN)
        place->row = 0;
    return !csv->problem->cause[0];
}

static Csv *csv_of(const DataFile *file)
{
    return faber_foreign_context(file->state);
}

static bool is_filled(const Csv *csv, Place place)
{
    if (place.row == WHOLE_COLUMN)
        return true;
    Cell cell = cell_at(csv, place.row, place.column);
    return cell.begin < cell.end || cell.is_quoted;
}

/* A record inside another has the columns whose names lie below its own. */
static bool has_columns_below(const Csv *csv, const FaberText *path)
{
    int64_t row = 0;
    FaberText *split = faber_csv_split_path(path, &row);
    FaberText *folded = fold(split ? split : row >= 0 ? &faber_empty_text : path);
    bool found = false;
    for (int64_t i = 0; i < csv->folded_headers->length && row < csv->row_count; i++)
        found |= faber_path_covers(folded, ((FaberText **)csv->folded_headers->data)[i]) &&
                 is_filled(csv, (Place){i, row < 0 ? WHOLE_COLUMN : row});
    faber_release(split);
    faber_release(folded);
    return found;
}

static bool has(DataFile *file, const FaberText *name)
{
    Csv *csv = csv_of(file);
    if (name->size == 0)
        return true;
    Place place = find_place(csv, name);
    if (csv->problem->cause[0])
        return false;
    return place.column == NO_COLUMN ? has_columns_below(csv, name) : is_filled(csv, place);
}

static int64_t list_length(DataFile *file, const FaberText *name)
{
    Csv *csv = csv_of(file);
    Place place;
    if (name->size > 0)
        require_place(csv, name, false, &place);
    else if (!csv->cells)
        find_header(csv, NULL);
    return csv->problem->cause[0] ? -1 : csv->row_count;
}

static FaberTensor *read_tensor(DataFile *file, const Request *request)
{
    Csv *csv = csv_of(file);
    if (request->name->size == 0)
        return faber_csv_read_matrix(csv, request);
    Place place;
    if (!require_place(csv, request->name, request->rank == 0, &place))
        return NULL;
    int rank = place.row == WHOLE_COLUMN;
    if (!faber_request_check_shape(request, rank, &csv->row_count, csv->problem))
        return NULL;
    FaberTensor *tensor = faber_tensor_new(request->element, rank, &csv->row_count);
    for (int64_t i = 0; i < tensor->count; i++) {
        if (!faber_csv_read_number(csv, cell_at(csv, rank ? i : place.row, place.column), place.column,
                                   tensor, i)) {
            faber_release(tensor);
            return NULL;
        }
    }
    return tensor;
}

static FaberText *read_text(DataFile *file, const FaberText *name)
{
    Csv *csv = csv_of(file);
    Place place;
    return require_place(csv, name, true, &place) ? text_of(cell_at(csv, place.row, place.column)) : NULL;
}

static void dispose(void *context)
{
    Csv *csv = context;
    faber_release(csv->headers);
    faber_release(csv->folded_headers);
    faber_release(csv->cells);
    faber_pool_release(csv, sizeof *csv);
}

static bool open_file(DataFile *file)
{
    if (!faber_input_decode(&file->input, true))
        return false;
    char *text = file->input.memory->data;
    char *end = text + file->input.size;
    if (end > text && end[-1] == '\x1a') /* DOS ended text with this */
        *--end = '\0';
    const char *stray = text + strlen(text);
    if (stray < end)
        return FAIL(&file->problem, "it is damaged or not text: line %" PRId64 " has a NUL byte",
                    faber_line_at(text, stray));
    Csv *csv = faber_pool_acquire(sizeof *csv);
    *csv = (Csv){.problem = &file->problem,
                 .text = text,
                 .first = text,
                 .end = end,
                 .headers = &faber_empty_list,
                 .folded_headers = &faber_empty_list};
    file->state = faber_foreign_new(dispose, csv);
    faber_csv_find_dialect(csv);
    return true;
}

static const Reader reader = {has, list_length, read_tensor, read_text};

const Format faber_csv_format = {"CSV", ".csv",  faber_looks_like_text, open_file,
                                 NULL,  &reader, faber_csv_write};
const Format faber_tsv_format = {"TSV", ".tsv",  faber_looks_like_text, open_file,
                                 NULL,  &reader, faber_tsv_write};
