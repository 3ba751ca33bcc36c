#include "check/values/coerce.h"

#include <math.h>

#include "check/calls/call.h"
#include "check/calls/closure.h"
#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/tensors/complex.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor.h"
#include "check/tensors/tensor_literal.h"
#include "check/upstream/widths.h"
#include "check/values/convert.h"
#include "check/values/union.h"

Wide wide_value(const Expression *integer)
{
    return integer->type->is_signed ? (Wide)integer->integer : (Wide)(uint64_t)integer->integer;
}

bool wide_fits(Wide value, const Type *type)
{
    Wide limit = (Wide)1 << (type->bits - type->is_signed);
    return value < limit && value >= (type->is_signed ? -limit : 0);
}

static bool widens(const Type *from, const Type *to)
{
    if (from == to)
        return true;
    if (to->kind == TYPE_COMPLEX)
        return (from->kind == TYPE_FLOAT || from->kind == TYPE_COMPLEX) && from->bits <= to->bits;
    if (from->kind != to->kind || !type_is_number(from) || from->bits >= to->bits)
        return false;
    return from->kind == TYPE_FLOAT || (from->form == to->form && (to->is_signed || !from->is_signed));
}

const Type *type_widest(const Type *left, const Type *right)
{
    if (widens(left, right))
        return right;
    return widens(right, left) ? left : NULL;
}

bool literal_suits(const Expression *literal, const Type *type)
{
    return type_is_number(literal->type) &&
           (type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX || type->kind == literal->type->kind);
}

Expression *coerce_settled(Checker *checker, Expression *value)
{
    if (!is_literal(value))
        return value;
    value = build_copy(checker, value, value->span);
    value->traits &= ~(uint32_t)TRAIT_LITERAL;
    if (value->kind == EXPRESSION_INTEGER)
        value->real = (double)wide_value(value);
    return value;
}

/* The first size in which two types disagree. */
typedef struct Mismatch {
    const Size *found, *wanted;
    const Type *within;
    size_t position;
} Mismatch;

typedef struct Fit {
    const Type *found, *wanted;
    Block *checks; /* NULL to ask only whether they fit */
    Span span;
    Mismatch mismatch;
} Fit;

/* Whether the two have the same leaves, with sizes that may be equal. */
static bool fits(Checker *checker, Fit *fit, const Type *found, const Type *wanted)
{
    if (found == wanted)
        return true;
    if (!found || !wanted || found->kind == TYPE_FUNCTION)
        return false;
    if ((found->form == FORM_ASCII && wanted == checker->common.text) ||
        (found->form == FORM_NULL && wanted == checker->common.void_type))
        return true;
    if (!type_same_outline(found, wanted))
        return false;
    for (size_t i = 0; i < type_part_count(found); i++)
        if (!fits(checker, fit, type_part(found, i), type_part(wanted, i)))
            return false;
    for (size_t i = 0; i < type_size_count(found); i++) {
        Mismatch at = {.within = found, .position = i};
        if (!type_size(found, i, &at.found) || !type_size(wanted, i, &at.wanted) || !at.wanted ||
            at.found == at.wanted)
            continue;
        if (!size_may_equal(at.found, at.wanted)) {
            fit->mismatch = at;
            return false;
        }
        if (fit->checks)
            size_emit_check(checker, fit->checks, at.found, at.wanted, fit->span,
                            MESSAGE(MESSAGE_CHECKING_TYPE, spell_type(checker, fit->wanted),
                                    spell_type(checker, fit->found)));
    }
    return true;
}

static bool has_same_leaves(Checker *checker, const Type *found, const Type *wanted)
{
    return fits(checker, &(Fit){0}, found, wanted);
}

/* The member of a choice that best takes a value of type `found`. */
static size_t choose_member(Checker *checker, const Type *choice, const Type *found,
                            const Expression *literal)
{
    size_t chosen = NOT_FOUND;
    for (size_t i = 0; i < choice->member_count; i++) {
        const Type *member = choice->members[i].type;
        if (member == found)
            return i;
        bool suits = literal && (literal_suits(literal, member) ||
                                 (literal->kind == EXPRESSION_LIST && member->element));
        if (chosen == NOT_FOUND && (suits || type_accepts(checker, member, found)))
            chosen = i;
    }
    return chosen;
}

static bool descends(Checker *checker, const Type *found, const Type *wanted)
{
    return wanted->declaration && found->declaration != wanted->declaration &&
           named_ancestor(checker, found, wanted->declaration) == wanted;
}

bool type_accepts(Checker *checker, const Type *type, const Type *found)
{
    if (widens(found, type) || found->form == FORM_NEVER || has_same_leaves(checker, found, type))
        return true;
    if (found->form == FORM_NULLABLE || found->form == FORM_CHOICE) {
        for (size_t i = 0; i < found->member_count; i++)
            if (!type_accepts(checker, type, found->members[i].type))
                return false;
        return true;
    }
    if (type->form == FORM_NULLABLE)
        return found->form == FORM_NULL || type_accepts(checker, type_present(type), found);
    if (type->form == FORM_CHOICE)
        return choose_member(checker, type, found, NULL) != NOT_FOUND;
    if (found->form == FORM_VARIANT)
        return type == type_named(checker, found->declaration, found->arguments);
    return descends(checker, found, type);
}

static Expression *report_sizes(Checker *checker, const Expression *value, const Fit *fit)
{
    const Mismatch *at = &fit->mismatch;
    const char *wanted = spell_type(checker, fit->wanted);
    const char *found = spell_type(checker, fit->found);
    bool is_axis = at->within->kind == TYPE_TENSOR;
    const char *where = is_axis ? spell_number(checker, (int64_t)at->position)
                                : at->within->declaration->generics.items[at->position].symbol->name;
    Expression *error =
        report_error(checker, value->span,
                     MESSAGE(is_axis ? MESSAGE_AXIS_DIFFERS : MESSAGE_SIZE_ARGUMENT_DIFFERS, wanted, found,
                             where, spell_size(checker, at->wanted), spell_size(checker, at->found)));
    if (value->kind == EXPRESSION_VARIABLE)
        shape_explain(checker, value);
    size_explain(checker, at->found);
    size_explain(checker, at->wanted);
    if (fit->found->rank == 2 && fit->found->sizes[0] == fit->wanted->sizes[1] &&
        fit->found->sizes[1] == fit->wanted->sizes[0])
        report_help(checker, MESSAGE(MESSAGE_TRANSPOSE_IT));
    return error;
}

static Expression *report_mismatch(Checker *checker, const Expression *value, const Type *type)
{
    const Type *found = value->type;
    bool are_tensors = found->kind == TYPE_TENSOR && type->kind == TYPE_TENSOR;
    MessageId id = are_tensors && found->rank != type->rank ? MESSAGE_RANKS_DIFFER : MESSAGE_TYPES_DIFFER;
    Expression *error = report_error(checker, value->span,
                                     MESSAGE(id, spell_type(checker, type), spell_type(checker, found)));
    if (value->kind == EXPRESSION_VARIABLE)
        shape_explain(checker, value);
    bool is_plain = type_is_scalar(found) || found->kind == TYPE_TEXT;
    if (found->form == FORM_NULLABLE && type_accepts(checker, type, type_present(found)))
        suggest_null_test(checker);
    else if (type_is_complex(found) && type_is_number(type_element(type)))
        complex_advise(checker);
    else if (are_tensors && found->rank == type->rank)
        report_help(checker, MESSAGE(MESSAGE_CONVERT_IT,
                                     spell_type(checker, type_tensor(checker, type->form, type->element,
                                                                     &(Shape){.rank = RANK_UNKNOWN}))));
    else if (type->kind == TYPE_FLOAT && found->kind == TYPE_INTEGER && (value->traits & TRAIT_QUOTIENT))
        report_help(checker, MESSAGE(MESSAGE_CONVERT_OPERANDS, spell_type(checker, type)));
    else if ((is_plain && (type_is_number(type_real(checker, type)) || type->kind == TYPE_TEXT)) ||
             (found->element && type->element && found->kind != type->kind))
        report_help(checker, MESSAGE(MESSAGE_CONVERT_IT, spell_type(checker, type)));
    return error;
}

static Expression *coerce_sizes(Checker *checker, Expression *value, const Type *type)
{
    Block checks = {0};
    Fit fit = {.found = value->type, .wanted = type, .checks = &checks, .span = value->span};
    if (!fits(checker, &fit, value->type, type))
        return fit.mismatch.within ? report_sizes(checker, value, &fit)
                                   : report_mismatch(checker, value, type);
    if (!checks.count)
        return build_retype(checker, value, type);
    Block prefix = {0};
    value = prefix_pin(checker, &prefix, value);
    emit_block(checker, &prefix, &checks);
    return build_sequence(checker, &prefix, build_retype(checker, value, type));
}

static bool overflows_float(double value, const Type *type)
{
    /* The least magnitudes that round to infinity. */
    double limit = type->bits == 16 && type->form != FORM_BRAIN ? 65520.0 : 0x1.ffffffp127;
    return type->bits < 64 && isfinite(value) && fabs(value) >= limit;
}

static Expression *adapt_literal(Checker *checker, Expression *literal, const Type *type)
{
    if (literal->kind == EXPRESSION_CONDITIONAL) {
        Expression *const *operands = literal->operands.items;
        Expression *when_true = coerce(checker, operands[1], type);
        Expression *result =
            build_conditional(checker, operands[0], when_true, coerce(checker, operands[2], type));
        result->traits = is_error(result) ? 0 : TRAIT_LITERAL;
        return result;
    }
    if (type->kind == TYPE_INTEGER ? !wide_fits(wide_value(literal), type)
                                   : overflows_float(literal->real, type)) {
        const char *text =
            arena_format(checker->arena, type->kind == TYPE_INTEGER ? "%.0f" : "%g", literal->real);
        if (literal->type == checker->common.integer)
            text = spell_number(checker, literal->integer);
        return report_error(checker, literal->span,
                            MESSAGE(MESSAGE_LITERAL_DOES_NOT_FIT, text, spell_type(checker, type)));
    }
    Expression *result = build_copy(checker, literal, literal->span);
    result->type = type;
    result->kind = type->kind == TYPE_FLOAT ? EXPRESSION_FLOAT : EXPRESSION_INTEGER;
    return result;
}

/* Each operand of a list or tuple literal is coerced by itself. */
static Expression *coerce_items(Checker *checker, const Expression *literal, const Type *type)
{
    Expression *result = build_node(checker, type->element ? EXPRESSION_LIST : EXPRESSION_RECORD, type,
                                    literal->span, literal->operands.items, literal->operands.count);
    result->traits = type->element ? literal->traits : 0;
    for (size_t i = 0; i < result->operands.count; i++) {
        Expression **item = &result->operands.items[i];
        *item = coerce(checker, shape_open(checker, *item),
                       type->element ? type->element : type->members[i].type);
        if (is_error(*item))
            return *item;
    }
    return result;
}

static Expression *coerce_list(Checker *checker, Expression *list, const Type *type)
{
    if (type->kind == TYPE_LIST || (type->form == FORM_TUPLE && type->member_count == list->operands.count))
        return coerce_items(checker, list, type);
    if (type_collection(type) == COLLECTION_SET)
        return convert_value(checker,
                             coerce_items(checker, list, type_list(checker, type->arguments[0].type)), type,
                             NULL, list->span);
    if (type->kind != TYPE_TENSOR)
        return report_mismatch(checker, list, type);
    Expression *blocks = literal_as_blocks(checker, list, type);
    if (blocks != list)
        return coerce(checker, blocks, type);
    /* Under an empty list there is nothing to count. */
    Shape shape = literal_shape(checker, list);
    while (shape.rank < type->rank && shape.sizes[shape.rank - 1] &&
           !shape.sizes[shape.rank - 1]->term_count && type->sizes[shape.rank]) {
        shape.sizes[shape.rank] = type->sizes[shape.rank];
        shape.rank++;
    }
    Expression *tensor =
        literal_build_tensor(checker, list, type_tensor(checker, type->form, type->element, &shape));
    if (is_error(tensor) || shape.rank == type->rank)
        return coerce(checker, tensor, type);
    report_mismatch(checker, tensor, type);
    report_help(checker, MESSAGE(MESSAGE_CONVERT_IT, spell_type(checker, type)));
    return build_error(checker, list->span);
}

static Expression *coerce_arm(Checker *checker, Expression *payload, const void *type)
{
    return coerce(checker, payload, type);
}

/* Evaluates `value` for its effects alone. */
static Expression *replace_value(Checker *checker, Expression *value, const Type *type)
{
    Block prefix = {0};
    if (value->kind != EXPRESSION_ZERO)
        emit_statement(checker, &prefix, STATEMENT_EVALUATE, value->span, value);
    return build_sequence(checker, &prefix, build_zero(checker, type, value->span));
}

static Expression *inject(Checker *checker, Expression *value, const Type *type, size_t member)
{
    if (member == NOT_FOUND)
        return report_mismatch(checker, value, type);
    value = coerce(checker, value, named_resolve_members(checker, type)->members[member].type);
    return is_error(value) ? value : build_union(checker, type, member, value);
}

static Expression *coerce_to_union(Checker *checker, Expression *value, const Type *type)
{
    if (type->form == FORM_NULLABLE && !(value->traits & TRAIT_NARROWED))
        value = nullable_restore(checker, value);
    const Type *found = value->type;
    if (found->form == FORM_NULLABLE && type->form == FORM_NULLABLE && found->has_blanks &&
        !has_same_leaves(checker, found, type) && type_same_outline(type_present(found), type_present(type)))
        return union_map(checker, value, type, coerce_arm, type);
    if (found == type ||
        (found->kind == TYPE_UNION && found->form == type->form && found->declaration == type->declaration &&
         (type->declaration || has_same_leaves(checker, found, type))))
        return coerce_sizes(checker, value, type);
    if (found->form == FORM_NULLABLE || found->form == FORM_CHOICE ||
        (found->form == FORM_INTERFACE && type->form == FORM_INTERFACE)) {
        if (type->form == FORM_NULLABLE && found->form == FORM_CHOICE && type_accepts(checker, type, found))
            return inject(checker, value, type, 1);
        return type_accepts(checker, type, found) ? union_map(checker, value, type, coerce_arm, type)
                                                  : report_mismatch(checker, value, type);
    }
    if (type->form == FORM_NULLABLE)
        return found->form == FORM_NULL ? replace_value(checker, value, type)
                                        : inject(checker, value, type, 1);
    if (type->form == FORM_CHOICE)
        return inject(checker, value, type,
                      choose_member(checker, type, found,
                                    is_literal(value) || value->kind == EXPRESSION_LIST ? value : NULL));
    if (type->form == FORM_INTERFACE)
        return inject(checker, value, type, named_implementer(checker, type, found));
    bool is_variant = found->form == FORM_VARIANT && found->declaration == type->declaration;
    return inject(checker, value, type, is_variant ? (size_t)found->bits : NOT_FOUND);
}

/* A class becomes its base by dropping fields, which must not change what its methods do. */
static Expression *coerce_to_base(Checker *checker, Expression *value, const Type *base)
{
    const Declarations *methods = &base->declaration->method_list;
    for (size_t i = 0; i < methods->count; i++) {
        const Declaration *own =
            map_get_pointer(&value->type->declaration->methods, methods->items[i]->name.name);
        if (own->function == methods->items[i]->function)
            continue;
        report_error(checker, value->span,
                     MESSAGE(MESSAGE_LOSES_OVERRIDE, spell_type(checker, value->type),
                             spell_type(checker, base), own->name.name->text));
        report_help(checker, MESSAGE(MESSAGE_MAKE_BASE_ABSTRACT, spell_type(checker, base),
                                     spell_keyword(checker, KEYWORD_ABSTRACT)));
        return build_error(checker, value->span);
    }
    Block prefix = {0};
    value = prefix_hold(checker, &prefix, value);
    named_resolve_members(checker, value->type);
    Expression *result =
        build_node(checker, EXPRESSION_RECORD, named_resolve_members(checker, base), value->span, NULL, 0);
    for (size_t i = 0; i < base->member_count; i++)
        VECTOR_PUSH(checker->arena, &result->operands,
                    coerce(checker, build_member(checker, value, i, value->span), base->members[i].type));
    return build_sequence(checker, &prefix, result);
}

static Expression *coerce_core(Checker *checker, Expression *value, const Type *type)
{
    const Type *found = value->type;
    if (found->form == FORM_NEVER)
        return replace_value(checker, value, type);
    if (type->kind == TYPE_COMPLEX &&
        (complex_is_literal(value) || (is_literal(value) && type_is_number(found))))
        return complex_adapt_literal(checker, value, type);
    if (is_literal(value) && literal_suits(value, type))
        return adapt_literal(checker, value, type);
    if ((value->traits & TRAIT_TRUSTED) && type->form != FORM_NULLABLE &&
        type_accepts(checker, type, type_present(found)))
        return coerce(checker, nullable_assert(checker, value, value->span), type);
    if ((value->traits & TRAIT_NARROWED) && place_root(value)->variable.type == type)
        return nullable_restore(checker, value);
    if (type->kind == TYPE_UNION)
        return coerce_to_union(checker, value, type);
    if (value->kind == EXPRESSION_LIST)
        return coerce_list(checker, value, type);
    if (value->kind == EXPRESSION_RECORD && found->form == FORM_TUPLE && type_same_outline(found, type))
        return coerce_items(checker, value, type);
    if (widens(found, type))
        return convert_elements(checker, value, type, value->span);
    if (type->kind == TYPE_TENSOR && !type->rank && type_is_scalar(found)) {
        value = coerce(checker, value, type->element);
        return is_error(value) ? value : build_retype(checker, value, type);
    }
    if (found->kind == TYPE_TENSOR && !found->rank && widens(found->element, type))
        return coerce(checker, tensor_unwrap(checker, value), type);
    if (type->kind == TYPE_FUNCTION &&
        (found->form == FORM_GENERIC_FUNCTION ||
         (found->kind == TYPE_FUNCTION && found->member_count == type->member_count)))
        return closure_adapt(checker, value, type);
    if (type->form == FORM_CLASS && found->form == FORM_CLASS && descends(checker, found, type))
        return coerce_to_base(checker, value, type);
    if (found->kind == TYPE_LIST && found->has_blanks && !has_same_leaves(checker, found, type) &&
        has_same_leaves(checker, type, found))
        return call_prelude(checker, "list_with_sizes", type->element, value->span, &value, 1);
    return coerce_sizes(checker, value, type);
}

Expression *coerce(Checker *checker, Expression *value, const Type *type)
{
    if (value->type == type)
        return value;
    if (is_error(value) || type->has_error)
        return build_error(checker, value->span);
    if (type->is_pending)
        return report_mismatch(checker, value, type);
    Block prefix = {0};
    value = prefix_split(checker, &prefix, value->type->has_blanks ? shape_open(checker, value) : value);
    value = prefix_split(checker, &prefix, widths_store(checker, value, type));
    if (value->type != type && !is_error(value))
        value = coerce_core(checker, value, type);
    return build_sequence(checker, &prefix, value);
}

Expression *coerce_index(Checker *checker, Expression *value)
{
    value = tensor_unwrap(checker, value);
    const Type *type = value->type;
    if (type->form == FORM_WRAPPING)
        value = widths_use(checker, value);
    if (type->kind == TYPE_INTEGER && type->bits < 64)
        return convert_elements(checker, value, checker->common.integer, value->span);
    return coerce_settled(checker, coerce(checker, value, checker->common.integer));
}
