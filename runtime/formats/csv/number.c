/* number.c: one cell as a number.
 *
 * The decimal mark is a point or a comma, and thousands may be grouped by the other, an apostrophe or a
 * no-break space. Where one mark could be either (`1,234`), the `decimal` option or else the rest of the
 * file decides, and a cell that is left in doubt is refused. */
#include "formats/convert.h"
#include "formats/csv/csv.h"
#include "text/decimal.h"
#include "text/utf8.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { GROUP_SIZE = 3, COLUMN_BITS = 64, FULL_WIDTH_OFFSET = 0xfee0 };

typedef struct {
    const char *begin, *end; /* in the file, or in `plain` */
    char mark;
    char grouping; /* what stood between the thousands, or 0 */
    double value;
    char plain[DECIMAL_CAPACITY];
} Number;

static const struct {
    const char *word, *digit;
} truth_words[] = {{"true", "1"}, {"false", "0"}, {"verum", "1"}, {"falsum", "0"}};

static FaberElement precision_of(FaberElement element)
{
    return element == FABER_F32 ? FABER_F32 : FABER_F64;
}

/* What a character stands for in a number, or '?'. */
static char to_ascii(int32_t c)
{
    switch (c) {
    case 0x2212: return '-';
    case 0xa0:
    case 0x2009:
    case 0x2019:
    case 0x202f: return '\'';
    default: return (char)(c < 0x7f ? c : c > 0xff00 && c < 0xff5f ? c - FULL_WIDTH_OFFSET : '?');
    }
}

static bool copy_as_ascii(Cell cell, char *plain)
{
    while (cell.begin < cell.end && *cell.begin == ' ')
        cell.begin++;
    while (cell.begin < cell.end && cell.end[-1] == ' ')
        cell.end--;
    int64_t size = cell.end - cell.begin;
    if (size >= DECIMAL_CAPACITY || faber_utf8_valid_size(cell.begin, size) < size)
        return false;
    while (cell.begin < cell.end)
        *plain++ =
            *cell.begin > 0 && *cell.begin < 0x7f ? *cell.begin++ : to_ascii(faber_utf8_next(&cell.begin));
    *plain = '\0';
    return true;
}

/* Closes up the groups if the number has some, and more than a lone mark shows that they are groups. */
static void remove_grouping(Number *number, bool lone_mark_groups)
{
    const char *digits = "0123456789";
    char *first = number->plain + strspn(number->plain, "+-");
    char *gap = first + strspn(first, digits);
    char grouping = *gap;
    if (gap == first || gap - first > GROUP_SIZE || *first == '0' || !grouping || !strchr(".,'", grouping))
        return;
    char *rest = gap;
    while (*rest == grouping && strspn(rest + 1, digits) == GROUP_SIZE)
        rest += 1 + GROUP_SIZE;
    bool is_lone = rest == gap + 1 + GROUP_SIZE && !*rest && grouping != '\'';
    if (rest == gap || *rest == grouping || (*rest && !strchr(".,", *rest)) || (is_lone && !lone_mark_groups))
        return;
    number->grouping = grouping;
    for (const char *from = gap; (*gap = *from); from++)
        gap += from >= rest || *from != grouping;
}

static bool read_unusual(Cell cell, FaberElement precision, bool lone_mark_groups, Number *number)
{
    if (!copy_as_ascii(cell, number->plain))
        return false;
    remove_grouping(number, lone_mark_groups);
    number->begin = number->plain;
    for (size_t i = 0; i < sizeof truth_words / sizeof *truth_words && number->plain[0] > '9'; i++)
        if (strcasecmp(number->plain, truth_words[i].word) == 0)
            number->begin = truth_words[i].digit;
    number->end = number->begin + strlen(number->begin);
    char *comma = strchr(number->plain, ',');
    number->mark = comma ? ',' : '.';
    if (comma)
        *comma = '.';
    bool is_number = faber_decimal_read_float(number->begin, number->end, precision, &number->value);
    if (comma)
        *comma = ',';
    return is_number;
}

/* Most cells are a few digits. An f64 holds those and their power of ten exactly, so one division rounds
 * correctly (Clinger, "How to read floating point numbers accurately", 1990). With strtod alone, cells of
 * seven digits are read at 78 MB/s, and with this at 174. */
static bool read_short(Cell cell, char mark, FaberElement precision, double *value)
{
    static const double powers_of_ten[DBL_DIG + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const uint64_t below_f32 = ((uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG)) - 1;
    bool is_negative = *cell.begin == '-';
    const char *cursor = cell.begin + is_negative;
    if (cursor >= cell.end || cell.end - cursor > DBL_DIG || *cursor == mark)
        return false;
    const char *fraction = NULL;
    int64_t digits = 0;
    for (; cursor < cell.end; cursor++) {
        if (*cursor >= '0' && *cursor <= '9')
            digits = digits * 10 + (*cursor - '0');
        else if (*cursor == mark && !fraction)
            fraction = cursor + 1;
        else
            return false;
    }
    *value = (double)digits / powers_of_ten[fraction ? cell.end - fraction : 0] * (1 - 2 * is_negative);
    /* Rounding again to an f32 can go wrong only from half way between two. */
    uint64_t bits = 0;
    memcpy(&bits, value, sizeof bits);
    return precision != FABER_F32 || (bits & below_f32) != below_f32 / 2 + 1;
}

static bool read_cell(Cell cell, char likely_mark, FaberElement precision, Number *number)
{
    number->begin = cell.begin;
    number->end = cell.end;
    number->mark = likely_mark;
    number->grouping = 0;
    return read_short(cell, likely_mark, precision, &number->value) ||
           (likely_mark == '.' &&
            faber_decimal_read_float(cell.begin, cell.end, precision, &number->value)) ||
           read_unusual(cell, precision, false, number);
}

bool faber_csv_is_number(Cell cell)
{
    Number number;
    return read_cell(cell, '.', FABER_F64, &number);
}

static bool has_mark(const Number *number)
{
    return memchr(number->begin, number->mark, (size_t)(number->end - number->begin)) != NULL;
}

/* One to three digits that do not start with 0, the mark, and three digits. */
static bool could_be_grouped(const Number *number)
{
    const char *begin = number->begin + (*number->begin == '-' || *number->begin == '+');
    int64_t whole = number->end - begin - GROUP_SIZE - 1;
    if (number->grouping || whole < 1 || whole > GROUP_SIZE || begin[whole] != number->mark || *begin == '0')
        return false;
    for (int i = 1; i <= GROUP_SIZE; i++)
        if (number->end[-i] < '0' || number->end[-i] > '9')
            return false;
    return true;
}

/* With `;` any comma is taken for a decimal mark; elsewhere, only one that cannot be grouping shows that. */
static void take_evidence(const Csv *csv, const Number *number, int column, Marks *marks)
{
    marks->commas_group |= number->grouping == ',';
    marks->points_group |= number->grouping == '.';
    bool is_sure = !could_be_grouped(number);
    if (is_sure && !has_mark(number)) {
        marks->integer_columns |= (uint64_t)(number->end[-1] <= '9') << column;
    } else if (number->mark == ',') {
        marks->sure_commas |= is_sure;
        marks->decimal_commas |= is_sure || csv->separator == ';';
    } else {
        marks->decimal_points |= is_sure;
    }
}

/* A quick look, which spares most files a second reading. */
static bool has_only_lone_points(const Csv *csv)
{
    if (strchr(csv->data, ','))
        return false;
    int found = 0;
    for (const char *cursor = csv->data; csv->end - cursor > GROUP_SIZE; cursor++)
        found |=
            (cursor[0] == '.') & (cursor[GROUP_SIZE + 1] == '.') & (cursor[2] >= '0') & (cursor[3] >= '0');
    return !found;
}

/* A file that leaves its numbers bare keeps text in quotes, so only cells that are quoted alike have a say.
 */
static const Marks *marks_in_use(Csv *csv, bool is_quoted)
{
    Marks *marks = &csv->marks[is_quoted];
    if (marks->are_known)
        return marks;
    marks->are_known = true;
    if (csv->separator != ';' && has_only_lone_points(csv))
        return marks;
    for (const char *cursor = csv->data; faber_csv_seek_row(csv, &cursor);) {
        Cell cell = {0};
        for (int column = 0; !cell.ends_row; column = (column + 1) % COLUMN_BITS) {
            cell = faber_csv_next_cell(csv, &cursor);
            Number number;
            if (cell.is_quoted == is_quoted && read_cell(cell, csv->last_mark, FABER_F64, &number))
                take_evidence(csv, &number, column, marks);
        }
    }
    return marks;
}

/* Where `;` separates, commas are the usual decimal mark. So a point is one only if some cell shows that, or
 * if its column is written to three places throughout, and is not meant to be whole. */
static bool is_point_in_doubt(const Csv *csv, const Marks *marks, int64_t column, FaberElement element)
{
    return csv->separator == ';' && !marks->decimal_points &&
           (!faber_element_is_float(element) || marks->integer_columns >> (column % COLUMN_BITS) & 1);
}

/* Reads a number such as `1,234` again if the file shows that its mark groups. False if it is in doubt. */
static bool settle_mark(Csv *csv, Cell cell, int64_t column, FaberElement element, Number *number)
{
    if (!could_be_grouped(number) || (csv->separator == ',' && !cell.is_quoted))
        return true;
    bool is_comma = number->mark == ',';
    const Marks *marks = marks_in_use(csv, cell.is_quoted);
    if (is_comma ? marks->commas_group : marks->points_group)
        return !(is_comma && marks->decimal_commas) &&
               read_unusual(cell, precision_of(element), true, number);
    if (is_comma)
        return marks->decimal_commas && !(marks->decimal_points && !marks->sure_commas);
    return !marks->decimal_commas && !is_point_in_doubt(csv, marks, column, element);
}

/* With the `decimal` option, the other mark can only group. */
static bool obey_mark(char decimal, Cell cell, FaberElement element, Number *number)
{
    if (number->mark == decimal || !has_mark(number))
        return number->grouping != decimal;
    return could_be_grouped(number) && read_unusual(cell, precision_of(element), true, number);
}

/* `3.0` and `3e2` are integers too, as far as an f64 can vouch for that. */
static bool store_integer(const Number *number, FaberElement element, void *place)
{
    const char *end = number->end;
    const char *mark = memchr(number->begin, number->mark, (size_t)(end - number->begin));
    while (mark && end > mark && (end[-1] == '0' || end - 1 == mark))
        end--;
    bool negative = false;
    uint64_t magnitude = 0;
    if (!faber_decimal_read_integer(number->begin, end, 10, &negative, &magnitude))
        return fabs(number->value) < 0x1p53 && faber_convert(place, element, &number->value, FABER_F64, 1);
    if (!negative)
        return faber_convert(place, element, &magnitude, FABER_U64, 1);
    uint64_t negated = -magnitude;
    return magnitude <= (uint64_t)INT64_MAX + 1 && faber_convert(place, element, &negated, FABER_I64, 1);
}

static bool store(const Number *number, FaberElement element, void *place)
{
    /* The words for infinity end in a letter, and digits that overflowed do not. */
    if (isinf(number->value) && number->end[-1] <= '9')
        return false;
    if (element == FABER_F32)
        *(float *)place = (float)number->value;
    else if (element == FABER_F64)
        *(double *)place = number->value;
    else if (faber_element_is_float(element))
        return faber_convert(place, element, &number->value, FABER_F64, 1);
    else
        return store_integer(number, element, place);
    return true;
}

bool faber_csv_read_number(Csv *csv, Cell cell, int64_t column, FaberElement element, void *place)
{
    Number number;
    char decimal = csv->options->decimal;
    bool is_number = read_cell(cell, csv->last_mark, precision_of(element), &number);
    if (is_number && !decimal && number.mark != csv->last_mark && has_mark(&number))
        csv->last_mark = number.mark;
    bool is_clear = is_number && (decimal ? obey_mark(decimal, cell, element, &number)
                                          : settle_mark(csv, cell, column, element, &number));
    if (is_clear && store(&number, element, place))
        return true;
    Excerpt found = faber_excerpt(cell.begin, cell.end - cell.begin);
    if (cell.begin == cell.end)
        return faber_csv_refuse(csv, cell.begin, column, "expected a number, found an empty field");
    if (!is_number)
        return faber_csv_refuse(csv, cell.begin, column, "expected a number, found `%s`%s", found.text,
                                faber_csv_is_missing(cell, false) ? ", which only a nullable field can hold"
                                                                  : "");
    if (!is_clear && decimal)
        return faber_csv_refuse(csv, cell.begin, column,
                                "expected a number with the decimal mark `%c`, found `%s`", decimal,
                                found.text);
    if (!is_clear)
        return faber_csv_refuse(
            csv, cell.begin, column,
            "`%s` is ambiguous: `%c` may be a decimal mark or group thousands; give `decimal = \".\"` or "
            "`decimal = \",\"` in `io.Options`",
            found.text, number.mark);
    return faber_csv_refuse(csv, cell.begin, column, "expected %s, found `%s`, which it cannot hold",
                            faber_element_name(element), found.text);
}
