// The SVG canvas. Cairo's own turns letters into outlines; here they stay text, to be searched and restyled.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "library/graphics/canvas.h"

static void put(Canvas *canvas, const char *text) { canvas_write(canvas, (const unsigned char *)text, strlen(text)); }

// For short pieces.
PRINTF_LIKE(2) static void put_formatted(Canvas *canvas, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put(canvas, text);
}

static void put_colour(Canvas *canvas, const char *property, Colour colour) {
    if (!is_visible_colour(colour)) return;
    put_formatted(canvas, " %s=\"#%06X\"", property, colour & 0xFFFFFF);
    if (colour_part(colour, 24) < 1) put_formatted(canvas, " %s-opacity=\"%.3f\"", property, colour_part(colour, 24));
}

static void put_box(Canvas *canvas, Box box) {
    put_formatted(canvas, " x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"", box.left, box.top, box.width,
                  box.height);
}

static void end_shape(Canvas *canvas, const Pen *pen, bool closed) {
    if (closed) put_colour(canvas, "fill", pen->fill);
    put_colour(canvas, "stroke", pen->stroke);
    if (is_visible_colour(pen->stroke)) put_formatted(canvas, " stroke-width=\"%.2f\"", pen->width);
    if (pen->end != END_ROUND)
        put_formatted(canvas, " stroke-linecap=\"%s\"", pen->end == END_BUTT ? "butt" : "square");
    for (int i = 0; i < pen->dash_count; i++)
        put_formatted(canvas, "%s%.2f", i == 0 ? " stroke-dasharray=\"" : " ", pen->dashes[i]);
    put(canvas, pen->dash_count > 0 ? "\"/>\n" : "/>\n");
}

static cairo_surface_t *begin(Canvas *canvas) {
    put_formatted(canvas,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
                  "width=\"%gpt\" height=\"%gpt\" viewBox=\"0 0 %g %g\" fill=\"none\" stroke-linecap=\"round\" "
                  "stroke-linejoin=\"round\" font-family=\"Helvetica, Arial, sans-serif\">\n<g>\n",
                  canvas->width, canvas->height, canvas->width, canvas->height);
    return canvas->cairo.image_surface_create(CAIRO_FORMAT_ARGB32, 1, 1);
}

static void clip(Canvas *canvas, Box box) {
    put_formatted(canvas, "</g>\n<clipPath id=\"clip%d\"><rect", ++canvas->clip_count);
    put_box(canvas, box);
    put_formatted(canvas, "/></clipPath>\n<g clip-path=\"url(#clip%d)\">\n", canvas->clip_count);
}

static void path(Canvas *canvas, const Point *points, int64_t count, bool closed, const Pen *pen) {
    put(canvas, closed ? "<polygon points=\"" : "<polyline points=\"");
    for (int64_t i = 0; i < count; i++) put_formatted(canvas, "%s%.2f,%.2f", i ? " " : "", points[i].x, points[i].y);
    put(canvas, "\"");
    end_shape(canvas, pen, closed);
}

static void circle(Canvas *canvas, Point centre, double radius, const Pen *pen) {
    put_formatted(canvas, "<circle cx=\"%.2f\" cy=\"%.2f\" r=\"%.2f\"", centre.x, centre.y, radius);
    end_shape(canvas, pen, true);
}

typedef struct Base64 {
    Canvas *canvas;
    uint32_t bits;
    int bit_count;
} Base64;

static cairo_status_t put_base64(void *state, const unsigned char *bytes, unsigned length) {
    static const unsigned char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Base64 *encoder = state;
    for (unsigned i = 0; i < length; i++) {
        encoder->bits = encoder->bits << 8 | bytes[i];
        for (encoder->bit_count += 8; encoder->bit_count >= 6; encoder->bit_count -= 6)
            canvas_write(encoder->canvas, &digits[encoder->bits >> (encoder->bit_count - 6) & 63], 1);
    }
    return CAIRO_STATUS_SUCCESS;
}

static void raster(Canvas *canvas, Raster pixels, Box box) {
    put(canvas, "<image preserveAspectRatio=\"none\" image-rendering=\"optimizeSpeed\" "
                "style=\"image-rendering:pixelated\"");
    put_box(canvas, box);
    put(canvas, " xlink:href=\"data:image/png;base64,");
    Base64 encoder = {canvas};
    cairo_surface_t *surface = raster_surface(canvas, pixels);
    canvas->cairo.surface_write_to_png_stream(surface, put_base64, &encoder);
    canvas->cairo.surface_destroy(surface);
    // PNG readers ignore what follows the last chunk, so zeros can complete the last group.
    while (encoder.bit_count > 0) put_base64(&encoder, (const unsigned char[]){0}, 1);
    put(canvas, "\"/>\n");
}

static void put_escaped(Canvas *canvas, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&", *text))
            put_formatted(canvas, "&#%d;", *text);
        else
            put(canvas, (char[]){(char)((unsigned char)*text < ' ' ? ' ' : *text), '\0'});
    }
}

// The viewer's font may differ, so the viewer anchors the text wherever SVG has a word for the place.
static void label(Canvas *canvas, const Label *line) {
    double anchor = line->anchor == 0.5 || line->anchor == 1 ? line->anchor : 0;
    double shift = (anchor - line->anchor) * paint_label_width(canvas, line);
    put_formatted(canvas, "<text xml:space=\"preserve\" x=\"%.2f\" y=\"%.2f\" font-size=\"%.2f\"", line->at.x + shift,
                  line->at.y, line->size);
    if (anchor > 0) put(canvas, anchor == 1 ? " text-anchor=\"end\"" : " text-anchor=\"middle\"");
    if (line->degrees != 0)
        put_formatted(canvas, " transform=\"rotate(%g %.2f %.2f)\"", -line->degrees, line->at.x, line->at.y);
    if (line->family == FONT_SERIF) put(canvas, " font-family=\"Times, serif\"");
    if (line->family == FONT_MONO) put(canvas, " font-family=\"Courier, monospace\"");
    if (line->bold) put(canvas, " font-weight=\"bold\"");
    if (line->italic) put(canvas, " font-style=\"italic\"");
    put_colour(canvas, "fill", line->colour);
    put(canvas, ">");
    put_escaped(canvas, line->text);
    put(canvas, "</text>\n");
}

static void finish(Canvas *canvas) { put(canvas, "</g>\n</svg>\n"); }

const CanvasKind svg_canvas = {"svg", begin, clip, path, circle, raster, label, paint_label_width, finish};
