#include <math.h>

#include "tests/support/dense.h"

// (1 + e)^2 - (1 + 2e) is e^2, which a plain product loses.
static void a_residual_survives_cancellation(const Variant *variant) {
  double e = 4 * variant->epsilon;
  Number unit = variant->is_complex ? I : 1;
  kry_layout layout = make_layout(variant, 3);
  kry_mat A = make_matrix(variant, layout, layout, (Number[]){1 + e, 0, 0, 1, 1 / e / e, -1 / e / e, 0, 0, 1 + e});
  kry_vec x = make_vector(variant, layout, 1, (Number[]){(1 + e) * unit, unit, unit});
  kry_vec b = make_vector(variant, layout, 1, (Number[]){(1 + 2 * e) * unit, 0, unit}),
          r = make_vector(variant, layout, 1, NULL);
  OK(kry_loop_begin(variant->ctx, 1));
  OK(kry_mat_residual(variant->ctx, A, b, x, r));
  OK(kry_loop_end(variant->ctx));
  expect_vector(variant, r, (Number[]){-e * e * unit, -(1 + e) * unit, -e * unit}, 0);
}

static void a_residual_that_overflows_is_infinite(const Variant *variant) {
  enum { ROWS = 100 }; // some in whole slices
  Dense A = dense_zeros(ROWS, ROWS);
  Number *entries = make_numbers(ROWS), *expected = make_numbers(ROWS);
  for (int i = 0; i < ROWS; i++) {
    *at(A, i, i) = 0x1p600;
    entries[i] = i % 2 ? -0x1p600 : 1;
    expected[i] = i % 2 ? INFINITY : -0x1p600;
  }
  kry_mat matrix = make_sparse(variant, A);
  kry_vec x = make_vector(variant, kry_mat_row_layout(matrix), 1, entries),
          r = make_vector(variant, kry_mat_row_layout(matrix), 1, NULL);
  OK(kry_mat_residual(variant->ctx, matrix, x, x, r));
  expect_vector(variant, r, expected, 0);
}

static void unsorted_repeated_entries_are_summed(const Variant *variant) {
  const int64_t start[] = {0, 3, 6, 8}, columns[] = {1, 0, 0, 2, 0, 1, 2, 1};
  const Number given[] = {1, 3, 1, 1, 1, 3, 2, 1};
  kry_layout layout = make_layout(variant, 3);
  int64_t first = kry_layout_first_row(layout), own_start[4];
  for (int i = 0; i <= kry_layout_local_rows(layout); i++) own_start[i] = start[first + i] - start[first];
  Number values[LENGTH(given)];
  for (int64_t at = start[first]; at < LENGTH(given); at++)
    store_number(given[at], values, at - start[first], variant->type);

  kry_mat T = NULL;
  kry_mat_info info;
  OK(kry_mat_create_csr(variant->ctx, layout, layout, variant->type, own_start, columns + start[first], values, &T));
  kry_mat_facts facts;
  OK(kry_mat_get_info(T, &info));
  OK(kry_mat_get_facts(variant->ctx, T, &facts));
  kry_vec v = make_vector(variant, layout, 1, (Number[]){1, 2, 3}), diagonal = make_vector(variant, layout, 1, NULL);
  OK(kry_mat_mult(variant->ctx, T, v, v));
  OK(kry_mat_get_diagonal(variant->ctx, T, diagonal));
  kry_mat_destroy(T);
  expect_vector(variant, v, (Number[]){6, 10, 8}, 0);
  expect_vector(variant, diagonal, (Number[]){4, 3, 2}, 0);
  assert_int_equal(info.entries, 7);
  assert_true(facts.is_symmetric && facts.is_hermitian && facts.has_positive_diagonal);
  assert_true(fabs(facts.frobenius_norm - sqrt(33)) < 1e-14);
}

static void symmetry_is_found_across_ranks(const Variant *variant) {
  const struct {
    Number dense[9];
    bool symmetric, hermitian;
    bool positive_diagonal;
  } cases[] = {
      {{1, 0, 2, 0, 1, 0, 2, 0, 1}, true, true, true},
      {{1, 0, 2, 0, 0, 0, -2, 0, 0}, false, false, false},
      {{1, 5, 2, 2, 1, 0, 5, 0, 1}, false, false, true},
      {{1, 0, 2 + I, 0, 1, 0, 2 - I, 0, 1}, !variant->is_complex, true, true},
      {{1, 0, 2 + I, 0, 1, 0, 2 + I, 0, 1}, true, !variant->is_complex, true},
      {{1, 0, 0, 0, 1, 0, 0, 0, 1 + I}, true, !variant->is_complex, !variant->is_complex},
  };
  kry_layout layout = make_layout(variant, 3);
  for (int k = 0; k < LENGTH(cases); k++) {
    kry_mat_facts facts;
    OK(kry_mat_get_facts(variant->ctx, make_matrix(variant, layout, layout, cases[k].dense), &facts));
    assert_int_equal(facts.is_symmetric, cases[k].symmetric);
    assert_int_equal(facts.is_hermitian, cases[k].hermitian);
    assert_int_equal(facts.has_positive_diagonal, cases[k].positive_diagonal);
  }
}

static void one_ranks_mistake_reaches_all(const Variant *variant) {
  kry_layout layout = NULL;
  OK(kry_layout_create_local(variant->ctx, 1, &layout));
  const int64_t start[] = {0, 1}, column = variant->rank == variant->ranks - 1 ? 77 : 0;
  kry_mat A = NULL;
  REFUSED(KRY_ERR_ARGUMENT, "has column 77",
          kry_mat_create_csr(variant->ctx, layout, layout, KRY_F64, start, &column, (double[]){1}, &A));
  kry_layout_destroy(layout);
  REFUSED(KRY_ERR_ARGUMENT, "no gallery 'poisson9'", kry_mat_create_gallery(variant->ctx, "poisson9", 4, KRY_F64, &A));
  REFUSED(KRY_ERR_UNSUPPORTED, "the limit is", kry_mat_create_gallery(variant->ctx, "poisson27", 1200, KRY_F64, &A));
  assert_null(A);

  kry_vec wrong = make_vector(variant, make_layout(variant, 9), 1, NULL);
  REFUSED(KRY_ERR_ARGUMENT, "x has 9 rows, but A has 8 columns",
          kry_mat_mult(variant->ctx, make_gallery(variant, "poisson7", 2), wrong, wrong));
}

// These calls communicate at once, so a rank that left early would keep the others waiting.
static void one_ranks_mistake_stops_a_derivation_or_an_edit(const Variant *variant) {
  kry_context ctx = variant->ctx;
  bool errs = variant->rank == variant->ranks - 1, answer = true;
  Dense dense = {3, 3, (Number[]){0, 1, 0, 2, 0, 3, 0, 4, 0}};
  kry_mat A = make_sparse(variant, dense), B = make_sparse(variant, dense), made = NULL;
  REFUSED(KRY_ERR_ARGUMENT, "the type must be", kry_mat_convert(ctx, A, errs ? KRY_INT : KRY_F32, &made));
  REFUSED(KRY_ERR_ARGUMENT, "tolerance", kry_mat_is_symmetric(ctx, A, errs ? NAN : 0, &answer));
  REFUSED(KRY_ERR_ARGUMENT, "is NULL", kry_mat_is_hermitian(ctx, A, 0, errs ? NULL : &answer));
  kry_ordering ordering = NULL;
  OK(kry_ordering_create(ctx, A, KRY_ORDER_RCM, &ordering));
  REFUSED(KRY_ERR_ARGUMENT, "ordering is NULL", kry_mat_reorder(ctx, errs ? NULL : ordering, A, &made));
  kry_ordering_destroy(ordering);
  REFUSED(KRY_ERR_ARGUMENT, "is complex", kry_mat_shift(ctx, errs ? kry_complex(0, 1) : kry_real(1), A));

  if (errs) OK(kry_mat_set_values(B, KRY_ADD, 1, &(int64_t){2}, 1, &(int64_t){1}, &(double){0}, 0));
  REFUSED(KRY_ERR_STATE, "kry_mat_assemble", kry_mat_axpy(ctx, kry_real(1), B, A));
  REFUSED(KRY_ERR_STATE, "kry_mat_assemble", kry_mat_copy(ctx, B, A));
  REFUSED(KRY_ERR_STATE, "kry_mat_assemble",
          kry_mat_add_diagonal(ctx, make_vector(variant, kry_mat_row_layout(B), 1, NULL), B));
  OK(kry_mat_assemble(ctx, B));
  OK(kry_mat_copy(ctx, B, A));
  expect_matrix(variant, A, dense);
  assert_true(answer && !made);
}

const Test matrix_tests[] = {TEST(a_residual_survives_cancellation, 0),
                             TEST(a_residual_that_overflows_is_infinite, DOUBLES),
                             TEST(unsorted_repeated_entries_are_summed, 0),
                             TEST(symmetry_is_found_across_ranks, CPU_ONLY | FUSED_ONLY),
                             TEST(one_ranks_mistake_reaches_all, F64_ONLY | CPU_ONLY | FUSED_ONLY),
                             TEST(one_ranks_mistake_stops_a_derivation_or_an_edit, ONCE),
                             {0}};
