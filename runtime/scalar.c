// R's meaning of each element-wise operator on one double.
#include "runtime/scalar.h"

#include <float.h>
#include <stdlib.h>

#include "runtime/digamma.h"

// Carries each product's rounding error along, so the result is rounded once. The vector kernels take the same steps.
static double short_power(double x, int halves) {
    double high = x, low = 0;
    if (halves % 2) {
        high = sqrt(x);
        low = fma(-high, high, x) / (high + high);
    }
    for (int k = abs(halves); k > 2; k -= 2) {
        double product = high * x;
        low = fma(low, x, fma(high, x, -product));
        high = product;
    }
    if (halves > 0) return high + low;
    double inverse = 1 / high;
    return fma(inverse, fma(-low, inverse, fma(-high, inverse, 1)), inverse);
}

double real_pow_general(double x, double y) {
    if (is_short_exponent(y) && fabs(x) >= 1 / SHORT_POWER_BASE && fabs(x) <= SHORT_POWER_BASE)
        return short_power(x, (int)(2 * y));
    if (x == 1 || y == 0) return 1;
    if (isnan(x) || isnan(y)) return real_missing_of(x, y);
    if (x == 0) return y > 0 ? 0 : INFINITY;
    if (x < 0 && (isinf(y) || y != floor(y))) return NAN;
    if (isinf(x) && y < 0) return 0;
    if (y == 0.5) return sqrt(x);
    if (y == -1) return 1 / x;
    return pow(x, y);
}

// Of the two neighbours that have so many decimals, the nearer as doubles go, and the even one on a tie.
static double round_magnitude(double x, int decimals) {
    int excess = decimals > DBL_MAX_10_EXP ? decimals - DBL_MAX_10_EXP : 0;
    double scale = power_of_ten(decimals - excess), extra = power_of_ten(excess);
    double scaled = x * scale * extra, whole = floor(scaled);
    double below = whole / scale / extra, above = ceil(scaled) / scale / extra;
    if (x - below == above - x) return fmod(whole, 2) == 0 ? below : above;
    return x - below < above - x ? below : above;
}

double real_round(double x, double digits) {
    if (isnan(x) || isnan(digits)) return real_missing_of(x, digits);
    if (isinf(x) || x == 0 || digits > DBL_MAX_10_EXP + DBL_DIG) return x;
    if (digits < -DBL_MAX_10_EXP) return 0;
    int decimals = (int)floor(digits + 0.5);
    if (decimals == 0) return nearbyint(x);
    bool finer_than_a_double = decimals + (logb(x) + 0.5) * (M_LN2 / M_LN10) > DBL_DIG;
    return finer_than_a_double ? x : copysign(round_magnitude(fabs(x), decimals), x);
}

double real_signif(double x, double digits) {
    if (isnan(x) || isnan(digits)) return real_missing_of(x, digits);
    if (isinf(x) || x == 0 || digits > 22) return x;
    int decimals = (digits < 1 ? 1 : (int)round(digits)) - 1 - (int)floor(log10(fabs(x)));
    if (decimals >= DBL_MAX_10_EXP) return (double)(nearbyintl(x * powl(10, decimals)) / powl(10, decimals));
    if (decimals >= 0) return nearbyint(x * power_of_ten(decimals)) / power_of_ten(decimals);
    double rounded = nearbyint(x / power_of_ten(-decimals)) * power_of_ten(-decimals);
    return isinf(rounded) ? trunc(x / power_of_ten(-decimals)) * power_of_ten(-decimals) : rounded;
}

static double sin_pi(double x) {
    double turn = x - 2 * rint(x / 2);
    if (turn == 0 || fabs(turn) == 1) return 0;
    return sin(M_PI * turn);
}

static double cos_pi(double x) {
    double turn = fabs(x) - 2 * floor(fabs(x) / 2);
    return turn == 0.5 || turn == 1.5 ? 0 : cos(M_PI * turn);
}

static double tan_pi(double x) {
    double turn = x - rint(x);
    if (turn == 0) return 0;
    if (fabs(turn) == 0.5) return NAN;
    return fabs(turn) == 0.25 ? 4 * turn : tan(M_PI * turn);
}

static bool is_pole(double x) { return x <= 0 && x == floor(x); }

// The coefficients fall from the highest power, and their count is even. The two halves of the sum run side by side.
static inline double polynomial(const double *coefficients, int count, double t) {
    double odd = coefficients[0], even = coefficients[1], square = t * t;
    for (int k = 2; k < count; k += 2) {
        odd = odd * square + coefficients[k];
        even = even * square + coefficients[k + 1];
    }
    return odd * t + even;
}

// For x between 0 and 10, by the recurrence from a Chebyshev fit of 1 / gamma(1.5 + t), where |t| <= 0.5.
static double small_gamma(double x) {
    static const double fit[] = {
        1.6830710938973937e-08,  -9.002261834603835e-08, 5.80540732549556e-08,   2.1565577829270528e-06,
        -1.3896829354060864e-05, 2.5355130539175535e-05, 0.00015235762354157663, -0.001110730245918119,
        0.002120731442396242,    0.006612897826273515,   -0.042155169368530074,  0.050966860247723254,
        0.1751020260439345,      -0.5266544355255447,    -0.0411745264452831,    1.1283791670955126};
    int whole = (int)x;
    double reciprocal = polynomial(fit, COUNT_OF(fit), x - whole - 0.5), product = 1;
    if (whole == 0) return 1 / (x * reciprocal);
    for (int k = 1; k < whole; k++) product *= x - k;
    return product / reciprocal;
}

// Whole numbers, as in factorial(), start from the factorial of the ten below.
static double gamma_function(double x) {
    static const long double of_tens[] = {
        1.000000000000000000000e+0L,   3.628800000000000000000e+6L,   2.432902008176640000000e+18L,
        2.652528598121910586363e+32L,  8.159152832478977343456e+47L,  3.041409320171337804361e+64L,
        8.320987112741390144276e+81L,  1.197857166996989179607e+100L, 7.156945704626380229481e+118L,
        1.485715964481761497310e+138L, 9.332621544394415268170e+157L, 1.588245541522742940425e+178L,
        6.689502913449127057588e+198L, 6.466855489220473672507e+219L, 1.346201247571752460588e+241L,
        5.713383956445854590479e+262L, 4.714723635992061322407e+284L, 7.257415615307998967397e+306L};
    if (x > 0 && x < 10 && x != (int)x) return small_gamma(x);
    if (!(x >= 1 && x <= 171) || x != (int)x) return is_pole(x) ? NAN : tgamma(x);
    int n = (int)x - 1;
    long double product = of_tens[n / 10];
    for (int k = n - n % 10 + 1; k <= n; k++) product *= k;
    return (double)product;
}

static double log_gamma(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}

// The recurrences carry an argument up to here, where the asymptotic series are good to the last place.
enum { ASYMPTOTIC_FROM = 15 };

static double digamma_past_one(double f) {
    double fit = 0;
    for (int k = (int)COUNT_OF(DIGAMMA_FIT) - 1; k >= 0; k--) fit = fit * (f - 0.5) + DIGAMMA_FIT[k];
    return (f - DIGAMMA_ROOT - DIGAMMA_ROOT_TAIL) / (1 + f) * fit;
}

static double digamma(double x) {
    if (is_pole(x)) return NAN;
    if (x < 0) return digamma(1 - x) - M_PI * cos_pi(x) / sin_pi(x);
    if (x < 1) return digamma_past_one(x) - 1 / x;
    if (x < ASYMPTOTIC_FROM) {
        // The sum of the reciprocals is the derivative of their product over that product.
        double product = 1, derivative = 0;
        for (int k = 1; k < (int)x; k++) {
            derivative = derivative * (x - k) + product;
            product *= x - k;
        }
        return digamma_past_one(x - (int)x) + derivative / product;
    }
    double z = 1 / (x * x), series = 1.0 / 240 - z * (1.0 / 132 - z * (691.0 / 32760 - z / 12));
    return log(x) - (0.5 / x + z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * series))));
}

static double trigamma(double x) {
    if (is_pole(x)) return INFINITY;
    if (x < 0) return pow(M_PI / sin_pi(x), 2) - trigamma(1 - x);
    long double at = x, shift = 0;
    while (at < ASYMPTOTIC_FROM) {
        shift += 1 / (at * at);
        at++;
    }
    long double z = 1 / (at * at);
    long double series = 1.0L / 30 - z * (5.0L / 66 - z * (691.0L / 2730 - z * 7 / 6));
    series = z * (1.0L / 6 - z * (1.0L / 30 - z * (1.0L / 42 - z * series)));
    return (double)((1 + 0.5L / at + series) / at + shift);
}

static double unary_of_missing(UnaryOp op, double x) {
    switch (op) {
    case UNARY_IS_NA: return 1;
    case UNARY_IS_NAN: return !real_is_na(x);
    case UNARY_IS_FINITE:
    case UNARY_IS_INFINITE: return 0;
    case UNARY_NOT:
    case UNARY_AS_LOGICAL:
    case UNARY_AS_INTEGER: return NA_REAL;
    default: return x;
    }
}

double real_unary(UnaryOp op, double x) {
    if (isnan(x)) return unary_of_missing(op, x);
    switch (op) {
    case UNARY_NEGATE: return -x;
    case UNARY_NOT: return x == 0;
    case UNARY_ABS: return fabs(x);
    case UNARY_SIGN: return (x > 0) - (x < 0);
    case UNARY_SQRT: return sqrt(x);
    case UNARY_FLOOR: return floor(x);
    case UNARY_CEILING: return ceil(x);
    case UNARY_TRUNC: return trunc(x);
    case UNARY_ROUND: return nearbyint(x);
    case UNARY_EXP: return exp(x);
    case UNARY_EXPM1: return expm1(x);
    case UNARY_LOG: return log(x);
    case UNARY_LOG2: return log2(x);
    case UNARY_LOG10: return log10(x);
    case UNARY_LOG1P: return log1p(x);
    case UNARY_SIN: return sin(x);
    case UNARY_COS: return cos(x);
    case UNARY_TAN: return tan(x);
    case UNARY_ASIN: return asin(x);
    case UNARY_ACOS: return acos(x);
    case UNARY_ATAN: return atan(x);
    case UNARY_SINH: return sinh(x);
    case UNARY_COSH: return cosh(x);
    case UNARY_TANH: return tanh(x);
    case UNARY_ASINH: return asinh(x);
    case UNARY_ACOSH: return acosh(x);
    case UNARY_ATANH: return atanh(x);
    case UNARY_SINPI: return sin_pi(x);
    case UNARY_COSPI: return cos_pi(x);
    case UNARY_TANPI: return tan_pi(x);
    case UNARY_GAMMA: return gamma_function(x);
    case UNARY_LGAMMA: return log_gamma(x);
    case UNARY_DIGAMMA: return digamma(x);
    case UNARY_TRIGAMMA: return trigamma(x);
    case UNARY_ERFC: return erfc(x);
    case UNARY_IS_NA:
    case UNARY_IS_NAN: return 0;
    case UNARY_IS_FINITE: return !isinf(x);
    case UNARY_IS_INFINITE: return isinf(x) != 0;
    case UNARY_AS_LOGICAL: return x != 0;
    case UNARY_AS_INTEGER: return int_to_real(real_to_int(x));
    default: return x;
    }
}

double real_binary(BinaryOp op, double x, double y) {
    bool missing = isnan(x) || isnan(y);
    switch (op) {
    case BINARY_ADD: return x + y;
    case BINARY_SUBTRACT: return x - y;
    case BINARY_MULTIPLY: return x * y;
    case BINARY_DIVIDE: return x / y;
    case BINARY_POWER: return real_pow(x, y);
    case BINARY_MODULO: return real_mod(x, y);
    case BINARY_FLOOR_DIVIDE: return real_floor_divide(x, y);
    case BINARY_EQUAL: return missing ? NA_REAL : x == y;
    case BINARY_NOT_EQUAL: return missing ? NA_REAL : x != y;
    case BINARY_LESS: return missing ? NA_REAL : x < y;
    case BINARY_LESS_EQUAL: return missing ? NA_REAL : x <= y;
    case BINARY_GREATER: return missing ? NA_REAL : x > y;
    case BINARY_GREATER_EQUAL: return missing ? NA_REAL : x >= y;
    case BINARY_AND: return x == 0 || y == 0 ? 0 : missing ? NA_REAL : 1;
    case BINARY_OR: return fabs(x) > 0 || fabs(y) > 0 ? 1 : missing ? NA_REAL : 0;
    case BINARY_MIN: return real_min(x, y);
    case BINARY_MAX: return real_max(x, y);
    case BINARY_MIN_PRESENT: return x < y || (isnan(y) && !isnan(x)) ? x : y;
    case BINARY_MAX_PRESENT: return x > y || (isnan(y) && !isnan(x)) ? x : y;
    case BINARY_ATAN2: return missing ? real_missing_of(x, y) : atan2(x, y);
    case BINARY_ROUND: return real_round(x, y);
    default: return real_signif(x, y);
    }
}
