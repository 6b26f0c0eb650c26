// Chooses a block's storage, and lays out its pattern.
#include "ops/sparse/pattern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"

// A thread takes a row of a slice alone, so longer rows are left to CSR.
enum { LONGEST_SLICED_ROW = 512 };

void local_rows_free(const LocalRows *rows) {
  free(rows->start);
  free(rows->column_of);
  free(rows->position_of);
}

static int longest_row(const LocalRows *rows) {
  int64_t longest = 0;
  for (int row = 0; row < rows->rows; row++) longest = max64(longest, row_length(rows, row));
  return (int)longest;
}

static int64_t mean_length(const LocalRows *rows) {
  return divide_up(rows->start[rows->rows], max64(rows->rows, 1));
}

// A row that is longer than this would keep its slice's neighbours waiting.
static int hybrid_width(const LocalRows *rows) {
  return (int)min64(max64(4 * mean_length(rows), SLICE_ROWS), LONGEST_SLICED_ROW);
}

static int block_size_for(const LocalRows *rows, Wish wish) {
  int size = MAX_BLOCK_SIZE;
  while (wish.block_size % size != 0) size--;
  if (size == 1) size = find_block_size(rows);
  return size <= rows->columns ? size : 1;
}

[[nodiscard]] static kry_status measure(const LocalRows *rows, Wish wish, kry_storage storage, Slicing *slicing) {
  *slicing = (Slicing){rows,
                       storage,
                       storage == KRY_STORAGE_BSR ? block_size_for(rows, wish) : 1,
                       wish.entry_size,
                       .is_for_gpu = wish.is_for_gpu,
                       .may_be_jagged = wish.is_for_gpu || storage == KRY_STORAGE_HYB};
  if (storage == KRY_STORAGE_BSR && slicing->block_size == 1) slicing->storage = KRY_STORAGE_SELL;
  if (storage == KRY_STORAGE_ELL) slicing->width = longest_row(rows);
  if (storage == KRY_STORAGE_HYB) slicing->width = hybrid_width(rows);
  if (storage != KRY_STORAGE_CSR) return slices_measure(slicing);
  slicing->words = sizeof(Pattern) / sizeof(int32_t);
  return KRY_OK;
}

static double bytes_of(const Slicing *slicing) {
  return (double)slicing->groups * SLICE_ROWS * slicing->entry_size + (double)slicing->words * sizeof(int32_t);
}

static bool is_mostly_far(const Slicing *slicing) {
  return 2 * slicing->far_slices > divide_up(slicing->rows->rows, SLICE_ROWS);
}

// Slices run faster than CSR for the bytes that they take, unless a GPU's time goes into cache misses in x.
static double most_bytes(const Slicing *slicing, int longest) {
  const LocalRows *rows = slicing->rows;
  double entry_bytes = slicing->entry_size + 4.0, swelling = slicing->is_for_gpu && is_mostly_far(slicing) ? 1.2 : 1.5;
  double last_slice = SLICE_ROWS * entry_bytes * longest + sizeof(Pattern) + sizeof(Slice); // it may be nearly empty
  return swelling * (rows->start[rows->rows] * entry_bytes + 4.0 * rows->rows) + last_slice;
}

// With a thread for each row, most of a GPU would idle while the rest went through them entry by entry.
static bool has_few_long_rows(const LocalRows *rows) {
  enum { MOST_ROWS = 16384, LEAST_MEAN = 40 };
  return rows->rows <= MOST_ROWS && mean_length(rows) >= LEAST_MEAN;
}

// Unless some rows are very long, whichever has a product read the fewest bytes.
[[nodiscard]] static kry_status choose(const LocalRows *rows, Wish wish, Slicing *best) {
  int longest = longest_row(rows), width = hybrid_width(rows);
  if (wish.is_for_gpu && has_few_long_rows(rows)) return measure(rows, wish, KRY_STORAGE_CSR, best);
  if (wish.is_for_gpu && longest > 2 * width && width < LONGEST_SLICED_ROW)
    return measure(rows, wish, KRY_STORAGE_HYB, best);
  KRY_TRY(measure(rows, wish, KRY_STORAGE_CSR, best));
  if (longest > LONGEST_SLICED_ROW) return KRY_OK;
  double least = INFINITY;
  wish.block_size = block_size_for(rows, wish);
  const kry_storage candidates[] = {KRY_STORAGE_SELL, KRY_STORAGE_BSR};
  for (int k = 0; k < (wish.block_size > 1 ? 2 : 1); k++) {
    Slicing trial;
    KRY_TRY(measure(rows, wish, candidates[k], &trial));
    bool is_better =
        bytes_of(&trial) < fmin(least, most_bytes(&trial, longest)) && trial.groups * SLICE_ROWS <= MAX_LOCAL_ROWS;
    slices_free(is_better ? best : &trial);
    if (!is_better) continue;
    least = bytes_of(&trial);
    *best = trial;
  }
  return KRY_OK;
}

// What the slices leave of a row.
static int compressed_length(const Slicing *slicing, int row) {
  return (int)max64(row_length(slicing->rows, row) - slicing->width, 0);
}

static int take_words(int64_t count, int64_t *words) {
  *words += count;
  return (int)(*words - count);
}

// Pieces cost a kernel, so they are for slices that would keep the others waiting.
static int heavy_above(const Slicing *slicing) {
  enum { LEAST = 2048, MOST = 8192 };
  const LocalRows *rows = slicing->rows;
  if (slicing->storage == KRY_STORAGE_HYB || (slicing->is_for_gpu && has_few_long_rows(rows))) return 0;
  return (int)min64(max64(3 * mean_length(rows) * SLICE_ROWS, LEAST), MOST);
}

static void place_compressed(const Slicing *slicing, Pattern *pattern, int64_t *words) {
  pattern->heavy_above = heavy_above(slicing);
  for (int first = 0; first < pattern->rows; first += SLICE_ROWS) {
    int entries = 0;
    for (int row = first; row < slice_end(pattern, first); row++) entries += compressed_length(slicing, row);
    pattern->entries += entries;
    pattern->piece_count += pieces_for(pattern, entries);
  }
  pattern->starts_place = take_words(pattern->rows + 1, words);
  pattern->columns_place = take_words(pattern->entries, words);
  if (slicing->rows->position_of) pattern->positions_place = take_words(pattern->entries, words);
  if (pattern->piece_count == 0) return;
  pattern->first_pieces_place = take_words(divide_up(pattern->rows, SLICE_ROWS), words);
  pattern->piece_rows_place = take_words(pattern->piece_count, words);
}

static void fill_compressed(const Slicing *slicing, Pattern *pattern) {
  const LocalRows *rows = slicing->rows;
  int32_t *words = (int32_t *)pattern, *starts = words + pattern->starts_place;
  for (int row = 0; row < rows->rows; row++) {
    int length = compressed_length(slicing, row);
    memcpy(words + pattern->columns_place + starts[row], rows->column_of + rows->start[row + 1] - length,
           length * sizeof *words);
    starts[row + 1] = starts[row] + length;
  }
  if (rows->position_of) memcpy(words + pattern->positions_place, rows->position_of, pattern->entries * sizeof *words);
  for (int first = 0, piece = 0; first < rows->rows && pattern->piece_count > 0; first += SLICE_ROWS) {
    words[pattern->first_pieces_place + first / SLICE_ROWS] = pattern->first_piece + piece;
    for (int k = pieces_around(pattern, first); k > 0; k--) words[pattern->piece_rows_place + piece++] = first;
  }
}

[[nodiscard]] static kry_status lay_out(Slicing *slicing, Room *room, SparseBlock *block) {
  bool is_sliced = slicing->storage != KRY_STORAGE_CSR;
  bool is_compressed = !is_sliced || slicing->storage == KRY_STORAGE_HYB;
  int64_t first_group = divide_up(room->values, SLICE_ROWS), words = slicing->words;
  int64_t values = (first_group + slicing->groups) * SLICE_ROWS;
  Pattern header = {.rows = slicing->rows->rows, .first_value = (int)values, .first_piece = room->pieces};
  if (is_compressed) place_compressed(slicing, &header, &words);
  if (!slicing->rows->position_of) values += header.entries;
  if (max64(values, words) > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "as %s, a rank would store %lld entries or indices, and the limit is %d",
                     kry_storage_name(slicing->storage), (long long)max64(values, words), MAX_LOCAL_ROWS);

  KRY_TRY(buffer_create_indices(words, &block->pattern));
  block->pattern->matrix_entries = slicing->rows->start[slicing->rows->rows];
  Pattern *pattern = block->pattern->host;
  *pattern = header;
  if (is_sliced) slices_fill(slicing, (int)first_group, pattern);
  if (is_compressed) fill_compressed(slicing, pattern);
  block->storage = slicing->storage;
  block->kind = !is_compressed ? slicing->block_size : is_sliced ? HYBRID : COMPRESSED;
  block->is_uneven = is_compressed || is_mostly_far(slicing);
  *room = (Room){values, room->pieces + header.piece_count};
  return KRY_OK;
}

kry_status pattern_create(const LocalRows *rows, Wish wish, Room *room, SparseBlock *block) {
  Slicing slicing = {0};
  kry_status status =
      wish.storage == KRY_STORAGE_AUTO ? choose(rows, wish, &slicing) : measure(rows, wish, wish.storage, &slicing);
  if (status == KRY_OK) status = lay_out(&slicing, room, block);
  slices_free(&slicing);
  return status;
}
