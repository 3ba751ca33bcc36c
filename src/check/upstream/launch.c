#include "check/upstream/launch.h"

#include <math.h>
#include <string.h>

#include "check/calls/call.h"
#include "check/calls/instance.h"
#include "check/calls/signature.h"
#include "check/entry/finish.h"
#include "check/model/walk.h"
#include "check/names/annotations.h"
#include "check/names/scope.h"

enum { SUM_RUN = 256 };

typedef struct Kernel {
    Declaration *declaration;
    const Function *function;
    bool has_run;
} Kernel;

typedef struct LaunchBuffer {
    const Variable *parameter; /* the first that names it */
    bool is_written, is_read;
    Expression *variable;
} LaunchBuffer;

typedef struct Launcher {
    Checker *checker;
    const DeviceSection *section;
    VECTOR(Kernel) kernels;
    VECTOR(LaunchBuffer *) buffers;
} Launcher;

static bool is_launch_index(const Launcher *launcher, const Variable *parameter)
{
    return parameter->type == launcher->checker->common.widths[TREE_U32];
}

/* -1 unless it is a real number, or a tensor of fixed shape. */
static int64_t element_count(const Type *type)
{
    int64_t count = type_is_scalar(type_element(type)) && !type_is_complex(type) ? 1 : -1;
    for (size_t axis = 0; type->kind == TYPE_TENSOR && axis < type->rank; axis++) {
        int64_t size = 0;
        if (!type->sizes[axis] || !size_is_constant(type->sizes[axis], &size) ||
            __builtin_mul_overflow(count, size, &count))
            return -1;
    }
    return count;
}

static LaunchBuffer *buffer_of(Launcher *launcher, const Variable *parameter)
{
    for (size_t i = 0; i < launcher->buffers.count; i++) {
        const Variable *other = launcher->buffers.items[i]->parameter;
        if (other->type == parameter->type && !strcmp(other->name, parameter->name))
            return launcher->buffers.items[i];
    }
    LaunchBuffer *buffer = ARENA_NEW(launcher->checker->arena, LaunchBuffer);
    buffer->parameter = parameter;
    VECTOR_PUSH(launcher->checker->arena, &launcher->buffers, buffer);
    return buffer;
}

static void add_kernel(Launcher *launcher, Declaration *declaration)
{
    Checker *checker = launcher->checker;
    const Function *function =
        declaration->is_template ? NULL : &instance_only(checker, declaration)->function;
    bool is_fixed = function && !function->size_parameters.count && !function->failure;
    for (size_t i = 0; is_fixed && i < function->parameters.count; i++)
        is_fixed = element_count(function->parameters.items[i].variable->type) >= 0;
    if (!is_fixed || (function->result->kind != TYPE_VOID && element_count(function->result) < 0)) {
        if (!checker->program->has_entry)
            report_error(checker, declaration->name.span,
                         MESSAGE(MESSAGE_KERNEL_NOT_FIXED, declaration->name.name->text));
        return;
    }
    VECTOR_PUSH(checker->arena, &launcher->kernels, (Kernel){declaration, function, false});
    for (size_t i = 0; i < function->parameters.count; i++) {
        Parameter parameter = function->parameters.items[i];
        if (is_launch_index(launcher, parameter.variable))
            continue;
        LaunchBuffer *buffer = buffer_of(launcher, parameter.variable);
        *(parameter.is_written ? &buffer->is_written : &buffer->is_read) = true;
    }
}

static void find_kernels(Launcher *launcher)
{
    Checker *checker = launcher->checker;
    const TreeStatements *statements = &checker->root->file->statements;
    for (size_t i = 0; i < statements->count; i++) {
        const TreeStatement *statement = statements->items[i];
        const Entity *entity =
            statement->kind == TREE_FUNCTION ? scope_find(checker, statement->function->name.name) : NULL;
        if (entity && entity->kind == ENTITY_FUNCTION && signature_is_kernel(entity->declaration))
            add_kernel(launcher, entity->declaration);
    }
}

/* The input with the buffer's name and count; failing that, one with its name. */
static const DeviceInput *input_for(const Launcher *launcher, const LaunchBuffer *buffer)
{
    for (size_t i = 0; i < launcher->section->inputs.count; i++)
        if (!strcmp(launcher->section->inputs.items[i].name, buffer->parameter->name))
            return &launcher->section->inputs.items[i];
    return NULL;
}

static bool fits(DeviceNumber number, const Type *element)
{
    if (element->kind == TYPE_FLOAT)
        return element->bits == 64 || !isfinite(number.real) ||
               fabs(number.real) <
                   (element->bits == 16 && element->form != FORM_BRAIN ? 65520 : 0x1.ffffffp127);
    int bits = element->kind == TYPE_BOOL ? 1 : element->bits - element->is_signed;
    int64_t most = bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
    return number.is_integer && number.integer <= most &&
           number.integer >= (element->is_signed ? -most - 1 : 0);
}

static void check_input(Launcher *launcher, const DeviceInput *input, const Variable *parameter)
{
    Checker *checker = launcher->checker;
    int64_t count = element_count(parameter->type);
    if (count != (int64_t)input->numbers.count) {
        report_error(checker, input->span,
                     MESSAGE(MESSAGE_INPUT_COUNT, input->name,
                             spell_number(checker, (int64_t)input->numbers.count),
                             spell_type(checker, parameter->type), spell_number(checker, count)));
        report_label(checker, parameter->span, MESSAGE(MESSAGE_INPUT_PARAMETER));
        return;
    }
    for (size_t i = 0; i < input->numbers.count; i++) {
        if (!fits(input->numbers.items[i], type_element(parameter->type))) {
            report_error(checker, input->numbers.items[i].span,
                         MESSAGE(MESSAGE_INPUT_ELEMENT, input->name,
                                 spell_type(checker, type_element(parameter->type))));
            return;
        }
    }
}

/* With an entry the program makes its own values, so the inputs need only agree with the kernels. */
static void check_inputs(Launcher *launcher)
{
    Checker *checker = launcher->checker;
    bool is_run = !checker->program->has_entry;
    Map used = {0};
    for (size_t i = 0; i < launcher->buffers.count; i++) {
        const LaunchBuffer *buffer = launcher->buffers.items[i];
        const DeviceInput *input = input_for(launcher, buffer);
        if (input) {
            map_put_pointer(checker->arena, &used, input, input);
            check_input(launcher, input, buffer->parameter);
        } else if (is_run && !buffer->is_written) {
            report_error(checker, buffer->parameter->span,
                         MESSAGE(MESSAGE_INPUT_MISSING, buffer->parameter->name,
                                 spell_number(checker, element_count(buffer->parameter->type))));
        }
    }
    for (size_t i = 0; is_run && i < launcher->section->inputs.count; i++) {
        const DeviceInput *input = &launcher->section->inputs.items[i];
        if (!map_get_pointer(&used, input))
            report_error(checker, input->span, MESSAGE(MESSAGE_INPUT_UNUSED, input->name));
    }
}

static bool constant_of(const Expression *expression, int64_t *value)
{
    if (expression && expression->kind == EXPRESSION_VARIABLE && !expression->variable->is_mutable)
        expression = slot_of(expression->variable)->known;
    if (expression && expression->kind == EXPRESSION_SIZE)
        return size_is_constant(expression->size, value);
    if (expression && expression->kind == EXPRESSION_INTEGER)
        *value = expression->integer;
    return expression && expression->kind == EXPRESSION_INTEGER;
}

typedef struct LoopSearch {
    int64_t steps;
    bool is_found;
} LoopSearch;

static void visit_loop(void *context, const Statement *statement)
{
    LoopSearch *search = context;
    int64_t start = 0;
    int64_t end = 0;
    int64_t turns = 0;
    search->is_found |= statement->kind == STATEMENT_FOR && constant_of(statement->value, &start) &&
                        constant_of(statement->end, &end) && !__builtin_sub_overflow(end, start, &turns) &&
                        turns == search->steps;
}

static void check_steps(Checker *checker, const DeviceSection *section)
{
    LoopSearch search = {section->steps, false};
    for (size_t i = 0; i < checker->program->functions.count; i++) {
        Function *function = checker->program->functions.items[i];
        if (span_is_user(function->span))
            walk_block(&(Walker){&search, visit_loop, NULL}, &function->body);
    }
    if (!search.is_found)
        report_error(checker, section->steps_span,
                     MESSAGE(MESSAGE_STEPS_DIFFER, spell_number(checker, section->steps)));
}

/* `input` gives the elements; without it they are all 1. */
static Expression *build_numbers(Checker *checker, const Type *type, const DeviceInput *input, Span span)
{
    const Type *element = type_element(type);
    size_t count = (size_t)element_count(type);
    Expression **items = ARENA_ARRAY(checker->arena, Expression *, count + 1);
    for (size_t i = 0; i < count; i++) {
        items[i] = build_node(checker, element->kind == TYPE_FLOAT ? EXPRESSION_FLOAT : EXPRESSION_INTEGER,
                              element, span, NULL, 0);
        items[i]->integer = input ? input->numbers.items[i].integer : 1;
        items[i]->real = input ? input->numbers.items[i].real : 1;
    }
    return type == element ? items[0] : build_node(checker, EXPRESSION_TENSOR, type, span, items, count);
}

static void emit_evaluate(Checker *checker, Block *block, Expression *value)
{
    emit_statement(checker, block, STATEMENT_EVALUATE, value->span, value);
}

static void emit_result(Checker *checker, const char *name, Expression *value)
{
    emit_evaluate(checker, checker->frame->block,
                  call_prelude(checker,
                               value->type->kind == TYPE_TENSOR ? "print_buffer" : "print_scalar_buffer",
                               NULL, value->span, OPERANDS(build_text(checker, name, value->span), value)));
}

/* The longest tensor that the kernel sums in runs, or -1. */
static void visit_sum(void *context, const Expression *expression)
{
    int64_t *longest = context;
    if (expression->kind == EXPRESSION_CALL && !span_is_user(expression->call.function->span) &&
        !strcmp(expression->call.function->name, "block_sum")) {
        int64_t count = element_count(expression->operands.items[0]->type);
        *longest = count > *longest ? count : *longest;
    }
}

/* Once for each run that it sums, or else for each row of the first tensor that it writes. */
static int64_t count_launches(const Function *function)
{
    int64_t count = -1;
    walk_block(&(Walker){&count, NULL, visit_sum}, &function->body);
    if (count >= 0)
        return (count + SUM_RUN - 1) / SUM_RUN;
    for (size_t i = 0; i < function->parameters.count; i++) {
        const Type *type = function->parameters.items[i].variable->type;
        if (function->parameters.items[i].is_written && type->rank &&
            size_is_constant(type->sizes[0], &count))
            return count;
    }
    return 1;
}

static void emit_gradients(Checker *checker, const Kernel *kernel, const char *backward, Call call)
{
    const Function *function = kernel->function;
    VECTOR_PUSH(checker->arena, &call.values, build_void(checker, call.span));
    VECTOR_PUSH(checker->arena, &call.values, build_numbers(checker, function->result, NULL, call.span));
    Expression *gradients = prefix_hold(
        checker, checker->frame->block,
        call_declaration(checker, scope_find(checker, name_of(checker, backward))->declaration, &call));
    for (size_t i = 0; !is_error(gradients) && i < function->parameters.count; i++)
        emit_result(checker,
                    arena_format(checker->arena, "grad_%s", function->parameters.items[i].variable->name),
                    build_member(checker, gradients, i, call.span));
}

static void emit_kernel_run(Launcher *launcher, const Kernel *kernel)
{
    Checker *checker = launcher->checker;
    const Function *function = kernel->function;
    Block *block = checker->frame->block;
    Call call = {.span = kernel->declaration->name.span};
    Statement *loop = NULL;
    for (size_t i = 0; i < function->parameters.count; i++) {
        const Variable *parameter = function->parameters.items[i].variable;
        Expression *argument = build_zero(checker, parameter->type, call.span);
        if (!is_launch_index(launcher, parameter)) {
            argument = buffer_of(launcher, parameter)->variable;
        } else if (function->result->kind == TYPE_VOID) {
            if (!loop) {
                loop = emit_statement(checker, block, STATEMENT_FOR, call.span,
                                      build_integer(checker, 0, call.span));
                loop->end = build_integer(checker, count_launches(function), call.span);
                loop->variable =
                    &build_slot(checker, SLOT_CONST, "id", checker->common.integer, call.span)->variable;
            }
            argument = call_prelude(checker, "launch_index", NULL, call.span,
                                    OPERANDS(build_variable(checker, slot_of(loop->variable), call.span)));
        }
        VECTOR_PUSH(checker->arena, &call.values, argument);
    }
    Expression *result = call_declaration(checker, kernel->declaration, &call);
    if (function->result->kind == TYPE_VOID) {
        emit_evaluate(checker, loop ? &loop->body : block, result);
        return;
    }
    const char *backward = NULL;
    const TreeAnnotations *annotations = &kernel->declaration->function->annotations;
    for (size_t i = 0; !backward && i < annotations->count; i++)
        if (annotations->items[i].kind == ANNOTATION_RADIX)
            backward = annotation_text(&annotations->items[i], "backward");
    emit_result(checker, backward ? "loss" : function->name, result);
    if (backward)
        emit_gradients(checker, kernel, backward, call);
}

static bool feeds(Launcher *launcher, const Function *producer, const Function *consumer)
{
    for (size_t i = 0; i < producer->parameters.count; i++)
        for (size_t j = 0; producer->parameters.items[i].is_written && j < consumer->parameters.count; j++)
            if (!consumer->parameters.items[j].is_written &&
                !is_launch_index(launcher, consumer->parameters.items[j].variable) &&
                buffer_of(launcher, producer->parameters.items[i].variable) ==
                    buffer_of(launcher, consumer->parameters.items[j].variable))
                return true;
    return false;
}

/* The first that has not run and waits for no other; NULL after reporting a cycle. */
static Kernel *next_kernel(Launcher *launcher)
{
    Kernel *waiting = NULL;
    for (size_t i = 0; i < launcher->kernels.count; i++) {
        Kernel *kernel = &launcher->kernels.items[i];
        bool is_ready = !kernel->has_run;
        for (size_t j = 0; is_ready && j < launcher->kernels.count; j++)
            is_ready = launcher->kernels.items[j].has_run ||
                       !feeds(launcher, launcher->kernels.items[j].function, kernel->function);
        if (is_ready)
            return kernel;
        waiting = waiting || kernel->has_run ? waiting : kernel;
    }
    if (waiting)
        report_error(launcher->checker, waiting->declaration->name.span,
                     MESSAGE(MESSAGE_KERNEL_CYCLE, waiting->function->name));
    return NULL;
}

static void build_entry(Launcher *launcher)
{
    Checker *checker = launcher->checker;
    for (size_t i = 0; i < launcher->buffers.count; i++) {
        LaunchBuffer *buffer = launcher->buffers.items[i];
        const Variable *parameter = buffer->parameter;
        const DeviceInput *input = input_for(launcher, buffer);
        Slot *slot = build_slot(checker, SLOT_VAR, parameter->name, parameter->type, parameter->span);
        slot->facts.assigned = ASSIGNED_ALWAYS;
        emit_declare(checker, checker->frame->block, &slot->variable,
                     input ? build_numbers(checker, parameter->type, input, parameter->span)
                           : build_zero(checker, parameter->type, parameter->span));
        buffer->variable = build_variable(checker, slot, parameter->span);
    }
    for (Kernel *kernel = NULL; (kernel = next_kernel(launcher)); kernel->has_run = true)
        emit_kernel_run(launcher, kernel);
    for (size_t i = 0; i < launcher->buffers.count; i++) {
        const LaunchBuffer *buffer = launcher->buffers.items[i];
        if (buffer->is_written && !buffer->is_read)
            emit_result(checker, buffer->parameter->name, buffer->variable);
    }
}

void launch_check(Checker *checker, const DeviceSection *section)
{
    Launcher launcher = {checker, section, {0}, {0}};
    Frame frame;
    finish_late_writes(checker);
    frame_enter_body(checker, &frame, checker->root, &checker->root->space,
                     instance_of(checker->program->entry));
    find_kernels(&launcher);
    if (!checker->diagnostics->errors.count)
        check_inputs(&launcher);
    if (section->steps_span.source)
        check_steps(checker, section);
    if (!checker->program->has_entry && !checker->diagnostics->errors.count)
        build_entry(&launcher);
    frame_leave(checker);
}
