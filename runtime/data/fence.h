// A CUDA task ends, for StarPU, as soon as its work is on a stream. A fence says how far the library's streams must get
// for some work to be done: it is a numbered point on each. {0} has been passed.
#pragma once

#include <stdatomic.h>

#include <kryloom/types.h>

enum { MAX_STREAMS = 16 };

typedef struct {
  _Atomic uint64_t point[MAX_STREAMS];
} Fence;

// Moves `fence` so that it is passed only when `other` is too.
void fence_merge(const Fence *other, Fence *fence);
// Also true if the GPU has failed.
bool fence_is_passed(const Fence *fence);
// Fails only if the device is lost. It then accesses no memory, so a caller that only frees or copies may continue.
[[nodiscard]] kry_status fence_wait(const Fence *fence);
// Later work on any stream waits for the fence.
[[nodiscard]] kry_status fence_hold(const Fence *fence, void *stream);

// These take the number of one of the library's streams. One thread at a time records on it.
[[nodiscard]] kry_status fence_record(int number, void *stream, Fence *fence);
bool stream_is_idle(int number);
// Whether the last work on the stream is part of what the fence waits for.
bool stream_ends_at(int number, const Fence *fence);

// The end of all work so far.
void fence_at_ends(Fence *fence);
// When every stream is idle.
void fences_stop(void);
// The same as fence_is_passed, as far as is known without asking the GPU.
bool fence_is_known_passed(const Fence *fence);
