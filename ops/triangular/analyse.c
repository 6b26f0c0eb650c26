// Making a triangle: its entries, the levels of its rows, and its ghosts.
#include <stdlib.h>

#include "ops/triangular/triangle.h"
#include "runtime/comm/halo.h"

static const char creating[] = "kry_triangle_create";

typedef struct {
  Triangle shape;
  int64_t first_row;
  Listing listing;
  int64_t *ghosts;
  kry_layout of_values;
} Analysis;

// Keeps the triangle's entries, with the diagonal last.
[[nodiscard]] static kry_status cut_triangle(Analysis *analysis) {
  Listing *listing = &analysis->listing;
  for (int64_t row = 0, from = 0, to = 0; row < listing->rows; row++) {
    int64_t diagonal = analysis->first_row + row, diagonal_source = NO_SOURCE;
    for (; from < listing->start[row + 1]; from++) {
      int64_t column = listing->column_of[from];
      if (column == diagonal) diagonal_source = listing->source_of[from];
      if (analysis->shape.is_upper ? column <= diagonal : column >= diagonal) continue;
      listing->column_of[to] = column;
      listing->source_of[to++] = listing->source_of[from];
    }
    if (!analysis->shape.is_unit) {
      if (diagonal_source == NO_SOURCE)
        return kry_error(KRY_ERR_ARGUMENT, "%s: row %lld has no diagonal entry", creating, (long long)diagonal);
      listing->column_of[to] = diagonal;
      listing->source_of[to++] = diagonal_source;
    }
    listing->start[row + 1] = to;
  }
  return KRY_OK;
}

// A row's level is one more than the highest of those that it needs.
[[nodiscard]] static kry_status order_by_levels(Triangle *triangle) {
  int rows = triangle->rows;
  int *level_of = allocate(2 * (size_t)rows + 1, sizeof(int));
  if (!level_of) return out_of_memory();
  int *level_start = level_of + rows;
  const int *columns = triangle_columns(triangle);
  for (int k = 0; k < rows; k++) {
    int row = triangle->is_upper ? rows - 1 - k : k;
    for (int at = triangle_starts(triangle)[row]; at < triangle_row_end(triangle, row); at++)
      if (columns[at] >= 0) level_of[row] = (int)max64(level_of[row], level_of[columns[at]] + 1);
    level_start[level_of[row] + 1]++;
  }
  for (int level = 0; level < rows; level++) level_start[level + 1] += level_start[level];
  for (int row = 0; row < rows; row++) ((int *)triangle_order(triangle))[level_start[level_of[row]]++] = row;
  free(level_of);
  return KRY_OK;
}

[[nodiscard]] static kry_status store_pattern(Analysis *analysis, kry_triangle T) {
  const Listing *listing = &analysis->listing;
  int64_t rows = listing->rows, entries = listing_entries(listing), header = sizeof(Triangle) / sizeof(int32_t);
  KRY_TRY(check_matrix_size(rows, entries, T->A->type));
  analysis->ghosts = allocate(entries, sizeof(int64_t));
  if (!analysis->ghosts) return out_of_memory();
  for (const int64_t *column = listing->column_of; column < listing->column_of + entries; column++)
    if (*column < analysis->first_row || *column >= analysis->first_row + rows)
      analysis->ghosts[T->ghost_count++] = *column;
  T->ghost_count = ghosts_sort(analysis->ghosts, T->ghost_count);

  KRY_TRY(buffer_create_indices(header + 1, &T->no_rows));
  KRY_TRY(buffer_create_indices(header + 2 * rows + 1 + entries, &T->pattern));
  Triangle *triangle = T->pattern->host;
  *triangle = analysis->shape;
  int *starts = (int *)triangle_starts(triangle), *columns = (int *)triangle_columns(triangle);
  for (int64_t row = 0; row <= rows; row++) starts[row] = (int)listing->start[row];
  for (int64_t at = 0; at < entries; at++) {
    int64_t local = listing->column_of[at] - analysis->first_row;
    columns[at] = local >= 0 && local < rows ? (int)local
                                             : ~ghost_number(analysis->ghosts, T->ghost_count, listing->column_of[at]);
  }
  return order_by_levels(triangle);
}

[[nodiscard]] static kry_status analyse(kry_context ctx, bool is_transposed, Analysis *analysis, kry_triangle T) {
  kry_mat A = T->A;
  const Comm *comm = comm_for(ctx, A->rows);
  Listing *listing = &analysis->listing;
  kry_status status =
      is_transposed ? listing_of_transpose(comm, A->structure, listing) : listing_of(A->structure, listing);
  if (status == KRY_OK) status = cut_triangle(analysis);
  KRY_TRY(comm_agree(comm, status == KRY_OK ? store_pattern(analysis, T) : status));
  KRY_TRY(status);

  int exchanges = T->ghost_count > 0;
  int64_t entries = listing_entries(listing);
  KRY_TRY(comm_all_reduce(comm, &exchanges, 1, MPI_INT, MPI_MAX));
  if (exchanges) KRY_TRY(halo_create(comm, A->rows, analysis->ghosts, T->ghost_count, &T->sent_rows));
  KRY_TRY(gather_create(comm, A->structure->of_values, entries, entries, NULL, listing->source_of, &T->gather));
  KRY_TRY(layout_line_up(comm, entries, A->rows, &analysis->of_values));
  KRY_TRY(comm_agree(comm, values_create(ctx, analysis->of_values, A->type, ZEROED, &T->values)));
  T->values->view.buffer->matrix_entries = T->values->view.buffer->rows;
  T->values->view.buffer->is_bound_to_cpu = kry_mat_is_bound_to_cpu(A);
  return kry_triangle_refresh(ctx, T);
}

[[nodiscard]] static kry_status check(kry_mat A, unsigned flags, const kry_triangle *T) {
  if (flags >= 2 * KRY_TRIANGLE_ADJOINT) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown flags", creating);
  return T ? check_equal_layouts(creating, A) : missing(creating, "T");
}

kry_status kry_triangle_create(kry_context ctx, kry_mat A, unsigned flags, kry_triangle *T) {
  KRY_TRY(kry_context_refuse(ctx, begin_with(ctx, creating, "A", A)));
  kry_triangle made = calloc(1, sizeof *made);
  kry_status status = comm_agree(comm_for(ctx, A->rows), made ? check(A, flags, T) : out_of_memory());
  if (status == KRY_OK && made) {
    bool is_transposed = flags & (KRY_TRIANGLE_TRANSPOSE | KRY_TRIANGLE_ADJOINT), is_upper = flags & KRY_TRIANGLE_UPPER;
    *made = (struct kry_triangle_s){kry_mat_retain(A), A->structure->id, flags & KRY_TRIANGLE_ADJOINT};
    Analysis analysis = {
        {(int)kry_layout_local_rows(A->rows), is_upper != is_transposed, (flags & KRY_TRIANGLE_UNIT) != 0},
        kry_layout_first_row(A->rows)};
    status = analyse(ctx, is_transposed, &analysis, made);
    listing_free(&analysis.listing);
    free(analysis.ghosts);
    kry_layout_destroy(analysis.of_values);
  }
  if (status == KRY_OK && T)
    *T = made;
  else
    kry_triangle_destroy(made);
  return kry_context_refuse(ctx, status);
}

void kry_triangle_destroy(kry_triangle T) {
  if (!T) return;
  kry_mat_destroy(T->A);
  gather_free(&T->gather);
  kry_vec_destroy(T->values);
  buffer_unuse(T->pattern);
  buffer_unuse(T->no_rows);
  buffer_unuse(T->sent_rows);
  free(T);
}
