// The transpose of a restriction by indices. Each row adds up its entries, so it needs no atomics, and fuses like a
// product.
#pragma once

#include <kryloom/restriction.h>

#include "ops/sparse/gather.h"

// Its firsts are the starts of summation_rows.h, and its lists the sources. A row has several, which a GPU loads in
// batches.
typedef Gather Summation;

// Collective.
[[nodiscard]] kry_status summation_create(kry_context ctx, kry_restriction restriction, Summation *summation);
// The same, but the rows that are fixed take nothing, or with `takes_input` the input.
[[nodiscard]] kry_status summation_create_fixed(const Summation *all, const bool *is_fixed, bool takes_input,
                                                Summation *summation);
// All three views are fixed, and y shares no entries with the others.
[[nodiscard]] kry_status summation_apply(kry_context ctx, const Summation *summation, View by_element, View input,
                                         View y);
