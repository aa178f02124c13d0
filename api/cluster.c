// Joining an MPI job.
#include "api/state.h"
#include "frontend/placed.h"

typedef struct JoinRequest {
    Joining joining;
    bool *has_served;
} JoinRequest;

static Value join(Runtime *rt, const void *context) {
    const JoinRequest *request = context;
    *request->has_served = join_cluster(rt, request->joining);
    return NIL;
}

sam_status sam_join_cluster(sam_state *sam, const sam_options *options, void *communicator, bool *has_served) {
    Joining joining = {communicator, options && options->threads > 0, options && options->memory > 0};
    *has_served = false;
    return run_task(sam, join, &(JoinRequest){joining, has_served}, NULL);
}
