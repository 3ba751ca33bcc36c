/* session.h: the open device, as the files of this folder share it. */
#ifndef FABER_DEVICES_SESSION_H
#define FABER_DEVICES_SESSION_H

#include "devices/backend.h"

typedef struct FaberSession {
    const FaberBackend *backend;
    FaberDeviceFacts facts;
    int64_t launches, allocations, uploaded_bytes, downloaded_bytes;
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

/* mirrors.c */

void faber_mirrors_start(void);
void faber_mirrors_stop(void);
/* The buffer with the tensor's elements, which start `*offset` elements in. */
void *faber_mirror_to_device(FaberTensor *tensor, FaberAccess access, int64_t *offset);

#endif
