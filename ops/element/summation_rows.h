// One row of a restriction's transpose: one text for the CPU, nvcc and generated kernels.
//
// A row's sources are entries of the element vector, or the complements of ghosts' numbers. Or its only one is
// OWN_INPUT, and it takes that row of the operator's input.
#pragma once

#include "runtime/graph/block.h"

enum { SUMMED_ENTRIES, SUMMED_GHOSTS, SUM_STARTS, SUM_SOURCES, SUMMED_INPUT, SUM_INPUTS };
enum { OWN_INPUT = -0x7fffffff - 1 };

PORTABLE double summed_entry(kry_type type, const Block *inputs, int row, int source) {
  const void *data = source >= 0           ? inputs[SUMMED_ENTRIES].data
                     : source == OWN_INPUT ? inputs[SUMMED_INPUT].data
                                           : inputs[SUMMED_GHOSTS].data;
  return value_load(data, source >= 0 ? source : source == OWN_INPUT ? row : ~source, type).re;
}

#ifdef __CUDACC__
// A batch's loads are all issued before any is used.
template <class T> DEVICE T sum_of_row(const Block *inputs, int row) {
  constexpr int batch = 4;
  const int *starts = (const int *)inputs[SUM_STARTS].data, *sources = (const int *)inputs[SUM_SOURCES].data;
  int end = starts[row + 1];
  double sum = 0;
#pragma unroll 1
  for (int first = starts[row]; first < end; first += batch) {
    int own[batch];
    double entries[batch];
#pragma unroll
    for (int k = 0; k < batch; k++) own[k] = first + k < end ? sources[first + k] : 0;
#pragma unroll
    for (int k = 0; k < batch; k++) entries[k] = first + k < end ? summed_entry(type_of<T>, inputs, row, own[k]) : 0;
#pragma unroll
    for (int k = 0; k < batch; k++) sum += entries[k];
  }
  return number<T>(value_real(sum));
}

template <class T, class... Blocks> DEVICE T summed_row(int row, int column, Blocks... blocks) {
  const Block inputs[] = {blocks...};
  return sum_of_row<T>(inputs, row);
}
#endif
