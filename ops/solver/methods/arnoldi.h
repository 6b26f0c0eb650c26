// What the kinds of restarted GMRES share. One Arnoldi step is recorded, on views that the loop's index places, and
// Givens rotations keep the Hessenberg matrix triangular.
//
// A step adds a column for each of the solve's to the basis and to the small matrices. In a block method it adds as
// many rows; otherwise one, and the columns' own problems lie interleaved.
#pragma once

#include "ops/solver/methods/steps.h"

enum { ARNOLDI_FLEXIBLE = 1, ARNOLDI_BLOCK = 2, ARNOLDI_PIPELINED = 4 };

// The calls for a block method, or those that end in _each.
typedef struct {
  kry_status (*mdot)(kry_context, kry_vec, kry_vec, kry_scalar);
  kry_status (*maxpy)(kry_context, kry_scalar, kry_vec, kry_scalar, kry_vec);
  kry_status (*multiply)(kry_context, kry_scalar, kry_scalar, kry_scalar);
  kry_status (*givens)(kry_context, kry_scalar, kry_scalar);
  kry_status (*rotate)(kry_context, kry_scalar, kry_scalar);
  kry_status (*solve_upper)(kry_context, kry_scalar, kry_scalar);
} Algebra;

typedef struct {
  const Algebra *algebra;
  int64_t steps, height; // the most in a cycle, and the rows that each adds
  kry_vec basis;
  kry_vec preconditioned; // M^-1 times the basis, if that is kept
  kry_vec z, w;           // for a step's own use
  kry_scalar hessenberg, rotations, rotated_rhs;
  kry_scalar j;          // the step
  kry_scalar top, under; // its first row, and the next step's
  kry_scalar first, end; // the same for its columns
  kry_scalar column;     // the step's, in the Hessenberg matrix
  kry_scalar is_alive;   // which of its vectors are not 0; absent if all that matter are
  kry_scalar norm;       // the estimate

  // With a recycled space, whose image C the basis is orthogonal to: C^H r, C^H A M^-1 times the basis, and the
  // Hessenberg matrix without rotations.
  kry_scalar rhs_in_image, in_image, plain;
} Arnoldi;

// Puts r into the basis.
Arnoldi arnoldi_begin(const kry_cycle *cycle, unsigned flags);
void arnoldi_open_loop(const kry_cycle *cycle, const Arnoldi *arnoldi);
// Takes the step's column, ends the iteration and the loop, and forms x.
void arnoldi_close_loop(const kry_cycle *cycle, const Arnoldi *arnoldi);
// All three, around a step that multiplies and orthogonalises.
Arnoldi arnoldi_cycle(const kry_cycle *cycle, unsigned flags);

// Makes r, in w, the first vectors of the basis and the first entries of the right-hand side.
void orthonormalise_residual(const kry_cycle *cycle, const Arnoldi *arnoldi);
// Orthogonalises w by classical Gram-Schmidt, into the step's column and the basis.
void orthonormalise_product(const kry_cycle *cycle, const Arnoldi *arnoldi);

// Some rows of a matrix, in the columns of one step.
static inline kry_scalar step_block(const kry_cycle *cycle, kry_scalar s, kry_scalar top, int64_t rows,
                                    kry_scalar first) {
  return kry_cycle_block(cycle, s, top, kry_int(rows), first, kry_int(cycle->columns));
}

static inline kry_vec step_vectors(const kry_cycle *cycle, kry_vec v, kry_scalar first) {
  return kry_cycle_columns(cycle, v, first, kry_int(cycle->columns));
}

static inline kry_scalar first_block(const kry_cycle *cycle, kry_scalar s, kry_scalar rows, kry_scalar columns) {
  return kry_cycle_block(cycle, s, kry_int(0), rows, kry_int(0), columns);
}
