/* idx.c: MNIST's format. Two zero bytes, a type code, the rank, the sizes and the elements, all big-endian.
 */
#include "formats/format.h"

#include <stdio.h>

enum { FIRST_CODE = 0x08, UNUSED_CODE = 0x0a, LAST_CODE = 0x0e };

static const FaberElement elements[] = {
    [0x08 - FIRST_CODE] = FABER_U8,  [0x09 - FIRST_CODE] = FABER_I8,  [0x0b - FIRST_CODE] = FABER_I16,
    [0x0c - FIRST_CODE] = FABER_I32, [0x0d - FIRST_CODE] = FABER_F32, [0x0e - FIRST_CODE] = FABER_F64,
};

static bool recognise(const uint8_t *head, int64_t size)
{
    (void)size;
    return head[0] == 0 && head[1] == 0 && head[2] >= FIRST_CODE && head[2] <= LAST_CODE &&
           head[2] != UNUSED_CODE;
}

static bool read_layout(Stream *stream, Layout *layout)
{
    uint8_t head[4];
    if (!faber_stream_read(stream, head, sizeof head))
        return false;
    if (!recognise(head, sizeof head))
        return FAIL(stream->input->problem, "it changed while it was read");
    *layout = (Layout){.holds = HOLDS_NUMBERS,
                       .element = elements[head[2] - FIRST_CODE],
                       .is_big_endian = true,
                       .rank = head[3]};
    snprintf(layout->type_name, sizeof layout->type_name, "%s", faber_element_name(layout->element));
    for (int axis = 0; axis < layout->rank && axis < FABER_MAX_RANK; axis++) {
        uint32_t size = 0;
        if (!faber_stream_read(stream, &size, sizeof size))
            return false;
        layout->shape[axis] = __builtin_bswap32(size);
    }
    return true;
}

const Format faber_idx_format = {"IDX", ".idx", recognise, NULL, read_layout, &faber_array_reader, NULL};
