// The frame of a group's kernel. Every thread runs the head in its own variables and takes its rows; the block that
// ends last adds up the sums, and one of its threads runs the head again, then the other scalar nodes, and stores them.
// Where those write many entries, all its threads do so together.
#include "runtime/cuda/generate.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/cuda/work.h"

enum { MAX_SHARED_SUMS = 256 };

extern const char device_prelude_source[];

int position_of(const int *list, int count, int item) {
  int position = 0;
  while (position < count && list[position] != item) position++;
  return position;
}

const char *type_symbol(kry_type type) {
  static const char *const symbols[] = {"KRY_F32", "KRY_F64", "KRY_C32", "KRY_C64", "KRY_INT", "KRY_BOOL"};
  static_assert(LENGTH(symbols) == KRY_BOOL + 1);
  return symbols[type];
}

static void add_slot(Signature *signature, int slot) {
  if (slot != NO_SLOT && position_of(signature->slots, signature->slot_count, slot) == signature->slot_count)
    signature->slots[signature->slot_count++] = slot;
}

kry_status find_signature(const Plan *plan, const Step *step, Signature *signature) {
  size_t most = (size_t)(step->end_node - step->first_node) * MAX_OPERANDS;
  *signature = (Signature){allocate(most * (1 + BOUNDS), sizeof(int)), allocate(most, sizeof(int)), 0, 0};
  if (!signature->slots || !signature->literals) return out_of_memory();
  for (const Node *node = plan->nodes + step->first_node; node < plan->nodes + step->end_node; node++) {
    for (const Operand *operand = operands_of(plan, node); operand < operands_of(plan, node) + node->operand_count;
         operand++) {
      if (operand->slot == NO_SLOT) signature->literals[signature->literal_count++] = operand->literal;
      add_slot(signature, operand->slot);
      for (int bound = 0; bound < BOUNDS; bound++) add_slot(signature, operand->given_by[bound]);
    }
  }
  return KRY_OK;
}

void signature_free(Signature *signature) {
  free(signature->slots);
  free(signature->literals);
  *signature = (Signature){0};
}

void generate_declarations(const Generator *generator) {
  const Node *nodes = generator->plan->nodes;
  text_add(generator->out, "%s", device_prelude_source);
  for (int n = generator->step->first_node; n < generator->step->end_node; n++) {
    const char *source = nodes[n].operation->device.source;
    for (int earlier = generator->step->first_node; earlier < n; earlier++)
      if (nodes[earlier].operation->device.source == source) source = NULL;
    if (source) text_add(generator->out, "%s", source);
  }
  // One more of each, since an array cannot be empty.
  text_add(generator->out, "struct Arguments {\n  Work work;\n  SlotAddress slots[%d];\n  Value literals[%d];\n};\n\n",
           generator->signature->slot_count + 1, generator->signature->literal_count + 1);
}

static void generate_entry(const Generator *generator, const char *name) {
  text_add(generator->out,
           "extern \"C\" __global__ void __launch_bounds__(BLOCK_THREADS, 4)\n"
           "%s(const __grid_constant__ Arguments arguments) {\n"
           "const Work &work = arguments.work;\n"
           "follow_previous_kernel();\n",
           name);
  generate_scalar_loads(generator);
  text_add(generator->out, "if (!is_running(off, %d)) return note_step(work, false);\n", generator->step->depth);
}

void generate_pass(const Generator *generator) {
  generate_scalar_nodes(generator, generator->step->first_node, generator->step->head_end);
  text_add(generator->out, "note_step(work, is_running(off, %d));\n", generator->step->depth);
  generate_rows(generator);
}

void generate_end(const Generator *generator) {
  Generator own = *generator;
  own.is_crew = generator->signature->has_crew;
  text_add(own.out, "{\n");
  if (own.is_crew) generate_scalar_loads(&own);
  generate_scalar_nodes(&own, own.step->first_node, own.step->end_node);
  generate_scalar_stores(&own);
  text_add(own.out, "}\n");
}

static void generate_gather(const Generator *generator) {
  const Step *step = generator->step;
  if (step->communicates || step->sum_count > MAX_SHARED_SUMS)
    text_add(generator->out, "double *sums = work.sums;\n");
  else if (step->sum_count > 0)
    text_add(generator->out, "__shared__ double sums[%d];\n", step->sum_count);
  if (step->extreme_count > 0) text_add(generator->out, "gather_extremes(work, %d, sums);\n", step->extreme_count);
  char function[32] = "gather_by_warps";
  if (step->columns == 1) snprintf(function, sizeof function, "gather<%d>", (int)min64(step->sums_per_column, 8));
  if (step->sums_per_column > 0)
    text_add(generator->out, "%s(work, %d, %d, sums);\n", function, step->extreme_count,
             step->sums_per_column * step->columns);
  for (int n = step->first_node; n < step->end_node; n++) {
    const Node *node = &generator->plan->nodes[n];
    if (node_is_panel_dot(node))
      text_add(generator->out, "%s(work, %d, panel%d * %d, sums);\n",
               step->columns == 1 ? "gather<PANEL_TILE>" : "gather_by_warps", node->first_sum, n - step->first_node,
               step->columns * sum_spacing(step, node));
  }
}

bool has_scalar_side(const Generator *generator) {
  for (int n = generator->step->first_node; n < generator->step->end_node; n++)
    if (generator->plan->nodes[n].operation->kind >= NODE_REDUCTION) return true;
  return false;
}

// True if the rows use only scalars that were loaded into variables, and the end needs nothing from them.
static bool can_end_early(const Generator *generator) {
  const Plan *plan = generator->plan;
  for (const Node *node = plan->nodes + generator->step->first_node; node < plan->nodes + generator->step->end_node;
       node++) {
    for (int k = 0; k < node->operand_count && node_has_rows(node); k++)
      if (operands_of(plan, node)[k].role == ROLE_SCALAR && !operand_is_single(plan, operands_of(plan, node) + k))
        return false;
  }
  return generator->step->sum_count == 0 && !generator->signature->has_crew;
}

static void generate_kernels(const Generator *generator) {
  const Step *step = generator->step;
  Text *out = generator->out;
  generate_entry(generator, "kry_group");
  if (step->rows_slot == NO_SLOT) {
    text_add(out, "note_step(work, true);\n");
    generate_end(generator);
    text_add(out, "}\n");
    return;
  }

  bool has_end = has_scalar_side(generator), ends_early = has_end && can_end_early(generator);
  if (ends_early)
    text_add(out, "const bool is_last = %sis_last_to_start(work);\n",
             step->takes_ghosts_late ? "!work.is_interior && " : "");
  generate_pass(generator);
  if (has_end) {
    // Loading again here keeps the scalars out of the registers meanwhile, and overlaps with the gathering.
    text_add(out, ends_early ? "if (is_last) {\n" : "if (is_last_block(work)) {\n");
    generate_scalar_loads(generator);
    generate_gather(generator);
    if (!step->communicates) {
      if (!generator->signature->has_crew) text_add(out, "if (threadIdx.x > 0) return;\n");
      generate_end(generator);
    }
    text_add(out, "}\n");
  }
  text_add(out, "}\n\n");

  if (!step->communicates) return;
  generate_entry(generator, "kry_group_end");
  text_add(out, "const double *sums = work.sums;\n");
  generate_end(generator);
  text_add(out, "}\n");
}

kry_status generate_group(const Plan *plan, const Step *step, Signature *signature, Text *source) {
  KRY_TRY(find_signature(plan, step, signature));
  signature->has_crew = needs_crew(plan, step);
  Generator generator = {plan, step, signature, source};
  generate_declarations(&generator);
  generate_kernels(&generator);
  if (step->rows_slot != NO_SLOT && !has_scalar_side(&generator)) signature->batch = rows_in_a_batch(&generator);
  return source->failed ? out_of_memory() : KRY_OK;
}
