// The terminal canvas. Cairo draws one pixel for each dot, and a cell shows its 2 x 4 dots or else a letter.
#include "library/graphics/terminal.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/text/utf8.h"

enum { DOTS_ACROSS = 2, DOTS_DOWN = 4, BRAILLE = 0x2800, COVERED = -1, PALE = 200, GREY_SPREAD = 40 };

static int column_count(const Canvas *canvas) { return (int)lround(canvas->width * canvas->scale) / DOTS_ACROSS; }
static int row_count(const Canvas *canvas) { return (int)lround(canvas->height * canvas->scale) / DOTS_DOWN; }

static cairo_surface_t *begin(Canvas *canvas) {
    canvas->letters = calloc((size_t)column_count(canvas) * (size_t)row_count(canvas) + 1, sizeof *canvas->letters);
    if (!canvas->letters) status_fail(&canvas->status, "out of memory");
    return paint_begin_pixels(canvas);
}

// Every line is one dot wide, and dashes are long enough to see.
static Pen dotted_pen(Canvas *canvas, const Pen *pen) {
    canvas->cairo.set_antialias(canvas->context, CAIRO_ANTIALIAS_NONE);
    Pen dotted = *pen;
    dotted.width = 1 / canvas->scale;
    for (int i = 0; i < pen->dash_count; i++) dotted.dashes[i] *= dotted.width / pen->width;
    return dotted;
}

static void path(Canvas *canvas, const Point *points, int64_t count, bool closed, const Pen *pen) {
    Pen dotted = dotted_pen(canvas, pen);
    paint_path(canvas, points, count, closed, &dotted);
}

// A symbol of the usual size is a single dot.
static void circle(Canvas *canvas, Point centre, double radius, const Pen *pen) {
    Pen dotted = dotted_pen(canvas, pen);
    if (radius * canvas->scale >= 1) {
        paint_circle(canvas, centre, radius, &dotted);
        return;
    }
    Point dot = {(floor(centre.x * canvas->scale) + 0.5) / canvas->scale,
                 (floor(centre.y * canvas->scale) + 0.5) / canvas->scale};
    Pen solid = {.fill = is_visible_colour(pen->fill) ? pen->fill : pen->stroke};
    paint_circle(canvas, dot, 0.6 / canvas->scale, &solid);
}

static double label_width(Canvas *canvas, const Label *line) {
    return (double)utf8_width(line->text) * DOTS_ACROSS / canvas->scale;
}

static void put_letter(Canvas *canvas, int64_t column, int64_t row, int32_t code) {
    int width = code_point_width(code), columns = column_count(canvas);
    if (width == 0 || column < 0 || column + width > columns || row < 0 || row >= row_count(canvas)) return;
    canvas->letters[row * columns + column] = code;
    if (width > 1) canvas->letters[row * columns + column + 1] = COVERED;
}

// Turned text runs down a column.
static void label(Canvas *canvas, const Label *line) {
    bool turned = fabs(line->degrees) > 45;
    double rise = 0.35 * line->size, length = (double)utf8_width(line->text);
    double x = (line->at.x - (turned ? rise : 0)) * canvas->scale / DOTS_ACROSS;
    double y = (line->at.y - (turned ? 0 : rise)) * canvas->scale / DOTS_DOWN;
    int64_t column = (int64_t)floor(turned ? x : x - line->anchor * length + 0.5);
    int64_t row = (int64_t)floor(turned ? y - (1 - line->anchor) * length + 0.5 : y);
    int32_t code;
    for (const char *at = line->text; *at;) {
        at += utf8_next(at, &code);
        put_letter(canvas, column, row, code);
        if (turned)
            row++;
        else
            column += code_point_width(code);
    }
}

static void finish(Canvas *canvas) { (void)canvas; }

const CanvasKind terminal_canvas = {"terminal",   begin, paint_clip,  path,  circle,
                                    paint_raster, label, label_width, finish};

// ---- Showing

typedef struct Cell {
    int32_t code;
    Colour colour; // 0 for the terminal's own, which stands for black and grey
} Cell;

// Paper and pale fills leave no dot.
static void add_dot(Cell *cell, uint32_t pixel, int bit) {
    int alpha = (int)(pixel >> 24), least = 255, most = 0;
    if (alpha == 0) return;
    Colour colour = 0xFF;
    for (int shift = 16; shift >= 0; shift -= 8) {
        int part = (int)(pixel >> shift & 0xFF) * 255 / alpha;
        least = part < least ? part : least;
        most = part > most ? part : most;
        colour = colour << 8 | (Colour)part;
    }
    if (least > PALE) return;
    cell->code |= BRAILLE | bit;
    if (most - least > GREY_SPREAD) cell->colour = colour;
}

static Cell cell_at(Canvas *canvas, int column, int row) {
    static const int bits[DOTS_DOWN][DOTS_ACROSS] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    Cell cell = {canvas->letters[row * column_count(canvas) + column]};
    if (cell.code != 0) return cell;
    const uint32_t *pixels = (const uint32_t *)canvas->cairo.image_surface_get_data(canvas->surface);
    int stride = canvas->cairo.image_surface_get_stride(canvas->surface) / 4;
    for (int down = 0; down < DOTS_DOWN; down++)
        for (int across = 0; across < DOTS_ACROSS; across++)
            add_dot(&cell, pixels[(row * DOTS_DOWN + down) * stride + column * DOTS_ACROSS + across],
                    bits[down][across]);
    return cell;
}

static void change_colour(Text *text, Colour *current, Colour colour) {
    if (colour == *current) return;
    *current = colour;
    if (colour == 0)
        text_add(text, "\033[39m");
    else
        text_printf(text, "\033[38;2;%u;%u;%um", colour >> 16 & 0xFF, colour >> 8 & 0xFF, colour & 0xFF);
}

void add_terminal_picture(Text *text, Canvas *canvas, bool coloured) {
    canvas->cairo.surface_flush(canvas->surface);
    for (int row = 0; row < row_count(canvas); row++) {
        Colour current = 0;
        int blanks = 0;
        for (int column = 0; column < column_count(canvas); column++) {
            Cell cell = cell_at(canvas, column, row);
            blanks += cell.code == 0;
            if (cell.code <= 0) continue;
            text_repeat(text, ' ', blanks);
            blanks = 0;
            if (coloured) change_colour(text, &current, cell.colour);
            text_add_code_point(text, (uint32_t)cell.code);
        }
        change_colour(text, &current, 0);
        text_add_char(text, '\n');
    }
}
