// What to tell a user about a name that is not defined: the feature that it belongs to, or the nearest name.
#include <ctype.h>
#include <string.h>

#include "frontend/interpreter.h"

enum { LONGEST_NAME = 48 };

typedef struct LeftOut {
    const char *feature;
    const char *names; // each between spaces
} LeftOut;

static const LeftOut left_out[] = {
    {"S4 classes", " setClass setGeneric setMethod setValidity new validObject slot isVirtualClass standardGeneric "},
    {"reference classes", " setRefClass "},
    {"dates and times",
     " as.Date as.POSIXct Sys.Date ISOdate ISOdatetime strptime strftime as.POSIXlt weekdays months julian "},
    {"time series", " ts as.ts window lag arima frequency cycle decompose stl HoltWinters "},
    {"raw vectors", " raw as.raw charToRaw rawToChar readBin writeBin intToBits serialize unserialize "},
    {"locked and active bindings", " lockBinding unlockBinding lockEnvironment makeActiveBinding "},
    {"R's data files (use saveValue and readValue)", " save load save.image "},
    {"calls of other programs", " system system2 pipe Sys.setenv "},
    {"packages", " install.packages installed.packages update.packages "},
};

// Counts insertions, deletions, changes and swaps of neighbours. A change of case counts half.
static int half_edits(const char *a, const char *b) {
    int rows = (int)strlen(a), cols = (int)strlen(b), cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    if (rows > LONGEST_NAME || cols > LONGEST_NAME) return INT32_MAX;
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= cols; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = 2 * (i + j);
                continue;
            }
            int change = a[i - 1] == b[j - 1]                                                   ? 0
                         : tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]) ? 1
                                                                                                : 2;
            int best = cost[i - 1][j - 1] + change;
            if (cost[i - 1][j] + 2 < best) best = cost[i - 1][j] + 2;
            if (cost[i][j - 1] + 2 < best) best = cost[i][j - 1] + 2;
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            cost[i][j] = swapped && cost[i - 2][j - 2] + 1 < best ? cost[i - 2][j - 2] + 1 : best;
        }
    }
    return cost[rows][cols];
}

static const char *nearest_name(Runtime *rt, Env *env, const char *name, bool as_function) {
    size_t length = strlen(name);
    int best = length <= 2 ? 2 : length <= 5 ? 3 : 5;
    const char *nearest = NULL;
    for (; env; env = env->parent) {
        Value names = env_names(rt, env, false);
        for (int64_t i = 0; i < length_of(names); i++) {
            int edits = half_edits(name, string_at(names, i));
            if (edits == 0 || edits >= best) continue;
            if (as_function && !is_function(env_get_here(rt, env, intern(rt, string_at(names, i))))) continue;
            best = edits;
            nearest = string_at(names, i);
        }
    }
    return nearest;
}

const char *name_advice(Runtime *rt, Env *env, const Symbol *name, bool as_function) {
    const char *spaced = scratch_printf(rt, " %s ", name->name);
    for (size_t i = 0; as_function && i < sizeof left_out / sizeof *left_out; i++)
        if (strstr(left_out[i].names, spaced))
            return scratch_printf(rt, "%s are not supported by samsara", left_out[i].feature);
    const char *nearest = nearest_name(rt, env, name->name, as_function);
    return nearest ? scratch_printf(rt, "did you mean '%s'?", nearest) : NULL;
}
