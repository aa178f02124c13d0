// Drawing progress bars.
#include "runtime/progress.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { BAR_WIDTH = 40 };
static const double FIRST_DRAW_SECONDS = 0.5, REDRAW_SECONDS = 0.1;

Progress progress_begin(bool is_shown, const char *label, int64_t total) {
    return is_shown ? (Progress){label, total, .next_draw = omp_get_wtime() + FIRST_DRAW_SECONDS} : (Progress){0};
}

void progress_add(Progress *progress, int64_t done) {
    if (!progress->label) return;
    done += atomic_fetch_add(&progress->done, done);
    if (omp_get_thread_num() != 0 || omp_get_wtime() < progress->next_draw) return;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '=', (size_t)(done * BAR_WIDTH / progress->total));
    fprintf(stderr, "\r%s [%-*s] %3d%%", progress->label, BAR_WIDTH, bar, (int)(done * 100 / progress->total));
    progress->next_draw = omp_get_wtime() + REDRAW_SECONDS;
    progress->drawn = true;
}

void progress_end(Progress *progress) {
    if (progress->drawn) fputs("\r\033[K", stderr);
    progress->drawn = false;
}
