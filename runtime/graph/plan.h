// A plan is a graph's structure arranged for running: nodes make up steps, and steps make up StarPU tasks.
// It depends on no size, address, literal or device, so every rank makes the same one.
#pragma once

#include <pthread.h>

#include <kryloom/graph.h>

#include "runtime/graph/graph.h"

enum { MAX_GROUP_ROW_NODES = 24, MAX_GROUP_NODES = 96, MAX_LANES = 4 };

typedef enum { STEP_GROUP, STEP_EXCHANGE, STEP_OPAQUE, STEP_HOST, STEP_LOOP_BEGIN, STEP_LOOP_END } StepKind;

// A group runs its head, and its early nodes; then its nodes with rows, in one pass, each with the scalars as they were
// at its place; then, in their order, the ends of its reductions and its other scalar nodes.
typedef struct {
  StepKind kind;
  int depth; // of the loop's body, for the two steps that enclose one
  int first_node, head_end, end_node;
  int partner;   // the loop's other end
  int rows_slot; // a vector with the group's rows, or NO_SLOT
  int columns;   // of its vectors
  // Its doubles are the extremes of each column, then the sums of each column, then those of panel reductions.
  int extremes_per_column, extreme_count, sums_per_column, sum_count;
  int local_count;
  int lane; // a step in a lane above 0 may run beside those back to the last in lane 0
  bool has_control, communicates;
  // A step that `runs_on` only starts its message. That ends before a later step that waits for it, when another of its
  // kind starts, or with the task. A group's scalar side runs then.
  bool runs_on, waits_for_sums, waits_for_ghosts;
  bool takes_ghosts_late; // it waits for them after the rows that need none
} Step;

typedef struct {
  int slot;
  bool reads; // what it held before the task
  bool writes;
  bool overwrites;             // all of it, on every path
  bool overwrites_unless_left; // by a break
} Access;

typedef enum { TASK_COMPUTE, TASK_HOST, TASK_LOOP_BEGIN, TASK_LOOP_END } TaskKind;

typedef struct {
  TaskKind kind;
  int depth; // the least of its steps'
  int first_step, end_step, first_node, end_node;
  int partner;
  Access *accesses;
  int access_count;
  bool has_control, has_loop, has_moving_view, communicates;
  bool has_foreign_code; // a node with an `on_gpu`
} Task;

typedef struct {
  bool fused;
  bool is_recording; // its steps share tasks where they can; a window's get one each
  bool overlaps;     // messages travel beside other work, if it is a fused recording
} PlanMode;

typedef struct {
  atomic_int references;
  PlanMode mode;
  uint64_t fingerprint; // of its structure, and the same in every process
  Node *nodes;          // in the order of the steps
  Operand *operands;
  Slot *slots;
  Step *steps;
  Task *tasks;
  Task whole; // the accesses of all the tasks together; one with neither is a temporary that needs no memory
  int node_count, operand_count, slot_count, literal_count, step_count, task_count;
  size_t operand_capacity;

  atomic_bool was_sent_to_gpu;
  pthread_mutex_t device_lock;
  void *device_code; // what the CUDA executor has made of it
  void (*free_device_code)(void *);
} Plan;

[[nodiscard]] kry_status plan_create(const Graph *graph, PlanMode mode, Plan **plan);
void plan_release(Plan *plan);

// Gives a reference to the plan of this structure, from the cache if it is there. Notes the graph's temporaries first.
[[nodiscard]] kry_status plan_find(Graph *graph, PlanMode mode, Plan **plan);
void plan_cache_clear(void);

kry_plan_info plan_describe(const Plan *plan, bool on_gpu);

static inline bool plan_overlaps(const Plan *plan) {
  return plan->mode.overlaps && plan->mode.fused && plan->mode.is_recording;
}

static inline const Operand *operands_of(const Plan *plan, const Node *node) {
  return plan->operands + node->first_operand;
}

static inline bool slot_is_variable(const Slot *slot) {
  return slot->kind == BUFFER_SCALAR && slot->rows == 1 && slot->columns == 1;
}

// A literal or a whole 1 x 1 scalar: what a kernel can keep in a register.
static inline bool operand_is_single(const Plan *plan, const Operand *operand) {
  if (operand->slot == NO_SLOT) return true;
  return slot_is_variable(&plan->slots[operand->slot]) && operand->is_whole;
}

// The operand that has a node's rows and columns.
static inline const Operand *row_operand(const Plan *plan, const Node *node) {
  const Operand *operand = operands_of(plan, node);
  while (operand->role != ROLE_ROW) operand++;
  return operand;
}

// The distance from the sums of one of a reduction's results to those of the next.
static inline int sum_spacing(const Step *step, const Node *node) {
  if (node_is_panel_dot(node)) return reduction_sums(REDUCE_PANEL_DOT, node->domain);
  return node_is_extreme(node) ? step->extremes_per_column : step->sums_per_column;
}

// The type that a node with rows computes in.
static inline kry_type node_type(const Plan *plan, const Node *node) {
  return node->operation->kind == NODE_REDUCTION ? row_operand(plan, node)->type
                                                 : operands_of(plan, node)[node->operand_count - 1].type;
}

static inline bool task_can_use_gpu(const Task *task) {
  return task->kind == TASK_COMPUTE || task->has_foreign_code;
}
