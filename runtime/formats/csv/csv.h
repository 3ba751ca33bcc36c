/* csv.h: what the parts of the CSV and TSV format share.
 *
 *     open.c      decodes the file, and passes on what is JSON
 *     scan.c      cuts text into cells and rows
 *     sample.c    says what kind of thing each cell of the first rows holds
 *     preamble.c  finds where a table of numbers starts
 *     matrix.c    reads that as one tensor
 *     header.c    finds the row that names a record's fields
 *     columns.c   reads a record's leaves from the cells below that
 *     number.c    reads a cell as a number
 *     describe.c  says what a table holds, for `faber inspect`
 *     write.c     writes
 *
 * They keep one rule: a row that could be data is never dropped, and a cell that is not missing never becomes
 * null or NaN. Positions are pointers into the decoded text, and become line numbers only in a message. */
#ifndef FABER_FORMATS_CSV_CSV_H
#define FABER_FORMATS_CSV_CSV_H

#include "formats/format.h"

/* Those that are tried, in the order that settles a tie. A space stands for any run of spaces and tabs. */
#define CSV_SEPARATORS "\t;, "

/* What the file's numbers show about points and commas. */
typedef struct {
    bool are_known;
    bool decimal_commas, decimal_points, commas_group, points_group;
    bool sure_commas;         /* some comma cannot be grouping */
    uint64_t integer_columns; /* a bit for each column, modulo 64, that has a number with no mark */
} Marks;

typedef struct {
    Problem *problem;
    const TableOptions *options;
    const char *text;        /* the whole file */
    const char *first, *end; /* what `skip` leaves of it; there is a NUL at `end` */
    const char *data;        /* the table's first row, once that is found */
    const char *sound;       /* if not NULL, a problem above this row may be with a line that is no row */
    char separator;
    bool is_separator_given;
    char last_mark; /* the decimal mark to try first */
    Marks marks[2]; /* in bare and in quoted cells; sought only when a number is in doubt */
    /* Once a record's field has been asked for: */
    FaberList *headers, *folded_headers; /* of text */
    FaberTable *names;                   /* that have been looked up among the headers */
    FaberList *named_columns;            /* of i64: what each of `names` gave */
    FaberList *cells;                    /* of pointers: where each starts, row by row */
    int64_t row_count;
} Csv;

typedef struct {
    const char *begin, *end; /* without quotes, or the spaces outside them */
    bool is_quoted;
    bool ends_row;
    bool is_malformed; /* its quote is not closed, or is followed by more */
} Cell;

/* scan.c */

/* Reads the cell at `*cursor`, and moves to the next, which may be on the next row. */
Cell faber_csv_next_cell(const Csv *csv, const char **cursor);
const char *faber_csv_next_line(const char *cursor);
/* Moves past blank lines and rows of only separators, and says whether anything is left. */
bool faber_csv_skip_empty_rows(const Csv *csv, const char **cursor);
/* The same, and past comments. */
bool faber_csv_seek_row(const Csv *csv, const char **cursor);
/* If the line is a comment, what follows its `#`; otherwise NULL. */
const char *faber_csv_comment(const char *line);
/* Records "line L, column C: …", with columns counted from 0 here and from 1 there, and gives false. */
bool faber_csv_refuse(const Csv *csv, const char *position, int64_t column, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Fails if a cell is malformed, if its row ends before `width` cells, or if it is filled beyond them. */
bool faber_csv_check_cell(const Csv *csv, Cell cell, int64_t column, int64_t width);

/* sample.c */

typedef enum {
    CELL_EMPTY,
    CELL_MISSING,     /* `NA`, `""` */
    CELL_PLACEHOLDER, /* stands where a number might: `-`, `?`, `None`, `#DIV/0!` */
    CELL_NUMBER,
    CELL_SPOILT,   /* a number with more around it, or an excuse for one: `12abc`, `<0.5`, a date, `error` */
    CELL_NUMBERED, /* words beside a number: `Channel 1`, but also `about 1.5` */
    CELL_WORDS,    /* anything else: a name, a unit, a title */
    CELL_KIND_COUNT
} CellKind;

typedef struct {
    const char *line, *next;
    const char *begin; /* of its cells, which in a comment follow the `#` */
    bool is_comment;
    bool follows_empty_row;
    CellKind first_kind; /* of its first cell that is not empty */
    int64_t cells;       /* all of them */
    int64_t width;       /* up to the last that is not empty */
    int64_t counts[CELL_KIND_COUNT];
} RowSummary;

/* The first rows that are not empty, and the comments among them. */
typedef struct {
    FaberList *list; /* to release */
    const RowSummary *rows;
    int64_t count;
} Sample;

/* Whether the cell holds no value. In a field of text, quotes make anything text. */
bool faber_csv_is_missing(Cell cell, bool is_text);
CellKind faber_csv_cell_kind(Cell cell);
RowSummary faber_csv_summarise(const Csv *csv, const char *line);
Sample faber_csv_sample(const Csv *csv);
/* The first row from `index` on that is no comment, or the sample's count. */
int64_t faber_csv_row_from(Sample sample, int64_t index);
/* The separator that makes the most of the sample into numbers. */
char faber_csv_likeliest_separator(Csv *csv);
/* Whether the options allow this separator. */
bool faber_csv_may_separate(const Csv *csv, char separator);

static inline int64_t faber_csv_text_count(const RowSummary *row)
{
    return row->counts[CELL_SPOILT] + row->counts[CELL_NUMBERED] + row->counts[CELL_WORDS];
}

static inline bool faber_csv_fits_under(const RowSummary *row, const RowSummary *header)
{
    return row->width <= header->width && row->cells >= header->width;
}

/* number.c */

/* Whether a cell would read as a number under some decimal mark. */
bool faber_csv_is_number(Cell cell);
/* Reads a cell as an `element` at `place`. */
bool faber_csv_read_number(Csv *csv, Cell cell, int64_t column, FaberElement element, void *place);

/* preamble.c */

/* Sets the separator and `data`, and gives the number of columns, or 0. `wanted_width` may be ANY_SIZE. */
int64_t faber_csv_find_matrix(Csv *csv, int64_t wanted_width);

/* matrix.c */

FaberTensor *faber_csv_read_matrix(Csv *csv, const Request *request);

/* header.c */

/* Sets the separator, the headers and `data`, for a record with these fields. */
bool faber_csv_find_header(Csv *csv, const FaberList *fields);
/* With no fields to go by: the first of the widest rows, or NULL. */
const RowSummary *faber_csv_likeliest_header(Sample sample);
/* A name as it is compared: without case, outer spaces or a leading `#`. */
FaberText *faber_csv_fold(const FaberText *name);
/* The cell's text, with U+FFFD for bytes that are not UTF-8. */
FaberText *faber_csv_text(Cell cell);

/* columns.c */

extern const Reader faber_csv_reader;

/* The file, with its header found and its cells located. */
Csv *faber_csv_table(DataFile *file);
Cell faber_csv_cell_at(const Csv *csv, int64_t row, int64_t column);
/* Whether a located cell is missing. */
bool faber_csv_lacks_value(const Csv *csv, Cell cell, bool is_text);

/* A path that names one cell: `3.price` in a list of records, or `price.3` in a record of lists. Gives the
 * column's name and the row, or NULL. */
FaberText *faber_csv_split_path(const FaberText *path, int64_t *row);

/* describe.c */

void faber_csv_describe(DataFile *file, FaberList **entries);

/* write.c */

/* Whether a spreadsheet would take this text for a formula, or we for text that has been guarded. An
 * apostrophe is written before such text, and dropped when it is read. */
bool faber_csv_needs_guard(const char *begin, const char *end);
void faber_csv_write(DataFile *file, Output *output);
void faber_tsv_write(DataFile *file, Output *output);

#endif
