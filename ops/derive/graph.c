#include "ops/derive/graph.h"

#include <stdlib.h>

#include "runtime/core/common.h"

[[nodiscard]] static kry_status list_edges(const Structure *structure, int64_t block_size, Link **links, int *count) {
  Entry *entries = allocate(structure->longest_row, sizeof *entries);
  bool has_room = entries;
  for (int row = 0, capacity = 0; row < kry_layout_local_rows(structure->shape.rows) && has_room; row++) {
    int length = structure_row(structure, row, entries);
    has_room = reserve(links, &capacity, *count + 2 * (int64_t)length, sizeof(Link));
    int64_t node = (kry_layout_first_row(structure->shape.rows) + row) / block_size;
    for (int k = 0; k < length && has_room; k++) {
      int64_t other = entries[k].column / block_size;
      if (other == node || (k > 0 && other == entries[k - 1].column / block_size)) continue;
      (*links)[(*count)++] = (Link){node, other};
      (*links)[(*count)++] = (Link){other, node};
    }
  }
  free(entries);
  return has_room ? KRY_OK : out_of_memory();
}

kry_status graph_of_blocks(const Comm *comm, const Structure *structure, int64_t block_size, kry_layout layout,
                           Listing *graph) {
  Link *links = NULL;
  int count = 0;
  kry_status status = comm_agree(comm, list_edges(structure, block_size, &links, &count));
  if (status == KRY_OK) status = listing_from_links(comm, layout, count, links, graph);
  free(links);
  for (int64_t node = 0, from = 0, to = 0; node < graph->rows && status == KRY_OK; node++) {
    for (; from < graph->start[node + 1]; from++)
      if (to == graph->start[node] || graph->column_of[from] != graph->column_of[to - 1])
        graph->column_of[to++] = graph->column_of[from];
    graph->start[node + 1] = to;
  }
  return status;
}
