// What to tell a user about a name that is not defined: the feature that it belongs to, or the nearest name.
#include <ctype.h>
#include <string.h>

#include "frontend/interpreter/interpreter.h"

enum { LONGEST_NAME = 48 };

typedef struct LeftOut {
    const char *feature;
    const char *names; // each between spaces
    bool is_data;
} LeftOut;

static const LeftOut left_out[] = {
    {"S4 classes", " setClass setGeneric setMethod setValidity validObject isVirtualClass standardGeneric "},
    {"reference classes", " setRefClass "},
    {"raw connections", " rawConnection memCompress memDecompress "},
    {"locked and active bindings", " lockBinding unlockBinding lockEnvironment makeActiveBinding "},
    {"calls of other programs", " system system2 pipe "},
    {"packages", " install.packages update.packages "},
    {"some of R's models and tests",
     " acf2AR ansari.test ar.mle arima0 cpgram dendrapply deriv3 dummy.coef KalmanForecast KalmanLike KalmanRun "
     "KalmanSmooth line ls.diag ls.print makeARIMA mauchly.test mood.test ppr profile proj quade.test read.ftable "
     "se.contrast selfStart smooth SSasympOff SSasympOrig SSbiexp SSD SSfol SSweibull StructTS supsmu tsSmooth "},
    {"some functions of Matrix and MASS",
     " addterm BunchKaufman condest corresp cov.mcd cov.mve cov.rob cov.trob dmperm dropterm eqscplot fac2sparse "
     "gamma.shape glmmPQL huber hubers interpSpline isoMDS lm.gls lmsreg loglm lqs ltsreg mat2triplet mca parcoord "
     "periodicSpline psi.hampel readHB sammon Schur sparseVector spMatrix truehist updown "},
    {"some of R's plots", " assocplot cdplot contourLines fourfoldplot smoothScatter spineplot stars sunflowerplot "},
    {"some of R's data sets",
     " airmiles attenu austres beaver1 beaver2 BJsales BOD discoveries DNase esoph eurodist EuStockMarkets fdeaths "
     "freeny Indometh infert iris3 islands ldeaths LifeCycleSavings Loblolly mdeaths morley nhtemp OrchardSprays "
     "precip presidents quakes rock Seatbelts state.area sunspots Theoph treering UKDriverDeaths USJudgeRatings "
     "uspop volcano WorldPhones WWWusage ",
     true},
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
            best = smaller(best, cost[i - 1][j] + 2);
            best = smaller(best, cost[i][j - 1] + 2);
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
    if (as_function && strcmp(name->name, "%>%") == 0) return "R's own pipe is |>";
    if (as_function && IS_ONE_OF(name->name, "jpeg", "tiff", "bmp", "postscript", "dev.copy", "dev.print"))
        return "open png(), svg() or pdf() before plotting";
    const char *spaced = scratch_printf(rt, " %s ", name->name);
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (as_function != left_out[i].is_data && strstr(left_out[i].names, spaced))
            return scratch_printf(rt, "%s are not supported by samsara", left_out[i].feature);
    const char *nearest = nearest_name(rt, env, name->name, as_function);
    return nearest ? scratch_printf(rt, "did you mean '%s'?", nearest) : NULL;
}
