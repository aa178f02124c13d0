// Singular values, eigenvalues and the QR decomposition of complex matrices, by the LAPACK drivers that R uses.
#include <complex.h>
#include <lapacke.h>
#include <string.h>

#include "library/numerics/linear/matrix.h"

typedef struct ComplexMatrix {
    Value value;
    Complex *cells;
    int32_t rows, cols;
} ComplexMatrix;

static ComplexMatrix complex_result(Runtime *rt, int64_t rows, int64_t cols) {
    Value v = matrix_new(rt, T_COMPLEX, rows, cols);
    return (ComplexMatrix){v, cells_mut(rt, v), (int32_t)rows, (int32_t)cols};
}

// Readies LAPACK, and makes a copy of the first argument for it to destroy.
static ComplexMatrix finite_complex_copy(const Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (type_of(x) != T_COMPLEX || !is_matrix(x)) raise_invalid_argument(call, 0);
    if (length_of(x) == 0) raise_error(rt, "a dimension is zero");
    double side = (double)smaller(rows_of(x), cols_of(x));
    require_lapack_workspace(rt, 8 * side * side); // more than any of these drivers takes
    ComplexMatrix a = complex_result(rt, rows_of(x), cols_of(x));
    memcpy(a.cells, cells_as(rt, x, T_COMPLEX), (size_t)length_of(x) * sizeof *a.cells);
    for (int64_t i = 0; i < length_of(x); i++)
        if (!isfinite(creal(a.cells[i])) || !isfinite(cimag(a.cells[i])))
            raise_error(rt, "infinite or missing values in 'x'");
    choose_lapack_threads(rt, (Matrix){.rows = a.rows, .cols = a.cols});
    return a;
}

static Value complex_singular_values(Call *call) {
    Runtime *rt = call->rt;
    ComplexMatrix a = finite_complex_copy(call);
    int64_t least = smaller(a.rows, a.cols);
    bool all = count_argument(call, 1) > least || count_argument(call, 2) > least;
    Value values = vector_new(rt, T_REAL, least);
    ComplexMatrix u = complex_result(rt, a.rows, all ? a.rows : least);
    ComplexMatrix vt = complex_result(rt, all ? a.cols : least, a.cols);
    check_lapack(rt,
                 LAPACKE_zgesdd(LAPACK_COL_MAJOR, all ? 'A' : 'S', a.rows, a.cols, a.cells, a.rows,
                                reals_mut(rt, values), u.cells, u.rows, vt.cells, vt.rows),
                 "zgesdd");
    return LIST_OF(rt, {"d", values}, {"u", u.value}, {"vt", vt.value});
}

// The values of a Hermitian matrix are real and rise. Those of any other come in no order.
static Value complex_eigen(Call *call) {
    Runtime *rt = call->rt;
    ComplexMatrix a = finite_complex_copy(call);
    int32_t n = a.rows;
    if (a.cols != n) raise_error(rt, "non-square matrix in 'eigen'");
    bool hermitian = flag_argument(call, 1);
    Value values = vector_new(rt, hermitian ? T_REAL : T_COMPLEX, n);
    void *cells = cells_mut(rt, values);
    ComplexMatrix vectors = hermitian ? a : complex_result(rt, n, n);
    if (hermitian)
        check_lapack(rt, LAPACKE_zheev(LAPACK_COL_MAJOR, 'V', 'L', n, a.cells, n, cells), "zheev");
    else
        check_lapack(rt, LAPACKE_zgeev(LAPACK_COL_MAJOR, 'N', 'V', n, a.cells, n, cells, NULL, 1, vectors.cells, n),
                     "zgeev");
    return LIST_OF(rt, {"values", values}, {"vectors", vectors.value});
}

static Value complex_qr(Call *call) {
    Runtime *rt = call->rt;
    ComplexMatrix a = finite_complex_copy(call);
    int32_t least = a.rows < a.cols ? a.rows : a.cols;
    Value scales = vector_new(rt, T_COMPLEX, least), pivot = vector_zeros(rt, T_INTEGER, a.cols);
    check_lapack(
        rt,
        LAPACKE_zgeqp3(LAPACK_COL_MAJOR, a.rows, a.cols, a.cells, a.rows, ints_mut(rt, pivot), cells_mut(rt, scales)),
        "zgeqp3");
    set_dimnames(rt, a.value, axis_names(rt, call->args[0], 0), axis_names(rt, call->args[0], 1));
    return LIST_OF(rt, {"qr", a.value}, {"rank", integer_value(least)}, {"qraux", scales}, {"pivot", pivot});
}

BUILTINS(complex_spectral) = {
    {".complexSingularValues", "x, nu, nv", complex_singular_values},
    {".complexEigen", "x, hermitian", complex_eigen},
    {".complexQr", "x", complex_qr},
    {0},
};
