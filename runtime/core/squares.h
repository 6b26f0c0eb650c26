// Sums of squares that neither overflow nor underflow (Blue's method): tiny and huge entries are scaled and summed
// apart. The three sums add across threads and ranks like any others.
#pragma once

#include "runtime/core/value.h"

enum { SQUARES_MIDDLE, SQUARES_TINY, SQUARES_HUGE, SQUARES_SUMS };

PORTABLE void squares_add(double *sums, double x) {
  double size = fabs(x);
  bool tiny = size < 0x1p-480, huge = size > 0x1p480;
  double scaled = size * (tiny ? 0x1p600 : huge ? 0x1p-600 : 1);
  double square = scaled * scaled;
  sums[SQUARES_TINY] += tiny ? square : 0;
  sums[SQUARES_HUGE] += huge ? square : 0;
  sums[SQUARES_MIDDLE] += tiny || huge ? 0 : square;
}

PORTABLE double squares_root(const double *sums) {
  double middle = sqrt(sums[SQUARES_MIDDLE]);
  if (sums[SQUARES_HUGE] != 0) return hypotenuse(sqrt(sums[SQUARES_HUGE]) * 0x1p600, middle);
  if (sums[SQUARES_TINY] != 0) return hypotenuse(sqrt(sums[SQUARES_TINY]) * 0x1p-600, middle);
  return middle;
}
