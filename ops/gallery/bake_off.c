// The CEED bake-off problems. Nodes are numbered along x first, and an element is the rank's that has its middle node.
#include <kryloom/element.h>

#include <math.h>
#include <stdlib.h>

#include "ops/matrix/matrix.h"

enum { PROBLEMS = 6, MAX_DEGREE = 14, MAX_SIDE = 1 << 14, GEOMETRY_DEGREE = 2 };

typedef struct {
  int64_t m;
  int degree, components;
} Grid;

typedef struct {
  int64_t first_element, elements;
  kry_layout layout, of_coordinates;
  kry_restriction restriction;
  kry_basis basis;
  kry_geometry geometry;
  kry_elements term;
  int64_t *fixed, fixed_count;
} Parts;

static int64_t side_of(Grid grid) {
  return grid.m * grid.degree + 1;
}

static int64_t rows_of(Grid grid) {
  return side_of(grid) * side_of(grid) * side_of(grid) * grid.components;
}

int64_t kry_bake_off_rows(int number, int64_t m, int degree) {
  bool exists = number >= 1 && number <= PROBLEMS && m >= 1 && m <= MAX_SIDE && degree >= 1 && degree <= MAX_DEGREE;
  return exists ? rows_of((Grid){m, degree, number % 2 ? 1 : 3}) : 0;
}

static int64_t row_in(Grid grid, int64_t element, int64_t i, int64_t j, int64_t k) {
  int64_t x = element % grid.m * grid.degree + i, y = element / grid.m % grid.m * grid.degree + j;
  int64_t z = element / grid.m / grid.m * grid.degree + k;
  return ((z * side_of(grid) + y) * side_of(grid) + x) * grid.components;
}

// The first whose middle is not before that row.
static int64_t element_from(Grid grid, int64_t row) {
  int64_t low = 0, high = grid.m * grid.m * grid.m, middle = grid.degree / 2;
  while (low < high) {
    int64_t element = (low + high) / 2;
    if (row_in(grid, element, middle, middle, middle) < row)
      low = element + 1;
    else
      high = element;
  }
  return low;
}

[[nodiscard]] static kry_status create_restriction(kry_context ctx, Grid grid, const Parts *parts, kry_layout layout,
                                                   kry_restriction *restriction) {
  int along = grid.degree + 1, nodes = along * along * along;
  int64_t *indices = allocate(parts->elements * nodes, sizeof *indices), *next = indices;
  for (int64_t element = parts->first_element; indices && element < parts->first_element + parts->elements; element++)
    for (int line = 0; line < along * along; line++)
      for (int64_t i = 0, row = row_in(grid, element, 0, line % along, line / along); i < along; i++)
        *next++ = row + i * grid.components;
  kry_status status = kry_context_agree(ctx, indices ? KRY_OK : out_of_memory());
  kry_element_shape shape = {parts->elements, nodes, grid.components};
  if (status == KRY_OK) status = kry_restriction_create(ctx, layout, shape, 1, indices, KRY_OWN, restriction);
  if (status != KRY_OK) free(indices);
  return status;
}

// The cube keeps its faces, and each coordinate inside it is moved by a wave along the next.
static double coordinate_of(Grid grid, int64_t row) {
  int64_t side = side_of(grid), node = row / 3;
  const int64_t places[] = {node % side, node / side % side, node / side / side};
  double own = (double)places[row % 3] / (double)(side - 1), next = (double)places[(row + 1) % 3] / (double)(side - 1);
  return own + 0.3 * own * (1 - own) * cos(M_PI * next);
}

[[nodiscard]] static kry_status create_coordinates(kry_context ctx, Grid grid, Parts *parts) {
  KRY_TRY(kry_layout_create_blocked(ctx, rows_of(grid), 3, &parts->of_coordinates));
  int64_t rows = kry_layout_local_rows(parts->of_coordinates), first = kry_layout_first_row(parts->of_coordinates);
  double *values = allocate(rows, sizeof *values);
  for (int64_t row = 0; values && row < rows; row++) values[row] = coordinate_of(grid, first + row);
  kry_status status =
      values ? kry_vec_create(ctx, parts->of_coordinates, KRY_F64, 1, &parts->geometry.coordinates) : out_of_memory();
  if (status == KRY_OK) status = kry_vec_set_values(ctx, values, parts->geometry.coordinates);
  free(values);
  KRY_TRY(kry_context_agree(ctx, status));
  return create_restriction(ctx, grid, parts, parts->of_coordinates, &parts->geometry.restriction);
}

[[nodiscard]] static kry_status list_boundary(Grid grid, Parts *parts) {
  int64_t side = side_of(grid), first = kry_layout_first_row(parts->layout),
          rows = kry_layout_local_rows(parts->layout);
  parts->fixed = allocate(min64(rows, 6 * side * side * grid.components), sizeof(int64_t));
  for (int64_t row = first; parts->fixed && row < first + rows; row++) {
    int64_t node = row / grid.components, last = side - 1;
    if (node % side % last == 0 || node / side % side % last == 0 || node / side / side % last == 0)
      parts->fixed[parts->fixed_count++] = row;
  }
  return parts->fixed ? KRY_OK : out_of_memory();
}

[[nodiscard]] static kry_status check_memory_for(const Parts *parts, int points, Grid grid, kry_type type) {
  double bytes = (double)parts->elements * pow(points, 3) * (6.0 * type_size(type) + 32 * grid.components);
  if (bytes <= (double)physical_memory()) return KRY_OK;
  return kry_error(KRY_ERR_MEMORY, "a rank's elements need about %.3g GB, and this machine has %.3g GB", 1e-9 * bytes,
                   1e-9 * (double)physical_memory());
}

[[nodiscard]] static kry_status create(kry_context ctx, int number, Grid grid, kry_type type, Parts *parts,
                                       kry_mat *A) {
  bool is_mass = number <= 2, is_collocated = number >= 5;
  int points = grid.degree + (is_collocated ? 1 : 2);
  kry_quadrature quadrature = is_collocated ? KRY_GAUSS_LOBATTO : KRY_GAUSS;
  KRY_TRY(kry_layout_create_blocked(ctx, rows_of(grid), grid.components, &parts->layout));
  int64_t first_row = kry_layout_first_row(parts->layout);
  parts->first_element = element_from(grid, first_row);
  parts->elements = element_from(grid, first_row + kry_layout_local_rows(parts->layout)) - parts->first_element;
  kry_status status = check_memory_for(parts, points, grid, type);
  if (status == KRY_OK) status = kry_basis_create_lagrange(3, grid.degree + 1, points, quadrature, &parts->basis);
  if (status == KRY_OK)
    status = kry_basis_create_lagrange(3, GEOMETRY_DEGREE + 1, points, quadrature, &parts->geometry.basis);
  if (status == KRY_OK && !is_mass) status = list_boundary(grid, parts);
  KRY_TRY(kry_context_agree(ctx, status));
  KRY_TRY(create_coordinates(ctx, (Grid){grid.m, GEOMETRY_DEGREE, 3}, parts));
  KRY_TRY(create_restriction(ctx, grid, parts, parts->layout, &parts->restriction));
  KRY_TRY(kry_elements_create_builtin(ctx, is_mass ? "mass" : "laplace", type, parts->geometry, parts->restriction,
                                      parts->basis, &parts->term));
  return kry_mat_create_elements(ctx, 1, &parts->term, parts->fixed_count, parts->fixed, A);
}

[[nodiscard]] static kry_status check(kry_context ctx, const char *call, int number, int64_t m, int degree,
                                      kry_type type) {
  KRY_TRY(context_check_not_recording(ctx, call));
  if (type_domain(type) != DOMAIN_REAL)
    return kry_error(KRY_ERR_UNSUPPORTED, "an element operator's type must be f32 or f64");
  if (kry_bake_off_rows(number, m, degree) > 0) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT,
                   "the bake-off has problems 1 to %d, with 1 to %d elements a side, of degree 1 to %d", PROBLEMS,
                   MAX_SIDE, MAX_DEGREE);
}

kry_status kry_mat_create_bake_off(kry_context ctx, int number, int64_t m, int degree, kry_type type, kry_mat *A) {
  KRY_TRY(kry_context_refuse(ctx, check(ctx, __func__, number, m, degree, type)));
  Parts parts = {0};
  kry_status status = create(ctx, number, (Grid){m, degree, number % 2 ? 1 : 3}, type, &parts, A);
  free(parts.fixed);
  kry_elements_destroy(parts.term);
  kry_vec_destroy(parts.geometry.coordinates);
  kry_restriction_destroy(parts.geometry.restriction);
  kry_restriction_destroy(parts.restriction);
  kry_basis_destroy(parts.geometry.basis);
  kry_basis_destroy(parts.basis);
  kry_layout_destroy(parts.of_coordinates);
  kry_layout_destroy(parts.layout);
  return status;
}
