#include "lower/sizes.h"

#include "lower/checks.h"
#include "lower/flow.h"
#include "lower/ranges.h"

static bool evaluate_symbol(const Scope *scope, const Symbol *symbol, int64_t *value)
{
    if (symbol->kind != SYMBOL_QUOTIENT) {
        const IrValue *constant = scope_constant(scope, symbol->variable);
        *value = constant ? constant->integer : 0;
        return constant != NULL;
    }
    int64_t dividend;
    int64_t divisor;
    if (!size_evaluate(scope, symbol->dividend, &dividend) ||
        !size_evaluate(scope, symbol->divisor, &divisor) || divisor == 0 ||
        (divisor == -1 && dividend == INT64_MIN))
        return false;
    int64_t remainder = dividend % divisor;
    *value = dividend / divisor - (remainder != 0 && (remainder < 0) != (divisor < 0));
    return true;
}

bool size_evaluate(const Scope *scope, const Size *size, int64_t *value)
{
    if (!size)
        return false;
    *value = 0;
    for (size_t i = 0; i < size->term_count; i++) {
        int64_t term = size->terms[i].coefficient;
        for (size_t j = 0; j < size->terms[i].degree; j++) {
            int64_t factor;
            if (!evaluate_symbol(scope, size->terms[i].factors[j], &factor) ||
                __builtin_mul_overflow(term, factor, &term))
                return false;
        }
        if (__builtin_add_overflow(*value, term, value))
            return false;
    }
    return true;
}

static IrValue *combine(Body *body, IrOpcode code, IrValue *left, IrValue *right)
{
    IrBuilder *builder = body->builder;
    if (!range_fits(range_combine(code, range_of(body, left), range_of(body, right)), IR_I64)) {
        IrOpcode test = code == IR_ADD        ? IR_ADD_OVERFLOWS
                        : code == IR_SUBTRACT ? IR_SUBTRACT_OVERFLOWS
                                              : IR_MULTIPLY_OVERFLOWS;
        require(body, ir_not(builder, ir_binary(builder, test, left, right)), MESSAGE_TRAP_SIZE_OVERFLOW,
                IR_NO_VALUES);
    }
    return ir_binary(builder, code, left, right);
}

static IrValue *floor_quotient(Body *body, IrValue *dividend, IrValue *divisor)
{
    IrBuilder *builder = body->builder;
    IrValue *zero = ir_index(builder, 0);
    if (range_of(body, divisor).least <= 0) {
        if (!require(body, ir_binary(builder, IR_NOT_EQUAL, divisor, zero), MESSAGE_TRAP_DIVISION_BY_ZERO,
                     IR_VALUES(dividend)))
            return zero;
        IrValue *sign = ir_unary(builder, IR_SIGN, divisor);
        dividend = combine(body, IR_MULTIPLY, dividend, sign);
        divisor = combine(body, IR_MULTIPLY, divisor, sign);
    }
    IrValue *quotient = ir_binary(builder, IR_DIVIDE, dividend, divisor);
    if (range_of(body, dividend).least >= 0)
        return quotient;
    IrValue *was_rounded_up =
        ir_binary(builder, IR_LESS, ir_binary(builder, IR_REMAINDER, dividend, divisor), zero);
    return ir_subtract(builder, quotient, ir_convert(builder, was_rounded_up, IR_I64));
}

static IrValue *symbol_value(Body *body, const Symbol *symbol)
{
    if (symbol->kind != SYMBOL_QUOTIENT)
        return ir_convert(body->builder, variable_get(body, symbol->variable).items[0], IR_I64);
    IrValue *dividend = size_checked(body, symbol->dividend);
    return floor_quotient(body, dividend, size_checked(body, symbol->divisor));
}

static IrValue *term_value(Body *body, const SizeTerm *term, int64_t coefficient)
{
    IrValue *scale = ir_index(body->builder, coefficient);
    if (term->degree == 0)
        return scale;
    IrValue *value = symbol_value(body, term->factors[0]);
    for (size_t i = 1; i < term->degree; i++)
        value = combine(body, IR_MULTIPLY, value, symbol_value(body, term->factors[i]));
    return coefficient == 1 ? value : combine(body, IR_MULTIPLY, value, scale);
}

IrValue *size_checked(Body *body, const Size *size)
{
    int64_t constant;
    if (size_evaluate(&body->scope, size, &constant))
        return ir_index(body->builder, constant);
    /* What is added comes first, so that `n - i` is one subtraction, as the program would write it. */
    IrValue *sum = NULL;
    for (int subtracts = 0; subtracts < 2; subtracts++) {
        for (size_t i = 0; i < size->term_count; i++) {
            int64_t coefficient = size->terms[i].coefficient;
            if ((coefficient < 0 && coefficient != INT64_MIN) != subtracts)
                continue;
            IrValue *term = term_value(body, &size->terms[i], sum && subtracts ? -coefficient : coefficient);
            sum = sum ? combine(body, subtracts ? IR_SUBTRACT : IR_ADD, sum, term) : term;
        }
    }
    return sum;
}

IrValue *size_of_axis(Body *body, const Type *type, IrValue *tensor, int axis)
{
    /* The variable is what loops count up to, which proves their indices. */
    const Symbol *symbol = type->sizes[axis] ? size_as_symbol(type->sizes[axis]) : NULL;
    if (symbol && symbol->variable && tensor->type->dims[axis] == IR_DYNAMIC)
        return symbol_value(body, symbol);
    return ir_dim(body->builder, tensor, axis);
}
