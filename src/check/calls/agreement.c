#include "check/calls/agreement.h"

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/scope.h"

/* What an expression is in the general function. */
typedef struct Finding {
    const Type *type;
    bool is_constant;
    int64_t integer;
} Finding;

typedef struct Comparison {
    Agreement *agreement;
    Substitution substitution;
} Comparison;

static bool sizes_agree(Comparison *comparison, const Size *general, const Size *sized)
{
    int64_t value = 0;
    if (!size_is_constant(general, NULL) && size_is_constant(sized, &value) && value == 1)
        comparison->agreement->has_new_one = true;
    /* Each checking of a body has run-time symbols of its own, so those cannot be compared. */
    if (!general || general->is_run_time) {
        comparison->agreement->has_run_time_size = true;
        return true;
    }
    Substitution *substitution = &comparison->substitution;
    return size_substitute(substitution->table, general, substitution_replace, substitution) == sized;
}

static bool types_agree(Comparison *comparison, const Type *general, const Type *sized)
{
    if (!general || !sized || !(general->has_symbols || general->has_blanks))
        return general == sized;
    bool agree = type_same_outline(general, sized);
    for (size_t i = 0; agree && i < type_part_count(general); i++)
        agree = types_agree(comparison, type_part(general, i), type_part(sized, i));
    for (size_t i = 0; agree && i < type_size_count(general); i++) {
        const Size *before = NULL;
        const Size *after = NULL;
        if (type_size(general, i, &before) && type_size(sized, i, &after))
            agree = sizes_agree(comparison, before, after);
    }
    return agree;
}

static void compare(Checker *checker, Instance *instance, const Finding *general, Finding sized)
{
    const Instance *original = instance->declaration->instance;
    size_t count = original->symbols.count;
    const Size **sizes = ARENA_ARRAY(checker->arena, const Size *, count);
    for (size_t i = 0; i < count; i++)
        sizes[i] = instance->arguments[i].size;
    Comparison comparison = {&instance->agreement, {checker->sizes, count, original->symbols.items, sizes}};
    instance->agreement.differs |=
        !types_agree(&comparison, general->type, sized.type) ||
        (general->is_constant && !(sized.is_constant && sized.integer == general->integer));
}

void agreement_note(Checker *checker, const TreeExpression *tree, Expression *value)
{
    const Frame *body = checker->frame->root;
    Instance *instance = instance_of(body->function);
    Instance *general = instance->declaration ? instance->declaration->instance : NULL;
    if (!body->block || in_library(checker) || !general || !general->symbols.count)
        return;
    const Expression *core = expression_core(value);
    bool is_constant = core->kind == EXPRESSION_INTEGER;
    Finding found = {value->type, is_constant, is_constant ? core->integer : 0};
    uint32_t key[] = {tree->span.start, tree->span.end, tree->kind};
    /* The body of a loop over a tuple is checked once for each member, and only the first time counts. */
    if (map_get(&instance->agreement.findings, key, sizeof key))
        return;
    map_put(checker->arena, &instance->agreement.findings, key, sizeof key,
            arena_copy(checker->arena, &found, sizeof found));
    const Finding *before = map_get(&general->agreement.findings, key, sizeof key);
    if (instance != general && before)
        compare(checker, instance, before, found);
}

/* A new 1 may stretch to a run-time size inside a callee, where no type of this body shows it. */
bool agreement_holds(const Instance *instance)
{
    const Agreement *agreement = &instance->agreement;
    return !agreement->differs && !(agreement->has_new_one && agreement->has_run_time_size);
}
