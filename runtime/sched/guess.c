// The figures are rough ones of today's servers. Measurements replace what follows from them.
#include "runtime/sched/guess.h"

#include <math.h>
#include <starpu.h>

#include "runtime/core/common.h"
#include "runtime/cpu/team.h"
#include "runtime/data/gpu.h"
#include "runtime/graph/cost.h"

enum { USUAL_PANEL_COLUMNS = 16, KERNELS_AT_ONCE = 8 };

static const struct {
  double kernel, node, barrier, task;
  double bandwidth_in_l2, bandwidth_in_l3, bandwidth; // of one core
  double most_bandwidth, l2_bytes, l3_bytes;
} cpu = {0.2e-6, 0.05e-6, 1.5e-6, 10e-6, 30e9, 18e9, 10e9, 120e9, 1e6, 32e6};

static const struct {
  double kernel, task, loop, wait, wait_when_shared, copy;
  double unpinned; // times as long
  double load_of_a_kernel, capture;
} gpu = {3.2e-6, 20e-6, 80e-6, 15e-6, 300e-6, 10e-6, 3, 1.5e-3, 1e-3};

static struct {
  double bandwidth, wait;
  unsigned memory_node;
} own_gpu;

void guess_start(const Share *share, unsigned gpu_memory_node) {
  double peak = gpu_facts(share->gpu).peak_bandwidth;
  own_gpu.bandwidth = (peak > 0 ? 0.85 * peak : 1e12) / share->gpu_users;
  own_gpu.wait = share->gpu_users > 1 ? gpu.wait_when_shared : gpu.wait;
  own_gpu.memory_node = gpu_memory_node;
}

static bool is_innermost(const Plan *plan, int begin) {
  for (int s = begin + 1; s < plan->steps[begin].partner; s++)
    if (plan->steps[s].kind == STEP_LOOP_BEGIN) return false;
  return true;
}

static void add_step(const Plan *plan, const Step *step, Buffer *const *buffers, double weight, Effort *effort) {
  double bytes = 0;
  for (const Node *node = plan->nodes + step->first_node; node < plan->nodes + step->end_node; node++) {
    Cost cost = node_cost(plan, step, node, buffers);
    bytes += cost.bytes + USUAL_PANEL_COLUMNS * cost.column_bytes;
  }
  bool needs_host = step->kind == STEP_HOST && !plan->nodes[step->first_node].operation->on_gpu;
  effort->kernels += weight;
  effort->nodes += weight * (step->end_node - step->first_node);
  effort->messages += weight * step->communicates;
  effort->tasks += weight * (step->kind == STEP_HOST ? 2 : !(plan->mode.fused && plan->mode.is_recording));
  *(needs_host ? &effort->host_bytes : &effort->bytes) += weight * bytes;
}

// An outermost loop around others, as of restarts, is taken to run once. All other loops share the turns.
Workload workload_of(const Plan *plan, Buffer *const *buffers) {
  int loops = 0;
  for (int s = 0, nesting = 0; s < plan->step_count; s++) {
    if (plan->steps[s].kind == STEP_LOOP_BEGIN) loops += nesting++ > 0 || is_innermost(plan, s);
    nesting -= plan->steps[s].kind == STEP_LOOP_END;
  }
  Workload workload = {.once.tasks = plan->mode.fused && plan->mode.is_recording};
  for (int s = 0, nesting = 0, ignored = 0; s < plan->step_count; s++) {
    const Step *step = &plan->steps[s];
    if (step->kind == STEP_LOOP_BEGIN && nesting++ == 0) ignored = !is_innermost(plan, s);
    nesting -= step->kind == STEP_LOOP_END;
    if (step->kind >= STEP_LOOP_BEGIN) continue;
    if (nesting > ignored)
      add_step(plan, step, buffers, 1.0 / loops, &workload.each_turn);
    else
      add_step(plan, step, buffers, 1, &workload.once);
    if (step->rows_slot != NO_SLOT) workload.rows = max64(workload.rows, buffers[step->rows_slot]->rows);
  }
  for (int k = 0; k < plan->whole.access_count; k++) {
    const Buffer *buffer = buffers[plan->whole.accesses[k].slot];
    workload.bytes += (double)buffer->bytes;
    if (buffer->kind == BUFFER_VECTOR && !buffer->holds_matrix) workload.rows = max64(workload.rows, buffer->rows);
  }
  return workload;
}

Workload usual_workload(int64_t rows, bool communicates) {
  Effort iteration = {.kernels = 3, .nodes = 30, .bytes = 160 * (double)rows, .messages = 3 * communicates};
  return (Workload){{.tasks = 1}, iteration, rows, 120 * (double)rows};
}

static Effort total_of(const Workload *workload, double turns) {
  Effort once = workload->once, each = workload->each_turn;
  return (Effort){once.kernels + turns * each.kernels, once.nodes + turns * each.nodes,
                  once.bytes + turns * each.bytes,     once.messages + turns * each.messages,
                  once.tasks + turns * each.tasks,     once.host_bytes + turns * each.host_bytes};
}

static double seconds_on_threads(const Workload *workload, Effort effort, int threads) {
  double each = workload->bytes <= cpu.l2_bytes * threads ? cpu.bandwidth_in_l2
                : workload->bytes <= cpu.l3_bytes         ? cpu.bandwidth_in_l3
                                                          : fmin(cpu.bandwidth, cpu.most_bandwidth / threads);
  return effort.kernels * (cpu.kernel + (threads > 1 ? cpu.barrier : 0)) + effort.nodes * cpu.node +
         effort.bytes / (each * threads);
}

static Guess guess_on_cpu(const Workload *workload, Effort effort) {
  int threads = team_parts_for(workload->rows);
  double busy = seconds_on_threads(workload, effort, threads);
  double teamless = fmax(seconds_on_threads(workload, effort, 1) - busy, 0);
  return (Guess){busy, effort.tasks * cpu.task, (double)threads / team_size(), teamless};
}

static double seconds_to_copy(double bytes, bool to_gpu) {
  unsigned nodes[] = {STARPU_MAIN_RAM, own_gpu.memory_node};
  return 1e-6 * starpu_transfer_predict(nodes[!to_gpu], nodes[to_gpu], (size_t)bytes);
}

static Guess guess_on_gpu(const Workload *workload, Effort effort) {
  double moving = effort.bytes / own_gpu.bandwidth, busy = effort.kernels * gpu.kernel + moving;
  double overhead = effort.tasks * gpu.task + effort.messages * own_gpu.wait;
  if (workload->each_turn.kernels > 0) overhead += gpu.loop;
  if (effort.host_bytes > 0) overhead += gpu.unpinned * seconds_to_copy(effort.host_bytes, false);
  return (Guess){busy, overhead, fmax(moving / busy, 1.0 / KERNELS_AT_ONCE)};
}

Guess guess(const Workload *workload, double turns, bool on_gpu) {
  return (on_gpu ? guess_on_gpu : guess_on_cpu)(workload, total_of(workload, turns));
}

double guess_transfer(const Buffer *buffer, bool to_gpu) {
  return gpu.copy + seconds_to_copy((double)buffer->bytes, to_gpu) * (buffer->is_pinned ? 1 : gpu.unpinned);
}

double guess_loading(const Plan *plan) {
  return plan->mode.is_recording && plan->mode.fused && !plan->device_code ? plan->step_count * gpu.load_of_a_kernel
                                                                           : 0;
}

double guess_capture(const Plan *plan) {
  return plan->whole.has_loop && plan->mode.fused && !plan->whole.communicates ? gpu.capture : 0;
}
