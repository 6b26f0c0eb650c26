// Linear elasticity on m x m x m trilinear unit cubes, clamped at z = 0, whose nodes have no rows. Young's modulus is
// 1, and Poisson's ratio 0.3.
#include "ops/gallery/gallery.h"

static constexpr double first_lame = 0.3 / (1.3 * 0.4);
static constexpr double shear_modulus = 1 / 2.6;

typedef struct {
  int64_t at[3];
} Corner;

static Corner corner_of(int64_t m, int64_t row) {
  int64_t number = row / 3;
  return (Corner){{number % (m + 1), number / (m + 1) % (m + 1), number / (m + 1) / (m + 1) + 1}};
}

static bool has_rows(int64_t m, int axis, int64_t place) {
  return place >= (axis == 2) && place <= m;
}

static int64_t count_rows(int64_t m) {
  return 3 * (m + 1) * (m + 1) * m;
}

static int64_t count_entries(int64_t m, int64_t row) {
  Corner node = corner_of(m, row);
  int64_t entries = 3;
  for (int axis = 0; axis < 3; axis++)
    entries *= 1 + has_rows(m, axis, node.at[axis] - 1) + has_rows(m, axis, node.at[axis] + 1);
  return entries;
}

// Of the product of the hat functions at a and b, or of their slopes, along one axis.
static double line_integral(int64_t m, int64_t a, bool takes_slope_of_a, int64_t b, bool takes_slope_of_b) {
  double sum = 0;
  for (int64_t left = max64(max64(a, b) - 1, 0); left <= min64(min64(a, b), m - 1); left++) {
    double factor_a = !takes_slope_of_a ? 0.5 : a == left ? -1 : 1;
    double factor_b = !takes_slope_of_b ? 0.5 : b == left ? -1 : 1;
    sum += takes_slope_of_a || takes_slope_of_b ? factor_a * factor_b : a == b ? 1.0 / 3 : 1.0 / 6;
  }
  return sum;
}

// Of a's function differentiated along i, times b's along j.
static double integral(int64_t m, Corner a, int i, Corner b, int j) {
  double product = 1;
  for (int axis = 0; axis < 3; axis++) product *= line_integral(m, a.at[axis], axis == i, b.at[axis], axis == j);
  return product;
}

static double stiffness(int64_t m, Corner a, int i, Corner b, int j) {
  double shear = integral(m, a, j, b, i);
  for (int axis = 0; axis < 3 && i == j; axis++) shear += integral(m, a, axis, b, axis);
  return first_lame * integral(m, a, i, b, j) + shear_modulus * shear;
}

static void fill_row(const Generated *body, int64_t local_row) {
  int64_t m = body->side, row = body->first_row + local_row, at = body->start[local_row];
  Corner own = corner_of(m, row);
  for (int k = 0; k < 27; k++) {
    Corner other = {{own.at[0] + k % 3 - 1, own.at[1] + k / 3 % 3 - 1, own.at[2] + k / 9 - 1}};
    if (!has_rows(m, 0, other.at[0]) || !has_rows(m, 1, other.at[1]) || !has_rows(m, 2, other.at[2])) continue;
    for (int component = 0; component < 3; component++, at++) {
      body->column_of[at] = 3 * (other.at[0] + (m + 1) * (other.at[1] + (m + 1) * (other.at[2] - 1))) + component;
      value_store(value_real(stiffness(m, own, (int)(row % 3), other, component)), body->values, at, body->type);
    }
  }
}

static double coordinate(int64_t m, int64_t row) {
  return (double)corner_of(m, row).at[row % 3];
}

const Gallery gallery_elasticity = {"elasticity", 3, 81, count_rows, count_entries, fill_row, coordinate};
