// Each family takes the quickest way that its use of the generator's words allows. The C library's functions are used
// throughout, since vector ones would differ from R's in the last bit.
#include "library/numerics/random/bulk_draws.h"

#include "backends/random/preview.h"
#include "backends/random/variates.h"
#include "runtime/loops.h"

enum { FEWEST_DRAWS = 100, CHUNK = 1 << 14 };

typedef struct Draws {
    Runtime *rt;
    RmathFunction function;
    int parameter_count;
    const Parameter *parameters;
    Twister *twister;
    double *out;
    int64_t done, count;
} Draws;

// ---- Families that transform one uniform or normal variate

// One trial is inverted from its likelier end.
static inline bool succeeds(double chance, double uniform) {
    return (uniform >= 1 - (chance < 1 - chance ? chance : 1 - chance)) != (chance > 0.5);
}

// With a mean below 10, no uniform of 32 bits lies beyond a count of 35.
static inline double poisson_quantile(double mean, double uniform) {
    int count = 0;
    double chance = exp(-mean), passed = chance;
    while (uniform > passed && count < 35) passed += chance *= mean / ++count;
    return count;
}

static inline double transformed(RmathFunction function, double first, double second, double z) {
    switch (function) {
    case RMATH_rbinom: return succeeds(second, z);
    case RMATH_rpois: return poisson_quantile(first, z);
    case RMATH_rlnorm: return exp(first + second * z);
    case RMATH_rlogis: return first + second * log(z / (1 - z));
    case RMATH_rcauchy: return first + second * tan(M_PI * z);
    default: return second * pow(-log(z), 1 / first);
    }
}

static bool draw_transformed(const Draws *draws) {
    RmathFunction function = draws->function;
    Variates standard = {function == RMATH_rlnorm ? VARIATE_NORMAL : VARIATE_UNIFORM, 0, 1};
    Parameter first = draws->parameters[0], second = draws->parameters[draws->parameter_count - 1];
    double *out = draws->out;
    variates_fill(draws->twister, standard, out, draws->count, draws->rt->options.threads);
    EACH_TURN(draws->rt, i, draws->count, MANY_DEAR_TURNS,
              out[i] = transformed(function, parameter_at(first, i), parameter_at(second, i), out[i]));
    return true;
}

// ---- The beta family with both shapes above 1, by Cheng's algorithm BB (1978)

typedef struct BetaShapes {
    double lesser, greater, spread, slope;
    bool is_swapped;
} BetaShapes;

// NaN where the attempt is rejected.
static double beta_attempt(const BetaShapes *shapes, double first, double second) {
    const double log_4 = 1.3862944, log_5e = 2.609438, sum = shapes->lesser + shapes->greater;
    double v = shapes->spread * log(first / (1 - first)), w = shapes->lesser * exp(v), z = first * first * second;
    double r = shapes->slope * v - log_4, s = shapes->lesser + r - w;
    if (s + log_5e < 5 * z) {
        double t = log(z);
        if (s <= t && r + sum * log(sum / (shapes->greater + w)) < t) return NAN;
    }
    return (shapes->is_swapped ? shapes->greater : w) / (shapes->greater + w);
}

// An attempt takes two words, whatever its outcome, so threads can share as many attempts as draws are still wanted.
static bool draw_betas(Draws *draws, double first, double second) {
    Runtime *rt = draws->rt;
    double a = fmin(first, second), b = fmax(first, second), spread = sqrt((a + b - 2) / (2 * a * b - (a + b)));
    BetaShapes shapes = {a, b, spread, a + 1 / spread, a != first};
    double *uniforms = SCRATCH(rt, double, 2 * smaller(draws->count, CHUNK));
    while (draws->done < draws->count) {
        double *attempts = draws->out + draws->done;
        int64_t count = smaller(draws->count - draws->done, CHUNK);
        variates_fill(draws->twister, (Variates){VARIATE_UNIFORM, 0, 1}, uniforms, 2 * count, 1);
        EACH_TURN(rt, i, count, MANY_DEAR_TURNS,
                  attempts[i] = beta_attempt(&shapes, uniforms[2 * i], uniforms[2 * i + 1]));
        for (int64_t i = 0; i < count; i++) draws->done += !isnan(draws->out[draws->done] = attempts[i]);
        check_interrupt(rt);
    }
    return true;
}

// ---- Families whose rare cases are left to libRmath

// Counts with a small mean invert one word, and so rise or fall with it. Between two words that gave the same count,
// every word gives it: a table of them is learnt from libRmath's draws.
enum { BUCKET_BITS = 11, BUCKET_SHIFT = 32 - BUCKET_BITS, UNKNOWN_COUNT = UINT8_MAX };

typedef struct Inversion {
    uint8_t counts[1 << BUCKET_BITS];
    struct {
        int16_t first, end;
    } seen[UNKNOWN_COUNT]; // the buckets
} Inversion;

typedef struct DrawStream {
    Draws *draws;
    Preview preview;
    GammaShape shapes[2]; // the last that each parameter gave
    Inversion inversion;
} DrawStream;

static double library_draw(DrawStream *stream, RmathFunction function, int count, const double *parameters) {
    double drawn = rmath_draw(function, count, parameters);
    preview_catch_up(&stream->preview);
    return drawn;
}

static void learn_count(Inversion *inversion, int bucket, uint8_t count) {
    int16_t *first = &inversion->seen[count].first, *end = &inversion->seen[count].end;
    if (*end == 0 || bucket < *first) *first = (int16_t)bucket;
    if (bucket >= *end) *end = (int16_t)(bucket + 1);
    if (*end - *first > 2) memset(inversion->counts + *first + 1, count, (size_t)(*end - *first - 2));
}

static double draw_count_by_table(DrawStream *stream, const double *parameters) {
    const Draws *draws = stream->draws;
    uint32_t at = draws->twister->position;
    int bucket = at < TWISTER_WORDS ? (int)(stream->preview.words[at] >> BUCKET_SHIFT) : 0;
    // The first bucket is never between two others.
    if (stream->inversion.counts[bucket] != UNKNOWN_COUNT) {
        draws->twister->position = at + 1;
        return stream->inversion.counts[bucket];
    }
    double count = library_draw(stream, draws->function, draws->parameter_count, parameters);
    if (draws->twister->position == at + 1 && count < UNKNOWN_COUNT)
        learn_count(&stream->inversion, bucket, (uint8_t)count);
    return count;
}

static inline double draw_gamma(DrawStream *stream, int parameter, double shape, double scale) {
    if (stream->shapes[parameter].shape != shape) stream->shapes[parameter] = gamma_shape(shape);
    double drawn = preview_gamma(&stream->preview, stream->shapes[parameter]);
    return isnan(drawn) ? library_draw(stream, RMATH_rgamma, 2, (double[]){shape, scale}) : scale * drawn;
}

static inline double draw_mean_square(DrawStream *stream, const double *freedoms, int parameter) {
    return draw_gamma(stream, parameter, freedoms[parameter] / 2, 2) / freedoms[parameter];
}

static inline double draw_one(DrawStream *stream, const double *p) {
    double first;
    switch (stream->draws->function) {
    case RMATH_rgamma: return draw_gamma(stream, 0, p[0], p[1]);
    case RMATH_rchisq: return draw_gamma(stream, 0, p[0] / 2, 2);
    case RMATH_rt: first = preview_normal(&stream->preview); return first / sqrt(draw_mean_square(stream, p, 0));
    case RMATH_rf: first = draw_mean_square(stream, p, 0); return first / draw_mean_square(stream, p, 1);
    case RMATH_rnbinom:
        first = draw_gamma(stream, 0, p[0], (1 - p[1]) / p[1]);
        return library_draw(stream, RMATH_rpois, 1, &first);
    default: return draw_count_by_table(stream, p);
    }
}

static void draw_chunk(void *context) {
    DrawStream *stream = context;
    Draws *draws = stream->draws;
    int64_t start = draws->done, end = draws->done = smaller(start + CHUNK, draws->count);
    if (draws->function == RMATH_rexp) {
        preview_exponentials(&stream->preview, draws->out + start, end - start);
        for (int64_t i = start; i < end; i++) draws->out[i] *= parameter_at(draws->parameters[0], i);
        return;
    }
    double own[RMATH_MOST_ARGUMENTS] = {0};
    bool varies = false;
    for (int k = 0; k < draws->parameter_count; k++) varies |= draws->parameters[k].length > 1;
    for (int64_t i = start; i < end; i++) {
        for (int k = 0; (varies || i == start) && k < draws->parameter_count; k++)
            own[k] = parameter_at(draws->parameters[k], i);
        draws->out[i] = draw_one(stream, own);
    }
}

static bool draw_with_preview(Draws *draws, const char *name, bool wants_normals) {
    DrawStream stream = {draws};
    memset(stream.inversion.counts, UNKNOWN_COUNT, sizeof stream.inversion.counts);
    preview_open(&stream.preview, draws->twister, wants_normals);
    rmath_run_draws(draws->rt, name, draws->twister, draw_chunk, &stream, run_count(draws->count, CHUNK));
    return true;
}

// ---- The choice

// Whether the parameter has values, and all lie strictly between the bounds.
FOR_EACH_INSTRUCTION_SET static bool lies_within(Parameter parameter, double low, double high) {
    int64_t inside = 0;
#pragma omp simd reduction(+ : inside)
    for (int64_t i = 0; i < parameter.length; i++) inside += (parameter.cells[i] > low) & (parameter.cells[i] < high);
    return inside > 0 && inside == parameter.length;
}

// So far from 0 and from overflow, no family has a special case.
static bool exceeds(Parameter parameter, double low) { return lies_within(parameter, fmax(low, 1e-9), 1e9); }

// The preview needs a gamma's shape to be 1 or more.
#define UNDER_ONE (1 - 0x1p-53)
// Beyond this mean, counts are not drawn by inversion.
enum { POISSON_INVERTS = 10, BINOMIAL_INVERTS = 30 };

static bool draw_with_constants(Draws *draws, const char *name) {
    double p[RMATH_MOST_ARGUMENTS] = {0};
    for (int k = 0; k < draws->parameter_count; k++) {
        if (draws->parameters[k].length != 1 || !exceeds(draws->parameters[k], 0)) return false;
        p[k] = *draws->parameters[k].cells;
    }
    switch (draws->function) {
    case RMATH_rbeta: return p[0] > 1 && p[1] > 1 && draw_betas(draws, p[0], p[1]);
    case RMATH_rpois: return p[0] < POISSON_INVERTS && draw_with_preview(draws, name, false);
    case RMATH_rbinom:
        return p[0] == floor(p[0]) && p[1] < 1 && p[0] * fmin(p[1], 1 - p[1]) < BINOMIAL_INVERTS &&
               draw_with_preview(draws, name, false);
    case RMATH_rhyper: return p[2] < p[0] + p[1] - 2 && draw_with_preview(draws, name, false);
    default: return false;
    }
}

bool draw_in_bulk(Runtime *rt, const char *name, const RmathRequest *request, double *out, int64_t count) {
    if (count < FEWEST_DRAWS) return false;
    const Parameter *p = request->arguments;
    Draws draws = {rt, request->function, request->argument_count, p, request->twister, out, 0, count};
    switch (request->function) {
    case RMATH_rlnorm:
    case RMATH_rlogis:
    case RMATH_rcauchy: return lies_within(p[0], -1e9, 1e9) && exceeds(p[1], 0) && draw_transformed(&draws);
    case RMATH_rweibull: return exceeds(p[0], 0) && exceeds(p[1], 0) && draw_transformed(&draws);
    case RMATH_rexp: return exceeds(p[0], 0) && draw_with_preview(&draws, name, false);
    case RMATH_rgamma: return exceeds(p[0], UNDER_ONE) && exceeds(p[1], 0) && draw_with_preview(&draws, name, true);
    case RMATH_rchisq:
    case RMATH_rt: return exceeds(p[0], 2 * UNDER_ONE) && draw_with_preview(&draws, name, true);
    case RMATH_rf:
        return exceeds(p[0], 2 * UNDER_ONE) && exceeds(p[1], 2 * UNDER_ONE) && draw_with_preview(&draws, name, true);
    case RMATH_rnbinom:
        return exceeds(p[0], UNDER_ONE) && lies_within(p[1], 1e-9, 1) && draw_with_preview(&draws, name, true);
    case RMATH_rbinom:
        if (p[0].length == 1 && *p[0].cells == 1 && lies_within(p[1], 0, 1)) return draw_transformed(&draws);
        return draw_with_constants(&draws, name);
    case RMATH_rpois:
        if (p[0].length > 1 && lies_within(p[0], 0, POISSON_INVERTS)) return draw_transformed(&draws);
        return draw_with_constants(&draws, name);
    default: return draw_with_constants(&draws, name);
    }
}
