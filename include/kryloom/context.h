// Starting the library, and contexts: they add placement and order to what the data already implies.
#pragma once

#include <mpi.h>

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Collective. Makes a root context on a duplicate of `comm`, and reads its options from the arguments, which may be
// NULL and are not changed. MPI is initialised if a launcher started the process and the caller has not done so.
// It may be called again, for other communicators.
KRY_API kry_status kry_init(int *argc, char ***argv, MPI_Comm comm, kry_context *ctx);

// Collective. Waits for the work of a root context and its descendants, and ends them all. After the last root
// context has ended, remaining objects can only be destroyed. It returns the failure that a last synchronisation of
// the root would, unless a read has reported one since the synchronisation before.
KRY_API kry_status kry_finalize(kry_context ctx);

// Makes a context with the parent's communicator, options, device and priority. Use each from one thread at a time.
KRY_API kry_status kry_context_create(kry_context parent, kry_context *ctx);
// Ends a context that is not a root. Its work still runs.
KRY_API void kry_context_destroy(kry_context ctx);

// Later work on `ctx` starts after all work so far on `other` has ended. The caller does not wait.
KRY_API kry_status kry_context_wait_for(kry_context ctx, kry_context other);
// Creates a child that waits for the parent.
KRY_API kry_status kry_context_fork(kry_context parent, kry_context *child);
// Has the parent wait for the child, and destroys the child. The parent's next synchronisation reports its failure.
KRY_API kry_status kry_context_join(kry_context parent, kry_context child);

// Starts the plain calls that have gathered, without waiting for them.
KRY_API kry_status kry_context_flush(kry_context ctx);
KRY_API kry_status kry_context_query_idle(kry_context ctx, bool *idle);
// Waits for the context's work, and reports the first failure in it since the last time.
KRY_API kry_status kry_context_synchronize(kry_context ctx);

// Both apply to later calls. Among tasks that are ready, higher priorities (-5 to 5; at first 0) start first.
KRY_API kry_status kry_context_set_priority(kry_context ctx, int priority);
KRY_API kry_status kry_context_set_device(kry_context ctx, kry_device device);
KRY_API kry_device kry_context_device(kry_context ctx);

// The context's device or, for KRY_DEVICE_AUTO, the one that would be first with a usual solve on this layout if
// nothing else ran. Matrices are stored to suit it.
KRY_API kry_device kry_context_device_for(kry_context ctx, kry_layout layout);
// The host memory of vectors that the context makes or is given from now on is pinned, if it has this many bytes and
// there is a GPU. At first -vec_pinned_memory_min, or else SIZE_MAX.
KRY_API kry_status kry_context_set_pinned_memory_min(kry_context ctx, size_t bytes);

// Mark calls that should copy no vector between host and GPU. With -kry_forbid_transfers, one that does fails. Regions
// nest, and a context that is made inside one stays inside.
KRY_API kry_status kry_no_transfers_begin(kry_context ctx);
KRY_API kry_status kry_no_transfers_end(kry_context ctx);

KRY_API int kry_context_rank(kry_context ctx);
KRY_API int kry_context_ranks(kry_context ctx);

// Collective. Returns KRY_OK if `status` is so on every rank, and otherwise the lowest failed rank's, with its message.
KRY_API kry_status kry_context_agree(kry_context ctx, kry_status status);

// Returns `status`. If that is an error, it spoils the context's open recording as a refused call does: for functions
// that are built on Kryloom and may be recorded.
KRY_API kry_status kry_context_refuse(kry_context ctx, kry_status status);

typedef enum {
  KRY_COUNT_TASKS = 0,            // StarPU tasks that have run
  KRY_COUNT_CUDA_TASKS = 1,       // those of them that ran on a GPU
  KRY_COUNT_CUDA_WAITS = 2,       // times that a worker waited for its stream
  KRY_COUNT_PLANS = 3,            // plans made, rather than found in the cache
  KRY_COUNT_KERNELS_COMPILED = 4, // runs of NVRTC
  KRY_COUNT_CUDA_GRAPHS = 5,      // CUDA graphs instantiated
  KRY_COUNT_REDUCTIONS = 6,       // reductions between ranks
  KRY_COUNT_VECTORS_TO_GPU = 7,   // copies of a vector between host and GPU
  KRY_COUNT_VECTORS_TO_HOST = 8,
  KRY_COUNT_EVICTIONS = 9,          // objects that gave up their GPU memory to others
  KRY_COUNT_TOO_LARGE_FOR_GPU = 10, // launches that KRY_DEVICE_AUTO ran on the CPU for that reason
  KRY_COUNT_LOOP_KERNELS = 11,      // CUDA graphs made with a whole loop as one kernel, and such kernels launched alone
} kry_counter;

// A total for this process, or -1 for an unknown counter.
KRY_API int64_t kry_count(kry_counter counter);

#ifdef __cplusplus
}
#endif
