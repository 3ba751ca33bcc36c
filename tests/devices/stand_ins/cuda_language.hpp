// What CUDA C has that C++ lacks, as far as faber's kernels use it.
#include <bit>
#include <math.h>

#include "lanes.hpp"
#include "ptx.hpp"

struct Axis {
    const unsigned &x;
};
static const Axis threadIdx{lanes::lane}, blockDim{lanes::lane_count};
static const Axis blockIdx{lanes::group}, gridDim{lanes::group_count};

// Every lane of a group shuffles at once. Two sets of slots let one barrier serve each shuffle.
template <class Value> static Value __shfl_xor_sync(unsigned, Value value, int distance)
{
    static Value slots[2][1024];
    int side = lanes::round % 2;
    slots[side][lanes::lane] = value;
    lanes::barrier();
    return slots[side][lanes::lane ^ distance];
}

#define __global__
#define __device__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define __syncthreads() lanes::barrier()
#define __uint_as_float(bits) (std::bit_cast<float, unsigned>(bits))
#define __float_as_uint(value) (std::bit_cast<unsigned, float>(value))
#define __longlong_as_double(bits) (std::bit_cast<double, long long>(bits))
#define __double_as_longlong(value) (std::bit_cast<long long, double>(value))
#define __umul64hi(a, b) ((unsigned long)((unsigned __int128)(a) * (b) >> 64))
