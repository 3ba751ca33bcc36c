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

#define HAS_F64
#define F32_OF_BITS(bits) __uint_as_float(bits)
#define BITS_OF_F32(value) __float_as_uint(value)
#define F64_OF_BITS(bits) __longlong_as_double((long long)(bits))
#define BITS_OF_F64(value) ((uint64_t)__double_as_longlong(value))
#define HIGH_PRODUCT(a, b) __umul64hi(a, b)
