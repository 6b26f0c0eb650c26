// Nothing moves across control flow. But a condition is itself scalar work, so it ends the group before it, and the
// scalar nodes after it can still join that group.
#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/graph/passes.h"

typedef struct {
  Plan *plan; // its nodes are being written anew
  bool last_is_open;
} Builder;

static int open_room(const Builder *builder) {
  const Plan *plan = builder->plan;
  if (!builder->last_is_open || !plan->mode.fused) return 0;
  const Step *last = &plan->steps[plan->step_count - 1];
  return (int)max64(MAX_GROUP_NODES - (last->end_node - last->first_node), 0);
}

static void begin_step(Builder *builder, StepKind kind, int depth) {
  Plan *plan = builder->plan;
  int at = plan->node_count;
  plan->steps[plan->step_count++] =
      (Step){.kind = kind, .depth = depth, .first_node = at, .head_end = at, .end_node = at};
  builder->last_is_open = kind == STEP_GROUP;
}

static void add_to_last(Builder *builder, const Node *node) {
  Plan *plan = builder->plan;
  plan->nodes[plan->node_count++] = *node;
  plan->steps[plan->step_count - 1].end_node++;
}

static void add_in_new_step(Builder *builder, const Node *node) {
  static const StepKind steps[] = {
      [NODE_HOST] = STEP_HOST, [NODE_OPAQUE] = STEP_OPAQUE, [NODE_EXCHANGE] = STEP_EXCHANGE};
  NodeKind kind = node->operation->kind;
  begin_step(builder, kind < NODE_HOST ? STEP_GROUP : steps[kind], node->depth);
  add_to_last(builder, node);
}

static void add_segment(Builder *builder, Node *nodes, int count) {
  if (builder->last_is_open) count = speculate(builder->plan, nodes, count);
  Placement placement;
  fuse(builder->plan, nodes, count, open_room(builder), &placement);
  for (int n = 0; n < count; n++) nodes[n].is_early = placement.is_early[n];
  for (int draft = 0; draft < placement.draft_count; draft++) {
    for (int n = 0; n < count; n++)
      if (placement.draft_of[n] == draft && nodes[n].operation->kind == NODE_EXCHANGE)
        add_in_new_step(builder, &nodes[n]);

    bool has_step = draft == 0;
    for (int n = 0; n < count; n++) {
      if (placement.draft_of[n] != draft || nodes[n].operation->kind == NODE_EXCHANGE) continue;
      if (has_step)
        add_to_last(builder, &nodes[n]);
      else
        add_in_new_step(builder, &nodes[n]);
      has_step = true;
    }
  }
}

static void add_barrier(Builder *builder, const Node *node) {
  const Plan *plan = builder->plan;
  if (node_is_control(node, CONTROL_END_IF)) {
    // A group inside the body may be skipped, so nothing from after it can join.
    if (plan->steps[plan->step_count - 1].depth >= node->body) builder->last_is_open = false;
    return;
  }
  if (open_room(builder) > 0)
    add_to_last(builder, node);
  else
    add_in_new_step(builder, node);
  if (node_is_control(node, CONTROL_LOOP)) begin_step(builder, STEP_LOOP_BEGIN, node->body);
  if (node_is_control(node, CONTROL_NEXT)) begin_step(builder, STEP_LOOP_END, node->body);
}

kry_status pass_steps(Plan *plan) {
  Node *calls = plan->nodes;
  int count = plan->node_count;
  plan->nodes = allocate((size_t)count * (1 + SPECULATED_NODES), sizeof(Node));
  plan->steps = allocate(2 * (size_t)count, sizeof(Step));
  plan->node_count = 0;
  if (!plan->nodes || !plan->steps) {
    free(calls);
    return out_of_memory();
  }

  Builder builder = {.plan = plan};
  for (int first = 0, end = 0; first < count; first = end) {
    end = first + 1;
    if (node_is_barrier(&calls[first])) {
      add_barrier(&builder, &calls[first]);
    } else if (!plan->mode.fused) {
      add_in_new_step(&builder, &calls[first]);
    } else {
      while (end < count && end - first < MAX_SEGMENT && !node_is_barrier(&calls[end])) end++;
      add_segment(&builder, calls + first, end - first);
    }
  }
  free(calls);
  return KRY_OK;
}
