// Reading and running a whole script.
#include "cli/script.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "cli/terminal.h"

char *read_script(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    if (!file) err(EXIT_FAILURE, "cannot open '%s'", path);
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', file);
    if (length < 0 && !feof(file)) err(EXIT_FAILURE, "cannot read '%s'", path);
    if (length > 0 && !text[length - 1]) errx(EXIT_FAILURE, "'%s' is not a script: it holds a NUL byte", path);
    if (length < 0) *text = '\0';
    if (file != stdin) fclose(file);
    return text;
}

static int exit_status(const sam_state *sam, sam_status status) {
    if (status == SAM_OK) return EXIT_SUCCESS;
    if (status == SAM_QUIT) return sam_last_error(sam)->exit_status;
    report_error(sam);
    return status == SAM_INTERRUPTED ? EXIT_INTERRUPTED : EXIT_FAILURE;
}

static int check_script(sam_state *sam, const char *name, const char *script) {
    sam_value *findings = NULL;
    sam_status status = sam_check(sam, name, script, &findings);
    for (int64_t i = 0; status == SAM_OK && i < sam_length(findings); i++) {
        const char *finding = NULL;
        status = sam_read_string(sam, findings, i, &finding);
        if (status == SAM_OK) puts(finding);
    }
    return status == SAM_OK && sam_length(findings) > 0 ? EXIT_FAILURE : exit_status(sam, status);
}

static const char *script_name(const Command *command) {
    if (!command->script) return "<command line>";
    return strcmp(command->script, "-") == 0 ? "<stdin>" : command->script;
}

int run_script(sam_state *sam, const Command *command) {
    if (command->check) return check_script(sam, script_name(command), command->code);
    return exit_status(sam, sam_run(sam, script_name(command), command->code));
}
