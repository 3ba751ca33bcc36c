#include "process/profile.h"

#include <stdio.h>

#include "process/clock.h"
#include "process/console.h"

static struct {
    double started, kernel_started;
    double kernel_seconds; /* negative unless a device has given it */
    int64_t operations;
    int depth;
    FaberProfileRow *rows;
} profile;

void faber_profile_start(void)
{
    profile.started = faber_time_now();
}

void faber_profile_begin(void)
{
    if (faber_counts_are_shared || profile.depth++)
        return;
    profile.operations = 0;
    profile.kernel_seconds = -1;
    profile.kernel_started = faber_time_now();
}

void faber_profile_end(FaberProfileRow *row)
{
    if (faber_counts_are_shared || --profile.depth)
        return;
    double seconds =
        profile.kernel_seconds >= 0 ? profile.kernel_seconds : faber_time_now() - profile.kernel_started;
    row->seconds += seconds;
    FaberCallPath path = faber_call_path_to(&row->call_site);
    for (FaberCallNode *node = path.node; node; node = node->parent)
        node->seconds[path.is_backward] += seconds;
    row->operations += profile.operations;
    faber_profile_note(row);
}

void faber_profile_set_seconds(double seconds)
{
    profile.kernel_seconds = seconds;
}

void faber_profile_note(FaberProfileRow *row)
{
    if (!row->calls++) {
        row->next = profile.rows;
        profile.rows = row;
    }
}

void faber_profile_count(int64_t operations)
{
    __atomic_fetch_add(&profile.operations, operations, __ATOMIC_RELAXED);
}

static FaberProfileRow *take_slowest(void)
{
    FaberProfileRow **slowest = &profile.rows;
    for (FaberProfileRow **row = &profile.rows; *row; row = &(*row)->next)
        if ((*row)->seconds > (*slowest)->seconds)
            slowest = row;
    FaberProfileRow *row = *slowest;
    *slowest = row->next;
    return row;
}

static double seconds_of(const FaberCallNode *node)
{
    return node->seconds[0] + node->seconds[1];
}

/* The slowest first, down to a thousandth of the time in kernels. Those that are shown lose their times. */
static void report_calls(const FaberCallNode *caller, int depth, double total)
{
    for (;;) {
        FaberCallNode *node = caller->first_child;
        for (FaberCallNode *other = node; other; other = other->next)
            node = seconds_of(other) > seconds_of(node) ? other : node;
        if (!node || seconds_of(node) <= seconds_of(&faber_call_root) / 1000)
            return;
        fprintf(stderr, "%10.3f %5.1f%% %9.3f %10.3f  %*s%s\n", seconds_of(node) * 1e3,
                100 * seconds_of(node) / total, node->seconds[0] * 1e3, node->seconds[1] * 1e3, 2 * depth, "",
                node->place);
        node->seconds[0] = node->seconds[1] = 0;
        report_calls(node, depth + 1, total);
    }
}

void faber_profile_report(void)
{
    double total = faber_time_now() - profile.started;
    double rest = total;
    faber_flush();
    fprintf(stderr, "%10s %6s %9s %10s %8s  %s\n", "ms", "share", "calls", "us/call", "GFLOP/s", "kernel");
    while (profile.rows) {
        const FaberProfileRow *row = take_slowest();
        rest -= row->seconds;
        fprintf(stderr, "%10.3f %5.1f%% %9lld %10.2f %8.1f  %s  %s\n", row->seconds * 1e3,
                100 * row->seconds / total, (long long)row->calls, row->seconds * 1e6 / (double)row->calls,
                row->seconds > 0 ? (double)row->operations / row->seconds * 1e-9 : 0, row->site,
                row->description);
    }
    fprintf(stderr, "%10.3f %5.1f%% %9s %10s %8s  %s\n", rest * 1e3, 100 * rest / total, "", "", "",
            "outside kernels: scalar code, tiny tensors, files and printing");
    if (!faber_call_root.first_child)
        return;
    fprintf(stderr, "\n%10s %6s %9s %10s  %s\n", "ms", "share", "forward", "backward",
            "kernels by call site");
    report_calls(&faber_call_root, 0, total);
}
