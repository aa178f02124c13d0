// The one place that knows MPI. Open MPI is loaded when a launcher is seen, since starting it takes a third of a
// second.
#include "backends/mpi/transport.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_launched(void) {
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    if (!count && (getenv("PMIX_RANK") || getenv("PMI_RANK"))) count = getenv("SLURM_STEP_NUM_TASKS");
    return count && strtol(count, NULL, 10) > 1;
}

#ifdef SAMSARA_MPI
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <time.h>

enum { PIECE_LIMIT = 1 << 30, REQUEST_LIMIT = 256 };
// A rank that has waited for a while naps, each time for a small part of that while.
static const double SPIN_SECONDS = 0.002, NAP_SHARE = 1.0 / 64, LONGEST_NAP = 0.005;

// clang-format off
#define FUNCTIONS(X) \
    X(Initialized) X(Init_thread) X(Finalize) X(Abort) \
    X(Comm_dup) X(Comm_split_type) X(Comm_set_errhandler) X(Comm_free) X(Comm_rank) X(Comm_size) \
    X(Bcast) X(Ibcast) X(Allreduce) X(Iallreduce) X(Isend) X(Irecv) X(Iprobe) X(Test) X(Waitall)
// The handles that mpi.h defines as the addresses of Open MPI's variables.
#define HANDLES(X) \
    X(Comm, comm_world) X(Info, info_null) X(Errhandler, errors_are_fatal) \
    X(Datatype, byte) X(Datatype, int64_t) X(Op, op_min) X(Op, op_bor)
// clang-format on

struct Transport {
#define X(name) __typeof__(MPI_##name) *(name);
    FUNCTIONS(X)
#undef X
#define X(type, name) MPI_##type mpi_##name;
    HANDLES(X)
#undef X
    MPI_Comm world;
    Ranks ranks;
    bool is_guest;
    size_t piece_bytes;
    double bytes_sent;
    int request_count;
    MPI_Request requests[REQUEST_LIMIT];
};

static bool load(Transport *mpi) {
    void *library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
    if (!library) return false;
    bool found = true;
#define X(name) found &= (mpi->name = dlsym(library, "MPI_" #name)) != NULL;
    FUNCTIONS(X)
#undef X
    // A host that links MPI may have its own copies of these variables, which are then the ones in use.
#define X(type, name) found &= (mpi->mpi_##name = dlsym(RTLD_DEFAULT, "ompi_mpi_" #name)) != NULL;
    HANDLES(X)
#undef X
    return found;
}

// Only the thread that starts MPI calls it, while others compute.
static bool start(Transport *mpi) {
    int is_running = 0, level = MPI_THREAD_SINGLE;
    mpi->Initialized(&is_running);
    mpi->is_guest = is_running;
    return is_running ||
           (mpi->Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level) == MPI_SUCCESS && level >= MPI_THREAD_FUNNELED);
}

// A copy of the communicator keeps our messages apart from a host's. Errors on it end the job, whatever the host has
// chosen for its own, so no later call has a code to check.
static bool join(Transport *mpi, MPI_Comm communicator) {
    if (mpi->Comm_dup(communicator, &mpi->world) != MPI_SUCCESS ||
        mpi->Comm_set_errhandler(mpi->world, mpi->mpi_errors_are_fatal) != MPI_SUCCESS)
        return false;
    MPI_Comm machine;
    mpi->Comm_rank(mpi->world, &mpi->ranks.own);
    mpi->Comm_size(mpi->world, &mpi->ranks.count);
    mpi->Comm_split_type(mpi->world, MPI_COMM_TYPE_SHARED, 0, mpi->mpi_info_null, &machine);
    mpi->Comm_size(machine, &mpi->ranks.on_this_machine);
    mpi->Comm_free(&machine);
    return true;
}

Transport *transport_open(void *communicator, Ranks *ranks, Status *status) {
    if (!communicator && !is_launched()) return NULL;
    Transport *mpi = calloc(1, sizeof *mpi);
    if (!mpi || !load(mpi) || !start(mpi) || !join(mpi, communicator ? communicator : mpi->mpi_comm_world)) {
        status_fail(status, "a launcher started several ranks, and Open MPI (libmpi.so.40) cannot be started");
        free(mpi);
        return NULL;
    }
    mpi->piece_bytes = PIECE_LIMIT;
    *ranks = mpi->ranks;
    return mpi;
}

void transport_close(Transport *transport) {
    transport->Comm_free(&transport->world);
    if (!transport->is_guest) transport->Finalize();
    free(transport);
}

void transport_abort(Transport *transport, const char *reason) {
    fprintf(stderr, "Error on rank %d: %s\n", transport->ranks.own, reason);
    transport->Abort(transport->world, EXIT_FAILURE);
    abort();
}

void transport_limit_pieces(Transport *transport, int bytes) { transport->piece_bytes = (size_t)bytes; }
double transport_bytes_sent(const Transport *transport) { return transport->bytes_sent; }

static int piece_at(const Transport *transport, size_t done, size_t bytes) {
    return (int)smaller(bytes - done, transport->piece_bytes);
}

static void wait_patiently(Transport *transport, MPI_Request *request) {
    double start = omp_get_wtime();
    for (int done = 0; transport->Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        double waited = omp_get_wtime() - start;
        if (waited > SPIN_SECONDS)
            nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * fmin(waited * NAP_SHARE, LONGEST_NAP))}, NULL);
    }
}

// ---- Among all ranks

static void count_broadcast(Transport *transport, size_t bytes) {
    if (transport->ranks.own == 0) transport->bytes_sent += (double)bytes * (transport->ranks.count - 1);
}

void transport_broadcast(Transport *transport, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += transport->piece_bytes)
        transport->Bcast((char *)data + done, piece_at(transport, done, bytes), transport->mpi_byte, 0,
                         transport->world);
    count_broadcast(transport, bytes);
}

void transport_announce(Transport *transport, void *data, size_t bytes) {
    MPI_Request request;
    transport->Ibcast(data, (int)bytes, transport->mpi_byte, 0, transport->world, &request);
    wait_patiently(transport, &request);
    count_broadcast(transport, bytes);
}

int64_t transport_least(Transport *transport, int64_t own) {
    MPI_Request request;
    int64_t least = 0;
    transport->Iallreduce(&own, &least, 1, transport->mpi_int64_t, transport->mpi_op_min, transport->world, &request);
    wait_patiently(transport, &request);
    transport->bytes_sent += sizeof own;
    return least;
}

void transport_unite(Transport *transport, unsigned *bits, int count) {
    int bytes = count * (int)sizeof *bits;
    transport->Allreduce(MPI_IN_PLACE, bits, bytes, transport->mpi_byte, transport->mpi_op_bor, transport->world);
    transport->bytes_sent += bytes;
}

// ---- Between two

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
    for (size_t done = 0; done < bytes; done += transport->piece_bytes)
        transport->Isend((const char *)data + done, piece_at(transport, done, bytes), transport->mpi_byte, to, 0,
                         transport->world, next_request(transport));
    transport->bytes_sent += (double)bytes;
}

void transport_receive(Transport *transport, int from, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += transport->piece_bytes)
        transport->Irecv((char *)data + done, piece_at(transport, done, bytes), transport->mpi_byte, from, 0,
                         transport->world, next_request(transport));
}

bool transport_has_message(Transport *transport, int from) {
    int has = 0;
    transport->Iprobe(from, 0, transport->world, &has, MPI_STATUS_IGNORE);
    return has;
}

void transport_receive_now(Transport *transport, int from, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += transport->piece_bytes) {
        MPI_Request request;
        transport->Irecv((char *)data + done, piece_at(transport, done, bytes), transport->mpi_byte, from, 0,
                         transport->world, &request);
        wait_patiently(transport, &request);
    }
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
void transport_limit_pieces(Transport *transport, int bytes) { abort(); }
double transport_bytes_sent(const Transport *transport) { abort(); }
int64_t transport_least(Transport *transport, int64_t own) { abort(); }
void transport_unite(Transport *transport, unsigned *bits, int count) { abort(); }
void transport_receive_now(Transport *transport, int from, void *data, size_t bytes) { abort(); }
bool transport_has_message(Transport *transport, int from) { abort(); }
#endif
