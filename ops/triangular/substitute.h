// One row of a triangular solve, in place: one text for the CPU and the GPU.
//
// A triangle is 32-bit words: a Triangle; the rows in the order of their levels; where each row's entries start, and
// the last's end; and their columns. A column is a row of x or, if it is negative, the complement of a ghost's number.
// Unless the diagonal is 1, it is a row's last entry.
#pragma once

#include "runtime/graph/block.h"

enum { TRIANGLE, TRIANGLE_VALUES, TRIANGLE_GHOSTS, ROWS_DONE, SOLUTION };

typedef struct {
  int rows;
  int is_upper, is_unit;
} Triangle;

PORTABLE const int *triangle_order(const Triangle *triangle) {
  return (const int *)(triangle + 1);
}

PORTABLE const int *triangle_starts(const Triangle *triangle) {
  return triangle_order(triangle) + triangle->rows;
}

PORTABLE const int *triangle_columns(const Triangle *triangle) {
  return triangle_starts(triangle) + triangle->rows + 1;
}

// Where the entries that are not on the diagonal end.
PORTABLE int triangle_row_end(const Triangle *triangle, int row) {
  return triangle_starts(triangle)[row + 1] - (triangle->is_unit ? 0 : 1);
}

PORTABLE void substitute_row(kry_type type, const Block *operands, int row) {
  const Triangle *triangle = (const Triangle *)operands[TRIANGLE].data;
  const int *columns = triangle_columns(triangle), end = triangle_row_end(triangle, row);
  const void *values = operands[TRIANGLE_VALUES].data;
  Block x = operands[SOLUTION], ghosts = operands[TRIANGLE_GHOSTS];
  Domain domain = type_domain(type);
  for (long long k = 0; k < x.columns; k++) {
    Value sum = value_load(x.data, row + k * x.stride, type);
    for (int at = triangle_starts(triangle)[row]; at < end; at++) {
      Value known = columns[at] >= 0 ? value_load(x.data, columns[at] + k * x.stride, type)
                                     : value_load(ghosts.data, ~columns[at] + k * ghosts.stride, type);
      sum = value_sub(domain, sum, value_mul(domain, value_load(values, at, type), known));
    }
    if (!triangle->is_unit) sum = value_div(domain, sum, value_load(values, end, type));
    value_store(sum, x.data, row + k * x.stride, type);
  }
}
