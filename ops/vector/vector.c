// Making vectors and views of them, and reaching their entries.
#include <stdlib.h>

#include "ops/call/call.h"
#include "ops/memory/storage.h"
#include "runtime/sched/holds.h"

enum { MAX_COLUMNS = 65536 };

[[nodiscard]] static kry_status wrap(struct kry_vec_s contents, kry_vec *v) {
  kry_vec made = malloc(sizeof *made);
  if (!made) return out_of_memory();
  *made = contents;
  view_use(&made->view);
  *v = made;
  return KRY_OK;
}

[[nodiscard]] static kry_status prepare_entries(kry_context ctx, NewEntries entries, Buffer *buffer) {
  if (entries == WITHOUT_MEMORY) return KRY_OK;
  buffer->lives_on_gpu = kry_context_device_for(ctx, buffer->layout) == KRY_DEVICE_CUDA;
  KRY_TRY(buffer_reserve(buffer));
  if (entries == UNWRITTEN && ctx->family->checks) buffer_poison(buffer);
  if (buffer->bytes >= ctx->pinned_memory_min) buffer_pin(buffer);
  return KRY_OK;
}

// A ghosted vector is a view of the first rows of a longer one.
kry_status vector_create(kry_context ctx, const char *call, kry_layout layout, kry_type type, int64_t columns,
                         NewEntries entries, kry_vec *v) {
  KRY_TRY(context_check(ctx, call));
  KRY_TRY(check_layout(ctx, call, "the layout", layout));
  if (!v) return missing(call, "v");
  if (!is_floating(type)) return kry_error(KRY_ERR_ARGUMENT, "%s: the type must be f32, f64, c32 or c64", call);
  if (columns < 1 || columns > MAX_COLUMNS)
    return kry_error(KRY_ERR_ARGUMENT, "%s: %lld columns are not from 1 to %d", call, (long long)columns, MAX_COLUMNS);

  Buffer *buffer = NULL;
  KRY_TRY(buffer_create_unreserved(layout->with_ghosts ? layout->with_ghosts : layout, type, columns, &buffer));
  View view = view_whole(buffer);
  kry_status status = prepare_entries(ctx, entries, buffer);
  if (status == KRY_OK && layout->with_ghosts) status = buffer_create_label(layout, &view.shape);
  if (status == KRY_OK) status = wrap((struct kry_vec_s){view}, v);
  view_unuse(&view);
  return status;
}

kry_status kry_vec_create(kry_context ctx, kry_layout layout, kry_type type, int64_t columns, kry_vec *v) {
  return kry_context_refuse(ctx, vector_create(ctx, __func__, layout, type, columns, UNWRITTEN, v));
}

kry_status kry_vec_duplicate(kry_context ctx, kry_vec like, kry_vec *v) {
  if (!like) return kry_context_refuse(ctx, missing(__func__, "like"));
  return kry_context_refuse(ctx, vector_create(ctx, __func__, kry_vec_layout(like), kry_vec_type(like),
                                               kry_vec_column_count(like), UNWRITTEN, v));
}

void kry_vec_destroy(kry_vec v) {
  if (!v) return;
  if (buffer_is_held(v->view.buffer, true)) holds_forget_owner(v);
  if (!v->is_view) storage_give_back_all(v->view.buffer);
  view_unuse(&v->view);
  free(v);
}

[[nodiscard]] static kry_status check_view(kry_context ctx, const char *call, kry_vec v, kry_access_mode mode,
                                           const kry_vec *view) {
  KRY_TRY(context_check(ctx, call));
  if (!v || !view) return missing(call, v ? "view" : "v");
  if (mode < KRY_READ || mode > KRY_READ_WRITE) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown mode", call);
  if (!v->is_read_only || mode == KRY_READ) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: v is a view for KRY_READ, and cannot be written", call);
}

[[nodiscard]] static kry_status view_columns(kry_context ctx, kry_vec v, kry_scalar first, kry_scalar count,
                                             kry_vec *view) {
  KRY_TRY(check_view(ctx, "kry_vec_columns_view", v, KRY_READ, view));
  View cut = v->view;
  KRY_TRY(view_narrow("kry_vec_columns_view", FIRST_COLUMN, first, count, &cut));
  return wrap((struct kry_vec_s){cut, true, v->is_read_only}, view);
}

kry_status kry_vec_columns_view(kry_context ctx, kry_vec v, kry_scalar first, kry_scalar count, kry_vec *view) {
  return kry_context_refuse(ctx, view_columns(ctx, v, first, count, view));
}

[[nodiscard]] static kry_status view_locally(kry_context ctx, kry_vec v, kry_access_mode mode, kry_vec *view) {
  KRY_TRY(check_view(ctx, "kry_vec_local_view", v, mode, view));
  View local = v->view;
  kry_layout layout = layout_new_private(kry_layout_local_rows(kry_vec_layout(v)));
  kry_status status = layout ? buffer_create_label(layout, &local.shape) : out_of_memory();
  kry_layout_destroy(layout);
  KRY_TRY(status);
  local.shape->spans_its_buffer = !v->view.shape || v->view.shape->spans_its_buffer;
  status = wrap((struct kry_vec_s){local, true, mode == KRY_READ}, view);
  buffer_unuse(local.shape);
  return status;
}

kry_status kry_vec_local_view(kry_context ctx, kry_vec v, kry_access_mode mode, kry_vec *view) {
  return kry_context_refuse(ctx, view_locally(ctx, v, mode, view));
}

[[nodiscard]] static kry_status view_with_ghosts(kry_context ctx, kry_vec v, kry_access_mode mode, kry_vec *view) {
  KRY_TRY(check_view(ctx, "kry_vec_ghosted_view", v, mode, view));
  if (!kry_vec_layout(v)->with_ghosts)
    return kry_error(KRY_ERR_ARGUMENT, "kry_vec_ghosted_view: the layout of v has no ghosts");
  View all_rows = v->view;
  all_rows.shape = NULL;
  return wrap((struct kry_vec_s){all_rows, true, mode == KRY_READ}, view);
}

kry_status kry_vec_ghosted_view(kry_context ctx, kry_vec v, kry_access_mode mode, kry_vec *view) {
  return kry_context_refuse(ctx, view_with_ghosts(ctx, v, mode, view));
}

kry_layout kry_vec_layout(kry_vec v) {
  return v ? view_layout(&v->view) : NULL;
}

kry_type kry_vec_type(kry_vec v) {
  return v ? v->view.buffer->type : KRY_F64;
}

int64_t kry_vec_column_count(kry_vec v) {
  if (!v) return 0;
  return v->view.given_by[COLUMNS] ? -1 : v->view.constant[COLUMNS];
}

bool kry_vec_shares_entries(kry_vec a, kry_vec b) {
  return a && b && a->view.buffer == b->view.buffer;
}

kry_status kry_vec_set_values(kry_context ctx, const void *values, kry_vec v) {
  kry_status status = check_view(ctx, __func__, v, KRY_WRITE, &v);
  if (status != KRY_OK) return kry_context_refuse(ctx, status);
  return view_set_values(ctx, __func__, KRY_MEMORY_HOST, values, 0, &v->view);
}

kry_status kry_vec_get_values(kry_context ctx, kry_vec v, void *values) {
  return v ? view_get_values(ctx, __func__, &v->view, values) : kry_context_refuse(ctx, missing(__func__, "v"));
}

kry_status kry_vec_poll(kry_context ctx, kry_vec v, bool *is_ready) {
  return v ? view_poll(ctx, __func__, &v->view, is_ready) : kry_context_refuse(ctx, missing(__func__, "v"));
}

// A node that declares a write and does nothing.
kry_status kry_vec_discard(kry_context ctx, kry_vec v) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR};
  Call call;
  call_begin(&call, ctx, &op);
  Argument *argument = call_vector(&call, "v", v, KRY_WRITE, ROLE_OTHER);
  if (argument && !v->is_view) argument->view.shape = NULL;
  if (argument && !view_is_whole(&argument->view)) call_refuse(&call, "v is a view of part of a vector");
  if (argument && call.status == KRY_OK && ctx->family->checks)
    return kry_vec_set(ctx, kry_real(NAN), &(struct kry_vec_s){argument->view});
  return call_submit(&call);
}
