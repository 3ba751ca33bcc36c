#include "check/model/inspect.h"

#include "check/checker.h"

bool variable_is_global(const Variable *variable)
{
    return slot_of(variable)->is_global;
}

const Variable *parameter_gives_size(const Variable *parameter)
{
    const Size *size = slot_of(parameter)->size;
    const Symbol *symbol = size ? size_as_symbol(size) : NULL;
    return symbol && symbol->variable != parameter ? symbol->variable : NULL;
}

const Span *parameter_default(const Function *function, size_t position)
{
    static const Span none = {0};
    const Declaration *declaration = instance_of(function)->declaration;
    const TreeParameter *tree = declaration ? declaration->formals.items[position].tree : NULL;
    return tree && tree->fallback ? &tree->fallback->span : tree && tree->is_optional ? &none : NULL;
}
