// Folding a sliced pattern, so that a product takes the values of its lower bands from the upper ones.
#pragma once

#include "ops/sparse/pattern.h"

// Whether nearly all of a square block's values are in banded slices.
bool can_fold(const SparseBlock *block);

// Makes two folded copies of its pattern. In both, each banded slice has a list that reads the mirror images and, right
// after it, one that reads its own values. `mirrored` points to the first of them, and `chosen` to the second.
[[nodiscard]] kry_status folds_create(const SparseBlock *block, Buffer **mirrored, Buffer **chosen);
