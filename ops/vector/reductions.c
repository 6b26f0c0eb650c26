// Dots, sums, norms and extremes.
#include "ops/vector/reductions.h"

#include "ops/vector/cublas.h"

void list_reduction(Call *call, kry_context ctx, const Operation *operation, kry_vec x, const char *name,
                    kry_scalar result, kry_scalar index) {
  call_begin(call, ctx, operation);
  call_vector(call, "x", x, KRY_READ, ROLE_ROW);
  if (reduction_has_first_row(operation->reduction))
    call_scalar(call, "the first row", kry_int(kry_layout_first_row(kry_vec_layout(x))), KRY_READ);
  if (index.object) call_result(call, "index", index, DOMAIN_INT);
  call_result(call, name, result, operation->reduction == REDUCE_SUM ? call->domain : DOMAIN_REAL);
}

[[nodiscard]] static kry_status of_one(kry_context ctx, const Operation *operation, kry_vec x, kry_scalar result,
                                       kry_scalar index) {
  Call call;
  list_reduction(&call, ctx, operation, x, "result", result, index);
  return call_submit(&call);
}

static void list_pair(Call *call, kry_context ctx, const Operation *operation, kry_vec x, kry_vec y) {
  call_begin(call, ctx, operation);
  call_vector(call, "x", x, KRY_READ, ROLE_ROW);
  call_vector(call, "y", y, KRY_READ, ROLE_ROW);
}

[[nodiscard]] static kry_status of_two(kry_context ctx, const Operation *operation, kry_vec x, kry_vec y,
                                       kry_scalar result) {
  Call call;
  list_pair(&call, ctx, operation, x, y);
  call_result(&call, "result", result, call.domain);
  return call_submit(&call);
}

// The first is sound. Submits both or neither.
[[nodiscard]] static kry_status submit_together(Call *first, Call *second) {
  if (second->status == KRY_OK)
    call_check_apart(second, first->names[first->count - 1], &first->arguments[first->count - 1].view,
                     second->names[second->count - 1], &second->arguments[second->count - 1].view);
  if (second->status != KRY_OK) return call_submit(second);

  bool is_recorded = false;
  kry_status status = batch_begin(first->ctx, 2, first->communicates, &is_recorded);
  if (status == KRY_OK) status = call_submit(first);
  return batch_end(first->ctx, is_recorded, status == KRY_OK ? call_submit(second) : status);
}

kry_status kry_vec_dot(kry_context ctx, kry_vec x, kry_vec y, kry_scalar result) {
  static const Operation op = {
      .name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_DOT, .library = IF_CUDA(cublas_dot)};
  return of_two(ctx, &op, x, y, result);
}

kry_status kry_vec_tdot(kry_context ctx, kry_vec x, kry_vec y, kry_scalar result) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_TDOT};
  return of_two(ctx, &op, x, y, result);
}

kry_status kry_vec_dotnorm2(kry_context ctx, kry_vec x, kry_vec y, kry_scalar dot, kry_scalar norm_squared) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_DOT};
  Call first, second;
  list_pair(&first, ctx, &op, x, y);
  if (!call_result(&first, "dot", dot, first.domain)) return call_submit(&first);
  list_pair(&second, ctx, &op, y, y);
  call_result(&second, "norm_squared", norm_squared, DOMAIN_REAL);
  return submit_together(&first, &second);
}

kry_status kry_vec_sum(kry_context ctx, kry_vec x, kry_scalar result) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_SUM};
  return of_one(ctx, &op, x, result, kry_no_scalar());
}

kry_status kry_vec_norm(kry_context ctx, kry_vec x, kry_scalar result) {
  static const Operation op = {
      .name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_NORM, .library = IF_CUDA(cublas_norm)};
  return of_one(ctx, &op, x, result, kry_no_scalar());
}

kry_status kry_vec_norm_1(kry_context ctx, kry_vec x, kry_scalar result) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_NORM_1};
  return of_one(ctx, &op, x, result, kry_no_scalar());
}

kry_status kry_vec_norm_infinity(kry_context ctx, kry_vec x, kry_scalar result) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_NORM_INF};
  return of_one(ctx, &op, x, result, kry_no_scalar());
}

kry_status kry_vec_norm_1_and_2(kry_context ctx, kry_vec x, kry_scalar norm_1, kry_scalar norm_2) {
  static const Operation one = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_NORM_1};
  static const Operation two = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_NORM};
  Call first, second;
  list_reduction(&first, ctx, &one, x, "norm_1", norm_1, kry_no_scalar());
  if (first.status != KRY_OK) return call_submit(&first);
  list_reduction(&second, ctx, &two, x, "norm_2", norm_2, kry_no_scalar());
  return submit_together(&first, &second);
}

kry_status kry_vec_min(kry_context ctx, kry_vec x, kry_scalar result, kry_scalar index) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_MIN};
  return of_one(ctx, &op, x, result, index);
}

kry_status kry_vec_max(kry_context ctx, kry_vec x, kry_scalar result, kry_scalar index) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_MAX};
  return of_one(ctx, &op, x, result, index);
}
