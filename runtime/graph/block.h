// A block is an operand as a kernel sees it: an address and a shape, with its view applied.
#pragma once

#include "runtime/core/value.h"

typedef struct {
  void *data;
  long long rows, columns, stride;
  kry_type type;
} Block;

PORTABLE Block block_make(void *data, long long rows, long long columns, long long stride, kry_type type) {
  Block block = {data, rows, columns, stride, type};
  return block;
}

PORTABLE Value block_get(Block block, long long row, long long column) {
  return value_load(block.data, row + column * block.stride, block.type);
}

PORTABLE void block_set(Value value, Block block, long long row, long long column) {
  value_store(value, block.data, row + column * block.stride, block.type);
}

// A 1 x 1 block stands for any shape.
PORTABLE Value block_get_spread(Block block, long long row, long long column) {
  return block.rows == 1 && block.columns == 1 ? block_get(block, 0, 0) : block_get(block, row, column);
}

PORTABLE bool block_spreads_to(Block block, Block shape) {
  return (block.rows == 1 && block.columns == 1) || (block.rows == shape.rows && block.columns == shape.columns);
}

// A range that does not fit is moved inside, so that no kernel leaves its memory, and `fits` is cleared.
PORTABLE void fit_range(long long extent, long long *first, long long *count, bool *fits) {
  if (*first >= 0 && *count >= 0 && *count <= extent && *first <= extent - *count) return;
  *fits = false;
  *first = 0;
  if (*count < 0 || *count > extent) *count = 0;
}

PORTABLE Block block_cut(Block whole, long long first_row, long long rows, long long first_column, long long columns,
                         bool *fits) {
  fit_range(whole.rows, &first_row, &rows, fits);
  fit_range(whole.columns, &first_column, &columns, fits);
  char *data = (char *)whole.data + (first_row + first_column * whole.stride) * type_size(whole.type);
  return block_make(data, rows, columns, whole.stride, whole.type);
}

// `count` panels may be interleaved in one block, whose column j * count + number is then column j of that one.
PORTABLE Block block_among(Block all, long long count, long long number) {
  char *data = (char *)all.data + number * all.stride * type_size(all.type);
  return block_make(data, all.rows, all.columns / count, all.stride * count, all.type);
}

PORTABLE Block block_column(Block block, long long column) {
  char *data = (char *)block.data + column * block.stride * type_size(block.type);
  return block_make(data, block.rows, 1, block.stride, block.type);
}

// The columns of a panel, or of each of those that are interleaved. `entries` must have a row for each.
PORTABLE int panel_columns(Block panel, bool is_interleaved, Block entries, bool *fits) {
  long long count = is_interleaved ? entries.columns : 1;
  if (panel.columns % count == 0 && panel.columns / count <= entries.rows) return (int)(panel.columns / count);
  *fits = false;
  return 0;
}

// The threads that share the work on small matrices: a block of a GPU's, or one alone.
typedef struct {
  int member, size;
} Crew;

PORTABLE Crew crew_of_one(void) {
  Crew crew = {0, 1};
  return crew;
}

// Afterwards each member sees what the others have written.
PORTABLE void crew_meet(Crew crew) {
#ifdef __CUDA_ARCH__
  if (crew.size > 1) __syncthreads();
#else
  (void)crew;
#endif
}
