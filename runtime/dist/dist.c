#include "dist/dist.h"

#include "process/console.h"
#include "process/trap.h"
#include "values/memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPI counts in `int`s. */
enum { LARGEST_MESSAGE = 1 << 30 };

typedef enum { ENDING, BARRIER, SUM, BROADCAST, GATHER } Action;

typedef struct {
    int64_t action, element, rank, shape[FABER_MAX_RANK];
} Intention;

typedef struct {
    char text[sizeof(FaberShapeText) + 64];
} Description;

static FaberTransport transport = {.count = 1};

/* How launchers announce the count. Slurm's comes last, since `mpirun` may start its own daemons by `srun`.
 * It is that of the step: SLURM_NTASKS is also set in a batch script, which is one process. */
static const struct {
    const char *variable, *launcher;
} announcements[] = {
    {"OMPI_COMM_WORLD_SIZE", "mpirun"},
    {"MV2_COMM_WORLD_SIZE", "mpirun"},
    {"PMI_SIZE", "mpirun"},
    {"SLURM_STEP_NUM_TASKS", "srun"},
};

static void refuse_if_launched(void)
{
    for (size_t i = 0; i < sizeof announcements / sizeof *announcements; i++) {
        const char *text = getenv(announcements[i].variable);
        if (!text)
            continue;
        long count = strtol(text, NULL, 10);
        const char *launcher = announcements[i].launcher;
        if (count > 1 && transport.leave)
            faber_trap(
                faber_site,
                "%s started %ld processes, but this one is alone: `%s` and `mpicc` must use the same MPI",
                launcher, count, launcher);
        if (count > 1)
            faber_trap(faber_site,
                       "%s started %ld processes, but this one was compiled without MPI: add `--mpi` to the "
                       "faber command",
                       launcher, count);
        return;
    }
}

int64_t faber_dist_count(void)
{
    if (transport.count == 1)
        refuse_if_launched();
    return transport.count;
}

int64_t faber_dist_rank(void)
{
    return faber_dist_count() > 1 ? transport.rank : 0;
}

static Description describe(const Intention *intention)
{
    static const char *const verbs[] = {"has ended", "waits at a barrier", "sums", "broadcasts", "gathers"};
    Description description;
    if (intention->action <= BARRIER)
        snprintf(description.text, sizeof description.text, "%s", verbs[intention->action]);
    else
        snprintf(description.text, sizeof description.text, "%s t%s%s", verbs[intention->action],
                 faber_element_name((FaberElement)intention->element),
                 faber_shape_text((int)intention->rank, intention->shape).text);
    return description;
}

/* Gives false if there is no other rank. */
static bool agree(Action action, const FaberTensor *tensor)
{
    if (faber_dist_count() == 1)
        return false;
    if (faber_counts_are_shared)
        faber_trap(faber_site, "the ranks cannot exchange values inside a parallel map");
    Intention mine = {.action = action};
    if (tensor) {
        mine.element = tensor->element;
        mine.rank = tensor->rank;
        memcpy(mine.shape, tensor->shape, (size_t)tensor->rank * sizeof *mine.shape);
    }
    faber_flush(); /* another rank's failure would lose what is buffered */
    Intention *all = faber_workspace_acquire(transport.count * (int64_t)sizeof mine);
    transport.gather(&mine, all, sizeof mine);
    for (int other = 0; other < transport.count; other++)
        if (memcmp(&all[other], &mine, sizeof mine) != 0)
            faber_trap(action == ENDING ? NULL : faber_site, "the ranks disagree: rank %d %s, but rank %d %s",
                       transport.rank, describe(&mine).text, other, describe(&all[other]).text);
    faber_workspace_release(all);
    return true;
}

void faber_dist_barrier(void)
{
    agree(BARRIER, NULL);
}

static FaberTensor *exchange_in_place(Action action, FaberTensor *tensor)
{
    if (!agree(action, tensor))
        return tensor;
    tensor = faber_tensor_make_unique(tensor);
    int64_t bytes = tensor->count * tensor->element_size;
    for (int64_t done = 0; done < bytes; done += LARGEST_MESSAGE) {
        int size = (int)(bytes - done < LARGEST_MESSAGE ? bytes - done : LARGEST_MESSAGE);
        if (action == SUM)
            transport.sum((char *)tensor->data + done, size / tensor->element_size, tensor->element);
        else
            transport.broadcast((char *)tensor->data + done, size);
    }
    return tensor;
}

FaberTensor *faber_dist_sum(FaberTensor *tensor)
{
    return exchange_in_place(SUM, tensor);
}

FaberTensor *faber_dist_broadcast(FaberTensor *tensor)
{
    return exchange_in_place(BROADCAST, tensor);
}

FaberTensor *faber_dist_gather(const FaberTensor *tensor)
{
    if (!agree(GATHER, tensor))
        return faber_tensor_from_memory(tensor->element, 1, &tensor->count, tensor->data);
    int64_t bytes = tensor->count * tensor->element_size;
    if (bytes > INT_MAX)
        faber_trap(faber_site, "cannot gather %lld bytes from each rank: the most is %d", (long long)bytes,
                   INT_MAX);
    FaberTensor *all = faber_tensor_new(tensor->element, 1, (int64_t[]){tensor->count * transport.count});
    transport.gather(tensor->data, all->data, (int)bytes);
    return all;
}

static void end_job(int status)
{
    if (status == 0 || transport.count == 1) {
        if (transport.count > 1)
            agree(ENDING, NULL);
        transport.leave();
        return;
    }
    fprintf(stderr, "rank %d of %d failed, which ends the job\n", transport.rank, transport.count);
    transport.abort(status);
}

void faber_dist_join(FaberTransport joined)
{
    transport = joined;
    faber_before_exit = end_job;
}
