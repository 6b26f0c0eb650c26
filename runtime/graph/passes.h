// The passes that make a plan, in the order in which they run.
#pragma once

#include "runtime/graph/plan.h"

enum { MAX_SEGMENT = 256 };

// How soon a node may follow an earlier one.
typedef enum { INDEPENDENT = -1, SAME_GROUP = 0, LATER_GROUP = 1 } Gap;

Gap depend(const Plan *plan, const Node *earlier, const Node *later);
// Whether a node must wait for what an earlier one does on the scalar side, its rows apart.
bool follows_scalars_of(const Plan *plan, const Node *earlier, const Node *later);
bool moves_view_of(const Plan *plan, const Node *writer, const Node *reader);
// Whether every thread of a kernel can do a node for itself, in registers.
bool fits_in_registers(const Plan *plan, const Node *node);
// Whether two steps may run at the same time.
bool steps_are_independent(const Plan *plan, const Step *a, const Step *b);

// Where the nodes of a run without control flow go. Draft 0 is the group that was open before it, if one was.
typedef struct {
  int draft_count;
  int draft_of[MAX_SEGMENT]; // an exchange comes just before its draft
  bool is_early[MAX_SEGMENT];
  int kernels, reductions;
  int hidden;      // reductions whose messages travel during a product
  int64_t traffic; // bytes that a row of its vectors moves
} Placement;

static inline bool costs_no_more_steps(const Placement *trial, const Placement *former) {
  return trial->draft_count <= former->draft_count && trial->kernels <= former->kernels &&
         trial->reductions <= former->reductions && trial->hidden >= former->hidden;
}

bool share_a_vector(const Plan *plan, const Node *a, const Node *b);
int64_t count_traffic(const Plan *plan, const Node *nodes, int count, const Placement *placement);

// `open_room` is how many more scalar nodes the open group takes; 0 if there is none.
void fuse(const Plan *plan, const Node *nodes, int count, int open_room, Placement *placement);

// Moves what it can of a run into the open group before it, and returns how many nodes stay, at the front. It may add
// SPECULATED_NODES nodes, of up to FIRST_TERM operands, for each reduction.
enum { SPECULATED_NODES = 2 };
int speculate(Plan *plan, Node *nodes, int count);

// Moves updates from before a loop's break to after it, and repeats them after the loop for the iteration that breaks.
[[nodiscard]] kry_status pass_breaks(Plan *plan);
// Splits the nodes at control flow, fuses each run, and reorders the nodes into steps.
[[nodiscard]] kry_status pass_steps(Plan *plan);
// Folds a group of plain scalar nodes into the kernel after it.
void pass_heads(Plan *plan);
// Leaves messages in flight until a step needs them.
void pass_overlap(Plan *plan);
// Gives each group its shape and the places of its sums, and pairs the ends of loops.
void pass_shapes(Plan *plan);
// Finds the temporaries that never leave a group, and so need no memory.
[[nodiscard]] kry_status pass_temporaries(Plan *plan);
// Divides the steps into tasks, and finds what each reads and writes.
[[nodiscard]] kry_status pass_tasks(Plan *plan);
// Lets independent neighbours in a task run side by side.
void pass_lanes(Plan *plan);
