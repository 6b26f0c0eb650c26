// The tentative prolongator T, and the layout of its columns.
#include "ops/coarsen/tentative.h"

#include <stdlib.h>

// Groups of neighbouring ranks give their rows to their first, so the numbers stay.
static void gather_ranges(int64_t fine_nodes, const Tentative *tentative, kry_layout layout) {
  const Coarsening *coarsening = tentative->coarsening;
  int64_t rows = kry_layout_rows(layout), active = 0, group = 1;
  for (int rank = 0; rank < layout->ranks; rank++)
    active += coarsening->A->rows->first_row[rank + 1] > coarsening->A->rows->first_row[rank];
  int64_t wanted = rows / max64(coarsening->settings.rows_for_a_rank, 1);
  // Aggregates end at a rank's border, so nodes whose neighbours are elsewhere must be brought together.
  if (2 * (rows / tentative->width) > fine_nodes) wanted = min64(wanted, active / 2);
  while (wanted < active && divide_up(layout->ranks, group) > max64(wanted, 1)) group *= 2;
  for (int rank = 1; rank < layout->ranks; rank++)
    layout->first_row[rank] = layout->first_row[min64(divide_up(rank, group) * group, layout->ranks)];
}

[[nodiscard]] static kry_status create_columns(const Comm *comm, Tentative *tentative) {
  const Coarsening *coarsening = tentative->coarsening;
  kry_layout fine = coarsening->A->rows;
  KRY_TRY(layout_line_up(comm, (int64_t)coarsening->aggregates * tentative->width, fine, &tentative->columns));
  tentative->first_column = kry_layout_first_row(tentative->columns);
  tentative->columns->block_size = tentative->width;
  gather_ranges(kry_layout_rows(fine) / coarsening->node_rows, tentative, tentative->columns);
  return comm_agree(comm, check_matrix_size(kry_layout_local_rows(tentative->columns), 0, coarsening->A->type));
}

// Without modes a row has a 1, in the column of its component.
[[nodiscard]] static kry_status lay_out(Tentative *tentative) {
  const Coarsening *coarsening = tentative->coarsening;
  bool has_modes = coarsening->A->modes;
  kry_type type = coarsening->A->type;
  int64_t rows = coarsening->listing.rows, length = has_modes ? tentative->width : 1;
  KRY_TRY(check_matrix_size(rows, rows * length, type));
  tentative->start = allocate(rows + 1, sizeof(int64_t));
  tentative->column_of = allocate(rows * length, sizeof(int64_t));
  tentative->values = allocate(rows * length, type_size(type));
  if (!tentative->start || !tentative->column_of || !tentative->values) return out_of_memory();
  for (int64_t node = 0, row = 0, at = 0; node < coarsening->nodes; node++) {
    int64_t aggregate = coarsening->aggregate_of[node], first = tentative->first_column + aggregate * tentative->width;
    for (int component = 0; component < coarsening->node_rows; component++) {
      for (int k = 0; k < length && aggregate != LEFT_OUT; k++, at++) {
        tentative->column_of[at] = first + (has_modes ? k : component);
        value_store(value_real(1), tentative->values, at, type);
      }
      tentative->start[++row] = at;
    }
  }
  return KRY_OK;
}

kry_status make_tentative(kry_context ctx, const Coarsening *coarsening, kry_mat *T) {
  kry_mat A = coarsening->A;
  const Comm *comm = comm_for(ctx, A->rows);
  Tentative tentative = {coarsening, A->modes ? (int)kry_vec_column_count(A->modes) : coarsening->node_rows};
  kry_vec coarse_modes = NULL;
  kry_status status = create_columns(comm, &tentative);
  if (status == KRY_OK) status = comm_agree(comm, lay_out(&tentative));
  if (status == KRY_OK && A->modes) status = fit_modes(ctx, &tentative, &coarse_modes);
  Rows rows = {kry_layout_local_rows(A->rows), tentative.start, tentative.column_of};
  if (status == KRY_OK && tentative.columns)
    status = matrix_from_rows(ctx, "kry_mat_aggregate", shape_like(ctx, A, A->rows, tentative.columns), A->type, rows,
                              tentative.values, T);
  if (status == KRY_OK && *T)
    (*T)->modes = coarse_modes;
  else
    kry_vec_destroy(coarse_modes);
  kry_layout_destroy(tentative.columns);
  free(tentative.start);
  free(tentative.column_of);
  free(tentative.values);
  return status;
}
