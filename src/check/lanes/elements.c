#include "check/lanes/elements.h"

#include "check/lanes/lane_loop.h"
#include "check/model/build.h"
#include "check/names/report.h"
#include "check/statements/binding.h"
#include "check/statements/loop.h"
#include "check/tensors/index.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor.h"
#include "check/values/convert.h"
#include "check/values/expression.h"
#include "check/values/operator.h"
#include "check/values/range.h"

Expression *elements_subject(Checker *checker, Block *block, const TreeExpression *tree, const TreeWalk *walk)
{
    Expression *subject =
        prefix_hold(checker, block, operator_operand(checker, check_expression(checker, tree, NULL)));
    const Type *type = subject->type;
    size_t rank = type->kind == TYPE_LIST ? 1 : type->rank;
    if (is_error(subject))
        return subject;
    if (type->kind != TYPE_LIST && type->kind != TYPE_TENSOR)
        return report_error(checker, tree->span,
                            MESSAGE(MESSAGE_CANNOT_LOOP_OVER, spell_type(checker, type)));
    if (walk->others.count && rank != 1)
        return report_error(checker, tree->span,
                            MESSAGE(MESSAGE_CANNOT_WALK_IN_STEP, spell_type(checker, type)));
    if (walk->has_coordinates && walk->coordinates.count != rank)
        return report_error(checker, walk->span,
                            MESSAGE(MESSAGE_COORDINATE_COUNT, spell_type(checker, type),
                                    spell_number(checker, (int64_t)rank),
                                    spell_number(checker, (int64_t)walk->coordinates.count)));
    return subject;
}

const Type *elements_coordinate_type(const Checker *checker)
{
    return checker->frame->root->function->is_kernel ? checker->common.widths[TREE_I32]
                                                     : checker->common.integer;
}

Expression *elements_coordinate(Checker *checker, const Shape *shape, Expression *position, size_t axis)
{
    for (size_t later = shape->rank - 1; later > axis; later--)
        position = build_arithmetic(checker, INTRINSIC_DIVIDE, position,
                                    build_size(checker, shape->sizes[later], position->span));
    if (axis)
        position = build_arithmetic(checker, INTRINSIC_REMAINDER, position,
                                    build_size(checker, shape->sizes[axis], position->span));
    return position;
}

static Expression *element_at(Checker *checker, Expression *subject, Expression *position)
{
    if (subject->type->kind != TYPE_TENSOR)
        return is_error(subject) ? subject : build_element(checker, subject, position, position->span);
    Shape shape = type_shape(subject->type);
    Shape flat = {1, {shape_count(checker, &shape)}};
    Expression *elements = tensor_reshape_unchecked(checker, subject, &flat, position->span);
    return is_error(elements) ? elements : index_row(checker, elements, position);
}

Expression *elements_enter(Checker *checker, const TreeWalk *walk, Expression *subject, Expression *position)
{
    Shape shape = subject->type->kind == TYPE_TENSOR ? type_shape(subject->type) : (Shape){.rank = 1};
    for (size_t axis = 0; axis < walk->coordinates.count; axis++) {
        Expression *coordinate =
            is_error(subject)
                ? subject
                : convert_elements(checker, elements_coordinate(checker, &shape, position, axis),
                                   elements_coordinate_type(checker), walk->span);
        binding_declare_name(checker, walk->coordinates.items[axis], false, coordinate);
    }
    return element_at(checker, subject, position);
}

static Shape domain_of(Checker *checker, Block *block, Expression *subject)
{
    if (subject->type->kind == TYPE_LIST)
        return (Shape){1, {size_hoist(checker, block, build_length(checker, subject))}};
    return is_error(subject) ? (Shape){0} : type_shape(subject->type);
}

/* `subjects` is a tuple that is never evaluated. */
static Expression *enter_turn(Checker *checker, Expression *subjects, Expression *position)
{
    const TreeWalk *walk = checker->frame->loop->counted->loop.walk;
    Expression *element = elements_enter(checker, walk, subjects->operands.items[0], position);
    if (walk->is_threaded && !is_error(element))
        lane_loop_enter(checker, walk);
    for (size_t i = 0; i < walk->others.count; i++)
        binding_declare(checker, walk->other_variables.items[i],
                        element_at(checker, subjects->operands.items[i + 1], position));
    return element;
}

void elements_check_loop(Checker *checker, const TreeStatement *tree)
{
    const TreeWalk *walk = tree->loop.walk;
    Block *block = checker->frame->block;
    Span span = tree->loop.subject->span;
    Expressions subjects = {0};
    VECTOR_PUSH(checker->arena, &subjects, elements_subject(checker, block, tree->loop.subject, walk));
    Shape domain = domain_of(checker, block, subjects.items[0]);
    Bounds bounds = {.start = build_integer(checker, 0, span),
                     .end = build_size(checker, shape_count(checker, &domain), span)};
    for (size_t i = 0; i < walk->others.count; i++) {
        Expression *other = elements_subject(checker, block, walk->others.items[i], walk);
        VECTOR_PUSH(checker->arena, &subjects, other);
        if (!is_error(other))
            emit_check_sizes(checker, block, bounds.end,
                             build_size(checker, domain_of(checker, block, other).sizes[0], span),
                             walk->others.items[i]->span, MESSAGE(MESSAGE_CHECKING_IN_STEP));
    }
    /* If the sizes fit the coordinates' type, no turn has to check that its own do. */
    for (size_t axis = 0; walk->coordinates.count && axis < domain.rank; axis++)
        emit_statement(checker, block, STATEMENT_EVALUATE, span,
                       convert_elements(checker, build_size(checker, domain.sizes[axis], span),
                                        elements_coordinate_type(checker), walk->span));
    size_t position = checker->lane_loops.count;
    Statement *loop = check_counted(checker, tree, bounds, enter_turn,
                                    build_tuple(checker, subjects.items, subjects.count, span));
    if (walk->is_threaded && position < checker->lane_loops.count)
        lane_loop_leave(checker->lane_loops.items[position], loop, &domain);
}
