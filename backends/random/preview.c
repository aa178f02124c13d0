// Exponential variates follow Ahrens and Dieter's algorithm SA (1972).
#include "backends/random/preview.h"

#include <math.h>
#include <string.h>

#include "backends/random/variates.h"
#include "runtime/clones.h"

static void look_ahead(Preview *preview) {
    memcpy(preview->seen, preview->twister->words, sizeof preview->seen);
    twister_peek(preview->twister, preview->words);
    if (preview->wants_normals) overlapping_normals(preview->normals, preview->words, TWISTER_WORDS - 1);
}

void preview_open(Preview *preview, Twister *twister, bool wants_normals) {
    preview->twister = twister;
    preview->wants_normals = wants_normals;
    look_ahead(preview);
}

void preview_catch_up(Preview *preview) {
    if (memcmp(preview->seen, preview->twister->words, sizeof preview->seen) != 0) look_ahead(preview);
}

double preview_normal(Preview *preview) {
    uint32_t at = preview->twister->position;
    if (at <= TWISTER_WORDS - 2) {
        preview->twister->position = at + 2;
        return preview->normals[at];
    }
    double normal = variates_draw(preview->twister, (Variates){VARIATE_NORMAL, 0, 1});
    preview_catch_up(preview);
    return normal;
}

// ---- Exponentials

// The whole part of a draw, in units of log(2), is the number of zeros that lead its first word. Where the rest of that
// word exceeds k of these sums of log(2)^i / i!, the fraction comes from the least of k + 1 further words.
#define FIRST_SUM M_LN2
#define SECOND_SUM (FIRST_SUM + M_LN2 * M_LN2 / 2)
#define THIRD_SUM (SECOND_SUM + M_LN2 * M_LN2 * M_LN2 / 6)
#define FOURTH_SUM (THIRD_SUM + M_LN2 * M_LN2 * M_LN2 * M_LN2 / 24)
#define AS_WORD(sum) ((uint32_t)((sum)*0x1p32))

double twister_exponential(Twister *twister) {
    double whole = 0, u = 2 * twister_uniform(twister);
    while (u <= 1) u += u, whole += M_LN2;
    if (--u <= M_LN2) return whole + u;
    double least = twister_uniform(twister), term = M_LN2, sum = term;
    for (int i = 2; i <= 16 && u > sum; i++) {
        least = fmin(least, twister_uniform(twister));
        sum += term *= M_LN2 / i;
    }
    return whole + least * M_LN2;
}

static inline uint32_t lesser_word(uint32_t a, uint32_t b) { return a < b ? a : b; }

// The draw that would begin at each word. Finding them all at once leaves only the steps to wait for each other.
enum { LAST_START = TWISTER_WORDS - 16 };
typedef struct Exponentials {
    uint32_t steps[LAST_START]; // how many words it takes, or 0 for a rare draw
    uint32_t zeros[LAST_START], fractions[LAST_START];
} Exponentials;

FOR_EACH_INSTRUCTION_SET static void plan_exponentials(Exponentials *plan, const uint32_t *words) {
#pragma omp simd
    for (int at = 0; at < LAST_START; at++) {
        // The exponent of a float counts the leading zeros. A word with more than 23 of them is left as rare.
        union {
            float number;
            uint32_t bits;
        } top = {(float)(int32_t)(words[at] >> 8 | 1)};
        uint32_t zeros = 127 + 23 - (top.bits >> 23), rest = words[at] << zeros << 1;
        uint32_t has_two = rest > AS_WORD(FIRST_SUM), has_three = rest > AS_WORD(SECOND_SUM),
                 has_four = rest > AS_WORD(THIRD_SUM);
        uint32_t least = lesser_word(lesser_word(words[at + 1], words[at + 2]),
                                     lesser_word(words[at + 3] | (has_three - 1), words[at + 4] | (has_four - 1)));
        uint32_t is_common = (rest - 1 < AS_WORD(FOURTH_SUM)) & (least != 0) & (words[at] >> 8 != 0);
        plan->steps[at] = (1 + 2 * has_two + has_three + has_four) & -is_common;
        plan->zeros[at] = zeros;
        plan->fractions[at] = rest ^ ((rest ^ least) & -has_two);
    }
}

void preview_exponentials(Preview *preview, double *out, int64_t count) {
    static const double UNITS[2] = {0x1p-32, M_LN2 * 0x1p-32};
    double wholes[32] = {0};
    for (int i = 1; i < 32; i++) wholes[i] = wholes[i - 1] + M_LN2;
    Twister *twister = preview->twister;
    Exponentials plan;
    plan_exponentials(&plan, preview->words);
    for (const double *end = out + count; out < end;) {
        uint32_t at = twister->position;
        for (; out < end && at < LAST_START && plan.steps[at]; at += plan.steps[at])
            *out++ = wholes[plan.zeros[at]] + (double)plan.fractions[at] * UNITS[plan.steps[at] > 1];
        twister->position = at;
        if (out < end) *out++ = twister_exponential(twister);
        if (out == end || twister->position > at) continue;
        // The twister has made new words.
        preview_catch_up(preview);
        plan_exponentials(&plan, preview->words);
    }
    preview_catch_up(preview);
}
