// The distributions and special functions of several numbers, as the DAG, the kernels and libRmath know them.
#pragma once

#include <stdbool.h>

// The families by libRmath's names. A family that an optional argument selects follows the plain one. Those marked
// NO_DRAWS have no r function.
// clang-format off
#define RMATH_FAMILIES(X, NO_DRAWS)                                                                                    \
    X(norm) X(unif) X(exp) X(lnorm) X(logis) X(cauchy) X(weibull)                                                      \
    X(gamma) X(chisq) X(nchisq) X(t) NO_DRAWS(nt) X(f) NO_DRAWS(nf) X(beta) NO_DRAWS(nbeta)                            \
    X(binom) X(pois) X(geom) X(hyper) X(nbinom) X(nbinom_mu)
#define RMATH_SPECIALS(X)                                                                                              \
    X(ptukey) X(qtukey) X(beta) X(lbeta) X(choose) X(lchoose) X(psigamma)                                              \
    X(bessel_i) X(bessel_k) X(bessel_j) X(bessel_y)

// A family's four functions stand together, in the order of RmathKind.
#define FAMILY_IDS(name) RMATH_d##name, RMATH_p##name, RMATH_q##name, RMATH_r##name,
#define SPECIAL_ID(name) RMATH_##name,
typedef enum RmathFunction {
    RMATH_FAMILIES(FAMILY_IDS, FAMILY_IDS)
    RMATH_SPECIALS(SPECIAL_ID)
    RMATH_FUNCTION_COUNT
} RmathFunction;
#undef FAMILY_IDS
#undef SPECIAL_ID

#define FAMILY_NAMES(name) "d" #name, "p" #name, "q" #name, "r" #name,
#define SPECIAL_NAME(name) #name,
static inline const char *rmath_name(RmathFunction function) {
    static const char *const names[] = {RMATH_FAMILIES(FAMILY_NAMES, FAMILY_NAMES) RMATH_SPECIALS(SPECIAL_NAME)};
    return names[function];
}
#undef FAMILY_NAMES
#undef SPECIAL_NAME
// clang-format on

typedef enum RmathKind { RMATH_DENSITY, RMATH_PROBABILITY, RMATH_QUANTILE, RMATH_DRAW, RMATH_KIND_COUNT } RmathKind;

// Bits. A density has the first flag, a probability or a quantile both, and the others none.
enum { RMATH_LOG = 1, RMATH_UPPER_TAIL = 2 };

// A special function is filed as a draw, since neither has flags.
static inline RmathKind rmath_kind(RmathFunction function) {
    if (function < RMATH_ptukey) return (RmathKind)(function % RMATH_KIND_COUNT);
    return function <= RMATH_qtukey ? RMATH_PROBABILITY : RMATH_DRAW;
}

// X(function) for those that the kernels have vector code for.
#define RMATH_IN_KERNELS(X)                                                                                            \
    X(dnorm)                                                                                                           \
    X(pnorm)                                                                                                           \
    X(qnorm)                                                                                                           \
    X(dexp)                                                                                                            \
    X(dlnorm)                                                                                                          \
    X(dlogis)                                                                                                          \
    X(dcauchy)                                                                                                         \
    X(dweibull)                                                                                                        \
    X(dgamma)                                                                                                          \
    X(dchisq)                                                                                                          \
    X(dt)                                                                                                              \
    X(dbeta)                                                                                                           \
    X(dbinom)                                                                                                          \
    X(dpois)                                                                                                           \
    X(dgeom)                                                                                                           \
    X(dnbinom)                                                                                                         \
    X(dnbinom_mu)                                                                                                      \
    X(lbeta)                                                                                                           \
    X(lchoose)

// Whether a pass computes it: it has vector code or a closed form. The others cost too much to gain from that.
static inline bool rmath_fuses(RmathFunction function) {
#define IS_FUNCTION(name) function == RMATH_##name ||
    return RMATH_IN_KERNELS(IS_FUNCTION)(function < RMATH_dgamma && rmath_kind(function) != RMATH_DRAW);
#undef IS_FUNCTION
}

// How many numbers a function that fuses takes.
static inline int rmath_arity(RmathFunction function) {
    bool has_one_parameter = (function >= RMATH_dexp && function <= RMATH_qexp) || function == RMATH_dchisq ||
                             function == RMATH_dt || function == RMATH_dpois || function == RMATH_dgeom;
    return has_one_parameter || rmath_kind(function) == RMATH_DRAW ? 2 : 3;
}
