// b - A x for one row, as if computed in twice the precision: one text for the CPU, nvcc and generated kernels.
//
// Where x is huge, as for a singular matrix, the rounding errors of a plain product can cancel b exactly. Here each
// product's and each addition's error is found exactly, and summed apart.
#pragma once

#include "ops/sparse/cursor.h"

// The real part and the imaginary one.
typedef struct {
  double sums[2], errors[2];
} WideSum;

PORTABLE void wide_add_product(double a, double b, double *sum, double *error) {
  double product = a * b, total = *sum + product, taken = total - *sum;
  *error += ((*sum - (total - taken)) + (product - taken)) + fma(a, b, -product);
  *sum = total;
}

PORTABLE void wide_subtract(kry_type type, Value a, Value b, WideSum *wide) {
  wide_add_product(-a.re, b.re, &wide->sums[0], &wide->errors[0]);
  if (type_domain(type) != DOMAIN_COMPLEX) return;
  wide_add_product(a.im, b.im, &wide->sums[0], &wide->errors[0]);
  wide_add_product(-a.re, b.im, &wide->sums[1], &wide->errors[1]);
  wide_add_product(-a.im, b.re, &wide->sums[1], &wide->errors[1]);
}

PORTABLE void wide_subtract_row(kry_type type, const Pattern *pattern, Block values, Block x, int row, int column,
                                WideSum *wide) {
  for (Cursor cursor = cursor_begin(pattern, row); cursor_next(&cursor);)
    wide_subtract(type, value_load(values.data, cursor.position, type),
                  value_load(x.data, column * x.stride + cursor.column, type), wide);
}

// `inputs` are a product's, with b in the place of the partial sums.
PORTABLE WideSum residual_begin(kry_type type, const Block *inputs, int row, int column) {
  Value b = value_load(inputs[PARTIAL_SUMS].data, row + column * inputs[PARTIAL_SUMS].stride, type);
  WideSum wide = {{b.re, b.im}, {0, 0}};
  return wide;
}

// After an overflow the error is NaN, and would hide that the sum is infinite.
PORTABLE double wide_round(double sum, double error) {
  return value_is_finite(value_real(error)) ? sum + error : sum;
}

// After the rank's own block.
PORTABLE Value residual_end(kry_type type, const Block *inputs, int row, int column, WideSum wide) {
  const Pattern *ghost = ghost_pattern(inputs);
  if (ghost) wide_subtract_row(type, ghost, inputs[PRODUCT_VALUES], inputs[PRODUCT_GHOSTS], row, column, &wide);
  return value_complex(wide_round(wide.sums[0], wide.errors[0]), wide_round(wide.sums[1], wide.errors[1]));
}

PORTABLE Value residual_row(kry_type type, const Block *inputs, int row, int column) {
  WideSum wide = residual_begin(type, inputs, row, column);
  const Pattern *own = (const Pattern *)inputs[OWN_PATTERN].data;
  wide_subtract_row(type, own, inputs[PRODUCT_VALUES], inputs[PRODUCT_X], row, column, &wide);
  return residual_end(type, inputs, row, column, wide);
}
