/* What emitted C uses and tcc lacks. The programs run on one thread. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* These turn each declaration of a thread's variable into that of a function in quick_cc.c. */
#define _Thread_local
#define faber_site (*quick_site())
#define faber_stack (*quick_stack())

#define _Noreturn
#define __atomic_load_n(at, order) (*(at))
#define __atomic_fetch_add(at, by, order) (*(at) += (by))
#define __atomic_sub_fetch(at, by, order) (*(at) -= (by))

bool quick_overflows(char operation, int64_t left, int64_t right, size_t size, bool is_signed);
#define QUICK_TYPE(pointer) sizeof *(pointer), (__typeof__(*(pointer)))-1 < 0
#define __builtin_add_overflow(a, b, result) quick_overflows('+', a, b, QUICK_TYPE(result))
#define __builtin_sub_overflow(a, b, result) quick_overflows('-', a, b, QUICK_TYPE(result))
#define __builtin_mul_overflow(a, b, result) quick_overflows('*', a, b, QUICK_TYPE(result))

#define __builtin_inf() (1.0 / 0.0)
#define __builtin_inff() (1.0F / 0.0F)
#define __builtin_nan(payload) (0.0 / 0.0)
#define __builtin_nanf(payload) (0.0F / 0.0F)
#define __builtin_ceil ceil
#define __builtin_ceilf ceilf
#define __builtin_fabs fabs
#define __builtin_fabsf fabsf
#define __builtin_floor floor
#define __builtin_floorf floorf
#define __builtin_fmod fmod
#define __builtin_fmodf fmodf
#define __builtin_log10 log10
#define __builtin_log10f log10f
#define __builtin_round round
#define __builtin_roundf roundf
#define __builtin_sqrt sqrt
#define __builtin_sqrtf sqrtf
#define __builtin_trunc trunc
#define __builtin_truncf truncf
#define __builtin_memcpy memcpy
#define __builtin_memmove memmove
#define __builtin_acosh acosh
#define __builtin_acoshf acoshf
#define __builtin_asinh asinh
#define __builtin_asinhf asinhf
#define __builtin_atanh atanh
#define __builtin_atanhf atanhf
#define __builtin_cbrt cbrt
#define __builtin_cbrtf cbrtf
#define __builtin_copysign copysign
#define __builtin_copysignf copysignf
#define __builtin_erfc erfc
#define __builtin_erfcf erfcf
#define __builtin_exp2 exp2
#define __builtin_exp2f exp2f
#define __builtin_hypot hypot
#define __builtin_hypotf hypotf
#define __builtin_lgamma lgamma
#define __builtin_lgammaf lgammaf
#define __builtin_log2 log2
#define __builtin_log2f log2f
#define __builtin_acos acos
#define __builtin_acosf acosf
#define __builtin_asin asin
#define __builtin_asinf asinf
#define __builtin_atan atan
#define __builtin_atanf atanf
#define __builtin_atan2 atan2
#define __builtin_atan2f atan2f
#define __builtin_cos cos
#define __builtin_cosf cosf
#define __builtin_cosh cosh
#define __builtin_coshf coshf
#define __builtin_pow pow
#define __builtin_powf powf
#define __builtin_sin sin
#define __builtin_sinf sinf
#define __builtin_sinh sinh
#define __builtin_sinhf sinhf
#define __builtin_tan tan
#define __builtin_tanf tanf
#define __builtin_exp exp
#define __builtin_expf expf
#define __builtin_expm1 expm1
#define __builtin_expm1f expm1f
#define __builtin_log log
#define __builtin_logf logf
#define __builtin_log1p log1p
#define __builtin_log1pf log1pf
#define __builtin_erf erf
#define __builtin_erff erff
#define __builtin_tanh tanh
#define __builtin_tanhf tanhf
