// Writing and reading times by the formats of strftime() and strptime(), always in English.
#include <ctype.h>
#include <locale.h>
#include <string.h>

#include "library/dates/calendar.h"
#include "library/text/strings.h"
#include "runtime/text/numbers.h"

// ---- Writing

// Replaces the codes that the C library does not know, or would answer for its own zone: %OS, %OSn and %s.
static void add_settled_format(Text *text, const char *format, double instant, int second) {
    for (const char *at = format; *at; at++) {
        if (strncmp(at, "%OS", 3) == 0) {
            int digits = at[3] >= '0' && at[3] <= '6' ? at[3] - '0' : 0;
            double scale = pow(10, digits), seconds = second + (instant - floor(instant));
            text_printf(text, "%0*.*f", digits ? digits + 3 : 2, digits, floor(seconds * scale) / scale);
            at += at[3] == '0' + digits ? 3 : 2;
        } else if (strncmp(at, "%s", 2) == 0) {
            text_printf(text, "%.0f", floor(instant));
            at++;
        } else {
            if (*at == '%' && at[1]) text_add_char(text, *at++);
            text_add_char(text, *at);
        }
    }
}

static void free_locale(void *locale) { freelocale(locale); }

// `offset` and `zone` are those of each instant, or of all.
static Value clock_text(Call *call) {
    Runtime *rt = call->rt;
    int64_t length = length_of(call->args[0]), offset_count = length_of(call->args[1]);
    const double *instants = reals(rt, call->args[0]), *offsets = reals(rt, call->args[1]);
    Value zones = strings_argument(call, 2), result = vector_new(rt, T_STRING, length);
    if (length > 0 && (offset_count == 0 || length_of(zones) == 0)) raise_invalid_argument(call, 1);
    const char *format = string_argument(call, 3);
    bool needs_settling = strstr(format, "%OS") || strstr(format, "%s");
    size_t capacity = 32 * strlen(format) + 128;
    char *written = SCRATCH(rt, char, (int64_t)capacity);
    locale_t english = newlocale(LC_ALL_MASK, "C", NULL);
    if (!english) raise_out_of_memory(rt);
    external_new(rt, english, free_locale);
    Text settled = text_new(rt);
    for (int64_t i = 0; i < length; i++) {
        struct tm fields;
        double offset = offsets[i < offset_count ? i : 0];
        if (!fields_of(instants[i] + offset, &fields)) {
            string_set(rt, result, i, NULL);
            continue;
        }
        fields.tm_gmtoff = (long)offset;
        fields.tm_zone = recycled_string(zones, i);
        text_truncate(&settled, 0);
        if (needs_settling) add_settled_format(&settled, format, instants[i], fields.tm_sec);
        size_t size = strftime_l(written, capacity, needs_settling ? settled.chars : format, &fields, english);
        string_set_span(rt, result, i, written, size);
    }
    return result;
}

// ---- Reading. Each function returns false where the text does not fit.

typedef struct Reading {
    Runtime *rt;
    const char *next;
    Civil civil;                                     // the date's parts are NaN until they are read
    double day_of_year, half_day_hour, ahead_of_utc; // the first two too
    bool is_afternoon;
} Reading;

static bool read_digits(Reading *reading, int most, double *number) {
    while (*reading->next == ' ') reading->next++;
    int value = 0, count = 0;
    for (; count < most && isdigit((unsigned char)*reading->next); count++) value = 10 * value + *reading->next++ - '0';
    *number = value;
    return count > 0;
}

static bool read_seconds(Reading *reading) {
    const char *start = reading->next + strspn(reading->next, " "), *end = start + strspn(start, "0123456789");
    if (end == start) return false;
    if (*end == '.') end += 1 + strspn(end + 1, "0123456789");
    reading->next = end;
    return real_from_text(start, (size_t)(end - start), &reading->civil.second);
}

// A whole name or its first three letters. The number counts from 1.
static bool read_name(Reading *reading, const char *const *names, double *number) {
    for (int k = 0; names[k]; k++) {
        size_t whole = strlen(names[k]), size = strncasecmp(reading->next, names[k], whole) == 0 ? whole : 3;
        if (strncasecmp(reading->next, names[k], size) != 0) continue;
        reading->next += size;
        *number = k + 1;
        return true;
    }
    return false;
}

static bool read_offset(Reading *reading) {
    char sign = *reading->next;
    if (!sign || !strchr("Zz+-", sign)) return false;
    reading->next++;
    if (isalpha((unsigned char)sign)) return true;
    double hours = 0, minutes = 0;
    if (!read_digits(reading, 2, &hours)) return false;
    reading->next += *reading->next == ':';
    if (!read_digits(reading, 2, &minutes)) return false;
    reading->ahead_of_utc = (sign == '-' ? -60 : 60) * (60 * hours + minutes);
    return true;
}

static bool read_format(Reading *reading, const char *format);

static bool read_code(Reading *reading, char code) {
    static const char *const months[] = {"January", "February",  "March",   "April",    "May",      "June", "July",
                                         "August",  "September", "October", "November", "December", NULL};
    static const char *const days[] = {"Sunday",   "Monday", "Tuesday",  "Wednesday",
                                       "Thursday", "Friday", "Saturday", NULL};
    Civil *civil = &reading->civil;
    double number = 0;
    bool fits = false;
    switch (code) {
    case 'Y': return read_digits(reading, 4, &civil->year);
    case 'y':
        fits = read_digits(reading, 2, &number);
        civil->year = number + (number < 69 ? 2000 : 1900);
        return fits;
    case 'm': return read_digits(reading, 2, &civil->month);
    case 'B':
    case 'b':
    case 'h': return read_name(reading, months, &civil->month);
    case 'd':
    case 'e': return read_digits(reading, 2, &civil->day);
    case 'j': return read_digits(reading, 3, &reading->day_of_year);
    case 'A':
    case 'a': return read_name(reading, days, &number);
    case 'H': return read_digits(reading, 2, &civil->hour);
    case 'I': return read_digits(reading, 2, &reading->half_day_hour);
    case 'p':
        fits = read_name(reading, (const char *const[]){"AM", "PM", NULL}, &number);
        reading->is_afternoon = number == 2;
        return fits;
    case 'M': return read_digits(reading, 2, &civil->minute);
    case 'S': return read_digits(reading, 2, &civil->second);
    case 'z': return read_offset(reading);
    case 'F': return read_format(reading, "%Y-%m-%d");
    case 'T':
    case 'X': return read_format(reading, "%H:%M:%S");
    case 'R': return read_format(reading, "%H:%M");
    case 'D':
    case 'x': return read_format(reading, "%m/%d/%y");
    case 'c': return read_format(reading, "%a %b %e %H:%M:%S %Y");
    case 'r': return read_format(reading, "%I:%M:%S %p");
    default: raise_unsupported(reading->rt, "the time format %%%c", code);
    }
}

// Text after what the format asks for is ignored.
static bool read_format(Reading *reading, const char *format) {
    for (const char *at = format; *at; at++) {
        if (isspace((unsigned char)*at)) {
            while (isspace((unsigned char)*reading->next)) reading->next++;
        } else if (*at != '%' || !at[1] || *++at == '%') {
            if (*reading->next != *at && tolower((unsigned char)*reading->next) != tolower((unsigned char)*at))
                return false;
            reading->next++;
        } else if (at[0] == 'O' && at[1] == 'S') {
            if (!read_seconds(reading)) return false;
            at++;
        } else if (!read_code(reading, *at)) {
            return false;
        }
    }
    return true;
}

// A missing year is today's, and so are the month and the day where the text names no part of the year.
static double clock_read(const Reading *reading, const struct tm *today) {
    Civil civil = reading->civil;
    if (!isnan(reading->half_day_hour)) civil.hour = fmod(reading->half_day_hour, 12) + 12 * reading->is_afternoon;
    if (isnan(civil.year)) civil.year = today->tm_year + 1900;
    double shift = -reading->ahead_of_utc;
    if (!isnan(reading->day_of_year) && isnan(civil.month + civil.day)) {
        civil.month = civil.day = 1;
        shift += SECONDS_IN_DAY * (reading->day_of_year - 1);
    } else if (isnan(civil.month)) {
        civil.month = today->tm_mon + 1;
        if (isnan(civil.day)) civil.day = today->tm_mday;
    }
    return clock_of(civil) + shift;
}

// Where the format has %z, the clocks are those of UTC.
static Value parsed_clocks(Call *call) {
    Runtime *rt = call->rt;
    Value x = strings_argument(call, 0), result = vector_new(rt, T_REAL, length_of(x));
    const char *format = string_argument(call, 1);
    struct tm today;
    if (!fields_of(real_argument(call, 2), &today)) raise_invalid_argument(call, 2);
    double *clocks = reals_mut(rt, result);
    for (int64_t i = 0; i < length_of(x); i++) {
        Reading reading = {rt, string_at(x, i), {NAN, NAN, NAN}, NAN, NAN};
        clocks[i] = reading.next && read_format(&reading, format) ? clock_read(&reading, &today) : NA_REAL;
    }
    return result;
}

BUILTINS(clock_text) = {
    {".clockText", "seconds, offset, zone, format", clock_text},
    {".parsedClocks", "x, format, now", parsed_clocks},
    {0},
};
