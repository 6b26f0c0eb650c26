// What one iteration of a plan's deepest loop costs.
#include "runtime/graph/plan.h"

static void count_step(const Step *step, bool on_gpu, kry_plan_info *info) {
  info->kernels += step->kind == STEP_GROUP || step->kind == STEP_OPAQUE;
  info->reductions += step->sum_count > 0;
  info->overlapped_reductions += step->runs_on && step->kind == STEP_GROUP;
  info->overlapped_exchanges += step->runs_on && step->kind == STEP_EXCHANGE;
  info->forked += on_gpu && step->lane > 0;
  // Whatever MPI or a host task sees goes to the host and back.
  if (on_gpu && (step->communicates || step->kind == STEP_HOST)) info->transfers += 2;
  if (on_gpu && step->communicates && step->kind != STEP_HOST) info->host_waits++;
}

// The deepest, but not one that an if keeps for a special case. -1 if there is no loop.
static int find_main_loop(const Plan *plan) {
  int best = -1, best_rank = 0;
  for (int s = 0, open_loops = 0; s < plan->step_count; s++) {
    open_loops -= plan->steps[s].kind == STEP_LOOP_END;
    if (plan->steps[s].kind != STEP_LOOP_BEGIN) continue;
    int open_ifs = plan->steps[s].depth - ++open_loops, rank = open_loops - 2 * open_ifs;
    if (best >= 0 && rank <= best_rank) continue;
    best = s;
    best_rank = rank;
  }
  return best;
}

kry_plan_info plan_describe(const Plan *plan, bool on_gpu) {
  int loop = find_main_loop(plan), first = loop + 1, end = loop < 0 ? plan->step_count : plan->steps[loop].partner;
  kry_plan_info info = {0};
  for (int s = first; s < end; s++) count_step(&plan->steps[s], on_gpu, &info);
  for (const Task *task = plan->tasks; task < plan->tasks + plan->task_count; task++) {
    if (task->first_step >= end || task->end_step <= first || task->kind > TASK_HOST) continue;
    bool holds_the_loop = task->first_step < first;
    info.tasks += !holds_the_loop;
    // The host follows a loop itself if it is stepped or calls MPI, and so must fetch its condition.
    if (!on_gpu || task->kind != TASK_COMPUTE || (holds_the_loop && !task->communicates)) continue;
    info.host_waits++;
    info.transfers += task->has_control;
  }
  return info;
}
