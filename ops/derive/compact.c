// From listings to the CSR of products, and back.
#include <stdlib.h>

#include "ops/derive/stage.h"
#include "runtime/comm/halo.h"

static bool is_own(const Numbering *numbering, int64_t column) {
  return column >= numbering->first_own && column < numbering->first_own + numbering->own;
}

[[nodiscard]] static kry_status find_foreign(const Listing *right, Numbering *numbering) {
  int count = 0, capacity = 0;
  if (!reserve(&numbering->foreign, &capacity, 1, sizeof(int64_t)) || !numbering->foreign) return out_of_memory();
  for (int64_t at = 0; at < listing_entries(right); at++) {
    if (is_own(numbering, right->column_of[at])) continue;
    if (!reserve(&numbering->foreign, &capacity, (int64_t)count + 1, sizeof(int64_t))) return out_of_memory();
    numbering->foreign[count++] = right->column_of[at];
  }
  numbering->foreign_count = ghosts_sort(numbering->foreign, count);
  for (int k = 0; k < numbering->foreign_count; k++) numbering->below += numbering->foreign[k] < numbering->first_own;
  if (numbering->own + numbering->foreign_count <= INT32_MAX) return KRY_OK;
  return kry_error(KRY_ERR_UNSUPPORTED, "a rank's rows of a product would have 2^31 columns or more");
}

static int32_t local_column(const Numbering *numbering, int64_t column) {
  if (is_own(numbering, column)) return (int32_t)(numbering->below + column - numbering->first_own);
  int number = ghost_number(numbering->foreign, numbering->foreign_count, column);
  return (int32_t)(number < numbering->below ? number : number + numbering->own);
}

static int64_t global_column(const Numbering *numbering, int64_t local) {
  if (local < numbering->below) return numbering->foreign[local];
  if (local < numbering->below + numbering->own) return numbering->first_own + local - numbering->below;
  return numbering->foreign[local - numbering->own];
}

kry_status csr_create(CsrHeader size, int64_t entries, Buffer **pattern) {
  int64_t words = (int64_t)(sizeof size / sizeof(int32_t)) + size.rows + 1 + entries;
  if (words > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "a rank would hold %lld rows and entries in a product, and the limit is %d",
                     (long long)words, MAX_LOCAL_ROWS);
  KRY_TRY(buffer_create_indices(words, pattern));
  *(CsrHeader *)(*pattern)->host = size;
  return KRY_OK;
}

typedef struct {
  const Listing *listing;
  const Numbering *numbering;
  Csr csr;
  int64_t first_source;
} Conversion;

static void narrow_part(void *argument, int part, int parts) {
  const Conversion *conversion = argument;
  const Listing *listing = conversion->listing;
  int32_t *start = (int32_t *)conversion->csr.start, *column_of = (int32_t *)conversion->csr.column_of;
  int64_t first = part_start(listing->rows, part, parts), end = part_start(listing->rows, part + 1, parts);
  for (int64_t row = first; row < end; row++) start[row + 1] = (int32_t)listing->start[row + 1];
  for (int64_t at = listing->start[first]; at < listing->start[end]; at++)
    column_of[at] = local_column(conversion->numbering, listing->column_of[at]);
}

kry_status csr_of_listing(const Listing *listing, int64_t own_rows, kry_layout columns, Numbering *numbering,
                          Buffer **pattern) {
  *numbering = (Numbering){kry_layout_first_row(columns), kry_layout_local_rows(columns)};
  if (numbering->own < kry_layout_rows(columns)) KRY_TRY(find_foreign(listing, numbering));
  CsrHeader size = {(int)min64(listing->rows, MAX_LOCAL_ROWS), (int)numbering->own + numbering->foreign_count,
                    (int)own_rows};
  KRY_TRY(csr_create(size, listing_entries(listing), pattern));
  team_run(listing_parts(listing), narrow_part, &(Conversion){listing, numbering, csr_of((*pattern)->host)});
  return KRY_OK;
}

static void widen_part(void *argument, int part, int parts) {
  const Conversion *conversion = argument;
  const Listing *listing = conversion->listing;
  Csr csr = conversion->csr;
  int64_t first = part_start(listing->rows, part, parts), end = part_start(listing->rows, part + 1, parts);
  for (int64_t row = first; row < end; row++) listing->start[row + 1] = csr.start[row + 1];
  for (int64_t at = csr.start[first]; at < csr.start[end]; at++) {
    listing->column_of[at] = global_column(conversion->numbering, csr.column_of[at]);
    listing->source_of[at] = conversion->first_source + at;
  }
}

kry_status listing_of_csr(Csr csr, const Numbering *numbering, int64_t first_source, Listing *listing) {
  int64_t entries = csr.start[csr.size.rows];
  KRY_TRY(listing_create(csr.size.rows, entries, listing));
  team_run(team_parts_for_entries(csr.size.rows, entries), widen_part,
           &(Conversion){listing, numbering, csr, first_source});
  return KRY_OK;
}
