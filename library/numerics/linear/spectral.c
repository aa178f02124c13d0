// Singular values and eigenvalues, by the LAPACK drivers that R uses, so that vectors come with the same signs.
#include <complex.h>
#include <float.h>
#include <lapacke.h>

#include "library/numerics/linear/matrix.h"

// Each driver is called twice: first with a size of -1, which makes it write the size that it wants to its first cell.
typedef struct Work {
    double *cells;
    int32_t size;
} Work;

static Work work_as_asked(Runtime *rt, double asked) {
    require_lapack_workspace(rt, asked);
    return (Work){SCRATCH(rt, double, (int64_t)asked), (int32_t)asked};
}

// Readies LAPACK, and makes a copy for it to destroy.
static Matrix finite_copy(const Call *call, Matrix a) {
    if (!matrix_is_finite(call->rt, a)) raise_error(call->rt, "infinite or missing values in 'x'");
    choose_lapack_threads(call->rt, a);
    return matrix_copy(call->rt, a, a.rows, a.cols);
}

// ---- Singular values

typedef struct Svd {
    char job; // 'N' for no vectors, 'S' for the leading ones, 'A' for all
    Matrix a, u, vt;
    double *values;
    int32_t *integer_work;
} Svd;

static int32_t run_svd(const Svd *svd, Work work) {
    return LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, svd->job, svd->a.rows, svd->a.cols, svd->a.cells, svd->a.rows,
                               svd->values, svd->u.cells, matrix_stride(svd->u), svd->vt.cells, matrix_stride(svd->vt),
                               work.cells, work.size, svd->integer_work);
}

static Value singular_values(Call *call) {
    Runtime *rt = call->rt;
    Matrix a = finite_copy(call, matrix_argument(call, 0, "x"));
    if (a.rows == 0 || a.cols == 0) raise_error(rt, "a dimension is zero");
    int64_t least = smaller(a.rows, a.cols), left = count_argument(call, 1), right = count_argument(call, 2);
    bool none = left == 0 && right == 0, all = left > least || right > least;
    // LAPACK works out its needs in 32 bits, where they could wrap round.
    if (!none) require_lapack_workspace(rt, (4.0 * (double)least + 7) * (double)least + fmax(a.rows, a.cols));
    Value values = vector_new(rt, T_REAL, least);
    Svd svd = {'N', a, .values = reals_mut(rt, values), .integer_work = SCRATCH(rt, int32_t, 8 * least)};
    if (!none) {
        svd.job = all ? 'A' : 'S';
        svd.u = matrix_result(rt, a.rows, all ? a.rows : least);
        svd.vt = matrix_result(rt, all ? a.cols : least, a.cols);
    }
    double asked = 0;
    run_svd(&svd, (Work){&asked, -1});
    check_lapack(rt, run_svd(&svd, work_as_asked(rt, asked)), "dgesdd");
    return none ? LIST_OF(rt, {"d", values}) : LIST_OF(rt, {"d", values}, {"u", svd.u.value}, {"vt", svd.vt.value});
}

// ---- Eigenvalues

typedef struct Eigen {
    char job; // 'N' for no vectors, or 'V'
    Matrix a, vectors;
    double *real, *imaginary;
    int32_t *integer_work;
} Eigen;

static Eigen eigen_problem(const Call *call) {
    Runtime *rt = call->rt;
    Matrix a = matrix_argument(call, 0, "x");
    if (a.rows == 0) raise_error(rt, "0 x 0 matrix");
    if (a.rows != a.cols) raise_error(rt, "non-square matrix in 'eigen'");
    bool only_values = flag_argument(call, 1);
    return (Eigen){only_values ? 'N' : 'V', finite_copy(call, a), matrix_result(rt, a.rows, only_values ? 1 : a.rows),
                   SCRATCH(rt, double, a.rows), SCRATCH(rt, double, a.rows)};
}

enum { SYMMETRIC_INTEGERS_PER_ROW = 10, SUPPORT_PER_ROW = 2 };

static int32_t run_symmetric(const Eigen *eigen, Work work) {
    int32_t n = eigen->a.rows, found = 0, *support = eigen->integer_work + (int64_t)SYMMETRIC_INTEGERS_PER_ROW * n;
    return LAPACKE_dsyevr_work(LAPACK_COL_MAJOR, eigen->job, 'A', 'L', n, eigen->a.cells, n, 0, 0, 0, 0, 0, &found,
                               eigen->real, eigen->vectors.cells, n, support, work.cells, work.size,
                               eigen->integer_work, SYMMETRIC_INTEGERS_PER_ROW * n);
}

// The values rise.
static Value symmetric_eigen(Call *call) {
    Runtime *rt = call->rt;
    Eigen eigen = eigen_problem(call);
    eigen.integer_work = SCRATCH(rt, int32_t, (int64_t)(SYMMETRIC_INTEGERS_PER_ROW + SUPPORT_PER_ROW) * eigen.a.rows);
    double asked = 0;
    run_symmetric(&eigen, (Work){&asked, -1});
    check_lapack(rt, run_symmetric(&eigen, work_as_asked(rt, asked)), "dsyevr");
    return LIST_OF(rt, {"values", reals_value(rt, eigen.real, eigen.a.rows)},
                   {"vectors", eigen.job == 'V' ? eigen.vectors.value : NIL});
}

static int32_t run_general(const Eigen *eigen, Work work) {
    int32_t n = eigen->a.rows;
    return LAPACKE_dgeev_work(LAPACK_COL_MAJOR, 'N', eigen->job, n, eigen->a.cells, n, eigen->real, eigen->imaginary,
                              NULL, 1, eigen->vectors.cells, n, work.cells, work.size);
}

static bool has_complex_values(const Eigen *eigen) {
    for (int32_t j = 0; j < eigen->a.rows; j++)
        if (fabs(eigen->imaginary[j]) > 10 * DBL_EPSILON * fabs(eigen->real[j])) return true;
    return false;
}

// LAPACK keeps a conjugate pair in two columns: the real part, and then the first one's imaginary part.
static Value complex_vectors(Runtime *rt, const Eigen *eigen) {
    int32_t n = eigen->a.rows;
    Value vectors = matrix_new(rt, T_COMPLEX, n, n);
    Complex *out = cells_mut(rt, vectors);
    for (int32_t j = 0; j < n; j++) {
        double side = eigen->imaginary[j];
        const double *real = matrix_column(eigen->vectors, side < 0 ? j - 1 : j), *imaginary = real + n;
        for (int32_t i = 0; i < n; i++)
            *out++ = CMPLX(real[i], side == 0 ? 0 : side > 0 ? imaginary[i] : -imaginary[i]);
    }
    return vectors;
}

static Value general_values(Runtime *rt, const Eigen *eigen) {
    if (!has_complex_values(eigen)) return reals_value(rt, eigen->real, eigen->a.rows);
    Value values = vector_new(rt, T_COMPLEX, eigen->a.rows);
    Complex *cells = cells_mut(rt, values);
    for (int32_t j = 0; j < eigen->a.rows; j++) cells[j] = CMPLX(eigen->real[j], eigen->imaginary[j]);
    return values;
}

// The values come in no order.
static Value general_eigen(Call *call) {
    Runtime *rt = call->rt;
    Eigen eigen = eigen_problem(call);
    double asked = 0;
    run_general(&eigen, (Work){&asked, -1});
    check_lapack(rt, run_general(&eigen, work_as_asked(rt, asked)), "dgeev");
    Value vectors = eigen.job != 'V'             ? NIL
                    : has_complex_values(&eigen) ? complex_vectors(rt, &eigen)
                                                 : eigen.vectors.value;
    return LIST_OF(rt, {"values", general_values(rt, &eigen)}, {"vectors", vectors});
}

static int32_t run_schur(const Eigen *eigen, Work work) {
    int32_t n = eigen->a.rows, sorted = 0;
    return LAPACKE_dgees_work(LAPACK_COL_MAJOR, eigen->job, 'N', NULL, n, eigen->a.cells, n, &sorted, eigen->real,
                              eigen->imaginary, eigen->vectors.cells, n, work.cells, work.size, NULL);
}

static Value schur(Call *call) {
    Runtime *rt = call->rt;
    Eigen eigen = eigen_problem(call);
    double asked = 0;
    run_schur(&eigen, (Work){&asked, -1});
    check_lapack(rt, run_schur(&eigen, work_as_asked(rt, asked)), "dgees");
    return LIST_OF(rt, {"Q", eigen.job == 'V' ? eigen.vectors.value : NIL}, {"T", eigen.a.value},
                   {"EValues", general_values(rt, &eigen)});
}

BUILTINS(spectral) = {
    {".singularValues", "x, nu, nv", singular_values},
    {".symmetricEigen", "x, only.values", symmetric_eigen},
    {".generalEigen", "x, only.values", general_eigen},
    {".schurFactors", "x, only.values", schur},
    {0},
};
