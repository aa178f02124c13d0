// Drawing with Cairo, and the PDF and PNG canvases.
#include <math.h>

#include "library/graphics/canvas.h"

// Cairo's time for one stroke grows faster than its length.
enum { LONGEST_STROKE = 256 };

cairo_status_t canvas_write(void *canvas, const unsigned char *bytes, unsigned length) {
    Canvas *self = canvas;
    return outlet_add(self->output, bytes, length, &self->status) ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_WRITE_ERROR;
}

static void set_colour(Canvas *canvas, Colour colour) {
    canvas->cairo.set_source_rgba(canvas->context, colour_part(colour, 16), colour_part(colour, 8),
                                  colour_part(colour, 0), colour_part(colour, 24));
}

// Fills and strokes the current path, and ends it.
static void apply_pen(Canvas *canvas, const Pen *pen, bool closed) {
    static const cairo_line_cap_t CAPS[] = {CAIRO_LINE_CAP_ROUND, CAIRO_LINE_CAP_BUTT, CAIRO_LINE_CAP_SQUARE};
    const Cairo *cairo = &canvas->cairo;
    if (closed && is_visible_colour(pen->fill)) {
        set_colour(canvas, pen->fill);
        cairo->fill_preserve(canvas->context);
    }
    if (is_visible_colour(pen->stroke)) {
        set_colour(canvas, pen->stroke);
        cairo->set_line_width(canvas->context, pen->width);
        cairo->set_line_cap(canvas->context, CAPS[pen->end]);
        cairo->set_dash(canvas->context, pen->dashes, pen->dash_count, 0);
        cairo->stroke_preserve(canvas->context);
    }
    cairo->new_path(canvas->context);
}

void paint_clip(Canvas *canvas, Box box) {
    canvas->cairo.reset_clip(canvas->context);
    canvas->cairo.rectangle(canvas->context, box.left, box.top, box.width, box.height);
    canvas->cairo.clip(canvas->context);
}

void paint_path(Canvas *canvas, const Point *points, int64_t count, bool closed, const Pen *pen) {
    const Cairo *cairo = &canvas->cairo;
    cairo->move_to(canvas->context, points[0].x, points[0].y);
    for (int64_t i = 1; i < count; i++) {
        cairo->line_to(canvas->context, points[i].x, points[i].y);
        if (closed || i % LONGEST_STROKE != 0) continue;
        apply_pen(canvas, pen, false);
        cairo->move_to(canvas->context, points[i].x, points[i].y);
    }
    if (closed) cairo->close_path(canvas->context);
    apply_pen(canvas, pen, closed);
}

void paint_circle(Canvas *canvas, Point centre, double radius, const Pen *pen) {
    canvas->cairo.arc(canvas->context, centre.x, centre.y, radius, 0, 2 * M_PI);
    apply_pen(canvas, pen, true);
}

cairo_surface_t *raster_surface(const Canvas *canvas, Raster raster) {
    return canvas->cairo.image_surface_create_for_data((unsigned char *)raster.pixels, CAIRO_FORMAT_ARGB32,
                                                       raster.columns, raster.rows, raster.columns * 4);
}

void paint_raster(Canvas *canvas, Raster raster, Box box) {
    const Cairo *cairo = &canvas->cairo;
    cairo_t *context = canvas->context;
    cairo_surface_t *source = raster_surface(canvas, raster);
    cairo->save(context);
    cairo->rectangle(context, box.left, box.top, box.width, box.height);
    cairo->clip(context);
    cairo->translate(context, box.left, box.top);
    cairo->scale(context, box.width / raster.columns, box.height / raster.rows);
    cairo->set_source_surface(context, source, 0, 0);
    cairo->pattern_set_filter(cairo->get_source(context), CAIRO_FILTER_NEAREST);
    cairo->pattern_set_extend(cairo->get_source(context), CAIRO_EXTEND_PAD);
    cairo->paint(context);
    cairo->restore(context);
    cairo->surface_finish(source); // so that a PDF page takes its own copy of the pixels
    cairo->surface_destroy(source);
}

// Also selects the label's font.
double paint_label_width(Canvas *canvas, const Label *label) {
    const Cairo *cairo = &canvas->cairo;
    cairo->select_font_face(canvas->context, (const char *[]){"Helvetica", "Times", "Courier"}[label->family],
                            label->italic ? CAIRO_FONT_SLANT_ITALIC : CAIRO_FONT_SLANT_NORMAL,
                            label->bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo->set_font_size(canvas->context, label->size);
    cairo_text_extents_t extents;
    cairo->text_extents(canvas->context, label->text, &extents);
    return extents.x_advance;
}

static void paint_label(Canvas *canvas, const Label *label) {
    const Cairo *cairo = &canvas->cairo;
    double width = paint_label_width(canvas, label);
    cairo->save(canvas->context);
    cairo->translate(canvas->context, label->at.x, label->at.y);
    cairo->rotate(canvas->context, -label->degrees * M_PI / 180);
    cairo->move_to(canvas->context, -label->anchor * width, 0);
    set_colour(canvas, label->colour);
    cairo->show_text(canvas->context, label->text);
    cairo->new_path(canvas->context);
    cairo->restore(canvas->context);
}

// ---- The files

cairo_surface_t *paint_begin_pixels(Canvas *canvas) {
    return canvas->cairo.image_surface_create(CAIRO_FORMAT_ARGB32, (int)lround(canvas->width * canvas->scale),
                                              (int)lround(canvas->height * canvas->scale));
}

static void finish_png(Canvas *canvas) {
    cairo_status_t outcome = canvas->cairo.surface_write_to_png_stream(canvas->surface, canvas_write, canvas);
    if (outcome != CAIRO_STATUS_SUCCESS) status_fail(&canvas->status, "%s", canvas->cairo.status_to_string(outcome));
}

static cairo_surface_t *begin_pdf(Canvas *canvas) {
    return canvas->cairo.pdf_surface_create_for_stream(canvas_write, canvas, canvas->width, canvas->height);
}

static void finish_pdf(Canvas *canvas) { canvas->cairo.surface_finish(canvas->surface); }

const CanvasKind png_canvas = {"png",        paint_begin_pixels, paint_clip,        paint_path, paint_circle,
                               paint_raster, paint_label,        paint_label_width, finish_png};
const CanvasKind pdf_canvas = {"pdf",        begin_pdf,   paint_clip,        paint_path, paint_circle,
                               paint_raster, paint_label, paint_label_width, finish_pdf};
