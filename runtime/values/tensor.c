/* tensor.c: a tensor's header and its own elements are one block. */
#include "values/tensor.h"

#include "process/trap.h"
#include "values/memory.h"
#include "values/pool.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(FaberTensor) % FABER_ALIGNMENT == 0 && sizeof(FaberTensor) >= POOL_ALIGNED_FROM,
               "the elements that follow a header are aligned");

FaberMirrorHooks faber_mirror_hooks;

FaberShapeText faber_shape_text(int rank, const int64_t *shape)
{
    FaberShapeText result = {"["};
    size_t used = 1;
    for (int axis = 0; axis < rank; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape[axis]);
    result.text[used] = ']';
    return result;
}

bool faber_shape_fits(FaberElement element, int rank, const int64_t *shape, int64_t *count)
{
    int64_t bytes = faber_element_size(element);
    bool empty = false;
    bool overflow = false;
    uint64_t product = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return false;
        empty |= shape[axis] == 0;
        product *= (uint64_t)shape[axis];
        /* Strides are products of sizes too, so those of an empty tensor must not overflow either. */
        overflow |= shape[axis] > 0 && __builtin_mul_overflow(bytes, shape[axis], &bytes);
    }
    *count = (int64_t)product;
    return !overflow && (empty || bytes <= FABER_MAX_BYTES);
}

static _Noreturn void refuse_shape(FaberElement element, int rank, const int64_t *shape)
{
    FaberShapeText written = faber_shape_text(rank, shape);
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] < 0)
            faber_trap(faber_site, "the shape %s has a negative size on axis %d", written.text, axis);
    faber_trap(faber_site, "a tensor of %s with shape %s is too large: the limit is 2^40 bytes",
               faber_element_name(element), written.text);
}

int64_t faber_shape_count(FaberElement element, int rank, const int64_t *shape)
{
    int64_t count = 0;
    if (!faber_shape_fits(element, rank, shape, &count))
        refuse_shape(element, rank, shape);
    return count;
}

static void set_shape(FaberTensor *tensor, int rank, const int64_t *shape, int64_t count)
{
    tensor->rank = rank;
    tensor->count = count;
    for (int axis = 0; axis < rank; axis++)
        tensor->shape[axis] = shape[axis];
}

static FaberTensor *allocate(FaberElement element, int rank, const int64_t *shape, bool with_elements)
{
    int64_t count = faber_shape_count(element, rank, shape);
    int64_t element_size = faber_element_size(element);
    int64_t bytes = (int64_t)sizeof(FaberTensor) + (with_elements ? count * element_size : 0);
    FaberTensor *tensor = faber_object_new(FABER_KIND_TENSOR, bytes);
    tensor->data = tensor + 1;
    tensor->owner = NULL;
    tensor->mirror = 0;
    tensor->element = element;
    tensor->element_size = (int32_t)element_size;
    tensor->block_bytes = bytes;
    set_shape(tensor, rank, shape, count);
    return tensor;
}

FaberTensor *faber_tensor_new(FaberElement element, int rank, const int64_t *shape)
{
    return allocate(element, rank, shape, true);
}

FaberTensor *faber_tensor_zeros(FaberElement element, int rank, const int64_t *shape)
{
    FaberTensor *tensor = faber_tensor_new(element, rank, shape);
    memset(tensor->data, 0, (size_t)(tensor->count * tensor->element_size));
    return tensor;
}

FaberTensor *faber_tensor_from_memory(FaberElement element, int rank, const int64_t *shape,
                                      const void *elements)
{
    FaberTensor *tensor = faber_tensor_new(element, rank, shape);
    if (tensor->count > 0)
        memcpy(tensor->data, elements, (size_t)(tensor->count * tensor->element_size));
    return tensor;
}

FaberTensor *faber_tensor_wrap(FaberElement element, int rank, const int64_t *shape, void *elements,
                               FaberObject *owner)
{
    FaberTensor *tensor = allocate(element, rank, shape, false);
    tensor->data = elements;
    tensor->owner = owner;
    return tensor;
}

FaberTensor *faber_tensor_detach(FaberTensor *tensor)
{
    FaberTensor *copy = faber_mirror_hooks.copy ? faber_mirror_hooks.copy(tensor) : NULL;
    if (!copy)
        copy = faber_tensor_from_memory(tensor->element, tensor->rank, tensor->shape, tensor->data);
    faber_release(tensor);
    return copy;
}

FaberTensor *faber_tensor_view(FaberTensor *tensor, int64_t offset, int rank, const int64_t *shape)
{
    char *start = (char *)tensor->data + offset * tensor->element_size;
    if (faber_is_unique(tensor)) {
        set_shape(tensor, rank, shape, faber_shape_count(tensor->element, rank, shape));
        tensor->data = start;
        return tensor;
    }
    FaberObject *owner = faber_retain(tensor->owner ? tensor->owner : &tensor->header);
    FaberTensor *view = faber_tensor_wrap(tensor->element, rank, shape, start, owner);
    faber_release(tensor);
    return view;
}
