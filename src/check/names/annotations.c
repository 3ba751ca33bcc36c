#include "check/names/annotations.h"

#include <string.h>

#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/names/suggestion.h"
#include "check/upstream/left_out.h"

/* What an annotation stands before. */
enum {
    ON_FUNCTION = 1,
    ON_METHOD = 2,
    ON_ENTRY = 4,
    ON_CLASS = 8,
    ON_FIELD = 16,
    ON_OTHER = 32,
    ON_ANY = 63,
};

enum { KEY_LIMIT = 8 };

/* Keys are as the parser gives them: Latin where they are translated, and `nomen` for a value with no key. */
typedef struct Rule {
    unsigned places; /* 0 if it may stand anywhere and have any keys: it is for other tools, or refused
                        elsewhere */
    const char *keys[KEY_LIMIT];
} Rule;

static const Rule rules[ANNOTATION_COUNT] = {
    [ANNOTATION_ALIAS] = {ON_FUNCTION, {"nomen"}},
    [ANNOTATION_CLI] = {ON_ENTRY, {"nomen"}},
    [ANNOTATION_COMMAND] = {ON_FUNCTION, {"nomen"}},
    [ANNOTATION_DEFINITION] = {ON_CLASS, {"target"}},
    [ANNOTATION_DESCRIPTION] = {ON_ANY, {"nomen"}},
    [ANNOTATION_FOREIGN] = {ON_FUNCTION, {"name", "library", "pure"}},
    [ANNOTATION_FROZEN] = {ON_FIELD, {0}},
    [ANNOTATION_GRADIENT] = {ON_FUNCTION | ON_METHOD, {"rule", "tangent", "keeps"}},
    [ANNOTATION_INTERNAL] = {ON_ANY, {0}},
    [ANNOTATION_JSON] = {ON_CLASS | ON_FIELD | ON_OTHER, {"nomen"}},
    [ANNOTATION_KERNEL] = {ON_FUNCTION | ON_METHOD, {0}},
    [ANNOTATION_OPERAND] = {ON_FUNCTION | ON_ENTRY,
                            {"nomen", "typus", "descriptio", "ceteri", "ubique", "vel"}},
    [ANNOTATION_OPTION] = {ON_FUNCTION | ON_ENTRY,
                           {"nomen", "brevis", "longum", "typus", "descriptio", "ubique", "vel"}},
    [ANNOTATION_PRIVATE] = {ON_ANY, {0}},
    [ANNOTATION_PUBLIC] = {ON_ANY, {0}},
    [ANNOTATION_RADIX] = {ON_FUNCTION | ON_METHOD, {"lane", "backward"}},
    [ANNOTATION_RECOMPUTE] = {ON_FUNCTION | ON_METHOD, {0}},
    [ANNOTATION_STORED] = {ON_FIELD, {"name"}},
    [ANNOTATION_VERSION] = {ON_ANY, {"nomen"}},
};

const char *annotation_text(const TreeAnnotation *annotation, const char *key)
{
    const TreeAnnotationField *field = tree_annotation_field(annotation, key);
    const TreeExpression *value = field ? field->value : NULL;
    if (value && (value->kind == TREE_TEXT || value->kind == TREE_ASCII))
        return value->text.bytes;
    return value && value->kind == TREE_NAME ? value->name->text : NULL;
}

bool annotation_flag(const TreeAnnotation *annotation, const char *key)
{
    const TreeAnnotationField *field = tree_annotation_field(annotation, key);
    return field && field->value && field->value->kind == TREE_BOOLEAN && field->value->boolean;
}

static const char *spell_key(Checker *checker, const char *key)
{
    const Locale *locale = report_locale(checker);
    const Name *latin = name_of(checker, key);
    if (locale_annotation(locale, latin) == ANNOTATION_DESCRIPTION)
        return locale_spell_annotation(locale, ANNOTATION_DESCRIPTION);
    Keyword keyword = strcmp(key, "name") ? locale_keyword(locale, latin) : KEYWORD_ABSENT;
    return keyword ? locale_spell_keyword(locale, keyword) : key;
}

/* The key as it was written, or else the value that has none. */
static const char *first_word(Checker *checker, const TreeAnnotationField *field)
{
    const char *text = field->span.source->text + field->span.start;
    size_t length = strcspn(text, " =\t\r\n");
    size_t whole = field->span.end - field->span.start;
    return arena_text(checker->arena, text, length < whole ? length : whole);
}

static void report_key(Checker *checker, const TreeAnnotation *annotation, const TreeAnnotationField *field,
                       Buffer *keys)
{
    const char *name = annotation->name.name->text;
    report_error(checker, field->span, MESSAGE(MESSAGE_NO_SUCH_KEY, name, first_word(checker, field)));
    report_help(checker, keys->length ? MESSAGE(MESSAGE_ITS_KEYS, name, buffer_text(keys))
                                      : MESSAGE(MESSAGE_HAS_NO_KEYS, name));
}

static void list_key(Buffer *keys, const char *key)
{
    buffer_format(keys, "%s`%s`", keys->length ? ", " : "", key);
}

/* A value of another kind would be read as if the key were not there. `rule` and `vel` are checked where
 * read. */
static void check_value(Checker *checker, const TreeAnnotation *annotation, const TreeAnnotationField *field)
{
    const char *key = field->key;
    if (!field->value || field->value->kind == TREE_EXPRESSION_ERROR || !strcmp(key, "vel") ||
        annotation->kind == ANNOTATION_GRADIENT)
        return;
    bool is_flag = !strcmp(key, "ubique") || !strcmp(key, "ceteri") || !strcmp(key, "pure");
    if (is_flag ? field->value->kind != TREE_BOOLEAN : !annotation_text(annotation, key))
        report_error(
            checker, field->span,
            MESSAGE(is_flag ? MESSAGE_KEY_NEEDS_FLAG : MESSAGE_KEY_NEEDS_TEXT, spell_key(checker, key)));
}

static void check_built_in(Checker *checker, const TreeAnnotation *annotation, unsigned place)
{
    const Rule *rule = &rules[annotation->kind];
    if (rule->places && !(rule->places & place)) {
        MessageId id = rule->places == ON_FIELD     ? MESSAGE_ANNOTATES_FIELD
                       : rule->places == ON_ENTRY   ? MESSAGE_ANNOTATES_ENTRY
                       : rule->places & ON_FUNCTION ? MESSAGE_ANNOTATES_FUNCTION
                                                    : MESSAGE_ANNOTATES_CLASS;
        report_error(checker, annotation->span, MESSAGE(id, annotation->name.name->text));
        return;
    }
    for (size_t i = 0; rule->places && i < annotation->fields.count; i++) {
        const TreeAnnotationField *field = &annotation->fields.items[i];
        Buffer keys = {.arena = checker->arena};
        bool is_known = false;
        for (const char *const *key = rule->keys; *key; key++) {
            is_known |= !strcmp(*key, field->key);
            list_key(&keys, spell_key(checker, *key));
        }
        if (is_known)
            check_value(checker, annotation, field);
        else
            report_key(checker, annotation, field, &keys);
    }
}

/* The class that defines an annotation of the program's own, in any of its files, or NULL. */
static const TreeDefinition *find_definition(const Checker *checker, const Name *name)
{
    for (size_t i = 0; i < checker->module_list.count; i++) {
        const Entity *entity = map_get_pointer(&checker->module_list.items[i]->space.entities, name);
        if (entity && entity->kind == ENTITY_NAMED &&
            tree_annotation(&entity->declaration->statement->annotations, ANNOTATION_DEFINITION))
            return entity->declaration->definition;
    }
    return NULL;
}

static void report_unknown(Checker *checker, TreeName name)
{
    if (left_out_annotation(checker, name))
        return;
    Suggestion suggestion = {.wanted = name.name->text};
    for (AnnotationKind kind = ANNOTATION_OTHER + 1; kind < ANNOTATION_COUNT; kind++)
        suggestion_offer(&suggestion, locale_spell_annotation(report_locale(checker), kind));
    report_error(checker, name.span, MESSAGE(MESSAGE_NO_SUCH_ANNOTATION, name.name->text));
    if (suggestion.best)
        report_suggestion(checker, &suggestion);
    else
        report_help(checker, MESSAGE(MESSAGE_DEFINE_THE_ANNOTATION, name.name->text,
                                     locale_spell_annotation(report_locale(checker), ANNOTATION_DEFINITION)));
}

static void check_own(Checker *checker, const TreeAnnotation *annotation)
{
    const TreeDefinition *definition = find_definition(checker, annotation->name.name);
    if (!definition) {
        report_unknown(checker, annotation->name);
        return;
    }
    Map known = {0};
    Buffer keys = {.arena = checker->arena};
    for (size_t i = 0; i < definition->fields.count; i++) {
        const Name *key = definition->fields.items[i].name.name;
        map_put(checker->arena, &known, key->text, key->length, key);
        list_key(&keys, key->text);
    }
    for (size_t i = 0; i < annotation->fields.count && !definition->has_errors; i++) {
        const TreeAnnotationField *field = &annotation->fields.items[i];
        if (!map_get(&known, field->key, strlen(field->key)))
            report_key(checker, annotation, field, &keys);
    }
}

static void check_all(Checker *checker, const TreeAnnotations *annotations, unsigned place)
{
    for (size_t i = 0; i < annotations->count; i++) {
        const TreeAnnotation *annotation = &annotations->items[i];
        if (annotation->kind)
            check_built_in(checker, annotation, place);
        else if (annotation->name.name)
            check_own(checker, annotation);
    }
}

static void check_fields(Checker *checker, const TreeFields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        check_all(checker, &fields->items[i].annotations, ON_FIELD);
}

static void check_members(Checker *checker, const TreeDefinition *definition)
{
    check_fields(checker, &definition->fields);
    for (size_t i = 0; i < definition->methods.count; i++)
        check_all(checker, &definition->methods.items[i]->annotations, ON_METHOD);
    for (size_t i = 0; i < definition->variants.count; i++)
        check_fields(checker, &definition->variants.items[i].fields);
}

void annotations_check(Checker *checker, const TreeStatement *statement)
{
    TreeStatementKind kind = statement->kind;
    if (kind == TREE_STATEMENT_ERROR || in_library(checker))
        return;
    check_all(checker, &statement->annotations,
              kind == TREE_FUNCTION ? ON_FUNCTION
              : kind == TREE_ENTRY  ? ON_ENTRY
              : kind == TREE_CLASS  ? ON_CLASS
                                    : ON_OTHER);
    if (kind >= TREE_ALIAS && kind <= TREE_CLASS)
        check_members(checker, statement->definition);
    for (size_t i = 0; kind == TREE_TEST_GROUP && i < statement->test.body->statements.count; i++)
        annotations_check(checker, statement->test.body->statements.items[i]);
}
