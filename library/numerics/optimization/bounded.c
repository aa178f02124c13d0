// L-BFGS-B (Byrd, Lu, Nocedal and Zhu, 1995).
#include <float.h>

#include "library/numerics/optimization/line_search.h"
#include "library/numerics/optimization/problem.h"
#include "library/vectors/ordering/radix.h"

// Eight sums at once, which the processor need not wait for in turn.
static inline double quick_dot(const double *x, const double *y, int64_t n) {
    double sums[8] = {0};
    int64_t i = 0;
    for (; i + 8 <= n; i += 8) {
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) sums[k] += x[i + k] * y[i + k];
    }
    return ((sums[0] + sums[2]) + (sums[4] + sums[6])) + ((sums[1] + sums[3]) + (sums[5] + sums[7])) +
           dot(x + i, y + i, n - i);
}

static inline void add_multiple(double *to, double factor, const double *x, int64_t n) {
#pragma omp simd
    for (int64_t i = 0; i < n; i++) to[i] += factor * x[i];
}

// Gauss-Jordan elimination with pivoting, on k rows [A B] of this width, which leaves solve(A, B) in the place of B.
// The matrices are so small that a call of LAPACK would cost more. Returns false where A is singular.
static bool eliminate(double *rows, int64_t k, int64_t width) {
    for (int64_t j = 0; j < k; j++) {
        double *own = rows + j * width, *largest = own;
        for (double *row = own; row < rows + k * width; row += width)
            if (fabs(row[j]) > fabs(largest[j])) largest = row;
        double scale = 1 / largest[j];
        if (!isfinite(scale)) return false;
        for (int64_t c = j; c < width; c++) {
            double cell = largest[c] * scale;
            largest[c] = own[c];
            own[c] = cell;
        }
        for (double *row = rows; row < rows + k * width; row += width)
            if (row != own) add_multiple(row + j, -row[j], own + j, width - j);
    }
    return true;
}

// ---- The estimate of the Hessian, theta I - W solve(K) t(W)

// The columns of W are, in turn, a change of the gradient and its step, from the oldest on. The paper scales the
// steps by theta, which here is part of K.
typedef struct Memory {
    int64_t n, columns, most;
    double *w;
    double *gram; // t(W) W, with `most` cells to a row
    double theta;
} Memory;

static inline double *column_of(const Memory *memory, int64_t j) { return memory->w + j * memory->n; }

static void remember(Memory *memory, const double *change, const double *step) {
    int64_t n = memory->n, most = memory->most;
    if (memory->columns == most) {
        memory->columns -= 2;
        copy_point(memory->w, column_of(memory, 2), n * memory->columns);
        for (int64_t j = 0; j < memory->columns; j++)
            copy_point(memory->gram + j * most, memory->gram + (j + 2) * most + 2, memory->columns);
    }
    for (int added = 0; added < 2; added++) {
        int64_t j = memory->columns++;
        copy_point(column_of(memory, j), added ? step : change, n);
        for (int64_t i = 0; i <= j; i++)
            memory->gram[i * most + j] = memory->gram[j * most + i] =
                quick_dot(column_of(memory, i), column_of(memory, j), n);
    }
    const double *last = memory->gram + (memory->columns - 2) * (most + 1);
    memory->theta = last[0] / last[1];
}

// A cell of K.
static double middle_at(const Memory *memory, int64_t i, int64_t j) {
    const double *gram = memory->gram + i * memory->most;
    if (i % 2 == 0 && j % 2 == 0) return i == j ? -gram[j + 1] : 0;
    if (i % 2 && j % 2) return gram[j] / memory->theta;
    int64_t step = i % 2 ? i : j, change = i % 2 ? j : i;
    return step > change + 1 ? gram[j] / memory->theta : 0;
}

// ---- The minimum of the quadratic model

typedef struct Model {
    const Problem *problem;
    const Memory *memory;
    const double *x, *gradient;
    double *inverse; // solve(K), in rows of twice the width
    double *point;
    double *direction; // of the path, which is 0 for the variables that have met a bound
    double *free;      // 1 for the others
    double *p, *c;     // t(W) direction, and t(W) (point - x)
} Model;

// t(a) solve(K) b
static double middle_form(const Model *model, const double *a, const double *b) {
    int64_t k = model->memory->columns;
    double sum = 0;
    for (int64_t i = 0; i < k; i++) sum += a[i] * quick_dot(model->inverse + (2 * i + 1) * k, b, k);
    return sum;
}

static bool invert_middle(Model *model) {
    int64_t k = model->memory->columns;
    for (int64_t i = 0; i < k; i++) {
        for (int64_t j = 0; j < k; j++) model->inverse[2 * i * k + j] = middle_at(model->memory, i, j);
        model->inverse[(2 * i + 1) * k + i] = 1;
    }
    return eliminate(model->inverse, k, 2 * k);
}

// When each variable that moves downhill meets its bound, in order. Returns how many do.
static int64_t find_arrivals(Model *model, uint64_t *times, int32_t *variables) {
    const Problem *problem = model->problem;
    int64_t count = 0;
    for (int32_t i = 0; i < problem->n; i++) {
        double slope = model->gradient[i], x = model->x[i], lower = problem->lower[i], upper = problem->upper[i];
        double time = slope != 0 ? (x - (slope < 0 ? upper : lower)) / slope : x <= lower || x >= upper ? 0 : INFINITY;
        model->free[i] = time > 0;
        model->direction[i] = time > 0 ? -slope : 0;
        if (!(time > 0 && time < INFINITY)) continue;
        times[count] = real_key(time);
        variables[count++] = i;
    }
    radix_sort(problem->rt, times, variables, count);
    return count;
}

// The first minimum of the model along the path of steepest descent, bent at the bounds.
static void find_cauchy_point(Model *model) {
    const Problem *problem = model->problem;
    const Memory *memory = model->memory;
    int64_t n = problem->n, k = memory->columns, moving = 0;
    uint64_t *times = SCRATCH(problem->rt, uint64_t, n);
    int32_t *variables = SCRATCH(problem->rt, int32_t, n);
    int64_t arrivals = find_arrivals(model, times, variables);
    for (int64_t i = 0; i < n; i++) moving += model->direction[i] != 0;
    for (int64_t j = 0; j < k; j++) model->p[j] = quick_dot(column_of(memory, j), model->direction, n);
    double square = quick_dot(model->direction, model->direction, n), elapsed = 0;
    for (int64_t next = 0; next < moving; next++) {
        double slope = square * (memory->theta * elapsed - 1) - middle_form(model, model->p, model->c);
        double bend = memory->theta * square - middle_form(model, model->p, model->p);
        double wait = fmax(0, -slope / bend), gap = next < arrivals ? real_of_key(times[next]) - elapsed : INFINITY;
        add_multiple(model->c, fmin(wait, gap), model->p, k);
        elapsed += fmin(wait, gap);
        if (wait < gap || next == arrivals) break;
        int64_t i = variables[next];
        for (int64_t j = 0; j < k; j++) model->p[j] -= model->direction[i] * column_of(memory, j)[i];
        square -= model->direction[i] * model->direction[i];
        model->point[i] = model->direction[i] > 0 ? problem->upper[i] : problem->lower[i];
        model->direction[i] = model->free[i] = 0;
    }
    add_multiple(model->point, elapsed, model->direction, n);
}

// How many times a step can be taken before it meets a bound.
static double room_for_step(const Problem *problem, const double *x, const double *step) {
    double room = INFINITY;
    for (int64_t i = 0; i < problem->n; i++) {
        double gap = (step[i] > 0 ? problem->upper[i] : problem->lower[i]) - x[i];
        if (fabs(gap) < room * fabs(step[i]) || gap * step[i] < 0) room = fmax(0, gap / step[i]);
    }
    return room;
}

// The model's slope downhill at the Cauchy point, in the free variables.
static void find_residual(const Model *model, double *residual) {
    const Memory *memory = model->memory;
    int64_t n = memory->n, k = memory->columns;
    for (int64_t i = 0; i < n; i++) residual[i] = -model->gradient[i] - memory->theta * (model->point[i] - model->x[i]);
    for (int64_t j = 0; j < k; j++)
        add_multiple(residual, dot(model->inverse + (2 * j + 1) * k, model->c, k), column_of(memory, j), n);
    for (int64_t i = 0; i < n; i++) residual[i] *= model->free[i];
}

// The rows [K - t(W) W / theta, t(W) residual], where W has only the free variables.
static double *coupling_system(const Model *model, const double *residual) {
    const Memory *memory = model->memory;
    int64_t n = memory->n, k = memory->columns;
    double *rows = new_point(model->problem->rt, k * (k + 1)), *masked = new_point(model->problem->rt, n);
    bool all_free = quick_dot(model->free, model->free, n) == (double)n;
    for (int64_t i = 0; i < k; i++) {
        for (int64_t v = 0; !all_free && v < n; v++) masked[v] = column_of(memory, i)[v] * model->free[v];
        for (int64_t j = 0; j <= i; j++) {
            double product = all_free ? memory->gram[i * memory->most + j] : quick_dot(masked, column_of(memory, j), n);
            rows[i * (k + 1) + j] = rows[j * (k + 1) + i] = middle_at(memory, i, j) - product / memory->theta;
        }
        rows[i * (k + 1) + k] = quick_dot(column_of(memory, i), residual, n);
    }
    return rows;
}

// From the Cauchy point towards the model's minimum over the free variables, as far as the bounds allow.
static bool minimize_in_subspace(Model *model) {
    const Problem *problem = model->problem;
    const Memory *memory = model->memory;
    int64_t n = memory->n, k = memory->columns;
    double *step = model->direction;
    find_residual(model, step);
    double *rows = coupling_system(model, step);
    if (!eliminate(rows, k, k + 1)) return false;
    for (int64_t j = 0; j < k; j++) add_multiple(step, rows[j * (k + 1) + k] / memory->theta, column_of(memory, j), n);
    for (int64_t i = 0; i < n; i++) step[i] = step[i] * model->free[i] / memory->theta;
    double length = fmin(1, room_for_step(problem, model->point, step));
    for (int64_t i = 0; i < n; i++)
        model->point[i] = clamp(model->point[i] + length * step[i], problem->lower[i], problem->upper[i]);
    return true;
}

// ---- The search

typedef struct Place {
    double *x, *gradient;
    double value;
} Place;

typedef struct Search {
    const Problem *problem;
    Memory memory;
    Place here, there;
    double *target, *direction;
    int32_t visits, iterations;
} Search;

// Returns false where the estimate of the Hessian is singular.
static bool find_target(Search *search) {
    Runtime *rt = search->problem->rt;
    int64_t n = search->problem->n, k = search->memory.columns;
    Scope scope = scope_open(rt);
    Model model = {search->problem,       &search->memory,          search->here.x,
                   search->here.gradient, new_point(rt, 2 * k * k), copy_point(search->target, search->here.x, n),
                   search->direction,     new_point(rt, n),         new_point(rt, k),
                   new_point(rt, k)};
    bool found = invert_middle(&model);
    if (found) find_cauchy_point(&model);
    found = found && minimize_in_subspace(&model);
    scope_close(rt, scope);
    return found;
}

static void visit(Search *search, Place *place) {
    search->visits++;
    place->value = problem_value(search->problem, place->x);
    if (!isfinite(place->value)) raise_error(search->problem->rt, "L-BFGS-B needs finite values of 'fn'");
    problem_gradient(search->problem, place->x, place->gradient);
}

static LinePoint probe(void *context, double step) {
    Search *search = context;
    int64_t n = search->problem->n;
    copy_point(search->there.x, step == 1 ? search->target : search->here.x, n);
    if (step != 1) add_multiple(search->there.x, step, search->direction, n);
    visit(search, &search->there);
    return (LinePoint){step, search->there.value, quick_dot(search->there.gradient, search->direction, n)};
}

// Returns whether `there` is a better place.
static bool search_towards_target(Search *search, bool is_first) {
    const Problem *problem = search->problem;
    int64_t n = problem->n, bounds = 0;
    for (int64_t i = 0; i < n; i++) search->direction[i] = search->target[i] - search->here.x[i];
    double slope = quick_dot(search->here.gradient, search->direction, n);
    if (!(slope < 0)) return false;
    for (int64_t i = 0; is_first && i < n; i++) bounds += !!isfinite(problem->lower[i]) + !!isfinite(problem->upper[i]);
    double longest = bounds > 0 ? 1 : fmin(1e10, room_for_step(problem, search->here.x, search->direction));
    double first =
        is_first && bounds < 2 * n ? fmin(1 / sqrt(dot(search->direction, search->direction, n)), longest) : 1;
    return search_line(probe, search, (LinePoint){0, search->here.value, slope}, first, fmax(longest, first));
}

// Returns the relative fall of the value.
static double move_there(Search *search) {
    Place left = search->here, reached = search->there;
    int64_t n = search->problem->n;
    double *step = search->direction, *change = search->target;
    for (int64_t i = 0; i < n; i++) {
        step[i] = reached.x[i] - left.x[i];
        change[i] = reached.gradient[i] - left.gradient[i];
    }
    if (quick_dot(step, change, n) > -DBL_EPSILON * quick_dot(step, left.gradient, n))
        remember(&search->memory, change, step);
    search->here = reached;
    search->there = left;
    return (left.value - reached.value) / fmax(1, fmax(fabs(left.value), fabs(reached.value)));
}

static bool is_flat(const Problem *problem, Place place, double tolerance) {
    for (int64_t i = 0; i < problem->n; i++)
        if (!(fabs(clamp(place.gradient[i], place.x[i] - problem->upper[i], place.x[i] - problem->lower[i])) <=
              tolerance))
            return false;
    return true;
}

static Search search_new(const Problem *problem) {
    Runtime *rt = problem->rt;
    double pairs = setting(rt, problem->settings, "lmm");
    if (!(pairs >= 1 && pairs <= 1000)) raise_error(rt, "'lmm' must be from 1 to 1000");
    int64_t n = problem->n, most = 2 * (int64_t)pairs;
    return (Search){problem,
                    {n, 0, most, new_point(rt, n * most), new_point(rt, most * most), 1},
                    {new_point(rt, n), new_point(rt, n)},
                    {new_point(rt, n), new_point(rt, n)},
                    new_point(rt, n),
                    new_point(rt, n)};
}

static Minimum ending(const Search *search, int32_t code, const char *message) {
    problem_trace_end(search->problem, search->here.value, search->iterations, code == 0);
    return (Minimum){search->here.x, search->here.value, search->visits, search->visits, code, message};
}

Minimum minimize_within_bounds(const Problem *problem) {
    Runtime *rt = problem->rt;
    Search search = search_new(problem);
    for (int64_t i = 0; i < problem->n; i++) {
        if (problem->lower[i] > problem->upper[i])
            return (Minimum){problem->start, .convergence = 52, .message = "ERROR: NO FEASIBLE SOLUTION"};
        search.here.x[i] = clamp(problem->start[i], problem->lower[i], problem->upper[i]);
    }
    visit(&search, &search.here);
    double most = setting(rt, problem->settings, "maxit"), flat = setting(rt, problem->settings, "pgtol");
    double least_fall = DBL_EPSILON * setting(rt, problem->settings, "factr"), fall = INFINITY;
    while (search.iterations <= most) {
        if (is_flat(problem, search.here, flat))
            return ending(&search, 0, "CONVERGENCE: NORM OF PROJECTED GRADIENT <= PGTOL");
        if (fall <= least_fall) return ending(&search, 0, "CONVERGENCE: REL_REDUCTION_OF_F <= FACTR*EPSMCH");
        if (find_target(&search) && search_towards_target(&search, search.iterations == 0)) {
            fall = move_there(&search);
            problem_trace_step(problem, ++search.iterations, 5, search.here.value);
        } else if (search.memory.columns > 0) {
            search.memory.columns = 0;
            search.memory.theta = 1;
        } else {
            return ending(&search, 52, "ERROR: ABNORMAL_TERMINATION_IN_LNSRCH");
        }
    }
    return ending(&search, 1, "NEW_X");
}
