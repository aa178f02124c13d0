// Opening and closing canvases. One that a script leaves open is completed when its runtime closes.
#include "library/graphics/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "library/files/access.h"
#include "library/graphics/terminal.h"

enum { LARGEST_SIDE = 16384 };

typedef struct Device {
    Canvas canvas;
    Runtime *rt;
} Device;

static void note_cairo_failure(Canvas *canvas) {
    cairo_status_t outcome = canvas->cairo.status(canvas->context);
    if (outcome == CAIRO_STATUS_SUCCESS) outcome = canvas->cairo.surface_status(canvas->surface);
    if (outcome != CAIRO_STATUS_SUCCESS)
        status_fail(&canvas->status, "cannot draw: %s", canvas->cairo.status_to_string(outcome));
}

// Does nothing the second time.
static void complete(Canvas *canvas) {
    if (canvas->context) {
        canvas->kind->finish(canvas);
        note_cairo_failure(canvas);
        canvas->cairo.destroy(canvas->context);
        canvas->cairo.surface_destroy(canvas->surface);
        if (!canvas->status.failed) outlet_commit(canvas->output, &canvas->status);
    }
    outlet_close(canvas->output);
    free(canvas->letters);
    *canvas = (Canvas){.status = canvas->status};
}

static void finalize(void *pointer) {
    Device *device = pointer;
    bool was_open = device->canvas.context;
    complete(&device->canvas);
    if (was_open && device->canvas.status.failed) report_lost_output(device->rt, &device->canvas.status);
    free(device);
}

static Canvas *any_canvas(const Call *call) {
    Value handle = call->args[0];
    if (!is_object_of(handle, T_EXTERNAL) || as_external(handle)->finalize != finalize) raise_invalid_argument(call, 0);
    return &((Device *)as_external(handle)->pointer)->canvas;
}

Canvas *canvas_argument(const Call *call) {
    Canvas *canvas = any_canvas(call);
    if (!canvas->context) raise_error(call->rt, "the device is closed");
    note_cairo_failure(canvas);
    raise_if_failed(call->rt, &canvas->status);
    return canvas;
}

static const CanvasKind *kind_argument(const Call *call) {
    static const CanvasKind *const kinds[] = {&pdf_canvas, &png_canvas, &svg_canvas, &terminal_canvas};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i]->name, string_argument(call, 0)) == 0) return kinds[i];
    raise_invalid_argument(call, 0);
}

static void open_output(const Call *call, Canvas *canvas) {
    Job job = file_job(call->rt);
    job.attention = NULL; // an interrupt must not cost the pages that are done
    if (is_null(call->args[1]))
        canvas->output = outlet_open(&job, "", OUTLET_MEMORY, false, &canvas->status);
    else
        canvas->output =
            outlet_open(&job, usable_path(call->rt, string_argument(call, 1)), OUTLET_REPLACE, false, &canvas->status);
}

static Value canvas_open(Call *call) {
    Runtime *rt = call->rt;
    Value handle;
    Device *device = owned_new(rt, sizeof *device, finalize, &handle);
    *device =
        (Device){{kind_argument(call), real_argument(call, 2), real_argument(call, 3), real_argument(call, 4)}, rt};
    Canvas *canvas = &device->canvas;
    double shorter = fmin(canvas->width, canvas->height), longer = fmax(canvas->width, canvas->height);
    if (!(shorter > 0 && shorter * canvas->scale >= 1 && longer * canvas->scale <= LARGEST_SIDE))
        raise_error(rt, "a picture's sides must be from 1 to %d pixels or points long", LARGEST_SIDE);
    if (cairo_load(&canvas->cairo, &canvas->status)) open_output(call, canvas);
    raise_if_failed(rt, &canvas->status);
    canvas->surface = canvas->kind->begin(canvas);
    canvas->context = canvas->cairo.create(canvas->surface);
    canvas->cairo.scale(canvas->context, canvas->scale, canvas->scale);
    canvas->cairo.set_line_join(canvas->context, CAIRO_LINE_JOIN_ROUND);
    raise_if_failed(rt, &canvas->status);
    return handle;
}

static Value canvas_close(Call *call) {
    Canvas *canvas = any_canvas(call);
    complete(canvas);
    raise_if_failed(call->rt, &canvas->status);
    return NIL;
}

static Value canvas_turn_page(Call *call) {
    Canvas *canvas = canvas_argument(call);
    canvas->cairo.show_page(canvas->context);
    return NIL;
}

static Value terminal_picture(Call *call) {
    Canvas *canvas = canvas_argument(call);
    if (canvas->kind != &terminal_canvas) raise_invalid_argument(call, 0);
    Text text = text_new(call->rt);
    add_terminal_picture(&text, canvas, isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: ""));
    return text_value(&text);
}

static Value terminal_size(Call *call) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) size = (struct winsize){24, 80};
    return integers_value(call->rt, (int32_t[]){size.ws_col, size.ws_row}, 2);
}

BUILTINS(device) = {
    {".canvasOpen", "kind, path, width, height, scale", canvas_open},
    {".canvasClose", "canvas", canvas_close},
    {".canvasTurnPage", "canvas", canvas_turn_page},
    {".terminalPicture", "canvas", terminal_picture},
    {".terminalSize", "", terminal_size},
    {0},
};
