// A task whose steps the host launches one by one. It waits only where it must know a condition, or call MPI, whose
// messages go through pinned memory. After a failure it still takes its part in MPI, up to the next reduction.
#include "runtime/core/common.h"
#include "runtime/core/profile.h"
#include "runtime/cuda/builtin.h"
#include "runtime/cuda/meter.h"

typedef struct {
  size_t sent, received; // bytes in one column
  int columns;
} Exchange;

static Exchange exchange_of(const Run *run, const Step *step) {
  const Operand *operands = operands_of(run->plan, &run->plan->nodes[step->first_node]);
  size_t size = type_size(operands[0].type);
  return (Exchange){run->buffers[operands[1].slot]->rows * size, run->buffers[operands[2].slot]->rows * size,
                    operands[2].constant[COLUMNS]};
}

// Pinned memory holds two groups' sums, of which one may be in flight, and then an exchange.
static size_t room_for_sums(const Run *run) {
  int64_t most = 0;
  for (int s = run->task->first_step; s < run->task->end_step; s++)
    if (run->plan->steps[s].communicates) most = max64(most, run->plan->steps[s].sum_count + 1);
  return most * sizeof(double);
}

kry_status reserve_messages(const Run *run, Track *track) {
  size_t most = 0;
  for (const Step *step = run->plan->steps + run->task->first_step; step < run->plan->steps + run->task->end_step;
       step++) {
    Exchange exchange = step->kind == STEP_EXCHANGE ? exchange_of(run, step) : (Exchange){0};
    size_t bytes = (exchange.sent + exchange.received) * exchange.columns;
    if (bytes > most) most = bytes;
  }
  return pinned_memory_reserve(&track->messages, 2 * room_for_sums(run) + most);
}

typedef struct {
  Launcher launcher;
  size_t sums_bytes;
  int sums_started;
  const Step *packing; // an exchange whose messages start once the next kernel has been launched
} Direct;

static char *exchange_room(const Direct *direct) {
  return (char *)direct->launcher.track->messages.data + 2 * direct->sums_bytes;
}

static bool needs_control(const Task *task) {
  return task->has_control || task->has_moving_view;
}

[[nodiscard]] static kry_status mark_progress(Launcher *launcher) {
  launcher->follows_group = false;
  if (needs_control(launcher->run->task)) KRY_TRY(control_download(launcher->track, launcher->workspace));
  return track_mark(launcher->track);
}

// Kernels reach the pinned memory of messages themselves, so such a transfer has no time of its own.
static void account_for_transfer(const Run *run, const char *call, const char *detail, size_t bytes) {
  int64_t now = run->stage ? profile_clock() : 0;
  profile_add_transfer(run->stage, call, detail, bytes, now, now);
}

// What it sends, or else its first call.
static const char *call_of(const Run *run, const Step *step) {
  if (step->kind >= STEP_LOOP_BEGIN) return "a loop";
  for (const Node *node = run->plan->nodes + step->first_node; node < run->plan->nodes + step->end_node; node++)
    if (node->communicates) return node->operation->name;
  return run->plan->nodes[step->first_node].operation->name;
}

[[nodiscard]] static kry_status wait_for_mark(Launcher *launcher, const Step *step) {
  Run *run = launcher->run;
  KRY_TRY(meter_stamp_step(launcher, NULL));
  KRY_TRY(track_wait(launcher->track, run, call_of(run, step)));
  if (needs_control(run->task)) run->control = *(const Control *)launcher->track->control.data;
  return KRY_OK;
}

[[nodiscard]] static kry_status catch_up(Launcher *launcher, const Step *step) {
  KRY_TRY(mark_progress(launcher));
  return wait_for_mark(launcher, step);
}

[[nodiscard]] static kry_status launch_end(Launcher *launcher, const Step *step, double *sums) {
  Run *run = launcher->run;
  cudaStream_t stream = launcher->lanes->streams[0];
  Work work = workspace_work(launcher->workspace, run, step);
  work.sums = sums;
  if (run->control.is_cancelled) KRY_TRY(cuda_status(cudaMemsetAsync(&work.control->is_cancelled, 1, 1, stream)));
  if (run->plan->mode.fused) return launch_group_end(launcher, (int)(step - run->plan->steps), work);
  NodeCall call = describe_node(run, step, work);
  return builtin_scalar(&call, stream);
}

static void end_sum(Launcher *launcher) {
  Run *run = launcher->run;
  const Step *step = run->summing;
  if (!step) return;
  run_end_sum(run);
  run_fail(run, launch_end(launcher, step, run->sums_in_flight), &run->plan->nodes[step->first_node]);
}

[[nodiscard]] static kry_status upload_ghosts(Direct *direct, const Step *step) {
  const Run *run = direct->launcher.run;
  Exchange exchange = exchange_of(run, step);
  Block ghosts = run_bind(run, operands_of(run->plan, &run->plan->nodes[step->first_node]) + 2).whole;
  direct->launcher.follows_group = false;
  if (exchange.received == 0) return KRY_OK;
  account_for_transfer(run, call_of(run, step), "a halo to the GPU", exchange.received * exchange.columns);
  return cuda_status(cudaMemcpy2DAsync(ghosts.data, ghosts.stride * type_size(ghosts.type),
                                       exchange_room(direct) + exchange.sent * exchange.columns, exchange.received,
                                       exchange.received, exchange.columns, cudaMemcpyHostToDevice,
                                       direct->launcher.lanes->streams[0]));
}

static void end_exchange(Direct *direct) {
  Run *run = direct->launcher.run;
  const Step *step = run->exchanging;
  if (!step) return;
  run_end_exchange(run);
  run_fail(run, upload_ghosts(direct, step), &run->plan->nodes[step->first_node]);
}

static void send_packed(Direct *direct) {
  Run *run = direct->launcher.run;
  const Step *step = direct->packing;
  if (!step) return;
  direct->packing = NULL;
  run_fail(run, wait_for_mark(&direct->launcher, step), &run->plan->nodes[step->first_node]);
  if (!is_running(run->control.off, step->depth)) return;

  Exchange exchange = exchange_of(run, step);
  account_for_transfer(run, call_of(run, step), "a halo to the host", exchange.sent * exchange.columns);
  char *sent = exchange_room(direct), *received = sent + exchange.sent * exchange.columns;
  for (int column = 0; column < exchange.columns; column++) {
    if (column > 0) run_end_exchange(run);
    run_start_exchange(run, step, sent + column * exchange.sent, received + column * exchange.received);
  }
}

static void run_group(Direct *direct, int s) {
  Launcher *launcher = &direct->launcher;
  Run *run = launcher->run;
  const Step *step = &run->plan->steps[s];
  const Node *node = &run->plan->nodes[step->first_node];
  Work work = workspace_work(launcher->workspace, run, step);
  if (step->communicates)
    work.sums = (double *)((char *)launcher->track->messages.data + direct->sums_started % 2 * direct->sums_bytes);
  if (step->takes_ghosts_late) {
    work.is_interior = true;
    run_fail(run, launch_group(launcher, s, work), node);
    work.is_interior = false;
    send_packed(direct);
    end_exchange(direct);
  }
  run_fail(run, run->plan->mode.fused ? launch_group(launcher, s, work) : launch_node(launcher, step, work), node);
  send_packed(direct);
  if (!step->communicates) return;

  end_sum(launcher);
  run_fail(run, catch_up(launcher, step), node);
  if (!is_running(run->control.off, step->depth)) return;
  direct->sums_started++;
  account_for_transfer(run, call_of(run, step), "sums to the host and back", step->sum_count * sizeof(double));
  run_start_sum(run, step, work.sums);
  if (!step->runs_on) end_sum(launcher);
}

static void run_exchange_step(Direct *direct, const Step *step) {
  Launcher *launcher = &direct->launcher;
  Run *run = launcher->run;
  const Node *node = &run->plan->nodes[step->first_node];
  NodeCall call = describe_node(run, step, workspace_work(launcher->workspace, run, step));
  run_fail(run, meter_stamp_step(launcher, step), node);
  run_fail(run, builtin_pack(&call, exchange_room(direct), launcher->lanes->streams[0]), node);
  run_fail(run, mark_progress(launcher), node);
  direct->packing = step;
  // The GPU need not stand still while the host hears that the packing has ended.
  const Step *next = step + 1;
  bool has_next = step->runs_on && next < run->plan->steps + run->task->end_step;
  if (has_next && next->kind == STEP_GROUP && !next->waits_for_sums) return;
  send_packed(direct);
  if (!step->runs_on) end_exchange(direct);
}

[[nodiscard]] static kry_status run_opaque_step(Launcher *launcher, const Step *step) {
  Run *run = launcher->run;
  const Node *node = &run->plan->nodes[step->first_node];
  if (!node->operation->on_gpu) return launch_node(launcher, step, workspace_work(launcher->workspace, run, step));
  launcher->follows_group = false;
  if (run->task->has_control) KRY_TRY(catch_up(launcher, step));
  KRY_TRY(meter_stamp_step(launcher, step));
  return is_running(run->control.off, step->depth) ? run_opaque(run, node, launcher->lanes->streams[0]) : KRY_OK;
}

[[nodiscard]] static kry_status run_loop_kernel(Launcher *launcher, int begin) {
  KRY_TRY(workspace_reserve_mail(&launcher->track->workspace, launcher->lanes->streams[0]));
  count_event(KRY_COUNT_LOOP_KERNELS);
  return launch_loop(launcher, begin);
}

static bool loop_reduces(const Plan *plan, int end) {
  for (int s = plan->steps[end].partner; s < end; s++)
    if (plan->steps[s].kind == STEP_GROUP && plan->steps[s].communicates) return true;
  return false;
}

// After a failure the neighbours still wait for this rank's halos, but a failed device no longer counts iterations.
static bool must_give_up(const Run *run, int end, int64_t rounds) {
  if (!run->failure || loop_reduces(run->plan, end)) return false;
  return !run->task->communicates || run->control.index[run->plan->steps[end].depth] != rounds;
}

void run_directly(Run *run, Track *track) {
  const Plan *plan = run->plan;
  const Node *first_node = &plan->nodes[run->task->first_node];
  Direct direct = {{run, track, &track->workspace, &track->lanes, .loop_rows = run->launching.loop_rows},
                   room_for_sums(run)};
  Launcher *launcher = &direct.launcher;
  int64_t rounds[MAX_DEPTH + 1] = {0}; // of each open loop
  run_fail(run, meter_begin(run, track, launcher->workspace), first_node);
  // Generated kernels look at the control state whether or not their task changes it.
  if (needs_control(run->task) || (plan->mode.fused && run->task->depth > 0))
    run_fail(run, control_upload(track, run, launcher->workspace), first_node);

  for (int s = run->task->first_step; s < run->task->end_step; s++) {
    const Step *step = &plan->steps[s];
    if (step->waits_for_ghosts) end_exchange(&direct);
    if (step->waits_for_sums) end_sum(launcher);
    if (step->kind == STEP_GROUP) {
      run_group(&direct, s);
    } else if (step->kind == STEP_EXCHANGE) {
      run_exchange_step(&direct, step);
    } else if (step->kind == STEP_OPAQUE || step->kind == STEP_HOST) {
      run_fail(run, run_opaque_step(launcher, step), &plan->nodes[step->first_node]);
    } else if (step->kind == STEP_LOOP_BEGIN && is_one_kernel(launcher, s)) {
      run_fail(run, run_loop_kernel(launcher, s), first_node);
      s = step->partner;
    } else {
      run_fail(run, catch_up(launcher, step), first_node);
      bool runs = is_running(run->control.off, step->depth);
      rounds[step->depth] = step->kind == STEP_LOOP_END ? rounds[step->depth] + 1 : 0;
      if (step->kind == STEP_LOOP_END && must_give_up(run, s, rounds[step->depth])) runs = false;
      if (runs == (step->kind == STEP_LOOP_END)) s = step->partner;
    }
    if (run->heard_failure && run->task->has_control) break;
  }
  send_packed(&direct); // after a failure, a rank on the CPU may have started this exchange already
  end_exchange(&direct);
  end_sum(launcher);
  run_fail(run, meter_end(run, track, launcher->workspace), first_node);
  if (run_must_end(run)) run_fail(run, catch_up(launcher, &plan->steps[run->task->end_step - 1]), first_node);
}
