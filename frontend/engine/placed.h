// DRMs whose cells are not all in this process's memory: spilled to disk, or scattered over the ranks of a job.
#pragma once

#include "backends/mpi/cluster.h"
#include "frontend/engine/engine.h"
#include "runtime/progress.h"

// Joins the job where a launcher started one. Returns true on a rank other than 0, once its work is over.
bool join_cluster(Runtime *rt, Joining joining);

// As run_pass(), on whichever ranks should run it, and spilling the DRMs that do not fit.
bool run_placed_pass(Engine *engine, NodeList nodes, const Plan *plan, const Pass *pass, Block *slots,
                     unsigned *warnings, Status *status);
// Makes a stored block fit to read as any other. Refuses one that is away and does not fit the budget.
void bring_here(Runtime *rt, Block block);
// Refuses, before it is computed, a DRM that could never be collected.
void require_collectable(Runtime *rt, const Node *node);
// For the graph.
double away_block_bound(Runtime *rt, Block block);

// A matrix on the rows that an origin gives, made where they will lie.
Value matrix_from_origin(Runtime *rt, Type type, const Origin *origin);
// A matrix on a packed block, which may be away. It takes a count of its own.
Value matrix_on_block(Runtime *rt, Type type, Block block);

// The cells of x, computed but left where they are. Read them with visit_slabs().
Block block_in_place(Runtime *rt, Value x);
// Calls `visit` on run after run of a block's rows, each in memory for just that long: once, where it is not away.
typedef void SlabVisitor(Runtime *rt, void *context, Block slab, int64_t first);
void visit_slabs(Runtime *rt, Block block, SlabVisitor *visit, void *context);
// A bar that is wiped when the scope closes.
Progress *scoped_progress(Runtime *rt, const char *label, int64_t total);
