// Runs many scripts in one process, each in a fresh interpreter, which spares the tests a start-up for each.
//
// Each line of standard input is a job, with tabs between its fields: a path prefix, the value of SAMSARA_TEST, and the
// program's arguments. A job leaves PREFIX.out, PREFIX.err and, unless it crashed, PREFIX.status.
// Under a launcher MPI is started once, and each job runs on all the ranks.
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/mpi/transport.h"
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
    bool has_served = false;
    if (sam_join_cluster(sam, &command.options, NULL, &has_served))
        errx(EXIT_FAILURE, "%s", sam_last_error(sam)->message);
    int status = has_served ? EXIT_SUCCESS : run_script(sam, &command);
    sam_close(sam);
    free(command.code);
    return status;
}

static void run_job(char *line, int rank) {
    char *fields[FIELD_LIMIT] = {0};
    int count = 0;
    while (line && count < FIELD_LIMIT - 1) fields[count++] = strsep(&line, "\t");
    if (count < 3) errx(EXIT_FAILURE, "a job needs a prefix, a mode and a script");
    if (rank == 0) redirect(stdout, create(fields[0], "out"));
    if (rank == 0) redirect(stderr, create(fields[0], "err"));
    setenv("SAMSARA_TEST", fields[1], true);
    alarm(SECONDS_LIMIT);
    int status = run_arguments(count - 1, fields + 1);
    if (rank > 0) return;
    fflush(stdout);
    int file = create(fields[0], "status");
    dprintf(file, "%d", status);
    close(file);
}

static char *jobs_on_all_ranks(Transport *transport, int rank) {
    char *jobs = rank == 0 ? read_script("-") : NULL;
    if (!transport) return jobs;
    size_t bytes = jobs ? strlen(jobs) + 1 : 0;
    transport_broadcast(transport, &bytes, sizeof bytes);
    if (!jobs) jobs = calloc(bytes + 1, 1);
    if (!jobs) errx(EXIT_FAILURE, "out of memory");
    transport_broadcast(transport, jobs, bytes);
    return jobs;
}

int main(void) {
    Ranks ranks = {0};
    Transport *transport = transport_open(NULL, &ranks, &(Status){0});
    // The scripts get neither the jobs for their input nor each other's working directories.
    char *jobs = jobs_on_all_ranks(transport, ranks.own), *rest = jobs;
    int home = open(".", O_RDONLY | O_DIRECTORY), own_errors = dup(STDERR_FILENO);
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        run_job(line, ranks.own);
        if (fchdir(home) != 0) err(EXIT_FAILURE, "cannot return to the working directory");
    }
    redirect(stderr, own_errors);
    free(jobs);
    if (transport) transport_close(transport);
    return EXIT_SUCCESS;
}
