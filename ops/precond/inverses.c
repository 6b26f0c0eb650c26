#include "ops/precond/inverses.h"

#include <stdlib.h>

#include "ops/precond/factors.h"

enum { BYTES_FOR_AN_ENTRY = 100 }; // of the blocks, until they are a matrix

[[nodiscard]] static kry_status invert_blocks(const kry_array *arrays, void *argument) {
  const Inverses *inverses = argument;
  int64_t size = inverses->size;
  for (int64_t at = 0; at < arrays->rows; at += size * size) inverses->invert((int)size, (Number *)arrays->data + at);
  return KRY_OK;
}

[[nodiscard]] static kry_status gather(kry_context ctx, kry_mat from, const Inverses *inverses) {
  kry_vec values = NULL, blocks = NULL;
  kry_status status = kry_vec_set(ctx, kry_real(0), inverses->blocks);
  if (status == KRY_OK) status = kry_vec_local_view(ctx, kry_mat_values(from), KRY_READ, &values);
  if (status == KRY_OK) status = kry_vec_local_view(ctx, inverses->blocks, KRY_READ_WRITE, &blocks);
  if (status == KRY_OK) status = kry_scatter_apply(ctx, inverses->gather, KRY_FORWARD, KRY_INSERT, values, blocks);
  kry_vec_destroy(values);
  kry_vec_destroy(blocks);
  return status;
}

kry_status inverses_refresh(kry_context ctx, kry_mat from, const Inverses *inverses) {
  kry_task_description task = {"inverting blocks", invert_blocks, NULL, (void *)inverses, sizeof *inverses};
  KRY_TRY(gather(ctx, from, inverses));
  KRY_TRY(kry_vec_convert(ctx, inverses->blocks, inverses->wide));
  KRY_TRY(kry_task(ctx, &task, 1, (kry_access[]){kry_access_vec(KRY_READ_WRITE, inverses->wide)}));
  KRY_TRY(kry_vec_convert(ctx, inverses->wide, inverses->blocks));
  return kry_mat_set_coo_values(ctx, KRY_INSERT, inverses->blocks, inverses->inverse);
}

[[nodiscard]] static kry_status create_gather(kry_context ctx, kry_mat from, int64_t count, const int64_t *positions,
                                              kry_scatter *scatter) {
  kry_layout values = NULL, blocks = NULL;
  kry_status status =
      kry_layout_create_private(ctx, kry_layout_local_rows(kry_vec_layout(kry_mat_values(from))), &values);
  if (status == KRY_OK) status = kry_layout_create_private(ctx, count, &blocks);
  if (status == KRY_OK) status = kry_scatter_create(ctx, values, blocks, count, positions, NULL, scatter);
  kry_layout_destroy(values);
  kry_layout_destroy(blocks);
  return status;
}

// `lists` has room for three of `count`.
[[nodiscard]] static kry_status create_objects(kry_context ctx, kry_mat P, kry_mat from, kry_locator locator,
                                               int64_t *lists, Inverses *made) {
  int64_t size = made->size, count = locator.rows * size;
  int64_t *row_of = lists, *column_of = lists + count, *positions = column_of + count;
  for (int64_t at = 0; at < count; at++) {
    row_of[at] = locator.first_row + at / size;
    column_of[at] = row_of[at] - row_of[at] % size + at % size;
    positions[at] = kry_locate(locator, row_of[at], column_of[at]);
  }
  kry_layout layout = kry_mat_row_layout(P);
  KRY_TRY(kry_mat_create_coo(ctx, layout, layout, kry_mat_type(P), count, row_of, column_of, 0, &made->inverse));
  KRY_TRY(create_gather(ctx, from, count, positions, &made->gather));
  KRY_TRY(kry_vec_create(ctx, kry_mat_coo_layout(made->inverse), kry_mat_type(P), 1, &made->blocks));
  return kry_vec_create(ctx, kry_mat_coo_layout(made->inverse), KRY_C64, 1, &made->wide);
}

kry_status inverses_create(kry_context ctx, kry_mat P, kry_mat from, Inverses *inverses) {
  kry_locator locator = {0};
  KRY_TRY(agree_on(ctx, P, kry_mat_get_locator(ctx, from, KRY_MEMORY_HOST, &locator)));
  double entries = (double)(locator.rows * inverses->size);
  KRY_TRY(agree_on(ctx, P, check_factor_size("inverting blocks", entries, BYTES_FOR_AN_ENTRY)));
  int64_t *lists = calloc(3 * locator.rows * inverses->size + 1, sizeof *lists);
  kry_status status = agree_on(ctx, P, lists ? KRY_OK : out_of_memory());
  if (status == KRY_OK && lists) status = agree_on(ctx, P, create_objects(ctx, P, from, locator, lists, inverses));
  free(lists);
  return status == KRY_OK ? inverses_refresh(ctx, from, inverses) : status;
}

void inverses_free(const Inverses *inverses) {
  kry_vec_destroy(inverses->blocks);
  kry_vec_destroy(inverses->wide);
  kry_scatter_destroy(inverses->gather);
  kry_mat_destroy(inverses->inverse);
}
