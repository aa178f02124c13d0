// Uniform and normal variates in bulk: R's stream bit for bit, on any number of threads.
#pragma once

#include "backends/random/twister.h"

typedef enum Variate { VARIATE_UNIFORM, VARIATE_NORMAL } Variate;

// Each draw is shift + scale * z, where z is uniform on (0, 1) or standard normal.
typedef struct Variates {
    Variate variate;
    double shift, scale;
} Variates;

void variates_fill(Twister *twister, Variates variates, double *out, int64_t count, int threads);
double variates_draw(Twister *twister, Variates variates);
// The standard normal that each of at most 1024 words would give with the word after it.
void overlapping_normals(double *out, const uint32_t *words, int64_t count);
