#include "ir/callers.h"

/* Equal origins share one Source. Every field is a word, so that a key has no padding. */
struct Origin {
    const Source *written; /* the Source of which this is a copy */
    Span caller;
    uint64_t is_backward;
};

static bool is_same_place(Span a, Span b)
{
    return a.source == b.source && a.start == b.start && a.end == b.end;
}

/* The user wrote neither the entry's call of `main`, which has the place of `main`, nor that in a wrapper,
 * such as a gradient rule's, which has the place of the wrapper. */
static void unplace_made_calls(const IrModule *module, const IrFunction *function, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        const IrFunction *callee = op->attributes.callee;
        if (op->code == IR_CALL && span_is_user(callee->span) &&
            is_same_place(op->span, (function == module->entry ? callee : function)->span))
            op->span = (Span){0};
        for (int i = 0; i < 2 && op->regions[i]; i++)
            unplace_made_calls(module, function, op->regions[i]);
    }
}

void ir_trace_calls(IrModule *module)
{
    module->traces_calls = true;
    for (size_t i = 0; i < module->functions.count; i++)
        unplace_made_calls(module, module->functions.items[i], module->functions.items[i]->body);
}

static struct Origin origin_of(Span span)
{
    return span.source && span.source->origin ? *span.source->origin
                                              : (struct Origin){.written = span.source};
}

Span ir_span_caller(Span span)
{
    return origin_of(span).caller;
}

bool ir_span_is_backward(Span span)
{
    return origin_of(span).is_backward;
}

static Span with_origin(IrModule *module, Span span, Span caller, bool is_backward)
{
    struct Origin origin = {origin_of(span).written, caller, is_backward};
    if (!span.source)
        return span;
    Source *source = map_get(&module->origins, &origin, sizeof origin);
    if (!source) {
        source = arena_copy(module->arena, origin.written, sizeof *source);
        source->origin = arena_copy(module->arena, &origin, sizeof origin);
        map_put(module->arena, &module->origins, &origin, sizeof origin, source);
    }
    return (Span){source, span.start, span.end};
}

Span ir_span_inlined(IrModule *module, Span span, Span call)
{
    Span place = !span_is_user(span) && span_is_user(call) ? call : span;
    if (!module->traces_calls || !call.source)
        return place;
    Span caller = ir_span_caller(place);
    if (span_is_user(span) && span_is_user(call))
        caller = ir_span_inlined(module, caller, call);
    return with_origin(module, place, caller, ir_span_is_backward(span) || ir_span_is_backward(call));
}

Span ir_span_backward(IrModule *module, Span span)
{
    return module->traces_calls ? with_origin(module, span, ir_span_caller(span), true) : span;
}
