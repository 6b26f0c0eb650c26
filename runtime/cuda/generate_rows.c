// The pass over the rows in a generated kernel. A vector that the group reaches through one view is loaded once into
// r<slot> and stored once; any other is read and written in place, in call order.
#include "runtime/cuda/generate.h"

#include "runtime/core/common.h"
#include "runtime/graph/cost.h"

enum { BYTES_IN_FLIGHT = 64, MAX_BATCH = 8 };

typedef struct {
  const Operand *operand; // its first use in the main pass
  int node, position;
  bool has_one_view, is_written;
} Use;

static const char *number_type(kry_type type) {
  static const char *const types[] = {"float", "double", "Complex<float>", "Complex<double>"};
  static_assert(LENGTH(types) == KRY_C64 + 1);
  return types[type];
}

static bool is_in_main_pass(const Node *node) {
  return node_has_rows(node) && !node_is_panel_dot(node);
}

static Use find_use(const Generator *generator, int slot) {
  Use use = {.has_one_view = true};
  for (int n = generator->step->head_end; n < generator->step->end_node; n++) {
    const Node *node = &generator->plan->nodes[n];
    for (int k = 0; k < node->operand_count && is_in_main_pass(node); k++) {
      const Operand *operand = operands_of(generator->plan, node) + k;
      if (operand->slot != slot) continue;
      if (operand->role == ROLE_PANEL) use.has_one_view = false;
      if (operand->role != ROLE_ROW) continue;
      if (!use.operand) use = (Use){operand, n - generator->step->first_node, k, use.has_one_view, false};
      use.has_one_view &= operands_share_view(use.operand, operand);
      use.is_written |= operand->mode & KRY_WRITE;
    }
  }
  use.has_one_view &= use.operand != NULL;
  return use;
}

static void generate_place(const Generator *generator, const Operand *operand, int id, int position) {
  text_add(generator->out, "column_of<%s>(b%d_%d, column)[row]", number_type(operand->type), id, position);
}

// An operand's entry in this row, its coefficient for this column, or an earlier term.
static void generate_entry(const Generator *generator, const Node *node, int id, int input) {
  if (input >= FIRST_TERM && node->operation->kind == NODE_POINTWISE) {
    text_add(generator->out, "t%d_%d", id, input - FIRST_TERM);
    return;
  }
  const Operand *operand = operands_of(generator->plan, node) + input;
  if (operand->role == ROLE_SCALAR)
    text_add(generator->out, "c%d_%d", id, input);
  else if (operand->role == ROLE_ONE_COLUMN)
    text_add(generator->out, "one%d_%d[k]", id, input);
  else if (find_use(generator, operand->slot).has_one_view)
    text_add(generator->out, "r%d[k]", slot_number(generator, operand->slot));
  else
    generate_place(generator, operand, id, input);
}

static void generate_term(const Generator *generator, const Node *node, int id, int t) {
  Text *out = generator->out;
  const char *type = number_type(node_type(generator->plan, node));
  Term term = node->formula.terms[t];
  text_add(out, "const %s t%d_%d = ", type, id, t);
  if (term.kind == TERM_COMBINE) {
    text_add(out, "combine<%s>(b%d_%d, b%d_%d, panel%d, column, row);\n", type, id, term.a, id, term.b, id);
    return;
  }
  if (term.kind == TERM_CONVERT) {
    text_add(out, "number<%s>(as_value(", type);
    generate_entry(generator, node, id, term.a);
    text_add(out, "));\n");
    return;
  }
  const int inputs[] = {term.a, term.b, term.c};
  text_add(out, "term_on_row<%s>(%d", type, term.kind);
  for (int k = 0; k < 3; k++) {
    text_add(out, k < term_inputs(term.kind) ? ", " : ", {}");
    if (k < term_inputs(term.kind)) generate_entry(generator, node, id, inputs[k]);
  }
  text_add(out, ");\n");
}

static void generate_reduction(const Generator *generator, const Node *node, int id) {
  Text *out = generator->out;
  Reduction reduction = node->operation->reduction;
  text_add(out, "add_row(Reduction(%d), ", reduction);
  for (int k = 0; k < 2; k++) {
    generate_entry(generator, node, id, k % reduction_vectors(reduction));
    text_add(out, ", ");
  }
  text_add(out, reduction_has_first_row(reduction) ? "block_get(b%d_1, 0, 0).re, " : "0, ", id);
  if (reduction_is_extreme(reduction))
    text_add(out, "row, own_extremes + %d);\n", node->first_sum);
  else
    text_add(out, "row, own_sums + %d);\n", node->first_sum - generator->step->extreme_count);
}

static void generate_row_node(const Generator *generator, const Node *node, int id) {
  Text *out = generator->out;
  const Operation *operation = node->operation;
  int output = node->operand_count - 1;
  text_add(out, "// %s\n", operation->name);
  if (operation->kind == NODE_REDUCTION) {
    generate_reduction(generator, node, id);
    return;
  }
  for (int t = 0; t < node->formula.count; t++) generate_term(generator, node, id, t);
  generate_entry(generator, node, id, output);
  if (operation->kind == NODE_POINTWISE) {
    text_add(out, " = t%d_%d;\n", id, node->formula.count - 1);
    return;
  }
  text_add(out, " = %s<%s>(row, column", operation->device.symbol, number_type(node_type(generator->plan, node)));
  for (int k = 0; k < output; k++) text_add(out, ", b%d_%d", id, k);
  text_add(out, ");\n");
}

static bool is_loaded(Use use) {
  return use.has_one_view && (use.operand->mode & KRY_READ);
}

static bool reads_any_row(const Plan *plan, const Node *node) {
  return node->operation->kind == NODE_PRODUCT && operands_of(plan, node)->role == ROLE_ANY_ROW;
}

// A thread takes several rows at a time if one would leave too few loads in flight to fill the memory's bandwidth.
int rows_in_a_batch(const Generator *generator) {
  for (int n = generator->step->head_end; n < generator->step->end_node; n++) {
    const Node *node = &generator->plan->nodes[n];
    if (reads_any_row(generator->plan, node) || node->formula.terms[0].kind == TERM_COMBINE) return 1;
  }
  int bytes = 0;
  for (int number = 0; number < generator->signature->slot_count; number++) {
    Use use = find_use(generator, generator->signature->slots[number]);
    if (is_loaded(use)) bytes += type_size(use.operand->type);
  }
  return bytes == 0 ? MAX_BATCH : (int)max64(1, min64(BYTES_IN_FLIGHT / bytes, MAX_BATCH));
}

static void open_batch_loop(const Generator *generator, int batch) {
  text_add(generator->out, "#pragma unroll\nfor (int k = 0; k < %d; k++) {\n", batch);
  text_add(generator->out, "const int row = first + k * row_step();\nif (k > 0 && row >= work.rows) continue;\n");
}

// Declares or loads the operands that stand for every column.
static void generate_lone_columns(const Generator *generator, int batch, bool declares) {
  for (int n = generator->step->head_end; n < generator->step->end_node; n++) {
    const Node *node = &generator->plan->nodes[n];
    int id = n - generator->step->first_node;
    for (int k = 0; k < node->operand_count; k++) {
      const Operand *operand = operands_of(generator->plan, node) + k;
      if (operand->role != ROLE_ONE_COLUMN) continue;
      const char *type = number_type(operand->type);
      if (declares)
        text_add(generator->out, "%s one%d_%d[%d];\n", type, id, k, batch);
      else
        text_add(generator->out, "one%d_%d[k] = column_of<%s>(b%d_%d, 0)[row];\n", id, k, type, id, k);
    }
  }
}

// All loads come before any use and all stores after, so that the loads are in flight together.
static void generate_loads(const Generator *generator, int batch) {
  const Signature *signature = generator->signature;
  for (int number = 0; number < signature->slot_count; number++) {
    Use use = find_use(generator, signature->slots[number]);
    if (use.has_one_view) text_add(generator->out, "%s r%d[%d];\n", number_type(use.operand->type), number, batch);
  }
  generate_lone_columns(generator, batch, true);
  open_batch_loop(generator, batch);
  generate_lone_columns(generator, batch, false);
  for (int number = 0; number < signature->slot_count; number++) {
    Use use = find_use(generator, signature->slots[number]);
    if (!is_loaded(use)) continue;
    text_add(generator->out, "r%d[k] = ", number);
    generate_place(generator, use.operand, use.node, use.position);
    text_add(generator->out, ";\n");
  }
  text_add(generator->out, "}\n");
}

static void generate_row(const Generator *generator) {
  const Step *step = generator->step;
  const Signature *signature = generator->signature;
  for (int n = step->head_end; n < step->end_node; n++)
    if (is_in_main_pass(&generator->plan->nodes[n]))
      generate_row_node(generator, &generator->plan->nodes[n], n - step->first_node);
  for (int number = 0; number < signature->slot_count; number++) {
    Use use = find_use(generator, signature->slots[number]);
    if (!use.has_one_view || !use.is_written || use.operand->local >= 0) continue;
    generate_place(generator, use.operand, use.node, use.position);
    text_add(generator->out, " = r%d[k];\n", number);
  }
}

static void generate_coefficients(const Generator *generator, const Node *node, int id) {
  const Formula *formula = &node->formula;
  for (int k = 0; k < node->operand_count; k++) {
    bool is_coefficient = false;
    for (int t = 0; t < formula->count; t++)
      is_coefficient |= term_has_coefficient(formula->terms[t].kind) && formula->terms[t].a == k;
    if (is_coefficient)
      text_add(generator->out, "const auto c%d_%d = number<%s>(block_get_spread(b%d_%d, 0, column));\n", id, k,
               number_type(node_type(generator->plan, node)), id, k);
  }
}

static void generate_views(const Generator *generator, int n) {
  const Node *node = &generator->plan->nodes[n];
  const Formula *formula = &node->formula;
  int id = n - generator->step->first_node;
  text_add(generator->out, "fits = true;\n");
  generate_blocks(generator, n);
  if (node_is_panel_dot(node))
    text_add(generator->out, "panel%d = reduction_rows(Reduction(%d), b%d_0, b%d_2, &fits);\n", id,
             node->operation->reduction, id, id);
  for (const Term *term = formula->terms; term < formula->terms + formula->count; term++)
    if (term->kind == TERM_COMBINE)
      text_add(generator->out, "const int panel%d = panel_columns(b%d_%d, true, b%d_%d, &fits);\n", id, id, term->b, id,
               term->a);
  const Operand *panel = panel_of(generator->plan, node);
  if (panel)
    text_add(generator->out, "note_panel(work, %d, b%d_%d.columns);\n", id, id,
             (int)(panel - operands_of(generator->plan, node)));
  text_add(generator->out, "note_fault(fits, work, %d);\n", id);
}

// The second launch takes the rows that the first has left. A group with a product takes one row at a time.
static void generate_choice_of_rows(const Generator *generator) {
  const Node *nodes = generator->plan->nodes + generator->step->first_node, *product = nodes;
  while (product->operation->kind != NODE_PRODUCT) product++;
  text_add(generator->out, "if (%s(first", product->operation->boundary->device_test);
  for (int k = 0; k < product->operand_count - 1; k++) text_add(generator->out, ", b%d_%d", (int)(product - nodes), k);
  text_add(generator->out, ") == work.is_interior) continue;\n");
}

static void generate_column(const Generator *generator) {
  const Step *step = generator->step;
  Text *out = generator->out;
  int sums = step->sums_per_column, extremes = step->extremes_per_column, batch = rows_in_a_batch(generator);
  bool publishes = sums > 0 && !generator->loop_body;
  if (publishes) text_add(out, "double own_sums[%d] = {};\n", sums);
  if (sums > 0 && step->takes_ghosts_late) text_add(out, "resume_sums(work, own_sums);\n");
  if (extremes > 0) text_add(out, "double own_extremes[%d] = {};\n", extremes);
  text_add(out, "#pragma unroll 1\nfor (unsigned first = first_row(); first < work.rows; first += %d * row_step()) {\n",
           batch);
  if (step->takes_ghosts_late) generate_choice_of_rows(generator);
  generate_loads(generator, batch);
  open_batch_loop(generator, batch);
  generate_row(generator);
  text_add(out, "}\n}\n");
  if (publishes) text_add(out, "publish(own_sums, %d, work, %d + column * %d);\n", sums, step->extreme_count, sums);
  if (extremes > 0) text_add(out, "publish_extremes(own_extremes, work, column * %d);\n", extremes);
}

void generate_rows(const Generator *generator) {
  const Step *step = generator->step;
  const Node *nodes = generator->plan->nodes;
  Text *out = generator->out;
  for (int n = step->head_end; n < step->end_node; n++)
    if (node_is_panel_dot(&nodes[n])) text_add(out, "int panel%d = 0;\n", n - step->first_node);
  text_add(out, "if (is_running(off, %d)) {\nbool fits;\n", step->depth);
  for (int n = step->head_end; n < step->end_node; n++) {
    if (nodes[n].is_early) generate_scalar_nodes(generator, n, n + 1);
    if (node_has_rows(&nodes[n])) generate_views(generator, n);
  }

  if (step->columns == 1)
    text_add(out, "{\nconstexpr int column = 0;\n");
  else
    text_add(out, "for (int column = blockIdx.y; column < %d; column += gridDim.y) {\n", step->columns);
  for (int n = step->head_end; n < step->end_node; n++)
    if (nodes[n].operation->kind == NODE_POINTWISE) generate_coefficients(generator, &nodes[n], n - step->first_node);
  generate_column(generator);
  text_add(out, "}\n");
  if (step->takes_ghosts_late) text_add(out, "if (work.is_interior) return;\n");

  for (int n = step->head_end; n < step->end_node; n++) {
    int id = n - step->first_node;
    if (node_is_panel_dot(&nodes[n]))
      text_add(out, "reduce_panels<%s>(Reduction(%d), b%d_0, panel%d, b%d_1, work, %d);\n",
               number_type(node_type(generator->plan, &nodes[n])), nodes[n].operation->reduction, id, id, id,
               nodes[n].first_sum);
  }
  text_add(out, "}\n");
  if (step->takes_ghosts_late) text_add(out, "if (work.is_interior) return; // after a break in the head\n");
}
