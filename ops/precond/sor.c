// Symmetric SOR on a rank's diagonal block, in the order of a colouring, so that the rows of a colour can go at once.
#include <stdio.h>
#include <stdlib.h>

#include "ops/precond/factors.h"

typedef struct {
  Factors factors; // of D / omega + L and D / omega + U
  double omega;
  kry_vec middle; // (2 - omega) D / omega
  int64_t colours;
} Sor;

// Greedily, by the lower triangle. Where the pattern is not symmetric, a row may then wait for one of its own colour.
static int64_t colour_rows(const HostPattern *pattern, int64_t *colour_of, int64_t *taken_by) {
  int64_t colours = 0;
  for (int64_t row = 0; row < pattern->rows; row++) {
    for (int64_t at = pattern->start[row]; at < pattern->start[row + 1] && pattern->column_of[at] < row; at++)
      taken_by[colour_of[pattern->column_of[at]]] = row + 1;
    while (taken_by[colour_of[row]] == row + 1) colour_of[row]++;
    if (colour_of[row] == colours) colours++;
  }
  return colours;
}

[[nodiscard]] static kry_status renumber(kry_context ctx, const HostPattern *pattern, Sor *sor) {
  int64_t rows = pattern->rows, *room = calloc(4 * (rows + 1), sizeof *room);
  if (!room) return out_of_memory();
  int64_t *colour_of = room, *taken_by = room + rows + 1, *first_of = taken_by + rows + 1, *order = first_of + rows + 1;
  sor->colours = colour_rows(pattern, colour_of, taken_by);
  for (int64_t row = 0; row < rows; row++) first_of[colour_of[row] + 1]++;
  for (int64_t colour = 0; colour < sor->colours; colour++) first_of[colour + 1] += first_of[colour];
  for (int64_t row = 0; row < rows; row++) order[first_of[colour_of[row]]++] = row;
  kry_status status = factors_renumber(ctx, order, order, &sor->factors);
  free(room);
  return status;
}

[[nodiscard]] static kry_status relax_diagonal(kry_context ctx, const Sor *sor) {
  kry_mat matrix = sor->factors.renumbered;
  KRY_TRY(kry_mat_get_diagonal(ctx, matrix, sor->middle));
  KRY_TRY(kry_vec_axpby(ctx, kry_real(1 / sor->omega - 1), sor->middle, kry_real(0), sor->factors.work));
  KRY_TRY(kry_mat_add_diagonal(ctx, sor->factors.work, matrix));
  return kry_vec_scale(ctx, kry_real((2 - sor->omega) / sor->omega), sor->middle);
}

[[nodiscard]] static kry_status build(const Source *source, void *data) {
  Sor *sor = data;
  kry_context ctx = source->ctx;
  kry_option_name omega = kry_prefixed(source->prefix, "-pc_sor_omega");
  int64_t row = -1;
  sor->omega = 1;
  KRY_TRY(kry_options_get_real(ctx, omega.text, &sor->omega));
  if (sor->omega <= 0 || sor->omega >= 2) return kry_error(KRY_ERR_ARGUMENT, "%s must lie between 0 and 2", omega.text);
  KRY_TRY(find_zero_diagonal(ctx, source->P, &row));
  if (row >= 0)
    return kry_error(KRY_ERR_PRECONDITIONER, "sor: the diagonal is zero in row %lld (counting from 0)", (long long)row);

  HostPattern pattern = {0};
  KRY_TRY(factors_begin(source, &sor->factors));
  kry_status status = host_pattern_of(ctx, sor->factors.block, &pattern);
  if (status == KRY_OK) status = renumber(ctx, &pattern, sor);
  host_pattern_free(&pattern);
  KRY_TRY(status);
  KRY_TRY(kry_vec_duplicate(ctx, sor->factors.work, &sor->middle));
  KRY_TRY(relax_diagonal(ctx, sor));
  return factors_make_triangles(ctx, KRY_TRIANGLE_LOWER, &sor->factors);
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_mat P, void *data) {
  const Sor *sor = data;
  KRY_TRY(factors_refresh_matrices(ctx, &sor->factors));
  KRY_TRY(relax_diagonal(ctx, sor));
  return factors_refresh_triangles(ctx, &sor->factors);
}

[[nodiscard]] static kry_status apply(kry_context ctx, void *data, kry_vec r, kry_vec z) {
  Sor *sor = data;
  return factors_solve(ctx, &sor->factors, sor->middle, r, z);
}

static void destroy(void *data) {
  Sor *sor = data;
  factors_free(&sor->factors);
  kry_vec_destroy(sor->middle);
}

[[nodiscard]] static kry_status view(kry_context ctx, void *data) {
  const Sor *sor = data;
  printf("  symmetric, omega=%g; on rank 0: colours=%lld\n", sor->omega, (long long)sor->colours);
  return KRY_OK;
}

const PcType pc_sor = {"sor", sizeof(Sor), build, refresh, apply, destroy, view, .is_local = true};
