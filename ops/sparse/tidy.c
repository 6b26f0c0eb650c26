// Sorting the rows of a listing.
#include <stdlib.h>

#include "ops/sparse/listing.h"
#include "runtime/core/common.h"

enum { LONGEST_FOR_INSERTION = 96 };

typedef struct {
  int64_t column, order, source;
} Sortable;

static int by_column(const void *left, const void *right) {
  const Sortable *a = left, *b = right;
  if (a->column != b->column) return a->column > b->column ? 1 : -1;
  return (a->order > b->order) - (a->order < b->order);
}

static void sort_short_row(int64_t length, int64_t *columns, int64_t *sources) {
  for (int64_t k = 1, place; k < length; k++) {
    int64_t column = columns[k], source = sources[k];
    for (place = k; place > 0 && columns[place - 1] > column; place--) {
      columns[place] = columns[place - 1];
      sources[place] = sources[place - 1];
    }
    columns[place] = column;
    sources[place] = source;
  }
}

static bool sort_long_row(int64_t length, int64_t *columns, int64_t *sources) {
  int64_t in_order = 1;
  while (in_order < length && columns[in_order - 1] <= columns[in_order]) in_order++;
  if (in_order == length) return true;
  Sortable *row = allocate(length, sizeof *row);
  if (!row) return false;
  for (int64_t k = 0; k < length; k++) row[k] = (Sortable){columns[k], k, sources[k]};
  qsort(row, length, sizeof *row, by_column);
  for (int64_t k = 0; k < length; k++) {
    columns[k] = row[k].column;
    sources[k] = row[k].source;
  }
  free(row);
  return true;
}

typedef struct {
  const Listing *listing;
  atomic_bool has_negative, lacks_memory;
} Sorting;

static void sort_part(void *argument, int part, int parts) {
  Sorting *sorting = argument;
  const Listing *listing = sorting->listing;
  bool has_negative = false;
  int64_t end = part_start(listing->rows, part + 1, parts);
  for (int64_t row = part_start(listing->rows, part, parts); row < end; row++) {
    int64_t first = listing->start[row], length = listing->start[row + 1] - first;
    if (length <= LONGEST_FOR_INSERTION)
      sort_short_row(length, listing->column_of + first, listing->source_of + first);
    else if (!sort_long_row(length, listing->column_of + first, listing->source_of + first))
      sorting->lacks_memory = true;
    has_negative |= length > 0 && listing->column_of[first] < 0;
  }
  if (has_negative) sorting->has_negative = true;
}

static void drop_negative(const Listing *listing) {
  for (int64_t row = 0, from = 0, to = 0; row < listing->rows; row++) {
    for (; from < listing->start[row + 1]; from++) {
      if (listing->column_of[from] < 0) continue;
      listing->column_of[to] = listing->column_of[from];
      listing->source_of[to++] = listing->source_of[from];
    }
    listing->start[row + 1] = to;
  }
}

kry_status listing_tidy(Listing *listing) {
  Sorting sorting = {listing};
  team_run(listing_parts(listing), sort_part, &sorting);
  if (sorting.lacks_memory) return out_of_memory();
  if (sorting.has_negative) drop_negative(listing);
  return KRY_OK;
}
