/* How OpenCL C spells what faber's kernels use. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#endif

#define int8_t char
#define int16_t short
#define int32_t int
#define int64_t long
#define uint8_t uchar
#define uint16_t ushort
#define uint32_t uint
#define uint64_t ulong

#define KERNEL __kernel
#define PAIRED_KERNEL __kernel
#define FUNCTION static inline
#define INPUT(type, name, slot) __global const type *restrict name
#define OUTPUT(type, name, slot) __global type *name
#define WORDS(type, slot) const type words
#define SHARED(type, name, count) __local type name[count]
#ifdef POCL_DEVICE_ADDRESS_BITS
/* PoCL 3.1 aborts on some kernels once LLVM has merged tests of the lane across barriers. */
FUNCTION int opaque_lane(void)
{
    volatile int lane = (int)get_local_id(0);
    return lane;
}
#define LANE opaque_lane()
#else
#define LANE ((int)get_local_id(0))
#endif
#define LANES ((int)get_local_size(0))
#define GROUP ((int64_t)get_group_id(0))
#define GROUPS ((int64_t)get_num_groups(0))
#define HAS_SUBGROUPS false
#define SHUFFLE_XOR(value, distance) (value)
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define MOVE_RUN(count, to, from) \
    (count == 8   ? vstore8(vload8(0, from), 0, to) \
     : count == 4 ? vstore4(vload4(0, from), 0, to) \
     : count == 2 ? vstore2(vload2(0, from), 0, to) \
                  : (void)(*(to) = *(from)))
#define LOAD_RUN(count, array, first) MOVE_RUN(count, array, &(first))
#define STORE_RUN(count, array, first) MOVE_RUN(count, &(first), array)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_F64
#endif
#define F32_OF_BITS(bits) as_float((uint)(bits))
#define BITS_OF_F32(value) as_uint(value)
#define F64_OF_BITS(bits) as_double((ulong)(bits))
#define BITS_OF_F64(value) as_ulong(value)
#define HIGH_PRODUCT(a, b) mul_hi(a, b)
