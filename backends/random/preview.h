// Variates that take a varying number of the generator's words, at speed. The words that the generator has in hand
// are converted ahead, a vector at a time, so a draw mostly looks its value up and moves the position on.
#pragma once

#include <math.h>

#include "backends/random/twister.h"

typedef struct Preview {
    Twister *twister;
    uint32_t seen[2]; // the twister's first words, which tell when it has made new ones
    bool wants_normals;
    uint32_t words[TWISTER_WORDS];
    double normals[TWISTER_WORDS]; // that of a draw that begins at each word
} Preview;

void preview_open(Preview *preview, Twister *twister, bool wants_normals);
// To be called after each draw that took its words from the twister itself.
void preview_catch_up(Preview *preview);

double preview_normal(Preview *preview);
void preview_exponentials(Preview *preview, double *out, int64_t count);
// One at a time, with no preview.
double twister_exponential(Twister *twister);

typedef struct GammaShape {
    double shape, root, squeeze;
} GammaShape;

static inline GammaShape gamma_shape(double shape) {
    double root = sqrt(shape - 0.5);
    return (GammaShape){shape, root, 4 * M_SQRT2 - 12 * root};
}

// The first steps of Ahrens and Dieter's algorithm GD (1982) for a shape of 1 or more, which settle most draws. Returns
// NaN, having taken no word, where the later steps are needed.
static inline double preview_gamma(Preview *preview, GammaShape shape) {
    uint32_t at = preview->twister->position;
    if (at > TWISTER_WORDS - 3) return __builtin_nan("");
    double t = preview->normals[at], x = shape.root + 0.5 * t;
    // As the squeeze is negative, this holds of any t >= 0, which takes no third word.
    if (!(shape.squeeze * uniform_of_word(preview->words[at + 2]) <= t * t * t)) return __builtin_nan("");
    preview->twister->position = at + 2 + (t < 0);
    return x * x;
}
