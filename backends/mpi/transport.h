// Bytes between the ranks of an MPI job. A failure of MPI itself, such as a lost rank, ends the job.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "runtime/status.h"

typedef struct Transport Transport;

typedef struct Ranks {
    int own, count;
    int on_this_machine;
} Ranks;

// Returns NULL, and does not fail, where no launcher started this process with others. A host may give a
// `communicator`. Unless MPI is running already it is started here and ended on closing, which can be done only once.
Transport *transport_open(void *communicator, Ranks *ranks, Status *status);
void transport_close(Transport *transport);
// For a rank that cannot keep in step with the others.
_Noreturn void transport_abort(Transport *transport, const char *reason);
// MPI counts in an int, so a long message goes in pieces. Tests make them shorter, on all ranks alike.
void transport_limit_pieces(Transport *transport, int bytes);
// By this rank.
double transport_bytes_sent(const Transport *transport);

// From rank 0.
void transport_broadcast(Transport *transport, void *data, size_t bytes);
// The same for a few bytes that may be long in coming: those who wait give up their cores.
void transport_announce(Transport *transport, void *data, size_t bytes);
// The least that any rank gives. It waits in the same way.
int64_t transport_least(Transport *transport, int64_t own);
// Sets each bit that any rank has set.
void transport_unite(Transport *transport, unsigned *bits, int count);

// These two only begin, and transport_wait() ends them. All ranks must list their messages in one common order.
void transport_send(Transport *transport, int to, const void *data, size_t bytes);
void transport_receive(Transport *transport, int from, void *data, size_t bytes);
void transport_wait(Transport *transport);
// Waits for this message alone.
void transport_receive_now(Transport *transport, int from, void *data, size_t bytes);
// Whether one has come that is yet to be received.
bool transport_has_message(Transport *transport, int from);
