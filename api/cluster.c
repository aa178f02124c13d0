// Joining an MPI job.
#include <stdlib.h>
#include <string.h>

#include "api/state.h"
#include "frontend/engine/placed.h"

typedef struct JoinRequest {
    Joining joining;
    bool *has_served;
} JoinRequest;

static Value join(Runtime *rt, const void *context) {
    const JoinRequest *request = context;
    Joining joining = request->joining;
    joining.host = rt;
    joining.may_spill = !rt->options.no_files;
    *request->has_served = join_cluster(rt, joining);
    return NIL;
}

// As in SAMSARA_TEST=spread-all,message-bytes=100.
static void add_test_modes(Joining *joining) {
    static const char message_bytes[] = "message-bytes=";
    const char *modes = getenv("SAMSARA_TEST");
    if (!modes) return;
    joining->spread_all = strstr(modes, "spread-all");
    const char *bytes = strstr(modes, message_bytes);
    if (bytes) joining->piece_bytes = (int)strtol(bytes + strlen(message_bytes), NULL, 10);
}

sam_status sam_join_cluster(sam_state *sam, const sam_options *options, void *communicator, bool *has_served) {
    Joining joining = {communicator, options && options->threads > 0, options && options->memory > 0};
    add_test_modes(&joining);
    *has_served = false;
    return run_task(sam, join, &(JoinRequest){joining, has_served}, NULL);
}
