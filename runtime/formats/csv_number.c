/* csv_number.c: one cell as a number.
 *
 * The decimal mark is a point or a comma, and thousands may be grouped by the other, an apostrophe or a
 * no-break space. Where one mark could be either (`1,234`), the rest of the file decides, and a cell that it
 * leaves in doubt is refused. */
#include "formats/convert.h"
#include "formats/csv.h"
#include "text/decimal.h"
#include "text/utf8.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { GROUP_SIZE = 3, FULL_WIDTH_OFFSET = 0xfee0 };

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
    if (cell.end - cell.begin >= DECIMAL_CAPACITY)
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
    number->mark = strchr(number->begin, ',') ? ',' : '.';
    return faber_decimal_read_float(number->begin, number->end, number->mark, precision, &number->value);
}

static bool read_cell(Cell cell, char likely_mark, FaberElement precision, Number *number)
{
    number->begin = cell.begin;
    number->end = cell.end;
    number->mark = likely_mark;
    number->grouping = 0;
    return faber_decimal_read_float(cell.begin, cell.end, likely_mark, precision, &number->value) ||
           read_unusual(cell, precision, false, number);
}

bool faber_csv_value(Cell cell, double *value)
{
    Number number;
    bool is_number = read_cell(cell, '.', FABER_F64, &number);
    *value = is_number ? number.value : 0;
    return is_number;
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

/* With `;` any comma is a decimal mark; elsewhere, only one that cannot be grouping shows that. A file that
 * leaves its numbers bare keeps text in quotes, so only cells that are quoted alike have a say. */
static const Marks *marks_in_use(Csv *csv, bool is_quoted)
{
    Marks *marks = &csv->marks[is_quoted];
    if (marks->are_known)
        return marks;
    marks->are_known = true;
    for (const char *cursor = csv->first; cursor < csv->end;) {
        Cell cell = faber_csv_next_cell(csv, &cursor);
        Number number;
        if (cell.is_quoted != is_quoted || !read_cell(cell, '.', FABER_F64, &number))
            continue;
        marks->commas_group |= number.grouping == ',';
        marks->points_group |= number.grouping == '.';
        marks->decimal_commas |= number.mark == ',' && (csv->separator == ';' || !could_be_grouped(&number));
    }
    return marks;
}

/* Reads a number such as `1,234` again if the file shows that its mark groups. False if it is in doubt. */
static bool settle_mark(Csv *csv, Cell cell, FaberElement precision, Number *number)
{
    if (!could_be_grouped(number) || (csv->separator == ',' && !cell.is_quoted))
        return true;
    const Marks *marks = marks_in_use(csv, cell.is_quoted);
    bool is_comma = number->mark == ',';
    if (is_comma ? marks->commas_group : marks->points_group)
        return !(is_comma && marks->decimal_commas) && read_unusual(cell, precision, true, number);
    return marks->decimal_commas == is_comma;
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

bool faber_csv_read_number(Csv *csv, Cell cell, int64_t column, FaberTensor *tensor, int64_t index)
{
    FaberElement element = tensor->element;
    Number number;
    FaberElement precision = element == FABER_F32 ? FABER_F32 : FABER_F64;
    bool is_number = read_cell(cell, csv->last_mark, precision, &number);
    if (is_number && number.mark != csv->last_mark &&
        memchr(cell.begin, number.mark, (size_t)(cell.end - cell.begin)))
        csv->last_mark = number.mark;
    bool is_clear = is_number && settle_mark(csv, cell, precision, &number);
    if (is_clear && store(&number, element, (char *)tensor->data + index * tensor->element_size))
        return true;
    Excerpt found = faber_excerpt(cell.begin, cell.end - cell.begin);
    if (cell.begin == cell.end)
        return faber_csv_refuse(csv, cell.begin, column, "expected a number, found an empty field");
    if (!is_number)
        return faber_csv_refuse(csv, cell.begin, column, "expected a number, found `%s`", found.text);
    if (!is_clear)
        return faber_csv_refuse(
            csv, cell.begin, column,
            "`%s` is ambiguous: `%c` may be a decimal mark or group thousands; save the file "
            "with one decimal mark and no grouping",
            found.text, number.mark);
    return faber_csv_refuse(csv, cell.begin, column, "expected %s, found `%s`, which it cannot hold",
                            faber_element_name(element), found.text);
}
