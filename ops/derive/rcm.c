// Each component is searched breadth first from a node near its edge, taking neighbours by rising degree.
#include <stdlib.h>

#include "ops/derive/graph.h"
#include "runtime/core/common.h"

enum { UNSEEN = 0, MOST_SEARCHES_FOR_AN_EDGE = 6 };

typedef struct {
  const Listing *graph;
  int64_t first;
  int32_t *level_of; // from 1
} Search;

static int64_t degree(const Listing *graph, int64_t node) {
  return graph->start[node + 1] - graph->start[node];
}

static int by_degree(const void *left, const void *right, void *graph) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  int64_t difference = degree(graph, a) != degree(graph, b) ? degree(graph, a) - degree(graph, b) : a - b;
  return (difference > 0) - (difference < 0);
}

// Lists the root's component, and returns its size.
static int64_t search_from(const Search *search, int64_t root, int64_t *found) {
  const Listing *graph = search->graph;
  int64_t count = 1;
  found[0] = root;
  search->level_of[root] = 1;
  for (int64_t k = 0; k < count; k++) {
    int64_t before = count;
    for (int64_t at = graph->start[found[k]]; at < graph->start[found[k] + 1]; at++) {
      int64_t node = graph->column_of[at] - search->first;
      if (node < 0 || node >= graph->rows || search->level_of[node] != UNSEEN) continue;
      search->level_of[node] = search->level_of[found[k]] + 1;
      found[count++] = node;
    }
    if (count - before > 1) qsort_r(found + before, count - before, sizeof *found, by_degree, (void *)graph);
  }
  return count;
}

// The search starts again from its furthest node of least degree, while that makes it deeper.
static int64_t order_component(const Search *search, int64_t root, int64_t *found) {
  for (int searches = 1, depth = 0;; searches++) {
    int64_t count = search_from(search, root, found);
    int reached = search->level_of[found[count - 1]];
    if (reached <= depth || searches == MOST_SEARCHES_FOR_AN_EDGE) return count;
    depth = reached;
    root = found[count - 1];
    for (int64_t k = 0; k < count; k++) {
      if (search->level_of[found[k]] == depth && degree(search->graph, found[k]) < degree(search->graph, root))
        root = found[k];
      search->level_of[found[k]] = UNSEEN;
    }
  }
}

kry_status order_by_rcm(const Listing *graph, int64_t first, int64_t *order) {
  Search search = {graph, first, allocate(graph->rows, sizeof(int32_t))};
  if (!search.level_of) return out_of_memory();
  for (int64_t node = 0, count = 0; node < graph->rows; node++)
    if (search.level_of[node] == UNSEEN) count += order_component(&search, node, order + count);
  for (int64_t low = 0, high = graph->rows - 1; low < high; low++, high--) {
    int64_t node = order[low];
    order[low] = order[high];
    order[high] = node;
  }
  free(search.level_of);
  return KRY_OK;
}
