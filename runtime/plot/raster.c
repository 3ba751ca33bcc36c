/* raster.c: shapes as smooth-edged pixels, saved as PNG. Text is lines too. */
#include "plot/canvas.h"
#include "values/memory.h"

#include <math.h>
#include <string.h>

enum { PIXELS_PER_UNIT = 2, CHANNELS = 3, WHITE = 255, LONGEST_STROKE = 24 };

static const Point font_grid = {1.35, 1.6};
static const Pen font_pen = {1.1, 0x000000};
static const char missing_character[] = "0040460600";

static int64_t pixel_count(const Canvas *canvas)
{
    return (int64_t)canvas->width * canvas->height * PIXELS_PER_UNIT * PIXELS_PER_UNIT;
}

static void begin(Canvas *canvas)
{
    canvas->colours = faber_workspace_acquire(pixel_count(canvas) * CHANNELS);
    canvas->ink = faber_workspace_acquire(pixel_count(canvas));
    memset(canvas->colours, WHITE, (size_t)pixel_count(canvas) * CHANNELS);
    memset(canvas->ink, 0, (size_t)pixel_count(canvas));
}

static double distance_to_segment(Point point, Point a, Point b)
{
    Point along = {b.x - a.x, b.y - a.y};
    Point offset = {point.x - a.x, point.y - a.y};
    double length_squared = fmax(along.x * along.x + along.y * along.y, 1e-12);
    double share = fmin(fmax((offset.x * along.x + offset.y * along.y) / length_squared, 0), 1);
    Point away = {offset.x - share * along.x, offset.y - share * along.y};
    return sqrt(away.x * away.x + away.y * away.y);
}

static void blend(Canvas *canvas, int64_t pixel, uint32_t colour)
{
    for (int channel = 0; channel < CHANNELS; channel++) {
        uint8_t *old = &canvas->colours[pixel * CHANNELS + channel];
        int wanted = (int)(colour >> (16 - 8 * channel) & 0xff);
        *old = (uint8_t)(*old + (wanted - *old) * canvas->ink[pixel] / UINT8_MAX);
    }
    canvas->ink[pixel] = 0;
}

/* Visits the pixels near a segment: to record how much of each the pen covers, or else to colour them. */
static void trace(Canvas *canvas, Point a, Point b, Pen pen, bool colours)
{
    a = (Point){a.x * PIXELS_PER_UNIT, a.y * PIXELS_PER_UNIT};
    b = (Point){b.x * PIXELS_PER_UNIT, b.y * PIXELS_PER_UNIT};
    int width = canvas->width * PIXELS_PER_UNIT;
    double reach = pen.width * PIXELS_PER_UNIT / 2 + 0.5;
    int bottom = (int)fmin(fmax(a.y, b.y) + reach, canvas->height * PIXELS_PER_UNIT - 1);
    for (int y = (int)fmax(fmin(a.y, b.y) - reach, 0); y <= bottom; y++) {
        double left = fmin(a.x, b.x);
        double right = fmax(a.x, b.x);
        if (fabs(b.y - a.y) > 1) { /* only the part of it that passes near this row */
            double slope = (b.x - a.x) / (b.y - a.y);
            double crossing = a.x + (y + 0.5 - a.y) * slope;
            left = fmax(left, crossing - fabs(slope) * reach);
            right = fmin(right, crossing + fabs(slope) * reach);
        }
        int last = (int)fmin(right + reach, width - 1);
        for (int x = (int)fmax(left - reach, 0); x <= last; x++) {
            int64_t pixel = (int64_t)y * width + x;
            if (colours) {
                blend(canvas, pixel, pen.colour);
                continue;
            }
            double cover = fmin(reach - distance_to_segment((Point){x + 0.5, y + 0.5}, a, b), 1);
            canvas->ink[pixel] = (uint8_t)fmax(canvas->ink[pixel], cover * UINT8_MAX);
        }
    }
}

/* Two passes, so that an edge is not darker where segments meet. */
static void line(Canvas *canvas, const Point *points, int64_t count, Pen pen)
{
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < count; i++)
            trace(canvas, points[i ? i - 1 : 0], points[i], pen, pass == 1);
}

static void text(Canvas *canvas, const FaberText *words, Point at, Anchor anchor)
{
    double length = (double)words->length * CHARACTER_WIDTH;
    double start = anchor == ANCHOR_START ? 0 : anchor == ANCHOR_END ? -length : -length / 2;
    for (int64_t i = 0; i < words->length; i++) {
        const char *strokes = faber_font_strokes(faber_text_code_point(words, i));
        for (const char *digit = strokes ? strokes : missing_character; *digit; digit += *digit == ' ') {
            Point stroke[LONGEST_STROKE];
            int count = 0;
            for (; *digit && *digit != ' '; digit += 2) {
                double along = start + (double)i * CHARACTER_WIDTH + (digit[0] - '0' + 1) * font_grid.x;
                double down = (digit[1] - '3') * font_grid.y;
                stroke[count++] = anchor == ANCHOR_MIDDLE_UPWARDS ? (Point){at.x + down, at.y - along}
                                                                  : (Point){at.x + along, at.y + down};
            }
            line(canvas, stroke, count, font_pen);
        }
    }
}

static void write_png(Output *output, const uint8_t *pixels, int64_t height, int64_t width, int64_t channels)
{
    FaberList *png = faber_png_encode(pixels, height, width, channels);
    faber_output_write(output, png->data, png->length);
    faber_release(png);
}

static void end(Canvas *canvas)
{
    write_png(canvas->output, canvas->colours, canvas->height * PIXELS_PER_UNIT,
              canvas->width * PIXELS_PER_UNIT, CHANNELS);
    faber_workspace_release(canvas->colours);
    faber_workspace_release(canvas->ink);
}

static void picture(Output *output, const FaberTensor *pixels)
{
    write_png(output, pixels->data, pixels->shape[0], pixels->shape[1], pixels->shape[2]);
}

const Painter faber_raster_painter = {begin, line, text, end, picture};
