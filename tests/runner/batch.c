// Runs many scripts in one process, each in a fresh interpreter, which spares the tests a start-up for each.
//
// Each line of standard input is a job, with tabs between its fields: a path prefix, the value of SAMSARA_TEST, and the
// program's arguments. A job leaves PREFIX.out, PREFIX.err and, unless it crashed, PREFIX.status.
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/script.h"

enum { FIELD_LIMIT = 32, SECONDS_LIMIT = 120 };

static int create(const char *prefix, const char *suffix) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.%s", prefix, suffix);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    if (file < 0) err(EXIT_FAILURE, "%s", path);
    return file;
}

static void redirect(FILE *stream, int file) {
    fflush(stream);
    dup2(file, fileno(stream));
    close(file);
}

static int run_arguments(int argc, char **argv) {
    optind = 0;
    Command command = read_command(argc, argv);
    command.code = read_script(command.script);
    sam_state *sam = sam_open(&command.options);
    if (!sam) errx(EXIT_FAILURE, "out of memory");
    int status = run_script(sam, &command);
    sam_close(sam);
    free(command.code);
    return status;
}

static void run_job(char *line) {
    char *fields[FIELD_LIMIT] = {0};
    int count = 0;
    while (line && count < FIELD_LIMIT - 1) fields[count++] = strsep(&line, "\t");
    if (count < 3) errx(EXIT_FAILURE, "a job needs a prefix, a mode and a script");
    redirect(stdout, create(fields[0], "out"));
    redirect(stderr, create(fields[0], "err"));
    setenv("SAMSARA_TEST", fields[1], true);
    alarm(SECONDS_LIMIT);
    int status = run_arguments(count - 1, fields + 1);
    fflush(stdout);
    int file = create(fields[0], "status");
    dprintf(file, "%d", status);
    close(file);
}

int main(void) {
    // The scripts get neither the jobs for their input nor each other's working directories.
    char *jobs = read_script("-"), *rest = jobs;
    int home = open(".", O_RDONLY | O_DIRECTORY), own_errors = dup(STDERR_FILENO);
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        run_job(line);
        if (fchdir(home) != 0) err(EXIT_FAILURE, "cannot return to the working directory");
    }
    redirect(stderr, own_errors);
    free(jobs);
    return EXIT_SUCCESS;
}
