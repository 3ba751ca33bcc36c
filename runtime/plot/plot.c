#include "plot/plot.h"

#include "plot/canvas.h"
#include "values/memory.h"

#include <string.h>
#include <strings.h>

/* Finish the output even if this gives NULL. */
static const Painter *start(Output *output, const FaberText *path, Problem *problem)
{
    const char *extension = strrchr(path->bytes, '.');
    bool is_svg = extension && strcasecmp(extension, ".svg") == 0;
    if (!is_svg && !(extension && strcasecmp(extension, ".png") == 0)) {
        faber_problem_set(problem, "its name must end in .svg or .png");
        *output = (Output){.problem = problem, .draft = DRAFT_CLOSED};
        return NULL;
    }
    if (!faber_output_open(output, path, false, problem))
        return NULL;
    return is_svg ? &faber_svg_painter : &faber_raster_painter;
}

static FaberText *finish(Output *output, const FaberText *path)
{
    return faber_output_finish(output) ? faber_text_new("", 0)
                                       : faber_problem_report(output->problem, "plot to", path, NULL);
}

static const void *item(const FaberList *list, int64_t index)
{
    return ((void **)list->data)[index];
}

FaberText *faber_plot_lines(const FaberText *path, const FaberList *names, const FaberList *xs,
                            const FaberList *ys, const FaberList *dots, const FaberList *labels)
{
    Problem problem = {""};
    Output output;
    const Painter *painter = start(&output, path, &problem);
    Series *series = faber_workspace_acquire(names->length * (int64_t)sizeof *series);
    for (int64_t i = 0; i < names->length; i++) {
        const FaberList *x = item(xs, i);
        const FaberList *y = item(ys, i);
        series[i] = (Series){item(names, i), (double *)x->data, (double *)y->data, y->length, dots->data[i]};
    }
    Chart chart = {series, names->length, item(labels, 0), item(labels, 1), item(labels, 2)};
    if (painter)
        faber_chart_draw(&chart, painter, &output);
    faber_workspace_release(series);
    return finish(&output, path);
}

FaberText *faber_plot_image(const FaberText *path, const FaberTensor *pixels)
{
    Problem problem = {""};
    Output output;
    const Painter *painter = start(&output, path, &problem);
    if (pixels->shape[0] > PNG_LONGEST_SIDE || pixels->shape[1] > PNG_LONGEST_SIDE ||
        pixels->shape[0] * pixels->shape[1] > PNG_MOST_PIXELS)
        faber_problem_set(&problem, "a picture of %s is too large", faber_shape_text(2, pixels->shape).text);
    else if (painter)
        painter->picture(&output, pixels);
    return finish(&output, path);
}
