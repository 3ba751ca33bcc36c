#include "driver/project/package.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "driver/build/embedded.h"
#include "driver/commands/choices.h"

Vocabulary *packages_vocabulary(Packages *packages)
{
    if (packages->vocabulary)
        return packages->vocabulary;
    Arena *arena = packages->inputs->arena;
    packages->vocabulary = vocabulary_create(arena);
    for (const EmbeddedFile *file = NULL; (file = embedded_next("locales/", file));) {
        size_t bad_line = vocabulary_add_locale(packages->vocabulary, path_stem(arena, file->name),
                                                file->bytes, file->size);
        if (bad_line)
            diagnostic_error(
                packages->diagnostics, (Span){0},
                MESSAGE(MESSAGE_LOCALE_DAMAGED, file->name, arena_format(arena, "%zu", bad_line)));
    }
    return packages->vocabulary;
}

static const TomlValue *expect_kind(Packages *packages, const TomlValue *table, const char *key,
                                    TomlKind kind)
{
    const TomlValue *value = toml_get(table, key);
    if (value && kind == TOML_TEXT && value->kind == kind && strstr(value->text, TOML_NUL)) {
        diagnostic_error(packages->diagnostics, value->span, MESSAGE(MESSAGE_MANIFEST_NUL, key));
        return NULL;
    }
    if (!value || value->kind == kind)
        return value;
    MessageId id = kind == TOML_TEXT ? MESSAGE_MANIFEST_NEEDS_TEXT : MESSAGE_MANIFEST_NEEDS_TABLE;
    diagnostic_error(packages->diagnostics, value->span, MESSAGE(id, key));
    return NULL;
}

static const char *text_or(Packages *packages, const TomlValue *table, const char *key, const char *fallback)
{
    const TomlValue *value = expect_kind(packages, table, key, TOML_TEXT);
    return value ? value->text : fallback;
}

static const char *choice(Packages *packages, const TomlValue *table, const char *key, TextList choices)
{
    const TomlValue *value = expect_kind(packages, table, key, TOML_TEXT);
    const char *chosen = value ? choices_find(choices, value->text) : NULL;
    if (value && !chosen)
        diagnostic_error(packages->diagnostics, value->span,
                         MESSAGE(MESSAGE_MANIFEST_CHOICE, key, value->text,
                                 choices_describe(packages->inputs->arena, choices)));
    return chosen;
}

static const TomlValue *read_dependencies(Packages *packages, const TomlValue *root)
{
    const TomlValue *dependencies = expect_kind(packages, root, "dependencies", TOML_TABLE);
    bool is_sound = true;
    for (size_t i = 0; dependencies && i < dependencies->items.count; i++) {
        const TomlValue *dependency = dependencies->items.items[i];
        if (dependency->kind != TOML_TEXT)
            is_sound &= expect_kind(packages, dependencies, dependency->key, TOML_TABLE) != NULL;
        if (toml_get(dependency, "path"))
            is_sound &= expect_kind(packages, dependency, "path", TOML_TEXT) != NULL;
    }
    return is_sound ? dependencies : NULL;
}

static DeviceInput read_input(Packages *packages, const TomlValue *array)
{
    DeviceInput input = {.name = array->key, .span = array->span};
    const TomlValue *fault = array->kind == TOML_ARRAY ? NULL : array;
    for (size_t i = 0; !fault && i < array->items.count; i++) {
        const TomlValue *item = array->items.items[i];
        bool is_integer = item->kind == TOML_INTEGER || item->kind == TOML_BOOL;
        fault = is_integer || item->kind == TOML_FLOAT ? NULL : item;
        VECTOR_PUSH(packages->inputs->arena, &input.numbers,
                    (DeviceNumber){item->span, is_integer, item->integer,
                                   is_integer ? (double)item->integer : item->number});
    }
    if (fault)
        diagnostic_error(packages->diagnostics, fault->span, MESSAGE(MESSAGE_INPUT_NOT_NUMBERS, input.name));
    return input;
}

static const DeviceSection *read_device(Packages *packages, const TomlValue *table)
{
    DeviceSection *section = ARENA_NEW(packages->inputs->arena, DeviceSection);
    const TomlValue *inputs = expect_kind(packages, table, "inputs", TOML_TABLE);
    for (size_t i = 0; inputs && i < inputs->items.count; i++)
        VECTOR_PUSH(packages->inputs->arena, &section->inputs, read_input(packages, inputs->items.items[i]));
    const TomlValue *steps = toml_get(table, "steps");
    if (steps && steps->kind != TOML_INTEGER)
        diagnostic_error(packages->diagnostics, steps->span, MESSAGE(MESSAGE_STEPS_NOT_INTEGER));
    else if (steps)
        *section = (DeviceSection){section->inputs, steps->integer, steps->span};
    return section;
}

static const char *read_threads(Packages *packages, const TomlValue *device)
{
    const TomlValue *threads = toml_get(device, "threads");
    if (threads && threads->kind == TOML_INTEGER && threads->integer > 0)
        return arena_format(packages->inputs->arena, "%lld", (long long)threads->integer);
    if (threads)
        diagnostic_error(packages->diagnostics, threads->span,
                         MESSAGE(MESSAGE_MANIFEST_NEEDS_COUNT, "threads"));
    return NULL;
}

const char *package_default_name(Arena *arena, const char *folder)
{
    const char *real = path_real(arena, folder);
    const char *name = path_name(real ? real : path_simplify(arena, folder));
    char *plain = arena_format(arena, "%s", *name ? text_as_utf8(arena, name, strlen(name)).data : "package");
    for (char *at = plain; *at; at++)
        if (isascii(*at) && !isalnum(*at) && *at != '_')
            *at = '-';
    return plain;
}

/* Keys that we do not know are left alone: published manifests have many for other tools. */
static Package *interpret(Packages *packages, const char *folder, const TomlValue *root)
{
    Arena *arena = packages->inputs->arena;
    const TomlValue *paths = expect_kind(packages, root, "paths", TOML_TABLE);
    const TomlValue *device = expect_kind(packages, root, "device", TOML_TABLE);
    const TomlValue *reader =
        expect_kind(packages, root, toml_get(root, "locale") ? "locale" : "reader", TOML_TABLE);

    Package *package = ARENA_NEW(arena, Package);
    package->name = text_or(packages, expect_kind(packages, root, "package", TOML_TABLE), "name",
                            package_default_name(arena, folder));
    package->folder = folder;
    package->source_folder = path_join(arena, folder, text_or(packages, paths, "source", "src"));
    package->entry = path_join(arena, package->source_folder, text_or(packages, paths, "entry", "main.fab"));
    package->locale = choice(packages, reader, "locale", choices_of_locale(arena));
    package->backend = choice(packages, device, "backend", choices_of_backend(arena));
    package->threads = read_threads(packages, device);
    package->dependencies = read_dependencies(packages, root);
    package->device = device ? read_device(packages, device) : NULL;
    return package;
}

const Package *package_at(Packages *packages, const char *folder)
{
    Arena *arena = packages->inputs->arena;
    const char *path = path_join(arena, folder, MANIFEST_NAME);
    Bytes text;
    if (!inputs_read(packages->inputs, path, &text)) {
        int cause = errno;
        if (file_exists(path))
            diagnostic_error(packages->diagnostics, (Span){0},
                             MESSAGE(MESSAGE_CANNOT_READ, path, strerror(cause)));
        return NULL;
    }
    const char *real = path_real(arena, folder);
    Package *package = map_get_text(&packages->by_folder, real ? real : folder);
    if (!package) {
        const Source *source = source_create(arena, path, text.data, text.size, false);
        package = interpret(packages, folder,
                            toml_parse(arena, (Span){source, 0, source->length}, packages->diagnostics));
        map_put_text(arena, &packages->by_folder, real ? real : folder, package);
    }
    return package;
}

const Package *package_around(Packages *packages, const char *folder)
{
    for (; folder; folder = path_above(packages->inputs->arena, folder)) {
        const Package *package = package_at(packages, folder);
        if (package)
            return package;
    }
    return NULL;
}
