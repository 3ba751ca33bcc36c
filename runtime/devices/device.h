/* device.h: what a program compiled for a device calls.
 *
 * A tensor on the heap may have a mirror on the device. Either copy can be out of date, and is brought up
 * to date only when that side reads it, so a chain of kernels moves nothing. One thread uses the device,
 * and its work runs in the order given. Every failure traps at faber_site. */
#ifndef FABER_DEVICES_DEVICE_H
#define FABER_DEVICES_DEVICE_H

#include "values/tensor.h"

/* Metal has 31 buffer slots, and OpenCL promises 1,024 bytes of arguments. */
enum { FABER_DEVICE_MOST_TENSORS = 30, FABER_DEVICE_MOST_WORDS = 96, FABER_DEVICE_MOST_SHOWN = 5 };

/* A kernel takes a pointer for each tensor, then one struct of 64-bit words: the offset of each tensor in
 * its buffer, then the scalars. It strides over its items, so any number of groups will do. */
typedef struct FaberDeviceKernel {
    const char *name;
    int tensor_count, scalar_count;
    int lanes;           /* in a group; a power of two */
    bool item_is_group;  /* a whole group works on each item, not one lane */
    bool has_plain_form; /* it is wrong with fewer lanes, and NAME_plain then takes its place */
    bool is_tiny;
    void *handle; /* set at the first launch */
} FaberDeviceKernel;

typedef struct FaberDeviceProgram {
    const char *backend; /* unless FABER_BACKEND names another */
    const char *kernels; /* the source that all dialects share, which follows the dialect's own */
    const char *cuda, *metal, *opencl;
    const char *ptx;             /* or NULL */
    const char *tensor_core_ptx; /* optional: the same for a later GPU, which is tried first */
    const char *f64_site;        /* of the first kernel that uses `f64`, or NULL */
    bool has_cpu_code, names_device, is_profiled;
    void *module; /* set once the kernels are loaded */
} FaberDeviceProgram;

/* False if the program is to run its CPU code instead. */
bool faber_device_start(FaberDeviceProgram *program);
void faber_device_stop(void);
/* In place of those two, around each call from a host. The device stays open, and all its programs share it.
 */
bool faber_device_enter(FaberDeviceProgram *program);
void faber_device_leave(void);
/* Waits for all that was launched. */
void faber_device_finish(void);
/* An iteration of a loop that launches kernels has ended. */
void faber_device_end_step(void);

/* Traps with the message of one of a kernel's checks, which shows these values. */
typedef void FaberDeviceReport(int64_t check, const int64_t *shown);
/* The word that a kernel with checks takes, for its next launch. */
int64_t faber_device_ticket(FaberDeviceReport *report);

extern int faber_unread_checks;
void faber_device_read_checks(void);

/* Traps if a check has failed on the device. The host calls this before anything that such a check may guard.
 */
static inline void faber_device_settle(void)
{
    if (faber_unread_checks)
        faber_device_read_checks();
}

typedef enum {
    FABER_ACCESS_READ,
    FABER_ACCESS_WRITE,
    FABER_ACCESS_FILL, /* written, and what it held does not matter */
    /* The host never sees the rest. */
    FABER_ACCESS_GROUP_SCRATCH, /* `bytes` for each group */
    FABER_ACCESS_LANE_SCRATCH,  /* `bytes` for each lane */
    FABER_ACCESS_STATUS,        /* the word that says whether a check has failed */
    FABER_ACCESS_RECORDS,       /* where each lane reports a check that fails */
} FaberAccess;

/* A tensor on the heap, or else `bytes` of the host's, which are copied there and back. */
typedef struct FaberDeviceArgument {
    FaberAccess access;
    FaberTensor *tensor;
    void *elements;
    int64_t bytes;
} FaberDeviceArgument;

void faber_device_launch(FaberDeviceKernel *kernel, int64_t items, const FaberDeviceArgument *arguments,
                         const int64_t *scalars);

typedef struct FaberDeviceMatrix {
    FaberTensor *tensor;
    int64_t start, row_stride, column_stride, batch_stride;
} FaberDeviceMatrix;

typedef struct FaberDeviceProduct {
    FaberDeviceMatrix a, b;
    FaberTensor *c;
    int64_t m, n, k, batch;
} FaberDeviceProduct;

/* By the vendor's library. False if there is none, or our own kernel suits the product better. */
bool faber_device_multiply(const FaberDeviceProduct *product);

static inline float faber_f32_of_word(int64_t word)
{
    return (FaberFloatBits){.bits = (uint32_t)word}.value;
}

static inline double faber_f64_of_word(int64_t word)
{
    double value;
    __builtin_memcpy(&value, &word, sizeof value);
    return value;
}

static inline int64_t faber_word_of_f32(float value)
{
    return (FaberFloatBits){.value = value}.bits;
}

static inline int64_t faber_word_of_f64(double value)
{
    int64_t word;
    __builtin_memcpy(&word, &value, sizeof word);
    return word;
}

/* The tensor whose mirror, if there is one, holds the elements of this one. */
static inline FaberTensor *faber_mirror_holder(FaberTensor *tensor)
{
    return tensor->owner && tensor->owner->kind == FABER_KIND_TENSOR ? (FaberTensor *)tensor->owner : tensor;
}

void faber_mirror_to_host(FaberTensor *holder, bool is_written);
/* Is the host's copy out of date? */
bool faber_is_on_device(FaberTensor *tensor);
/* Should a tiny kernel that reads these tensors, ended by NULL, be launched? `may_follow`: also if the host
 * has them all, since the kernel's results can stay on the device. */
bool faber_prefers_device(bool may_follow, FaberTensor *const *tensors);

/* The host calls this before it touches a tensor's elements. */
static inline void faber_host_access(FaberTensor *tensor, bool is_written)
{
    FaberTensor *holder = faber_mirror_holder(tensor);
    faber_device_settle();
    if (holder->mirror)
        faber_mirror_to_host(holder, is_written);
}

#endif
