#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/graph/passes.h"

typedef struct {
  bool needs_memory;
  int written_in; // 1 + the last step that wrote it
  int local;
} Life;

// A temporary needs no memory if every group that reads it has written it first.
static void trace_lives(const Plan *plan, Life *lives) {
  for (int s = 0; s < plan->step_count; s++) {
    for (int n = plan->steps[s].first_node; n < plan->steps[s].end_node; n++) {
      const Node *node = &plan->nodes[n];
      // The output is last, so a node's reads are seen before its write.
      for (int k = 0; k < node->operand_count; k++) {
        const Operand *operand = operands_of(plan, node) + k;
        if (operand->slot == NO_SLOT || operand->local >= 0) continue;
        Life *life = &lives[operand->slot];
        bool stays_in_row = operand->role == ROLE_ROW && operand->is_whole && !node_is_panel_dot(node);
        bool reads_old_value = (operand->mode & KRY_READ) && life->written_in != s + 1;
        life->needs_memory |= !stays_in_row || reads_old_value || !plan->slots[operand->slot].is_temporary;
        if (operand->mode & KRY_WRITE) life->written_in = s + 1;
      }
    }
  }
}

static void number_locals(Plan *plan, int s, Life *lives) {
  Step *step = &plan->steps[s];
  for (int n = step->first_node; n < step->end_node; n++) {
    for (int k = 0; k < plan->nodes[n].operand_count; k++) {
      Operand *operand = &plan->operands[plan->nodes[n].first_operand + k];
      if (operand->slot == NO_SLOT || operand->local >= 0 || lives[operand->slot].needs_memory) continue;
      Life *life = &lives[operand->slot];
      if (life->written_in != s + 1) *life = (Life){.written_in = s + 1, .local = step->local_count++};
      operand->local = (int16_t)life->local;
    }
  }
}

kry_status pass_temporaries(Plan *plan) {
  if (!plan->mode.fused) return KRY_OK;
  Life *lives = allocate(plan->slot_count, sizeof *lives);
  if (!lives) return out_of_memory();
  trace_lives(plan, lives);
  for (int slot = 0; slot < plan->slot_count; slot++) lives[slot].written_in = 0;
  for (int s = 0; s < plan->step_count; s++) number_locals(plan, s, lives);
  free(lives);
  return KRY_OK;
}
