// Slices of square blocks. A block row has every block that one of its rows in the slice touches.
#include <string.h>

#include "ops/sparse/pattern.h"
#include "runtime/core/common.h"

static bool is_made_of_blocks(const LocalRows *rows, int size) {
  if (rows->rows % size != 0) return false;
  for (int row = 0; row < rows->rows; row += size) {
    const int32_t *columns = rows->column_of + rows->start[row];
    int length = row_length(rows, row);
    if (length % size != 0) return false;
    for (int at = 0; at < length; at += size)
      if (columns[at] % size != 0 || columns[at + size - 1] != columns[at] + size - 1) return false;
    for (int other = row + 1; other < row + size; other++)
      if (row_length(rows, other) != length ||
          memcmp(columns, rows->column_of + rows->start[other], length * sizeof *columns) != 0)
        return false;
  }
  return true;
}

int find_block_size(const LocalRows *rows) {
  int size = rows->start[rows->rows] > 0 ? MAX_BLOCK_SIZE : 1;
  while (size > 1 && !is_made_of_blocks(rows, size)) size--;
  return size;
}

// The rows of one block row that lie in a slice, merged block by block.
typedef struct {
  const LocalRows *rows;
  int size, first_row, count;
  int at[MAX_BLOCK_SIZE];
} Merge;

static Merge begin_merge(const LocalRows *rows, int size, int row) {
  int64_t next_slice = (row / SLICE_ROWS + 1LL) * SLICE_ROWS;
  int64_t end = min64(min64((int64_t)(row / size + 1) * size, next_slice), rows->rows);
  Merge merge = {rows, size, row, (int)end - row};
  for (int k = 0; k < merge.count; k++) merge.at[k] = rows->start[row + k];
  return merge;
}

// Gives the next block's first column, or -1, and notes its entries in `present` unless that is NULL. A block that
// would pass the last column is moved back, so that a product stays inside x.
static int next_block(Merge *merge, uint32_t *present) {
  const LocalRows *rows = merge->rows;
  const int32_t *ends = rows->start + merge->first_row + 1;
  int least = INT32_MAX;
  for (int k = 0; k < merge->count; k++)
    if (merge->at[k] < ends[k]) least = (int)min64(least, rows->column_of[merge->at[k]]);
  if (least == INT32_MAX) return -1;
  int first = (int)min64(least - least % merge->size, rows->columns - merge->size);
  for (int k = 0; k < merge->count; k++)
    for (; merge->at[k] < ends[k] && rows->column_of[merge->at[k]] < first + merge->size; merge->at[k]++)
      if (present) present[rows->column_of[merge->at[k]] - first] |= 1U << (merge->first_row + k) % SLICE_ROWS;
  return first;
}

int blocks_measure_slice(const LocalRows *rows, int block_size, int first_row) {
  int64_t most = 0;
  for (int row = first_row; row < min64(first_row + SLICE_ROWS, rows->rows);) {
    Merge merge = begin_merge(rows, block_size, row);
    int blocks = 0;
    while (next_block(&merge, NULL) >= 0) blocks++;
    most = max64(most, blocks);
    row += merge.count;
  }
  return (int)min64(most * block_size, INT32_MAX);
}

void blocks_fill_slice(const LocalRows *rows, int block_size, int first_row, int width, int32_t *indices) {
  int64_t blocks = width / block_size, block_rows = block_rows_in_slice(block_size);
  uint32_t *present = (uint32_t *)indices + blocks * block_rows;
  memset(indices, -1, blocks * block_rows * sizeof *indices);
  for (int row = first_row, block_row = 0; row < min64(first_row + SLICE_ROWS, rows->rows); block_row++) {
    Merge merge = begin_merge(rows, block_size, row);
    for (int64_t block = 0; block < blocks; block++)
      indices[block * block_rows + block_row] = next_block(&merge, present + block * block_size);
    row += merge.count;
  }
}
