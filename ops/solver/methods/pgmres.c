// Pipelined GMRES, after Ghysels and others: one reduction, beside the product. With B = A M^-1, the newest column u of
// the basis is not yet scaled; `image` is B u, by a recurrence, and w is B times that.
#include "ops/solver/methods/arnoldi.h"

typedef struct {
  Arnoldi arnoldi;
  kry_vec image;
  kry_scalar plain;         // the Hessenberg matrix, without rotations
  kry_scalar norm, inverse; // of u
  // The next u is inverse image - V h, and its image inverse w + of_image image - V g.
  kry_scalar h, g, of_image;
} Pipeline;

static void multiply(const kry_cycle *cycle, const Arnoldi *arnoldi, kry_vec x, kry_vec y) {
  kry_pc_apply(cycle->ctx, cycle->pc, x, arnoldi->z);
  kry_mat_mult(cycle->ctx, cycle->A, arnoldi->z, y);
}

// Where u is: its row in h, and its first column; and the same for the one after it.
typedef struct {
  kry_scalar top, first, under, end;
} Place;

static void reduce(const kry_cycle *cycle, const Pipeline *line, Place u) {
  const Arnoldi *arnoldi = &line->arnoldi;
  kry_vec_norm(cycle->ctx, step_vectors(cycle, arnoldi->basis, u.first), line->norm);
  kry_vec_mdot_each(cycle->ctx, kry_cycle_columns(cycle, arnoldi->basis, kry_int(0), u.end), line->image, line->h);
  multiply(cycle, arnoldi, line->image, arnoldi->w);
}

// B V = V H for the columns before u, so B V h needs no product.
static void find_coefficients(const kry_cycle *cycle, const Pipeline *line, Place u) {
  kry_context ctx = cycle->ctx;
  kry_scalar zero = kry_int(0), width = kry_int(cycle->columns), last = step_block(cycle, line->h, u.top, 1, zero);
  kry_scalar ones = kry_cycle_dense(cycle, KRY_F64, cycle->restart + 1, 1), inverses = line->inverse;
  divide_safely(ctx, kry_real(1), line->norm, line->inverse, kry_cycle_scalar(cycle, KRY_BOOL));
  if (cycle->columns > 1) {
    inverses = kry_cycle_dense(cycle, KRY_F64, cycle->restart + 1, cycle->columns);
    kry_scalar_copy(ctx, kry_real(1), ones);
    kry_dense_multiply(ctx, ones, line->inverse, inverses);
  }
  kry_scalar_mul(ctx, inverses, line->h, line->h);
  kry_scalar_mul(ctx, line->inverse, last, last);
  kry_scalar_copy(ctx, line->h, step_block(cycle, line->plain, zero, cycle->restart + 1, u.first));
  kry_dense_multiply_each(ctx, first_block(cycle, line->plain, u.under, u.first),
                          first_block(cycle, line->h, u.top, width), first_block(cycle, line->g, u.under, width));
  kry_scalar_mul(ctx, line->inverse, last, line->of_image);
  kry_scalar_neg(ctx, line->of_image, line->of_image);
}

static void extend_basis(const kry_cycle *cycle, const Pipeline *line) {
  kry_context ctx = cycle->ctx;
  const Arnoldi *arnoldi = &line->arnoldi;
  kry_vec so_far = kry_cycle_columns(cycle, arnoldi->basis, kry_int(0), arnoldi->end), u = arnoldi->z;
  kry_vec_scale(ctx, line->inverse, step_vectors(cycle, arnoldi->basis, arnoldi->first));
  kry_vec_axpby(ctx, line->inverse, line->image, kry_real(0), u);
  kry_vec_maxpy_each(ctx, kry_real(-1), so_far, line->h, u);
  kry_vec_axpby(ctx, line->inverse, arnoldi->w, line->of_image, line->image);
  kry_vec_maxpy_each(ctx, kry_real(-1), so_far, line->g, line->image);
  kry_vec_copy(ctx, u, step_vectors(cycle, arnoldi->basis, arnoldi->end));
}

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  int64_t size = cycle->restart + 1, k = cycle->columns;
  kry_scalar zero = kry_int(0), one = kry_int(1);
  Pipeline line = {arnoldi_begin(cycle, ARNOLDI_PIPELINED),
                   kry_cycle_vector(cycle, 1),
                   zero_matrix(cycle, size, size * k),
                   real_scalar(cycle),
                   real_scalar(cycle),
                   zero_matrix(cycle, size, k),
                   zero_matrix(cycle, size, k),
                   wide_scalar(cycle)};
  const Arnoldi *arnoldi = &line.arnoldi;
  Place start = {zero, zero, one, kry_int(k)}, next = {arnoldi->under, arnoldi->end, counter(cycle), counter(cycle)};
  multiply(cycle, arnoldi, cycle->r, line.image);
  reduce(cycle, &line, start);
  find_coefficients(cycle, &line, start);

  arnoldi_open_loop(cycle, arnoldi);
  kry_scalar_add(ctx, next.top, one, next.under);
  kry_scalar_add(ctx, next.first, kry_int(k), next.end);
  extend_basis(cycle, &line);
  reduce(cycle, &line, next);
  kry_scalar_copy(ctx, line.norm, step_block(cycle, line.plain, arnoldi->under, 1, arnoldi->first));
  kry_scalar_copy(ctx, step_block(cycle, line.plain, zero, size, arnoldi->first), arnoldi->column);
  find_coefficients(cycle, &line, next);
  arnoldi_close_loop(cycle, arnoldi);
}

const kry_method method_pgmres = {"pgmres", record_cycle,
                                  KRY_METHOD_RESTARTS | KRY_METHOD_EITHER_SIDE | KRY_METHOD_KEEPS_COLUMNS};
