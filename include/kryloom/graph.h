// Recordings: loops, conditions, and graphs to launch many times.
//
// The C code between a begin and its end runs once, and its calls take effect when the outermost recording ends or is
// launched. They nest, 15 deep. A host read or a setter there is an error. If a call that would be part of it is
// refused, the recording is dropped and its end returns that error, so checking the end is enough for those. Calls that
// only ask, or set something up (options, contexts, solvers, preconditioners, the profile), must be checked as ever.
// With several ranks, all record the same calls, and a condition must have the same value on all.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

KRY_API kry_status kry_loop_begin(kry_context ctx, int64_t max_iterations);
// The same with a KRY_INT scalar, which is read as the loop starts. One that is not positive gives no iteration.
KRY_API kry_status kry_loop_begin_scalar(kry_context ctx, kry_scalar max_iterations);
// Copies the number of iterations that the innermost loop has finished into a scalar.
KRY_API kry_status kry_loop_index(kry_context ctx, kry_scalar index);
// Leaves the innermost loop, at this point, if `condition` is not zero.
KRY_API kry_status kry_loop_break_if(kry_context ctx, kry_scalar condition);
KRY_API kry_status kry_loop_end(kry_context ctx);

KRY_API kry_status kry_if_begin(kry_context ctx, kry_scalar condition);
KRY_API kry_status kry_if_end(kry_context ctx);

KRY_API bool kry_context_is_recording(kry_context ctx);

KRY_API kry_status kry_graph_begin(kry_context ctx);
// The graph keeps the objects that it uses.
KRY_API kry_status kry_graph_end(kry_context ctx, kry_graph *graph);
// Runs the graph's calls; inside a recording, adds them to it.
KRY_API kry_status kry_graph_launch(kry_context ctx, kry_graph graph);
KRY_API void kry_graph_destroy(kry_graph graph);
// Where its last launch outside a recording was placed; KRY_DEVICE_AUTO if there has been none.
KRY_API kry_device kry_graph_last_device(kry_graph graph);

// Names a launch. It needs no destroying.
typedef int64_t kry_ticket;

// kry_graph_launch, with a ticket. Inside a recording that is 0, and the outermost launch's ticket counts.
KRY_API kry_status kry_graph_launch_with_ticket(kry_context ctx, kry_graph graph, kry_ticket *ticket);
// Asks a launch to stop, which its solves then do, and any loop that polls. It does not wait, and may be called from
// any thread or a signal handler. One rank's call is enough: all hear of it with the launch's next reduction.
KRY_API void kry_cancel(kry_ticket ticket);
// In a recording: sets a KRY_BOOL to whether the launch has been cancelled. A GPU may look only when the KRY_INT
// `count`, such as the loop's index, is a multiple of 32.
KRY_API kry_status kry_poll_cancellation(kry_context ctx, kry_scalar count, kry_scalar is_cancelled);

// What one iteration of a graph's deepest loop costs, or the whole graph if it has no loop.
typedef struct {
  int64_t kernels;    // planned groups
  int64_t reductions; // groups that reduce: one message each between ranks
  int64_t tasks;      // StarPU tasks; 0 if the loop is resident in one
  int64_t host_waits; // points at which the host must wait for the GPU
  int64_t transfers;  // copies between host and GPU
  int64_t forked;     // kernels that run beside the one before, on another stream
  // Messages that travel while rows are worked on.
  int64_t overlapped_reductions, overlapped_exchanges;
  int64_t bytes; // of GPU memory that the whole graph needs at once, on this rank
} kry_plan_info;

// Plans the graph for KRY_DEVICE_CPU or KRY_DEVICE_CUDA, which need not be present.
KRY_API kry_status kry_graph_get_plan_info_sized(kry_context ctx, kry_graph graph, kry_device device,
                                                 kry_plan_info *info, size_t size);
static inline kry_status kry_graph_get_plan_info(kry_context ctx, kry_graph graph, kry_device device,
                                                 kry_plan_info *info) {
  return kry_graph_get_plan_info_sized(ctx, graph, device, info, sizeof *info);
}

// Compiles the graph's kernels into the disk cache for a compute capability (90 for 9.0). It needs no GPU.
KRY_API kry_status kry_graph_compile(kry_context ctx, kry_graph graph, int compute_capability);

#ifdef __cplusplus
}
#endif
