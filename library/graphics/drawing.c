// Drawing vectors of marks on a canvas. Places come in points from the bottom left, and styles are recycled.
#include <ctype.h>

#include "library/graphics/device.h"
#include "runtime/text/utf8.h"

// Cairo's fixed-point places overflow far outside a picture.
enum { FARTHEST = 30000, LARGEST_RASTER = 16384, SYMBOL_COUNT = 26 };

typedef struct Numbers {
    const double *cells;
    int64_t count;
} Numbers;

static Numbers numbers_argument(const Call *call, int index) {
    return (Numbers){reals(call->rt, call->args[index]), length_of(call->args[index])};
}

static double number_at(Numbers numbers, int64_t i) {
    return numbers.count > 0 ? numbers.cells[i % numbers.count] : NAN;
}

static Colour colour_at(Numbers colours, int64_t i) {
    double packed = number_at(colours, i);
    return packed >= 0 && packed <= UINT32_MAX ? (Colour)packed : 0;
}

static double bounded(double x) { return fmax(-FARTHEST, fmin(x, FARTHEST)); }

// Arguments 1 and 2 of each builtin.
typedef struct Places {
    Numbers x, y;
    double height;
} Places;

static Places places_arguments(const Call *call, const Canvas *canvas) {
    return (Places){numbers_argument(call, 1), numbers_argument(call, 2), canvas->height};
}

static Point true_place(const Places *places, int64_t i) {
    return (Point){number_at(places->x, i), places->height - number_at(places->y, i)};
}

static bool is_present(Point point) { return isfinite(point.x) && isfinite(point.y); }
static bool is_far(Point point) { return fabs(point.x) > FARTHEST || fabs(point.y) > FARTHEST; }
static Point pulled_in(Point point) { return (Point){bounded(point.x), bounded(point.y)}; }

// Returns false where the place is missing.
static bool place_at(const Places *places, int64_t i, Point *point) {
    *point = pulled_in(true_place(places, i));
    return is_present(true_place(places, i));
}

static Box box_of(const Places *corners) {
    Point a, b;
    place_at(corners, 0, &a);
    place_at(corners, 1, &b);
    return (Box){fmin(a.x, b.x), fmin(a.y, b.y), fabs(a.x - b.x), fabs(a.y - b.y)};
}

// Arguments 3 to 6 of the builtins that use a pen.
typedef struct Pens {
    Numbers stroke, fill, width;
    const char *const *dashes; // hexadecimal digits, in line widths; NA for no line
    int64_t dash_count;
} Pens;

static Pens pens_arguments(const Call *call) {
    if (length_of(call->args[6]) == 0) raise_invalid_argument(call, 6);
    return (Pens){numbers_argument(call, 3), numbers_argument(call, 4), numbers_argument(call, 5),
                  strings(call->rt, call->args[6]), length_of(call->args[6])};
}

static Pen pen_at(const Pens *pens, int64_t i) {
    const char *dashes = pens->dashes[i % pens->dash_count];
    double width = number_at(pens->width, i);
    if (!dashes || !(width >= 0)) return (Pen){.fill = colour_at(pens->fill, i), .width = 1};
    Pen pen = {colour_at(pens->stroke, i), colour_at(pens->fill, i), fmax(bounded(width), 0.1)};
    for (; isxdigit((unsigned char)*dashes) && pen.dash_count < DASH_LIMIT; dashes++) {
        int length = isdigit((unsigned char)*dashes) ? *dashes - '0' : tolower(*dashes) - 'a' + 10;
        pen.dashes[pen.dash_count++] = fmax(length, 1) * fmax(pen.width, 0.75);
    }
    return pen;
}

static Value set_clip(Call *call) {
    Canvas *canvas = canvas_argument(call);
    Places corners = places_arguments(call, canvas);
    canvas->kind->clip(canvas, box_of(&corners));
    return NIL;
}

// ---- Paths

enum { POINTS_PER_EDGE = 5 };

// Pulling in a far end would turn the edge, so it first gets a point wherever it crosses one of the four bounds.
// Writes the points after `from`, and returns how many.
static int add_edge(Point *out, Point from, Point to) {
    Point step = {to.x - from.x, to.y - from.y};
    double across = copysign(FARTHEST, step.x), down = copysign(FARTHEST, step.y);
    double shares[2][2] = {{(-across - from.x) / step.x, (across - from.x) / step.x},
                           {(-down - from.y) / step.y, (down - from.y) / step.y}};
    int count = 0;
    for (int x = 0, y = 0; x + y < 4;) {
        double share = y == 2 || (x < 2 && shares[0][x] < shares[1][y]) ? shares[0][x++] : shares[1][y++];
        if (share > 0 && share < 1) out[count++] = pulled_in((Point){from.x + share * step.x, from.y + share * step.y});
    }
    out[count] = pulled_in(to);
    return count + 1;
}

static void draw_path(Runtime *rt, Canvas *canvas, const Point *points, int64_t count, bool closed, const Pen *pen) {
    bool reaches_far = false;
    for (int64_t i = 0; i < count; i++) reaches_far |= is_far(points[i]);
    if (!reaches_far) {
        canvas->kind->path(canvas, points, count, closed, pen);
        return;
    }
    Scope scope = scope_open(rt);
    Point *near = SCRATCH(rt, Point, POINTS_PER_EDGE * count + 1);
    int64_t near_count = 1;
    near[0] = pulled_in(points[0]);
    for (int64_t i = 1; i < count + closed; i++)
        near_count += add_edge(near + near_count, points[i - 1], points[i % count]);
    canvas->kind->path(canvas, near, near_count, closed, pen);
    scope_close(rt, scope);
}

// Each path has `run` places, and is left out where one is missing. With a run of 0, missing places part the paths.
static Value draw_paths(Call *call) {
    Canvas *canvas = canvas_argument(call);
    Places places = places_arguments(call, canvas);
    Pens pens = pens_arguments(call);
    bool closed = flag_argument(call, 7);
    LineEnd end = choice_argument(call, 9, (const char *const[]){"round", "butt", "square", NULL});
    int64_t run = count_argument(call, 8), count = 0, paths = 0;
    Point *points = SCRATCH(call->rt, Point, places.x.count);
    for (int64_t i = 0; i < places.x.count; i++) {
        points[count] = true_place(&places, i);
        bool present = is_present(points[count]);
        count += present;
        if (run > 0 ? (i + 1) % run != 0 : present && i + 1 < places.x.count) continue;
        Pen pen = pen_at(&pens, run > 0 ? i / run : paths);
        pen.end = end;
        if (count > 1 && count >= run) draw_path(call->rt, canvas, points, count, closed, &pen);
        paths += count > 0;
        count = 0;
        check_interrupt(call->rt);
    }
    return NIL;
}

// ---- Symbols

enum { CIRCLE = 1, SQUARE = 2, DIAMOND = 4, UP = 8, DOWN = 16, PLUS = 32, CROSS = 64, SOLID = 128, FILLED = 256 };

// The parts of each value of pch. SOLID ones are filled with the line's colour, and FILLED ones with their own.
static const int symbol_parts[SYMBOL_COUNT] = {SQUARE,
                                               CIRCLE,
                                               UP,
                                               PLUS,
                                               CROSS,
                                               DIAMOND,
                                               DOWN,
                                               SQUARE | CROSS,
                                               PLUS | CROSS,
                                               DIAMOND | PLUS,
                                               CIRCLE | PLUS,
                                               UP | DOWN,
                                               SQUARE | PLUS,
                                               CIRCLE | CROSS,
                                               SQUARE | UP,
                                               SQUARE | SOLID,
                                               CIRCLE | SOLID,
                                               UP | SOLID,
                                               DIAMOND | SOLID,
                                               CIRCLE | SOLID,
                                               CIRCLE | SOLID,
                                               CIRCLE | FILLED,
                                               SQUARE | FILLED,
                                               DIAMOND | FILLED,
                                               UP | FILLED,
                                               DOWN | FILLED};

typedef struct Outline {
    int part, count;
    Point corners[4]; // in radii
} Outline;

static const Outline outlines[] = {
    {SQUARE, 4, {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}}},
    {DIAMOND, 4, {{-1.3, 0}, {0, -1.3}, {1.3, 0}, {0, 1.3}}},
    {UP, 3, {{0, -1.55}, {1.35, 0.78}, {-1.35, 0.78}}},
    {DOWN, 3, {{0, 1.55}, {1.35, -0.78}, {-1.35, -0.78}}},
    {PLUS, 2, {{-1.4, 0}, {1.4, 0}}},
    {PLUS, 2, {{0, -1.4}, {0, 1.4}}},
    {CROSS, 2, {{-1, -1}, {1, 1}}},
    {CROSS, 2, {{-1, 1}, {1, -1}}},
};

static void draw_symbol(Canvas *canvas, Point at, int symbol, double radius, Pen pen) {
    int parts = symbol_parts[symbol];
    if (!(parts & FILLED)) pen.fill = parts & SOLID ? pen.stroke : 0;
    if (symbol >= 15 && symbol <= 18) pen.stroke = 0;
    if (symbol == 20) radius *= 2.0 / 3;
    if (parts & CIRCLE) canvas->kind->circle(canvas, at, radius, &pen);
    for (const Outline *outline = outlines; outline < outlines + COUNT_OF(outlines); outline++) {
        if (!(parts & outline->part)) continue;
        Point corners[4];
        for (int i = 0; i < outline->count; i++)
            corners[i] = (Point){at.x + radius * outline->corners[i].x, at.y + radius * outline->corners[i].y};
        canvas->kind->path(canvas, corners, outline->count, outline->count > 2, &pen);
    }
}

// The spots, one pixel or point wide, that hold a symbol. Where all symbols are alike and opaque, a second adds
// nothing, so a cloud of millions costs no more than the area that it covers.
typedef struct Spots {
    bool *taken; // NULL where every symbol must be drawn
    int64_t columns, rows;
} Spots;

static Spots spots_for(const Call *call, const Canvas *canvas, const Pen *pen) {
    Spots spots = {NULL, (int64_t)(canvas->width * fmax(canvas->scale, 1)),
                   (int64_t)(canvas->height * fmax(canvas->scale, 1))};
    bool alike = pen->stroke >> 24 == 0xFF && !is_visible_colour(pen->fill);
    for (int index = 3; index <= 8; index++) alike &= length_of(call->args[index]) == 1;
    if (alike && length_of(call->args[1]) > spots.columns * 16)
        spots.taken = scratch_zeros(call->rt, spots.columns * spots.rows, sizeof(bool));
    return spots;
}

static bool claim_spot(const Spots *spots, const Canvas *canvas, Point at) {
    int64_t column = (int64_t)floor(at.x * fmax(canvas->scale, 1)), row = (int64_t)floor(at.y * fmax(canvas->scale, 1));
    if (!spots->taken || column < 0 || column >= spots->columns || row < 0 || row >= spots->rows) return true;
    bool *taken = &spots->taken[row * spots->columns + column], was_free = !*taken;
    *taken = true;
    return was_free;
}

static Value draw_symbols(Call *call) {
    Canvas *canvas = canvas_argument(call);
    Places places = places_arguments(call, canvas);
    Pens pens = pens_arguments(call);
    Numbers symbols = numbers_argument(call, 7), radii = numbers_argument(call, 8);
    Pen first = pen_at(&pens, 0);
    Spots spots = spots_for(call, canvas, &first);
    for (int64_t i = 0; i < places.x.count; i++) {
        Point at;
        double symbol = number_at(symbols, i), radius = number_at(radii, i);
        if (!place_at(&places, i, &at) || !(symbol >= 0 && symbol < SYMBOL_COUNT && radius > 0)) continue;
        if (claim_spot(&spots, canvas, at)) draw_symbol(canvas, at, (int)symbol, bounded(radius), pen_at(&pens, i));
        check_interrupt(call->rt);
    }
    return NIL;
}

// ---- Text

// Arguments 3 to 5 of the two builtins. The fonts are R's: 1 plain, 2 bold, 3 italic, 4 both;
// and 4 more for each family.
static Label label_at(const Call *call, int64_t i) {
    Runtime *rt = call->rt;
    double number = number_at(numbers_argument(call, 5), i);
    FontFamily family = number > 8 ? FONT_MONO : number > 4 ? FONT_SERIF : FONT_SANS;
    double font = number - 4 * family;
    Label label = {strings(rt, call->args[3])[i], .size = fmin(number_at(numbers_argument(call, 4), i), 1000),
                   .bold = font == 2 || font == 4, .italic = font == 3 || font == 4, .family = family};
    if (label.text && !is_valid_utf8(label.text)) raise_error(rt, "a label is not valid UTF-8");
    if (!label.text || !(label.size > 0.1)) label.text = "";
    return label;
}

static Value draw_labels(Call *call) {
    Canvas *canvas = canvas_argument(call);
    Places places = places_arguments(call, canvas);
    Numbers colours = numbers_argument(call, 6), anchors = numbers_argument(call, 7);
    double degrees = real_argument(call, 8);
    for (int64_t i = 0; i < length_of(call->args[3]); i++) {
        Label label = label_at(call, i);
        label.colour = colour_at(colours, i);
        label.anchor = bounded(number_at(anchors, i));
        label.degrees = bounded(degrees);
        if (*label.text && place_at(&places, i, &label.at)) canvas->kind->label(canvas, &label);
        check_interrupt(call->rt);
    }
    return NIL;
}

static Value label_widths(Call *call) {
    Canvas *canvas = canvas_argument(call);
    Value widths = vector_new(call->rt, T_REAL, length_of(call->args[3]));
    for (int64_t i = 0; i < length_of(widths); i++) {
        Label label = label_at(call, i);
        reals_mut(call->rt, widths)[i] = *label.text ? canvas->kind->label_width(canvas, &label) : 0;
    }
    return widths;
}

// ---- Rasters

static uint32_t premultiplied(Colour colour) {
    uint32_t alpha = colour >> 24, pixel = alpha;
    for (int shift = 16; shift >= 0; shift -= 8) pixel = pixel << 8 | (colour >> shift & 0xFF) * alpha / 255;
    return pixel;
}

// The matrix's rows run from left to right, and its columns from the bottom up.
static Value draw_raster(Call *call) {
    Canvas *canvas = canvas_argument(call);
    Places corners = places_arguments(call, canvas);
    Numbers colours = numbers_argument(call, 3);
    int64_t columns = rows_of(call->args[3]), rows = cols_of(call->args[3]);
    if (columns > LARGEST_RASTER || rows > LARGEST_RASTER) raise_invalid_argument(call, 3);
    Raster raster = {SCRATCH(call->rt, uint32_t, colours.count), (int)columns, (int)rows};
    for (int64_t i = 0; i < colours.count; i++)
        raster.pixels[(rows - 1 - i / columns) * columns + i % columns] = premultiplied(colour_at(colours, i));
    Box box = box_of(&corners);
    if (colours.count > 0 && box.width > 0 && box.height > 0) canvas->kind->raster(canvas, raster, box);
    return NIL;
}

BUILTINS(drawing) = {
    {".canvasClip", "canvas, x, y", set_clip},
    {".canvasPaths", "canvas, x, y, stroke, fill, width, dashes, closed, run, lend = \"round\"", draw_paths},
    {".canvasSymbols", "canvas, x, y, stroke, fill, width, dashes, symbols, radii", draw_symbols},
    {".canvasLabels", "canvas, x, y, text, size, font, colour, anchor, degrees", draw_labels},
    {".labelWidths", "canvas, x = NULL, y = NULL, text, size, font", label_widths},
    {".canvasRaster", "canvas, x, y, colours", draw_raster},
    {0},
};
