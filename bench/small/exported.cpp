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

bool advance(const std::string &step, const std::string &, Operands &o, long count)
{
    REPEAT(product, o.p, o.u, o.p)
    REPEAT(product_t, o.p, o.u, o.p)
    REPEAT(cholesky, o.x, o.q, o.c, o.x)
    REPEAT(lu, o.x, o.u, o.c, o.x)
    REPEAT(riccati, o.p, o.a, o.b, o.q, o.r, o.p)
    REPEAT(kalman, o.p, o.x, o.a, o.h, o.q, o.r, o.z, o.p, o.x)
    return false;
}
