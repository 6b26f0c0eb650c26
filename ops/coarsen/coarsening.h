// The steps of kry_mat_aggregate, and what they hand on.
#pragma once

#include <kryloom/coarsen.h>

#include "ops/matrix/modes.h"

enum { MAX_NODE_ROWS = 32, LEFT_OUT = -1 };

typedef struct {
  kry_mat A;
  kry_aggregation settings;
  int node_rows;
  int64_t first_row, nodes; // of this rank

  Listing listing;
  float *strength_of; // for each of its entries: that of its link if that is strong, and otherwise 0
  bool *is_hub;       // for each node: it has so many links that following them would fill the coarse matrices

  int32_t *aggregate_of; // for each node
  int32_t aggregates;
} Coarsening;

// Collective.
[[nodiscard]] kry_status find_strengths(kry_context ctx, Coarsening *coarsening);
[[nodiscard]] kry_status find_aggregates(Coarsening *coarsening);
// Collective. The caller destroys T, also after a failure.
[[nodiscard]] kry_status make_tentative(kry_context ctx, const Coarsening *coarsening, kry_mat *T);

// A node's entries in the listing run up to the first of the next.
static inline int64_t first_entry_of(const Coarsening *coarsening, int64_t node) {
  return coarsening->listing.start[node * coarsening->node_rows];
}
