// What the library takes from libRmath. That is under the GPL and has global state, so rmath.c alone touches it, and
// a build with SAMSARA_RMATH off answers each of these with an error.
#pragma once

#include "library/numerics/random/stream.h"

// The families by libRmath's names. A family that an optional argument selects
// follows the plain one. Those marked NO_DRAWS have no r function.
// clang-format off
#define RMATH_FAMILIES(X, NO_DRAWS)                                                                                    \
    X(norm) X(unif) X(exp) X(gamma) X(lnorm) X(logis) X(cauchy) X(weibull)                                             \
    X(chisq) X(nchisq) X(t) NO_DRAWS(nt) X(f) NO_DRAWS(nf) X(beta) NO_DRAWS(nbeta)                                     \
    X(binom) X(pois) X(geom) X(hyper) X(nbinom) X(nbinom_mu)
#define RMATH_SPECIALS(X)                                                                                              \
    X(beta) X(lbeta) X(choose) X(lchoose) X(psigamma)                                                                  \
    X(bessel_i) X(bessel_k) X(bessel_j) X(bessel_y)

// A family's four functions stand together, in the order of RmathKind.
#define FAMILY_IDS(name) RMATH_d##name, RMATH_p##name, RMATH_q##name, RMATH_r##name,
#define SPECIAL_ID(name) RMATH_##name,
typedef enum RmathFunction {
    RMATH_FAMILIES(FAMILY_IDS, FAMILY_IDS)
    RMATH_ptukey, RMATH_qtukey,
    RMATH_SPECIALS(SPECIAL_ID)
    RMATH_FUNCTION_COUNT
} RmathFunction;
#undef FAMILY_IDS
#undef SPECIAL_ID
// clang-format on

typedef enum RmathKind { RMATH_DENSITY, RMATH_PROBABILITY, RMATH_QUANTILE, RMATH_DRAW, RMATH_KIND_COUNT } RmathKind;

enum { RMATH_MOST_ARGUMENTS = 4 };

typedef struct RmathRequest {
    RmathFunction function;
    Parameter arguments[RMATH_MOST_ARGUMENTS]; // the numeric ones
    int argument_count;
    int flags[2]; // log; or lower.tail and log.p
    int flag_count;
    Twister *twister; // for a function that draws, else NULL
} RmathRequest;

// Evaluates the function `count` times on recycled arguments, and raises the warnings that R would.
void rmath_evaluate(Runtime *rt, const char *name, const RmathRequest *request, double *out, int64_t count);
// The same for a few values. It raises nothing, and returns false where that would, unless it has drawn by then.
bool rmath_try(const RmathRequest *request, double *out, int64_t count);

// For draws whose parameters depend on the draws before: runs `body` so many times. It may call rmath_draw(), and
// may raise nothing.
void rmath_run_draws(Runtime *rt, const char *name, void (*body)(void *context), void *context, int64_t count);
// `count` is the number of parameters that the function takes.
double rmath_draw(RmathFunction function, int count, const double *parameters);
