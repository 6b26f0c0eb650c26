#include "runtime/cpu/strips.h"

#include <string.h>

#include "runtime/core/common.h"
#include "runtime/cpu/strip_kernels.h"
#include "runtime/cpu/team.h"

enum { STRIPS_BETWEEN_POLLS = 4 };

// Room for one strip of any type.
typedef struct {
  alignas(64) double parts[2 * STRIP_ROWS];
} Scratch;

typedef struct {
  const RowPass *pass;
  int64_t column;
  int first, count;
  double *sums;
  Scratch terms[MAX_TERMS], locals[MAX_GROUP_ROW_NODES];
} Strip;

static void *rows_of(Strip *strip, const RowNode *node, int input) {
  if (input >= FIRST_TERM && node->node->operation->kind == NODE_POINTWISE) return &strip->terms[input - FIRST_TERM];
  int local = operands_of(strip->pass->plan, node->node)[input].local;
  if (local >= 0) return &strip->locals[local];
  const Block *block = &node->operands[input];
  return (char *)block->data + (strip->column * block->stride + strip->first) * type_size(block->type);
}

// This strip of the panel that goes with the current column.
static Block panel_strip(const Strip *strip, const RowNode *node, int input) {
  Block panel = node->operands[input];
  if (!node_is_gram(node->node)) panel = block_among(panel, strip->pass->step->columns, strip->column);
  panel.data = (char *)panel.data + (size_t)strip->first * type_size(panel.type);
  return panel;
}

// Up to COLUMNS_AT_ONCE columns of it, in the node's type. A node with a panel leaves the last terms unused.
static Block panel_tile(Strip *strip, Block panel, int first, int count, kry_type type) {
  panel.data = (char *)panel.data + first * panel.stride * type_size(panel.type);
  if (panel.type == type) return panel;
  Scratch *converted = strip->terms + MAX_TERMS - COLUMNS_AT_ONCE;
  for (int j = 0; j < count; j++)
    strip_kernels(type)->convert(strip->count, block_column(panel, j).data, panel.type, converted + j);
  return block_make(converted, strip->count, count, (long long)sizeof *converted / type_size(type), type);
}

static void run_combination(Strip *strip, const RowNode *node, Term term, kry_type type, void *out) {
  Block panel = panel_strip(strip, node, term.b), weights = block_column(node->operands[term.a], strip->column);
  memset(out, 0, (size_t)strip->count * type_size(type));
  for (int first = 0; first < node->panel_columns; first += COLUMNS_AT_ONCE) {
    int count = (int)min64(COLUMNS_AT_ONCE, node->panel_columns - first);
    strip_kernels(type)->add_columns(strip->count, panel_tile(strip, panel, first, count, type), count, weights, first,
                                     out);
  }
}

static void run_term(Strip *strip, const RowNode *node, Term term, kry_type type, void *out) {
  const StripKernels *kernels = strip_kernels(type);
  int n = strip->count;
  switch (term.kind) {
  case TERM_FILL:
    kernels->fill(n, block_get_spread(node->operands[term.a], 0, strip->column), out);
    break;
  case TERM_SCALE:
    kernels->scale(n, block_get_spread(node->operands[term.a], 0, strip->column), rows_of(strip, node, term.b), out);
    break;
  case TERM_ADD_SCALED:
    kernels->add_scaled(n, block_get_spread(node->operands[term.a], 0, strip->column), rows_of(strip, node, term.b),
                        rows_of(strip, node, term.c), out);
    break;
  case TERM_MUL:
    kernels->multiply(n, rows_of(strip, node, term.a), rows_of(strip, node, term.b), out);
    break;
  case TERM_CONVERT:
    kernels->convert(n, rows_of(strip, node, term.a), node->operands[term.a].type, out);
    break;
  case TERM_COMBINE:
    run_combination(strip, node, term, type, out);
    break;
  case TERM_COPY:
    memmove(out, rows_of(strip, node, term.a), (size_t)n * type_size(type));
    break;
  default: {
    int inputs = term_inputs(term.kind);
    kernels->entrywise(term.kind, n, rows_of(strip, node, term.a), rows_of(strip, node, inputs > 1 ? term.b : term.a),
                       rows_of(strip, node, inputs > 2 ? term.c : term.a), out);
  }
  }
}

static void *output_of(Strip *strip, const RowNode *node) {
  return rows_of(strip, node, node->node->operand_count - 1);
}

static void run_merged(Strip *strip, const RowNode *node) {
  const RowNode *scaling = node->scaling;
  Term sum = node->node->formula.terms[0], product = scaling->node->formula.terms[0];
  Value factor = block_get_spread(scaling->operands[product.a], 0, strip->column);
  if (sum.kind == TERM_SUB) factor = value_complex(-factor.re, -factor.im);
  int other = rows_of(strip, node, sum.b) == output_of(strip, scaling) ? sum.a : sum.b;
  strip_kernels(node->operands[other].type)
      ->add_scaled(strip->count, factor, rows_of(strip, scaling, product.b), rows_of(strip, node, other),
                   output_of(strip, node->copy ? node->copy : node));
}

static void run_pointwise(Strip *strip, const RowNode *node) {
  const Formula *formula = &node->node->formula;
  int output = node->node->operand_count - 1;
  for (int t = 0; t < formula->count; t++) {
    void *out = rows_of(strip, node, t == formula->count - 1 ? output : FIRST_TERM + t);
    run_term(strip, node, formula->terms[t], node->operands[output].type, out);
  }
}

static void run_panel_dot(Strip *strip, const RowNode *node) {
  kry_type type = node->operands[1].type;
  const StripKernels *kernels = strip_kernels(type);
  int64_t spacing = sum_spacing(strip->pass->step, node->node);
  double *sums = strip->sums + node->node->first_sum + strip->column * node->panel_columns * spacing;
  Block panel = panel_strip(strip, node, 0);
  const void *y = rows_of(strip, node, 1);
  bool conjugates = node->node->operation->reduction != REDUCE_PANEL_TDOT;
  for (int first = 0; first < node->panel_columns; first += COLUMNS_AT_ONCE, sums += COLUMNS_AT_ONCE * spacing) {
    int count = (int)min64(COLUMNS_AT_ONCE, node->panel_columns - first);
    Block tile = panel_tile(strip, panel, first, count, type);
    bool is_full = conjugates && strip->count == STRIP_ROWS && count == COLUMNS_AT_ONCE;
    if (is_full) kernels->dots(tile.data, tile.stride, y, sums);
    for (int j = 0; j < count && !is_full; j++)
      (conjugates ? kernels->dot : kernels->tdot)(strip->count, block_column(tile, j).data, y, sums + j * spacing);
  }
}

static void run_reduction(Strip *strip, const RowNode *node) {
  const Block *first = &node->operands[0];
  const StripKernels *kernels = strip_kernels(first->type);
  int64_t spacing = sum_spacing(strip->pass->step, node->node);
  double *sums = strip->sums + node->node->first_sum + strip->column * spacing;
  const char *x = rows_of(strip, node, 0);
  Reduction reduction = node->node->operation->reduction;
  if (reduction == REDUCE_SUM) kernels->sum(strip->count, x, sums);
  if (reduction == REDUCE_NORM) kernels->squares(strip->count, x, sums);
  if (reduction == REDUCE_NORM_1) kernels->moduli(strip->count, x, sums);
  if (reduction_is_extreme(reduction)) {
    int64_t first_row = reduction_has_first_row(reduction) ? block_get(node->operands[1], 0, 0).whole : 0;
    kernels->extreme(reduction, strip->count, x, first_row + strip->first, sums);
  }
  if (reduction == REDUCE_DOT) kernels->dot(strip->count, x, rows_of(strip, node, 1), sums);
  if (reduction == REDUCE_TDOT) kernels->tdot(strip->count, x, rows_of(strip, node, 1), sums);
}

static char *started_product(const Strip *strip, const RowNode *product) {
  return strip->pass->started_product + (size_t)strip->first * type_size(product->operands->type);
}

static void run_product(Strip *strip, const RowNode *node) {
  const Operation *operation = node->node->operation;
  int inputs = node->node->operand_count - 1;
  void *out = rows_of(strip, node, inputs);
  bool is_started = strip->pass->choice == REST_OF_BOUNDARY;
  if (is_started) memcpy(out, started_product(strip, node), (size_t)strip->count * type_size(node->operands->type));
  (is_started ? operation->boundary->add_ghosts : operation->rows)(node->operands, inputs, strip->column, strip->first,
                                                                   strip->count, out);
}

// Whether the strip belongs to this pass.
static bool choose_strip(const Strip *strip) {
  const RowPass *pass = strip->pass;
  if (pass->choice == ALL_STRIPS) return true;
  const RowNode *product = pass->nodes;
  while (product->node->operation->kind != NODE_PRODUCT) product++;
  const Boundary *boundary = product->node->operation->boundary;
  if (!boundary->has_rows_in(product->operands, strip->first, strip->count)) return pass->choice == INTERIOR_STRIPS;
  if (pass->choice == START_OF_BOUNDARY)
    boundary->without_ghosts(product->operands, product->node->operand_count - 1, 0, strip->first, strip->count,
                             started_product(strip, product));
  return pass->choice == WHOLE_BOUNDARY || pass->choice == REST_OF_BOUNDARY;
}

static void run_strip(Strip *strip) {
  const RowPass *pass = strip->pass;
  for (const RowNode *node = pass->nodes; node < pass->nodes + pass->node_count; node++) {
    const Operation *operation = node->node->operation;
    if (node->is_merged) continue;
    if (operation->kind == NODE_POINTWISE) {
      (node->scaling ? run_merged : run_pointwise)(strip, node);
    } else if (operation->kind == NODE_PRODUCT) {
      run_product(strip, node);
    } else if (!node_is_panel_dot(node->node)) {
      run_reduction(strip, node);
    }
  }
}

// After the other nodes, since a panel may have any of the columns that those write.
static void run_panel_dots(Strip *strip) {
  const RowPass *pass = strip->pass;
  for (const RowNode *node = pass->nodes; node < pass->nodes + pass->node_count; node++)
    for (strip->column = 0; node_is_panel_dot(node->node) && strip->column < pass->step->columns; strip->column++)
      run_panel_dot(strip, node);
}

void strips_run_part(void *argument, int part, int parts) {
  const RowPass *pass = argument;
  Strip strip; // not zeroed: its scratch is large
  strip.pass = pass;
  strip.sums = pass->sums + part * pass->sums_stride;
  bool is_first_pass = pass->choice == ALL_STRIPS || pass->choice == INTERIOR_STRIPS;
  if (is_first_pass) memset(strip.sums, 0, pass->step->sum_count * sizeof(double));

  int64_t end = part_start(pass->rows, part + 1, parts);
  for (int64_t first = part_start(pass->rows, part, parts); first < end; first += STRIP_ROWS) {
    strip.first = (int)first;
    strip.count = (int)min64(STRIP_ROWS, end - first);
    // The first part is the task's own thread's.
    if (pass->network && part == 0 && first / STRIP_ROWS % STRIPS_BETWEEN_POLLS == 0)
      pass->network->make_progress(pass->network->self);
    if (!choose_strip(&strip)) continue;
    // Columns are the inner loop, so that a product finds its strip of the matrix in the cache.
    for (strip.column = 0; strip.column < pass->step->columns; strip.column++) run_strip(&strip);
    run_panel_dots(&strip);
  }
}
