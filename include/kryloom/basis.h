// Bases: from the values at an element's nodes to values and gradients at its points of quadrature.
//
// A tensor basis is on [-1, 1] in each direction, and numbers its nodes and points with the first direction fastest.
// Matrices are given row after row, with a row for each point and a column for each node, and are copied.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_basis_s *kry_basis;

typedef enum { KRY_GAUSS = 0, KRY_GAUSS_LOBATTO = 1 } kry_quadrature;

// `count` places in [-1, 1], ascending, and their weights. Gauss-Lobatto needs at least 2.
KRY_API kry_status kry_quadrature_get(kry_quadrature quadrature, int count, double *places, double *weights);

// For 1 to 3 dimensions, with 1 to 16 nodes and points along each. Lagrange's nodes are Gauss-Lobatto's places, or the
// middle if there is one.
KRY_API kry_status kry_basis_create_lagrange(int dimension, int nodes, int points, kry_quadrature quadrature,
                                             kry_basis *basis);
// From the matrices and weights of one direction.
KRY_API kry_status kry_basis_create_tensor(int dimension, int nodes, int points, const double *values,
                                           const double *derivatives, const double *weights, kry_basis *basis);
// For any shape, such as a simplex, with up to 1024 nodes and points in all. `derivatives` has a matrix for each
// direction.
KRY_API kry_status kry_basis_create(int dimension, int nodes, int points, const double *values,
                                    const double *derivatives, const double *weights, kry_basis *basis);
KRY_API void kry_basis_destroy(kry_basis basis);

KRY_API int kry_basis_dimension(kry_basis basis);
// Of a whole element.
KRY_API int kry_basis_nodes(kry_basis basis);
KRY_API int kry_basis_points(kry_basis basis);

typedef enum {
  KRY_EVALUATE_NONE = 0, // the data is at the points already
  KRY_EVALUATE_VALUES = 1,
  KRY_EVALUATE_GRADIENTS = 2, // along the reference element's directions
  KRY_EVALUATE_WEIGHTS = 3,
} kry_evaluation;

// Not collective, and can be recorded. A rank's rows of `at_nodes` are any number of groups with an entry for each
// node, such as an element vector. For each, `at_points` has an entry for each point; for gradients, that for each
// direction in turn. For weights, `at_nodes` is NULL.
KRY_API kry_status kry_basis_apply(kry_context ctx, kry_basis basis, kry_evaluation evaluation, kry_vec at_nodes,
                                   kry_vec at_points);
KRY_API kry_status kry_basis_apply_transpose(kry_context ctx, kry_basis basis, kry_evaluation evaluation,
                                             kry_vec at_points, kry_vec at_nodes);

#ifdef __cplusplus
}
#endif
