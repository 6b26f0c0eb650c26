// Diffusion on an m x m x m grid with a Dirichlet boundary. Each edge has its own weight in [1, 2), a hash of its two
// ends; the diagonal is the sum of a point's weights, those of edges that leave the grid too.
#include "ops/gallery/gallery.h"

enum { MAX_POINTS = 27, ANISOTROPY = 1000 };

static double weight_between(int64_t a, int64_t b) {
  uint64_t hash = (uint64_t)min64(a, b) * 0x9E3779B97F4A7C15U + (uint64_t)max64(a, b);
  hash ^= hash >> 31;
  hash *= 0xD6E8FEB86659FD93U;
  hash ^= hash >> 32;
  return 1 + 0x1p-53 * (double)(hash >> 11);
}

static bool is_inside(int64_t m, int64_t coordinate) {
  return coordinate >= 0 && coordinate < m;
}

static int64_t count_rows(int64_t m) {
  return m * m * m;
}

static int64_t neighbours(int64_t m, int64_t coordinate) {
  return is_inside(m, coordinate - 1) + is_inside(m, coordinate + 1);
}

static int64_t count_7(int64_t m, int64_t row) {
  return 1 + neighbours(m, row % m) + neighbours(m, row / m % m) + neighbours(m, row / m / m);
}

static int64_t count_27(int64_t m, int64_t row) {
  return (1 + neighbours(m, row % m)) * (1 + neighbours(m, row / m % m)) * (1 + neighbours(m, row / m / m));
}

static inline void fill_row(const Generated *grid, bool has_corners, double x_factor, int64_t local_row) {
  int64_t m = grid->side, row = grid->first_row + local_row, x = row % m, y = row / m % m, z = row / m / m;
  int64_t at = grid->start[local_row], diagonal_at = at;
  double diagonal = 0;
#pragma GCC unroll 27
  for (int k = 0; k < MAX_POINTS; k++) {
    int to_x = k % 3 - 1, to_y = k / 3 % 3 - 1, to_z = k / 9 - 1, steps = (to_x != 0) + (to_y != 0) + (to_z != 0);
    if (steps > 1 && !has_corners) continue;
    int64_t column = row + to_x + m * (to_y + m * to_z);
    double weight = steps == 0 ? 0 : weight_between(row, column) * (to_x != 0 ? x_factor : 1);
    diagonal += weight;
    if (!is_inside(m, x + to_x) || !is_inside(m, y + to_y) || !is_inside(m, z + to_z)) continue;
    if (steps == 0) diagonal_at = at;
    grid->column_of[at] = column;
    value_store(value_real(-weight), grid->values, at++, grid->type);
  }
  value_store(value_real(diagonal), grid->values, diagonal_at, grid->type);
}

static void fill_7(const Generated *grid, int64_t local_row) {
  fill_row(grid, false, 1, local_row);
}

static void fill_27(const Generated *grid, int64_t local_row) {
  fill_row(grid, true, 1, local_row);
}

static void fill_anisotropic(const Generated *grid, int64_t local_row) {
  fill_row(grid, false, ANISOTROPY, local_row);
}

const Gallery gallery_poisson7 = {"poisson7", 1, 7, count_rows, count_7, fill_7};
const Gallery gallery_poisson27 = {"poisson27", 1, MAX_POINTS, count_rows, count_27, fill_27};
const Gallery gallery_anisotropic = {"anisotropic", 1, 7, count_rows, count_7, fill_anisotropic};
