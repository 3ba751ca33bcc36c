/* canvas.h: the shapes that a chart is made of, and the two ways to draw them. Private to the runtime.
 *
 * Lengths are in the units of the SVG, with y going down. Colours are 0xRRGGBB. */
#ifndef FABER_PLOT_CANVAS_H
#define FABER_PLOT_CANVAS_H

#include "files/output.h"

/* Both painters give a character about this much room. */
enum { CHARACTER_WIDTH = 8 };

typedef struct {
    double x, y;
} Point;

typedef struct {
    double width;
    uint32_t colour;
} Pen;

typedef enum { ANCHOR_START, ANCHOR_MIDDLE, ANCHOR_END, ANCHOR_MIDDLE_UPWARDS } Anchor;

typedef struct Painter Painter;

typedef struct {
    const Painter *painter;
    Output *output;
    int width, height;
    uint8_t *colours, *ink; /* the raster painter's */
} Canvas;

struct Painter {
    void (*begin)(Canvas *canvas);
    /* With round ends, so a line of one point is a dot. */
    void (*line)(Canvas *canvas, const Point *points, int64_t count, Pen pen);
    /* `at.y` is the middle of its height. */
    void (*text)(Canvas *canvas, const FaberText *text, Point at, Anchor anchor);
    void (*end)(Canvas *canvas);
    /* A whole file of one picture, given as for faber_plot_image. */
    void (*picture)(Output *output, const FaberTensor *pixels);
};

extern const Painter faber_svg_painter, faber_raster_painter;

typedef struct {
    const FaberText *name;
    const double *x, *y;
    int64_t count;
    bool is_dots;
} Series;

typedef struct {
    const Series *series;
    int64_t count;
    const FaberText *x_label, *y_label, *title;
} Chart;

void faber_chart_draw(const Chart *chart, const Painter *painter, Output *output);

/* What libpng writes, and what io.load reads back. */
enum { PNG_LONGEST_SIDE = 1000000, PNG_MOST_PIXELS = 1 << 28 };

/* A list of u8: the PNG file of these rows of grey (1 channel) or RGB (3). */
FaberList *faber_png_encode(const uint8_t *pixels, int64_t height, int64_t width, int64_t channels);

/* Strokes separated by spaces, each a run of points "xy": x is 0…4, and y is 0 at the top of a capital, 6 on
 * the baseline and 8 below it. NULL outside printable ASCII. */
const char *faber_font_strokes(int64_t code_point);

#endif
