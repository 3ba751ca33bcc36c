/* csv_number.c: one cell as a number.
 *
 * The decimal mark is a point or a comma. Where it could as well group thousands (`1,234`, `1.234`), the rest
 * of the file decides, and a cell that it leaves in doubt is refused. */
#include "formats/convert.h"
#include "formats/csv.h"
#include "values/decimal.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define MINUS_SIGN "\u2212"

typedef struct {
    const char *begin, *end;
    bool is_negated; /* by a typographic minus before `begin` */
    char mark;
    double value;
} Number;

static const struct {
    const char *word;
    bool value;
} truth_words[] = {{"true", true}, {"false", false}, {"verum", true}, {"falsum", false}};

static bool read_unusual(Number *number, FaberElement precision)
{
    while (number->begin < number->end && *number->begin == ' ')
        number->begin++;
    while (number->begin < number->end && number->end[-1] == ' ')
        number->end--;
    size_t size = (size_t)(number->end - number->begin);
    for (size_t i = 0; i < sizeof truth_words / sizeof *truth_words; i++) {
        if (size == strlen(truth_words[i].word) &&
            strncasecmp(number->begin, truth_words[i].word, size) == 0) {
            number->value = truth_words[i].value;
            return true;
        }
    }
    size_t minus = strlen(MINUS_SIGN);
    number->is_negated =
        size > minus && memcmp(number->begin, MINUS_SIGN, minus) == 0 && !strchr("+-", number->begin[minus]);
    number->begin += number->is_negated ? minus : 0;
    number->mark = memchr(number->begin, ',', (size_t)(number->end - number->begin)) ? ',' : '.';
    if (!faber_decimal_read_float(number->begin, number->end, number->mark, precision, &number->value))
        return false;
    number->value = number->is_negated ? -number->value : number->value;
    return true;
}

static bool read_cell(Cell cell, FaberElement precision, Number *number)
{
    *number = (Number){cell.begin, cell.end, false, '.', 0};
    return faber_decimal_read_float(cell.begin, cell.end, '.', precision, &number->value) ||
           read_unusual(number, precision);
}

bool faber_csv_is_number(Cell cell)
{
    Number number;
    return read_cell(cell, FABER_F64, &number);
}

/* One to three digits that do not start with 0, the mark, and three digits. */
static bool could_be_grouped(const Number *number)
{
    const char *begin = number->begin + (*number->begin == '-' || *number->begin == '+');
    int64_t size = number->end - begin;
    if (size < 5 || size > 7 || number->end[-4] != number->mark || *begin == '0')
        return false;
    for (int i = 1; i <= 3; i++)
        if (number->end[-i] < '0' || number->end[-i] > '9')
            return false;
    return true;
}

/* With `;` any comma is a decimal mark; elsewhere, only one that cannot be grouping shows that. A file that
 * leaves its numbers bare keeps text in quotes, so only cells that are quoted alike have a say. */
static bool has_decimal_commas(Csv *csv, bool is_quoted)
{
    Finding *finding = &csv->decimal_commas[is_quoted];
    for (const char *cursor = csv->first; *finding == NOT_SOUGHT && cursor < csv->end;) {
        Cell cell = faber_csv_next_cell(csv, &cursor);
        Number number;
        if (cell.is_quoted == is_quoted && memchr(cell.begin, ',', (size_t)(cell.end - cell.begin)) &&
            read_cell(cell, FABER_F64, &number) && (csv->separator == ';' || !could_be_grouped(&number)))
            *finding = FOUND;
    }
    if (*finding == NOT_SOUGHT)
        *finding = NOT_FOUND;
    return *finding == FOUND;
}

static bool is_ambiguous(Csv *csv, const Number *number, bool is_quoted)
{
    if (!could_be_grouped(number) || (csv->separator == ',' && !is_quoted))
        return false;
    return has_decimal_commas(csv, is_quoted) != (number->mark == ',');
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
    if (!negative && !number->is_negated)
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
    bool is_number = read_cell(cell, element == FABER_F32 ? FABER_F32 : FABER_F64, &number);
    bool is_clear = is_number && !is_ambiguous(csv, &number, cell.is_quoted);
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
