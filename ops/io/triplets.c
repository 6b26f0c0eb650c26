#include "ops/io/triplets.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/core/common.h"
#include "runtime/core/status.h"
#include "runtime/core/value.h"
#include "runtime/data/layout.h"

enum { LEAST_CAPACITY = 1024, LEAST_FOR_HUGE_PAGES = 1 << 22, LONGEST_SHORT_ROW = 128, AHEAD = 32 };

static size_t column_size(const Triplets *triplets) {
  return triplets->is_narrow ? sizeof(int32_t) : sizeof(int64_t);
}

static int64_t column_at(const Triplets *triplets, int64_t at) {
  return triplets->is_narrow ? ((int32_t *)triplets->column_of)[at] : ((int64_t *)triplets->column_of)[at];
}

static void set_column(const Triplets *triplets, int64_t at, int64_t column) {
  if (triplets->is_narrow)
    ((int32_t *)triplets->column_of)[at] = (int32_t)column;
  else
    ((int64_t *)triplets->column_of)[at] = column;
}

// With its size known, the copy is a move, not a call.
static inline void copy_item(void *to, const void *from, size_t size) {
  if (size == 4)
    memcpy(to, from, 4);
  else if (size == 8)
    memcpy(to, from, 8);
  else
    memcpy(to, from, 16);
}

// Scattered writes to small pages are slow, and so are their faults. The advice covers all of an allocation's pages, or
// the system could no longer move it without a copy.
static bool resize(void *array, size_t bytes) {
  char *old_items;
  memcpy(&old_items, array, sizeof old_items);
  char *items = realloc(old_items, bytes);
  if (!items) return false;
  size_t lead = (uintptr_t)items % (size_t)getpagesize();
  if (bytes >= LEAST_FOR_HUGE_PAGES) madvise(items - lead, lead + malloc_usable_size(items), MADV_HUGEPAGE);
  memcpy(array, &items, sizeof items);
  return true;
}

bool triplets_reserve(Triplets *triplets, int64_t capacity) {
  capacity = min64(max64(capacity, LEAST_CAPACITY), MAX_LOCAL_ROWS);
  bool has_room = resize(&triplets->row_of, capacity * sizeof *triplets->row_of) &&
                  resize(&triplets->column_of, capacity * column_size(triplets)) &&
                  resize(&triplets->values, capacity * type_size(triplets->type));
  if (has_room) triplets->capacity = capacity;
  return has_room;
}

[[nodiscard]] static kry_status grow(Triplets *triplets) {
  if (triplets->capacity == MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "a rank holds at most %d entries", MAX_LOCAL_ROWS);
  return triplets_reserve(triplets, triplets->capacity * 3 / 2) ? KRY_OK : out_of_memory();
}

kry_status triplets_add(void *argument, int64_t row, int64_t column, double re, double im) {
  Triplets *triplets = argument;
  if (triplets->count == triplets->capacity) KRY_TRY(grow(triplets));
  int64_t at = triplets->count++;
  triplets->row_of[at] = (int32_t)row;
  set_column(triplets, at, column);
  value_store(value_complex(re, im), triplets->values, at, triplets->type);
  return KRY_OK;
}

// One array at a time, so that only one is there twice.
[[nodiscard]] static kry_status move_items(int64_t count, const int32_t *place_of, size_t size, void **items) {
  char *moved = NULL;
  if (!resize(&moved, count * size)) return out_of_memory();
  for (int64_t k = 0; k < count; k++) {
    if (k + AHEAD < count) __builtin_prefetch(moved + place_of[k + AHEAD] * size, 1);
    copy_item(moved + place_of[k] * size, (char *)*items + k * size, size);
  }
  free(*items);
  *items = moved;
  return KRY_OK;
}

[[nodiscard]] static kry_status group_by_row(Triplets *triplets, int64_t rows) {
  int64_t *start = triplets->start = allocate(rows + 1, sizeof *start);
  if (!start) return out_of_memory();
  int32_t *row_of = triplets->row_of;
  int64_t count = triplets->count;
  bool is_grouped = true;
  for (int64_t k = 0; k < count; k++) {
    if (k + AHEAD < count) __builtin_prefetch(&start[row_of[k + AHEAD] + 1], 1);
    start[row_of[k] + 1]++;
    is_grouped &= k == 0 || row_of[k] >= row_of[k - 1];
  }
  for (int64_t row = 0; row < rows; row++) start[row + 1] += start[row];
  if (is_grouped) return KRY_OK;

  // Each start moves up to the next one as its row is filled.
  int32_t *place_of = row_of;
  for (int64_t k = 0; k < count; k++) {
    if (k + AHEAD < count) __builtin_prefetch(&start[row_of[k + AHEAD]], 1);
    place_of[k] = (int32_t)start[row_of[k]]++;
  }
  memmove(start + 1, start, rows * sizeof *start);
  start[0] = 0;
  KRY_TRY(move_items(count, place_of, column_size(triplets), &triplets->column_of));
  return move_items(count, place_of, type_size(triplets->type), &triplets->values);
}

typedef struct {
  int64_t column, order;
} Key;

static int by_column(const void *left, const void *right) {
  const Key *a = left, *b = right;
  if (a->column != b->column) return a->column > b->column ? 1 : -1;
  return (a->order > b->order) - (a->order < b->order);
}

// Each key goes behind those that are smaller. Counting them has no branch to mispredict.
VECTORISED static void sort_few_keys(Key *keys, int length) {
  enum { LANES = 8 };
  int64_t packed[LONGEST_SHORT_ROW];
  int padded = (int)divide_up(length, LANES) * LANES;
  for (int k = 0; k < padded; k++) packed[k] = k < length ? keys[k].column * LONGEST_SHORT_ROW + k : INT64_MAX;
  for (int k = 0; k < length; k++) {
    int64_t place = 0;
    for (int other = 0; other < padded; other++) place += packed[other] < packed[k];
    keys[place] = (Key){packed[k] / LONGEST_SHORT_ROW, k};
  }
}

static void sort_row(const Triplets *triplets, int64_t row, Key *keys, char *former_values) {
  int64_t first = triplets->start[row], length = triplets->start[row + 1] - first, ascending = 1;
  while (ascending < length && column_at(triplets, first + ascending - 1) <= column_at(triplets, first + ascending))
    ascending++;
  if (ascending >= length) return;

  size_t size = type_size(triplets->type);
  char *values = (char *)triplets->values + first * size;
  for (int64_t k = 0; k < length; k++) keys[k] = (Key){column_at(triplets, first + k), k};
  if (length <= LONGEST_SHORT_ROW)
    sort_few_keys(keys, (int)length);
  else
    qsort(keys, length, sizeof *keys, by_column);
  memcpy(former_values, values, length * size);
  for (int64_t k = 0; k < length; k++) {
    set_column(triplets, first + k, keys[k].column);
    copy_item(values + k * size, former_values + keys[k].order * size, size);
  }
}

kry_status triplets_sort(Triplets *triplets, int64_t rows) {
  KRY_TRY(group_by_row(triplets, rows));
  free(triplets->row_of);
  triplets->row_of = NULL;

  int64_t longest = 0;
  for (int64_t row = 0; row < rows; row++) longest = max64(longest, triplets->start[row + 1] - triplets->start[row]);
  Key *keys = allocate(longest, sizeof *keys);
  char *former_values = allocate(longest, type_size(triplets->type));
  kry_status status = keys && former_values ? KRY_OK : out_of_memory();
  for (int64_t row = 0; row < rows && status == KRY_OK; row++) sort_row(triplets, row, keys, former_values);
  free(keys);
  free(former_values);
  return status;
}

void triplets_free(const Triplets *triplets) {
  free(triplets->row_of);
  free(triplets->column_of);
  free(triplets->values);
  free(triplets->start);
}
