#include "ops/sparse/folds.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/core/common.h"

enum { REMEMBERED_LISTS = 4096 };

static int slice_count(const Pattern *pattern) {
  return (int)divide_up(pattern->rows, SLICE_ROWS);
}

bool can_fold(const SparseBlock *block) {
  if (block->kind != 1) return false;
  const Pattern *pattern = pattern_of(block);
  int64_t banded = 0, all = 0;
  for (const Slice *slice = pattern_slices(pattern); slice < pattern_slices(pattern) + slice_count(pattern); slice++) {
    all += slice->width;
    if (slice->form == BANDED) banded += slice->width;
  }
  return 8 * banded >= 7 * all;
}

// Where the values of a slice's band are, in groups from the first of all; -1 if it has no such band.
static int find_group(const Pattern *pattern, int number, int offset) {
  if (number < 0 || pattern_slices(pattern)[number].form != BANDED) return -1;
  Slice slice = pattern_slices(pattern)[number];
  const Band *bands = bands_of(pattern, slice);
  for (int group = slice.width - 1; group >= 0 && bands[group].offset >= offset; group--)
    if (bands[group].offset == offset) return slice.first_group + group;
  return -1;
}

static Fold own_fold(Band band, int group) {
  return (Fold){band.offset, band.present, group * SLICE_ROWS, group * SLICE_ROWS};
}

// The mirror images of a band's 32 entries are the end of a group in one slice, and the start of one in the next.
static Fold mirrored_fold(const Pattern *pattern, int number, int group) {
  Slice slice = pattern_slices(pattern)[number];
  Band band = bands_of(pattern, slice)[group];
  Fold fold = own_fold(band, group);
  if (band.offset >= 0) return fold;
  int shift = fold_shift(band.offset), first_slice = number + (band.offset - shift) / SLICE_ROWS;
  int low = find_group(pattern, first_slice, -band.offset);
  int high = shift > 0 ? find_group(pattern, first_slice + 1, -band.offset) : -1;
  if (low >= 0) fold.low_lanes = (low - slice.first_group) * SLICE_ROWS + shift;
  // The CPU loads both places for all lanes, so neither may start before the values do.
  if (high > 0) fold.high_lanes = (high - slice.first_group - 1) * SLICE_ROWS + shift;
  if (shift == 0) fold.high_lanes = fold.low_lanes;
  return fold;
}

typedef struct {
  int32_t *words;
  int64_t count;
  int capacity;
  struct {
    XXH128_hash_t hash;
    int64_t place;
  } earlier[REMEMBERED_LISTS];
} Lists;

static void write_list(const Pattern *pattern, int number, bool is_mirrored, int32_t *words) {
  Slice slice = pattern_slices(pattern)[number];
  const Band *bands = bands_of(pattern, slice);
  memset(words, 0, words_before_folds(slice.width) * sizeof *words);
  memcpy(words, bands, slice.width * sizeof *bands);
  Fold *folds = (Fold *)(words + words_before_folds(slice.width));
  for (int group = 0; group < slice.width; group++)
    folds[group] = is_mirrored ? mirrored_fold(pattern, number, group) : own_fold(bands[group], group);
}

// Gives the place of a slice's two lists, which it shares with an earlier slice if it can.
[[nodiscard]] static kry_status add_lists(const Pattern *pattern, int number, Lists *lists, int64_t *place) {
  int64_t length = folded_list_words(pattern_slices(pattern)[number].width);
  if (!reserve(&lists->words, &lists->capacity, lists->count + 2 * length + 1, sizeof(int32_t))) return out_of_memory();
  int32_t *words = lists->words + lists->count;
  write_list(pattern, number, true, words);
  XXH128_hash_t hash = XXH3_128bits(words, length * sizeof *words);
  size_t at = hash.low64 % REMEMBERED_LISTS;
  if (!XXH128_isEqual(lists->earlier[at].hash, hash)) {
    write_list(pattern, number, false, words + length);
    lists->earlier[at].hash = hash;
    lists->earlier[at].place = lists->count;
    lists->count += 2 * length;
  }
  *place = lists->earlier[at].place;
  return KRY_OK;
}

[[nodiscard]] static kry_status lay_out(const SparseBlock *block, const Lists *lists, const int64_t *places,
                                        bool is_mirrored, Buffer **folded) {
  enum { FOLD_WORDS = sizeof(Fold) / sizeof(int32_t) };
  int64_t first = divide_up(block->pattern->rows, FOLD_WORDS) * FOLD_WORDS;
  if (first + lists->count > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "folded, a rank would store more than %d indices", MAX_LOCAL_ROWS);
  KRY_TRY(buffer_create_indices(first + lists->count, folded));
  (*folded)->matrix_entries = block->pattern->matrix_entries;
  Pattern *pattern = (*folded)->host;
  memcpy(pattern, pattern_of(block), block->pattern->rows * sizeof(int32_t));
  if (lists->count > 0) memcpy((int32_t *)pattern + first, lists->words, lists->count * sizeof(int32_t));
  pattern->is_folded = true;
  Slice *slices = (Slice *)(pattern + 1);
  for (int number = 0; number < slice_count(pattern); number++) {
    if (slices[number].form != BANDED) continue;
    slices[number].first_index = (int)((first + places[number]) / 2);
    if (!is_mirrored) slices[number] = with_own_values(slices[number]);
  }
  return KRY_OK;
}

kry_status folds_create(const SparseBlock *block, Buffer **mirrored, Buffer **chosen) {
  const Pattern *pattern = pattern_of(block);
  Lists *lists = calloc(1, sizeof *lists);
  int64_t *places = allocate(slice_count(pattern), sizeof *places);
  kry_status status = lists && places ? KRY_OK : out_of_memory();
  for (int number = 0; number < slice_count(pattern) && status == KRY_OK; number++)
    if (pattern_slices(pattern)[number].form == BANDED) status = add_lists(pattern, number, lists, &places[number]);
  if (status == KRY_OK) status = lay_out(block, lists, places, true, mirrored);
  if (status == KRY_OK) status = lay_out(block, lists, places, false, chosen);
  if (lists) free(lists->words);
  free(lists);
  free(places);
  return status;
}
