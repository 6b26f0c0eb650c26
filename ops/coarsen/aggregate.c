// kry_mat_aggregate, and the matrix without its weak entries.
#include <stdlib.h>

#include "ops/coarsen/coarsening.h"
#include "ops/derive/recipe.h"
#include "runtime/cpu/team.h"

typedef struct {
  const Coarsening *coarsening;
  atomic_bool has_moved_some;
} Lumping;

// Adding to the diagonal keeps a row's sum, and so keeps only a constant in the null space.
static void lump_part(void *argument, int part, int parts) {
  Lumping *lumping = argument;
  const Coarsening *coarsening = lumping->coarsening;
  const Listing *listing = &coarsening->listing;
  bool lumps_all = coarsening->node_rows == 1 && !coarsening->A->modes, has_moved_some = false;
  int64_t end = part_start(listing->rows, part + 1, parts);
  for (int64_t row = part_start(listing->rows, part, parts); row < end; row++) {
    if (!lumps_all && !coarsening->is_hub[row / coarsening->node_rows]) continue;
    for (int64_t at = listing->start[row]; at < listing->start[row + 1]; at++) {
      if (coarsening->strength_of[at] != 0 || listing->column_of[at] == coarsening->first_row + row) continue;
      listing->column_of[at] = coarsening->first_row + row;
      has_moved_some = true;
    }
  }
  if (has_moved_some) lumping->has_moved_some = true;
}

// Spoils the listing.
[[nodiscard]] static kry_status make_filtered(kry_context ctx, Coarsening *coarsening, kry_mat *F) {
  kry_mat A = coarsening->A;
  const Comm *comm = comm_for(ctx, A->rows);
  Lumping lumping = {coarsening};
  team_run(team_parts_for(coarsening->listing.rows), lump_part, &lumping);
  bool differs = lumping.has_moved_some;
  KRY_TRY(comm_all_reduce(comm, &differs, 1, MPI_C_BOOL, MPI_LOR));
  if (!differs) return KRY_OK;
  KRY_TRY(comm_agree(comm, listing_tidy(&coarsening->listing)));
  return derive(ctx, comm, shape_like(ctx, A, A->rows, A->columns), &coarsening->listing, A->structure->of_values,
                (Recipe){{source_of(A)}}, F);
}

[[nodiscard]] static kry_status check(const char *call, kry_mat A, const kry_aggregation *settings) {
  KRY_TRY(check_equal_layouts(call, A));
  if (A->rows->block_size > MAX_NODE_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "%s: the block size is %lld, and the limit is %d", call,
                     (long long)A->rows->block_size, MAX_NODE_ROWS);
  if (!(settings->threshold >= 0 && settings->relative_threshold >= 0 && settings->relative_threshold <= 1))
    return kry_error(KRY_ERR_ARGUMENT, "%s: the threshold must be at least 0, and the relative one from 0 to 1", call);
  return KRY_OK;
}

[[nodiscard]] static kry_status aggregate(kry_context ctx, Coarsening *coarsening, kry_mat *T, kry_mat *F) {
  kry_layout layout = coarsening->A->rows;
  coarsening->node_rows = (int)layout->block_size;
  coarsening->first_row = kry_layout_first_row(layout);
  coarsening->nodes = kry_layout_local_rows(layout) / layout->block_size;
  KRY_TRY(find_strengths(ctx, coarsening));
  KRY_TRY(comm_agree(comm_for(ctx, layout), find_aggregates(coarsening)));
  KRY_TRY(make_tentative(ctx, coarsening, T));
  return make_filtered(ctx, coarsening, F);
}

kry_status kry_mat_aggregate_sized(kry_context ctx, kry_mat A, const kry_aggregation *settings, size_t size, kry_mat *T,
                                   kry_mat *F) {
  static const char call[] = "kry_mat_aggregate";
  Coarsening coarsening = {A};
  kry_mat tentative = NULL, filtered = NULL;
  if (settings) kry_copy_sized(settings, size, &coarsening.settings, sizeof coarsening.settings);
  kry_status status = context_check_not_recording(ctx, call);
  if (status == KRY_OK) status = begin_deriving(ctx, call, A, F ? T : NULL);
  if (status == KRY_OK)
    status =
        comm_agree(comm_for(ctx, A->rows), settings ? check(call, A, &coarsening.settings) : missing(call, "settings"));
  if (status == KRY_OK) status = aggregate(ctx, &coarsening, &tentative, &filtered);
  listing_free(&coarsening.listing);
  free(coarsening.strength_of);
  free(coarsening.is_hub);
  free(coarsening.aggregate_of);
  // Both calls return `status`.
  (void)matrix_hand_over(ctx, status, filtered, F);
  return matrix_hand_over(ctx, status, tentative, T);
}
