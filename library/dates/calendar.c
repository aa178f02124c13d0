// Between days, clock readings and their fields.
#include "library/dates/calendar.h"

#include "library/vectors/cells.h"

static inline int64_t floor_divide(int64_t x, int64_t by) { return x / by - (x % by < 0); }

// The days from 1970 to the start of a month, which counts from 0 and may overflow. A year that starts in March ends
// with its leap day.
static inline int64_t month_start(int64_t year, int64_t month) {
    int64_t later = floor_divide(month - 2, 12), since_march = month - 2 - 12 * later;
    year += later;
    int64_t leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    return 365 * year + leap_days + (153 * since_march + 2) / 5 - 719468;
}

static double day_number(double year, double month, double day) {
    return fabs(year) + fabs(month) < 1e12 ? (double)month_start((int64_t)year, (int64_t)month) + day - 1 : NA_REAL;
}

double clock_of(Civil civil) {
    double day = day_number(civil.year, civil.month - 1, civil.day);
    bool is_day =
        civil.month >= 1 && civil.month <= 12 && civil.day >= 1 && day < day_number(civil.year, civil.month, 1);
    bool is_time = civil.hour >= 0 && civil.minute >= 0 && civil.minute < 60 && 60 * civil.hour + civil.minute <= 1440;
    if (!(is_day && is_time && civil.second >= 0 && civil.second < 62)) return NA_REAL;
    return SECONDS_IN_DAY * day + 3600 * civil.hour + 60 * civil.minute + civil.second;
}

bool fields_of(double clock, struct tm *fields) {
    if (!(fabs(clock) < 1e16)) return false;
    int64_t whole = (int64_t)floor(clock), day = floor_divide(whole, SECONDS_IN_DAY);
    // The calendar repeats after 400 years, here counted from March of year 0.
    int64_t cycle = floor_divide(day + 719468, 146097);
    uint32_t days = (uint32_t)(day + 719468 - 146097 * cycle);
    uint32_t years = (days - days / 1460 + days / 36524 - days / 146096) / 365;
    days -= 365 * years + years / 4 - years / 100;
    uint32_t since_march = (5 * days + 2) / 153;
    int64_t year = 400 * cycle + years + (since_march >= 10);
    int seconds = (int)(whole - SECONDS_IN_DAY * day);
    *fields = (struct tm){.tm_sec = seconds % 60,
                          .tm_min = seconds / 60 % 60,
                          .tm_hour = seconds / 3600,
                          .tm_mday = (int)(days - (153 * since_march + 2) / 5 + 1),
                          .tm_mon = (int)((since_march + 2) % 12),
                          .tm_year = (int)year - 1900,
                          .tm_wday = (int)((day % 7 + 11) % 7),
                          .tm_yday = (int)(day - month_start(year, 0))};
    return true;
}

enum { DAY_NUMBERS = 3, VALID_CLOCKS = 6 }; // the variants, which are the numbers of their arguments

static Value from_fields(Call *call) {
    Runtime *rt = call->rt;
    int count = call->row->variant;
    int64_t length = 1;
    for (int k = 0; k < count; k++)
        length = length && length_of(call->args[k]) ? larger(length, length_of(call->args[k])) : 0;
    const double *f[VALID_CLOCKS] = {0};
    for (int k = 0; k < count; k++) f[k] = recycled_cells(rt, call->args[k], T_REAL, length);
    Value result = vector_new(rt, T_REAL, length);
    double *out = reals_mut(rt, result);
    for (int64_t i = 0; i < length; i++)
        out[i] = count == DAY_NUMBERS ? day_number(f[0][i], f[1][i], f[2][i])
                                      : clock_of((Civil){f[0][i], f[1][i], f[2][i], f[3][i], f[4][i], f[5][i]});
    return result;
}

// As in POSIXlt.
static Value clock_fields(Call *call) {
    static const char *const names[] = {"sec", "min", "hour", "mday", "mon", "year", "wday", "yday"};
    enum { COUNT = COUNT_OF(names) };
    Runtime *rt = call->rt;
    const double *clocks = reals(rt, call->args[0]);
    int64_t length = length_of(call->args[0]);
    Field columns[COUNT];
    void *cells[COUNT];
    for (int k = 0; k < COUNT; k++) {
        columns[k] = (Field){names[k], vector_new(rt, k == 0 ? T_REAL : T_INTEGER, length)};
        cells[k] = cells_mut(rt, columns[k].value);
    }
    for (int64_t i = 0; i < length; i++) {
        struct tm f = {0};
        bool is_known = fields_of(clocks[i], &f);
        const int whole[COUNT] = {0, f.tm_min, f.tm_hour, f.tm_mday, f.tm_mon, f.tm_year, f.tm_wday, f.tm_yday};
        ((double *)cells[0])[i] = is_known ? f.tm_sec + (clocks[i] - floor(clocks[i])) : NA_REAL;
        for (int k = 1; k < COUNT; k++) ((int32_t *)cells[k])[i] = is_known ? whole[k] : NA_INT;
    }
    return named_list(rt, columns, COUNT);
}

BUILTINS(calendar) = {
    {".dayNumber", "year, month, day", from_fields, .variant = DAY_NUMBERS},
    {".validClock", "year, month, day, hour, min, sec", from_fields, .variant = VALID_CLOCKS},
    {".clockFields", "clock", clock_fields},
    {0},
};
