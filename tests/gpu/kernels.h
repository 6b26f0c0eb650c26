// The user's side of the GPU tests. Without CUDA these are there to be linked, and never called.
#pragma once

#include <kryloom/locator.h>
#include <kryloom/task.h>

#ifdef __cplusplus
extern "C" {
#endif

// The CUDA function of the task in support/tasks.h. If `synchronizes` is not NULL it then waits for its stream.
kry_status add_on_gpu(const kry_array *arrays, kry_stream stream, void *synchronizes);

enum { ADDERS = 3 };

// Each of ADDERS threads adds its column, and i if it can, to every entry in the first 128 rows and columns.
kry_status add_entries_on_gpu(const kry_array *values, kry_stream stream, void *locator);

// Two words of pinned memory. A kernel waits until the first is set, and after some seconds gives up and sets the
// second, so that a test fails rather than hangs.
typedef struct {
  volatile int is_open, has_timed_out;
} GpuGate;

kry_status wait_on_gpu(const kry_array *unused, kry_stream stream, void *gate);
kry_status open_on_gpu(const kry_array *unused, kry_stream stream, void *gate);

#ifdef __cplusplus
}
#endif
