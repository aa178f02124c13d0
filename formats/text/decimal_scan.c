// The parts of reading a plain number that are not inlined.
#include "formats/text/decimal_scan.h"

enum { EXPONENT_LIMIT = 9999 };

Scanned finish_decimal(const char *end, Decimal decimal, bool negative, bool has_point) {
    bool has_exponent = (*end | 0x20) == 'e';
    if (has_exponent) {
        bool downward = end[1] == '-';
        int64_t size = 0;
        end = scan_count(end + 1 + (downward || end[1] == '+'), &size);
        if (!end || size > EXPONENT_LIMIT) return (Scanned){0};
        decimal.exponent += downward ? (int)-size : (int)size;
    }
    double size = decimal_to_real(decimal);
    if (size < 0) return (Scanned){0};
    return (Scanned){end, real_from_bits(real_bits(size) | (uint64_t)negative << 63), !has_point && !has_exponent};
}

Scanned scan_decimal_narrow(const char *p, char point) {
    bool negative = *p == '-', has_point = false;
    const char *start = p += negative;
    Decimal decimal = {0};
    for (; is_digit(*p) || (*p == point && !has_point); p++) {
        if (decimal.digits >= POWERS_OF_TEN[18] || decimal.exponent < -EXPONENT_LIMIT) return (Scanned){0};
        if (*p != point)
            decimal = (Decimal){decimal.digits * 10 + (uint64_t)(*p - '0'), decimal.exponent - has_point};
        else
            has_point = true;
    }
    return p - start > has_point ? finish_decimal(p, decimal, negative, has_point) : (Scanned){0};
}

#ifdef WIDE
WIDE static Scanned scan_one_wide(const char *p, char point) { return scan_decimal_wide(p, point, &(bool){true}); }
#endif

Scanned scan_decimal(const char *p, char point) {
#ifdef WIDE
    if (has_wide()) return scan_one_wide(p, point);
#endif
    return scan_decimal_narrow(p, point);
}
