#include "tests/support/dense.h"

#include <stdlib.h>
#include <string.h>

Number small_number(Random *random, const Variant *variant) {
  Number real = (1 + random_below(random, 3)) * (random_below(random, 2) ? 1 : -1);
  return variant->is_complex ? real + (random_below(random, 5) - 2) * (Number)I : real;
}

Number *small_numbers(Random *random, const Variant *variant, int64_t count) {
  Number *numbers = make_numbers(count);
  for (int64_t k = 0; k < count; k++) numbers[k] = small_number(random, variant);
  return numbers;
}

int64_t *make_indices(int64_t count) {
  return (int64_t *)make_numbers(count);
}

Dense dense_zeros(int rows, int columns) {
  return (Dense){rows, columns, make_numbers((int64_t)rows * columns)};
}

static bool has_entry(Shape shape, int i, int j, Random *random) {
  if (shape == BANDED) return (abs(i - j) <= 1 || abs(i - j) == 40) && random_below(random, 20) > 0;
  if (shape == SCATTERED) return random_below(random, 12) == 0;
  if (i % 7 == 3) return false;
  return i % 128 < 11 || i % 128 == 100 || j % 200 < 9 || random_below(random, 2 + i % 50 * 3) == 0;
}

Dense dense_random(const Variant *variant, Random *random, Shape shape, int rows, int columns) {
  Dense A = dense_zeros(rows, columns);
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      if (has_entry(shape, i, j, random)) *at(A, i, j) = small_number(random, variant);
  return A;
}

Dense dense_of_blocks(const Variant *variant, Random *random, int block_size, int rows, int columns) {
  Dense A = dense_zeros(rows, columns);
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      if ((i / block_size * 7 + j / block_size * 3) % 5 == 0) *at(A, i, j) = small_number(random, variant);
  return A;
}

Dense dense_copy(Dense A) {
  Dense B = dense_zeros(A.rows, A.columns);
  memcpy(B.entries, A.entries, sizeof(Number) * A.rows * A.columns);
  return B;
}

Dense dense_transpose(Dense A, bool conjugates) {
  Dense B = dense_zeros(A.columns, A.rows);
  for (int i = 0; i < A.rows; i++)
    for (int j = 0; j < A.columns; j++) *at(B, j, i) = conjugates ? conj(*at(A, i, j)) : *at(A, i, j);
  return B;
}

Dense dense_product(Dense A, Dense B) {
  Dense C = dense_zeros(A.rows, B.columns);
  for (int i = 0; i < A.rows; i++)
    for (int k = 0; k < A.columns; k++)
      for (int j = 0; j < B.columns && *at(A, i, k) != 0; j++) *at(C, i, j) += *at(A, i, k) * *at(B, k, j);
  return C;
}

Number *dense_apply(Dense A, int width, const Number *x) {
  Number *y = make_numbers((int64_t)A.rows * width);
  for (int i = 0; i < A.rows; i++)
    for (int j = 0; j < A.columns; j++)
      for (int k = 0; k < width && *at(A, i, j) != 0; k++) y[k * A.rows + i] += *at(A, i, j) * x[k * A.columns + j];
  return y;
}

kry_mat make_sparse(const Variant *variant, Dense A) {
  kry_layout rows = make_layout(variant, A.rows);
  return make_matrix(variant, rows, make_layout(variant, A.columns), A.entries);
}

kry_mat_info info_of(kry_mat A) {
  kry_mat_info info;
  OK(kry_mat_get_info(A, &info));
  return info;
}

static void expect_rows(const Variant *variant, kry_mat A, Dense expected) {
  int64_t rows = kry_layout_local_rows(kry_mat_row_layout(A)), first = kry_layout_first_row(kry_mat_row_layout(A));
  int64_t entries = info_of(A).local_entries, *start = make_indices(rows + 1), *column_of = make_indices(entries);
  void *values = make_numbers(entries);
  OK(kry_mat_export_csr(variant->ctx, A, &(kry_csr){start, column_of, values, KRY_MEMORY_HOST, 64, 0}));
  assert_int_equal(start[rows], entries);
  for (int64_t i = 0, k = 0; i < rows; i++) {
    for (int j = 0; j < expected.columns; j++) {
      Number found = k < start[i + 1] && column_of[k] == j ? load_number(values, k++, kry_mat_type(A)) : 0;
      Number wanted = *at(expected, first + i, j);
      if (found != wanted)
        fail_msg("entry (%lld, %d) is %g%+gi, not %g%+gi", (long long)(first + i), j, creal(found), cimag(found),
                 creal(wanted), cimag(wanted));
    }
    assert_int_equal(k, start[i + 1]);
  }
}

void expect_matrix(const Variant *variant, kry_mat A, Dense expected) {
  assert_int_equal(info_of(A).rows, expected.rows);
  assert_int_equal(info_of(A).columns, expected.columns);
  Variant typed = *variant;
  typed.type = kry_mat_type(A);
  typed.is_complex = typed.type != kry_type_real(typed.type);
  Number *xs = small_numbers(&(Random){3}, &typed, expected.columns);
  kry_vec y = make_vector(&typed, kry_mat_row_layout(A), 1, NULL);
  OK(kry_mat_mult(variant->ctx, A, make_vector(&typed, kry_mat_column_layout(A), 1, xs), y));
  expect_rows(variant, A, expected);
  expect_vector(&typed, y, dense_apply(expected, 1, xs), 0);
}

Dense dense_of_vector(const Variant *variant, kry_vec v) {
  kry_layout layout = kry_vec_layout(v);
  int64_t own = kry_layout_local_rows(layout), columns = kry_vec_column_count(v);
  Dense whole = dense_zeros((int)kry_layout_rows(layout), (int)columns);
  void *entries = make_numbers(own * columns);
  OK(kry_vec_get_values(variant->ctx, v, entries));
  for (int64_t k = 0; k < own * columns; k++)
    *at(whole, kry_layout_first_row(layout) + k % own, k / own) = load_number(entries, k, kry_vec_type(v));
  MPI_Allreduce(MPI_IN_PLACE, whole.entries, 2 * whole.rows * whole.columns, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return whole;
}

Dense dense_of(const Variant *variant, kry_mat A) {
  kry_vec columns = make_vector(variant, kry_mat_row_layout(A), info_of(A).columns, NULL);
  OK(kry_mat_export_dense(variant->ctx, A, columns));
  return dense_of_vector(variant, columns);
}

void expect_dense(Dense A, Dense expected, double tolerance) {
  assert_int_equal(A.rows, expected.rows);
  assert_int_equal(A.columns, expected.columns);
  for (int k = 0; k < A.rows * A.columns; k++)
    if (!(cabs(A.entries[k] - expected.entries[k]) <= tolerance))
      fail_msg("entry %d, %d is %g, and should be %g", k / A.columns, k % A.columns, creal(A.entries[k]),
               creal(expected.entries[k]));
}

Dense dense_of_scalar(const Variant *variant, kry_scalar s, int rows, int columns) {
  Dense A = dense_zeros(rows, columns);
  void *entries = make_numbers((int64_t)rows * columns);
  OK(kry_scalar_get_values(variant->ctx, s, entries));
  for (int k = 0; k < rows * columns; k++) *at(A, k % rows, k / rows) = load_number(entries, k, variant->type);
  return A;
}

Dense dense_uniform(const Variant *variant, Random *random, int rows, int columns) {
  return (Dense){rows, columns, random_numbers(random, variant, (int64_t)rows * columns)};
}

Dense dense_identity(int rows) {
  Dense A = dense_zeros(rows, rows);
  for (int i = 0; i < rows; i++) *at(A, i, i) = 1;
  return A;
}

Dense dense_columns(Dense A, int first, int count, int step) {
  Dense part = dense_zeros(A.rows, count);
  for (int i = 0; i < A.rows; i++)
    for (int j = 0; j < count; j++) *at(part, i, j) = *at(A, i, first + j * step);
  return part;
}

kry_vec vector_of(const Variant *variant, kry_layout layout, Dense A) {
  return make_vector(variant, layout, A.columns, dense_transpose(A, false).entries);
}

kry_scalar scalar_of(const Variant *variant, Dense A) {
  return make_dense(variant, variant->type, A.rows, A.columns, dense_transpose(A, false).entries);
}
