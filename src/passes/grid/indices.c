/* What is known of a kernel's indices: what divides them, and their ranges. A GPU has no 64-bit integer
 * arithmetic of its own, so those that fit are computed in 32 bits. */
#include "passes/grid/launch.h"

enum {
    LARGEST_MODULUS = 128, /* the side of the largest tile */
    DEEPEST = 10,          /* sums are followed only so far, since their terms may be shared */
};

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t power_in(int64_t number)
{
    int64_t bits = (number & (LARGEST_MODULUS - 1)) | LARGEST_MODULUS;
    return bits & -bits;
}

static Residue residue_from(int64_t modulus, int64_t number)
{
    modulus = smaller(modulus, LARGEST_MODULUS);
    return (Residue){modulus, number & (modulus - 1)};
}

static int64_t multiple_in(Residue residue)
{
    return smaller(residue.modulus, power_in(residue.rest));
}

static Residue combine_residues(IrOpcode code, Residue a, Residue b)
{
    int64_t common = smaller(a.modulus, b.modulus);
    switch (code) {
    case IR_ADD: return residue_from(common, a.rest + b.rest);
    case IR_SUBTRACT: return residue_from(common, a.rest - b.rest);
    case IR_MULTIPLY:
        return residue_from(smaller(a.modulus * multiple_in(b), b.modulus * multiple_in(a)), a.rest * b.rest);
    case IR_REMAINDER: return residue_from(smaller(a.modulus, multiple_in(b)), a.rest);
    case IR_MINIMUM:
    case IR_MAXIMUM: return residue_from(smaller(common, power_in(a.rest - b.rest)), a.rest);
    default: return (Residue){1, 0};
    }
}

static Residue search_residue(const IrValue *value, Premises premises, int depth)
{
    if (ir_is_constant(value))
        return residue_from(LARGEST_MODULUS, value->integer);
    if (value == premises.index)
        return (Residue){premises.width, 0};
    if (premises.grid && !value->op && value->region == premises.grid->function->body)
        return search_residue(premises.grid->arguments.items[value->index].value, (Premises){0}, depth);
    const IrOp *op = value->op;
    if (!depth || !op || op->operands.count != 2 || !ir_op_has(op, IR_TRAIT_ELEMENTWISE) ||
        op->code == IR_DIVIDE)
        return (Residue){1, 0};
    return combine_residues(op->code, search_residue(op->operands.items[0], premises, depth - 1),
                            search_residue(op->operands.items[1], premises, depth - 1));
}

Residue indices_residue(const IrValue *value, Premises premises)
{
    return search_residue(value, premises, DEEPEST);
}

int indices_multiple(const IrValue *value, Premises premises)
{
    return (int)multiple_in(indices_residue(value, premises));
}

Range indices_range(const Range *ranges, const IrValue *value)
{
    return ir_is_constant(value) ? range_of_constant(value) : ranges[value->id];
}

static Range known_range(void *ranges, const IrValue *value)
{
    return indices_range(ranges, value);
}

static void allow_any(Range *ranges, IrValues values)
{
    for (size_t i = 0; i < values.count; i++)
        ranges[values.items[i]->id] = range_of_element(values.items[i]->type->element);
}

static Range range_of_index(const Range *ranges, const IrOp *loop)
{
    Wide least = loop->code == IR_FOR ? indices_range(ranges, loop->operands.items[0]).least : 0;
    Wide end = indices_range(ranges, loop->operands.items[loop->code == IR_FOR]).greatest;
    return (Range){.least = least, .greatest = end > least ? end - 1 : least};
}

static void find_ranges(Range *ranges, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        allow_any(ranges, op->results);
        const IrValue *result = op->results.count ? op->results.items[0] : NULL;
        for (int i = 0; i < 2 && op->regions[i]; i++) {
            allow_any(ranges, op->regions[i]->parameters);
            if (op->code != IR_IF)
                ranges[op->regions[i]->parameters.items[0]->id] = range_of_index(ranges, op);
            find_ranges(ranges, op->regions[i]);
        }
        if (!result || ir_element_is_float(result->type->element))
            continue;
        if (op->code == IR_PLACE && op->attributes.integer == IR_PLACE_LANE)
            ranges[result->id] = (Range){.least = 0, .greatest = IR_GROUP_LANES - 1};
        else if (op->code == IR_PLACE && op->attributes.integer == IR_PLACE_LANES)
            ranges[result->id] = (Range){.least = 1, .greatest = IR_GROUP_LANES};
        else if (op->code == IR_IF)
            ranges[result->id] = range_hull(indices_range(ranges, op->regions[0]->yields.items[0]),
                                            indices_range(ranges, op->regions[1]->yields.items[0]));
        else if (ir_op_has(op, IR_TRAIT_ELEMENTWISE))
            ranges[result->id] = range_of_op(op, result->type->element, known_range, ranges);
    }
}

const Range *indices_ranges(Arena *arena, const IrFunction *function)
{
    Range *ranges = ARENA_ARRAY(arena, Range, function->value_count);
    allow_any(ranges, function->body->parameters);
    find_ranges(ranges, function->body);
    return ranges;
}

static bool is_narrow(const Range *ranges, const IrValue *value)
{
    Range range = indices_range(ranges, value);
    return value->type->element == IR_I64 && range.least >= 0 && range.greatest <= GRID_MOST_NARROW;
}

static IrValue *narrowed(IrRewriter *rewriter, IrValue *old)
{
    IrValue *value = ir_mapped(rewriter, old);
    IrValue *source = ir_defined_by(value, IR_CONVERT) ? value->op->operands.items[0] : value;
    return ir_convert(rewriter->builder, source->type->element == IR_U32 ? source : value, IR_U32);
}

static void narrow_loop(IrRewriter *rewriter, const IrOp *op)
{
    IrBuilder *builder = rewriter->builder;
    IrValue *begin = narrowed(rewriter, op->operands.items[0]);
    IrValue *end = narrowed(rewriter, op->operands.items[1]);
    IrValues initial = ir_mapped_all(rewriter, ir_values_from(op->operands, 2));
    IrValues parameters = ir_for_begin(builder, initial)->parameters;
    parameters.items[0]->type = end->type;
    IrValues arguments = IR_VALUES(ir_convert(builder, parameters.items[0], IR_I64));
    ir_values_extend(builder->arena, &arguments, ir_values_from(parameters, 1));
    IrValues yields = ir_copy_region(rewriter, op->regions[0], arguments);
    ir_bind(rewriter, op->results, ir_for_end(builder, begin, end, initial, yields, &op->attributes));
}

/* A constant term stays wide, so that it can be part of an address. */
static bool gains_from_narrowing(const IrOp *op)
{
    switch (op->code) {
    case IR_ADD: return !ir_is_constant(op->operands.items[1]);
    case IR_FOR: return ir_is_shared_out(op) || ir_iterations(op) == IR_DYNAMIC || ir_iterations(op) > 1;
    case IR_SUBTRACT:
    case IR_MULTIPLY:
    case IR_DIVIDE:
    case IR_REMAINDER:
    case IR_MINIMUM:
    case IR_MAXIMUM:
    case IR_EQUAL:
    case IR_LESS:
    case IR_LESS_EQUAL: return true;
    default: return false;
    }
}

static bool narrow_op(IrRewriter *rewriter, const IrOp *op)
{
    const Range *ranges = rewriter->context;
    IrValue *const *operands = op->operands.items;
    if (op->code == IR_CONVERT && is_narrow(ranges, operands[0])) {
        IrElement element = op->results.items[0]->type->element;
        ir_bind(rewriter, op->results,
                IR_VALUES(ir_convert(rewriter->builder, narrowed(rewriter, operands[0]), element)));
        return true;
    }
    if (!gains_from_narrowing(op) || !is_narrow(ranges, operands[0]) || !is_narrow(ranges, operands[1]))
        return false;
    if (op->code == IR_FOR) {
        narrow_loop(rewriter, op);
        return true;
    }
    const IrValue *old = op->results.items[0];
    if (!ir_op_has(op, IR_TRAIT_TESTS) && !is_narrow(ranges, old))
        return false;
    IrValue *left = narrowed(rewriter, operands[0]);
    IrValue *result = ir_binary(rewriter->builder, op->code, left, narrowed(rewriter, operands[1]));
    ir_bind(rewriter, op->results, IR_VALUES(ir_convert(rewriter->builder, result, old->type->element)));
    return true;
}

void indices_narrow(IrModule *module, IrFunction *function)
{
    ir_rewrite_function(module, function, narrow_op, (void *)indices_ranges(module->arena, function));
}
