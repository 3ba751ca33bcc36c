/* specialize.c: puts a trace in a kernel, on trial, and keeps it if it is short enough. */
#include "passes/specialize/specialize.h"

#include "ir/kernel.h"
#include "ir/runs.h"
#include "passes/call_graph.h"
#include "passes/cleanup.h"
#include "passes/specialize/tracer.h"

enum {
    /* Ops that a kernel may keep. The C compiler takes about a second for 2,000 of them, which a program
     * waits for. Without vectors the code is for a small memory. */
    LONGEST_IN_PROGRAM = 12000,
    LONGEST_IN_EXPORT = 24000,
    LONGEST_WITHOUT_VECTORS = 4000,
    LONGEST_IN_LANES = 2000,
    FEWEST_ROWS_IN_LANES = 8,
    BUILT_PER_KEPT = 4, /* a trace also builds ops that turn out dead */
    FUEL = 500000,
};

typedef struct Screen {
    bool is_allowed;
    Map often; /* the `specializes` ops that run often */
} Screen;

static void find_frequent(Arena *arena, Screen *screen, const IrRegion *region)
{
    IR_EACH_OP (op, region) {
        if (op->code == IR_SPECIALIZES && region->runs_often)
            map_put_pointer(arena, &screen->often, op, op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            find_frequent(arena, screen, op->regions[i]);
    }
}

static bool screen_op(IrRewriter *rewriter, const IrOp *op)
{
    const Screen *screen = rewriter->context;
    if (op->code != IR_SPECIALIZES || (screen->is_allowed && map_get_pointer(&screen->often, op)))
        return false;
    ir_bind(rewriter, op->results, IR_VALUES(ir_bool(rewriter->builder, false)));
    return true;
}

void specialize_screen(IrModule *module, bool is_allowed)
{
    Screen screen = {.is_allowed = is_allowed};
    ir_mark_runs(module);
    for (size_t i = 0; i < module->functions.count; i++) {
        IrFunction *function = module->functions.items[i];
        if (!ir_holds(function->body, IR_SPECIALIZES))
            continue;
        find_frequent(module->arena, &screen, function->body);
        ir_rewrite_function(module, function, screen_op, &screen);
    }
}

/* Of one function. */
typedef struct Specializer {
    uint32_t value_count; /* of its old body */
    Map batches;          /* the bodies of its maps */
} Specializer;

/* Stores the tensors that the trace yields. Gives the scalars, and then whether the results may be wrong. */
static IrValues finish_trace(Tracer *tracer, const Traced *yields, IrValues results, IrValues buffers)
{
    Arena *arena = tracer->builder->arena;
    VECTOR(IrValue **) elements = {0};
    IrValues scalars = {0};
    for (size_t i = 0; i < results.count; i++) {
        tracer->has_failed |= yields[i].type != results.items[i]->type;
        if (yields[i].type->rank) {
            VECTOR_PUSH(arena, &elements, trace_elements(tracer, yields[i]));
        } else {
            tracer->has_failed |= yields[i].value->region == tracer->varying;
            traced_rely(tracer, yields[i].value, false);
            VECTOR_PUSH(arena, &scalars, yields[i].value);
        }
    }
    if (tracer->has_failed)
        return scalars;
    IrValue *has_nan = directions_store(tracer, buffers, elements.items);
    VECTOR_PUSH(arena, &scalars,
                tracer->reads_zero ? ir_binary(tracer->builder, IR_OR, has_nan, tracer->reads_zero)
                                   : has_nan);
    return scalars;
}

/* The ways to trace, in the order in which they are tried. */
typedef enum Method {
    METHOD_SCALAR,   /* with no vectors, so that `lanes` can run a batch of them side by side */
    METHOD_PRODUCTS, /* with a product for each `scale` */
    METHOD_EXACT,
} Method;

typedef enum Outcome {
    OUTCOME_KEPT,
    OUTCOME_FAILED,
    OUTCOME_HIDES_NAN, /* a product's NaN could change a result without showing in it */
} Outcome;

/* One that is not kept leaves no op behind. */
typedef struct Trial {
    Outcome outcome;
    IrValues results;      /* of the `if` */
    IrValue *may_be_wrong; /* a `bool` of the kernel, or NULL if the results are always right */
} Trial;

static Trial try_kernel(IrRewriter *rewriter, const IrOp *op, Method method)
{
    const Specializer *specializer = rewriter->context;
    IrBuilder *builder = rewriter->builder;
    Tracer *tracer = &(Tracer){rewriter, builder, .is_scalar = method == METHOD_SCALAR,
                               .takes_products = method == METHOD_PRODUCTS};
    const IrTarget *target = &builder->module->target;
    uint32_t longest = tracer->is_scalar       ? LONGEST_IN_LANES
                       : !target->vector_bytes ? LONGEST_WITHOUT_VECTORS
                       : target->has_runtime   ? LONGEST_IN_PROGRAM
                                               : LONGEST_IN_EXPORT;
    tracer->most_values = builder->function->value_count + BUILT_PER_KEPT * longest;
    tracer->fuel = FUEL;
    tracer->outside = ir_region_begin(builder);
    IrValues tensors = {0};
    for (size_t i = 0; i < op->results.count; i++) {
        IrValue *result = op->results.items[i];
        if (result->type->rank)
            VECTOR_PUSH(builder->arena, &tensors,
                        ir_allocate(builder, result->type->element, ir_shape(builder, result)));
    }
    IrRegion *body = tracer->body = ir_kernel_begin(builder, tensors);
    tracer->varying = ir_region_begin(builder);
    ir_region_end(builder, IR_NO_VALUES);
    const Traced *yields = trace_region(tracer, op->regions[0], specializer->value_count);
    IrValues buffers = ir_values_part(body->parameters, 0, tensors.count);
    IrValues scalars = yields ? finish_trace(tracer, yields, op->results, buffers) : IR_NO_VALUES;
    builder->span = op->span;
    if (tracer->is_scalar) { /* a tiny kernel, as `lanes` takes them, has no checks and no flag */
        tracer->has_failed |= scalars.count != 1 || tracer->reads_zero || ir_holds(body, IR_CHECK);
        scalars.count = 0;
    }
    IrValues made = ir_kernel_end(builder, tensors, ir_index(builder, 1), scalars,
                                  tracer->is_scalar ? IR_KERNEL_TINY : IR_KERNEL_FROM_LOOP);
    if (tracer->has_failed || tracer->doubt == DOUBT_HIDDEN || order_kernel(tracer, body) > longest) {
        ir_region_end(builder, IR_NO_VALUES);
        bool hides_nan = !tracer->has_failed && tracer->doubt == DOUBT_HIDDEN;
        return (Trial){.outcome = hides_nan ? OUTCOME_HIDES_NAN : OUTCOME_FAILED};
    }
    ir_region_dissolve(builder);
    builder->module->is_specialized = true;
    IrValues results = {0};
    for (size_t i = 0, tensor = 0, scalar = tensors.count; i < op->results.count; i++)
        VECTOR_PUSH(builder->arena, &results,
                    made.items[op->results.items[i]->type->rank ? tensor++ : scalar++]);
    return (Trial){OUTCOME_KEPT, results, tracer->doubt || tracer->reads_zero ? VECTOR_LAST(&made) : NULL};
}

/* So that both arms of the `if` yield one buffer, and the usual one copies nothing. */
static IrValue *overwritten(IrBuilder *builder, IrValue *tensor, IrValue *source)
{
    IrValue *buffer = ir_kernel_begin(builder, IR_VALUES(tensor))->parameters.items[0];
    IrValue *offset = ir_for_begin(builder, IR_NO_VALUES)->parameters.items[0];
    ir_store(builder, buffer, offset, ir_load(builder, source, offset));
    ir_for_end(builder, ir_index(builder, 0), ir_index(builder, ir_type_count(tensor->type)), IR_NO_VALUES,
               IR_NO_VALUES, &(IrAttributes){.integer = IR_LOOP_SEQUENTIAL});
    return ir_kernel_end(builder, IR_VALUES(tensor), ir_index(builder, 1), IR_NO_VALUES, IR_KERNEL_FROM_LOOP)
        .items[0];
}

/* Where `may_be_wrong` holds, the arm runs after all, with its `scale` ops. */
static IrValues with_fallback(IrRewriter *rewriter, const IrOp *op, IrValues results, IrValue *may_be_wrong)
{
    IrBuilder *builder = rewriter->builder;
    IrValue *condition = ir_unary(builder, IR_UNLIKELY, may_be_wrong);
    IrRegion *again = ir_region_begin(builder);
    IrValues exact = ir_copy_region(rewriter, op->regions[0], IR_NO_VALUES);
    for (size_t i = 0; i < exact.count; i++)
        if (exact.items[i]->type->rank)
            exact.items[i] = overwritten(builder, results.items[i], exact.items[i]);
    ir_region_end(builder, exact);
    IrRegion *kept = ir_region_begin(builder);
    ir_region_end(builder, results);
    return ir_if(builder, condition, again, kept);
}

/* Binds the results of the `if`, or gives false and leaves nothing behind. */
static bool specialize_branch(IrRewriter *rewriter, const IrOp *op)
{
    const Specializer *specializer = rewriter->context;
    for (size_t i = 0; i < op->results.count; i++)
        if (!ir_type_is_numeric(op->results.items[i]->type) ||
            ir_type_count(op->results.items[i]->type) == IR_DYNAMIC)
            return false;
    Trial trial = {.outcome = OUTCOME_FAILED};
    if (map_get_pointer(&specializer->batches, op->regions[0]->parent))
        trial = try_kernel(rewriter, op, METHOD_SCALAR);
    if (trial.outcome != OUTCOME_KEPT)
        trial = try_kernel(rewriter, op, METHOD_PRODUCTS);
    if (trial.outcome == OUTCOME_HIDES_NAN)
        trial = try_kernel(rewriter, op, METHOD_EXACT);
    if (trial.outcome != OUTCOME_KEPT)
        return false;
    ir_bind(rewriter, op->results,
            trial.may_be_wrong ? with_fallback(rewriter, op, trial.results, trial.may_be_wrong)
                               : trial.results);
    return true;
}

static bool specialize_op(IrRewriter *rewriter, const IrOp *op)
{
    if (op->code == IR_SPECIALIZES) {
        ir_bind(rewriter, op->results, IR_VALUES(ir_bool(rewriter->builder, false)));
        return true;
    }
    Specializer *specializer = rewriter->context;
    if (op->code == IR_LOOP && op->attributes.integer & IR_LOOP_INDEPENDENT &&
        rewriter->builder->module->target.vector_bytes &&
        (ir_iterations(op) == IR_DYNAMIC || ir_iterations(op) >= FEWEST_ROWS_IN_LANES))
        map_put_pointer(rewriter->builder->arena, &specializer->batches, op->regions[0], op);
    return op->code == IR_IF && ir_defined_by(op->operands.items[0], IR_SPECIALIZES) &&
           op->regions[0]->runs_often && specialize_branch(rewriter, op);
}

void specialize_module(IrModule *module)
{
    ir_mark_runs(module);
    for (size_t i = 0; i < module->functions.count; i++) {
        IrFunction *function = module->functions.items[i];
        if (!ir_holds(function->body, IR_SPECIALIZES))
            continue;
        ir_rewrite_function(module, function, specialize_op,
                            &(Specializer){.value_count = function->value_count});
        prune_function(module, function);
    }
    CallGraph graph = call_graph_build(module);
    call_graph_drop_unreached(module, &graph);
}
