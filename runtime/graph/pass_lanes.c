#include "runtime/graph/passes.h"

static bool can_fork(const Step *step) {
  return step->kind == STEP_GROUP && !step->has_control && !step->communicates && !step->takes_ghosts_late;
}

static bool can_join_wave(const Plan *plan, const Step *step) {
  const Step *previous = step - 1;
  if (step->waits_for_sums || step->waits_for_ghosts) return false;
  if (!can_fork(step) || !can_fork(previous) || previous->depth != step->depth || previous->lane + 1 == MAX_LANES)
    return false;
  for (const Step *other = previous - previous->lane; other < step; other++)
    if (!steps_are_independent(plan, other, step)) return false;
  return true;
}

void pass_lanes(Plan *plan) {
  for (int t = 0; t < plan->task_count; t++)
    for (int s = plan->tasks[t].first_step + 1; s < plan->tasks[t].end_step; s++)
      if (can_join_wave(plan, &plan->steps[s])) plan->steps[s].lane = plan->steps[s - 1].lane + 1;
}
