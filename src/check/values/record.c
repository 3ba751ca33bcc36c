#include "check/values/record.h"

#include "check/calls/infer.h"
#include "check/calls/method.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/noting.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/names/suggestion.h"
#include "check/statements/flow.h"
#include "check/tensors/shape.h"
#include "check/upstream/sugar.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"
#include "check/values/union.h"

static const TreeField *field_tree(const Type *type, size_t field)
{
    const Declaration *declaration = type->declaration;
    if (type->form == FORM_VARIANT)
        return &declaration->definition->variants.items[type->bits].fields.items[field];
    return declaration->fields.items[field].tree;
}

bool record_has_default(const Type *type, size_t field)
{
    return type->form == FORM_CLASS && !type->has_blanks && field < type->declaration->fields.count &&
           field_tree(type, field)->value;
}

Expression *record_default(Checker *checker, const Type *type, size_t field)
{
    const TreeField *tree = field_tree(type, field);
    const Type *member = named_resolve_members(checker, type)->members[field].type;
    if (!tree->value)
        return tree->is_optional ? build_zero(checker, member, tree->name.span) : NULL;
    Frame frame;
    named_enter(checker, &frame, type,
                type->form == FORM_VARIANT ? type->declaration
                                           : type->declaration->fields.items[field].origin);
    Expression *value = coerce(checker, check_default(checker, tree->value, member), member);
    frame_leave(checker);
    return value;
}

static size_t variant_position(Checker *checker, Declaration *owner, const Name *name)
{
    named_prepare(checker, owner);
    const size_t *position = map_get_text(&owner->field_positions, name->text);
    return position && (owner->kind == TREE_UNION || owner->kind == TREE_ENUM) ? *position : NOT_FOUND;
}

Declaration *record_variant_owner(Checker *checker, const Name *name, const Type *hint)
{
    hint = type_present(hint);
    if (hint && hint->kind == TYPE_UNION && hint->declaration &&
        variant_position(checker, hint->declaration, name) != NOT_FOUND)
        return hint->declaration;
    for (const Namespace *space = checker->frame->space; space; space = space->outer) {
        Declaration *owner = map_get_pointer(&space->variants, name);
        for (size_t i = 0; !owner && i < space->list.count; i++) {
            const Entity *entity =
                space->list.items[i]->import ? entity_settle(checker, space->list.items[i]) : NULL;
            if (entity && entity->kind == ENTITY_NAMED &&
                variant_position(checker, entity->declaration, name) != NOT_FOUND)
                owner = entity->declaration;
        }
        if (owner)
            return owner;
    }
    return NULL;
}

static Expression *report_no_field(Checker *checker, const Type *type, TreeName name)
{
    const char *text = name.name ? name.name->text : "_";
    bool has_variants = type->form == FORM_TAGGED || type->form == FORM_ENUM;
    if (type->declaration && type->declaration->definition && type->declaration->definition->has_errors)
        return build_error(checker, name.span);
    Expression *error = report_error(checker, name.span,
                                     MESSAGE(has_variants ? MESSAGE_NO_SUCH_VARIANT : MESSAGE_NO_SUCH_FIELD,
                                             spell_type(checker, type), text));
    Suggestion suggestion = {.wanted = text};
    for (size_t i = 0; i < type->member_count && !type_collection(type); i++)
        suggestion_offer(&suggestion, type->members[i].name);
    if (has_variants || !method_suggest(checker, type, text))
        report_suggestion(checker, &suggestion);
    if (type->form == FORM_NULLABLE)
        suggest_null_test(checker);
    return error;
}

/* A record being built. Its type is a pattern until its arguments have been inferred. */
typedef struct Building {
    Inference inference;
    const Type *whole;   /* the class or the union */
    size_t variant;      /* NOT_FOUND for a class */
    Expression **values; /* for each field */
    const TreeExpression **waiting;
    Block prefix;
    bool has_failed;
} Building;

static const Type *fields_of(Checker *checker, const Building *building)
{
    const Type *type = named_resolve_members(checker, building->whole);
    return building->variant == NOT_FOUND
               ? type
               : named_resolve_members(checker, type->members[building->variant].type);
}

static void take_field(Checker *checker, Building *building, size_t field, Expression *value)
{
    building->has_failed |= is_error(value);
    building->values[field] = value = prefix_keep(checker, &building->prefix, value);
    building->waiting[field] = NULL;
    inference_take(checker, &building->inference, fields_of(checker, building)->members[field].type, value);
}

static void take_spread(Checker *checker, Building *building, const TreeExpression *tree,
                        const bool *is_written)
{
    Expression *other =
        prefix_hold(checker, &building->prefix, check_expression(checker, tree->operand, NULL));
    if (other->type->form != FORM_CLASS && other->type->form != FORM_VARIANT) {
        if (!is_error(other))
            report_error(checker, tree->span,
                         MESSAGE(MESSAGE_CANNOT_SPREAD, spell_type(checker, other->type)));
        building->has_failed = true;
        return;
    }
    const Type *fields = fields_of(checker, building);
    for (size_t i = 0; i < fields->member_count; i++) {
        size_t position = named_position(checker, other->type, fields->members[i].name);
        if (position != NOT_FOUND && !is_written[i])
            take_field(checker, building, i,
                       shape_open(checker, build_member(checker, other, position, tree->span)));
    }
}

static void take_initializers(Checker *checker, Building *building, const TreeInitializers *trees)
{
    const Type *fields = fields_of(checker, building);
    bool *is_written = ARENA_ARRAY(checker->arena, bool, fields->member_count);
    for (size_t i = 0; i < trees->count; i++) {
        const TreeInitializer *tree = &trees->items[i];
        if (tree->value->kind == TREE_SPREAD) {
            take_spread(checker, building, tree->value, is_written);
            continue;
        }
        size_t field = tree->name.name ? named_position(checker, fields, tree->name.name->text) : NOT_FOUND;
        if (field == NOT_FOUND || is_written[field]) {
            if (field == NOT_FOUND)
                report_no_field(checker, fields, tree->name);
            else
                report_error(checker, tree->name.span,
                             MESSAGE(MESSAGE_FIELD_GIVEN_TWICE, tree->name.name->text));
            check_expression(checker, tree->value, checker->common.error);
            building->has_failed = true;
            continue;
        }
        is_written[field] = true;
        const Type *hint = inference_apply(checker, &building->inference, fields->members[field].type);
        if (tree->value->kind == TREE_EMPTY)
            building->waiting[field] = tree->value;
        else
            take_field(checker, building, field, check_expression(checker, tree->value, hint));
    }
    for (size_t i = 0; i < fields->member_count; i++)
        if (building->values[i] && is_literal(building->values[i]))
            inference_take_literal(checker, &building->inference, fields->members[i].type,
                                   building->values[i]);
}

static Expression *finish_record(Checker *checker, Building *building, Span span)
{
    const Type *fields = fields_of(checker, building);
    if (fields->form == FORM_PLAIN)
        return build_union(checker, building->whole, building->variant, build_void(checker, span));
    Expression *record = build_node(checker, EXPRESSION_RECORD, fields, span, NULL, 0);
    for (size_t i = 0; i < fields->member_count; i++) {
        const Type *type = fields->members[i].type;
        Expression *value = building->values[i];
        if (building->waiting[i])
            value = check_expression(checker, building->waiting[i], type);
        if (!value)
            value = record_default(checker, fields, i);
        if (!value && !building->has_failed && !fields->declaration->definition->has_errors) {
            report_error(
                checker, span,
                MESSAGE(MESSAGE_FIELD_NOT_GIVEN, spell_type(checker, fields), fields->members[i].name));
            report_label(checker, field_tree(fields, i)->name.span,
                         MESSAGE(MESSAGE_DECLARED_HERE, fields->members[i].name));
        }
        value = value ? coerce(checker, value, type) : build_error(checker, span);
        if (is_error(value))
            record->type = value->type;
        VECTOR_PUSH(checker->arena, &record->operands, value);
    }
    if (is_error(record) || building->has_failed)
        return build_error(checker, span);
    return building->variant == NOT_FOUND ? record
                                          : build_union(checker, building->whole, building->variant, record);
}

/* `written` is the class or the union as far as the program gives it. */
static Expression *build_record(Checker *checker, const Type *written, size_t variant,
                                const TreeInitializers *trees, const Type *hint, Span span)
{
    Declaration *declaration = written->declaration;
    Building building = {.inference = inference_start(checker, declaration),
                         .whole =
                             type_named(checker, declaration, generics_as_arguments(checker, declaration)),
                         .variant = variant};
    size_t count = fields_of(checker, &building)->member_count;
    building.values = ARENA_ARRAY(checker->arena, Expression *, count);
    building.waiting = ARENA_ARRAY(checker->arena, const TreeExpression *, count);
    for (size_t i = 0; i < written->argument_count; i++)
        inference_give(&building.inference, i, written->arguments[i]);
    inference_expect(checker, &building.inference, building.whole, hint);
    /* The context knows better than a value that could be widened. */
    for (size_t i = 0; i < written->argument_count; i++)
        if (building.inference.expected[i].type && !building.inference.found[i].type)
            inference_give(&building.inference, i, building.inference.expected[i]);
    take_initializers(checker, &building, trees);
    if ((declaration->generics.count && (building.has_failed || (hint && hint->has_error))) ||
        !inference_finish(checker, &building.inference, span))
        return build_error(checker, span);
    building.whole = type_named(checker, declaration, building.inference.found);
    return build_sequence(checker, &building.prefix, finish_record(checker, &building, span));
}

static Expression *build_variant(Checker *checker, Declaration *owner, const TreeTypes *arguments,
                                 TreeName name, const TreeInitializers *trees, const Type *hint, Span span)
{
    const Type *type = resolve_named(checker, owner, arguments, span);
    if (type->has_error)
        return build_error(checker, span);
    size_t variant =
        type->declaration && name.name ? variant_position(checker, type->declaration, name.name) : NOT_FOUND;
    if (variant == NOT_FOUND)
        return report_no_field(checker, named_resolve_members(checker, type), name);
    return build_record(checker, type, variant, trees, hint, span);
}

Expression *record_static(Checker *checker, Declaration *declaration, TreeName name, const Type *hint)
{
    named_prepare(checker, declaration);
    note_static_members(checker, name.span, declaration);
    note_member(checker, name, declaration, NULL);
    for (size_t i = 0; i <= declaration->ancestors.count; i++) {
        const Declaration *owner = i ? declaration->ancestors.items[i - 1] : declaration;
        Entity *entity = map_get_pointer(&owner->statics.entities, name.name);
        note_entity(checker, name.span, entity);
        if (entity)
            return entity_value(checker, entity_settle(checker, entity), name.span);
    }
    return build_variant(checker, declaration, &(TreeTypes){0}, name, &(TreeInitializers){0}, hint,
                         name.span);
}

Expression *record_by_position(Checker *checker, Declaration *owner, TreeName name, const Call *call)
{
    size_t variant = variant_position(checker, owner, name.name);
    TreeInitializers trees = {0};
    if (variant != NOT_FOUND) {
        const TreeFields *fields = &owner->definition->variants.items[variant].fields;
        if (!call_has_arguments(checker, call, name.name->text, 0, fields->count, false))
            return call_abandon(checker, call);
        for (size_t i = 0; i < call->trees.count; i++)
            VECTOR_PUSH(checker->arena, &trees,
                        (TreeInitializer){{fields->items[i].name.name, call->trees.items[i]->span},
                                          call->trees.items[i]});
    }
    return build_variant(checker, owner, &call->types, name, &trees, call->hint, call->span);
}

/* The union whose variant the path names, or NULL if it names something else. */
static Declaration *variant_owner(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    const TreeNames *path = &tree->record.type->path;
    if (path->count > 1) {
        const Entity *entity = scope_path(checker, path->items, path->count - 1, MESSAGE_NO_SUCH_TYPE);
        if (entity && entity->kind == ENTITY_MODULE && tree->kind == TREE_VARIANT)
            return map_get_pointer(&entity->module->space.variants, VECTOR_LAST(path).name);
        return entity && entity->kind == ENTITY_NAMED ? entity->declaration : NULL;
    }
    const Name *name = path->items[0].name;
    return name && (tree->kind == TREE_VARIANT || !scope_find(checker, name))
               ? record_variant_owner(checker, name, hint)
               : NULL;
}

Expression *record_check(Checker *checker, const TreeExpression *tree, const Type *hint)
{
    const TreeType *written = tree->record.type;
    const TreeInitializers *fields = &tree->record.fields;
    Declaration *owner = written->kind == TREE_TYPE_NAMED ? variant_owner(checker, tree, hint) : NULL;
    if (owner)
        return build_variant(checker, owner, &written->arguments, VECTOR_LAST(&written->path), fields, hint,
                             tree->span);
    const Type *type = resolve_type(checker, written);
    if (type->form == FORM_CLASS && (in_library(checker) || !type_collection(type)))
        return build_record(checker, type, NOT_FOUND, fields, hint, tree->span);
    if (!type->has_error)
        report_error(checker, written->span, MESSAGE(MESSAGE_CANNOT_BUILD, spell_type(checker, type)));
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].name.name)
            check_expression(checker, fields->items[i].value, checker->common.error);
    return build_error(checker, tree->span);
}

static Expression *field_arm(Checker *checker, Expression *payload, const void *name)
{
    return record_field(checker, payload, *(const TreeName *)name, payload->span);
}

Expression *record_field(Checker *checker, Expression *value, TreeName name, Span span)
{
    const Type *type = named_resolve_members(checker, value->type);
    if (is_error(value) || !name.name)
        return build_error(checker, span);
    size_t position = type->kind == TYPE_RECORD ? named_position(checker, type, name.name->text) : NOT_FOUND;
    if (position != NOT_FOUND && (in_library(checker) || !type_collection(type))) {
        Expression *field = build_member(checker, value, position, span);
        if (!in_library(checker) && flow_field_is_present(checker, field))
            field->traits |= TRAIT_TRUSTED;
        return field;
    }
    TreeName stem = sugar_untransposed(checker, name);
    if (stem.name && type->kind == TYPE_RECORD && named_position(checker, type, stem.name->text) != NOT_FOUND)
        return method_call_named(checker, "transpose", span,
                                 OPERANDS(record_field(checker, value, stem, span)));
    if (type->kind == TYPE_TEXT && (name_is(name.name, "nuntius") || name_is(name.name, "message")))
        return value;
    if (type->form == FORM_CLASS && map_get_pointer(&type->declaration->statics.entities, name.name))
        return record_static(checker, type->declaration, name, NULL);
    if (type->form == FORM_INTERFACE && type->member_count &&
        map_get_text(&type->declaration->field_positions, name.name->text)) {
        const Type *field = field_arm(checker, build_member(checker, value, 0, span), &name)->type;
        Expression *copy = union_map(checker, value, field, field_arm, &name);
        if (!is_error(copy))
            place_root(expression_core(copy))->is_gathered = true;
        return copy;
    }
    if (type->kind == TYPE_UNION && type->declaration)
        return report_error(checker, name.span,
                            MESSAGE(MESSAGE_NO_SUCH_FIELD, spell_type(checker, type), name.name->text));
    return report_no_field(checker, type, name);
}
