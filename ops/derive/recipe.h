// How a derived matrix gets its values. It ends with the matrix's own gather, `from_recipe`.
#pragma once

#include <kryloom/derive.h>

#include "ops/matrix/matrix.h"

enum { MAX_SOURCES = 2 };

typedef struct {
  kry_mat matrix;
  uint64_t structure_id;
  bool is_intermediate; // only this recipe has it, and refreshes it
} Source;

typedef struct Recipe {
  Source sources[MAX_SOURCES];
  bool conjugates;
  // Without this, the gather takes the first source's values. The caller destroys the result.
  kry_status (*compute)(kry_context ctx, const struct Recipe *recipe, kry_vec *result);
  Extra state;
} Recipe;

static inline Source source_of(kry_mat A) {
  return (Source){A, A->structure->id};
}

// Collective over `comm`, which is that of `from`. Makes a matrix of a tidy listing, whose sources are rows of `from`,
// and gives it its first values. It takes over the recipe's state, also if it fails.
[[nodiscard]] kry_status derive(kry_context ctx, const Comm *comm, Shape shape, const Listing *listing, kry_layout from,
                                Recipe recipe, kry_mat *B);

// Collective. The rows and columns are a rank's share of B's, and have been checked.
[[nodiscard]] kry_status derive_submatrix(kry_context ctx, kry_mat A, Shape shape, const int64_t *rows,
                                          const int64_t *columns, kry_mat *B);
// Starts a call that makes B of A.
[[nodiscard]] kry_status begin_deriving(kry_context ctx, const char *call, kry_mat A, kry_mat *B);
