// DRMs whose cells are not all in this process's memory: spilled to disk, or scattered over the ranks of a job.
#pragma once

#include "backends/mpi/cluster.h"
#include "frontend/engine.h"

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

// An uninitialized packed block for a new DRM, in memory or spilled. The scope owns its buffer.
Block new_drm_block(Runtime *rt, int64_t rows, int64_t cols, CellType cell, bool on_disk);
// A matrix on the rows that an origin gives, made where they will lie.
Value matrix_from_origin(Runtime *rt, Type type, const Origin *origin);
// A matrix on a packed block, which may be away. It takes a count of its own.
Value matrix_on_block(Runtime *rt, Type type, Block block);

// How many rows of a block to hold at once: all, unless it is away.
int64_t slab_rows(const Block *block);
// The cells of x, computed but left where they are. Read them with visit_slabs().
Block block_in_place(Runtime *rt, Value x);
// Calls `visit` on run after run of a block's rows, each in memory for just that long: once, where it is not away.
void visit_slabs(Runtime *rt, Block block, void (*visit)(Runtime *rt, void *context, Block slab, int64_t first),
                 void *context);
// Computes x, and gives a node that nothing is optimized across. With `on_disk` one process spills it.
Node *checkpoint_node(Runtime *rt, Value x, bool on_disk);
