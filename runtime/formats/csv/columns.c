/* columns.c: the CSV reader, which finds a record's leaves by the file's header.
 *
 * All cells below the header are located once, and each is read when its column or its own path is asked
 * for. */
#include "files/encoding.h"
#include "formats/csv/csv.h"
#include "text/utf8.h"

#include <inttypes.h>
#include <string.h>

enum { WHOLE_COLUMN = -1, NO_COLUMN = -1 };

typedef struct {
    int64_t column, row;
} Place;

FaberText *faber_csv_split_path(const FaberText *path, int64_t *row)
{
    const char *end = path->bytes + path->size;
    const char *first_dot = strchr(path->bytes, '.');
    const char *last_dot = strrchr(path->bytes, '.');
    *row = faber_path_leading_index(path->bytes);
    if (*row >= 0)
        return first_dot ? faber_text_new(first_dot + 1, end - first_dot - 1) : NULL;
    *row = last_dot ? faber_path_index(last_dot + 1, end) : -1;
    return *row >= 0 ? faber_text_new(path->bytes, last_dot - path->bytes) : NULL;
}

static int64_t find_among(const Csv *csv, const FaberList *headers, const FaberText *name)
{
    int64_t found = NO_COLUMN;
    for (int64_t i = 0; i < headers->length; i++) {
        if (!faber_text_equal(((FaberText **)headers->data)[i], name))
            continue;
        if (found != NO_COLUMN)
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
    FaberText *folded = faber_csv_fold(name);
    column = find_among(csv, csv->folded_headers, folded);
    faber_release(folded);
    return column;
}

/* A list of records asks for each name once a row, so the answers are kept. */
static int64_t find_column(Csv *csv, FaberText *name)
{
    int64_t position = faber_table_find_text(csv->names, name);
    if (position < 0) {
        int64_t column = match_column(csv, name);
        faber_table_insert_text(csv->names, name, &csv->names, &position);
        csv->named_columns = faber_list_append(csv->named_columns, &column, sizeof column, false);
    }
    return ((const int64_t *)csv->named_columns->data)[position];
}

Cell faber_csv_cell_at(const Csv *csv, int64_t row, int64_t column)
{
    const char *cursor = ((const char **)csv->cells->data)[row * csv->headers->length + column];
    return faber_csv_next_cell(csv, &cursor);
}

/* A line such as `#ff0000,255` is a comment by its mark, but where the first column holds text it would also
 * be a whole row. */
static bool check_comment(const Csv *csv, const char *line, const RowSummary *first_row)
{
    RowSummary comment = faber_csv_summarise(csv, line);
    if (strchr(" \t\r\n#", *comment.begin) || comment.cells != csv->headers->length ||
        first_row->first_kind == CELL_NUMBER || comment.counts[CELL_NUMBER] < first_row->counts[CELL_NUMBER])
        return true;
    return FAIL(csv->problem,
                "line %" PRId64 " could be a comment or a row of data; put a space after its `#`, or its "
                "first cell in quotes",
                faber_line_at(csv->text, line));
}

static bool locate_row(Csv *csv, const char **cursor)
{
    int64_t width = csv->headers->length;
    for (int64_t column = 0;; column++) {
        if (column < width)
            csv->cells = faber_list_append(csv->cells, (const void *)cursor, sizeof *cursor, false);
        Cell cell = faber_csv_next_cell(csv, cursor);
        if (!faber_csv_check_cell(csv, cell, column, width))
            return false;
        if (cell.ends_row)
            return true;
    }
}

static void locate_cells(Csv *csv)
{
    const char *cursor = csv->data;
    RowSummary first_row =
        faber_csv_seek_row(csv, &cursor) ? faber_csv_summarise(csv, cursor) : (RowSummary){0};
    for (cursor = csv->data; !csv->problem->cause[0] && faber_csv_skip_empty_rows(csv, &cursor);) {
        if (!faber_csv_comment(cursor))
            csv->row_count += locate_row(csv, &cursor);
        else if (check_comment(csv, cursor, &first_row))
            cursor = faber_csv_next_line(cursor);
    }
}

Csv *faber_csv_table(DataFile *file)
{
    Csv *csv = faber_foreign_context(file->state);
    if (csv->cells)
        return csv;
    csv->cells = &faber_empty_list;
    if (faber_csv_find_header(csv, file->fields)) {
        locate_cells(csv);
    } else if (!csv->data && file->fields->length > 0) {
        /* No field was found, and the first is named for them all. */
        faber_release(file->field);
        file->field = faber_retain(((const Field *)file->fields->data)->name);
    }
    return csv;
}

static bool is_nameless(const Csv *csv)
{
    return csv->headers->length == 1 && (*(FaberText **)csv->headers->data)->size == 0;
}

static Place find_place(Csv *csv, const FaberText *path)
{
    Place place = {NO_COLUMN, WHOLE_COLUMN};
    FaberText *column_name = faber_csv_split_path(path, &place.row);
    if (column_name)
        place.column = find_column(csv, column_name);
    else if (place.row >= 0 && is_nameless(csv))
        place.column = 0;
    faber_release(column_name);
    if (place.column == NO_COLUMN || place.row >= csv->row_count)
        place = (Place){match_column(csv, path), WHOLE_COLUMN};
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

/* A lone `""` is how a row of one missing cell is kept from being a blank line. */
bool faber_csv_lacks_value(const Csv *csv, Cell cell, bool is_text)
{
    return faber_csv_is_missing(cell, is_text) || (cell.begin == cell.end && csv->headers->length == 1);
}

static bool is_filled(const Csv *csv, Place place, bool is_text)
{
    return place.row == WHOLE_COLUMN ||
           !faber_csv_lacks_value(csv, faber_csv_cell_at(csv, place.row, place.column), is_text);
}

/* A record or a list inside another has the columns whose names lie below its own. Gives whether any of them
 * is filled, and one more than the highest index that follows the path in such a name. */
static bool survey_below(const Csv *csv, const FaberText *path, int64_t *length)
{
    int64_t row = faber_path_leading_index(path->bytes);
    FaberText *inner = row < 0 ? faber_retain((void *)path) : faber_csv_split_path(path, &row);
    FaberText *folded = faber_csv_fold(inner ? inner : &faber_empty_text);
    if (row < 0 && csv->row_count == 1)
        row = 0;
    bool found = false;
    for (int64_t i = 0; i < csv->folded_headers->length && row < csv->row_count; i++) {
        const FaberText *header = ((FaberText **)csv->folded_headers->data)[i];
        if (!faber_path_covers(folded, header) || !is_filled(csv, (Place){i, row}, true))
            continue;
        const char *part = header->bytes + folded->size + (folded->size > 0 && header->size > folded->size);
        int64_t index = faber_path_leading_index(part);
        *length = index >= *length ? index + 1 : *length;
        found = true;
    }
    faber_release(inner);
    faber_release(folded);
    return found;
}

static bool has(DataFile *file, const FaberText *name, LeafKind kind)
{
    if (name->size == 0)
        return true;
    Csv *csv = faber_csv_table(file);
    Place place = find_place(csv, name);
    if (csv->problem->cause[0])
        return false;
    if (place.column == NO_COLUMN)
        return kind == LEAF_OTHER && survey_below(csv, name, &(int64_t){0});
    if (place.row == WHOLE_COLUMN && kind != LEAF_OTHER && csv->row_count == 1)
        place.row = 0;
    return is_filled(csv, place, kind != LEAF_NUMBER);
}

static int64_t list_length(DataFile *file, const FaberText *name)
{
    Csv *csv = faber_csv_table(file);
    int64_t length = 0;
    bool is_in_row = faber_path_leading_index(name->bytes) >= 0;
    bool is_column = name->size == 0 || match_column(csv, name) != NO_COLUMN;
    if ((is_in_row || !is_column) && survey_below(csv, name, &length) && length > 0)
        return csv->problem->cause[0] ? -1 : length;
    if (!is_column)
        faber_problem_set(csv->problem, "it is missing; the file's columns are %s",
                          faber_name_list(csv->headers, name).text);
    return csv->problem->cause[0] ? -1 : csv->row_count;
}

static FaberTensor *read_tensor(DataFile *file, const Request *request)
{
    if (request->name->size == 0)
        return faber_csv_read_matrix(faber_foreign_context(file->state), request);
    Csv *csv = faber_csv_table(file);
    Place place;
    if (!require_place(csv, request->name, request->rank == 0, &place))
        return NULL;
    int rank = place.row == WHOLE_COLUMN;
    if (!faber_request_check_shape(request, rank, &csv->row_count, csv->problem))
        return NULL;
    FaberTensor *tensor = faber_tensor_new(request->element, rank, &csv->row_count);
    for (int64_t i = 0; i < tensor->count; i++) {
        if (!faber_csv_read_number(csv, faber_csv_cell_at(csv, rank ? i : place.row, place.column),
                                   place.column, tensor->element,
                                   (char *)tensor->data + i * tensor->element_size)) {
            faber_release(tensor);
            return NULL;
        }
    }
    return tensor;
}

static FaberText *text_at(Csv *csv, Place place)
{
    Cell cell = faber_csv_cell_at(csv, place.row, place.column);
    int64_t size = cell.end - cell.begin;
    int64_t valid = faber_utf8_valid_size(cell.begin, size);
    if (valid < size)
        faber_csv_refuse(csv, cell.begin + valid, place.column,
                         "the text is not UTF-8: it has the byte 0x%02x; name the file's `encoding` in "
                         "`io.Options`, such as \"CP1252\" for Excel in western Europe",
                         (unsigned char)cell.begin[valid]);
    else if (faber_csv_lacks_value(csv, cell, true))
        faber_csv_refuse(
            csv, cell.begin, place.column,
            "expected text, found a missing cell (`%s`); make the field nullable, or put text in quotes",
            faber_excerpt(cell.begin, size).text);
    else
        return faber_csv_text(cell);
    return NULL;
}

static FaberText *read_text(DataFile *file, const FaberText *name)
{
    Csv *csv = faber_csv_table(file);
    Place place;
    return require_place(csv, name, true, &place) ? text_at(csv, place) : NULL;
}

/* Gives false. */
static bool forget_problem(DataFile *file)
{
    file->problem.cause[0] = '\0';
    return false;
}

int64_t faber_file_column(FaberFile *file, FaberText *name)
{
    DataFile *data = faber_data_file(file);
    if (data->problem.cause[0] || data->format->reader != &faber_csv_reader || name->size == 0 ||
        faber_path_leading_index(name->bytes) >= 0)
        return NO_COLUMN;
    Csv *csv = faber_csv_table(data);
    if (data->problem.cause[0])
        return NO_COLUMN;
    int64_t column = match_column(csv, name);
    return !data->problem.cause[0] || forget_problem(data) ? column : NO_COLUMN;
}

bool faber_file_cell_is_missing(FaberFile *file, int64_t row, int64_t column, int64_t kind)
{
    return !is_filled(faber_csv_table(faber_data_file(file)), (Place){column, row}, kind != LEAF_NUMBER);
}

bool faber_file_fetch_number_cell(FaberFile *file, int64_t row, int64_t column, int64_t element)
{
    DataFile *data = faber_data_file(file);
    Csv *csv = faber_csv_table(data);
    FaberElement own = (FaberElement)element;
    FaberElement wide = faber_element_is_float(own) ? FABER_F64 : FABER_I64;
    WideNumber narrow;
    if (!faber_csv_read_number(csv, faber_csv_cell_at(csv, row, column), column, own,
                               own == wide ? &data->number : &narrow))
        return forget_problem(data);
    return own == wide || faber_convert(&data->number, wide, &narrow, own, 1);
}

bool faber_file_fetch_text_cell(FaberFile *file, int64_t row, int64_t column)
{
    DataFile *data = faber_data_file(file);
    faber_release(data->fetched);
    data->fetched = text_at(faber_csv_table(data), (Place){column, row});
    return data->fetched || forget_problem(data);
}

const Reader faber_csv_reader = {.has = has,
                                 .list_length = list_length,
                                 .tensor = read_tensor,
                                 .text = read_text,
                                 .describe = faber_csv_describe};
