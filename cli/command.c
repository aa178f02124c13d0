// The command line's options, and their help.
#include "cli/command.h"

#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREAD_LIMIT = 1024 };

static const char usage[] = "Usage: samsara [OPTIONS] [SCRIPT [ARGUMENTS]]\n"
                            "       samsara [OPTIONS] -e CODE [ARGUMENTS]\n"
                            "\n"
                            "Runs a matrix program written in a subset of R. With no script it opens a prompt,\n"
                            "or runs standard input where that is not a terminal.\n"
                            "\n"
                            "Options:\n"
                            "  -e CODE                 run CODE; may be repeated\n"
                            "  -i, --interactive       open the prompt even where input is a pipe, as under mpirun\n"
                            "  --check                 list what the script uses and samsara lacks; run nothing\n"
                            "  --threads N             use N threads (default: one for each core)\n"
                            "  --memory SIZE           keep matrices within SIZE, such as 500M or 4G\n"
                            "  --no-files              refuse to read or write files\n"
                            "  --explain               print each plan before it runs\n"
                            "  --stats                 at the end, print the time of each pass\n"
                            "  --no-optimize           run every operation as it is written\n"
                            "  --disable-rules NAMES   turn off these rewrite rules, between commas\n"
                            "  --gc-report             at the end, print the collector's counters\n"
                            "  --heap-profile FILE     write a heap profile to FILE\n"
                            "  -h, --help              print this help\n"
                            "  --version               print the version\n";

enum {
    CHECK = 256,
    THREADS,
    MEMORY,
    NO_FILES,
    EXPLAIN,
    STATS,
    NO_OPTIMIZE,
    DISABLE_RULES,
    GC_REPORT,
    HEAP_PROFILE,
    VERSION
};

static const struct option long_options[] = {
    {"check", no_argument, NULL, CHECK},
    {"interactive", no_argument, NULL, 'i'},
    {"threads", required_argument, NULL, THREADS},
    {"memory", required_argument, NULL, MEMORY},
    {"no-files", no_argument, NULL, NO_FILES},
    {"explain", no_argument, NULL, EXPLAIN},
    {"stats", no_argument, NULL, STATS},
    {"no-optimize", no_argument, NULL, NO_OPTIMIZE},
    {"disable-rules", required_argument, NULL, DISABLE_RULES},
    {"gc-report", no_argument, NULL, GC_REPORT},
    {"heap-profile", required_argument, NULL, HEAP_PROFILE},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

static int thread_count(const char *text) {
    char *end = NULL;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > THREAD_LIMIT)
        errx(EXIT_USAGE, "--threads takes a whole number from 1 to %d, not '%s'", THREAD_LIMIT, text);
    return (int)count;
}

static size_t byte_count(const char *text) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) bytes *= (double)(1L << 10 * (unit - units + 1));
    const char *rest = unit ? end + 1 : end;
    if ((*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0) || !(bytes >= 1 && bytes < 0x1p62))
        errx(EXIT_USAGE, "--memory takes a size such as 500M or 4G, not '%s'", text);
    return (size_t)bytes;
}

static void add_code(Command *command, const char *line) {
    char *code = NULL;
    if (asprintf(&code, "%s%s\n", command->code ? command->code : "", line) < 0) err(EXIT_FAILURE, NULL);
    free(command->code);
    command->code = code;
}

static void apply_option(Command *command, int option) {
    sam_options *options = &command->options;
    switch (option) {
    case 'e': add_code(command, optarg); break;
    case 'i': options->interactive = true; break;
    case CHECK: command->check = true; break;
    case THREADS: options->threads = thread_count(optarg); break;
    case MEMORY: options->memory = byte_count(optarg); break;
    case NO_FILES: options->no_files = true; break;
    case EXPLAIN: options->explain = true; break;
    case STATS: options->stats = true; break;
    case NO_OPTIMIZE: options->no_optimize = true; break;
    case DISABLE_RULES: options->disabled_rules = optarg; break;
    case GC_REPORT: options->gc_report = true; break;
    case HEAP_PROFILE: options->heap_profile = optarg; break;
    case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
    case VERSION: printf("samsara %s\n", sam_version()); exit(EXIT_SUCCESS);
    default: errx(EXIT_USAGE, "see 'samsara --help' for the options");
    }
}

Command read_command(int argc, char **argv) {
    Command command = {0};
    // The plus sign stops at the script's name: what follows is the script's own.
    for (int option; (option = getopt_long(argc, argv, "+e:hi", long_options, NULL)) != -1;)
        apply_option(&command, option);
    int next = optind;
    if (!command.code && next < argc) command.script = argv[next++];
    if (command.options.interactive && (command.code || command.script || command.check))
        errx(EXIT_USAGE, "--interactive takes no script");
    command.options.arg_count = argc - next;
    command.options.args = (const char *const *)argv + next;
    return command;
}
