#include "ops/solver/methods/arnoldi.h"

static const Algebra in_step = {kry_vec_mdot_each,     kry_vec_maxpy_each,    kry_dense_multiply_each,
                                kry_dense_givens_each, kry_dense_rotate_each, kry_dense_solve_upper_each};
static const Algebra together = {kry_vec_mdot,     kry_vec_maxpy,    kry_dense_multiply,
                                 kry_dense_givens, kry_dense_rotate, kry_dense_solve_upper};

static kry_type type_of_basis(const kry_cycle *cycle, unsigned flags) {
  static const char *const precisions[] = {"same", "single", NULL};
  kry_option_name name = kry_prefixed(cycle->prefix, "-ksp_gmres_basis_precision");
  int precision = KRY_PRECISION_SAME;
  kry_context_refuse(cycle->ctx, kry_options_get_choice(cycle->ctx, name.text, precisions, &precision));
  kry_type type = kry_type_in(cycle->type, (kry_precision)precision);
  if (type != cycle->type && (flags & ARNOLDI_PIPELINED))
    kry_context_refuse(
        cycle->ctx, kry_error(KRY_ERR_UNSUPPORTED, "pgmres cannot keep its basis in single precision (%s)", name.text));
  return type;
}

static void make_counters(const kry_cycle *cycle, Arnoldi *arnoldi) {
  arnoldi->top = arnoldi->first = arnoldi->j = counter(cycle);
  arnoldi->under = arnoldi->end = counter(cycle);
  if (cycle->columns > 1) {
    arnoldi->first = counter(cycle);
    arnoldi->end = counter(cycle);
  }
  if (arnoldi->height > 1) {
    arnoldi->top = arnoldi->first;
    arnoldi->under = arnoldi->end;
  }
  const kry_scalar all[] = {arnoldi->first, arnoldi->under, arnoldi->end};
  for (int k = 0; k < 3; k++) kry_scalar_copy(cycle->ctx, kry_int(0), all[k]);
}

// The restart counts the recycled vectors too.
Arnoldi arnoldi_begin(const kry_cycle *cycle, unsigned flags) {
  kry_context ctx = cycle->ctx;
  int64_t k = cycle->columns, height = flags & ARNOLDI_BLOCK ? k : 1, recycled = kry_vec_column_count(cycle->recycled);
  int64_t m = cycle->restart - recycled / height, rows = (m + 1) * height;
  Arnoldi arnoldi = {height > 1 ? &together : &in_step, m, height, .w = cycle->r};
  arnoldi.basis = kry_cycle_panel(cycle, type_of_basis(cycle, flags), (m + 1) * k);
  arnoldi.preconditioned = flags & ARNOLDI_FLEXIBLE ? kry_cycle_vector(cycle, m) : NULL;
  arnoldi.z = kry_cycle_vector(cycle, 1);
  arnoldi.hessenberg = zero_matrix(cycle, rows, m * k);
  arnoldi.rotations = zero_matrix(cycle, 2 * height, m * k);
  arnoldi.rotated_rhs = zero_matrix(cycle, rows, k);
  arnoldi.norm = scalar_from(cycle, KRY_F64, 1);
  make_counters(cycle, &arnoldi);
  arnoldi.column = step_block(cycle, arnoldi.hessenberg, kry_int(0), rows, arnoldi.first);
  if (recycled > 0 || height > 1) arnoldi.is_alive = kry_cycle_scalar(cycle, KRY_BOOL);
  if (recycled > 0) {
    arnoldi.rhs_in_image = kry_cycle_dense(cycle, cycle->type, recycled, k);
    arnoldi.in_image = zero_matrix(cycle, recycled, m * k);
    arnoldi.plain = zero_matrix(cycle, rows, m * k);
  }
  kry_vec_discard(ctx, arnoldi.basis);
  if (arnoldi.preconditioned) kry_vec_discard(ctx, arnoldi.preconditioned);
  orthonormalise_residual(cycle, &arnoldi);
  return arnoldi;
}

void arnoldi_open_loop(const kry_cycle *cycle, const Arnoldi *arnoldi) {
  kry_context ctx = cycle->ctx;
  kry_scalar steps = counter(cycle), width = kry_int(cycle->columns);
  kry_scalar_min(ctx, kry_int(arnoldi->steps), cycle->iterations_left, steps);
  kry_loop_begin_scalar(ctx, steps);
  kry_loop_index(ctx, arnoldi->j);
  if (arnoldi->height == 1) kry_scalar_add(ctx, arnoldi->j, kry_int(1), arnoldi->under);
  if (cycle->columns == 1) return;
  kry_scalar_mul(ctx, arnoldi->j, width, arnoldi->first);
  kry_scalar_add(ctx, arnoldi->first, width, arnoldi->end);
}

static void take_column_norms(const kry_cycle *cycle, int64_t rows, kry_scalar matrix, kry_scalar norms) {
  kry_context ctx = cycle->ctx;
  if (rows == 1) {
    kry_scalar_abs(ctx, matrix, norms);
    return;
  }
  kry_scalar squares = kry_cycle_dense(cycle, KRY_F64, rows, cycle->columns),
             ones = kry_cycle_dense(cycle, KRY_F64, 1, rows);
  kry_scalar_abs(ctx, matrix, squares);
  kry_scalar_mul(ctx, squares, squares, squares);
  kry_scalar_copy(ctx, kry_real(1), ones);
  kry_dense_multiply(ctx, ones, squares, norms);
  kry_scalar_sqrt(ctx, norms, norms);
}

// A pivot of 0 leaves its vector out of x. That is how a column that has left the cycle takes no more steps.
static void check_pivots(const kry_cycle *cycle, const Arnoldi *arnoldi) {
  kry_context ctx = cycle->ctx;
  kry_scalar pivots = step_block(cycle, arnoldi->hessenberg, arnoldi->top, arnoldi->height, arnoldi->first);
  kry_scalar is_singular = kry_cycle_scalar(cycle, KRY_BOOL);
  if (arnoldi->height == 1) {
    unless_running(cycle, 0, pivots);
  } else {
    kry_scalar diagonal = kry_cycle_scalar(cycle, cycle->type);
    kry_dense_get_diagonal(ctx, pivots, diagonal);
    pivots = diagonal;
  }
  kry_scalar_not(ctx, pivots, is_singular);
  if (arnoldi->is_alive.object) kry_scalar_and(ctx, is_singular, arnoldi->is_alive, is_singular);
  if (arnoldi->height > 1) {
    kry_scalar some_are = kry_cycle_dense(cycle, KRY_BOOL, 1, 1);
    kry_scalar_any(ctx, is_singular, some_are);
    is_singular = some_are;
  }
  kry_cycle_fail_if(cycle, is_singular, KRY_DIVERGED_BREAKDOWN);
}

static void triangulate(const kry_cycle *cycle, const Arnoldi *arnoldi) {
  kry_context ctx = cycle->ctx;
  const Algebra *algebra = arnoldi->algebra;
  int64_t height = arnoldi->height;
  kry_scalar zero = kry_int(0), rotation = step_block(cycle, arnoldi->rotations, zero, 2 * height, arnoldi->first);
  kry_scalar had_vectors = arnoldi->is_alive.object ? kry_cycle_scalar(cycle, cycle->type) : kry_no_scalar();
  kry_scalar last_rows = step_block(cycle, arnoldi->hessenberg, arnoldi->under, height, arnoldi->first);
  if (had_vectors.object) (height > 1 ? kry_dense_get_diagonal : kry_scalar_copy)(ctx, last_rows, had_vectors);
  if (arnoldi->plain.object)
    kry_scalar_copy(ctx, arnoldi->column,
                    step_block(cycle, arnoldi->plain, zero, (arnoldi->steps + 1) * height, arnoldi->first));

  algebra->rotate(ctx, first_block(cycle, arnoldi->rotations, kry_int(2 * height), arnoldi->first), arnoldi->column);
  algebra->givens(ctx, step_block(cycle, arnoldi->hessenberg, arnoldi->top, 2 * height, arnoldi->first), rotation);
  algebra->rotate(ctx, rotation, step_block(cycle, arnoldi->rotated_rhs, arnoldi->top, 2 * height, zero));
  take_column_norms(cycle, height, step_block(cycle, arnoldi->rotated_rhs, arnoldi->under, height, zero),
                    arnoldi->norm);
  unless_running(cycle, 0, arnoldi->norm);
  check_pivots(cycle, arnoldi);
  if (had_vectors.object) kry_scalar_and(ctx, had_vectors, kry_bool(true), arnoldi->is_alive);
}

// sum += U (C^H r - C^H A M^-1 V y)
static void add_recycled_part(const kry_cycle *cycle, const Arnoldi *arnoldi, kry_scalar y, kry_vec sum) {
  kry_context ctx = cycle->ctx;
  int64_t count = kry_vec_column_count(cycle->recycled);
  kry_scalar weights = kry_cycle_dense(cycle, cycle->type, count, cycle->columns);
  arnoldi->algebra->multiply(ctx, first_block(cycle, arnoldi->in_image, kry_int(count), arnoldi->end),
                             first_block(cycle, y, arnoldi->under, kry_int(cycle->columns)), weights);
  kry_scalar_sub(ctx, arnoldi->rhs_in_image, weights, weights);
  kry_vec_maxpy(ctx, kry_real(1), cycle->recycled, weights, sum);
}

static void form_x(const kry_cycle *cycle, const Arnoldi *arnoldi, kry_vec spare) {
  kry_context ctx = cycle->ctx;
  kry_scalar y = kry_cycle_dense(cycle, cycle->type, (arnoldi->steps + 1) * arnoldi->height, cycle->columns);
  kry_vec columns = arnoldi->preconditioned ? arnoldi->preconditioned : arnoldi->basis;
  kry_vec sum = arnoldi->preconditioned ? cycle->x : spare;
  kry_scalar_copy(ctx, arnoldi->rotated_rhs, y);
  arnoldi->algebra->solve_upper(ctx, first_block(cycle, arnoldi->hessenberg, arnoldi->under, arnoldi->end), y);
  kry_vec_set(ctx, kry_real(0), sum);
  arnoldi->algebra->maxpy(ctx, kry_real(1), kry_cycle_columns(cycle, columns, kry_int(0), arnoldi->end), y, sum);
  if (cycle->recycled) add_recycled_part(cycle, arnoldi, y, sum);
  if (!arnoldi->preconditioned) kry_pc_apply(ctx, cycle->pc, sum, cycle->x);
}

void arnoldi_close_loop(const kry_cycle *cycle, const Arnoldi *arnoldi) {
  triangulate(cycle, arnoldi);
  if (cycle->shows_x) form_x(cycle, arnoldi, kry_cycle_vector(cycle, 1));
  kry_cycle_end_iteration(cycle, arnoldi->norm);
  // The basis holds r only to its own precision.
  if (kry_vec_type(arnoldi->basis) != cycle->type) {
    kry_scalar is_spent = kry_cycle_scalar(cycle, KRY_BOOL);
    kry_scalar_less(cycle->ctx, arnoldi->norm, kry_real(FLT_EPSILON), is_spent);
    kry_cycle_leave_if(cycle, is_spent);
  }
  kry_loop_end(cycle->ctx);
  form_x(cycle, arnoldi, arnoldi->w);
}

Arnoldi arnoldi_cycle(const kry_cycle *cycle, unsigned flags) {
  kry_context ctx = cycle->ctx;
  Arnoldi arnoldi = arnoldi_begin(cycle, flags);
  arnoldi_open_loop(cycle, &arnoldi);
  kry_vec v = step_vectors(cycle, arnoldi.basis, arnoldi.first);
  if (kry_vec_type(v) != cycle->type) {
    kry_vec_convert(ctx, v, arnoldi.w);
    v = arnoldi.w;
  }
  kry_pc_apply(ctx, cycle->pc, v, arnoldi.z);
  if (arnoldi.preconditioned) kry_vec_copy(ctx, arnoldi.z, step_vectors(cycle, arnoldi.preconditioned, arnoldi.first));
  kry_mat_mult(ctx, cycle->A, arnoldi.z, arnoldi.w);
  orthonormalise_product(cycle, &arnoldi);
  arnoldi_close_loop(cycle, &arnoldi);
  return arnoldi;
}
