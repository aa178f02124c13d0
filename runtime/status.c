// Recording a failure.
#include "runtime/status.h"

#include <stdarg.h>
#include <stdio.h>

bool status_fail(Status *status, const char *format, ...) {
    if (status->failed) return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(status->message, sizeof status->message, format, arguments);
    va_end(arguments);
    status->failed = true;
    return false;
}
