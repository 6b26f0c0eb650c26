// A loop without host tasks is resident: it lies inside one task. Any other is stepped: its two ends become entries in
// the list of tasks, which the scheduler follows.
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/graph/passes.h"

enum { UNWRITTEN = MAX_DEPTH + 1 };

typedef struct {
  const Plan *plan;
  Access *accesses;
  int count;
  int *access_of;     // for each slot: 1 + its index among the accesses, or 0
  int *written_depth; // for each access: the depth of a write that every later node there or deeper comes after
  bool repeats;       // the nodes at hand are copies from a loop in the same task, whose reads have been noted
} Survey;

static int find_access(Survey *survey, int slot) {
  if (survey->access_of[slot] == 0) {
    survey->accesses[survey->count] = (Access){.slot = slot};
    survey->written_depth[survey->count] = UNWRITTEN;
    survey->access_of[slot] = ++survey->count;
  }
  return survey->access_of[slot] - 1;
}

static void note_read(Survey *survey, int slot) {
  int index = find_access(survey, slot);
  survey->accesses[index].reads |= !survey->repeats && survey->written_depth[index] == UNWRITTEN;
}

static void note_node(Survey *survey, const Node *node, bool always_runs, Task *task) {
  const Operand *operands = operands_of(survey->plan, node);
  task->has_foreign_code |= node->operation->on_gpu != NULL;
  for (int k = 0; k < node->operand_count; k++) {
    const Operand *operand = &operands[k];
    if (operand->slot == NO_SLOT || operand->local >= 0) continue;
    if (operand->mode & KRY_READ) note_read(survey, operand->slot);
    for (int bound = 0; bound < BOUNDS; bound++)
      if (operand->given_by[bound] != NO_SLOT) note_read(survey, operand->given_by[bound]);
    task->has_moving_view |= !operand_is_fixed(operand);
  }
  for (int k = 0; k < node->operand_count; k++) {
    const Operand *operand = &operands[k];
    if (!(operand->mode & KRY_WRITE) || operand->local >= 0) continue;
    int index = find_access(survey, operand->slot);
    survey->accesses[index].writes = true;
    survey->accesses[index].overwrites |= operand->covers && always_runs;
    survey->accesses[index].overwrites_unless_left |= operand->covers && node->depth == task->depth;
    if (operand->covers && node->depth < survey->written_depth[index]) survey->written_depth[index] = node->depth;
  }
}

[[nodiscard]] static kry_status survey_task(Survey *survey, Task *task) {
  const Plan *plan = survey->plan;
  task->first_node = task->first_step < task->end_step ? plan->steps[task->first_step].first_node : 0;
  task->end_node = task->first_step < task->end_step ? plan->steps[task->end_step - 1].end_node : 0;
  for (int s = task->first_step; s < task->end_step; s++) {
    task->has_control |= plan->steps[s].has_control;
    task->communicates |= plan->steps[s].communicates;
    task->has_loop |= plan->steps[s].kind == STEP_LOOP_BEGIN;
  }

  survey->count = 0;
  survey->repeats = false;
  bool may_have_left = false;
  for (int n = task->first_node, depth = task->depth; n < task->end_node; depth = plan->nodes[n++].depth) {
    const Node *node = &plan->nodes[n];
    for (int index = 0; node->depth < depth && index < survey->count; index++)
      if (survey->written_depth[index] > node->depth) survey->written_depth[index] = UNWRITTEN;
    if (node_is_barrier(node)) survey->repeats = node_is_control(node, CONTROL_IF_LEFT) && n > task->first_node;
    note_node(survey, node, node->depth == task->depth && !may_have_left, task);
    may_have_left |= node_is_control(node, CONTROL_BREAK) && node->body <= task->depth;
  }

  for (int index = 0; index < survey->count; index++) survey->access_of[survey->accesses[index].slot] = 0;
  task->accesses = allocate(survey->count, sizeof(Access));
  if (!task->accesses) return out_of_memory();
  memcpy(task->accesses, survey->accesses, survey->count * sizeof(Access));
  task->access_count = survey->count;
  return KRY_OK;
}

static bool loop_is_resident(const Plan *plan, int begin) {
  for (int s = begin; s < plan->steps[begin].partner; s++)
    if (plan->steps[s].kind == STEP_HOST) return false;
  return plan->mode.fused;
}

static TaskKind task_kind(const Plan *plan, int s) {
  switch (plan->steps[s].kind) {
  case STEP_HOST:
    return TASK_HOST;
  case STEP_LOOP_BEGIN:
    return loop_is_resident(plan, s) ? TASK_COMPUTE : TASK_LOOP_BEGIN;
  case STEP_LOOP_END:
    return TASK_LOOP_END;
  default:
    return TASK_COMPUTE;
  }
}

static void divide_into_tasks(Plan *plan) {
  int open_loops[MAX_DEPTH + 1] = {0};
  bool share_tasks = plan->mode.fused && plan->mode.is_recording;
  for (int s = 0, end; s < plan->step_count; s = end) {
    const Step *step = &plan->steps[s];
    TaskKind kind = task_kind(plan, s);
    end = kind == TASK_COMPUTE && step->kind == STEP_LOOP_BEGIN ? step->partner + 1 : s + 1;

    Task *last = plan->task_count > 0 ? &plan->tasks[plan->task_count - 1] : NULL;
    if (share_tasks && last && last->kind == TASK_COMPUTE && kind == TASK_COMPUTE && step->depth >= last->depth) {
      last->end_step = end;
      continue;
    }
    int t = plan->task_count++;
    plan->tasks[t] = (Task){.kind = kind, .depth = step->depth, .first_step = s, .end_step = end};
    if (kind == TASK_LOOP_BEGIN) open_loops[step->depth] = t;
    if (kind == TASK_LOOP_END) {
      plan->tasks[t].partner = open_loops[step->depth];
      plan->tasks[open_loops[step->depth]].partner = t;
    }
  }
}

kry_status pass_tasks(Plan *plan) {
  plan->tasks = allocate(plan->step_count, sizeof(Task));
  Survey survey = {.plan = plan,
                   .accesses = allocate(plan->slot_count, sizeof(Access)),
                   .access_of = allocate(plan->slot_count, sizeof(int)),
                   .written_depth = allocate(plan->slot_count, sizeof(int))};
  kry_status status =
      plan->tasks && survey.accesses && survey.access_of && survey.written_depth ? KRY_OK : out_of_memory();
  if (status == KRY_OK) {
    divide_into_tasks(plan);
    plan->whole = (Task){.kind = TASK_COMPUTE, .end_step = plan->step_count};
    status = survey_task(&survey, &plan->whole);
  }
  for (int t = 0; t < plan->task_count && status == KRY_OK; t++) status = survey_task(&survey, &plan->tasks[t]);
  free(survey.accesses);
  free(survey.access_of);
  free(survey.written_depth);
  return status;
}
