// A counting sort of entries by their columns. Each thread counts its own rows' entries.
#include <stdlib.h>

#include "ops/sparse/cursor.h"
#include "ops/sparse/pattern.h"
#include "runtime/core/common.h"

typedef struct {
  const Pattern *own, *ghost;
  int own_columns;
  LocalRows *transposed;
  int32_t *next; // for each part and column: first how many entries, and then where the next goes
} Sorting;

static inline void sort_row(const Pattern *pattern, int row, int32_t *next, const LocalRows *transposed) {
  for (Cursor cursor = cursor_begin(pattern, row); cursor_next(&cursor);) {
    int32_t at = next[cursor.column]++;
    if (!transposed->column_of) continue;
    transposed->column_of[at] = row;
    transposed->position_of[at] = cursor.position;
  }
}

static void sort_part(void *argument, int part, int parts) {
  const Sorting *sorting = argument;
  int32_t *next = sorting->next + (ptrdiff_t)part * sorting->transposed->rows;
  int end = (int)part_start(sorting->own->rows, part + 1, parts);
  for (int row = (int)part_start(sorting->own->rows, part, parts); row < end; row++) {
    sort_row(sorting->own, row, next, sorting->transposed);
    if (sorting->ghost) sort_row(sorting->ghost, row, next + sorting->own_columns, sorting->transposed);
  }
}

static void turn_counts_into_places(const Sorting *sorting, int parts) {
  const LocalRows *transposed = sorting->transposed;
  for (int column = 0, total = 0; column < transposed->rows; column++) {
    for (int part = 0; part < parts; part++) {
      int32_t *next = sorting->next + (ptrdiff_t)part * transposed->rows + column, count = *next;
      *next = total;
      total += count;
    }
    transposed->start[column + 1] = total;
  }
}

[[nodiscard]] static kry_status sort(const Sorting *sorting, int64_t entries, int parts) {
  LocalRows *transposed = sorting->transposed;
  if (!sorting->next || !transposed->start) return out_of_memory();
  team_run(parts, sort_part, (void *)sorting);
  turn_counts_into_places(sorting, parts);
  transposed->column_of = allocate(entries, sizeof(int32_t));
  transposed->position_of = allocate(entries, sizeof(int32_t));
  if (!transposed->column_of || !transposed->position_of) return out_of_memory();
  team_run(parts, sort_part, (void *)sorting);
  return KRY_OK;
}

kry_status blocks_transpose(const SparseBlock *own, int64_t own_columns, const SparseBlock *ghost,
                            int64_t ghost_columns, LocalRows *transposed) {
  bool has_ghosts = ghost && ghost->pattern;
  int rows = pattern_of(own)->rows;
  int64_t columns = own_columns + ghost_columns;
  int64_t entries = own->pattern->matrix_entries + (has_ghosts ? ghost->pattern->matrix_entries : 0);
  if (columns > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "a rank's rows meet %lld columns, and a transpose is limited to %d",
                     (long long)columns, MAX_LOCAL_ROWS);
  // The counts take no more room than the entries.
  int parts = (int)min64(team_parts_for_entries(rows, entries), max64(entries / max64(columns, 1), 1));
  *transposed = (LocalRows){(int)columns, rows, allocate(columns + 1, sizeof(int32_t))};
  Sorting sorting = {pattern_of(own), has_ghosts ? pattern_of(ghost) : NULL, (int)own_columns, transposed,
                     allocate(parts * columns, sizeof(int32_t))};
  kry_status status = sort(&sorting, entries, parts);
  free(sorting.next);
  return status;
}
