// A bar on standard error for work that lasts.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Progress {
    const char *label; // NULL where nothing is to be shown
    int64_t total;
    _Atomic int64_t done;
    double next_draw;
    bool drawn;
} Progress;

Progress progress_begin(bool is_shown, const char *label, int64_t total);
// From any thread of a team. The first one draws.
void progress_add(Progress *progress, int64_t done);
// Wipes the bar.
void progress_end(Progress *progress);
