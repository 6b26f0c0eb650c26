#include "runtime/graph/measurement.h"

#include <stdlib.h>

#include "runtime/core/profile.h"
#include "runtime/core/timeline.h"
#include "runtime/graph/explain.h"

enum { STAMPS_FOR_A_STEP = 4, STAMPS_FOR_A_LOOP = 4096 };

Measurement *measurement_begin(Plan *plan, const Task *task, Buffer *const *buffers, bool on_gpu, const char *stage,
                               Listener listener) {
  int nodes = stage ? task->end_node - task->first_node : 0;
  Measurement *made = malloc(sizeof *made + nodes * sizeof(Cost));
  if (!made) {
    if (listener.tell) listener.tell(listener.self, 0, 0);
    return NULL;
  }
  int stamps = STAMPS_FOR_A_STEP * (task->end_step - task->first_step) + (task->has_loop ? STAMPS_FOR_A_LOOP : 0);
  Meter blank = {
      .last.node = NO_NODE, .first_node = task->first_node, .node_count = nodes, .stamp_capacity = stage ? stamps : 0};
  *made = (Measurement){plan, task, stage, listener, blank, on_gpu};
  plan->references++;
  for (const Step *step = plan->steps + task->first_step; step < plan->steps + task->end_step && stage; step++)
    for (int n = step->first_node; n < step->end_node; n++)
      made->costs[n - task->first_node] = node_cost(plan, step, &plan->nodes[n], buffers);
  return made;
}

static kry_profile_row row_of_node(const Measurement *measurement, const Meter *meter, int n, int64_t runs) {
  const Operation *operation = measurement->plan->nodes[n].operation;
  Cost cost = measurement->costs[n - meter->first_node];
  double columns = (double)meter_tally(meter, n)->panel_columns;
  return (kry_profile_row){KRY_PROFILE_OPERATION,
                           measurement->stage,
                           operation->name,
                           kry_device_name(measurement->on_gpu ? KRY_DEVICE_CUDA : KRY_DEVICE_CPU),
                           operation->is_preliminary || operation->kind == NODE_EXCHANGE ? 0 : runs,
                           .flops = cost.flops * (double)runs + cost.column_flops * columns,
                           .bytes = cost.bytes * (double)runs + cost.column_bytes * columns};
}

// The calls in a kernel share its time as they share its bytes.
static void account_for_step(const Measurement *measurement, const Meter *meter, const Step *step) {
  const Plan *plan = measurement->plan;
  NodeTally tally = *meter_tally(meter, step->first_node);
  if (tally.count == 0) return;
  double seconds = 1e-9 * (double)tally.nanoseconds, bytes = 0;
  int shown = 0;
  for (int n = step->first_node; n < step->end_node; n++) {
    shown += !node_is_scalar_work(&plan->nodes[n]);
    bytes += row_of_node(measurement, meter, n, tally.count).bytes;
  }
  for (int n = step->first_node; n < step->end_node; n++) {
    if (shown > 0 ? node_is_scalar_work(&plan->nodes[n]) : n > step->first_node) continue;
    kry_profile_row row = row_of_node(measurement, meter, n, tally.count);
    row.seconds = bytes > 0 ? seconds * row.bytes / bytes : seconds / (shown > 0 ? shown : 1);
    if (shown == 0) row.call = scalar_work_name;
    profile_add(row);
  }
  Split split;
  if (explain_split(plan, step, &split))
    profile_add((kry_profile_row){KRY_PROFILE_SPLIT, measurement->stage, split.call, split.reason, tally.count});
}

static void draw_step(const Measurement *measurement, const Meter *meter, const Step *step, const char *lane) {
  char text[DETAIL_SIZE];
  name_step(measurement->plan, step, text, sizeof text);
  const char *name = profile_text(text);
  const Stamp *stamps = meter_stamps(meter);
  for (int k = 0; k + 1 < meter->stamp_count; k++)
    if (stamps[k].node == step->first_node)
      timeline_add((Span){lane, name, "kernel", measurement->stage, NULL, stamps[k].time, stamps[k + 1].time,
                          measurement->on_gpu});
}

static void account(const Measurement *measurement, const Meter *meter, const char *lane) {
  const Task *task = measurement->task;
  const Step *steps = measurement->plan->steps;
  if (measurement->on_gpu)
    timeline_add((Span){lane, name_task(measurement->plan, task), "task", measurement->stage, NULL, meter->began,
                        meter->last.time, true});
  for (const Step *step = steps + task->first_step; step < steps + task->end_step; step++) {
    if (step->first_node == step->end_node) continue;
    account_for_step(measurement, meter, step);
    draw_step(measurement, meter, step, lane);
  }
}

void measurement_end(Measurement *measurement, const Meter *meter, const char *lane) {
  Listener listener = measurement->listener;
  double seconds = meter ? 1e-9 * (double)(meter->last.time - meter->began) : 0;
  if (listener.tell) listener.tell(listener.self, seconds, meter ? meter->turns : 0);
  if (meter && measurement->stage) account(measurement, meter, lane);
  plan_release(measurement->plan);
  free(measurement);
}
