// Complex arithmetic and functions, and the parts of complex numbers.
#include <complex.h>

#include "library/arithmetic/compute.h"
#include "runtime/loops.h"

static bool complex_is_nan(Complex z) { return isnan(creal(z)) || isnan(cimag(z)); }

// Whole powers by repeated squaring, so that 1i^2 is exactly -1.
static Complex complex_power(Complex base, Complex exponent) {
    double n = creal(exponent);
    if (exponent == 0) return 1;
    if (exponent == 1) return base;
    if (base == 0) return cimag(exponent) == 0 ? real_pow(0, n) : CMPLX(NAN, NAN);
    if (cimag(exponent) != 0 || n != floor(n) || fabs(n) > 65536) return cpow(base, exponent);
    Complex result = 1;
    for (int k = (int)fabs(n); k > 0; k /= 2, base *= base)
        if (k % 2) result *= base;
    return n < 0 ? 1 / result : result;
}

// Significant digits count from the larger part.
static Complex complex_round(BinaryOp op, Complex z, double digits) {
    double size = fmax(fabs(creal(z)), fabs(cimag(z)));
    if (op == BINARY_SIGNIF && size > 0 && isfinite(size)) digits = fmax(digits, 1) - 1 - floor(log10(size));
    return CMPLX(real_round(creal(z), digits), real_round(cimag(z), digits));
}

// Smith's division. Infinities and zeros are left to the C library, which also scales every other quotient.
static inline Complex complex_quotient(Complex a, Complex b) {
    bool turned = fabs(creal(b)) <= fabs(cimag(b));
    // The parts are chosen by index, since a branch would be mispredicted half the time.
    const double of_a[] = {creal(a), cimag(a)}, of_b[] = {creal(b), cimag(b)};
    double large = of_b[turned], small = of_b[!turned], first = of_a[turned], second = of_a[!turned];
    double ratio = small / large, scale = large + small * ratio;
    double re = (first + second * ratio) / scale, im = (second - first * ratio) / scale;
    const double imaginary[] = {im, 0 - im};
    return isfinite(re + im + scale) && scale != 0 ? CMPLX(re, imaginary[turned]) : a / b;
}

// By the plain formula, which vectorizes. C's product differs only where that gives NaN.
FOR_EACH_INSTRUCTION_SET static void multiply_complexes(Complex *out, const Complex *a, const Complex *b,
                                                        int64_t count) {
    const double *x = (const double *)a, *y = (const double *)b;
    double *parts = (double *)out;
    int64_t has_nan = 0;
#pragma omp simd reduction(| : has_nan)
    for (int64_t i = 0; i < count; i++) {
        double re = x[2 * i] * y[2 * i] - x[2 * i + 1] * y[2 * i + 1];
        parts[2 * i + 1] = x[2 * i] * y[2 * i + 1] + x[2 * i + 1] * y[2 * i];
        parts[2 * i] = re;
        has_nan |= re != re;
    }
    for (int64_t i = 0; has_nan && i < count; i++) out[i] = a[i] * b[i];
}

// Operands are recycled and made complex a run at a time, so that the copies stay in the cache.
enum { RUN = 256 };

typedef struct Numbers {
    const void *data;
    int64_t length;
    bool are_complex;
} Numbers;

static Numbers numbers_of(Runtime *rt, Value x) {
    if (type_of(x) == T_REAL) return (Numbers){reals(rt, x), length_of(x), false};
    return (Numbers){complexes(rt, x), length_of(x), true};
}

static const Complex *complex_run(Numbers x, int64_t start, int64_t count, Complex *space) {
    if (x.are_complex && start + count <= x.length) return (const Complex *)x.data + start;
    for (int64_t i = 0, at = start % x.length; i < count; i++, at = at + 1 < x.length ? at + 1 : 0)
        space[i] = x.are_complex ? ((const Complex *)x.data)[at] : CMPLX(((const double *)x.data)[at], 0);
    return space;
}

#define EACH_OF_RUN(result)                                                                                            \
    for (int64_t i = 0; i < count; i++) out[i] = (result)

static void combine_run(BinaryOp op, void *results, Numbers x, Numbers y, int64_t start, int64_t count) {
    Complex spaces[2][RUN];
    const Complex *a = complex_run(x, start, count, spaces[0]), *b = complex_run(y, start, count, spaces[1]);
    if (binary_result(op) == RESULT_LOGICAL) {
        int32_t *out = (int32_t *)results + start;
        EACH_OF_RUN(complex_is_nan(a[i]) || complex_is_nan(b[i]) ? NA_INT : (a[i] == b[i]) == (op == BINARY_EQUAL));
        return;
    }
    Complex *out = (Complex *)results + start;
    switch (op) {
    case BINARY_ADD: EACH_OF_RUN(a[i] + b[i]); break;
    case BINARY_SUBTRACT: EACH_OF_RUN(a[i] - b[i]); break;
    case BINARY_MULTIPLY: multiply_complexes(out, a, b, count); break;
    case BINARY_DIVIDE: EACH_OF_RUN(complex_quotient(a[i], b[i])); break;
    case BINARY_POWER: EACH_OF_RUN(complex_power(a[i], b[i])); break;
    default: EACH_OF_RUN(complex_round(op, a[i], creal(b[i])));
    }
}

Value complex_binary(Runtime *rt, BinaryOp op, Value x, Value y) {
    if (op == BINARY_AND || op == BINARY_OR)
        return compute_binary(rt, op, coerce(rt, x, T_LOGICAL), coerce(rt, y, T_LOGICAL));
    bool compares = binary_result(op) == RESULT_LOGICAL;
    int64_t count = recycled_length(x, y);
    if (compares && op != BINARY_EQUAL && op != BINARY_NOT_EQUAL && count > 0)
        raise_error(rt, "invalid comparison with complex values");
    if (!compares && op > BINARY_POWER && op != BINARY_ROUND && op != BINARY_SIGNIF && count > 0)
        raise_error(rt, "unimplemented complex operation");
    Numbers a = numbers_of(rt, x), b = numbers_of(rt, y);
    Value result = vector_new(rt, compares ? T_LOGICAL : T_COMPLEX, count);
    void *out = cells_mut(rt, result);
    EACH_TURN(rt, run, run_count(count, RUN), (op < BINARY_DIVIDE ? MANY_CHEAP_TURNS : MANY_DEAR_TURNS) / RUN,
              combine_run(op, out, a, b, run * RUN, smaller(count - run * RUN, RUN)));
    return result;
}

// R's zeros have no sign, so a number on a branch cut takes the side that is reached by going anticlockwise round the
// cut's end. The cuts lie beyond -1 and 1, and for the second function beyond -i and i.
static Complex beside_real_cut(Complex z) {
    return cimag(z) == 0 && fabs(creal(z)) > 1 ? CMPLX(creal(z), copysign(0, -creal(z))) : z;
}

static Complex beside_imaginary_cut(Complex z) {
    return creal(z) == 0 && fabs(cimag(z)) > 1 ? CMPLX(copysign(0, cimag(z)), cimag(z)) : z;
}

static Complex times_i(Complex z) { return CMPLX(-cimag(z), creal(z)); }

static bool takes_complexes(UnaryOp op) {
    if (op == UNARY_NEGATE || op == UNARY_SQRT) return true;
    return op >= UNARY_ROUND && op <= UNARY_ATANH && op != UNARY_EXPM1 && op != UNARY_LOG1P;
}

static Complex complex_function(UnaryOp op, Complex z) {
    switch (op) {
    case UNARY_NEGATE: return -z;
    case UNARY_SQRT: return csqrt(z);
    case UNARY_EXP: return cexp(z);
    case UNARY_LOG: return clog(z);
    case UNARY_LOG2: return clog(z) / M_LN2;
    case UNARY_LOG10: return clog(z) / M_LN10;
    case UNARY_SIN: return csin(z);
    case UNARY_COS: return ccos(z);
    case UNARY_TAN: return ctan(z);
    case UNARY_SINH: return csinh(z);
    case UNARY_COSH: return ccosh(z);
    case UNARY_TANH: return ctanh(z);
    case UNARY_ROUND: return complex_round(BINARY_ROUND, z, 0);
    case UNARY_ASIN: return casin(beside_real_cut(z));
    case UNARY_ACOS: return cacos(beside_real_cut(z));
    case UNARY_ATAN: return catan(beside_imaginary_cut(z));
    case UNARY_ASINH: return casinh(beside_imaginary_cut(z));
    case UNARY_ACOSH: return times_i(cacos(beside_real_cut(z)));
    default: return catanh(beside_real_cut(z));
    }
}

typedef enum Part { PART_REAL, PART_IMAGINARY, PART_MODULUS, PART_ARGUMENT, PART_CONJUGATE } Part;

// hypot() is slow, and needed only where a square would overflow or lose digits.
FOR_EACH_INSTRUCTION_SET static void find_moduli(Runtime *rt, double *out, const Complex *cells, int64_t count) {
    const double *parts = (const double *)cells;
    int64_t has_extremes = 0;
    FOLD_CELLS(rt, i, count, reduction(| : has_extremes), {
                   out[i] = sqrt(parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]);
                   has_extremes |= !((out[i] > 0x1p-450) & (out[i] < 0x1p450));
               });
    for (int64_t i = 0; has_extremes && i < count; i++)
        if (!(out[i] > 0x1p-450 && out[i] < 0x1p450)) out[i] = cabs(cells[i]);
}

static Value complex_parts(Runtime *rt, Part part, Value z) {
    const Complex *cells = complexes(rt, z);
    int64_t count = length_of(z);
    Value result = vector_new(rt, part == PART_CONJUGATE ? T_COMPLEX : T_REAL, count);
    double *out = cells_mut(rt, result);
    switch (part) {
    case PART_REAL: EACH_CELL(rt, i, count, out[i] = creal(cells[i])); break;
    case PART_IMAGINARY: EACH_CELL(rt, i, count, out[i] = cimag(cells[i])); break;
    case PART_MODULUS: find_moduli(rt, out, cells, count); break;
    case PART_ARGUMENT:
        return compute_binary(rt, BINARY_ATAN2, complex_parts(rt, PART_IMAGINARY, z), complex_parts(rt, PART_REAL, z));
    default: EACH_CELL(rt, i, count, ((Complex *)out)[i] = conj(cells[i]));
    }
    return result;
}

Value complex_unary(Runtime *rt, UnaryOp op, Value x) {
    if (op == UNARY_ABS) return complex_parts(rt, PART_MODULUS, x);
    if (unary_result(op) == RESULT_LOGICAL) {
        Value re = compute_unary(rt, op, complex_parts(rt, PART_REAL, x));
        Value im = compute_unary(rt, op, complex_parts(rt, PART_IMAGINARY, x));
        return compute_binary(rt, op == UNARY_IS_FINITE ? BINARY_AND : BINARY_OR, re, im);
    }
    const Complex *cells = complexes(rt, x);
    Value result = vector_new(rt, T_COMPLEX, length_of(x));
    Complex *out = cells_mut(rt, result);
    if (!takes_complexes(op) && length_of(x) > 0) raise_error(rt, "unimplemented complex function");
    _Atomic bool made_nan = false;
    EACH_TURN(rt, i, length_of(x), MANY_DEAR_TURNS, {
        out[i] = real_is_na(creal(cells[i])) ? cells[i] : complex_function(op, cells[i]);
        if (complex_is_nan(out[i]) && !complex_is_nan(cells[i])) made_nan = true;
    });
    if (made_nan) raise_warning(rt, "NaNs produced in function \"%s\"", unary_name(op));
    return result;
}

static Value real_parts(Runtime *rt, Part part, Value x) {
    x = compute_unary(rt, UNARY_AS_REAL, x);
    switch (part) {
    case PART_IMAGINARY: return vector_zeros(rt, T_REAL, length_of(x));
    case PART_MODULUS: return compute_unary(rt, UNARY_ABS, x);
    case PART_ARGUMENT:
        // Adding zero takes the sign off -0.
        return compute_binary(rt, BINARY_ATAN2, real_value(0), compute_binary(rt, BINARY_ADD, x, real_value(0)));
    default: return x;
    }
}

static Value part_of(Call *call) {
    Value z = call->args[0];
    if (!is_real_or_complex(z) || is_factor(call->rt, z)) raise_error(call->rt, "non-numeric argument to function");
    return with_attributes_of(call->rt,
                              (is_complex(z) ? complex_parts : real_parts)(call->rt, (Part)call->row->variant, z), z);
}

static Value complex_from_parts(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = count_argument(call, 0);
    for (int i = 1; i <= 2; i++) count = larger(length_of(call->args[i]), count);
    const double *re = recycled_cells(rt, length_of(call->args[1]) ? call->args[1] : real_value(0), T_REAL, count);
    const double *im = recycled_cells(rt, length_of(call->args[2]) ? call->args[2] : real_value(0), T_REAL, count);
    Value result = vector_new(rt, T_COMPLEX, count);
    Complex *out = cells_mut(rt, result);
    EACH_CELL(rt, i, count, out[i] = CMPLX(re[i], im[i]));
    return result;
}

BUILTINS(complex_parts) = {
    {"Re", "z", part_of, GENERIC, "The real part.", "Re(3 + 4i)", PART_REAL},
    {"Im", "z", part_of, GENERIC, "The imaginary part.", "Im(3 + 4i)", PART_IMAGINARY},
    {"Mod", "z", part_of, GENERIC, "The modulus.", "Mod(3 + 4i)", PART_MODULUS},
    {"Arg", "z", part_of, GENERIC, "The angle from the positive real axis.", "Arg(1i)", PART_ARGUMENT},
    {"Conj", "z", part_of, GENERIC, "The complex conjugate.", "Conj(3 + 4i)", PART_CONJUGATE},
    {".complexFromParts", "length, real, imaginary", complex_from_parts},
    {0},
};
