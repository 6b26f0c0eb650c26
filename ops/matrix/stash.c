// A row's changes are appended, and merged whenever its room is full, so that they take about the row's memory.
#include "ops/matrix/stash.h"

#include <stdlib.h>

static void stash_free(void *data) {
  Stash *stash = data;
  for (int64_t row = 0; row < stash->row_count; row++) free(stash->rows[row].changes);
  free(stash->rows);
  free(stash->foreign);
  free(stash);
}

kry_status stash_of(kry_mat A, Stash **stash) {
  if (!A->stash.data) {
    Stash *made = calloc(1, sizeof *made);
    ChangedRow *rows = allocate(kry_layout_local_rows(A->rows), sizeof *rows);
    if (!made || !rows) {
      free(made);
      free(rows);
      return out_of_memory();
    }
    *made = (Stash){kry_layout_local_rows(A->rows), rows};
    A->stash = (Extra){made, stash_free};
  }
  *stash = A->stash.data;
  return KRY_OK;
}

void stash_drop(kry_mat A) {
  if (A->stash.data) stash_free(A->stash.data);
  A->stash = (Extra){0};
  A->is_unassembled = false;
}

// A merge sort, which keeps the changes of one column in order.
static void sort_changes(Change *changes, int count, Change *spare) {
  if (count < 2) return;
  int half = count / 2;
  sort_changes(changes, half, spare);
  sort_changes(changes + half, count - half, spare);
  if (changes[half - 1].column <= changes[half].column) return;
  memcpy(spare, changes, half * sizeof *spare);
  for (int i = 0, j = half, to = 0; i < half; to++)
    changes[to] = j == count || spare[i].column <= changes[j].column ? spare[i++] : changes[j++];
}

kry_status changed_row_merge(ChangedRow *row) {
  enum { SPARE_ON_STACK = 256 };
  Change on_stack[SPARE_ON_STACK];
  Change *allocated = row->count / 2 > SPARE_ON_STACK ? allocate(row->count / 2, sizeof(Change)) : NULL;
  if (row->count / 2 > SPARE_ON_STACK && !allocated) return out_of_memory();
  sort_changes(row->changes, row->count, allocated ? allocated : on_stack);
  free(allocated);

  int kept = 0;
  for (const Change *change = row->changes; change < row->changes + row->count; change++) {
    bool is_repeat = kept > 0 && row->changes[kept - 1].column == change->column;
    if (is_repeat && !change->replaces) {
      row->changes[kept - 1].re += change->re;
      row->changes[kept - 1].im += change->im;
    } else {
      row->changes[is_repeat ? kept - 1 : kept++] = *change;
    }
  }
  row->count = kept;
  return KRY_OK;
}

[[nodiscard]] static kry_status make_room(int64_t capacity, ChangedRow *row) {
  if (capacity <= row->capacity) return KRY_OK;
  Change *changes = capacity <= INT32_MAX ? realloc(row->changes, capacity * sizeof *changes) : NULL;
  if (!changes) return out_of_memory();
  row->changes = changes;
  row->capacity = (int)capacity;
  return KRY_OK;
}

// With room for half as many again, merging costs each change a constant share.
static int64_t room_for(int64_t count) {
  return count + count / 2 + 4;
}

kry_status changed_row_add(Change change, ChangedRow *row) {
  if (row->count == row->capacity) {
    KRY_TRY(changed_row_merge(row));
    KRY_TRY(make_room(room_for(row->count), row));
  }
  row->changes[row->count++] = change;
  return KRY_OK;
}

kry_status kry_mat_preallocate(kry_mat A, int64_t count, const int64_t *counts) {
  KRY_TRY(check_has_entries(__func__, "A", A));
  int64_t rows = kry_layout_local_rows(A->rows), columns = kry_layout_rows(A->columns), total = 0;
  for (int64_t row = 0; row < rows; row++) {
    int64_t wanted = counts ? counts[row] : count;
    if (wanted < 0) return kry_error(KRY_ERR_ARGUMENT, "%s: a count is negative", __func__);
    total += min64(min64(wanted, columns), INT32_MAX);
  }
  KRY_TRY(check_matrix_size(rows, total, A->type));
  Stash *stash;
  KRY_TRY(stash_of(A, &stash));
  for (int64_t row = 0; row < rows; row++)
    KRY_TRY(make_room(room_for(min64(counts ? counts[row] : count, columns)), &stash->rows[row]));
  return KRY_OK;
}
