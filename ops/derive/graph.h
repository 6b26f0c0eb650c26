// The undirected graph of a matrix's blocks of rows, and the orders that are found on it.
#pragma once

#include "ops/sparse/listing.h"

// Collective. Each block of `block_size` rows is a node, and its row of the listing has its other neighbours in
// A + A^T, once each. The nodes are divided as `layout` says.
[[nodiscard]] kry_status graph_of_blocks(const Comm *comm, const Structure *structure, int64_t block_size,
                                         kry_layout layout, Listing *graph);

// The reverse Cuthill-McKee order of the nodes from `first`, which are the graph's rows, counted from 0. Other
// neighbours are left out.
[[nodiscard]] kry_status order_by_rcm(const Listing *graph, int64_t first, int64_t *order);

// Collective. Gives the nodes that this rank should own, ascending, in memory that the caller frees.
[[nodiscard]] kry_status partition(const Comm *comm, const Structure *structure, int64_t block_size, int64_t **nodes,
                                   int64_t *count);
