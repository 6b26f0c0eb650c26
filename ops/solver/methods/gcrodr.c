// GCRO-DR, after Parks and others: GMRES on what the recycled space U leaves. After each cycle, U becomes the harmonic
// Ritz vectors of least modulus in the span of U and the basis V.
//
// With C = A U, the cycle has found A V = C B + V H. So A [U V] = [C V] G, for G = [I B; 0 H], and those vectors are
// the dominant ones of G^+ [C V]^H [U V]. Columns that run in step share one U, which the slowest of them renews.
#include "ops/solver/methods/arnoldi.h"

// Copies the chosen column of a step into that step's column of a matrix for one problem.
static void pick(const kry_cycle *cycle, int64_t rows, kry_scalar from, kry_scalar place, kry_scalar step,
                 kry_scalar to) {
  kry_scalar zero = kry_int(0), one = kry_int(1);
  kry_scalar_copy(cycle->ctx, kry_cycle_block(cycle, from, zero, kry_int(rows), place, one),
                  kry_cycle_block(cycle, to, zero, kry_int(rows), step, one));
}

static void pick_vector(const kry_cycle *cycle, kry_vec from, kry_scalar place, kry_scalar step, kry_vec to) {
  kry_vec_copy(cycle->ctx, kry_cycle_columns(cycle, from, place, kry_int(1)),
               kry_cycle_columns(cycle, to, step, kry_int(1)));
}

static Arnoldi pick_slowest(const kry_cycle *cycle, const Arnoldi *all) {
  kry_context ctx = cycle->ctx;
  int64_t m = all->steps, recycled = kry_vec_column_count(cycle->recycled);
  kry_scalar place = counter(cycle), step = counter(cycle);
  Arnoldi one = {.steps = m, .height = 1, .under = all->under};
  one.basis = kry_cycle_panel(cycle, kry_vec_type(all->basis), m + 1);
  one.hessenberg = zero_matrix(cycle, m + 1, m);
  one.plain = zero_matrix(cycle, m + 1, m);
  one.rotations = zero_matrix(cycle, 2, m);
  one.in_image = zero_matrix(cycle, recycled, m);
  kry_vec_discard(ctx, one.basis);
  kry_scalar_greatest(ctx, all->norm, kry_cycle_dense(cycle, KRY_F64, 1, 1), place);

  kry_loop_begin_scalar(ctx, all->under);
  kry_loop_index(ctx, step);
  pick(cycle, m + 1, all->hessenberg, place, step, one.hessenberg);
  pick(cycle, m + 1, all->plain, place, step, one.plain);
  pick(cycle, 2, all->rotations, place, step, one.rotations);
  pick(cycle, recycled, all->in_image, place, step, one.in_image);
  pick_vector(cycle, all->basis, place, step, one.basis);
  kry_scalar_add(ctx, place, kry_int(cycle->columns), place);
  kry_loop_end(ctx);
  pick_vector(cycle, all->basis, place, all->under, one.basis);
  return one;
}

typedef struct {
  const kry_cycle *cycle;
  const Arnoldi *arnoldi;  // of one problem
  int64_t recycled, most;  // the columns of U, and of H
  kry_vec used, with_next; // the basis without its last block, and with it
  kry_scalar size;         // of U, which is divided by it so that the blocks of the eigenproblem have one scale
} Renewal;

static kry_scalar part(const Renewal *renewal, kry_scalar s, int64_t top, int64_t rows, int64_t first,
                       int64_t columns) {
  return kry_cycle_block(renewal->cycle, s, kry_int(top), kry_int(rows), kry_int(first), kry_int(columns));
}

// H^+ V^H [U V], by the rotations that made H triangular.
static void fill_lower_rows(const Renewal *renewal, kry_scalar matrix) {
  const kry_cycle *cycle = renewal->cycle;
  const Arnoldi *arnoldi = renewal->arnoldi;
  kry_context ctx = cycle->ctx;
  int64_t recycled = renewal->recycled, rows = renewal->most + arnoldi->height, columns = recycled + renewal->most;
  kry_scalar used = arnoldi->under, sides = zero_matrix(cycle, rows, columns),
             of_U = part(renewal, sides, 0, rows, 0, recycled);
  kry_vec_mdot(ctx, renewal->with_next, cycle->recycled, of_U);
  kry_scalar_div(ctx, of_U, renewal->size, of_U);
  kry_dense_set_identity(ctx, part(renewal, sides, 0, rows, recycled, renewal->most));
  kry_dense_rotate(ctx, first_block(cycle, arnoldi->rotations, kry_int(2 * arnoldi->height), used), sides);
  kry_dense_solve_upper(ctx, first_block(cycle, arnoldi->hessenberg, used, used), sides);
  kry_scalar_copy(ctx, first_block(cycle, sides, used, kry_int(columns)),
                  kry_cycle_block(cycle, matrix, kry_int(recycled), used, kry_int(0), kry_int(columns)));
}

// [C^H U 0], less B times the lower rows.
static void fill_upper_rows(const Renewal *renewal, kry_scalar matrix) {
  const kry_cycle *cycle = renewal->cycle;
  kry_context ctx = cycle->ctx;
  int64_t recycled = renewal->recycled, columns = recycled + renewal->most;
  kry_scalar upper = part(renewal, matrix, 0, recycled, 0, columns),
             product = kry_cycle_dense(cycle, cycle->type, recycled, columns);
  kry_vec_mdot(ctx, cycle->recycled_image, cycle->recycled, part(renewal, matrix, 0, recycled, 0, recycled));
  kry_dense_multiply(ctx, renewal->arnoldi->in_image, part(renewal, matrix, recycled, renewal->most, 0, columns),
                     product);
  kry_scalar_mul(ctx, renewal->size, product, product);
  kry_scalar_sub(ctx, upper, product, upper);
}

// U = [U V] P, and C = [C V] G P.
static void combine(const Renewal *renewal, kry_scalar P) {
  const kry_cycle *cycle = renewal->cycle;
  const Arnoldi *arnoldi = renewal->arnoldi;
  kry_context ctx = cycle->ctx;
  int64_t recycled = renewal->recycled;
  kry_scalar of_U = part(renewal, P, 0, recycled, 0, recycled),
             of_V = part(renewal, P, recycled, renewal->most, 0, recycled);
  kry_scalar of_C = kry_cycle_dense(cycle, cycle->type, recycled, recycled);
  kry_scalar image_of_V = kry_cycle_dense(cycle, cycle->type, renewal->most + arnoldi->height, recycled);
  kry_scalar_div(ctx, of_U, renewal->size, of_U);
  kry_dense_multiply(ctx, arnoldi->in_image, of_V, of_C);
  kry_scalar_add(ctx, of_C, of_U, of_C);
  kry_dense_multiply(ctx, arnoldi->plain, of_V, image_of_V);
  kry_vec_multiply(ctx, cycle->recycled, of_U, cycle->recycled);
  kry_vec_maxpy(ctx, kry_real(1), renewal->used, of_V, cycle->recycled);
  kry_vec_multiply(ctx, cycle->recycled_image, of_C, cycle->recycled_image);
  kry_vec_maxpy(ctx, kry_real(1), renewal->with_next, image_of_V, cycle->recycled_image);
}

static void renew_space(const kry_cycle *cycle, const Arnoldi *arnoldi) {
  kry_context ctx = cycle->ctx;
  kry_scalar zero = kry_int(0), end = counter(cycle);
  kry_scalar_add(ctx, arnoldi->under, kry_int(arnoldi->height), end);
  Renewal renewal = {cycle, arnoldi, kry_vec_column_count(cycle->recycled), arnoldi->steps * arnoldi->height};
  renewal.used = kry_cycle_columns(cycle, arnoldi->basis, zero, arnoldi->under);
  renewal.with_next = kry_cycle_columns(cycle, arnoldi->basis, zero, end);
  renewal.size = kry_cycle_dense(cycle, KRY_F64, 1, 1);
  kry_scalar norms = kry_cycle_dense(cycle, KRY_F64, 1, renewal.recycled);
  kry_vec_norm(ctx, cycle->recycled, norms);
  kry_scalar_greatest(ctx, norms, renewal.size, kry_no_scalar());
  kry_scalar_select(ctx, renewal.size, renewal.size, kry_real(1), renewal.size);

  int64_t order = renewal.recycled + renewal.most;
  kry_scalar matrix = zero_matrix(cycle, order, order), P = zero_matrix(cycle, order, renewal.recycled);
  fill_lower_rows(&renewal, matrix);
  fill_upper_rows(&renewal, matrix);
  kry_scalar used = counter(cycle), count = kry_int(renewal.recycled);
  kry_scalar_add(ctx, count, arnoldi->under, used);
  kry_dense_dominant_subspace(ctx, first_block(cycle, matrix, used, used), first_block(cycle, P, used, count));
  combine(&renewal, P);
}

static void record_in_step(const kry_cycle *cycle) {
  Arnoldi arnoldi = arnoldi_cycle(cycle, 0);
  if (cycle->columns > 1) arnoldi = pick_slowest(cycle, &arnoldi);
  renew_space(cycle, &arnoldi);
}

static void record_block(const kry_cycle *cycle) {
  Arnoldi arnoldi = arnoldi_cycle(cycle, ARNOLDI_BLOCK);
  renew_space(cycle, &arnoldi);
}

enum { FLAGS = KRY_METHOD_RESTARTS | KRY_METHOD_EITHER_SIDE | KRY_METHOD_KEEPS_COLUMNS | KRY_METHOD_RECYCLES };

const kry_method method_gcrodr = {"gcrodr", record_in_step, FLAGS};
const kry_method method_bgcrodr = {"bgcrodr", record_block, FLAGS | KRY_METHOD_BLOCK};
