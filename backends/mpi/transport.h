// Bytes between the ranks of an MPI job. A failure of MPI itself, such as a lost rank, ends the job.
#pragma once

#include <stddef.h>

#include "runtime/status.h"

typedef struct Transport Transport;

typedef struct Ranks {
    int own, count;
    int on_this_machine;
} Ranks;

// Returns NULL, and does not fail, where no launcher started this process with others. A host that has started MPI
// itself gives its `communicator`; else it is NULL, and MPI is started here, which can be done once in a process.
Transport *transport_open(void *communicator, Ranks *ranks, Status *status);
void transport_close(Transport *transport);
// For a rank that cannot keep in step with the others.
_Noreturn void transport_abort(Transport *transport, const char *reason);

// From rank 0.
void transport_broadcast(Transport *transport, void *data, size_t bytes);
// The same for a few bytes that may be long in coming: those who wait give up their cores.
void transport_announce(Transport *transport, void *data, size_t bytes);

// These two only begin, and transport_wait() ends them. All ranks must list their messages in one common order.
void transport_send(Transport *transport, int to, const void *data, size_t bytes);
void transport_receive(Transport *transport, int from, void *data, size_t bytes);
void transport_wait(Transport *transport);
