// A search for the largest key is carried as a pair of doubles: the key, and 1 + its index. So zeros mean that nothing
// has been seen. NaN beats any number, and of equal keys the lowest index wins, in whatever order they are met.
#pragma once

#include "runtime/core/value.h"

enum { EXTREME_KEY, EXTREME_PLACE, EXTREME_SUMS };

PORTABLE void extreme_add(double *pair, double key, double place) {
  bool is_nan = double_is_nan(key), was_nan = double_is_nan(pair[EXTREME_KEY]);
  bool is_tie = key == pair[EXTREME_KEY] || (is_nan && was_nan);
  bool wins = is_tie ? place < pair[EXTREME_PLACE] : key > pair[EXTREME_KEY] || is_nan;
  if (place == 0 || (pair[EXTREME_PLACE] != 0 && !wins)) return;
  pair[EXTREME_KEY] = key;
  pair[EXTREME_PLACE] = place;
}

// Adds `count` doubles, which are pairs, to as many others.
PORTABLE void extremes_add(double *pairs, const double *others, int count) {
  for (int k = 0; k < count; k += EXTREME_SUMS) extreme_add(pairs + k, others[k], others[k + EXTREME_PLACE]);
}

// The same for a reduction's `count` doubles, of which only the first `extremes` are pairs.
PORTABLE void sums_add(double *sums, const double *others, int extremes, int count) {
  extremes_add(sums, others, extremes);
  for (int k = extremes; k < count; k++) sums[k] += others[k];
}
