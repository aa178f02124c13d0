// Converting cells from one type to another.
#include "runtime/coerce.h"

#include <complex.h>
#include <string.h>

#include "runtime/attributes.h"
#include "runtime/loops.h"
#include "runtime/scope.h"
#include "runtime/text/numbers.h"

// What a conversion lost, for one warning at its end.
typedef struct Losses {
    bool not_number, out_of_range, imaginary;
} Losses;

static int32_t text_to_logical(const char *text) {
    static const char *const spellings[] = {"FALSE", "TRUE", "F", "T", "false", "true", "False", "True"};
    for (int i = 0; text && i < 8; i++)
        if (!strcmp(text, spellings[i])) return i % 2;
    return NA_INT;
}

static double text_to_real(const char *text, Losses *losses) {
    double x;
    if (!text) return NA_REAL;
    if (real_from_text(text, strlen(text), &x)) return x;
    losses->not_number |= text[strspn(text, " \t\r\n")] != '\0';
    return NA_REAL;
}

static Complex text_to_complex(const char *text, Losses *losses) {
    size_t length = text ? strlen(text) : 0;
    double re = 0, im;
    for (size_t sign = 0; length > 0 && text[length - 1] == 'i' && sign < length; sign++) {
        if (sign > 0 && ((text[sign] != '+' && text[sign] != '-') || !real_from_text(text, sign, &re))) continue;
        if (real_from_text(text + sign, length - 1 - sign, &im)) return CMPLX(re, im);
    }
    re = text_to_real(text, losses);
    return CMPLX(re, real_is_na(re) ? re : 0);
}

static double cell_to_real(Type type, const void *cells, int64_t i, Losses *losses) {
    if (type <= T_INTEGER) return int_to_real(((const int32_t *)cells)[i]);
    if (type == T_REAL) return ((const double *)cells)[i];
    if (type == T_STRING) return text_to_real(((const char *const *)cells)[i], losses);
    Complex z = ((const Complex *)cells)[i];
    if (isnan(cimag(z))) return NA_REAL;
    losses->imaginary |= cimag(z) != 0;
    return creal(z);
}

static int32_t cell_to_logical(Type type, const void *cells, int64_t i) {
    if (type == T_STRING) return text_to_logical(((const char *const *)cells)[i]);
    double x = type == T_COMPLEX ? cabs(((const Complex *)cells)[i]) : cell_to_real(type, cells, i, NULL);
    return isnan(x) ? NA_INT : x != 0;
}

static int32_t cell_to_integer(Type type, const void *cells, int64_t i, Losses *losses) {
    double x = cell_to_real(type, cells, i, losses);
    losses->out_of_range |= !isnan(x) && real_to_int(x) == NA_INT;
    return real_to_int(x);
}

static Complex cell_to_complex(Type type, const void *cells, int64_t i, Losses *losses) {
    if (type == T_STRING) return text_to_complex(((const char *const *)cells)[i], losses);
    double x = cell_to_real(type, cells, i, losses);
    return CMPLX(x, real_is_na(x) && type != T_REAL ? x : 0);
}

// The digits go straight to their place, since to read back what was just written byte by byte would stall.
static void set_integer_text(Runtime *rt, Value strings, int64_t i, int32_t x) {
    uint32_t rest = x < 0 ? -(uint32_t)x : (uint32_t)x;
    size_t length = 1 + (x < 0);
    for (uint64_t power = 10; power <= rest; power *= 10) length++;
    char *text = string_room(rt, strings, i, length);
    for (char *digit = text + length; digit > text; rest /= 10) *--digit = (char)('0' + rest % 10);
    if (x < 0) *text = '-';
}

static const char *cell_to_text(const Runtime *rt, Type type, const void *cells, int64_t i,
                                char text[2 * NUMBER_TEXT_SIZE]) {
    if (type <= T_INTEGER) {
        int32_t x = ((const int32_t *)cells)[i];
        return x == NA_INT ? NULL : x ? "TRUE" : "FALSE";
    }
    if (type == T_REAL) {
        if (real_is_na(((const double *)cells)[i])) return NULL;
        real_to_text(((const double *)cells)[i], 15, rt->scipen, text);
        return text;
    }
    Complex z = ((const Complex *)cells)[i];
    if (complex_is_na(z)) return NULL;
    complex_to_text(z, 15, rt->scipen, text);
    return text;
}

// Returns whether any became NA.
FOR_EACH_INSTRUCTION_SET static bool reals_to_integers(Runtime *rt, int32_t *out, const double *x, int64_t count) {
    int32_t has_na = 0;
    FOLD_CELLS(rt, i, count, reduction(| : has_na), {
                   out[i] = (int32_t)(__builtin_isless(fabs(x[i]), 0x1p31) ? x[i] : NA_INT);
                   has_na |= out[i] == NA_INT;
               });
    return has_na;
}

FOR_EACH_INSTRUCTION_SET static void integers_to_reals(Runtime *rt, double *out, const int32_t *x, int64_t count) {
    int32_t has_na = 0;
    FOLD_CELLS(rt, i, count, reduction(| : has_na), out[i] = x[i], has_na |= x[i] == NA_INT);
    for (int64_t i = 0; has_na && i < count; i++) out[i] = int_to_real(x[i]);
}

FOR_EACH_INSTRUCTION_SET static void reals_to_logicals(Runtime *rt, int32_t *out, const double *x, int64_t count) {
    EACH_CELL(rt, i, count, out[i] = x[i] != x[i] ? NA_INT : x[i] != 0);
}

// The common conversions. Returns false for any other.
static bool convert_numbers(Runtime *rt, Type to, void *out, Type from, const void *cells, int64_t count,
                            Losses *losses) {
    const double *x = cells;
    if (from <= T_INTEGER && to == T_REAL) {
        integers_to_reals(rt, out, cells, count);
    } else if (from != T_REAL || to > T_COMPLEX) {
        return false;
    } else if (to == T_COMPLEX) {
        EACH_CELL(rt, i, count, ((double *)out)[2 * i] = x[i], ((double *)out)[2 * i + 1] = 0);
    } else if (to == T_LOGICAL) {
        reals_to_logicals(rt, out, x, count);
    } else if (reals_to_integers(rt, out, x, count)) {
        for (int64_t i = 0; i < count; i++) losses->out_of_range |= ((int32_t *)out)[i] == NA_INT && !isnan(x[i]);
    }
    return true;
}

static void convert_cells(Runtime *rt, Value to, int64_t start, Value from, Losses *losses) {
    Type type = type_of(from);
    int64_t count = length_of(from);
    if (type == type_of(to) || (type == T_LOGICAL && type_of(to) == T_INTEGER)) {
        copy_cells(rt, to, start, from, 0, count);
        return;
    }
    const void *cells = vector_cells(rt, from);
    void *out = (char *)as_vector(to)->data + (size_t)start * type_cell_size(type_of(to));
    if (convert_numbers(rt, type_of(to), out, type, cells, count, losses)) return;
    char text[2 * NUMBER_TEXT_SIZE];
    switch (type_of(to)) {
    case T_LOGICAL:
        for (int64_t i = 0; i < count; i++) ((int32_t *)out)[i] = cell_to_logical(type, cells, i);
        break;
    case T_INTEGER:
        for (int64_t i = 0; i < count; i++) ((int32_t *)out)[i] = cell_to_integer(type, cells, i, losses);
        break;
    case T_REAL:
        for (int64_t i = 0; i < count; i++) ((double *)out)[i] = cell_to_real(type, cells, i, losses);
        break;
    case T_COMPLEX:
        for (int64_t i = 0; i < count; i++) ((Complex *)out)[i] = cell_to_complex(type, cells, i, losses);
        break;
    default:
        for (int64_t i = 0; i < count; i++) {
            if (type == T_INTEGER && ((const int32_t *)cells)[i] != NA_INT)
                set_integer_text(rt, to, start + i, ((const int32_t *)cells)[i]);
            else
                string_set(rt, to, start + i, cell_to_text(rt, type, cells, i, text));
        }
    }
}

static void convert_items(Runtime *rt, Value to, Value list, Losses *losses) {
    Type type = type_of(to);
    for (int64_t i = 0; i < length_of(list); i++) {
        Scope scope = scope_open(rt);
        Value item = list_at(list, i);
        bool is_single = is_atomic(item) && length_of(item) == 1;
        if (type == T_STRING && !(is_single && is_string(item))) {
            string_set(rt, to, i, type_of(item) == T_SYMBOL ? symbol_name(item) : rt->hooks.deparse(rt, item));
        } else if (is_single) {
            convert_cells(rt, to, i, item, losses);
        } else if (is_vector(item) && length_of(item) <= 1) {
            fill_na(rt, to, i, 1);
        } else {
            raise_error(rt, "'%s' object cannot be coerced to type '%s'", type_name(type_of(list)), type_name(type));
        }
        scope_close(rt, scope);
    }
}

static void warn_of(Runtime *rt, Losses losses) {
    if (losses.not_number) raise_warning(rt, "NAs introduced by coercion");
    if (losses.out_of_range) raise_warning(rt, "NAs introduced by coercion to integer range");
    if (losses.imaginary) raise_warning(rt, "imaginary parts discarded in coercion");
}

Value coerce(Runtime *rt, Value v, Type type) {
    if (type_of(v) == type) return v;
    if (type_of(v) == T_SYMBOL && type == T_STRING) return string_value(rt, symbol_name(v));
    bool has_cells = is_null(v) || is_atomic(v) || is_list_like(v);
    if (!has_cells && type < T_LIST)
        raise_error(rt, "cannot coerce type '%s' to vector of type '%s'", type_name(type_of(v)), type_name(type));
    Value result = vector_new(rt, type, length_of(v));
    Losses losses = {0};
    if (type >= T_LIST) {
        for (int64_t i = 0; i < length_of(v); i++) list_set(rt, result, i, element_at(rt, v, i));
    } else if (is_list_like(v)) {
        convert_items(rt, result, v, &losses);
    } else if (!is_null(v)) {
        convert_cells(rt, result, 0, v, &losses);
    }
    if (has_cells && has_attributes(v)) copy_attributes(rt, result, v);
    warn_of(rt, losses);
    return result;
}

static const void *first_cell(Runtime *rt, Value v, Type type) {
    return cells_as(rt, length_of(v) > 0 && is_atomic(v) ? element_at(rt, v, 0) : logical_value(NA_INT), type);
}

double as_real(Runtime *rt, Value v) {
    if (is_unboxed(v)) return unboxed_number(v);
    return *(const double *)first_cell(rt, v, T_REAL);
}

int32_t as_integer(Runtime *rt, Value v) {
    if (is_unboxed_real(v) && fabs(unboxed_real(v)) < INT32_MAX) return (int32_t)unboxed_real(v);
    return is_unboxed(v) && !is_unboxed_real(v) ? unboxed_int(v) : *(const int32_t *)first_cell(rt, v, T_INTEGER);
}

int32_t as_logical(Runtime *rt, Value v) {
    return is_unboxed_logical(v) ? unboxed_int(v) : *(const int32_t *)first_cell(rt, v, T_LOGICAL);
}

const char *as_string(Runtime *rt, Value v) {
    if (type_of(v) == T_SYMBOL) return symbol_name(v);
    if (is_string(v) && length_of(v) > 0) return string_at(v, 0);
    return *(const char *const *)first_cell(rt, v, T_STRING);
}
