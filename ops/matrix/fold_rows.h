// Whether a slice may read the mirror images of its values: one text for the CPU and the GPU.
#pragma once

#include "ops/sparse/format.h"

enum { FOLD_MIRRORED, FOLD_CHOSEN, FOLD_VALUES };

// Bits are compared, and those of the padding too, so that folding changes no product in any way.
PORTABLE bool lane_is_mirrored(const Pattern *mirrored, Slice slice, int lane, const void *values, int entry_words) {
  const Fold *folds = folds_of(mirrored, slice);
  const unsigned *own = (const unsigned *)values + ((long long)slice.first_group * SLICE_ROWS + lane) * entry_words;
  unsigned differences = 0;
  for (int group = 0; group < slice.width && folds[group].offset < 0; group++) {
    const unsigned *value = own + (long long)group * SLICE_ROWS * entry_words;
    const unsigned *image = own + (long long)fold_place(folds[group], lane) * entry_words;
    for (int word = 0; word < entry_words; word++) differences |= value[word] ^ image[word];
  }
  return differences == 0;
}

// The words of a pattern that are not its slices.
PORTABLE bool is_outside_slices(const Pattern *pattern, long long word) {
  long long slices = ((long long)pattern->rows + SLICE_ROWS - 1) / SLICE_ROWS, byte = word * (long long)sizeof(int);
  return byte < (long long)sizeof(Pattern) || byte >= (long long)sizeof(Pattern) + slices * (long long)sizeof(Slice);
}
