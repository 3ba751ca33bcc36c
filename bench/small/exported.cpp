// Calls the library that `faber build --lib` makes of programs/small_steps.fab. Each result replaces its
// input.
#include "driver.hpp"
#include "small_steps.h"

#define REPEAT(name, ...) \
    if (step == #name) { \
        alignas(64) static char workspace[small_steps_##name##_WORKSPACE + 1]; \
        int status = 0; \
        for (long i = 0; i < count; i++) \
            status |= small_steps_##name(workspace, __VA_ARGS__); \
        return status == 0; \
    }

// A run exports only the steps that it times.
bool advance(const std::string &step, const std::string &, Operands &o, long count)
{
#ifdef small_steps_product_WORKSPACE
    REPEAT(product, o.p, o.u, o.p)
#endif
#ifdef small_steps_product_t_WORKSPACE
    REPEAT(product_t, o.p, o.u, o.p)
#endif
#ifdef small_steps_cholesky_WORKSPACE
    REPEAT(cholesky, o.x, o.q, o.c, o.x)
#endif
#ifdef small_steps_lu_WORKSPACE
    REPEAT(lu, o.x, o.u, o.c, o.x)
#endif
#ifdef small_steps_riccati_WORKSPACE
    REPEAT(riccati, o.p, o.a, o.b, o.q, o.r, o.p)
#endif
#ifdef small_steps_kalman_WORKSPACE
    REPEAT(kalman, o.p, o.x, o.a, o.h, o.q, o.r, o.z, o.p, o.x)
#endif
    return false;
}
