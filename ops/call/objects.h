// What is behind the handles of vectors and scalars: a view, of which the handle is a user.
#pragma once

#include <kryloom/scalar.h>
#include <kryloom/vector.h>

#include "runtime/sched/context.h"

enum { MAX_SCALAR_ENTRIES = 1 << 24 };

struct kry_vec_s {
  View view;
  bool is_view, is_read_only;
};

typedef enum {
  ZEROED,
  UNWRITTEN,      // the same, but NaN with -kry_check
  WITHOUT_MEMORY, // until a task needs it: it may lie in the user's arrays, or in registers
} NewEntries;

[[nodiscard]] kry_status vector_create(kry_context ctx, const char *call, kry_layout layout, kry_type type,
                                       int64_t columns, NewEntries entries, kry_vec *v);

// As an argument that is read. False for a handle of all zeros.
bool scalar_as_argument(kry_scalar s, Argument *argument);

// Narrows a view in the direction of FIRST_ROW or FIRST_COLUMN, by literals or integer scalars.
[[nodiscard]] kry_status view_narrow(const char *call, Bound first_bound, kry_scalar first, kry_scalar count,
                                     View *view);

// Copies a view's entries from or to an array. With a stride of 0, and in a read, its columns are packed.
[[nodiscard]] kry_status view_set_values(kry_context ctx, const char *call, kry_memory memory, const void *values,
                                         int64_t stride, const View *view);
[[nodiscard]] kry_status view_get_values(kry_context ctx, const char *call, const View *view, void *values);
[[nodiscard]] kry_status view_poll(kry_context ctx, const char *call, const View *view, bool *is_ready);

static inline bool is_floating(kry_type type) {
  return (unsigned)type <= KRY_C64;
}

// Whether the context's ranks are the layout's.
[[nodiscard]] kry_status check_layout(kry_context ctx, const char *call, const char *name, kry_layout layout);
[[nodiscard]] kry_status check_not_retired(const char *call, const char *name, const Buffer *buffer);
// Checks the context of a call that communicates at once, and with -kry_check that all ranks make that call.
[[nodiscard]] kry_status begin_collective(kry_context ctx, const char *call);
// The same for one that is collective over a layout's ranks.
[[nodiscard]] kry_status begin_on(kry_context ctx, const char *call, kry_layout layout);
// The context's communicator or, for a private layout, this rank alone.
const Comm *comm_for(kry_context ctx, kry_layout layout);
[[nodiscard]] kry_status check_memory(const char *call, kry_memory memory);
// Whether an array of this type can be used as memory of that kind.
[[nodiscard]] kry_status check_array(const char *call, const char *name, kry_memory memory, const void *array,
                                     kry_type type);
// Refuses an index from `end` on.
[[nodiscard]] kry_status check_indices(const char *call, const char *name, int64_t count, const int64_t *indices,
                                       int64_t end);
// Checks a list, and gives the global number of each row that it names, or -1, in memory that the caller frees. With
// KRY_INDEX_BLOCKS, `count` grows by the layout's block size.
[[nodiscard]] kry_status expand_indices(const char *call, const char *name, kry_layout layout, unsigned flags,
                                        int64_t *count, const int64_t *indices, int64_t **expanded);
