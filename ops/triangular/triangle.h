#pragma once

#include <kryloom/triangular.h>

#include "ops/matrix/matrix.h"
#include "ops/triangular/substitute.h"

struct kry_triangle_s {
  kry_mat A;
  uint64_t structure_id;
  bool conjugates;
  Gather gather;
  kry_vec values;
  Buffer *pattern, *no_rows; // the second is what a rank solves when it is not its turn
  Buffer *sent_rows;         // NULL if no rank needs another's rows
  int ghost_count;
};
