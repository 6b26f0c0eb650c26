// A listing is a rank's rows as set-up handles them: each entry has a global column, and says where its value comes
// from. Every matrix that is made from others, or from coordinates, is one that has been rearranged.
#pragma once

#include "ops/sparse/structure.h"

constexpr int64_t NO_SOURCE = -1;

// Start from {0}, and free it also after a failure.
typedef struct {
  int64_t rows;
  int64_t *start, *column_of;
  int64_t *source_of; // a global row of some vector
} Listing;

// Refuses, before they are listed, more entries than a rank may hold or the machine has memory for. `what` has them.
[[nodiscard]] kry_status check_listed_entries(const char *what, int64_t entries);
int64_t most_listed_entries(void);

[[nodiscard]] kry_status listing_create(int64_t rows, int64_t entries, Listing *listing);
void listing_free(Listing *listing);

static inline int64_t listing_entries(const Listing *listing) {
  return listing->start[listing->rows];
}

static inline int listing_parts(const Listing *listing) {
  return team_parts_for_entries(listing->rows, listing_entries(listing));
}

static inline Rows listing_rows(const Listing *listing) {
  return (Rows){listing->rows, listing->start, listing->column_of};
}

// A structure's entries, with their rows of its values as sources.
[[nodiscard]] kry_status listing_of(const Structure *structure, Listing *listing);
// The same, and then more rows.
[[nodiscard]] kry_status listing_followed_by(const Structure *structure, const Listing *more, Listing *listing);
// Drops the entries with a negative column, and sorts each row. Repeats keep their order.
[[nodiscard]] kry_status listing_tidy(Listing *listing);
// The entries of two tidy listings, of which the second may be without sources.
[[nodiscard]] kry_status listing_merge(const Listing *first, const Listing *second, Listing *both);
// Where each entry of a tidy listing is among a structure's values, or -1. The caller frees `positions`.
[[nodiscard]] kry_status listing_locate(const Listing *listing, const Structure *structure, int32_t **positions,
                                        bool *lacks_some);

// The rest is collective.
typedef struct {
  int64_t row, column, source;
} Link;

// Sends each link to the rank that owns its row of `layout`, and gives a tidy listing.
[[nodiscard]] kry_status listing_from_links(const Comm *comm, kry_layout layout, int64_t count, const Link *links,
                                            Listing *listing);
// A tidy listing has this rank's rows of `layout`, and then other ranks' `foreign_rows`. Those are merged into their
// owners' listings, and leave this one.
[[nodiscard]] kry_status listing_send_home(const Comm *comm, kry_layout layout, const int64_t *foreign_rows,
                                           Listing *listing);
[[nodiscard]] kry_status listing_of_transpose(const Comm *comm, const Structure *structure, Listing *listing);
// Some rows of a structure, which may be any rank's.
[[nodiscard]] kry_status listing_fetch(const Comm *comm, const Structure *structure, int64_t count, const int64_t *rows,
                                       Listing *listing);

// Sends items that start with an int64_t, a row of `layout`, to the ranks that own those rows. They arrive in rank
// order, in memory that the caller frees.
[[nodiscard]] kry_status send_to_owners(const Comm *comm, kry_layout layout, int64_t count, const void *items,
                                        size_t item_size, void **arrived, int *arrived_count);
// Replaces each key, a row of `layout`, by what its owner's table has for that row.
[[nodiscard]] kry_status look_up(const Comm *comm, kry_layout layout, const int64_t *table, int64_t count,
                                 int64_t *keys);
