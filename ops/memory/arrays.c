// Vectors over the user's arrays, and the user's access to a vector's own.
#include <kryloom/arrays.h>

#include "ops/memory/storage.h"
#include "runtime/data/handle.h"
#include "runtime/sched/dispatch.h"
#include "runtime/sched/holds.h"
#include "runtime/sched/stream.h"

[[nodiscard]] static kry_status fill_new_vector(kry_context ctx, UserArrays arrays, int64_t stride,
                                                kry_ownership ownership, Buffer *buffer) {
  static const char call[] = "kry_vec_create_with_arrays";
  if (buffer->rows > 0 && !arrays.host && !arrays.device) return missing(call, "each of host and device");
  if (buffer->rows > 0 && arrays.host) KRY_TRY(check_array(call, "host", KRY_MEMORY_HOST, arrays.host, buffer->type));
  if (buffer->rows > 0 && arrays.device)
    KRY_TRY(check_array(call, "device", KRY_MEMORY_CUDA, arrays.device, buffer->type));
  if (ownership != KRY_COPY) return storage_move_in(ctx, call, arrays, stride, buffer, &buffer->base);

  KRY_TRY(check_stride(call, buffer, &stride));
  View whole = view_whole(buffer);
  if (buffer->rows > 0 && !arrays.host)
    return view_set_values(ctx, call, KRY_MEMORY_CUDA, arrays.device, stride, &whole);
  return view_set_values(ctx, call, KRY_MEMORY_HOST, arrays.host, stride, &whole);
}

kry_status kry_vec_create_with_arrays(kry_context ctx, kry_layout layout, kry_type type, int64_t columns, void *host,
                                      void *device, int64_t stride, kry_ownership ownership, kry_vec *v) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if (!v) return missing(__func__, "v");
  if ((unsigned)ownership > KRY_OWN) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown ownership", __func__);
  kry_vec made = NULL;
  KRY_TRY(vector_create(ctx, __func__, layout, type, columns, ownership == KRY_COPY ? ZEROED : WITHOUT_MEMORY, &made));
  UserArrays arrays = {host, device, ownership == KRY_BORROW};
  kry_status status = fill_new_vector(ctx, arrays, stride, ownership, made->view.buffer);
  if (status == KRY_OK)
    *v = made;
  else
    kry_vec_destroy(made);
  return status;
}

[[nodiscard]] static kry_status check_vector(kry_context ctx, const char *call, kry_vec v) {
  KRY_TRY(context_check_not_recording(ctx, call));
  return v ? KRY_OK : missing(call, "v");
}

[[nodiscard]] static kry_status check_movable(kry_context ctx, const char *call, kry_vec v, bool needs_placed) {
  KRY_TRY(check_vector(ctx, call, v));
  if (v->is_view) return kry_error(KRY_ERR_ARGUMENT, "%s: v is a view", call);
  KRY_TRY(check_not_held(call, "v", v->view.buffer, true));
  if (needs_placed == (v->view.buffer->placed != NULL)) return KRY_OK;
  return kry_error(KRY_ERR_STATE, "%s: v has %s", call,
                   needs_placed ? "no placed array" : "a placed array; reset it first");
}

[[nodiscard]] static kry_status move_in(kry_context ctx, const char *call, kry_memory memory, void *array,
                                        int64_t stride, bool is_placed, kry_vec v) {
  KRY_TRY(check_movable(ctx, call, v, false));
  Buffer *buffer = v->view.buffer;
  KRY_TRY(buffer->rows > 0 ? check_array(call, "array", memory, array, buffer->type) : check_memory(call, memory));
  if (memory == KRY_MEMORY_PINNED && !is_placed)
    return kry_error(KRY_ERR_ARGUMENT, "%s: pinned memory cannot be given to free(), and so only be borrowed", call);
  UserArrays arrays = {.are_borrowed = is_placed};
  *(memory == KRY_MEMORY_CUDA ? &arrays.device : &arrays.host) = array;
  return storage_move_in(ctx, call, arrays, stride, buffer, is_placed ? &buffer->placed : &buffer->base);
}

kry_status kry_vec_place_array(kry_context ctx, kry_memory memory, void *array, int64_t stride, kry_vec v) {
  return move_in(ctx, __func__, memory, array, stride, true, v);
}

kry_status kry_vec_replace_array(kry_context ctx, kry_memory memory, void *array, int64_t stride, kry_vec v) {
  return move_in(ctx, __func__, memory, array, stride, false, v);
}

kry_status kry_vec_reset_array(kry_context ctx, kry_vec v) {
  KRY_TRY(check_movable(ctx, __func__, v, true));
  return storage_reset(ctx, v->view.buffer);
}

kry_status kry_vec_get_array(kry_context ctx, kry_vec v, kry_memory memory, kry_access_mode mode, kry_array *array,
                             kry_stream *stream) {
  KRY_TRY(check_vector(ctx, __func__, v));
  KRY_TRY(check_memory(__func__, memory));
  bool on_gpu = memory == KRY_MEMORY_CUDA;
  const char *fault = NULL;
  if (v->is_read_only && mode != KRY_READ) fault = "v is a view for KRY_READ, and cannot be written";
  if (mode < KRY_READ || mode > KRY_READ_WRITE) fault = "unknown mode";
  if (!view_is_fixed(&v->view)) fault = "v is a view that scalars place";
  if (on_gpu && v->view.buffer->is_bound_to_cpu) fault = "v is bound to the CPU";
  if (fault) return kry_error(KRY_ERR_ARGUMENT, "%s: %s", __func__, fault);
  if (!array) return missing(__func__, "array");
  KRY_TRY(check_not_retired(__func__, "v", v->view.buffer));
  KRY_TRY(check_not_held(__func__, "v", v->view.buffer, mode & KRY_WRITE));

  if (on_gpu) KRY_TRY(stream_open(ctx, __func__));
  KRY_TRY(hold_begin(ctx, v, &v->view, on_gpu, mode, array));
  if (stream) *stream = on_gpu ? ctx->stream : NULL;
  return KRY_OK;
}

kry_status kry_vec_restore_array(kry_context ctx, kry_vec v, kry_array *array) {
  KRY_TRY(check_vector(ctx, __func__, v));
  if (!array) return missing(__func__, "array");
  bool was_held = false;
  kry_status status = hold_end(ctx, v, array->data, &was_held);
  if (was_held) array->data = NULL;
  return status;
}

kry_status kry_vec_bind_to_cpu(kry_context ctx, bool is_bound, kry_vec v) {
  KRY_TRY(check_vector(ctx, __func__, v));
  KRY_TRY(windows_let_go_of(v->view.buffer, NULL, NULL));
  v->view.buffer->is_bound_to_cpu = is_bound;
  return KRY_OK;
}

bool kry_vec_is_bound_to_cpu(kry_vec v) {
  return v && v->view.buffer->is_bound_to_cpu;
}

bool kry_vec_is_pinned(kry_vec v) {
  return v && buffer_storage(v->view.buffer)->is_pinned;
}

kry_status kry_vec_get_offload_mask(kry_context ctx, kry_vec v, kry_offload_mask *mask) {
  KRY_TRY(check_vector(ctx, __func__, v));
  if (!mask) return missing(__func__, "mask");
  KRY_TRY(windows_let_go_of(v->view.buffer, NULL, NULL));
  const Buffer *storage = buffer_storage(v->view.buffer);
  dispatch_wait_for_buffer(storage);
  *mask = KRY_OFFLOAD_NONE;
  if (!storage->fresh && handle_is_valid(storage, false)) *mask |= KRY_OFFLOAD_HOST;
  if (!storage->fresh && handle_is_valid(storage, true)) *mask |= KRY_OFFLOAD_DEVICE;
  return KRY_OK;
}
