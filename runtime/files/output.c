#include "files/output.h"

#include "process/console.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_CALL = 1 << 30, BUFFER_SIZE = 1 << 16 };

static bool fail_with_errno(Output *output)
{
    return FAIL(output->problem, "%s", strerror(errno));
}

static void abandon(void *context)
{
    Output *output = context;
    faber_problem_set(output->problem, "the program failed");
    faber_output_finish(output);
}

bool faber_output_open(Output *output, const FaberText *path, bool gzipped, Problem *problem)
{
    *output = (Output){.problem = problem, .draft = DRAFT_CLOSED};
    faber_cleanup_add(&output->cleanup, abandon, output);
    if (!faber_path_check(path, problem))
        return false;
    if (!faber_draft_open(&output->draft, path->bytes, false))
        return errno == ENOENT ? FAIL(problem, "its folder does not exist") : fail_with_errno(output);
    if (output->draft.is_standard_output)
        faber_flush();
    /* zlib closes the descriptor that it is given, and the draft's must still be synced after that. */
    int copy = fcntl(output->draft.descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return fail_with_errno(output);
    output->writer = gzdopen(copy, gzipped ? "wb" : "wbT");
    if (!output->writer) {
        close(copy);
        return FAIL(problem, "out of memory");
    }
    gzbuffer(output->writer, BUFFER_SIZE);
    return true;
}

void faber_output_write(Output *output, const void *bytes, int64_t size)
{
    for (int64_t done = 0; done < size && !output->problem->cause[0]; done += LARGEST_CALL) {
        unsigned count = (unsigned)(size - done < LARGEST_CALL ? size - done : LARGEST_CALL);
        if (gzwrite(output->writer, (const char *)bytes + done, count) != (int)count)
            fail_with_errno(output);
    }
    output->position += size;
}

void faber_output_integer(Output *output, uint64_t value, int size)
{
    uint8_t bytes[sizeof value];
    for (size_t i = 0; i < sizeof value; i++, value >>= 8)
        bytes[i] = (uint8_t)value;
    faber_output_write(output, bytes, size);
}

bool faber_output_finish(Output *output)
{
    faber_cleanup_cancel(&output->cleanup);
    const char *cause = output->problem->cause;
    if (output->writer && gzclose_w(output->writer) != Z_OK)
        fail_with_errno(output);
    if (!*cause && !(faber_draft_sync(&output->draft) && faber_draft_commit(&output->draft)))
        fail_with_errno(output);
    faber_draft_close(&output->draft);
    return !*cause;
}
