// Submatrices, and a rank's own blocks.
#include <stdlib.h>

#include "ops/derive/recipe.h"
#include "runtime/comm/halo.h"

typedef struct {
  int64_t old, new;
} Renaming;

static int by_old_number(const void *left, const void *right) {
  const Renaming *a = left, *b = right;
  return (a->old > b->old) - (a->old < b->old);
}

[[nodiscard]] static kry_status refuse_repeat(int64_t column) {
  return kry_error(KRY_ERR_ARGUMENT, "a submatrix lists column %lld twice", (long long)column);
}

[[nodiscard]] static kry_status rename_privately(int64_t count, Renaming *renamings, Listing *listing) {
  qsort(renamings, count, sizeof *renamings, by_old_number);
  for (int64_t k = 1; k < count; k++)
    if (renamings[k].old == renamings[k - 1].old) return refuse_repeat(renamings[k].old);
  for (int64_t at = 0; at < listing_entries(listing); at++) {
    const Renaming *found =
        bsearch(&(Renaming){listing->column_of[at]}, renamings, count, sizeof *found, by_old_number);
    listing->column_of[at] = found ? found->new : -1;
  }
  return KRY_OK;
}

// The new number of each of this rank's columns, or -1.
[[nodiscard]] static kry_status tabulate(kry_layout columns, int count, const Renaming *renamings, int64_t **table) {
  *table = allocate(kry_layout_local_rows(columns), sizeof(int64_t));
  if (!*table) return out_of_memory();
  memset(*table, -1, kry_layout_local_rows(columns) * sizeof(int64_t));
  for (int k = 0; k < count; k++) {
    int64_t *entry = *table + renamings[k].old - kry_layout_first_row(columns);
    if (*entry >= 0) return refuse_repeat(renamings[k].old);
    *entry = renamings[k].new;
  }
  return KRY_OK;
}

// Each column's owner learns its new number, and is then asked for it.
[[nodiscard]] static kry_status rename_together(const Comm *comm, kry_layout columns, int64_t count,
                                                const Renaming *renamings, Listing *listing) {
  Renaming *arrived = NULL;
  int arrived_count = 0;
  int64_t *table = NULL;
  kry_status status =
      send_to_owners(comm, columns, count, renamings, sizeof *renamings, (void **)&arrived, &arrived_count);
  if (status == KRY_OK) status = comm_agree(comm, tabulate(columns, arrived_count, arrived, &table));
  if (status == KRY_OK) status = look_up(comm, columns, table, listing_entries(listing), listing->column_of);
  free(arrived);
  free(table);
  return status;
}

[[nodiscard]] static kry_status rename_columns(const Comm *comm, kry_mat A, kry_layout new_layout,
                                               const int64_t *columns, Listing *listing) {
  int64_t count = kry_layout_local_rows(new_layout);
  Renaming *renamings = allocate(count, sizeof *renamings);
  for (int64_t k = 0; k < count && renamings; k++)
    renamings[k] = (Renaming){columns[k], kry_layout_first_row(new_layout) + k};
  kry_status status = comm_agree(comm, renamings ? KRY_OK : out_of_memory());
  if (status == KRY_OK && renamings)
    status = new_layout->ranks == comm->ranks ? rename_together(comm, A->columns, count, renamings, listing)
                                              : rename_privately(count, renamings, listing);
  free(renamings);
  return comm_agree(comm, status == KRY_OK ? listing_tidy(listing) : status);
}

kry_status derive_submatrix(kry_context ctx, kry_mat A, Shape shape, const int64_t *rows, const int64_t *columns,
                            kry_mat *B) {
  const Comm *comm = comm_for(ctx, A->rows);
  Listing listing = {0};
  kry_status status = listing_fetch(comm, A->structure, kry_layout_local_rows(shape.rows), rows, &listing);
  if (status == KRY_OK) status = rename_columns(comm, A, shape.columns, columns, &listing);
  if (status == KRY_OK)
    status = derive(ctx, comm, shape, &listing, A->structure->of_values, (Recipe){{source_of(A)}}, B);
  listing_free(&listing);
  return status;
}

typedef struct {
  const char *name;
  int64_t count;
  const int64_t *indices;
} IndexSet;

[[nodiscard]] static kry_status check_set(const char *call, IndexSet set, kry_layout layout) {
  if (set.count < 0 || set.count > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the count of %s is not from 0 to %d", call, set.name, MAX_LOCAL_ROWS);
  if (!set.indices) return set.count > 0 ? missing(call, set.name) : KRY_OK;
  for (int64_t k = 0; k < set.count; k++)
    if (set.indices[k] < 0)
      return kry_error(KRY_ERR_ARGUMENT, "%s: %s[%lld] is negative", call, set.name, (long long)k);
  return check_indices(call, set.name, set.count, set.indices, kry_layout_rows(layout));
}

[[nodiscard]] static kry_status submatrix(kry_context ctx, const char *call, kry_mat A, IndexSet rows, IndexSet columns,
                                          bool is_private, kry_mat *B) {
  KRY_TRY(kry_context_refuse(ctx, begin_deriving(ctx, call, A, B)));
  const Comm *comm = comm_for(ctx, A->rows), *of_result = is_private ? comm_alone() : comm;
  kry_layout row_layout = NULL, column_layout = NULL;
  kry_mat made = NULL;
  kry_status status = check_set(call, rows, A->rows);
  status = comm_agree(comm, status == KRY_OK ? check_set(call, columns, A->columns) : status);
  if (status == KRY_OK) status = layout_line_up(of_result, rows.count, NULL, &row_layout);
  if (status == KRY_OK) status = layout_line_up(of_result, columns.count, NULL, &column_layout);
  status = comm_agree(comm, status);
  if (status == KRY_OK && row_layout && column_layout)
    status =
        derive_submatrix(ctx, A, shape_like(ctx, A, row_layout, column_layout), rows.indices, columns.indices, &made);
  kry_layout_destroy(row_layout);
  kry_layout_destroy(column_layout);
  return matrix_hand_over(ctx, status, made, B);
}

kry_status kry_mat_submatrix(kry_context ctx, kry_mat A, int64_t row_count, const int64_t *rows, int64_t column_count,
                             const int64_t *columns, kry_mat *B) {
  return submatrix(ctx, __func__, A, (IndexSet){"rows", row_count, rows}, (IndexSet){"columns", column_count, columns},
                   false, B);
}

kry_status kry_mat_private_submatrix(kry_context ctx, kry_mat A, int64_t row_count, const int64_t *rows,
                                     int64_t column_count, const int64_t *columns, kry_mat *B) {
  return submatrix(ctx, __func__, A, (IndexSet){"rows", row_count, rows}, (IndexSet){"columns", column_count, columns},
                   true, B);
}

[[nodiscard]] static kry_status list_block(const Structure *structure, kry_block block, Listing *listing) {
  KRY_TRY(listing_of(structure, listing));
  int64_t first = kry_layout_first_row(structure->shape.columns), own = kry_layout_local_rows(structure->shape.columns);
  for (int64_t *column = listing->column_of; column < listing->column_of + listing_entries(listing); column++) {
    if (*column >= first && *column < first + own)
      *column = block == KRY_BLOCK_OFF_DIAGONAL ? -1 : *column - first;
    else if (block == KRY_BLOCK_DIAGONAL)
      *column = -1;
    else
      *column =
          (block == KRY_BLOCK_MERGED ? own : 0) + ghost_number(structure->ghosts, structure->ghost_count, *column);
  }
  return listing_tidy(listing);
}

kry_status kry_mat_local_block(kry_context ctx, kry_mat A, kry_block block, kry_mat *B) {
  kry_status status = B ? check_matrix(ctx, __func__, "A", A) : missing(__func__, "B");
  if ((unsigned)block > KRY_BLOCK_MERGED) status = kry_error(KRY_ERR_ARGUMENT, "%s: unknown block", __func__);
  if (status != KRY_OK) return kry_context_refuse(ctx, status);
  int64_t width = (block != KRY_BLOCK_OFF_DIAGONAL ? kry_layout_local_rows(A->columns) : 0) +
                  (block != KRY_BLOCK_DIAGONAL ? A->structure->ghost_count : 0);
  kry_layout rows = NULL, columns = NULL;
  Listing listing = {0};
  kry_mat made = NULL;
  status = layout_line_up(comm_alone(), kry_layout_local_rows(A->rows), NULL, &rows);
  if (status == KRY_OK) status = layout_line_up(comm_alone(), width, NULL, &columns);
  if (status == KRY_OK) status = list_block(A->structure, block, &listing);
  if (status == KRY_OK) {
    rows->block_size = A->rows->block_size;
    if (block == KRY_BLOCK_DIAGONAL) columns->block_size = A->columns->block_size;
    status = derive(ctx, comm_alone(), shape_like(ctx, A, rows, columns), &listing, A->structure->of_values,
                    (Recipe){{source_of(A)}}, &made);
  }
  if (status == KRY_OK && made && A->modes && block == KRY_BLOCK_DIAGONAL)
    status = kry_vec_local_view(ctx, A->modes, KRY_READ, &made->modes);
  listing_free(&listing);
  kry_layout_destroy(rows);
  kry_layout_destroy(columns);
  return matrix_hand_over(ctx, status, made, B);
}
