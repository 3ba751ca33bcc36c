#include "check/tensors/product.h"

#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/report.h"
#include "check/tensors/tensor.h"
#include "check/values/convert.h"

static bool prepare_product(Checker *checker, Expression **operands, const char *name, Span span)
{
    if (!tensor_prepare_operands(checker, RULE_MATMUL, operands, 2))
        return false;
    for (size_t i = 0; i < 2; i++) {
        if (operands[i]->type->kind != TYPE_TENSOR ||
            !type_is_number(type_real(checker, operands[i]->type->element))) {
            tensor_report_operands(checker, name, span, operands, 2);
            if (type_is_number(operands[i]->type))
                report_help(checker, MESSAGE(MESSAGE_USE_INSTEAD, "*"));
            return false;
        }
    }
    for (size_t i = 0; i < 2; i++) {
        const Type *narrow = operands[i]->type->element, *wide = operands[!i]->type->element;
        if (narrow->kind == TYPE_FLOAT && narrow->bits == 16 && wide->kind == TYPE_FLOAT && wide->bits == 32)
            operands[i] = convert_elements(checker, operands[i], wide, span);
    }
    return tensor_unite_elements(checker, &operands[0], &operands[1], name, span);
}

static void report_inner_sizes(Checker *checker, Expression *const *operands, Span span)
{
    Shape left = type_shape(operands[0]->type);
    Shape right = type_shape(operands[1]->type);
    size_t right_axis = right.rank > 1 ? right.rank - 2 : 0;
    const Size *columns = left.sizes[left.rank - 1];
    const Size *rows = right.sizes[right_axis];
    report_error(checker, span,
                 MESSAGE(MESSAGE_INNER_SIZES_DIFFER, spell_shape(checker, &left),
                         spell_shape(checker, &right), spell_number(checker, (int64_t)left.rank - 1),
                         spell_size(checker, columns), spell_number(checker, (int64_t)right_axis),
                         spell_size(checker, rows)));
    tensor_explain_sizes(checker, operands[0], operands[1], columns, rows);
    if (right.rank > 1 && right.sizes[right.rank - 1] == columns)
        report_help(checker, MESSAGE(MESSAGE_TRANSPOSE_RIGHT));
    else if (left.rank > 1 && left.sizes[left.rank - 2] == rows)
        report_help(checker, MESSAGE(MESSAGE_TRANSPOSE_LEFT));
    else if (left.rank > 1 && right.rank > 1 && left.sizes[left.rank - 2] == right.sizes[right.rank - 1])
        report_help(checker, MESSAGE(MESSAGE_SWAP_OPERANDS));
}

static Shape batch_of(Shape shape)
{
    shape.rank = shape.rank > 2 ? shape.rank - 2 : 0;
    return shape;
}

Expression *tensor_matmul(Checker *checker, Expression *left, Expression *right, const char *name, Span span)
{
    Expression *operands[] = {left, right};
    if (!prepare_product(checker, operands, name, span))
        return build_error(checker, span);
    Block prefix = {0};
    left = prefix_hold(checker, &prefix, operands[0]);
    right = prefix_hold(checker, &prefix, operands[1]);
    Shape a = type_shape(left->type);
    Shape b = type_shape(right->type);
    const Size *inner = a.sizes[a.rank - 1];
    const Size *other = b.sizes[b.rank > 1 ? b.rank - 2 : 0];
    if (!size_may_equal(inner, other)) {
        report_inner_sizes(checker, operands, span);
        return build_error(checker, span);
    }
    if (inner != other)
        size_emit_check(
            checker, &prefix, inner, other, span,
            MESSAGE(MESSAGE_CHECKING_PRODUCT, spell_shape(checker, &a), spell_shape(checker, &b)));
    Shape batch = batch_of(a);
    Shape other_batch = batch_of(b);
    size_t axis = 0;
    if (!tensor_broadcast_shape(checker, &prefix, &batch, &other_batch, span, &axis)) {
        report_error(checker, span,
                     MESSAGE(MESSAGE_BATCHES_DIFFER, spell_shape(checker, &a), spell_shape(checker, &b),
                             spell_number(checker, (int64_t)axis)));
        tensor_explain_sizes(checker, operands[0], operands[1], NULL, NULL);
        return build_error(checker, span);
    }
    Shape result = batch;
    if (a.rank > 1)
        result.sizes[result.rank++] = a.sizes[a.rank - 2];
    if (b.rank > 1)
        result.sizes[result.rank++] = b.sizes[b.rank - 1];
    if (shape_result(checker, left->type->element, &result, span)->has_error)
        return build_error(checker, span);
    const Type *element = (type_is_complex(right->type) ? right : left)->type->element;
    Expression *product = build_intrinsic(checker, INTRINSIC_MATMUL, type_shaped(checker, element, &result),
                                          span, OPERANDS(left, right));
    if (result.rank && operands[0]->type->form != FORM_PLAIN && operands[1]->type->form != FORM_PLAIN)
        product = build_retype(
            checker, product,
            type_tensor(checker, result.rank == 1 ? FORM_VECTOR : FORM_MATRIX, element, &result));
    return build_sequence(checker, &prefix, product);
}

Expression *tensor_outer(Checker *checker, Expression *left, Expression *right, Span span)
{
    Expression *operands[] = {left, right};
    const char *name = spell_operator(checker, TREE_OUTER);
    if (!prepare_product(checker, operands, name, span))
        return build_error(checker, span);
    const Type *a = operands[0]->type;
    const Type *b = operands[1]->type;
    if (a->rank != 1 || b->rank != 1)
        return tensor_report_operands(checker, name, span, operands, 2);
    const Size *one = size_constant(checker->sizes, 1);
    Block prefix = {0};
    left = tensor_reshape_unchecked(checker, prefix_hold(checker, &prefix, operands[0]),
                                    &(Shape){2, {a->sizes[0], one}}, span);
    right = tensor_reshape_unchecked(checker, prefix_hold(checker, &prefix, operands[1]),
                                     &(Shape){2, {one, b->sizes[0]}}, span);
    Expression *product = tensor_elementwise(checker, INTRINSIC_MULTIPLY, name, span, OPERANDS(left, right));
    if (a->form == FORM_VECTOR && b->form == FORM_VECTOR && !is_error(product))
        product = build_retype(checker, product,
                               type_tensor(checker, FORM_MATRIX, product->type->element,
                                           &(Shape){2, {a->sizes[0], b->sizes[0]}}));
    return build_sequence(checker, &prefix, product);
}
