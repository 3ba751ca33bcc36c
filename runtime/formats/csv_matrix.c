/* csv_matrix.c: a whole file as one tensor.
 *
 * Titles and a header are the rows above the numbers. A row that has some number in it and stands right above
 * the first sound row is damaged data, and is reported rather than skipped. */
#include "formats/csv.h"

#include <string.h>

/* The width that most rows with numbers have. The row above the first of them, a likely header, breaks a tie
 * and shows whether empty fields at the ends of rows are columns. */
static int64_t common_width(const RowSummary *rows, int64_t count, int64_t first)
{
    const RowSummary *above = first > 0 ? &rows[first - 1] : NULL;
    int64_t best = first;
    int64_t best_votes = 0;
    for (int64_t i = first; i < count && best_votes <= count - first + 1; i++) {
        int64_t votes = above && above->width == rows[i].width;
        for (int64_t j = first; j < count; j++)
            votes += rows[j].numbers > 0 && rows[j].width == rows[i].width ? 2 : 0;
        if (votes > best_votes || (votes == best_votes && rows[i].width > rows[best].width)) {
            best = i;
            best_votes = votes;
        }
    }
    if (above && above->width > rows[best].width && above->width <= rows[best].cells)
        return above->width;
    return rows[best].width;
}

/* In a file of one column, `12abc` has no neighbour to show that it was meant as a number. */
static bool looks_like_data(const Csv *csv, const RowSummary *row, int64_t width)
{
    const char *cursor = row->begin;
    Cell cell = faber_csv_next_cell(csv, &cursor);
    const char *start = cell.begin + (*cell.begin == '-');
    bool is_partial =
        *start >= '0' && *start <= '9' && !memchr(cell.begin, ' ', (size_t)(cell.end - cell.begin));
    return row->numbers > 0 || (width == 1 && is_partial);
}

static bool find_data(const Csv *csv, const char **start, int64_t *width)
{
    FaberList *sample = faber_csv_sample(csv);
    const RowSummary *rows = (const RowSummary *)sample->data;
    int64_t count = sample->length;
    int64_t first = 0;
    while (first < count && rows[first].numbers == 0)
        first++;
    if (first < count) {
        *width = common_width(rows, count, first);
        int64_t sound = first;
        while (sound < count && (rows[sound].numbers != *width || rows[sound].width != *width))
            sound++;
        first = sound < count ? sound : first;
        while (first > 0 && looks_like_data(csv, &rows[first - 1], *width))
            first--;
        *start = rows[first].begin;
    } else if (count > 0) {
        const RowSummary *last = &rows[count - 1];
        const char *cursor = last->begin;
        Cell cell = faber_csv_next_cell(csv, &cursor);
        faber_csv_refuse(csv, last->begin, 0, "expected a number, found `%s`, and no row before it has any",
                         faber_excerpt(cell.begin, cell.end - cell.begin).text);
    }
    faber_release(sample);
    return first < count || FAIL(csv->problem, "it holds no numbers");
}

/* No fewer than there are: each row but the last ends a line, and each number takes two bytes or more. */
static int64_t bound_elements(const Csv *csv, const char *start, int64_t width)
{
    int64_t lines = 1;
    for (const char *cursor = start; (cursor = strchr(cursor, '\n')); cursor++)
        lines++;
    for (const char *cursor = start; (cursor = strchr(cursor, '\r')); cursor++)
        lines += cursor[1] != '\n';
    int64_t by_size = (csv->end - start) / 2 + 2;
    return lines <= by_size / width ? lines * width : by_size;
}

/* Gives the number of rows, or -1. */
static int64_t read_rows(Csv *csv, const char *cursor, int64_t width, FaberTensor *tensor)
{
    int64_t rows = 0;
    for (; faber_csv_skip_empty_rows(csv, &cursor); rows++) {
        for (int64_t column = 0;; column++) {
            Cell cell = faber_csv_next_cell(csv, &cursor);
            bool is_inner = column + 1 < width && !cell.ends_row && !cell.is_malformed;
            if (column < width && !cell.is_malformed &&
                !faber_csv_read_number(csv, cell, column, tensor, rows * width + column))
                return -1;
            if (!is_inner && !faber_csv_check_cell(csv, cell, column, width))
                return -1;
            if (cell.ends_row)
                break;
        }
    }
    return rows;
}

FaberTensor *faber_csv_read_matrix(Csv *csv, const Request *request)
{
    const char *start = NULL;
    int64_t width = 1;
    if (!find_data(csv, &start, &width))
        return NULL;
    FaberTensor *tensor =
        faber_tensor_new(request->element, 1, (int64_t[]){bound_elements(csv, start, width)});
    int64_t rows = read_rows(csv, start, width, tensor);
    /* One row or one column is also a vector, and one cell a scalar. */
    int rank = 2;
    if (request->rank < 2 && (rows == 1 || width == 1))
        rank = request->rank == 0 && rows * width == 1 ? 0 : 1;
    int64_t shape[] = {rank == 2 ? rows : rows * width, width};
    if (rows >= 0 && faber_request_check_shape(request, rank, shape, csv->problem))
        return faber_tensor_view(tensor, 0, rank, shape);
    faber_release(tensor);
    return NULL;
}
