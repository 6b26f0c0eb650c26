// Copying, converting and swapping.
#include "ops/call/call.h"

static void list_copy(Call *call, kry_vec x, kry_access_mode x_mode, kry_vec y, kry_access_mode y_mode) {
  call_vector(call, "x", x, x_mode, ROLE_ROW);
  call_vector(call, "y", y, y_mode, ROLE_ROW);
}

kry_status kry_vec_copy(kry_context ctx, kry_vec x, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_COPY, 0}}}};
  Call call;
  call_begin(&call, ctx, &op);
  list_copy(&call, x, KRY_READ, y, KRY_WRITE);
  return call_submit(&call);
}

kry_status kry_vec_convert(kry_context ctx, kry_vec x, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_CONVERT, 0}}}};
  Call call;
  call_begin(&call, ctx, &op);
  call.mixes_types = true;
  list_copy(&call, x, KRY_READ, y, KRY_WRITE);
  return call_submit(&call);
}

// Through a temporary, which fusion keeps in registers.
[[nodiscard]] static kry_status swap_views(kry_context ctx, const Operation *operation, View x, View y) {
  Buffer *kept = NULL;
  KRY_TRY(buffer_create_unreserved(view_layout(&x), x.buffer->type, x.constant[COLUMNS], &kept));
  kry_status status = copy_view(ctx, operation, x, view_whole(kept));
  if (status == KRY_OK) status = copy_view(ctx, operation, y, x);
  if (status == KRY_OK) status = copy_view(ctx, operation, view_whole(kept), y);
  buffer_unuse(kept);
  return status;
}

kry_status kry_vec_swap(kry_context ctx, kry_vec x, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_COPY, 0}}}};
  Call call;
  call_begin(&call, ctx, &op);
  list_copy(&call, x, KRY_READ_WRITE, y, KRY_READ_WRITE);
  if (call.status == KRY_OK && kry_vec_column_count(x) > 1 && !view_equal(&x->view, &y->view))
    call_check_apart(&call, "x", &x->view, "y", &y->view);
  if (call.status != KRY_OK) return call_submit(&call);

  bool is_recorded = false;
  kry_status status = batch_begin(ctx, 3, false, &is_recorded);
  return batch_end(ctx, is_recorded, status == KRY_OK ? swap_views(ctx, &op, x->view, y->view) : status);
}
