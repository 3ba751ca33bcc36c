#include "check/calls/arguments.h"

#include "check/calls/closure.h"
#include "check/calls/infer.h"
#include "check/calls/instance.h"
#include "check/calls/resize.h"
#include "check/calls/signature.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/statements/assign.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor_literal.h"
#include "check/upstream/markers.h"
#include "check/values/coerce.h"
#include "check/values/embed.h"
#include "check/values/expression.h"
#include "check/values/literal.h"
#include "check/values/union.h"

/* One call of a declared function, as its arguments are matched from left to right. */
typedef struct Matching {
    Declaration *function;
    const Call *call;
    Inference inference;
    Expression **values; /* for each formal; NULL while a `vacua` waits for its type */
    const Type **patterns;
    bool *is_applied; /* its pattern is in the caller's sizes already */
    Block prefix;
    size_t kept_count;
    bool has_failed;
} Matching;

static const TreeExpression *written_argument(const Call *call, size_t index)
{
    bool is_written = index >= call->values.count && index < call_argument_count(call);
    return is_written ? call->trees.items[index - call->values.count] : NULL;
}

/* Evaluates the arguments before `count` now, because statements are about to follow them. */
static void keep_earlier(Checker *checker, Matching *matching, size_t count)
{
    for (; matching->kept_count < count; matching->kept_count++) {
        size_t i = matching->kept_count;
        const Formal *formal = &matching->function->formals.items[i];
        bool is_place = formal_is_mut(formal) || signature_is_output(matching->function, i);
        if (matching->values[i])
            matching->values[i] =
                (is_place ? prefix_pin : prefix_keep)(checker, &matching->prefix, matching->values[i]);
    }
}

/* Enters the callee's signature, where the earlier parameters stand for their arguments. */
static void enter_signature(Checker *checker, Frame *frame, Matching *matching, size_t index)
{
    const Declaration *function = matching->function;
    TypeArgument *arguments = generics_as_arguments(checker, function);
    matching->is_applied[index] = true;
    for (size_t i = 0; i < function->generics.count; i++) {
        TypeArgument found = matching->inference.found[i];
        if (!found.type && !found.size)
            found = matching->inference.expected[i];
        if (found.type || found.size)
            arguments[i] = found;
        else
            matching->is_applied[index] = false;
    }
    frame_enter(checker, frame, function->module, function->space);
    signature_bind(checker, function, arguments);
    for (size_t i = 0; i < index; i++) {
        const TreeParameter *tree = function->formals.items[i].tree;
        if (tree)
            scope_bind(checker, tree->name, matching->values[i] ? ENTITY_KNOWN : ENTITY_ERROR)->known =
                matching->values[i];
    }
}

static const Type *dependent_pattern(Checker *checker, Matching *matching, size_t index)
{
    /* A stand-in for the instance to come, so that a mistake is shown at the call. */
    Instance blamed = {.function.name = matching->function->name.name->text,
                       .caller = checker->frame->context,
                       .call_span = matching->call->span};
    Frame frame;
    enter_signature(checker, &frame, matching, index);
    frame.context = &blamed;
    frame.is_pattern = true;
    const Type *pattern = resolve_type(checker, matching->function->formals.items[index].tree->type);
    frame_leave(checker);
    return pattern;
}

static const Type *wanted_type(Checker *checker, const Matching *matching, size_t index)
{
    const Type *pattern = matching->patterns[index];
    return matching->is_applied[index] ? pattern : inference_apply(checker, &matching->inference, pattern);
}

static Expression *default_argument(Checker *checker, Matching *matching, size_t index, const Type *hint)
{
    const TreeExpression *fallback = matching->function->formals.items[index].tree->fallback;
    if (!fallback)
        return build_zero(checker, checker->common.null, matching->call->span);
    if (fallback->kind > TREE_ASCII)
        keep_earlier(checker, matching, index);
    bool was_applied = matching->is_applied[index];
    Frame frame;
    enter_signature(checker, &frame, matching, index);
    matching->is_applied[index] = was_applied;
    Expression *value = check_default(checker, fallback, hint);
    frame_leave(checker);
    return value;
}

/* The arguments from `index` on, as one list. A single list is taken as it is. */
static Expression *rest_argument(Checker *checker, const Call *call, size_t index, const Type *hint)
{
    size_t count = call_argument_count(call) > index ? call_argument_count(call) - index : 0;
    const TreeExpression *first = written_argument(call, index);
    if (count == 1 && (!first || first->kind != TREE_SPREAD)) {
        Expression *value =
            call_argument(checker, call, index, first && first->kind == TREE_LIST ? hint : NULL);
        bool is_item = value->type->kind != TYPE_LIST || (hint->element && hint->element->kind == TYPE_LIST &&
                                                          value->type->depth < hint->depth);
        return is_item ? literal_list(checker, &value, 1, hint, value->span) : value;
    }
    TreeExpression list = {.kind = TREE_LIST, .span = call->span};
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(checker->arena, &list.list.items, call->trees.items[index + i - call->values.count]);
    return check_expression(checker, &list, hint);
}

static Expression *shape_value(Checker *checker, const Call *call, size_t index)
{
    const TreeExpression *tree = written_argument(call, index);
    Block prefix = {0};
    Shape shape = {0};
    bool is_valid =
        tree ? shape_argument(checker, &prefix, tree, call->hint, false, &shape)
             : shape_of_value(checker, &prefix, call->values.items[index], call->hint, false, &shape);
    if (!is_valid)
        return build_error(checker, call->span);
    return build_sequence(checker, &prefix, build_shape(checker, &shape, tree ? tree->span : call->span));
}

static Expression *size_value(Checker *checker, Expression *value)
{
    Block prefix = {0};
    const Size *size = size_hoist(checker, &prefix, coerce_index(checker, value));
    return build_sequence(checker, &prefix, build_size(checker, size, value->span));
}

static Expression *constant_value(Checker *checker, const Formal *formal, Expression *value)
{
    if (!type_has_holes(formal->pattern))
        value = coerce(checker, value, formal->pattern);
    Expression *known = known_value(checker, value);
    if (is_error(value) || (known && known->kind != EXPRESSION_SIZE))
        return is_error(value) ? value : coerce_settled(checker, known);
    return report_error(checker, value->span,
                        MESSAGE(MESSAGE_ARGUMENT_NOT_CONSTANT, formal->tree->name.name->text));
}

/* What `like<model>` follows: of a function, its first parameter that is no scalar. */
static const Type *like_type(Checker *checker, const Expression *model)
{
    if (model && model->type->kind != TYPE_FUNCTION && model->type->form != FORM_GENERIC_FUNCTION)
        return model->type;
    for (size_t i = 0; model && i < model->type->member_count; i++)
        if (!type_is_scalar(model->type->members[i].type))
            return model->type->members[i].type->kind == TYPE_TENSOR ? model->type->members[i].type
                                                                     : checker->common.inferred;
    return checker->common.inferred;
}

static Expression *like_value(Checker *checker, Expression *value, const Type *model)
{
    const Type *element = type_element(model);
    if (value->kind == EXPRESSION_LIST && model->kind == TYPE_TENSOR)
        return literal_beside(checker, value, model);
    return is_literal(value) && literal_suits(value, element) ? coerce(checker, value, element) : value;
}

static Expression *find_argument(Checker *checker, Matching *matching, size_t index)
{
    const Call *call = matching->call;
    const Formal *formal = &matching->function->formals.items[index];
    const TreeExpression *tree = written_argument(call, index);
    const Expression *model = formal->passing == PASSING_LIKE ? matching->values[formal->like] : NULL;
    const Type *hint = model ? like_type(checker, model) : wanted_type(checker, matching, index);
    if (formal->passing == PASSING_TENSOR_LIKE && tree && tree->kind == TREE_CLOSURE)
        hint = type_tensor(checker, FORM_PLAIN, checker->common.inferred, &(Shape){.rank = RANK_UNKNOWN});
    if (formal->tree && formal->tree->is_rest)
        return rest_argument(checker, call, index, hint);
    if (index >= call_argument_count(call) || (index < call->values.count && !call->values.items[index]))
        return default_argument(checker, matching, index, hint);
    if (formal->passing == PASSING_SHAPE)
        return shape_value(checker, call, index);
    if (tree && tree->kind == TREE_EMPTY && (hint->is_pending || hint->has_blanks) && !formal->passing)
        return NULL;
    return call_argument(checker, call, index, hint);
}

static void match_argument(Checker *checker, Matching *matching, size_t index)
{
    const Formal *formal = &matching->function->formals.items[index];
    matching->patterns[index] = formal->pattern;
    if (formal->passing == PASSING_DEPENDENT)
        matching->patterns[index] =
            matching->has_failed ? checker->common.error : dependent_pattern(checker, matching, index);
    if (!formal_is_mut(formal))
        markers_refuse_mut(checker, written_argument(matching->call, index));
    Expression *value = find_argument(checker, matching, index);
    if (!value)
        return;
    if (formal->pattern->kind == TYPE_UNION && (expression_core(value)->traits & TRAIT_NARROWED) &&
        formal_is_mut(formal))
        value = nullable_restore(checker, value);
    else if (formal->passing == PASSING_LIKE)
        value = like_value(checker, value, like_type(checker, matching->values[formal->like]));
    else if (formal->passing == PASSING_TENSOR_LIKE)
        value = literal_alone(
            checker, like_value(checker, value, like_type(checker, index ? matching->values[0] : NULL)));
    else if (formal->passing == PASSING_INDICES && value->kind == EXPRESSION_LIST)
        value = literal_as_tensor(checker, value, FORM_PLAIN, checker->common.integer);
    else if (formal->passing == PASSING_CONSTANT)
        value = constant_value(checker, formal, value);
    else if (formal->passing == PASSING_EXTENT || formal->size_source)
        value = size_value(checker, value);
    else
        value = literal_as_blocks(checker, value, matching->patterns[index]);
    if (value->kind == EXPRESSION_SEQUENCE)
        keep_earlier(checker, matching, index);
    value = matching->values[index] = prefix_split(checker, &matching->prefix, value);
    matching->has_failed |= is_error(value) || matching->patterns[index]->has_error;
    if (formal->size_source && !is_error(value))
        inference_give(&matching->inference, formal->size_source - 1,
                       (TypeArgument){.size = size_of(checker, value)});
    if (!is_error(value) && !matching->is_applied[index])
        inference_take(checker, &matching->inference, matching->patterns[index], value);
}

/* Literals, the names of generic functions and `vacua` follow what the other arguments have said. */
static void match_flexible(Checker *checker, Matching *matching)
{
    size_t count = matching->function->formals.count;
    for (size_t i = 0; i < count; i++)
        if (matching->values[i] && is_literal(matching->values[i]))
            inference_take_literal(checker, &matching->inference, matching->patterns[i], matching->values[i]);
    for (size_t i = 0; i < count; i++) {
        Expression **value = &matching->values[i];
        if (*value && (*value)->type->form != FORM_GENERIC_FUNCTION)
            continue;
        const Type *type = wanted_type(checker, matching, i);
        if (!*value)
            *value = call_argument(checker, matching->call, i, type);
        else if (type->kind == TYPE_FUNCTION)
            *value = closure_adapt(checker, *value, type);
        matching->has_failed |= is_error(*value);
        inference_take(checker, &matching->inference, matching->patterns[i], *value);
    }
}

static bool give_written_arguments(Checker *checker, Matching *matching)
{
    const Declaration *function = matching->function;
    const Call *call = matching->call;
    size_t first = signature_inherited(function);
    size_t count = function->function->generics.count;
    if (call->types.count > count) {
        report_error(checker, call->types.items[count]->span,
                     MESSAGE(MESSAGE_TYPE_ARGUMENT_COUNT, function->name.name->text,
                             spell_number(checker, (int64_t)count),
                             spell_number(checker, (int64_t)call->types.count)));
        return false;
    }
    for (size_t i = 0; i < call->given_count && i < count; i++)
        if (!call->given[i].type == !function->generics.items[first + i].parameter)
            inference_give(&matching->inference, first + i, call->given[i]);
    for (size_t i = 0; i < call->types.count; i++) {
        TypeArgument argument;
        if (!resolve_argument(checker, &function->generics.items[first + i], call->types.items[i], &argument))
            return false;
        inference_give(&matching->inference, first + i, argument);
    }
    return true;
}

/* Shows an argument that has the wrong type altogether, which is why nothing could be inferred from it. */
static bool report_wrong_outline(Checker *checker, const Matching *matching)
{
    for (size_t i = 0; i < matching->function->formals.count; i++) {
        const Type *pattern = type_present(matching->patterns[i]);
        const Expression *value = matching->values[i];
        const Type *found = type_present(value->type);
        bool is_general =
            pattern->kind == TYPE_PENDING || pattern->rank == RANK_UNKNOWN || pattern->kind == TYPE_UNION;
        if (is_general || !(pattern->has_symbols || pattern->is_pending) || found->form == FORM_NULL)
            continue;
        if (value->kind == EXPRESSION_LIST && pattern->kind == TYPE_TENSOR
                ? literal_shape(checker, value).rank == pattern->rank
                : type_same_outline(pattern, found) || (pattern->kind == TYPE_TENSOR && !pattern->rank) ||
                      (pattern->declaration && named_ancestor(checker, found, pattern->declaration)))
            continue;
        bool are_tensors =
            pattern->kind == TYPE_TENSOR && found->kind == TYPE_TENSOR && pattern->rank != found->rank;
        report_error(checker, value->span,
                     MESSAGE(are_tensors ? MESSAGE_RANKS_DIFFER : MESSAGE_TYPES_DIFFER,
                             spell_type(checker, pattern), spell_type(checker, value->type)));
        return true;
    }
    return false;
}

static const Type *parameter_type(Checker *checker, Matching *matching, size_t index)
{
    const Type *type = wanted_type(checker, matching, index);
    Expression **value = &matching->values[index];
    if (!matching->function->formals.items[index].passing)
        return type;
    if ((*value)->kind == EXPRESSION_LIST && type->kind == TYPE_TENSOR &&
        (type->is_pending || type->has_blanks)) {
        const Type *element = type_innermost((*value)->type);
        *value = literal_as_tensor(checker, *value, type->form,
                                   type->element->is_pending ? element : type->element);
    }
    return type_complete(checker, type, (*value)->type, type->kind == TYPE_TENSOR);
}

static bool allow_mut(Checker *checker, Matching *matching, size_t index, const Type *original)
{
    Expression *value = matching->values[index];
    bool is_library = matching->function->module->is_library;
    if (is_error(value) ||
        (is_library && !place_root(expression_core(value)) && !(value->traits & TRAIT_CONSTANT)))
        return !is_error(value);
    if (!type_same_outline(original, value->type) || (value->type->has_blanks && original != value->type)) {
        report_error(checker, value->span,
                     MESSAGE(MESSAGE_MUT_TYPE_DIFFERS, spell_keyword(checker, KEYWORD_MUT),
                             spell_type(checker, value->type), spell_type(checker, original)));
        return false;
    }
    for (size_t i = 0; i < index; i++) {
        if (formal_is_mut(&matching->function->formals.items[i]) &&
            place_overlaps(matching->values[i], value)) {
            report_error(checker, value->span,
                         MESSAGE(MESSAGE_MUT_TWICE, spell_keyword(checker, KEYWORD_MUT)));
            return false;
        }
    }
    /* As with their own methods, `const` does not protect what a collection holds. */
    return markers_allow_change(checker, value) &&
           place_allow_write(checker, value,
                             is_library || original->kind == TYPE_LIST || type_collection(original));
}

static Specialization *coerce_arguments(Checker *checker, Matching *matching)
{
    const Declaration *function = matching->function;
    Specialization *specializations = ARENA_ARRAY(checker->arena, Specialization, function->formals.count);
    for (size_t i = 0; i < function->formals.count; i++) {
        const Formal *formal = &function->formals.items[i];
        if (formal_is_known(formal)) {
            specializations[i].known = matching->values[i];
            continue;
        }
        const Type *type = parameter_type(checker, matching, i);
        const Type *original = matching->values[i]->type;
        size_t error_count = checker->error_count;
        Expression *value =
            coerce(checker, matching->values[i], shape_validate(checker, type, matching->call->span));
        if (checker->error_count > error_count && formal->tree && formal->tree->name.name)
            report_label(checker, formal->tree->span,
                         MESSAGE(MESSAGE_FOR_THIS_PARAMETER, formal->tree->name.name->text,
                                 function->name.name->text));
        if (value->kind == EXPRESSION_SEQUENCE)
            keep_earlier(checker, matching, i);
        matching->values[i] = prefix_split(checker, &matching->prefix, value);
        specializations[i].type = type;
        matching->has_failed |=
            is_error(value) || (formal_is_mut(formal) && !allow_mut(checker, matching, i, original));
    }
    return specializations;
}

static Expression *build_call(Checker *checker, Matching *matching, const Specialization *specializations)
{
    const Call *call = matching->call;
    const Size **sizes = NULL;
    Use use = {matching->inference.found, specializations, call->span};
    Instance *instance = instance_for_use(checker, matching->function, &use, &sizes);
    if (!instance)
        return build_error(checker, call->span);
    resize_note_call(checker, instance, &use, sizes);
    const Type *result = instance_type_at_call(checker, instance, sizes, instance->function.result);
    Expression *node = build_node(checker, EXPRESSION_CALL, shape_validate(checker, result, call->span),
                                  call->span, NULL, 0);
    node->call.function = &instance->function;
    node->call.sizes = sizes;
    for (size_t i = 0; i < matching->function->formals.count; i++) {
        Expression *value = matching->values[i];
        if (signature_is_output(matching->function, i) && place_root(value))
            VECTOR_PUSH(checker->arena, &checker->late_writes,
                        (LateWrite){checker->frame->function, &instance->function, node->operands.count,
                                    value, checker->frame->context, checker->frame->module});
        if (!formal_is_known(&matching->function->formals.items[i]))
            VECTOR_PUSH(checker->arena, &node->operands, value);
    }
    Expression *embedded = call->is_bare ? NULL : embed_call(checker, matching->function, node);
    if (embedded)
        return call_finish(checker, call, &matching->prefix, embedded, NULL);
    return call_finish(checker, call, &matching->prefix, node,
                       instance_type_at_call(checker, instance, sizes, instance->function.failure));
}

static bool has_right_count(Checker *checker, const Declaration *function, const Call *call)
{
    size_t least = 0;
    size_t most = function->formals.count;
    for (size_t i = 0; i < function->formals.count; i++) {
        const TreeParameter *tree = function->formals.items[i].tree;
        if (tree && tree->is_rest)
            most = SIZE_MAX;
        else if (!tree || (!tree->is_optional && !tree->fallback))
            least = i + 1;
    }
    bool has_receiver = function->owner || (function->receivers && call->values.count);
    if (call_has_arguments(checker, call, function->name.name->text, least, most, has_receiver))
        return true;
    report_label(checker, function->name.span, MESSAGE(MESSAGE_DECLARED_HERE, function->name.name->text));
    return false;
}

Expression *arguments_match(Checker *checker, Declaration *function, Call call)
{
    size_t count = function->formals.count;
    Matching matching = {.function = function,
                         .call = &call,
                         .inference = inference_start(checker, function),
                         .values = ARENA_ARRAY(checker->arena, Expression *, count),
                         .patterns = ARENA_ARRAY(checker->arena, const Type *, count),
                         .is_applied = ARENA_ARRAY(checker->arena, bool, count)};
    bool has_rest =
        count && VECTOR_LAST(&function->formals).tree && VECTOR_LAST(&function->formals).tree->is_rest;
    if (!has_rest && !call_expand_spread(checker, &matching.prefix, &call, count))
        return build_error(checker, call.span);
    if (!has_right_count(checker, function, &call) || !give_written_arguments(checker, &matching))
        return call_abandon(checker, &call);
    inference_expect(checker, &matching.inference, function->result_pattern, call.hint);
    for (size_t i = 0; i < count; i++)
        match_argument(checker, &matching, i);
    if (!matching.has_failed)
        match_flexible(checker, &matching);
    if (matching.has_failed || report_wrong_outline(checker, &matching) ||
        (call.hint && call.hint->has_error && function->generics.count) ||
        !inference_finish(checker, &matching.inference, call.span))
        return build_error(checker, call.span);
    const Specialization *specializations = coerce_arguments(checker, &matching);
    return matching.has_failed ? build_error(checker, call.span)
                               : build_call(checker, &matching, specializations);
}
