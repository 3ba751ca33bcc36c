/* metal.c: Metal's default device, through the Objective-C runtime's C interface, so that this file
 * builds and is tested on every system. Buffers are in memory that the host shares. Launches gather in
 * one command buffer, whose serial encoder orders them, until the host needs a result. */
#include "devices/backend.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STORAGE_MODE_SHARED = 0, STATUS_COMPLETED = 4, MOST_ENCODED = 1024 };

typedef struct GridSize {
    unsigned long width, height, depth;
} GridSize;

static struct {
    void *(*create_device)(void);
    void *(*find_class)(const char *name);
    void *(*selector)(const char *name);
    void (*send)(void);
    void *(*pool_push)(void);
    void (*pool_pop)(void *pool);
    void *device, *queue, *library;
    void *pool, *commands, *encoder; /* while launches are gathered */
    int encoded;
} metal;

/* objc_msgSend must be called with the type of the method itself. */
#define SEND(result, object, name) ((result(*)(void *, void *))metal.send)(object, metal.selector(name))
#define LIST(...) __VA_ARGS__
#define SEND_WITH(result, object, name, types, ...) \
    ((result(*)(void *, void *, LIST types))metal.send)(object, metal.selector(name), __VA_ARGS__)

/* A message to nil does nothing. */
static void release(void *object)
{
    SEND(void, object, "release");
}

static void *new_string(const char *text)
{
    return SEND_WITH(void *, SEND(void *, metal.find_class("NSString"), "alloc"),
                     "initWithUTF8String:", (const char *), text);
}

static bool refuse(const char *what, void *error)
{
    const char *text = SEND(const char *, SEND(void *, error, "localizedDescription"), "UTF8String");
    return faber_backend_fail("%s: %s", what, text ? text : "Metal gave no reason");
}

static bool load_library(void)
{
    static const char *const names[] = {"/System/Library/Frameworks/Metal.framework/Metal", NULL};
    /* A program with no window has a default device only if this is loaded. */
    dlopen("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics", RTLD_NOW);
    void *library = faber_library_open("FABER_METAL_LIBRARY", names);
    if (!library)
        return faber_backend_fail("this system has no Metal framework");
    return faber_library_find(library, "MTLCreateSystemDefaultDevice", (void *)&metal.create_device) &&
           faber_library_find(library, "objc_getClass", (void *)&metal.find_class) &&
           faber_library_find(library, "sel_registerName", (void *)&metal.selector) &&
           faber_library_find(library, "objc_msgSend", (void *)&metal.send) &&
           faber_library_find(library, "objc_autoreleasePoolPush", (void *)&metal.pool_push) &&
           faber_library_find(library, "objc_autoreleasePoolPop", (void *)&metal.pool_pop);
}

static bool open_device(FaberDeviceFacts *facts)
{
    if (!load_library())
        return false;
    metal.device = metal.create_device();
    if (!metal.device)
        return faber_backend_fail("Metal has no device");
    void *pool = metal.pool_push();
    *facts =
        (FaberDeviceFacts){.is_gpu = true,
                           .memory = (int64_t)SEND(uint64_t, metal.device, "recommendedMaxWorkingSetSize"),
                           .largest_buffer = (int64_t)SEND(unsigned long, metal.device, "maxBufferLength")};
    snprintf(facts->name, sizeof facts->name, "%s",
             SEND(const char *, SEND(void *, metal.device, "name"), "UTF8String"));
    metal.pool_pop(pool);
    return true;
}

static void close_device(void)
{
    if (!metal.device)
        return;
    release(metal.library);
    release(metal.queue);
    release(metal.device);
    metal.library = metal.queue = metal.device = NULL;
}

static bool load(const FaberDeviceProgram *program)
{
    metal.queue = SEND(void *, metal.device, "newCommandQueue");
    if (!metal.queue)
        return faber_backend_fail("Metal made no command queue");
    if (!*program->kernels)
        return true;
    char *text = faber_source_join(program->metal, program->kernels);
    if (!text)
        return false;
    void *pool = metal.pool_push();
    void *source = new_string(text);
    void *options = SEND(void *, metal.find_class("MTLCompileOptions"), "new");
    void *error = NULL;
    SEND_WITH(void, options, "setFastMathEnabled:", (bool), false);
    metal.library =
        SEND_WITH(void *, metal.device, "newLibraryWithSource:options:error:", (void *, void *, void **),
                  source, options, &error);
    if (!metal.library)
        refuse("internal error: Metal refused faber's kernels", error);
    release(options);
    release(source);
    metal.pool_pop(pool);
    free(text);
    return metal.library;
}

static void *find_kernel(const char *name, int *most_lanes)
{
    void *pool = metal.pool_push();
    void *string = new_string(name);
    void *function = SEND_WITH(void *, metal.library, "newFunctionWithName:", (void *), string);
    void *error = NULL;
    void *pipeline = function ? SEND_WITH(void *, metal.device,
                                          "newComputePipelineStateWithFunction:error:", (void *, void **),
                                          function, &error)
                              : NULL;
    if (pipeline)
        *most_lanes = (int)SEND(unsigned long, pipeline, "maxTotalThreadsPerThreadgroup");
    else
        refuse(name, error);
    release(function);
    release(string);
    metal.pool_pop(pool);
    return pipeline;
}

static bool allocate(int64_t bytes, void **buffer)
{
    *buffer = SEND_WITH(void *, metal.device, "newBufferWithLength:options:", (unsigned long, unsigned long),
                        (unsigned long)bytes, STORAGE_MODE_SHARED);
    return true;
}

static bool finish(void)
{
    if (!metal.commands)
        return true;
    SEND(void, metal.encoder, "endEncoding");
    SEND(void, metal.commands, "commit");
    SEND(void, metal.commands, "waitUntilCompleted");
    bool is_done = SEND(unsigned long, metal.commands, "status") == STATUS_COMPLETED ||
                   refuse("a kernel did not finish", SEND(void *, metal.commands, "error"));
    metal.pool_pop(metal.pool);
    metal.commands = metal.encoder = NULL;
    metal.encoded = 0;
    return is_done;
}

static bool move_bytes(void *to, const void *from, int64_t bytes)
{
    if (!finish())
        return false;
    memcpy(to, from, (size_t)bytes);
    return true;
}

static bool upload(void *buffer, const void *host, int64_t bytes)
{
    return move_bytes(SEND(void *, buffer, "contents"), host, bytes);
}

static bool download(void *buffer, void *host, int64_t bytes)
{
    return move_bytes(host, SEND(void *, buffer, "contents"), bytes);
}

static bool copy(void *to, void *from, int64_t offset, int64_t bytes)
{
    return upload(to, SEND(char *, from, "contents") + offset, bytes);
}

static bool launch(FaberLaunch *run)
{
    if (!metal.commands) {
        metal.pool = metal.pool_push();
        metal.commands = SEND(void *, metal.queue, "commandBuffer");
        metal.encoder = SEND(void *, metal.commands, "computeCommandEncoder");
    }
    if (!metal.encoder)
        return faber_backend_fail("Metal made no command encoder");
    SEND_WITH(void, metal.encoder, "setComputePipelineState:", (void *), run->kernel);
    for (int i = 0; i < run->buffer_count; i++)
        SEND_WITH(void, metal.encoder, "setBuffer:offset:atIndex:", (void *, unsigned long, unsigned long),
                  run->buffers[i], 0, (unsigned long)i);
    SEND_WITH(void, metal.encoder, "setBytes:length:atIndex:", (const void *, unsigned long, unsigned long),
              run->words, (unsigned long)run->word_count * sizeof *run->words,
              (unsigned long)run->buffer_count);
    GridSize groups = {(unsigned long)run->groups, 1, 1};
    GridSize lanes = {(unsigned long)run->lanes, 1, 1};
    SEND_WITH(void, metal.encoder, "dispatchThreadgroups:threadsPerThreadgroup:", (GridSize, GridSize),
              groups, lanes);
    return ++metal.encoded < MOST_ENCODED || finish();
}

const FaberBackend faber_metal = {
    .name = "metal",
    .remedy = "run on macOS 11 or later, which includes Metal",
    .open = open_device,
    .close = close_device,
    .load = load,
    .find_kernel = find_kernel,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch,
    .finish = finish,
};
