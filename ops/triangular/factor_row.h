// One row of an incomplete LU factorisation, in place: one text for the CPU and the GPU. It needs the rows that a solve
// with the lower triangle would.
#pragma once

#include "ops/triangular/substitute.h"

// After TRIANGLE and TRIANGLE_VALUES, which are the lower one's.
enum { UPPER_TRIANGLE = TRIANGLE_GHOSTS, UPPER_VALUES = ROWS_DONE + 1, PIVOTS };

// Looks for ascending columns in one row.
typedef struct {
  const int *columns;
  int at, end;
} RowSearch;

PORTABLE bool find_column(RowSearch *search, int column) {
  while (search->at < search->end && search->columns[search->at] < column) search->at++;
  return search->at < search->end && search->columns[search->at] == column;
}

PORTABLE void subtract_entry(kry_type type, Value amount, void *values, int at) {
  value_store(value_sub(type_domain(type), value_load(values, at, type), amount), values, at, type);
}

PORTABLE void factor_row(kry_type type, const Block *operands, int row) {
  const Triangle *lower = (const Triangle *)operands[TRIANGLE].data,
                 *upper = (const Triangle *)operands[UPPER_TRIANGLE].data;
  void *left = operands[TRIANGLE_VALUES].data, *right = operands[UPPER_VALUES].data, *pivots = operands[PIVOTS].data;
  Domain domain = type_domain(type);
  int end = triangle_row_end(lower, row), diagonal = triangle_row_end(upper, row);
  Value pivot = value_add(domain, value_load(right, diagonal, type), value_load(pivots, row, type));
  for (int at = triangle_starts(lower)[row]; at < end; at++) {
    int above = triangle_columns(lower)[at], above_end = triangle_row_end(upper, above);
    Value factor = value_div(domain, value_load(left, at, type), value_load(right, above_end, type));
    value_store(factor, left, at, type);
    RowSearch before = {triangle_columns(lower), at + 1, end},
              after = {triangle_columns(upper), triangle_starts(upper)[row], diagonal};
    for (int from = triangle_starts(upper)[above]; from < above_end; from++) {
      int column = triangle_columns(upper)[from];
      Value amount = value_mul(domain, factor, value_load(right, from, type));
      if (column == row) pivot = value_sub(domain, pivot, amount);
      if (column < row && find_column(&before, column)) subtract_entry(type, amount, left, before.at);
      if (column > row && find_column(&after, column)) subtract_entry(type, amount, right, after.at);
    }
  }
  value_store(pivot, right, diagonal, type);
  value_store(pivot, pivots, row, type);
}
