// Block conjugate gradients in Dubrulle's form, which has no breakdowns. The residuals are W S, for orthonormal W, and
// the recurrences are on W: so columns that become dependent, or differ in size, cannot make the small systems
// singular. A column of W that is exactly dependent becomes 0, and drops out.
#include "ops/solver/methods/steps.h"

// A Hermitian matrix that should be definite, but for its rows of zeros.
typedef struct {
  kry_scalar matrix, inverse;
  kry_scalar sign; // the first one's; it starts as 0
  kry_reason failure;
} Form;

typedef struct {
  kry_vec w, z, p, q; // z = M^-1 w, and q = A p
  kry_scalar shares;  // S
  kry_scalar factor;  // by which the last step has multiplied them
  kry_scalar rank;    // of w
  Form wz, pq;
} Work;

static kry_scalar square_matrix(const kry_cycle *cycle) {
  return kry_cycle_dense(cycle, cycle->type, cycle->columns, cycle->columns);
}

static kry_scalar product_of(const kry_cycle *cycle, kry_scalar left, kry_scalar right) {
  kry_scalar product = square_matrix(cycle);
  kry_dense_multiply(cycle->ctx, left, right, product);
  return product;
}

static kry_scalar adjoint_of(const kry_cycle *cycle, kry_scalar matrix) {
  kry_scalar adjoint = square_matrix(cycle);
  kry_dense_adjoint(cycle->ctx, matrix, adjoint);
  return adjoint;
}

static void take_real_diagonal(const kry_cycle *cycle, kry_scalar matrix, kry_scalar reals) {
  kry_scalar diagonal = kry_cycle_scalar(cycle, cycle->type);
  kry_dense_get_diagonal(cycle->ctx, matrix, diagonal);
  kry_scalar_real_part(cycle->ctx, diagonal, reals);
}

static Form form_begin(const kry_cycle *cycle, kry_reason failure) {
  Form form = {square_matrix(cycle), square_matrix(cycle), kry_cycle_dense(cycle, KRY_F64, 1, 1), failure};
  kry_scalar_copy(cycle->ctx, kry_real(0), form.sign);
  return form;
}

// If it is not definite, the inverse is 0 and the solve fails.
static void invert(const kry_cycle *cycle, const Form *form, kry_scalar rank) {
  kry_context ctx = cycle->ctx;
  kry_scalar diagonal = real_scalar(cycle), factor = square_matrix(cycle), root = square_matrix(cycle);
  kry_scalar sign = kry_cycle_dense(cycle, KRY_F64, 1, 1), holds = kry_cycle_dense(cycle, KRY_BOOL, 1, 1);
  kry_scalar pivots = counter(cycle);
  take_real_diagonal(cycle, form->matrix, diagonal);
  kry_scalar_greatest(ctx, diagonal, sign, kry_no_scalar());
  kry_scalar_less(ctx, kry_real(0), sign, holds);
  kry_scalar_select(ctx, holds, kry_real(1), kry_real(-1), sign);
  kry_scalar_select(ctx, form->sign, form->sign, sign, form->sign);

  kry_scalar_mul(ctx, form->sign, form->matrix, factor);
  kry_dense_cholesky(ctx, 0, factor);
  take_real_diagonal(cycle, factor, diagonal);
  kry_scalar_count(ctx, diagonal, pivots);
  kry_scalar_equal(ctx, pivots, rank, holds);
  kry_dense_set_identity(ctx, root);
  kry_dense_solve_upper(ctx, factor, root);
  kry_scalar_select(ctx, holds, form->sign, kry_real(0), sign);
  kry_scalar_mul(ctx, sign, product_of(cycle, root, adjoint_of(cycle, root)), form->inverse);
  fail_unless(cycle, holds, form->failure);
}

static void orthonormalise(const kry_cycle *cycle, const Work *work, kry_scalar factor) {
  kry_vec_qr(cycle->ctx, kry_real(0), work->w, factor, work->rank);
  kry_pc_apply(cycle->ctx, cycle->pc, work->w, work->z);
  kry_vec_mdot(cycle->ctx, work->w, work->z, work->wz.matrix);
}

static void take_step(const kry_cycle *cycle, const Work *work) {
  kry_context ctx = cycle->ctx;
  kry_mat_mult(ctx, cycle->A, work->p, work->q);
  kry_vec_mdot(ctx, work->p, work->q, work->pq.matrix);
  invert(cycle, &work->pq, work->rank);
  kry_scalar step = product_of(cycle, work->pq.inverse, work->wz.matrix), of_x = product_of(cycle, step, work->shares);
  kry_vec_maxpy(ctx, kry_real(1), work->p, of_x, cycle->x);
  kry_vec_maxpy(ctx, kry_real(-1), work->q, step, work->w);
  orthonormalise(cycle, work, work->factor);
  kry_scalar_copy(ctx, product_of(cycle, work->factor, work->shares), work->shares);
}

// Each norm is that of S in some inner product.
static void measure(const kry_cycle *cycle, const Work *work, kry_scalar norm) {
  kry_context ctx = cycle->ctx;
  kry_scalar weighted = work->shares;
  if (cycle->norm_type == KRY_NORM_NATURAL) weighted = product_of(cycle, work->wz.matrix, work->shares);
  if (cycle->norm_type == KRY_NORM_PRECONDITIONED) {
    kry_scalar zz = square_matrix(cycle);
    kry_vec_mdot(ctx, work->z, work->z, zz);
    weighted = product_of(cycle, zz, work->shares);
  }
  take_real_diagonal(cycle, product_of(cycle, adjoint_of(cycle, work->shares), weighted), norm);
  kry_scalar_abs(ctx, norm, norm);
  kry_scalar_sqrt(ctx, norm, norm);
}

// p = z + p (the former w^H z)^-1 factor^H (w^H z)
static void turn(const kry_cycle *cycle, const Work *work) {
  kry_context ctx = cycle->ctx;
  kry_scalar of_p =
      product_of(cycle, work->wz.inverse, product_of(cycle, adjoint_of(cycle, work->factor), work->wz.matrix));
  kry_vec_maxpy(ctx, kry_real(1), work->p, of_p, work->z);
  kry_vec_copy(ctx, work->z, work->p);
}

static void record_cycle(const kry_cycle *cycle) {
  Work work = {cycle->r,
               kry_cycle_vector(cycle, 1),
               kry_cycle_vector(cycle, 1),
               kry_cycle_vector(cycle, 1),
               square_matrix(cycle),
               square_matrix(cycle),
               counter(cycle),
               form_begin(cycle, KRY_DIVERGED_INDEFINITE_PC),
               form_begin(cycle, KRY_DIVERGED_INDEFINITE_MAT)};
  kry_scalar norm = real_scalar(cycle);
  orthonormalise(cycle, &work, work.shares);
  kry_vec_copy(cycle->ctx, work.z, work.p);

  kry_loop_begin_scalar(cycle->ctx, cycle->iterations_left);
  invert(cycle, &work.wz, work.rank);
  take_step(cycle, &work);
  measure(cycle, &work, norm);
  turn(cycle, &work);
  kry_cycle_end_iteration(cycle, norm);
  kry_loop_end(cycle->ctx);
}

const kry_method method_bcg = {"bcg", record_cycle, KRY_METHOD_ANY_NORM | KRY_METHOD_BLOCK};
