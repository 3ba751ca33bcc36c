#include "check/lanes/accesses.h"

#include <string.h>

#include "check/model/build.h"
#include "check/model/place.h"

typedef struct Surveyor {
    Checker *checker;
    const LaneLoop *loop;
    Survey survey;
    size_t shelters; /* how many `try`s and closures are around this point, to take a failure */
    VECTOR(const Function *) callees; /* the user's, whose top-level variables are the lane's too */
    bool is_in_callee;
    Map seen; /* by the address of a pointer to a node, since nodes may be shared */
} Surveyor;

bool accesses_is_outer(const LaneLoop *loop, const Variable *variable)
{
    return variable->id < loop->statement->variable->id || slot_of(variable)->is_global;
}

static bool is_same_base(const Expression *left, const Expression *right)
{
    left = place_without_retyping(left);
    right = place_without_retyping(right);
    if (left->kind != right->kind || left->kind == EXPRESSION_VARIABLE)
        return left->kind == right->kind && left->variable == right->variable;
    return left->member == right->member && is_same_base(left->operands.items[0], right->operands.items[0]);
}

bool accesses_is_within(const Expression *part, const Expression *whole)
{
    for (; !is_same_base(part, whole); part = part->operands.items[0])
        if (part->kind == EXPRESSION_VARIABLE)
            return false;
    return true;
}

static void visit_block(Surveyor *surveyor, const Block *block);
static void visit(Surveyor *surveyor, Expression **held, Expression **writer);

static void visit_sheltered(Surveyor *surveyor, const Block *block)
{
    surveyor->shelters++;
    visit_block(surveyor, block);
    surveyor->shelters--;
}

static bool may_throw(const Expression *node)
{
    if (node->kind == EXPRESSION_CALL_VALUE ||
        (node->kind == EXPRESSION_INTRINSIC && node->intrinsic.id == INTRINSIC_MAP))
        return node->operands.items[node->kind == EXPRESSION_INTRINSIC]->type->failure;
    return node->kind == EXPRESSION_CALL && node->call.function->failure;
}

static void visit_indices(Surveyor *surveyor, Expression *node)
{
    if (node->kind == EXPRESSION_ELEMENT)
        visit(surveyor, &node->operands.items[1], NULL);
    for (size_t axis = 0; node->kind == EXPRESSION_SLICE && axis < node->operands.items[0]->type->rank;
         axis++) {
        Subscript *subscript = (Subscript *)&node->subscripts[axis];
        visit(surveyor, &subscript->start, NULL);
        visit(surveyor, &subscript->step, NULL);
    }
}

static void visit_place(Surveyor *surveyor, Expression **held, Expression **writer)
{
    Access access = {
        .whole = held, .base = *held, .carrier = writer ? writer : held, .is_write = writer != NULL};
    for (Expression **part = held; (*part)->kind != EXPRESSION_VARIABLE; part = (*part)->operands.items) {
        visit_indices(surveyor, *part);
        if ((*part)->kind == EXPRESSION_SLICE || (*part)->kind == EXPRESSION_ELEMENT) {
            access.first = part;
            access.base = (*part)->operands.items[0];
        }
    }
    access.base = place_without_retyping(access.base);
    const Slot *root = place_root(*held);
    if (surveyor->is_in_callee)
        access.first = NULL;
    if (surveyor->is_in_callee ? root->is_global : accesses_is_outer(surveyor->loop, &root->variable))
        VECTOR_PUSH(surveyor->checker->arena, &surveyor->survey.accesses, access);
}

/* A size does not change when an element does. */
static bool reads_only_size(const Expression *node)
{
    if (node->kind == EXPRESSION_CALL)
        return !span_is_user(node->call.function->span) && !strcmp(node->call.function->name, "length") &&
               node->operands.count == 1 && node->operands.items[0]->kind == EXPRESSION_VARIABLE;
    return node->kind == EXPRESSION_INTRINSIC && node->intrinsic.id == INTRINSIC_DIM &&
           node->operands.items[0]->kind == EXPRESSION_VARIABLE;
}

/* `writer` is the carrier of a place that is written, and otherwise NULL. */
static void visit(Surveyor *surveyor, Expression **held, Expression **writer)
{
    Expression *node = *held;
    if (!node || map_get_pointer(&surveyor->seen, (const void *)held) || reads_only_size(node))
        return;
    map_put_pointer(surveyor->checker->arena, &surveyor->seen, (const void *)held, node);
    if (place_root(node)) {
        visit_place(surveyor, held, writer);
        return;
    }
    const Function *callee = node->kind == EXPRESSION_CALL ? node->call.function : NULL;
    if (node->kind == EXPRESSION_SEQUENCE)
        visit_block(surveyor, &node->statements);
    else if (node->kind == EXPRESSION_CLOSURE)
        visit_sheltered(surveyor, &node->closure->body);
    else if (node->kind == EXPRESSION_SLICE)
        visit_indices(surveyor, node);
    if (callee && span_is_user(callee->span) && !map_get_pointer(&surveyor->seen, callee)) {
        map_put_pointer(surveyor->checker->arena, &surveyor->seen, callee, callee);
        VECTOR_PUSH(surveyor->checker->arena, &surveyor->callees, callee);
    }
    surveyor->survey.may_fail |= !surveyor->shelters && may_throw(node);
    for (size_t i = 0; i < node->operands.count; i++)
        visit(surveyor, &node->operands.items[i],
              callee && callee->parameters.items[i].is_written ? held : NULL);
}

static void visit_block(Surveyor *surveyor, const Block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        Statement *statement = block->items[i];
        surveyor->survey.may_fail |= !surveyor->shelters && statement->kind == STATEMENT_THROW;
        if (statement->kind == STATEMENT_FOR)
            map_put_pointer(surveyor->checker->arena, &surveyor->survey.counted, statement->variable,
                            statement);
        visit(surveyor, &statement->value, NULL);
        visit(surveyor, &statement->place, &statement->value);
        visit(surveyor, &statement->end, NULL);
        visit(surveyor, &statement->step, NULL);
        (statement->kind == STATEMENT_TRY ? visit_sheltered : visit_block)(surveyor, &statement->body);
        visit_block(surveyor, &statement->otherwise);
    }
}

Survey accesses_survey(Checker *checker, const LaneLoop *loop)
{
    Surveyor surveyor = {.checker = checker, .loop = loop};
    visit_block(&surveyor, &loop->statement->body);
    surveyor.is_in_callee = true;
    for (size_t i = 0; i < surveyor.callees.count; i++)
        visit_sheltered(&surveyor, &surveyor.callees.items[i]->body);
    return surveyor.survey;
}

void accesses_precede(Checker *checker, const Access *access, const Block *statements)
{
    Block own = {0};
    Expression *carrier = prefix_split(checker, &own, *access->carrier);
    emit_block(checker, &own, statements);
    *access->carrier = build_sequence(checker, &own, carrier);
}
