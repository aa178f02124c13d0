// optim()'s methods that need no gradient. The simplex method is algorithm 19 of Nash, Compact Numerical Methods for
// Computers (1990), whose choices of step and of stopping rule decide the digits and the counts that R users know.
#include "backends/random/variates.h"
#include "library/numerics/optimization/problem.h"
#include "library/numerics/random/stream.h"

// What stands for a value that is not finite.
#define HUGE_VALUE 1e35

static double capped_value(const Problem *problem, const double *x) {
    double value = problem_value(problem, x);
    return isfinite(value) ? value : HUGE_VALUE;
}

// ---- Nelder and Mead

typedef struct Simplex {
    const Problem *problem;
    int64_t n, best, worst;
    double *vertices, *values; // n + 1 of each
    double *centre, *trial;
    double alpha, beta, gamma;
    int32_t count;
    const char *last_move; // for the trace
} Simplex;

static inline double *vertex(const Simplex *simplex, int64_t j) { return simplex->vertices + j * simplex->n; }

static void evaluate_others(Simplex *simplex) {
    for (int64_t j = 0; j <= simplex->n; j++)
        if (j != simplex->best) simplex->values[j] = capped_value(simplex->problem, vertex(simplex, j));
    simplex->count += (int32_t)simplex->n;
}

static void find_best_and_worst(Simplex *simplex) {
    simplex->worst = 0;
    for (int64_t j = 0; j <= simplex->n; j++) {
        if (simplex->values[j] < simplex->values[simplex->best]) simplex->best = j;
        if (simplex->values[j] > simplex->values[simplex->worst]) simplex->worst = j;
    }
}

// Tries a weighted sum of the worst vertex and the centre, which replaces that vertex where it is better.
static double try_point(Simplex *simplex, double of_worst, double of_centre) {
    double *worst = vertex(simplex, simplex->worst);
    for (int64_t i = 0; i < simplex->n; i++) simplex->trial[i] = of_worst * worst[i] + of_centre * simplex->centre[i];
    double value = capped_value(simplex->problem, simplex->trial);
    simplex->count++;
    if (value < simplex->values[simplex->worst]) {
        copy_point(worst, simplex->trial, simplex->n);
        simplex->values[simplex->worst] = value;
    }
    return value;
}

// Reflects the worst vertex, and then expands or contracts. Returns whether either was better than it.
static bool move_worst(Simplex *simplex) {
    int64_t n = simplex->n;
    double high = simplex->values[simplex->worst];
    for (int64_t i = 0; i < n; i++) {
        double total = -vertex(simplex, simplex->worst)[i];
        for (int64_t j = 0; j <= n; j++) total += vertex(simplex, j)[i];
        simplex->centre[i] = total / (double)n;
    }
    double reflected = try_point(simplex, -simplex->alpha, 1 + simplex->alpha);
    if (reflected < simplex->values[simplex->best]) {
        bool extends = try_point(simplex, simplex->gamma, 1 - simplex->gamma) < reflected;
        simplex->last_move = extends ? "EXTENSION" : "REFLECTION";
    } else {
        try_point(simplex, 1 - simplex->beta, simplex->beta);
        simplex->last_move = reflected < high ? "LO-REDUCTION" : "HI-REDUCTION";
    }
    return simplex->values[simplex->worst] < high;
}

// The sum of the vertices' distances from the best.
static double size_of(const Simplex *simplex) {
    double size = 0;
    for (int64_t j = 0; j <= simplex->n; j++)
        for (int64_t i = 0; i < simplex->n; i++)
            size += fabs(vertex(simplex, j)[i] - vertex(simplex, simplex->best)[i]);
    return size;
}

static void shrink(Simplex *simplex) {
    simplex->last_move = "SHRINK";
    const double *best = vertex(simplex, simplex->best);
    for (int64_t j = 0; j <= simplex->n; j++)
        for (int64_t i = 0; i < simplex->n; i++)
            vertex(simplex, j)[i] = simplex->beta * (vertex(simplex, j)[i] - best[i]) + best[i];
}

static Simplex starting_simplex(const Problem *problem, double value) {
    Runtime *rt = problem->rt;
    int64_t n = problem->n;
    Simplex simplex = {problem,
                       n,
                       .vertices = new_point(rt, n * (n + 1)),
                       .values = new_point(rt, n + 1),
                       .centre = new_point(rt, n),
                       .trial = new_point(rt, n),
                       .alpha = setting(rt, problem->settings, "alpha"),
                       .beta = setting(rt, problem->settings, "beta"),
                       .gamma = setting(rt, problem->settings, "gamma"),
                       .count = 1,
                       .last_move = "BUILD"};
    double step = 0;
    for (int64_t i = 0; i < n; i++) step = fmax(step, 0.1 * fabs(problem->start[i]));
    if (step == 0) step = 0.1;
    problem_trace(problem, "Stepsize computed as %f\n", step);
    for (int64_t j = 0; j <= n; j++) copy_point(vertex(&simplex, j), problem->start, n);
    for (int64_t i = 0; i < n; i++) vertex(&simplex, i + 1)[i] += step;
    simplex.values[0] = value;
    evaluate_others(&simplex);
    return simplex;
}

Minimum minimize_by_simplex(const Problem *problem) {
    Runtime *rt = problem->rt;
    double value = problem_value(problem, problem->start), most = setting(rt, problem->settings, "maxit");
    if (!isfinite(value)) raise_error(rt, "function cannot be evaluated at initial parameters");
    if (most <= 0) return (Minimum){problem->start, value, 0, NA_INT};
    double reltol = setting(rt, problem->settings, "reltol"), abstol = setting(rt, problem->settings, "abstol");
    double tolerance = reltol * (fabs(value) + reltol);
    problem_trace(
        problem, "  Nelder-Mead direct search function minimizer\nfunction value for initial parameters = %f\n", value);
    problem_trace(problem, "  Scaled convergence tolerance is %g\n", tolerance);
    Simplex simplex = starting_simplex(problem, value);
    bool degenerate = false;
    for (double size = size_of(&simplex);;) {
        find_best_and_worst(&simplex);
        value = simplex.values[simplex.best];
        if (simplex.values[simplex.worst] <= value + tolerance || value <= abstol) break;
        problem_trace(problem, "%-16s%4d %f %f\n", simplex.last_move, simplex.count, simplex.values[simplex.worst],
                      value);
        bool shrinks = !move_worst(&simplex);
        if (shrinks) {
            shrink(&simplex);
            degenerate = size_of(&simplex) >= size;
            size = size_of(&simplex);
        }
        if (degenerate || simplex.count > most) break;
        if (shrinks) evaluate_others(&simplex);
    }
    problem_trace(problem, "Exiting from Nelder Mead minimizer\n    %d function evaluations used\n", simplex.count);
    int32_t convergence = simplex.count > most ? 1 : degenerate ? 10 : 0;
    return (Minimum){vertex(&simplex, simplex.best), value, simplex.count, NA_INT, convergence};
}

// ---- Simulated annealing, with the logarithmic cooling of Belisle (1992)

// As in R, the method's own draws reach .Random.seed only at the end. So where `fn` or `gr` draws too, it gets those
// numbers over again, and the method goes on from where that left the stream.
typedef struct Chance {
    Twister twister;
    Value seen; // a list of .Random.seed as it last was. It shares the state, so a script's draw makes a new one
} Chance;

static Twister *caught_up(Runtime *rt, Chance *chance) {
    const Symbol *name = random_state_name(rt);
    if (!same_value(name->global, list_at(chance->seen, 0))) {
        chance->twister = *random_stream(rt);
        list_set(rt, chance->seen, 0, name->global);
    }
    return &chance->twister;
}

static double draw(Runtime *rt, Chance *chance, Variate variate) {
    return variates_draw(caught_up(rt, chance), (Variates){variate, 0, 1});
}

static void publish_draws(Runtime *rt, Chance *chance) {
    const Twister *last = caught_up(rt, chance);
    *random_stream(rt) = *last;
}

static void propose(const Problem *problem, Chance *chance, const double *x, double reach, double *trial) {
    if (!is_null(problem->gr)) {
        problem_neighbour(problem, x, trial);
        return;
    }
    for (int64_t i = 0; i < problem->n; i++) trial[i] = x[i] + reach * draw(problem->rt, chance, VARIATE_NORMAL);
}

Minimum minimize_by_annealing(const Problem *problem) {
    Runtime *rt = problem->rt;
    int64_t n = problem->n;
    int32_t most = as_integer(rt, list_get(rt, problem->settings, "maxit"));
    double hottest = setting(rt, problem->settings, "temp"), dwell = setting(rt, problem->settings, "tmax");
    double *x = copy_point(new_point(rt, n), problem->start, n), *best = copy_point(new_point(rt, n), x, n);
    double *trial = new_point(rt, n), value = capped_value(problem, x), lowest = value;
    Chance chance = {.seen = vector_new(rt, T_LIST, 1)};
    for (int32_t step = 1; step < most; step++) {
        Scope scope = scope_open(rt);
        double temperature = hottest / log(floor((step - 1) / dwell) * dwell + 1 + 1.7182818);
        propose(problem, &chance, x, 1 / hottest * temperature, trial);
        double there = capped_value(problem, trial);
        bool moves = there <= value || draw(rt, &chance, VARIATE_UNIFORM) < exp((value - there) / temperature);
        scope_close(rt, scope);
        if (!moves) continue;
        copy_point(x, trial, n);
        value = there;
        if (value <= lowest) copy_point(best, x, n);
        lowest = fmin(lowest, value);
    }
    publish_draws(rt, &chance);
    return (Minimum){best, lowest, most, NA_INT};
}
