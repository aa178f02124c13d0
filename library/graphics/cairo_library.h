// Cairo, loaded when a script first draws, so that start-up does not pay for it and its fonts.
#pragma once

#include <cairo/cairo-pdf.h>
#include <cairo/cairo.h>

#include "runtime/status.h"

// clang-format off
#define CAIRO_FUNCTIONS(X)                                                                                             \
    X(arc) X(clip) X(close_path) X(create) X(destroy) X(fill_preserve) X(get_source) X(image_surface_create)           \
    X(image_surface_create_for_data) X(image_surface_get_data) X(image_surface_get_stride) X(line_to) X(move_to)       \
    X(new_path) X(paint) X(pattern_set_extend) X(pattern_set_filter) X(pdf_surface_create_for_stream) X(rectangle)     \
    X(reset_clip) X(restore) X(rotate) X(save) X(scale) X(select_font_face) X(set_antialias) X(set_dash)               \
    X(set_font_size) X(set_line_cap) X(set_line_join) X(set_line_width) X(set_source_rgba) X(set_source_surface)       \
    X(show_page) X(show_text) X(status) X(status_to_string) X(stroke_preserve) X(surface_destroy) X(surface_finish)    \
    X(surface_flush) X(surface_status) X(surface_write_to_png_stream) X(text_extents) X(translate)
// clang-format on

typedef struct Cairo {
#define X(name) __typeof__(cairo_##name) *(name);
    CAIRO_FUNCTIONS(X)
#undef X
} Cairo;

bool cairo_load(Cairo *cairo, Status *status);
