// The parallel loop over a file's pieces.
#include "formats/job.h"

#include <omp.h>

#include "runtime/progress.h"
#include "runtime/runtime.h"

enum { BATCHES_PER_THREAD = 16 };

typedef struct Run {
    const Job *job;
    Loop loop;
    _Atomic int64_t earliest_failed;
    Status failure;
    Progress progress;
} Run;

bool job_may_go_on(const Job *job, Status *status) {
    return !job->attention || !(*job->attention & ATTENTION_INTERRUPT) || status_fail(status, "interrupted");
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
    progress_add(&run->progress, 1);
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
    Run run = {job, loop, .earliest_failed = loop.count,
               .progress = progress_begin(job->show_progress, loop.label, loop.count)};
#pragma omp parallel num_threads(job->threads) if (loop.count > 1)
    run_thread(&run);
    progress_end(&run.progress);
    return run.earliest_failed == loop.count || status_fail(status, "%s", run.failure.message);
}
