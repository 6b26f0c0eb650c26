// Vectors over the caller's memory, and the caller's access to a vector's. None of these calls can be recorded.
//
// An array holds this rank's rows, then its ghosts if the layout has them, with column j at entry j * stride. A stride
// of 0 means no gap. Device arrays are handed over in the order of the context's stream: see stream.h.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  KRY_COPY = 0,   // the entries are copied
  KRY_BORROW = 1, // the vector lies in the arrays; kry_vec_destroy waits, and leaves its entries in them
  KRY_OWN = 2,    // the same, but the arrays are later given to free() and cudaFree()
} kry_ownership;

// Either array may be NULL. If both are given they hold the same entries.
KRY_API kry_status kry_vec_create_with_arrays(kry_context ctx, kry_layout layout, kry_type type, int64_t columns,
                                              void *host, void *device, int64_t stride, kry_ownership ownership,
                                              kry_vec *v);

// These three take a vector that is no view. Its views, and graphs that use it, follow it.
// Borrows an array, whose entries are the vector's until kry_vec_reset_array.
KRY_API kry_status kry_vec_place_array(kry_context ctx, kry_memory memory, void *array, int64_t stride, kry_vec v);
// Leaves the vector's entries in the placed array, and gives it back those that it had before.
KRY_API kry_status kry_vec_reset_array(kry_context ctx, kry_vec v);
// Takes an array over for good, as KRY_OWN does. The vector then has the entries that the array had.
KRY_API kry_status kry_vec_replace_array(kry_context ctx, kry_memory memory, void *array, int64_t stride, kry_vec v);

// Lends the entries until kry_vec_restore_array, on the same context. Meanwhile calls that would disturb that, on any
// columns of the vector, are refused. KRY_WRITE moves nothing, and promises that every entry will be written.
// On the host it waits for that vector. On the GPU the entries may be used on `*stream`, which is the context's; then
// `stream` may be NULL only if the caller knows it.
KRY_API kry_status kry_vec_get_array(kry_context ctx, kry_vec v, kry_memory memory, kry_access_mode mode,
                                     kry_array *array, kry_stream *stream);
// Clears array->data. If the context that got the array has been joined or destroyed, any other of its root's will do.
KRY_API kry_status kry_vec_restore_array(kry_context ctx, kry_vec v, kry_array *array);

// Calls on a bound vector run on the CPU, as does a whole recording that uses it. It holds for all its views.
KRY_API kry_status kry_vec_bind_to_cpu(kry_context ctx, bool is_bound, kry_vec v);
KRY_API bool kry_vec_is_bound_to_cpu(kry_vec v);
KRY_API bool kry_vec_is_pinned(kry_vec v);

typedef enum {
  KRY_OFFLOAD_NONE = 0, // it is new, and no work has touched it
  KRY_OFFLOAD_HOST = 1,
  KRY_OFFLOAD_DEVICE = 2,
  KRY_OFFLOAD_BOTH = 3,
} kry_offload_mask;

// Which copies are valid after the calls so far. It waits until those on the vector are enqueued, and moves nothing.
// Work on the host, callbacks included, must end first.
KRY_API kry_status kry_vec_get_offload_mask(kry_context ctx, kry_vec v, kry_offload_mask *mask);

#ifdef __cplusplus
}
#endif
