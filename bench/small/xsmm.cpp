// The two products, by the kernels that LIBXSMM generates. The variant names its instruction set.
#include <libxsmm.h>

#include "driver.hpp"

// Its matrices are column-major.
static void transpose(Real *to, const Real *from)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            to[j * N + i] = from[i * N + j];
}

bool advance(const std::string &step, const std::string &variant, Operands &operands, long count)
{
    libxsmm_init();
    libxsmm_set_target_arch(variant.c_str());
    const bool is_transposed = step == "product_t";
    const int flags = is_transposed ? LIBXSMM_GEMM_FLAG_TRANS_B : LIBXSMM_GEMM_FLAG_NONE;
    const libxsmm_mmfunction<Real> multiply(flags, N, N, N, Real(1), Real(0), LIBXSMM_GEMM_PREFETCH_NONE);
    // No kernel, or one for a lesser instruction set, would flatter the others.
    if (!multiply || variant != libxsmm_get_target_arch())
        return false;
    alignas(64) Real p[N * N], next[N * N], u[N * N];
    transpose(p, operands.p);
    transpose(u, operands.u);
    if (is_transposed)
        for (long i = 0; i < count; i += 2)
            multiply(u, p, next), multiply(u, next, p);
    else
        for (long i = 0; i < count; i += 2)
            multiply(p, u, next), multiply(next, u, p);
    transpose(operands.p, p);
    return true;
}
