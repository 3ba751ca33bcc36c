#include "check/calls/gradient.h"

#include "check/calls/call.h"
#include "check/calls/closure.h"
#include "check/calls/instance.h"
#include "check/calls/signature.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/statements/failure.h"
#include "check/tensors/complex.h"
#include "check/values/coerce.h"

static bool has_gradient(const Type *type)
{
    return type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX;
}

bool gradient_applies_to(Checker *checker, const Type *type)
{
    return named_holds(checker, type, has_gradient);
}

static bool is_float_scalar(const Type *type)
{
    return type_element(type)->kind == TYPE_FLOAT && !type_shape(type).rank;
}

Expression *gradient_node(Checker *checker, Expression *call, const size_t *selected, size_t count,
                          Expression *seed)
{
    const Type **types = ARENA_ARRAY(checker->arena, const Type *, count + 1);
    types[0] = call->type;
    for (size_t i = 0; i < count; i++)
        types[i + 1] = call->operands.items[selected[i]]->type;
    Expression *node =
        build_node(checker, EXPRESSION_GRADIENT, type_tuple(checker, types, count + 1), call->span, &call, 1);
    if (seed)
        VECTOR_PUSH(checker->arena, &node->operands, seed);
    node->gradient.selected = arena_copy(checker->arena, selected, count * sizeof *selected);
    node->gradient.count = count;
    checker->program->has_gradients = true;
    return node;
}

Expression *gradient_route_failure(Checker *checker, Expression *node)
{
    const Expression *call = node->operands.items[0];
    const Instance *instance = instance_of(call->call.function);
    return failure_route(
        checker, node,
        instance_type_at_call(checker, instance, call->call.sizes, instance->function.failure));
}

/* A direct call of a closure that calls `callee`, since only a direct call is differentiated. */
static Expression *call_directly(Checker *checker, Block *prefix, Expression *callee,
                                 Expression *const *operands, size_t count, Span span)
{
    const Type **types = ARENA_ARRAY(checker->arena, const Type *, count);
    for (size_t i = 0; i < count; i++)
        types[i] = operands[i]->type;
    const Type *type = type_function(checker, types, count, checker->common.inferred, callee->type->failure);
    Expression *closure = prefix_split(checker, prefix, closure_adapt(checker, callee, type));
    if (is_error(closure))
        return closure;
    Expression *call = build_node(checker, EXPRESSION_CALL, closure->type->result, span, operands, count);
    call->call.function = closure->closure;
    return call;
}

static size_t operand_position(const Expression *call, size_t argument)
{
    const Declaration *declaration = instance_of(call->call.function)->declaration;
    size_t position = argument;
    for (size_t i = 0; declaration && i <= argument; i++) {
        if (i == declaration->formals.count ||
            (i == argument && formal_is_known(&declaration->formals.items[i])))
            return NOT_FOUND;
        position -= formal_is_known(&declaration->formals.items[i]);
    }
    return position;
}

static bool is_written_as(const TreeExpression *tree, const Name *name)
{
    return tree->kind == TREE_SELF ? name_is(name, "ego") : tree->kind == TREE_NAME && tree->name == name;
}

static size_t find_selected(Checker *checker, const Expression *node, const Call *call, const Name *receiver,
                            TreeName name)
{
    size_t argument = 0;
    size_t match_count = name.name && name.name == receiver && call->values.count;
    for (size_t i = 0; i < call->trees.count; i++) {
        if (is_written_as(call->trees.items[i], name.name)) {
            argument = call->values.count + i;
            match_count++;
        }
    }
    const char *text = name.name ? name.name->text : "_";
    if (match_count != 1) {
        report_error(checker, name.span,
                     MESSAGE(match_count ? MESSAGE_SELECTED_TWICE : MESSAGE_NOT_AN_ARGUMENT, text));
        if (!match_count)
            report_help(checker, MESSAGE(MESSAGE_PASS_IT_WHOLE, text));
        return NOT_FOUND;
    }
    size_t position = operand_position(node, argument);
    const Type *type =
        position < node->operands.count ? node->operands.items[position]->type : checker->common.integer;
    if (gradient_applies_to(checker, type))
        return position;
    report_error(checker, name.span, MESSAGE(MESSAGE_NOT_DIFFERENTIABLE, text, spell_type(checker, type)));
    return NOT_FOUND;
}

static bool allows_gradient(Checker *checker, const Expression *call, Span span)
{
    const Type *type = call->type;
    if (!is_float_scalar(type->form == FORM_TUPLE && type->member_count ? type->members[0].type : type)) {
        report_error(checker, span, MESSAGE(MESSAGE_RESULT_NOT_FLOAT, spell_type(checker, type)));
        if (type_is_complex(type))
            complex_advise(checker);
        else if (type->kind == TYPE_TENSOR)
            report_help(checker, MESSAGE(MESSAGE_REDUCE_THE_RESULT));
        return false;
    }
    return true;
}

Expression *gradient_select(Checker *checker, Expression *result, const Call *call, const Name *receiver,
                            const TreeSuffix *suffix)
{
    Block prefix = {0};
    Expression *node = prefix_split(checker, &prefix, result);
    if (node->kind == EXPRESSION_CALL_VALUE && !is_error(node))
        node = call_directly(checker, &prefix, node->operands.items[0], node->operands.items + 1,
                             node->operands.count - 1, node->span);
    if (is_error(node))
        return node;
    if (node->kind != EXPRESSION_CALL)
        return report_error(checker, suffix->span, MESSAGE(MESSAGE_GRADIENT_NEEDS_CALL));
    if (!allows_gradient(checker, node, span_join(node->span, suffix->span)))
        return build_error(checker, suffix->span);

    VECTOR(size_t) selected = {0};
    for (size_t i = 0; !suffix->selected.count && i < node->operands.count; i++)
        if (gradient_applies_to(checker, node->operands.items[i]->type))
            VECTOR_PUSH(checker->arena, &selected, i);
    for (size_t i = 0; i < suffix->selected.count; i++) {
        TreeName name = suffix->selected.items[i];
        size_t position = find_selected(checker, node, call, receiver, name);
        if (position == NOT_FOUND)
            return build_error(checker, suffix->span);
        for (size_t j = 0; j < selected.count; j++)
            if (selected.items[j] == position)
                return report_error(checker, name.span, MESSAGE(MESSAGE_SELECTED_TWICE, name.name->text));
        VECTOR_PUSH(checker->arena, &selected, position);
    }
    if (!selected.count)
        return report_error(checker, suffix->span, MESSAGE(MESSAGE_NOTHING_TO_SELECT));
    return build_sequence(
        checker, &prefix,
        gradient_route_failure(checker, gradient_node(checker, node, selected.items, selected.count, NULL)));
}

/* The tangent of a vector `value`, with a column for each of those in `tangents`. */
static const Type *with_directions(Checker *checker, const Type *value, const Type *tangents)
{
    Shape shape = {2, {type_shape(value).sizes[0], type_shape(tangents).sizes[1]}};
    return type_shaped(checker, type_element(value), &shape);
}

/* `primitive.sparsity(tangent, x, rows, width)`, where `tangent(x, v)` is J v. */
static Expression *sparsity_primitive(Checker *checker, const Call *call)
{
    enum { RESULTS = 6 };
    Block prefix = {0};
    Expression *given[4];
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (is_error(given[i] = prefix_hold(checker, &prefix, call_argument(checker, call, i, NULL))))
            return given[i];
    Expression *value =
        call_directly(checker, &prefix, given[0], (Expression *[]){given[1], given[1]}, 2, call->span);
    if (is_error(value))
        return value;
    Expression *node =
        gradient_node(checker, value, (size_t[]){0, 1}, 2, build_tuple(checker, given + 2, 2, call->span));
    const Type *vectors[RESULTS];
    for (size_t i = 0; i < RESULTS; i++)
        vectors[i] = resolve_type(checker, call->types.items[0]);
    node->gradient.is_sparsity = true;
    node->type = type_tuple(checker, vectors, RESULTS);
    return build_sequence(checker, &prefix, node);
}

Expression *gradient_primitive(Checker *checker, const Name *name, const Call *call)
{
    if (name_is(name, "sparsity"))
        return sparsity_primitive(checker, call);
    bool has_directions = name_is(name, "jacobian_columns");
    bool repeats = has_directions || name_is(name, "jacobian_row");
    bool is_forward = has_directions || name_is(name, "pushforward");
    if (!repeats && !is_forward && !name_is(name, "pullback"))
        return NULL;
    Block prefix = {0};
    Expression *callee = prefix_hold(checker, &prefix, call_argument(checker, call, 0, NULL));
    Expression *point = prefix_hold(checker, &prefix, call_argument(checker, call, 1, NULL));
    if (is_error(callee) || is_error(point))
        return build_error(checker, call->span);
    Expression *value = call_directly(checker, &prefix, callee, &point, 1, call->span);
    const Type *wanted = has_directions ? NULL : is_forward ? point->type : value->type;
    Expression *seed = call_argument(checker, call, 2, wanted);
    seed = wanted ? coerce(checker, seed, wanted) : seed;
    if (is_error(seed) || is_error(value))
        return build_error(checker, call->span);
    Expression *node = gradient_node(checker, value, &(size_t){0}, 1, seed);
    node->gradient.is_forward = is_forward;
    node->gradient.has_directions = has_directions;
    node->gradient.repeats = repeats;
    if (is_forward) {
        const Type *tangent =
            has_directions ? with_directions(checker, value->type, seed->type) : value->type;
        node->type = type_tuple(checker, (const Type *[]){value->type, tangent}, 2);
    }
    return build_sequence(checker, &prefix, gradient_route_failure(checker, node));
}
