// A context's CUDA stream, on which it meets the caller's own GPU work, and raw memory in its order.
//
// Where a call here has the stream wait for Kryloom, the caller waits until that work has been enqueued, not until it
// is done. Work that the host must follow is enqueued only as it runs: on the CPU, in host tasks, over MPI, or on views
// that scalars place. None of these calls can be recorded.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  // A stream of the context's own, which is ordered with its work only where a call says so.
  KRY_STREAM_BLOCKING = 0, // it takes turns with CUDA's default stream; every context starts so
  KRY_STREAM_NONBLOCKING = 1,
  // Every call on the context comes after what is on the stream, and before what is put there later. Each is then
  // launched alone: record the calls that should fuse.
  KRY_STREAM_DEFAULT = 2, // CUDA's default stream
  KRY_STREAM_ADOPTED = 3, // the caller's
} kry_stream_type;

// The last two types also set the context's device to KRY_DEVICE_CUDA. An adopted stream must outlast its use.
KRY_API kry_status kry_context_set_stream_type(kry_context ctx, kry_stream_type type);
KRY_API kry_status kry_context_adopt_stream(kry_context ctx, kry_stream stream);
KRY_API kry_stream_type kry_context_stream_type(kry_context ctx);
KRY_API kry_status kry_context_fork_with_stream_type(kry_context parent, kry_stream_type type, kry_context *child);

// Gives the stream, which now waits for the context's work so far.
KRY_API kry_status kry_context_get_stream(kry_context ctx, kry_stream *stream);
// Later work on the context starts after what is now on `stream`, which may be any. The caller does not wait.
KRY_API kry_status kry_context_wait_for_stream(kry_context ctx, kry_stream stream);

// Each of these comes after the context's earlier work and before its later work, on its stream. Pinned memory is
// read or written by the time that the context is next synchronised. Using other host memory, or freeing any, waits for
// the context. Without a GPU, KRY_MEMORY_PINNED is plain host memory.
KRY_API kry_status kry_malloc(kry_context ctx, kry_memory memory, size_t bytes, void **address);
KRY_API kry_status kry_free(kry_context ctx, kry_memory memory, void *address);
KRY_API kry_status kry_memcpy(kry_context ctx, const void *from, size_t bytes, void *to);
KRY_API kry_status kry_memset(kry_context ctx, int byte, size_t bytes, void *to);

#ifdef __cplusplus
}
#endif
