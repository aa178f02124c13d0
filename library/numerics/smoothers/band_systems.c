// Positive definite systems with a narrow band, in time and memory that grow as their order. A band is a matrix whose
// cell [i, d] is the system's [i, i + d], counting from 0.
#include "frontend/builtin.h"

typedef struct Band {
    double *cells;
    int64_t order, width;
} Band;

// For i <= j within the band.
static inline double *cell(Band band, int64_t i, int64_t j) { return &band.cells[(j - i) * band.order + i]; }
static inline int64_t row_end(Band band, int64_t i) { return smaller(band.order, i + band.width); }

// To t(U) D U, with D on the diagonal that U's ones leave free. Returns false where the system is not definite.
static bool factor(Band band) {
    for (int64_t i = 0; i < band.order; i++) {
        double pivot = *cell(band, i, i);
        if (!(pivot > 0)) return false;
        for (int64_t j = i + 1; j < row_end(band, i); j++) {
            double ratio = *cell(band, i, j) / pivot;
            for (int64_t k = j; k < row_end(band, i); k++) *cell(band, j, k) -= ratio * *cell(band, i, k);
            *cell(band, i, j) = ratio;
        }
    }
    return true;
}

static void substitute(Band factors, double *x) {
    for (int64_t i = 0; i < factors.order; i++)
        for (int64_t j = i + 1; j < row_end(factors, i); j++) x[j] -= *cell(factors, i, j) * x[i];
    for (int64_t i = factors.order - 1; i >= 0; i--) {
        x[i] /= *cell(factors, i, i);
        for (int64_t j = i + 1; j < row_end(factors, i); j++) x[i] -= *cell(factors, i, j) * x[j];
    }
}

// The inverse's cells within the band depend only on each other (Takahashi, Fagan and Chin, 1973).
static void invert_within_band(Band inverse, Band factors) {
    for (int64_t i = factors.order - 1; i >= 0; i--) {
        for (int64_t j = row_end(factors, i) - 1; j >= i; j--) {
            double sum = i == j ? 1 / *cell(factors, i, i) : 0;
            for (int64_t k = i + 1; k < row_end(factors, i); k++)
                sum -= *cell(factors, i, k) * *cell(inverse, smaller(k, j), larger(k, j));
            *cell(inverse, i, j) = sum;
        }
    }
}

// The solution, and the band of the inverse.
static Value solve_band(Call *call) {
    Runtime *rt = call->rt;
    Value band = call->args[0];
    int64_t order = rows_of(band), width = cols_of(band);
    if (length_of(call->args[1]) != order || width < 1) raise_invalid_argument(call, 1);
    Band factors = {reals_mut(rt, reals_value(rt, reals(rt, band), length_of(band))), order, width};
    if (!factor(factors)) raise_error(rt, "the banded system is not positive definite");
    Value solution = reals_value(rt, reals(rt, call->args[1]), order),
          inverse = vector_zeros(rt, T_REAL, order * width);
    substitute(factors, reals_mut(rt, solution));
    invert_within_band((Band){reals_mut(rt, inverse), order, width}, factors);
    return LIST_OF(rt, {"solution", solution}, {"inverse", inverse});
}

BUILTINS(band_systems) = {
    {".solveBand", "band, b", solve_band},
    {0},
};
