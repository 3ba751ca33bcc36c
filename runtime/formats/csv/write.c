/* write.c: a tensor as rows of numbers, or named leaves as columns under a header.
 *
 * Numbers have the fewest digits that read back to the same bits. What the reader could not give back as it
 * was (more than two axes, columns of different lengths, empty text alone in its row) is refused. */
#include "formats/csv/csv.h"
#include "text/decimal.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    FaberText *name;           /* kept alive by the table of positions */
    const FaberTensor *vector; /* or NULL, and then: */
    FaberList *cells;          /* of pointers to leaves, NULL where there is none */
} Column;

typedef struct {
    Output *output;
    char separator;
    FaberTable *positions;
    FaberList *columns;
    int64_t row_count;
} Sheet;

bool faber_csv_needs_guard(const char *begin, const char *end)
{
    while (begin < end && *begin == '\'')
        begin++;
    return begin < end && *begin && strchr("=+-@\t\r", *begin);
}

static void write_number(Output *output, const FaberTensor *tensor, int64_t index)
{
    char digits[DECIMAL_CAPACITY];
    FaberElement element = tensor->element == FABER_BOOL ? FABER_U8 : tensor->element;
    faber_output_write(output, digits, faber_decimal_write(digits, element, tensor->data, index));
}

static void write_text(Output *output, const FaberText *text, bool always_quoted)
{
    const char *end = text->bytes + text->size;
    if (text->bytes + strlen(text->bytes) < end)
        faber_problem_set(output->problem, "text in a CSV file cannot hold a NUL character");
    FaberText *trimmed = faber_text_trim(text);
    bool is_quoted = always_quoted || trimmed->size < text->size || strpbrk(text->bytes, ",;\t\"\r\n#[{|");
    faber_release(trimmed);
    faber_output_write(output, "\"", is_quoted);
    faber_output_write(output, "'", faber_csv_needs_guard(text->bytes, end));
    for (const char *cursor = text->bytes; cursor < end;) {
        const char *quote = memchr(cursor, '"', (size_t)(end - cursor));
        const char *stop = quote ? quote + 1 : end;
        faber_output_write(output, cursor, stop - cursor);
        faber_output_write(output, "\"", quote != NULL);
        cursor = stop;
    }
    faber_output_write(output, "\"", is_quoted);
}

static void write_matrix(Output *output, const FaberTensor *tensor, char separator)
{
    if (!tensor || tensor->rank > 2 || tensor->count == 0) {
        faber_problem_set(output->problem,
                          "CSV holds a record, or a tensor with one or two axes and some elements; found %s",
                          tensor ? faber_shape_text(tensor->rank, tensor->shape).text : "text");
        return;
    }
    int64_t width = tensor->rank == 2 ? tensor->shape[1] : 1;
    for (int64_t i = 0; i < tensor->count && !output->problem->cause[0]; i++) {
        write_number(output, tensor, i);
        faber_output_write(output, (i + 1) % width ? &separator : "\n", 1);
    }
}

static Column *column_named(Sheet *sheet, FaberText *name)
{
    int64_t position = 0;
    faber_table_insert_text(sheet->positions, name, &sheet->positions, &position);
    if (position == sheet->columns->length)
        sheet->columns = faber_list_append(sheet->columns, &(Column){name, NULL, &faber_empty_list},
                                           sizeof(Column), false);
    return (Column *)sheet->columns->data + position;
}

static void extend_cells(Column *column, int64_t length)
{
    const Leaf *none = NULL;
    while (column->cells->length < length)
        column->cells = faber_list_append(column->cells, (const void *)&none, sizeof(void *), false);
}

static int64_t column_length(const Column *column)
{
    return column->vector ? column->vector->count : column->cells->length;
}

/* The cells of a list of records may be missing anywhere, so only whole columns must agree in length. */
static void add_leaf(Sheet *sheet, FaberText *path, const Leaf *leaf)
{
    if (leaf->is_list_length && path->size == 0) {
        sheet->row_count = leaf->tensor->shape[0];
        return;
    }
    bool is_single = leaf->text || leaf->tensor->rank == 0;
    int64_t row = 0;
    FaberText *split = faber_csv_split_path(path, &row);
    bool is_numbered = row >= 0;
    if (leaf->is_list_length ? is_numbered : !is_single && (is_numbered || leaf->tensor->rank > 1))
        faber_problem_set(sheet->output->problem,
                          "CSV holds columns of single values; save this as .safetensors or .npz");
    else if (is_numbered && !split)
        faber_problem_set(sheet->output->problem, "a column needs a name; save a class, or a list of them");
    if (!sheet->output->problem->cause[0]) {
        Column *column = column_named(sheet, split ? split : path);
        row = is_numbered ? row : 0;
        if (leaf->is_list_length) {
            extend_cells(column, leaf->tensor->shape[0]);
        } else if (is_single) {
            extend_cells(column, row + 1);
            ((const Leaf **)column->cells->data)[row] = leaf;
        } else {
            column->vector = leaf->tensor;
        }
        if (column_length(column) > sheet->row_count)
            sheet->row_count = column_length(column);
    }
    faber_release(split);
}

static const Leaf *leaf_at(const Column *column, int64_t row)
{
    return row < column->cells->length ? ((const Leaf **)column->cells->data)[row] : NULL;
}

/* A null is an empty cell, but a row of only those would be skipped, and so it has `NA`. */
static void write_row(const Sheet *sheet, int64_t row)
{
    const Column *columns = (const Column *)sheet->columns->data;
    int64_t width = sheet->columns->length;
    bool is_all_null = true;
    for (int64_t i = 0; i < width && is_all_null; i++)
        is_all_null = !columns[i].vector && !leaf_at(&columns[i], row);
    for (int64_t i = 0; i < width; i++) {
        const Leaf *leaf = leaf_at(&columns[i], row);
        if (columns[i].vector)
            write_number(sheet->output, columns[i].vector, row);
        else if (leaf && leaf->tensor)
            write_number(sheet->output, leaf->tensor, 0);
        else if (leaf && leaf->text->size == 0 && width == 1)
            faber_problem_set(sheet->output->problem,
                              "row %" PRId64 " is only empty text, and would load again as a missing cell",
                              row);
        else if (leaf)
            write_text(sheet->output, leaf->text, true);
        else if (is_all_null)
            faber_output_write(sheet->output, "NA", 2);
        faber_output_write(sheet->output, i + 1 < width ? &sheet->separator : "\n", 1);
    }
}

static void write_columns(DataFile *file, Sheet *sheet)
{
    const char *cause = file->problem.cause;
    for (int64_t i = 0; i < file->names->length && !*cause; i++) {
        faber_data_file_blame(file, faber_data_file_name(file, i));
        add_leaf(sheet, faber_data_file_name(file, i), faber_data_file_leaf(file, i));
    }
    /* A list with no rows, or with only nulls, has no leaf to name a column. */
    const Field *fields = (const Field *)file->fields->data;
    int64_t unnamed = sheet->columns->length == 0 ? file->fields->length : 0;
    for (int64_t i = 0; i < unnamed && fields[i].name->size > 0; i++)
        extend_cells(column_named(sheet, fields[i].name), sheet->row_count);
    if (sheet->columns->length == 0)
        faber_problem_set(&file->problem, "a column needs a name; save a class, or a list of them");
    const Column *columns = (const Column *)sheet->columns->data;
    bool is_list_of_records = faber_path_leading_index(faber_data_file_name(file, 0)->bytes) >= 0;
    for (int64_t i = 0; i < sheet->columns->length; i++) {
        faber_data_file_blame(file, columns[i].name);
        if (column_length(&columns[i]) != sheet->row_count && (columns[i].vector || !is_list_of_records))
            faber_problem_set(&file->problem,
                              "columns must have one length: expected %" PRId64 ", found %" PRId64,
                              sheet->row_count, column_length(&columns[i]));
        write_text(sheet->output, columns[i].name, false);
        faber_output_write(sheet->output, i + 1 < sheet->columns->length ? &sheet->separator : "\n", 1);
    }
    faber_data_file_blame(file, NULL);
    for (int64_t row = 0; row < sheet->row_count && !*cause; row++)
        write_row(sheet, row);
}

static bool has_complex_leaf(const DataFile *file)
{
    for (int64_t i = 0; i < file->names->length; i++)
        if (faber_data_file_leaf(file, i)->imaginary)
            return true;
    return false;
}

static void write_file(DataFile *file, Output *output, char separator)
{
    if (has_complex_leaf(file)) {
        faber_problem_set(&file->problem,
                          "a table cannot hold complex numbers; save them as .npy or .npz, or "
                          "their parts as two columns");
    } else if (file->names->length == 0) {
        faber_problem_set(&file->problem, "a CSV file needs at least one column");
    } else if (faber_data_file_name(file, 0)->size == 0 && !faber_data_file_leaf(file, 0)->is_list_length) {
        write_matrix(output, faber_data_file_leaf(file, 0)->tensor, separator);
    } else {
        Sheet sheet = {output, separator, &faber_empty_table, &faber_empty_list, 0};
        write_columns(file, &sheet);
        for (int64_t i = 0; i < sheet.columns->length; i++)
            faber_release(((Column *)sheet.columns->data)[i].cells);
        faber_release(sheet.columns);
        faber_release(sheet.positions);
    }
}

void faber_csv_write(DataFile *file, Output *output)
{
    write_file(file, output, ',');
}

void faber_tsv_write(DataFile *file, Output *output)
{
    write_file(file, output, '\t');
}
