// A whole loop as one kernel, for problems so small that launches would take most of the time. A thread keeps its rows
// from group to group, and each block keeps its own copy of the 1 x 1 scalars. So blocks need to meet only for sums,
// and around a product that reads what the loop writes.
#include "runtime/cuda/generate.h"

#include "runtime/core/common.h"
#include "runtime/cuda/work.h"

// The last keeps the kernel within its shared memory and the room for its argument.
enum { MOST_LOOP_GROUPS = 12, MOST_SLOTS_AND_LITERALS = 768 };

extern const char meeting_source[];

// All the nodes of the loop, as if they were one step.
static Step body_of(const Plan *plan, const Step *begin) {
  return (Step){
      .depth = begin->depth, .first_node = begin[1].first_node, .end_node = plan->steps[begin->partner - 1].end_node};
}

// Whether the loop may have to end for a cancellation, or for a view that does not fit.
static bool needs_news(const Plan *plan, const Step *body) {
  for (const Node *node = plan->nodes + body->first_node; node < plan->nodes + body->end_node; node++) {
    if (node_is_control(node, CONTROL_POLL)) return true;
    for (int k = 0; k < node->operand_count; k++)
      if (!operand_is_fixed(operands_of(plan, node) + k)) return true;
  }
  return false;
}

// The group whose meeting spreads such news, or NULL.
static const Step *find_herald(const Plan *plan, const Step *begin) {
  for (const Step *step = begin + 1; step < plan->steps + begin->partner; step++)
    if (step->sum_count > 0 && step->depth == begin->depth) return step;
  return NULL;
}

static bool writes_a_variable(const Plan *plan, const Node *node) {
  for (int k = 0; k < node->operand_count; k++) {
    const Operand *operand = operands_of(plan, node) + k;
    if ((operand->mode & KRY_WRITE) && slot_is_variable(&plan->slots[operand->slot])) return true;
  }
  return false;
}

bool is_for_first_block(const Plan *plan, const Step *body, const Node *node) {
  for (int k = 0; k < node->operand_count; k++) {
    int slot = operands_of(plan, node)[k].slot;
    bool is_array = slot != NO_SLOT && plan->slots[slot].kind == BUFFER_SCALAR && !slot_is_variable(&plan->slots[slot]);
    if (is_array && step_writes(plan, body, slot)) return true;
  }
  return false;
}

static bool node_can_join(const Plan *plan, const Step *body, const Node *node) {
  if (node_is_panel_dot(node)) return false;
  if (!is_for_first_block(plan, body, node)) return true;
  return node->operation->kind == NODE_SCALAR && !node->is_early && !writes_a_variable(plan, node);
}

static bool group_can_join(const Plan *plan, const Step *body, const Step *step) {
  if (step->kind != STEP_GROUP || step->communicates || step->takes_ghosts_late || needs_crew(plan, step)) return false;
  if (step->extreme_count > 0 || step->sum_count >= MOST_LOOP_SUMS) return false;
  for (int n = step->first_node; n < step->end_node; n++)
    if (!node_can_join(plan, body, &plan->nodes[n])) return false;
  return step->rows_slot == NO_SLOT || step->columns == 1;
}

int loop_rows_slot(const Plan *plan, const Step *begin) {
  const Step *end = plan->steps + begin->partner;
  if (plan->whole.communicates || end - begin - 1 > MOST_LOOP_GROUPS) return NO_SLOT;
  if (plan->slot_count + plan->literal_count > MOST_SLOTS_AND_LITERALS) return NO_SLOT;
  Step body = body_of(plan, begin);
  if (needs_news(plan, &body) && !find_herald(plan, begin)) return NO_SLOT;
  int slot = NO_SLOT;
  for (const Step *step = begin + 1; step < end; step++) {
    if (!group_can_join(plan, &body, step)) return NO_SLOT;
    if (step->rows_slot == NO_SLOT) continue;
    if (slot != NO_SLOT && plan->slots[slot].space != plan->slots[step->rows_slot].space) return NO_SLOT;
    slot = step->rows_slot;
  }
  return slot;
}

// Whether one of the step's nodes reads other threads' rows of a vector that `writer` writes.
static bool reads_across(const Plan *plan, const Step *step, const Step *writer) {
  for (const Node *node = plan->nodes + step->first_node; node < plan->nodes + step->end_node; node++) {
    for (int k = 0; k < node->operand_count; k++) {
      const Operand *operand = operands_of(plan, node) + k;
      bool is_across = operand->slot != NO_SLOT && (operand->role == ROLE_ANY_ROW || operand->role == ROLE_OTHER);
      if (is_across && step_writes(plan, writer, operand->slot)) return true;
    }
  }
  return false;
}

// The 1 x 1 scalars come into the block. All the loads come first, since the compiler does not move one past a store.
static void generate_copies_in(const Generator *generator) {
  const Signature *signature = generator->signature;
  for (int number = 0; number < signature->slot_count; number++) {
    const Slot *slot = &generator->plan->slots[signature->slots[number]];
    if (slot_is_variable(slot))
      text_add(generator->out, "const Value first%d = value_load(arguments.slots[%d].data, 0, %s);\n", number, number,
               type_symbol(slot->type));
  }
  for (int number = 0; number < signature->slot_count; number++) {
    const Slot *slot = &generator->plan->slots[signature->slots[number]];
    if (slot_is_variable(slot))
      text_add(generator->out, "value_store(first%d, variables + %d, 0, %s);\n", number, number,
               type_symbol(slot->type));
  }
}

static void generate_copies_back(const Generator *generator) {
  const Plan *plan = generator->plan;
  for (int number = 0; number < generator->signature->slot_count; number++) {
    int slot = generator->signature->slots[number];
    if (!slot_is_variable(&plan->slots[slot]) || !step_writes(plan, generator->loop_body, slot)) continue;
    const char *type = type_symbol(plan->slots[slot].type);
    text_add(generator->out, "value_store(value_load(variables + %d, 0, %s), arguments.slots[%d].data, 0, %s);\n",
             number, type, number, type);
  }
}

static void generate_opening(const Generator *generator) {
  text_add(generator->out,
           "extern \"C\" __global__ void __launch_bounds__(MOST_LOOP_THREADS, 1)\n"
           "kry_group(const __grid_constant__ Arguments arguments) {\n"
           "__shared__ Control control;\n"
           "__shared__ Complex<double> variables[%d];\n"
           "__shared__ double sums[MOST_LOOP_SUMS];\n"
           "Work work = arguments.work;\n"
           "if (!is_running(work.control->off, %d)) return;\n"
           "long long meetings = work.mail->meetings;\n"
           "bool is_settled = true;\n"
           "if (threadIdx.x == 0) {\n",
           generator->signature->slot_count, generator->loop_body->depth);
  generate_copies_in(generator);
  text_add(generator->out, "control = *work.control;\ncontrol.notice = nullptr;\n");
  // Another block may be noting one just now.
  if (needs_news(generator->plan, generator->loop_body)) text_add(generator->out, "control.fault = 0;\n");
  text_add(generator->out, "}\n__syncthreads();\n");
}

// The last meeting makes sure that every block has read what is overwritten here.
static void generate_closing(const Generator *generator) {
  int body = generator->loop_body->depth;
  text_add(generator->out, "meet_without_sums(work.mail);\n"
                           "if (first_row() > 0) return;\n"
                           "work.mail->meetings = meetings;\n");
  generate_copies_back(generator);
  text_add(generator->out,
           "work.control->off = control.off;\n"
           "work.control->index[%d] = control.index[%d];\n"
           "work.control->turns = control.turns;\n"
           "}\n",
           body, body);
}

static void generate_meeting(const Generator *generator, bool is_herald) {
  const Step *step = generator->step;
  Text *out = generator->out;
  bool writes_across = reads_across(generator->plan, generator->loop_body, step);
  if (is_herald) text_add(out, "own_sums[%d] = look_for_news(work, turn);\n", step->sum_count);
  if (step->sum_count > 0) {
    // Settling takes a fence, so sums do it only where that spares a meeting.
    text_add(out, "meet(own_sums, %s, work.mail, &meetings, sums);\n", writes_across ? "true" : "false");
    if (writes_across) text_add(out, "is_settled = true;\n");
  } else if (reads_across(generator->plan, step, generator->loop_body)) {
    text_add(out, "meet_without_sums(work.mail);\n");
  } else {
    if (writes_across) text_add(out, "is_settled = false;\n");
    if (has_scalar_side(generator)) text_add(out, "__syncthreads();\n");
  }
}

static void generate_step(const Generator *generator, bool is_herald) {
  const Step *step = generator->step;
  Text *out = generator->out;
  text_add(out, "work.first_node = arguments.work.first_node + %d;\n",
           step->first_node - generator->loop_body->first_node);
  text_add(out, "if (is_running(control.off, %d)) {\n", step->depth);
  if (step->sum_count > 0) text_add(out, "double own_sums[%d] = {};\n", step->sum_count + is_herald);
  if (reads_across(generator->plan, step, generator->loop_body))
    text_add(out, "if (!is_settled) meet_without_sums(work.mail);\nis_settled = true;\n");
  if (step->rows_slot == NO_SLOT) {
    text_add(out, "note_step(work, true);\n");
  } else {
    text_add(out, "{\n");
    generate_scalar_loads(generator);
    generate_pass(generator);
    text_add(out, "}\n");
  }
  generate_meeting(generator, is_herald);
  if (has_scalar_side(generator)) {
    text_add(out, "if (threadIdx.x == 0) {\n");
    if (is_herald) text_add(out, "hear_news(sums[%d], &control);\n", step->sum_count);
    generate_scalar_loads(generator);
    generate_end(generator);
    text_add(out, "}\n__syncthreads();\n");
  }
  text_add(out, "} else {\nnote_step(work, false);\n}\n");
}

kry_status generate_loop(const Plan *plan, const Step *begin, Signature *signature, Text *source) {
  Step body = body_of(plan, begin);
  KRY_TRY(find_signature(plan, &body, signature));
  signature->rows_slot = loop_rows_slot(plan, begin);
  Generator generator = {plan, &body, signature, source, .loop_body = &body};
  text_add(source, "#define KRY_IS_LOOP_KERNEL\n");
  generate_declarations(&generator);
  text_add(source, "%s", meeting_source);
  generate_opening(&generator);

  const Step *herald = needs_news(plan, &body) ? find_herald(plan, begin) : NULL;
  text_add(source, "for (unsigned turn = 0; is_running(control.off, %d) && !control.fault; turn++) {\n", body.depth);
  for (generator.step = begin + 1; generator.step < plan->steps + begin->partner; generator.step++)
    generate_step(&generator, generator.step == herald);
  text_add(source, "}\n");
  generate_closing(&generator);
  return source->failed ? out_of_memory() : KRY_OK;
}
