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
    double parameters[RMATH_MOST_ARGUMENTS];
    Twister *twister;
    double *out, *end; // what is left to draw
} Draws;

// ---- Families that transform one uniform or normal variate

static double transformed(RmathFunction function, const double *p, double z) {
    switch (function) {
    case RMATH_rlnorm: return exp(p[0] + p[1] * z);
    case RMATH_rlogis: return p[0] + p[1] * log(z / (1 - z));
    case RMATH_rcauchy: return p[0] + p[1] * tan(M_PI * z);
    default: return p[1] * pow(-log(z), 1 / p[0]);
    }
}

static void draw_transformed(const Draws *draws) {
    Variates standard = {draws->function == RMATH_rlnorm ? VARIATE_NORMAL : VARIATE_UNIFORM, 0, 1};
    double *out = draws->out;
    variates_fill(draws->twister, standard, out, draws->end - out, draws->rt->options.threads);
    EACH_TURN(draws->rt, i, draws->end - out, MANY_DEAR_TURNS,
              out[i] = transformed(draws->function, draws->parameters, out[i]));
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
static void draw_betas(Draws *draws) {
    Runtime *rt = draws->rt;
    double a = fmin(draws->parameters[0], draws->parameters[1]), b = fmax(draws->parameters[0], draws->parameters[1]);
    double spread = sqrt((a + b - 2) / (2 * a * b - (a + b)));
    BetaShapes shapes = {a, b, spread, a + 1 / spread, a != draws->parameters[0]};
    double *uniforms = SCRATCH(rt, double, 2 * CHUNK);
    while (draws->out < draws->end) {
        double *attempts = draws->out;
        int64_t count = draws->end - attempts < CHUNK ? draws->end - attempts : CHUNK;
        variates_fill(draws->twister, (Variates){VARIATE_UNIFORM, 0, 1}, uniforms, 2 * count, 1);
        EACH_TURN(rt, i, count, MANY_DEAR_TURNS,
                  attempts[i] = beta_attempt(&shapes, uniforms[2 * i], uniforms[2 * i + 1]));
        for (int64_t i = 0; i < count; i++) draws->out += !isnan(*draws->out = attempts[i]);
    }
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
    GammaShape shapes[2]; // for each parameter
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

static double draw_count_by_table(DrawStream *stream) {
    const Draws *draws = stream->draws;
    uint32_t at = draws->twister->position;
    int bucket = at < TWISTER_WORDS ? (int)(stream->preview.words[at] >> BUCKET_SHIFT) : 0;
    // The first bucket is never between two others.
    if (stream->inversion.counts[bucket] != UNKNOWN_COUNT) {
        draws->twister->position = at + 1;
        return stream->inversion.counts[bucket];
    }
    double count = library_draw(stream, draws->function, draws->parameter_count, draws->parameters);
    if (draws->twister->position == at + 1 && count < UNKNOWN_COUNT)
        learn_count(&stream->inversion, bucket, (uint8_t)count);
    return count;
}

static double gamma_shape_of(const Draws *draws, int parameter) {
    bool is_freedom = draws->function != RMATH_rgamma && draws->function != RMATH_rnbinom;
    return draws->parameters[parameter] / (is_freedom ? 2 : 1);
}

static inline double draw_gamma(DrawStream *stream, int parameter, double scale) {
    double drawn = preview_gamma(&stream->preview, stream->shapes[parameter]);
    if (!isnan(drawn)) return scale * drawn;
    return library_draw(stream, RMATH_rgamma, 2, (double[]){gamma_shape_of(stream->draws, parameter), scale});
}

static inline double draw_mean_square(DrawStream *stream, int parameter) {
    return draw_gamma(stream, parameter, 2) / stream->draws->parameters[parameter];
}

static double draw_one(DrawStream *stream) {
    const double *p = stream->draws->parameters;
    double first;
    switch (stream->draws->function) {
    case RMATH_rgamma: return draw_gamma(stream, 0, p[1]);
    case RMATH_rchisq: return draw_gamma(stream, 0, 2);
    case RMATH_rt: first = preview_normal(&stream->preview); return first / sqrt(draw_mean_square(stream, 0));
    case RMATH_rf: first = draw_mean_square(stream, 0); return first / draw_mean_square(stream, 1);
    case RMATH_rnbinom:
        first = draw_gamma(stream, 0, (1 - p[1]) / p[1]);
        return library_draw(stream, RMATH_rpois, 1, &first);
    default: return draw_count_by_table(stream);
    }
}

static void draw_chunk(void *context) {
    DrawStream *stream = context;
    Draws *draws = stream->draws;
    int64_t count = draws->end - draws->out < CHUNK ? draws->end - draws->out : CHUNK;
    if (draws->function == RMATH_rexp)
        preview_exponentials(&stream->preview, draws->parameters[0], draws->out, count);
    else
        for (int64_t i = 0; i < count; i++) draws->out[i] = draw_one(stream);
    draws->out += count;
}

static bool draw_with_preview(Draws *draws, const char *name, int gamma_count) {
    DrawStream stream = {draws};
    for (int k = 0; k < gamma_count; k++) {
        if (gamma_shape_of(draws, k) < 1) return false;
        stream.shapes[k] = gamma_shape(gamma_shape_of(draws, k));
    }
    memset(stream.inversion.counts, UNKNOWN_COUNT, sizeof stream.inversion.counts);
    preview_open(&stream.preview, draws->twister, gamma_count > 0);
    rmath_run_draws(draws->rt, name, draw_chunk, &stream, (draws->end - draws->out + CHUNK - 1) / CHUNK);
    return true;
}

// ---- The choice

// Single parameters that are positive, or for a location of either sign, and far from overflow.
static bool take_parameters(Draws *draws, const RmathRequest *request) {
    RmathFunction function = request->function;
    bool has_location = function == RMATH_rlnorm || function == RMATH_rlogis || function == RMATH_rcauchy;
    for (int k = 0; k < request->argument_count; k++) {
        if (request->arguments[k].length != 1) return false;
        double x = draws->parameters[k] = *request->arguments[k].cells;
        if (!(fabs(x) < 1e9 && (x > 1e-9 || (k == 0 && has_location)))) return false;
    }
    return true;
}

bool draw_in_bulk(Runtime *rt, const char *name, const RmathRequest *request, double *out, int64_t count) {
    Draws draws = {rt, request->function, request->argument_count, {0}, request->twister, out, out + count};
    if (count < FEWEST_DRAWS || !take_parameters(&draws, request)) return false;
    const double *p = draws.parameters;
    switch (request->function) {
    case RMATH_rlnorm:
    case RMATH_rlogis:
    case RMATH_rcauchy:
    case RMATH_rweibull: draw_transformed(&draws); return true;
    case RMATH_rbeta:
        if (p[0] <= 1 || p[1] <= 1) return false;
        draw_betas(&draws);
        return true;
    case RMATH_rexp:
    case RMATH_rpois: return draw_with_preview(&draws, name, 0);
    case RMATH_rbinom: return p[0] == floor(p[0]) && p[1] < 1 && draw_with_preview(&draws, name, 0);
    case RMATH_rhyper: return p[2] < p[0] + p[1] - 2 && draw_with_preview(&draws, name, 0);
    case RMATH_rgamma:
    case RMATH_rchisq:
    case RMATH_rt: return draw_with_preview(&draws, name, 1);
    case RMATH_rnbinom: return p[1] < 1 && draw_with_preview(&draws, name, 1);
    case RMATH_rf: return draw_with_preview(&draws, name, 2);
    default: return false;
    }
}
