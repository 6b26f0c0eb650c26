// How a block's pattern is stored, in 32-bit words: a Pattern, then slices, compressed rows or both. A row's entries
// have ascending columns, first in its slice and then in its compressed row.
//
// 32 rows make a slice, whose values are `width` groups of 32, one entry from each row. A missing entry's value is 0.
// After a Slice for each come their indices, which are one of:
// - banded: a Band for each group, since its 32 entries lie on one diagonal. Slices may share these;
// - listed: here each 8 rows have groups of their own, so that a long row pads only seven others. There are four
//   Quarters, and then a column for each value. Padding has only the sign bit, so that masking it gives column 0;
// - jagged: a Band for each group, and then column - row for each entry, in 16 bits if all are near the diagonal. Here
//   missing entries take no room at all;
// - blocked: for each `block_size` groups, the first column of each block row that meets the slice, or -1; and then a
//   word for each group, with a bit for each row that has that entry.
//
// In a folded pattern, a banded slice's Bands are followed by a Fold for each, which says where to read its values.
//
// Compressed rows are CSR. Where 32 of them are heavy, their entries are cut into pieces, which a kernel before the
// product sums side by side, leaving 32 partial sums for each. After slices, any entries are heavy.
#pragma once

#include "runtime/graph/block.h"

enum { SLICE_ROWS = 32, QUARTER_ROWS = 8, MAX_BLOCK_SIZE = 8, PIECE_ENTRIES = 512 };

typedef struct {
  int rows;
  int block_size; // of the slices; 0 if there are none
  // The rest is about compressed rows. A place is in words from the Pattern's start, and 0 if there is no such array.
  int entries, first_value;
  int starts_place, columns_place;
  int positions_place;    // where each entry's value is, if they are not in order from `first_value`
  int first_pieces_place; // for each 32 rows
  int piece_rows_place;   // for each piece, the first of its 32 rows
  int first_piece, piece_count;
  int heavy_above; // entries in 32 rows
  int is_folded;
  int padding[3];
} Pattern;

enum { LISTED, BANDED, JAGGED, JAGGED_NEAR };

typedef struct {
  int first_group, width;
  int first_index; // in pairs of words, from the Pattern's start
  int form;        // LISTED also if it is blocked
} Slice;

typedef struct {
  int offset;       // column - row; in a jagged slice, the entries in the groups before
  unsigned present; // a bit for each row
} Band;

// A band again, and where a lane's value is, less the lane, from the slice's first. A band below the diagonal may name
// the mirror images above it, which a product has just read. Those lie in two slices, and the lanes are split so.
typedef struct {
  int offset;
  unsigned present;
  int low_lanes, high_lanes;
} Fold;

typedef struct {
  int first, width; // its first value, from the slice's
} Quarter;

enum { QUARTER_WORDS = 8 }; // of all four

// GPU kernels read each of these structs with one vector load.
static_assert(sizeof(Slice) == 4 * sizeof(int), "a Slice is loaded as an int4");
static_assert(sizeof(Band) == 2 * sizeof(int), "a Band is loaded as an int2");
static_assert(sizeof(Fold) == 4 * sizeof(int), "a Fold is loaded as an int4");
static_assert(sizeof(Pattern) % sizeof(Slice) == 0, "the slices that follow a Pattern must be aligned as int4");
static_assert(SLICE_ROWS == 8 * sizeof(unsigned), "Band.present has one bit for each row of a slice");
static_assert(QUARTER_WORDS * sizeof(int) == SLICE_ROWS / QUARTER_ROWS * sizeof(Quarter),
              "QUARTER_WORDS is the size of one slice's Quarter array");

// A product's operands. Those that it does not need are x, the own pattern and the values again.
enum { PRODUCT_X, PRODUCT_VALUES, OWN_PATTERN, PRODUCT_GHOSTS, GHOST_PATTERN, PARTIAL_SUMS, PRODUCT_INPUTS };

// What a kernel can be specialised for. From 1 to MAX_BLOCK_SIZE, it is the block size of a pattern of slices alone.
enum { NO_PATTERN = 0, COMPRESSED = MAX_BLOCK_SIZE + 1, HYBRID, FOLDED, PATTERN_KINDS };

PORTABLE const int *pattern_words(const Pattern *pattern, long long place) {
  return (const int *)pattern + place;
}

PORTABLE const Slice *pattern_slices(const Pattern *pattern) {
  return (const Slice *)(pattern + 1);
}

PORTABLE int count_bits(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

// The quarter of a listed slice that has `row`, with `first` moved to that row's first value.
PORTABLE Quarter quarter_at(const int *indices, int row) {
  Quarter quarter = ((const Quarter *)indices)[(unsigned)row % SLICE_ROWS / QUARTER_ROWS];
  quarter.first += (int)((unsigned)row % QUARTER_ROWS);
  return quarter;
}

// Where a lane's entry of a group is among those of a jagged slice.
PORTABLE int jagged_place(Band band, int lane) {
  return band.offset + count_bits(band.present & ((1U << lane) - 1));
}

PORTABLE int jagged_offset(Slice slice, const int *indices, int place) {
  const int *offsets = indices + 2LL * slice.width;
  return slice.form == JAGGED ? offsets[place] : ((const short *)offsets)[place];
}

// So that the GPU can load a Fold at once.
PORTABLE int words_before_folds(int width) {
  return (width + 1) / 2 * 4;
}

PORTABLE int folded_list_words(int width) {
  return words_before_folds(width) + 4 * width;
}

PORTABLE const Fold *folds_of(const Pattern *pattern, Slice slice) {
  return (const Fold *)pattern_words(pattern, 2LL * slice.first_index + words_before_folds(slice.width));
}

// The list that names a slice's own values follows the one that names their mirror images.
PORTABLE Slice with_own_values(Slice mirrored) {
  mirrored.first_index += folded_list_words(mirrored.width) / 2;
  return mirrored;
}

// How many of a band's lanes are the high ones.
PORTABLE int fold_shift(int offset) {
  return (int)((unsigned)offset % SLICE_ROWS);
}

PORTABLE int fold_place(Fold fold, int lane) {
  return lane + fold_shift(fold.offset) < SLICE_ROWS ? fold.low_lanes : fold.high_lanes;
}

// The most block rows that meet one slice.
PORTABLE int block_rows_in_slice(int block_size) {
  return (SLICE_ROWS + 2 * block_size - 2) / block_size;
}

PORTABLE int pieces_for(const Pattern *pattern, int entries) {
  return entries > pattern->heavy_above ? (entries - 1) / PIECE_ENTRIES + 1 : 0;
}

// The row after the slice that starts at `first`.
PORTABLE int slice_end(const Pattern *pattern, int first) {
  return first + SLICE_ROWS < pattern->rows ? first + SLICE_ROWS : pattern->rows;
}

// Of the 32 compressed rows that `row` is among.
PORTABLE int pieces_around(const Pattern *pattern, int row) {
  if (pattern->piece_count == 0) return 0;
  const int *starts = pattern_words(pattern, pattern->starts_place);
  int first = row / SLICE_ROWS * SLICE_ROWS;
  return pieces_for(pattern, starts[slice_end(pattern, first)] - starts[first]);
}

// Where the first of that row's partial sums is; the others follow SLICE_ROWS apart.
PORTABLE long long first_partial_sum(const Pattern *pattern, int row) {
  return (long long)pattern_words(pattern, pattern->first_pieces_place)[row / SLICE_ROWS] * SLICE_ROWS +
         row % SLICE_ROWS;
}

typedef struct {
  const Pattern *pattern;
  bool is_ghost;
  int first_row, first_entry, end_entry;
} Piece;

// The pieces of the two blocks are numbered together.
PORTABLE Piece find_piece(const Pattern *own, const Pattern *ghost, int number) {
  Piece piece = {number < own->piece_count ? own : ghost, number >= own->piece_count, 0, 0, 0};
  const Pattern *pattern = piece.pattern;
  const int *starts = pattern_words(pattern, pattern->starts_place);
  piece.first_row = pattern_words(pattern, pattern->piece_rows_place)[number - pattern->first_piece];
  int before = number - (int)(first_partial_sum(pattern, piece.first_row) / SLICE_ROWS);
  int end = starts[slice_end(pattern, piece.first_row)];
  piece.first_entry = starts[piece.first_row] + before * PIECE_ENTRIES;
  piece.end_entry = end - piece.first_entry > PIECE_ENTRIES ? piece.first_entry + PIECE_ENTRIES : end;
  return piece;
}

// Whether the 32 rows from `first` have any entry.
PORTABLE bool slice_has_entries(const Pattern *pattern, int first) {
  if (pattern->block_size > 0 && pattern_slices(pattern)[first / SLICE_ROWS].width > 0) return true;
  const int *starts = pattern_words(pattern, pattern->starts_place);
  return pattern->starts_place > 0 && starts[first] != starts[slice_end(pattern, first)];
}

// NULL if the product has no ghost block.
PORTABLE const Pattern *ghost_pattern(const Block *inputs) {
  return inputs[GHOST_PATTERN].data == inputs[OWN_PATTERN].data ? 0 : (const Pattern *)inputs[GHOST_PATTERN].data;
}
