/* Tensors and lists, with no count of owners. Each is an array on the stack, or a pointer that never changes,
 * into the workspace, the caller's array or constant data. Beside it is an expression for each size that it
 * carries. Where a branch or a loop moves a value to another buffer, it is copied.
 *
 * A list's items lie side by side. One that has sizes starts with them, and takes a stride of 64-bit words.
 */
#include <string.h>

#include "emit/export/library.h"

static bool has_sized_items(const IrType *type)
{
    return type->item && ir_size_count(type->item);
}

static const char *pointee(const IrType *type)
{
    if (has_sized_items(type))
        return "int64_t";
    return ir_element_c_type((type->item ? type->item : type)->element);
}

/* `factor` may be NULL, for 1. */
static const char *times(Arena *arena, const char *factor, const char *other)
{
    if (!factor || !strcmp(factor, "1"))
        return other;
    return strcmp(other, "1") ? arena_format(arena, "%s * %s", factor, other) : factor;
}

/* How many of its pointer's type a value takes when each of its sizes is 1. */
static const char *unit_of(Emitter *emitter, const IrType *type)
{
    if (has_sized_items(type))
        return export_layout_entry(emitter,
                                   map_get_pointer(&emitter->unit->library->exported->strides, type));
    return arena_format(emitter->arena, "%lld", (long long)ir_fixed_count(type->item ? type->item : type));
}

static const char **sizes_of(const Emitter *emitter, const IrValue *value)
{
    return emitter->values[value->id].sizes;
}

static const char *count_of(Emitter *emitter, const IrValue *value)
{
    const char *count = NULL;
    for (int i = 0; i < ir_size_count(value->type); i++)
        count = times(emitter->arena, count, sizes_of(emitter, value)[i]);
    return times(emitter->arena, count, unit_of(emitter, value->type));
}

static void copy_elements(Emitter *emitter, const char *to, const char *from, const char *count,
                          const char *type)
{
    if (count[strspn(count, "0123456789")])
        emit_line(emitter, "%s(%s, %s, %s, sizeof(%s));", export_support(emitter->unit, "copy"), to, from,
                  count, type);
    else if (strcmp(count, "0"))
        emit_line(emitter, "memcpy(%s, %s, %s * sizeof(%s));", to, from, count, type);
}

/* C compilers warn of an array that may not be set, so a small placeholder is zero. */
static bool has_elements(const IrValue *value)
{
    return !ir_defined_by(value, IR_UNDEFINED) || ir_type_is_small(value->type);
}

/* A load waits if it spans several stores that are still on their way. So a tensor that is about to be used
 * is copied as kernels write and read it: each row in vectors, and what is left of it in narrower ones. */
static bool copy_by_rows(Emitter *emitter, const char *to, const char *from, const IrType *type)
{
    enum { MOST_BYTES = 8192, MOST_PIECES = 16 };
    int size = ir_element_size(type->element);
    int widest = emitter->unit->target.vector_bytes / size;
    int64_t count = type->rank ? ir_type_count(type) : 0;
    if (!widest || size < 4 || count <= 0 || count > MOST_BYTES / size)
        return false;
    int row = (int)type->dims[type->rank - 1];
    if (row > MOST_PIECES * widest)
        return false;
    const char *index = emit_fresh_name(emitter, NULL);
    emit_line(emitter, "%sfor (int %s = 0; %s < %lld; %s += %d) {",
              count <= MOST_PIECES * widest ? "UNROLL " : "", index, index, (long long)count, index, row);
    for (int done = 0, lanes = widest; done < row; done += lanes) {
        while (done + lanes > row)
            lanes /= 2;
        const char *piece = lanes > 1 ? emit_vector_type(emitter->unit, type->element, lanes) : pointee(type);
        emit_line(emitter, "    *(%s *)&%s[%s + %d] = *(const %s *)&%s[%s + %d];", piece, to, index, done,
                  piece, from, index, done);
    }
    emit_line(emitter, "}");
    return true;
}

/* `to` and `from` are names, and `like` has the sizes. */
static void copy_value(Emitter *emitter, const char *to, const char *from, const IrValue *like)
{
    if (!copy_by_rows(emitter, to, from, like->type))
        copy_elements(emitter, to, from, count_of(emitter, like), pointee(like->type));
}

static void export_copy(Emitter *emitter, const char *destination, const IrValue *value)
{
    if (has_elements(value))
        copy_value(emitter, destination, emit_value(emitter, value), value);
}

static const char **new_sizes(Emitter *emitter, const IrType *type)
{
    const char **sizes = ARENA_ARRAY(emitter->arena, const char *, ir_size_count(type) + 1);
    for (int i = 0; i < ir_size_count(type); i++)
        sizes[i] = "0";
    return sizes;
}

static const char **sizes_from(Emitter *emitter, const IrType *type, IrValues axes)
{
    const char **sizes = new_sizes(emitter, type);
    for (size_t axis = 0, next = 0; axis < axes.count; axis++)
        if (type->dims[axis] == IR_DYNAMIC)
            sizes[next++] = emit_value(emitter, axes.items[axis]);
    return sizes;
}

/* `initial` may be NULL. */
static const char *size_variable(Emitter *emitter, const IrType *type, const char *initial)
{
    const char *name = emit_fresh_name(emitter, type->item ? "length" : "size");
    emit_line(emitter, "int64_t %s%s%s;", name, initial ? " = " : "", initial ? initial : "");
    return name;
}

static const char **one_size(Emitter *emitter, const IrType *list, const char *length)
{
    const char **sizes = new_sizes(emitter, list);
    sizes[0] = size_variable(emitter, list, length);
    return sizes;
}

static const char *spell(Emitter *emitter, const IrValue *value, const char *pointer, const char **sizes)
{
    emitter->values[value->id] = (Spelling){.text = pointer, .is_elements = true, .sizes = sizes};
    return pointer;
}

static const char *bytes_of(Emitter *emitter, const IrValue *value)
{
    const char *size = arena_format(emitter->arena, "sizeof(%s)", pointee(value->type));
    return times(emitter->arena, count_of(emitter, value), size);
}

static const char *overlap_test(Emitter *emitter, const IrValue *value, const char *output, IrValues rivals)
{
    Buffer test = {.arena = emitter->arena};
    for (size_t i = 0; i < rivals.count; i++) {
        if (i)
            buffer_format(&test, " ||\n%*s", 4 * emitter->depth + 4, "");
        buffer_format(&test, "%s(%s, %s, %s, %s)", export_support(emitter->unit, "overlap"), output,
                      bytes_of(emitter, value), emit_value(emitter, rivals.items[i]),
                      bytes_of(emitter, rivals.items[i]));
    }
    return buffer_text(&test);
}

static const char *own_room(Emitter *emitter, const IrValue *value, const IrBuffer *buffer)
{
    if (!buffer->is_on_stack)
        return arena_format(emitter->arena, "%s(workspace, %s)", export_support(emitter->unit, "at"),
                            export_layout_entry(emitter, buffer->slot->offset));
    const char *name = emit_fresh_name(emitter, buffer->name);
    long long count = buffer->bytes->number / ir_element_size(value->type->element);
    emit_line(emitter, "%s %s[%lld]%s;", pointee(value->type), name, count ? count : 1,
              !count || ir_defined_by(value, IR_UNDEFINED) ? " = {0}" : "");
    return name;
}

/* If the buffer has rivals, the value has its sizes already. */
static const char *open_buffer(Emitter *emitter, const IrValue *value, const IrBuffer *buffer)
{
    const char *output = buffer->is_output ? emitter->unit->library->outputs[buffer->result] : NULL;
    if (output && !buffer->rivals.count)
        return output;
    const char *room = own_room(emitter, value, buffer);
    if (!output && buffer->is_on_stack)
        return room;
    if (output)
        room = arena_format(emitter->arena, "%s ? %s : %s",
                            overlap_test(emitter, value, output, buffer->rivals), room, output);
    const char *name = emit_fresh_name(emitter, buffer->name);
    emit_line(emitter, "%s *%s = %s;", pointee(value->type), name, room);
    return name;
}

static const IrBuffer *buffer_of(const Emitter *emitter, const IrValue *value)
{
    return map_get_pointer(&emitter->unit->library->exported->buffers, value);
}

/* Gives the pointer to the elements of a new tensor or list. */
static const char *make(Emitter *emitter, const IrValue *value, const char **sizes)
{
    spell(emitter, value, NULL, sizes);
    return spell(emitter, value, open_buffer(emitter, value, buffer_of(emitter, value)), sizes);
}

const char *export_make(Emitter *emitter, const IrValue *tensor)
{
    return make(emitter, tensor, NULL);
}

static void copy_unless_same(Emitter *emitter, const char *to, const IrValue *value)
{
    emit_line(emitter, "if (%s != %s) {", to, emit_value(emitter, value));
    emitter->depth++;
    export_copy(emitter, to, value);
    emitter->depth--;
    emit_line(emitter, "}");
}

void export_give_results(Emitter *emitter, IrValues results)
{
    for (size_t i = 0; i < results.count; i++) {
        const IrValue *result = results.items[i];
        const char *output = emitter->unit->library->outputs[i];
        if (!result->type->rank)
            emit_line(emitter, "*%s = %s;", output, emit_value(emitter, result));
        else if (!buffer_of(emitter, result)->is_output)
            export_copy(emitter, output, result);
        else if (buffer_of(emitter, result)->rivals.count)
            copy_unless_same(emitter, output, result);
    }
}

static const char *axis_size(Emitter *emitter, const IrValue *tensor, int axis)
{
    long long fixed = tensor->type->dims[axis];
    return fixed == IR_DYNAMIC ? sizes_of(emitter, tensor)[ir_size_position(tensor->type, axis)]
                               : arena_format(emitter->arena, "%lld", fixed);
}

static void print_reshape(Emitter *emitter, const IrOp *op)
{
    const IrValue *source = op->operands.items[0];
    const IrValue *result = op->results.items[0];
    const char **sizes = sizes_from(emitter, result->type, ir_values_from(op->operands, 1));
    if (ir_viewed_by(result)) {
        spell(emitter, result, emit_value(emitter, source), sizes);
    } else {
        /* A placeholder may have fewer elements than the type that it is cast to. */
        const char *elements = make(emitter, result, sizes);
        if (ir_type_count(result->type))
            emit_line(emitter, "memset(%s, 0, %s);", elements, bytes_of(emitter, result));
        emit_line(emitter, "if (%s == %s)", count_of(emitter, source), count_of(emitter, result));
        emit_line(emitter, "    %s(%s, %s, %s, sizeof(%s));", export_support(emitter->unit, "copy"), elements,
                  emit_value(emitter, source), count_of(emitter, result), pointee(result->type));
    }
}

static const char *item_address(Emitter *emitter, const IrValue *list, const char *index)
{
    return arena_format(emitter->arena, "%s + %s", emit_value(emitter, list),
                        times(emitter->arena, index, unit_of(emitter, list->type)));
}

static void write_item(Emitter *emitter, const IrValue *list, const char *index, const IrValue *item)
{
    if (item->type->kind == IR_TYPE_SCALAR) {
        emit_line(emitter, "%s[%s] = %s;", emit_value(emitter, list), index, emit_value(emitter, item));
        return;
    }
    const char *address = item_address(emitter, list, index);
    int size_count = ir_size_count(item->type);
    for (int i = 0; i < size_count; i++)
        emit_line(emitter, "*(%s + %d) = %s;", address, i, sizes_of(emitter, item)[i]);
    if (has_elements(item))
        copy_elements(emitter,
                      size_count ? arena_format(emitter->arena, "%s + %d", address, size_count) : address,
                      emit_value(emitter, item), count_of(emitter, item), pointee(item->type));
}

/* An item is left where it lies, unless it is small. */
static void read_item(Emitter *emitter, const IrOp *op, const IrValue *item)
{
    const IrValue *list = op->operands.items[0];
    const char *index = emit_value(emitter, op->operands.items[1]);
    if (item->type->kind == IR_TYPE_SCALAR) {
        emit_define(emitter, item, arena_format(emitter->arena, "%s[%s]", emit_value(emitter, list), index));
        return;
    }
    const char *address = item_address(emitter, list, index);
    if (ir_type_is_small(item->type)) {
        copy_elements(emitter, make(emitter, item, NULL), address, unit_of(emitter, item->type),
                      pointee(item->type));
        return;
    }
    const char **sizes = new_sizes(emitter, item->type);
    int size_count = ir_size_count(item->type);
    for (int i = 0; i < size_count; i++)
        sizes[i] = size_variable(emitter, item->type, arena_format(emitter->arena, "*(%s + %d)", address, i));
    if (size_count)
        address = arena_format(emitter->arena, "(const void *)(%s + %d)", address, size_count);
    const char *name = spell(emitter, item, emit_fresh_name(emitter, item->name), sizes);
    emit_line(emitter, "const %s *%s = %s;", pointee(item->type), name, address);
}

/* The copy of a `mut` parameter may be made in the parameter itself. */
static void print_copy(Emitter *emitter, const IrValue *copy, const IrValue *original)
{
    const IrBuffer *buffer = buffer_of(emitter, copy);
    const char *from = emit_value(emitter, original);
    const char *to = make(emitter, copy, sizes_of(emitter, original));
    if (!buffer->is_output || from != emitter->unit->library->outputs[buffer->result]) {
        if (has_elements(original))
            copy_value(emitter, to, from, copy);
    } else if (buffer->rivals.count) {
        copy_unless_same(emitter, to, original);
    }
}

static void print_fill(Emitter *emitter, const IrOp *op)
{
    const IrValue *list = op->results.items[0];
    make(emitter, list, one_size(emitter, list->type, emit_value(emitter, op->operands.items[0])));
    const char *index = emit_fresh_name(emitter, NULL);
    emit_line(emitter, "for (int64_t %s = 0; %s < %s; %s++) {", index, index, sizes_of(emitter, list)[0],
              index);
    emitter->depth++;
    write_item(emitter, list, index, op->operands.items[1]);
    emitter->depth--;
    emit_line(emitter, "}");
}

static void print_list_write(Emitter *emitter, const IrOp *op)
{
    const IrValue *list = op->operands.items[0];
    const IrValue *last = VECTOR_LAST(&op->operands);
    const char **sizes = sizes_of(emitter, list);
    if (op->code == IR_LIST_TAKE) {
        const IrValue *item = op->results.items[1];
        read_item(emitter, op, item);
        if (ir_type_is_counted(item->type))
            print_copy(emitter, item, item);
    } else if (op->code == IR_LIST_SET) {
        write_item(emitter, list, emit_value(emitter, op->operands.items[1]), last);
    } else {
        if (op->code == IR_LIST_APPEND)
            write_item(emitter, list, sizes[0], last);
        sizes =
            one_size(emitter, list->type,
                     arena_format(emitter->arena, "%s %c 1", sizes[0], op->code == IR_LIST_POP ? '-' : '+'));
    }
    spell(emitter, op->results.items[0], emit_value(emitter, list), sizes);
}

static void print_argsort(Emitter *emitter, const IrValue *order, const IrValue *tensor)
{
    Arena *arena = emitter->arena;
    const char *positions = make(emitter, order, sizes_of(emitter, tensor));
    const char *width = axis_size(emitter, tensor, tensor->type->rank - 1);
    const char *sort = export_support(
        emitter->unit, arena_format(arena, "argsort_%s", ir_element_name(tensor->type->element)));
    const char *row = emit_fresh_name(emitter, "row");
    emit_line(emitter, "for (int64_t %s = 0; %s < %s; %s += %s)", row, row, count_of(emitter, tensor), row,
              width);
    emit_line(emitter, "    %s(%s + %s, %s + %s, %s);", sort, positions, row, emit_elements(emitter, tensor),
              row, width);
}

/* The calls that `export_accept` lets through. */
static void print_runtime(Emitter *emitter, const IrOp *op)
{
    const IrValue *source = op->operands.items[0];
    const IrValue *result = op->results.items[0];
    if (ir_viewed_by(result)) {
        print_reshape(emitter, op);
    } else if (!result->type->item) {
        print_argsort(emitter, result, source);
    } else if (!source->type->item) {
        export_copy(emitter,
                    make(emitter, result, one_size(emitter, result->type, axis_size(emitter, source, 0))),
                    source);
    } else {
        bool is_slice = op->operands.count > 1;
        const char *start = is_slice ? emit_value(emitter, op->operands.items[1]) : "1";
        const char *end =
            is_slice ? emit_value(emitter, op->operands.items[2]) : sizes_of(emitter, source)[0];
        const char *items =
            make(emitter, result,
                 one_size(emitter, result->type, arena_format(emitter->arena, "%s - %s", end, start)));
        copy_elements(emitter, items, item_address(emitter, source, start), count_of(emitter, result),
                      pointee(result->type));
    }
}

static bool print_made(Emitter *emitter, const IrOp *op)
{
    const IrValue *result = op->results.items[0];
    switch (op->code) {
    case IR_ALLOCATE: make(emitter, result, sizes_from(emitter, result->type, op->operands)); break;
    case IR_LIST_NEW: make(emitter, result, new_sizes(emitter, result->type)); break;
    case IR_PACK:
        make(emitter, result, NULL);
        for (size_t i = 0; i < op->operands.count; i++)
            emit_line(emitter, "%s[%zu] = %s;", emit_value(emitter, result), i,
                      emit_value(emitter, op->operands.items[i]));
        break;
    case IR_SHARE: print_copy(emitter, result, op->operands.items[0]); break;
    case IR_RESHAPE: print_reshape(emitter, op); break;
    case IR_LIST_FILL: print_fill(emitter, op); break;
    case IR_LIST_TAKE:
    case IR_LIST_SET:
    case IR_LIST_APPEND:
    case IR_LIST_POP: print_list_write(emitter, op); break;
    default: return false;
    }
    return true;
}

bool export_memory_op(Emitter *emitter, const IrOp *op)
{
    if (!op->results.count)
        return false;
    const IrValue *result = op->results.items[0];
    IrValue *const *operands = op->operands.items;
    if (op->code == IR_DATA)
        export_data(emitter, op);
    else if (op->code == IR_UNDEFINED)
        make(emitter, result, new_sizes(emitter, result->type));
    else if (op->code == IR_DIM)
        emit_define(emitter, result, axis_size(emitter, operands[0], (int)op->attributes.integer));
    else if (op->code == IR_LIST_LENGTH)
        emit_define(emitter, result, sizes_of(emitter, operands[0])[0]);
    else if (op->code == IR_LIST_GET)
        read_item(emitter, op, result);
    else if (op->code == IR_RUNTIME)
        print_runtime(emitter, op);
    else
        return print_made(emitter, op);
    return true;
}

void export_join(Emitter *emitter, const IrOp *op, size_t result, Buffer arms[2])
{
    const IrValue *joined = op->results.items[result];
    const IrValue *yields[] = {op->regions[0]->yields.items[result], op->regions[1]->yields.items[result]};
    bool moves = buffer_of(emitter, yields[0]) != buffer_of(emitter, joined);
    const char **sizes = new_sizes(emitter, joined->type);
    for (int i = 0; i < ir_size_count(joined->type); i++)
        sizes[i] = size_variable(emitter, joined->type, NULL);
    const char *pointer =
        moves ? make(emitter, joined, sizes) : spell(emitter, joined, emit_value(emitter, yields[0]), sizes);
    Emitter inner = *emitter;
    inner.depth++;
    for (int arm = 0; arm < 2; arm++) {
        inner.out = &arms[arm];
        if (moves)
            export_copy(&inner, pointer, yields[arm]);
        for (int i = 0; i < ir_size_count(joined->type); i++)
            emit_line(&inner, "%s = %s;", sizes[i], sizes_of(emitter, yields[arm])[i]);
    }
}

void export_carry(Emitter *emitter, const IrValue *carried, const IrValue *initial)
{
    const char **sizes = new_sizes(emitter, carried->type);
    for (int i = 0; i < ir_size_count(carried->type); i++)
        sizes[i] = size_variable(emitter, carried->type, sizes_of(emitter, initial)[i]);
    spell(emitter, carried, emit_value(emitter, initial), sizes);
}

/* All change at once, so whatever one takes from another is put aside first. */
void export_carry_on(Emitter *emitter, const IrRegion *body)
{
    const IrExport *exported = emitter->unit->library->exported;
    size_t count = body->yields.count;
    Spelling *next = ARENA_ARRAY(emitter->arena, Spelling, count);
    Map changing = {0};
    for (size_t i = 1; i < count; i++)
        for (int j = 0; j < ir_size_count(body->parameters.items[i]->type); j++)
            map_put_text(emitter->arena, &changing, sizes_of(emitter, body->parameters.items[i])[j], "");
    for (size_t i = 1; i < count; i++) {
        const IrValue *yield = body->yields.items[i];
        const IrValue *carried = body->parameters.items[i];
        if (yield->type->kind == IR_TYPE_SCALAR)
            continue;
        next[i] = (Spelling){.text = emit_value(emitter, yield), .sizes = new_sizes(emitter, yield->type)};
        const IrBuffer *spare = map_get_pointer(&exported->spares, carried);
        if (spare)
            export_copy(emitter, next[i].text = open_buffer(emitter, yield, spare), yield);
        for (int j = 0; j < ir_size_count(yield->type); j++) {
            const char *size = sizes_of(emitter, yield)[j];
            bool is_another = size != sizes_of(emitter, carried)[j] && map_get_text(&changing, size);
            next[i].sizes[j] = is_another ? size_variable(emitter, yield->type, size) : size;
        }
    }
    for (size_t i = 1; i < count; i++) {
        const IrValue *yield = body->yields.items[i];
        const IrValue *carried = body->parameters.items[i];
        if (!next[i].text)
            continue;
        for (int j = 0; j < ir_size_count(carried->type); j++)
            if (next[i].sizes[j] != sizes_of(emitter, carried)[j])
                emit_line(emitter, "%s = %s;", sizes_of(emitter, carried)[j], next[i].sizes[j]);
        if (buffer_of(emitter, yield) != buffer_of(emitter, carried) && has_elements(yield))
            copy_value(emitter, emit_value(emitter, carried), next[i].text, carried);
    }
}
