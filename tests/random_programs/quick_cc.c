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

/* Of signed integers, which are all that random programs compute with. */
_Bool quick_overflows(char operation, int64_t left, int64_t right, __SIZE_TYPE__ size)
{
    __int128 exact = operation == '*' ? (__int128)left * right
                                      : (__int128)left + (operation == '+' ? right : -(__int128)right);
    __int128 limit = (__int128)1 << (8 * size - 1);
    return exact >= limit || exact < -limit;
}
