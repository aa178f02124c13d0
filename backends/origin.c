// Making rows in place.
#include "backends/origin.h"

#include <math.h>

// The output function of SplitMix64 (Steele, Lea and Flood), here applied to a counter.
static inline uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

static const uint64_t GOLDEN_GAMMA = 0x9E3779B97F4A7C15;

// Strictly between 0 and 1.
static inline double unit(uint64_t bits) { return ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52; }

// Normals come by Marsaglia's polar method.
double random_cell(OriginKind kind, uint64_t seed, int64_t row, int64_t col) {
    uint64_t bits = mix(mix(seed + GOLDEN_GAMMA) + ((uint64_t)col << 32 | (uint64_t)row) * GOLDEN_GAMMA);
    if (kind == ORIGIN_UNIFORM) return unit(bits);
    for (;; bits += 2 * GOLDEN_GAMMA) {
        double u = 2 * unit(mix(bits)) - 1, v = 2 * unit(mix(bits + GOLDEN_GAMMA)) - 1, square = u * u + v * v;
        if (square < 1) return u * sqrt(-2 * log(square) / square);
    }
}

typedef struct Drawing {
    const Origin *origin;
    Block whole;
    int64_t first, count;
} Drawing;

enum { CELLS_PER_TASK = 1 << 18 };

static bool draw_cells(void *context, const JobTask *task) {
    const Drawing *drawing = context;
    int64_t end = smaller((task->index + 1) * CELLS_PER_TASK, drawing->count * drawing->whole.cols);
    for (int64_t at = task->index * CELLS_PER_TASK, length = 0; at < end; at += length) {
        int64_t row = drawing->first + at % drawing->count, col = at / drawing->count;
        length = smaller(end - at, drawing->first + drawing->count - row);
        double *cells = block_cell(&drawing->whole, row, col);
        for (int64_t i = 0; i < length; i++)
            cells[i] = random_cell(drawing->origin->kind, drawing->origin->seed, row + i, col);
    }
    return true;
}

bool origin_fill(const Origin *origin, const Job *job, Block whole, int64_t first, int64_t count, Status *status) {
    if (count == 0) return true;
    Drawing drawing = {origin, whole, first, count};
    return job_run(job, (Loop){"drawing", run_count(count * whole.cols, CELLS_PER_TASK), &drawing, draw_cells}, status);
}
