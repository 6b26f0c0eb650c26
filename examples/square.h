// What some examples share: minus the Laplacian on the unit square, by five points, with 0 on the boundary.
#pragma once

#include <kryloom.h>
#include <stdio.h>

enum { SIDE = 63 };

static const double spacing = 1.0 / (SIDE + 1);

// A negative column is left out.
static kry_status create_laplacian(kry_context ctx, kry_mat *L) {
  kry_layout layout;
  KRY_TRY(kry_layout_create(ctx, (int64_t)SIDE * SIDE, &layout));
  int64_t first = kry_layout_first_row(layout), end = first + kry_layout_local_rows(layout);
  kry_status status = kry_mat_create(ctx, layout, layout, KRY_F64, L);
  kry_layout_destroy(layout);
  KRY_TRY(status);
  for (int64_t row = first; row < end; row++) {
    int64_t i = row % SIDE, j = row / SIDE;
    const int64_t columns[] = {row, i > 0 ? row - 1 : -1, i < SIDE - 1 ? row + 1 : -1, row - SIDE,
                               j < SIDE - 1 ? row + SIDE : -1};
    KRY_TRY(kry_mat_set_values(*L, KRY_INSERT, 1, &row, 5, columns, (double[]){4, -1, -1, -1, -1}, 0));
  }
  KRY_TRY(kry_mat_assemble(ctx, *L));
  return kry_mat_scale(ctx, kry_real(1 / (spacing * spacing)), *L);
}

static int run_on_square(int argc, char **argv, kry_status (*run)(kry_context ctx, kry_mat L)) {
  kry_context ctx;
  kry_mat L = NULL;
  kry_status status = kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx);
  if (status == KRY_OK) status = create_laplacian(ctx, &L);
  if (status == KRY_OK) status = run(ctx, L);
  kry_mat_destroy(L);
  if (status == KRY_OK) status = kry_finalize(ctx);
  if (status != KRY_OK) fprintf(stderr, "%s\n", kry_error_message());
  return status != KRY_OK;
}
