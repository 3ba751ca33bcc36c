#include <stdio.h>

#include "driver/embedded.h"

int main(void)
{
    printf("faber %s (%.12s)\n", FABER_VERSION, embedded_build_id);
    return 0;
}
