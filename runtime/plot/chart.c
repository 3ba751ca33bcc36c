/* chart.c: lays out axes, series and a legend. The legend is beside the data, so it never hides any. */
#include "plot/canvas.h"
#include "text/plain_printf.h"
#include "values/memory.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    FRAME_WIDTH = 640,
    FRAME_HEIGHT = 380,
    MARGIN = 16,
    GAP = 8,
    LINE_HEIGHT = 20,
    SAMPLE_WIDTH = 24,
    LEGEND_ROWS = FRAME_HEIGHT / LINE_HEIGHT,
    LONGEST_NAME = 60, /* that the legend makes room for */
    MOST_TICKS = 16,
};

static const uint32_t colours[] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00,
                                   0x56b4e9, 0x000000, 0x7f3c8d, 0x8c8c00, 0x999999};
static const Pen grid_pen = {1, 0xe4e4e4};
static const Pen frame_pen = {1, 0x555555};

typedef struct {
    double low, high;  /* of the data that it spans */
    double start, end; /* where those two are on the canvas */
    int tick_count, widest;
    double ticks[MOST_TICKS];
    char labels[MOST_TICKS][40];
} Axis;

static double place(const Axis *axis, double value)
{
    /* Halved, since the whole difference could overflow. */
    double share = (value / 2 - axis->low / 2) / (axis->high / 2 - axis->low / 2);
    return axis->start + share * (axis->end - axis->start);
}

/* Ticks fall on multiples of 1, 2 or 5 times a power of ten, with just the digits that tell them apart. */
static void choose_ticks(Axis *axis, int intervals)
{
    double rough = axis->high / intervals - axis->low / intervals;
    int exponent = (int)floor(log10(rough));
    double leading = rough / pow(10, exponent);
    exponent += leading > 5;
    double step = (leading > 5 || leading <= 1 ? 1 : leading > 2 ? 5 : 2) * pow(10, exponent);
    int magnitude = (int)floor(log10(fmax(fabs(axis->low), fabs(axis->high))));
    for (int i = 0; i < MOST_TICKS; i++) {
        double tick = (ceil(axis->low / step) + i) * step;
        if (!(tick <= axis->high))
            break;
        char *label = axis->labels[i];
        if (tick == 0)
            strcpy(label, "0");
        else if (magnitude >= -4 && magnitude < 7)
            faber_plain_snprintf(label, sizeof *axis->labels, "%.*f", exponent < 0 ? -exponent : 0, tick);
        else
            faber_plain_snprintf(label, sizeof *axis->labels, "%.*e",
                                 magnitude > exponent ? magnitude - exponent : 0, tick);
        axis->ticks[axis->tick_count++] = tick;
        axis->widest = (int)fmax(axis->widest, (double)strlen(label) * CHARACTER_WIDTH);
    }
}

static bool is_drawn(const Series *series, int64_t i)
{
    return isfinite(series->x[i]) && isfinite(series->y[i]);
}

static Axis axis_of(const Chart *chart, bool is_x, int intervals)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (const Series *series = chart->series; series < chart->series + chart->count; series++)
        for (int64_t i = 0; i < series->count; i++)
            if (is_drawn(series, i)) {
                low = fmin(low, is_x ? series->x[i] : series->y[i]);
                high = fmax(high, is_x ? series->x[i] : series->y[i]);
            }
    if (low > high)
        low = high = 0;
    double padding = high * 0.03 - low * 0.03;
    if (padding < fabs(high) * 1e-14 || padding < 1e-300) /* all but constant */
        padding = fabs(high) > 1e-290 ? fabs(high) / 10 : 1;
    Axis axis = {.low = fmax(low - padding, -DBL_MAX), .high = fmin(high + padding, DBL_MAX)};
    choose_ticks(&axis, intervals);
    return axis;
}

static void draw_segment(Canvas *canvas, Point from, Point to, Pen pen)
{
    canvas->painter->line(canvas, (Point[]){from, to}, 2, pen);
}

static void draw_words(Canvas *canvas, const char *words, Point at, Anchor anchor)
{
    FaberText *text = faber_text_new(words, (int64_t)strlen(words));
    canvas->painter->text(canvas, text, at, anchor);
    faber_release(text);
}

static void draw_axes(Canvas *canvas, const Axis *x, const Axis *y)
{
    for (int i = 0; i < x->tick_count; i++) {
        double at = place(x, x->ticks[i]);
        draw_segment(canvas, (Point){at, y->start}, (Point){at, y->end}, grid_pen);
        draw_words(canvas, x->labels[i], (Point){at, y->start + 2 * GAP}, ANCHOR_MIDDLE);
    }
    for (int i = 0; i < y->tick_count; i++) {
        double at = place(y, y->ticks[i]);
        draw_segment(canvas, (Point){x->start, at}, (Point){x->end, at}, grid_pen);
        draw_words(canvas, y->labels[i], (Point){x->start - GAP, at}, ANCHOR_END);
    }
    Point frame[] = {
        {x->start, y->start}, {x->end, y->start}, {x->end, y->end}, {x->start, y->end}, {x->start, y->start}};
    canvas->painter->line(canvas, frame, sizeof frame / sizeof *frame, frame_pen);
}

static Pen pen_of(const Chart *chart, int64_t index, bool is_dot)
{
    return (Pen){is_dot || chart->series[index].is_dots ? 4.5 : 1.8,
                 colours[index % (int64_t)(sizeof colours / sizeof *colours)]};
}

/* Of each run of points within half a unit of x, keeps the first, the two extremes and the last. The line
 * looks the same, and a million steps make a small file. Gives the new count. */
static int64_t thin(Point *points, int64_t count)
{
    int64_t kept = 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        int64_t least = first;
        int64_t most = first;
        for (; end < count && fabs(points[end].x - points[first].x) < 0.5; end++) {
            least = points[end].y < points[least].y ? end : least;
            most = points[end].y > points[most].y ? end : most;
        }
        for (int64_t i = first; i < end; i++)
            if (i == first || i == least || i == most || i == end - 1)
                points[kept++] = points[i];
    }
    return kept;
}

/* A value that is not finite leaves a gap. */
static void draw_series(Canvas *canvas, const Chart *chart, int64_t index, const Axis *x, const Axis *y)
{
    const Series *series = &chart->series[index];
    Point *run = faber_workspace_acquire(series->count * (int64_t)sizeof *run);
    int64_t count = 0;
    for (int64_t i = 0; i < series->count; i++) {
        if (!is_drawn(series, i))
            continue;
        run[count++] = (Point){place(x, series->x[i]), place(y, series->y[i])};
        if (series->is_dots || i + 1 == series->count || !is_drawn(series, i + 1)) {
            canvas->painter->line(canvas, run, thin(run, count), pen_of(chart, index, count == 1));
            count = 0;
        }
    }
    faber_workspace_release(run);
}

static int legend_width(const Chart *chart)
{
    double longest = chart->count > LEGEND_ROWS ? strlen("and 100 more") : 0;
    for (int64_t i = 0; i < chart->count && i < LEGEND_ROWS; i++) {
        const FaberText *name = chart->series[i].name;
        /* Characters of three bytes are mostly twice as wide. */
        longest = fmax(longest, (double)(name->length + name->size) / 2);
    }
    return longest > 0 ? MARGIN + SAMPLE_WIDTH + GAP + (int)fmin(longest, LONGEST_NAME) * CHARACTER_WIDTH : 0;
}

static void draw_legend(Canvas *canvas, const Chart *chart, Point at)
{
    for (int64_t i = 0; i < chart->count; i++) {
        Point words = {at.x + SAMPLE_WIDTH + GAP, at.y};
        if (i == LEGEND_ROWS - 1 && chart->count > LEGEND_ROWS) {
            char rest[40];
            snprintf(rest, sizeof rest, "and %lld more", (long long)(chart->count - i));
            draw_words(canvas, rest, words, ANCHOR_START);
            return;
        }
        if (!chart->series[i].name->size)
            continue;
        if (chart->series[i].is_dots)
            canvas->painter->line(canvas, &(Point){at.x + SAMPLE_WIDTH / 2.0, at.y}, 1,
                                  pen_of(chart, i, true));
        else
            draw_segment(canvas, at, (Point){at.x + SAMPLE_WIDTH, at.y}, pen_of(chart, i, false));
        canvas->painter->text(canvas, chart->series[i].name, words, ANCHOR_START);
        at.y += LINE_HEIGHT;
    }
}

void faber_chart_draw(const Chart *chart, const Painter *painter, Output *output)
{
    Axis y = axis_of(chart, false, 9);
    Axis x = axis_of(chart, true, 10);
    if (x.tick_count * (x.widest + GAP) > FRAME_WIDTH)
        x = axis_of(chart, true, 3);
    x.start = MARGIN + LINE_HEIGHT + y.widest + GAP;
    x.end = x.start + FRAME_WIDTH;
    y.end = MARGIN + (chart->title->size ? LINE_HEIGHT : 0);
    y.start = y.end + FRAME_HEIGHT;
    Canvas canvas = {.painter = painter,
                     .output = output,
                     .width = (int)(x.end + fmax(legend_width(chart), x.widest / 2.0)) + MARGIN,
                     .height = (int)y.start + 2 * LINE_HEIGHT + MARGIN};
    painter->begin(&canvas);
    draw_axes(&canvas, &x, &y);
    for (int64_t i = 0; i < chart->count; i++)
        draw_series(&canvas, chart, i, &x, &y);
    draw_legend(&canvas, chart, (Point){x.end + MARGIN, y.end + GAP});
    Point middle = {(x.start + x.end) / 2, (y.start + y.end) / 2};
    painter->text(&canvas, chart->title, (Point){middle.x, MARGIN + 2}, ANCHOR_MIDDLE);
    painter->text(&canvas, chart->x_label, (Point){middle.x, y.start + 2 * LINE_HEIGHT}, ANCHOR_MIDDLE);
    painter->text(&canvas, chart->y_label, (Point){MARGIN, middle.y}, ANCHOR_MIDDLE_UPWARDS);
    painter->end(&canvas);
}
