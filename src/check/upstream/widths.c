#include "check/upstream/widths.h"

#include "check/calls/call.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/upstream/conflicts.h"
#include "check/values/coerce.h"
#include "check/values/convert.h"

const Type *widths_integer(Checker *checker, TypeForm form, const Type *model)
{
    return type_intern(
        checker,
        (Type){.kind = TYPE_INTEGER, .form = form, .bits = model->bits, .is_signed = model->is_signed});
}

bool widths_ignores_overflow(TreeOperator operation)
{
    return (operation >= TREE_BIT_OR && operation <= TREE_SHIFT_LEFT) ||
           (operation >= TREE_ADD && operation <= TREE_MULTIPLY);
}

static bool is_bitwise(const Expression *value)
{
    return value->kind == EXPRESSION_INTRINSIC && value->intrinsic.id >= INTRINSIC_AND &&
           value->intrinsic.id <= INTRINSIC_XOR;
}

/* Whether the exact value may be outside its type. */
static bool may_overflow(const Expression *value)
{
    if (is_bitwise(value))
        return may_overflow(value->operands.items[0]) || may_overflow(value->operands.items[1]);
    return value->kind == EXPRESSION_INTRINSIC &&
           (value->intrinsic.id <= INTRINSIC_MULTIPLY || value->intrinsic.id == INTRINSIC_NEGATE ||
            value->intrinsic.id == INTRINSIC_SHIFT_LEFT);
}

static Expression *computed_as(Checker *checker, Expression *value, const Type *wide)
{
    if (!may_overflow(value))
        return convert_elements(checker, value, wide, value->span);
    Expression *twin = build_intrinsic(checker, value->intrinsic.id, wide, value->span, value->operands.items,
                                       value->operands.count);
    for (size_t i = 0; i < twin->operands.count; i++)
        twin->operands.items[i] = computed_as(checker, twin->operands.items[i], wide);
    return twin;
}

Expression *widths_use(Checker *checker, Expression *value)
{
    const Type *type = value->type;
    if (type->kind != TYPE_INTEGER || type->bits == 64 || !in_current_file(checker) ||
        !may_overflow(expression_core(value)))
        return value;
    Block prefix = {0};
    Span span = value->span;
    value = prefix_split(checker, &prefix, value);
    Expression *exact = prefix_hold(
        checker, &prefix,
        computed_as(checker, value, widths_integer(checker, type->form, checker->common.integer)));
    int64_t count = INT64_C(1) << (type->bits - type->is_signed);
    Expression *bounds[] = {build_integer(checker, type->is_signed ? -count : 0, span),
                            build_integer(checker, count - 1, span)};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        bounds[i]->type = exact->type;
        emit_trap_if(checker, &prefix,
                     build_comparison(checker, i ? INTRINSIC_GREATER : INTRINSIC_LESS, exact, bounds[i]),
                     span, MESSAGE(MESSAGE_WIDTH_DIFFERS));
    }
    return build_sequence(checker, &prefix, build_intrinsic(checker, INTRINSIC_WRAP, type, span, &exact, 1));
}

Expression *widths_operand(Checker *checker, Expression *value)
{
    const Type *type = value->type;
    if (type->form != FORM_SATURATING)
        return value;
    return convert_elements(
        checker, value, type->bits < 64 ? checker->common.integer : widths_integer(checker, FORM_PLAIN, type),
        value->span);
}

static Expression *saturated(Checker *checker, Expression *value, const Type *type)
{
    Expression *clamped = call_prelude(checker, "saturated", widths_integer(checker, FORM_PLAIN, type),
                                       value->span, OPERANDS(widths_operand(checker, value)));
    return convert_elements(checker, clamped, type, value->span);
}

Expression *widths_store(Checker *checker, Expression *value, const Type *type)
{
    if (value->type == type || value->type->kind != TYPE_INTEGER || type->kind != TYPE_INTEGER)
        return value;
    if (type->form != FORM_WRAPPING || type->bits > value->type->bits)
        value = widths_use(checker, value);
    if (type->form == FORM_SATURATING && value->kind == EXPRESSION_INTEGER &&
        wide_fits(wide_value(value), type))
        return convert_elements(checker, value, type, value->span);
    if (type->form == FORM_SATURATING)
        return saturated(checker, value, type);
    if (value->type->form == FORM_SATURATING)
        value =
            convert_elements(checker, value, widths_integer(checker, FORM_PLAIN, value->type), value->span);
    if (type->form == FORM_WRAPPING && in_current_file(checker) && !is_literal(value))
        return build_intrinsic(checker, INTRINSIC_WRAP, type, value->span, &value, 1);
    return value;
}

Expression *widths_convert(Checker *checker, Expression *value, const Type *type)
{
    if (type->form != FORM_WRAPPING || type->bits > value->type->bits)
        value = widths_use(checker, value);
    if (type->form == FORM_SATURATING && type_is_number(value->type))
        return saturated(checker, value, type);
    return type->form == FORM_WRAPPING && value->type->kind == TYPE_INTEGER && in_current_file(checker)
               ? widths_store(checker, coerce_settled(checker, value), type)
               : value;
}
