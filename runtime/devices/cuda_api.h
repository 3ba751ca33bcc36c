/* cuda_api.h: the parts of CUDA's driver API and of NVRTC that we call, with every handle as `void *`.
 * tests/devices/vendor_test.py compares it with NVIDIA's <cuda.h> and <nvrtc.h>. */
#ifndef FABER_DEVICES_CUDA_API_H
#define FABER_DEVICES_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

#define CUDA_CONSTANTS(X) \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)

#define CUDA_FUNCTIONS(X) \
    X(int, cuInit, (unsigned)) \
    X(int, cuGetErrorName, (int, const char **)) \
    X(int, cuDeviceGet, (int *, int)) \
    X(int, cuDeviceGetName, (char *, int, int)) \
    X(int, cuDeviceGetAttribute, (int *, int, int)) \
    X(int, cuDeviceTotalMem_v2, (size_t *, int)) \
    X(int, cuDevicePrimaryCtxRetain, (void **, int)) \
    X(int, cuDevicePrimaryCtxRelease_v2, (int)) \
    X(int, cuCtxSetCurrent, (void *)) \
    X(int, cuCtxSynchronize, (void)) \
    X(int, cuModuleLoadData, (void **, const void *)) \
    X(int, cuModuleUnload, (void *)) \
    X(int, cuModuleGetFunction, (void **, void *, const char *)) \
    X(int, cuFuncGetAttribute, (int *, int, void *)) \
    X(int, cuMemAlloc_v2, (uint64_t *, size_t)) \
    X(int, cuMemFree_v2, (uint64_t)) \
    X(int, cuMemcpyHtoD_v2, (uint64_t, const void *, size_t)) \
    X(int, cuMemcpyDtoH_v2, (void *, uint64_t, size_t)) \
    X(int, cuMemcpyDtoD_v2, (uint64_t, uint64_t, size_t)) \
    X(int, cuLaunchKernel, \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, \
       void **))

#define NVRTC_FUNCTIONS(X) \
    X(const char *, nvrtcGetErrorString, (int)) \
    X(int, nvrtcGetNumSupportedArchs, (int *)) \
    X(int, nvrtcGetSupportedArchs, (int *)) \
    X(int, nvrtcCreateProgram, \
      (void **, const char *, const char *, int, const char *const *, const char *const *)) \
    X(int, nvrtcCompileProgram, (void *, int, const char *const *)) \
    X(int, nvrtcGetProgramLogSize, (void *, size_t *)) \
    X(int, nvrtcGetProgramLog, (void *, char *)) \
    X(int, nvrtcGetPTXSize, (void *, size_t *)) \
    X(int, nvrtcGetPTX, (void *, char *)) \
    X(int, nvrtcGetCUBINSize, (void *, size_t *)) \
    X(int, nvrtcGetCUBIN, (void *, char *)) \
    X(int, nvrtcDestroyProgram, (void **))

#endif
