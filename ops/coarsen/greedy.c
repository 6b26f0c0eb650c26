// Aggregates, after Vanek, Mandel and Brezina. One thread finds them, so they do not depend on the number of threads.
#include <stdlib.h>

#include "ops/coarsen/coarsening.h"
#include "runtime/cpu/team.h"

// Beside LEFT_OUT. A node that has joined aggregate k later is JOINED - k at first, so that no other joins through it.
enum { FREE = -2, JOINED = -3 };

static void mark_free_part(void *argument, int part, int parts) {
  const Coarsening *coarsening = argument;
  int64_t end = part_start(coarsening->nodes, part + 1, parts);
  for (int64_t node = part_start(coarsening->nodes, part, parts); node < end; node++) {
    int64_t at = first_entry_of(coarsening, node), last = first_entry_of(coarsening, node + 1);
    while (at < last && coarsening->strength_of[at] == 0) at++;
    coarsening->aggregate_of[node] = at < last ? FREE : LEFT_OUT;
  }
}

// Where the aggregate of the node is that an entry links to; NULL unless that is strong and can join one of this
// rank's.
static inline int32_t *neighbour_at(const Coarsening *coarsening, int64_t at) {
  if (coarsening->strength_of[at] == 0) return NULL;
  int64_t row = coarsening->listing.column_of[at] - coarsening->first_row;
  if (row < 0 || row >= coarsening->listing.rows) return NULL;
  int32_t *neighbour =
      coarsening->aggregate_of + (coarsening->node_rows > 1 ? (int32_t)row / coarsening->node_rows : row);
  return *neighbour == LEFT_OUT ? NULL : neighbour;
}

// If the node has neighbours, and all are free.
static void try_as_root(Coarsening *coarsening, int64_t node) {
  int64_t first = first_entry_of(coarsening, node), end = first_entry_of(coarsening, node + 1);
  bool has_neighbours = false;
  for (int64_t at = first; at < end; at++) {
    const int32_t *neighbour = neighbour_at(coarsening, at);
    if (neighbour && *neighbour != FREE) return;
    has_neighbours |= neighbour != NULL;
  }
  if (!has_neighbours) return;
  for (int64_t at = first; at < end; at++) {
    int32_t *neighbour = neighbour_at(coarsening, at);
    if (neighbour) *neighbour = coarsening->aggregates;
  }
  coarsening->aggregate_of[node] = coarsening->aggregates++;
}

static void join_strongest(const Coarsening *coarsening, int64_t node) {
  float strongest = 0;
  for (int64_t at = first_entry_of(coarsening, node); at < first_entry_of(coarsening, node + 1); at++) {
    const int32_t *neighbour = neighbour_at(coarsening, at);
    if (!neighbour || *neighbour < 0 || coarsening->strength_of[at] <= strongest) continue;
    strongest = coarsening->strength_of[at];
    coarsening->aggregate_of[node] = JOINED - *neighbour;
  }
}

kry_status find_aggregates(Coarsening *coarsening) {
  int32_t *aggregate_of = coarsening->aggregate_of = allocate(coarsening->nodes, sizeof *aggregate_of);
  if (!aggregate_of) return out_of_memory();
  team_run(team_parts_for(coarsening->nodes), mark_free_part, coarsening);
  for (int64_t node = 0; node < coarsening->nodes; node++)
    if (aggregate_of[node] == FREE) try_as_root(coarsening, node);
  for (int64_t node = 0; node < coarsening->nodes; node++)
    if (aggregate_of[node] == FREE) join_strongest(coarsening, node);
  for (int64_t node = 0; node < coarsening->nodes; node++) {
    if (aggregate_of[node] <= JOINED) aggregate_of[node] = JOINED - aggregate_of[node];
    // What is still free has no neighbour on this rank.
    if (aggregate_of[node] == FREE || coarsening->is_hub[node]) aggregate_of[node] = coarsening->aggregates++;
  }
  return KRY_OK;
}
