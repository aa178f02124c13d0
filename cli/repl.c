// The prompt: it gathers lines until they make whole expressions, and runs them.
#include "cli/repl.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "cli/editor.h"
#include "cli/terminal.h"

typedef struct Repl {
    sam_state *sam;
    Editor *editor;
    int width; // of the terminal, as last given to options()
} Repl;

// The next whole input, which the caller frees. It is "" where Ctrl-C dropped it, and NULL at the end of input.
static char *read_input(const Repl *repl) {
    char *input = NULL;
    do {
        const char *line = editor_read(repl->editor, input ? "+ " : "> ");
        if (!line) {
            bool dropped = take_interrupt() || input;
            putchar('\n');
            free(input);
            return dropped ? strdup("") : NULL;
        }
        char *longer = NULL;
        if (asprintf(&longer, "%s%s", input ? input : "", line) < 0) err(EXIT_FAILURE, NULL);
        free(input);
        input = longer;
    } while (sam_is_unfinished(repl->sam, input));
    return input;
}

// Only a change of size sets the option, so a width that the user chose stays.
static void follow_terminal_width(Repl *repl) {
    enum { NARROWEST = 20 };
    int width = terminal_width();
    if (width == repl->width || width < NARROWEST) return;
    repl->width = width;
    char code[64];
    snprintf(code, sizeof code, "base::options(width = %d)", width);
    sam_eval(repl->sam, code, NULL);
}

int run_repl(sam_state *sam) {
    Repl repl = {sam, editor_open(sam)};
    printf("samsara %s. Type ?name or help() for help, and q() to quit.\n", sam_version());
    sam_status status = SAM_OK;
    for (char *input; status != SAM_QUIT && (input = read_input(&repl));) {
        follow_terminal_width(&repl);
        status = sam_run(sam, "<prompt>", input);
        free(input);
        if (take_interrupt()) putchar('\n');
        if (status == SAM_ERROR || status == SAM_INTERRUPTED) report_error(sam);
    }
    editor_close(repl.editor);
    return status == SAM_QUIT ? sam_last_error(sam)->exit_status : EXIT_SUCCESS;
}
