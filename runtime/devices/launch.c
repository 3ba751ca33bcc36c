/* launch.c: one run of a kernel: its grid, and a buffer for each of its tensors. */
#include "devices/session.h"
#include "process/trap.h"

enum { MOST_GROUPS = 65535, MOST_GROUPS_WITH_SCRATCH = 512 };

static void find_kernel(FaberDeviceKernel *kernel)
{
    int most_lanes = 0;
    kernel->handle = faber_session.backend->find_kernel(kernel->name, &most_lanes);
    faber_device_require(kernel->handle);
    if (most_lanes < (kernel->needs_all_lanes ? kernel->lanes : 1))
        faber_trap(faber_site, "this kernel needs workgroups of %d, and %s allows it %d", kernel->lanes,
                   faber_session.facts.name, most_lanes);
    while (kernel->lanes > most_lanes)
        kernel->lanes /= 2;
}

static int64_t count_groups(const FaberDeviceKernel *kernel, int64_t items,
                            const FaberDeviceArgument *arguments)
{
    int64_t most = MOST_GROUPS;
    for (int i = 0; i < kernel->tensor_count; i++)
        if (arguments[i].access == FABER_ACCESS_SCRATCH)
            most = MOST_GROUPS_WITH_SCRATCH;
    int64_t groups = kernel->item_is_group ? items : (items - 1) / kernel->lanes + 1;
    return groups < most ? groups : most;
}

static int64_t bytes_of(const FaberDeviceArgument *argument, int64_t groups)
{
    return argument->access == FABER_ACCESS_SCRATCH ? argument->bytes * groups : argument->bytes;
}

void faber_device_launch(FaberDeviceKernel *kernel, int64_t items, const FaberDeviceArgument *arguments,
                         const int64_t *scalars)
{
    if (items <= 0)
        return;
    if (!kernel->handle)
        find_kernel(kernel);
    FaberLaunch launch = {.kernel = kernel->handle,
                          .groups = count_groups(kernel, items, arguments),
                          .lanes = kernel->lanes,
                          .buffer_count = kernel->tensor_count,
                          .word_count = kernel->tensor_count + kernel->scalar_count};
    for (int i = 0; i < kernel->tensor_count; i++) {
        const FaberDeviceArgument *argument = &arguments[i];
        if (argument->tensor) {
            launch.buffers[i] = faber_mirror_to_device(argument->tensor, argument->access, &launch.words[i]);
            continue;
        }
        launch.buffers[i] = faber_buffer_acquire(bytes_of(argument, launch.groups));
        if (argument->access == FABER_ACCESS_READ || argument->access == FABER_ACCESS_WRITE)
            faber_buffer_upload(launch.buffers[i], argument->elements, argument->bytes);
    }
    for (int i = 0; i < kernel->scalar_count; i++)
        launch.words[kernel->tensor_count + i] = scalars[i];
    faber_device_require(faber_session.backend->launch(&launch));
    faber_session.launches++;
    for (int i = 0; i < kernel->tensor_count; i++) {
        const FaberDeviceArgument *argument = &arguments[i];
        if (argument->tensor)
            continue;
        if (argument->access == FABER_ACCESS_WRITE || argument->access == FABER_ACCESS_FILL)
            faber_buffer_download(launch.buffers[i], argument->elements, argument->bytes);
        faber_buffer_release(launch.buffers[i], bytes_of(argument, launch.groups));
    }
}
