#include "runtime/cpu/strip_kernels.h"

#include <string.h>

#include "runtime/core/common.h"
#include "runtime/cpu/prefetch.h"

// Sums are kept in a fixed number of lanes, so they round alike with every instruction set.
enum { LANES = 32 };

static inline double add_lanes(double *lanes) {
#pragma GCC unroll 5
  for (int half = LANES / 2; half > 0; half /= 2)
    for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
  return lanes[0];
}

VECTORISED static double add_up(int n, const double *terms) {
  double lanes[LANES] = {0};
  int i = 0;
  for (; i + LANES <= n; i += LANES) {
#pragma GCC unroll 32
    for (int lane = 0; lane < LANES; lane++) lanes[lane] += terms[i + lane];
  }
  double rest = 0;
  for (; i < n; i++) rest += terms[i];
  return add_lanes(lanes) + rest;
}

// Most strips hold nothing that beats the best so far, which is quick to see.
VECTORISED static void keep_largest(int n, const double *keys, int64_t first_index, double *pair) {
  double best = pair[EXTREME_KEY];
  int64_t rivals = pair[EXTREME_PLACE] == 0;
#pragma omp simd reduction(+ : rivals)
  for (int i = 0; i < n; i++) rivals += !(keys[i] <= best);
  for (int i = 0; i < n && rivals > 0; i++) extreme_add(pair, keys[i], (double)(first_index + i + 1));
}

#define TEMPLATE "runtime/cpu/strip_kernels.inc"
#include "runtime/core/each_type.h"

const StripKernels *strip_kernels(kry_type type) {
  static const StripKernels *const tables[] = {&kernels_f32, &kernels_f64, &kernels_c32, &kernels_c64};
  return tables[type];
}
