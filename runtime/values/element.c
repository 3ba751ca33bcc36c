#include "values/element.h"

static const struct {
    const char *name;
    int64_t size;
} elements[] = {
#define ROW(id, name, type) {#name, sizeof(type)},
    FABER_ELEMENTS(ROW)
#undef ROW
};

int64_t faber_element_size(FaberElement element)
{
    return elements[element].size;
}

const char *faber_element_name(FaberElement element)
{
    return elements[element].name;
}
