// The one place that knows MPI. Open MPI is loaded when a launcher is seen, since starting it takes a third of a
// second.
#include "backends/mpi/transport.h"

#include <stdio.h>
#include <stdlib.h>

// The first of these variables that is set, as a number, or else 1.
static int count_from(const char *open_mpi_name, const char *slurm_name) {
    const char *text = getenv(open_mpi_name);
    if (!text && (getenv("PMIX_RANK") || getenv("PMI_RANK"))) text = getenv(slurm_name);
    long count = text ? strtol(text, NULL, 10) : 1;
    return count > 1 ? (int)count : 1;
}

static bool is_launched(void) { return count_from("OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS") > 1; }

#ifdef SAMSARA_MPI
#include <dlfcn.h>
#include <mpi.h>
#include <omp.h>
#include <time.h>

// MPI counts in an int, so a longer message goes in pieces.
enum { MESSAGE_LIMIT = 1 << 30, REQUEST_LIMIT = 256 };
static const double SPIN_SECONDS = 0.005;
static const struct timespec NAP = {.tv_nsec = 200000};

#define FUNCTIONS(X)                                                                                                   \
    X(Init_thread)                                                                                                     \
    X(Finalize)                                                                                                        \
    X(Abort) X(Comm_dup) X(Comm_free) X(Comm_rank) X(Comm_size) X(Bcast) X(Ibcast) X(Test) X(Isend) X(Irecv) X(Waitall)

struct Transport {
#define X(name) __typeof__(MPI_##name) *(name);
    FUNCTIONS(X)
#undef X
    MPI_Comm world;
    MPI_Datatype byte;
    bool is_guest;
    int rank, request_count;
    MPI_Request requests[REQUEST_LIMIT];
};

static bool load(Transport *mpi) {
    void *library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
    if (!library) return false;
    bool found = true;
#define X(name) found &= (mpi->name = dlsym(library, "MPI_" #name)) != NULL;
    FUNCTIONS(X)
#undef X
    mpi->world = dlsym(library, "ompi_mpi_comm_world");
    mpi->byte = dlsym(library, "ompi_mpi_byte");
    return found && mpi->world && mpi->byte;
}

// A copy of the host's communicator keeps our messages apart from its own.
static bool start(Transport *mpi, MPI_Comm communicator) {
    int provided = 0;
    mpi->is_guest = communicator != NULL;
    if (communicator) return mpi->Comm_dup(communicator, &mpi->world) == MPI_SUCCESS;
    return mpi->Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) == MPI_SUCCESS;
}

Transport *transport_open(void *communicator, Ranks *ranks, Status *status) {
    if (!communicator && !is_launched()) return NULL;
    Transport *mpi = calloc(1, sizeof *mpi);
    if (!mpi || !load(mpi) || !start(mpi, communicator)) {
        status_fail(status, "a launcher started several ranks, and Open MPI (libmpi.so.40) cannot be started");
        free(mpi);
        return NULL;
    }
    mpi->Comm_rank(mpi->world, &mpi->rank);
    *ranks =
        (Ranks){mpi->rank, .on_this_machine = count_from("OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE")};
    mpi->Comm_size(mpi->world, &ranks->count);
    return mpi;
}

void transport_close(Transport *transport) {
    if (transport->is_guest)
        transport->Comm_free(&transport->world);
    else
        transport->Finalize();
    free(transport);
}

void transport_abort(Transport *transport, const char *reason) {
    fprintf(stderr, "Error on rank %d: %s\n", transport->rank, reason);
    transport->Abort(transport->world, EXIT_FAILURE);
    abort();
}

static int piece_at(size_t done, size_t bytes) {
    return bytes - done < MESSAGE_LIMIT ? (int)(bytes - done) : MESSAGE_LIMIT;
}

void transport_broadcast(Transport *transport, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += MESSAGE_LIMIT)
        transport->Bcast((char *)data + done, piece_at(done, bytes), transport->byte, 0, transport->world);
}

void transport_announce(Transport *transport, void *data, size_t bytes) {
    MPI_Request request;
    transport->Ibcast(data, (int)bytes, transport->byte, 0, transport->world, &request);
    double patience = omp_get_wtime() + SPIN_SECONDS;
    for (int done = 0; transport->Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        if (omp_get_wtime() > patience) nanosleep(&NAP, NULL);
}

void transport_wait(Transport *transport) {
    transport->Waitall(transport->request_count, transport->requests, MPI_STATUSES_IGNORE);
    transport->request_count = 0;
}

// Waiting here cannot deadlock: in the common order, both ends have begun the earliest message that is unfinished.
static MPI_Request *next_request(Transport *transport) {
    if (transport->request_count == REQUEST_LIMIT) transport_wait(transport);
    return &transport->requests[transport->request_count++];
}

void transport_send(Transport *transport, int to, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += MESSAGE_LIMIT)
        transport->Isend((const char *)data + done, piece_at(done, bytes), transport->byte, to, 0, transport->world,
                         next_request(transport));
}

void transport_receive(Transport *transport, int from, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += MESSAGE_LIMIT)
        transport->Irecv((char *)data + done, piece_at(done, bytes), transport->byte, from, 0, transport->world,
                         next_request(transport));
}

#else

Transport *transport_open(void *communicator, Ranks *ranks, Status *status) {
    (void)ranks;
    if (communicator || is_launched())
        status_fail(status, "a launcher started several ranks, and this build has no MPI");
    return NULL;
}

// With no transport, nothing can call these.
#pragma GCC diagnostic ignored "-Wunused-parameter"
void transport_close(Transport *transport) { abort(); }
void transport_abort(Transport *transport, const char *reason) { abort(); }
void transport_broadcast(Transport *transport, void *data, size_t bytes) { abort(); }
void transport_announce(Transport *transport, void *data, size_t bytes) { abort(); }
void transport_send(Transport *transport, int to, const void *data, size_t bytes) { abort(); }
void transport_receive(Transport *transport, int from, void *data, size_t bytes) { abort(); }
void transport_wait(Transport *transport) { abort(); }
#endif
