// The two hard steps between doubles and decimal digits, from the C++ libraries that do them best.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// digits * 10^exponent
typedef struct Decimal {
    uint64_t digits;
    int exponent;
} Decimal;

// The nearest double, or a negative number in the rare case that takes more precision to decide.
double decimal_to_real(Decimal decimal);
// The fewest digits that read back as x, which is finite and positive. They end in no zero.
Decimal shortest_decimal(double x);

#ifdef __cplusplus
}
#endif
