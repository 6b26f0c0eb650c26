// Point-block Jacobi. A host task inverts the blocks on the diagonal, and they are applied as a matrix.
#include <math.h>
#include <stdio.h>

#include "ops/precond/inverses.h"

enum { MAX_SIZE = 32 };

// Gauss-Jordan, with pivoting, on the block and the identity beside it. A singular one becomes NaN.
static void invert(int size, Number *block) {
  Number both[MAX_SIZE][2 * MAX_SIZE];
  for (int i = 0; i < size; i++)
    for (int j = 0; j < 2 * size; j++) both[i][j] = j < size ? block[i * size + j] : j - size == i;
  for (int k = 0; k < size; k++) {
    int best = k;
    for (int i = k + 1; i < size; i++)
      if (cabs(both[i][k]) > cabs(both[best][k])) best = i;
    Number inverse = both[best][k] == 0 ? NAN : 1 / both[best][k];
    for (int j = 0; j < 2 * size; j++) {
      Number scaled = both[best][j] * inverse;
      both[best][j] = both[k][j];
      both[k][j] = scaled;
    }
    for (int i = 0; i < size; i++)
      for (int j = 2 * size - 1; j >= k && i != k; j--) both[i][j] -= both[i][k] * both[k][j];
  }
  for (int at = 0; at < size * size; at++) block[at] = both[at / size][size + at % size];
}

[[nodiscard]] static kry_status check_blocks(kry_context ctx, int64_t first_row, const Inverses *pc) {
  kry_array array;
  KRY_TRY(kry_vec_get_array(ctx, pc->wide, KRY_MEMORY_HOST, KRY_READ, &array, NULL));
  int64_t at = 0, count = array.rows;
  while (at < count && isfinite(cabs(((const Number *)array.data)[at]))) at++;
  KRY_TRY(kry_vec_restore_array(ctx, pc->wide, &array));
  if (at == count) return KRY_OK;
  return kry_error(KRY_ERR_PRECONDITIONER, "pbjacobi: the block from row %lld (counting from 0) is singular",
                   (long long)first_row + at / (pc->size * pc->size) * pc->size);
}

[[nodiscard]] static kry_status read_size(const Source *source, int64_t *size) {
  kry_layout layout = kry_mat_row_layout(source->P);
  *size = kry_layout_block_size(layout);
  KRY_TRY(read_count(source, "-pc_pbjacobi_block_size", 1, MAX_SIZE, size));
  if (kry_layout_local_rows(layout) % *size == 0) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "pbjacobi: a rank has %lld rows, which are not whole blocks of %lld",
                   (long long)kry_layout_local_rows(layout), (long long)*size);
}

[[nodiscard]] static kry_status build(const Source *source, void *data) {
  Inverses *pc = data;
  pc->invert = invert;
  KRY_TRY(agree_on(source->ctx, source->P, read_size(source, &pc->size)));
  KRY_TRY(inverses_create(source->ctx, source->P, source->P, pc));
  return check_blocks(source->ctx, kry_layout_first_row(kry_mat_row_layout(source->P)), pc);
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_mat P, void *data) {
  return inverses_refresh(ctx, P, data);
}

[[nodiscard]] static kry_status apply(kry_context ctx, void *data, kry_vec r, kry_vec z) {
  return kry_mat_mult(ctx, ((const Inverses *)data)->inverse, r, z);
}

static void destroy(void *data) {
  inverses_free(data);
}

[[nodiscard]] static kry_status view(kry_context ctx, void *data) {
  printf("  blocks of %lld, inverted on the CPU\n", (long long)((const Inverses *)data)->size);
  return KRY_OK;
}

const PcType pc_pbjacobi = {"pbjacobi", sizeof(Inverses), build, refresh, apply, destroy, view};
