/* describe.c: a table's columns and their types, when no program says what to look for. */
#include "formats/csv/csv.h"
#include "text/utf8.h"

#include <stdio.h>
#include <string.h>

/* Any number of so many digits fits an i64. */
enum { LONGEST_INTEGER = 18 };

/* For each column of the sample, an i64: its numbers less its cells of text. */
static FaberList *count_numbers(const Csv *csv, Sample sample, const RowSummary *header)
{
    FaberList *balances = faber_list_filled(header->width, &(int64_t){0}, sizeof(int64_t), false);
    for (int64_t i = header - sample.rows + 1; (i = faber_csv_row_from(sample, i)) < sample.count; i++) {
        const char *cursor = sample.rows[i].begin;
        for (int64_t column = 0; column < header->width && column < sample.rows[i].width; column++) {
            CellKind kind = faber_csv_cell_kind(faber_csv_next_cell(csv, &cursor));
            ((int64_t *)balances->data)[column] += kind == CELL_NUMBER ? 1 : -(kind > CELL_NUMBER);
        }
    }
    return balances;
}

/* Asks for a field under each name of the header, as a program would. */
static void expect_header(DataFile *file, const Csv *csv, Sample sample, const RowSummary *header)
{
    FaberList *balances = count_numbers(csv, sample, header);
    const char *cursor = header->begin;
    for (int64_t column = 0; column < header->width; column++) {
        Field field = {faber_csv_text(faber_csv_next_cell(csv, &cursor)),
                       ((int64_t *)balances->data)[column] >= 0 ? LEAF_NUMBER : LEAF_TEXT};
        if (field.name->size > 0)
            file->fields = faber_list_append(file->fields, &field, sizeof field, false);
        else
            faber_release(field.name);
    }
    faber_release(balances);
}

static bool is_spelt_with(Cell cell, const char *letters)
{
    for (const char *cursor = cell.begin; cursor < cell.end; cursor++)
        if (!strchr(letters, *cursor))
            return false;
    return true;
}

static void type_column(Csv *csv, int64_t column, FaberEntry *entry)
{
    bool is_number = true, is_integer = true, is_bool = true, is_utf8 = true;
    int64_t missing_numbers = 0, missing_texts = 0;
    for (int64_t row = 0; row < csv->row_count; row++) {
        Cell cell = faber_csv_cell_at(csv, row, column);
        is_utf8 &= faber_utf8_valid_size(cell.begin, cell.end - cell.begin) == cell.end - cell.begin;
        missing_texts += faber_csv_lacks_value(csv, cell, true);
        if (faber_csv_lacks_value(csv, cell, false)) {
            missing_numbers++;
            continue;
        }
        is_number &= faber_csv_is_number(cell);
        is_integer &= cell.end - cell.begin <= LONGEST_INTEGER && is_spelt_with(cell, "+-0123456789");
        is_bool &= is_spelt_with(cell, "truefalsTRUEFALS");
    }
    bool is_blank = missing_numbers == csv->row_count;
    entry->is_nullable = (is_number ? missing_numbers : missing_texts) > 0;
    if (is_number)
        entry->element = is_blank || !(is_integer || is_bool) ? "f64" : is_bool ? "bool" : "i64";
    else if (is_utf8)
        entry->element = "string";
    else
        snprintf(entry->stored, sizeof entry->stored, "text that is not UTF-8");
}

/* A mark that could be decimal or group thousands is a problem here, as it is for a program. */
static void check_floats(Csv *csv, int64_t column)
{
    for (int64_t row = 0; row < csv->row_count && !csv->problem->cause[0]; row++) {
        Cell cell = faber_csv_cell_at(csv, row, column);
        if (!faber_csv_lacks_value(csv, cell, false))
            faber_csv_read_number(csv, cell, column, FABER_F64, &(double){0});
    }
}

static void describe_columns(Csv *csv, FaberList **entries)
{
    FaberText *const *headers = (FaberText *const *)csv->headers->data;
    for (int64_t column = 0; column < csv->headers->length && !csv->problem->cause[0]; column++) {
        FaberEntry entry = {.name = headers[column], .is_column = true, .rank = 1, .shape = {csv->row_count}};
        type_column(csv, column, &entry);
        if (entry.element && *entry.element == 'f')
            check_floats(csv, column);
        faber_entry_add(entries, &entry);
    }
}

static void describe_matrix(Csv *csv, FaberList **entries)
{
    Request request = {&faber_empty_text, FABER_F64, 2, (int64_t[]){ANY_SIZE, ANY_SIZE}, NULL};
    FaberTensor *matrix = faber_csv_read_matrix(csv, &request);
    if (matrix)
        faber_entry_add(entries, &(FaberEntry){.name = &faber_empty_text,
                                               .element = "f64",
                                               .rank = 2,
                                               .shape = {matrix->shape[0], matrix->shape[1]}});
    faber_release(matrix);
}

/* How many rows the sample's likeliest header has that fit under it, itself included. 0 if it is one cell. */
static int64_t count_fitting_rows(const Csv *csv)
{
    Sample sample = faber_csv_sample(csv);
    const RowSummary *header = faber_csv_likeliest_header(sample);
    int64_t count = 0;
    for (const RowSummary *row = header; header && header->width > 1 && row < sample.rows + sample.count;
         row++)
        count += !row->is_comment && faber_csv_fits_under(row, header);
    faber_release(sample.list);
    return count;
}

/* Spaces split any prose, so they count only if nothing else does. */
static char choose_separator(Csv *csv)
{
    char best = 0;
    int64_t most = 0;
    for (const char *each = CSV_SEPARATORS; !csv->is_separator_given && *each != ' '; each++) {
        csv->separator = *each;
        int64_t count = count_fitting_rows(csv);
        if (count > most) {
            best = *each;
            most = count;
        }
    }
    if (!best)
        best = faber_csv_likeliest_separator(csv);
    return best;
}

void faber_csv_describe(DataFile *file, FaberList **entries)
{
    Csv *csv = faber_foreign_context(file->state);
    Csv trial = *csv;
    trial.separator = choose_separator(&trial);
    Sample sample = faber_csv_sample(&trial);
    const RowSummary *header = faber_csv_likeliest_header(sample);
    if (header && header->counts[CELL_WORDS] + header->counts[CELL_NUMBERED] > 0)
        expect_header(file, &trial, sample, header);
    faber_release(sample.list);
    if (file->fields->length > 0)
        describe_columns(faber_csv_table(file), entries);
    else
        describe_matrix(csv, entries);
}
