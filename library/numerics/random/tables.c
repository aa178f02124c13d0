// Random tables with given margins, by Patefield's (1981) algorithm, which uses the stream as R does.
#include "library/numerics/random/stream.h"

// A cell shares `row` and `column` items out of `total`, so its count is hypergeometric.
typedef struct Cell {
    double row, column, total;
} Cell;

// Those of the first whole numbers, where so many tables are drawn that they are wanted often.
typedef struct LogFactorials {
    double *known;
    int64_t count;
} LogFactorials;

static double log_factorial(LogFactorials logs, double n) {
    int sign = 0;
    return n >= 0 && n < (double)logs.count ? logs.known[(int64_t)n] : lgamma_r(n + 1, &sign);
}

static LogFactorials log_factorials(Runtime *rt, int64_t count) {
    LogFactorials logs = {SCRATCH(rt, double, count)};
    for (; logs.count < count; logs.count++) logs.known[logs.count] = log_factorial(logs, (double)logs.count);
    return logs;
}

static double chance_of(LogFactorials logs, Cell cell, double count) {
    double margins = log_factorial(logs, cell.row) + log_factorial(logs, cell.total - cell.row) +
                     log_factorial(logs, cell.column) + log_factorial(logs, cell.total - cell.column) -
                     log_factorial(logs, cell.total);
    return exp(margins - log_factorial(logs, count) - log_factorial(logs, cell.row - count) -
               log_factorial(logs, cell.column - count) -
               log_factorial(logs, cell.total - cell.row - cell.column + count));
}

// Inverts the distribution over the counts from the mean outward, above and below by turns.
static int32_t draw_cell(Twister *twister, LogFactorials logs, Cell cell) {
    if (cell.total == 0) return 0;
    double middle = floor(cell.row * (cell.column / cell.total) + 0.5), neither = cell.total - cell.row - cell.column;
    double above = chance_of(logs, cell, middle), below = above, passed = above, wanted = twister_uniform(twister);
    double high = middle, low = middle;
    while (passed < wanted && (above > 0 || below > 0)) {
        high++;
        if (above > 0) above *= (cell.column - high + 1) * (cell.row - high + 1) / (high * (neither + high));
        if ((passed += above) >= wanted) return (int32_t)high;
        low--;
        if (below > 0) below *= (low + 1) * (neither + low + 1) / ((cell.column - low) * (cell.row - low));
        if ((passed += below) >= wanted) return (int32_t)low;
    }
    return (int32_t)middle;
}

typedef struct Margins {
    const int32_t *rows, *columns;
    int64_t height, width;
    double total;
    LogFactorials logs;
} Margins;

// The last row holds what is left of each column meanwhile.
static void draw_table(Twister *twister, const Margins *margins, int32_t *table) {
    int64_t height = margins->height, width = margins->width;
    int32_t *left = table + height - 1;
    for (int64_t j = 0; j < width; j++) left[j * height] = margins->columns[j];
    double below = margins->total;
    for (int64_t i = 0; i < height - 1; i++) {
        Cell cell = {margins->rows[i], 0, below};
        below -= cell.row;
        for (int64_t j = 0; j < width; j++) {
            cell.column = left[j * height];
            int32_t count = table[j * height + i] =
                j + 1 < width ? draw_cell(twister, margins->logs, cell) : (int32_t)cell.row;
            left[j * height] -= count;
            cell.row -= count;
            cell.total -= cell.column;
        }
    }
}

static double margin_total(const Call *call, int index) {
    const int32_t *counts = integers(call->rt, call->args[index]);
    double total = 0;
    for (int64_t i = 0; i < length_of(call->args[index]); i++) total += counts[i] < 0 ? NAN : (double)counts[i];
    if (length_of(call->args[index]) < 2 || isnan(total)) raise_invalid_argument(call, index);
    return total;
}

// Each column of the result is a table.
static Value random_tables(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = count_argument(call, 0);
    Margins margins = {integers(rt, call->args[1]), integers(rt, call->args[2]), length_of(call->args[1]),
                       length_of(call->args[2]), margin_total(call, 1)};
    if (margins.total != margin_total(call, 2)) raise_error(rt, "arguments 'r' and 'c' must have the same sums");
    Value tables = matrix_new(rt, T_INTEGER, margins.height * margins.width, count);
    int32_t *cells = ints_mut(rt, tables);
    margins.logs = log_factorials(rt, smaller((int64_t)margins.total + 1, length_of(tables)));
    for (int64_t k = 0; k < count; k++) {
        check_interrupt(rt);
        draw_table(random_stream(rt), &margins, cells + k * margins.height * margins.width);
    }
    return tables;
}

BUILTINS(random_tables) = {
    {".randomTables", "n, r, c", random_tables},
    {0},
};
