// Assembly by setting values.
#include <stdlib.h>

#include "ops/matrix/stash.h"

kry_status kry_mat_create(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type, kry_mat *A) {
  KRY_TRY(begin_on(ctx, __func__, rows));
  Shape shape = {0};
  int64_t *start = allocate(kry_layout_local_rows(rows) + 1, sizeof *start);
  kry_mat made = NULL;
  kry_status status = !A ? missing(__func__, "A") : start ? KRY_OK : out_of_memory();
  if (status == KRY_OK) status = shape_from_options(ctx, __func__, rows, columns, type, &shape);
  if (status == KRY_OK) status = check_matrix_size(kry_layout_local_rows(rows), 0, type);
  status = comm_agree(comm_for(ctx, rows), status);
  if (status == KRY_OK) status = matrix_create(ctx, shape, type, &(Rows){kry_layout_local_rows(rows), start}, &made);
  if (made) matrix_set_numbering(rows, columns, made);
  free(start);
  return matrix_hand_over(ctx, status, made, A);
}

enum { OFF_RANK_FLAGS = KRY_MAT_NO_OFF_RANK_ENTRIES | KRY_MAT_IGNORE_OFF_RANK_ENTRIES };

kry_status kry_mat_set_flags(kry_mat A, unsigned flags) {
  KRY_TRY(check_has_entries(__func__, "A", A));
  if (flags & ~(unsigned)(OFF_RANK_FLAGS | KRY_MAT_NO_NEW_ENTRIES))
    return kry_error(KRY_ERR_ARGUMENT, "%s: unknown flags", __func__);
  if (A->is_unassembled) return kry_error(KRY_ERR_STATE, "%s: call kry_mat_assemble first", __func__);
  A->flags = flags;
  return KRY_OK;
}

static const char setting[] = "kry_mat_set_values";

typedef struct {
  int64_t row_count, column_count;
  int64_t *rows, *columns; // global
  const void *values;
  bool replaces;
} Patch;

static bool is_foreign(kry_mat A, int64_t row) {
  return row >= 0 && kry_layout_owner(A->rows, row) != A->rows->rank;
}

static int64_t count_not_negative(int64_t count, const int64_t *indices) {
  int64_t found = 0;
  for (int64_t k = 0; k < count; k++) found += indices[k] >= 0;
  return found;
}

[[nodiscard]] static kry_status check_patch_size(const Patch *patch) {
  if (patch->row_count * patch->column_count <= most_listed_entries()) return KRY_OK;
  int64_t rows = count_not_negative(patch->row_count, patch->rows);
  return check_listed_entries(setting, rows * count_not_negative(patch->column_count, patch->columns));
}

[[nodiscard]] static kry_status check_patch(const Patch *patch, kry_mat A) {
  if (!patch->values && patch->row_count > 0 && patch->column_count > 0) return missing(setting, "values");
  for (int64_t i = 0; i < patch->row_count && (A->flags & OFF_RANK_FLAGS) == KRY_MAT_NO_OFF_RANK_ENTRIES; i++)
    if (is_foreign(A, patch->rows[i]))
      return kry_error(KRY_ERR_ARGUMENT, "%s: row %lld is another rank's, and KRY_MAT_NO_OFF_RANK_ENTRIES is set",
                       setting, (long long)patch->rows[i]);
  return check_patch_size(patch);
}

[[nodiscard]] static kry_status add_foreign(int64_t row, Change change, Stash *stash) {
  if (!reserve(&stash->foreign, &stash->foreign_capacity, (int64_t)stash->foreign_count + 1, sizeof(ForeignChange)))
    return out_of_memory();
  stash->foreign[stash->foreign_count++] = (ForeignChange){row, change};
  return KRY_OK;
}

[[nodiscard]] static kry_status add_patch(const Patch *patch, kry_mat A) {
  Stash *stash;
  KRY_TRY(stash_of(A, &stash));
  A->is_unassembled = true;
  for (int64_t i = 0; i < patch->row_count; i++) {
    int64_t row = patch->rows[i];
    bool is_others = is_foreign(A, row);
    if (row < 0 || (is_others && (A->flags & OFF_RANK_FLAGS))) continue;
    for (int64_t j = 0; j < patch->column_count; j++) {
      if (patch->columns[j] < 0) continue;
      Value value = value_load(patch->values, i * patch->column_count + j, A->type);
      Change change = {patch->columns[j], value.re, value.im, patch->replaces};
      KRY_TRY(is_others ? add_foreign(row, change, stash)
                        : changed_row_add(change, &stash->rows[row - kry_layout_first_row(A->rows)]));
    }
  }
  return KRY_OK;
}

kry_status kry_mat_set_values(kry_mat A, kry_insert_mode mode, int64_t row_count, const int64_t *rows,
                              int64_t column_count, const int64_t *columns, const void *values, unsigned flags) {
  KRY_TRY(check_has_entries(setting, "A", A));
  if ((unsigned)mode > KRY_ADD) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown mode", setting);
  Patch patch = {row_count, column_count, .values = values, .replaces = mode == KRY_INSERT};
  kry_status status = expand_indices(setting, "rows", A->row_numbering, flags, &patch.row_count, rows, &patch.rows);
  if (status == KRY_OK)
    status =
        expand_indices(setting, "columns", A->column_numbering, flags, &patch.column_count, columns, &patch.columns);
  if (status == KRY_OK) status = check_patch(&patch, A);
  if (status == KRY_OK) status = add_patch(&patch, A);
  free(patch.rows);
  free(patch.columns);
  return status;
}

static const char assembling[] = "kry_mat_assemble";

[[nodiscard]] static kry_status take_in_foreign(const Comm *comm, kry_mat A, Stash *stash) {
  if (comm->ranks == 1 || (A->flags & OFF_RANK_FLAGS)) return KRY_OK;
  ForeignChange *arrived = NULL;
  int count = 0;
  kry_status status =
      send_to_owners(comm, A->rows, stash->foreign_count, stash->foreign, sizeof *arrived, (void **)&arrived, &count);
  for (int k = 0; k < count && status == KRY_OK; k++)
    status = changed_row_add(arrived[k].change, &stash->rows[arrived[k].row - kry_layout_first_row(A->rows)]);
  free(arrived);
  return status;
}

[[nodiscard]] static kry_status list_changes(const Stash *stash, Listing *listing) {
  int64_t count = 0;
  for (ChangedRow *row = stash->rows; row < stash->rows + stash->row_count; row++) {
    KRY_TRY(changed_row_merge(row));
    count += row->count;
  }
  KRY_TRY(listing_create(stash->row_count, count, listing));
  for (int64_t row = 0, at = 0; row < stash->row_count; row++) {
    for (int k = 0; k < stash->rows[row].count; k++) listing->column_of[at++] = stash->rows[row].changes[k].column;
    listing->start[row + 1] = at;
  }
  return KRY_OK;
}

typedef struct {
  const Stash *stash;
  kry_array values;
} Update;

static void update_row(void *argument, int part, int row, int length, const Entry *entry) {
  const Update *update = argument;
  const ChangedRow *changed = &update->stash->rows[row];
  kry_array values = update->values;
  for (const Change *change = changed->changes; change < changed->changes + changed->count; change++) {
    while (entry->column < change->column) entry++;
    Value value = value_complex(change->re, change->im);
    if (!change->replaces)
      value = value_add(DOMAIN_COMPLEX, value_load(values.data, entry->position, values.type), value);
    value_store(value, values.data, entry->position, values.type);
  }
}

[[nodiscard]] static kry_status apply_changes(kry_context ctx, const Stash *stash, kry_mat A) {
  Update update = {stash};
  KRY_TRY(kry_vec_get_array(ctx, A->values, KRY_MEMORY_HOST, KRY_READ_WRITE, &update.values, NULL));
  kry_status status = structure_visit(A->structure, update_row, &update);
  KRY_TRY(kry_vec_restore_array(ctx, A->values, &update.values));
  return status;
}

[[nodiscard]] static kry_status assemble(kry_context ctx, Stash *stash, Listing *listing, kry_mat A) {
  const Comm *comm = comm_for(ctx, A->rows);
  kry_status status = take_in_foreign(comm, A, stash);
  KRY_TRY(comm_agree(comm, status == KRY_OK ? list_changes(stash, listing) : status));
  KRY_TRY(matrix_cover(ctx, assembling, listing, A));
  // Also on a rank without changes, so that all agree on whether what depends on A must be refreshed.
  buffer_note_write(A->values->view.buffer);
  return comm_agree(comm, listing->start && listing_entries(listing) > 0 ? apply_changes(ctx, stash, A) : KRY_OK);
}

kry_status kry_mat_assemble(kry_context ctx, kry_mat A) {
  KRY_TRY(context_check_not_recording(ctx, assembling));
  KRY_TRY(begin_on(ctx, assembling, kry_mat_row_layout(A)));
  Stash *stash = NULL;
  kry_status status = check_has_entries(assembling, "A", A);
  if (status == KRY_OK) status = check_layout(ctx, assembling, "A", A->rows);
  if (status == KRY_OK) status = check_not_held(assembling, "A", A->values->view.buffer, true);
  if (status == KRY_OK) status = stash_of(A, &stash);
  KRY_TRY(comm_agree(comm_for(ctx, kry_mat_row_layout(A)), status));
  if (!stash) return status;

  Listing listing = {0};
  status = assemble(ctx, stash, &listing, A);
  listing_free(&listing);
  stash_drop(A);
  return status;
}
