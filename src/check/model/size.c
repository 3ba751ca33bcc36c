/* Size arithmetic. A sum is gathered in graded lexicographic order, then interned. */
#include "check/model/size.h"

#include <stdlib.h>
#include <string.h>

#include <inttypes.h>

typedef struct Sum {
    SizeTerm terms[SIZE_TERM_LIMIT];
    size_t count;
    bool has_failed;
} Sum;

static int compare_factors(const SizeTerm *left, const SizeTerm *right)
{
    if (left->degree != right->degree)
        return left->degree > right->degree ? -1 : 1;
    for (size_t i = 0; i < left->degree; i++)
        if (left->factors[i] != right->factors[i])
            return left->factors[i]->id < right->factors[i]->id ? -1 : 1;
    return 0;
}

static void sum_start(Sum *sum)
{
    sum->count = 0;
    sum->has_failed = false;
}

static void sum_add(Sum *sum, SizeTerm term)
{
    size_t at = 0;
    while (at < sum->count && compare_factors(&sum->terms[at], &term) < 0)
        at++;
    SizeTerm *slot = &sum->terms[at];
    if (at < sum->count && compare_factors(slot, &term) == 0) {
        sum->has_failed |= __builtin_add_overflow(slot->coefficient, term.coefficient, &slot->coefficient);
        if (!slot->coefficient)
            memmove(slot, slot + 1, (--sum->count - at) * sizeof *slot);
    } else if (sum->count == SIZE_TERM_LIMIT) {
        sum->has_failed = true;
    } else if (term.coefficient) {
        memmove(slot + 1, slot, (sum->count++ - at) * sizeof *slot);
        *slot = term;
    }
}

static const Size *sum_finish(SizeTable *table, const Sum *sum)
{
    if (sum->has_failed)
        return NULL;
    int64_t key[SIZE_TERM_LIMIT * (SIZE_DEGREE_LIMIT + 2)];
    size_t length = 0;
    Size size = {.term_count = sum->count};
    key[0] = 0;
    for (size_t i = 0; i < sum->count; i++) {
        const SizeTerm *term = &sum->terms[i];
        if (term->coefficient == INT64_MIN)
            return NULL; /* so that any size can be negated */
        key[length++] = term->coefficient;
        if (term->degree)
            key[length++] = (int64_t)term->degree;
        size.weight += 1 + term->degree;
        for (size_t j = 0; j < term->degree; j++) {
            const Symbol *factor = term->factors[j];
            key[length++] = factor->id;
            size.is_run_time |= factor->kind == SYMBOL_RUN_TIME;
            if (factor->kind == SYMBOL_QUOTIENT) {
                size.is_run_time |= factor->dividend->is_run_time || factor->divisor->is_run_time;
                size.weight += factor->dividend->weight + factor->divisor->weight;
            }
        }
    }
    if (size.weight > SIZE_WEIGHT_LIMIT)
        return NULL;
    const Size *found = map_get(&table->sizes, key, length * sizeof *key);
    if (!found) {
        size.terms = arena_copy(table->arena, sum->terms, sum->count * sizeof(SizeTerm));
        found = arena_copy(table->arena, &size, sizeof size);
        map_put(table->arena, &table->sizes, key, length * sizeof *key, found);
    }
    return found;
}

static const Size *size_of_term(SizeTable *table, SizeTerm term)
{
    Sum sum;
    sum_start(&sum);
    sum_add(&sum, term);
    return sum_finish(table, &sum);
}

Symbol *size_new_symbol(SizeTable *table, SymbolKind kind, const char *name, Span span)
{
    Symbol symbol = {.kind = kind, .id = table->symbol_count++, .name = name, .span = span};
    return arena_copy(table->arena, &symbol, sizeof symbol);
}

const Size *size_constant(SizeTable *table, int64_t value)
{
    return size_of_term(table, (SizeTerm){.coefficient = value});
}

const Size *size_of_symbol(SizeTable *table, const Symbol *symbol)
{
    const Symbol **factors = ARENA_NEW(table->arena, const Symbol *);
    factors[0] = symbol;
    return size_of_term(table, (SizeTerm){1, 1, factors});
}

static const Size *add_signed(SizeTable *table, const Size *left, const Size *right, int64_t sign)
{
    if (!left || !right)
        return NULL;
    Sum sum;
    sum_start(&sum);
    for (size_t i = 0; i < left->term_count; i++)
        sum_add(&sum, left->terms[i]);
    for (size_t i = 0; i < right->term_count; i++) {
        SizeTerm term = right->terms[i];
        term.coefficient *= sign;
        sum_add(&sum, term);
    }
    return sum_finish(table, &sum);
}

const Size *size_add(SizeTable *table, const Size *left, const Size *right)
{
    return add_signed(table, left, right, 1);
}

const Size *size_subtract(SizeTable *table, const Size *left, const Size *right)
{
    return add_signed(table, left, right, -1);
}

static bool multiply_terms(Arena *arena, const SizeTerm *left, const SizeTerm *right, SizeTerm *product)
{
    product->degree = left->degree + right->degree;
    product->factors = left->degree ? left->factors : right->factors;
    if (product->degree > SIZE_DEGREE_LIMIT ||
        __builtin_mul_overflow(left->coefficient, right->coefficient, &product->coefficient))
        return false;
    if (left->degree && right->degree) {
        const Symbol **factors = ARENA_ARRAY(arena, const Symbol *, product->degree);
        for (size_t i = 0, j = 0; i + j < product->degree;) {
            size_t at = i + j;
            bool is_left =
                j == right->degree || (i < left->degree && left->factors[i]->id < right->factors[j]->id);
            factors[at] = is_left ? left->factors[i++] : right->factors[j++];
        }
        product->factors = factors;
    }
    return true;
}

const Size *size_multiply(SizeTable *table, const Size *left, const Size *right)
{
    if (!left || !right)
        return NULL;
    Sum sum;
    sum_start(&sum);
    for (size_t i = 0; i < left->term_count; i++) {
        for (size_t j = 0; j < right->term_count; j++) {
            SizeTerm product;
            if (!multiply_terms(table->arena, &left->terms[i], &right->terms[j], &product))
                return NULL;
            sum_add(&sum, product);
        }
    }
    return sum_finish(table, &sum);
}

static const Size *opaque_quotient(SizeTable *table, const Size *dividend, const Size *divisor)
{
    const Size *key[] = {dividend, divisor};
    Symbol *symbol = map_get(&table->quotients, (const void *)key, sizeof key);
    if (!symbol) {
        symbol = size_new_symbol(table, SYMBOL_QUOTIENT, NULL, (Span){0});
        symbol->dividend = dividend;
        symbol->divisor = divisor;
        map_put(table->arena, &table->quotients, (const void *)key, sizeof key, symbol);
    }
    return size_of_symbol(table, symbol);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return llabs(a);
}

/* Takes out what divides exactly, so that equal quotients are written alike. The divisor is positive. */
static const Size *divide_by_constant(SizeTable *table, const Size *dividend, int64_t divisor)
{
    Sum whole;
    Sum rest;
    sum_start(&whole);
    sum_start(&rest);
    int64_t common = divisor;
    int64_t offset = 0;
    for (size_t i = 0; i < dividend->term_count; i++) {
        SizeTerm term = dividend->terms[i];
        int64_t remainder = term.coefficient % divisor;
        if (term.degree && remainder) {
            common = greatest_common_divisor(common, term.coefficient);
            sum_add(&rest, term);
            continue;
        }
        offset = remainder < 0 ? remainder + divisor : remainder;
        term.coefficient = term.coefficient / divisor - (remainder < 0);
        sum_add(&whole, term);
    }
    if (!rest.count)
        return sum_finish(table, &whole);
    for (size_t i = 0; i < rest.count; i++)
        rest.terms[i].coefficient /= common;
    const Size *top = sum_finish(table, &rest);
    const Size *bottom = size_constant(table, divisor / common);
    const Size *shift = size_constant(table, offset / common);
    const Symbol *inner = size_as_symbol(top);
    const Size *quotient = NULL;
    int64_t inner_divisor = 0;
    if (inner && inner->kind == SYMBOL_QUOTIENT && size_is_constant(inner->divisor, &inner_divisor)) {
        top = size_add(table, inner->dividend, size_multiply(table, shift, inner->divisor));
        quotient = size_divide(table, top, size_multiply(table, bottom, inner->divisor));
    } else if ((top = size_add(table, top, shift))) {
        quotient = opaque_quotient(table, top, bottom);
    }
    return size_add(table, sum_finish(table, &whole), quotient);
}

/* NULL unless `divisor` divides `dividend` exactly. */
static const Size *divide_terms(SizeTable *table, const SizeTerm *dividend, const SizeTerm *divisor)
{
    if (dividend->coefficient % divisor->coefficient)
        return NULL;
    const Symbol **factors = ARENA_ARRAY(table->arena, const Symbol *, dividend->degree);
    size_t degree = 0;
    size_t matched = 0;
    for (size_t i = 0; i < dividend->degree; i++) {
        if (matched < divisor->degree && divisor->factors[matched] == dividend->factors[i])
            matched++;
        else
            factors[degree++] = dividend->factors[i];
    }
    if (matched < divisor->degree)
        return NULL;
    return size_of_term(table, (SizeTerm){dividend->coefficient / divisor->coefficient, degree, factors});
}

const Size *size_divide(SizeTable *table, const Size *dividend, const Size *divisor)
{
    if (!dividend || !divisor || !divisor->term_count)
        return NULL;
    const Size *zero = size_constant(table, 0);
    int64_t constant = 0;
    if (size_is_constant(divisor, &constant))
        return divide_by_constant(table, constant < 0 ? size_subtract(table, zero, dividend) : dividend,
                                  llabs(constant));
    const Size *quotient = zero;
    const Size *rest = dividend;
    for (size_t i = 0; rest && rest != zero && i < SIZE_TERM_LIMIT; i++) {
        const Size *step = divide_terms(table, &rest->terms[0], &divisor->terms[0]);
        quotient = size_add(table, quotient, step);
        rest = size_subtract(table, rest, size_multiply(table, step, divisor));
    }
    return rest == zero ? quotient : opaque_quotient(table, dividend, divisor);
}

bool size_is_constant(const Size *size, int64_t *value)
{
    if (!size || (size->term_count && size->terms[0].degree))
        return false;
    if (value)
        *value = size->term_count ? size->terms[0].coefficient : 0;
    return true;
}

const Symbol *size_as_symbol(const Size *size)
{
    bool is_lone =
        size && size->term_count == 1 && size->terms[0].degree == 1 && size->terms[0].coefficient == 1;
    return is_lone ? size->terms[0].factors[0] : NULL;
}

const Size *size_substitute(SizeTable *table, const Size *size, SizeReplacer *replace, void *context)
{
    if (!size || size_is_constant(size, NULL))
        return size;
    const Size *sum = NULL;
    for (size_t i = 0; i < size->term_count; i++) {
        const SizeTerm *term = &size->terms[i];
        const Size *product = NULL;
        for (size_t j = 0; j < term->degree; j++) {
            const Symbol *factor = term->factors[j];
            const Size *value = NULL;
            if (factor->kind == SYMBOL_QUOTIENT) {
                value = size_substitute(table, factor->dividend, replace, context);
                value = size_divide(table, value, size_substitute(table, factor->divisor, replace, context));
            } else {
                value = replace(context, factor);
            }
            product = j ? size_multiply(table, product, value) : value;
        }
        if (!term->degree)
            product = size_constant(table, term->coefficient);
        else if (term->coefficient != 1)
            product = size_multiply(table, product, size_constant(table, term->coefficient));
        sum = i ? size_add(table, sum, product) : product;
    }
    return sum;
}

void size_visit_symbols(const Size *size, SymbolVisitor *visit, void *context)
{
    for (size_t i = 0; size && i < size->term_count; i++) {
        for (size_t j = 0; j < size->terms[i].degree; j++) {
            const Symbol *factor = size->terms[i].factors[j];
            if (factor->kind == SYMBOL_QUOTIENT) {
                size_visit_symbols(factor->dividend, visit, context);
                size_visit_symbols(factor->divisor, visit, context);
            } else {
                visit(context, factor);
            }
        }
    }
}

static void print_operand(Buffer *out, const Size *size)
{
    const Symbol *symbol = size_as_symbol(size);
    bool is_bare = size_is_constant(size, NULL) || (symbol && symbol->kind != SYMBOL_QUOTIENT);
    buffer_append_text(out, is_bare ? "" : "(");
    size_print(out, size);
    buffer_append_text(out, is_bare ? "" : ")");
}

static void print_term(Buffer *out, const SizeTerm *term, bool is_first)
{
    int64_t magnitude = llabs(term->coefficient);
    if (term->coefficient < 0)
        buffer_append_text(out, is_first ? "-" : " - ");
    else if (!is_first)
        buffer_append_text(out, " + ");
    if (magnitude != 1 || !term->degree)
        buffer_format(out, "%" PRId64, magnitude);
    for (size_t i = 0; i < term->degree; i++) {
        const Symbol *factor = term->factors[i];
        bool follows = i || magnitude != 1;
        buffer_append_text(out, follows ? " * " : "");
        if (factor->kind != SYMBOL_QUOTIENT) {
            buffer_append_text(out, factor->name);
            continue;
        }
        buffer_append_text(out, follows ? "(" : "");
        print_operand(out, factor->dividend);
        buffer_append_text(out, " / ");
        print_operand(out, factor->divisor);
        buffer_append_text(out, follows ? ")" : "");
    }
}

void size_print(Buffer *out, const Size *size)
{
    if (!size || !size->term_count)
        buffer_append_text(out, size ? "0" : "_");
    for (size_t i = 0; size && i < size->term_count; i++)
        print_term(out, &size->terms[i], i == 0);
}
