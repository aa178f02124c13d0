// Recording. A payload carries its own record, and reports its death through the buffer's callback.
#include "runtime/buffers/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Profile *profile_open(Pool *pool) {
    Profile *profile = calloc(1, sizeof *profile);
    if (profile) *profile = (Profile){.pool = pool, .tick = 4096};
    return profile;
}

void profile_close(Profile *profile) {
    if (profile) free(profile->lines);
    free(profile);
}

static size_t clock_now(const Profile *profile) { return pool_usage(profile->pool).allocated; }

static void halve(double *points) {
    for (size_t i = 0; i < TIMELINE_POINTS; i++)
        points[i] = 2 * i < TIMELINE_POINTS ? points[2 * i] + points[2 * i + 1] : 0;
}

static void add_to_timeline(Profile *profile, const Lifetime *life) {
    for (; life->died / profile->tick >= TIMELINE_POINTS; profile->tick *= 2) {
        halve(profile->live);
        halve(profile->dragging);
    }
    double bytes = (double)life->bytes;
    profile->live[(life->born - life->bytes) / profile->tick] += bytes;
    profile->live[life->died / profile->tick] -= bytes;
    profile->dragging[life->last_use / profile->tick] += bytes;
    profile->dragging[life->died / profile->tick] -= bytes;
}

static void keep_if_among_worst(Profile *profile, const Lifetime *life) {
    if (waste_of(life) == 0) return;
    if (profile->worst_count < WORST_COUNT) {
        profile->worst[profile->worst_count++] = *life;
        return;
    }
    Lifetime *least = profile->worst;
    for (int i = 1; i < WORST_COUNT; i++)
        if (waste_of(&profile->worst[i]) < waste_of(least)) least = &profile->worst[i];
    if (waste_of(life) > waste_of(least)) *least = *life;
}

static void record_death(void *record) {
    Lifetime *life = record;
    Profile *profile = life->profile;
    LineProfile *line = &profile->lines[life->line];
    life->died = clock_now(profile);
    line->lag += (double)life->bytes * (double)lag_of(life);
    line->drag += (double)life->bytes * (double)drag_of(life);
    if (waste_of(life) >= waste_of(&line->worst)) line->worst = *life;
    add_to_timeline(profile, life);
    keep_if_among_worst(profile, life);
    free(life);
}

static LineProfile *line_at(Profile *profile, Position position) {
    if (position.line >= profile->line_capacity) {
        int32_t capacity = position.line + position.line / 2 + 64;
        LineProfile *lines = realloc(profile->lines, (size_t)capacity * sizeof *lines);
        if (!lines) return NULL;
        memset(lines + profile->line_capacity, 0, (size_t)(capacity - profile->line_capacity) * sizeof *lines);
        profile->lines = lines;
        profile->line_capacity = capacity;
    }
    LineProfile *line = &profile->lines[position.line];
    if (line->objects == 0 && !is_null(position.source)) {
        const char *text = source_line(position);
        size_t length = strcspn(text, "\r\n");
        if (length >= sizeof line->text)
            for (length = sizeof line->text - 1; length > 0 && continues_character(text[length]);) length--;
        snprintf(line->text, sizeof line->text, "%.*s", (int)length, text);
    }
    line->line = position.line;
    return line;
}

void profile_birth(Runtime *rt, Buffer *buffer) {
    if (!rt->profile || !buffer || buffer->give_back || buffer->borrowed || buffer->bytes < SMALLEST_PROFILED) return;
    Position position = rt->hooks.position(rt);
    LineProfile *line = line_at(rt->profile, position);
    Lifetime *life = line ? malloc(sizeof *life) : NULL;
    if (!life) return;
    size_t now = clock_now(rt->profile);
    *life = (Lifetime){rt->profile, buffer->bytes, now, now, now, .line = position.line, .last_line = position.line};
    line->objects++;
    line->bytes += (double)buffer->bytes;
    buffer->give_back = record_death;
    buffer->owner = life;
    rt->attention |= ATTENTION_PROFILE;
}

void profile_use(Runtime *rt, Value v, Value written) {
    const Buffer *buffer = rt->profile && is_boxed_vector(v) ? as_vector(v)->buffer : NULL;
    if (!buffer || buffer->give_back != record_death) return;
    Lifetime *life = buffer->owner;
    life->last_use = clock_now(rt->profile);
    life->last_line = rt->hooks.position(rt).line;
    if (!life->was_used) life->first_use = life->last_use;
    life->was_used = true;
    if (is_symbol(written) && strlen(symbol_name(written)) < sizeof life->name && *symbol_name(written) != '*')
        snprintf(life->name, sizeof life->name, "%s", symbol_name(written));
}
