// The program: it runs a script, checks one, or opens the prompt.
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/repl.h"
#include "cli/script.h"
#include "cli/terminal.h"

int main(int argc, char **argv) {
    Command command = read_command(argc, argv);
    if (!command.script && !command.code) {
        command.options.interactive |= isatty(STDIN_FILENO) && !command.check;
        if (!command.options.interactive) command.script = "-";
    }
    if (command.script) command.code = read_script(command.script);

    sam_state *sam = sam_open(&command.options);
    if (!sam) errx(EXIT_FAILURE, "there is not enough memory to start");
    forward_interrupts(sam);
    int status = command.options.interactive ? run_repl(sam) : run_script(sam, &command);
    forward_interrupts(NULL);
    sam_close(sam);
    free(command.code);
    if (fflush(stdout) != 0 || ferror(stdout)) errx(EXIT_FAILURE, "the output could not be written");
    return status;
}
