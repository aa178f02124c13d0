// Each thread takes the same parts from call to call, so it finds them in its own cache.
#include "backends/parts.h"

#include <omp.h>

#include "backends/run.h"

enum { PART_CELLS = 1 << 14, LINE_CELLS = BUFFER_ALIGNMENT / sizeof(double) };

static int64_t edge(int64_t extent, int parts, int index) {
    return index == parts ? extent : extent * index / parts / LINE_CELLS * LINE_CELLS;
}

static Part part_of(int64_t extent, int parts, int index) {
    int64_t first = edge(extent, parts, index);
    return (Part){index, first, edge(extent, parts, index + 1) - first};
}

int run_in_parts(Machine *machine, int64_t cells, int64_t extent, void (*work)(const void *context, Part part),
                 const void *context) {
    int parts = 1;
    while (parts < MOST_PARTS && cells >= 2L * parts * PART_CELLS) parts *= 2;
    if (parts == 1) {
        work(context, (Part){0, 0, extent});
        return 1;
    }
    int threads = threads_for_work(machine, (double)cells);
    double start = omp_get_wtime(), worked = 0;
#pragma omp parallel num_threads(smaller(threads, parts))
    {
        double own_start = omp_get_wtime();
#pragma omp for schedule(static) nowait
        for (int index = 0; index < parts; index++) work(context, part_of(extent, parts, index));
        if (omp_get_thread_num() == 0) worked = omp_get_wtime() - own_start;
    }
    note_delay(machine, start, worked);
    return parts;
}
