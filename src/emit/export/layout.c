/* The formulas of the workspace. One function computes them, for its size and for the offsets into it. */
#include "emit/export/library.h"

typedef struct Formulas {
    Unit *unit;
    Map names; /* IrBound → its expression */
    size_t count;
} Formulas;

const char *export_layout_entry(Emitter *emitter, const IrBound *bound)
{
    if (bound->kind == IR_BOUND_CONSTANT)
        return arena_format(emitter->arena, "%lld", (long long)bound->number);
    Library *library = emitter->unit->library;
    size_t position = 0;
    while (position < library->layout.count && library->layout.items[position] != bound)
        position++;
    if (position == library->layout.count)
        VECTOR_PUSH(emitter->arena, &library->layout, bound);
    return arena_format(emitter->arena, "layout[%zu]", position + 1);
}

static const char *operation(Unit *unit, const IrBound *bound, const char *left, const char *right)
{
    Arena *arena = unit->arena;
    bool is_sum = bound->kind == IR_BOUND_ADD;
    if (bound->kind == IR_BOUND_MAXIMUM || bound->kind == IR_BOUND_MINIMUM)
        return arena_format(arena, "%s %c %s ? %s : %s", left, bound->kind == IR_BOUND_MAXIMUM ? '>' : '<',
                            right, left, right);
    if (bound->kind == IR_BOUND_DIVIDE)
        return arena_format(arena, "%s / %s", left, right);
    if (bound->greatest < IR_BOUND_LIMIT && bound->least > -IR_BOUND_LIMIT)
        return arena_format(arena, "%s %c %s", left, is_sum ? '+' : '*', right);
    return arena_format(arena, "%s(%s, %s)", export_support(unit, is_sum ? "size_sum" : "size_product"), left,
                        right);
}

static const char *formula(Formulas *formulas, const IrBound *bound)
{
    Unit *unit = formulas->unit;
    if (!bound->left)
        return arena_format(unit->arena, bound->kind == IR_BOUND_SIZE ? "size%lld" : "%lld",
                            (long long)bound->number);
    const char *name = map_get_pointer(&formulas->names, bound);
    if (!name) {
        const char *left = formula(formulas, bound->left);
        const char *right = formula(formulas, bound->right);
        name = arena_format(unit->arena, "v%zu", ++formulas->count);
        buffer_format(&unit->functions, "    int64_t %s = %s;\n", name, operation(unit, bound, left, right));
        map_put_pointer(unit->arena, &formulas->names, bound, name);
    }
    return name;
}

void export_print_layout(Unit *unit, const char *name)
{
    const Library *library = unit->library;
    const IrExport *exported = library->exported;
    Buffer *out = &unit->functions;
    if (!exported->size_count) {
        buffer_format(out, "size_t %s_workspace(void)\n{\n    return %s_WORKSPACE;\n}\n\n", name, name);
        return;
    }
    Buffer parameters = {.arena = unit->arena};
    Buffer arguments = {.arena = unit->arena};
    for (size_t i = 0; i < exported->size_count; i++) {
        buffer_format(&parameters, "%sint64_t size%zu", i ? ", " : "", i);
        buffer_format(&arguments, ", size%zu", i);
    }
    buffer_format(out,
                  "/* The bytes of the workspace, then its offsets. */\nstatic bool %s__layout(int64_t "
                  "*layout, %s)\n{\n",
                  name, buffer_text(&parameters));
    for (size_t i = 0; i < exported->size_count; i++)
        buffer_format(out, "    if (size%zu < 0 || size%zu > %lld) return false;\n", i, i,
                      (long long)IR_BOUND_LARGEST_SIZE);
    Formulas formulas = {.unit = unit};
    for (size_t i = 0; i <= library->layout.count; i++) {
        const char *value = formula(&formulas, i ? library->layout.items[i - 1] : exported->bytes);
        buffer_format(out, "    layout[%zu] = %s;\n", i, value);
    }
    buffer_format(out,
                  "    return layout[0] < (int64_t)1 << 60 && (uint64_t)layout[0] < SIZE_MAX;\n}\n\n"
                  "size_t %s_workspace(%s)\n{\n    int64_t layout[%zu];\n"
                  "    return %s__layout(layout%s) ? (size_t)layout[0] : SIZE_MAX;\n}\n\n",
                  name, buffer_text(&parameters), library->layout.count + 1, name, buffer_text(&arguments));
}
