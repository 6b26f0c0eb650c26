#include "runtime/graph/passes.h"

// Places the pairs of extremes, or the other sums, of every column. Returns how many doubles a column has.
static int place_column_sums(Plan *plan, Step *step, bool extremes) {
  int per_column = 0;
  for (int n = step->first_node; n < step->end_node; n++) {
    Node *node = &plan->nodes[n];
    if (node->operation->kind != NODE_REDUCTION || node_is_panel_dot(node) || node_is_extreme(node) != extremes)
      continue;
    node->first_sum = step->sum_count + per_column;
    per_column += reduction_sums(node->operation->reduction, node->domain);
  }
  step->sum_count += per_column * step->columns;
  return per_column;
}

static void place_sums(Plan *plan, Step *step) {
  step->extremes_per_column = place_column_sums(plan, step, true);
  step->extreme_count = step->sum_count;
  step->sums_per_column = place_column_sums(plan, step, false);

  for (int n = step->first_node; n < step->end_node; n++) {
    Node *node = &plan->nodes[n];
    if (!node_is_panel_dot(node)) continue;
    const Operand *panel = operands_of(plan, node);
    int most_columns =
        panel->given_by[COLUMNS] == NO_SLOT ? panel->constant[COLUMNS] : plan->slots[panel->slot].columns;
    if (node_is_gram(node)) most_columns *= step->columns;
    node->first_sum = step->sum_count;
    // An empty panel keeps a place, so that its group still counts as one that reduces.
    step->sum_count += (most_columns > 0 ? most_columns : 1) * sum_spacing(step, node);
  }
}

void pass_shapes(Plan *plan) {
  int open_loops[MAX_DEPTH + 1] = {0};
  for (int s = 0; s < plan->step_count; s++) {
    Step *step = &plan->steps[s];
    step->rows_slot = NO_SLOT;
    for (int n = step->first_node; n < step->end_node; n++) {
      const Node *node = &plan->nodes[n];
      step->has_control |= node->operation->kind == NODE_CONTROL;
      step->communicates |= node->communicates;
      if (!node_has_rows(node)) continue;
      step->rows_slot = row_operand(plan, node)->shape;
      step->columns = row_operand(plan, node)->constant[COLUMNS];
    }
    place_sums(plan, step);

    if (step->kind == STEP_LOOP_BEGIN) open_loops[step->depth] = s;
    if (step->kind == STEP_LOOP_END) {
      step->partner = open_loops[step->depth];
      plan->steps[step->partner].partner = s;
    }
  }
}
