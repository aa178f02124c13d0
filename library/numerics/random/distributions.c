// The d, p, q and r functions of the common distributions, and special functions: R's arguments around rmath.h.
#include <cblas.h>

#include "backends/random/rmath.h"
#include "frontend/deferred.h"
#include "frontend/tiny.h"
#include "frontend/vm.h"
#include "library/arithmetic/compute.h"
#include "library/numerics/random/bulk_draws.h"
#include "library/numerics/random/stream.h"

// How a family's last formal parameter relates to what libRmath takes.
typedef enum LastParameter {
    AS_GIVEN,
    RATE,          // its reciprocal is the scale
    RATE_OR_SCALE, // the scale; where left out, the reciprocal of the one before
    NONCENTRALITY, // where given, it selects the next family
    PROB_OR_MEAN,  // where given, it replaces the one before and selects the next family
} LastParameter;

// A row's variant. `formals` counts the numeric arguments, the first among them.
typedef struct Variant {
    RmathFunction function;
    int formals;
    LastParameter last;
    bool counts; // its draws are whole numbers
} Variant;

#define VARIANT(function, formals, last, counts) ((function) | (formals) << 8 | (last) << 12 | (counts) << 16)

static Variant unpacked(int bits) { return (Variant){bits & 0xFF, bits >> 8 & 0xF, bits >> 12 & 0xF, bits >> 16}; }

// A call's numeric arguments, as libRmath takes them.
typedef struct Numbers {
    RmathFunction function;
    Value values[RMATH_MOST_ARGUMENTS];
    int count;
    Value longest; // the first such, which gives the result's attributes
    bool any_empty, any_deferred;
} Numbers;

static void settle_last_parameter(const Call *call, Variant variant, Numbers *numbers) {
    Runtime *rt = call->rt;
    bool last_given = !is_missing(call->args[variant.formals - 1]);
    bool previous_given = !is_missing(call->args[variant.formals - 2]);
    if (variant.last == RATE_OR_SCALE && last_given && previous_given)
        raise_error(rt, "specify 'rate' or 'scale' but not both");
    if (variant.last == PROB_OR_MEAN && last_given == previous_given)
        raise_error(rt, "%s",
                    last_given ? "'prob' and 'mu' both specified" : "argument \"prob\" is missing, with no default");
    if (variant.last == RATE_OR_SCALE && !last_given && !previous_given)
        numbers->values[numbers->count++] = real_value(1);
    Value *last = &numbers->values[numbers->count - 1];
    if (variant.last == RATE || (variant.last == RATE_OR_SCALE && previous_given))
        *last = compute_binary(rt, BINARY_DIVIDE, real_value(1), *last);
    if ((variant.last == NONCENTRALITY || variant.last == PROB_OR_MEAN) && last_given)
        numbers->function += RMATH_KIND_COUNT;
}

// Those from the argument `first` on.
static Numbers gather_numbers(const Call *call, Variant variant, int first) {
    Numbers numbers = {variant.function, .longest = call->args[0]};
    for (int i = first; i < variant.formals; i++) {
        Value given = call->args[i];
        if (is_missing(given) && !is_missing(list_at(call->function->formals, i))) continue;
        if (!is_number(given) || is_factor(call->rt, given))
            raise_error(call->rt, first ? "invalid arguments" : "Non-numeric argument to mathematical function");
        numbers.values[numbers.count++] = given;
        numbers.any_empty |= length_of(given) == 0;
        numbers.any_deferred |= should_defer(call->rt, given);
        if (length_of(given) > length_of(numbers.longest)) numbers.longest = given;
    }
    settle_last_parameter(call, variant, &numbers);
    return numbers;
}

static RmathRequest request_for(Runtime *rt, const Numbers *numbers) {
    RmathRequest request = {numbers->function, .argument_count = numbers->count};
    for (int k = 0; k < numbers->count; k++)
        request.arguments[k] = (Parameter){reals(rt, numbers->values[k]), length_of(numbers->values[k])};
    return request;
}

// They follow the numbers: log, or lower.tail and log.p.
static int flag_count(Variant variant) {
    RmathKind kind = rmath_kind(variant.function);
    return kind == RMATH_DRAW ? 0 : kind == RMATH_DENSITY ? 1 : 2;
}

static unsigned flag_bit(Variant variant, int place, bool is_true) {
    if (place == flag_count(variant) - 1) return is_true ? RMATH_LOG : 0;
    return is_true ? 0 : RMATH_UPPER_TAIL;
}

// libRmath allocates a cell for each order up to nu, and counts them in an int.
static void check_bessel_orders(Runtime *rt, Parameter orders) {
    for (int64_t i = 0; i < orders.length; i++)
        if (fabs(orders.cells[i]) > 1e7) raise_error(rt, "'nu' must be at most 1e7 in size");
}

// A table of chances keeps libRmath's very bits, since those decide its ties.
static bool suits_kernels(const RmathRequest *request, int64_t count) {
    enum { LONGEST_TABLE = 1000 };
    for (int k = 0; k < request->argument_count; k++)
        if (request->arguments[k].length != 1 && request->arguments[k].length != count) return false;
    return rmath_fuses(request->function) && count > (request->flags & RMATH_LOG ? TINY_CELLS : LONGEST_TABLE);
}

static Value evaluate_at_once(const Call *call, const Numbers *numbers, unsigned flags, int64_t count) {
    Runtime *rt = call->rt;
    RmathRequest request = request_for(rt, numbers);
    request.flags = flags;
    if (suits_kernels(&request, count)) request.kernels = engine_kernels(rt);
    if (request.function == RMATH_bessel_i || request.function == RMATH_bessel_k)
        check_bessel_orders(rt, request.arguments[1]);
    Value result = vector_new(rt, T_REAL, count);
    rmath_evaluate(rt, call->row->name, &request, reals_mut(rt, result), count);
    return result;
}

static Value evaluate_function(Call *call) {
    Runtime *rt = call->rt;
    Variant variant = unpacked(call->row->variant);
    Numbers numbers = gather_numbers(call, variant, 0);
    unsigned flags = 0;
    for (int k = 0; k < flag_count(variant); k++)
        flags |= flag_bit(variant, k, flag_argument(call, variant.formals + k));
    int64_t count = numbers.any_empty ? 0 : length_of(numbers.longest);
    bool defers = numbers.any_deferred && count > 0 && rmath_fuses(numbers.function) && rmath_is_linked();
    if (defers && numbers.count == 2) numbers.values[2] = real_value(0);
    Value result = defers ? without_dim(rt, deferred_distribution(rt, numbers.function, flags, numbers.values, count))
                          : evaluate_at_once(call, &numbers, flags, count);
    Value model = count == 0 ? call->args[0] : numbers.longest;
    if (length_of(model) == count) copy_attributes(rt, result, model);
    return unbox_if_scalar(result);
}

// Long operands go to a formula in distributions.sam, which runs in registers with the operators around it.
static Value evaluate_or_compose(Call *call) {
    enum { LONG_OPERAND = 1000 };
    Value x = call->args[0];
    if (!is_number(x) || (length_of(x) < LONG_OPERAND && !should_defer(call->rt, x))) return evaluate_function(call);
    Arguments arguments = {call->args, NULL, (int)length_of(call->function->formals)};
    return call_base(call->rt, scratch_printf(call->rt, ".%sByFormula", call->row->name), arguments);
}

// Adds the numeric arguments after the first. A family that an optional one selects is declined.
static bool add_tiny_parameters(const TinyCall *call, Variant variant, RmathRequest *request,
                                double (*spaces)[TINY_CELLS]) {
    bool last_given = !is_missing(call->args[variant.formals - 1]);
    bool previous_given = !is_missing(call->args[variant.formals - 2]);
    if (variant.last == RATE_OR_SCALE ? last_given && previous_given : variant.last > RATE && last_given) return false;
    for (int k = 1; k < variant.formals - (variant.last > RATE); k++) {
        bool is_last = k == variant.formals - 1 - (variant.last > RATE),
             may_be_scale = is_last && variant.last == RATE_OR_SCALE;
        Value given = !may_be_scale || previous_given ? call->args[k] : last_given ? call->args[k + 1] : real_value(1);
        const double *cells = doubles_of_any(given, spaces[k]);
        if (!cells) return false;
        bool is_rate = is_last && (variant.last == RATE || (may_be_scale && previous_given));
        for (int64_t i = 0; is_rate && i < length_of(given); i++) spaces[k][i] = 1 / cells[i];
        request->arguments[request->argument_count++] = (Parameter){is_rate ? spaces[k] : cells, length_of(given)};
    }
    return true;
}

static Value tiny_function(const TinyCall *call, Room *room) {
    Variant variant = unpacked(call->variant);
    double spaces[RMATH_MOST_ARGUMENTS][TINY_CELLS];
    Value longest = call->args[0];
    RmathRequest request = {variant.function, {{doubles_of_any(longest, spaces[0]), length_of(longest)}}, 1};
    if (!request.arguments[0].cells || !add_tiny_parameters(call, variant, &request, spaces)) return UNBOUND;
    for (int k = 1; k < variant.formals; k++)
        if (length_of(call->args[k]) > length_of(longest)) longest = call->args[k];
    if (!is_bare(longest) && !has_only_labels(call->rt, longest)) return UNBOUND;
    for (int k = 0; k < flag_count(variant); k++) {
        Value flag = call->args[variant.formals + k];
        if (!is_unboxed_logical(flag) || unboxed_int(flag) == NA_INT) return UNBOUND;
        request.flags |= flag_bit(variant, k, unboxed_int(flag));
    }
    return rmath_try(&request, room->reals, length_of(longest)) ? tiny_like(room, T_REAL, longest) : UNBOUND;
}

// libRmath refuses parameters before it draws, so with single ones it fails at the first turn or never.
static Value tiny_draw(const TinyCall *call, Room *room) {
    Variant variant = unpacked(call->variant);
    double spaces[RMATH_MOST_ARGUMENTS][TINY_CELLS];
    int64_t count = tiny_draw_count(call->args[0]);
    RmathRequest request = {variant.function, .twister = ready_stream(call->rt)};
    if (count == 0 || !request.twister || !add_tiny_parameters(call, variant, &request, spaces)) return UNBOUND;
    for (int k = 0; k < request.argument_count; k++)
        if (request.arguments[k].length > 1 || !(fabs(*request.arguments[k].cells) < 1e9)) return UNBOUND;
    if (!rmath_try(&request, room->reals, count)) return UNBOUND;
    bool are_integers = variant.counts;
    for (int64_t i = 0; i < count; i++) are_integers &= room->reals[i] <= INT32_MAX;
    return tiny_vector(room, are_integers ? T_INTEGER : T_REAL, count);
}

static Value integers_if_they_fit(Runtime *rt, Value counts) {
    const double *cells = reals(rt, counts);
    for (int64_t i = 0; i < length_of(counts); i++)
        if (cells[i] > INT32_MAX) return counts;
    return coerce(rt, counts, T_INTEGER);
}

static Value draw(Call *call) {
    Runtime *rt = call->rt;
    Variant variant = unpacked(call->row->variant);
    int64_t count = draw_count(call);
    Numbers numbers = gather_numbers(call, variant, 1);
    RmathRequest request = request_for(rt, &numbers);
    if (request.function == RMATH_rnt)
        return CALL_BASE(rt, ".noncentralT", count_value(count), call->args[1], call->args[2]);
    if (request.function == RMATH_rnf || request.function == RMATH_rnbeta)
        return CALL_BASE(rt, request.function == RMATH_rnf ? ".noncentralF" : ".noncentralBeta", count_value(count),
                         call->args[1], call->args[2], call->args[3]);
    Value result = vector_new(rt, T_REAL, count);
    request.twister = random_stream(rt);
    double *out = reals_mut(rt, result);
    if (!draw_in_bulk(rt, call->row->name, &request, out, count))
        rmath_evaluate(rt, call->row->name, &request, out, count);
    if (numbers.any_empty) fill_na(rt, result, 0, count);
    return unbox_if_scalar(variant.counts ? integers_if_they_fit(rt, result) : result);
}

// ---- Draws of several numbers

typedef struct Multinomial {
    int32_t *counts, size;
    const double *shares;
    int64_t classes;
} Multinomial;

// Each class takes a binomial share of what the classes before it have left.
static void draw_counts(void *context) {
    Multinomial *m = context;
    for (int32_t k = 0, left = m->size; k < m->classes; left -= *m->counts++, k++) {
        bool is_certain = left == 0 || !(m->shares[k] > 0 && m->shares[k] < 1);
        *m->counts = is_certain ? left * (m->shares[k] > 0)
                                : (int32_t)rmath_draw(RMATH_rbinom, 2, (double[]){left, m->shares[k]});
    }
}

static Value multinomial_counts(Call *call) {
    Runtime *rt = call->rt;
    int32_t size = integer_argument(call, 1);
    if (size < 0) raise_invalid_argument(call, 1);
    Value result = matrix_new(rt, T_INTEGER, length_of(call->args[2]), count_argument(call, 0));
    Multinomial draws = {ints_mut(rt, result), size, reals(rt, call->args[2]), rows_of(result)};
    rmath_run_draws(rt, "rmultinom", random_stream(rt), draw_counts, &draws, cols_of(result));
    return result;
}

typedef struct Wishart {
    double *cells, *factor, freedom;
    const double *root;
    int64_t order;
} Wishart;

// Each matrix is crossprod(B %*% root), for a triangle B of Bartlett's decomposition.
static void draw_matrix(void *context) {
    Wishart w = *(Wishart *)context;
    int p = (int)w.order;
    for (int64_t j = 0; j < p; j++) {
        w.factor[j * p + j] = sqrt(rmath_draw(RMATH_rchisq, 1, (double[]){w.freedom - (double)j}));
        for (int64_t i = 0; i < j; i++) w.factor[j * p + i] = rmath_draw(RMATH_rnorm, 2, (double[]){0, 1});
    }
    cblas_dtrmm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, p, p, 1, w.root, p, w.factor, p);
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, p, p, 1, w.factor, p, 0, w.cells, p);
    tile_mirror_upper(tile_of_matrix(w.cells, p, p));
    ((Wishart *)context)->cells += w.order * p;
}

static Value wishart_cells(Call *call) {
    Runtime *rt = call->rt;
    Value root = call->args[2], result = matrix_new(rt, T_REAL, length_of(root), count_argument(call, 0));
    if (rows_of(root) != cols_of(root)) raise_invalid_argument(call, 2);
    Wishart draws = {reals_mut(rt, result), scratch_zeros(rt, length_of(root), sizeof(double)), real_argument(call, 1),
                     reals(rt, root), rows_of(root)};
    rmath_run_draws(rt, "rWishart", random_stream(rt), draw_matrix, &draws, length_of(root) ? cols_of(result) : 0);
    return result;
}

// clang-format off
#define TAILS ", lower.tail = TRUE, log.p = FALSE"
#define DENSITY(name, formals, count, last, title, values)                                                             \
    {"d" #name, "x, " formals ", log = FALSE", evaluate_function, 0,                                                   \
     "The density of the " title " distribution.", "d" #name "(1:3, " values ")",                                      \
     VARIANT(RMATH_d##name, (count) + 1, last, false), tiny_function}
#define PROBABILITY(name, formals, count, last, title, values)                                                         \
    {"p" #name, "q, " formals TAILS, evaluate_function, 0,                                                             \
     "The distribution function of the " title " distribution.", "p" #name "(1:3, " values ")",                        \
     VARIANT(RMATH_p##name, (count) + 1, last, false), tiny_function}
#define QUANTILE(name, formals, count, last, title, values)                                                            \
    {"q" #name, "p, " formals TAILS, evaluate_function, 0,                                                             \
     "The quantiles of the " title " distribution.", "q" #name "(c(0.1, 0.5, 0.975), " values ")",                     \
     VARIANT(RMATH_q##name, (count) + 1, last, false), tiny_function}
#define DRAW(name, size, formals, count, last, title, values, counts)                                                  \
    {"r" #name, size ", " formals, draw, DRAWS,                                                                        \
     "Draws from the " title " distribution.", "set.seed(1); r" #name "(3, " values ")",                               \
     VARIANT(RMATH_r##name, (count) + 1, last, counts), tiny_draw}
#define FUNCTIONS(...) DENSITY(__VA_ARGS__), PROBABILITY(__VA_ARGS__), QUANTILE(__VA_ARGS__)
#define CONTINUOUS(name, ...) FUNCTIONS(name, __VA_ARGS__), DRAW(name, "n", __VA_ARGS__, false)
#define DISCRETE(name, size, ...) FUNCTIONS(name, __VA_ARGS__), DRAW(name, size, __VA_ARGS__, true)
#define HIDDEN(name, formals, count)                                                                                   \
    {"." #name, formals, evaluate_function, .variant = VARIANT(RMATH_##name, count, AS_GIVEN, false)}
#define COMPOSED(name, formals, help)                                                                                  \
    {#name, formals, evaluate_or_compose, 0, help, #name "(1:3, 1, 2)",                                                \
     VARIANT(RMATH_##name, 3, AS_GIVEN, false), tiny_function},                                                        \
    HIDDEN(name, formals, 3)
#define SPECIAL(name, function, formals, count, help, example)                                                         \
    {name, formals, evaluate_function, 0, help, example, VARIANT(RMATH_##function, count, AS_GIVEN, false),            \
     RMATH_##function < RMATH_psigamma ? tiny_function : NULL}


// Names with a dot stand behind functions in distributions.sam.
BUILTINS(distributions) = {
    DENSITY(norm, "mean = 0, sd = 1", 2, AS_GIVEN, "normal", "1, 2"),
    COMPOSED(pnorm, "q, mean = 0, sd = 1" TAILS,
             "The distribution function of the normal distribution."),
    QUANTILE(norm, "mean = 0, sd = 1", 2, AS_GIVEN, "normal", "1, 2"),
    DENSITY(logis, "location = 0, scale = 1", 2, AS_GIVEN, "logistic", "1, 2"),
    COMPOSED(plogis, "q, location = 0, scale = 1" TAILS,
             "The distribution function of the logistic distribution: the sigmoid, 1 / (1 + exp(-q))."),
    QUANTILE(logis, "location = 0, scale = 1", 2, AS_GIVEN, "logistic", "1, 2"),
    DRAW(logis, "n", "location = 0, scale = 1", 2, AS_GIVEN, "logistic", "1, 2", false),
    FUNCTIONS(unif, "min = 0, max = 1", 2, AS_GIVEN, "uniform", "0, 2.5"),
    CONTINUOUS(exp, "rate = 1", 1, RATE, "exponential", "2"),
    CONTINUOUS(gamma, "shape, rate = .optional, scale = .optional", 3, RATE_OR_SCALE, "gamma", "2, rate = 3"),
    CONTINUOUS(lnorm, "meanlog = 0, sdlog = 1", 2, AS_GIVEN, "log-normal", "1, 2"),
    CONTINUOUS(cauchy, "location = 0, scale = 1", 2, AS_GIVEN, "Cauchy", "1, 2"),
    CONTINUOUS(weibull, "shape, scale = 1", 2, AS_GIVEN, "Weibull", "2, 3"),
    CONTINUOUS(chisq, "df, ncp = .optional", 2, NONCENTRALITY, "chi-squared", "3"),
    CONTINUOUS(t, "df, ncp = .optional", 2, NONCENTRALITY, "Student t", "5"),
    CONTINUOUS(f, "df1, df2, ncp = .optional", 3, NONCENTRALITY, "F", "3, 10"),
    CONTINUOUS(beta, "shape1, shape2, ncp = .optional", 3, NONCENTRALITY, "beta", "2, 1"),
    DISCRETE(binom, "n", "size, prob", 2, AS_GIVEN, "binomial", "10, 0.3"),
    DISCRETE(pois, "n", "lambda", 1, AS_GIVEN, "Poisson", "4"),
    DISCRETE(geom, "n", "prob", 1, AS_GIVEN, "geometric", "0.2"),
    DISCRETE(hyper, "nn", "m, n, k", 3, AS_GIVEN, "hypergeometric", "10, 7, 8"),
    DISCRETE(nbinom, "n", "size, prob = .optional, mu = .optional", 3, PROB_OR_MEAN, "negative binomial", "3, mu = 4"),
    HIDDEN(ptukey, "q, nranges, nmeans, df" TAILS, 4),
    HIDDEN(qtukey, "p, nranges, nmeans, df" TAILS, 4),
    SPECIAL("beta", beta, "a, b", 2, "The beta function.", "beta(2, 1:3)"),
    SPECIAL("lbeta", lbeta, "a, b", 2, "The logarithm of the beta function.", "lbeta(200, 1:3)"),
    SPECIAL("choose", choose, "n, k", 2, "Binomial coefficients.", "choose(5, 0:5)"),
    SPECIAL("lchoose", lchoose, "n, k", 2, "The logarithms of binomial coefficients.", "lchoose(1000, 500)"),
    SPECIAL("psigamma", psigamma, "x, deriv = 0", 2, "A derivative of the digamma function.", "psigamma(2, 0:3)"),
    SPECIAL(".besselI", bessel_i, "x, nu, scaling", 3, NULL, NULL),
    SPECIAL(".besselK", bessel_k, "x, nu, scaling", 3, NULL, NULL),
    SPECIAL("besselJ", bessel_j, "x, nu", 2, "The Bessel function of the first kind.", "besselJ(1:3, 0)"),
    SPECIAL("besselY", bessel_y, "x, nu", 2, "The Bessel function of the second kind.", "besselY(1:3, 0)"),
    {".multinomialCounts", "n, size, shares", multinomial_counts},
    {".wishartCells", "n, df, root", wishart_cells},
    {0},
};
// clang-format on
