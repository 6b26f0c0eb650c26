// Reductions are carried as doubles, whatever the type: "sums" that add, and pairs that keep the larger key.
#pragma once

#include "runtime/core/extremes.h"
#include "runtime/core/squares.h"
#include "runtime/graph/block.h"

// NVRTC has no math.h.
#ifndef INFINITY
#define INFINITY __longlong_as_double(0x7ff0000000000000LL)
#endif

typedef enum : unsigned {
  // Operands V, y, result, with a row for each column of the panel V and a column for each of y's. The first two have a
  // panel for each column of y, interleaved. Their sums lie column after column, without gaps.
  REDUCE_PANEL_DOT,
  REDUCE_PANEL_TDOT,
  REDUCE_GRAM,
  // Operands x, y, result. From here on there is one for each column of x.
  REDUCE_DOT,
  REDUCE_TDOT, // without conjugating
  // Operands x, result.
  REDUCE_SUM,
  REDUCE_NORM,
  REDUCE_NORM_1,
  REDUCE_NORM_INF,
  // Operands x, the index of its first row, perhaps the index found, and result.
  REDUCE_MIN,
  REDUCE_MAX,
} Reduction;

enum { MAX_SUMS_OF_A_RESULT = SQUARES_SUMS, OPERANDS_WITH_INDEX = 4 };

PORTABLE bool reduction_is_panel(Reduction reduction) {
  return reduction <= REDUCE_GRAM;
}

PORTABLE int reduction_vectors(Reduction reduction) {
  return reduction <= REDUCE_TDOT ? 2 : 1;
}

PORTABLE bool reduction_is_extreme(Reduction reduction) {
  return reduction >= REDUCE_NORM_INF;
}

PORTABLE bool reduction_has_first_row(Reduction reduction) {
  return reduction >= REDUCE_MIN;
}

// How many doubles make one result.
PORTABLE int reduction_sums(Reduction reduction, Domain domain) {
  if (reduction == REDUCE_NORM) return SQUARES_SUMS;
  if (reduction_is_extreme(reduction)) return EXTREME_SUMS;
  return domain == DOMAIN_COMPLEX && reduction != REDUCE_NORM_1 ? 2 : 1;
}

PORTABLE double extreme_key(Reduction reduction, kry_type type, Value x) {
  if (reduction == REDUCE_NORM_INF) return entry_modulus(type, x);
  return reduction == REDUCE_MIN ? -x.re : x.re;
}

PORTABLE Value reduction_result(Reduction reduction, Domain domain, const double *sums) {
  if (reduction == REDUCE_NORM) return value_real(squares_root(sums));
  if (reduction_has_first_row(reduction)) {
    double key = sums[EXTREME_PLACE] == 0 ? -INFINITY : sums[EXTREME_KEY];
    return value_real(reduction == REDUCE_MIN ? -key : key);
  }
  return value_complex(sums[0], domain == DOMAIN_COMPLEX && reduction <= REDUCE_SUM ? sums[1] : 0);
}

// The rows of a reduction's result that it writes.
PORTABLE int reduction_rows(Reduction reduction, Block x, Block result, bool *fits) {
  return reduction_is_panel(reduction) ? panel_columns(x, reduction != REDUCE_GRAM, result, fits) : 1;
}

// Stores a node's results, whose sums lie `spacing` apart. False if the shapes do not fit.
PORTABLE bool reduction_store(Reduction reduction, Domain domain, const double *sums, int spacing,
                              const Block *operands, int operand_count, Crew crew) {
  Block result = operands[operand_count - 1];
  bool fits = true;
  int rows = reduction_rows(reduction, operands[0], result, &fits);
  for (int k = crew.member; k < rows * result.columns; k += crew.size) {
    const double *own = sums + (long long)k * spacing;
    block_set(reduction_result(reduction, domain, own), result, k % rows, k / rows);
    if (operand_count == OPERANDS_WITH_INDEX)
      block_set(value_whole((long long)own[EXTREME_PLACE] - 1), operands[operand_count - 2], 0, k);
  }
  return fits;
}
