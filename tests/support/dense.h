// Dense matrices, as the reference for sparse ones. Their entries are small integers, so that every sum is exact.
#pragma once

#include "tests/support/objects.h"

typedef struct {
  int rows, columns;
  Number *entries; // by rows
} Dense;

typedef enum {
  BANDED,
  SCATTERED,
  UNEVEN, // some rows and columns are full, and some empty
} Shape;

static inline Number *at(Dense A, int64_t row, int64_t column) {
  return &A.entries[row * A.columns + column];
}

Dense dense_zeros(int rows, int columns);
Dense dense_random(const Variant *variant, Random *random, Shape shape, int rows, int columns);
Dense dense_of_blocks(const Variant *variant, Random *random, int block_size, int rows, int columns);
Dense dense_copy(Dense A);
Dense dense_transpose(Dense A, bool conjugates);
Dense dense_product(Dense A, Dense B);
// For x and the result by columns. A NaN in x reaches only the rows that have its column.
Number *dense_apply(Dense A, int width, const Number *x);

// Never zero.
Number small_number(Random *random, const Variant *variant);
Number *small_numbers(Random *random, const Variant *variant, int64_t count);
int64_t *make_indices(int64_t count);

// On make_layout's layouts.
kry_mat make_sparse(const Variant *variant, Dense A);

// The whole of it, on every rank.
Dense dense_of(const Variant *variant, kry_mat A);
Dense dense_of_vector(const Variant *variant, kry_vec v);
Dense dense_of_scalar(const Variant *variant, kry_scalar s, int rows, int columns);
// Entries in [-1, 1], none of them zero but by chance.
Dense dense_uniform(const Variant *variant, Random *random, int rows, int columns);
Dense dense_identity(int rows);
// `count` columns, `step` apart.
Dense dense_columns(Dense A, int first, int count, int step);
kry_vec vector_of(const Variant *variant, kry_layout layout, Dense A);
kry_scalar scalar_of(const Variant *variant, Dense A);
void expect_dense(Dense A, Dense expected, double tolerance);

// Through this rank's exported rows, and through a product.
void expect_matrix(const Variant *variant, kry_mat A, Dense expected);
kry_mat_info info_of(kry_mat A);
