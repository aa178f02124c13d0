// Every rule fires, is stopped by its guard and by its name, and keeps value, shape, type and dimnames on operands of
// many kinds.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/engine/engine.h"
#include "frontend/vm.h"
#include "optimizer/rewrite.h"
#include "runtime/scope.h"

// There are 12 kinds of operand, and the sanitizers make a trial twenty times as slow.
#ifdef __SANITIZE_ADDRESS__
enum { SMALL_TRIALS = 24, LARGE_TRIALS = 12 };
#else
enum { SMALL_TRIALS = 72, LARGE_TRIALS = 24 };
#endif
enum { MOST_TRIALS = 600, MOST_RULES = 128 };

static Value run(Runtime *rt, const char *code) {
    return vm_run_source(rt, source_new(rt, "test", code, strlen(code)), false);
}

static bool holds(Runtime *rt, const char *code) { return *logicals(rt, run(rt, code)) == 1; }

// The rule under test, with a guard that counts.
typedef struct Trial {
    Rule table[MOST_RULES];
    const Rule *rule;
    int firings, misses, refusals;
} Trial;

static Trial *current; // guards have no context

static bool counting_guard(const Match *match) {
    bool passes = current->rule->guard(match);
    current->refusals += !passes;
    return passes;
}

static void use_rules(Runtime *rt, const Rule *table, const char *off) {
    rt->options.rules_off = off;
    free(rt->engine->rules);
    rt->engine->rules = rule_set_new(rt, table);
}

static bool shows_with_costs(Runtime *rt, const char *plan, const Rule *rule) {
    const char *line = strstr(plan, scratch_printf(rt, "  %s: ", rule->name));
    if (line) assert_memory_equal(strchr(line, '\n'), "\n    estimated cost: ", strlen("\n    estimated cost: "));
    return line != NULL;
}

// Returns whether the rule fired.
static bool compare_with_expected(Runtime *rt, const Rule *rule) {
    Text plan = text_new(rt);
    rt->options.defer_all = true;
    rt->capture = &plan;
    run(rt, "actual <- recipe(); explain(actual); actual <- collect(actual)");
    rt->capture = NULL;
    rt->options.defer_all = false;
    if (!holds(rt, "agree(expected, actual)")) fail_msg("the rule %s changes a value:\n%s", rule->name, plan.chars);
    run(rt, "rm(actual, shared)");
    return shows_with_costs(rt, plan.chars, rule);
}

// Each operation alone, with no rules, gives the reference.
static void try_once(Runtime *rt, Trial *trial, int number) {
    Scope scope = scope_open(rt);
    rt->options.no_optimize = true;
    // A rule that needs further trials gets both sizes in turn, since it may fire at only one.
    bool is_large = number % (SMALL_TRIALS + LARGE_TRIALS) >= SMALL_TRIALS;
    run(rt, scratch_printf(rt, "draw(%d, %d); expected <- left_side()", number, is_large));
    run(rt, "if (length(expected) > 0) expected[1] <- expected[1]");
    rt->options.no_optimize = false;
    if (holds(rt, "!is.null(expected)")) {
        bool fired = compare_with_expected(rt, trial->rule);
        *(fired ? &trial->firings : &trial->misses) += 1;
        if (fired && trial->firings == 1) {
            use_rules(rt, RULES, trial->rule->name);
            assert_false(compare_with_expected(rt, trial->rule));
            use_rules(rt, trial->table, NULL);
        }
    }
    scope_close(rt, scope);
}

// A rule that is code has its guard within it.
static bool has_been_stopped(const Trial *trial) {
    const Rule *rule = trial->rule;
    if (rule->guard) return trial->refusals > 0;
    return trial->misses > 0 || !(rule->apply || rule->stage == STAGE_CHAINS);
}

static void try_rule(Runtime *rt, const Rule *rule) {
    Trial trial = {.rule = rule};
    for (int i = 0; RULES[i].name; i++) trial.table[i] = RULES[i];
    if (rule->guard) trial.table[rule - RULES].guard = counting_guard;
    current = &trial;
    use_rules(rt, trial.table, NULL);
    run(rt, scratch_printf(rt, "from <- quote(%s)", rule->from));
    for (int number = 0; number < SMALL_TRIALS + LARGE_TRIALS || !trial.firings || !has_been_stopped(&trial);
         number++) {
        if (number == MOST_TRIALS)
            fail_msg("the rule %s %s", rule->name, trial.firings ? "always fires" : "never fires");
        try_once(rt, &trial, number);
    }
    use_rules(rt, RULES, NULL);
    current = NULL;
}

static void try_rules(Runtime *rt, void *context) {
    (void)context;
    run(rt, "source('tests/unit/rules_operands.sam')");
    for (const Rule *rule = RULES; rule->name; rule++) try_rule(rt, rule);
}

// The page ends with the table. Where it does not, the right one is printed, to be pasted in.
static void compare_page(Runtime *rt, void *context) {
    (void)context;
    static const char *const classes[] = {"exact", "rounding", "finite-only"};
    Text table = text_new(rt);
    text_add(&table, "| name | from | to | class | why |\n|---|---|---|---|---|\n");
    for (const Rule *rule = RULES; rule->name; rule++)
        text_printf(&table, "| `%s` | `%s` | `%s` | %s | %s |\n", rule->name, rule->from, rule->to,
                    classes[rule->exactness], rule->reason);
    enum { PAGE_BYTES = 1 << 16 };
    char *page = scratch_zeros(rt, PAGE_BYTES, 1);
    FILE *file = fopen("docs/rules.md", "r");
    assert_non_null(file);
    size_t length = fread(page, 1, PAGE_BYTES - 1, file);
    assert_int_equal(fclose(file), 0);
    if (length >= table.length && strcmp(page + length - table.length, table.chars) == 0) return;
    assert_true(fputs(table.chars, stdout) >= 0);
    fail_msg("docs/rules.md does not end with the table above");
}

static void run_cycle(Runtime *rt, void *context) {
    (void)context;
    static const Rule endless[] = {{"square", "X^2", "X * X", EXACT},
                                   {"there", "X + Y", "X - -Y", EXACT},
                                   {"back", "X - -Y", "X + Y", EXACT},
                                   {0}};
    use_rules(rt, endless, NULL);
    run(rt, "message <- tryCatch(print(sum(runif(2e4)^2 + runif(2e4))), error = conditionMessage)");
    assert_true(holds(rt, "message == \"these rules make a cycle: 'back', 'there'\""));
}

static void in_new_interpreter(void (*body)(Runtime *rt, void *context)) {
    Runtime *rt = vm_open(&(Options){.threads = 1});
    assert_non_null(rt);
    if (vm_enter(rt, body, NULL) != OUTCOME_DONE) fail_msg("%s", rt->failure.report);
    vm_close(rt);
}

static void every_rule_fires_and_keeps_the_value(void **state) {
    (void)state;
    in_new_interpreter(try_rules);
}

static void the_page_lists_every_rule(void **state) {
    (void)state;
    in_new_interpreter(compare_page);
}

static void a_cycle_is_caught_by_name(void **state) {
    (void)state;
    in_new_interpreter(run_cycle);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_rule_fires_and_keeps_the_value),
                                       cmocka_unit_test(the_page_lists_every_rule),
                                       cmocka_unit_test(a_cycle_is_caught_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
