/* A result is made in the caller's array, and not copied there, wherever no caller could tell.
 *
 * An export promises that its outputs are written only on success, and may be the same arrays as its inputs.
 * So nothing may fail once the result's buffer is first written, and an input that is read from then on is a
 * rival: a test at run time makes the result elsewhere if the two overlap. A function inside the library
 * needs neither, since its caller always gives it new buffers. */
#include "passes/export/lifetimes.h"

/* The C compiler keeps a result this small in registers, which costs less than a test. */
enum { FEWEST_TESTED_BYTES = 129 };

/* The value that has the sizes of an input. */
static IrValue *shaped_input(const Usage *input)
{
    IrValue *parameter = input->values.items[0];
    for (size_t i = 1; ir_size_count(parameter->type) && i < input->values.count; i++)
        if (ir_defined_by(input->values.items[i], IR_RUNTIME))
            return input->values.items[i];
    return parameter;
}

/* Does the buffer start as a copy of the input, which nothing reads again? */
static bool takes_over(const Usage *usage, const Lifetimes *lifetimes, const Usage *input)
{
    const IrOp *share = ir_defined_by(usage->values.items[0], IR_SHARE);
    return share && lifetimes->usage_of[share->operands.items[0]->id] == input &&
           input->period.end == usage->period.start;
}

static bool find_rivals(const IrModule *module, const Lifetimes *lifetimes, const IrPort *output,
                        Usage *usage)
{
    const IrRegion *body = lifetimes->function->body;
    IrValues rivals = {0};
    for (size_t i = 0; i < body->parameters.count; i++) {
        if (!body->parameters.items[i]->type->rank)
            continue;
        const Usage *input = lifetimes->usage_of[body->parameters.items[i]->id];
        bool is_same_array = output->is_input && output->parameter == i;
        if (input->period.end < usage->period.start || (is_same_array && takes_over(usage, lifetimes, input)))
            continue;
        IrValue *shaped = shaped_input(input);
        if (is_same_array || shaped->region != body || input->shaped_at >= usage->period.start)
            return false;
        VECTOR_PUSH(module->arena, &rivals, shaped);
    }
    const IrBound *bytes = usage->buffer.bytes;
    /* The sizes of what an `if` gives are not known before it. */
    const IrValue *first = usage->values.items[0];
    if (rivals.count && ((bytes->kind == IR_BOUND_CONSTANT && bytes->number < FEWEST_TESTED_BYTES) ||
                         (ir_defined_by(first, IR_IF) && ir_size_count(first->type))))
        return false;
    usage->buffer.rivals = rivals;
    return true;
}

/* Is each value in the buffer as large as the last? A placeholder, and so a cast of one, need not be. */
static bool keeps_its_size(const Usage *usage, const IrValue *result)
{
    int64_t count = ir_type_count(result->type);
    for (size_t i = 0; i < usage->values.count; i++) {
        const IrValue *value = usage->values.items[i];
        if (ir_defined_by(value, IR_UNDEFINED) ||
            (ir_type_count(value->type) == IR_DYNAMIC) != (count == IR_DYNAMIC))
            return false;
    }
    return !usage->is_resized;
}

void outputs_place(const IrModule *module, const Lifetimes *lifetimes)
{
    IrValues results = lifetimes->function->body->yields;
    const IrPort *port = module->exported->ports.items;
    bool is_entry = lifetimes->function == module->entry;
    for (size_t i = 0; i < results.count; i++) {
        while (is_entry && !(port->is_output && port->result == i))
            port++;
        if (!results.items[i]->type->rank)
            continue;
        Usage *usage = lifetimes->usage_of[results.items[i]->id];
        usage->buffer.result = i;
        usage->buffer.is_output = !is_entry || (lifetimes->last_failure < usage->period.start &&
                                                keeps_its_size(usage, results.items[i]) &&
                                                find_rivals(module, lifetimes, port, usage));
    }
}
