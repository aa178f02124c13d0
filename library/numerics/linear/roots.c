// The roots of a polynomial, as the eigenvalues of its companion matrix, which is in Hessenberg form as it stands.
#include <complex.h>
#include <lapacke.h>

#include "library/numerics/linear/matrix.h"

static int32_t real_roots(Runtime *rt, int32_t n, const Complex *top_row, Complex *roots) {
    int64_t order = n;
    double *companion = scratch_zeros(rt, order * (order + 3), sizeof(double));
    double *real = companion + order * order, *imaginary = real + n, *work = imaginary + n;
    for (int64_t i = 1; i < n; i++) companion[i + (i - 1) * n] = 1;
    for (int64_t i = 0; i < n; i++) companion[i * n] = creal(top_row[i]);
    int32_t low = 1, high = n;
    LAPACKE_dgebal_work(LAPACK_COL_MAJOR, 'S', n, companion, n, &low, &high, work);
    int32_t info =
        LAPACKE_dhseqr_work(LAPACK_COL_MAJOR, 'E', 'N', n, low, high, companion, n, real, imaginary, NULL, 1, work, n);
    for (int32_t i = 0; i < n; i++) roots[i] = CMPLX(real[i], imaginary[i]);
    return info;
}

static int32_t complex_roots(Runtime *rt, int32_t n, const Complex *top_row, Complex *roots) {
    Complex *companion = scratch_zeros(rt, (int64_t)n * n, sizeof(Complex));
    for (int64_t i = 1; i < n; i++) companion[i + (i - 1) * n] = 1;
    for (int64_t i = 0; i < n; i++) companion[i * n] = top_row[i];
    int32_t low = 1, high = n;
    LAPACKE_zgebal_work(LAPACK_COL_MAJOR, 'S', n, companion, n, &low, &high, SCRATCH(rt, double, n));
    return LAPACKE_zhseqr_work(LAPACK_COL_MAJOR, 'E', 'N', n, low, high, companion, n, roots, NULL, 1,
                               SCRATCH(rt, Complex, n), n);
}

static void sort_by_modulus(Complex *roots, double *moduli, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        Complex root = roots[i];
        double modulus = cabs(root);
        int64_t place = i;
        for (; place > 0 && moduli[place - 1] > modulus; place--) {
            roots[place] = roots[place - 1];
            moduli[place] = moduli[place - 1];
        }
        roots[place] = root;
        moduli[place] = modulus;
    }
}

static bool is_finite_complex(Complex z) { return isfinite(creal(z)) && isfinite(cimag(z)); }

// Of a polynomial whose first and last coefficients are not 0.
static void find_roots(Runtime *rt, const Complex *z, int32_t degree, Complex *roots) {
    bool is_real = true;
    for (int32_t i = 0; i < degree; i++) {
        Complex term = -z[degree - 1 - i];
        roots[i] = cimag(z[degree]) == 0 ? term / creal(z[degree]) : term / z[degree];
        if (!is_finite_complex(roots[i])) raise_error(rt, "root finding failed");
        is_real &= cimag(roots[i]) == 0;
    }
    if (degree == 1 && is_real) *roots = creal(*roots);
    if (degree < 2) return;
    choose_lapack_threads(rt, (Matrix){.rows = degree, .cols = degree});
    if ((is_real ? real_roots : complex_roots)(rt, degree, roots, roots) != 0) raise_error(rt, "root finding failed");
    sort_by_modulus(roots, SCRATCH(rt, double, degree), degree);
}

static Value polyroot(Call *call) {
    Runtime *rt = call->rt;
    if (!is_type_in(call->args[0], T_LOGICAL, T_COMPLEX)) raise_error(rt, "invalid input type");
    if (length_of(call->args[0]) > INT32_MAX) raise_invalid_argument(call, 0);
    const Complex *z = cells_of_type(rt, call->args[0], T_COMPLEX);
    int32_t degree = 0, zeros = 0;
    for (int32_t i = 0; i < length_of(call->args[0]); i++) {
        if (!is_finite_complex(z[i])) raise_error(rt, "invalid polynomial coefficient");
        if (z[i] != 0) degree = i;
    }
    while (zeros < degree && z[zeros] == 0) zeros++;
    Value roots = vector_zeros(rt, T_COMPLEX, degree);
    if (zeros < degree) find_roots(rt, z + zeros, degree - zeros, (Complex *)cells_mut(rt, roots) + zeros);
    return roots;
}

BUILTINS(roots) = {
    {"polyroot", "z", polyroot, 0,
     "The complex roots of the polynomial whose coefficients, from the constant up, are z. They come by rising "
     "modulus.",
     "Re(polyroot(c(6, -5, 1)))"},
    {0},
};
