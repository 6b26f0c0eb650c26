#include "runtime/cpu/executor.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/core/timeline.h"
#include "runtime/cpu/strips.h"
#include "runtime/cpu/team.h"

enum { DOUBLES_PER_LINE = 16 };

typedef struct {
  Run *run;
  BoundOperand *bound; // the operands of the task's nodes, node after node
  Block *blocks;       // the same; those of fixed views are ready for use
  int *first_bound;    // for each of those nodes
  double *sums, *sent_sums;
  size_t sums_stride;
  char *packed; // what an exchange sends
  char *started_product;
} Executor;

static void note_fault(Run *run, const Node *node, bool fits) {
  if (!fits && run->control.fault == 0) run->control.fault = (int)(node - run->plan->nodes) + 1;
}

static const Block *blocks_of(const Executor *executor, const Node *node) {
  Run *run = executor->run;
  int first = executor->first_bound[node - run->plan->nodes - run->task->first_node];
  bool fits = true;
  for (int k = 0; k < node->operand_count && run->task->has_moving_view; k++)
    if (!operand_is_fixed(operands_of(run->plan, node) + k))
      executor->blocks[first + k] = operand_block(&executor->bound[first + k], &fits);
  note_fault(run, node, fits);
  return executor->blocks + first;
}

static void run_scalar_side(const Executor *executor, const Step *step, const Node *node) {
  Run *run = executor->run;
  const Operation *operation = node->operation;
  if (operation->kind < NODE_REDUCTION || !is_running(run->control.off, node->depth)) return;
  const Block *blocks = blocks_of(executor, node);
  bool fits = true;
  if (operation->kind == NODE_REDUCTION)
    fits = reduction_store(operation->reduction, node->domain,
                           (step->communicates ? executor->sent_sums : executor->sums) + node->first_sum,
                           sum_spacing(step, node), blocks, node->operand_count, crew_of_one());
  else if (operation->kind == NODE_CONTROL)
    interpret_control(operation->control, node->body, blocks, &run->control);
  else if (operation->routine)
    fits = operation->routine(blocks, crew_of_one());
  else if (node->formula.count > 0)
    fits = interpret_formula(&node->formula, node->domain, blocks, node->operand_count);
  note_fault(run, node, fits);
}

static void tally_panel(const Executor *executor, const Node *node) {
  const Run *run = executor->run;
  const Operand *panel = run->meter ? panel_of(run->plan, node) : NULL;
  if (panel)
    meter_tally(run->meter, node - run->plan->nodes)->panel_columns +=
        blocks_of(executor, node)[panel - operands_of(run->plan, node)].columns;
}

static void prepare_row_node(const Executor *executor, const Node *node, RowNode *row_node) {
  const Block *blocks = blocks_of(executor, node);
  row_node->node = node;
  row_node->panel_columns = 0;
  memcpy(row_node->operands, blocks, node->operand_count * sizeof(Block));
  // An early node may change a coefficient before the rows are run.
  for (int k = 0; k < node->operand_count && node->operation->kind == NODE_POINTWISE; k++) {
    Role role = operands_of(executor->run->plan, node)[k].role;
    if (role == ROLE_ONE_COLUMN) row_node->operands[k].stride = 0;
    if (role != ROLE_SCALAR || blocks[k].rows * blocks[k].columns != 1) continue;
    row_node->operands[k].data = memcpy(row_node->held[k], blocks[k].data, type_size(blocks[k].type));
  }

  bool fits = true;
  const Formula *formula = &node->formula;
  if (node_is_panel_dot(node))
    row_node->panel_columns = reduction_rows(node->operation->reduction, blocks[0], blocks[2], &fits);
  for (const Term *term = formula->terms; term < formula->terms + formula->count; term++)
    if (term->kind == TERM_COMBINE)
      row_node->panel_columns = panel_columns(blocks[term->b], true, blocks[term->a], &fits);
  note_fault(executor->run, node, fits);
  tally_panel(executor, node);
}

static void run_pass(Run *run, StripChoice choice, RowPass *pass) {
  pass->choice = choice;
  pass->network = run->summing || run->exchanging ? &run->network : NULL;
  team_run(team_parts_for(pass->rows), strips_run_part, pass);
}

static void run_around_exchange(Run *run, RowPass *pass) {
  run_pass(run, INTERIOR_STRIPS, pass);
  bool has_arrived = run->network.make_progress(run->network.self);
  if (!has_arrived) run_pass(run, START_OF_BOUNDARY, pass);
  run_end_exchange(run);
  run_stamp(run, pass->step, false);
  run_pass(run, has_arrived ? WHOLE_BOUNDARY : REST_OF_BOUNDARY, pass);
}

// Leaves this rank's sums at the start of executor->sums.
static void run_rows(const Executor *executor, const Step *step) {
  Run *run = executor->run;
  RowPass pass; // not zeroed: it is large
  pass.plan = run->plan;
  pass.step = step;
  pass.rows = run->buffers[step->rows_slot]->rows;
  pass.sums = executor->sums;
  pass.sums_stride = executor->sums_stride;
  pass.started_product = executor->started_product;
  pass.node_count = 0;
  for (const Node *node = run->plan->nodes + step->head_end; node < run->plan->nodes + step->end_node; node++) {
    if (node->is_early) run_scalar_side(executor, step, node);
    if (node_has_rows(node)) prepare_row_node(executor, node, &pass.nodes[pass.node_count++]);
  }
  merge_neighbours(&pass);

  if (step->takes_ghosts_late)
    run_around_exchange(run, &pass);
  else
    run_pass(run, ALL_STRIPS, &pass);
  for (int part = 1; part < team_parts_for(pass.rows); part++)
    sums_add(pass.sums, pass.sums + part * pass.sums_stride, step->extreme_count, step->sum_count);
}

static void run_tail(const Executor *executor, const Step *step) {
  const Node *nodes = executor->run->plan->nodes;
  for (int n = step->head_end; n < step->end_node; n++)
    if (step->rows_slot == NO_SLOT || !nodes[n].is_early) run_scalar_side(executor, step, &nodes[n]);
}

static void end_sum(const Executor *executor) {
  const Step *step = executor->run->summing;
  if (!step) return;
  run_end_sum(executor->run);
  run_tail(executor, step);
}

static void end_exchange(Run *run) {
  if (run->exchanging) run_end_exchange(run);
}

static void run_group(const Executor *executor, const Step *step) {
  Run *run = executor->run;
  for (int n = step->first_node; n < step->head_end; n++) run_scalar_side(executor, step, &run->plan->nodes[n]);
  bool runs = is_running(run->control.off, step->depth);
  run_stamp(run, step, runs);
  if (step->rows_slot != NO_SLOT && runs) run_rows(executor, step);
  if (step->takes_ghosts_late) end_exchange(run);
  if (!step->communicates) {
    run_tail(executor, step);
    return;
  }
  // Also after a break in the head: a rank on a GPU does not know of it yet.
  end_sum(executor);
  run_start_sum(run, step, memcpy(executor->sent_sums, executor->sums, step->sum_count * sizeof(double)));
  if (!step->runs_on) end_sum(executor);
}

static inline void pack(const char *from, const int32_t *rows, int64_t count, size_t size, char *to) {
  for (int64_t k = 0; k < count; k++) memcpy(to + k * size, from + rows[k] * size, size);
}

static void run_exchange_step(const Executor *executor, const Step *step) {
  const Block *blocks = blocks_of(executor, &executor->run->plan->nodes[step->first_node]);
  Block x = blocks[0], rows = blocks[1], ghosts = blocks[2];
  size_t size = type_size(x.type);
  run_stamp(executor->run, step, true);
  for (int64_t column = 0; column < x.columns; column++) {
    const char *from = (const char *)x.data + column * x.stride * size;
    // With its size known, the copy of the commonest entries is a move, not a call.
    if (size == sizeof(double))
      pack(from, rows.data, rows.rows, sizeof(double), executor->packed);
    else
      pack(from, rows.data, rows.rows, size, executor->packed);
    run_start_exchange(executor->run, step, executor->packed, (char *)ghosts.data + column * ghosts.stride * size);
    if (!step->runs_on) run_end_exchange(executor->run);
  }
}

static void run_own_code(Run *run, const Step *step) {
  const Node *node = &run->plan->nodes[step->first_node];
  run_stamp(run, step, true);
  run_fail(run, run_opaque(run, node, NULL), node);
}

static void follow_steps(const Executor *executor) {
  Run *run = executor->run;
  for (int s = run->task->first_step; s < run->task->end_step; s++) {
    const Step *step = &run->plan->steps[s];
    if (step->waits_for_ghosts) end_exchange(run);
    if (step->waits_for_sums) end_sum(executor);
    bool runs = is_running(run->control.off, step->depth);
    if ((step->kind == STEP_LOOP_BEGIN && !runs) || (step->kind == STEP_LOOP_END && runs)) s = step->partner;
    if (step->kind == STEP_GROUP && runs) run_group(executor, step);
    if (step->kind == STEP_EXCHANGE && runs) run_exchange_step(executor, step);
    if (step->kind == STEP_OPAQUE && runs) {
      tally_panel(executor, &run->plan->nodes[step->first_node]);
      run_own_code(run, step);
    }
    // With other ranks, a failure must wait for the next reduction.
    bool has_failed = run->control.fault > 0 || run->failure;
    if (run->task->has_control && (run->heard_failure || (has_failed && !run->task->communicates))) break;
  }
  end_exchange(run);
  end_sum(executor);
}

static bool prepare(Executor *executor) {
  const Run *run = executor->run;
  const Task *task = run->task;
  int64_t operands = 0, sums = 0, packed = 0, product_bytes = 1;
  for (int n = task->first_node; n < task->end_node; n++) operands += run->plan->nodes[n].operand_count;
  for (const Step *step = run->plan->steps + task->first_step; step < run->plan->steps + task->end_step; step++) {
    sums = max64(sums, step->sum_count);
    const Buffer *rows = step->takes_ghosts_late ? run->buffers[step->rows_slot] : NULL;
    if (rows) product_bytes = max64(product_bytes, rows->rows * type_size(KRY_C64));
    if (step->kind != STEP_EXCHANGE) continue;
    const Operand *exchanged = operands_of(run->plan, &run->plan->nodes[step->first_node]);
    packed = max64(packed, run->buffers[exchanged[1].slot]->rows * type_size(exchanged[0].type));
  }
  // No two threads' sums share a cache line.
  executor->sums_stride = sums + DOUBLES_PER_LINE;
  executor->sums = allocate(executor->sums_stride * team_size(), sizeof(double));
  executor->sent_sums = allocate(sums + 1, sizeof(double));
  executor->started_product = malloc(product_bytes); // only the boundary's pages are touched
  executor->bound = allocate(operands, sizeof(BoundOperand));
  executor->blocks = allocate(operands, sizeof(Block));
  executor->first_bound = allocate(task->end_node - task->first_node, sizeof(int));
  executor->packed = allocate(packed, 1);
  if (!executor->sums || !executor->sent_sums || !executor->started_product || !executor->bound || !executor->blocks ||
      !executor->first_bound || !executor->packed)
    return false;

  for (int n = task->first_node, at = 0; n < task->end_node; n++) {
    executor->first_bound[n - task->first_node] = at;
    for (int k = 0; k < run->plan->nodes[n].operand_count; k++, at++) {
      const Operand *operand = operands_of(run->plan, &run->plan->nodes[n]) + k;
      bool fits = true;
      executor->bound[at] = run_bind(run, operand);
      if (operand_is_fixed(operand)) executor->blocks[at] = operand_block(&executor->bound[at], &fits);
    }
  }
  return true;
}

void cpu_prepare_task(Run *run) {
  Executor *executor = run->executor_state = calloc(1, sizeof *executor);
  if (executor) executor->run = run;
  if (!executor || !prepare(executor)) run_fail(run, out_of_memory(), &run->plan->nodes[run->task->first_node]);
}

static void run_task(Run *run) {
  if (run->task->kind == TASK_HOST) {
    run_own_code(run, &run->plan->steps[run->task->first_step]);
    return;
  }
  team_enter(run->task->has_loop);
  follow_steps(run->executor_state);
  team_leave();
}

void cpu_run_task(Run *run) {
  Measurement *measurement = run->measurement;
  Meter *meter = measurement ? allocate(1, meter_bytes(&measurement->blank, measurement->blank.stamp_capacity)) : NULL;
  if (!meter) {
    run_task(run);
    return;
  }
  *meter = measurement->blank;
  meter->began = nanoseconds_now();
  run->meter = run->stage ? meter : NULL;
  run_task(run);
  meter_stamp(meter, nanoseconds_now(), NO_NODE, false);
  meter->turns = run->control.turns;
  measurement_end(measurement, meter, run->stage ? timeline_own_lane() : NULL);
  run->measurement = NULL;
  run->meter = NULL;
  free(meter);
}

void cpu_finish_task(Run *run) {
  Executor *executor = run->executor_state;
  if (!executor) return;
  free(executor->sums);
  free(executor->sent_sums);
  free(executor->started_product);
  free(executor->bound);
  free(executor->blocks);
  free(executor->first_bound);
  free(executor->packed);
  free(executor);
}

void cpu_keep_communicating(Run *run) {
  for (const Step *step = run->plan->steps + run->task->first_step; step < run->plan->steps + run->task->end_step;
       step++) {
    const Node *node = &run->plan->nodes[step->first_node];
    const Operand *operands = operands_of(run->plan, node);
    bool is_exchange = step->kind == STEP_EXCHANGE;
    size_t sent = is_exchange ? run->buffers[operands[1].slot]->rows * type_size(operands[0].type) : 0;
    size_t bytes = is_exchange ? sent + run->buffers[operands[2].slot]->bytes : (step->sum_count + 1) * sizeof(double);
    void *zeros = step->communicates && step->kind != STEP_HOST ? allocate(bytes, 1) : NULL;
    if (zeros && !is_exchange) {
      run_start_sum(run, step, zeros);
      run_end_sum(run);
    }
    for (int column = 0; zeros && is_exchange && column < operands[2].constant[COLUMNS]; column++) {
      run_start_exchange(run, step, zeros, (char *)zeros + sent);
      run_end_exchange(run);
    }
    free(zeros);
  }
}
