// Converting text to UTF-8 or ASCII, with the C library's iconv.
#include <errno.h>
#include <iconv.h>
#include <locale.h>
#include <string.h>

#include "frontend/builtin.h"

// Transliteration follows the thread's locale, and the C locale has none.
typedef struct Converter {
    iconv_t state;
    locale_t locale;
} Converter;

static void close_converter(void *pointer) {
    Converter *converter = pointer;
    iconv_close(converter->state);
    if (converter->locale) freelocale(converter->locale);
}

// Converts as much as fits in a buffer. Returns false at a byte that it cannot convert.
static bool convert_part(const Converter *converter, char **in, size_t *left, Text *text) {
    char buffer[1024], *out = buffer;
    size_t room = sizeof buffer;
    locale_t before = uselocale(converter->locale);
    bool is_stuck = iconv(converter->state, in, left, &out, &room) == (size_t)-1 && errno != E2BIG;
    uselocale(before);
    text_add_span(text, buffer, (size_t)(out - buffer));
    return !is_stuck;
}

// Each byte that cannot be converted becomes `substitute`. Without one, the result is NA.
static const char *converted_text(const Converter *converter, const char *given, const char *substitute, Text *text) {
    char *in = (char *)given;
    text_truncate(text, 0);
    iconv(converter->state, NULL, NULL, NULL, NULL);
    for (size_t left = strlen(given); left > 0;) {
        if (convert_part(converter, &in, &left, text) || left == 0) continue;
        if (!substitute) return NULL;
        if (strcmp(substitute, "byte") == 0)
            text_printf(text, "<%02x>", (unsigned char)*in);
        else
            text_add(text, substitute);
        in++;
        left--;
    }
    return text->chars;
}

static Value convert(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    const char *from = string_argument(call, 1), *to = string_argument(call, 2);
    const char *substitute = as_string(rt, call->args[3]);
    if (!is_string(x)) raise_invalid_argument(call, 0);
    Converter *converter = SCRATCH(rt, Converter, 1);
    converter->state = iconv_open(to, from);
    if ((intptr_t)converter->state == -1) raise_error(rt, "unsupported conversion from '%s' to '%s'", from, to);
    converter->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    external_new(rt, converter, close_converter);
    Value result = vector_new(rt, T_STRING, length_of(x));
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(x); i++)
        string_set(rt, result, i,
                   string_at(x, i) ? converted_text(converter, string_at(x, i), substitute, &text) : NULL);
    return result;
}

BUILTINS(encodings) = {
    {".convertText", "x, from, to, sub", convert},
    {0},
};
