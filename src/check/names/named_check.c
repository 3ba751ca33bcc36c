/* The checks that a named type gets whether or not it is used. */
#include "check/calls/signature.h"
#include "check/model/type_table.h"
#include "check/names/named.h"
#include "check/names/report.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"
#include "check/values/record.h"

enum { TYPE_GROWTH_LIMIT = 100000 };

static void check_enum(Checker *checker, Declaration *declaration)
{
    const TreeDefinition *definition = declaration->definition;
    declaration->values = ARENA_ARRAY(checker->arena, int64_t, definition->variants.count);
    int64_t next = 0;
    for (size_t i = 0; i < definition->variants.count; i++) {
        const TreeExpression *tree = definition->variants.items[i].value;
        if (tree)
            known_integer(checker, check_as(checker, tree, checker->common.integer), &next);
        declaration->values[i] = next;
        next += next < INT64_MAX;
    }
}

static bool has_same_signature(Checker *checker, Declaration *method, Declaration *required)
{
    function_prepare(checker, method);
    function_prepare(checker, required);
    if (method->formals.count != required->formals.count)
        return false;
    if (method->generics.count || required->generics.count || method->is_template || required->is_template)
        return true;
    for (size_t i = 1; i < method->formals.count; i++) {
        const Type *own = method->formals.items[i].pattern;
        const Type *other = required->formals.items[i].pattern;
        if (own != other && !own->has_error && !other->has_error)
            return false;
    }
    const Type *result = method->result_pattern;
    return result->is_pending || required->result_pattern->is_pending ||
           type_accepts(checker, required->result_pattern, result);
}

static void check_method(Checker *checker, const Declaration *owner, Declaration *method)
{
    const char *name = method->name.name->text;
    if (!method->function->body && !owner->definition->has_errors && method->origin != owner) {
        report_error(checker, owner->name.span,
                     MESSAGE(MESSAGE_METHOD_NOT_IMPLEMENTED, owner->name.name->text, name,
                             method->origin->name.name->text));
        report_label(checker, method->name.span, MESSAGE(MESSAGE_DECLARED_HERE, name));
        return;
    }
    for (size_t i = 0; method->origin == owner && i < owner->parents.count; i++) {
        const Declaration *parent = owner->parents.items[i];
        Declaration *required = parent ? map_get_pointer(&parent->methods, method->name.name) : NULL;
        if (required && !required->function->body && !has_same_signature(checker, method, required)) {
            report_error(checker, method->name.span,
                         MESSAGE(MESSAGE_METHOD_DIFFERS, name, parent->name.name->text));
            report_label(checker, required->name.span, MESSAGE(MESSAGE_DECLARED_HERE, name));
        }
    }
    VECTOR_PUSH(checker->arena, &checker->unchecked, method);
}

static void check_class(Checker *checker, Declaration *declaration, const Type *type)
{
    for (size_t i = 0; i < declaration->statics.list.count; i++)
        entity_settle(checker, declaration->statics.list.items[i]);
    for (size_t i = 0; i < declaration->parents.count; i++)
        if (declaration->parents.items[i])
            named_ancestor(checker, type, declaration->parents.items[i]);
    if (type->form != FORM_CLASS) {
        for (size_t i = 0; i < declaration->method_list.count; i++)
            function_prepare(checker, declaration->method_list.items[i]);
        return;
    }
    for (size_t i = 0; !type->is_pending && i < type->member_count; i++)
        if (declaration->fields.items[i].tree->value)
            record_default(checker, type, i);
    for (size_t i = 0; i < declaration->method_list.count; i++)
        check_method(checker, declaration, declaration->method_list.items[i]);
}

void named_check(Checker *checker, Declaration *declaration)
{
    named_prepare(checker, declaration);
    Frame frame;
    frame_enter(checker, &frame, declaration->module, declaration->space);
    if (declaration->kind == TREE_ALIAS) {
        frame.is_pattern = true;
        resolve_named(checker, declaration, &(TreeTypes){0}, declaration->name.span);
        frame_leave(checker);
        return;
    }
    const Type *type = type_named(checker, declaration, generics_as_arguments(checker, declaration));
    named_resolve_members(checker, type);
    if (type->form == FORM_ENUM)
        named_enum_values(checker, declaration);
    else if (type->form != FORM_TAGGED)
        check_class(checker, declaration, type);
    for (size_t i = 0; type->form == FORM_TAGGED && i < type->member_count; i++)
        named_resolve_members(checker, type->members[i].type);
    frame_leave(checker);
}

const int64_t *named_enum_values(Checker *checker, Declaration *declaration)
{
    if (!declaration->values) {
        Frame frame;
        frame_enter(checker, &frame, declaration->module, declaration->space);
        check_enum(checker, declaration);
        frame_leave(checker);
    }
    return declaration->values;
}

typedef struct Visit {
    const Type *type;
    size_t next;
} Visit;

/* The types that a value holds, or only those that it cannot be without. */
static const Type *held_type(const Type *type, size_t index, bool only_required)
{
    if (type->kind == TYPE_RECORD || (type->kind == TYPE_UNION && !only_required))
        return index < type->member_count ? type->members[index].type : NULL;
    return type->kind == TYPE_LIST && !index && !only_required ? type->element : NULL;
}

/* The nearest named type on the cycle that has just closed at `target`. */
static Declaration *cycle_declaration(const Visit *stack, size_t count, const Type *target)
{
    for (size_t i = count; !target->declaration && i > 0; i--)
        if (stack[i - 1].type->declaration)
            return stack[i - 1].type->declaration;
    return target->declaration;
}

static void find_cycles(Checker *checker, bool only_required)
{
    Progress *progress = ARENA_ARRAY(checker->arena, Progress, checker->type_list.count);
    VECTOR(Visit) stack = {0};
    for (size_t i = 0; i < checker->type_list.count; i++) {
        if (!progress[i] && checker->type_list.items[i]->declaration)
            VECTOR_PUSH(checker->arena, &stack, (Visit){checker->type_list.items[i], 0});
        while (stack.count) {
            Visit *top = &VECTOR_LAST(&stack);
            const Type *held = held_type(top->type, top->next++, only_required);
            progress[top->type->id] = held ? PROGRESS_STARTED : PROGRESS_DONE;
            if (!held) {
                stack.count--;
            } else if (!progress[held->id]) {
                VECTOR_PUSH(checker->arena, &stack, (Visit){held, 0});
            } else if (progress[held->id] == PROGRESS_STARTED) {
                Declaration *named = cycle_declaration(stack.items, stack.count, held);
                named->is_recursive = true;
                if (only_required)
                    report_error(checker, named->name.span,
                                 MESSAGE(MESSAGE_CONTAINS_ITSELF, named->name.name->text));
            }
        }
    }
}

void named_finish(Checker *checker)
{
    size_t limit = 2 * checker->type_list.count + TYPE_GROWTH_LIMIT;
    for (size_t i = 0; i < checker->type_list.count; i++) {
        Type *type = checker->type_list.items[i];
        if (!type->declaration || type->is_pending)
            continue;
        if (i > limit) {
            report_error(checker, type->declaration->name.span, MESSAGE(MESSAGE_TYPE_TOO_DEEP));
            return;
        }
        named_resolve_members(checker, type);
    }
    find_cycles(checker, true);
    find_cycles(checker, false);
    for (size_t i = 0; i < checker->type_list.count; i++) {
        Type *type = checker->type_list.items[i];
        bool is_whole = type->form == FORM_CLASS || type->kind == TYPE_UNION;
        type->is_recursive = is_whole && type->declaration && type->declaration->is_recursive;
    }
}
