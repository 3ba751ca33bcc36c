/* What a program adds to follow the user's calls as it runs (`runtime/process/call_tree.h`). */
#include "emit/c/emitter.h"
#include "ir/callers.h"

static const char *describe(Arena *arena, Span span)
{
    return arena_format(arena, "%s  %s", span_describe(arena, span), span_excerpt(arena, span));
}

static void append_places(Buffer *out, Span span)
{
    if (!span_is_user(span))
        return;
    append_places(out, ir_span_caller(span));
    buffer_append_text(out, describe(out->arena, span));
    buffer_append_char(out, '\0');
}

const char *emit_call_site(Arena *arena, Span span)
{
    Buffer places = {.arena = arena};
    append_places(&places, span);
    return arena_format(arena, "{%s, %d}", emit_quoted(arena, places.bytes, places.length),
                        ir_span_is_backward(span));
}

const char *emit_call_enter(Emitter *emitter, const IrOp *call)
{
    Unit *unit = emitter->unit;
    if (!unit->traces_calls || emitter->is_kernel || call->attributes.callee->is_elementary ||
        !(span_is_user(call->span) || ir_span_is_backward(call->span)))
        return NULL;
    const char *name = emit_numbered_name(unit, "call");
    buffer_format(emit_definition(unit, DEFINITION_VARIABLE, name), "FaberCallSite %s = %s;\n", name,
                  emit_call_site(unit->arena, call->span));
    const char *outer = emit_fresh_name(emitter, "outer");
    emit_line(emitter, "FaberCallPath %s = faber_call_enter(&%s);", outer, name);
    return outer;
}

void emit_append_callers(Span span, Buffer *format, Buffer *arguments)
{
    Arena *arena = format->arena;
    Buffer lines = {.arena = arena};
    for (Span caller = ir_span_caller(span); caller.source; caller = ir_span_caller(caller))
        buffer_format(&lines, "\n  called from %s", describe(arena, caller));
    buffer_append_text(format, "%s%s");
    buffer_format(arguments, ", %s, faber_callers()", emit_quoted(arena, lines.bytes, lines.length));
}
