// A libFuzzer target: any text parses or is refused, and what parses deparses to code that parses.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "grammar/deparse.h"
#include "grammar/parse.h"
#include "runtime/scope.h"

typedef struct Input {
    const char *text;
    size_t length;
} Input;

static void ignore_warning(Runtime *rt, const char *message) { (void)rt, (void)message; }

// With no VM, the one error that may be raised is that the C stack is running out.
static void give_up(Runtime *rt, const char *message) {
    (void)message;
    unwind(rt, OUTCOME_ERROR);
}

static Text code_of(Runtime *rt, Value expression) {
    Value lines = deparse_lines(rt, expression, 60);
    Text code = text_new(rt);
    for (int64_t i = 0; i < length_of(lines); i++) text_printf(&code, "%s\n", string_at(lines, i));
    return code;
}

static void check_round_trip(Runtime *rt, Value expression) {
    Text code = code_of(rt, expression);
    Parsed again = parse_source(rt, source_new(rt, "deparsed", code.chars, code.length));
    if (!again.error && length_of(again.expressions) == 1) return;
    // Deparsing may add parentheses, and so depth.
    if (again.error && strstr(again.error, "levels deep")) return;
    fprintf(stderr, "%s does not parse: %s\n", code.chars, again.error ? again.error : "it is not one expression");
    abort();
}

static void parse_input(Runtime *rt, void *context) {
    const Input *input = context;
    Parsed parsed = parse_source(rt, source_new(rt, "input", input->text, input->length));
    Text excerpt = text_new(rt);
    if (parsed.error) add_source_excerpt(&excerpt, parsed.position);
    for (int64_t i = 0; i < length_of(parsed.expressions); i++) check_round_trip(rt, list_at(parsed.expressions, i));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Runtime *rt = runtime_open(&(Options){.threads = 1, .memory = 1 << 30});
    if (!rt) abort();
    rt->hooks.signal_warning = ignore_warning;
    rt->hooks.signal_error = give_up;
    protect(rt, parse_input, &(Input){(const char *)data, size});
    runtime_close(rt);
    return 0;
}
