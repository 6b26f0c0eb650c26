// A reduction after a break may take its sums before it, with those of the group that the break ends: its result is
// stored only at its own place, which the break guards. An input that is made after the break is made once more, into a
// temporary. So a solver that tests as soon as it has the norm needs no extra pass, and no extra message.
#include "runtime/graph/passes.h"

typedef struct {
  Plan *plan;
  Step *group;       // the plan's last
  const Node *stays; // the nodes after the break, so far, that have not moved
  int stay_count;
} Speculation;

static void append(const Speculation *speculation, Node node) {
  speculation->plan->nodes[speculation->plan->node_count++] = node;
  speculation->group->end_node++;
}

static bool follows_any(const Plan *plan, const Node *nodes, int count, const Node *node, Gap at_least) {
  for (int n = 0; n < count; n++)
    if (depend(plan, &nodes[n], node) >= at_least) return true;
  return false;
}

static bool fits_rows_of_group(const Speculation *speculation, const Node *node) {
  const Plan *plan = speculation->plan;
  const Step *group = speculation->group;
  const Operand *rows = row_operand(plan, node);
  int row_nodes = 0, like_reductions = 0;
  for (const Node *member = plan->nodes + group->first_node; member < plan->nodes + group->end_node; member++) {
    row_nodes += node_has_rows(member);
    if (member->operation->kind != NODE_REDUCTION) continue;
    const Operand *own = row_operand(plan, member);
    like_reductions += plan->slots[own->shape].space == plan->slots[rows->shape].space &&
                       own->constant[COLUMNS] == rows->constant[COLUMNS];
  }
  // A view that the break keeps in range must not be placed before it.
  for (int k = 0; k < node->operand_count; k++)
    if (!operand_is_fixed(operands_of(plan, node) + k) || operands_of(plan, node)[k].role == ROLE_PANEL) return false;
  return like_reductions > 0 && row_nodes + SPECULATED_NODES < MAX_GROUP_ROW_NODES &&
         !follows_any(plan, plan->nodes + group->first_node, group->end_node - group->first_node, node, LATER_GROUP);
}

static int uses_in_memory(const Plan *plan, const Node *node, int slot) {
  int uses = 0;
  for (int k = 0; k < node->operand_count; k++)
    uses += operands_of(plan, node)[k].slot == slot && operands_of(plan, node)[k].local < 0;
  return uses;
}

static bool can_remake(const Speculation *speculation, const Node *maker, const Node *reduction) {
  const Plan *plan = speculation->plan;
  if (maker->operation->kind != NODE_POINTWISE || depend(plan, maker, reduction) != SAME_GROUP) return false;
  const Operand *made = operands_of(plan, maker) + maker->operand_count - 1;
  for (int n = speculation->group->first_node; n < speculation->group->end_node; n++)
    if (uses_in_memory(plan, &plan->nodes[n], made->slot) > 0) return false;
  for (int k = 0; k < reduction->operand_count; k++) {
    const Operand *operand = operands_of(plan, reduction) + k;
    if (operand->slot == made->slot && !operand->is_whole) return false;
    if ((operand->mode & KRY_WRITE) && uses_in_memory(plan, maker, operand->slot) > 0) return false;
  }
  return made->mode == KRY_WRITE && made->covers && uses_in_memory(plan, maker, made->slot) == 1 &&
         fits_rows_of_group(speculation, maker) &&
         !follows_any(plan, speculation->stays, (int)(maker - speculation->stays), maker, SAME_GROUP);
}

static void remake(const Speculation *speculation, Node maker, const Node *reduction) {
  Plan *plan = speculation->plan;
  for (int k = 0; k < maker.operand_count; k++) plan->operands[plan->operand_count + k] = operands_of(plan, &maker)[k];
  maker.first_operand = plan->operand_count;
  plan->operand_count += maker.operand_count;
  Operand *made = &plan->operands[plan->operand_count - 1];
  made->local = (int16_t)speculation->group->local_count++;
  for (Operand *input = plan->operands + reduction->first_operand;
       input < operands_of(plan, reduction) + reduction->operand_count; input++)
    if (input->slot == made->slot) input->local = made->local;
  append(speculation, maker);
}

static bool move_reduction(const Speculation *speculation, const Node *reduction) {
  if (!fits_rows_of_group(speculation, reduction)) return false;
  const Node *makers[SPECULATED_NODES];
  int count = 0;
  for (const Node *node = speculation->stays; node < speculation->stays + speculation->stay_count; node++) {
    if (depend(speculation->plan, node, reduction) == INDEPENDENT) continue;
    if (count == SPECULATED_NODES || !can_remake(speculation, node, reduction)) return false;
    makers[count++] = node;
  }
  for (int k = 0; k < count; k++) remake(speculation, *makers[k], reduction);
  append(speculation, *reduction);
  return true;
}

static bool move(const Speculation *speculation, const Node *node) {
  const Step *group = speculation->group;
  NodeKind kind = node->operation->kind;
  if (node->depth != group->depth || group->end_node - group->first_node + SPECULATED_NODES >= MAX_GROUP_NODES)
    return false;
  if (kind == NODE_REDUCTION) return move_reduction(speculation, node);
  // Scalar work moves too, since a reduction may have to follow it.
  if (kind != NODE_SCALAR || node->formula.count == 0) return false;
  if (follows_any(speculation->plan, speculation->stays, speculation->stay_count, node, SAME_GROUP)) return false;
  append(speculation, *node);
  return true;
}

int speculate(Plan *plan, Node *nodes, int count) {
  Speculation speculation = {plan, &plan->steps[plan->step_count - 1], nodes, 0};
  for (int n = 0; n < count; n++)
    if (!move(&speculation, &nodes[n])) nodes[speculation.stay_count++] = nodes[n];
  return speculation.stay_count;
}
