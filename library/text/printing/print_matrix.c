// Printing matrices, wrapped at the width, and arrays as a run of them.
#include <inttypes.h>

#include "library/text/printing/printer.h"
#include "runtime/text/utf8.h"

enum { TITLE_INDENT = 2 };

// The first two dimensions of an array, with their labels.
typedef struct Sheet {
    Value cells;
    int64_t rows, cols;
    Value row_names, col_names;
    const char *row_title, *col_title; // the names of the dimnames, or NULL
    Column row_labels;
    int64_t margin, indent; // the width that row labels take, and the spaces before each
} Sheet;

static const char *axis_title(Runtime *rt, Value v, int axis) {
    Value titles = names_of(rt, attr_get(rt, v, SYM(rt, dimnames)));
    if (is_null(titles)) return NULL;
    return string_at(titles, axis) ?: "NA";
}

static Sheet sheet_of(Runtime *rt, Value v, const int32_t *extents) {
    Sheet sheet = {v, extents[0], extents[1], axis_names(rt, v, 0), axis_names(rt, v, 1)};
    sheet.row_title = axis_title(rt, v, 0);
    sheet.col_title = axis_title(rt, v, 1);
    sheet.margin = decimal_width(sheet.rows + 1) + 3;
    if (!is_null(sheet.row_names)) {
        sheet.row_labels = label_column(rt, sheet.row_names, 0, sheet.rows);
        sheet.margin = sheet.row_labels.width;
    }
    if (sheet.row_title) {
        int64_t overhang = utf8_width(sheet.row_title) - sheet.margin;
        sheet.indent = larger(overhang, TITLE_INDENT);
        sheet.margin += sheet.indent;
    }
    return sheet;
}

static void add_row_label(Text *out, const Sheet *sheet, int64_t row) {
    if (is_null(sheet->row_names)) {
        text_repeat(out, ' ', sheet->margin - 3 - decimal_width(row + 1));
        text_printf(out, "[%" PRId64 ",]", row + 1);
    } else {
        text_repeat(out, ' ', sheet->indent);
        add_cell(out, &sheet->row_labels, row, sheet->margin - sheet->indent, JUSTIFY_LEFT);
    }
}

static void add_column_label(Printer *printer, const Sheet *sheet, int64_t col, int64_t width, Justify justify) {
    text_repeat(&printer->out, ' ', printer->gap);
    if (is_null(sheet->col_names)) {
        if (is_string(sheet->cells)) justify = JUSTIFY_LEFT;
        add_justified(&printer->out, scratch_printf(printer->rt, "[,%" PRId64 "]", col + 1), width, justify);
    } else {
        Column label = label_column(printer->rt, sheet->col_names, col, 1);
        add_cell(&printer->out, &label, col, width, justify);
    }
}

static Column sheet_column(const Printer *printer, const Sheet *sheet, int64_t offset, int64_t col) {
    Runtime *rt = printer->rt;
    int64_t count = length_of(sheet->cells) > 0 ? sheet->rows : 0;
    Column column = column_of(rt, sheet->cells, offset + col * sheet->rows, count, printer->style);
    int64_t label_width =
        is_null(sheet->col_names) ? decimal_width(col + 1) + 3 : label_column(rt, sheet->col_names, col, 1).width;
    column.width = larger(column.width, label_width);
    return column;
}

// As many columns as fit on a line.
typedef struct Band {
    const Column *columns;
    int64_t first, end;
} Band;

static void print_band(Printer *printer, const Sheet *sheet, Band band, int64_t offset, int64_t shown_rows) {
    Text *out = &printer->out;
    Justify justify = is_string(sheet->cells) && !printer->right ? JUSTIFY_LEFT : JUSTIFY_RIGHT;
    if (sheet->col_title) text_printf(out, "%*s%s\n", (int)sheet->margin, "", sheet->col_title);
    add_justified(out, sheet->row_title ?: "", sheet->margin, JUSTIFY_LEFT);
    for (int64_t col = band.first; col < band.end; col++)
        add_column_label(printer, sheet, col, band.columns[col].width, justify);
    end_line(printer);
    for (int64_t row = 0; row < shown_rows; row++) {
        add_row_label(out, sheet, row);
        for (int64_t col = band.first; col < band.end && length_of(sheet->cells) > 0; col++) {
            text_repeat(out, ' ', printer->gap);
            add_cell(out, &band.columns[col], offset + col * sheet->rows + row, band.columns[col].width, justify);
        }
        end_line(printer);
    }
}

// `offset` is the place of the sheet's first cell in the array.
static void print_sheet(Printer *printer, const Sheet *sheet, int64_t offset, int64_t shown_rows) {
    Column *columns = SCRATCH(printer->rt, Column, sheet->cols);
    for (int64_t col = 0; col < sheet->cols; col++) columns[col] = sheet_column(printer, sheet, offset, col);
    Band band = {columns};
    do {
        int64_t used = sheet->margin;
        for (band.first = band.end; band.end < sheet->cols; band.end++) {
            used += columns[band.end].width + printer->gap;
            if (used >= printer->width && band.end > band.first) break;
        }
        print_band(printer, sheet, band, offset, shown_rows);
    } while (band.end < sheet->cols);
}

static void print_matrix(Printer *printer, const Sheet *sheet) {
    if (sheet->rows == 0 && sheet->cols == 0) {
        text_add(&printer->out, "<0 x 0 matrix>\n");
        return;
    }
    int64_t shown = sheet->rows;
    if (sheet->cols > 0 && printer->max / sheet->cols < shown) shown = printer->max / sheet->cols;
    print_sheet(printer, sheet, 0, shown);
    if (shown < sheet->rows)
        text_printf(&printer->out, " [ reached getOption(\"max.print\") -- omitted %" PRId64 " row%s ]\n",
                    sheet->rows - shown, sheet->rows - shown == 1 ? "" : "s");
}

// ---- Arrays of three or more dimensions

static void print_slice_heading(Printer *printer, Value v, const int32_t *extents, int rank, int64_t slice) {
    text_add(&printer->out, ", ");
    for (int axis = 2; axis < rank; axis++) {
        int64_t index = slice % extents[axis];
        slice /= extents[axis];
        Value names = axis_names(printer->rt, v, axis);
        const char *title = axis_title(printer->rt, v, axis);
        if (is_null(names))
            text_printf(&printer->out, ", %" PRId64, index + 1);
        else
            text_printf(&printer->out, ", %s%s%s", title ?: "", title ? " = " : "", string_at(names, index) ?: "NA");
    }
    text_add(&printer->out, "\n\n");
}

static void print_sliceless(Printer *printer, const Sheet *sheet, const int32_t *extents, int rank) {
    for (int axis = 0; axis < rank; axis++) text_printf(&printer->out, "%s%d", axis ? " x " : "<", extents[axis]);
    text_printf(&printer->out, " array of %s>\n", type_name(type_of(sheet->cells)));
    print_sheet(printer, sheet, 0, sheet->rows);
    end_line(printer);
}

static void note_omitted_slices(Text *out, int64_t rows, int64_t slices) {
    if (rows == 0 && slices == 0) return;
    text_add(out, " [ reached getOption(\"max.print\") -- omitted");
    if (rows > 0) text_printf(out, " %" PRId64 " row(s)%s", rows, slices > 0 ? " and" : "");
    if (slices > 0) text_printf(out, " %" PRId64 " matrix slice(s)", slices);
    text_add(out, " ]\n");
}

static void print_slices(Printer *printer, const Sheet *sheet, const int32_t *extents, int rank, int64_t slices) {
    int64_t size = sheet->rows * sheet->cols, shown = slices, last_rows = sheet->rows;
    if (size > 0 && printer->max / size < slices) {
        int64_t rows = printer->max / sheet->cols;
        shown = run_count(rows, sheet->rows);
        last_rows = rows - (shown - 1) * sheet->rows;
    }
    for (int64_t slice = 0; slice < shown; slice++) {
        Scope scope = scope_open(printer->rt);
        print_slice_heading(printer, sheet->cells, extents, rank, slice);
        print_sheet(printer, sheet, slice * size, slice == shown - 1 ? last_rows : sheet->rows);
        end_line(printer);
        scope_close(printer->rt, scope);
    }
    note_omitted_slices(&printer->out, sheet->rows - last_rows, slices - shown);
}

void print_array(Printer *printer, Value v) {
    Runtime *rt = printer->rt;
    int rank = rank_of(rt, v);
    if (rank < 2) {
        print_vector(printer, v);
        return;
    }
    const int32_t *extents = integers(rt, attr_get(rt, v, SYM(rt, dim)));
    Sheet sheet = sheet_of(rt, v, extents);
    int64_t slices = 1;
    for (int axis = 2; axis < rank; axis++)
        if (__builtin_mul_overflow(slices, extents[axis], &slices)) raise_error(rt, "too many slices to print");
    if (rank == 2)
        print_matrix(printer, &sheet);
    else if (slices == 0)
        print_sliceless(printer, &sheet, extents, rank);
    else
        print_slices(printer, &sheet, extents, rank, slices);
}
