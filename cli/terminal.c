// Ctrl-C, the terminal's width and error reports.
#include "cli/terminal.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

// A signal handler takes no context, so these two have to be global.
static sam_state *_Atomic listener;
static atomic_bool pressed;

static void on_interrupt(int number) {
    (void)number;
    sam_state *sam = listener;
    pressed = true;
    if (sam) sam_interrupt(sam);
}

void forward_interrupts(sam_state *sam, bool once) {
    listener = sam;
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = sam ? on_interrupt : SIG_DFL, .sa_flags = once ? SA_RESETHAND : 0},
              NULL);
}

bool take_interrupt(void) { return atomic_exchange(&pressed, false); }

int terminal_width(void) {
    struct winsize size = {0};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool wants_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

void report_error(const sam_state *sam) {
    const char *report = sam_last_error(sam)->report;
    int heading = (int)strcspn(report, "\n");
    const char *rest = report[heading] ? report + heading : "\n";
    fflush(stdout);
    fprintf(stderr, wants_colour(stderr) ? "\033[1;31m%.*s\033[0m%s" : "%.*s%s", heading, report, rest);
    if (rest[strlen(rest) - 1] != '\n') fputc('\n', stderr);
}
