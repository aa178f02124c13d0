// The conversions of formatC(), whose arguments are settled in format.sam.
#include <string.h>

#include "library/text/printing/conversion.h"
#include "library/text/strings.h"

enum { SMALLEST_PLAIN_EXPONENT = -4 };

// "fg": the precision counts significant digits, but the notation is always fixed.
static void add_significant(Text *text, Conversion conversion, double x) {
    if (x == 0) {
        text_add_char(text, '0');
        return;
    }
    int digits = conversion.precision > 0 ? conversion.precision : 1;
    int exponent = (int)floor(log10(fabs(x)) + 1e-12);
    double leading = nearbyint(fabs(x) / pow(10, exponent) * pow(10, digits - 1)) / pow(10, digits - 1);
    if (exponent > 0 && leading >= 10) x = copysign(leading * pow(10, exponent++), x);
    if (exponent == SMALLEST_PLAIN_EXPONENT && fabs(x) < 1e-4) exponent--;
    bool tiny = exponent < SMALLEST_PLAIN_EXPONENT;
    conversion.letter = tiny || exponent >= digits ? 'f' : 'g';
    if (conversion.letter == 'f') conversion.precision = tiny ? digits - 1 - exponent : 0;
    add_converted_real(text, &conversion, x);
    while (tiny && !conversion.alternate && text->chars[text->length - 1] == '0') text_truncate(text, text->length - 1);
}

static Conversion conversion_for(const Call *call) {
    int32_t width = integer_argument(call, 1);
    Conversion conversion = {.left = width < 0, .width = width < 0 ? -width : width};
    conversion.precision = integer_argument(call, 2);
    conversion.letter = *string_argument(call, 3);
    if (conversion.width > FIELD_LIMIT) raise_invalid_argument(call, 1);
    if (conversion.precision > FIELD_LIMIT) raise_invalid_argument(call, 2);
    if (!conversion.letter || !strchr("dfeEgG", conversion.letter)) raise_invalid_argument(call, 3);
    for (const char *flag = string_argument(call, 4); *flag; flag++)
        if (!conversion_flag(&conversion, *flag))
            raise_error(call->rt, "'flag' should contain only characters [ 0#+-]");
    return conversion;
}

static Value convert_numbers(Call *call) {
    Runtime *rt = call->rt;
    Conversion conversion = conversion_for(call);
    bool significant = strcmp(string_argument(call, 3), "fg") == 0;
    const double *cells = reals(rt, call->args[0]);
    Value result = vector_new(rt, T_STRING, length_of(call->args[0]));
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(result); i++) {
        if (conversion.letter == 'd')
            add_converted_integer(&text, &conversion, real_to_int(cells[i]));
        else if (significant && isfinite(cells[i]))
            add_significant(&text, conversion, cells[i]);
        else
            add_converted_real(&text, &conversion, cells[i]);
        take_text(result, i, &text);
    }
    return result;
}

BUILTINS(format_c) = {
    {".convertNumbers", "x, width, digits, format, flag", convert_numbers},
    {0},
};
