// Turns the generator's words into variates. Normal ones come by inversion, with Wichura's algorithm AS 241 (1988).
#include "backends/random/variates.h"

#include <math.h>
#include <omp.h>
#include <stdbool.h>

#include "runtime/basics.h"
#include "runtime/clones.h"

// A thread takes a batch of words at a time, and converts it in runs that stay in the first-level cache.
enum { BATCH_WORDS = 16384, RUN = 1024, THREADED_FROM = 1 << 17 };

// A ratio of two polynomials of degree 7, highest power first.
typedef struct Rational {
    double above[8], below[8];
} Rational;

static const double CENTRE_HALF_WIDTH = 0.425;
static const Rational CENTRE = {
    {2509.0809287301226727, 33430.575583588128105, 67265.770927008700853, 45921.953931549871457, 13731.693765509461125,
     1971.5909503065514427, 133.14166789178437745, 3.387132872796366608},
    {5226.495278852854561, 28729.085735721942674, 39307.89580009271061, 21213.794301586595867, 5394.1960214247511077,
     687.1870074920579083, 42.313330701600911252, 1}};
static const Rational NEAR_TAIL = {
    {7.7454501427834140764e-4, 0.0227238449892691845833, 0.24178072517745061177, 1.27045825245236838258,
     3.64784832476320460504, 5.7694972214606914055, 4.6303378461565452959, 1.42343711074968357734},
    {1.05075007164441684324e-9, 5.475938084995344946e-4, 0.0151986665636164571966, 0.14810397642748007459,
     0.68976733498510000455, 1.6763848301838038494, 2.05319162663775882187, 1}};
static const Rational FAR_TAIL = {
    {2.01033439929228813265e-7, 2.71155556874348757815e-5, 0.0012426609473880784386, 0.026532189526576123093,
     0.29656057182850489123, 1.7848265399172913358, 5.4637849111641143699, 6.6579046435011037772},
    {2.04426310338993978564e-15, 1.4215117583164458887e-7, 1.8463183175100546818e-5, 7.868691311456132591e-4,
     0.0148753612908506148525, 0.13692988092273580531, 0.59983220655588793769, 1}};

static inline double polynomial(const double c[8], double x) {
    return ((((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5]) * x + c[6]) * x + c[7];
}

// One word is too coarse for the tails, so it gives the first 27 bits and a second word the rest.
static inline double fine_uniform(uint32_t first, uint32_t second) {
    return ((double)(int32_t)(first >> 5) + uniform_of_word(second)) * 0x1p-27;
}

static inline bool is_in_tail(double p) { return fabs(p - 0.5) > CENTRE_HALF_WIDTH; }

static inline double centre_quantile(double p) {
    double q = p - 0.5, r = 0.180625 - q * q;
    return q * polynomial(CENTRE.above, r) / polynomial(CENTRE.below, r);
}

// The C library's logarithm, since a vector one would differ from R's in the last bit.
static inline double tail_quantile(double p) {
    double complement = 0.5 - p + 0.5, depth = sqrt(-log(p < complement ? p : complement));
    const Rational *tail = depth <= 5 ? &NEAR_TAIL : &FAR_TAIL;
    double r = depth - (depth <= 5 ? 1.6 : 5);
    return copysign(polynomial(tail->above, r) / polynomial(tail->below, r), p - 0.5);
}

FOR_EACH_INSTRUCTION_SET static void convert_uniforms(Variates to, double *out, const uint32_t *words, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) out[i] = to.shift + to.scale * uniform_of_word(words[i]);
}

// Treats all as central, and then mends those in the tails, which are listed without a branch to mispredict.
static inline __attribute__((always_inline)) void normals_of_words(Variates to, double *out, const uint32_t *words,
                                                                   int64_t step, int64_t count) {
    double p[RUN];
    int tails[RUN], tail_count = 0;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        p[i] = fine_uniform(words[step * i], words[step * i + 1]);
        out[i] = to.shift + to.scale * centre_quantile(p[i]);
    }
    for (int i = 0; i < count; i++) {
        tails[tail_count] = i;
        tail_count += is_in_tail(p[i]);
    }
    for (int k = 0; k < tail_count; k++) out[tails[k]] = to.shift + to.scale * tail_quantile(p[tails[k]]);
}

FOR_EACH_INSTRUCTION_SET static void convert_normals(Variates to, double *out, const uint32_t *words, int64_t count) {
    normals_of_words(to, out, words, 2, count);
}

FOR_EACH_INSTRUCTION_SET static void convert_overlapping(double *out, const uint32_t *words, int64_t count) {
    normals_of_words((Variates){VARIATE_NORMAL, 0, 1}, out, words, 1, count);
}

void overlapping_normals(double *out, const uint32_t *words, int64_t count) { convert_overlapping(out, words, count); }

static void convert(Variates to, double *out, const uint32_t *words, int64_t count) {
    for (int64_t start = 0; start < count; start += RUN) {
        int64_t length = smaller(count - start, RUN);
        if (to.variate == VARIATE_NORMAL)
            convert_normals(to, out + start, words + 2 * start, length);
        else
            convert_uniforms(to, out + start, words + start, length);
    }
}

typedef struct Filling {
    Twister *twister;
    Variates variates;
    double *next, *end;
    omp_lock_t lock; // guards `twister` and `next`, so that words and places are handed out in step
} Filling;

static void fill_batches(Filling *filling) {
    int64_t words_each = filling->variates.variate == VARIATE_NORMAL ? 2 : 1, batch = BATCH_WORDS / words_each;
    uint32_t words[BATCH_WORDS];
    for (int64_t count = batch; count == batch;) {
        omp_set_lock(&filling->lock);
        double *out = filling->next;
        if (filling->end - out < batch) count = filling->end - out;
        filling->next += count;
        twister_words(filling->twister, words, count * words_each);
        omp_unset_lock(&filling->lock);
        convert(filling->variates, out, words, count);
    }
}

void variates_fill(Twister *twister, Variates variates, double *out, int64_t count, int threads) {
    Filling filling = {twister, variates, out, out + count};
    omp_init_lock(&filling.lock);
    if (count < THREADED_FROM) {
        fill_batches(&filling);
    } else {
#pragma omp parallel num_threads(threads)
        fill_batches(&filling);
    }
    omp_destroy_lock(&filling.lock);
}

double variates_draw(Twister *twister, Variates variates) {
    uint32_t first = twister_word(twister);
    if (variates.variate == VARIATE_UNIFORM) return variates.shift + variates.scale * uniform_of_word(first);
    double p = fine_uniform(first, twister_word(twister));
    return variates.shift + variates.scale * (is_in_tail(p) ? tail_quantile(p) : centre_quantile(p));
}
