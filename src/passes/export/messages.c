/* An error code has no room for the numbers that a check would have shown. Constants are written into its
 * text, and `?` stands for the rest.
 *
 *     check %ok "index {0} is not below {1}", %i, 6      →      check %ok "index ? is not below 6"
 */
#include "ir/rewrite.h"
#include "passes/export/export.h"

static void append_argument(Buffer *out, const IrValue *value)
{
    const IrOp *text = ir_defined_by(value, IR_TEXT);
    if (text)
        buffer_append(out, text->attributes.text, text->attributes.length);
    else if (value->type->kind == IR_TYPE_TEXT)
        buffer_append_text(out, "a check failed");
    else if (!ir_is_constant(value))
        buffer_append_char(out, '?');
    else if (ir_element_is_float(value->type->element))
        buffer_format(out, "%g", value->real);
    else
        buffer_format(out, value->type->element == IR_U64 ? "%llu" : "%lld", (long long)value->integer);
}

static bool fix_message(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code != IR_CHECK)
        return false;
    IrValues operands = ir_mapped_all(rewriter, op->operands);
    Buffer text = {.arena = rewriter->builder->arena};
    for (const char *at = op->attributes.text; *at; at++) {
        size_t operand = ir_check_hole(op, at);
        if (operand) {
            append_argument(&text, operands.items[operand]);
            at += 2;
        } else {
            buffer_append_char(&text, *at);
        }
    }
    ir_check(rewriter->builder, operands.items[0], buffer_text(&text), IR_NO_VALUES);
    return true;
}

void export_fix_messages(IrModule *module)
{
    for (size_t i = 0; i < module->functions.count; i++)
        ir_rewrite_function(module, module->functions.items[i], fix_message, NULL);
}
