// fast_float and Dragonbox, behind a C interface.
#include "formats/text/decimal_libraries.h"

#include <dragonbox/dragonbox.h>
#include <fast_float/fast_float.h>

double decimal_to_real(Decimal decimal) {
    auto rounded = fast_float::compute_float<fast_float::binary_format<double>>(decimal.exponent, decimal.digits);
    double x = -1;
    if (rounded.power2 >= 0) fast_float::to_float(false, rounded, x);
    return x;
}

Decimal shortest_decimal(double x) {
    auto shortest = jkj::dragonbox::to_decimal(x, jkj::dragonbox::policy::sign::ignore);
    return {shortest.significand, shortest.exponent};
}
