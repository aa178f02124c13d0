// Sequences and repetition: `:`, seq() and rep().
#include <float.h>

#include "frontend/vm.h"
#include "library/vectors/lazy.h"
#include "library/vectors/shape.h"
#include "library/vectors/tiny.h"
#include "runtime/loops.h"

static bool fits_integer(double x) { return x > INT32_MIN && x <= INT32_MAX && x == (int32_t)x; }
static bool is_integral(Value v) { return is_type_in(v, T_LOGICAL, T_INTEGER); }

static Value counting(Runtime *rt, int64_t length) {
    return stepped(rt, length <= INT32_MAX ? T_INTEGER : T_REAL, 1, 1, length);
}

static Value colon_range(Runtime *rt, double from, double to) {
    require_possible_length(rt, fabs(to - from));
    int64_t length = (int64_t)(fabs(to - from) + 1 + FLT_EPSILON);
    double step = from <= to ? 1 : -1;
    bool whole = fits_integer(from) && fits_integer(from + step * (double)(length - 1));
    return unbox_if_scalar(stepped(rt, whole ? T_INTEGER : T_REAL, from, step, length));
}

static Value colon(Call *call) {
    Runtime *rt = call->rt;
    if (length_of(call->args[0]) == 0 || length_of(call->args[1]) == 0) raise_error(rt, "argument of length 0");
    if (is_factor(rt, call->args[0]) && is_factor(rt, call->args[1]))
        return CALL_BASE(rt, ".crossedFactors", call->args[0], call->args[1]);
    for (int i = 0; i < 2; i++)
        if (length_of(call->args[i]) > 1)
            raise_warning(rt, "numerical expression has %lld elements: only the first used",
                          (long long)length_of(call->args[i]));
    double from = as_real(rt, call->args[0]), to = as_real(rt, call->args[1]);
    if (isnan(from) || isnan(to)) raise_error(rt, "NA/NaN argument");
    return colon_range(rt, from, to);
}

static Value seq_along(Call *call) { return counting(call->rt, dispatched_length(call->rt, call->args[0])); }

static Value seq_len(Call *call) {
    if (length_of(call->args[0]) != 1) raise_warning(call->rt, "first element used of 'length.out' argument");
    double length = as_real(call->rt, call->args[0]);
    if (!(length >= 0) || isinf(length)) raise_error(call->rt, "argument must be coercible to non-negative integer");
    require_possible_length(call->rt, length);
    return counting(call->rt, (int64_t)length);
}

// ---- seq()

enum { FROM, TO, BY, LENGTH_OUT, ALONG_WITH };
enum { SEQ, SEQ_INT };

typedef struct Term {
    bool given, integral;
    double value;
} Term;

static Term term_of(const Call *call, int index) {
    static const char *const names[] = {"from", "to", "by"};
    Value v = call->args[index];
    if (is_missing(v)) return (Term){false, false, 1};
    if (length_of(v) != 1) raise_error(call->rt, "'%s' must be of length 1", names[index]);
    double value = as_real(call->rt, v);
    if (index != BY && !isfinite(value)) raise_error(call->rt, "'%s' must be a finite number", names[index]);
    return (Term){true, is_integral(v), value};
}

static Value term_value(Term term) {
    return term.integral ? integer_value((int32_t)term.value) : real_value(term.value);
}

// Rounding may carry the last step a little past the end, or leave it short.
static Value ending_at(Runtime *rt, Value sequence, double from, double step, double last) {
    int64_t length = length_of(sequence);
    if (type_of(sequence) == T_REAL && from + (double)(length - 1) * step != last)
        reals_mut(rt, sequence)[length - 1] = last;
    return sequence;
}

static Value seq_by(Runtime *rt, Term from, Term to, Term by) {
    double span = to.value - from.value, steps = span / by.value;
    if (span == 0 && to.value == 0) return term_value(to);
    if (span == 0 && by.value == 0) return term_value(from);
    if (!isfinite(steps)) raise_error(rt, "invalid '(to - from)/by'");
    if (steps < 0) raise_error(rt, "wrong sign in 'by' argument");
    if (steps > INT32_MAX) raise_error(rt, "'by' argument is much too small");
    if (fabs(span) / fmax(fabs(to.value), fabs(from.value)) < 100 * DBL_EPSILON) return term_value(from);
    if (from.integral && to.integral && by.integral)
        return stepped(rt, T_INTEGER, from.value, by.value, (int64_t)steps + 1);
    int64_t count = (int64_t)(steps + 1e-10);
    double last = from.value + (double)count * by.value;
    last = by.value > 0 ? fmin(last, to.value) : fmax(last, to.value);
    return ending_at(rt, stepped(rt, T_REAL, from.value, by.value, count + 1), from.value, by.value, last);
}

// `prefers_integer` is seq.int()'s way: whole numbers give integers, whatever their type.
static Value seq_between(Runtime *rt, Term from, Term to, Term length, bool prefers_integer) {
    int64_t count = (int64_t)length.value;
    double step = count > 1 ? (to.value - from.value) / (length.value - 1) : 0;
    bool integral = from.integral && (count <= 2 ? to.integral : step == 0 || (to.integral && length.integral));
    bool whole = (integral || prefers_integer) && fits_integer(from.value) && step == trunc(step) &&
                 (count == 1 || fits_integer(to.value));
    Value sequence = stepped(rt, whole ? T_INTEGER : T_REAL, from.value, step, count);
    return count > 1 ? ending_at(rt, sequence, from.value, step, to.value) : sequence;
}

static Value seq_from_one_end(Runtime *rt, Term from, Term to, Term by, Term length, bool prefers_integer) {
    Term end = to.given ? to : from;
    int64_t count = (int64_t)length.value;
    double reach = (length.value - 1) * by.value, first = to.given ? to.value - reach : from.value;
    bool integral = end.integral && (by.given ? by.integral : length.integral);
    if ((integral || prefers_integer) && fits_integer(first) && fits_integer(first + reach) &&
        by.value == trunc(by.value))
        return stepped(rt, T_INTEGER, first, by.value, count);
    if (!by.given)
        return seq_between(rt, (Term){true, false, first}, (Term){true, false, to.given ? to.value : first + reach},
                           length, false);
    if (!to.given) return stepped(rt, T_REAL, first, by.value, count);
    Value result = vector_new(rt, T_REAL, count);
    double *cells = reals_mut(rt, result);
    for (int64_t i = 0; i < count; i++) cells[i] = to.value - (double)(count - 1 - i) * by.value;
    return result;
}

static Term length_term(const Call *call) {
    Runtime *rt = call->rt;
    Value given = call->args[LENGTH_OUT];
    if (!is_missing(call->args[ALONG_WITH]))
        return (Term){true, true, (double)dispatched_length(rt, call->args[ALONG_WITH])};
    if (is_null(given)) return (Term){0};
    if (length_of(given) == 0) raise_error(rt, "argument 'length.out' must be of length 1");
    if (length_of(given) > 1) raise_warning(rt, "first element used of 'length.out' argument");
    double length = ceil(as_real(rt, given));
    if (!(length >= 0) || isinf(length)) raise_error(rt, "'length.out' must be a non-negative number");
    require_possible_length(rt, length);
    return (Term){true, is_integral(given), length};
}

static Value seq(Call *call) {
    Runtime *rt = call->rt;
    const Value *args = call->args;
    Term length = length_term(call);
    bool alone = is_missing(args[TO]) && is_missing(args[BY]), prefers_integer = call->row->variant == SEQ_INT;
    if (alone && !length.given && !is_missing(args[FROM])) {
        if (length_of(args[FROM]) != 1 || !is_type_in(args[FROM], T_INTEGER, T_REAL))
            return counting(rt, dispatched_length(rt, args[FROM]));
        return colon_range(rt, 1, term_of(call, FROM).value);
    }
    Term from = term_of(call, FROM), to = term_of(call, TO), by = term_of(call, BY);
    if (!length.given) return by.given ? seq_by(rt, from, to, by) : colon_range(rt, from.value, to.value);
    if (length.value == 0 || (alone && !from.given)) return counting(rt, (int64_t)length.value);
    if (from.given && to.given && by.given) raise_error(rt, "too many arguments");
    if (from.given && to.given) return seq_between(rt, from, to, length, prefers_integer);
    return seq_from_one_end(rt, from, to, by, length, prefers_integer);
}

// ---- rep()

typedef struct Repetition {
    int64_t each, length;
    const int64_t *times; // NULL, or one for each cell of x
} Repetition;

static int64_t checked_times(Runtime *rt, double times) {
    if (!(times > -1 && times < LONGEST_VECTOR)) raise_error(rt, "invalid 'times' argument");
    return (int64_t)times;
}

static Repetition repetition_by_times(Runtime *rt, int64_t count, int64_t each, Value times) {
    int64_t period = cell_count(rt, count, each);
    if (!is_vector(times)) raise_error(rt, "invalid 'times' argument");
    if (length_of(times) == 1) return (Repetition){each, cell_count(rt, period, checked_times(rt, as_real(rt, times)))};
    if (length_of(times) != period) raise_error(rt, "invalid 'times' argument");
    if (each == 1 && is_integral(times) && count <= INT32_MAX) {
        const int32_t *whole = integers(rt, times);
        int64_t *counts = SCRATCH(rt, int64_t, count), total = 0, signs = 0;
        FOLD_CELLS(rt, i, count,
                   reduction(+ : total) reduction(| : signs), counts[i] = whole[i], total += counts[i],
                                                  signs |= counts[i]);
        if (signs >= 0) return (Repetition){1, cell_count(rt, total, 1), counts};
    }
    const double *given = reals(rt, times);
    int64_t *totals = scratch_zeros(rt, count, sizeof(int64_t)), length = 0;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = 0; j < each; j++) totals[i] = cell_count(rt, totals[i] + checked_times(rt, *given++), 1);
        length = cell_count(rt, length + totals[i], 1);
    }
    return (Repetition){1, length, totals};
}

static Value repeat_as(Runtime *rt, Value x, Repetition how) {
    return how.times ? repeat_cells(rt, x, 1, how.times, how.length) : repeated(rt, x, how.each, how.length);
}

// A count that is NA, or left out, gives the fallback.
static int64_t optional_count(const Call *call, int index, const char *name, int64_t fallback) {
    if (is_missing(call->args[index])) return fallback;
    double count = as_real(call->rt, call->args[index]);
    if (isfinite(count) && !(count > -1 && count < LONGEST_VECTOR)) raise_invalid_argument(call, index);
    if (length_of(call->args[index]) != 1) raise_warning(call->rt, "first element used of '%s' argument", name);
    return isfinite(count) ? (int64_t)count : fallback;
}

static Value with_levels(Runtime *rt, Value result, Value x) {
    keep_factor(rt, result, x);
    return unbox_if_scalar(result);
}

static Value rep(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    int64_t length = optional_count(call, 2, "length.out", -1), each = optional_count(call, 3, "each", 1);
    if (is_null(x) && length > 0) raise_warning(rt, "'x' is NULL so the result will be NULL");
    if (length_of(x) == 0 && (length <= 0 || is_null(x))) return x;
    if (!is_vector(x)) raise_error(rt, "attempt to replicate an object of type '%s'", type_name(type_of(x)));
    if (length_of(x) == 0) return CALL_BASE(rt, "length<-", x, count_value(length));
    if (length > 0 && each == 0) raise_invalid_argument(call, 3);
    Repetition how =
        length < 0 ? repetition_by_times(rt, length_of(x), each, call->args[1]) : (Repetition){each, length};
    Value result = repeat_as(rt, x, how), names = names_of(rt, x);
    if (!is_null(names)) set_names(rt, result, repeat_as(rt, names, how));
    return with_levels(rt, result, x);
}

static Value rep_int(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (is_null(x)) return NIL;
    if (!is_vector(x)) raise_error(rt, "attempt to replicate an object of type '%s'", type_name(type_of(x)));
    return with_levels(rt, repeat_as(rt, x, repetition_by_times(rt, length_of(x), 1, call->args[1])), x);
}

static Value rep_len(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    double length = length_of(call->args[1]) == 1 ? as_real(rt, call->args[1]) : NAN;
    if (!is_vector(x) && !is_null(x)) raise_error(rt, "attempt to replicate non-vector");
    if (!(length > -1 && length < LONGEST_VECTOR)) raise_error(rt, "invalid 'length.out' value");
    if (is_null(x) && length >= 1) raise_error(rt, "cannot replicate NULL to a non-zero length");
    if (has_class(x) && !is_factor(rt, x) && !is_unbound(find_method(rt, "rep", x)))
        return CALL_BASE(rt, ".recycledObject", x, call->args[1]);
    return is_null(x) ? NIL : with_levels(rt, repeated(rt, x, 1, (int64_t)length), x);
}

#define SEQ_FORMALS "from = .optional, to = .optional, by = .optional, length.out = NULL, along.with = .optional"

BUILTINS(sequence) = {
    {":", "from, to", colon, 0, "The numbers from one to the other, in steps of 1 or -1.", "1:3; 2.5:0",
     .tiny = tiny_colon},
    {"seq", SEQ_FORMALS, seq, GENERIC, "A regular sequence, given its ends, its step or its length.",
     "seq(0, 1, by = 0.25); seq(2, 10, length.out = 3)", SEQ},
    {"seq.int", SEQ_FORMALS, seq, 0, "As seq(), and integers where a length is given and all are whole.",
     "seq.int(1, 9, 2)", SEQ_INT},
    {"seq_len", "length.out", seq_len, 0, "1, 2, ..., n, and nothing where n is 0.", "seq_len(3); seq_len(0)"},
    {"seq_along", "along.with", seq_along, 0, "The positions of a vector's elements.", "seq_along(c(5, 6))"},
    {"rep", "x, times = 1, length.out = .optional, each = .optional", rep, GENERIC,
     "Repeats a vector as a whole, or element by element.", "rep(1:2, 2); rep(1:2, each = 2); rep(1:2, c(3, 1))"},
    {"rep.int", "x, times", rep_int, 0, "As rep(x, times), without names.", "rep.int(1:2, 2)"},
    {"rep_len", "x, length.out", rep_len, 0, "Recycles a vector to a length, without names.", "rep_len(1:2, 5)"},
    {0},
};
