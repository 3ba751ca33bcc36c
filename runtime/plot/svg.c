/* svg.c: shapes as SVG. Whatever a label holds, it stays text. */
#include "plot/canvas.h"
#include "text/plain_printf.h"

#include <string.h>

enum { SMALLEST_PICTURE = 400 };

/* For markup, which is short. */
__attribute__((format(printf, 2, 3))) static void put(Output *output, const char *format, ...)
{
    char markup[400];
    va_list arguments;
    va_start(arguments, format);
    faber_plain_vsnprintf(markup, sizeof markup, format, arguments);
    va_end(arguments);
    faber_output_write(output, markup, (int64_t)strlen(markup));
}

static void put_text(Output *output, const FaberText *text)
{
    for (const char *at = text->bytes; at < text->bytes + text->size; at++) {
        /* XML has no way to write control characters, U+FFFE or U+FFFF. */
        bool is_not_character = strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0;
        if (*at == '<' || *at == '>' || *at == '&')
            put(output, "&%s;", *at == '<' ? "lt" : *at == '>' ? "gt" : "amp");
        else
            faber_output_write(output, (unsigned char)*at < ' ' || is_not_character ? " " : at, 1);
        at += is_not_character ? 2 : 0;
    }
}

static void begin(Canvas *canvas)
{
    put(canvas->output,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
        "font-family=\"sans-serif\" font-size=\"13\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
        canvas->width, canvas->height, canvas->width, canvas->height);
}

static void line(Canvas *canvas, const Point *points, int64_t count, Pen pen)
{
    if (count == 1) {
        put(canvas->output, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%g\" fill=\"#%06x\"/>\n", points->x,
            points->y, pen.width / 2, pen.colour);
        return;
    }
    put(canvas->output, "<polyline fill=\"none\" stroke=\"#%06x\" stroke-width=\"%g\" points=\"", pen.colour,
        pen.width);
    for (int64_t i = 0; i < count; i++)
        put(canvas->output, "%s%.1f,%.1f", i ? " " : "", points[i].x, points[i].y);
    put(canvas->output, "\"/>\n");
}

static void text(Canvas *canvas, const FaberText *words, Point at, Anchor anchor)
{
    static const char *const anchors[] = {"start", "middle", "end", "middle"};
    if (!words->size)
        return;
    put(canvas->output, "<text x=\"%.1f\" y=\"%.1f\" dy=\"0.35em\" text-anchor=\"%s\"", at.x, at.y,
        anchors[anchor]);
    if (anchor == ANCHOR_MIDDLE_UPWARDS)
        put(canvas->output, " transform=\"rotate(-90 %.1f %.1f)\"", at.x, at.y);
    put(canvas->output, ">");
    put_text(canvas->output, words);
    put(canvas->output, "</text>\n");
}

static void end(Canvas *canvas)
{
    put(canvas->output, "</svg>\n");
}

static void put_base64(Output *output, const uint8_t *bytes, int64_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (int64_t i = 0; i < size; i += 3) {
        uint32_t bits = 0;
        for (int j = 0; j < 3; j++)
            bits = bits << 8 | (i + j < size ? bytes[i + j] : 0);
        char group[4];
        for (int j = 0; j < 4; j++)
            group[j] = (char)(i + j <= size ? digits[bits >> (18 - 6 * j) & 63] : '=');
        faber_output_write(output, group, sizeof group);
    }
}

/* A small picture is enlarged, with sharp pixels. */
static void picture(Output *output, const FaberTensor *pixels)
{
    long long height = pixels->shape[0];
    long long width = pixels->shape[1];
    long long zoom = (SMALLEST_PICTURE - 1) / (height > width ? height : width) + 1;
    put(output,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%lld\" height=\"%lld\" viewBox=\"0 0 %lld "
        "%lld\">\n"
        "<image width=\"%lld\" height=\"%lld\" image-rendering=\"optimizeSpeed\" "
        "style=\"image-rendering:pixelated\" href=\"data:image/png;base64,",
        width * zoom, height * zoom, width, height, width, height);
    FaberList *png = faber_png_encode(pixels->data, height, width, pixels->shape[2]);
    put_base64(output, (uint8_t *)png->data, png->length);
    faber_release(png);
    put(output, "\"/>\n</svg>\n");
}

const Painter faber_svg_painter = {begin, line, text, end, picture};
