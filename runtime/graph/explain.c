#include "runtime/graph/explain.h"

#include <stdio.h>
#include <string.h>

#include "runtime/graph/passes.h"

const char scalar_work_name[] = "scalar arithmetic";

static bool is_worker(const Node *node) {
  return node_has_rows(node) || node_stands_alone(node);
}

static const Node *first_where(const Plan *plan, int first, int end, bool (*is_wanted)(const Node *)) {
  for (int n = first; n < end; n++)
    if (is_wanted(&plan->nodes[n])) return &plan->nodes[n];
  return NULL;
}

static const Node *first_in(const Plan *plan, const Step *step, bool (*is_wanted)(const Node *)) {
  return first_where(plan, step->first_node, step->end_node, is_wanted);
}

static bool is_product(const Node *node) {
  return node->operation->kind == NODE_PRODUCT;
}

static bool is_exchange(const Node *node) {
  return node->operation->kind == NODE_EXCHANGE;
}

static bool say(Split *split, const Node *node, const char *before, const Node *other, const char *after) {
  split->call = node->operation->name;
  snprintf(split->reason, sizeof split->reason, "%s%s%s", before, other ? other->operation->name : "", after);
  return true;
}

static bool reads_result_of(const Plan *plan, const Node *earlier, const Node *later) {
  for (const Operand *a = operands_of(plan, earlier); a < operands_of(plan, earlier) + earlier->operand_count; a++)
    for (const Operand *b = operands_of(plan, later); b < operands_of(plan, later) + later->operand_count; b++)
      if (a->slot == b->slot && (a->mode & KRY_WRITE) && (b->mode & KRY_READ)) return true;
  return false;
}

// The reduction of the step whose result reaches the node through scalar arithmetic, or NULL.
static const Node *reduction_behind(const Plan *plan, const Step *step, const Node *node) {
  const Node *first = plan->nodes + step->first_node, *found[MAX_GROUP_NODES] = {NULL};
  const Node *behind = NULL;
  for (int k = 0; k < step->end_node - step->first_node && k < MAX_GROUP_NODES; k++) {
    if (first[k].operation->kind == NODE_REDUCTION) found[k] = &first[k];
    for (int j = 0; j < k && node_is_scalar_work(&first[k]); j++)
      if (found[j] && reads_result_of(plan, &first[j], &first[k])) found[k] = found[j];
    if (found[k] && reads_result_of(plan, &first[k], node)) behind = found[k];
  }
  return behind;
}

static bool explain_by_data(const Plan *plan, const Step *before, const Node *node, Split *split) {
  const Node *reduction = reduction_behind(plan, before, node);
  if (reduction) return say(split, node, "it needs the result of ", reduction, "");
  for (int n = before->end_node - 1; n >= before->first_node; n--) {
    const Node *earlier = &plan->nodes[n];
    if (depend(plan, earlier, node) != LATER_GROUP) continue;
    if (follows_scalars_of(plan, earlier, node)) return say(split, node, "it needs a scalar from ", earlier, "");
    if (is_product(node)) return say(split, node, "it reads other rows of a vector that ", earlier, " writes");
    if (is_product(earlier)) return say(split, node, "it writes a vector of which ", earlier, " reads other rows");
    return say(split, node, "it shares a panel, or shifted columns, with ", earlier, "");
  }
  return false;
}

static bool has_control_between(const Plan *plan, const Step *before, const Step *step) {
  for (const Step *between = before; between < step; between++)
    if (between->kind >= STEP_LOOP_BEGIN || between->depth != step->depth || first_in(plan, between, node_is_barrier))
      return true;
  return first_where(plan, step->first_node, step->head_end, node_is_barrier);
}

bool explain_split(const Plan *plan, const Step *step, Split *split) {
  const Node *node = first_in(plan, step, is_worker), *other = NULL;
  const Step *before = step;
  while (node && !other && before > plan->steps) other = first_in(plan, --before, is_worker);
  if (!other) return false;

  if (node_stands_alone(node)) return say(split, node, "it runs code of its own", NULL, "");
  if (node_stands_alone(other)) return say(split, node, "it follows ", other, ", which runs code of its own");
  if (!plan->mode.fused) return say(split, node, "fusion is off, or the GPU has not seen these calls before", NULL, "");
  if (has_control_between(plan, before, step)) return say(split, node, "a loop, if or break comes between", NULL, "");
  for (const Step *earlier = before; earlier < step; earlier++)
    if (explain_by_data(plan, earlier, node, split)) return true;
  if (first_where(plan, before->end_node, step->first_node, is_exchange))
    return say(split, node, "a halo is sent between", NULL, "");
  if (plan->slots[before->rows_slot].space != plan->slots[step->rows_slot].space || before->columns != step->columns)
    return say(split, node, "its vectors have another layout or width than those of ", other, "");
  if (is_product(node) && first_in(plan, before, is_product))
    return say(split, node, "a kernel has one product, and the last has ", first_in(plan, before, is_product), "");
  if (before->communicates) return say(split, node, "it runs while the sums before it travel", NULL, "");
  if (node->operation->kind == NODE_REDUCTION) return say(split, node, "it waits to share a later reduction", NULL, "");
  return say(split, node, "the kernel before is full", NULL, "");
}

void name_step(const Plan *plan, const Step *step, char *name, size_t size) {
  size_t length = 0;
  snprintf(name, size, "%s", step->kind == STEP_EXCHANGE ? "packing a halo" : scalar_work_name);
  for (const Node *node = plan->nodes + step->first_node; node < plan->nodes + step->end_node && length < size;
       node++) {
    const char *call = node->operation->name;
    if (strncmp(call, "kry_", strlen("kry_")) == 0) call += strlen("kry_");
    if (is_worker(node)) length += snprintf(name + length, size - length, "%s%s", length ? " + " : "", call);
  }
}

const char *name_task(const Plan *plan, const Task *task) {
  if (task->has_loop) return "a loop";
  const Node *node = first_where(plan, task->first_node, task->end_node, is_worker);
  return node ? node->operation->name : scalar_work_name;
}
