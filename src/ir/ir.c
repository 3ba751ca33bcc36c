#include "ir/ir.h"

#include <math.h>
#include <string.h>

#include "values/element.h"

enum {
    ELEMENTWISE = IR_TRAIT_ELEMENTWISE,
    COMMUTES = IR_TRAIT_COMMUTES,
    TESTS = IR_TRAIT_TESTS,
    COSTLY = IR_TRAIT_COSTLY,
    LAYOUT = IR_TRAIT_LAYOUT,
    WRITES = IR_TRAIT_WRITES,
    REDUCES = IR_TRAIT_REDUCES,
    SCHEDULED = IR_TRAIT_SCHEDULED,
};

static const IrOpInfo op_table[] = {
#define OP(id, ...) {__VA_ARGS__},
#include "ir/ops.def"
#undef OP
};

IrModule *ir_module_create(Arena *arena)
{
    IrModule *module = ARENA_NEW(arena, IrModule);
    module->arena = arena;
    return module;
}

static IrTypes copy_types(Arena *arena, IrTypes types)
{
    return (IrTypes){arena_copy(arena, types.items, types.count * sizeof(IrType *)), types.count,
                     types.count};
}

IrFunction *ir_function_create(IrModule *module, const char *name, Span span, IrTypes parameters,
                               IrTypes results)
{
    IrFunction *function = ARENA_NEW(module->arena, IrFunction);
    *function = (IrFunction){.name = name,
                             .id = module->function_count++,
                             .span = span,
                             .parameter_types = copy_types(module->arena, parameters),
                             .result_types = copy_types(module->arena, results)};
    VECTOR_PUSH(module->arena, &module->functions, function);
    return function;
}

const IrOpInfo *ir_op_info(IrOpcode code)
{
    return &op_table[code];
}

bool ir_op_has(const IrOp *op, IrTrait trait)
{
    return (op_table[op->code].traits & trait) != 0;
}

bool ir_op_has_effect(const IrOp *op)
{
    if (op->code == IR_RUNTIME)
        return !(op->attributes.integer & IR_RUNTIME_PURE);
    return op->code == IR_CHECK || op->code == IR_REQUIRE || op->code == IR_STORE ||
           op->code == IR_PREFETCH || op->code == IR_RELEASE || op->code == IR_BARRIER || op->code == IR_TILE;
}

static IrValue *intern_constant(IrModule *module, IrElement element, int64_t integer, double real)
{
    int64_t key[2] = {element, integer};
    if (ir_element_is_float(element))
        memcpy(&key[1], &real, sizeof real);
    IrValue *value = map_get(&module->constants, key, sizeof key);
    if (!value) {
        value = ARENA_NEW(module->arena, IrValue);
        *value = (IrValue){.type = ir_type_scalar(module, element), .integer = integer, .real = real};
        map_put(module->arena, &module->constants, key, sizeof key, value);
    }
    return value;
}

IrValue *ir_constant_integer(IrModule *module, IrElement element, int64_t value)
{
    if (ir_element_is_float(element))
        return ir_constant_real(module, element, element == IR_F64 ? (double)value : (double)(float)value);
    if (element == IR_BOOL)
        return intern_constant(module, element, value != 0, 0);
    int unused_bits = 64 - 8 * ir_element_size(element);
    uint64_t raised = (uint64_t)value << unused_bits;
    value = ir_element_is_signed(element) ? (int64_t)raised >> unused_bits : (int64_t)(raised >> unused_bits);
    return intern_constant(module, element, value, 0);
}

IrValue *ir_constant_real(IrModule *module, IrElement element, double value)
{
    if (element == IR_BOOL)
        return ir_constant_integer(module, element, value != 0);
    if (!ir_element_is_float(element)) {
        bool fits_signed = value >= -0x1p63 && value < 0x1p63;
        bool fits_unsigned = value >= 0 && value < 0x1p64;
        int64_t whole = fits_signed ? (int64_t)value : fits_unsigned ? (int64_t)(uint64_t)value : 0;
        return ir_constant_integer(module, element, whole);
    }
    if (element == IR_F32)
        value = (float)value;
    else if (element == IR_BF16)
        value = faber_bf16_to_f32(faber_f64_to_bf16(value));
    else if (element == IR_F16)
        value = faber_f16_to_f32(faber_f64_to_f16(value));
    return intern_constant(module, element, 0, value);
}

bool ir_is_constant(const IrValue *value)
{
    return !value->region;
}

bool ir_is_number(const IrValue *value, int64_t number)
{
    if (ir_defined_by(value, IR_BROADCAST))
        value = value->op->operands.items[0];
    if (!ir_is_constant(value))
        return false;
    return ir_element_is_float(value->type->element) ? value->real == (double)number
                                                     : value->integer == number;
}

IrOp *ir_defined_by(const IrValue *value, IrOpcode code)
{
    return value->op && value->op->code == code ? value->op : NULL;
}

IrValues ir_values_part(IrValues values, size_t first, size_t count)
{
    return (IrValues){count ? values.items + first : NULL, count, 0};
}

IrValues ir_values_from(IrValues values, size_t first)
{
    return ir_values_part(values, first, values.count - first);
}

void ir_values_extend(Arena *arena, IrValues *values, IrValues more)
{
    for (size_t i = 0; i < more.count; i++)
        VECTOR_PUSH(arena, values, more.items[i]);
}

IrTypes ir_types_of(Arena *arena, IrValues values)
{
    IrTypes types = {ARENA_ARRAY(arena, const IrType *, values.count), values.count, values.count};
    for (size_t i = 0; i < values.count; i++)
        types.items[i] = values.items[i]->type;
    return types;
}

bool ir_region_within(const IrRegion *inner, const IrRegion *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

size_t ir_check_hole(const IrOp *check, const char *at)
{
    if (at[0] != '{' || at[1] < '0' || at[1] > '9' || at[2] != '}')
        return 0;
    size_t operand = (size_t)(at[1] - '0') + 1;
    return operand < check->operands.count ? operand : 0;
}

bool ir_ends_in_trap(const IrRegion *region)
{
    const IrOp *last = region->ops.count ? VECTOR_LAST(&region->ops) : NULL;
    return last && last->code == IR_CHECK && ir_is_number(last->operands.items[0], 0);
}

bool ir_holds(const IrRegion *region, IrOpcode code)
{
    IR_EACH_OP (op, region)
        if (op->code == code || (op->regions[0] && ir_holds(op->regions[0], code)) ||
            (op->regions[1] && ir_holds(op->regions[1], code)))
            return true;
    return false;
}
