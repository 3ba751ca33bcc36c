#include "check/upstream/sharing.h"

#include "check/model/build.h"
#include "check/names/report.h"
#include "check/upstream/conflicts.h"

enum { TARGET, SOURCE };
enum { MOST_DERIVED = 256 }; /* there could be one for each pair of names */

struct Sharing {
    const Statement *statement;
    const Expression *places[2];
    const Function *function;
    Module *module;
};

/* A set of these. With none, the two places hold values of their own. */
enum { SHARED = 1, TARGET_IS_STALE = 2, SOURCE_IS_STALE = 4 };

typedef struct Trace {
    Checker *checker;
    const Sharing *sharing;
    unsigned state;
    unsigned broken, continued; /* the states in which the innermost loop is left, and its turn */
    unsigned seen;              /* all that there have been, for a `catch` */
    Map heads;                  /* by loop: the states in which a turn has ended */
    size_t closure_depth;
    const Map *by_statement; /* a sharing of each */
    size_t most_sharings;
    bool has_grown, is_reported;
} Trace;

static const Expression *bare(const Expression *place)
{
    while (place->kind == EXPRESSION_RETYPE || place->kind == EXPRESSION_PAYLOAD ||
           place->kind == EXPRESSION_UNION)
        place = place->operands.items[0];
    return place;
}

static void note_places(Checker *checker, const Statement *statement, const Expression *target,
                        const Expression *value)
{
    const Expression *source = bare(value);
    const Type *type = source->type;
    bool is_shared = type->kind == TYPE_LIST || type->kind == TYPE_TENSOR || type->form == FORM_CLASS;
    for (size_t arm = 1; source->kind == EXPRESSION_CONDITIONAL && arm <= 2; arm++)
        note_places(checker, statement, target, source->operands.items[arm]);
    if (!is_shared || source->kind == EXPRESSION_SLICE || !place_root(source) ||
        place_root(source) == place_root(target))
        return;
    Sharing sharing = {statement, {target, source}, checker->frame->function, checker->frame->module};
    VECTOR_PUSH(checker->arena, &checker->sharings, arena_copy(checker->arena, &sharing, sizeof sharing));
}

static void note(Checker *checker, const TreeExpression *written, const Statement *statement,
                 const Expression *target)
{
    if (in_current_file(checker) && statement->value && written->marker != TERM_COPY &&
        bare(target)->kind != EXPRESSION_SLICE && place_root(target))
        note_places(checker, statement, bare(target), statement->value);
}

void sharing_note_binding(Checker *checker, const TreeBinding *tree, const Statement *statement)
{
    if (in_current_file(checker) && !tree->converts)
        note(checker, tree->value, statement,
             build_variable(checker, slot_of(statement->variable), statement->span));
}

void sharing_note_assignment(Checker *checker, const TreeExpression *tree, const Statement *statement)
{
    if (tree->assign.writes_into)
        map_put_pointer(checker->arena, &checker->writes_into, statement, statement);
    else if (!tree->assign.converts)
        note(checker, tree->assign.value, statement, statement->place);
}

/* Any two items of a list count as one. */
static bool is_same_place(const Expression *left, const Expression *right)
{
    for (; left->kind == right->kind && left->kind != EXPRESSION_VARIABLE;
         left = bare(left->operands.items[0]), right = bare(right->operands.items[0]))
        if (left->kind == EXPRESSION_FIELD && left->member != right->member)
            return false;
    return left->kind == right->kind && left->variable == right->variable;
}

static bool is_within(const Expression *part, const Expression *whole)
{
    for (; !is_same_place(part, whole); part = bare(part->operands.items[0]))
        if (part->kind == EXPRESSION_VARIABLE)
            return false;
    return true;
}

static void trace_read(Trace *trace, const Expression *place, Span span)
{
    const Sharing *sharing = trace->sharing;
    for (int side = TARGET; side <= SOURCE && !trace->is_reported; side++) {
        const Expression *own = sharing->places[side];
        if (!(trace->state & TARGET_IS_STALE << side) || !(is_within(place, own) || is_within(own, place)))
            continue;
        Checker *checker = trace->checker;
        report_error(checker, span,
                     MESSAGE(MESSAGE_SHARING_DIFFERS, place_root(own)->variable.name,
                             place_root(sharing->places[!side])->variable.name));
        report_label(checker, sharing->statement->value->span, MESSAGE(MESSAGE_SHARED_HERE));
        report_help(checker,
                    MESSAGE(MESSAGE_WRITE_COPY, locale_spell_term(sharing->module->file->locale, TERM_COPY)));
        trace->is_reported = true;
    }
}

static void trace_write(Trace *trace, const Expression *place, bool is_in_place)
{
    for (int side = TARGET; side <= SOURCE; side++) {
        const Expression *own = trace->sharing->places[side];
        if (!is_in_place && is_within(own, place))
            trace->state &= TARGET_IS_STALE << !side;
        else if (is_within(place, own) && (trace->state & SHARED) && own->kind != EXPRESSION_ELEMENT)
            trace->state |= TARGET_IS_STALE << !side;
    }
    trace->seen |= trace->state;
}

static void trace_block(Trace *trace, const Block *block);

static void trace_expression(Trace *trace, const Expression *value)
{
    if (!value)
        return;
    if (place_root(value)) {
        trace_read(trace, bare(value), value->span);
        return;
    }
    if (value->kind == EXPRESSION_SEQUENCE)
        trace_block(trace, &value->statements);
    if (value->kind == EXPRESSION_CLOSURE) {
        unsigned state = trace->state;
        trace->closure_depth++;
        trace_block(trace, &value->closure->body);
        trace->closure_depth--;
        trace->state = state;
    }
    if (value->kind == EXPRESSION_INTRINSIC && value->intrinsic.id == INTRINSIC_DIM)
        return;
    for (size_t i = 0; i < value->operands.count; i++)
        trace_expression(trace, value->operands.items[i]);
    for (size_t i = 0; value->kind == EXPRESSION_CALL && i < value->operands.count; i++)
        if (value->call.function->parameters.items[i].is_written && place_root(value->operands.items[i]))
            trace_write(trace, bare(value->operands.items[i]), true);
}

/* One pass. What a turn leaves for the next is kept for the next pass over the function. */
static void trace_loop(Trace *trace, const Statement *loop)
{
    unsigned *head = map_get_pointer(&trace->heads, loop);
    if (!head) {
        head = ARENA_NEW(trace->checker->arena, unsigned);
        map_put_pointer(trace->checker->arena, &trace->heads, loop, head);
    }
    unsigned outer_broken = trace->broken;
    unsigned outer_continued = trace->continued;
    trace->state |= *head;
    trace_expression(trace, loop->value);
    trace->broken = trace->state;
    trace->continued = 0;
    trace_block(trace, &loop->body);
    unsigned ended = trace->state | trace->continued;
    trace->has_grown |= (ended & ~*head) != 0;
    *head |= ended;
    trace->state = ended | trace->broken;
    trace->broken = outer_broken;
    trace->continued = outer_continued;
}

static void trace_arms(Trace *trace, const Statement *statement)
{
    unsigned before = trace->state;
    unsigned outer_seen = trace->seen;
    trace->seen = before;
    trace_block(trace, &statement->body);
    unsigned after = trace->state;
    trace->state = statement->kind == STATEMENT_IF ? before : trace->seen;
    trace_block(trace, &statement->otherwise);
    trace->state |= after;
    trace->seen |= outer_seen;
}

/* The caller reads what it lent. */
static void trace_exit(Trace *trace)
{
    const Sharing *sharing = trace->sharing;
    for (size_t i = 0; i < sharing->function->parameters.count; i++) {
        const Slot *slot = slot_of(sharing->function->parameters.items[i].variable);
        for (int side = TARGET; side <= SOURCE; side++)
            if (slot == place_root(sharing->places[side]) && slot->kind != SLOT_PARAMETER)
                trace_read(trace, sharing->places[side], slot->variable.span);
    }
    trace->state = 0;
}

/* After `b ← a` and `c ← b`, `c` shares with `a` too. */
static void pass_on(Trace *trace, const Statement *statement)
{
    Checker *checker = trace->checker;
    const Sharing *next = map_get_pointer(trace->by_statement, statement);
    for (int side = TARGET; next && trace->state & SHARED && side <= SOURCE; side++) {
        Sharing derived = *next;
        derived.places[SOURCE] = trace->sharing->places[!side];
        bool is_new = is_same_place(next->places[SOURCE], trace->sharing->places[side]) &&
                      place_root(derived.places[SOURCE]) != place_root(derived.places[TARGET]) &&
                      checker->sharings.count < trace->most_sharings;
        for (size_t i = 0; is_new && i < checker->sharings.count; i++)
            is_new = checker->sharings.items[i]->statement != statement ||
                     !is_same_place(checker->sharings.items[i]->places[SOURCE], derived.places[SOURCE]);
        if (is_new)
            VECTOR_PUSH(checker->arena, &checker->sharings,
                        arena_copy(checker->arena, &derived, sizeof derived));
    }
}

static void trace_statement(Trace *trace, const Statement *statement)
{
    if (statement->kind == STATEMENT_WHILE || statement->kind == STATEMENT_FOR) {
        trace_expression(trace, statement->end);
        trace_loop(trace, statement);
        return;
    }
    trace_expression(trace, statement->value);
    pass_on(trace, statement);
    if (statement == trace->sharing->statement) {
        trace->state = SHARED;
        trace->seen |= SHARED;
    } else if (statement->kind == STATEMENT_ASSIGN && place_root(statement->place)) {
        trace_write(trace, bare(statement->place), map_get_pointer(&trace->checker->writes_into, statement));
    } else if (statement->kind == STATEMENT_DECLARE) {
        trace_write(trace, &(Expression){.kind = EXPRESSION_VARIABLE, .variable = statement->variable},
                    false);
    } else if (statement->kind == STATEMENT_BREAK || statement->kind == STATEMENT_CONTINUE) {
        *(statement->kind == STATEMENT_BREAK ? &trace->broken : &trace->continued) |= trace->state;
        trace->state = 0;
    } else if (statement->kind == STATEMENT_RETURN) {
        if (!trace->closure_depth)
            trace_exit(trace);
    } else {
        trace_arms(trace, statement);
    }
}

static void trace_block(Trace *trace, const Block *block)
{
    for (size_t i = 0; i < block->count; i++)
        trace_statement(trace, block->items[i]);
}

/* `last_taker` has, for a variable, the last sharing that has it as its source. */
static bool may_matter(const Sharing *sharing, const Map *last_taker)
{
    for (int side = TARGET; side <= SOURCE; side++) {
        const Slot *root = place_root(sharing->places[side]);
        const Sharing *taker = map_get_pointer(last_taker, root);
        if (root->is_rewritten || (taker && taker != sharing))
            return true;
    }
    return false;
}

void sharing_finish(Checker *checker)
{
    Map by_statement = {0};
    Map last_taker = {0};
    for (size_t i = 0; i < checker->sharings.count; i++) {
        const Sharing *sharing = checker->sharings.items[i];
        map_put_pointer(checker->arena, &by_statement, sharing->statement, sharing);
        map_put_pointer(checker->arena, &last_taker, place_root(sharing->places[SOURCE]), sharing);
    }
    size_t most_sharings = checker->sharings.count + MOST_DERIVED;
    for (size_t i = 0; i < checker->sharings.count; i++) {
        const Sharing *sharing = checker->sharings.items[i];
        Trace trace = {.checker = checker,
                       .sharing = sharing,
                       .by_statement = &by_statement,
                       .most_sharings = most_sharings,
                       .has_grown = may_matter(sharing, &last_taker)};
        while (trace.has_grown && !trace.is_reported) {
            trace.has_grown = false;
            trace_block(&trace, &sharing->function->body);
            trace_exit(&trace);
        }
    }
}
