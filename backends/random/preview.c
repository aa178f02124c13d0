// Exponential variates follow Ahrens and Dieter's algorithm SA (1972).
#include "backends/random/preview.h"

#include <math.h>
#include <string.h>

#include "backends/random/variates.h"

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

// Draws until one is rare or the words run out, with no branch that depends on the others. Returns where it stopped.
static double *common_exponentials(Preview *preview, const double *wholes, double *out, const double *end) {
    uint32_t at = preview->twister->position;
    for (; out < end && at <= TWISTER_WORDS - 5; out++) {
        const uint32_t *words = preview->words + at;
        int zeros = __builtin_clz(words[0] | 1);
        uint32_t rest = words[0] << zeros << 1;
        if (rest - 1 >= AS_WORD(FOURTH_SUM)) break;
        uint32_t has_two = rest > AS_WORD(FIRST_SUM), has_three = rest > AS_WORD(SECOND_SUM),
                 has_four = rest > AS_WORD(THIRD_SUM);
        uint32_t least = lesser_word(lesser_word(words[1], words[2]),
                                     lesser_word(words[3] | (has_three - 1), words[4] | (has_four - 1)));
        if (least == 0) break;
        static const double UNITS[2] = {0x1p-32, M_LN2 * 0x1p-32};
        *out = wholes[zeros] + (double)(rest ^ ((rest ^ least) & -has_two)) * UNITS[has_two];
        at += 1 + 2 * has_two + has_three + has_four;
    }
    preview->twister->position = at;
    return out;
}

void preview_exponentials(Preview *preview, double *out, int64_t count) {
    double wholes[32] = {0};
    for (int i = 1; i < 32; i++) wholes[i] = wholes[i - 1] + M_LN2;
    for (const double *end = out + count; (out = common_exponentials(preview, wholes, out, end)) < end;) {
        *out++ = twister_exponential(preview->twister);
        preview_catch_up(preview);
    }
}
