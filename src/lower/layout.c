#include "lower/layout.h"

#include <assert.h>

#include "lower/sizes.h"

IrElement layout_element(const Type *type)
{
    type = type_element(type);
    if (type->kind == TYPE_BOOL)
        return IR_BOOL;
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX) {
        if (type->bits == 16)
            return type->form == FORM_BRAIN ? IR_BF16 : IR_F16;
        return type->bits == 32 ? IR_F32 : IR_F64;
    }
    assert(type->kind == TYPE_INTEGER);
    switch (type->bits) {
    case 8: return type->is_signed ? IR_I8 : IR_U8;
    case 16: return type->is_signed ? IR_I16 : IR_U16;
    case 32: return type->is_signed ? IR_I32 : IR_U32;
    default: return type->is_signed ? IR_I64 : IR_U64;
    }
}

static bool has_members(const Type *type)
{
    return type->kind == TYPE_RECORD || type->kind == TYPE_UNION;
}

static bool is_boxed(const Type *type)
{
    return has_members(type) && type->is_recursive;
}

/* Where each member starts, and then where they all end. */
static const size_t *member_offsets(Lowering *lowering, const Type *type)
{
    size_t *offsets = map_get_pointer(&lowering->leaf_counts, type);
    if (offsets)
        return offsets;
    offsets = ARENA_ARRAY(lowering->arena, size_t, type->member_count + 1);
    offsets[0] = type->kind == TYPE_UNION;
    for (size_t i = 0; i < type->member_count; i++) {
        size_t end = offsets[i] + layout_count(lowering, type->members[i].type);
        offsets[i + 1] = end > LEAF_LIMIT ? LEAF_LIMIT + 1 : end;
    }
    map_put_pointer(lowering->arena, &lowering->leaf_counts, type, offsets);
    return offsets;
}

size_t layout_offset(Lowering *lowering, const Type *type, size_t member)
{
    return member_offsets(lowering, type)[member];
}

size_t layout_count(Lowering *lowering, const Type *type)
{
    if (has_members(type))
        return type->is_recursive ? 1 : layout_offset(lowering, type, type->member_count);
    if (type->kind == TYPE_FUNCTION)
        return FUNCTION_OPEN_CAPTURES + lowering->open_captures.count;
    if (type->kind == TYPE_LIST) {
        size_t count = layout_count(lowering, type->element);
        return count ? count : 1;
    }
    return type_is_complex(type) ? 2 : type->kind != TYPE_VOID;
}

bool layout_holds_function(Lowering *lowering, const Type *type)
{
    if (!has_members(type) || type->is_recursive)
        return type->kind == TYPE_FUNCTION;
    bool *holds = map_get_pointer(&lowering->function_holders, type);
    if (!holds) {
        holds = ARENA_NEW(lowering->arena, bool);
        for (size_t i = 0; i < type->member_count && !*holds; i++)
            *holds = layout_holds_function(lowering, type->members[i].type);
        map_put_pointer(lowering->arena, &lowering->function_holders, type, holds);
    }
    return *holds;
}

void layout_extend(Arena *arena, IrTypes *types, IrTypes more)
{
    for (size_t i = 0; i < more.count; i++)
        VECTOR_PUSH(arena, types, more.items[i]);
}

static const IrType *tensor_type(Lowering *lowering, const Scope *scope, const Type *type)
{
    int64_t dims[IR_MAX_RANK];
    for (size_t axis = 0; axis < type->rank; axis++) {
        /* No tensor with a negative size is ever made, so its type is of no account. */
        if (!scope || !size_evaluate(scope, type->sizes[axis], &dims[axis]) || dims[axis] < 0)
            dims[axis] = IR_DYNAMIC;
    }
    return ir_type_tensor(lowering->module, layout_element(type), (int)type->rank, dims);
}

static void add_leaves(Lowering *lowering, const Scope *scope, const Type *type, IrTypes *out);

static void add_members(Lowering *lowering, const Scope *scope, const Type *type, IrTypes *out)
{
    if (type->kind == TYPE_UNION)
        VECTOR_PUSH(lowering->arena, out, ir_type_scalar(lowering->module, IR_I64));
    for (size_t i = 0; i < type->member_count; i++)
        add_leaves(lowering, scope, type->members[i].type, out);
}

/* With no scope, every axis is dynamic. */
static void add_leaves(Lowering *lowering, const Scope *scope, const Type *type, IrTypes *out)
{
    Arena *arena = lowering->arena;
    IrModule *module = lowering->module;
    switch (type->kind) {
    case TYPE_VOID:
    case TYPE_PENDING: break;
    case TYPE_BOOL:
    case TYPE_INTEGER:
    case TYPE_FLOAT: VECTOR_PUSH(arena, out, ir_type_scalar(module, layout_element(type))); break;
    case TYPE_TEXT: VECTOR_PUSH(arena, out, ir_type_opaque(module, IR_TYPE_TEXT)); break;
    case TYPE_TABLE: VECTOR_PUSH(arena, out, ir_type_opaque(module, IR_TYPE_TABLE)); break;
    case TYPE_COMPLEX:
    case TYPE_TENSOR:
        for (size_t part = 0; part < layout_count(lowering, type); part++)
            VECTOR_PUSH(arena, out, tensor_type(lowering, scope, type));
        break;
    case TYPE_LIST: {
        size_t first = out->count;
        add_leaves(lowering, scope, type->element, out);
        if (out->count == first)
            VECTOR_PUSH(arena, out, ir_type_scalar(module, IR_BOOL));
        for (size_t i = first; i < out->count; i++)
            out->items[i] = ir_type_list(module, out->items[i]);
        break;
    }
    case TYPE_RECORD:
    case TYPE_UNION:
        if (type->is_recursive)
            VECTOR_PUSH(arena, out, ir_type_opaque(module, IR_TYPE_BOX));
        else if (layout_count(lowering, type) > 0)
            add_members(lowering, scope, type, out);
        break;
    case TYPE_FUNCTION:
        VECTOR_PUSH(arena, out, ir_type_scalar(module, IR_I64));
        VECTOR_PUSH(arena, out, ir_type_opaque(module, IR_TYPE_BOX));
        layout_extend(arena, out, lowering->open_captures);
        break;
    }
}

IrTypes layout_of(Lowering *lowering, const Scope *scope, const Type *type)
{
    const IrTypes *known = map_get_pointer(&lowering->layouts, type);
    if (known)
        return *known;
    IrTypes types = {0};
    add_leaves(lowering, scope, type, &types);
    types.capacity = types.count;
    if (!type->has_symbols)
        map_put_pointer(lowering->arena, &lowering->layouts, type,
                        arena_copy(lowering->arena, &types, sizeof types));
    return types;
}

IrTypes layout_erased(Lowering *lowering, const Type *type)
{
    IrTypes types = {0};
    add_leaves(lowering, NULL, type, &types);
    return types;
}

/* What the box of a recursive type holds. */
static IrTypes layout_in_box(Lowering *lowering, const Type *type)
{
    IrTypes types = {0};
    /* A generic type's sizes are constants on one side of a call and symbols on the other. */
    bool is_always_the_same = type->declaration && type->argument_count == 0;
    add_members(lowering, is_always_the_same ? &(Scope){0} : NULL, type, &types);
    return types;
}

IrValues leaves_of_one(Body *body, IrValue *leaf)
{
    return leaves_copy(body, IR_VALUES(leaf));
}

IrValues leaves_copy(Body *body, IrValues leaves)
{
    IrValues copy = {ARENA_ARRAY(body->arena, IrValue *, leaves.count), leaves.count, leaves.count};
    for (size_t i = 0; i < leaves.count; i++)
        copy.items[i] = leaves.items[i];
    return copy;
}

IrValues leaves_cast(Body *body, IrValues leaves, IrTypes types)
{
    assert(leaves.count == types.count);
    IrValues cast = leaves;
    for (size_t i = 0; i < leaves.count; i++) {
        if (leaves.items[i]->type == types.items[i])
            continue;
        if (cast.items == leaves.items)
            cast = leaves_copy(body, leaves);
        cast.items[i] = ir_cast(body->builder, leaves.items[i], types.items[i]);
    }
    return cast;
}

IrValues leaves_conform(Body *body, IrValues leaves, const Type *type)
{
    return leaves_cast(body, leaves, layout_of(body->lowering, &body->scope, type));
}

IrValues leaves_placeholders(Body *body, IrTypes types)
{
    IrValues leaves = {0};
    for (size_t i = 0; i < types.count; i++)
        VECTOR_PUSH(body->arena, &leaves, ir_placeholder(body->builder, types.items[i]));
    return leaves;
}

IrValues leaves_unused(Body *body, const Type *type)
{
    return leaves_placeholders(body, layout_of(body->lowering, &body->scope, type));
}

IrValues leaves_box(Body *body, IrValues leaves, const Type *type)
{
    if (!is_boxed(type))
        return leaves;
    IrValues erased = leaves_cast(body, leaves, layout_in_box(body->lowering, type));
    return leaves_of_one(body, ir_box_make(body->builder, erased));
}

IrValues leaves_unbox(Body *body, IrValues leaves, const Type *type)
{
    if (!is_boxed(type))
        return leaves;
    return ir_box_get(body->builder, leaves.items[0], layout_in_box(body->lowering, type));
}
