// QR of a tall matrix. Cholesky QR, done twice, takes two reductions, but squares the condition. So where it meets a
// small pivot it changes nothing, and Gram-Schmidt takes the columns one by one and decides the rank.
#include <kryloom/dense.h>
#include <kryloom/graph.h>

#include <float.h>

#include "ops/call/call.h"

enum { MAX_COLUMNS = 1024, MAX_OBJECTS = 32, ROUNDINGS = 64 };

// Its calls are recorded, so none needs checking.
typedef struct {
  kry_context ctx;
  kry_vec Y;
  int64_t count;
  kry_type type;
  bool is_single;
  kry_scalar norms, floors; // of the columns as they are now
  kry_scalar scalars[MAX_OBJECTS];
  int scalar_count;
} Qr;

static kry_scalar make(Qr *qr, kry_type type, int64_t rows, int64_t columns) {
  kry_scalar *made = &qr->scalars[qr->scalar_count++];
  kry_context_refuse(qr->ctx, kry_scalar_create_dense(qr->ctx, type, rows, columns, made));
  return *made;
}

static kry_scalar make_view(Qr *qr, kry_scalar s, kry_scalar first_row, int64_t rows, kry_scalar column) {
  kry_scalar *made = &qr->scalars[qr->scalar_count++];
  kry_context_refuse(qr->ctx, kry_scalar_block_view(qr->ctx, s, first_row, kry_int(rows), column, kry_int(1), made));
  return *made;
}

// Whether a column's pivot is not to be trusted. One that is exactly zero needs none.
static void find_doubts(Qr *qr, kry_scalar factor, kry_scalar has_doubts) {
  kry_context ctx = qr->ctx;
  kry_scalar diagonal = make(qr, type_domain(qr->type) == DOMAIN_COMPLEX ? KRY_C64 : KRY_F64, 1, qr->count);
  kry_scalar pivots = make(qr, KRY_F64, 1, qr->count), doubts = make(qr, KRY_BOOL, 1, qr->count);
  kry_dense_get_diagonal(ctx, factor, diagonal);
  kry_scalar_real_part(ctx, diagonal, pivots);
  // Below this the squares in the Gram matrix lose digits, or the pivot's reciprocal overflows.
  kry_scalar_less(ctx, kry_real(qr->is_single ? FLT_MIN : 1e-140), pivots, doubts);
  kry_scalar_select(ctx, doubts, pivots, kry_real(0), pivots);
  kry_scalar_less_equal(ctx, pivots, qr->floors, doubts);
  kry_scalar_and(ctx, doubts, qr->norms, doubts);
  kry_scalar_any(ctx, doubts, has_doubts);
}

// Y = Y R^-1. With doubts, new or from before, R is the identity.
static void take_cholesky_step(Qr *qr, double least_share, kry_scalar has_doubts, kry_scalar R) {
  kry_context ctx = qr->ctx;
  kry_scalar gram = make(qr, type_domain(qr->type) == DOMAIN_COMPLEX ? KRY_C64 : KRY_F64, qr->count, qr->count);
  kry_scalar has_new_doubts = make(qr, KRY_BOOL, 1, 1);
  kry_vec_norm(ctx, qr->Y, qr->norms);
  kry_vec_mdot(ctx, qr->Y, qr->Y, gram);
  kry_dense_cholesky(ctx, least_share, gram);
  find_doubts(qr, gram, has_new_doubts);
  kry_scalar_or(ctx, has_doubts, has_new_doubts, has_doubts);
  kry_dense_set_identity(ctx, R);
  kry_scalar_select(ctx, has_doubts, R, gram, R);
  kry_scalar_select(ctx, has_doubts, qr->floors, kry_real(0), qr->floors);
  kry_vec_solve_upper(ctx, R, qr->Y);
}

// Divides y by its norm, which becomes its pivot; or drops it.
static void normalise(Qr *qr, kry_scalar floor, kry_vec y, kry_scalar pivot) {
  kry_context ctx = qr->ctx;
  kry_scalar norm = make(qr, KRY_F64, 1, 1), inverse = make(qr, KRY_F64, 1, 1), holds = make(qr, KRY_BOOL, 1, 1);
  kry_vec_norm(ctx, y, norm);
  kry_scalar_max(ctx, floor, kry_real(qr->is_single ? FLT_MIN : DBL_MIN), inverse);
  kry_scalar_sub(ctx, norm, inverse, inverse); // NaN if either is, or both are infinite
  kry_scalar_less_equal(ctx, inverse, kry_real(0), holds);
  kry_scalar_select(ctx, holds, kry_real(0), norm, pivot);
  kry_scalar_less(ctx, kry_real(0), inverse, holds);
  kry_scalar_div(ctx, kry_real(1), norm, inverse);
  kry_scalar_select(ctx, holds, inverse, kry_real(0), inverse);
  kry_vec_scale(ctx, inverse, y);
}

static void take_columns_in_turn(Qr *qr, kry_scalar R) {
  kry_context ctx = qr->ctx;
  kry_scalar zero = kry_int(0), j = make(qr, KRY_INT, 1, 1), parts = make(qr, qr->type, qr->count, 1);
  kry_scalar column_of_R = make_view(qr, R, zero, qr->count, j);
  kry_vec earlier = NULL, y = NULL;
  kry_vec_columns_view(ctx, qr->Y, zero, j, &earlier);
  kry_vec_columns_view(ctx, qr->Y, j, kry_int(1), &y);
  kry_scalar_mul(ctx, kry_real(ROUNDINGS * (qr->is_single ? FLT_EPSILON : DBL_EPSILON)), qr->norms, qr->norms);
  kry_scalar_max(ctx, qr->floors, qr->norms, qr->floors);
  kry_scalar_copy(ctx, kry_real(0), R);

  kry_loop_begin(ctx, qr->count);
  kry_loop_index(ctx, j);
  for (int pass = 0; pass < 2; pass++) {
    kry_scalar_copy(ctx, kry_real(0), parts);
    kry_vec_mdot(ctx, earlier, y, parts);
    kry_vec_maxpy(ctx, kry_real(-1), earlier, parts, y);
    kry_scalar_add(ctx, column_of_R, parts, column_of_R);
  }
  normalise(qr, make_view(qr, qr->floors, zero, 1, j), y, make_view(qr, R, j, 1, j));
  kry_loop_end(ctx);
  kry_vec_destroy(earlier);
  kry_vec_destroy(y);
}

static void factor_several(Qr *qr, kry_scalar floor, kry_scalar R) {
  kry_context ctx = qr->ctx;
  kry_scalar first = make(qr, qr->type, qr->count, qr->count), second = make(qr, qr->type, qr->count, qr->count);
  kry_scalar has_doubts = make(qr, KRY_BOOL, 1, 1);
  qr->norms = make(qr, KRY_F64, 1, qr->count);
  qr->floors = make(qr, KRY_F64, 1, qr->count);
  kry_scalar_max(ctx, floor, kry_real(0), qr->floors);
  kry_scalar_copy(ctx, kry_bool(false), has_doubts);
  take_cholesky_step(qr, qr->is_single ? 1e-3 : 1e-6, has_doubts, first);
  // Pivots do not bound the condition, so the second step must find its columns nearly orthogonal.
  take_cholesky_step(qr, 0.9, has_doubts, second);
  kry_if_begin(ctx, has_doubts);
  take_columns_in_turn(qr, second);
  kry_if_end(ctx);
  kry_dense_multiply(ctx, second, first, R);
}

static void count_rank(Qr *qr, kry_scalar R, kry_scalar rank) {
  kry_scalar pivots = make(qr, qr->type, 1, qr->count), is_finite = make(qr, KRY_BOOL, 1, qr->count);
  kry_dense_get_diagonal(qr->ctx, R, pivots);
  kry_scalar_is_finite(qr->ctx, pivots, is_finite);
  kry_scalar_and(qr->ctx, pivots, is_finite, is_finite);
  kry_scalar_count(qr->ctx, is_finite, rank);
}

[[nodiscard]] static kry_status check(kry_context ctx, kry_scalar floor, kry_vec Y, kry_scalar R, kry_scalar rank) {
  Call call;
  call_begin(&call, ctx, &(Operation){.name = "kry_vec_qr"});
  const Argument *least = call_scalar(&call, "floor", floor, KRY_READ), *factor = call_scalar(&call, "R", R, KRY_WRITE);
  const Argument *count = rank.object ? call_scalar(&call, "rank", rank, KRY_WRITE) : NULL;
  if (!call_vector(&call, "Y", Y, KRY_READ_WRITE, ROLE_ROW) || !least || !factor) return call.status;
  int columns = (int)kry_vec_column_count(Y);
  if (columns < 1 || columns > MAX_COLUMNS)
    call_refuse(&call, "Y has %d columns, and may have 1 to %d", columns, MAX_COLUMNS);
  call_check_per_column(&call, 0, true);
  if (type_domain(least->type) == DOMAIN_COMPLEX) call_refuse(&call, "floor is complex");
  if (factor->type != kry_vec_type(Y) || argument_rows(factor) != columns || argument_columns(factor) != columns)
    call_refuse(&call, "R must be %d x %d, and %s", columns, columns, kry_type_name(kry_vec_type(Y)));
  if (count && (count->type != KRY_INT || !argument_is_single(count)))
    call_refuse(&call, "rank must be a 1 x 1 KRY_INT");
  return call.status;
}

// Scalars can place only a view of a whole vector, so Y is one or has one column, and may be a copy of `given`.
// The rank comes last, since it may be the scalar that places that.
static void record(kry_context ctx, kry_scalar floor, kry_vec Y, kry_vec given, kry_scalar R, kry_scalar rank) {
  Qr qr = {ctx, Y, kry_vec_column_count(Y), kry_vec_type(Y), kry_type_real(kry_vec_type(Y)) == KRY_F32};
  if (qr.count == 1)
    normalise(&qr, floor, Y, R);
  else
    factor_several(&qr, floor, R);
  if (Y != given) kry_vec_copy(ctx, Y, given);
  if (rank.object) count_rank(&qr, R, rank);
  while (qr.scalar_count > 0) kry_scalar_destroy(qr.scalars[--qr.scalar_count]);
}

kry_status kry_vec_qr(kry_context ctx, kry_scalar floor, kry_vec Y, kry_scalar R, kry_scalar rank) {
  KRY_TRY(kry_context_refuse(ctx, check(ctx, floor, Y, R, rank)));
  KRY_TRY(kry_graph_begin(ctx));
  kry_vec copy = NULL;
  bool is_part =
      kry_vec_column_count(Y) > 1 && (!view_is_fixed(&Y->view) || kry_vec_column_count(Y) != Y->view.buffer->columns);
  if (is_part && kry_context_refuse(ctx, temporary_like(ctx, Y, &copy)) == KRY_OK) kry_vec_copy(ctx, Y, copy);
  record(ctx, floor, copy ? copy : Y, Y, R, rank);
  kry_vec_destroy(copy);
  kry_graph graph = NULL;
  KRY_TRY(kry_graph_end(ctx, &graph));
  kry_status status = kry_graph_launch(ctx, graph);
  kry_graph_destroy(graph);
  return status;
}
