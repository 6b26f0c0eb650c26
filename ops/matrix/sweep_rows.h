// What is done to a matrix row by row, with a vector: one text for the CPU and the GPU.
#pragma once

#include "ops/sparse/cursor.h"

typedef enum : unsigned { GET_DIAGONAL, ADD_DIAGONAL, SCALE_ROWS, SCALE_COLUMNS } Sweep;

// Those that are not needed are the own pattern and the vector again.
enum { SWEPT_OWN, SWEPT_GHOST, SWEPT_VECTOR, SWEPT_GHOSTS, SWEPT_VALUES };

// -1 if the row has none.
PORTABLE int diagonal_position(const Pattern *pattern, int row) {
  for (Cursor cursor = cursor_begin(pattern, row); cursor_next(&cursor) && cursor.column <= row;)
    if (cursor.column == row) return cursor.position;
  return -1;
}

PORTABLE void scale_entries(kry_type type, const Pattern *pattern, int row, bool by_columns, const void *factors,
                            void *values) {
  for (Cursor cursor = cursor_begin(pattern, row); cursor_next(&cursor);) {
    Value factor = value_load(factors, by_columns ? cursor.column : row, type);
    Value scaled = value_mul(type_domain(type), factor, value_load(values, cursor.position, type));
    value_store(value_is_true(factor) ? scaled : value_real(0), values, cursor.position, type);
  }
}

PORTABLE void sweep_row(kry_type type, Sweep sweep, const Block *operands, int row) {
  const Pattern *own = (const Pattern *)operands[SWEPT_OWN].data, *ghost = (const Pattern *)operands[SWEPT_GHOST].data;
  void *vector = operands[SWEPT_VECTOR].data, *values = operands[SWEPT_VALUES].data;
  if (sweep == SCALE_ROWS || sweep == SCALE_COLUMNS) {
    scale_entries(type, own, row, sweep == SCALE_COLUMNS, vector, values);
    if (ghost != own) scale_entries(type, ghost, row, sweep == SCALE_COLUMNS, operands[SWEPT_GHOSTS].data, values);
    return;
  }
  int position = diagonal_position(own, row);
  Value entry = position >= 0 ? value_load(values, position, type) : value_real(0);
  if (sweep == GET_DIAGONAL) value_store(entry, vector, row, type);
  if (sweep == ADD_DIAGONAL && position >= 0)
    value_store(value_add(type_domain(type), entry, value_load(vector, row, type)), values, position, type);
}
