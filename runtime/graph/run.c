#include "runtime/graph/run.h"

#include <math.h>
#include <string.h>

#include "runtime/core/profile.h"
#include "runtime/core/timeline.h"
#include "runtime/graph/tickets.h"

BoundOperand run_bind(const Run *run, const Operand *operand) {
  BoundOperand bound = {.whole.type = operand->type};
  if (operand->slot == NO_SLOT) {
    bound.literal = run->literals[operand->literal];
    return bound;
  }
  const Buffer *buffer = run->buffers[operand->slot];
  // A temporary without memory must not look like a literal.
  void *data = operand->local >= 0 ? (void *)buffer : run->addresses[operand->slot];
  int64_t rows = run->buffers[operand->shape]->rows;
  bound.whole = block_make(data, rows, buffer->columns, buffer->stride, buffer->type);
  for (int k = 0; k < BOUNDS; k++) {
    bound.given_by[k] = operand->given_by[k] == NO_SLOT ? NULL : run->addresses[operand->given_by[k]];
    bound.constant[k] = operand->constant[k];
  }
  if (buffer->kind != BUFFER_SCALAR) bound.constant[ROWS] = rows;
  return bound;
}

bool run_bind_opaque(const Run *run, const Node *node, BoundOperand *bound, OpaqueCall *call) {
  const Operand *operands = operands_of(run->plan, node);
  bool fits = true;
  for (const Operand *operand = operands; operand < operands + node->operand_count; operand++) {
    if (operand->slot == NO_SLOT && operand->role != ROLE_SCALAR) {
      memcpy(&call->argument, &run->literals[operand->literal], sizeof call->argument);
    } else if (operand->slot == NO_SLOT || buffer_has_entries(run->buffers[operand->slot])) {
      bound[call->count] = run_bind(run, operand);
      call->modes[call->count] = operand->mode;
      call->operands[call->count] = operand_block(&bound[call->count], &fits);
      call->count++;
    }
  }
  return fits;
}

kry_status run_opaque(Run *run, const Node *node, void *stream) {
  OpaqueCall call = {.stream = stream, .failure = run->failed_input};
  BoundOperand bound[MAX_OPAQUE_OPERANDS];
  if (!run_bind_opaque(run, node, bound, &call)) {
    if (run->control.fault == 0) run->control.fault = (int)(node - run->plan->nodes) + 1;
    // The user waits for a callback, and other ranks for a task's messages. The views have been moved inside.
    if (!node->operation->hears_failures && !node->communicates) return KRY_OK;
    run_note_fault(run);
    if (!call.failure) call.failure = run->failure;
  }

  kry_status (*function)(const OpaqueCall *) = stream ? node->operation->on_gpu : node->operation->on_cpu;
  if (!function) return KRY_OK; // its device was refused, which is a failure already
  return node->communicates ? run->network.call(run->network.self, function, &call) : function(&call);
}

void run_fail(Run *run, kry_status status, const Node *node) {
  if (status == KRY_OK) return;
  run->is_contained = false;
  if (!run->failure) run->failure = failure_capture(status, node->operation->name);
}

static void fail_in_part(Run *run, kry_status status, const char *cause, const Node *node) {
  if (run->failure) return;
  run_fail(run, kry_error(status, "%s", cause), node);
  run->is_contained = !run->task->has_control;
}

void run_note_fault(Run *run) {
  if (run->control.fault > 0)
    fail_in_part(run, KRY_ERR_RANGE, "a view placed by graph scalars lies outside its object, or has the wrong shape",
                 &run->plan->nodes[run->control.fault - 1]);
}

static const char failed_elsewhere[] = "an earlier call failed on another rank";

void run_note_end(Run *run) {
  run_note_fault(run);
  if (!run->has_spoiled_ghosts || run->failed_input) return;
  const Node *exchange = &run->plan->nodes[run->task->first_node];
  while (exchange->operation->kind != NODE_EXCHANGE) exchange++;
  fail_in_part(run, KRY_ERR_REMOTE, failed_elsewhere, exchange);
}

// The ranks that have failed are counted in ones, and those that were cancelled in these.
static constexpr double cancelled_rank = 0x1p26;

[[nodiscard]] static kry_status start_sum(Run *run, double *sums, int extremes, int count, bool runs_on, bool failed) {
  int64_t ticket = run->control.ticket;
  sums[count] = failed + (ticket && ticket_notices[notice_number(ticket)] == ticket ? cancelled_rank : 0);
  return run->network.start_sum(run->network.self, sums, extremes, count + 1, runs_on);
}

[[nodiscard]] static kry_status end_sum(Run *run, const double *news, bool *failed) {
  kry_status status = run->network.end_sum(run->network.self);
  run->control.is_cancelled |= *news >= cancelled_rank;
  *failed = status != KRY_OK || fmod(*news, cancelled_rank) > 0;
  return status;
}

kry_status run_agree(Run *run, double *sums, int extremes, int count, bool *failed) {
  kry_status started = start_sum(run, sums, extremes, count, false, *failed);
  kry_status ended = end_sum(run, sums + count, failed);
  *failed |= started != KRY_OK;
  return started != KRY_OK ? started : ended;
}

static const Node *first_sender(const Run *run, const Step *step) {
  const Node *node = &run->plan->nodes[step->first_node];
  while (!node->communicates) node++;
  return node;
}

static int64_t begin_wait(const Run *run) {
  run_stamp(run, NULL, false);
  return run->stage ? profile_clock() : 0;
}

static void account_for_message(const Run *run, const Step *step, int64_t wait_began) {
  if (wait_began == 0) return;
  const Node *node = first_sender(run, step);
  const char *call = node->operation->name;
  bool is_sum = step->kind == STEP_GROUP;
  kry_profile_row row = {KRY_PROFILE_OPERATION, run->stage, call,
                         kry_device_name(run->on_gpu ? KRY_DEVICE_CUDA : KRY_DEVICE_CPU), .reductions = is_sum};
  if (!is_sum)
    row.messages = run->network.messages_sent(run->buffers[operands_of(run->plan, node)[1].slot]->attachment);
  profile_add(row);
  profile_add_wait(run->stage, call, is_sum ? "a worker waits for a reduction" : "a worker waits for a halo",
                   wait_began);
  timeline_add((Span){is_sum ? "reductions" : "halos", is_sum ? "reduction" : "halo", "message", run->stage, call,
                      is_sum ? run->sum_began : run->exchange_began, nanoseconds_now()});
}

void run_start_sum(Run *run, const Step *step, double *sums) {
  run_note_fault(run);
  run->summing = step;
  run->sum_began = run->stage ? nanoseconds_now() : 0;
  run->sums_in_flight = sums;
  bool failed = run->failed_input || run->failure;
  kry_status status = start_sum(run, sums, step->extreme_count, step->sum_count, step->runs_on, failed);
  run_fail(run, status, first_sender(run, step));
  run->heard_failure |= status != KRY_OK;
}

void run_end_sum(Run *run) {
  const Node *node = first_sender(run, run->summing);
  bool failed = false;
  int64_t began = begin_wait(run);
  run_fail(run, end_sum(run, run->sums_in_flight + run->summing->sum_count, &failed), node);
  account_for_message(run, run->summing, began);
  run->summing = NULL;
  run->heard_failure |= failed;
  if (failed && !run->failed_input) fail_in_part(run, KRY_ERR_REMOTE, failed_elsewhere, node);
}

void run_start_exchange(Run *run, const Step *step, const void *sent, void *received) {
  const Node *node = first_sender(run, step);
  const Operand *operands = operands_of(run->plan, node);
  void *halo = run->buffers[operands[1].slot]->attachment;
  run->exchanging = step;
  run->exchange_began = run->stage ? nanoseconds_now() : 0;
  if (run->failed_input || run->failure || run->control.fault > 0 || run->has_spoiled_ghosts) sent = NULL;
  run_fail(run, run->network.start_exchange(run->network.self, halo, sent, received, type_size(operands[0].type)),
           node);
}

void run_end_exchange(Run *run) {
  int64_t began = begin_wait(run);
  run_fail(run, run->network.end_exchange(run->network.self, &run->has_spoiled_ghosts),
           first_sender(run, run->exchanging));
  account_for_message(run, run->exchanging, began);
  run->exchanging = NULL;
}
