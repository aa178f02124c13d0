// Prints what this machine can do on all its cores: the bytes that it reads from memory in a second, and the
// floating-point operations that it does in one. Compile with -O2 -march=native -ffp-contract=fast -fopenmp.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __AVX512F__
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { STREAMS = 8, CHAINS = 12, TRIALS = 15, HUGE_PAGE = 2 << 20 };

typedef double Lanes __attribute__((vector_size(LANES * sizeof(double))));

static double sum_of(const Lanes *vectors, int count) {
    double sum = 0;
    for (int i = 0; i < count * LANES; i++) sum += vectors[i / LANES][i % LANES];
    return sum;
}

// Several streams at once keep more reads in flight than one does.
static double read_streams(const Lanes *cells, long stride, long length) {
    Lanes sums[STREAMS] = {0};
    for (long i = 0; i < length; i++) {
#pragma GCC unroll 8
        for (int stream = 0; stream < STREAMS; stream++) sums[stream] += cells[stream * stride + i];
    }
    return sum_of(sums, STREAMS);
}

static double multiply_and_add(long steps) {
    Lanes chains[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++) chains[chain] = (Lanes){0} + (double)chain;
    for (long i = 0; i < steps; i++) {
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++) chains[chain] = chains[chain] * 0.999 + 0.5;
    }
    return sum_of(chains, CHAINS);
}

int main(void) {
    const long bytes = 1L << 30, count = bytes / (long)sizeof(Lanes), steps = 10000000;
    // An odd stride keeps the streams in different sets of the cache.
    const long threads = omp_get_max_threads(), share = count / threads, stride = share / STREAMS - 65;
    Lanes *cells = aligned_alloc(HUGE_PAGE, bytes);
    if (!cells) return EXIT_FAILURE;
    madvise(cells, bytes, MADV_HUGEPAGE);
#pragma omp parallel for
    for (long i = 0; i < count; i++) cells[i] = (Lanes){0} + 1;

    double reading = 1e9, computing = 1e9, check = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = omp_get_wtime();
#pragma omp parallel reduction(+ : check)
        check += read_streams(cells + share * omp_get_thread_num(), stride, stride);
        double middle = omp_get_wtime();
#pragma omp parallel reduction(+ : check)
        check += multiply_and_add(steps + trial);
        double end = omp_get_wtime();
        if (middle - start < reading) reading = middle - start;
        if (end - middle < computing) computing = end - middle;
    }
    free(cells);
    printf("%g %g\n", (double)(threads * STREAMS * stride) * sizeof(Lanes) / reading,
           2.0 * LANES * CHAINS * (double)(steps * threads) / computing);
    return check > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
