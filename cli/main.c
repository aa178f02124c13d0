// The program: it runs a script, checks one, or opens the prompt.
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/repl.h"
#include "cli/script.h"
#include "cli/terminal.h"

static int run(sam_state *sam, Command *command) {
    if (command->script) command->code = read_script(command->script);
    forward_interrupts(sam, !command->options.interactive);
    int status = command->options.interactive ? run_repl(sam) : run_script(sam, command);
    forward_interrupts(NULL, false);
    return status;
}

int main(int argc, char **argv) {
    Command command = read_command(argc, argv);
    if (!command.script && !command.code) {
        command.options.interactive |= isatty(STDIN_FILENO) && !command.check;
        if (!command.options.interactive) command.script = "-";
    }

    signal(SIGXFSZ, SIG_IGN); // a file that passes `ulimit -f` is then an ordinary error
    sam_state *sam = sam_open(&command.options);
    if (!sam) errx(EXIT_FAILURE, "there is not enough memory to start");
    bool has_served = false;
    if (sam_join_cluster(sam, &command.options, NULL, &has_served))
        errx(EXIT_FAILURE, "%s", sam_last_error(sam)->message);
    int status = has_served ? EXIT_SUCCESS : run(sam, &command);
    if (sam_close(sam) && status == EXIT_SUCCESS) status = EXIT_FAILURE;
    free(command.code);
    if (fflush(stdout) != 0 || ferror(stdout)) errx(EXIT_FAILURE, "the output could not be written");
    return status;
}
