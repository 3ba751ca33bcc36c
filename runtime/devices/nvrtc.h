/* nvrtc.h: NVIDIA's compiler of CUDA source, which needs no GPU. Failures are as in backend.h. */
#ifndef FABER_DEVICES_NVRTC_H
#define FABER_DEVICES_NVRTC_H

#include <stdbool.h>

#define FABER_NVRTC_REMEDY \
    "install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc` and set FABER_NVRTC_LIBRARY to its " \
    "libnvrtc"

bool faber_nvrtc_open(void);

/* Machine code for a compute capability (90 for 9.0). For 0, or one that NVRTC does not know, PTX that any
 * later GPU takes. Free it with `free`. */
char *faber_nvrtc_compile(const char *source, int capability);

#endif
