/* Reading a reduction's result makes the host wait for the device. So such a load, with the arithmetic that
 * follows it, is *remote*: it is not built where it stood, but again at each use. A kernel then computes it
 * for itself, and the host waits only in the branch that prints it. A check of a remote condition becomes a
 * kernel, and a loop carries a remote total in a tensor. Text that shows a remote number is remote too, so a
 * caption costs a wait only when it is shown.
 *
 * Integers are never remote, since they become sizes and indices on the host. */
#include "ir/kernel.h"
#include "passes/device/steady.h"

enum {
    MOST_REBUILT = 24, /* ops */
    MOST_REBUILT_FOR_TEXT = 96,
    /* One lane works out a failed check's message. This many partial results mean millions of elements. */
    FEWEST_REFUSED_ELEMENTS = 1024,
};

typedef struct Scalars {
    int *costs;          /* by id: the ops that rebuild a remote value, or 0 */
    bool *has_other_use; /* by id: it is used for more than making text */
    Map last_of;         /* from an op to the region that it ends */
    Map frequent;        /* the host's ops that run often */
    bool is_in_check;
} Scalars;

static int cost_of(const Scalars *scalars, const IrValue *value)
{
    return ir_is_constant(value) ? 0 : scalars->costs[value->id];
}

static bool makes_text(const IrOp *op)
{
    return op->code == IR_RUNTIME && op->attributes.integer & (IR_RUNTIME_PURE | IR_RUNTIME_UNSEEN) &&
           op->results.count == 1 && op->results.items[0]->type->kind == IR_TYPE_TEXT;
}

/* Not if it reads a tensor or a list, which would then have to outlast any write. */
static int text_cost(const Scalars *scalars, const IrOp *op)
{
    int cost = 0;
    for (size_t i = 0; i < op->operands.count; i++) {
        IrTypeKind kind = op->operands.items[i]->type->kind;
        bool is_remote_format =
            kind == IR_TYPE_TEXT && ir_op_has_effect(op) && cost_of(scalars, op->operands.items[i]);
        if ((kind != IR_TYPE_SCALAR && kind != IR_TYPE_TEXT) || is_remote_format)
            return 0;
        cost += cost_of(scalars, op->operands.items[i]);
    }
    return cost && cost < MOST_REBUILT_FOR_TEXT ? cost + 1 : 0;
}

static int remote_cost(const Scalars *scalars, const IrOp *op)
{
    if (makes_text(op))
        return text_cost(scalars, op);
    if (op->results.count != 1 || ir_element_is_integer(op->results.items[0]->type->element))
        return 0;
    IrElement element = op->results.items[0]->type->element;
    if (op->code == IR_LOAD)
        return op->operands.items[0]->type->is_resident && ir_type_count(op->operands.items[0]->type) == 1 &&
               ir_is_constant(op->operands.items[1]);
    if (!ir_op_has(op, IR_TRAIT_ELEMENTWISE))
        return 0;
    int cost = 0;
    bool needs_f64 = element == IR_F64 && scalars->has_other_use[op->results.items[0]->id];
    bool has_remote_f64 = false;
    for (size_t i = 0; i < op->operands.count; i++) {
        const IrValue *operand = op->operands.items[i];
        int more = cost_of(scalars, operand);
        /* The host's part of a condition may be what guards the host's next step. */
        if (element == IR_BOOL && operand->type->element == IR_BOOL && !more && !ir_is_constant(operand))
            return 0;
        cost += more;
        has_remote_f64 |= more && operand->type->element == IR_F64;
    }
    /* The device may have no `f64`. */
    return cost && cost < MOST_REBUILT && (!needs_f64 || has_remote_f64) ? cost + 1 : 0;
}

static void note_other_uses(Scalars *scalars, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        if (!ir_is_constant(values.items[i]))
            scalars->has_other_use[values.items[i]->id] = true;
}

static void survey_uses(Scalars *scalars, const IrRegion *region)
{
    note_other_uses(scalars, region->yields);
    IR_EACH_OP (op, region) {
        note_other_uses(scalars, makes_text(op) ? IR_NO_VALUES : op->operands);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            survey_uses(scalars, op->regions[i]);
    }
}

static void survey(Scalars *scalars, Arena *arena, const IrRegion *region, bool is_on_host)
{
    IR_EACH_OP (op, region) {
        if (is_on_host && op->results.count)
            scalars->costs[op->results.items[0]->id] = remote_cost(scalars, op);
        if (is_on_host && region->runs_often)
            map_put_pointer(arena, &scalars->frequent, op, op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            survey(scalars, arena, op->regions[i], is_on_host && steady_runs_on_host(op));
    }
    if (region->ops.count && region->yields.count)
        map_put_pointer(arena, &scalars->last_of, VECTOR_LAST(&region->ops), region);
}

static Scalars survey_function(Arena *arena, const IrFunction *function)
{
    Scalars scalars = {.costs = ARENA_ARRAY(arena, int, function->value_count),
                       .has_other_use = ARENA_ARRAY(arena, bool, function->value_count)};
    survey_uses(&scalars, function->body);
    survey(&scalars, arena, function->body, true);
    return scalars;
}

const int *steady_remote_costs(Arena *arena, const IrFunction *function)
{
    return survey_function(arena, function).costs;
}

static void rewrite(IrModule *module, IrFunction *function, bool (*hook)(IrRewriter *, const IrOp *))
{
    Scalars scalars = survey_function(module->arena, function);
    ir_rewrite_function(module, function, hook, &scalars);
}

static bool is_total(const Scalars *scalars, const IrRegion *body, size_t position)
{
    const IrValue *next = body->yields.items[position];
    return position && cost_of(scalars, next) && next->type->kind == IR_TYPE_SCALAR &&
           ir_element_is_float(next->type->element);
}

static IrValue *stored_by_kernel(IrBuilder *builder, IrValue *value)
{
    IrValue *tensor = ir_allocate(builder, value->type->element, (IrShape){1, {ir_index(builder, 1)}});
    ir_store(builder, ir_kernel_begin(builder, IR_VALUES(tensor))->parameters.items[0], ir_index(builder, 0),
             value);
    return ir_kernel_end(builder, IR_VALUES(tensor), ir_index(builder, 1), IR_NO_VALUES, IR_KERNEL_TINY)
        .items[0];
}

/* `values` stand for the body's parameters from `first` on. */
static IrValues load_totals(IrRewriter *rewriter, const IrRegion *old, IrValues values, size_t first)
{
    IrValues loaded = {0};
    for (size_t i = 0; i < values.count; i++)
        VECTOR_PUSH(rewriter->builder->arena, &loaded,
                    is_total(rewriter->context, old, first + i)
                        ? ir_load(rewriter->builder, values.items[i], ir_index(rewriter->builder, 0))
                        : values.items[i]);
    return loaded;
}

static bool carry_totals(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    const IrRegion *old = op->regions[0];
    bool has_total = false;
    for (size_t i = 0; op->code == IR_LOOP && i < old->yields.count; i++)
        has_total |= is_total(rewriter->context, old, i);
    if (!has_total || !steady_is_run_of_steps(op))
        return false;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    for (size_t i = 0; i < operands.count; i++) {
        if (!is_total(rewriter->context, old, i))
            continue;
        const IrType *type =
            ir_type_tensor(builder->module, operands.items[i]->type->element, 1, &(int64_t){1});
        ir_type_make_resident(type);
        operands.items[i] = ir_pack(builder, type, IR_VALUES(operands.items[i]));
    }
    IrRegion *body = ir_loop_begin(builder, IR_NO_VALUES);
    for (size_t i = 1; i < operands.count; i++)
        ir_region_parameter(
            builder, body, (is_total(rewriter->context, old, i) ? operands : old->parameters).items[i]->type);
    IrValues yields = ir_copy_region(rewriter, old, load_totals(rewriter, old, body->parameters, 0));
    builder->span = op->span;
    for (size_t i = 0; i < yields.count; i++)
        if (is_total(rewriter->context, old, i))
            yields.items[i] = stored_by_kernel(builder, yields.items[i]);
    ir_region_end(builder, yields);
    IrValues results = ir_loop(builder, operands.items[0], ir_values_from(operands, 1), body);
    ir_bind(rewriter, op->results, load_totals(rewriter, old, results, 1));
    return true;
}

void steady_carry_totals(IrModule *module, IrFunction *function)
{
    rewrite(module, function, carry_totals);
}

static void build_here(IrRewriter *rewriter, IrValues values)
{
    for (size_t i = 0; i < values.count; i++) {
        if (cost_of(rewriter->context, values.items[i])) {
            const IrOp *op = values.items[i]->op;
            build_here(rewriter, op->operands);
            ir_bind(rewriter, op->results,
                    ir_rebuild(rewriter->builder, op, ir_mapped_all(rewriter, op->operands)));
        }
    }
}

/* Can one lane run it, with its tensors as its own arrays? */
static bool fits_in_lane(const IrOp *op)
{
    bool fits = true;
    switch (op->code) {
    case IR_ALLOCATE: return (uint64_t)ir_type_count(op->results.items[0]->type) < FEWEST_REFUSED_ELEMENTS;
    case IR_KERNEL:
        for (size_t i = 0; i < op->results.count; i++)
            fits &= ir_defined_by(op->operands.items[i], IR_ALLOCATE) &&
                    op->operands.items[i]->region == op->results.items[i]->region;
        return fits;
    case IR_CHECK:
        for (size_t i = 0; i < op->operands.count; i++)
            fits &= op->operands.items[i]->type->kind != IR_TYPE_TEXT ||
                    ir_defined_by(op->operands.items[i], IR_TEXT);
        return fits;
    case IR_IF:
        for (size_t i = 0; i < op->results.count; i++)
            fits &= op->results.items[i]->type->kind == IR_TYPE_SCALAR;
        for (int i = 0; i < 2; i++)
            IR_EACH_OP (inner, op->regions[i])
                fits = fits && fits_in_lane(inner);
        return fits;
    default: return op->code == IR_LOAD || op->code == IR_TEXT || ir_op_has(op, IR_TRAIT_ELEMENTWISE);
    }
}

static bool is_remote_check(const Scalars *scalars, const IrOp *op)
{
    bool only_checks = op->code == IR_CHECK || (op->code == IR_IF && !op->results.count);
    return only_checks && !scalars->is_in_check && cost_of(scalars, op->operands.items[0]) &&
           map_get_pointer(&scalars->frequent, op) && fits_in_lane(op);
}

/* A kernel's function cannot name the program's constants, so it captures them. */
static void copy_texts(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code == IR_TEXT)
        ir_copy_op(rewriter, op);
    for (int i = 0; op->code == IR_IF && i < 2; i++)
        IR_EACH_OP (inner, op->regions[i])
            copy_texts(rewriter, inner);
}

static void copy_with_operands(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    bool is_in_check = ((const Scalars *)rewriter->context)->is_in_check;
    /* One wait before a loop is cheaper than a test of the tensor in each iteration. */
    build_here(rewriter, op->code == IR_LOOP ? ir_captures(builder->arena, op) : IR_NO_VALUES);
    build_here(rewriter, op->operands);
    for (int i = 0; i < 2 && op->regions[i]; i++)
        build_here(rewriter, op->regions[i]->ops.count ? IR_NO_VALUES : op->regions[i]->yields);
    if (is_in_check && op->code == IR_ALLOCATE) {
        const IrType *type = op->results.items[0]->type;
        ir_bind(rewriter, op->results, IR_VALUES(ir_local(builder, type->element, ir_type_count(type))));
    } else if (is_in_check && op->code == IR_KERNEL) {
        IrValues arguments = ir_mapped_all(rewriter, op->operands);
        VECTOR_LAST(&arguments) = ir_index(builder, 0);
        ir_copy_region(rewriter, op->regions[0], arguments);
        ir_bind(rewriter, op->results, ir_values_part(arguments, 0, op->results.count));
    } else {
        ir_copy_op(rewriter, op);
    }
}

/* A bad format is still reported where it stood, though the text may never be needed. */
static void try_format(IrRewriter *rewriter, const IrOp *op)
{
    IrValues operands = {0};
    for (size_t i = 0; i < op->operands.count; i++) {
        IrValue *old = op->operands.items[i];
        VECTOR_PUSH(rewriter->builder->arena, &operands,
                    cost_of(rewriter->context, old) ? ir_placeholder(rewriter->builder, old->type)
                                                    : ir_mapped(rewriter, old));
    }
    ir_rebuild(rewriter->builder, op, operands);
}

static bool defer_op(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    Scalars *scalars = rewriter->context;
    if (is_remote_check(scalars, op)) {
        copy_texts(rewriter, op);
        builder->span = op->span;
        ir_kernel_begin(builder, IR_NO_VALUES);
        scalars->is_in_check = true;
        copy_with_operands(rewriter, op);
        scalars->is_in_check = false;
        ir_kernel_end(builder, IR_NO_VALUES, ir_index(builder, 1), IR_NO_VALUES, IR_KERNEL_TINY);
    } else if (!op->results.count || !cost_of(scalars, op->results.items[0])) {
        copy_with_operands(rewriter, op);
    } else if (ir_op_has_effect(op)) {
        try_format(rewriter, op);
    }
    const IrRegion *ended = map_get_pointer(&scalars->last_of, op);
    build_here(rewriter, ended ? ended->yields : IR_NO_VALUES);
    return true;
}

void steady_defer_scalars(IrModule *module, IrFunction *function)
{
    rewrite(module, function, defer_op);
}
