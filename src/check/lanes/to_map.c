#include "check/lanes/to_map.h"

#include <string.h>

#include "check/model/build.h"
#include "check/model/size.h"
#include "check/tensors/shape.h"
#include "check/tensors/tensor.h"

/* Elements. A larger cell is better written where it lies than copied in and out. */
enum { LARGEST_CELL = 64 };

bool lane_loop_can_map(const LaneLoop *loop, const Target *target)
{
    const Type *type = target->base->type;
    if (!target->is_direct || type->kind != TYPE_TENSOR)
        return false;
    for (size_t axis = 0; axis < loop->domain.rank; axis++)
        if (target->axes[axis] != axis || type->sizes[axis] != loop->domain.sizes[axis])
            return false;
    int64_t count = 1;
    for (size_t axis = loop->domain.rank; axis < type->rank; axis++) {
        int64_t size = 0;
        if (!size_is_constant(type->sizes[axis], &size) || size > LARGEST_CELL || count * size > LARGEST_CELL)
            return false;
        count *= size;
    }
    return true;
}

static Expression *slice_of(Checker *checker, Expression *tensor, const Subscript *subscripts, Span span)
{
    Shape shape = {0};
    bool is_whole = true;
    for (size_t i = 0; i < tensor->type->rank; i++) {
        is_whole &= !subscripts[i].start;
        if (!subscripts[i].start || subscripts[i].count)
            shape.sizes[shape.rank++] = subscripts[i].start ? subscripts[i].count : tensor->type->sizes[i];
    }
    if (is_whole)
        return tensor;
    Expression *slice = build_node(checker, EXPRESSION_SLICE,
                                   type_shaped(checker, tensor->type->element, &shape), span, &tensor, 1);
    slice->subscripts = arena_copy(checker->arena, subscripts, tensor->type->rank * sizeof *subscripts);
    return slice;
}

/* The target's type, with one axis for all those of the loop. */
static const Type *stack_type(Checker *checker, const LaneLoop *loop, const Target *target)
{
    const Type *type = target->base->type;
    Shape shape = {1, {shape_count(checker, &loop->domain)}};
    for (size_t axis = loop->domain.rank; axis < type->rank; axis++)
        shape.sizes[shape.rank++] = type->sizes[axis];
    return type_shaped(checker, type->element, &shape);
}

/* Gives `lane` a parameter for the cell, and makes each access use a copy of that. */
static Expression *make_cell(Checker *checker, const LaneLoop *loop, const Target *target, const Type *stack,
                             Function *lane)
{
    Span span = loop->statement->span;
    Shape shape = {.rank = stack->rank - 1};
    memcpy(shape.sizes, stack->sizes + 1, shape.rank * sizeof *shape.sizes);
    Slot *before =
        build_slot(checker, SLOT_PARAMETER, "cell", type_shaped(checker, stack->element, &shape), span);
    VECTOR_PUSH(checker->arena, &lane->parameters, (Parameter){&before->variable, false});
    Expression *cell = emit_temporary(checker, &lane->body, before->variable.type,
                                      build_variable(checker, before, span), span);
    for (size_t i = 0; i < target->accesses.count; i++) {
        Expression **held = target->accesses.items[i].first;
        const Expression *first = *held;
        /* A place that is both read and written shares its inner nodes, which are then done already. */
        if (place_root(first) == place_root(target->base))
            *held = build_retype(checker,
                                 slice_of(checker, build_copy(checker, cell, first->span),
                                          first->subscripts + loop->domain.rank, first->span),
                                 first->type);
    }
    return cell;
}

/* Each `continue` of the lane loop returns `cells`. */
static void return_early(const Block *block, Expression *cells)
{
    for (size_t i = 0; i < block->count; i++) {
        Statement *statement = block->items[i];
        if (statement->kind == STATEMENT_CONTINUE) {
            statement->kind = STATEMENT_RETURN;
            statement->value = cells;
        } else if (statement->kind != STATEMENT_WHILE && statement->kind != STATEMENT_FOR) {
            return_early(&statement->body, cells);
            return_early(&statement->otherwise, cells);
        }
    }
}

void lane_loop_to_map(Checker *checker, const LaneLoop *loop, const Targets *targets)
{
    Statement *statement = loop->statement;
    Span span = statement->span;
    Instance *instance = build_function(checker, "lane", span);
    instance->is_closure = true;
    Function *lane = &instance->function;
    VECTOR_PUSH(checker->arena, &lane->parameters, (Parameter){statement->variable, false});

    Block block = {0};
    Expression **cells = ARENA_ARRAY(checker->arena, Expression *, targets->count);
    const Type **stacks = ARENA_ARRAY(checker->arena, const Type *, targets->count);
    const Type **parameters = ARENA_ARRAY(checker->arena, const Type *, targets->count + 1);
    Expression **operands = ARENA_ARRAY(checker->arena, Expression *, targets->count + 2);
    parameters[0] = checker->common.integer;
    for (size_t i = 0; i < targets->count; i++) {
        const Target *target = &targets->items[i];
        stacks[i] = stack_type(checker, loop, target);
        Expression *stack = tensor_reshape_unchecked(checker, build_copy(checker, target->base, span),
                                                     (Shape[]){type_shape(stacks[i])}, span);
        operands[i + 2] = prefix_split(checker, &block, stack);
        cells[i] = make_cell(checker, loop, target, stacks[i], lane);
        parameters[i + 1] = cells[i]->type;
    }
    Expression *result = build_tuple(checker, cells, targets->count, span);
    lane->result = result->type;
    return_early(&statement->body, result);
    emit_block(checker, &lane->body, &statement->body);
    emit_statement(checker, &lane->body, STATEMENT_RETURN, span, result);

    /* It has no place: it runs at once, so it cannot miss a change to what it reads. */
    operands[1] = build_node(checker, EXPRESSION_CLOSURE,
                             type_function(checker, parameters, targets->count + 1, lane->result, NULL),
                             (Span){0}, NULL, 0);
    operands[1]->closure = lane;
    operands[0] = build_node(checker, EXPRESSION_SIZE, checker->common.integer, span, NULL, 0);
    operands[0]->size = shape_count(checker, &loop->domain);
    Expression *map =
        prefix_hold(checker, &block,
                    build_intrinsic(checker, INTRINSIC_MAP, type_tuple(checker, stacks, targets->count), span,
                                    operands, targets->count + 2));
    for (size_t i = 0; i < targets->count; i++) {
        Expression *place = build_copy(checker, targets->items[i].base, span);
        Expression *value = tensor_reshape_unchecked(checker, build_member(checker, map, i, span),
                                                     (Shape[]){type_shape(place->type)}, span);
        emit_assign(checker, &block, place, build_retype(checker, value, place->type));
    }
    *statement = (Statement){
        .kind = STATEMENT_IF, .span = span, .value = build_boolean(checker, true, span), .body = block};
}
