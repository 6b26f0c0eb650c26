// Cuts a block into slices.
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "ops/sparse/pattern.h"
#include "runtime/core/common.h"
#include "runtime/cpu/team.h"

enum { MAX_BANDS = 256 };

// A grid's slices have few different lists, so sharing them keeps them in the nearest cache.
typedef struct BandList {
  XXH128_hash_t hash;
  bool is_shared; // with an earlier slice
} BandList;

static bool repeats_former_row(const LocalRows *rows, int row) {
  const int32_t *columns = rows->column_of + rows->start[row];
  int length = row_length(rows, row), differences = 0;
  if (length != row_length(rows, row - 1)) return false;
  for (int k = 0; k < length; k++) differences |= columns[k] - columns[k - length] - 1;
  return differences == 0;
}

// Lists the diagonals that a slice touches, in order. Returns how many, or -1 if there are more than `most`.
static int find_bands(const LocalRows *rows, int first_row, int most, Band *bands) {
  int count = 0, lanes = (int)min64(SLICE_ROWS, rows->rows - first_row);
  for (int lane = 0, next = 1; lane < lanes; lane = next++) {
    int row = first_row + lane, band = 0;
    while (next < lanes && repeats_former_row(rows, first_row + next)) next++;
    unsigned alike = (unsigned)((1ULL << next) - (1ULL << lane));
    for (int at = rows->start[row]; at < rows->start[row + 1]; at++) {
      int offset = rows->column_of[at] - row;
      while (band < count && bands[band].offset < offset) band++;
      if (band == count || bands[band].offset != offset) {
        if (count == most) return -1;
        memmove(bands + band + 1, bands + band, (count++ - band) * sizeof(Band));
        bands[band] = (Band){offset, 0};
      }
      bands[band].present |= alike;
    }
  }
  return count;
}

// Of the rows from `first_row`, cut at `width`.
static int64_t entries_in_slice(const LocalRows *rows, int64_t first_row, int64_t width) {
  int64_t entries = 0;
  for (int64_t row = first_row; row < min64(first_row + SLICE_ROWS, rows->rows); row++)
    entries += min64(width, row_length(rows, row));
  return entries;
}

// Finds the quarters of a listed slice, and returns how many values they hold.
static int64_t find_quarters(const Slicing *slicing, int first_row, int64_t width, Quarter *quarters) {
  const LocalRows *rows = slicing->rows;
  int64_t stored = 0;
  for (int first = first_row; first < first_row + SLICE_ROWS; first += QUARTER_ROWS) {
    int64_t longest = slicing->storage == KRY_STORAGE_ELL ? width : 0;
    for (int row = first; row < min64(first + QUARTER_ROWS, rows->rows); row++)
      longest = max64(longest, min64(width, row_length(rows, row)));
    if (quarters) *quarters++ = (Quarter){(int)stored, (int)longest};
    stored += longest * QUARTER_ROWS;
  }
  return stored;
}

static bool is_near_diagonal(const LocalRows *rows, int first_row, int64_t width) {
  for (int row = first_row; row < min64(first_row + SLICE_ROWS, rows->rows); row++) {
    const int32_t *columns = rows->column_of + rows->start[row];
    int64_t length = min64(width, row_length(rows, row));
    if (length > 0 && (columns[0] - row < INT16_MIN || columns[length - 1] - row > INT16_MAX)) return false;
  }
  return true;
}

// It is jagged if that takes less room.
static Slice with_columns(const Slicing *slicing, int first_row, int64_t width) {
  if (!slicing->may_be_jagged) return (Slice){.width = (int)width};
  bool is_near = is_near_diagonal(slicing->rows, first_row, width);
  int64_t size = slicing->entry_size, entries = entries_in_slice(slicing->rows, first_row, width);
  int64_t jagged_bytes = entries * (size + (is_near ? 2 : 4)) + width * (int64_t)sizeof(Band) + SLICE_ROWS * size / 2;
  if (jagged_bytes >= find_quarters(slicing, first_row, width, NULL) * (size + 4)) return (Slice){.width = (int)width};
  return (Slice){.width = (int)width, .form = is_near ? JAGGED_NEAR : JAGGED};
}

static Slice measure_slice(const Slicing *slicing, int first_row) {
  const LocalRows *rows = slicing->rows;
  if (slicing->storage == KRY_STORAGE_ELL) return (Slice){.width = slicing->width};
  if (slicing->storage == KRY_STORAGE_BSR)
    return (Slice){.width = blocks_measure_slice(rows, slicing->block_size, first_row)};
  int64_t longest = 0;
  for (int64_t row = first_row; row < min64(first_row + SLICE_ROWS, rows->rows); row++)
    longest = max64(longest, row_length(rows, row));
  if (slicing->storage == KRY_STORAGE_HYB) return with_columns(slicing, first_row, min64(longest, slicing->width));

  // A slice is banded if the padding that this adds weighs less than the indices that it saves.
  Band bands[MAX_BANDS];
  int64_t most = longest + longest * (int64_t)sizeof(int32_t) / slicing->entry_size;
  int count = find_bands(rows, first_row, (int)min64(most, MAX_BANDS), bands);
  if (count < 0) return with_columns(slicing, first_row, longest);
  slicing->band_lists[first_row / SLICE_ROWS].hash = XXH3_128bits(bands, count * sizeof *bands);
  return (Slice){.width = count, .form = BANDED};
}

static void measure_part(void *argument, int part, int parts) {
  const Slicing *slicing = argument;
  int64_t end = part_start(slicing->rows->rows, part + 1, parts);
  for (int64_t first = part_start(slicing->rows->rows, part, parts); first < end; first += SLICE_ROWS)
    slicing->slices[first / SLICE_ROWS] = measure_slice(slicing, (int)first);
}

static int64_t index_words(const Slicing *slicing, Slice slice, int64_t stored) {
  int64_t width = slice.width, size = slicing->block_size;
  if (size > 1) return divide_up(width / size * block_rows_in_slice((int)size) + width, 2) * 2;
  if (slice.form >= JAGGED) return 2 * width + divide_up(stored, slice.form == JAGGED ? 2 : 4) * 2;
  return slice.form == BANDED ? 2 * width : QUARTER_WORDS + stored;
}

enum { REMEMBERED_LISTS = 1024 };

// `earlier` has, by hash, 1 + the number of a slice that holds its own list.
static bool share_bands(const Slicing *slicing, int64_t number, int64_t *earlier) {
  BandList *list = &slicing->band_lists[number];
  earlier += list->hash.low64 % REMEMBERED_LISTS;
  list->is_shared = *earlier > 0 && XXH128_isEqual(slicing->band_lists[*earlier - 1].hash, list->hash);
  if (list->is_shared)
    slicing->slices[number].first_index = slicing->slices[*earlier - 1].first_index;
  else
    *earlier = number + 1;
  return list->is_shared;
}

void slices_free(Slicing *slicing) {
  free(slicing->slices);
  free(slicing->band_lists);
  *slicing = (Slicing){0};
}

kry_status slices_measure(Slicing *slicing) {
  int64_t count = divide_up(slicing->rows->rows, SLICE_ROWS);
  slicing->slices = allocate(count, sizeof(Slice));
  slicing->band_lists = allocate(count, sizeof(BandList));
  if (!slicing->slices || !slicing->band_lists) {
    slices_free(slicing);
    return out_of_memory();
  }
  team_run(local_rows_parts(slicing->rows), measure_part, slicing);

  // The CPU reads a block's column as one vector, which may reach into a spare group on either side.
  int spare = slicing->block_size > 1;
  slicing->groups = spare;
  slicing->words = (int64_t)((sizeof(Pattern) + count * sizeof(Slice)) / sizeof(int32_t));
  int64_t earlier[REMEMBERED_LISTS] = {0};
  for (int64_t number = 0; number < count; number++) {
    Slice *slice = &slicing->slices[number];
    slice->first_group = (int)slicing->groups;
    slice->first_index = (int)(slicing->words / 2);
    int first_row = (int)(number * SLICE_ROWS);
    int64_t stored = (int64_t)slice->width * SLICE_ROWS;
    if (slice->form >= JAGGED) stored = entries_in_slice(slicing->rows, first_row, slice->width);
    bool is_listed = slice->form == LISTED && slicing->block_size == 1;
    if (is_listed) stored = find_quarters(slicing, first_row, slice->width, NULL);
    slicing->groups += divide_up(stored, SLICE_ROWS);
    slicing->far_slices +=
        slice->form == JAGGED || (is_listed && !is_near_diagonal(slicing->rows, first_row, slice->width));
    if (slice->form != BANDED || !share_bands(slicing, number, earlier))
      slicing->words += index_words(slicing, *slice, stored);
  }
  slicing->groups += spare;
  return KRY_OK;
}

static void list_columns(const Slicing *slicing, int first_row, int width, int32_t *indices) {
  const LocalRows *rows = slicing->rows;
  int32_t *columns = indices + QUARTER_WORDS;
  int64_t stored = find_quarters(slicing, first_row, width, (Quarter *)indices);
  for (int64_t at = 0; at < stored; at++) columns[at] = INT32_MIN;
  for (int row = first_row; row < min64(first_row + SLICE_ROWS, rows->rows); row++)
    for (int64_t group = 0; group < min64(width, row_length(rows, row)); group++)
      columns[quarter_at(indices, row).first + group * QUARTER_ROWS] = rows->column_of[rows->start[row] + group];
}

static void list_jagged(const LocalRows *rows, int first_row, Slice slice, int32_t *indices) {
  int32_t *offsets = indices + 2 * (int64_t)slice.width;
  for (int group = 0, entries = 0; group < slice.width; group++) {
    Band band = {entries, 0};
    for (int row = first_row; row < min64(first_row + SLICE_ROWS, rows->rows); row++) {
      if (group >= row_length(rows, row)) continue;
      band.present |= 1U << (row - first_row);
      int32_t offset = rows->column_of[rows->start[row] + group] - row;
      if (slice.form == JAGGED)
        offsets[entries++] = offset;
      else
        ((int16_t *)offsets)[entries++] = (int16_t)offset;
    }
    ((Band *)indices)[group] = band;
  }
}

static void fill_part(void *argument, int part, int parts) {
  const Slicing *slicing = argument;
  const LocalRows *rows = slicing->rows;
  int end = (int)part_start(rows->rows, part + 1, parts);
  for (int first = (int)part_start(rows->rows, part, parts); first < end; first += SLICE_ROWS) {
    if (slicing->band_lists[first / SLICE_ROWS].is_shared) continue;
    Slice slice = slicing->slices[first / SLICE_ROWS];
    int32_t *indices = (int32_t *)slicing->pattern + 2 * (int64_t)slice.first_index;
    if (slice.form == BANDED)
      find_bands(rows, first, slice.width, (Band *)indices);
    else if (slice.form >= JAGGED)
      list_jagged(rows, first, slice, indices);
    else if (slicing->block_size > 1)
      blocks_fill_slice(rows, slicing->block_size, first, slice.width, indices);
    else
      list_columns(slicing, first, slice.width, indices);
  }
}

void slices_fill(Slicing *slicing, int first_group, Pattern *pattern) {
  Slice *stored = (Slice *)(pattern + 1);
  for (int64_t k = 0; k < divide_up(slicing->rows->rows, SLICE_ROWS); k++) {
    stored[k] = slicing->slices[k];
    stored[k].first_group += first_group;
  }
  pattern->block_size = slicing->block_size;
  slicing->pattern = pattern;
  team_run(local_rows_parts(slicing->rows), fill_part, slicing);
}
