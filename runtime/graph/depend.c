// Dependences between nodes, from their declared accesses.
#include "runtime/graph/passes.h"

static bool writes(const Operand *operand) {
  return operand->mode & KRY_WRITE;
}

static bool writes_a_bound_of(const Operand *writer, const Operand *view) {
  for (int bound = 0; bound < BOUNDS && writes(writer); bound++)
    if (view->given_by[bound] == writer->slot) return true;
  return false;
}

// Both nodes have rows, and touch one vector.
static Gap gap_on_vector(const Node *earlier, const Operand *a, const Operand *b, int columns) {
  if (a->role == ROLE_ANY_ROW || b->role == ROLE_ANY_ROW) return LATER_GROUP;
  if (a->role == ROLE_ONE_COLUMN || b->role == ROLE_ONE_COLUMN) return LATER_GROUP;
  // On the GPU a panel reduction makes a pass of its own, after the group's other nodes.
  if (node_is_panel_dot(earlier)) return LATER_GROUP;
  // A group runs column by column, which is not the order of the calls when their columns are shifted.
  return columns == 1 || operands_share_view(a, b) ? SAME_GROUP : LATER_GROUP;
}

static Gap gap_between(const Plan *plan, const Node *earlier, const Operand *a, const Node *later, const Operand *b) {
  bool share_data = a->slot != NO_SLOT && a->slot == b->slot && (writes(a) || writes(b));
  bool moves_later_view = writes_a_bound_of(a, b);
  if (!share_data && !moves_later_view && !writes_a_bound_of(b, a)) return INDEPENDENT;

  NodeKind first = earlier->operation->kind, second = later->operation->kind;
  if (node_stands_alone(earlier) || node_stands_alone(later)) return LATER_GROUP;
  if (first == NODE_EXCHANGE) return SAME_GROUP;
  if (second == NODE_EXCHANGE) return LATER_GROUP;
  // Scalars are written after the pass over the rows, in call order.
  if (!node_has_rows(later)) return SAME_GROUP;
  if (moves_later_view) return LATER_GROUP;
  if (!share_data) return SAME_GROUP;
  if (b->role == ROLE_SCALAR) return writes(b) ? SAME_GROUP : LATER_GROUP;
  if (!node_has_rows(earlier)) return LATER_GROUP;
  return gap_on_vector(earlier, a, b, row_operand(plan, later)->constant[COLUMNS]);
}

Gap depend(const Plan *plan, const Node *earlier, const Node *later) {
  bool has_host = earlier->operation->kind == NODE_HOST || later->operation->kind == NODE_HOST;
  if (has_host && earlier->communicates && later->communicates) return LATER_GROUP;

  Gap gap = INDEPENDENT;
  for (int i = 0; i < earlier->operand_count; i++) {
    for (int j = 0; j < later->operand_count; j++) {
      Gap pair = gap_between(plan, earlier, operands_of(plan, earlier) + i, later, operands_of(plan, later) + j);
      if (pair > gap) gap = pair;
    }
  }
  return gap;
}

bool follows_scalars_of(const Plan *plan, const Node *earlier, const Node *later) {
  NodeKind kind = earlier->operation->kind;
  for (int i = 0; i < earlier->operand_count && kind >= NODE_REDUCTION && kind <= NODE_CONTROL; i++) {
    for (int j = 0; j < later->operand_count; j++) {
      const Operand *a = operands_of(plan, earlier) + i, *b = operands_of(plan, later) + j;
      bool is_scalar = a->slot != NO_SLOT && plan->slots[a->slot].kind == BUFFER_SCALAR;
      if (is_scalar && a->slot == b->slot && (writes(a) || writes(b))) return true;
      if (writes_a_bound_of(a, b) || writes_a_bound_of(b, a)) return true;
    }
  }
  return false;
}

bool moves_view_of(const Plan *plan, const Node *writer, const Node *reader) {
  for (int i = 0; i < writer->operand_count; i++)
    for (int j = 0; j < reader->operand_count; j++)
      if (writes_a_bound_of(operands_of(plan, writer) + i, operands_of(plan, reader) + j)) return true;
  return false;
}

bool fits_in_registers(const Plan *plan, const Node *node) {
  for (int k = 0; k < node->operand_count; k++)
    if (!operand_is_single(plan, operands_of(plan, node) + k)) return false;
  bool is_formula = node->operation->kind == NODE_SCALAR && node->formula.count > 0;
  return is_formula || node_is_control(node, CONTROL_INDEX) || node_is_control(node, CONTROL_BREAK);
}

bool steps_are_independent(const Plan *plan, const Step *a, const Step *b) {
  for (int i = a->first_node; i < a->end_node; i++)
    for (int j = b->first_node; j < b->end_node; j++)
      if (depend(plan, &plan->nodes[i], &plan->nodes[j]) != INDEPENDENT) return false;
  return true;
}
