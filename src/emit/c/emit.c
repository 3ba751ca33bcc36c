/* A program as a whole: its definitions, its functions and `main`. */
#include "emit/c/emit.h"

#include "emit/c/emitter.h"

void emit_entry(Buffer *out, const char *name, const IrModule *module)
{
    const char *entry = module ? emit_function_name(out->arena, module->entry) : NULL;
    buffer_format(out, "\nstatic void %s(void)\n{\n", name);
    if (entry) {
        buffer_append_text(out, module->is_profiled ? "    faber_profile_start();\n" : "");
        buffer_format(
            out, module->entry->result_types.count ? "    faber_set_exit_status(%s());\n" : "    %s();\n",
            entry);
        buffer_append_text(out, module->is_profiled ? "    faber_profile_report();\n" : "");
    }
    buffer_append_text(out, "}\n");
}

static void emit_main(Buffer *out, const IrModule *module)
{
    emit_entry(out, "run_entry", module);
    buffer_append_text(
        out, "\nint main(int argc, char **argv)\n{\n    return faber_main(argc, argv, run_entry);\n}\n");
}

Unit *emit_unit_create(const IrModule *module, CPieces *pieces)
{
    Unit *unit = ARENA_NEW(module->arena, Unit);
    *unit = (Unit){.arena = module->arena,
                   .dialect = &emit_program_dialect,
                   .pieces = pieces,
                   .is_profiled = module->is_profiled,
                   .checks_nan = module->checks_nan,
                   .traces_calls = module->traces_calls};
    if (pieces)
        *pieces = (CPieces){.takes_data = pieces->takes_data};
    return unit;
}

Buffer *emit_definition(Unit *unit, DefinitionKind kind, const char *name)
{
    return definitions_add(unit->arena, &unit->definitions, kind, name);
}

Buffer *emit_new_helper(Unit *unit, const char *name)
{
    return map_get_text(&unit->definitions.by_name, name) ? NULL
                                                          : emit_definition(unit, DEFINITION_HELPER, name);
}

const char *emit_numbered_name(Unit *unit, const char *stem)
{
    return arena_format(unit->arena, "%s_%zu", stem, ++unit->name_count);
}

void emit_functions(Unit *unit, const IrModule *module)
{
    Arena *arena = module->arena;
    const int *runs = ir_count_runs(module);
    unit->target = module->target;
    for (size_t i = 0; i < module->functions.count; i++) {
        const IrFunction *function = module->functions.items[i];
        Emitter emitter = {.dialect = unit->dialect,
                           .unit = unit,
                           .arena = arena,
                           .values = ARENA_ARRAY(arena, Spelling, function->value_count),
                           .depth = 1,
                           .runs = runs[function->id]};
        emitter.only_launches = emitter.runs >= IR_OFTEN && ir_is_run_of_launches(function->body);
        emit_function(&emitter, function);
    }
}

void emit_c(Buffer *out, IrModule *module, CPieces *pieces)
{
    Unit *unit = emit_unit_create(module, pieces);
    emit_functions(unit, module);
    Buffer main_text = {.arena = unit->arena};
    if (module->target.is_hosted)
        emit_hosted_entry(&main_text, unit, module->entry, "void faber_hosted_entry");
    else
        emit_main(&main_text, module);
    emit_unit(out, unit, "", buffer_text(&main_text));
}
