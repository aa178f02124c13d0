// The program: it runs a script, checks one, or opens the prompt.
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/repl.h"
#include "cli/terminal.h"

static char *read_script(const char *path) {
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

static int run_command(sam_state *sam, const Command *command) {
    if (command->options.interactive) return run_repl(sam);
    const char *name = !command->script                    ? "<command line>"
                       : strcmp(command->script, "-") == 0 ? "<stdin>"
                                                           : command->script;
    if (command->check) return check_script(sam, name, command->code);
    return exit_status(sam, sam_run(sam, name, command->code));
}

int main(int argc, char **argv) {
    Command command = read_command(argc, argv);
    if (!command.script && !command.code) {
        command.options.interactive = isatty(STDIN_FILENO) && !command.check;
        if (!command.options.interactive) command.script = "-";
    }
    if (command.script) command.code = read_script(command.script);

    sam_state *sam = sam_open(&command.options);
    if (!sam) errx(EXIT_FAILURE, "there is not enough memory to start");
    forward_interrupts(sam);
    int status = run_command(sam, &command);
    forward_interrupts(NULL);
    sam_close(sam);
    free(command.code);
    if (fflush(stdout) != 0 || ferror(stdout)) errx(EXIT_FAILURE, "the output could not be written");
    return status;
}
