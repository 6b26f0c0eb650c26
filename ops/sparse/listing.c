// What a rank does with listings by itself.
#include "ops/sparse/listing.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"

// About what an entry takes until it is part of a matrix.
enum { BYTES_FOR_AN_ENTRY = 48 };

int64_t most_listed_entries(void) {
  return min64((int64_t)(physical_memory() / BYTES_FOR_AN_ENTRY), MAX_LOCAL_ROWS);
}

kry_status check_listed_entries(const char *what, int64_t entries) {
  if (entries <= most_listed_entries()) return KRY_OK;
  if (entries > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "%s would have at least %lld entries on a rank, and the limit is %d", what,
                     (long long)entries, MAX_LOCAL_ROWS);
  return kry_error(KRY_ERR_MEMORY, "%s would have at least %lld entries on a rank, and this machine has room for %lld",
                   what, (long long)entries, (long long)most_listed_entries());
}

kry_status listing_create(int64_t rows, int64_t entries, Listing *listing) {
  *listing = (Listing){rows, allocate(rows + 1, sizeof(int64_t)), allocate(entries, sizeof(int64_t)),
                       allocate(entries, sizeof(int64_t))};
  return listing->start && listing->column_of && listing->source_of ? KRY_OK : out_of_memory();
}

void listing_free(Listing *listing) {
  free(listing->start);
  free(listing->column_of);
  free(listing->source_of);
  *listing = (Listing){0};
}

typedef struct {
  const Structure *structure;
  const Listing *listing;
  int64_t first_source;
  struct {
    alignas(64) int64_t at;
  } next[MAX_THREADS];
} Copying;

static void copy_row(void *argument, int part, int row, int length, const Entry *entries) {
  Copying *copying = argument;
  const Listing *listing = copying->listing;
  int64_t at = row % SLICE_ROWS == 0 ? copying->structure->entries_before[row / SLICE_ROWS] : copying->next[part].at;
  for (int k = 0; k < length; k++, at++) {
    listing->column_of[at] = entries[k].column;
    listing->source_of[at] = copying->first_source + entries[k].position;
  }
  listing->start[row + 1] = copying->next[part].at = at;
}

kry_status listing_followed_by(const Structure *structure, const Listing *more, Listing *listing) {
  int64_t rows = kry_layout_local_rows(structure->shape.rows), entries = structure->local_entries;
  KRY_TRY(listing_create(rows + more->rows, entries + (more->rows > 0 ? listing_entries(more) : 0), listing));
  Copying copying = {structure, listing, kry_layout_first_row(structure->of_values)};
  KRY_TRY(structure_visit(structure, copy_row, &copying));
  if (more->rows == 0) return KRY_OK;
  for (int64_t row = 1; row <= more->rows; row++) listing->start[rows + row] = entries + more->start[row];
  memcpy(listing->column_of + entries, more->column_of, listing_entries(more) * sizeof(int64_t));
  memcpy(listing->source_of + entries, more->source_of, listing_entries(more) * sizeof(int64_t));
  return KRY_OK;
}

kry_status listing_of(const Structure *structure, Listing *listing) {
  return listing_followed_by(structure, &(Listing){0}, listing);
}

typedef struct {
  const Listing *first, *second, *both;
} Merging;

static void merge_part(void *argument, int part, int parts) {
  const Merging *merging = argument;
  const Listing *first = merging->first, *second = merging->second, *both = merging->both;
  int64_t row = part_start(first->rows, part, parts), end = part_start(first->rows, part + 1, parts);
  for (int64_t i = first->start[row], j = second->start[row]; row < end; row++) {
    while (i < first->start[row + 1] || j < second->start[row + 1]) {
      bool takes_first =
          j == second->start[row + 1] || (i < first->start[row + 1] && first->column_of[i] <= second->column_of[j]);
      both->column_of[i + j] = takes_first ? first->column_of[i] : second->column_of[j];
      both->source_of[i + j] = takes_first ? first->source_of[i] : second->source_of ? second->source_of[j] : NO_SOURCE;
      ++*(takes_first ? &i : &j);
    }
    both->start[row + 1] = i + j;
  }
}

kry_status listing_merge(const Listing *first, const Listing *second, Listing *both) {
  KRY_TRY(listing_create(first->rows, listing_entries(first) + listing_entries(second), both));
  team_run(listing_parts(first), merge_part, &(Merging){first, second, both});
  return KRY_OK;
}

typedef struct {
  const Listing *listing;
  int32_t *positions;
  atomic_bool lacks_some;
} Search;

static void locate_row(void *argument, int part, int row, int length, const Entry *entries) {
  Search *search = argument;
  const Listing *listing = search->listing;
  for (int64_t at = listing->start[row], k = 0; at < listing->start[row + 1]; at++) {
    while (k < length && entries[k].column < listing->column_of[at]) k++;
    bool is_there = k < length && entries[k].column == listing->column_of[at];
    search->positions[at] = is_there ? entries[k].position : -1;
    if (!is_there && !search->lacks_some) search->lacks_some = true;
  }
}

kry_status listing_locate(const Listing *listing, const Structure *structure, int32_t **positions, bool *lacks_some) {
  Search search = {listing, *positions = allocate(listing_entries(listing), sizeof(int32_t))};
  if (!search.positions) return out_of_memory();
  KRY_TRY(structure_visit(structure, locate_row, &search));
  *lacks_some = search.lacks_some;
  return KRY_OK;
}
