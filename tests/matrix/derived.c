// Matrices that are made from others.
#include <pthread.h>

#include "tests/support/dense.h"

static Dense doubled(Dense A, int times) {
  Dense B = dense_copy(A);
  for (int k = 0; k < A.rows * A.columns; k++) B.entries[k] *= 1 << times;
  return B;
}

static void transposes_and_products_follow_their_sources(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Random random = {1};
  Dense a = dense_random(variant, &random, BANDED, 83, 83), p = dense_random(variant, &random, SCATTERED, 83, 31);
  Dense b = dense_random(variant, &random, UNEVEN, 83, 50), pt = dense_transpose(p, false);
  kry_mat A = make_sparse(variant, a), P = make_sparse(variant, p), B = make_sparse(variant, b), made[6];
  OK(kry_mat_transpose(ctx, P, &made[0]));
  OK(kry_mat_adjoint(ctx, P, &made[1]));
  OK(kry_mat_multiply(ctx, made[0], B, &made[2]));
  OK(kry_mat_transpose_multiply(ctx, B, P, &made[3]));
  OK(kry_mat_ptap(ctx, A, P, &made[4]));
  OK(kry_mat_galerkin(ctx, A, P, &made[5]));
  const Dense expected[] = {pt,
                            dense_transpose(p, true),
                            dense_product(pt, b),
                            dense_product(dense_transpose(b, false), p),
                            dense_product(pt, dense_product(a, p)),
                            dense_product(dense_transpose(p, true), dense_product(a, p))};
  for (int k = 0; k < LENGTH(made); k++) expect_matrix(variant, keep_matrix(made[k]), expected[k]);

  OK(kry_mat_set_storage(ctx, KRY_STORAGE_ELL, KRY_STORAGE_CSR, made[4]));
  OK(kry_loop_begin(ctx, 2));
  OK(kry_mat_scale(ctx, kry_real(2), P));
  for (int k = 0; k < LENGTH(made); k++) OK(kry_mat_refresh(ctx, made[k]));
  OK(kry_loop_end(ctx));
  for (int k = 0; k < LENGTH(made); k++) expect_matrix(variant, made[k], doubled(expected[k], k >= 4 ? 4 : 2));

  OK(kry_mat_set_storage(ctx, KRY_STORAGE_CSR, KRY_STORAGE_CSR, A));
  REFUSED(KRY_ERR_STATE, "derive B again", kry_mat_refresh(ctx, made[4]));
  kry_mat_detach(made[0]);
  REFUSED(KRY_ERR_STATE, "detached", kry_mat_refresh(ctx, made[0]));
  REFUSED(KRY_ERR_ARGUMENT, "B has 83 rows, but A has 31 columns", kry_mat_multiply(ctx, P, B, &A));
}

// Enough entries for several threads, and rows that are long, empty and alike.
static void factors_are_read_in_every_storage(const Variant *variant) {
  Random random = {4};
  Dense a = dense_of_blocks(variant, &random, 3, 330, 330), p = dense_random(variant, &random, UNEVEN, 330, 280);
  Dense ap = dense_product(a, p), pap = dense_product(dense_transpose(p, true), ap), aa = dense_product(a, a);
  Dense paa = dense_product(dense_transpose(ap, false), aa);
  kry_mat A = make_sparse(variant, a), P = make_sparse(variant, p), made[4];
  for (kry_storage storage = KRY_STORAGE_AUTO; storage <= KRY_STORAGE_BSR; storage++) {
    OK(kry_mat_set_storage(variant->ctx, storage, storage, A));
    OK(kry_mat_set_storage(variant->ctx, storage, storage, P));
    OK(kry_mat_multiply(variant->ctx, A, P, &made[0]));
    OK(kry_mat_galerkin(variant->ctx, A, P, &made[1]));
    OK(kry_mat_multiply(variant->ctx, A, A, &made[2]));
    OK(kry_mat_transpose_multiply(variant->ctx, made[0], made[2], &made[3]));
    const Dense expected[] = {ap, pap, aa, paa};
    for (int k = 0; k < LENGTH(made); k++) expect_dense(dense_of(variant, keep_matrix(made[k])), expected[k], 0);
  }
}

static void empty_matrices_multiply(const Variant *variant) {
  kry_mat C = NULL, D = NULL, tall = make_sparse(variant, dense_zeros(4, 0)),
          wide = make_sparse(variant, dense_zeros(0, 5));
  OK(kry_mat_multiply(variant->ctx, tall, wide, &C));
  expect_matrix(variant, keep_matrix(C), dense_zeros(4, 5));
  OK(kry_mat_ptap(variant->ctx, make_sparse(variant, dense_zeros(4, 4)), tall, &D));
  expect_matrix(variant, keep_matrix(D), dense_zeros(0, 0));
}

static Dense dense_submatrix(Dense A, int row_count, const int64_t *rows, int column_count, const int64_t *columns) {
  Dense B = dense_zeros(row_count, column_count);
  for (int i = 0; i < row_count; i++)
    for (int j = 0; j < column_count; j++) *at(B, i, j) = *at(A, rows[i], columns[j]);
  return B;
}

static void submatrices_take_any_rows_and_columns(const Variant *variant) {
  enum { ROWS = 60, COLUMNS = 71, ROWS_EACH = 9, COLUMNS_EACH = 13 };
  kry_context ctx = variant->ctx;
  Random random = {2};
  Dense dense = dense_random(variant, &random, UNEVEN, ROWS, COLUMNS);
  kry_mat A = make_sparse(variant, dense), shared = NULL, own = NULL;
  int64_t rows[ROWS_EACH * MOST_RANKS], columns[COLUMNS_EACH * MOST_RANKS];
  for (int k = 0; k < LENGTH(rows); k++) rows[k] = random_below(&random, ROWS);
  for (int k = 0; k < LENGTH(columns); k++) columns[k] = (k * 29 + 5) % COLUMNS;
  const int64_t *own_rows = rows + (int64_t)ROWS_EACH * variant->rank,
                *own_columns = columns + (int64_t)COLUMNS_EACH * variant->rank;
  OK(kry_mat_submatrix(ctx, A, ROWS_EACH, own_rows, COLUMNS_EACH, own_columns, &shared));
  OK(kry_mat_private_submatrix(ctx, A, ROWS_EACH, own_rows, 40, columns + variant->rank, &own));
  keep_matrix(shared);
  keep_matrix(own);
  for (int round = 0; round < 2; round++) {
    expect_matrix(variant, shared,
                  dense_submatrix(dense, ROWS_EACH * variant->ranks, rows, COLUMNS_EACH * variant->ranks, columns));
    expect_matrix(variant, own, dense_submatrix(dense, ROWS_EACH, own_rows, 40, columns + variant->rank));
    dense = doubled(dense, 1);
    OK(kry_mat_scale(ctx, kry_real(2), A));
    OK(kry_mat_refresh(ctx, shared));
    OK(kry_mat_refresh(ctx, own));
  }
  const int64_t twice[] = {7, 7};
  REFUSED(KRY_ERR_ARGUMENT, "column 7 twice", kry_mat_submatrix(ctx, A, 0, NULL, 2, twice, &own));
  REFUSED(KRY_ERR_ARGUMENT, "column 7 twice",
          kry_mat_private_submatrix(ctx, A, 0, NULL, variant->rank == 0 ? 2 : 1, twice, &own));
  REFUSED(KRY_ERR_ARGUMENT, "rows[0] is negative", kry_mat_submatrix(ctx, A, 1, &(int64_t){-1}, 0, NULL, &own));
}

// Only the last rank asks, since these calls are not collective.
static void a_rank_takes_its_own_blocks(const Variant *variant) {
  enum { ROWS = 50, COLUMNS = 140 };
  Dense dense = dense_random(variant, &(Random){3}, BANDED, ROWS, COLUMNS);
  kry_mat A = make_sparse(variant, dense);
  if (variant->rank != variant->ranks - 1) return;
  kry_layout row_layout = kry_mat_row_layout(A), column_layout = kry_mat_column_layout(A);
  int row_count = (int)kry_layout_local_rows(row_layout), own = (int)kry_layout_local_rows(column_layout);
  int64_t rows[ROWS] = {0}, columns[COLUMNS] = {0}, ghost_count = -1;
  const int64_t *ghosts = NULL;
  OK(kry_mat_get_ghosts(A, &ghost_count, &ghosts));
  for (int i = 0; i < row_count; i++) rows[i] = kry_layout_first_row(row_layout) + i;
  for (int j = 0; j < own + ghost_count; j++)
    columns[j] = j < own ? kry_layout_first_row(column_layout) + j : ghosts[j - own];
  const Dense expected[] = {
      [KRY_BLOCK_DIAGONAL] = dense_submatrix(dense, row_count, rows, own, columns),
      [KRY_BLOCK_OFF_DIAGONAL] = dense_submatrix(dense, row_count, rows, (int)ghost_count, columns + own),
      [KRY_BLOCK_MERGED] = dense_submatrix(dense, row_count, rows, own + (int)ghost_count, columns)};
  for (kry_block block = KRY_BLOCK_DIAGONAL; block <= KRY_BLOCK_MERGED; block++) {
    kry_mat B = NULL;
    OK(kry_mat_local_block(variant->ctx, A, block, &B));
    expect_matrix(variant, keep_matrix(B), expected[block]);
    if (block == KRY_BLOCK_MERGED) assert_int_equal(info_of(B).entries, info_of(A).local_entries);
  }
}

static void *destroy_matrix(void *A) {
  kry_mat_destroy(A);
  return NULL;
}

// A recursion over the chain would not fit in the thread's stack.
static void a_long_chain_of_derived_matrices_is_destroyed(const Variant *variant) {
  enum { LINKS = 30000, STACK_BYTES = 1 << 20 };
  kry_mat last = kry_mat_retain(make_sparse(variant, dense_identity(2)));
  for (int k = 0; k < LINKS; k++) {
    kry_mat source = last;
    OK(kry_mat_transpose(variant->ctx, source, &last));
    kry_mat_destroy(source);
  }
  expect_matrix(variant, last, dense_identity(2));
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  assert_int_equal(pthread_create(&thread, &attributes, destroy_matrix, last), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
}

const Test derived_tests[] = {TEST(transposes_and_products_follow_their_sources, 0),
                              TEST(factors_are_read_in_every_storage, F64_ONLY | FUSED_ONLY),
                              TEST(empty_matrices_multiply, F64_ONLY),
                              TEST(submatrices_take_any_rows_and_columns, DOUBLES),
                              TEST(a_rank_takes_its_own_blocks, DOUBLES | FUSED_ONLY),
                              TEST(a_long_chain_of_derived_matrices_is_destroyed, ONCE | ONE_RANK),
                              {0}};
