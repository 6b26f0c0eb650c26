// A gather fills every row of a vector with the sum of some rows of another, which may be other ranks'. It carries
// values into a matrix, and fuses like a product.
#pragma once

#include "ops/call/call.h"
#include "ops/sparse/listing.h"

// Start from {0}, and free it also after a failure. gather_rows.h has the format.
typedef struct {
  Buffer *firsts, *lists;
  Buffer *sent_rows; // NULL if no rank needs another's rows
  int ghost_count;
} Gather;

// Collective if `from` is divided over ranks. Row targets[k], of this rank's `rows`, gets the global row sources[k] of
// `from`, unless either is negative. Equal targets are adjacent, and NULL stands for 0, 1, 2 and so on.
[[nodiscard]] kry_status gather_create(const Comm *comm, kry_layout from, int64_t rows, int64_t count,
                                       const int32_t *targets, const int64_t *sources, Gather *gather);
// The same for the entries of a tidy listing, into a structure's values.
[[nodiscard]] kry_status gather_into(const Comm *comm, kry_layout from, const Listing *listing,
                                     const Structure *structure, Gather *gather);
void gather_free(Gather *gather);
Gather gather_share(const Gather *gather);

// `move` has at most one source for each row, on this rank. Gives a gather that does `first` and then that.
[[nodiscard]] kry_status gather_compose(const Gather *first, const Gather *move, Gather *both);

// The two vectors have one column.
[[nodiscard]] kry_status gather_apply(kry_context ctx, const Gather *gather, kry_vec from, kry_vec to);

// For sums whose firsts and lists have a format of their own.
typedef struct {
  Operation exchange, product;
} Gathering;

// Exchanges `from`, and begins the product on it, its ghosts, the firsts and the lists. The caller adds the other
// operands, submits the call, and gives up `ghosts`, which comes as NULL.
[[nodiscard]] kry_status gather_begin_call(Call *call, kry_context ctx, const Gathering *gathering,
                                           const Gather *gather, const char *name, View from, Buffer **ghosts);
