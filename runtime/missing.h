// R's missing values.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/basics.h"

// Integers and logicals share this NA.
#define NA_INT INT32_MIN
// A quiet NaN whose low word is 1954.
#define NA_REAL (real_from_bits(UINT64_C(0x7FF80000000007A2)))

typedef union RealBits {
    double real;
    uint64_t bits;
} RealBits;

static inline double real_from_bits(uint64_t bits) { return (RealBits){.bits = bits}.real; }
static inline uint64_t real_bits(double x) { return (RealBits){.real = x}.bits; }

// True for NA and false for NaN; isnan() is true for both.
static inline bool real_is_na(double x) { return isnan(x) && (uint32_t)real_bits(x) == 1954; }
static inline bool complex_is_na(double _Complex z) { return real_is_na(__real__ z) || real_is_na(__imag__ z); }

// As identical(): NA and NaN each equal only themselves.
static inline bool reals_identical(double a, double b) {
    return a == b || (isnan(a) && isnan(b) && real_is_na(a) == real_is_na(b));
}
static inline double int_to_real(int32_t x) { return x == NA_INT ? NA_REAL : (double)x; }
// Truncates. What an integer cannot hold becomes NA.
static inline int32_t real_to_int(double x) { return x > INT32_MIN && x < 0x1p31 ? (int32_t)x : NA_INT; }
