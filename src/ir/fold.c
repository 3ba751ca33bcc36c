/* Constant folding and identities of elementwise ops. Each gives exactly what the op would give at
 * run time: nothing here regroups floats or assumes that they are finite. Only a power may
 * differ in its last bits (`power.c`). */
#include <math.h>
#include <string.h>

#include "ir/builder_private.h"

static IrValue *fold_reals(IrModule *module, IrOpcode code, IrElement result, double a, double b)
{
    double value = 0;
    switch (code) {
    case IR_NEGATE: value = -a; break;
    case IR_ADD: value = a + b; break;
    case IR_SUBTRACT: value = a - b; break;
    case IR_MULTIPLY: value = a * b; break;
    case IR_DIVIDE: value = a / b; break;
    case IR_MINIMUM: value = a < b || isnan(a) ? a : b; break;
    case IR_MAXIMUM: value = a > b || isnan(a) ? a : b; break;
    case IR_ABS: value = fabs(a); break;
    case IR_SQRT: value = sqrt(a); break;
    case IR_FLOOR: value = floor(a); break;
    case IR_TRUNCATE: value = trunc(a); break;
    case IR_EQUAL: value = a == b; break;
    case IR_NOT_EQUAL: value = a != b; break;
    case IR_LESS: value = a < b; break;
    case IR_LESS_EQUAL: value = a <= b; break;
    case IR_STOP:
    case IR_CONVERT: value = a; break;
    default: return NULL;
    }
    return ir_constant_real(module, result, value);
}

/* 128 bits hold every operand, and every exact result but the product of two large `u64`s. */
static __int128 wide_value(const IrValue *constant)
{
    return constant->type->element == IR_U64 ? (__int128)(uint64_t)constant->integer : constant->integer;
}

static IrValue *fold_overflow(IrModule *module, IrOpcode code, IrElement element, __int128 a, __int128 b)
{
    __int128 exact = code == IR_ADD_OVERFLOWS ? a + b : a - b;
    if (code == IR_MULTIPLY_OVERFLOWS)
        exact = (__int128)((unsigned __int128)a * (unsigned __int128)b);
    return ir_constant_integer(module, IR_BOOL,
                               wide_value(ir_constant_integer(module, element, (int64_t)exact)) != exact);
}

static IrValue *fold_integers(IrModule *module, IrOpcode code, IrElement element, IrElement result,
                              __int128 a, __int128 b)
{
    __int128 value = 0;
    bool divides = code == IR_DIVIDE || code == IR_REMAINDER;
    bool shifts = code == IR_SHIFT_LEFT || code == IR_SHIFT_RIGHT;
    /* A check that comes first will fail, so any value will do. */
    if ((divides && b == 0) || (shifts && (b < 0 || b > 63)))
        return ir_constant_integer(module, result, 0);
    switch (code) {
    case IR_NEGATE: value = -a; break;
    case IR_ADD: value = a + b; break;
    case IR_SUBTRACT: value = a - b; break;
    case IR_MULTIPLY: value = (uint64_t)a * (uint64_t)b; break;
    case IR_DIVIDE: value = b ? a / b : 0; break;
    case IR_REMAINDER: value = b ? a % b : 0; break;
    case IR_MINIMUM: value = a < b ? a : b; break;
    case IR_MAXIMUM: value = a > b ? a : b; break;
    case IR_ABS: value = a < 0 ? -a : a; break;
    case IR_SIGN: value = (a > 0) - (a < 0); break;
    case IR_AND: value = a & b; break;
    case IR_OR: value = a | b; break;
    case IR_XOR: value = a ^ b; break;
    case IR_SHIFT_LEFT: value = (uint64_t)a << b; break;
    case IR_SHIFT_RIGHT: value = a >> b; break;
    case IR_EQUAL: value = a == b; break;
    case IR_NOT_EQUAL: value = a != b; break;
    case IR_LESS: value = a < b; break;
    case IR_LESS_EQUAL: value = a <= b; break;
    case IR_ADD_OVERFLOWS:
    case IR_SUBTRACT_OVERFLOWS:
    case IR_MULTIPLY_OVERFLOWS: return fold_overflow(module, code, element, a, b);
    case IR_CONVERT:
        if (ir_element_is_float(result))
            return ir_constant_real(module, result, result == IR_F64 ? (double)a : (double)(float)a);
        value = a;
        break;
    default: return NULL;
    }
    return ir_constant_integer(module, result, (int64_t)value);
}

/* x + c and x - c, as the pair (x, c). */
static IrValue *split_offset(IrValue *value, uint64_t *offset)
{
    *offset = 0;
    if (!ir_defined_by(value, IR_ADD) || !ir_is_constant(value->op->operands.items[1]))
        return value;
    *offset = (uint64_t)value->op->operands.items[1]->integer;
    return value->op->operands.items[0];
}

/* Keeps a scalar's constant term outermost, so that offsets which differ by a constant show it. */
static IrValue *simplify_integer_sum(IrBuilder *builder, IrOpcode code, IrValue *a, IrValue *b)
{
    uint64_t a_offset = 0;
    uint64_t b_offset = (uint64_t)b->integer;
    if (a->type->rank || b->type->rank)
        return NULL;
    IrValue *a_base = split_offset(a, &a_offset);
    IrValue *b_base = ir_is_constant(b) ? NULL : split_offset(b, &b_offset);
    if (code == IR_SUBTRACT && a == b)
        return ir_number_like(builder, a, 0);
    bool is_normal = !a_offset && (b_base ? !b_offset : code == IR_ADD);
    if (is_normal)
        return NULL;
    uint64_t offset = code == IR_ADD ? a_offset + b_offset : a_offset - b_offset;
    IrValue *base = b_base ? ir_binary(builder, code, a_base, b_base) : a_base;
    return ir_add(builder, base, ir_constant_integer(builder->module, a->type->element, (int64_t)offset));
}

static IrValue *simplify_index_product(IrBuilder *builder, IrValue *a, IrValue *b)
{
    uint64_t offset = 0;
    IrValue *base = split_offset(a, &offset);
    if (!offset || !ir_is_constant(b) || a->type != b->type || a->type->element != IR_I64)
        return NULL;
    return ir_add(builder, ir_multiply(builder, base, b),
                  ir_index(builder, (int64_t)(offset * (uint64_t)b->integer)));
}

static IrValue *simplify_integers(IrBuilder *builder, IrOpcode code, IrValue *a, IrValue *b)
{
    bool is_bool = a->type->element == IR_BOOL;
    bool zero = ir_is_number(b, 0);
    bool one = ir_is_number(b, 1);
    switch (code) {
    case IR_ADD:
    case IR_SUBTRACT: return zero ? a : simplify_integer_sum(builder, code, a, b);
    case IR_MULTIPLY: return zero ? b : one ? a : simplify_index_product(builder, a, b);
    case IR_DIVIDE: return one ? a : NULL;
    case IR_REMAINDER: return one ? ir_number_like(builder, a, 0) : NULL;
    case IR_AND: return zero ? b : a == b || (is_bool && one) ? a : NULL;
    case IR_OR: return zero || a == b ? a : is_bool && one ? b : NULL;
    case IR_XOR:
        if (ir_defined_by(a, IR_XOR) && a->op->operands.items[1] == b)
            return a->op->operands.items[0];
        return zero ? a : NULL;
    case IR_SHIFT_LEFT:
    case IR_SHIFT_RIGHT: return zero ? a : NULL;
    case IR_MINIMUM:
    case IR_MAXIMUM: return a == b ? a : NULL;
    case IR_EQUAL:
    case IR_LESS_EQUAL: return a == b ? ir_bool(builder, true) : NULL;
    case IR_NOT_EQUAL:
    case IR_LESS: return a == b ? ir_bool(builder, false) : NULL;
    case IR_ADD_OVERFLOWS:
    case IR_SUBTRACT_OVERFLOWS: return zero ? ir_bool(builder, false) : NULL;
    case IR_MULTIPLY_OVERFLOWS: return zero || one ? ir_bool(builder, false) : NULL;
    case IR_STOP:
    case IR_FLOOR:
    case IR_CEILING:
    case IR_ROUND:
    case IR_TRUNCATE: return a;
    default: return NULL;
    }
}

static bool has_exact_reciprocal(const IrValue *value)
{
    int exponent = 0;
    return ir_is_constant(value) && fabs(frexp(value->real, &exponent)) == 0.5 && exponent > -100 &&
           exponent < 100;
}

static IrValue *simplify_reals(IrBuilder *builder, IrOpcode code, IrValue *a, IrValue *b)
{
    switch (code) {
    case IR_NEGATE: return ir_defined_by(a, IR_NEGATE) ? a->op->operands.items[0] : NULL;
    case IR_SUBTRACT: return ir_is_constant(b) && b->real == 0 && !signbit(b->real) ? a : NULL;
    case IR_MULTIPLY: return ir_is_number(b, 1) ? a : NULL;
    case IR_DIVIDE:
        return has_exact_reciprocal(b) ? ir_multiply(builder, a, ir_number_like(builder, b, 1 / b->real))
                                       : NULL;
    case IR_POWER: return ir_expand_power(builder, a, b);
    case IR_POLYGAMMA:
        return builder->module->is_differentiated ? ir_expand_polygamma(builder, a, (int)b->real) : NULL;
    case IR_SCALE:
        if (ir_is_number(a, 0))
            return a;
        return ir_is_constant(a) || (ir_is_constant(b) && isfinite(b->real)) ? ir_multiply(builder, a, b)
                                                                             : NULL;
    default: return NULL;
    }
}

static IrValue *simplify_select(IrValue *mask, IrValue *chosen, IrValue *otherwise)
{
    if (ir_is_constant(mask) || chosen == otherwise)
        return ir_is_number(mask, 0) ? otherwise : chosen;
    if (chosen->type->element == IR_BOOL && ir_is_number(chosen, 1) && ir_is_number(otherwise, 0))
        return mask;
    return NULL;
}

/* Is `indices` a constant table, as a check of its range has it, with each one below `count`? */
static bool is_table_below(const IrValue *indices, const IrValue *count)
{
    const IrOp *conversion = ir_defined_by(indices, IR_CONVERT);
    const IrOp *data = conversion ? ir_defined_by(conversion->operands.items[0], IR_DATA) : NULL;
    if (!data || !ir_is_constant(count) || count->type->element != IR_U64 ||
        data->results.items[0]->type->element != IR_I64)
        return false;
    for (size_t at = 0; at < data->attributes.length; at += sizeof(uint64_t)) {
        uint64_t index;
        memcpy(&index, data->attributes.text + at, sizeof index);
        if (index >= (uint64_t)count->integer)
            return false;
    }
    return true;
}

IrValue *ir_fold_elementwise(IrBuilder *builder, IrOpcode code, IrValues operands, IrElement result)
{
    IrValue *a = operands.items[0];
    IrValue *b = VECTOR_LAST(&operands);
    if (code == IR_SELECT)
        return simplify_select(a, operands.items[1], b);
    if (code == IR_LESS && is_table_below(a, b))
        return ir_bool(builder, true);
    bool is_float = ir_element_is_float(a->type->element);
    if (ir_is_constant(a) && ir_is_constant(b)) {
        IrValue *folded = is_float ? fold_reals(builder->module, code, result, a->real, b->real)
                                   : fold_integers(builder->module, code, a->type->element, result,
                                                   wide_value(a), wide_value(b));
        /* An op that makes a NaN stays, for `--check-nan` to find. */
        if (folded && !(builder->module->checks_nan && isnan(folded->real) && !isunordered(a->real, b->real)))
            return folded;
    }
    return is_float ? simplify_reals(builder, code, a, b) : simplify_integers(builder, code, a, b);
}

/* Elements lie in little-endian order, as on every target of ours. Halves are not folded. */
IrValue *ir_data_element(IrBuilder *builder, const IrOp *data, int64_t offset)
{
    const IrType *type = data->results.items[0]->type;
    if (ir_element_is_half(type->element) || offset < 0 || offset >= ir_type_count(type))
        return NULL;
    union {
        int64_t integer;
        float single;
        double real;
    } bits = {0};
    size_t size = (size_t)ir_element_size(type->element);
    memcpy(&bits, data->attributes.text + (size_t)offset * size, size);
    if (ir_element_is_float(type->element))
        return ir_constant_real(builder->module, type->element,
                                type->element == IR_F32 ? bits.single : bits.real);
    return ir_constant_integer(builder->module, type->element, bits.integer);
}

IrValue *ir_data_from_constants(IrBuilder *builder, const IrType *type, IrValues scalars)
{
    for (size_t i = 0; i < scalars.count; i++)
        if (!ir_is_constant(scalars.items[i]))
            return NULL;
    if (ir_element_is_half(type->element))
        return NULL;
    size_t size = (size_t)ir_element_size(type->element);
    char *bytes = arena_allocate(builder->arena, size * scalars.count);
    for (size_t i = 0; i < scalars.count; i++) {
        const IrValue *scalar = scalars.items[i];
        if (type->element == IR_F32)
            memcpy(bytes + i * size, &(float){(float)scalar->real}, size);
        else
            memcpy(bytes + i * size, type->element == IR_F64 ? (const void *)&scalar->real : &scalar->integer,
                   size);
    }
    return ir_data(builder, type, bytes);
}
