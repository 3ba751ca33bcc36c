#include "check/values/range.h"

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/tensors/tensor.h"
#include "check/values/coerce.h"
#include "check/values/common_type.h"
#include "check/values/convert.h"
#include "check/values/direction.h"
#include "check/values/expression.h"
#include "check/values/operator.h"

bool literal_bounds(Checker *checker, const TreeExpression *tree, const Type *hint, bool is_iterated,
                    Bounds *bounds)
{
    const TreeExpression *trees[] = {tree->range.start, tree->range.end, tree->range.step};
    size_t count = 2 + (trees[2] != NULL);
    Expression *parts[3] = {0};
    Expression *cores[3] = {0};
    bool are_literals = true;
    for (size_t i = 0; i < count; i++) {
        parts[i] =
            tensor_unwrap(checker, operator_operand(checker, check_expression(checker, trees[i], hint)));
        cores[i] = expression_core(parts[i]);
        are_literals &= is_literal(cores[i]) && hint && literal_suits(cores[i], hint);
    }
    const Type *type = are_literals ? hint : type_common(checker, cores, count, false);
    if (!type_is_number(type)) {
        if (!type->has_error)
            report_error(checker, tree->span,
                         MESSAGE(MESSAGE_RANGE_NEEDS_NUMBERS, spell_type(checker, type)));
        return false;
    }
    if (count == 2)
        direction_check(checker, tree, parts[0], parts[1], is_iterated);
    bool counts_down = count == 2 && is_literal(parts[0]) && is_literal(parts[1]) && !in_library(checker) &&
                       parts[0]->kind != EXPRESSION_CONDITIONAL && parts[1]->kind != EXPRESSION_CONDITIONAL &&
                       parts[0]->real > parts[1]->real;
    if (counts_down) {
        parts[count] = build_integer(checker, -1, tree->span);
        parts[count++]->traits = TRAIT_LITERAL;
    }
    for (size_t i = 0; i < count; i++) {
        parts[i] = coerce_settled(checker, coerce(checker, parts[i], type));
        if (is_error(parts[i]))
            return false;
    }
    *bounds = (Bounds){parts[0], parts[1], parts[2]};
    return true;
}

Expression *literal_range(Checker *checker, Bounds bounds, bool is_inclusive, Span span)
{
    const Type *element = bounds.start->type;
    const Type *type = resolve_collection(checker, COLLECTION_RANGE, &(TypeArgument){.type = element}, span);
    if (!bounds.step)
        bounds.step = convert_elements(checker, build_integer(checker, 1, span), element, span);
    return build_node(
        checker, EXPRESSION_RECORD, named_resolve_members(checker, type), span,
        OPERANDS(bounds.start, bounds.end, bounds.step, build_boolean(checker, is_inclusive, span)));
}

Expression *range_check(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    hint = type_present(hint);
    Bounds bounds;
    if (!literal_bounds(checker, tree,
                        hint && type_collection(hint) == COLLECTION_RANGE ? hint->arguments[0].type : NULL,
                        false, &bounds))
        return build_error(checker, tree->span);
    return literal_range(checker, bounds, tree->range.is_inclusive, tree->span);
}
