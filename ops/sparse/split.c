// Splits a rank's rows into the block of its own columns and the block of ghosts, without repeats.
#include <stdlib.h>

#include "ops/sparse/structure.h"
#include "runtime/comm/halo.h"
#include "runtime/core/common.h"
#include "runtime/cpu/team.h"

typedef struct {
  const Rows *rows;
  Structure *structure;
  LocalRows *own, *ghost;
  int64_t first_own; // column
  atomic_bool lacks_diagonal;
} Split;

static bool is_own(const Split *split, int64_t column) {
  return column >= split->first_own && column < split->first_own + split->own->columns;
}

// A row's columns ascend, so its ends tell.
static bool has_only_own(const Split *split, int64_t row) {
  const Rows *rows = split->rows;
  int64_t first = rows->start[row], last = rows->start[row + 1] - 1;
  return first > last || (is_own(split, rows_column(rows, first)) && is_own(split, rows_column(rows, last)));
}

// Leaves each row's length in the start of the next.
static void count_part(void *argument, int part, int parts) {
  Split *split = argument;
  const Rows rows = *split->rows;
  int64_t end = part_start(rows.count, part + 1, parts);
  bool lacks_diagonal = false;
  for (int64_t row = part_start(rows.count, part, parts); row < end; row++) {
    int ghosts = 0, all = 0;
    bool has_diagonal = false, has_ghosts = !has_only_own(split, row);
    for (int64_t at = rows.start[row], previous = -1; at < rows.start[row + 1]; at++) {
      int64_t column = rows_column(&rows, at);
      all += column != previous;
      if (has_ghosts) ghosts += column != previous && !is_own(split, column);
      has_diagonal |= column == split->first_own + row;
      previous = column;
    }
    split->own->start[row + 1] = all - ghosts;
    split->ghost->start[row + 1] = ghosts;
    lacks_diagonal |= !has_diagonal;
  }
  if (lacks_diagonal) split->lacks_diagonal = true;
}

[[nodiscard]] static kry_status add_up(const Split *split) {
  Structure *structure = split->structure;
  int32_t *own = split->own->start, *ghost = split->ghost->start;
  for (int64_t row = 0; row < split->rows->count; row++) {
    if (row % SLICE_ROWS == 0) structure->entries_before[row / SLICE_ROWS] = (int32_t)structure->local_entries;
    int64_t length = (int64_t)own[row + 1] + ghost[row + 1];
    structure->local_entries += length;
    if (structure->local_entries > MAX_LOCAL_ROWS)
      return kry_error(KRY_ERR_UNSUPPORTED, "a rank would hold too many entries; the limit is %d", MAX_LOCAL_ROWS);
    structure->longest_row = (int)max64(structure->longest_row, length);
    own[row + 1] += own[row];
    ghost[row + 1] += ghost[row];
  }
  return KRY_OK;
}

static void find_ghosts(const Split *split) {
  const Rows *rows = split->rows;
  Structure *structure = split->structure;
  int count = 0;
  for (int64_t row = 0; row < rows->count && count < split->ghost->start[rows->count]; row++) {
    for (int64_t at = rows->start[row], previous = -1; count < split->ghost->start[row + 1]; at++) {
      int64_t column = rows_column(rows, at);
      if (column != previous && !is_own(split, column)) structure->ghosts[count++] = column;
      previous = column;
    }
  }
  split->ghost->columns = structure->ghost_count = ghosts_sort(structure->ghosts, count);
}

static void fill_part(void *argument, int part, int parts) {
  const Split *split = argument;
  const Rows *rows = split->rows;
  const Structure *structure = split->structure;
  int64_t first = part_start(rows->count, part, parts), end = part_start(rows->count, part + 1, parts);
  int32_t *own = split->own->column_of + split->own->start[first];
  int32_t *ghost = split->ghost->column_of + split->ghost->start[first];
  if (split->own->start[end] - split->own->start[first] == rows->start[end] - rows->start[first]) {
    const Rows all_own = *rows;
    for (int64_t at = rows->start[first], last = rows->start[end], shift = split->first_own; at < last; at++)
      *own++ = (int32_t)(rows_column(&all_own, at) - shift);
    return;
  }
  for (int64_t row = first; row < end; row++) {
    for (int64_t at = rows->start[row], previous = -1; at < rows->start[row + 1]; at++) {
      int64_t column = rows_column(rows, at);
      if (column == previous) continue;
      if (is_own(split, column))
        *own++ = (int32_t)(column - split->first_own);
      else
        *ghost++ = ghost_number(structure->ghosts, structure->ghost_count, column);
      previous = column;
    }
  }
}

kry_status structure_split(const Rows *rows, Structure *structure, LocalRows *own, LocalRows *ghost) {
  kry_layout columns = structure->shape.columns;
  Split split = {rows, structure, own, ghost, kry_layout_first_row(columns)};
  *own = (LocalRows){(int)rows->count, (int)kry_layout_local_rows(columns), allocate(rows->count + 1, sizeof(int32_t))};
  *ghost = (LocalRows){(int)rows->count, 0, allocate(rows->count + 1, sizeof(int32_t))};
  structure->entries_before = allocate(rows->count / SLICE_ROWS + 1, sizeof(int32_t));
  if (!own->start || !ghost->start || !structure->entries_before) return out_of_memory();
  int parts = team_parts_for_entries(rows->count, rows->start[rows->count]);
  team_run(parts, count_part, &split);
  KRY_TRY(add_up(&split));
  structure->has_diagonal = !split.lacks_diagonal;

  own->column_of = allocate(own->start[rows->count], sizeof(int32_t));
  ghost->column_of = allocate(ghost->start[rows->count], sizeof(int32_t));
  structure->ghosts = allocate(ghost->start[rows->count], sizeof(int64_t));
  if (!own->column_of || !ghost->column_of || !structure->ghosts) return out_of_memory();
  find_ghosts(&split);
  int64_t *shrunk = realloc(structure->ghosts, (structure->ghost_count + 1) * sizeof(int64_t));
  if (shrunk) structure->ghosts = shrunk;
  team_run(parts, fill_part, &split);
  return KRY_OK;
}
