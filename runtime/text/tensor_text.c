#include "text/tensor_text.h"

#include "text/decimal.h"
#include "text/utf8.h"

#include <string.h>

/* NumPy's limits: the most elements that are shown whole, and how many stay at each end of an axis. */
enum { MOST_SHOWN = 1000, EDGE = 3 };

typedef struct {
    const char *bytes;
    int64_t size;
} Cell;

/* The characters of a cell up to the end of a number's whole part, and the rest. A word is all `left`. */
typedef struct {
    int32_t left, right;
} Width;

typedef struct {
    const FaberTensor *tensor; /* or else `cells` */
    const FaberList *cells;
    const FaberText *yes, *no;
    bool is_positional;
    char digits[DECIMAL_CAPACITY];

    int rank;
    const int64_t *shape;
    int64_t count;
    FaberText *text;

    /* For a terminal. */
    int64_t columns;
    int64_t edge;            /* 0 if nothing is left out */
    Width *widths;           /* for each place in a row */
    int64_t places_per_line; /* a longer row is wrapped */
} Printer;

/* It lasts until the next. */
static Cell cell_at(Printer *printer, int64_t index)
{
    const FaberTensor *tensor = printer->tensor;
    if (tensor && tensor->element != FABER_BOOL)
        return (Cell){printer->digits, faber_decimal_write_as(printer->digits, tensor->element, tensor->data,
                                                              index, printer->is_positional)};
    const FaberText *text = !tensor ? ((FaberText **)printer->cells->data)[index]
                            : ((const uint8_t *)tensor->data)[index] ? printer->yes
                                                                     : printer->no;
    return (Cell){text->bytes, text->size};
}

static void put_cell(Printer *printer, Cell cell)
{
    printer->text = faber_text_append_utf8(printer->text, cell.bytes, cell.size);
}

static void put(Printer *printer, const char *text)
{
    put_cell(printer, (Cell){text, (int64_t)strlen(text)});
}

/* `block` counts the blocks of the axes before `axis`, in row-major order. */
static void put_on_one_line(Printer *printer, int axis, int64_t block)
{
    if (axis == printer->rank) {
        put_cell(printer, cell_at(printer, block));
        return;
    }
    put(printer, "[");
    for (int64_t i = 0; i < printer->shape[axis]; i++) {
        put(printer, i ? ", " : "");
        put_on_one_line(printer, axis + 1, block * printer->shape[axis] + i);
    }
    put(printer, "]");
}

static bool is_cut(const Printer *printer, int axis)
{
    return printer->edge && printer->shape[axis] > 2 * printer->edge;
}

/* How many places an axis takes: one for each position that is shown, and one for the "…". */
static int64_t place_count(const Printer *printer, int axis)
{
    return is_cut(printer, axis) ? 2 * printer->edge + 1 : printer->shape[axis];
}

/* The block or element at a place, or -1 for the "…". */
static int64_t block_at(const Printer *printer, int axis, int64_t outer, int64_t place)
{
    int64_t size = printer->shape[axis];
    if (!is_cut(printer, axis) || place < printer->edge)
        return outer * size + place;
    return place == printer->edge ? -1 : (outer + 1) * size - (place_count(printer, axis) - place);
}

static Cell cell_or_gap(Printer *printer, int64_t index)
{
    return index < 0 ? (Cell){"…", sizeof "…" - 1} : cell_at(printer, index);
}

/* A tensor with many axes keeps fewer positions of each. */
static void choose_edge(Printer *printer)
{
    if (printer->count <= MOST_SHOWN)
        return;
    for (printer->edge = EDGE; printer->edge > 1; printer->edge--) {
        int64_t shown = 1;
        for (int axis = 0; axis < printer->rank; axis++)
            shown *= is_cut(printer, axis) ? 2 * printer->edge : printer->shape[axis];
        if (shown <= MOST_SHOWN)
            return;
    }
}

static Width width_of(Cell cell)
{
    int32_t whole = cell.size > 0 && cell.bytes[0] == '-';
    int32_t sign = whole;
    while (whole < cell.size && cell.bytes[whole] >= '0' && cell.bytes[whole] <= '9')
        whole++;
    int32_t length = (int32_t)faber_utf8_length(cell.bytes, cell.size);
    return whole > sign ? (Width){whole, length - whole} : (Width){length, 0};
}

static Width wider(Width a, Width b)
{
    return (Width){a.left > b.left ? a.left : b.left, a.right > b.right ? a.right : b.right};
}

static void measure(Printer *printer, int axis, int64_t outer)
{
    for (int64_t place = 0; place < place_count(printer, axis); place++) {
        int64_t block = block_at(printer, axis, outer, place);
        if (axis == printer->rank - 1)
            printer->widths[place] = wider(printer->widths[place], width_of(cell_or_gap(printer, block)));
        else if (block >= 0)
            measure(printer, axis + 1, block);
    }
}

/* If a row is too long for a line, all places get one width, so that its lines are aligned too. */
static void choose_wrapping(Printer *printer)
{
    int64_t places = place_count(printer, printer->rank - 1);
    int64_t room = printer->columns - (2 * printer->rank - 1);
    Width widest = {0};
    int64_t needed = 0;
    for (int64_t place = 0; place < places; place++) {
        widest = wider(widest, printer->widths[place]);
        needed += printer->widths[place].left + printer->widths[place].right + 2;
    }
    printer->places_per_line = places;
    if (needed <= room)
        return;
    for (int64_t place = 0; place < places; place++)
        printer->widths[place] = widest;
    int64_t fitting = room / (widest.left + widest.right + 2);
    printer->places_per_line = fitting > 1 ? fitting : 1;
}

static void put_spaces(Printer *printer, int64_t count)
{
    for (; count > 0; count--)
        put(printer, " ");
}

static void put_row(Printer *printer, int64_t row)
{
    int axis = printer->rank - 1;
    int64_t places = place_count(printer, axis);
    for (int64_t place = 0; place < places; place++) {
        Cell cell = cell_or_gap(printer, block_at(printer, axis, row, place));
        Width own = width_of(cell);
        put_spaces(printer, printer->widths[place].left - own.left);
        put_cell(printer, cell);
        int64_t padding = printer->widths[place].right - own.right;
        if (place == places - 1) {
            put_spaces(printer, padding);
        } else if ((place + 1) % printer->places_per_line) {
            put(printer, ", ");
            put_spaces(printer, padding);
        } else {
            put(printer, ",\n");
            put_spaces(printer, printer->rank);
        }
    }
}

static void put_aligned(Printer *printer, int axis, int64_t outer)
{
    put(printer, "[");
    if (axis == printer->rank - 1)
        put_row(printer, outer);
    for (int64_t place = 0; axis < printer->rank - 1 && place < place_count(printer, axis); place++) {
        if (place) {
            put(printer, axis < printer->rank - 2 ? ",\n\n" : ",\n");
            put_spaces(printer, axis + 1);
        }
        int64_t block = block_at(printer, axis, outer, place);
        if (block < 0)
            put(printer, "…");
        else
            put_aligned(printer, axis + 1, block);
    }
    put(printer, "]");
}

static void put_for_terminal(Printer *printer, bool starts_line)
{
    Width widths[MOST_SHOWN] = {0};
    printer->widths = widths;
    choose_edge(printer);
    measure(printer, 0, 0);
    choose_wrapping(printer);
    int last = printer->rank - 1;
    bool is_one_line =
        printer->count == printer->shape[last] && printer->places_per_line >= place_count(printer, last);
    put(printer, is_one_line || starts_line ? "" : "\n");
    put_aligned(printer, 0, 0);
    if (printer->edge) {
        put(printer, " of shape ");
        put(printer, faber_shape_text(printer->rank, printer->shape).text);
    }
    printer->widths = NULL;
}

static FaberText *text_of(Printer *printer, bool starts_line)
{
    printer->text = &faber_empty_text;
    if (printer->count == 0)
        put(printer, "[]");
    else if (printer->columns)
        put_for_terminal(printer, starts_line);
    else
        put_on_one_line(printer, 0, 0);
    return printer->text;
}

FaberText *faber_text_from_tensor(const FaberTensor *tensor, const FaberText *yes, const FaberText *no,
                                  bool is_positional, int64_t columns, bool starts_line)
{
    Printer printer = {.tensor = tensor,
                       .yes = yes,
                       .no = no,
                       .is_positional = is_positional,
                       .rank = tensor->rank,
                       .shape = tensor->shape,
                       .count = tensor->count,
                       .columns = columns};
    return text_of(&printer, starts_line);
}

FaberText *faber_text_from_cells(const FaberList *cells, const FaberList *shape, int64_t columns,
                                 bool starts_line)
{
    Printer printer = {.cells = cells,
                       .rank = (int)shape->length,
                       .shape = (const int64_t *)shape->data,
                       .count = cells->length,
                       .columns = columns};
    return text_of(&printer, starts_line);
}
