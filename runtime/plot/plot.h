/* plot.h: what std/plot.fab calls. The path's extension chooses SVG or PNG. Each gives the problem,
 * or empty text. */
#ifndef FABER_PLOT_PLOT_H
#define FABER_PLOT_PLOT_H

#include "text/text.h"

/* The four lists have an item for each series: its name, lists of f64 of one length, and whether it is dots.
 * `labels` is the text for the x axis, the y axis and the title. */
FaberText *faber_plot_lines(const FaberText *path, const FaberList *names, const FaberList *xs,
                            const FaberList *ys, const FaberList *dots, const FaberList *labels);

/* `pixels` is u8 of shape [height, width, 1 or 3]. */
FaberText *faber_plot_image(const FaberText *path, const FaberTensor *pixels);

#endif
