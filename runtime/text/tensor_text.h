/* tensor_text.h: tensors of one axis or more, as `print` shows them.
 *
 * With `columns` 0 the text is whole and on one line: `[[1.5, 2.0], [3.0, 14.25]]`. Otherwise it is for a
 * terminal that wide: a row to a line, with the points aligned, and only the ends of each axis if there are
 * more than 1000 elements. Text of several lines then opens with a line break, unless it `starts_line`. */
#ifndef FABER_TEXT_TENSOR_TEXT_H
#define FABER_TEXT_TENSOR_TEXT_H

#include "text/text.h"

/* Booleans are `yes` and `no`. For `is_positional`, see number_text.h. */
FaberText *faber_text_from_tensor(const FaberTensor *tensor, const FaberText *yes, const FaberText *no,
                                  bool is_positional, int64_t columns, bool starts_line);

/* Of a tensor whose elements are text already, in row-major order. `shape` is a list of i64. */
FaberText *faber_text_from_cells(const FaberList *cells, const FaberList *shape, int64_t columns,
                                 bool starts_line);

#endif
