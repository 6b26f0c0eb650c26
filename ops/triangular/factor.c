// Factoring two triangles in place.
#include "ops/triangular/factor_row.h"
#include "ops/triangular/kernels.h"
#include "ops/triangular/triangle.h"

static inline void factor_rows(kry_type type, const Block *operands) {
  for (int row = 0; row < ((const Triangle *)operands[TRIANGLE].data)->rows; row++) factor_row(type, operands, row);
}

// Flattened, so that the commonest type is a constant in its loop.
[[nodiscard]] __attribute__((flatten)) static kry_status factor_on_cpu(const OpaqueCall *call) {
  if (call->operands[PIVOTS].type == KRY_F64)
    factor_rows(KRY_F64, call->operands);
  else
    factor_rows(call->operands[PIVOTS].type, call->operands);
  return KRY_OK;
}

static const Operation factoring = {
    .name = "kry_triangle_factor", .kind = NODE_OPAQUE, .on_cpu = factor_on_cpu, .library = IF_CUDA(launch_factoring)};

[[nodiscard]] static kry_status check(kry_context ctx, kry_vec shifts, kry_triangle L, kry_triangle U, kry_vec pivots) {
  Call call;
  call_begin(&call, ctx, &factoring);
  const Triangle *lower = L->pattern->host, *upper = U->pattern->host;
  if (L->A->rows->ranks > 1 || U->A->rows->ranks > 1) call_refuse(&call, "L and U must be of private matrices");
  if (lower->is_upper || !lower->is_unit || !upper->is_upper || upper->is_unit)
    call_refuse(&call, "L must be lower and unit, and U upper and not unit");
  call_vector_along(&call, L->A, ALONG_ROWS, "shifts", shifts, KRY_READ);
  call_vector_along(&call, L->A, ALONG_ROWS, "pivots", pivots, KRY_WRITE);
  call_vector_along(&call, U->A, ALONG_ROWS, "pivots", pivots, KRY_WRITE);
  if (kry_vec_column_count(shifts) != 1 || kry_vec_column_count(pivots) != 1)
    call_refuse(&call, "shifts and pivots must have one column");
  return call.status;
}

[[nodiscard]] static kry_status factor(kry_context ctx, kry_vec shifts, kry_triangle L, kry_triangle U, kry_vec pivots,
                                       Buffer **copy, Buffer **rows_done) {
  if (!L || !U) return missing(factoring.name, L ? "U" : "L");
  KRY_TRY(check(ctx, shifts, L, U, pivots));
  View result = pivots->view;
  KRY_TRY(buffer_create(BUFFER_RAW, KRY_F32, kry_layout_local_rows(L->A->rows) + 1, 1, rows_done));
  KRY_TRY(settle_output(&result, copy));
  KRY_TRY(kry_vec_copy(ctx, shifts, &(struct kry_vec_s){result, .is_view = true}));
  Call call;
  call_begin(&call, ctx, &factoring);
  call_view(&call, "L", view_whole(L->pattern), KRY_READ, ROLE_OTHER);
  call_view(&call, "L", L->values->view, KRY_READ_WRITE, ROLE_ANY_ROW);
  call_view(&call, "U", view_whole(U->pattern), KRY_READ, ROLE_OTHER);
  call_view(&call, "the rows that are done", view_whole(*rows_done), KRY_WRITE, ROLE_OTHER);
  call_view(&call, "U", U->values->view, KRY_READ_WRITE, ROLE_ANY_ROW);
  call_view(&call, "pivots", result, KRY_READ_WRITE, ROLE_ANY_ROW);
  KRY_TRY(call_submit(&call));
  return *copy ? copy_view(ctx, NULL, result, pivots->view) : KRY_OK;
}

kry_status kry_triangle_factor(kry_context ctx, kry_vec shifts, kry_triangle L, kry_triangle U, kry_vec pivots) {
  Buffer *copy = NULL, *rows_done = NULL;
  kry_status status = factor(ctx, shifts, L, U, pivots, &copy, &rows_done);
  buffer_unuse(copy);
  buffer_unuse(rows_done);
  return kry_context_refuse(ctx, status);
}
