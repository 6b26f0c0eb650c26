#include "ops/element/basis.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/core/status.h"

enum { MAX_IN_ALL = 1024 };

kry_basis basis_retain(kry_basis basis) {
  if (basis) basis->references++;
  return basis;
}

static void free_basis(kry_basis basis) {
  free(basis->values);
  free(basis->derivatives);
  free(basis->weights);
  free(basis);
}

void kry_basis_destroy(kry_basis basis) {
  if (basis && --basis->references == 0) free_basis(basis);
}

// With matrices of zeros. NULL if memory ran out.
static kry_basis basis_new(int dimension, int columns, int rows, bool is_tensor, bool is_uniform) {
  kry_basis basis = malloc(sizeof *basis);
  if (!basis) return NULL;
  *basis = (struct kry_basis_s){1, dimension, columns, rows, rows, columns, is_tensor, .is_uniform = is_uniform};
  for (int direction = 1; direction < dimension && is_tensor; direction++) {
    basis->nodes *= columns;
    basis->points *= rows;
  }
  basis->values = allocate((size_t)basis_value_matrices(basis) * rows * columns, sizeof(double));
  basis->derivatives = allocate((size_t)basis_derivative_matrices(basis) * rows * columns, sizeof(double));
  basis->weights = allocate(basis->points, sizeof(double));
  if (basis->values && basis->derivatives && basis->weights) return basis;
  free_basis(basis);
  return NULL;
}

[[nodiscard]] static kry_status check_sizes(const char *call, int dimension, int nodes, int points, int most) {
  if (dimension < 1 || dimension > MAX_DIMENSION)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the dimension is %d, and must be 1, 2 or 3", call, dimension);
  if (nodes >= 1 && nodes <= most && points >= 1 && points <= most) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: there are %d nodes and %d points, and each must be from 1 to %d", call, nodes,
                   points, most);
}

typedef struct {
  const double *values, *derivatives, *weights;
} Given;

static bool copy_if_finite(const double *from, int count, double *to) {
  bool is_finite = true;
  for (int k = 0; k < count; k++) is_finite &= isfinite(to[k] = from[k]) != 0;
  return is_finite;
}

// Whether it reads the same backwards, times `sign`, but for rounding.
static bool is_mirrored(const double *matrix, int count, double sign) {
  double largest = 0, difference = 0;
  for (int k = 0; k < count; k++) {
    largest = fmax(largest, fabs(matrix[k]));
    difference = fmax(difference, fabs(matrix[k] - sign * matrix[count - 1 - k]));
  }
  return difference <= 16 * DBL_EPSILON * largest;
}

[[nodiscard]] static kry_status create(const char *call, int dimension, int nodes, int points, bool is_tensor,
                                       Given given, kry_basis *basis) {
  if (!given.values || !given.derivatives || !given.weights || !basis) return null_argument(call);
  KRY_TRY(check_sizes(call, dimension, nodes, points, is_tensor ? MAX_ALONG : MAX_IN_ALL));
  kry_basis made = basis_new(dimension, nodes, points, is_tensor, true);
  if (!made) return out_of_memory();
  if (!copy_if_finite(given.values, nodes * points, made->values) ||
      !copy_if_finite(given.derivatives, basis_derivative_matrices(made) * nodes * points, made->derivatives) ||
      !copy_if_finite(given.weights, points, made->weights)) {
    free_basis(made);
    return kry_error(KRY_ERR_ARGUMENT, "%s: an entry or a weight is not finite", call);
  }
  for (int point = 0; point < made->points && is_tensor; point++) {
    made->weights[point] = 1;
    for (int direction = 0, rest = point; direction < dimension; direction++, rest /= points)
      made->weights[point] *= given.weights[rest % points];
  }
  made->is_collocated = is_tensor && nodes == points;
  for (int k = 0; k < nodes * points; k++) made->is_collocated &= made->values[k] == (k / nodes == k % nodes);
  made->is_mirrored =
      is_tensor && is_mirrored(made->values, nodes * points, 1) && is_mirrored(made->derivatives, nodes * points, -1);
  *basis = made;
  return KRY_OK;
}

kry_status kry_basis_create_tensor(int dimension, int nodes, int points, const double *values,
                                   const double *derivatives, const double *weights, kry_basis *basis) {
  return create(__func__, dimension, nodes, points, true, (Given){values, derivatives, weights}, basis);
}

kry_status kry_basis_create(int dimension, int nodes, int points, const double *values, const double *derivatives,
                            const double *weights, kry_basis *basis) {
  return create(__func__, dimension, nodes, points, false, (Given){values, derivatives, weights}, basis);
}

// A factor at a time, by the product rule.
static void evaluate_lagrange(int count, const double *nodes, int own, double x, double *value, double *derivative) {
  *value = 1;
  *derivative = 0;
  for (int other = 0; other < count; other++) {
    if (other == own) continue;
    double distance = nodes[own] - nodes[other];
    *derivative = (*derivative * (x - nodes[other]) + *value) / distance;
    *value *= (x - nodes[other]) / distance;
  }
}

kry_status kry_basis_create_lagrange(int dimension, int nodes, int points, kry_quadrature quadrature,
                                     kry_basis *basis) {
  double node_places[MAX_ALONG], places[MAX_ALONG], weights[MAX_ALONG];
  double values[MAX_ALONG * MAX_ALONG] = {0}, derivatives[MAX_ALONG * MAX_ALONG] = {0};
  KRY_TRY(check_sizes(__func__, dimension, nodes, points, MAX_ALONG));
  KRY_TRY(kry_quadrature_get(nodes > 1 ? KRY_GAUSS_LOBATTO : KRY_GAUSS, nodes, node_places, weights));
  KRY_TRY(kry_quadrature_get(quadrature, points, places, weights));
  for (int k = 0; k < nodes * points; k++)
    evaluate_lagrange(nodes, node_places, k % nodes, places[k / nodes], &values[k], &derivatives[k]);
  return create(__func__, dimension, nodes, points, true, (Given){values, derivatives, weights}, basis);
}

// The part's matrix for a direction of a tensor basis, or its only one.
static const double *matrix_of(BasisPart part, int direction) {
  if (part.basis->is_tensor) return part.direction == direction ? part.basis->derivatives : part.basis->values;
  return part.direction < 0 ? part.basis->values
                            : part.basis->derivatives + (size_t)part.direction * basis_matrix_size(part.basis);
}

kry_status basis_create_product(BasisPart left, BasisPart right, kry_basis *product) {
  kry_basis like = left.basis,
            made = *product = basis_new(like->dimension, like->columns, like->rows, like->is_tensor, false);
  if (!made) return out_of_memory();
  for (int direction = 0, size = basis_matrix_size(made); direction < basis_value_matrices(made); direction++)
    for (int k = 0; k < size; k++)
      made->values[direction * size + k] = matrix_of(left, direction)[k] * matrix_of(right, direction)[k];
  return KRY_OK;
}

int kry_basis_dimension(kry_basis basis) {
  return basis ? basis->dimension : 0;
}

int kry_basis_nodes(kry_basis basis) {
  return basis ? basis->nodes : 0;
}

int kry_basis_points(kry_basis basis) {
  return basis ? basis->points : 0;
}
