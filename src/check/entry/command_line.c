#include "check/entry/command_line.h"

#include "check/calls/call.h"
#include "check/entry/entry.h"
#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/annotations.h"
#include "check/names/module.h"
#include "check/names/named.h"
#include "check/names/resolve.h"
#include "check/names/scope.h"
#include "check/values/coerce.h"
#include "check/values/expression.h"

#include <string.h>

typedef struct CommandLine {
    Module *library;
    Expression *line;
    const TreeStatement *main;
} CommandLine;

static Expression *call_library(Checker *checker, const CommandLine *reader, const char *name,
                                const Type *type, Span span, Expression *const *operands, size_t count)
{
    const Entity *entity = scope_member(checker, reader->library, (TreeName){name_of(checker, name), span});
    return call_with_operands(checker, entity ? entity->declaration : NULL, type, span, operands, count);
}

static Expression *field_text(Checker *checker, const TreeAnnotation *annotation, const char *key, Span span)
{
    const char *text = annotation_text(annotation, key);
    return build_text(checker, text ? text : "", span);
}

static Expression *annotation_value(Checker *checker, const TreeStatement *statement, AnnotationKind kind)
{
    return field_text(checker, tree_annotation(&statement->annotations, kind), "nomen", statement->span);
}

static bool is_input(const TreeAnnotation *annotation)
{
    return (annotation->kind == ANNOTATION_OPTION || annotation->kind == ANNOTATION_OPERAND) &&
           annotation_text(annotation, "nomen");
}

static const Type *input_type(Checker *checker, const TreeAnnotation *annotation)
{
    const TreeAnnotationField *field = tree_annotation_field(annotation, "typus");
    return field && field->type ? resolve_whole_type(checker, field->type) : checker->common.text;
}

static void declare_inputs(Checker *checker, const CommandLine *reader, const TreeStatement *statement)
{
    for (size_t i = 0; i < statement->annotations.count; i++) {
        const TreeAnnotation *annotation = &statement->annotations.items[i];
        if (!is_input(annotation))
            continue;
        Span span = annotation->span;
        const Type *type = input_type(checker, annotation);
        Expression *name = field_text(checker, annotation, "nomen", span);
        Expression *description = field_text(checker, annotation, "descriptio", span);
        bool is_rest = annotation_flag(annotation, "ceteri");
        bool is_required =
            !is_rest && type->form != FORM_NULLABLE && !tree_annotation_field(annotation, "vel");
        Expression *call =
            annotation->kind == ANNOTATION_OPTION
                ? call_library(checker, reader, "option", NULL, span,
                               OPERANDS(reader->line, name, field_text(checker, annotation, "brevis", span),
                                        field_text(checker, annotation, "longum", span), description,
                                        build_boolean(checker, type->kind == TYPE_BOOL, span),
                                        build_boolean(checker, annotation_flag(annotation, "ubique"), span)))
                : call_library(checker, reader, "operand", NULL, span,
                               OPERANDS(reader->line, name, description,
                                        build_boolean(checker, is_rest, span),
                                        build_boolean(checker, is_required, span)));
        emit_statement(checker, checker->frame->block, STATEMENT_EVALUATE, span, call);
    }
}

/* An option that is not given is its default, or else null. */
static Expression *read_input(Checker *checker, const CommandLine *reader, const TreeAnnotation *annotation)
{
    Span span = annotation->span;
    const Type *type = input_type(checker, annotation);
    const TreeAnnotationField *fallback = tree_annotation_field(annotation, "vel");
    Expression *name = field_text(checker, annotation, "nomen", span);
    if (type->has_error)
        return build_error(checker, span);
    if (annotation_flag(annotation, "ceteri"))
        return call_library(checker, reader, "values", type->kind == TYPE_LIST ? type->element : type, span,
                            OPERANDS(reader->line, name));
    Expression *is_given = call_library(checker, reader, "has", NULL, span, OPERANDS(reader->line, name));
    if (annotation->kind == ANNOTATION_OPTION && type->kind == TYPE_BOOL)
        return fallback ? build_or(checker, is_given, check_as(checker, fallback->value, type)) : is_given;
    Expression *value =
        call_library(checker, reader, "value", type_present(type), span, OPERANDS(reader->line, name));
    if (fallback)
        return build_conditional(checker, is_given, coerce(checker, value, type),
                                 check_as(checker, fallback->value, type));
    if (annotation->kind == ANNOTATION_OPERAND && type->form != FORM_NULLABLE)
        return value;
    type = type_nullable(checker, type);
    return build_conditional(checker, is_given, coerce(checker, value, type),
                             build_zero(checker, type, span));
}

static bool declares_input(const TreeStatement *statement, const char *name)
{
    for (size_t i = 0; i < statement->annotations.count; i++) {
        const TreeAnnotation *annotation = &statement->annotations.items[i];
        if (is_input(annotation) && strcmp(annotation_text(annotation, "nomen"), name) == 0)
            return true;
    }
    return false;
}

/* The inputs of `main` or a command, as a record. A command also gets those global ones that it lacks. */
static Expression *read_arguments(Checker *checker, const CommandLine *reader, const TreeStatement *statement)
{
    VECTOR(Member) fields = {0};
    Expressions values = {0};
    const TreeStatement *sources[] = {statement, reader->main};
    for (size_t source = 0; source < (statement == reader->main ? 1U : 2U); source++) {
        for (size_t i = 0; i < sources[source]->annotations.count; i++) {
            const TreeAnnotation *annotation = &sources[source]->annotations.items[i];
            if (!is_input(annotation) || (source && !annotation_flag(annotation, "ubique")))
                continue;
            if (source && declares_input(statement, annotation_text(annotation, "nomen")))
                continue;
            VECTOR_PUSH(checker->arena, &values, read_input(checker, reader, annotation));
            VECTOR_PUSH(checker->arena, &fields,
                        (Member){annotation_text(annotation, "nomen"), .type = VECTOR_LAST(&values)->type});
        }
    }
    TreeName name = {name_of(checker, "Arguments"), statement->span};
    return build_node(checker, EXPRESSION_RECORD, named_anonymous(checker, name, fields.items, fields.count),
                      statement->span, values.items, values.count);
}

static TreeStatements declare_commands(Checker *checker, const CommandLine *reader)
{
    const TreeStatements *statements = &checker->root->file->statements;
    TreeStatements commands = {0};
    for (size_t i = 0; i < statements->count; i++) {
        TreeStatement *statement = statements->items[i];
        if (statement->kind != TREE_FUNCTION || !tree_annotation(&statement->annotations, ANNOTATION_COMMAND))
            continue;
        VECTOR_PUSH(checker->arena, &commands, statement);
        emit_statement(
            checker, checker->frame->block, STATEMENT_EVALUATE, statement->span,
            call_library(checker, reader, "command", NULL, statement->span,
                         OPERANDS(reader->line, annotation_value(checker, statement, ANNOTATION_COMMAND),
                                  annotation_value(checker, statement, ANNOTATION_ALIAS),
                                  annotation_value(checker, statement, ANNOTATION_DESCRIPTION))));
        declare_inputs(checker, reader, statement);
    }
    return commands;
}

Expression *command_line_check(Checker *checker, const TreeStatement *main)
{
    Frame *frame = checker->frame;
    Block *block = frame->block;
    const TreeAnnotation *annotation = tree_annotation(&main->annotations, ANNOTATION_CLI);
    if (!annotation)
        return NULL;
    Span span = annotation->span;
    CommandLine reader = {.library = module_import(checker, checker->root->file, "std:cli", span),
                          .main = main};
    if (!reader.library)
        return build_error(checker, span);
    Expression *start = call_library(checker, &reader, "start", NULL, span,
                                     OPERANDS(annotation_value(checker, main, ANNOTATION_CLI),
                                              annotation_value(checker, main, ANNOTATION_VERSION),
                                              annotation_value(checker, main, ANNOTATION_DESCRIPTION)));
    reader.line = emit_temporary(checker, block, start->type, start, span);
    declare_inputs(checker, &reader, main);
    TreeStatements commands = declare_commands(checker, &reader);
    Expression *chosen =
        prefix_hold(checker, block, call_library(checker, &reader, "parse", NULL, span, &reader.line, 1));
    for (size_t i = 0; i < commands.count; i++) {
        Expression *is_chosen =
            build_comparison(checker, INTRINSIC_EQUAL, chosen, build_integer(checker, (int64_t)i, span));
        frame->block = &emit_statement(checker, block, STATEMENT_IF, span, is_chosen)->body;
        entry_call(checker, commands.items[i]->function, read_arguments(checker, &reader, commands.items[i]));
        emit_statement(checker, frame->block, STATEMENT_RETURN, span, build_void(checker, span));
    }
    frame->block = block;
    return read_arguments(checker, &reader, main);
}
