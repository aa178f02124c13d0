// The command line.
#pragma once

#include "api/samsara.h"

enum { EXIT_USAGE = 2, EXIT_INTERRUPTED = 130 };

typedef struct Command {
    sam_options options;
    const char *script; // a path, "-" for standard input, or NULL
    char *code;         // what the -e options gave, or NULL; the caller frees it
    bool check;
} Command;

// Exits after --help, after --version, and where the arguments are wrong.
Command read_command(int argc, char **argv);
