// The built-in CPU kernels. Each works on one strip, and its output may be one of its inputs.
#pragma once

#include <stdint.h>

#include "runtime/graph/formula.h"
#include "runtime/graph/reduction.h"

enum { STRIP_ROWS = 512, COLUMNS_AT_ONCE = 4 };

typedef struct {
  void (*fill)(int n, Value a, void *out);
  void (*scale)(int n, Value a, const void *x, void *out);
  void (*add_scaled)(int n, Value a, const void *x, const void *y, void *out);
  void (*multiply)(int n, const void *x, const void *y, void *out);
  // Any term that term_on_entries knows. Inputs that it does not use are still read.
  void (*entrywise)(TermKind kind, int n, const void *a, const void *b, const void *c, void *out);
  void (*convert)(int n, const void *x, kry_type type, void *out);
  // Adds up to COLUMNS_AT_ONCE columns, which are not the output, times the weights from `first` on.
  void (*add_columns)(int n, Block tile, int count, Block weights, int first, void *out);
  // These add to `sums`.
  void (*dot)(int n, const void *x, const void *y, double *sums);
  void (*tdot)(int n, const void *x, const void *y, double *sums);
  void (*dots)(const void *x, int64_t stride, const void *y, double *sums); // of COLUMNS_AT_ONCE whole strips
  void (*sum)(int n, const void *x, double *sums);
  void (*moduli)(int n, const void *x, double *sums);
  void (*squares)(int n, const void *x, double *sums);
  void (*extreme)(Reduction reduction, int n, const void *x, int64_t first_index, double *pair);
} StripKernels;

const StripKernels *strip_kernels(kry_type type);
