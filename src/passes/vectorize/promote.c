/* Keeps small tensors in registers: scalar replacement of aggregates, with vectors among the scalars.
 *
 *     %t = kernel (allocate 4) { store %v: f64x2 at 0; store %w: f64x2 at 2 }
 *     %u = put %t, 3, %e                                                    →     %a = lane 1 %v
 *     %a = load %u, 1                                                             %b = vector (lane 0 %w), %e
 *     %b: f64x2 = load %u, 2
 *
 * A write at a constant offset only changes what is known of the tensor's elements, and a load at one reads
 * that. The tensor is stored when something needs it in memory. A loop or an `if` passes on the pieces of a
 * tensor in place of it, if nothing in it would have to store it. */
#include "ir/kernel.h"
#include "ir/rewrite.h"
#include "ir/vectors.h"
#include "passes/cleanup.h"
#include "passes/vectorize/contents.h"
#include "passes/vectorize/registers.h"

/* The form in which a tensor's elements are made. */
typedef enum Form { FORM_MEMORY, FORM_EITHER, FORM_VECTORS, FORM_SCALARS } Form;

/* Of an old tensor. */
typedef struct Tracked {
    Contents *contents; /* NULL if the rewriter has the tensor itself */
    const IrRegion *home;
    bool needs_memory;
    Form form;
} Tracked;

typedef struct Promoter {
    IrRewriter *rewriter;
    IrBuilder *builder;
    Tracked *tracked; /* by old id */
} Promoter;

static bool is_fixed_access(const IrOp *op)
{
    if (op->code != IR_LOAD && op->code != IR_STORE && op->code != IR_PUT)
        return false;
    const IrType *type = op->operands.items[0]->type;
    const IrValue *offset = op->operands.items[1];
    int lanes = ir_lanes(op->code == IR_LOAD ? op->results.items[0] : op->operands.items[2]);
    return is_promotable(type) && ir_is_constant(offset) && offset->integer >= 0 &&
           offset->integer <= ir_type_count(type) - lanes;
}

static bool has_fixed_buffers(const IrRegion *region, bool is_top)
{
    IR_EACH_OP (op, region) {
        bool uses_buffer = op->operands.count && op->operands.items[0]->is_buffer;
        if ((uses_buffer && !(is_fixed_access(op) && is_top)) ||
            (op->regions[0] && !has_fixed_buffers(op->regions[0], false)) ||
            (op->regions[1] && !has_fixed_buffers(op->regions[1], false)))
            return false;
        if (op->code == IR_LOCAL && !is_promotable(op->results.items[0]->type))
            return false;
    }
    return true;
}

/* Can all that a kernel writes be followed, so that the kernel itself can go? */
static bool dissolves(const IrOp *op)
{
    if (op->code != IR_KERNEL || !op->regions[0]->runs_often || op->regions[0]->parent->only_launches ||
        !ir_is_straight(op))
        return false;
    for (size_t i = 0; i < ir_written_count(op); i++)
        if (!is_promotable(op->operands.items[i]->type))
            return false;
    return has_fixed_buffers(op->regions[0], true);
}

/* The elements of one of its tensors that such a kernel stores. `*form` says how. */
static int64_t count_stored(const IrOp *kernel, size_t position, Form *form)
{
    int64_t count = 0;
    *form = FORM_EITHER;
    IR_EACH_OP (op, kernel->regions[0]) {
        if (op->code != IR_STORE || op->operands.items[0] != kernel->regions[0]->parameters.items[position])
            continue;
        const IrValue *value = op->operands.items[2];
        count += ir_lanes(value);
        if (*form != FORM_VECTORS && !ir_is_constant(value) && !ir_defined_by(value, IR_VECTOR))
            *form = value->type->lanes ? FORM_VECTORS : FORM_SCALARS;
    }
    return count;
}

static bool is_rewritten(const IrOp *kernel, size_t position)
{
    Form form;
    return count_stored(kernel, position, &form) >= ir_type_count(kernel->operands.items[position]->type);
}

static bool is_followed_reshape(const IrOp *op)
{
    return op->code == IR_RESHAPE && is_promotable(op->results.items[0]->type) &&
           ir_type_count(op->results.items[0]->type) == ir_type_count(op->operands.items[0]->type);
}

/* Analysis: which tensors would be stored anyway, and in what form the others are made. */

static void need_memory(Promoter *promoter, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        promoter->tracked[values.items[i]->id].needs_memory = true;
}

static void pass_need(Promoter *promoter, const IrValue *from, const IrValue *to)
{
    promoter->tracked[to->id].needs_memory |= promoter->tracked[from->id].needs_memory;
}

static void find_needs(Promoter *promoter, const IrRegion *region)
{
    IR_EACH_OP_BACKWARD (op, region) {
        IrValue *const *operands = op->operands.items;
        bool is_dissolved = dissolves(op);
        bool is_opaque = (op->code == IR_KERNEL && !ir_is_straight(op)) || op->code == IR_TILED_MATMUL;
        for (int i = 0; !is_opaque && i < 2 && op->regions[i]; i++) {
            for (size_t j = 0; op->code == IR_IF && j < op->results.count; j++)
                pass_need(promoter, op->results.items[j], op->regions[i]->yields.items[j]);
            if (!ir_ends_in_trap(op->regions[i]))
                find_needs(promoter, op->regions[i]);
        }
        if (is_opaque)
            need_memory(promoter, ir_captures(promoter->builder->arena, op));
        if (op->code == IR_LOOP) {
            for (size_t i = 1; i < op->operands.count; i++)
                pass_need(promoter, op->regions[0]->parameters.items[i], operands[i]);
        } else if (is_dissolved) {
            for (size_t i = 0; i < ir_written_count(op); i++)
                if (!is_rewritten(op, i))
                    pass_need(promoter, op->results.items[i], operands[i]);
        } else if ((op->code == IR_PUT && is_fixed_access(op)) || is_followed_reshape(op)) {
            pass_need(promoter, op->results.items[0], operands[0]);
        } else if (!is_fixed_access(op)) {
            need_memory(promoter, op->operands);
        }
    }
}

static Form *form_of(const Promoter *promoter, const IrValue *value)
{
    return &promoter->tracked[value->id].form;
}

static Form joined_form(Form first, Form second)
{
    return !first || !second ? FORM_MEMORY : first > second ? first : second;
}

static void find_forms(Promoter *promoter, const IrRegion *region);

static Form form_of_result(Promoter *promoter, const IrOp *op, size_t position)
{
    Form form = FORM_MEMORY;
    switch (op->code) {
    case IR_ALLOCATE:
    case IR_UNDEFINED:
    case IR_DATA: return FORM_EITHER;
    case IR_PACK: return FORM_SCALARS;
    case IR_RESHAPE: return is_followed_reshape(op) ? *form_of(promoter, op->operands.items[0]) : FORM_MEMORY;
    case IR_PUT:
        form = is_fixed_access(op) ? *form_of(promoter, op->operands.items[0]) : FORM_MEMORY;
        return form == FORM_EITHER ? FORM_SCALARS : form;
    case IR_KERNEL:
        if (!dissolves(op))
            return FORM_MEMORY;
        count_stored(op, position, &form);
        return is_rewritten(op, position)
                   ? form
                   : joined_form(form, *form_of(promoter, op->operands.items[position]));
    case IR_IF:
        if (promoter->tracked[op->results.items[position]->id].needs_memory)
            return FORM_MEMORY;
        return joined_form(*form_of(promoter, op->regions[0]->yields.items[position]),
                           *form_of(promoter, op->regions[1]->yields.items[position]));
    case IR_LOOP:
        return joined_form(*form_of(promoter, op->regions[0]->parameters.items[position + 1]),
                           *form_of(promoter, op->regions[0]->yields.items[position + 1]));
    default: return FORM_MEMORY;
    }
}

static void find_forms(Promoter *promoter, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        for (size_t i = 1; op->code == IR_LOOP && i < op->operands.count; i++) {
            const IrValue *carried = op->regions[0]->parameters.items[i];
            bool is_free = ir_type_is_small(carried->type) && !promoter->tracked[carried->id].needs_memory;
            *form_of(promoter, carried) = is_free ? FORM_EITHER : FORM_MEMORY;
        }
        for (int i = 0; (op->code == IR_LOOP || op->code == IR_IF) && i < 2 && op->regions[i]; i++)
            find_forms(promoter, op->regions[i]);
        bool runs_often = op->regions[0] ? op->regions[0]->runs_often : region->runs_often;
        for (size_t i = 0; runs_often && i < op->results.count; i++)
            if (is_promotable(op->results.items[i]->type))
                *form_of(promoter, op->results.items[i]) = form_of_result(promoter, op, i);
    }
}

/* Rewriting. */

static void track(Promoter *promoter, const IrValue *old, Contents *contents)
{
    promoter->tracked[old->id].contents = contents;
    promoter->tracked[old->id].home = promoter->builder->region;
}

static Contents *contents_of(Promoter *promoter, IrValue *old)
{
    Contents *contents = promoter->tracked[old->id].contents;
    return contents
               ? contents
               : contents_create(promoter->builder->arena, old->type, ir_mapped(promoter->rewriter, old));
}

static void materialize(Promoter *promoter, IrValues old)
{
    for (size_t i = 0; i < old.count; i++) {
        const Tracked *tracked = &promoter->tracked[old.items[i]->id];
        if (tracked->contents)
            ir_bind(promoter->rewriter, ir_values_part(old, i, 1),
                    IR_VALUES(contents_materialize(promoter->builder, tracked->contents,
                                                   tracked->home == promoter->builder->region)));
    }
}

static int piece_lanes(const Promoter *promoter, const IrValue *target, int64_t offset)
{
    bool is_in_vectors = *form_of(promoter, target) == FORM_VECTORS;
    return is_in_vectors ? contents_piece(&promoter->builder->module->target, target->type, offset) : 1;
}

/* The values `old` on their way to `targets`, each in pieces unless its target is in memory. */
static IrValues split(Promoter *promoter, IrValues old, IrValues targets)
{
    IrValues pieces = {0};
    for (size_t i = 0; i < old.count; i++) {
        if (!*form_of(promoter, targets.items[i])) {
            materialize(promoter, ir_values_part(old, i, 1));
            VECTOR_PUSH(promoter->builder->arena, &pieces,
                        ir_cast(promoter->builder, ir_mapped(promoter->rewriter, old.items[i]),
                                targets.items[i]->type));
            continue;
        }
        const Contents *contents = contents_of(promoter, old.items[i]);
        for (int64_t offset = 0; offset < ir_type_count(contents->type);
             offset += ir_lanes(VECTOR_LAST(&pieces)))
            VECTOR_PUSH(promoter->builder->arena, &pieces,
                        contents_read(promoter->builder, contents, offset,
                                      piece_lanes(promoter, targets.items[i], offset)));
    }
    return pieces;
}

/* Binds `old`, which are those targets or stand for them, to the pieces. */
static void reassemble(Promoter *promoter, IrValues old, IrValues targets, IrValues pieces)
{
    size_t next = 0;
    for (size_t i = 0; i < old.count; i++) {
        if (!*form_of(promoter, targets.items[i])) {
            ir_bind(promoter->rewriter, ir_values_part(old, i, 1), ir_values_part(pieces, next++, 1));
            continue;
        }
        Contents *contents = contents_create(promoter->builder->arena, old.items[i]->type, NULL);
        for (int64_t offset = 0; offset < ir_type_count(contents->type);
             offset += ir_lanes(pieces.items[next++]))
            contents_write(contents, offset, pieces.items[next]);
        track(promoter, old.items[i], contents);
    }
}

/* The lanes of the piece at `offset` that an `if` passes on, or 0 for an element that both arms leave alone.
 * Scalars stay scalars, since packing them for the way out would delay their readers. */
static int merged_lanes(const Promoter *promoter, const IrValue *result, Contents *const arms[2],
                        int64_t offset)
{
    int lanes = piece_lanes(promoter, result, offset);
    if (contents_agree(arms[0], arms[1], offset, lanes))
        return 0;
    if (!contents_has_scalars(arms[0], offset, lanes) && !contents_has_scalars(arms[1], offset, lanes))
        return lanes;
    return contents_agree(arms[0], arms[1], offset, 1) ? 0 : 1;
}

/* Lets each of the finished `arms` yield the pieces of result `position`. */
static void yield_pieces(Promoter *promoter, const IrOp *op, size_t position, IrRegion *const arms[2],
                         Contents *const contents[2])
{
    IrBuilder *builder = promoter->builder;
    const IrValue *result = op->results.items[position];
    for (int arm = 0; arm < 2; arm++) {
        builder->region = arms[arm];
        IrValues yields = {0};
        ir_values_extend(builder->arena, &yields, arms[arm]->yields);
        for (int64_t offset = 0; offset < ir_type_count(result->type);) {
            int lanes = merged_lanes(promoter, result, contents, offset);
            if (lanes)
                VECTOR_PUSH(builder->arena, &yields, contents_read(builder, contents[arm], offset, lanes));
            offset += lanes ? lanes : 1;
        }
        ir_region_end(builder, yields);
    }
}

/* Takes those pieces from the front of `results`. */
static void receive_pieces(Promoter *promoter, const IrValue *result, Contents *const contents[2],
                           IrValues *results)
{
    Contents *merged = contents_create(promoter->builder->arena, result->type, NULL);
    for (int64_t offset = 0; offset < ir_type_count(result->type);) {
        int lanes = merged_lanes(promoter, result, contents, offset);
        if (lanes) {
            contents_write(merged, offset, results->items[0]);
            *results = ir_values_from(*results, 1);
        } else {
            merged->elements[offset] = contents[0]->elements[offset];
            merged->elements[offset].is_in_memory = false;
        }
        offset += lanes ? lanes : 1;
    }
    track(promoter, result, merged);
}

/* The arms yield what stays whole first, and then the pieces of the rest. */
static void promote_if(Promoter *promoter, const IrOp *op)
{
    IrBuilder *builder = promoter->builder;
    IrValue *condition = ir_mapped(promoter->rewriter, op->operands.items[0]);
    if (ir_is_constant(condition)) {
        const IrRegion *taken = op->regions[ir_is_number(condition, 0)];
        ir_copy_ops(promoter->rewriter, taken);
        reassemble(promoter, op->results, op->results, split(promoter, taken->yields, op->results));
        return;
    }
    IrRegion *arms[2] = {0};
    IrValues whole = {0};
    Contents **contents = ARENA_ARRAY(builder->arena, Contents *, 2 * op->results.count);
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = ir_region_begin(builder);
        ir_copy_ops(promoter->rewriter, op->regions[arm]);
        IrValues yields = {0};
        whole.count = 0;
        for (size_t i = 0; i < op->results.count; i++) {
            IrValue *yielded = op->regions[arm]->yields.items[i];
            if (*form_of(promoter, op->results.items[i])) {
                contents[2 * i + (size_t)arm] = contents_of(promoter, yielded);
            } else {
                VECTOR_PUSH(builder->arena, &whole, op->results.items[i]);
                VECTOR_PUSH(builder->arena, &yields, yielded);
            }
        }
        ir_region_end(builder, split(promoter, yields, whole));
    }
    for (size_t i = 0; i < op->results.count; i++)
        if (contents[2 * i])
            yield_pieces(promoter, op, i, arms, contents + 2 * i);
    builder->span = op->span;
    IrValues results = ir_if(builder, condition, arms[0], arms[1]);
    ir_bind(promoter->rewriter, whole, ir_values_part(results, 0, whole.count));
    results = ir_values_from(results, whole.count);
    for (size_t i = 0; i < op->results.count; i++)
        if (contents[2 * i])
            receive_pieces(promoter, op->results.items[i], contents + 2 * i, &results);
}

static void promote_loop(Promoter *promoter, const IrOp *op)
{
    IrBuilder *builder = promoter->builder;
    const IrRegion *old = op->regions[0];
    IrValues captures = ir_captures(builder->arena, op);
    for (size_t i = 0; i < captures.count; i++)
        if (promoter->tracked[captures.items[i]->id].needs_memory)
            materialize(promoter, ir_values_part(captures, i, 1));
    IrValues initial = split(promoter, ir_values_from(op->operands, 1), op->results);
    IrRegion *body = ir_loop_begin(builder, initial);
    ir_bind(promoter->rewriter, ir_values_part(old->parameters, 0, 1),
            ir_values_part(body->parameters, 0, 1));
    reassemble(promoter, ir_values_from(old->parameters, 1), op->results,
               ir_values_from(body->parameters, 1));
    ir_copy_ops(promoter->rewriter, old);
    IrValues yields = IR_VALUES(ir_mapped(promoter->rewriter, old->yields.items[0]));
    ir_values_extend(builder->arena, &yields, split(promoter, ir_values_from(old->yields, 1), op->results));
    ir_region_end(builder, yields);
    builder->span = op->span;
    IrValues results = ir_loop(builder, ir_mapped(promoter->rewriter, op->operands.items[0]), initial, body);
    VECTOR_LAST(&builder->region->ops)->attributes = op->attributes;
    reassemble(promoter, op->results, op->results, results);
}

static void dissolve_kernel(Promoter *promoter, const IrOp *op)
{
    IrBuilder *builder = promoter->builder;
    const IrRegion *body = op->regions[0];
    size_t count = ir_written_count(op);
    for (size_t i = 0; i < count; i++) {
        IrValue *tensor = op->operands.items[i];
        track(promoter, body->parameters.items[i],
              contents_copy(builder->arena, contents_of(promoter, tensor), tensor->type));
    }
    ir_bind(promoter->rewriter, ir_values_from(body->parameters, count), IR_VALUES(ir_index(builder, 0)));
    IR_EACH_OP (inner, body)
        if (inner->code == IR_LOCAL)
            track(promoter, inner->results.items[0],
                  contents_create(builder->arena, inner->results.items[0]->type, NULL));
    ir_copy_ops(promoter->rewriter, body);
    for (size_t i = 0; i < count; i++) {
        Contents *contents = promoter->tracked[body->parameters.items[i]->id].contents;
        bool is_all_new = true;
        for (int64_t offset = 0; offset < ir_type_count(contents->type); offset++)
            is_all_new &= contents->elements[offset].source && !contents->elements[offset].is_in_memory;
        contents->memory = is_all_new && ir_type_is_small(contents->type) ? NULL : contents->memory;
        track(promoter, op->results.items[i], contents);
    }
    ir_bind(promoter->rewriter, ir_values_from(op->results, count),
            ir_mapped_all(promoter->rewriter, body->yields));
}

/* The ops that only change or read what is known. False for any other. */
static bool follow(Promoter *promoter, const IrOp *op)
{
    IrBuilder *builder = promoter->builder;
    IrValue *const *operands = op->operands.items;
    IrValue *result = op->results.count ? op->results.items[0] : NULL;
    if (op->code == IR_LOCAL)
        return promoter->tracked[result->id].contents != NULL;
    if (op->code == IR_LOAD || op->code == IR_STORE) {
        Contents *contents = promoter->tracked[operands[0]->id].contents;
        if (!contents || !is_fixed_access(op))
            return false;
        if (result)
            ir_bind(promoter->rewriter, op->results,
                    IR_VALUES(contents_read(builder, contents, operands[1]->integer, ir_lanes(result))));
        else
            contents_write(contents, operands[1]->integer, ir_mapped(promoter->rewriter, operands[2]));
        return true;
    }
    if (!result || !is_promotable(result->type) || !result->region->runs_often)
        return false;
    Contents *contents = NULL;
    if (op->code == IR_ALLOCATE || op->code == IR_UNDEFINED || op->code == IR_PACK) {
        contents = contents_create(builder->arena, result->type, NULL);
        contents->is_undefined = op->code == IR_UNDEFINED;
        for (size_t i = 0; op->code == IR_PACK && i < op->operands.count; i++)
            contents_write(contents, (int64_t)i, ir_mapped(promoter->rewriter, operands[i]));
    } else if (is_followed_reshape(op) || is_fixed_access(op)) {
        contents = contents_copy(builder->arena, contents_of(promoter, operands[0]), result->type);
        if (op->code == IR_PUT)
            contents_write(contents, operands[1]->integer, ir_mapped(promoter->rewriter, operands[2]));
    }
    if (contents)
        track(promoter, result, contents);
    return contents != NULL;
}

static bool promote_op(IrRewriter *rewriter, const IrOp *op)
{
    Promoter *promoter = rewriter->context;
    if (op->code == IR_IF) {
        promote_if(promoter, op);
    } else if (op->code == IR_LOOP) {
        promote_loop(promoter, op);
    } else if (dissolves(op)) {
        dissolve_kernel(promoter, op);
    } else if (!follow(promoter, op)) {
        materialize(promoter, op->operands);
        IrValues captures = ir_captures(promoter->builder->arena, op);
        bool is_opaque = op->code == IR_TILED_MATMUL || (op->code == IR_KERNEL && !ir_is_straight(op));
        /* A kernel cannot make a tensor. One that becomes a function also takes none in pieces. */
        if (is_opaque)
            materialize(promoter, captures);
        else if (op->code == IR_KERNEL)
            IR_EACH_OP (inner, op->regions[0])
                if (!is_fixed_access(inner))
                    materialize(promoter, inner->regions[0] ? captures : inner->operands);
        rewriter->hook = is_opaque ? NULL : promote_op;
        ir_copy_op(rewriter, op);
        rewriter->hook = promote_op;
    }
    return true;
}

void promote_function(IrModule *module, IrFunction *function)
{
    const IrRegion *old = function->body;
    uint32_t value_count = function->value_count;
    IrBuilder builder = ir_function_begin(module, function);
    IrRewriter rewriter = ir_rewriter(&builder, value_count);
    Promoter promoter = {&rewriter, &builder, ARENA_ARRAY(module->arena, Tracked, value_count)};
    rewriter.hook = promote_op;
    rewriter.context = &promoter;
    find_needs(&promoter, old);
    find_forms(&promoter, old);
    ir_bind(&rewriter, old->parameters, function->body->parameters);
    ir_copy_ops(&rewriter, old);
    materialize(&promoter, old->yields);
    ir_function_end(&builder, ir_mapped_all(&rewriter, old->yields));
    prune_function(module, function);
}
