// One row of a gather: one text for the CPU, nvcc and generated kernels.
//
// Each row has a word in `firsts`. It is the row's only source, if that is on this rank, and otherwise the complement
// of a place in `lists`. There is the number of sources, and then each: a row, or the complement of a ghost's number.
#pragma once

#include "runtime/graph/block.h"

// Without an exchange, the ghosts are the source again.
enum { GATHERED_FROM, GATHERED_GHOSTS, GATHER_FIRSTS, GATHER_LISTS, GATHER_INPUTS };

// The list at place 0 is empty.
enum { NOTHING_TO_GATHER = ~0 };

PORTABLE Value gathered_entry(kry_type type, const Block *inputs, int row) {
  int first = ((const int *)inputs[GATHER_FIRSTS].data)[row];
  if (first >= 0) return value_load(inputs[GATHERED_FROM].data, first, type);
  const int *list = (const int *)inputs[GATHER_LISTS].data + ~first;
  Value sum = value_real(0);
  for (int k = 1; k <= list[0]; k++) {
    Value entry = list[k] >= 0 ? value_load(inputs[GATHERED_FROM].data, list[k], type)
                               : value_load(inputs[GATHERED_GHOSTS].data, ~list[k], type);
    sum = k == 1 ? entry : value_add(type_domain(type), sum, entry);
  }
  return sum;
}

#ifdef __CUDACC_RTC__
template <class T, class... Blocks> DEVICE T gathered_row(int row, int column, Blocks... blocks) {
  const Block inputs[] = {blocks...};
  return number<T>(gathered_entry(type_of<T>, inputs, row));
}
#endif
