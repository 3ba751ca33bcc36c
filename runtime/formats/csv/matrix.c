/* matrix.c: a whole file as one tensor. */
#include "formats/csv/csv.h"

#include <inttypes.h>
#include <string.h>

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
    for (; faber_csv_seek_row(csv, &cursor); rows++) {
        for (int64_t column = 0;; column++) {
            Cell cell = faber_csv_next_cell(csv, &cursor);
            bool is_inner = column + 1 < width && !cell.ends_row && !cell.is_malformed;
            if (column < width && !cell.is_malformed &&
                !faber_csv_read_number(csv, cell, column, tensor->element,
                                       (char *)tensor->data + (rows * width + column) * tensor->element_size))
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
    int64_t width = faber_csv_find_matrix(csv, request->rank == 2 ? request->shape[1] : ANY_SIZE);
    if (width == 0)
        return NULL;
    FaberTensor *tensor =
        faber_tensor_new(request->element, 1, (int64_t[]){bound_elements(csv, csv->data, width)});
    int64_t rows = read_rows(csv, csv->data, width, tensor);
    /* One row or one column is also a vector, and one cell a scalar. */
    int rank = 2;
    if (request->rank < 2 && (rows == 1 || width == 1))
        rank = request->rank == 0 && rows * width == 1 ? 0 : 1;
    int64_t shape[] = {rank == 2 ? rows : rows * width, width};
    if (rows > 1 && request->rank == 1 && width == 2 && csv->separator == ',')
        faber_problem_set(csv->problem,
                          "expected one row or one column, found the shape [%" PRId64 ", 2]; if the commas "
                          "are decimal marks, give `decimal = \",\"` in `io.Options`",
                          rows);
    else if (rows >= 0 && faber_request_check_shape(request, rank, shape, csv->problem))
        return faber_tensor_view(tensor, 0, rank, shape);
    faber_release(tensor);
    return NULL;
}
