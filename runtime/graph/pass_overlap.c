// A message is waited for only before the first step that needs it, and never past control flow. A group that needs a
// reduction only for its scalar side is split, and a product takes its ghosts after the rows that need none.
#include <string.h>

#include "runtime/graph/passes.h"

static bool is_straight(const Step *first, const Step *later) {
  return later->kind <= STEP_OPAQUE && later->depth == first->depth;
}

static bool has_node(const Plan *plan, const Step *step, bool (*is_wanted)(const Node *)) {
  for (int n = step->first_node; n < step->end_node; n++)
    if (is_wanted(&plan->nodes[n])) return true;
  return false;
}

static bool is_reduction(const Node *node) {
  return node->operation->kind == NODE_REDUCTION;
}

static bool is_sent_reduction(const Node *node) {
  return is_reduction(node) && node->communicates;
}

// The user's GPU code has the host look at the conditions, and a task that calls MPI keeps its place.
static bool must_see_all(const Node *node) {
  return node_is_barrier(node) || node->operation->on_gpu || (node_stands_alone(node) && node->communicates);
}

static bool needs_sums(const Plan *plan, const Step *sender, const Node *node) {
  for (int n = sender->first_node; n < sender->end_node; n++)
    if (follows_scalars_of(plan, &plan->nodes[n], node)) return true;
  return must_see_all(node);
}

// Whether a node runs after its group's rows.
static bool is_in_tail(const Plan *plan, const Step *step, int n) {
  const Node *node = &plan->nodes[n];
  return step->kind == STEP_GROUP && n >= step->head_end && !node_has_rows(node) && !node->is_early;
}

static void split_off_tail(Plan *plan, int s) {
  Step *step = &plan->steps[s];
  Node tail[MAX_GROUP_NODES];
  int count = 0, kept = step->head_end;
  for (int n = step->head_end; n < step->end_node; n++) {
    if (is_in_tail(plan, step, n))
      tail[count++] = plan->nodes[n];
    else
      plan->nodes[kept++] = plan->nodes[n];
  }
  memcpy(plan->nodes + kept, tail, count * sizeof *tail);
  memmove(step + 2, step + 1, (plan->step_count++ - s - 1) * sizeof *step);
  step[1] = (Step){STEP_GROUP, step->depth, kept, kept, step->end_node};
  step->end_node = kept;
}

// The first step that cannot run while the sender's sums travel. It may be new.
static int find_user_of_sums(Plan *plan, int sender) {
  for (int s = sender + 1; s < plan->step_count; s++) {
    const Step *step = &plan->steps[s];
    if (!is_straight(&plan->steps[sender], step)) return s;
    bool tail_needs = false;
    for (int n = step->first_node; n < step->end_node; n++) {
      if (!needs_sums(plan, &plan->steps[sender], &plan->nodes[n])) continue;
      if (!is_in_tail(plan, step, n)) return s;
      tail_needs = true;
    }
    if (has_node(plan, step, is_sent_reduction)) return s + 1; // its tail comes after its own sums
    if (!tail_needs) continue;
    if (!has_node(plan, step, node_has_rows) || has_node(plan, step, is_reduction)) return s;
    split_off_tail(plan, s);
    return s + 1;
  }
  return plan->step_count;
}

static void overlap_sums(Plan *plan, int sender) {
  if (has_node(plan, &plan->steps[sender], node_is_barrier)) return;
  int user = find_user_of_sums(plan, sender);
  if (user == sender + 1) return;
  plan->steps[sender].runs_on = true;
  if (user < plan->step_count && !has_node(plan, &plan->steps[user - 1], is_sent_reduction))
    plan->steps[user].waits_for_sums = true;
}

static int uses_of(const Plan *plan, const Node *node, int slot) {
  int uses = 0;
  for (int k = 0; k < node->operand_count; k++) uses += operands_of(plan, node)[k].slot == slot;
  return uses;
}

// A GPU thread finds the lowest row of an extreme by taking its rows in order.
static bool can_take_late(const Plan *plan, const Step *step, int ghosts) {
  int products = 0;
  for (const Node *node = plan->nodes + step->first_node; node < plan->nodes + step->end_node; node++) {
    if (node_is_extreme(node) || (uses_of(plan, node, ghosts) > 0 && !node->operation->boundary)) return false;
    products += uses_of(plan, node, ghosts) > 0;
  }
  return products == 1;
}

static void overlap_exchange(Plan *plan, int sender) {
  Step *exchange = &plan->steps[sender];
  const Operand *ghosts = operands_of(plan, &plan->nodes[exchange->first_node]) + 2;
  if (ghosts->constant[COLUMNS] != 1) return;
  for (Step *step = exchange + 1; step < plan->steps + plan->step_count; step++) {
    bool is_straight_work = is_straight(exchange, step) && step->kind != STEP_EXCHANGE;
    step->takes_ghosts_late = is_straight_work && can_take_late(plan, step, ghosts->slot);
    step->waits_for_ghosts = !is_straight_work || has_node(plan, step, must_see_all);
    for (int n = step->first_node; n < step->end_node; n++)
      step->waits_for_ghosts |= uses_of(plan, &plan->nodes[n], ghosts->slot) > 0;
    step->waits_for_ghosts &= !step->takes_ghosts_late;
    if (step->waits_for_ghosts) return;
    exchange->runs_on = true;
    if (step->takes_ghosts_late) return;
  }
}

void pass_overlap(Plan *plan) {
  for (int s = 0; s < plan->step_count && plan_overlaps(plan); s++)
    if (has_node(plan, &plan->steps[s], is_sent_reduction)) overlap_sums(plan, s);
  for (int s = 0; s < plan->step_count && plan_overlaps(plan); s++)
    if (plan->steps[s].kind == STEP_EXCHANGE) overlap_exchange(plan, s);
}
