// How rows are divided over ranks.
#pragma once

#include <stdatomic.h>

#include <kryloom/layout.h>

// Kernels index a rank's rows with int, and step past the end by up to a grid.
constexpr int32_t MAX_LOCAL_ROWS = INT32_MAX - (1 << 22);

struct kry_layout_s {
  atomic_int references;
  uint64_t comm_id;
  int rank, ranks;
  int64_t block_size;
  int64_t *global_of, mapped_rows; // the local-to-global map, if there is one
  // A ghosted layout is equal to `plain`. Its vectors have the rows of `with_ghosts`, and `ghost_update` is the scatter
  // into those.
  kry_layout plain, with_ghosts;
  void *ghost_update;
  void (*free_ghost_update)(void *);
  kry_layout placed_like; // if not NULL, the layout whose size decides where work on this one runs
  int64_t first_row[];    // of each rank, then the total
};

// The caller fills in first_row. NULL if memory ran out.
kry_layout layout_new(uint64_t comm_id, int rank, int ranks);
// With the same rows and block size, and nothing else. NULL if memory ran out.
kry_layout layout_new_like(kry_layout like);
kry_layout layout_retain(kry_layout layout);
// Rows of this rank's alone. NULL if memory ran out.
kry_layout layout_new_private(int64_t rows);
