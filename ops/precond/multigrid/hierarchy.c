// The levels. Their patterns are found once, and the graph computes their values.
#include <math.h>

#include "ops/precond/multigrid/multigrid.h"

// Past these, multigrid is not worth guessing. The second is about the peak of a set-up, in doubles.
enum { MOST_COMPLEXITY = 5, BYTES_FOR_AN_ENTRY = 110 };
// From one level to the next, in entries.
enum { MOST_GROWTH = 2, ENTRIES_OF_NO_ACCOUNT = 100000 };

static kry_mat_info info_of(kry_mat A) {
  kry_mat_info info = {0};
  kry_mat_get_info(A, &info);
  return info;
}

// For the columns of A.
[[nodiscard]] static kry_status create_vector(kry_context ctx, kry_mat A, kry_vec *v) {
  return kry_vec_create(ctx, kry_mat_column_layout(A), kry_mat_type(A), 1, v);
}

[[nodiscard]] static kry_status create_work(kry_context ctx, Level *level) {
  KRY_TRY(create_vector(ctx, level->A, &level->weights));
  for (int k = 0; k < WORK_VECTORS; k++) KRY_TRY(create_vector(ctx, level->A, &level->narrow.work[k]));
  KRY_TRY(create_vector(ctx, level->tentative, &level[1].magnitudes));
  KRY_TRY(create_vector(ctx, level->tentative, &level[1].narrow.b));
  KRY_TRY(create_vector(ctx, level->tentative, &level[1].narrow.x));
  return kry_scalar_create_dense(ctx, KRY_F64, 2, 1, &level->extremes);
}

[[nodiscard]] static kry_status check_spectrum(const Source *source, int number, const Level *level) {
  double extremes[2] = {0};
  KRY_TRY(kry_scalar_get_values(source->ctx, level->extremes, extremes));
  if (!(extremes[1] > 0) || isinf(extremes[1]))
    return kry_error(KRY_ERR_PRECONDITIONER, "gamg: the greatest eigenvalue on level %d is estimated as %g", number,
                     extremes[1]);
  if (source->is_a_guess && extremes[0] < -1e-3 * extremes[1])
    return kry_error(KRY_ERR_PRECONDITIONER, "gamg: the matrix is not definite");
  return KRY_OK;
}

// Where aggregates are small, or some nodes have very many links, smoothing P would fill the coarse matrix.
[[nodiscard]] static kry_status make_prolongator(kry_context ctx, Level *level) {
  double budget = fmax(MOST_GROWTH * (double)info_of(level->A).entries, ENTRIES_OF_NO_ACCOUNT), entries = 0;
  KRY_TRY(kry_mat_multiply(ctx, level->filtered ? level->filtered : level->A, level->tentative, &level->P));
  KRY_TRY(smooth_prolongator(ctx, level));
  KRY_TRY(kry_mat_adjoint(ctx, level->P, &level->R));
  KRY_TRY(estimate_coarse_entries(ctx, level, budget, &entries));
  level->is_smoothed = entries <= budget;
  if (level->is_smoothed) return KRY_OK;
  kry_mat_destroy(level->R);
  kry_mat_destroy(level->P);
  kry_mat_destroy(level->filtered);
  level->R = level->filtered = NULL;
  level->P = kry_mat_retain(level->tentative);
  return kry_mat_adjoint(ctx, level->P, &level->R);
}

[[nodiscard]] static kry_status make_shares(kry_context ctx, Level *level) {
  KRY_TRY(kry_mat_transpose(ctx, level->tentative, &level->shares));
  kry_mat_detach(level->shares);
  kry_vec values = kry_mat_values(level->shares);
  KRY_TRY(kry_vec_abs(ctx, values));
  return kry_vec_pointwise_multiply(ctx, values, values, values);
}

[[nodiscard]] static kry_status coarsen(const Source *source, int number, Multigrid *multigrid) {
  kry_context ctx = source->ctx;
  const Settings *settings = &multigrid->settings;
  Level *level = &multigrid->levels[number], *coarse = level + 1;
  kry_aggregation aggregation = settings->aggregation;
  if (number + 2 == settings->most_levels) aggregation.rows_for_a_rank = INT64_MAX;
  if (settings->smoother == L1_JACOBI) KRY_TRY(kry_mat_duplicate(ctx, level->A, &level->moduli));
  KRY_TRY(kry_mat_aggregate(ctx, level->A, &aggregation, &level->tentative, &level->filtered));
  KRY_TRY(agree_on(ctx, level->A, create_work(ctx, level)));
  KRY_TRY(weigh_by_spectrum(ctx, level));
  KRY_TRY(make_shares(ctx, level));
  KRY_TRY(agree_on(ctx, level->A, check_spectrum(source, number, level)));
  KRY_TRY(make_prolongator(ctx, level));
  if (level->moduli) KRY_TRY(weigh_by_row_sums(ctx, level));
  KRY_TRY(kry_mat_galerkin(ctx, level->A, level->P, &coarse->A));
  KRY_TRY(guard_coarse_diagonal(ctx, level));
  return kry_mat_set_near_null_space(ctx, kry_mat_near_null_space(level->tentative), coarse->A);
}

static bool is_coarse_enough(const Multigrid *multigrid) {
  int64_t rows = kry_layout_rows(kry_mat_row_layout(multigrid->levels[multigrid->count - 1].A));
  return rows <= multigrid->settings.coarse_limit || multigrid->count == multigrid->settings.most_levels;
}

// Past its memory, the system would end the process without a word.
[[nodiscard]] static kry_status check_memory(kry_mat A) {
  double needed = (double)info_of(A).local_entries * BYTES_FOR_AN_ENTRY;
  double present = bytes_of_host_memory();
  if (needed <= present) return KRY_OK;
  return kry_error(KRY_ERR_MEMORY, "gamg: the levels may need %.3g GB, and this machine has %.3g GB", 1e-9 * needed,
                   1e-9 * present);
}

[[nodiscard]] static kry_status check_complexity(const Multigrid *multigrid) {
  int64_t entries = 0;
  for (int number = 0; number < multigrid->count; number++) entries += info_of(multigrid->levels[number].A).entries;
  if (entries <= MOST_COMPLEXITY * info_of(multigrid->levels[0].A).entries) return KRY_OK;
  return kry_error(KRY_ERR_PRECONDITIONER, "gamg: the levels have over %d times the entries of the matrix",
                   MOST_COMPLEXITY);
}

kry_status hierarchy_build(const Source *source, Multigrid *multigrid) {
  int64_t row = -1;
  if (source->is_a_guess) KRY_TRY(agree_on(source->ctx, source->P, check_memory(source->P)));
  kry_mat A = multigrid->levels[0].A = kry_mat_retain(source->P);
  KRY_TRY(find_zero_diagonal(source->ctx, A, &row));
  if (row >= 0)
    return kry_error(KRY_ERR_PRECONDITIONER, "gamg: the diagonal is zero in row %lld (counting from 0)",
                     (long long)row);
  KRY_TRY(agree_on(source->ctx, A, create_vector(source->ctx, A, &multigrid->levels[0].magnitudes)));
  KRY_TRY(kry_mat_get_diagonal(source->ctx, A, multigrid->levels[0].magnitudes));
  for (multigrid->count = 1; !is_coarse_enough(multigrid);) {
    KRY_TRY(coarsen(source, multigrid->count - 1, multigrid));
    multigrid->count++;
    if (source->is_a_guess) KRY_TRY(check_complexity(multigrid));
  }
  return coarsest_build(source->ctx, multigrid->levels[multigrid->count - 1].A, &multigrid->coarsest);
}

[[nodiscard]] static kry_status refresh_prolongator(kry_context ctx, const Level *level) {
  if (level->filtered) KRY_TRY(kry_mat_refresh(ctx, level->filtered));
  KRY_TRY(kry_mat_refresh(ctx, level->P));
  KRY_TRY(smooth_prolongator(ctx, level));
  return kry_mat_refresh(ctx, level->R);
}

kry_status hierarchy_refresh(kry_context ctx, const Multigrid *multigrid) {
  const Level *finest = multigrid->levels;
  KRY_TRY(kry_mat_get_diagonal(ctx, finest->A, finest->magnitudes));
  for (const Level *level = finest; level < finest + multigrid->count - 1; level++) {
    KRY_TRY(weigh_by_spectrum(ctx, level));
    if (level->is_smoothed) KRY_TRY(refresh_prolongator(ctx, level));
    if (level->moduli) KRY_TRY(weigh_by_row_sums(ctx, level));
    KRY_TRY(kry_mat_refresh(ctx, level[1].A));
    KRY_TRY(guard_coarse_diagonal(ctx, level));
  }
  return KRY_OK;
}

static void free_vectors(const Vectors *vectors) {
  for (int k = 0; k < WORK_VECTORS; k++) kry_vec_destroy(vectors->work[k]);
  kry_vec_destroy(vectors->b);
  kry_vec_destroy(vectors->x);
}

void hierarchy_free(const Multigrid *multigrid) {
  for (const Level *level = multigrid->levels; level < multigrid->levels + MAX_LEVELS; level++) {
    const kry_mat matrices[] = {level->A, level->tentative, level->filtered, level->P,
                                level->R, level->moduli,    level->shares};
    for (size_t k = 0; k < sizeof matrices / sizeof *matrices; k++) kry_mat_destroy(matrices[k]);
    free_vectors(&level->narrow);
    free_vectors(&level->wide);
    kry_vec_destroy(level->weights);
    kry_vec_destroy(level->magnitudes);
    kry_scalar_destroy(level->extremes);
  }
  coarsest_free(&multigrid->coarsest);
}
