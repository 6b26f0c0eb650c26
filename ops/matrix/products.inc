// The CPU's row products for one type.

static inline Number TYPED(sum_entries)(const Share *share, int begin, int end) {
  const Pattern *pattern = share->pattern;
  const int32_t *columns = pattern_words(pattern, pattern->columns_place);
  const Number *x = share->x, *values = share->values;
  Number sum = 0;
  if (pattern->positions_place > 0) {
    const int32_t *positions = pattern_words(pattern, pattern->positions_place);
    for (int at = begin; at < end; at++) sum += TYPED(times)(values[positions[at]], x[columns[at]]);
  } else {
    values += pattern->first_value;
    // A row that spans more of x than a cache holds is likely to be followed by others that do.
    bool is_scattered = end > begin && (size_t)(columns[end - 1] - columns[begin]) * sizeof *x > CACHED_BYTES &&
                        end <= pattern->entries - ENTRIES_AHEAD;
    if (is_scattered) {
      for (int at = begin; at < end; at++) {
        __builtin_prefetch(x + columns[at + ENTRIES_AHEAD]);
        sum += TYPED(times)(values[at], x[columns[at]]);
      }
    } else {
      for (int at = begin; at < end; at++) sum += TYPED(times)(values[at], x[columns[at]]);
    }
  }
  return sum;
}

static void TYPED(piece)(const Share *share, Piece piece, void *out) {
  const int32_t *starts = pattern_words(share->pattern, share->pattern->starts_place);
  for (int row = piece.first_row; row < slice_end(share->pattern, piece.first_row); row++)
    ((Number *)out)[row - piece.first_row] = TYPED(sum_entries)(share, (int)max64(starts[row], piece.first_entry),
                                                                (int)min64(starts[row + 1], piece.end_entry));
}

static void TYPED(compressed)(const Share *share, int first, int count, bool adds, void *out) {
  const Pattern *pattern = share->pattern;
  const int32_t *starts = pattern_words(pattern, pattern->starts_place);
  Number *y = out;
  if (!adds) memset(y, 0, count * sizeof *y);
  for (int slice = first; slice < first + count; slice += SLICE_ROWS, y += SLICE_ROWS) {
    int lanes = slice_end(pattern, slice) - slice, pieces = pieces_around(pattern, slice);
    if (starts[slice] == starts[slice + lanes]) continue;
    for (int lane = 0; lane < lanes && pieces == 0; lane++)
      y[lane] += TYPED(sum_entries)(share, starts[slice + lane], starts[slice + lane + 1]);
    for (int64_t piece = 0; piece < pieces; piece++) {
      const Number *sums = (const Number *)share->partial_sums + first_partial_sum(pattern, slice) + piece * SLICE_ROWS;
      for (int lane = 0; lane < lanes; lane++) y[lane] += sums[lane];
    }
  }
}

// The next six add a whole slice, with any padding. Lanes are unrolled, since a loop becomes a slow gather.
static inline void TYPED(add_bands)(const Number *x, int width, const Band *bands, const Number *values,
                                    Number *restrict sums) {
  // The last band is the first to reach a part of x.
  if (width > 0) prefetch(x + bands[width - 1].offset, ROWS_AHEAD * sizeof *x, SLICE_ROWS * sizeof *x);
  for (int group = 0; group < width; group++, values += SLICE_ROWS) {
    const Number *entries = x + bands[group].offset;
    prefetch(values, AHEAD * sizeof *values, SLICE_ROWS * sizeof *values);
    __asm__("" : "+r"(entries)); // or floats are vectorised across the groups, which takes five times as long
#pragma GCC unroll 32
    for (int lane = 0; lane < SLICE_ROWS; lane++) sums[lane] += TYPED(times)(values[lane], entries[lane]);
  }
}

// Where some of the padding lies past an end of x.
static inline void TYPED(add_cut_bands)(const Share *share, int first_row, int width, const Band *bands,
                                        const Number *values, Number *restrict sums) {
  const Number *x = share->x;
  for (int group = 0; group < width; group++, values += SLICE_ROWS) {
    int64_t first = (int64_t)first_row + bands[group].offset, end = min64(SLICE_ROWS, share->x_rows - first);
#pragma omp simd
    for (int64_t lane = max64(0, -first); lane < end; lane++) sums[lane] += TYPED(times)(values[lane], x[first + lane]);
  }
}

static inline void TYPED(add_folds)(const Number *x, int width, const Fold *folds, const Number *values,
                                    Number *restrict sums) {
  for (int group = 0; group < width; group++) {
    const Number *entries = x + folds[group].offset;
    const Number *low = values + folds[group].low_lanes, *high = values + folds[group].high_lanes;
    int low_count = SLICE_ROWS - fold_shift(folds[group].offset);
    // The gaps between the groups that are read defeat the hardware's prefetching.
    prefetch(high, (size_t)width * 2 * sizeof *low * SLICE_ROWS, SLICE_ROWS * sizeof *low);
#pragma omp simd
    for (int lane = 0; lane < SLICE_ROWS; lane++) {
      Number if_low = low[lane], if_high = high[lane];
      sums[lane] += TYPED(times)(lane < low_count ? if_low : if_high, entries[lane]);
    }
  }
}

static inline void TYPED(add_listed)(const Number *x, const int32_t *indices, const Number *values,
                                     Number *restrict sums) {
  for (int first_lane = 0; first_lane < SLICE_ROWS; first_lane += QUARTER_ROWS) {
    Quarter quarter = quarter_at(indices, first_lane);
    const int32_t *columns = indices + QUARTER_WORDS + quarter.first;
    const Number *factors = values + quarter.first;
    Number own[QUARTER_ROWS] = {0};
    for (int group = 0; group < quarter.width; group++, columns += QUARTER_ROWS, factors += QUARTER_ROWS) {
      prefetch(factors, AHEAD * sizeof *factors, sizeof own);
      prefetch(columns, AHEAD * sizeof *columns, QUARTER_ROWS * sizeof *columns);
#pragma GCC unroll 8
      for (int lane = 0; lane < QUARTER_ROWS; lane++)
        own[lane] += TYPED(times)(factors[lane], x[columns[lane] & INT32_MAX]);
    }
    memcpy(sums + first_lane, own, sizeof own);
  }
}

static inline void TYPED(add_jagged)(const Number *x, Slice slice, const int32_t *indices, const Number *values,
                                     Number *restrict sums) {
  for (int group = 0, place = 0; group < slice.width; group++) {
    for (unsigned lanes = ((const Band *)indices)[group].present; lanes; lanes &= lanes - 1, place++) {
      int lane = __builtin_ctz(lanes);
      sums[lane] += TYPED(times)(values[place], x[lane + jagged_offset(slice, indices, place)]);
    }
  }
}

// A block's column is read as one vector of `lanes`, whose other entries are its neighbours' and are dropped.
static inline __attribute__((always_inline)) void TYPED(add_blocks)(int size, int lanes, const Number *x, int width,
                                                                    const int32_t *columns, int first_row,
                                                                    const Number *values, Number *restrict sums) {
  int shift = first_row % size, block_rows = block_rows_in_slice(size);
  alignas(64) Number of_block_row[SLICE_ROWS / 2 + 1][MAX_BLOCK_SIZE];
  memset(of_block_row, 0, block_rows * sizeof *of_block_row);
  for (int group = 0; group < width; group += size, columns += block_rows, values += (int64_t)size * SLICE_ROWS) {
    prefetch(values, AHEAD * sizeof *values, size * sizeof *values * SLICE_ROWS);
#pragma GCC unroll 17
    for (int64_t k = 0; k < block_rows; k++) {
      if (columns[k] < 0) continue;
      const Number *factors = values + k * size - shift, *entries = x + columns[k];
#pragma omp simd
      for (int lane = 0; lane < lanes; lane++) {
        Number sum = of_block_row[k][lane];
#pragma GCC unroll 8
        for (int j = 0; j < size; j++) sum += TYPED(times)(factors[j * SLICE_ROWS + lane], entries[j]);
        of_block_row[k][lane] = sum;
      }
    }
  }
  for (int lane = 0; lane < SLICE_ROWS; lane++) sums[lane] = of_block_row[(lane + shift) / size][(lane + shift) % size];
}

// With the size as a constant.
VECTORISED static void TYPED(add_blocks_of)(int size, const Number *x, int width, const int32_t *columns, int first_row,
                                            const Number *values, Number *restrict sums) {
  if (size == 2) TYPED(add_blocks)(2, 2, x, width, columns, first_row, values, sums);
  if (size == 3) TYPED(add_blocks)(3, 4, x, width, columns, first_row, values, sums);
  if (size == 4) TYPED(add_blocks)(4, 4, x, width, columns, first_row, values, sums);
  if (size == 5) TYPED(add_blocks)(5, 8, x, width, columns, first_row, values, sums);
  if (size == 6) TYPED(add_blocks)(6, 8, x, width, columns, first_row, values, sums);
  if (size == 7) TYPED(add_blocks)(7, 8, x, width, columns, first_row, values, sums);
  if (size == 8) TYPED(add_blocks)(8, 8, x, width, columns, first_row, values, sums);
}

static inline bool TYPED(has_nan)(const Number *sums, int count) {
  const Real *parts = (const Real *)sums;
  int nans = 0;
#pragma omp simd reduction(+ : nans)
  for (int k = 0; k < PARTS * count; k++) nans += parts[k] != parts[k]; // NOLINT(misc-redundant-expression): NaN
  return nans > 0;
}

// False if it is folded and would reach past an end of x, or gives a NaN, as 0 * Inf in the padding would.
static inline __attribute__((always_inline)) bool TYPED(sum_slice_quickly)(const Share *share, Slice slice,
                                                                           int first_row, Number *restrict sums) {
  const int32_t *indices = pattern_words(share->pattern, 2LL * slice.first_index);
  const Number *values = (const Number *)share->values + (int64_t)slice.first_group * SLICE_ROWS;
#pragma omp simd
  for (int lane = 0; lane < SLICE_ROWS; lane++) sums[lane] = 0;
  if (slice.form == BANDED && !stays_in_x(share, slice, first_row)) {
    if (share->pattern->is_folded) return false;
    TYPED(add_cut_bands)(share, first_row, slice.width, (const Band *)indices, values, sums);
  } else if (slice.form == BANDED) {
    const Number *x = (const Number *)share->x + first_row;
    if (share->pattern->is_folded)
      TYPED(add_folds)(x, slice.width, folds_of(share->pattern, slice), values, sums);
    else
      TYPED(add_bands)(x, slice.width, (const Band *)indices, values, sums);
  } else if (slice.form >= JAGGED) {
    TYPED(add_jagged)((const Number *)share->x + first_row, slice, indices, values, sums);
  } else if (share->pattern->block_size == 1) {
    TYPED(add_listed)(share->x, indices, values, sums);
  } else {
    TYPED(add_blocks_of)(share->pattern->block_size, share->x, slice.width, indices, first_row, values, sums);
  }
  return !TYPED(has_nan)(sums, SLICE_ROWS);
}

// Touches only the entries that are there.
static void TYPED(sum_slice_exactly)(const Share *share, int first_row, Number *sums) {
  const Number *x = share->x, *values = share->values;
  for (int row = first_row; row < slice_end(share->pattern, first_row); row++) {
    Cursor cursor = cursor_begin(share->pattern, row);
    cursor.at = cursor.end;
    Number sum = 0;
    while (cursor_next(&cursor)) sum += TYPED(times)(values[cursor.position], x[cursor.column]);
    sums[row - first_row] = sum;
  }
}

VECTORISED static void TYPED(sliced)(const Share *share, int first, int count, bool adds, void *out) {
  for (int done = 0; done < count; done += SLICE_ROWS) {
    Slice slice = pattern_slices(share->pattern)[(first + done) / SLICE_ROWS];
    if (adds && slice.width == 0) continue;
    alignas(64) Number sums[SLICE_ROWS];
    if (!TYPED(sum_slice_quickly)(share, slice, first + done, sums))
      TYPED(sum_slice_exactly)(share, first + done, sums);
    Number *y = (Number *)out + done;
    if (count - done < SLICE_ROWS) {
      for (int lane = 0; lane < count - done; lane++) y[lane] = adds ? y[lane] + sums[lane] : sums[lane];
      return;
    }
#pragma omp simd
    for (int lane = 0; lane < SLICE_ROWS; lane++) y[lane] = adds ? y[lane] + sums[lane] : sums[lane];
  }
}

// A whole banded slice, for TILE / PARTS columns. So many streams are beyond the hardware's prefetching, so each
// cluster of bands is fetched ahead. False near an end of x, or after a NaN.
VECTORISED static bool TYPED(banded_tile)(const Share *share, int64_t x_stride, int first_row, Block y) {
  enum { COLUMNS = TILE / PARTS, CLUSTER = 256 };
  Slice slice = pattern_slices(share->pattern)[first_row / SLICE_ROWS];
  if (slice.form != BANDED || first_row + SLICE_ROWS > y.rows || !stays_in_x(share, slice, first_row)) return false;
  const Band *bands = bands_of(share->pattern, slice);
  const Number *values = (const Number *)share->values + (int64_t)slice.first_group * SLICE_ROWS;
  alignas(64) Number sums[COLUMNS][SLICE_ROWS] = {0};
  for (int group = 0; group < slice.width; group++, values += SLICE_ROWS) {
    const Number *entries = (const Number *)share->x + first_row + bands[group].offset;
    bool ends_cluster = group + 1 == slice.width || bands[group + 1].offset > (int64_t)bands[group].offset + CLUSTER;
    for (int j = 0; j < COLUMNS && ends_cluster; j++)
      prefetch(entries + j * x_stride, ROWS_AHEAD * sizeof *values, sizeof sums[j]);
    prefetch(values, slice.width * sizeof *sums, sizeof *sums);
#pragma GCC unroll 4
    for (int j = 0; j < COLUMNS; j++)
#pragma GCC unroll 32
      for (int lane = 0; lane < SLICE_ROWS; lane++)
        sums[j][lane] += TYPED(times)(values[lane], entries[j * x_stride + lane]);
  }
  bool has_nan = false;
#pragma GCC unroll 4
  for (int j = 0; j < COLUMNS; j++) {
    Number *out = (Number *)y.data + j * y.stride + first_row;
    prefetch(out, ROWS_AHEAD * sizeof *out, sizeof sums[j]);
#pragma GCC unroll 32
    for (int lane = 0; lane < SLICE_ROWS; lane++) out[lane] = sums[j][lane];
    has_nan |= TYPED(has_nan)(out, SLICE_ROWS);
  }
  return !has_nan;
}

// For a whole banded slice of real numbers, whose rows have no other entries. False as for a tile.
static inline bool TYPED(banded_residual)(const Block *inputs, int column, int first_row, Number *out) {
  Share share = share_of(inputs, false, column);
  if (PARTS > 1 || share.pattern->block_size != 1 || share.pattern->starts_place > 0) return false;
  const Pattern *ghost = ghost_pattern(inputs);
  Slice slice = pattern_slices(share.pattern)[first_row / SLICE_ROWS];
  if (slice.form != BANDED || !stays_in_x(&share, slice, first_row) || (ghost && slice_has_entries(ghost, first_row)))
    return false;
  const Band *bands = bands_of(share.pattern, slice);
  const Real *values = (const Real *)share.values + (int64_t)slice.first_group * SLICE_ROWS;
  const Real *b = (const Real *)entry_of(inputs[PARTIAL_SUMS], first_row, column);
  double sums[SLICE_ROWS], errors[SLICE_ROWS] = {0};
  for (int lane = 0; lane < SLICE_ROWS; lane++) sums[lane] = b[lane];
  for (int group = 0; group < slice.width; group++, values += SLICE_ROWS) {
    const Real *entries = (const Real *)share.x + first_row + bands[group].offset;
#pragma omp simd
    for (int lane = 0; lane < SLICE_ROWS; lane++)
      wide_add_product(-values[lane], entries[lane], &sums[lane], &errors[lane]);
  }
  for (int lane = 0; lane < SLICE_ROWS; lane++) out[lane] = (Real)(sums[lane] + errors[lane]);
  return !TYPED(has_nan)(out, SLICE_ROWS);
}

// Flattened, so that the type is a constant in the code that all types share.
VECTORISED __attribute__((flatten)) static void TYPED(residual)(const Block *inputs, int column, int first, int count,
                                                                void *out) {
  for (int done = 0; done < count; done += SLICE_ROWS) {
    int end = (int)min64(done + SLICE_ROWS, count);
    if (end - done == SLICE_ROWS && TYPED(banded_residual)(inputs, column, first + done, (Number *)out + done))
      continue;
    for (int i = done; i < end; i++) value_store(residual_row(TYPE, inputs, first + i, column), out, i, TYPE);
  }
}

static const Kernels TYPED(kernels) = {TYPED(sliced), TYPED(compressed), TYPED(banded_tile), TYPED(piece),
                                       TYPED(residual)};
