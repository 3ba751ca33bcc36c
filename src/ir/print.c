#include "ir/print.h"

#include "ir/grid.h"
#include "ir/kernel.h"

static void print_value(Buffer *out, const IrValue *value)
{
    IrElement element = value->type->element;
    if (!ir_is_constant(value))
        buffer_format(out, "%%%s%s%u", value->name ? value->name : "", value->name ? "." : "", value->id);
    else if (element == IR_BOOL)
        buffer_append_text(out, value->integer ? "true" : "false");
    else if (ir_element_is_float(element))
        buffer_format(out, "%.*g:%s", element == IR_F64 ? 17 : 9, value->real, ir_element_name(element));
    else if (element == IR_I64)
        buffer_format(out, "%lld", (long long)value->integer);
    else if (element == IR_U64)
        buffer_format(out, "%llu:u64", (unsigned long long)value->integer);
    else
        buffer_format(out, "%lld:%s", (long long)value->integer, ir_element_name(element));
}

static void print_values(Buffer *out, IrValues values, bool with_types)
{
    for (size_t i = 0; i < values.count; i++) {
        buffer_append_text(out, i ? ", " : "");
        print_value(out, values.items[i]);
        if (with_types) {
            buffer_append_text(out, ": ");
            ir_type_print(out, values.items[i]->type);
        }
    }
}

static void print_quoted(Buffer *out, const char *text, size_t length)
{
    buffer_append_text(out, " \"");
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] < ' ' || text[i] == '"')
            buffer_format(out, "\\x%02x", (unsigned)text[i]);
        else
            buffer_append_char(out, text[i]);
    }
    buffer_append_char(out, '"');
}

static void print_attributes(Buffer *out, const IrOp *op)
{
    static const char *const loop_kinds[] = {"sequential", "parallel", "vector", "unrolled",
                                             "lanes",      "groups",   "grid"};
#define X(name) #name,
    static const char *const places[] = {IR_PLACES(X)};
#undef X
    const IrAttributes *attributes = &op->attributes;
    if (attributes->callee)
        buffer_format(out, " @%s.%u", attributes->callee->name, attributes->callee->id);
    for (size_t i = 0; op->code == IR_SHUFFLE && i < attributes->length; i++)
        buffer_format(out, "%s%d%s", i ? ", " : " [", attributes->text[i],
                      i + 1 < attributes->length ? "" : "]");
    if (attributes->text && op->code != IR_DATA && op->code != IR_SHUFFLE)
        print_quoted(out, attributes->text, attributes->length);
    if (op->code == IR_PERMUTE) {
        for (int axis = 0; axis < op->results.items[0]->type->rank; axis++)
            buffer_format(out, "%s%d", axis ? ", " : " [", attributes->axes[axis]);
        buffer_append_char(out, ']');
    } else if (op->code == IR_FOR) {
        buffer_format(out, " %s", loop_kinds[attributes->integer]);
        if (attributes->step)
            buffer_format(out, " step %d", attributes->step);
        if (attributes->interleave)
            buffer_format(out, " interleave %d", attributes->interleave);
    } else if (op->code == IR_TILED_MATMUL) {
        buffer_append_text(out, attributes->integer & IR_TILED_INNER ? " inner" : " outer");
    } else if (op->code == IR_PLACE) {
        buffer_format(out, " %s", places[attributes->integer]);
    } else if (op->code == IR_LOCAL && attributes->integer == IR_MEMORY_SHARED) {
        buffer_append_text(out, " shared");
    } else if (attributes->integer) {
        buffer_format(out, " <%lld>", (long long)attributes->integer);
    }
}

static void print_region(Buffer *out, const IrRegion *region, int depth);

/* Its functions have values of their own. */
static void print_grid(Buffer *out, const IrGrid *grid, int depth)
{
    if (grid->refusal) {
        buffer_format(out, "  # on the host: %s", grid->refusal);
        return;
    }
    buffer_append_text(out, " on ");
    print_value(out, grid->items);
    buffer_format(out, " %s of %d, with", grid->item_is_group ? "groups" : "lanes, in groups", grid->lanes);
    for (size_t i = 0; i < grid->arguments.count; i++) {
        IrArgument argument = grid->arguments.items[i];
        buffer_append_text(out, i ? ", " : " ");
        if (argument.value)
            print_value(out, argument.value);
        else
            buffer_format(out, "%lld bytes a %s", (long long)argument.scratch_bytes,
                          argument.scratch == IR_MEMORY_SHARED ? "group" : "lane");
    }
    buffer_append_char(out, ' ');
    print_region(out, grid->function->body, depth);
    if (grid->plain) {
        buffer_append_text(out, " or with fewer lanes ");
        print_region(out, grid->plain->body, depth);
    }
}

static void print_op(Buffer *out, const IrOp *op, int depth)
{
    buffer_format(out, "%*s", 2 * depth, "");
    print_values(out, op->results, true);
    buffer_format(out, "%s%s", op->results.count ? " = " : "", ir_op_info(op->code)->name);
    print_attributes(out, op);
    buffer_append_text(out, op->operands.count ? " " : "");
    print_values(out, op->operands, false);
    for (int i = 0; i < 2 && op->regions[i]; i++) {
        buffer_append_text(out, i ? " else " : " ");
        print_region(out, op->regions[i], depth);
    }
    if (op->grid)
        print_grid(out, op->grid, depth);
    if (op->fusion.inlined)
        buffer_append_text(out, "  # inlined");
    if (op->fusion.kernel)
        buffer_format(out, "  # kernel %u", op->fusion.kernel);
    buffer_append_char(out, '\n');
}

static void print_region(Buffer *out, const IrRegion *region, int depth)
{
    if (region->parameters.count) {
        buffer_append_char(out, '(');
        print_values(out, region->parameters, true);
        buffer_append_text(out, ") ");
    }
    buffer_append_text(out, "{\n");
    IR_EACH_OP (op, region)
        print_op(out, op, depth + 1);
    if (region->yields.count) {
        buffer_format(out, "%*syield ", 2 * depth + 2, "");
        print_values(out, region->yields, false);
        buffer_append_char(out, '\n');
    }
    buffer_format(out, "%*s}", 2 * depth, "");
}

static void print_function(Buffer *out, const IrFunction *function)
{
    buffer_format(out, "function @%s.%u ", function->name, function->id);
    if (function->rule)
        buffer_format(out, "rule @%s.%u in %s ", function->rule->name, function->rule->id,
                      function->span.source ? function->span.source->path : "?");
    buffer_append_text(out, function->recompute ? "recompute " : "");
    if (function->body)
        print_region(out, function->body, 0);
    buffer_append_char(out, '\n');
}

void ir_print_module(Buffer *out, const IrModule *module)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        buffer_append_text(out, i ? "\n" : "");
        print_function(out, module->functions.items[i]);
    }
}
