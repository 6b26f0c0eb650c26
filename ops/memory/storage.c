#include "ops/memory/storage.h"

#include <stdlib.h>

#include "ops/call/call.h"
#include "ops/memory/loans.h"
#include "runtime/data/gpu.h"
#include "runtime/data/handle.h"
#include "runtime/sched/dispatch.h"
#include "runtime/sched/holds.h"
#include "runtime/sched/stream.h"
#include "runtime/sched/workers.h"

static bool is_borrowed(const Buffer *storage) {
  return storage && storage->user.are_borrowed;
}

// The data is moved even if it is marked as failed, so those statuses say nothing new.
static void bring_home(kry_context ctx, Buffer *storage) {
  dispatch_wait_for_buffer(storage);
  View whole = view_whole(storage);
  if (!ctx || !storage->handle) return;
  if (storage->user.host && !handle_is_valid(storage, false)) (void)bring_view(ctx, &whole, false, KRY_READ);
  if (storage->user.device && !handle_is_valid(storage, true)) (void)bring_view(ctx, &whole, true, KRY_READ);
}

// Takes a storage that launches no longer use. The context's stream waits for the GPU's work on it, or else the host.
[[nodiscard]] static kry_status give_back(kry_context ctx, bool is_in_stream_order, Buffer *storage) {
  kry_status status = KRY_OK;
  if (is_borrowed(storage)) {
    bring_home(ctx, storage);
    if (storage->user.device && is_in_stream_order)
      status = fence_hold(&storage->accessed, ctx->stream);
    else if (storage->user.device && storage->launched_by != BY_ADOPTING_CONTEXT)
      status = fence_wait(&storage->accessed);
    buffer_unpin(storage);
    loan_end(storage);
  }
  if (status == KRY_OK && is_in_stream_order) status = context_tell_of(ctx, storage->failure);
  buffer_unuse(storage);
  return status;
}

[[nodiscard]] static kry_status prepare(kry_context ctx, const char *call, Buffer *storage) {
  if (storage->bytes >= ctx->pinned_memory_min) buffer_pin(storage);
  if (!storage->user.device) return KRY_OK;
  KRY_TRY(stream_open(ctx, call));
  if (storage->user.host) {
    View whole = view_whole(storage);
    storage->skips_a_copy = true;
    KRY_TRY(bring_view(ctx, &whole, true, KRY_READ));
  }
  return stream_passes_on(ctx, true, storage);
}

kry_status check_stride(const char *call, const Buffer *buffer, int64_t *stride) {
  if (*stride == 0) *stride = buffer->rows;
  if (*stride >= buffer->rows && *stride <= (INT64_MAX / 32) / buffer->columns) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: a stride of %lld does not suit %lld rows", call, (long long)*stride,
                   (long long)buffer->rows);
}

// Until all has gone well the arrays count as borrowed, so that a refusal does not free them.
[[nodiscard]] static kry_status create_storage(kry_context ctx, const char *call, UserArrays arrays, int64_t stride,
                                               const Buffer *buffer, Buffer **storage) {
  KRY_TRY(check_stride(call, buffer, &stride));
  if (buffer->rows == 0) return buffer_create_vector(buffer->layout, buffer->type, buffer->columns, storage);
  arrays.are_borrowed = true;
  KRY_TRY(buffer_create_over(buffer, arrays, stride, storage));
  KRY_TRY(loan_begin(call, *storage));
  return prepare(ctx, call, *storage);
}

static void take_ownership(UserArrays arrays, Buffer *storage) {
  loan_end(storage);
  storage->user.are_borrowed = false;
  if (storage->rows > 0) return;
  free(arrays.host);
  if (arrays.device && gpu_is_present()) gpu_free(arrays.device);
}

kry_status storage_move_in(kry_context ctx, const char *call, UserArrays arrays, int64_t stride, Buffer *buffer,
                           Buffer **field) {
  Buffer *storage = NULL;
  kry_status status = create_storage(ctx, call, arrays, stride, buffer, &storage);
  Buffer *leaving = storage;
  if (status == KRY_OK) status = windows_let_go_of(buffer, field, &leaving);
  if (status != KRY_OK || !storage) {
    (void)give_back(NULL, false, storage);
    return status;
  }
  if (!arrays.are_borrowed) take_ownership(arrays, storage);
  // The swap cannot be undone. give_back fails only for a lost device, which the next wait reports.
  (void)give_back(ctx, false, leaving);
  if (field == &buffer->placed) return KRY_OK;
  dispatch_wait_for_buffer(buffer);
  buffer_drop_memory(buffer);
  return KRY_OK;
}

kry_status storage_reset(kry_context ctx, Buffer *buffer) {
  if (buffer->placed->user.device) KRY_TRY(stream_open(ctx, "kry_vec_reset_array"));
  Buffer *leaving = NULL;
  KRY_TRY(windows_let_go_of(buffer, &buffer->placed, &leaving));
  if (!leaving) return KRY_OK;
  dispatch_wait_for_buffer(leaving);
  return give_back(ctx, true, leaving);
}

static Buffer *copy_entries(kry_context ctx, Buffer *buffer) {
  Buffer *copy = NULL;
  kry_status status = ctx ? copy_to_temporary(ctx, view_whole(buffer), &copy) : KRY_ERR_STATE;
  if (status == KRY_OK && context_flush(ctx) == KRY_OK) return copy;
  buffer_unuse(copy);
  return NULL;
}

void storage_give_back_all(Buffer *buffer) {
  static const Failure lost = {KRY_ERR_STATE, "this vector's entries were lost when its borrowed array was given back"};
  if (!is_borrowed(buffer->placed) && !is_borrowed(buffer->base)) return;
  // An array that a view has out lies in the storage that is leaving.
  if (buffer_is_held(buffer, true)) holds_forget_buffer(buffer);
  buffer_note_given_back(buffer);
  kry_context ctx = NULL;
  if (workers_are_running()) (void)context_new_for_chores(&ctx); // on failure ctx stays NULL, which is handled below
  (void)windows_let_go_of(buffer, NULL, NULL); // windows_detach_storage retries, and reports a failure
  Buffer *placed = NULL, *base = buffer->users > 1 ? copy_entries(ctx, buffer) : NULL;
  if (!base && buffer->users > 1) {
    dispatch_wait_for_buffer(buffer);
    buffer->failure = &lost;
  }
  windows_detach_storage(buffer, &placed, &base);
  // give_back fails only for a lost device, which the next wait reports.
  (void)give_back(ctx, false, placed);
  (void)give_back(ctx, false, base);
  kry_context_destroy(ctx);
}
