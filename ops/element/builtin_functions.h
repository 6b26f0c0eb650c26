// The built-in pointwise functions: one text for the CPU and the GPU. Each takes the dimension and the components
// first.
#pragma once

#include "runtime/core/value.h"

// Of the map from the reference element, padded to 3 x 3 with the identity.
typedef struct {
  double inverse[3][3]; // [reference direction][coordinate]
  double measure;       // the weight times the determinant's modulus
} Mapping;

PORTABLE Mapping mapping_at(int dimension, int points, const double *const *in, int i) {
  double jacobian[3][3];
  for (int c = 0; c < 3; c++)
    for (int d = 0; d < 3; d++)
      jacobian[c][d] = c < dimension && d < dimension ? in[0][(d * dimension + c) * points + i] : c == d;
  Mapping mapping;
  double determinant = 0;
  for (int d = 0; d < 3; d++) {
    for (int c = 0; c < 3; c++)
      mapping.inverse[d][c] = jacobian[(c + 1) % 3][(d + 1) % 3] * jacobian[(c + 2) % 3][(d + 2) % 3] -
                              jacobian[(c + 1) % 3][(d + 2) % 3] * jacobian[(c + 2) % 3][(d + 1) % 3];
    determinant += jacobian[0][d] * mapping.inverse[d][0];
  }
  double reciprocal = 1 / determinant;
  for (int k = 0; k < 9; k++) mapping.inverse[k / 3][k % 3] *= reciprocal;
  mapping.measure = in[1][i] * fabs(determinant);
  return mapping;
}

// Where entry (a, b) of a symmetric matrix is, in its upper triangle.
PORTABLE int symmetric_place(int dimension, int a, int b) {
  int low = a < b ? a : b, high = a < b ? b : a;
  return low * (2 * dimension - low - 1) / 2 + high;
}

PORTABLE void mass_geometry(int dimension, int components, const void *context, int points, const double *const *in,
                            double *const *out) {
  for (int i = 0; i < points; i++) out[0][i] = mapping_at(dimension, points, in, i).measure;
}

PORTABLE void laplace_geometry(int dimension, int components, const void *context, int points, const double *const *in,
                               double *const *out) {
  for (int i = 0; i < points; i++) {
    Mapping mapping = mapping_at(dimension, points, in, i);
    for (int a = 0; a < dimension; a++) {
      for (int b = a; b < dimension; b++) {
        double sum = 0;
        for (int c = 0; c < dimension; c++) sum += mapping.inverse[a][c] * mapping.inverse[b][c];
        out[0][symmetric_place(dimension, a, b) * points + i] = mapping.measure * sum;
      }
    }
  }
}

// The measure, and then the inverse.
PORTABLE void elasticity_geometry(int dimension, int components, const void *context, int points,
                                  const double *const *in, double *const *out) {
  for (int i = 0; i < points; i++) {
    Mapping mapping = mapping_at(dimension, points, in, i);
    out[0][i] = mapping.measure;
    for (int k = 0; k < dimension * dimension; k++)
      out[0][(1 + k) * points + i] = mapping.inverse[k / dimension][k % dimension];
  }
}

PORTABLE void mass(int dimension, int components, const void *context, int points, const double *const *in,
                   double *const *out) {
  const double *u = in[0], *geometry = in[1];
  double *v = out[0];
  for (int c = 0; c < components; c++)
    for (int i = 0; i < points; i++) v[c * points + i] = geometry[i] * u[c * points + i];
}

PORTABLE void laplace(int dimension, int components, const void *context, int points, const double *const *in,
                      double *const *out) {
  const double *u = in[0], *geometry = in[1];
  double *v = out[0];
  for (int c = 0; c < components; c++) {
#pragma GCC ivdep
    for (int i = 0; i < points; i++) {
      for (int a = 0; a < dimension; a++) {
        double sum = 0;
        for (int b = 0; b < dimension; b++)
          sum += geometry[symmetric_place(dimension, a, b) * points + i] * u[(b * components + c) * points + i];
        v[(a * components + c) * points + i] = sum;
      }
    }
  }
}

// Entry (c, x) of the gradient of the displacement.
PORTABLE double displacement_slope(int dimension, int points, const double *u, const double *inverse, int c, int x) {
  double sum = 0;
  for (long long d = 0; d < dimension; d++)
    sum += u[(d * dimension + c) * points] * inverse[(d * dimension + x) * points];
  return sum;
}

PORTABLE void elasticity(int dimension, int components, const void *context, int points, const double *const *in,
                         double *const *out) {
  double lambda = ((const double *)context)[0], mu = ((const double *)context)[1], *v = out[0];
  const double *u = in[0], *measure = in[1], *inverse = in[1] + points;
#pragma GCC ivdep
  for (int i = 0; i < points; i++) {
    double slopes[3][3] = {{0}}, trace = 0;
    for (int k = 0; k < dimension * dimension; k++)
      slopes[k / dimension][k % dimension] =
          displacement_slope(dimension, points, u + i, inverse + i, k / dimension, k % dimension);
    for (int c = 0; c < dimension; c++) trace += slopes[c][c];
    for (int k = 0; k < dimension * dimension; k++) {
      int d = k / dimension, c = k % dimension;
      double sum = lambda * trace * inverse[(d * dimension + c) * points + i];
      for (int x = 0; x < dimension; x++)
        sum += mu * (slopes[c][x] + slopes[x][c]) * inverse[(d * dimension + x) * points + i];
      v[k * points + i] = measure[i] * sum;
    }
  }
}

// `components` is the size of its one input and output.
PORTABLE void identity(int dimension, int components, const void *context, int points, const double *const *in,
                       double *const *out) {
  for (int k = 0; k < components * points; k++) out[0][k] = in[0][k];
}
