#include "lower/ranges.h"

enum { SEARCH_DEPTH = 16 };

typedef struct Search {
    Body *body;
    int depth;
} Search;

void range_assume(Body *body, const IrValue *value, Range range)
{
    if (ir_is_constant(value))
        return;
    Range *kept = map_get_pointer(&body->ranges, value);
    if (!kept) {
        kept = ARENA_NEW(body->arena, Range);
        map_put_pointer(body->arena, &body->ranges, value, kept);
    }
    *kept = range;
}

static Range search(void *context, const IrValue *value)
{
    const Search *outer = context;
    if (ir_is_constant(value))
        return range_of_constant(value);
    const Range *known = map_get_pointer(&outer->body->ranges, value);
    if (known)
        return *known;
    IrElement element = value->type->element;
    if (!value->op || outer->depth == SEARCH_DEPTH)
        return range_of_element(element);
    Range range = range_of_op(value->op, element, search, &(Search){outer->body, outer->depth + 1});
    range_assume(outer->body, value, range);
    return range;
}

Range range_of(Body *body, const IrValue *value)
{
    return search(&(Search){body, 0}, value);
}
