// Printing vectors, with or without names, and the output that all printing goes through.
#include <float.h>
#include <inttypes.h>

#include "frontend/vm.h"
#include "library/text/printing/printer.h"

enum { FLUSH_SIZE = 1 << 16, DEFAULT_MAX_PRINT = 99999 };

Value option_value(Runtime *rt, const char *name) { return CALL_BASE(rt, "getOption", string_value(rt, name)); }

Printer printer_new(Runtime *rt) {
    Printer printer = {rt, text_new(rt), default_cell_style(rt), .gap = 1, .width = rt->width, .extra = NIL};
    printer.style.quote = '"';
    int32_t max = as_integer(rt, option_value(rt, "max.print"));
    printer.max = max >= 0 ? max : DEFAULT_MAX_PRINT;
    return printer;
}

void printer_flush(Printer *printer) {
    output_write(printer->rt, STREAM_OUTPUT, printer->out.chars, printer->out.length);
    text_truncate(&printer->out, 0);
}

void end_line(Printer *printer) {
    text_add_char(&printer->out, '\n');
    if (printer->out.length < FLUSH_SIZE) return;
    printer_flush(printer);
    check_interrupt(printer->rt);
}

int64_t entries_shown(const Printer *printer, int64_t length) {
    return length <= printer->max + 1 ? length : printer->max;
}

void note_omitted_entries(Printer *printer, int64_t length) {
    int64_t omitted = length - entries_shown(printer, length);
    if (omitted > 0)
        text_printf(&printer->out, " [ reached getOption(\"max.print\") -- omitted %" PRId64 " entries ]\n", omitted);
}

Column label_column(Runtime *rt, Value labels, int64_t start, int64_t count) {
    return column_of(rt, coerce(rt, labels, T_STRING), start, count, (CellStyle){0});
}

static int64_t cells_per_line(int64_t room, int64_t cell_width) {
    return cell_width > 0 && room >= cell_width ? room / cell_width : 1;
}

static void print_indexed(Printer *printer, const Column *column, int64_t count) {
    Text *out = &printer->out;
    int index_width = decimal_width(count);
    int64_t per_line = cells_per_line(printer->width - index_width - 2, column->width + printer->gap);
    Justify justify = column->type == T_STRING && !printer->right ? JUSTIFY_LEFT : JUSTIFY_RIGHT;
    int64_t first = 0;
    do {
        text_repeat(out, ' ', index_width - decimal_width(first + 1));
        text_printf(out, "[%" PRId64 "]", first + 1);
        for (int64_t i = first; i < count && i < first + per_line; i++) {
            text_repeat(out, ' ', printer->gap);
            add_cell(out, column, i, column->width, justify);
        }
        end_line(printer);
        first += per_line;
    } while (first < count);
}

static void print_line_of(Printer *printer, const Column *column, int64_t first, int64_t end, int64_t width) {
    // R widens no complex number to fit its name, and puts no gap after the last.
    for (int64_t i = first; i < end; i++) {
        bool own_width = column->type == T_COMPLEX && !is_na_cell(column, i);
        add_cell(&printer->out, column, i, own_width ? column->width : width, JUSTIFY_RIGHT);
        if (column->type != T_COMPLEX || i + 1 < end) text_repeat(&printer->out, ' ', printer->gap);
    }
    end_line(printer);
}

static void print_named(Printer *printer, const Column *column, Value names, int64_t count) {
    Column labels = label_column(printer->rt, names, 0, count);
    int64_t width = larger(labels.width, column->width);
    int64_t per_line = cells_per_line(printer->width, width + printer->gap);
    for (int64_t first = 0; first < count; first += per_line) {
        int64_t end = smaller(first + per_line, count);
        print_line_of(printer, &labels, first, end, width);
        print_line_of(printer, column, first, end, width);
    }
}

void print_vector(Printer *printer, Value v) {
    Runtime *rt = printer->rt;
    Value names = names_of(rt, v);
    int64_t length = length_of(v), count = entries_shown(printer, length);
    if (length == 0) {
        const char *type = type_of(v) == T_REAL ? "numeric" : type_name(type_of(v));
        text_printf(&printer->out, "%s%s(0)\n", is_null(names) ? "" : "named ", type);
        return;
    }
    Column column = column_of(rt, v, 0, count, printer->style);
    if (is_null(names)) {
        print_indexed(printer, &column, count);
    } else {
        Value title = names_of(rt, attr_get(rt, v, SYM(rt, dimnames)));
        if (!is_null(title)) text_printf(&printer->out, "%s\n", as_string(rt, title) ?: "NA");
        column.imaginary.digits = DBL_DECIMAL_DIG; // under names, R rounds neither part to suit the other
        print_named(printer, &column, names, count);
    }
    note_omitted_entries(printer, length);
}
