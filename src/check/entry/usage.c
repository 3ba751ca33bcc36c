#include "check/entry/usage.h"

#include "check/model/build.h"
#include "check/model/size.h"
#include "check/model/walk.h"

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

Function *usage_referenced(const Expression *reference)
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
    const Function *callee = usage_referenced(expression);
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

static void find_usage(Usage *usage)
{
    const Function *function = usage->function;
    for (size_t i = 0; i < function->size_parameters.count; i++)
        declare(usage, function->size_parameters.items[i]);
    for (size_t i = 0; i < function->parameters.count; i++)
        declare(usage, function->parameters.items[i].variable);
    walk_block(&(Walker){usage, declare_statement, NULL}, &function->body);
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
                inherit(usage, &usages[usage_referenced(usage->references.items[j])->id],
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

Usage *usage_of_functions(Checker *checker)
{
    size_t count = checker->program->functions.count;
    Usage *usages = ARENA_ARRAY(checker->arena, Usage, count);
    for (size_t i = 0; i < count; i++) {
        usages[i] = (Usage){.checker = checker, .function = checker->program->functions.items[i]};
        find_usage(&usages[i]);
    }
    spread_usage(usages, count);
    return usages;
}

Usage usage_of_block(Checker *checker, const Usage *usages, const Block *block)
{
    Usage usage = {.checker = checker};
    for (size_t i = 0; i < block->count; i++) {
        Block one = {.items = &block->items[i], .count = 1};
        const Variable *own = one.items[0]->kind == STATEMENT_DECLARE ? one.items[0]->variable : NULL;
        walk_block(&(Walker){&usage, declare_statement, NULL}, &one);
        if (own)
            map_put_pointer(checker->arena, &usage.declared, own, NULL);
        usage.references.count = 0;
        walk_block(&(Walker){&usage, visit_statement, visit_expression}, &one);
        for (size_t j = 0; j < usage.references.count; j++)
            inherit(&usage, &usages[usage_referenced(usage.references.items[j])->id],
                    usage.references.items[j]->span);
        if (own)
            declare(&usage, own);
    }
    return usage;
}

typedef struct Reached {
    const Function *function;
    Span place;
} Reached;

const Function *usage_find_callee(Checker *checker, const Usage *usages, const Function *root,
                                  bool (*wanted)(const Function *function), Span *place)
{
    Map seen = {0};
    VECTOR(Reached) queue = {0};
    VECTOR_PUSH(checker->arena, &queue, (Reached){root, root->span});
    for (size_t next = 0; next < queue.count; next++) {
        Reached at = queue.items[next];
        if (!at.function || map_get_pointer(&seen, at.function))
            continue;
        map_put_pointer(checker->arena, &seen, at.function, at.function);
        *place = at.place;
        if (wanted(at.function))
            return at.function;
        const Usage *usage = &usages[at.function->id];
        for (size_t i = 0; i < usage->references.count; i++) {
            const Expression *reference = usage->references.items[i];
            Span span = span_is_user(reference->span) ? reference->span : at.place;
            VECTOR_PUSH(checker->arena, &queue, (Reached){usage_referenced(reference), span});
        }
        VECTOR_PUSH(checker->arena, &queue, (Reached){at.function->gradient_rule, at.place});
        VECTOR_PUSH(checker->arena, &queue, (Reached){at.function->tangent_rule, at.place});
    }
    return NULL;
}
