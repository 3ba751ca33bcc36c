/* How CUDA C spells what faber's kernels use. */
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;

#define KERNEL extern "C" __global__ __launch_bounds__(256)
/* Two groups fit a multiprocessor, so that one computes while the other waits. */
#define PAIRED_KERNEL extern "C" __global__ __launch_bounds__(256, 2)
#define FUNCTION static __device__ inline
#define INPUT(type, name, slot) const type *__restrict__ name
#define OUTPUT(type, name, slot) type *name
#define WORDS(type, slot) const type words
#define SHARED(type, name, count) __shared__ __align__(16) type name[count]
#define LANE ((int)threadIdx.x)
#define LANES ((int)blockDim.x)
#define GROUP ((int64_t)blockIdx.x)
#define GROUPS ((int64_t)gridDim.x)
#define BARRIER() __syncthreads()
#define HAS_SUBGROUPS true
#define SHUFFLE_XOR(value, distance) __shfl_xor_sync(0xffffffffU, value, distance)

template <class T, int COUNT> struct __align__(COUNT * sizeof(T) < 16 ? COUNT * sizeof(T) : 16) Run
{
    T at[COUNT];
};

template <int COUNT, class T> FUNCTION void load_run(T *to, const T *from)
{
    const Run<T, COUNT> run = *(const Run<T, COUNT> *)from;
    for (int i = 0; i < COUNT; i++)
        to[i] = run.at[i];
}

template <int COUNT, class T> FUNCTION void store_run(T *to, const T *from)
{
    Run<T, COUNT> run;
    for (int i = 0; i < COUNT; i++)
        run.at[i] = from[i];
    *(Run<T, COUNT> *)to = run;
}

/* 1, 2, 4 or 8 elements from `first` on, which is aligned to their size, or to 16 bytes. */
#define LOAD_RUN(count, array, first) load_run<count>(array, &(first))
#define STORE_RUN(count, array, first) store_run<count>(&(first), array)

#define HAS_F64
#define F32_OF_BITS(bits) __uint_as_float(bits)
#define BITS_OF_F32(value) __float_as_uint(value)
#define F64_OF_BITS(bits) __longlong_as_double((long long)(bits))
#define BITS_OF_F64(value) ((uint64_t)__double_as_longlong(value))
#define HIGH_PRODUCT(a, b) __umul64hi(a, b)
