/* A loop with independent iterations, as a function that the runtime calls on ranges of them. Its carried
 * tensors are made unique first, so that every thread writes its rows in the same memory. */
#include "emit/c/emitter.h"
#include "ir/kernel.h"
#include "ir/rewrite.h"

/* In ops, roughly: waking the other threads takes about as long as this many. */
enum { WORTH_THREADS = 100000, UNKNOWN_ITERATIONS = 8, LARGE_OP = 10000 };

static double iterations_of(const IrOp *op)
{
    return ir_iterations(op) == IR_DYNAMIC ? UNKNOWN_ITERATIONS : (double)ir_iterations(op);
}

static double estimate_work(const IrRegion *region)
{
    double work = 0;
    IR_EACH_OP (op, region) {
        bool is_large = ir_is_launch(op);
        work += is_large              ? LARGE_OP
                : op->code == IR_CALL ? 10 * (double)op->attributes.callee->value_count
                                      : 1;
        for (int i = 0; !is_large && i < 2 && op->regions[i]; i++)
            work += estimate_work(op->regions[i]) *
                    (op->code == IR_FOR || op->code == IR_LOOP ? iterations_of(op) : 1);
    }
    return work;
}

/* `versions` has the states of the carried tensors, each with the parameter that it began as. */
static void note_version(Arena *arena, Map *versions, const IrValue *next, const IrValue *last)
{
    const IrValue *origin = map_get_pointer(versions, last);
    if (origin)
        map_put_pointer(arena, versions, next, origin);
}

static bool yields_same_tensors(const Map *versions, const IrRegion *region, IrValues results)
{
    IrValue **yields = ir_values_from(region->yields, region->yields.count - results.count).items;
    for (size_t i = 0; i < results.count; i++)
        if (map_get_pointer(versions, yields[i]) != map_get_pointer(versions, results.items[i]))
            return false;
    return true;
}

/* Do only loads and stores reach the carried tensors? Any other owner of one would make a write copy it. */
static bool keeps_in_place(Arena *arena, Map *versions, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        bool is_loop = op->code == IR_LOOP;
        size_t written = op->code == IR_PUT ? 1 : op->code == IR_KERNEL ? ir_written_count(op) : 0;
        for (size_t i = 0; i < written; i++)
            note_version(arena, versions, op->results.items[i], op->operands.items[i]);
        for (size_t i = 1; is_loop && i < op->operands.count; i++) {
            note_version(arena, versions, op->regions[0]->parameters.items[i], op->operands.items[i]);
            note_version(arena, versions, op->results.items[i - 1], op->operands.items[i]);
        }
        for (size_t i = written;
             !is_loop && op->code != IR_LOAD && op->code != IR_DIM && i < op->operands.count; i++)
            if (map_get_pointer(versions, op->operands.items[i]))
                return false;
        for (int arm = 0; arm < 2 && (op->code == IR_IF || (is_loop && !arm)); arm++) {
            const IrRegion *inner = op->regions[arm];
            if (!keeps_in_place(arena, versions, inner))
                return false;
            for (size_t i = 0; !is_loop && !arm && i < op->results.count; i++)
                note_version(arena, versions, op->results.items[i], inner->yields.items[i]);
            if (!yields_same_tensors(versions, inner, op->results))
                return false;
        }
    }
    return true;
}

/* Is each carried tensor on the heap, and changed only by writes that do not move it? */
static bool writes_in_place(Arena *arena, const IrRegion *body)
{
    Map versions = {0};
    IrValues carried = ir_values_from(body->parameters, 1);
    for (size_t i = 0; i < carried.count; i++) {
        if (!ir_type_is_counted(carried.items[i]->type))
            return false;
        map_put_pointer(arena, &versions, carried.items[i], carried.items[i]);
    }
    return keeps_in_place(arena, &versions, body) && yields_same_tensors(&versions, body, carried);
}

static void print_task(Emitter *emitter, const IrRegion *body, const char *name, IrValues packed)
{
    Unit *unit = emitter->unit;
    Outline outline = emit_outline_begin(emitter, packed);
    Emitter *inner = &outline.inner;
    inner->runs = IR_OFTEN;
    inner->only_launches = false;
    inner->is_long = emit_is_long(inner, body, IR_OFTEN);
    Buffer *type = emit_definition(unit, DEFINITION_LOCAL, arena_format(unit->arena, "%s_context", name));
    buffer_append_text(type, "typedef struct { const char *site;");
    emit_line(inner, "const %s_context *with = context;", name);
    emit_line(inner, "faber_site = with->site;");
    for (size_t i = 0; i < packed.count; i++) {
        const char *variable = emit_value(inner, packed.items[i]);
        buffer_format(type, " %s %s;", emit_type(unit, packed.items[i]->type), variable);
        emit_line(inner, "%s %s = with->%s;", emit_type(unit, packed.items[i]->type), variable, variable);
    }
    buffer_format(type, " } %s_context;\n", name);
    const char *index = emit_name(inner, body->parameters.items[0]);
    emit_line(inner, "for (int64_t %s = begin; %s < end; %s++) {", index, index, index);
    inner->depth++;
    emit_ops(inner, body);
    emit_outline_leave(&outline);
    buffer_format(emit_definition(unit, DEFINITION_FUNCTION, name),
                  "void %s(void *context, int64_t begin, int64_t end)\n{\n%s    }\n}\n", name,
                  buffer_text(inner->out));
}

bool emit_parallel_loop(Emitter *emitter, const IrOp *op)
{
    const IrRegion *body = op->regions[0];
    const IrValue *count = op->operands.items[0];
    /* The callers of a NaN are followed on one thread only. */
    if (emitter->unit->target.is_device || emitter->unit->checks_nan ||
        !(op->attributes.integer & IR_LOOP_INDEPENDENT) || !writes_in_place(emitter->arena, body))
        return false;
    double fewest = WORTH_THREADS / (estimate_work(body) + 1) + 2;
    if (ir_is_constant(count) && (double)count->integer < fewest)
        return false;

    IrValues packed = ir_values_from(body->parameters, 1);
    for (size_t i = 0; i < packed.count; i++) {
        const char *tensor = emit_inherit(emitter, packed.items[i], op->operands.items[i + 1]);
        emit_inherit(emitter, op->results.items[i], packed.items[i]);
        emit_line(emitter, "%s = FABER_MAKE_UNIQUE_AT(%s, %s);", tensor, emit_site(emitter, op), tensor);
    }
    ir_values_extend(emitter->arena, &packed, ir_captures(emitter->arena, op));
    const char *name = emit_numbered_name(emitter->unit, "rows");
    const char *context = emit_fresh_name(emitter, "context");
    const char *iterations = emit_value(emitter, count);
    print_task(emitter, body, name, packed);
    emit_line(emitter, "%s_context %s = {faber_site, %s};", name, context, emit_values(emitter, packed));
    emit_launch_begin(emitter);
    emit_line(emitter, "if (%s < %lld) %s(&%s, 0, %s);", iterations, (long long)fewest, name, context,
              iterations);
    emit_line(emitter, "else faber_parallel_map(%s, %s, &%s);", iterations, name, context);
    emit_launch_end(emitter, op, "map");
    return true;
}
