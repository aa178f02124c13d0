// The Gregorian calendar. A clock's reading is the seconds since it showed the start of 1970, in whatever zone.
#pragma once

#include <time.h>

#include "frontend/builtin.h"

enum { SECONDS_IN_DAY = 86400 };

// A date and a time as people write them, with months from 1.
typedef struct Civil {
    double year, month, day, hour, minute, second;
} Civil;

// NA where there is no such day or time.
double clock_of(Civil civil);
// The fields of the whole second that has begun. Returns false where the clock is NA or beyond all years.
bool fields_of(double clock, struct tm *fields);
