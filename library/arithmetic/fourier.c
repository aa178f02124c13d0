// The discrete Fourier transform, by FFTW. Plans are chosen without timing, and each transform runs on one thread, so
// its bits are always the same.
#include <complex.h>
#include <fftw3.h>

#include "library/arithmetic/compute.h"
#include "runtime/loops.h"

enum { KEPT_PLANS = 4 };

// Transforms of `length` cells that lie `stride` apart, one from each of the first `stride` cells.
typedef struct Transform {
    int64_t length, stride;
    int sign;
    bool of_reals; // gives the first half of a forward transform
    bool aligned;
} Transform;

// Planning costs more than a short transform does.
typedef struct Plans {
    Transform of[KEPT_PLANS];
    fftw_plan plans[KEPT_PLANS];
    int oldest;
} Plans;

static void open_plans(Runtime *rt, void *state) {
    (void)rt, (void)state;
    fftw_make_planner_thread_safe();
}

static void close_plans(Runtime *rt, void *state) {
    (void)rt;
    for (int k = 0; k < KEPT_PLANS; k++) fftw_destroy_plan(((Plans *)state)->plans[k]);
}

static const Module plans_module = {sizeof(Plans), open_plans, close_plans};

static fftw_plan plan_for(Runtime *rt, Transform t, const void *in, Complex *out) {
    Plans *kept = module_state(rt, &plans_module);
    for (int k = 0; k < KEPT_PLANS; k++) {
        Transform other = kept->of[k];
        if (other.length == t.length && other.stride == t.stride && other.sign == t.sign &&
            other.of_reals == t.of_reals && other.aligned == t.aligned)
            return kept->plans[k];
    }
    fftw_iodim64 along = {t.length, t.stride, t.stride}, across = {t.stride, 1, 1};
    unsigned flags = FFTW_ESTIMATE | FFTW_PRESERVE_INPUT | (t.aligned ? 0 : FFTW_UNALIGNED);
    fftw_plan plan = t.of_reals ? fftw_plan_guru64_dft_r2c(1, &along, 1, &across, (double *)in, out, flags)
                                : fftw_plan_guru64_dft(1, &along, 1, &across, (Complex *)in, out, t.sign, flags);
    if (!plan) raise_error(rt, "fft factorization error");
    int place = kept->oldest;
    kept->oldest = (place + 1) % KEPT_PLANS;
    fftw_destroy_plan(kept->plans[place]);
    kept->of[place] = t;
    return kept->plans[place] = plan;
}

// The transform of reals is its own mirror image, conjugated. The inverse is the conjugate of the forward one.
static void complete_real_transform(Complex *out, int64_t length, bool inverse) {
    for (int64_t k = 1; 2 * k < length; k++) {
        Complex forward = out[k];
        out[inverse ? k : length - k] = conj(forward);
        out[inverse ? length - k : k] = forward;
    }
}

// FFTW's vector code wants aligned cells. Whether it is used must not depend on where they happen to lie.
static const void *aligned_cells(Runtime *rt, const void *cells, size_t bytes) {
    return fftw_alignment_of((double *)cells)
               ? memcpy(reals_mut(rt, vector_new(rt, T_REAL, (int64_t)bytes / 8)), cells, bytes)
               : cells;
}

static Value transform_axis(Runtime *rt, Value z, int64_t length, int64_t stride, bool inverse) {
    enum { FEWEST_ALIGNED = 512 }; // vectors this long lie in buffers of their own
    int64_t count = length_of(z), slab = length * stride;
    bool of_reals = !is_complex(z) && stride == 1;
    Transform t = {length, stride, inverse ? FFTW_BACKWARD : FFTW_FORWARD, of_reals,
                   count >= FEWEST_ALIGNED && (!of_reals || slab % 2 == 0 || slab == count)};
    size_t size = of_reals ? sizeof(double) : sizeof(Complex);
    const char *in = cells_of_type(rt, z, of_reals ? T_REAL : T_COMPLEX);
    if (t.aligned) in = aligned_cells(rt, in, (size_t)count * size);
    Value result = vector_new(rt, T_COMPLEX, count);
    Complex *out = cells_mut(rt, result);
    fftw_plan plan = plan_for(rt, t, in, out);
    EACH_TURN(rt, k, count / slab, count < MANY_CHEAP_TURNS ? INT64_MAX : 2, {
        void *from = (void *)(in + (size_t)(k * slab) * size);
        if (of_reals) {
            fftw_execute_dft_r2c(plan, from, out + k * slab);
            complete_real_transform(out + k * slab, length, inverse);
        } else {
            fftw_execute_dft(plan, from, out + k * slab);
        }
    });
    return result;
}

// The variant is 1 for mvfft().
static Value fourier_transform(Call *call) {
    Runtime *rt = call->rt;
    Value z = call->args[0], result = z;
    if (!is_real_or_complex(z) || is_factor(rt, z)) raise_error(rt, "non-numeric argument");
    if (call->row->variant && !is_matrix(z)) raise_error(rt, "vector-valued (multivariate) series required");
    if (length_of(z) == 0) return coerce(rt, z, T_COMPLEX);
    bool inverse = as_logical(rt, call->args[1]) == 1;
    Extents extents = extents_of(rt, z);
    int axes = call->row->variant || extents.rank == 0 ? 1 : extents.rank;
    for (int64_t axis = 0, stride = 1; axis < axes; axis++) {
        int64_t length = extents.rank ? extents.of[axis] : length_of(z);
        result = transform_axis(rt, result, length, stride, inverse);
        stride *= length;
    }
    return with_attributes_of(rt, result, z);
}

BUILTINS(fourier) = {
    {"fft", "z, inverse = FALSE", fourier_transform, 0,
     "The Fourier transform of a vector, or of an array along every dimension. The inverse is not divided by the "
     "length.",
     "round(Im(fft(1:8)), 8); round(Re(fft(fft(1:5), inverse = TRUE)) / 5, 8); round(Re(fft(matrix((1:6)^2, 2))), 8)"},
    {"mvfft", "z, inverse = FALSE", fourier_transform, 0,
     "The Fourier transform of each column of a matrix. The inverse is not divided by the length.",
     "round(Mod(mvfft(matrix(c(1, 4, 2, 8, 5, 7), 3))), 8)", 1},
    {0},
};
