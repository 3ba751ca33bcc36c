#include "check/values/direction.h"

#include <string.h>

#include "check/model/build.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/tensors/shape.h"

static const TreeExpression *first_term(const TreeExpression *tree)
{
    while (tree->kind == TREE_BINARY)
        tree = tree->binary.first;
    return tree;
}

/* The `n` of `n - 1`, or NULL. */
static const TreeExpression *without_minus_one(const TreeExpression *tree)
{
    const TreeLink *link = tree->kind == TREE_BINARY ? tree->binary.links.items : NULL;
    bool fits = link && tree->binary.links.count == 1 && link->operation == TREE_SUBTRACT &&
                link->right->kind == TREE_INTEGER && link->right->number.integer == 1;
    return fits ? tree->binary.first : NULL;
}

/* `-n` and `1 - n`, from which a count up to 0 is usual. */
static bool looks_negative(const TreeExpression *tree)
{
    const TreeExpression *first = first_term(tree);
    if (first->kind == TREE_UNARY)
        return first->unary.operation == TREE_NEGATE;
    return first->kind == TREE_INTEGER && first->number.integer <= 1 && tree->kind == TREE_BINARY &&
           tree->binary.links.items[0].operation == TREE_SUBTRACT;
}

/* Does it end where indices start, at a literal of 1 or less? `items.length()‥1` counts up, to fill a list.
 */
static bool ends_at_the_bottom(const TreeExpression *range, const Expression *start, const Expression *end)
{
    bool may_fill = range->range.start->kind == TREE_POSTFIX && !range->range.is_inclusive;
    return !is_literal(start) && is_literal(end) && end->kind != EXPRESSION_CONDITIONAL &&
           end->real <= (may_fill ? 0 : 1);
}

/* A range from a first index, `1‥n`, may be empty on purpose. So may one in a generic function, for some
 * sizes. */
static bool starts_above_its_end(Checker *checker, const Expression *start, const Expression *end)
{
    const Instance *context = checker->frame->context;
    if ((is_literal(start) && start->real <= 2) || (context && context->depth))
        return false;
    int64_t excess = 0;
    return size_is_constant(size_subtract(checker->sizes, size_of(checker, start), size_of(checker, end)),
                            &excess) &&
           excess > 0;
}

static bool is_written_alike(const TreeExpression *first, const TreeExpression *second)
{
    Span a = first->span;
    Span b = second->span;
    return a.end - a.start == b.end - b.start &&
           !memcmp(a.source->text + a.start, b.source->text + b.start, a.end - a.start);
}

/* `n - 1…i`, inside a loop that takes `i` up to `n`. */
static bool ends_at_a_lower_counter(const Checker *checker, const TreeExpression *range)
{
    const TreeExpression *counter = first_term(range->range.end);
    const TreeExpression *top = without_minus_one(range->range.start);
    for (const Loop *loop = checker->frame->loop; loop && counter->kind == TREE_NAME; loop = loop->outer) {
        const TreeExpression *outer = loop->counted ? loop->counted->loop.subject : NULL;
        if (outer && loop->counted->loop.variable->name.name == counter->name)
            return outer->kind == TREE_RANGE && !outer->range.step &&
                   (is_written_alike(outer->range.end, range->range.start) ||
                    (top && is_written_alike(outer->range.end, top)));
    }
    return false;
}

void direction_check(Checker *checker, const TreeExpression *tree, Expression *start, Expression *end,
                     bool is_iterated)
{
    start = expression_core(start);
    end = expression_core(end);
    if (in_library(checker) || (is_literal(start) && is_literal(end)))
        return;
    bool is_counted =
        is_iterated || (start->type->kind == TYPE_INTEGER && without_minus_one(tree->range.start));
    bool looks_down = is_counted && !looks_negative(tree->range.start) &&
                      (ends_at_the_bottom(tree, start, end) || ends_at_a_lower_counter(checker, tree));
    if (!looks_down && !starts_above_its_end(checker, start, end))
        return;
    report_error(checker, tree->span, MESSAGE(MESSAGE_RANGE_LOOKS_DOWNWARD));
    report_help(checker, MESSAGE(MESSAGE_SAY_THE_STEP, spell_keyword(checker, KEYWORD_STEP)));
}
