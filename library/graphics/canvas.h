// A canvas is one picture file, or the terminal, and the few marks that all plots are made of. Places are in points
// from the top left. No operation raises an error: a failure waits in `status`.
#pragma once

#include "formats/outlet.h"
#include "library/graphics/cairo_library.h"

// 0xAARRGGBB
typedef uint32_t Colour;
static inline double colour_part(Colour colour, int shift) { return (colour >> shift & 0xFF) / 255.0; }
static inline bool is_visible_colour(Colour colour) { return colour >> 24 != 0; }

enum { DASH_LIMIT = 8 };

// In the order of par("lend").
typedef enum LineEnd { END_ROUND, END_BUTT, END_SQUARE } LineEnd;

typedef struct Pen {
    Colour stroke, fill;
    double width;
    double dashes[DASH_LIMIT]; // lengths drawn and skipped, in turn
    int dash_count;
    LineEnd end;
} Pen;

typedef struct Point {
    double x, y;
} Point;

typedef struct Box {
    double left, top, width, height;
} Box;

typedef enum FontFamily { FONT_SANS, FONT_SERIF, FONT_MONO } FontFamily;

// One line of text, whose baseline passes through `at`.
typedef struct Label {
    const char *text;
    Point at;
    double anchor; // where `at` lies along it, from 0 to 1
    double size, degrees;
    Colour colour;
    bool bold, italic;
    FontFamily family;
} Label;

// Premultiplied pixels, row by row from the top.
typedef struct Raster {
    uint32_t *pixels;
    int columns, rows;
} Raster;

typedef struct Canvas Canvas;

typedef struct CanvasKind {
    const char *name;
    cairo_surface_t *(*begin)(Canvas *canvas); // gives the surface that Cairo draws on, or only measures with
    void (*clip)(Canvas *canvas, Box box);
    void (*path)(Canvas *canvas, const Point *points, int64_t count, bool closed, const Pen *pen);
    void (*circle)(Canvas *canvas, Point centre, double radius, const Pen *pen);
    void (*raster)(Canvas *canvas, Raster raster, Box box);
    void (*label)(Canvas *canvas, const Label *label);
    double (*label_width)(Canvas *canvas, const Label *label);
    void (*finish)(Canvas *canvas); // adds the rest of the picture to the output
} CanvasKind;

struct Canvas {
    const CanvasKind *kind;
    double width, height;
    double scale; // pixels for each point
    Outlet *output;
    Status status;
    Cairo cairo;
    cairo_surface_t *surface;
    cairo_t *context;
    int clip_count;   // SVG's
    int32_t *letters; // the terminal's: a code point or 0 for each cell
};

extern const CanvasKind pdf_canvas, png_canvas, svg_canvas, terminal_canvas;

// A cairo_write_func_t that adds to a canvas's output.
cairo_status_t canvas_write(void *canvas, const unsigned char *bytes, unsigned length);

// The marks as Cairo makes them, for every kind but SVG.
cairo_surface_t *paint_begin_pixels(Canvas *canvas);
void paint_clip(Canvas *canvas, Box box);
void paint_path(Canvas *canvas, const Point *points, int64_t count, bool closed, const Pen *pen);
void paint_circle(Canvas *canvas, Point centre, double radius, const Pen *pen);
void paint_raster(Canvas *canvas, Raster raster, Box box);
double paint_label_width(Canvas *canvas, const Label *label);
// The caller destroys it.
cairo_surface_t *raster_surface(const Canvas *canvas, Raster raster);
