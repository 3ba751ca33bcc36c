/* session.h: the open device, as the files of this folder share it. */
#ifndef FABER_DEVICES_SESSION_H
#define FABER_DEVICES_SESSION_H

#include "devices/backend.h"

typedef struct FaberSession {
    const FaberBackend *backend;
    FaberDeviceFacts facts;
    void *module; /* of the program that is running */
    bool is_profiled;
    bool is_busy;          /* a kernel that is not tiny has been launched since the host last read a tensor */
    int64_t tiny_launches; /* in a row */
    int64_t launches, allocations, uploaded_bytes, downloaded_bytes, waits;
    int64_t most_bytes; /* in use at once */
} FaberSession;

extern FaberSession faber_session;

/* Traps with the back end's problem unless `succeeded`. */
void faber_device_require(bool succeeded);

/* buffers.c: a pool. Work runs in order, so a buffer may be released while a kernel still uses it. */

void *faber_buffer_acquire(int64_t bytes);
void faber_buffer_release(void *buffer, int64_t bytes);
void faber_buffers_free_idle(void);
void faber_buffer_upload(void *buffer, const void *host, int64_t bytes);
void faber_buffer_download(void *buffer, void *host, int64_t bytes);
void faber_buffer_copy(void *to, int64_t to_start, void *from, int64_t from_start, int64_t bytes);

/* launch.c: one of the kernels of dialects/common.h. */

void faber_launch_own(FaberDeviceKernel *kernel, int64_t items, void *const *buffers, const int64_t *words);

/* checks.c */

void *faber_checks_status(void);
void *faber_checks_records(int64_t lanes);
/* Forgets any failure that was not read. */
void faber_checks_stop(void);

/* mirrors.c */

void faber_mirrors_start(void);
void faber_mirrors_stop(void);
/* The buffer with the tensor's elements, which start `*offset` elements in. */
void *faber_mirror_to_device(FaberTensor *tensor, FaberAccess access, int64_t *offset);

#endif
