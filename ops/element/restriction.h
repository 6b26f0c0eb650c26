// What is behind a restriction.
#pragma once

#include "ops/element/summation.h"

struct kry_restriction_s {
  atomic_int references;
  kry_layout layout, element_layout;
  kry_element_shape shape;

  kry_strides strides;
  bool has_repeats; // within an element; or, if it is strided, perhaps anywhere

  // For one by indices.
  const int64_t *indices;
  bool frees_indices;
  int64_t component_stride;
  Buffer *local_indices; // NULL if it is strided
  Buffer *sent_rows;     // NULL if no rank needs another's rows
  int64_t *ghosts;       // ascending
  int ghost_count;
  Summation summation; // once it is needed
};

kry_restriction restriction_retain(kry_restriction restriction);
// Collective. Makes the summation, if it is by indices and has none.
[[nodiscard]] kry_status restriction_prepare_transpose(kry_context ctx, const char *call, kry_restriction restriction);
// Starts bringing the rows of x that are other ranks'. The caller gives up `ghosts`, which may stay NULL.
[[nodiscard]] kry_status restriction_exchange(kry_context ctx, kry_restriction restriction, View x, Buffer **ghosts);
// The global row of an entry of the element vector, or -1.
int64_t restriction_row(kry_restriction restriction, int64_t entry);
// Whether they give the same element vectors, on this rank.
bool restrictions_are_equal(kry_restriction a, kry_restriction b);

// A real vector of one column, on that layout.
[[nodiscard]] kry_status check_element_vector(kry_context ctx, const char *call, const char *name, kry_vec v,
                                              kry_access_mode mode, kry_layout layout);

static inline int64_t restriction_entries(kry_restriction restriction) {
  return kry_layout_local_rows(restriction->element_layout);
}
