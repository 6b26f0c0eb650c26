// Goes through one row's entries in any storage: one text for the CPU, nvcc and generated kernels.
#pragma once

#include "ops/sparse/format.h"

typedef struct {
  int column, position; // of the entry that cursor_next has found

  const Pattern *pattern;
  int row, block_size;
  Slice slice;
  int group;   // the next in the slice
  int at, end; // in the compressed row
} Cursor;

PORTABLE Cursor cursor_begin(const Pattern *pattern, int row) {
  Cursor cursor = {0, 0, pattern, row, pattern->block_size, {0, 0, 0, 0}, 0, 0, 0};
  if (pattern->block_size > 0) cursor.slice = pattern_slices(pattern)[row / SLICE_ROWS];
  if (pattern->starts_place > 0) {
    cursor.at = pattern_words(pattern, pattern->starts_place)[row];
    cursor.end = pattern_words(pattern, pattern->starts_place)[row + 1];
  }
  return cursor;
}

// Points the cursor at the row's entry in a group. False if it has none there.
PORTABLE bool cursor_look_in(Cursor *cursor, int group) {
  const int *indices = pattern_words(cursor->pattern, 2LL * cursor->slice.first_index);
  int row = cursor->row, lane = row % SLICE_ROWS, size = cursor->block_size;
  cursor->position = (int)((unsigned)(cursor->slice.first_group + group) * SLICE_ROWS + lane);
  if (cursor->slice.form != LISTED) {
    Band band = ((const Band *)indices)[group];
    if (!(band.present >> lane & 1)) return false;
    cursor->column = row + band.offset;
    if (cursor->slice.form == BANDED) return true;
    cursor->column = row + jagged_offset(cursor->slice, indices, jagged_place(band, lane));
    cursor->position = cursor->slice.first_group * SLICE_ROWS + jagged_place(band, lane);
    return true;
  }
  if (size == 1) {
    Quarter quarter = quarter_at(indices, row);
    if (group >= quarter.width) return false;
    cursor->column = indices[QUARTER_WORDS + quarter.first + group * QUARTER_ROWS];
    cursor->position = cursor->slice.first_group * SLICE_ROWS + quarter.first + group * QUARTER_ROWS;
    return cursor->column >= 0;
  }
  int block_rows = block_rows_in_slice(size);
  unsigned present = indices[cursor->slice.width / size * block_rows + group];
  cursor->column = indices[group / size * block_rows + row / size - (row - lane) / size] + group % size;
  return present >> lane & 1;
}

PORTABLE bool cursor_next(Cursor *cursor) {
  while (cursor->group < cursor->slice.width)
    if (cursor_look_in(cursor, cursor->group++)) return true;
  if (cursor->at == cursor->end) return false;
  const Pattern *pattern = cursor->pattern;
  cursor->column = pattern_words(pattern, pattern->columns_place)[cursor->at];
  cursor->position = pattern->positions_place > 0 ? pattern_words(pattern, pattern->positions_place)[cursor->at]
                                                  : pattern->first_value + cursor->at;
  cursor->at++;
  return true;
}
