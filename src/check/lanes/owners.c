#include "check/lanes/owners.h"

#include "check/model/build.h"
#include "check/tensors/tensor.h"

/* The same indices as those of `place`, applied to `owners`. */
static Expression *owners_at(Checker *checker, const Access *access, const Expression *place,
                             Expression *owners)
{
    if (place == access->base)
        return owners;
    Expression *whole = owners_at(checker, access, place->operands.items[0], owners);
    if (place->kind != EXPRESSION_SLICE)
        return whole;
    Shape shape = type_shape(place->type);
    Expression *slice =
        build_node(checker, EXPRESSION_SLICE, type_shaped(checker, checker->common.integer, &shape),
                   place->span, &whole, 1);
    slice->subscripts = place->subscripts;
    return slice;
}

static void trap_if_taken(Checker *checker, Block *block, const Access *access, Expression *owners,
                          Expression *lane)
{
    static const size_t all_axes[RANK_LIMIT] = {0, 1, 2, 3, 4, 5, 6, 7};
    Span span = (*access->whole)->span;
    Expression *owner = owners_at(checker, access, *access->whole, owners);
    if (owner->type->rank)
        owner = build_axes(
            checker, build_intrinsic(checker, INTRINSIC_REDUCE_MAX, checker->common.integer, span, &owner, 1),
            all_axes, owner->type->rank);
    emit_trap_if(checker, block, build_comparison(checker, INTRINSIC_GREATER, owner, lane), span,
                 MESSAGE(MESSAGE_LANES_COLLIDE, place_root(access->base)->variable.name));
}

/* Lanes are numbered downwards to 1, so an element is another's if its owner is above `lane`. */
static Block claim(Checker *checker, const Access *access, Expression *writers, Expression *readers,
                   Expression *lane)
{
    Block block = {0};
    trap_if_taken(checker, &block, access, writers, lane);
    if (access->is_write && readers != writers)
        trap_if_taken(checker, &block, access, readers, lane);
    Expression *place = owners_at(checker, access, *access->whole, access->is_write ? writers : readers);
    Expression *own = tensor_stretch(checker, lane, (Shape[]){type_shape(place->type)});
    emit_assign(checker, &block, place,
                build_intrinsic(checker, INTRINSIC_MAXIMUM, place->type, place->span, OPERANDS(place, own)));
    return block;
}

static bool is_read(const Target *target)
{
    for (size_t i = 0; i < target->accesses.count; i++)
        if (!target->accesses.items[i].is_write)
            return true;
    return false;
}

void lane_loop_check_owners(Checker *checker, const LaneLoop *loop, const Targets *targets)
{
    Statement *statement = loop->statement;
    Span span = statement->span;
    Expression *lane = build_arithmetic(checker, INTRINSIC_SUBTRACT, statement->end,
                                        build_variable(checker, slot_of(statement->variable), span));
    Block before = {0};
    for (size_t t = 0; t < targets->count; t++) {
        const Target *target = &targets->items[t];
        if (target->is_apart)
            continue;
        const Type *type =
            type_shaped(checker, checker->common.integer, (Shape[]){type_shape(target->base->type)});
        Expression *zeros = build_zero(checker, type, span);
        Expression *writers = emit_temporary(checker, &before, type, zeros, span);
        Expression *readers = is_read(target) ? emit_temporary(checker, &before, type, zeros, span) : writers;
        for (size_t i = 0; i < target->accesses.count; i++) {
            Block statements = claim(checker, &target->accesses.items[i], writers, readers, lane);
            accesses_precede(checker, &target->accesses.items[i], &statements);
        }
    }
    /* The loop's first bound is evaluated once, before it. */
    statement->value = build_sequence(checker, &before, statement->value);
}
