// The thread that unmaps the pages of spilled buffers.
#include "runtime/buffers/pager.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/buffers/pool.h"

static const double LEAST_ALLOWANCE = 16 << 20, FASTEST_BYTES_PER_SECOND = 2e11, SHORTEST_NAP = 5e-4, LONGEST_NAP = 0.1;

struct Pager {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    Paged *first;
    double budget;
    bool closing;
};

typedef struct Residence {
    double own, from_files; // bytes
} Residence;

static Residence residence(int statm) {
    char text[128] = "", *next = text;
    if (pread(statm, text, sizeof text - 1, 0) <= 0) return (Residence){0};
    double pages[3], size = (double)sysconf(_SC_PAGESIZE); // all, resident, and resident from files
    for (int i = 0; i < 3; i++) pages[i] = (double)strtoll(next, &next, 10);
    return (Residence){(pages[1] - pages[2]) * size, pages[2] * size};
}

static void nap(Pager *pager, double seconds) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + (long)(fmin(fmax(seconds, SHORTEST_NAP), LONGEST_NAP) * 1e9);
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_clockwait(&pager->wake, &pager->lock, CLOCK_MONOTONIC, &until);
}

// Spilled pages may take a quarter of what the budget has left, since they go on coming while this thread naps.
static void *watch(void *context) {
    Pager *pager = context;
    int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    double unspilled = residence(statm).from_files;
    pthread_mutex_lock(&pager->lock);
    while (!pager->closing) {
        Residence now = residence(statm);
        double room = fmax((pager->budget - now.own) / 4, LEAST_ALLOWANCE) - (now.from_files - unspilled);
        if (!pager->first) {
            pthread_cond_wait(&pager->wake, &pager->lock);
        } else if (room > 0) {
            nap(pager, room / FASTEST_BYTES_PER_SECOND);
        } else {
            for (const Paged *paged = pager->first; paged; paged = paged->next)
                madvise(paged->data, paged->bytes, MADV_DONTNEED);
            // What stays may be other files' pages, or what the threads have mapped since, so it is believed slowly.
            unspilled += fmin(residence(statm).from_files - unspilled, LEAST_ALLOWANCE / 64);
            nap(pager, SHORTEST_NAP);
        }
    }
    pthread_mutex_unlock(&pager->lock);
    if (statm >= 0) close(statm);
    return NULL;
}

// Signals are left to the other threads.
static Pager *pager_open(size_t budget) {
    Pager *pager = malloc(sizeof *pager);
    if (!pager) return NULL;
    *pager = (Pager){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER, .budget = (double)budget};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&pager->thread, NULL, watch, pager) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) return pager;
    free(pager);
    return NULL;
}

void pager_watch(Pool *pool, Paged *paged) {
    pthread_mutex_lock(&pool->lock);
    if (!pool->pager) pool->pager = pager_open(pool->usage.budget);
    Pager *pager = pool->pager;
    pthread_mutex_unlock(&pool->lock);
    if (!pager) return;
    pthread_mutex_lock(&pager->lock);
    paged->next = pager->first;
    paged->link = &pager->first;
    if (paged->next) paged->next->link = &paged->next;
    pager->first = paged;
    pthread_cond_signal(&pager->wake);
    pthread_mutex_unlock(&pager->lock);
}

void pager_forget(Pool *pool, Paged *paged) {
    if (!pool->pager) return;
    pthread_mutex_lock(&pool->pager->lock);
    if (paged->link) *paged->link = paged->next;
    if (paged->next) paged->next->link = paged->link;
    pthread_mutex_unlock(&pool->pager->lock);
}

void pager_close(Pager *pager) {
    if (!pager) return;
    pthread_mutex_lock(&pager->lock);
    pager->closing = true;
    pthread_cond_signal(&pager->wake);
    pthread_mutex_unlock(&pager->lock);
    pthread_join(pager->thread, NULL);
    free(pager);
}
