// Rank 0 gathers the graph, has METIS divide it, and tells each rank its nodes.
#include <stdlib.h>

#include <kryloom/derive.h>

#include "ops/derive/graph.h"
#include "runtime/core/common.h"

#if KRY_HAVE_METIS
#include <metis.h>

// METIS must not be asked for more parts than it can fill. It seeds rand(), whose state is the program's.
[[nodiscard]] static kry_status call_metis(const Listing *graph, int ranks, idx_t *start, idx_t *neighbours,
                                           idx_t *part_of) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  for (int64_t node = 0; node < graph->rows; node++) part_of[node] = (idx_t)(node * ranks / graph->rows);
  if (ranks == 1 || graph->rows < 2 * (int64_t)ranks || listing_entries(graph) == 0) return KRY_OK;
  for (int64_t node = 0; node <= graph->rows; node++) start[node] = (idx_t)graph->start[node];
  for (int64_t at = 0; at < listing_entries(graph); at++) neighbours[at] = (idx_t)graph->column_of[at];
  idx_t nodes = (idx_t)graph->rows, constraints = 1, parts = ranks, cut = 0;
  char own_state[128];
  pthread_mutex_lock(&lock);
  char *programs_state = initstate(1, own_state, sizeof own_state);
  int result = METIS_PartGraphKway(&nodes, &constraints, start, neighbours, NULL, NULL, NULL, &parts, NULL, NULL, NULL,
                                   &cut, part_of);
  setstate(programs_state);
  pthread_mutex_unlock(&lock);
  if (result == METIS_OK) return KRY_OK;
  return result == METIS_ERROR_MEMORY ? out_of_memory() : kry_error(KRY_ERR_RUNTIME, "METIS failed with %d", result);
}

// Gives each link a rank as its row.
[[nodiscard]] static kry_status divide(const Listing *graph, int ranks, Link *links) {
  if (listing_entries(graph) > INT32_MAX) return kry_error(KRY_ERR_UNSUPPORTED, "METIS takes fewer than 2^31 entries");
  idx_t *start = allocate(graph->rows + 1, sizeof *start), *part_of = allocate(graph->rows, sizeof *part_of);
  idx_t *neighbours = allocate(listing_entries(graph), sizeof *neighbours);
  kry_status status =
      start && part_of && neighbours && links ? call_metis(graph, ranks, start, neighbours, part_of) : out_of_memory();
  for (int64_t node = 0; node < graph->rows && status == KRY_OK; node++) links[node] = (Link){part_of[node], node};
  free(start);
  free(part_of);
  free(neighbours);
  return status;
}
#else
[[nodiscard]] static kry_status divide(const Listing *graph, int ranks, Link *links) {
  return kry_error(KRY_ERR_UNSUPPORTED, "partitioning needs METIS, and this build has none");
}
#endif

bool kry_can_partition(void) {
  return KRY_HAVE_METIS;
}

kry_status partition(const Comm *comm, const Structure *structure, int64_t block_size, int64_t **nodes,
                     int64_t *count) {
  int64_t gathered = comm->rank == 0 ? kry_layout_rows(structure->shape.rows) / block_size : 0;
  kry_layout on_first = NULL, of_ranks = NULL;
  Listing graph = {0}, share = {0};
  Link *links = allocate(gathered, sizeof *links);
  kry_status status = layout_line_up(comm, gathered, NULL, &on_first);
  if (status == KRY_OK) status = layout_line_up(comm, 1, NULL, &of_ranks);
  if (status == KRY_OK) status = graph_of_blocks(comm, structure, block_size, on_first, &graph);
  if (status == KRY_OK) status = comm_agree(comm, divide(&graph, comm->ranks, links));
  if (status == KRY_OK) status = listing_from_links(comm, of_ranks, gathered, links, &share);
  if (status == KRY_OK) {
    *count = listing_entries(&share);
    *nodes = share.column_of;
    share.column_of = NULL;
  }
  free(links);
  listing_free(&graph);
  listing_free(&share);
  kry_layout_destroy(on_first);
  kry_layout_destroy(of_ranks);
  return status;
}
