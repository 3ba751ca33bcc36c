/* The second half of fusion: the ops that need a kernel are grouped with the ones that they read.
 *
 * A group is one of three kinds: pointwise ops that share one loop; a matmul with such ops as its
 * epilogue, which may end in an update; or passes over one row, whose members agree on their leading indices.
 * It runs where its last member stood, so it stays open only until something outside it reads one of its
 * results. */
#include "passes/fuse/fuse.h"

#include "passes/fuse/access.h"
#include "passes/fuse/placement.h"
#include "passes/fuse/reads.h"
#include "passes/fuse/rematerialize.h"
#include "passes/fuse/requires.h"

enum {
    MOST_MEMBERS = 24,
    LARGE_OPERANDS = 1 << 17,  /* elements that are worth freeing early */
    FEWEST_ROWS = 8,           /* with fewer, rows would leave threads idle… */
    UNTHREADED_WORK = 1 << 15, /* …unless there is too little work to share anyway */
};

enum { CLOSED = 0 }; /* in place of the number of a block */

/* What a set of members allows. */
typedef struct Form {
    int products;
    bool is_one_loop;   /* but for its products, all are pointwise, and read each other in place */
    bool changes_shape; /* some do so through a reshape */
    int shared_axes;
    int loop_rank; /* the most axes that a member runs over */
    size_t size;
} Form;

typedef struct Group {
    struct Group *merged_into;
    Form form;
    size_t position; /* of its last member */
    size_t block;    /* in which it may still take members, or CLOSED */
    uint32_t number;
    VECTOR(IrOp *) members;
} Group;

typedef struct ValueUse {
    Group *group;                   /* that computes it */
    Reads reads;                    /* of its op */
    size_t position, last_position; /* of its op, and of its last reader */
    bool is_taken_whole, is_read_outside;
} ValueUse;

typedef struct Fuser {
    Arena *arena;
    bool merge, is_for_device;
    ValueUse *values;
    size_t position, last_product;
    /* The number of the present block: a run of ops that a kernel may move across. One ends at the edge of a
     * region, at a call, at a write in place, and where a waiting `require` must have run. */
    size_t block;
    size_t checking_block; /* the last block in which a group took a `require` */
    VECTOR(Group *) groups;
} Fuser;

static Group *group_of(const Fuser *fuser, const IrValue *value)
{
    Group *group = fuser->values[value->id].group;
    while (group && group->merged_into)
        group = group->merged_into;
    return group;
}

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

static Form form_of(const IrOp *op)
{
    int rank = op->results.items[0]->type->rank;
    Form form = {.shared_axes = rank, .loop_rank = rank, .size = 1};
    if (ir_is_product(op->code)) {
        form.products = 1;
        form.is_one_loop = true;
    } else if (ir_op_has(op, IR_TRAIT_REDUCES)) {
        form.shared_axes = access_shared_axes(op, 0);
        form.loop_rank = op->operands.items[0]->type->rank;
        form.is_one_loop = access_is_pointwise(op);
    } else {
        form.is_one_loop = access_is_pointwise(op);
        form.shared_axes = form.is_one_loop ? rank : 0;
    }
    return form;
}

static bool runs_as_one_loop(Form form)
{
    return form.is_one_loop && (form.products == 1 || (!form.products && !form.changes_shape));
}

static int row_depth(Form form)
{
    return smaller(form.shared_axes, form.loop_rank - 1);
}

static bool has_enough_rows(const IrValue *member, const IrValue *input, int depth)
{
    IrType leading = *member->type;
    leading.rank = depth;
    int64_t rows = ir_type_count(&leading);
    int64_t work = ir_type_count(input->type);
    return rows == IR_DYNAMIC || rows >= FEWEST_ROWS ||
           (rows > 1 && work != IR_DYNAMIC && work < UNTHREADED_WORK);
}

/* A product that waited for its epilogue, while other products ran, would keep its operands in memory. That
 * is a bad trade where they are much larger than its result, as in the gradient of a layer's weights. */
static bool should_not_wait(const Fuser *fuser, const Group *group)
{
    for (size_t i = 0; group->position < fuser->last_product && i < group->members.count; i++) {
        const IrOp *op = group->members.items[i];
        if (!ir_is_product(op->code))
            continue;
        int64_t operands =
            ir_type_count(op->operands.items[0]->type) + ir_type_count(op->operands.items[1]->type);
        return operands >= LARGE_OPERANDS && operands > 4 * ir_type_count(op->results.items[0]->type);
    }
    return false;
}

static void absorb(Fuser *fuser, Group *group, Group *producer)
{
    producer->merged_into = group;
    for (size_t i = 0; i < producer->members.count; i++)
        VECTOR_PUSH(fuser->arena, &group->members, producer->members.items[i]);
}

static bool reads_memory_of(const Fuser *fuser, const Group *group, const IrValue *tensor)
{
    for (size_t i = 0; i < group->members.count; i++) {
        Reads reads = fuser->values[group->members.items[i]->results.items[0]->id].reads;
        for (size_t j = 0; j < reads.count; j++)
            if (access_unreshaped(reads.items[j].tensor) == access_unreshaped(tensor))
                return true;
    }
    return false;
}

/* As in `a[i‥n, j‥n] ← a[i‥n, j‥n] - x · y`, the step of a blocked factorisation: the product goes straight
 * to its place, unless it reads the tensor that it would write. */
static bool try_to_merge_update(Fuser *fuser, const IrOp *update, Group *producer)
{
    const ValueUse *use = &fuser->values[update->results.items[0]->id];
    Form form = producer->form;
    if (fuser->is_for_device || use->group->form.size > 1 || !form.products || form.changes_shape ||
        ir_type_is_small(update->operands.items[1]->type) ||
        reads_memory_of(fuser, producer, update->operands.items[0]))
        return false;
    for (size_t i = 0; i < use->reads.count; i++)
        if (group_of(fuser, use->reads.items[i].tensor) == producer &&
            use->reads.items[i].alignment != ALIGNED_INDEX)
            return false;
    use->group->form = form;
    use->group->form.size++;
    absorb(fuser, use->group, producer);
    return true;
}

/* Merges `producer` into the group of `op`, if the two can be one kernel. */
static bool try_to_merge(Fuser *fuser, const IrOp *op, Group *producer)
{
    if (access_is_update(op))
        return try_to_merge_update(fuser, op, producer);
    const IrValue *result = op->results.items[0];
    Group *group = group_of(fuser, result);
    Form form = group->form;
    Form other = producer->form;
    form.products += other.products;
    form.is_one_loop &= other.is_one_loop && !ir_is_product(op->code);
    form.changes_shape |= other.changes_shape;
    form.shared_axes = smaller(form.shared_axes, other.shared_axes);
    form.loop_rank = form.loop_rank > other.loop_rank ? form.loop_rank : other.loop_rank;
    form.size += other.size;
    Reads reads = fuser->values[result->id].reads;
    for (size_t i = 0; i < reads.count; i++) {
        Read read = reads.items[i];
        if (group_of(fuser, read.tensor) != producer)
            continue;
        form.is_one_loop &= read.alignment != ALIGNED_NOT;
        form.changes_shape |= read.alignment == ALIGNED_FLAT;
        form.shared_axes = smaller(form.shared_axes, read.shared_axes);
    }
    const IrValue *input = ir_op_has(op, IR_TRAIT_REDUCES) ? op->operands.items[0] : result;
    bool runs_by_rows =
        !form.products && row_depth(form) > 0 && has_enough_rows(result, input, row_depth(form));
    if (form.size > MOST_MEMBERS || should_not_wait(fuser, producer) ||
        !(runs_as_one_loop(form) || runs_by_rows))
        return false;
    group->form = form;
    absorb(fuser, group, producer);
    return true;
}

static Group *latest_open_producer(const Fuser *fuser, Reads reads, const Group *reader)
{
    Group *latest = NULL;
    for (size_t i = 0; i < reads.count; i++) {
        Group *group = group_of(fuser, reads.items[i].tensor);
        if (group && group != reader && group->block == fuser->block &&
            (!latest || group->position > latest->position))
            latest = group;
    }
    return latest;
}

static void note_outside_read(Fuser *fuser, Read read)
{
    ValueUse *use = &fuser->values[read.tensor->id];
    use->is_read_outside = true;
    use->is_taken_whole |= read.is_whole;
    use->last_position = fuser->position;
    if (use->group)
        group_of(fuser, read.tensor)->block = CLOSED;
}

static void group_op(Fuser *fuser, IrOp *op)
{
    Reads reads = reads_of(fuser->arena, op);
    Group *group = NULL;
    if (op->fusion.stored) {
        group = ARENA_NEW(fuser->arena, Group);
        *group = (Group){.form = form_of(op),
                         .position = fuser->position,
                         .block = op->fusion.inlined ? CLOSED : fuser->block};
        VECTOR_PUSH(fuser->arena, &group->members, op);
        VECTOR_PUSH(fuser->arena, &fuser->groups, group);
        ValueUse *use = &fuser->values[op->results.items[0]->id];
        *use = (ValueUse){.group = group,
                          .reads = reads,
                          .position = fuser->position,
                          .is_read_outside = !op->results.items[0]->type->rank};
        for (Group *producer; fuser->merge && (producer = latest_open_producer(fuser, reads, group));)
            if (!try_to_merge(fuser, op, producer))
                producer->block = CLOSED;
    }
    for (size_t i = 0; i < reads.count; i++)
        if (!group || group_of(fuser, reads.items[i].tensor) != group)
            note_outside_read(fuser, reads.items[i]);
}

static void group_region(Fuser *fuser, const IrRegion *region)
{
    fuser->block++;
    IR_EACH_OP (op, region) {
        fuser->position++;
        if (fuser->checking_block == fuser->block && !requires_may_pass(op))
            fuser->block++;
        if (op->code == IR_REQUIRE)
            fuser->checking_block = fuser->block;
        if (op->fusion.stored || !op->fusion.inlined)
            group_op(fuser, op);
        if (ir_is_product(op->code))
            fuser->last_product = fuser->position;
        for (int i = 0; i < 2 && op->regions[i]; i++)
            group_region(fuser, op->regions[i]);
        /* A kernel that moved past a write in place would keep the old tensor, and force a copy. */
        if (op->code == IR_CALL || ir_op_has(op, IR_TRAIT_WRITES))
            fuser->block++;
    }
    fuser->position++;
    for (size_t i = 0; i < region->yields.count; i++)
        if (region->yields.items[i]->type->rank)
            note_outside_read(fuser, (Read){.tensor = region->yields.items[i], .is_whole = true});
    fuser->block++;
}

/* Reads happen where the group runs, which may be later than where the member stood. */
static void delay_reads(Fuser *fuser, const Group *group)
{
    for (size_t i = 0; i < group->members.count; i++) {
        Reads reads = fuser->values[group->members.items[i]->results.items[0]->id].reads;
        for (size_t j = 0; j < reads.count; j++) {
            size_t *last = &fuser->values[reads.items[j].tensor->id].last_position;
            *last = *last > group->position ? *last : group->position;
        }
    }
}

/* Does it die in this group, with nothing else likely to hold it, and no member to take its memory yet? */
static bool is_spare(const Fuser *fuser, const Group *group, const IrValue *tensor)
{
    const ValueUse *use = &fuser->values[tensor->id];
    bool is_carried = !tensor->op && tensor->region->parent;
    bool is_mapped = ir_defined_by(tensor, IR_LOOP) && tensor->op->attributes.integer == IR_LOOP_INDEPENDENT;
    if (use->is_taken_whole || use->last_position != group->position || group_of(fuser, tensor) == group ||
        !(use->group || is_carried || is_mapped))
        return false;
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->fusion.reuses == tensor)
            return false;
    return true;
}

/* May `writer` put its result in `tensor`? In one loop, each member must read only where it is written. In
 * rows, so must the writer; earlier passes may read all of the row, and later ones nothing. */
static bool can_overwrite(const Fuser *fuser, const Group *group, const IrOp *writer, const IrValue *tensor)
{
    int depth = writer->fusion.depth;
    size_t position = fuser->values[writer->results.items[0]->id].position;
    for (size_t i = 0; i < group->members.count; i++) {
        const ValueUse *member = &fuser->values[group->members.items[i]->results.items[0]->id];
        for (size_t j = 0; j < member->reads.count; j++) {
            Read read = member->reads.items[j];
            bool is_safe = !depth || member->position == position
                               ? read.alignment == ALIGNED_INDEX
                               : member->position < position && read.shared_axes >= depth;
            if (read.tensor == tensor && !is_safe)
                return false;
        }
    }
    return true;
}

static IrValue *find_reusable(const Fuser *fuser, const Group *group, const IrOp *writer)
{
    const IrValue *result = writer->results.items[0];
    /* An earlier pass's tensor is known to have the same sizes only if they are constants. */
    bool takes_any = writer->fusion.depth && ir_type_count(result->type) != IR_DYNAMIC;
    IrValue *found = NULL;
    for (size_t i = 0; i < group->members.count; i++) {
        const IrOp *member = group->members.items[i];
        Reads reads =
            member == writer || takes_any ? fuser->values[member->results.items[0]->id].reads : (Reads){0};
        for (size_t j = 0; j < reads.count; j++) {
            IrValue *tensor = reads.items[j].tensor;
            /* A carried tensor is the better choice: it then stays in the same memory in every iteration. */
            if (tensor->type == result->type && tensor->region == result->region && (!found || !tensor->op) &&
                is_spare(fuser, group, tensor) && can_overwrite(fuser, group, writer, tensor))
                found = tensor;
        }
    }
    return found;
}

/* A pass in place cannot end with a vector that overlaps the last, so small rows are quicker without. A
 * device's lanes would need a barrier before it. */
static bool suits_row_in_place(const Fuser *fuser, const IrOp *op)
{
    int64_t count = ir_type_count(op->results.items[0]->type);
    return op->fusion.depth && !fuser->is_for_device && !ir_op_has(op, IR_TRAIT_REDUCES) &&
           access_is_pointwise(op) && (count == IR_DYNAMIC || count >= LARGE_OPERANDS);
}

static void record_group(Fuser *fuser, const Group *group)
{
    bool is_one_loop = runs_as_one_loop(group->form);
    for (size_t i = 0; i < group->members.count; i++) {
        IrOp *op = group->members.items[i];
        const IrValue *result = op->results.items[0];
        op->fusion.kernel = group->number;
        op->fusion.depth = is_one_loop || group->form.size == 1 ? 0 : row_depth(group->form);
        op->fusion.stored = fuser->values[result->id].is_read_outside || group->form.size == 1;
        if (fuser->merge && (is_one_loop || suits_row_in_place(fuser, op)) && op->fusion.stored &&
            !access_is_update(op) && !ir_type_is_small(result->type))
            op->fusion.reuses = find_reusable(fuser, group, op);
    }
}

void fuse_module(IrModule *module, bool merge)
{
    for (size_t f = 0; f < module->functions.count; f++) {
        IrFunction *function = module->functions.items[f];
        if (merge)
            rematerialize_function(module, function);
        if (merge && !module->target.has_runtime)
            requires_function(module, function);
        place_function(module, function, merge);
        Fuser fuser = {.arena = module->arena,
                       .merge = merge,
                       .is_for_device = module->target.is_device,
                       .values = ARENA_ARRAY(module->arena, ValueUse, function->value_count)};
        group_region(&fuser, function->body);
        uint32_t kernel_count = 0;
        for (size_t i = 0; i < fuser.groups.count; i++) {
            if (!fuser.groups.items[i]->merged_into) {
                fuser.groups.items[i]->number = ++kernel_count;
                delay_reads(&fuser, fuser.groups.items[i]);
            }
        }
        for (size_t i = 0; i < fuser.groups.count; i++)
            if (fuser.groups.items[i]->number)
                record_group(&fuser, fuser.groups.items[i]);
    }
}
