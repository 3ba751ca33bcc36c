#include "check/values/postfix.h"

#include "check/calls/call.h"
#include "check/calls/gradient.h"
#include "check/calls/method.h"
#include "check/calls/primitive.h"
#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/type_table.h"
#include "check/names/noting.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/tensors/index.h"
#include "check/tensors/shape.h"
#include "check/upstream/sugar.h"
#include "check/upstream/widths.h"
#include "check/values/coerce.h"
#include "check/values/convert.h"
#include "check/values/expression.h"
#include "check/values/operator.h"
#include "check/values/record.h"
#include "check/values/union.h"

/* The suffixes that are left, and the statements that those before them need. */
typedef struct Chain {
    const TreeExpression *tree;
    size_t next, count;
    const Type *hint;
    Block prefix;
} Chain;

static Expression *apply_suffixes(Checker *checker, Chain *chain, Expression *value,
                                  bool stops_at_conversion);

static const TreeSuffix *peek(const Chain *chain)
{
    return chain->next < chain->count ? &chain->tree->postfix.suffixes.items[chain->next] : NULL;
}

static Span span_through(const Chain *chain, const TreeSuffix *suffix)
{
    return span_join(chain->tree->postfix.base->span, suffix->span);
}

/* The hint for the value that the next suffix is applied to. */
static const Type *next_hint(Checker *checker, const Chain *chain)
{
    const TreeSuffix *next = peek(chain);
    if (!next)
        return chain->hint;
    return next->kind == TREE_SUFFIX_ASCRIBE ? resolve_type(checker, next->type) : NULL;
}

/* The place of `f`, if `suffix` is the call in `f(…)`. */
static Span name_before(const Chain *chain, const TreeSuffix *suffix)
{
    const TreeExpression *base = chain->tree->postfix.base;
    return base->kind == TREE_NAME && suffix == chain->tree->postfix.suffixes.items ? base->span : (Span){0};
}

static Call start_call(Checker *checker, const Chain *chain, const TreeSuffix *suffix)
{
    const TreeSuffix *next = peek(chain);
    return (Call){.span = span_through(chain, suffix),
                  .name = suffix->kind == TREE_SUFFIX_METHOD ? suffix->name.span : name_before(chain, suffix),
                  .trees = suffix->arguments,
                  .types = suffix->types,
                  .hint = next_hint(checker, chain),
                  .is_bare = next && next->kind == TREE_SUFFIX_GRADIENT};
}

static Expression *end_call(Checker *checker, Chain *chain, const Call *call, Expression *result)
{
    if (!call->is_bare)
        return result;
    const TreeExpression *base = chain->tree->postfix.base;
    const Name *receiver = base->kind == TREE_NAME ? base->name : NULL;
    if (base->kind == TREE_SELF)
        receiver = name_of(checker, "ego");
    const TreeSuffix *suffix = peek(chain);
    return gradient_select(checker, result, call, chain->next++ == 1 ? receiver : NULL, suffix);
}

static Expression *call_entity(Checker *checker, Chain *chain, Entity *entity, const TreeSuffix *suffix)
{
    Call call = start_call(checker, chain, suffix);
    Expression *result = entity && entity->kind == ENTITY_FUNCTION
                             ? call_declaration(checker, entity->declaration, &call)
                             : call_function_value(checker, entity_value(checker, entity, call.span), &call);
    return end_call(checker, chain, &call, result);
}

/* In a kernel, the launch index along each of three axes. */
static Expression *invocation_id(Checker *checker, Span span)
{
    const Type *element = checker->common.widths[TREE_U32];
    Shape shape = {1, {size_constant(checker->sizes, 3)}};
    Expression *zero = build_zero(checker, element, span);
    Slot *index = checker->frame->launch_index;
    return build_node(checker, EXPRESSION_TENSOR, type_tensor(checker, FORM_VECTOR, element, &shape), span,
                      OPERANDS(index ? build_variable(checker, index, span) : zero, zero, zero));
}

/* Takes the suffixes that name something inside a module or a type, or that call a declared function. */
static Expression *check_path(Checker *checker, Chain *chain, Entity *entity, Span span)
{
    for (const TreeSuffix *suffix = peek(chain); entity && suffix; suffix = peek(chain)) {
        bool is_member = suffix->kind == TREE_SUFFIX_MEMBER;
        bool is_method = suffix->kind == TREE_SUFFIX_METHOD;
        bool is_call = entity->kind == ENTITY_FUNCTION && suffix->kind == TREE_SUFFIX_CALL;
        bool is_variant =
            entity->kind == ENTITY_NAMED && is_method && entity->declaration->kind == TREE_UNION;
        if (!is_call && !is_variant && !(entity->kind == ENTITY_MODULE && (is_member || is_method)) &&
            !(entity->kind == ENTITY_NAMED && is_member) && !(entity->kind == ENTITY_PRIMITIVE && is_method))
            break;
        chain->next++;
        span = span_through(chain, suffix);
        if (is_variant) {
            Call call = start_call(checker, chain, suffix);
            return record_by_position(checker, entity->declaration, suffix->name, &call);
        }
        if (entity->kind == ENTITY_NAMED)
            return record_static(checker, entity->declaration, suffix->name, next_hint(checker, chain));
        if (entity->kind == ENTITY_PRIMITIVE) {
            Call call = start_call(checker, chain, suffix);
            return primitive_call(checker, suffix->name.name, &call);
        }
        TreeName stem = is_member ? sugar_untransposed(checker, suffix->name) : (TreeName){0};
        if (stem.name && !map_get_pointer(&entity->module->space.entities, suffix->name.name))
            return method_call_named(
                checker, "transpose", span,
                OPERANDS(entity_value(checker, scope_member(checker, entity->module, stem), span)));
        if (entity->kind == ENTITY_MODULE)
            entity = scope_member(checker, entity->module, suffix->name);
        if (!is_member) {
            Expression *result = call_entity(checker, chain, entity, suffix);
            note_value(checker, span_through(chain, peek(chain) ? peek(chain) - 1 : suffix), result->type);
            return result;
        }
    }
    return entity_value(checker, entity, span);
}

static Expression *check_base(Checker *checker, Chain *chain)
{
    const TreeExpression *base = chain->tree->postfix.base;
    const TreeSuffix *first = peek(chain);
    Entity *entity = base->kind == TREE_NAME ? scope_find(checker, base->name) : NULL;
    note_entity(checker, base->span, entity);
    if (entity && entity->kind != ENTITY_ERROR)
        return check_path(checker, chain, entity, base->span);
    if (!entity && base->kind == TREE_NAME && name_is(base->name, "global_invocation_id") &&
        checker->frame->function->is_kernel && first && first->kind == TREE_SUFFIX_CALL &&
        !first->arguments.count) {
        chain->next++;
        return invocation_id(checker, span_through(chain, first));
    }
    bool is_unknown_call = !entity && base->kind == TREE_NAME && first && first->kind == TREE_SUFFIX_CALL;
    Declaration *owner =
        is_unknown_call ? record_variant_owner(checker, base->name, chain->count == 1 ? chain->hint : NULL)
                        : NULL;
    if (owner && owner->kind == TREE_UNION) {
        chain->next++;
        Call call = start_call(checker, chain, first);
        return record_by_position(checker, owner, (TreeName){base->name, base->span}, &call);
    }
    const Type *hint = next_hint(checker, chain);
    bool needs_type = base->kind == TREE_EMPTY || base->kind == TREE_MAP;
    if (first && first->kind == TREE_SUFFIX_CONVERT && needs_type)
        hint = resolve_type(checker, first->type);
    return check_expression(checker, base, hint);
}

static Expression *apply_access(Checker *checker, Chain *chain, Expression *value, const TreeSuffix *suffix)
{
    Span span = span_through(chain, suffix);
    note_value_members(checker, suffix->name.span, value);
    if (suffix->kind == TREE_SUFFIX_MEMBER) {
        Expression *field = record_field(checker, value, suffix->name, span);
        note_member(checker, suffix->name, value->type->declaration, field->type);
        return field;
    }
    if (suffix->kind == TREE_SUFFIX_INDEX)
        return index_check(checker, value, suffix, span);
    Call call = start_call(checker, chain, suffix);
    if (suffix->kind == TREE_SUFFIX_CALL)
        return end_call(checker, chain, &call, call_function_value(checker, value, &call));
    VECTOR_PUSH(checker->arena, &call.values,
                prefix_split(checker, &chain->prefix, widths_use(checker, value)));
    return end_call(checker, chain, &call, method_call(checker, suffix->name, &call));
}

/* `value?.rest`: null skips the whole of the rest, up to a conversion. */
static Expression *apply_optional(Checker *checker, Chain *chain, Expression *value, const TreeSuffix *suffix)
{
    if (!recursion_enter(checker, suffix->span))
        return build_error(checker, suffix->span);
    value = prefix_pin(checker, &chain->prefix, value);
    uint32_t first_symbol = checker->sizes->symbol_count;
    Block outer = chain->prefix;
    chain->prefix = (Block){0};
    Expression *present = prefix_split(checker, &chain->prefix,
                                       shape_open(checker, build_member(checker, value, 1, value->span)));
    present = apply_suffixes(checker, chain, apply_access(checker, chain, present, suffix), true);
    present = build_sequence(checker, &chain->prefix, present);
    chain->prefix = outer;
    recursion_leave(checker);
    const Type *type =
        present->type->kind == TYPE_VOID ? present->type : type_nullable(checker, present->type);
    type = type_forget(checker, type, first_symbol);
    return build_conditional(checker, build_holds(checker, value, 1), coerce(checker, present, type),
                             build_zero(checker, type, suffix->span));
}

static Expression *apply_suffix(Checker *checker, Chain *chain, Expression *value, const TreeSuffix *suffix)
{
    Span span = span_through(chain, suffix);
    switch (suffix->kind) {
    case TREE_SUFFIX_ASCRIBE: {
        const Type *type = type_complete(checker, resolve_type(checker, suffix->type), value->type, true);
        return coerce_settled(checker, coerce(checker, value, type));
    }
    case TREE_SUFFIX_CONVERT:
        return convert_written(checker, value, suffix->type, suffix->fallback, next_hint(checker, chain),
                               span);
    case TREE_SUFFIX_CLAMP:
        return call_prelude(checker, "clamp_to_range", NULL, span,
                            OPERANDS(value, check_expression(checker, suffix->arguments.items[0], NULL)));
    case TREE_SUFFIX_GRADIENT:
        return is_error(value) ? value
                               : report_error(checker, suffix->span, MESSAGE(MESSAGE_GRADIENT_NEEDS_CALL));
    default: break;
    }
    if (value->type->form == FORM_NULL && suffix->access == TREE_ACCESS_OPTIONAL)
        return value;
    if (value->type->form == FORM_NULLABLE && suffix->access == TREE_ACCESS_OPTIONAL)
        return apply_optional(checker, chain, value, suffix);
    value = suffix->access == TREE_ACCESS_ASSERTED ? nullable_assert(checker, value, suffix->span)
                                                   : operator_operand(checker, value);
    value = apply_access(checker, chain, prefix_split(checker, &chain->prefix, shape_open(checker, value)),
                         suffix);
    return suffix->access == TREE_ACCESS_ASSERTED ? nullable_assert(checker, value, suffix->span) : value;
}

static Expression *apply_suffixes(Checker *checker, Chain *chain, Expression *value, bool stops_at_conversion)
{
    for (const TreeSuffix *suffix = peek(chain); suffix; suffix = peek(chain)) {
        if (stops_at_conversion && suffix->kind >= TREE_SUFFIX_ASCRIBE)
            break;
        value = prefix_split(checker, &chain->prefix, shape_open(checker, value));
        if (++chain->next % CHAIN_LENGTH == 0 && (!place_root(value) || chain->next > TREE_NESTING_LIMIT))
            value = prefix_keep(checker, &chain->prefix, value);
        value = apply_suffix(checker, chain, value, suffix);
        note_value(checker, suffix->span, value->type);
    }
    return value;
}

Expression *postfix_check(Checker *checker, const TreeExpression *tree, size_t count, const Type *hint)
{
    Chain chain = {.tree = tree, .count = count, .hint = hint};
    Expression *value = apply_suffixes(checker, &chain, check_base(checker, &chain), false);
    return build_sequence(checker, &chain.prefix, value);
}
