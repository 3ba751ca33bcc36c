/* The ops that make, read and change values with memory, and the calls into the runtime. */
#include <string.h>

#include "emit/c/emitter.h"

static const char *fixed_sizes(Arena *arena, const IrType *type)
{
    Buffer out = {.arena = arena};
    for (int axis = 0; axis < type->rank; axis++)
        buffer_format(&out, "%s%lld", axis ? ", " : "",
                      type->dims[axis] == IR_DYNAMIC ? 0 : (long long)type->dims[axis]);
    return buffer_text(&out);
}

/* The arguments "element, rank, shape" of the runtime's constructors. */
static const char *shape_arguments(Emitter *emitter, const IrType *type, const char *sizes)
{
    return arena_format(emitter->arena, "%s, %d, (const int64_t[]){%s}",
                        emit_element_tag(emitter->arena, type->element), type->rank,
                        sizes ? sizes : fixed_sizes(emitter->arena, type));
}

static void allocate(Emitter *emitter, const IrOp *op, const char *sizes)
{
    const IrValue *result = op->results.items[0];
    if (ir_type_is_small(result->type)) {
        emit_define(emitter, result, op->code == IR_UNDEFINED ? "{0}" : NULL);
        return;
    }
    emit_set_site(emitter, op);
    emit_define(
        emitter, result,
        arena_format(emitter->arena, "faber_tensor_new(%s)", shape_arguments(emitter, result->type, sizes)));
}

static const char *copy_to_heap(Emitter *emitter, const IrValue *small, const IrType *type, const char *sizes)
{
    return arena_format(emitter->arena, "faber_tensor_from_memory(%s, %s)",
                        shape_arguments(emitter, type, sizes), emit_elements(emitter, small));
}

/* A placeholder may have fewer elements than the type that it is cast to. */
static void copy_from_heap(Emitter *emitter, const IrValue *small, const char *tensor)
{
    long long count = ir_type_count(small->type);
    const char *name = emit_define(emitter, small, "{0}");
    emit_line(emitter, "if (%s->count == %lld) __builtin_memcpy(&%s, %s->data, %lld);", tensor, count, name,
              tensor, count * ir_element_size(small->type->element));
}

static void emit_reshape(Emitter *emitter, const IrOp *op)
{
    const IrValue *source = op->operands.items[0];
    const IrValue *result = op->results.items[0];
    const char *name = emit_value(emitter, source);
    const char *sizes = emit_values(emitter, ir_values_from(op->operands, 1));
    if (!ir_type_is_small(result->type) && (ir_type_is_small(source->type) || !op->attributes.integer))
        emit_set_site(emitter, op);
    if (ir_type_is_small(source->type))
        emit_define(emitter, result,
                    ir_type_is_small(result->type) ? name
                                                   : copy_to_heap(emitter, source, result->type, sizes));
    else if (ir_type_is_small(result->type))
        copy_from_heap(emitter, result, name);
    else if (op->attributes.integer)
        emit_inherit(emitter, result, source);
    else
        emit_define(emitter, result,
                    arena_format(emitter->arena, "faber_tensor_view(%s, 0, %d, (const int64_t[]){%s})", name,
                                 result->type->rank, sizes));
}

static void add_data(Unit *unit, const char *bytes, size_t size)
{
    VECTOR_PUSH(unit->arena, &unit->pieces->data, (CData){bytes, size});
    unit->pieces->data_size += size;
}

/* Even a string costs the C compiler 0.2 s a MiB, so large data goes round it: see driver/build/toolchain.c.
 */
static const char *declare_data_apart(Unit *unit, const IrOp *op)
{
    enum { ALIGNMENT = 64 };
    const IrType *type = op->results.items[0]->type;
    const char *name = emit_numbered_name(unit, "data");
    static const char padding[ALIGNMENT];
    buffer_format(
        emit_definition(unit, DEFINITION_VARIABLE, name),
        "FaberTensor %s = FABER_TENSOR_CONSTANT(%s, (const %s *)(faber_data + %zu), %lld, %d, %s);\n", name,
        emit_element_tag(unit->arena, type->element), ir_element_c_type(type->element),
        unit->pieces->data_size, (long long)ir_type_count(type), type->rank, fixed_sizes(unit->arena, type));
    add_data(unit, op->attributes.text, op->attributes.length);
    add_data(unit, padding, -op->attributes.length % ALIGNMENT);
    return arena_format(unit->arena, "&%s", name);
}

/* Bytes in a string cost the C compiler far less than as many numbers. */
static const char *declare_data(Unit *unit, const IrOp *op)
{
    const IrType *type = op->results.items[0]->type;
    const char *name = emit_numbered_name(unit, "data");
    long long count = ir_type_count(type);
    buffer_format(emit_definition(unit, DEFINITION_LOCAL, name),
                  "static const union { char bytes[%zu]; %s at[%lld]; %s%s } %s = {%s};\n",
                  op->attributes.length + 1, ir_element_c_type(type->element), count ? count : 1,
                  ir_type_is_small(type) ? emit_type(unit, type) : "",
                  ir_type_is_small(type) ? " whole;" : "", name,
                  emit_quoted(unit->arena, op->attributes.text, op->attributes.length));
    if (ir_type_is_small(type))
        return arena_format(unit->arena, "%s.whole", name);
    const char *tensor = emit_numbered_name(unit, "tensor");
    buffer_format(emit_definition(unit, DEFINITION_VARIABLE, tensor),
                  "FaberTensor %s = FABER_TENSOR_CONSTANT(%s, %s.at, %lld, %d, %s);\n", tensor,
                  emit_element_tag(unit->arena, type->element), name, count, type->rank,
                  fixed_sizes(unit->arena, type));
    return arena_format(unit->arena, "&%s", tensor);
}

/* Equal bytes and equal types are interned, so their addresses identify a constant. */
static void emit_data(Emitter *emitter, const IrOp *op)
{
    Unit *unit = emitter->unit;
    const void *key[] = {op->attributes.text, op->results.items[0]->type};
    const char *value = map_get(&unit->data_values, key, sizeof key);
    if (!value) {
        enum { FEWEST_BYTES_APART = 1 << 12 };
        bool is_apart =
            unit->pieces && unit->pieces->takes_data && op->attributes.length >= FEWEST_BYTES_APART;
        value = (is_apart ? declare_data_apart : declare_data)(unit, op);
        map_put(unit->arena, &unit->data_values, key, sizeof key, value);
    }
    emit_define(emitter, op->results.items[0], value);
}

static void emit_pack(Emitter *emitter, const IrOp *op)
{
    allocate(emitter, op, NULL);
    const char *elements = emit_elements(emitter, op->results.items[0]);
    for (size_t i = 0; i < op->operands.count; i++)
        emit_line(emitter, "%s[%zu] = %s;", elements, i, emit_value(emitter, op->operands.items[i]));
}

static void emit_text(Emitter *emitter, const IrOp *op)
{
    Unit *unit = emitter->unit;
    const IrAttributes *text = &op->attributes;
    const char *name = map_get(&unit->constant_names, text->text, text->length);
    if (!name) {
        size_t code_points = 0;
        for (size_t i = 0; i < text->length; i++)
            code_points += ((unsigned char)text->text[i] & 0xC0) != 0x80;
        name = emit_numbered_name(unit, "text");
        map_put(unit->arena, &unit->constant_names, text->text, text->length, name);
        buffer_format(emit_definition(unit, DEFINITION_LOCAL, name),
                      "static FaberText %s = FABER_TEXT_CONSTANT(%s, %zu);\n", name,
                      emit_quoted(unit->arena, text->text, text->length), code_points);
    }
    emit_define(emitter, op->results.items[0], arena_format(unit->arena, "&%s", name));
}

const char *emit_writable(Emitter *emitter, const IrOp *op, size_t position)
{
    const IrValue *old = op->operands.items[position];
    const char *name = emit_inherit(emitter, op->results.items[position], old);
    if (old->type->kind == IR_TYPE_LIST)
        emit_line(emitter, "%s = faber_list_make_unique(%s);", name, name);
    else if (ir_type_is_counted(old->type) && !ir_defined_by(old, IR_ALLOCATE))
        emit_line(emitter, "%s = FABER_MAKE_UNIQUE_AT(%s, %s);", name, emit_site(emitter, op), name);
    return name;
}

/* The arguments "address, size, is it counted" of an item. */
static const char *item_arguments(Emitter *emitter, const IrValue *item)
{
    const char *type = emit_type(emitter->unit, item->type);
    const char *value = emit_value(emitter, item);
    const char *address =
        ir_is_constant(item) ? arena_format(emitter->arena, "(%s){%s}", type, value) : value;
    return arena_format(emitter->arena, "&%s, sizeof(%s), %s", address, type,
                        ir_type_is_counted(item->type) ? "true" : "false");
}

static const char *item_place(Emitter *emitter, const IrOp *op)
{
    const IrValue *list = op->operands.items[0];
    return arena_format(emitter->arena, "((%s *)%s->data)[%s]", emit_type(emitter->unit, list->type->item),
                        emit_value(emitter, list), emit_value(emitter, op->operands.items[1]));
}

static void define_shared(Emitter *emitter, const IrValue *value, const char *source)
{
    emit_define(emitter, value,
                ir_type_is_counted(value->type) ? arena_format(emitter->arena, "faber_retain(%s)", source)
                                                : source);
}

static void emit_list_write(Emitter *emitter, const IrOp *op)
{
    IrValue *const *operands = op->operands.items;
    emit_set_site(emitter, op);
    if (op->code == IR_LIST_TAKE) {
        emit_writable(emitter, op, 0);
        emit_define(emitter, op->results.items[1], item_place(emitter, op));
        if (ir_type_is_counted(op->results.items[1]->type))
            emit_line(emitter, "%s = NULL;", item_place(emitter, op));
        return;
    }
    const char *list = emit_inherit(emitter, op->results.items[0], operands[0]);
    bool is_front = op->attributes.integer == IR_LIST_FRONT;
    if (op->code == IR_LIST_SET)
        emit_line(emitter, "%s = faber_list_set(%s, %s, %s);", list, list, emit_value(emitter, operands[1]),
                  item_arguments(emitter, operands[2]));
    else if (op->code == IR_LIST_APPEND)
        emit_line(emitter, "%s = faber_list_%s(%s, %s);", list, is_front ? "prepend" : "append", list,
                  item_arguments(emitter, operands[1]));
    else
        emit_line(emitter, "%s = faber_list_remove_%s(%s);", list, is_front ? "first" : "last", list);
}

/* The struct inside a box: its counted leaves come first. */
static const char *box_type(Unit *unit, IrValues leaves, size_t *counted)
{
    Buffer fields = {.arena = unit->arena};
    *counted = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < leaves.count; i++) {
            if (ir_type_is_counted(leaves.items[i]->type) == !pass) {
                buffer_format(&fields, " %s leaf%zu;", emit_type(unit, leaves.items[i]->type), i);
                *counted += !pass;
            }
        }
    }
    const char *name = map_get_text(&unit->box_names, buffer_text(&fields));
    if (!name) {
        name = emit_numbered_name(unit, "Box");
        map_put_text(unit->arena, &unit->box_names, buffer_text(&fields), name);
        buffer_format(emit_definition(unit, DEFINITION_LOCAL, name), "typedef struct {%s } %s;\n",
                      leaves.count ? buffer_text(&fields) : " char none;", name);
    }
    return name;
}

static void emit_box(Emitter *emitter, const IrOp *op)
{
    bool makes = op->code == IR_BOX_MAKE;
    IrValues leaves = makes ? op->operands : op->results;
    size_t counted = 0;
    const char *type = box_type(emitter->unit, leaves, &counted);
    if (makes)
        emit_set_site(emitter, op);
    const char *box =
        makes ? emit_define(emitter, op->results.items[0],
                            arena_format(emitter->arena, "faber_box_new(sizeof(%s), %zu)", type, counted))
              : emit_value(emitter, op->operands.items[0]);
    for (size_t i = 0; i < leaves.count; i++) {
        const char *field = arena_format(emitter->arena, "((%s *)faber_box_data(%s))->leaf%zu", type, box, i);
        if (makes)
            emit_line(emitter, "%s = %s;", field, emit_value(emitter, leaves.items[i]));
        else
            define_shared(emitter, leaves.items[i], field);
    }
}

/* The runtime knows only tensors on the heap, so small ones are copied there and back. */
static void emit_runtime(Emitter *emitter, const IrOp *op)
{
    Arena *arena = emitter->arena;
    Buffer call = {.arena = arena};
    VECTOR(const char *) copies = {0};
    emit_set_site(emitter, op);
    buffer_format(&call, "%s(", op->attributes.text);
    for (size_t i = 0; i < op->operands.count; i++) {
        const IrValue *operand = op->operands.items[i];
        const char *argument = emit_value(emitter, operand);
        if (ir_type_is_small(operand->type)) {
            argument = emit_fresh_name(emitter, NULL);
            emit_line(emitter, "FaberTensor *%s = %s;", argument,
                      copy_to_heap(emitter, operand, operand->type, NULL));
            if (i || !(op->attributes.integer & IR_RUNTIME_CONSUMES))
                VECTOR_PUSH(arena, &copies, argument);
        }
        buffer_format(&call, "%s%s", i ? ", " : "", argument);
    }
    const char **results = ARENA_ARRAY(arena, const char *, op->results.count);
    for (size_t i = 0; i < op->results.count; i++) {
        if (ir_type_is_small(op->results.items[i]->type)) {
            results[i] = emit_fresh_name(emitter, NULL);
            emit_line(emitter, "FaberTensor *%s;", results[i]);
            VECTOR_PUSH(arena, &copies, results[i]);
        } else {
            results[i] = emit_define(emitter, op->results.items[i], NULL);
        }
        if (op->results.count > 1)
            buffer_format(&call, "%s&%s", i || op->operands.count ? ", " : "", results[i]);
    }
    if (op->results.count == 1)
        emit_line(emitter, "%s = %s);", results[0], buffer_text(&call));
    else
        emit_line(emitter, "%s);", buffer_text(&call));
    for (size_t i = 0; i < op->results.count; i++)
        if (ir_type_is_small(op->results.items[i]->type))
            copy_from_heap(emitter, op->results.items[i], results[i]);
    for (size_t i = 0; i < copies.count; i++)
        emit_line(emitter, "faber_release(%s);", copies.items[i]);
}

static void emit_undefined(Emitter *emitter, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    if (result->type->kind == IR_TYPE_TENSOR)
        allocate(emitter, op, NULL);
    else
        emit_define(emitter, result, result->type->kind == IR_TYPE_TABLE ? "faber_table_new()" : "NULL");
}

bool emit_memory_op(Emitter *emitter, const IrOp *op)
{
    Arena *arena = emitter->arena;
    const IrValue *result = op->results.count ? op->results.items[0] : NULL;
    bool has_first = op->operands.count && !ir_op_has(op, IR_TRAIT_ELEMENTWISE);
    const char *first = has_first ? emit_value(emitter, op->operands.items[0]) : NULL;
    switch (op->code) {
    case IR_ALLOCATE: allocate(emitter, op, emit_values(emitter, op->operands)); break;
    case IR_UNDEFINED: emit_undefined(emitter, op); break;
    case IR_DATA: emit_data(emitter, op); break;
    case IR_PACK: emit_pack(emitter, op); break;
    case IR_RESHAPE: emit_reshape(emitter, op); break;
    case IR_DIM:
        emit_define(emitter, result,
                    arena_format(arena, "%s->shape[%d]", first, (int)op->attributes.integer));
        break;
    case IR_PUT:
        emit_writable(emitter, op, 0);
        emit_access(emitter, op);
        break;
    case IR_TEXT: emit_text(emitter, op); break;
    case IR_LIST_NEW: emit_define(emitter, result, "&faber_empty_list"); break;
    case IR_LIST_FILL:
        emit_set_site(emitter, op);
        emit_define(emitter, result,
                    arena_format(arena, "faber_list_filled(%s, %s)", first,
                                 item_arguments(emitter, op->operands.items[1])));
        break;
    case IR_LIST_LENGTH: emit_define(emitter, result, arena_format(arena, "%s->length", first)); break;
    case IR_LIST_GET: define_shared(emitter, op->results.items[0], item_place(emitter, op)); break;
    case IR_LIST_TAKE:
    case IR_LIST_SET:
    case IR_LIST_APPEND:
    case IR_LIST_POP: emit_list_write(emitter, op); break;
    case IR_BOX_MAKE:
    case IR_BOX_GET: emit_box(emitter, op); break;
    case IR_RUNTIME: (op->attributes.foreign ? emit_foreign : emit_runtime)(emitter, op); break;
    case IR_SHARE: define_shared(emitter, op->results.items[0], first); break;
    case IR_RELEASE: emit_line(emitter, "faber_release(%s);", first); break;
    default: return false;
    }
    return true;
}
