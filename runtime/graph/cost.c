#include "runtime/graph/cost.h"

const Operand *panel_of(const Plan *plan, const Node *node) {
  for (int k = 0; k < node->operand_count; k++)
    if (operands_of(plan, node)[k].role == ROLE_PANEL) return operands_of(plan, node) + k;
  return NULL;
}

// Whether the step has used the same entries before, in one of these modes.
static bool was_used(const Plan *plan, const Step *step, const Node *user, const Operand *operand, unsigned modes) {
  for (const Node *node = plan->nodes + step->first_node; node <= user; node++) {
    const Operand *end = node == user ? operand : operands_of(plan, node) + node->operand_count;
    for (const Operand *other = operands_of(plan, node); other < end; other++)
      if (other->slot == operand->slot && (other->mode & modes) && operands_share_view(other, operand)) return true;
  }
  return false;
}

static double columns_of(const Operand *operand) {
  return operand->given_by[COLUMNS] == NO_SLOT ? operand->constant[COLUMNS] : 1;
}

static double rows_of(const Operand *operand, Buffer *const *buffers) {
  return (double)buffers[operand->shape]->rows;
}

static void count_bytes(const Plan *plan, const Step *step, const Node *node, Buffer *const *buffers, Cost *cost) {
  for (const Operand *operand = operands_of(plan, node); operand < operands_of(plan, node) + node->operand_count;
       operand++) {
    if (operand->slot == NO_SLOT || operand->local >= 0) continue;
    const Buffer *buffer = buffers[operand->slot];
    if (buffer->kind != BUFFER_VECTOR && buffer->kind != BUFFER_RAW) continue;
    double column = rows_of(operand, buffers) * type_size(operand->type);
    bool loads = (operand->mode & KRY_READ) && !node->operation->is_preliminary &&
                 !was_used(plan, step, node, operand, KRY_READ_WRITE);
    bool stores = (operand->mode & KRY_WRITE) && !was_used(plan, step, node, operand, KRY_WRITE);
    if (operand->role == ROLE_PANEL)
      cost->column_bytes += column;
    else
      cost->bytes += (loads + stores) * column * columns_of(operand);
  }
}

// In real operations for each entry. Any function counts as one.
static int term_flops(TermKind kind, bool is_complex) {
  switch (kind) {
  case TERM_COPY:
  case TERM_FILL:
  case TERM_CONVERT:
  case TERM_COMBINE:
    return 0;
  case TERM_ADD_SCALED:
    return is_complex ? 8 : 2;
  case TERM_MUL:
  case TERM_SCALE:
  case TERM_DIV:
    return is_complex ? 6 : 1;
  default:
    return is_complex ? 2 : 1;
  }
}

static void count_flops(const Plan *plan, const Node *node, Buffer *const *buffers, Cost *cost) {
  const Operand *operands = operands_of(plan, node);
  const Operation *operation = node->operation;
  bool is_complex = type_domain(node_type(plan, node)) == DOMAIN_COMPLEX;
  int multiply_add = term_flops(TERM_ADD_SCALED, is_complex);
  if (operation->kind == NODE_PRODUCT || operation->multiplies) {
    for (int k = 0; k < node->operand_count; k++) {
      bool is_new = operands[k].slot != NO_SLOT;
      for (int earlier = 0; earlier < k; earlier++) is_new &= operands[earlier].slot != operands[k].slot;
      if (is_new) cost->flops += (double)buffers[operands[k].slot]->matrix_entries;
    }
    cost->flops *= multiply_add * columns_of(&operands[node->operand_count - 1]);
    return;
  }

  const Operand *rows = node_has_rows(node) ? row_operand(plan, node) : &operands[node->operand_count - 1];
  bool meets_every_column = node_is_gram(node) || !node_has_rows(node);
  if (panel_of(plan, node))
    cost->column_flops = multiply_add * rows_of(rows, buffers) * (meets_every_column ? columns_of(rows) : 1);
  int each = operation->kind == NODE_REDUCTION && !node_is_panel_dot(node) ? multiply_add : 0;
  for (int t = 0; t < node->formula.count; t++) each += term_flops(node->formula.terms[t].kind, is_complex);
  cost->flops = each * rows_of(rows, buffers) * columns_of(rows);
}

Cost node_cost(const Plan *plan, const Step *step, const Node *node, Buffer *const *buffers) {
  Cost cost = {0};
  if ((!node_has_rows(node) && !node_stands_alone(node)) || node->operation->only_fetches) return cost;
  count_bytes(plan, step, node, buffers, &cost);
  if (node_has_rows(node) || node->operation->multiplies || panel_of(plan, node))
    count_flops(plan, node, buffers, &cost);
  return cost;
}
