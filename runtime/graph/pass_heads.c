// A break at the top of a loop has no group before it to join. Every thread of the next kernel can do it instead.
#include "runtime/graph/passes.h"

static bool can_be_head(const Plan *plan, const Step *step) {
  for (int n = step->first_node; n < step->end_node; n++)
    if (!fits_in_registers(plan, &plan->nodes[n])) return false;
  return step->kind == STEP_GROUP;
}

static bool can_take_head(const Plan *plan, const Step *step, const Step *head) {
  for (int n = step->first_node; n < step->end_node; n++)
    if (node_has_rows(&plan->nodes[n])) return step->depth == head->depth;
  return false;
}

void pass_heads(Plan *plan) {
  int kept = 0;
  for (int s = 0; s < plan->step_count; s++) {
    Step step = plan->steps[s];
    const Step *before = kept > 0 ? &plan->steps[kept - 1] : NULL;
    if (plan->mode.fused && before && can_take_head(plan, &step, before) && can_be_head(plan, before)) {
      step.first_node = before->first_node;
      kept--;
    }
    plan->steps[kept++] = step;
  }
  plan->step_count = kept;
}
