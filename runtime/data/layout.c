#include "runtime/data/layout.h"

#include <stdlib.h>
#include <string.h>

kry_layout layout_new(uint64_t comm_id, int rank, int ranks) {
  kry_layout layout = calloc(1, sizeof *layout + (ranks + 1) * sizeof(int64_t));
  if (!layout) return NULL;
  layout->references = 1;
  layout->comm_id = comm_id;
  layout->rank = rank;
  layout->ranks = ranks;
  layout->block_size = 1;
  return layout;
}

kry_layout layout_new_private(int64_t rows) {
  kry_layout layout = layout_new(0, 0, 1);
  if (layout) layout->first_row[1] = rows;
  return layout;
}

kry_layout layout_new_like(kry_layout like) {
  kry_layout layout = layout_new(like->comm_id, like->rank, like->ranks);
  if (!layout) return NULL;
  memcpy(layout->first_row, like->first_row, (like->ranks + 1) * sizeof(int64_t));
  layout->block_size = like->block_size;
  return layout;
}

kry_layout layout_retain(kry_layout layout) {
  if (layout) layout->references++;
  return layout;
}

void kry_layout_destroy(kry_layout layout) {
  if (!layout || --layout->references > 0) return;
  if (layout->ghost_update) layout->free_ghost_update(layout->ghost_update);
  kry_layout_destroy(layout->placed_like);
  kry_layout_destroy(layout->plain);
  kry_layout_destroy(layout->with_ghosts);
  free(layout->global_of);
  free(layout);
}

int kry_layout_ranks(kry_layout layout) {
  return layout ? layout->ranks : 0;
}

int64_t kry_layout_rows(kry_layout layout) {
  return layout ? layout->first_row[layout->ranks] : 0;
}

int64_t kry_layout_first_row(kry_layout layout) {
  return layout ? layout->first_row[layout->rank] : 0;
}

int64_t kry_layout_local_rows(kry_layout layout) {
  return layout ? layout->first_row[layout->rank + 1] - layout->first_row[layout->rank] : 0;
}

bool kry_layout_equal(kry_layout a, kry_layout b) {
  if (!a || !b) return false;
  if (a == b) return true;
  if (a->ranks != b->ranks || (a->ranks > 1 && a->comm_id != b->comm_id)) return false;
  return memcmp(a->first_row, b->first_row, (a->ranks + 1) * sizeof(int64_t)) == 0;
}
