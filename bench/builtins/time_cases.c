// Usage: time_cases FOLDER CASES N SIDE CLOCK. As time_cases.sam, through the C interface: each case is a compiled
// function, which is called with the handles of its operands, and whose result is read and released.
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "api/samsara.h"

enum { MOST_OPERANDS = 8, LONGEST_LINE = 1024 };

typedef struct Case {
    sam_state *sam;
    clockid_t clock;
    sam_value *function, *operands[MOST_OPERANDS];
    int count;
    sam_value *forget; // keeps the engine from finding its last result again, or NULL
} Case;

static void check(sam_state *sam, sam_status status) {
    if (status != SAM_OK) errx(EXIT_FAILURE, "%s", sam_last_error(sam)->message);
}

static sam_value *evaluated(sam_state *sam, const char *code) {
    sam_value *value = NULL;
    check(sam, sam_eval(sam, code, &value));
    return value;
}

static void set_string(sam_state *sam, const char *name, const char *text) {
    sam_value *value = NULL;
    check(sam, sam_new_string(sam, text, &value));
    check(sam, sam_set(sam, name, value));
    sam_release(sam, value);
}

static Case case_new(sam_state *sam, clockid_t clock, const char *code) {
    set_string(sam, "case", code);
    sam_value *operands = evaluated(sam, "used <- intersect(all.names(prepare(case)), names(recipes)); mget(used)");
    sam_value *parameters = evaluated(sam, "toString(used)");
    Case made = {sam, clock, .count = (int)sam_length(operands)};
    made.forget = evaluated(sam, ".forgetResults");
    const char *text = NULL;
    check(sam, sam_read_string(sam, parameters, 0, &text));
    check(sam, sam_compile(sam, text, code, &made.function));
    if (made.count > MOST_OPERANDS) errx(EXIT_FAILURE, "too many operands");
    for (int i = 0; i < made.count; i++) check(sam, sam_item(sam, operands, i, &made.operands[i]));
    sam_release(sam, operands);
    sam_release(sam, parameters);
    return made;
}

static void case_free(Case *timed) {
    sam_release(timed->sam, timed->function);
    sam_release(timed->sam, timed->forget);
    for (int i = 0; i < timed->count; i++) sam_release(timed->sam, timed->operands[i]);
}

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Leaves the last result in *result.
static double batch_seconds(const Case *timed, int calls, sam_value **result) {
    sam_state *sam = timed->sam;
    double start = now(timed->clock);
    for (int i = 0; i < calls; i++) {
        sam_release(sam, *result);
        if (timed->forget) check(sam, sam_call(sam, timed->forget, NULL, 0, NULL));
        check(sam, sam_call(sam, timed->function, timed->operands, timed->count, result));
        if (sam_type_of(*result) == SAM_NUMBERS) check(sam, sam_read_matrix(sam, *result, &(sam_matrix){0}));
        if (sam_type_of(*result) == SAM_SPARSE) check(sam, sam_read_csc(sam, *result, &(sam_csc){0}));
    }
    return now(timed->clock) - start;
}

static double best_seconds(const Case *timed, double first, sam_value **result) {
    if (first > 0.3) return first;
    int calls = 1;
    double seconds = 0;
    while ((seconds = batch_seconds(timed, calls, result)) < 0.001) calls *= 4;
    for (int trials = (int)fmin(3, 0.05 / seconds); trials > 0; trials--)
        seconds = fmin(seconds, batch_seconds(timed, calls, result));
    return fmin(first, seconds / calls);
}

static double digest_of(sam_state *sam, sam_value *result) {
    sam_value *function = evaluated(sam, "digest"), *digest = NULL;
    double number = 0;
    check(sam, sam_call(sam, function, &result, 1, &digest));
    check(sam, sam_read_number(sam, digest, &number));
    sam_release(sam, function);
    sam_release(sam, digest);
    return number;
}

static void time_case(Case timed) {
    Case unforgetful = timed;
    unforgetful.forget = NULL;
    sam_value *result = NULL;
    double first = batch_seconds(&timed, 1, &result), digest = digest_of(timed.sam, result);
    double seconds = best_seconds(&timed, first, &result);
    // What is this quick never reached the engine, and forgetting would be much of its time.
    if (seconds < 1e-6) seconds = best_seconds(&unforgetful, first, &result);
    printf("%.4g %.12g\n", seconds, digest);
    fflush(stdout);
    sam_release(timed.sam, result);
    case_free(&timed);
}

int main(int argc, char **argv) {
    if (argc != 6) errx(EXIT_FAILURE, "usage: time_cases FOLDER CASES N SIDE CLOCK");
    bool by_processor = strcmp(argv[5], "cpu") == 0;
    sam_state *sam = sam_open(&(sam_options){.threads = by_processor, .arg_count = 4, .args = (void *)(argv + 1)});
    FILE *cases = fopen(argv[2], "r");
    if (!sam || !cases) err(EXIT_FAILURE, "%s", argv[2]);
    check(sam, sam_run(sam, "set-up",
                       "arguments <- commandArgs(TRUE); n <- as.numeric(arguments[3]); side <- arguments[4]\n"
                       "source(file.path(arguments[1], 'operands.sam'))"));
    for (char line[LONGEST_LINE]; fgets(line, sizeof line, cases);)
        time_case(case_new(sam, by_processor ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, line));
    fclose(cases);
    sam_close(sam);
    return EXIT_SUCCESS;
}
