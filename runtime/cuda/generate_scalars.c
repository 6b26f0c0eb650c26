// The scalar side of a generated kernel. A 1 x 1 buffer is the array s<slot>, which the compiler keeps in registers.
// A crew keeps it in shared memory, and meets after each node.
#include <stdio.h>

#include "runtime/core/common.h"
#include "runtime/cuda/generate.h"

enum { MOST_ENTRIES_ALONE = 3 };

static int most_along(const Operand *operand, Bound bound, int extent) {
  return operand->given_by[bound] == NO_SLOT ? operand->constant[bound] : extent;
}

bool needs_crew(const Plan *plan, const Step *step) {
  for (const Node *node = plan->nodes + step->first_node; node < plan->nodes + step->end_node; node++) {
    for (const Operand *operand = operands_of(plan, node); operand < operands_of(plan, node) + node->operand_count;
         operand++) {
      if (operand->role != ROLE_SCALAR || !(operand->mode & KRY_WRITE)) continue;
      const Slot *slot = &plan->slots[operand->slot];
      if (most_along(operand, ROWS, slot->rows) * most_along(operand, COLUMNS, slot->columns) > MOST_ENTRIES_ALONE)
        return true;
    }
  }
  return false;
}

static const char *crew_of(const Generator *generator) {
  return generator->is_crew ? "crew_of_block()" : "crew_of_one()";
}

static void open_alone(const Generator *generator) {
  text_add(generator->out, generator->is_crew ? "if (threadIdx.x == 0) {\n" : "{\n");
}

static void close_and_meet(const Generator *generator) {
  text_add(generator->out, generator->is_crew ? "}\n__syncthreads();\n" : "}\n");
}

// A loop's kernel has the control state and the variables in shared memory from one group to the next.
static const char *control_of(const Generator *generator) {
  return generator->loop_body ? "(&control)" : "work.control";
}

static void generate_home(const Generator *generator, int number) {
  text_add(generator->out, generator->loop_body ? "variables + %d" : "arguments.slots[%d].data", number);
}

static const char *storage_of(kry_type type) {
  static const char *const storage[] = {"float", "double", "float", "double", "long long", "unsigned char"};
  static_assert(LENGTH(storage) == KRY_BOOL + 1);
  return storage[type];
}

static void generate_bound(const Generator *generator, const Operand *operand, Bound bound) {
  if (operand->given_by[bound] == NO_SLOT)
    text_add(generator->out, ", %d", operand->constant[bound]);
  else
    text_add(generator->out, ", s%d[0]", slot_number(generator, operand->given_by[bound]));
}

static void generate_block(const Generator *generator, const Operand *operand, const char *variable) {
  Text *out = generator->out;
  const char *type = type_symbol(operand->type);
  if (operand->slot == NO_SLOT) {
    const Signature *signature = generator->signature;
    text_add(out, "block_make((void *)&arguments.literals[%d].%s, 1, 1, 1, %s)",
             position_of(signature->literals, signature->literal_count, operand->literal),
             type_domain(operand->type) <= DOMAIN_INT ? "whole" : "re", type);
    return;
  }

  const Slot *slot = &generator->plan->slots[operand->slot];
  int number = slot_number(generator, operand->slot);
  if (!operand->is_whole) text_add(out, "block_cut(");
  if (slot_is_variable(slot))
    text_add(out, "block_make(%s, 1, 1, 1, %s)", variable, type);
  else if (slot->kind == BUFFER_SCALAR)
    text_add(out, "block_make(arguments.slots[%d].data, %d, %d, %d, %s)", number, slot->rows, slot->columns, slot->rows,
             type);
  else // its rows are not needed: those of the group are in `work`
    text_add(out, "block_make(arguments.slots[%d].data, 0, %d, arguments.slots[%d].stride, %s)", number, slot->columns,
             number, type);
  if (operand->is_whole) return;
  for (int bound = 0; bound < BOUNDS; bound++) generate_bound(generator, operand, bound);
  text_add(out, ", &fits)");
}

void generate_blocks(const Generator *generator, int n) {
  const Node *node = &generator->plan->nodes[n];
  int id = n - generator->step->first_node;
  for (int k = 0; k < node->operand_count; k++) {
    const Operand *operand = operands_of(generator->plan, node) + k;
    int number = slot_number(generator, operand->slot);
    char variable[32];
    snprintf(variable, sizeof variable, "s%d", number);
    // An early node may change a coefficient before the rows are run.
    if (node->operation->kind == NODE_POINTWISE && operand->slot != NO_SLOT &&
        slot_is_variable(&generator->plan->slots[operand->slot])) {
      snprintf(variable, sizeof variable, "held%d_%d", id, k);
      text_add(generator->out, "alignas(16) %s %s[] = {s%d[0], s%d[1]};\n", storage_of(operand->type), variable, number,
               number);
    }
    text_add(generator->out, "const Block b%d_%d = ", id, k);
    generate_block(generator, operand, variable);
    text_add(generator->out, ";\n");
  }
}

static bool uses_count(const Node *node) {
  return node_is_control(node, CONTROL_LOOP) || node_is_control(node, CONTROL_INDEX) ||
         node_is_control(node, CONTROL_NEXT) || node_is_control(node, CONTROL_IF_LEFT);
}

// A bit for the body of each loop whose count the group touches.
static unsigned counted_loops(const Generator *generator) {
  unsigned bodies = 0;
  for (int n = generator->step->first_node; n < generator->step->end_node; n++) {
    const Node *node = &generator->plan->nodes[n];
    if (uses_count(node)) bodies |= 1U << node->body;
  }
  return bodies;
}

static void generate_variables(const Generator *generator) {
  Text *out = generator->out;
  const char *place = generator->is_crew ? "__shared__ " : "";
  text_add(out, "%sunsigned off;\n", place);
  for (int body = 1; body <= MAX_DEPTH; body++)
    if (counted_loops(generator) >> body & 1) text_add(out, "%slong long index%d, limit%d;\n", place, body, body);
  for (int number = 0; number < generator->signature->slot_count; number++) {
    const Slot *slot = &generator->plan->slots[generator->signature->slots[number]];
    if (slot_is_variable(slot))
      text_add(out, "%s%s s%d[2]%s;\n", place, storage_of(slot->type), number, generator->is_crew ? "" : " = {}");
  }
}

void generate_scalar_loads(const Generator *generator) {
  Text *out = generator->out;
  const Signature *signature = generator->signature;
  const char *control = control_of(generator);
  generate_variables(generator);
  open_alone(generator);
  text_add(out, "off = %s->off;\n", control);
  for (int body = 1; body <= MAX_DEPTH; body++)
    if (counted_loops(generator) >> body & 1)
      text_add(out, "index%d = %s->index[%d], limit%d = %s->limit[%d];\n", body, control, body, body, control, body);

  // A crew loads them all first, since the compiler does not move a load past a store.
  for (int number = 0; number < signature->slot_count; number++) {
    const Slot *slot = &generator->plan->slots[signature->slots[number]];
    if (!slot_is_variable(slot)) continue;
    text_add(out, "const Value loaded%d = value_load(", number);
    generate_home(generator, number);
    text_add(out, ", 0, %s);\n", type_symbol(slot->type));
  }
  for (int number = 0; number < signature->slot_count; number++) {
    const Slot *slot = &generator->plan->slots[signature->slots[number]];
    if (slot_is_variable(slot))
      text_add(out, "value_store(loaded%d, s%d, 0, %s);\n", number, number, type_symbol(slot->type));
  }
  close_and_meet(generator);
}

bool step_writes(const Plan *plan, const Step *step, int slot) {
  for (const Node *node = plan->nodes + step->first_node; node < plan->nodes + step->end_node; node++)
    for (int k = 0; k < node->operand_count; k++)
      if (operands_of(plan, node)[k].slot == slot && (operands_of(plan, node)[k].mode & KRY_WRITE)) return true;
  return false;
}

void generate_scalar_stores(const Generator *generator) {
  Text *out = generator->out;
  const Plan *plan = generator->plan;
  const char *control = control_of(generator);
  open_alone(generator);
  if (generator->step->has_control) text_add(out, "%s->off = off;\n", control);
  for (int body = 1; body <= MAX_DEPTH; body++)
    if (counted_loops(generator) >> body & 1)
      text_add(out, "%s->index[%d] = index%d;\n%s->limit[%d] = limit%d;\n", control, body, body, control, body, body);

  for (int number = 0; number < generator->signature->slot_count; number++) {
    int slot = generator->signature->slots[number];
    if (!slot_is_variable(&plan->slots[slot]) || !step_writes(plan, generator->step, slot)) continue;
    const char *type = type_symbol(plan->slots[slot].type);
    text_add(out, "value_store(value_load(s%d, 0, %s), ", number, type);
    generate_home(generator, number);
    text_add(out, ", 0, %s);\n", type);
  }
  text_add(out, "}\n");
}

static void generate_formula(const Generator *generator, const Node *node, int id) {
  Text *out = generator->out;
  const Formula *formula = &node->formula;
  int output = node->operand_count - 1;
  bool is_single = true;
  for (int k = 0; k <= output; k++)
    is_single &= operand_is_single(generator->plan, operands_of(generator->plan, node) + k);

  if (is_single) {
    open_alone(generator);
    text_add(out, "const int row = 0, column = 0;\n");
  } else {
    for (int k = 0; k < output; k++) text_add(out, "fits &= block_spreads_to(b%d_%d, b%d_%d);\n", id, k, id, output);
    text_add(out, "const int rows = b%d_%d.rows, entries = fits ? rows * b%d_%d.columns : 0;\n", id, output, id,
             output);
    text_add(out, "for (int at = %s.member; at < entries; at += %s.size) {\n", crew_of(generator), crew_of(generator));
    text_add(out, "const int row = at %% rows, column = at / rows;\n");
  }
  for (int k = 0; k < output; k++)
    text_add(out, "const Value v%d = block_get_spread(b%d_%d, row, column);\n", k, id, k);
  for (int t = 0; t < formula->count; t++) {
    Term term = formula->terms[t];
    text_add(out, "const Value v%d = term_on_scalars(TermKind(%d), Domain(%d), v%d, v%d, v%d);\n", FIRST_TERM + t,
             term.kind, node->domain, term.a, term.b, term.c);
  }
  text_add(out, "block_set(v%d, b%d_%d, row, column);\n}\n", FIRST_TERM + formula->count - 1, id, output);
}

static void generate_control(const Generator *generator, const Node *node, int id) {
  Text *out = generator->out;
  ControlAction action = node->operation->control;
  if (action == CONTROL_INDEX) {
    text_add(out, "block_set(value_whole(index%d), b%d_0, 0, 0);\n", node->body, id);
    return;
  }
  if (action == CONTROL_POLL) {
    text_add(out, "block_set(value_whole(control_is_cancelled(%s, block_get(b%d_0, 0, 0).whole)), b%d_1, 0, 0);\n",
             control_of(generator), id, id);
    return;
  }
  if (action == CONTROL_NEXT)
    text_add(out, generator->loop_body ? "control.turns++;\n"
                                       : "atomicAdd((unsigned long long *)&work.control->turns, 1ULL);\n");
  text_add(out, "control_act(ControlAction(%d), %d, ", action, node->body);
  if (control_has_input(action))
    text_add(out, "block_get(b%d_0, 0, 0)", id);
  else
    text_add(out, "value_whole(0)");
  if (uses_count(node))
    text_add(out, ", &off, &index%d, &limit%d);\n", node->body, node->body);
  else
    text_add(out, ", &off, nullptr, nullptr);\n");
}

static void generate_operand_list(const Generator *generator, const Node *node, int id) {
  text_add(generator->out, "const Block operands[] = {");
  for (int k = 0; k < node->operand_count; k++) text_add(generator->out, "b%d_%d, ", id, k);
  text_add(generator->out, "};\n");
}

static void generate_reduction_end(const Generator *generator, const Node *node, int id) {
  Text *out = generator->out;
  generate_operand_list(generator, node, id);
  text_add(out, "fits &= reduction_store(Reduction(%d), Domain(%d), sums + %d, %d, operands, %d, %s);\n",
           node->operation->reduction, node->domain, node->first_sum, sum_spacing(generator->step, node),
           node->operand_count, crew_of(generator));
}

static void generate_routine(const Generator *generator, const Node *node, int id) {
  generate_operand_list(generator, node, id);
  text_add(generator->out, "fits &= %s(operands, %s);\n", node->operation->device.symbol, crew_of(generator));
}

static const char *who_runs(const Generator *generator, const Node *node) {
  if (generator->is_crew && node->operation->kind == NODE_CONTROL) return "threadIdx.x == 0 && ";
  if (generator->loop_body && is_for_first_block(generator->plan, generator->loop_body, node))
    return "blockIdx.x == 0 && ";
  return "";
}

void generate_scalar_nodes(const Generator *generator, int first, int end) {
  for (int n = first; n < end; n++) {
    const Node *node = &generator->plan->nodes[n];
    const Operation *operation = node->operation;
    if (operation->kind < NODE_REDUCTION) continue;
    int id = n - generator->step->first_node;
    text_add(generator->out, "if (%sis_running(off, %d)) { // %s\nbool fits = true;\n", who_runs(generator, node),
             node->depth, operation->name);
    generate_blocks(generator, n);
    if (operation->kind == NODE_REDUCTION)
      generate_reduction_end(generator, node, id);
    else if (operation->kind == NODE_CONTROL)
      generate_control(generator, node, id);
    else if (operation->routine)
      generate_routine(generator, node, id);
    else if (node->formula.count > 0)
      generate_formula(generator, node, id);
    text_add(generator->out, "note_fault(fits || %s.member > 0, work, %d);\n", crew_of(generator), id);
    close_and_meet(generator);
  }
}
