#include "check/entry/finish.h"

#include <stdlib.h>

#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/walk.h"
#include "check/names/report.h"
#include "check/names/scope.h"
#include "check/statements/assign.h"

/* A variable that a function uses but does not declare. */
typedef struct Outside {
    Variable *variable;
    bool is_written;
    Span span; /* of one use */
} Outside;

typedef struct Usage {
    Checker *checker;
    Function *function;
    Map declared, found; /* by Variable */
    VECTOR(Outside *) outside;
    VECTOR(Expression *) references; /* its calls and its closures */
    Map seen;                        /* by Expression */
    Map receivers;                   /* by a closure that is written as an argument: the Function called */
    Span span;
    bool has_grown;
} Usage;

void finish_late_writes(Checker *checker)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < checker->late_writes.count; i++) {
            LateWrite *write = &checker->late_writes.items[i];
            if (!write->place || !write->callee->parameters.items[write->parameter].is_written)
                continue;
            const Declaration *owner = instance_of(write->callee)->declaration->owner;
            Frame frame;
            frame_enter(checker, &frame, write->module, &write->module->space);
            frame.function = (Function *)write->caller;
            frame.context = write->context;
            place_allow_write(checker, write->place,
                              !owner || owner->collection ||
                                  place_root(write->place)->kind == SLOT_TEMPORARY);
            frame_leave(checker);
            write->place = NULL;
            has_changed = true;
        }
    }
}

static void use(Usage *usage, Variable *variable, bool is_written)
{
    if (map_get_pointer(&usage->declared, variable))
        return;
    Outside *outside = map_get_pointer(&usage->found, variable);
    usage->has_grown |= !outside || (is_written && !outside->is_written);
    if (!outside) {
        outside = ARENA_NEW(usage->checker->arena, Outside);
        *outside = (Outside){.variable = variable, .span = usage->span};
        map_put_pointer(usage->checker->arena, &usage->found, variable, outside);
        VECTOR_PUSH(usage->checker->arena, &usage->outside, outside);
    }
    outside->is_written |= is_written;
}

static void use_symbol(void *usage, const Symbol *symbol)
{
    use(usage, symbol->variable, false);
}

static void use_size(Usage *usage, const Size *size)
{
    if (size)
        size_visit_symbols(size, use_symbol, usage);
}

static void write_place(Usage *usage, const Expression *place)
{
    Slot *root = place_root(place);
    if (root)
        use(usage, &root->variable, true);
}

static Function *referenced(const Expression *reference)
{
    return reference->kind == EXPRESSION_CALL ? reference->call.function : reference->closure;
}

static void visit_expression(void *context, const Expression *expression)
{
    Usage *usage = context;
    usage->span = expression->span;
    type_visit_symbols(expression->type, use_symbol, usage);
    if (expression->kind == EXPRESSION_VARIABLE)
        use(usage, expression->variable, false);
    if (expression->kind == EXPRESSION_SIZE)
        use_size(usage, expression->size);
    for (size_t i = 0; expression->kind == EXPRESSION_SLICE && i < expression->operands.items[0]->type->rank;
         i++)
        use_size(usage, expression->subscripts[i].end);
    if ((expression->kind != EXPRESSION_CALL && expression->kind != EXPRESSION_CLOSURE) ||
        map_get_pointer(&usage->seen, expression))
        return;
    map_put_pointer(usage->checker->arena, &usage->seen, expression, expression);
    VECTOR_PUSH(usage->checker->arena, &usage->references, (Expression *)expression);
    const Function *callee = referenced(expression);
    for (size_t i = 0; expression->kind == EXPRESSION_CALL && i < callee->size_parameters.count; i++)
        use_size(usage, expression->call.sizes[i]);
    for (size_t i = 0; i < expression->operands.count; i++) {
        if (callee->parameters.items[i].is_written)
            write_place(usage, expression->operands.items[i]);
        if (expression->operands.items[i]->kind == EXPRESSION_CLOSURE)
            map_put_pointer(usage->checker->arena, &usage->receivers, expression->operands.items[i], callee);
    }
}

static void visit_statement(void *context, const Statement *statement)
{
    Usage *usage = context;
    if (statement->place)
        write_place(usage, statement->place);
    if (statement->variable)
        type_visit_symbols(statement->variable->type, use_symbol, usage);
}

static void declare(Usage *usage, const Variable *variable)
{
    map_put_pointer(usage->checker->arena, &usage->declared, variable, variable);
}

static void declare_statement(void *context, const Statement *statement)
{
    Usage *usage = context;
    if (!statement->variable)
        return;
    declare(usage, statement->variable);
    /* Declared with `_` and never assigned. */
    if (statement->variable->type->is_pending)
        statement->variable->type = usage->checker->common.void_type;
}

static void skip_expression(void *context, const Expression *expression)
{
    (void)context;
    (void)expression;
}

static void find_usage(Usage *usage)
{
    const Function *function = usage->function;
    for (size_t i = 0; i < function->size_parameters.count; i++)
        declare(usage, function->size_parameters.items[i]);
    for (size_t i = 0; i < function->parameters.count; i++)
        declare(usage, function->parameters.items[i].variable);
    walk_block(&(Walker){usage, declare_statement, skip_expression}, &function->body);
    for (size_t i = 0; i < function->parameters.count; i++)
        type_visit_symbols(function->parameters.items[i].variable->type, use_symbol, usage);
    type_visit_symbols(function->result, use_symbol, usage);
    walk_block(&(Walker){usage, visit_statement, visit_expression}, &function->body);
}

static void inherit(Usage *usage, const Usage *other, Span span)
{
    usage->span = span;
    for (size_t i = 0; i < other->outside.count; i++)
        use(usage, other->outside.items[i]->variable, other->outside.items[i]->is_written);
}

static void spread_usage(Usage *usages, size_t count)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = count; i-- > 0;) {
            Usage *usage = &usages[i];
            const Function *rules[] = {usage->function->gradient_rule, usage->function->tangent_rule};
            usage->has_grown = false;
            for (size_t j = 0; j < usage->references.count; j++)
                inherit(usage, &usages[referenced(usage->references.items[j])->id],
                        usage->references.items[j]->span);
            /* A rule is given what its function is. */
            for (size_t j = 0; j < COUNT_OF(rules) && rules[j]; j++) {
                inherit(usage, &usages[rules[j]->id], rules[j]->span);
                inherit(&usages[rules[j]->id], usage, rules[j]->span);
            }
            has_grown |= usage->has_grown;
        }
    }
}

/* A function value carries copies of the top-level variables that its callees read, so these must not change
 * while it lives. One that is written as an argument is taken to live for that call. */
static void check_copies(Checker *checker, const Usage *usages, const Expression *closure,
                         const Function *receiver)
{
    const Usage *own = &usages[closure->closure->id];
    for (size_t i = 0; i < own->references.count; i++) {
        const Usage *callee = &usages[referenced(own->references.items[i])->id];
        for (size_t j = 0; !instance_of(callee->function)->is_closure && j < callee->outside.count; j++) {
            const Variable *variable = callee->outside.items[j]->variable;
            const Outside *during = receiver ? map_get_pointer(&usages[receiver->id].found, variable) : NULL;
            if (!callee->outside.items[j]->is_written &&
                (receiver ? during && during->is_written : slot_of(variable)->is_rewritten))
                report_error(checker, closure->span,
                             MESSAGE(MESSAGE_READS_THROUGH_VALUE, callee->function->name, variable->name));
        }
    }
}

static void check_closures(Checker *checker, const Usage *usages, const Usage *usage)
{
    for (size_t i = 0; i < usage->references.count; i++) {
        const Expression *reference = usage->references.items[i];
        if (reference->kind == EXPRESSION_CLOSURE && span_is_user(reference->span))
            check_copies(checker, usages, reference, map_get_pointer(&usage->receivers, reference));
    }
}

static int compare_ages(const void *left, const void *right)
{
    uint32_t a = (*(const Outside *const *)left)->variable->id;
    uint32_t b = (*(const Outside *const *)right)->variable->id;
    return (a > b) - (a < b);
}

/* What a function only reads is captured; what it writes is a further parameter. */
static void extend_signature(Checker *checker, Usage *usage)
{
    Function *function = usage->function;
    if (usage->outside.count)
        qsort((void *)usage->outside.items, usage->outside.count, sizeof(Outside *), compare_ages);
    for (size_t i = 0; i < usage->outside.count; i++) {
        const Outside *outside = usage->outside.items[i];
        if (!outside->is_written)
            VECTOR_PUSH(checker->arena, &function->captures, outside->variable);
        else if (instance_of(function)->is_closure || function->gradient_rule)
            report_error(checker, outside->span,
                         MESSAGE(MESSAGE_WRITES_THROUGH_VALUE, outside->variable->name));
        else
            VECTOR_PUSH(checker->arena, &function->parameters, (Parameter){outside->variable, true});
    }
}

static void extend_calls(Checker *checker, const Usage *usage)
{
    for (size_t i = 0; i < usage->references.count; i++) {
        Expression *call = usage->references.items[i];
        const Function *callee = referenced(call);
        while (call->kind == EXPRESSION_CALL && call->operands.count < callee->parameters.count)
            VECTOR_PUSH(checker->arena, &call->operands,
                        build_variable(checker,
                                       slot_of(callee->parameters.items[call->operands.count].variable),
                                       call->span));
    }
}

/* Top-level statements run in order, so each may use only the variables before it. */
static void check_order(Checker *checker, const Usage *usages, const Function *root)
{
    Usage usage = {.checker = checker};
    for (size_t i = 0; i < root->body.count; i++) {
        Block one = {.items = &root->body.items[i], .count = 1};
        const Variable *own = one.items[0]->kind == STATEMENT_DECLARE ? one.items[0]->variable : NULL;
        walk_block(&(Walker){&usage, declare_statement, skip_expression}, &one);
        if (own)
            map_put_pointer(checker->arena, &usage.declared, own, NULL);
        usage.references.count = 0;
        walk_block(&(Walker){&usage, visit_statement, visit_expression}, &one);
        for (size_t j = 0; j < usage.references.count; j++)
            inherit(&usage, &usages[referenced(usage.references.items[j])->id],
                    usage.references.items[j]->span);
        if (own)
            declare(&usage, own);
    }
    for (size_t i = 0; i < usage.outside.count; i++) {
        const Variable *variable = usage.outside.items[i]->variable;
        report_error(checker, usage.outside.items[i]->span, MESSAGE(MESSAGE_USED_BEFORE_SET, variable->name));
        report_label(checker, variable->span, MESSAGE(MESSAGE_DECLARED_HERE, variable->name));
    }
}

static void prepend_early_globals(Checker *checker, Block *root)
{
    Block body = {0};
    emit_block(checker, &body, &checker->early_globals);
    emit_block(checker, &body, root);
    *root = body;
}

void finish_program(Checker *checker)
{
    Program *program = checker->program;
    finish_late_writes(checker);
    if (checker->diagnostics->errors.count)
        return;
    prepend_early_globals(checker, &program->entry->body);
    prepend_early_globals(checker, &program->globals);
    for (size_t i = 0; i < program->tests.count; i++)
        prepend_early_globals(checker, &program->tests.items[i].function->body);
    size_t count = program->functions.count;
    Usage *usages = ARENA_ARRAY(checker->arena, Usage, count);
    for (size_t i = 0; i < count; i++) {
        usages[i] = (Usage){.checker = checker, .function = program->functions.items[i]};
        find_usage(&usages[i]);
    }
    spread_usage(usages, count);
    check_order(checker, usages, program->entry);
    for (size_t i = 0; i < count; i++)
        check_closures(checker, usages, &usages[i]);
    for (size_t i = 0; i < count; i++)
        extend_signature(checker, &usages[i]);
    for (size_t i = 0; i < count; i++)
        extend_calls(checker, &usages[i]);
}
