// The parallel loop over a file's pieces, with its progress bar.
#include "formats/job.h"

#include <omp.h>
#include <stdio.h>

#include "runtime/runtime.h"

enum { BAR_WIDTH = 40, BATCHES_PER_THREAD = 16 };
static const double FIRST_DRAW_SECONDS = 0.5, REDRAW_SECONDS = 0.1;

typedef struct Run {
    const Job *job;
    Loop loop;
    _Atomic int64_t done, earliest_failed;
    Status failure;
    double next_draw;
    bool drawn;
} Run;

bool job_may_go_on(const Job *job, Status *status) {
    return !job->attention || !(*job->attention & ATTENTION_INTERRUPT) || status_fail(status, "interrupted");
}

static void count_progress(Run *run) {
    int64_t done = ++run->done;
    if (!run->job->show_progress || omp_get_thread_num() != 0 || omp_get_wtime() < run->next_draw) return;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '=', (size_t)(done * BAR_WIDTH / run->loop.count));
    fprintf(stderr, "\r%s [%-*s] %3d%%", run->loop.label, BAR_WIDTH, bar, (int)(done * 100 / run->loop.count));
    run->next_draw = omp_get_wtime() + REDRAW_SECONDS;
    run->drawn = true;
}

static void take_step(Run *run, TaskStep *step, const JobTask *task) {
    if (task->index >= run->earliest_failed) return;
    task->status->failed = false;
    if (job_may_go_on(run->job, task->status) && step(run->loop.context, task)) return;
#pragma omp critical(job_failure)
    if (task->index < run->earliest_failed) {
        run->earliest_failed = task->index;
        run->failure = *task->status;
    }
}

static void work_on(Run *run, JobTask *task, int64_t index) {
    task->index = index;
    task->scratch->length = task->spare->length = 0;
    take_step(run, run->loop.work, task);
    count_progress(run);
}

static void run_thread(Run *run) {
    Bytes scratch = {run->job->pool}, spare = {run->job->pool};
    Status status = {0};
    JobTask task = {0, &scratch, &spare, &status};
    int64_t count = run->loop.count;
    if (run->loop.finish) {
#pragma omp for ordered schedule(static, 1)
        for (int64_t i = 0; i < count; i++) {
            work_on(run, &task, i);
#pragma omp ordered
            take_step(run, run->loop.finish, &task);
        }
    } else {
        // Long batches keep the threads from faulting in the same huge pages.
#pragma omp for schedule(dynamic, larger(1, count / BATCHES_PER_THREAD / omp_get_num_threads()))
        for (int64_t i = 0; i < count; i++) work_on(run, &task, i);
    }
    bytes_release(&scratch);
    bytes_release(&spare);
}

bool job_run(const Job *job, Loop loop, Status *status) {
    Run run = {job, loop, .earliest_failed = loop.count, .next_draw = omp_get_wtime() + FIRST_DRAW_SECONDS};
#pragma omp parallel num_threads(job->threads) if (loop.count > 1)
    run_thread(&run);
    if (run.drawn) fputs("\r\033[K", stderr);
    return run.earliest_failed == loop.count || status_fail(status, "%s", run.failure.message);
}
