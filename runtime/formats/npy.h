/* npy.h: one array in NumPy's format, for npy files and for the members of npz files. */
#ifndef FABER_FORMATS_NPY_H
#define FABER_FORMATS_NPY_H

#include "formats/format.h"

bool faber_npy_read_layout(Stream *stream, Layout *layout);

typedef struct {
    char header[320];
    int64_t header_size;
    FaberTensor *elements; /* owned; the leaf's own unless NumPy lacks its type */
    int64_t elements_size;
} NpyArray;

NpyArray faber_npy_encode(const Leaf *leaf);

#endif
