// The user's own code as nodes of the graph.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Names a vector or a scalar. KRY_WRITE promises that every entry is written.
typedef struct {
  kry_access_mode mode;
  kry_vec vec;
  kry_scalar scalar;
} kry_access;

KRY_API kry_access kry_access_vec(kry_access_mode mode, kry_vec v);
KRY_API kry_access kry_access_scalar(kry_access_mode mode, kry_scalar s);

// Each gets one array for each access. They run on a worker thread, and may call nothing of Kryloom's but kry_error.
// A failure marks the outputs, and stops the recording at its next condition. Work that does not depend on it may have
// run ahead.
typedef kry_status (*kry_host_function)(const kry_array *arrays, void *argument);
// The arrays, scalars too, are in GPU memory. It puts its work on `stream`, and does not wait for it. In a loop or an
// if it may be called only once for each launch, to capture that work, which then runs whenever it is reached.
typedef kry_status (*kry_cuda_function)(const kry_array *arrays, kry_stream stream, void *argument);

// With either flag the function is called each time that it is reached, so a loop around it is stepped by the host.
enum {
  // It calls MPI, on a communicator of the user's, or otherwise waits for other ranks. It is then collective, keeps its
  // place among the calls that communicate, and also runs when its inputs are marked as failed, or a view is out of
  // range. It then gets other entries of the same object, or none, in place of that view, and its outputs are marked.
  KRY_TASK_CALLS_MPI = 1,
  // It waits for its stream, allocates memory, or otherwise cannot be captured in a CUDA graph.
  KRY_TASK_SYNCHRONIZES = 2,
};

typedef struct {
  const char *name; // for messages; may be NULL
  // With both, the task runs where the calls around it do. With `cuda` alone it takes its whole recording to the GPU.
  kry_host_function host;
  kry_cuda_function cuda;
  void *argument;
  size_t argument_size; // if not 0, the functions get a copy; otherwise `argument` must last until they have run
  unsigned flags;
} kry_task_description;

// Runs the task once, or once in each iteration that reaches it. It has at most 32 accesses; with a CUDA function, none
// is a view that scalars place. The tasks of one context that have a flag, or no CUDA function, run in call order.
KRY_API kry_status kry_task_sized(kry_context ctx, const kry_task_description *task, size_t size, int access_count,
                                  const kry_access *accesses);
static inline kry_status kry_task(kry_context ctx, const kry_task_description *task, int access_count,
                                  const kry_access *accesses) {
  return kry_task_sized(ctx, task, sizeof *task, access_count, accesses);
}
// The same for a task with only a host function.
KRY_API kry_status kry_host_task(kry_context ctx, kry_host_function function, void *argument, unsigned flags,
                                 int access_count, const kry_access *accesses);

// Keeps data of the user's for as long as tasks may use it.
typedef struct kry_keeper_s *kry_keeper;

KRY_API kry_status kry_keeper_create(void (*destroy)(void *data), void *data, kry_keeper *keeper);
// Says that the tasks so far on `ctx` may use the data. An open recording, and the graph made of it, hold the keeper.
KRY_API kry_status kry_keeper_hold(kry_context ctx, kry_keeper keeper);
// The last to let go, this call or such a recording or graph, waits for those tasks and then calls `destroy`. So it
// must not be in a task or a kry_ready_function.
KRY_API void kry_keeper_destroy(kry_keeper keeper);

// Gets the entries in host memory. If `status` says that computing them failed, kry_error_message() says why.
typedef void (*kry_ready_function)(kry_status status, const kry_array *array, void *argument);

// Calls the function, on a worker thread, once the value that the object has at this point is ready, or has failed.
// Keep it short: it occupies that worker, and later writes of the object wait for it, as do calls launched with them.
KRY_API kry_status kry_scalar_on_ready(kry_context ctx, kry_scalar s, kry_ready_function function, void *argument);
KRY_API kry_status kry_vec_on_ready(kry_context ctx, kry_vec v, kry_ready_function function, void *argument);

#ifdef __cplusplus
}
#endif
