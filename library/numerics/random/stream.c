// The state of the random stream, its seeding, and uniform and normal draws.
#include "library/numerics/random/stream.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "backends/random/variates.h"
#include "frontend/interpreter/quick.h"
#include "frontend/vm.h"

// The first cell of .Random.seed names R's default generators: Mersenne-Twister, Inversion and Rejection. The only
// other choice is to sample by Rounding, as R did before version 3.6.
enum { DEFAULT_KINDS = 10403, ROUNDING_KINDS = 403, STATE_CELLS = 1 + sizeof(Twister) / sizeof(int32_t) };

static void open_state_name(Runtime *rt, void *state) { *(Symbol **)state = intern(rt, ".Random.seed"); }
static const Module STATE_NAME = {sizeof(Symbol *), open_state_name};
Symbol *random_state_name(Runtime *rt) { return *(Symbol **)module_state(rt, &STATE_NAME); }

static Twister *twister_in(Runtime *rt, Value state) { return (Twister *)(ints_mut(rt, state) + 1); }

static Twister *install_state(Runtime *rt, Value state) {
    env_set(rt, rt->global, random_state_name(rt), state);
    return twister_in(rt, state);
}

bool samples_by_rounding(Runtime *rt) {
    Value state = random_state_name(rt)->global;
    return is_object_of(state, T_INTEGER) && length_of(state) > 0 && integers(rt, state)[0] == ROUNDING_KINDS;
}

Value seed_random_stream(Runtime *rt, uint32_t seed) {
    Value state = vector_new(rt, T_INTEGER, STATE_CELLS);
    ints_mut(rt, state)[0] = samples_by_rounding(rt) ? ROUNDING_KINDS : DEFAULT_KINDS;
    twister_seed(twister_in(rt, state), seed);
    install_state(rt, state);
    return state;
}

static uint32_t seed_from_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint32_t)now.tv_nsec ^ (uint32_t)now.tv_sec ^ (uint32_t)getpid() << 16;
}

// Also refuses a run of zeros, from which the generator never recovers.
static bool is_valid_state(Runtime *rt, Value state) {
    if (!is_object_of(state, T_INTEGER) || length_of(state) != STATE_CELLS) return false;
    const int32_t *cells = integers(rt, state);
    if (cells[0] != DEFAULT_KINDS && cells[0] != ROUNDING_KINDS) return false;
    for (int i = 3; i < STATE_CELLS; i++)
        if (cells[i] != 0) return true;
    return false;
}

Twister *ready_stream(Runtime *rt) {
    Value state = random_state_name(rt)->global;
    bool is_ready =
        is_object(state) && quick_writable(state) && as_object(state)->refs == 1 && is_valid_state(rt, state);
    return is_ready ? (Twister *)((int32_t *)as_vector(state)->data + 1) : NULL;
}

Twister *random_stream(Runtime *rt) {
    Value state = random_state_name(rt)->global;
    if (is_unbound(state)) return twister_in(rt, seed_random_stream(rt, seed_from_clock()));
    if (!is_valid_state(rt, state)) raise_error(rt, "'.Random.seed' is not a state of the default generator");
    return as_object(state)->refs == 1 ? twister_in(rt, state) : install_state(rt, bare_copy(rt, state));
}

static bool names_kind(const char *given, const char *kind) { return strncmp(given, kind, strlen(given)) == 0; }

static const char *const KINDS[3] = {"Mersenne-Twister", "Inversion", "Rejection"};

// Takes the three arguments from `first` on, which name the generators.
static void choose_kinds(const Call *call, int first) {
    Runtime *rt = call->rt;
    for (int i = 0; i < 3; i++) {
        if (is_null(call->args[first + i])) continue;
        const char *kind = string_argument(call, first + i);
        bool is_default = strcmp(kind, "default") == 0 || names_kind(kind, KINDS[i]), is_sampler = i == 2;
        if (!is_default && !(is_sampler && names_kind(kind, "Rounding")))
            raise_unsupported(rt, "the random number generator \"%s\"", kind);
        if (!is_sampler) continue;
        random_stream(rt); // makes the state valid and its own
        ints_mut(rt, random_state_name(rt)->global)[0] = is_default ? DEFAULT_KINDS : ROUNDING_KINDS;
        if (!is_default) raise_warning(rt, "non-uniform 'Rounding' sampler used");
    }
}

static Value set_seed(Call *call) {
    choose_kinds(call, 1);
    bool given = !is_null(call->args[0]);
    int32_t seed = given ? as_integer(call->rt, call->args[0]) : 0;
    if (seed == NA_INT) raise_error(call->rt, "supplied seed is not a valid integer");
    seed_random_stream(call->rt, given ? (uint32_t)seed : seed_from_clock());
    return NIL;
}

static Value rng_kind(Call *call) {
    const char *before[] = {KINDS[0], KINDS[1], samples_by_rounding(call->rt) ? "Rounding" : KINDS[2]};
    choose_kinds(call, 0);
    set_visible(call->rt, is_null(call->args[0]) && is_null(call->args[1]) && is_null(call->args[2]));
    return strings_value(call->rt, before, 3);
}

int64_t draw_count(const Call *call) {
    Value n = call->args[0];
    if (!is_vector(n)) raise_error(call->rt, "invalid arguments");
    if (length_of(n) != 1) return length_of(n);
    double count = as_real(call->rt, n);
    if (!(count >= 0 && count <= LONGEST_VECTOR)) raise_error(call->rt, "invalid arguments");
    return (int64_t)count;
}

int64_t tiny_draw_count(Value n) { return quick_place(n, TINY_CELLS) + 1; }

Parameter parameter_of(Runtime *rt, Value v, const char *complaint) {
    if (!is_number(v) || (has_class(v) && inherits(rt, v, "factor"))) raise_error(rt, "%s", complaint);
    return (Parameter){reals(rt, v), length_of(v)};
}

// Parameters that leave nothing to chance, or are invalid, use no draw: then `shift` is the result.
static inline bool needs_draw(Variate variate, double first, double second, Variates *variates) {
    bool uniform = variate == VARIATE_UNIFORM;
    bool valid = isfinite(second) && (uniform ? isfinite(first) && first <= second : !isnan(first) && second >= 0);
    *variates = (Variates){variate, valid ? first : NAN, uniform ? second - first : second};
    return valid && isfinite(first) && variates->scale != 0;
}

static Value tiny_draw(const TinyCall *call, Room *room) {
    double spaces[2][TINY_CELLS];
    Variates variates[TINY_CELLS];
    int64_t count = tiny_draw_count(call->args[0]);
    Parameter first = {doubles_of_any(call->args[1], spaces[0]), length_of(call->args[1])};
    Parameter second = {doubles_of_any(call->args[2], spaces[1]), length_of(call->args[2])};
    Twister *twister = ready_stream(call->rt);
    if (count == 0 || !first.cells || !second.cells || !twister) return UNBOUND;
    for (int64_t i = 0; i < count; i++)
        if (!needs_draw((Variate)call->variant, parameter_at(first, i), parameter_at(second, i), &variates[i]))
            return UNBOUND;
    for (int64_t i = 0; i < count; i++) room->reals[i] = variates_draw(twister, variates[i]);
    return tiny_vector(room, T_REAL, count);
}

// Draws as many standard variates as are needed, and then spreads them out from the back. Returns whether any is NaN.
static bool draw_with_varying(Runtime *rt, Variate variate, Parameter first, Parameter second, double *out,
                              int64_t count) {
    Variates own;
    int64_t drawn = 0;
    for (int64_t i = 0; i < count; i++)
        drawn += needs_draw(variate, parameter_at(first, i), parameter_at(second, i), &own);
    variates_fill(random_stream(rt), (Variates){variate, 0, 1}, out, drawn, rt->options.threads);
    bool any_nan = false, is_empty = first.length == 0 || second.length == 0;
    for (int64_t i = count - 1; i >= 0; i--) {
        bool is_random = needs_draw(variate, parameter_at(first, i), parameter_at(second, i), &own);
        out[i] = is_random ? own.shift + own.scale * out[--drawn] : is_empty ? NA_REAL : own.shift;
        any_nan |= isnan(out[i]);
    }
    return any_nan;
}

static Value draw(Call *call) {
    Runtime *rt = call->rt;
    Variate variate = (Variate)call->row->variant;
    Variates variates;
    int64_t count = draw_count(call);
    Parameter first = parameter_of(rt, call->args[1], "invalid arguments");
    Parameter second = parameter_of(rt, call->args[2], "invalid arguments");
    Value result = vector_new(rt, T_REAL, count);
    double *out = reals_mut(rt, result);
    if (first.length == 1 && second.length == 1 && needs_draw(variate, first.cells[0], second.cells[0], &variates))
        variates_fill(random_stream(rt), variates, out, count, rt->options.threads);
    else if (draw_with_varying(rt, variate, first, second, out, count))
        raise_warning(rt, "NAs produced");
    return result;
}

BUILTINS(random_stream) = {
    {"set.seed", "seed, kind = NULL, normal.kind = NULL, sample.kind = NULL", set_seed, INVISIBLE,
     "Starts the random stream from an integer. The draws that follow are R's, bit for bit.", "set.seed(1); runif(2)"},
    {"RNGkind", "kind = NULL, normal.kind = NULL, sample.kind = NULL", rng_kind, SETS_VISIBLE,
     "Names the generators in use, which are R's defaults unless sample.kind is set to \"Rounding\".", "RNGkind()"},
    {"runif", "n, min = 0, max = 1", draw, DRAWS, "Draws from the uniform distribution.",
     "set.seed(1); runif(3, 0, 10)", VARIATE_UNIFORM, tiny_draw},
    {"rnorm", "n, mean = 0, sd = 1", draw, DRAWS, "Draws from the normal distribution.",
     "set.seed(1); rnorm(3, 100, 15)", VARIATE_NORMAL, tiny_draw},
    {0},
};
