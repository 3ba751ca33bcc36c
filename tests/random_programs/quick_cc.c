/* The part of quick_cc.h that tcc cannot compile. */
#include "process/stack.h"
#include "process/trap.h"

const char **quick_site(void)
{
    return &faber_site;
}

FaberStack *quick_stack(void)
{
    return &faber_stack;
}

_Bool quick_overflows(char operation, int64_t left, int64_t right, __SIZE_TYPE__ size, _Bool is_signed)
{
    __int128 a = is_signed ? (__int128)left : (__int128)(uint64_t)left;
    __int128 b = is_signed ? (__int128)right : (__int128)(uint64_t)right;
    __int128 exact = operation == '+' ? a + b : a - b;
    if (operation == '*' && __builtin_mul_overflow(a, b, &exact))
        return 1;
    __int128 limit = (__int128)1 << (8 * size - is_signed);
    return exact >= limit || exact < (is_signed ? -limit : 0);
}
