// Making the stored pattern of one block.
#pragma once

#include <kryloom/matrix.h>

#include "ops/sparse/format.h"
#include "runtime/cpu/team.h"
#include "runtime/data/buffer.h"

// CSR with local columns, which ascend in each row.
typedef struct {
  int rows, columns;
  int32_t *start, *column_of;
  int32_t *position_of; // if the values lie in another pattern's order
} LocalRows;

void local_rows_free(const LocalRows *rows);

static inline int row_length(const LocalRows *rows, int64_t row) {
  return rows->start[row + 1] - rows->start[row];
}

static inline int local_rows_parts(const LocalRows *rows) {
  return team_parts_for_entries(rows->rows, rows->start[rows->rows]);
}

typedef struct {
  kry_storage storage;
  int64_t block_size; // 1 to look for one
  int entry_size;
  bool is_for_gpu; // any storage runs on any device
} Wish;

typedef struct {
  Buffer *pattern; // NULL for none
  kry_storage storage;
  int kind;
  bool is_uneven; // its slices take very different times, for their lengths or their cache misses
} SparseBlock;

// What the blocks so far take.
typedef struct {
  int64_t values;
  int pieces;
} Room;

[[nodiscard]] kry_status pattern_create(const LocalRows *rows, Wish wish, Room *room, SparseBlock *block);

static inline const Pattern *pattern_of(const SparseBlock *block) {
  return block->pattern->host;
}

static inline const Band *bands_of(const Pattern *pattern, Slice banded) {
  return (const Band *)pattern_words(pattern, 2LL * banded.first_index);
}

// The transpose of a block, with the positions of its values. The columns of a ghost block, unless that is NULL, follow
// the own block's. The caller frees the result, also after a failure.
[[nodiscard]] kry_status blocks_transpose(const SparseBlock *own, int64_t own_columns, const SparseBlock *ghost,
                                          int64_t ghost_columns, LocalRows *transposed);

// A way to cut a block into slices, and what it would take.
typedef struct {
  const LocalRows *rows;
  kry_storage storage;
  int block_size, entry_size;
  bool is_for_gpu, may_be_jagged;
  int width; // of every slice for ELL, and the most for HYB
  Slice *slices;
  struct BandList *band_lists; // for each slice
  int64_t far_slices;          // whose columns are stored, and are not near the diagonal
  int64_t groups, words;       // the words start with the Pattern's
  Pattern *pattern;
} Slicing;

[[nodiscard]] kry_status slices_measure(Slicing *slicing);
void slices_free(Slicing *slicing);
void slices_fill(Slicing *slicing, int first_group, Pattern *pattern);

// The largest size of which the rows are made of whole aligned blocks, or 1.
int find_block_size(const LocalRows *rows);
// For the slice from `first_row`.
int blocks_measure_slice(const LocalRows *rows, int block_size, int first_row);
void blocks_fill_slice(const LocalRows *rows, int block_size, int first_row, int width, int32_t *indices);
