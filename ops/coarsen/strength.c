// Which links between nodes are strong.
#include <stdlib.h>

#include "ops/coarsen/coarsening.h"
#include "runtime/comm/halo.h"
#include "runtime/cpu/team.h"

// A hub has this many times the entries of the rank's average node, and at least this many links.
enum { HUB_FACTOR = 20, HUB_LINKS = 200 };

typedef struct {
  Coarsening *coarsening;
  kry_array values;
  int64_t first_source;
  double *scales; // |diagonal|^-1/2, or 0: of the own rows, and then of the ghosts
} Weighing;

static inline double modulus_at(const Weighing *weighing, int64_t at) {
  int64_t position = weighing->coarsening->listing.source_of[at] - weighing->first_source;
  if (weighing->values.type == KRY_F64) return fabs(((const double *)weighing->values.data)[position]);
  return entry_modulus(weighing->values.type, value_load(weighing->values.data, position, weighing->values.type));
}

static void find_scales_part(void *argument, int part, int parts) {
  const Weighing *weighing = argument;
  const Listing *listing = &weighing->coarsening->listing;
  int64_t end = part_start(listing->rows, part + 1, parts);
  for (int64_t row = part_start(listing->rows, part, parts); row < end; row++) {
    for (int64_t at = listing->start[row]; at < listing->start[row + 1]; at++) {
      if (listing->column_of[at] != weighing->coarsening->first_row + row) continue;
      double diagonal = modulus_at(weighing, at);
      weighing->scales[row] = diagonal > 0 ? 1 / sqrt(diagonal) : 0;
    }
  }
}

// look_up moves 64 bits for each key, whatever they mean.
[[nodiscard]] static kry_status fetch_ghost_scales(const Comm *comm, const Weighing *weighing) {
  kry_mat A = weighing->coarsening->A;
  int64_t *table = (int64_t *)weighing->scales, *keys = table + kry_layout_local_rows(A->rows);
  memcpy(keys, A->structure->ghosts, A->structure->ghost_count * sizeof *keys);
  return look_up(comm, A->rows, table, A->structure->ghost_count, keys);
}

static inline double scale_of_column(const Weighing *weighing, int64_t column) {
  const Coarsening *coarsening = weighing->coarsening;
  const Structure *structure = coarsening->A->structure;
  int64_t rows = coarsening->listing.rows, place = column - coarsening->first_row;
  if (place < 0 || place >= rows) place = rows + ghost_number(structure->ghosts, structure->ghost_count, column);
  return weighing->scales[place];
}

// A penalty on the diagonal, for one. Its links would be strong beside each other, but a smoother settles it alone.
static bool is_pinned(const Weighing *weighing, int64_t node) {
  static constexpr double most_share = 1e-3;
  const Coarsening *coarsening = weighing->coarsening;
  const Listing *listing = &coarsening->listing;
  for (int64_t row = node * coarsening->node_rows; row < (node + 1) * coarsening->node_rows; row++) {
    double scale = weighing->scales[row], sum = 0;
    for (int64_t at = listing->start[row]; at < listing->start[row + 1]; at++) {
      if (listing->column_of[at] != coarsening->first_row + row) sum += modulus_at(weighing, at);
      if (scale * sum * scale > most_share) return false;
    }
  }
  return true;
}

static void weigh_row(const Weighing *weighing, int64_t row) {
  const Coarsening *coarsening = weighing->coarsening;
  const Listing *listing = &coarsening->listing;
  int64_t first_of_node = coarsening->first_row + (coarsening->node_rows > 1 ? row - row % coarsening->node_rows : row);
  for (int64_t at = listing->start[row]; at < listing->start[row + 1]; at++) {
    int64_t column = listing->column_of[at];
    if (column >= first_of_node && column < first_of_node + coarsening->node_rows) continue;
    coarsening->strength_of[at] =
        (float)(weighing->scales[row] * modulus_at(weighing, at) * scale_of_column(weighing, column));
  }
}

// Gives each entry of a node's rows the norm of its block.
static void weigh_blocks(const Coarsening *coarsening, int64_t node) {
  const int size = coarsening->node_rows;
  const int64_t *column_of = coarsening->listing.column_of, *start = coarsening->listing.start + node * size;
  int64_t next[MAX_NODE_ROWS];
  memcpy(next, start, size * sizeof *next);
  while (true) {
    int64_t least = INT64_MAX;
    for (int k = 0; k < size; k++)
      if (next[k] < start[k + 1]) least = min64(least, column_of[next[k]]);
    if (least == INT64_MAX) return;
    int64_t end = least - least % size + size;
    double squares = 0;
    for (int k = 0; k < size; k++)
      for (int64_t at = next[k]; at < start[k + 1] && column_of[at] < end; at++)
        squares += (double)coarsening->strength_of[at] * coarsening->strength_of[at];
    float norm = (float)sqrt(squares);
    for (int k = 0; k < size; k++)
      for (; next[k] < start[k + 1] && column_of[next[k]] < end; next[k]++) coarsening->strength_of[next[k]] = norm;
  }
}

static void drop_weak_links(const Coarsening *coarsening, int64_t node) {
  float *first = coarsening->strength_of + first_entry_of(coarsening, node);
  float *end = coarsening->strength_of + first_entry_of(coarsening, node + 1), strongest = 0;
  for (const float *link = first; link < end; link++) strongest = *link > strongest ? *link : strongest;
  double least = coarsening->settings.relative_threshold * strongest;
  for (float *link = first; link < end; link++)
    *link = *link >= least && *link > coarsening->settings.threshold ? *link : 0;
}

static void weigh_part(void *argument, int part, int parts) {
  const Weighing *weighing = argument;
  const Coarsening *coarsening = weighing->coarsening;
  int64_t size = coarsening->node_rows, end = part_start(coarsening->nodes, part + 1, parts);
  int64_t usual = listing_entries(&coarsening->listing) / max64(coarsening->nodes, 1);
  int64_t most = max64(HUB_FACTOR * usual, HUB_LINKS * size * size);
  for (int64_t node = part_start(coarsening->nodes, part, parts); node < end; node++) {
    coarsening->is_hub[node] = first_entry_of(coarsening, node + 1) - first_entry_of(coarsening, node) > most;
    if (coarsening->is_hub[node] || is_pinned(weighing, node)) continue;
    for (int64_t row = node * size; row < (node + 1) * size; row++) weigh_row(weighing, row);
    if (size > 1) weigh_blocks(coarsening, node);
    drop_weak_links(coarsening, node);
  }
}

[[nodiscard]] static kry_status prepare(kry_context ctx, Weighing *weighing) {
  Coarsening *coarsening = weighing->coarsening;
  kry_mat A = coarsening->A;
  KRY_TRY(listing_of(A->structure, &coarsening->listing));
  coarsening->strength_of = allocate(listing_entries(&coarsening->listing), sizeof(float));
  coarsening->is_hub = allocate(coarsening->nodes, sizeof(bool));
  weighing->scales = allocate(coarsening->listing.rows + A->structure->ghost_count, sizeof(double));
  if (!coarsening->strength_of || !coarsening->is_hub || !weighing->scales) return out_of_memory();
  return kry_vec_get_array(ctx, A->values, KRY_MEMORY_HOST, KRY_READ, &weighing->values, NULL);
}

kry_status find_strengths(kry_context ctx, Coarsening *coarsening) {
  kry_mat A = coarsening->A;
  const Comm *comm = comm_for(ctx, A->rows);
  Weighing weighing = {coarsening, .first_source = kry_layout_first_row(A->structure->of_values)};
  kry_status held = prepare(ctx, &weighing), status = comm_agree(comm, held);
  int parts = team_parts_for_entries(coarsening->nodes, A->structure->local_entries);
  if (status == KRY_OK && weighing.scales) {
    team_run(parts, find_scales_part, &weighing);
    status = fetch_ghost_scales(comm, &weighing);
  }
  if (status == KRY_OK) team_run(parts, weigh_part, &weighing);
  if (held == KRY_OK) kry_vec_restore_array(ctx, A->values, &weighing.values);
  free(weighing.scales);
  return status;
}
