/* What is known of the elements of a small tensor, for `promote`: each is a scalar, or a lane of a vector. */
#ifndef FABER_PASSES_VECTORIZE_CONTENTS_H
#define FABER_PASSES_VECTORIZE_CONTENTS_H

#include "ir/builder.h"

typedef struct Element {
    IrValue *source; /* NULL if it is only in memory, or was never set */
    int lane;
    bool is_in_memory;
} Element;

typedef struct Contents {
    const IrType *type;
    IrValue *memory;   /* a tensor with as many elements, of which some may be out of date; or NULL */
    bool is_undefined; /* a placeholder */
    Element *elements;
    IrValue *whole; /* the last tensor that was made of them */
} Contents;

/* With nothing known yet. */
Contents *contents_create(Arena *arena, const IrType *type, IrValue *memory);
Contents *contents_copy(Arena *arena, const Contents *contents, const IrType *type);
/* A scalar, or a vector of adjacent elements. */
IrValue *contents_read(IrBuilder *builder, const Contents *contents, int64_t offset, int lanes);
void contents_write(Contents *contents, int64_t offset, IrValue *value);
/* Are these elements known, and the same in both? */
bool contents_agree(const Contents *first, const Contents *second, int64_t offset, int count);
/* Was any of them computed by itself, outside a vector? */
bool contents_has_scalars(const Contents *contents, int64_t offset, int count);
/* The lanes of the piece at `offset`, when each row is cut into the widest vectors that fit. */
int contents_piece(const IrTarget *target, const IrType *type, int64_t offset);
/* The tensor itself, for which this stores whatever is not in memory yet. `is_home` says that the builder is
 * in the region where the contents were made, so that the result serves all later uses. */
IrValue *contents_materialize(IrBuilder *builder, Contents *contents, bool is_home);

#endif
