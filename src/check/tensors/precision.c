#include "check/tensors/precision.h"

#include "check/checker.h"
#include "check/model/walk.h"

typedef struct TypeSearch {
    Arena *arena;
    Map seen;
    bool has_f64_tensor;
} TypeSearch;

static void search_type(TypeSearch *search, const Type *type)
{
    if (!type || map_get_pointer(&search->seen, type))
        return;
    map_put_pointer(search->arena, &search->seen, type, type);
    search->has_f64_tensor |= type->kind == TYPE_TENSOR && type->rank && type->element->kind == TYPE_FLOAT &&
                              type->element->bits == 64;
    search_type(search, type->element);
    /* What a class of the library holds, a plot's points for one, is its own affair. */
    bool is_of_library = type->declaration && type->declaration->module->is_library;
    for (size_t i = 0; i < type->argument_count; i++)
        search_type(search, type->arguments[i].type);
    for (size_t i = 0; type->members && !is_of_library && i < type->member_count; i++)
        search_type(search, type->members[i].type);
}

static void search_expression(void *search, const Expression *expression)
{
    search_type(search, expression->type);
}

bool program_has_f64_tensors(Arena *arena, const Program *program)
{
    TypeSearch search = {.arena = arena};
    for (size_t i = 0; i < program->functions.count; i++)
        if (span_is_user(program->functions.items[i]->span))
            walk_block(&(Walker){&search, NULL, search_expression}, &program->functions.items[i]->body);
    return search.has_f64_tensor;
}
