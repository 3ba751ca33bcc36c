/* csv.h: what the parts of the CSV and TSV format share.
 *
 * csv_scan.c cuts text into cells and finds the dialect; csv_number.c reads a cell; csv_matrix.c reads a file
 * as one tensor, and csv_columns.c by its header; csv_write.c writes. Positions are pointers into the
 * decoded text, and become line numbers only in a message. */
#ifndef FABER_FORMATS_CSV_H
#define FABER_FORMATS_CSV_H

#include "formats/format.h"

/* Rows looked at to find the dialect, the titles and the header. */
enum { CSV_SAMPLE_ROWS = 1000 };

/* What the file's numbers show about points and commas. */
typedef struct {
    bool are_known;
    bool decimal_commas, commas_group, points_group;
} Marks;

typedef struct {
    Problem *problem;
    const char *text;        /* the whole file */
    const char *first, *end; /* its rows; there is a NUL at `end` */
    char separator;
    char last_mark; /* the decimal mark to try first */
    Marks marks[2]; /* in bare and in quoted cells; sought only when a number is in doubt */
    /* Once a column has been asked for by name: */
    FaberList *headers, *folded_headers; /* of text */
    FaberList *cells;                    /* of pointers: where each starts, row by row */
    int64_t row_count;
} Csv;

typedef struct {
    const char *begin, *end; /* without quotes, or the spaces outside them */
    bool is_quoted;
    bool ends_row;
    bool is_malformed; /* its quote is not closed, or is followed by more */
} Cell;

typedef struct {
    const char *begin, *next;
    int64_t cells;   /* all of them */
    int64_t width;   /* up to the last that is not empty */
    int64_t filled;  /* those that are not empty */
    int64_t numbers; /* those that read as numbers */
} RowSummary;

/* Reads the cell at `*cursor`, and moves to the next, which may be on the next row. */
Cell faber_csv_next_cell(const Csv *csv, const char **cursor);
/* Summaries of the first rows that are not empty. */
FaberList *faber_csv_sample(const Csv *csv);
void faber_csv_find_dialect(Csv *csv);
/* Records "line L, column C: …", with columns counted from 0 here and from 1 there, and gives false. */
bool faber_csv_refuse(const Csv *csv, const char *position, int64_t column, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Fails if a cell is malformed, if its row ends before `width` cells, or if it is filled beyond them. */
bool faber_csv_check_cell(const Csv *csv, Cell cell, int64_t column, int64_t width);
/* Moves past rows whose cells are all empty, and says whether a row is left. */
bool faber_csv_skip_empty_rows(const Csv *csv, const char **cursor);

/* Whether a cell would read as a number under some decimal mark; if not, `value` is 0. */
bool faber_csv_value(Cell cell, double *value);
/* Reads a cell into element `index` of `tensor`. */
bool faber_csv_read_number(Csv *csv, Cell cell, int64_t column, FaberTensor *tensor, int64_t index);

FaberTensor *faber_csv_read_matrix(Csv *csv, const Request *request);

/* A path that names one cell: `3.price` in a list of records, or `price.3` in a record of lists. Gives the
 * column's name and the row, or NULL. */
FaberText *faber_csv_split_path(const FaberText *path, int64_t *row);
/* Whether a spreadsheet would take this text for a formula, or we for text that has been guarded. An
 * apostrophe is written before such text, and dropped when it is read. */
bool faber_csv_needs_guard(const char *begin, const char *end);

void faber_csv_write(DataFile *file, Output *output);
void faber_tsv_write(DataFile *file, Output *output);

#endif
