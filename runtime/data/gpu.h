// The few things that are asked of the GPU outside its executor, from any thread. They leave the thread's current
// device alone. A stream is a cudaStream_t. In a build without CUDA there is no GPU, and the rest is never called.
#pragma once

#include <kryloom/devices.h>

int gpu_count(void);
// Makes `device` this process's GPU until gpu_stop.
[[nodiscard]] kry_status gpu_start(int device);
void gpu_stop(void);
bool gpu_is_present(void);
// As 90 for 9.0.
int gpu_capability(void);
[[nodiscard]] kry_status gpu_free_bytes(size_t *bytes);
// Calls the function with any GPU current.
[[nodiscard]] kry_status gpu_visit(int device, kry_status (*function)(kry_device_info *), kry_device_info *info);

// What can be known of a GPU without starting it. All is 0 if it cannot be asked.
typedef struct {
  char identity[16]; // the same in every process of a node
  size_t bytes;
  double peak_bandwidth;
} GpuFacts;

GpuFacts gpu_facts(int device);
// Starts it, and times copies.
[[nodiscard]] kry_status gpu_survey(int device, kry_device_info *info);

// Around calls of CUDA's own, on a thread that is no worker.
void gpu_enter(void);
void gpu_leave(void);

// The error that a kernel launch on this thread has left, if any.
[[nodiscard]] kry_status gpu_check_launches(void);

typedef struct {
  size_t column_bytes;
  int64_t columns;
} Extent;

static inline Extent extent_of(int64_t rows, int64_t columns, kry_type type) {
  return (Extent){rows * kry_type_size(type), columns};
}

// In stream order. A pitch is the distance between columns, in bytes.
[[nodiscard]] kry_status gpu_copy(const void *from, size_t from_pitch, Extent extent, void *to, size_t to_pitch,
                                  void *stream);
// On a stream of its own, so that it waits for nothing else. False if that fails.
bool gpu_copy_and_wait(const void *from, Extent extent, size_t pitch, void *to);
[[nodiscard]] kry_status gpu_fill(void *to, int byte, Extent extent, size_t pitch, void *stream);
[[nodiscard]] kry_status gpu_allocate(size_t bytes, void *stream, void **address);
[[nodiscard]] kry_status gpu_free_in_order(void *address, void *stream);
// Waits for the device.
void gpu_free(void *address);

[[nodiscard]] kry_status gpu_allocate_pinned(size_t bytes, void **address);
[[nodiscard]] kry_status gpu_free_pinned(void *address);
// False if the memory could not be pinned, or was already.
bool gpu_pin(void *address, size_t bytes);
void gpu_unpin(void *address);

typedef enum { IN_HOST_MEMORY, IN_PINNED_MEMORY, IN_GPU_MEMORY, IN_MANAGED_MEMORY, IN_OTHER_GPU } Whereabouts;
Whereabouts gpu_locate(const void *address);

// A blocking stream takes turns with the default one.
[[nodiscard]] kry_status gpu_stream_create(bool is_blocking, void **stream);
void gpu_stream_destroy(void *stream);
[[nodiscard]] kry_status gpu_stream_is_idle(void *stream, bool *is_idle);
[[nodiscard]] kry_status gpu_stream_wait(void *stream);

// An event is a cudaEvent_t, and is made when it is first recorded.
[[nodiscard]] kry_status gpu_event_record(void *stream, void **event);
[[nodiscard]] kry_status gpu_event_is_passed(void *event, bool *is_passed);
[[nodiscard]] kry_status gpu_event_hold(void *event, void *stream);
void gpu_event_destroy(void *event);
