/* nvrtc.h: NVIDIA's compiler of CUDA source, which needs no GPU. Failures are as in backend.h. */
#ifndef FABER_DEVICES_NVRTC_H
#define FABER_DEVICES_NVRTC_H

#include <stdbool.h>
#include <stddef.h>

/* What the code is to run on. Zeroed, it is any GPU and driver that are new enough. */
typedef struct FaberCudaTarget {
    int driver;     /* the newest CUDA that it supports: 12040 for 12.4 */
    int capability; /* 90 for 9.0 */
} FaberCudaTarget;

/* Of the GPU that the CUDA back end has opened. */
FaberCudaTarget faber_cuda_target(void);

/* The first NVRTC that works, and whose code the target can run. */
bool faber_nvrtc_open(FaberCudaTarget target);
/* What to install, if there is none. */
const char *faber_nvrtc_remedy(FaberCudaTarget target);

/* Machine code for a compute capability. For one that NVRTC does not know, PTX for the nearest before it.
 * Free it with `free`. */
char *faber_nvrtc_compile(const char *source, int capability, size_t *size);
/* PTX for the oldest GPU that NVRTC knows, of at least this capability. */
char *faber_nvrtc_compile_ptx(const char *source, int capability);

#endif
