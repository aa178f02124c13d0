// The heap profiler. It follows each payload from the line that makes it, through its uses, to its death, on a clock
// of bytes allocated. Lag is the time until the first use, and drag the time after the last.
#pragma once

#include "runtime/runtime.h"

// Smaller payloads are mostly the interpreter's own, which no advice could help.
enum { SMALLEST_PROFILED = 32 << 10 };
enum { WORST_COUNT = 50, TIMELINE_POINTS = 512, PROFILE_NAME_BYTES = 48, PROFILE_TEXT_BYTES = 160 };

typedef struct Lifetime {
    struct Profile *profile;
    size_t bytes;
    size_t born, first_use, last_use, died;
    bool was_used;
    int32_t line, last_line;       // where it was made, and last used
    char name[PROFILE_NAME_BYTES]; // the variable that it was last used through, or ""
} Lifetime;

// Lag and drag are weighted by size.
typedef struct LineProfile {
    int32_t line;
    char text[PROFILE_TEXT_BYTES];
    int64_t objects;
    double bytes, lag, drag;
    Lifetime worst;
} LineProfile;

typedef struct Profile {
    Pool *pool;
    LineProfile *lines; // by line number
    int32_t line_capacity;
    Lifetime worst[WORST_COUNT]; // unordered
    int worst_count;
    // Each point covers `tick` bytes of the clock, and holds the change in the live or the dragging bytes.
    size_t tick;
    double live[TIMELINE_POINTS], dragging[TIMELINE_POINTS];
} Profile;

static inline size_t lag_of(const Lifetime *life) { return life->was_used ? life->first_use - life->born : 0; }
static inline size_t drag_of(const Lifetime *life) { return life->died - life->last_use; }
static inline double waste_of(const Lifetime *life) {
    return (double)life->bytes * (double)(lag_of(life) + drag_of(life));
}

// Returns NULL when out of memory.
Profile *profile_open(Pool *pool);
void profile_close(Profile *profile);
// These two do nothing unless rt->profile is set. `written` is the expression that gave the value.
void profile_birth(Runtime *rt, Buffer *buffer);
void profile_use(Runtime *rt, Value v, Value written);
// As a page where the name ends in .html, and otherwise as JSON. Call it once every payload has died.
bool profile_write(Profile *profile, const char *path, Status *status);
