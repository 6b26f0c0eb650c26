// Multigrid as a preconditioner: its options, and its view.
#include <math.h>
#include <stdio.h>

#include "ops/precond/multigrid/multigrid.h"

enum { MAX_DEGREE = 20 };

[[nodiscard]] static kry_status read_choice(const Source *source, const char *name, const char *const *words,
                                            int *number) {
  return kry_options_get_choice(source->ctx, kry_prefixed(source->prefix, name).text, words, number);
}

[[nodiscard]] static kry_status read_share(const Source *source, const char *name, double *share) {
  kry_option_name option = kry_prefixed(source->prefix, name);
  KRY_TRY(kry_options_get_real(source->ctx, option.text, share));
  return *share <= 1 ? KRY_OK : kry_error(KRY_ERR_ARGUMENT, "%s must be at most 1, not %g", option.text, *share);
}

// As in PETSc, a negative threshold keeps every link.
[[nodiscard]] static kry_status read_aggregation(const Source *source, kry_aggregation *aggregation) {
  bool has_blocks = kry_layout_block_size(kry_mat_row_layout(source->P)) > 1;
  double absolute = -INFINITY;
  KRY_TRY(read_share(source, "-pc_gamg_threshold", &absolute));
  double relative = isfinite(absolute) ? 0 : has_blocks ? 0.02 : 0.1;
  KRY_TRY(read_share(source, "-pc_gamg_relative_threshold", &relative));
  *aggregation = (kry_aggregation){fmax(absolute, 0), fmax(relative, 0), .rows_for_a_rank = 2000};
  return read_count(source, "-pc_gamg_process_eq_limit", 1, INT32_MAX, &aggregation->rows_for_a_rank);
}

[[nodiscard]] static kry_status read_settings(const Source *source, Settings *settings) {
  int smoother = CHEBYSHEV, cycle = 0;
  *settings = (Settings){.coarse_limit = 200, .most_levels = MAX_LEVELS, .degree = 2};
  KRY_TRY(read_choice(source, "-pc_gamg_type", (const char *[]){"agg", NULL}, &(int){0}));
  KRY_TRY(read_aggregation(source, &settings->aggregation));
  KRY_TRY(read_count(source, "-pc_gamg_coarse_eq_limit", 1, INT32_MAX, &settings->coarse_limit));
  KRY_TRY(read_count(source, "-pc_mg_levels", 1, MAX_LEVELS, &settings->most_levels));
  KRY_TRY(read_count(source, "-mg_levels_ksp_max_it", 1, MAX_DEGREE, &settings->degree));
  KRY_TRY(read_choice(source, "-mg_levels_ksp_type", (const char *[]){"chebyshev", "richardson", NULL}, &smoother));
  KRY_TRY(read_choice(source, "-pc_mg_cycle_type", (const char *[]){"v", "w", NULL}, &cycle));
  settings->smoother = (Smoother)smoother;
  settings->is_w_cycle = cycle == 1;
  // So the coarsest level is on one rank.
  if (settings->aggregation.rows_for_a_rank < settings->coarse_limit)
    settings->aggregation.rows_for_a_rank = settings->coarse_limit;
  return KRY_OK;
}

[[nodiscard]] static kry_status build(const Source *source, void *data) {
  Multigrid *multigrid = data;
  KRY_TRY(agree_on(source->ctx, source->P, read_settings(source, &multigrid->settings)));
  return hierarchy_build(source, multigrid);
}

// The ranks' private matrices have different levels, and so make different calls, which must not shape the messages of
// a recording around them. Nothing moves into or out of a loop.
static bool needs_fence(kry_context ctx, const Multigrid *multigrid) {
  bool is_private = kry_layout_ranks(kry_mat_row_layout(multigrid->levels[0].A)) < kry_context_ranks(ctx);
  return is_private && kry_context_is_recording(ctx);
}

[[nodiscard]] static kry_status end_fence(kry_context ctx, kry_status status) {
  kry_status ended = kry_loop_end(ctx);
  return status == KRY_OK ? ended : status;
}

[[nodiscard]] static kry_status do_nothing(const kry_array *arrays, void *argument) {
  return KRY_OK;
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_mat P, void *data) {
  const Multigrid *multigrid = data;
  bool is_fenced = needs_fence(ctx, multigrid);
  if (is_fenced) KRY_TRY(kry_loop_begin(ctx, 1));
  kry_status status = hierarchy_refresh(ctx, multigrid);
  KRY_TRY(is_fenced ? end_fence(ctx, status) : status);
  KRY_TRY(coarsest_refresh(ctx, &multigrid->coarsest));
  // The ranks agree once for each task with a loop, and a dense inverse ends a task; so this must too.
  return is_fenced && multigrid->coarsest.sparse ? kry_host_task(ctx, do_nothing, NULL, 0, 0, NULL) : KRY_OK;
}

[[nodiscard]] static kry_status apply(kry_context ctx, void *multigrid, kry_vec r, kry_vec z) {
  if (!needs_fence(ctx, multigrid)) return run_cycle(ctx, multigrid, r, z);
  KRY_TRY(kry_loop_begin(ctx, 1));
  return end_fence(ctx, run_cycle(ctx, multigrid, r, z));
}

static void destroy(void *multigrid) {
  hierarchy_free(multigrid);
}

static int ranks_with_rows(kry_layout layout) {
  const int64_t *ranges = kry_layout_ranges(layout);
  int count = 0;
  for (int rank = 0; rank < kry_layout_ranks(layout); rank++) count += ranges[rank + 1] > ranges[rank];
  return count;
}

[[nodiscard]] static kry_status view(kry_context ctx, void *data) {
  const Multigrid *multigrid = data;
  const Settings *settings = &multigrid->settings;
  kry_mat_info finest = {0}, info = {0};
  double rows = 0, entries = 0;
  printf("  smoothed aggregation in %s, levels=%d, cycle=%s, smoother=%s, steps=%lld\n",
         kry_type_name(kry_mat_type(multigrid->levels[0].A)), multigrid->count, settings->is_w_cycle ? "W" : "V",
         settings->smoother == CHEBYSHEV ? "chebyshev" : "l1-jacobi", (long long)settings->degree);
  for (int number = 0; number < multigrid->count; number++) {
    kry_layout layout = kry_mat_row_layout(multigrid->levels[number].A);
    KRY_TRY(kry_mat_get_info(multigrid->levels[number].A, &info));
    if (number == 0) finest = info;
    bool is_plain = number > 0 && !multigrid->levels[number - 1].is_smoothed;
    printf("  level %d: rows=%lld, entries=%lld, block size=%lld, ranks=%d%s\n", number, (long long)info.rows,
           (long long)info.entries, (long long)kry_layout_block_size(layout), ranks_with_rows(layout),
           is_plain ? ", not smoothed" : "");
    rows += (double)info.rows;
    entries += (double)info.entries;
  }
  printf("  the last is %s, on the CPU\n", multigrid->coarsest.sparse ? "factored by KLU" : "inverted");
  printf("  complexity: grid=%.3f, operator=%.3f\n", rows / fmax((double)finest.rows, 1),
         entries / fmax((double)finest.entries, 1));
  return KRY_OK;
}

const PcType pc_gamg = {"gamg", sizeof(Multigrid), build, refresh, apply, destroy, view};
