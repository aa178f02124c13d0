// Checking the arguments that describe a text file.
#include "library/files/arguments.h"

#include "formats/text/records.h"

const char *optional_string(const Call *call, int index) {
    return is_null(call->args[index]) ? NULL : string_argument(call, index);
}

char character_argument(const Call *call, int index) {
    const char *text = optional_string(call, index);
    if (text && text[0] && (text[1] || text[0] == '\r')) raise_invalid_argument(call, index);
    return text ? text[0] : '\0';
}

const char *quotes_argument(const Call *call, int index) {
    const char *quotes = is_null(call->args[index]) ? "" : string_argument(call, index);
    if (strlen(quotes) > 3 || strpbrk(quotes, " \t\r\n")) raise_invalid_argument(call, index);
    return quotes;
}

const char *encoding_argument(const Call *call, int index) {
    static const char *const OURS[] = {"", "unknown", "native.enc", "UTF-8", "UTF8", "UTF-8-BOM"};
    const char *name = optional_string(call, index);
    for (size_t i = 0; name && i < COUNT_OF(OURS); i++)
        if (strcasecmp(name, OURS[i]) == 0) return NULL;
    return name;
}

Syntax syntax_arguments(const Call *call, int sep, int quote, int comment, int blank_lines_skip) {
    Syntax syntax = {character_argument(call, sep), "", character_argument(call, comment),
                     !flag_argument(call, blank_lines_skip)};
    stpcpy(syntax.quotes, quotes_argument(call, quote));
    // Each line is then one field, whose end must not be taken for a separator.
    if (syntax.sep == '\n') syntax.sep = PACKED_NA[0];
    return syntax;
}

Strings strings_of(Runtime *rt, Value v) { return is_null(v) ? (Strings){0} : (Strings){strings(rt, v), length_of(v)}; }
