// What is behind a basis.
#pragma once

#include <stdatomic.h>

#include <kryloom/basis.h>

enum { MAX_DIMENSION = 3, MAX_ALONG = 16 };

// Its matrices have `rows` x `columns` entries. A tensor basis has one of values for each direction, and one of
// derivatives. Any other has one of values, and one of derivatives for each direction.
struct kry_basis_s {
  atomic_int references;
  int dimension, nodes, points, rows, columns;
  bool is_tensor;
  bool is_collocated; // the values are the identity
  bool is_uniform;    // all directions have the first's
  bool is_mirrored;   // nodes and points lie alike from both ends
  double *values, *derivatives;
  double *weights; // of all points
};

kry_basis basis_retain(kry_basis basis);

static inline int basis_matrix_size(kry_basis basis) {
  return basis->rows * basis->columns;
}

static inline int basis_value_matrices(kry_basis basis) {
  return basis->is_tensor && !basis->is_uniform ? basis->dimension : 1;
}

static inline int basis_derivative_matrices(kry_basis basis) {
  return basis->is_tensor ? 1 : basis->dimension;
}

// What takes the nodes to one of a field's entries at the points: the values, or the derivatives in a direction.
typedef struct {
  kry_basis basis;
  int direction; // -1 for the values
} BasisPart;

// One whose values are those of two parts, multiplied entry by entry. Their bases have one shape.
[[nodiscard]] kry_status basis_create_product(BasisPart left, BasisPart right, kry_basis *product);
