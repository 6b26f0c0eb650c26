#include "runtime/graph/plan.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/core/common.h"
#include "runtime/graph/passes.h"

[[nodiscard]] static kry_status copy_structure(const Graph *graph, Plan *plan) {
  plan->operand_capacity = graph->operand_count;
  for (int n = 0; n < graph->node_count; n++)
    if (graph->nodes[n].operation->kind == NODE_REDUCTION)
      plan->operand_capacity += (size_t)SPECULATED_NODES * FIRST_TERM;
  plan->nodes = allocate(graph->node_count, sizeof(Node));
  plan->operands = allocate(plan->operand_capacity, sizeof(Operand));
  plan->slots = allocate(graph->slot_count, sizeof(Slot));
  if (!plan->nodes || !plan->operands || !plan->slots) return out_of_memory();

  for (int slot = 0; slot < graph->slot_count; slot++) plan->slots[plan->slot_count++] = graph->slots[slot];
  plan->literal_count = graph->literal_count;
  for (int n = 0; n < graph->node_count; n++) plan->nodes[plan->node_count++] = graph->nodes[n];
  for (int k = 0; k < graph->operand_count; k++) plan->operands[plan->operand_count++] = graph->operands[k];
  return KRY_OK;
}

static uint64_t fingerprint_of(const Graph *graph, PlanMode mode) {
  uint64_t hash = XXH3_64bits_withSeed(graph->operands, graph->operand_count * sizeof(Operand), mode.fused);
  for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    const char *name = node->operation->device.symbol ? node->operation->device.symbol : node->operation->name;
    hash = XXH3_64bits_withSeed(name, strlen(name), hash);
    hash = XXH3_64bits_withSeed(&node->formula, sizeof node->formula, hash);
  }
  return hash;
}

[[nodiscard]] static kry_status run_passes(const Graph *graph, Plan *plan) {
  KRY_TRY(copy_structure(graph, plan));
  // Ranks may destroy a vector at different times, and must still arrange their nodes alike.
  for (int slot = 0; slot < plan->slot_count && graph->communicates; slot++) plan->slots[slot].is_temporary = false;
  KRY_TRY(pass_breaks(plan));
  KRY_TRY(pass_steps(plan));
  for (int slot = 0; slot < graph->slot_count; slot++) plan->slots[slot].is_temporary = graph->slots[slot].is_temporary;
  pass_heads(plan);
  pass_overlap(plan);
  pass_shapes(plan);
  KRY_TRY(pass_temporaries(plan));
  KRY_TRY(pass_tasks(plan));
  pass_lanes(plan);
  return KRY_OK;
}

kry_status plan_create(const Graph *graph, PlanMode mode, Plan **plan) {
  Plan *made = calloc(1, sizeof *made);
  if (!made) return out_of_memory();
  made->references = 1;
  made->mode = mode;
  made->fingerprint = fingerprint_of(graph, mode);
  pthread_mutex_init(&made->device_lock, NULL);
  kry_status status = run_passes(graph, made);
  if (status != KRY_OK) {
    plan_release(made);
    return status;
  }
  count_event(KRY_COUNT_PLANS);
  *plan = made;
  return KRY_OK;
}

void plan_release(Plan *plan) {
  if (!plan || --plan->references > 0) return;
  if (plan->device_code) plan->free_device_code(plan->device_code);
  pthread_mutex_destroy(&plan->device_lock);
  for (int t = 0; t < plan->task_count; t++) free(plan->tasks[t].accesses);
  free(plan->whole.accesses);
  free(plan->tasks);
  free(plan->steps);
  free(plan->slots);
  free(plan->operands);
  free(plan->nodes);
  free(plan);
}
