// The local time zone, as the C library knows it.
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "library/language/variables.h"

// For each instant, the seconds that local clocks are ahead of UTC, whether that is summer time, and the zone's name.
static Value local_zone(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = length_of(call->args[0]);
    const double *instants = reals(rt, call->args[0]);
    Value offsets = vector_new(rt, T_REAL, count), summer = vector_new(rt, T_INTEGER, count);
    const char **names = SCRATCH(rt, const char *, count);
    double *offset = reals_mut(rt, offsets);
    int32_t *is_summer = ints_mut(rt, summer);
    tzset();
    for (int64_t i = 0; i < count; i++) {
        struct tm parts;
        bool known = fabs(instants[i]) < 1e16 && localtime_r(&(time_t){(time_t)floor(instants[i])}, &parts);
        offset[i] = known ? (double)parts.tm_gmtoff : 0;
        is_summer[i] = known ? parts.tm_isdst : -1;
        names[i] = known ? parts.tm_zone : "";
    }
    return LIST_OF(rt, {"offset", offsets}, {"isdst", summer}, {"name", strings_value(rt, names, count)});
}

// The zone that the script has put in TZ, or "" for the process's own, which is the only one that local_zone() knows.
static Value default_zone(Call *call) {
    Runtime *rt = call->rt;
    const char *now = environment_variable(rt, "TZ"), *at_start = rt->options.no_files ? NULL : getenv("TZ");
    if (!now && at_start) raise_unsupported(rt, "the local time zone after Sys.unsetenv(\"TZ\")");
    if (!now || (at_start && strcmp(now, at_start) == 0)) return string_value(rt, "");
    return string_value(rt, *now ? now : "UTC");
}

BUILTINS(zone) = {
    {".defaultZone", "", default_zone},
    {".localZone", "seconds", local_zone},
    {0},
};
