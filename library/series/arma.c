// The Kalman filter of an ARIMA model, in the state space form of Durbin and Koopman (2001, section 3.4).
#include <string.h>

#include "frontend/builtin.h"

// The variance of the values before the series, which stands for knowing nothing of them.
static const double DIFFUSE_VARIANCE = 1e6;
enum { MOST_DOUBLINGS = 64, LARGEST_STATE = 1 << 14 };

// The state holds `order` cells of the ARMA process, and then the last `lags` observations.
typedef struct Model {
    int64_t order, lags, size;
    const double *ar, *ma; // `order` cells each; ma starts with 1
    const double *delta;   // an observation is the process plus this combination of the last ones
} Model;

static double observe(const Model *model, const double *state, int64_t step) {
    double sum = state[0];
    for (int64_t j = 0; j < model->lags; j++) sum += model->delta[j] * state[(model->order + j) * step];
    return sum;
}

// Applies the transition matrix, in place, to a vector whose cells lie `step` apart.
static void advance(const Model *model, double *state, int64_t step) {
    double first = state[0], observation = observe(model, state, step);
    for (int64_t i = 0; i < model->order; i++)
        state[i * step] = model->ar[i] * first + (i + 1 < model->order ? state[(i + 1) * step] : 0);
    for (int64_t i = model->size - 1; i >= model->order; i--)
        state[i * step] = i > model->order ? state[(i - 1) * step] : observation;
}

static void add_noise(const Model *model, double *covariance, int64_t stride) {
    for (int64_t j = 0; j < model->order; j++)
        for (int64_t i = 0; i < model->order; i++) covariance[j * stride + i] += model->ma[i] * model->ma[j];
}

// out += a %*% b, or a %*% t(b), for square matrices.
static void add_product(double *out, const double *a, const double *b, bool transposed, int64_t n) {
    for (int64_t j = 0; j < n; j++)
        for (int64_t k = 0; k < n; k++) {
            double factor = transposed ? b[k * n + j] : b[j * n + k];
            for (int64_t i = 0; factor != 0 && i < n; i++) out[j * n + i] += a[k * n + i] * factor;
        }
}

static bool is_negligible(const double *cells, int64_t count, double bound) {
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(cells[i]) <= bound)) return false;
    return true;
}

static double *zeros(Runtime *rt, int64_t count) {
    return memset(SCRATCH(rt, double, count), 0, (size_t)count * sizeof(double));
}

// The sum over k of T^k V t(T)^k, where each round doubles the number of terms.
static double *stationary_covariance(Runtime *rt, const Model *model) {
    int64_t n = model->order;
    size_t bytes = (size_t)(n * n) * sizeof(double);
    double *sum = zeros(rt, n * n), *power = zeros(rt, n * n), *work = zeros(rt, n * n);
    add_noise(model, sum, n);
    memcpy(power, model->ar, (size_t)n * sizeof(double));
    for (int64_t j = 1; j < n; j++) power[j * n + j - 1] = 1;
    for (int round = 0; round < MOST_DOUBLINGS && !is_negligible(power, n * n, 1e-10); round++) {
        check_interrupt(rt);
        add_product(memset(work, 0, bytes), power, sum, false, n);
        add_product(sum, work, power, true, n);
        add_product(memset(work, 0, bytes), power, power, false, n);
        memcpy(power, work, bytes);
    }
    return sum;
}

static double *first_covariance(Runtime *rt, const Model *model) {
    int64_t n = model->size;
    double *covariance = zeros(rt, n * n);
    const double *process = stationary_covariance(rt, model);
    for (int64_t j = 0; j < model->order; j++)
        memcpy(covariance + j * n, process + j * model->order, (size_t)model->order * sizeof(double));
    for (int64_t j = model->order; j < n; j++) covariance[j * n + j] = DIFFUSE_VARIANCE;
    return covariance;
}

typedef struct Belief {
    double *mean, *covariance;
    double *gain;    // the covariance of the state with the next observation
    double variance; // of that observation
    // An observation has left no doubt about the state, as all will from here on: only the mean changes.
    bool is_settled;
} Belief;

static void find_gain(const Model *model, Belief *belief) {
    for (int64_t j = 0; j < model->size; j++) belief->gain[j] = observe(model, belief->covariance + j * model->size, 1);
    belief->variance = observe(model, belief->gain, 1);
}

static void advance_covariance(const Model *model, Belief *belief, bool was_observed) {
    int64_t n = model->size;
    for (int64_t j = 0; was_observed && j < n; j++) {
        double share = belief->gain[j] / belief->variance;
        for (int64_t i = 0; i < n; i++) belief->covariance[j * n + i] -= belief->gain[i] * share;
    }
    belief->is_settled = was_observed && is_negligible(belief->covariance, n * n, 1e-14);
    for (int64_t j = 0; j < n; j++) advance(model, belief->covariance + j * n, 1);
    for (int64_t i = 0; i < n; i++) advance(model, belief->covariance + i, n);
    add_noise(model, belief->covariance, n);
    find_gain(model, belief);
}

// `surprise` is NaN where the observation is missing.
static void take_step(const Model *model, Belief *belief, double surprise) {
    for (int64_t j = 0; !isnan(surprise) && j < model->size; j++)
        belief->mean[j] += belief->gain[j] / belief->variance * surprise;
    advance(model, belief->mean, 1);
    if (!belief->is_settled || isnan(surprise)) advance_covariance(model, belief, !isnan(surprise));
}

static Model model_argument(const Call *call) {
    Runtime *rt = call->rt;
    int64_t order = length_of(call->args[1]), lags = length_of(call->args[3]);
    if (order < 1 || length_of(call->args[2]) != order) raise_invalid_argument(call, 2);
    if (order + lags > LARGEST_STATE) raise_error(rt, "an ARIMA model may reach at most %d lags back", LARGEST_STATE);
    return (Model){
        order, lags, order + lags, reals(rt, call->args[1]), reals(rt, call->args[2]), reals(rt, call->args[3])};
}

// The mean and variance of each observation given those before it, for innovations of variance 1. NA teaches nothing.
static Value arima_predictions(Call *call) {
    Runtime *rt = call->rt;
    Model model = model_argument(call);
    int64_t count = length_of(call->args[0]);
    const double *y = reals(rt, call->args[0]);
    Value means = vector_new(rt, T_REAL, count), variances = vector_new(rt, T_REAL, count);
    double *mean = reals_mut(rt, means), *variance = reals_mut(rt, variances);
    Belief belief = {zeros(rt, model.size), first_covariance(rt, &model), zeros(rt, model.size)};
    find_gain(&model, &belief);
    for (int64_t t = 0; t < count; t++) {
        check_interrupt(rt);
        mean[t] = observe(&model, belief.mean, 1);
        variance[t] = belief.variance;
        take_step(&model, &belief, y[t] - mean[t]);
    }
    return LIST_OF(rt, {"mean", means}, {"variance", variances});
}

BUILTINS(arma) = {
    {".arimaPredictions", "y, ar, ma, delta", arima_predictions},
    {0},
};
