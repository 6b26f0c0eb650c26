// One product of two matrices, as far as a rank computes it alone. multiply_rows.h has the formats.
#pragma once

#include "ops/derive/multiply_rows.h"
#include "ops/matrix/matrix.h"

// Numbers the columns that a rank meets from 0, in their order: foreign ones below its own, its own, and those above.
typedef struct {
  int64_t first_own, own;
  int64_t *foreign;
  int foreign_count, below;
} Numbering;

// Start from {0}, and free it also after a failure.
typedef struct {
  Buffer *patterns[LEFT_VALUES];
  bool conjugates; // the left factor
  kry_layout of_result;
} Stage;

static inline void stage_free(const Stage *stage) {
  for (int k = 0; k < LEFT_VALUES; k++) buffer_unuse(stage->patterns[k]);
  kry_layout_destroy(stage->of_result);
}

// The caller fills in the rows and the columns.
[[nodiscard]] kry_status csr_create(CsrHeader size, int64_t entries, Buffer **pattern);
// The caller frees the numbering's foreign columns.
[[nodiscard]] kry_status csr_of_listing(const Listing *listing, int64_t own_rows, kry_layout columns,
                                        Numbering *numbering, Buffer **pattern);
// The entries' sources count up from `first_source`.
[[nodiscard]] kry_status listing_of_csr(Csr csr, const Numbering *numbering, int64_t first_source, Listing *listing);

// Finds the result's pattern from the others.
[[nodiscard]] kry_status stage_find_pattern(Stage *stage);
// The caller destroys the result, also after a failure.
[[nodiscard]] kry_status stage_compute(kry_context ctx, const Stage *stage, kry_vec left, kry_vec right,
                                       kry_vec *result);
