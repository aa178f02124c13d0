// How code below the interpreter reports failure. It never unwinds: it fills a Status and returns false or NULL.
#pragma once

#include <stdbool.h>

#include "runtime/basics.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// It starts zeroed. A hot path sets only `failed`, which spares clearing the message.
typedef struct Status {
    bool failed;
    char message[1024];
} Status;

// Records the first failure only, since later ones follow from it. Returns false, for `return status_fail(...)`.
bool status_fail(Status *status, const char *format, ...) PRINTF_LIKE(2);
