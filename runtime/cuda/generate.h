// Prints a group as CUDA source. The text depends on the group's structure alone, so equal groups share a kernel.
#pragma once

#include "runtime/core/text.h"
#include "runtime/graph/plan.h"

// The order of the slots and literals in a kernel's argument.
typedef struct {
  int *slots, *literals;
  int slot_count, literal_count;
  int batch;     // rows that a thread takes at a time, if blocks need not meet at the end; otherwise 0
  bool has_crew; // a whole block does the scalar work at its end
  int rows_slot; // of a loop's kernel
} Signature;

// The kernel is `kry_group`. If the group communicates it stops at this rank's sums, and `kry_group_end` does the rest.
[[nodiscard]] kry_status generate_group(const Plan *plan, const Step *step, Signature *signature, Text *source);
// A vector with the rows of the loop that `begin` opens, if all of that can be one kernel. Otherwise NO_SLOT.
int loop_rows_slot(const Plan *plan, const Step *begin);
[[nodiscard]] kry_status generate_loop(const Plan *plan, const Step *begin, Signature *signature, Text *source);
void signature_free(Signature *signature);

// The parts of the generator.
typedef struct {
  const Plan *plan;
  const Step *step;
  const Signature *signature;
  Text *out;
  bool is_crew;          // all of a block runs this code, with its variables in shared memory
  const Step *loop_body; // in a loop's kernel: all its nodes. Otherwise NULL.
} Generator;

int position_of(const int *list, int count, int item);
const char *type_symbol(kry_type type);
[[nodiscard]] kry_status find_signature(const Plan *plan, const Step *step, Signature *signature);
bool step_writes(const Plan *plan, const Step *step, int slot);
bool has_scalar_side(const Generator *generator);
// Whether a node of a loop's kernel touches an array of scalars that the loop writes, of which blocks keep no copies.
bool is_for_first_block(const Plan *plan, const Step *body, const Node *node);

// What comes before the kernels.
void generate_declarations(const Generator *generator);
// The head and the rows.
void generate_pass(const Generator *generator);
// All of the scalar side, and its stores: in one thread, whose variables are as they were loaded; or in a crew.
void generate_end(const Generator *generator);
// Declares the Block b<node>_<operand> for each of a node's operands, clearing `fits` if a view does not.
void generate_blocks(const Generator *generator, int n);
// Whether the group's scalar side writes enough entries to share them out.
bool needs_crew(const Plan *plan, const Step *step);
// Declares the control state and the 1 x 1 scalars as variables, and loads them.
void generate_scalar_loads(const Generator *generator);
void generate_scalar_stores(const Generator *generator);
// The scalar side of some nodes. Reductions end from `sums`.
void generate_scalar_nodes(const Generator *generator, int first, int end);
// The pass over the rows, up to publishing this block's sums. A loop's kernel brings its `own_sums`.
void generate_rows(const Generator *generator);
int rows_in_a_batch(const Generator *generator);

static inline int slot_number(const Generator *generator, int slot) {
  return position_of(generator->signature->slots, generator->signature->slot_count, slot);
}
