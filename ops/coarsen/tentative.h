#pragma once

#include "ops/coarsen/coarsening.h"

// This rank's rows of T.
typedef struct {
  const Coarsening *coarsening;
  int width;            // of an aggregate's block of columns
  int64_t first_column; // of this rank's aggregates
  kry_layout columns;
  int64_t *start, *column_of;
  void *values;
} Tentative;

// Collective. Fills in the values from A's near-null space, and makes the coarse one, which the caller destroys.
[[nodiscard]] kry_status fit_modes(kry_context ctx, const Tentative *tentative, kry_vec *coarse);
