#include "runtime/sched/stream.h"

#include "runtime/cuda/executor.h"
#include "runtime/data/gpu.h"
#include "runtime/sched/dispatch.h"

kry_status check_gpu_is_present(const char *call) {
  if (gpu_is_present()) return KRY_OK;
  return kry_error(KRY_ERR_DEVICE, "%s: there is no GPU, or -kry_device cpu left it out", call);
}

kry_status stream_open(kry_context ctx, const char *call) {
  KRY_TRY(check_gpu_is_present(call));
  return stream_exists(ctx) ? KRY_OK : gpu_stream_create(ctx->stream_type == KRY_STREAM_BLOCKING, &ctx->stream);
}

void stream_drop(kry_context ctx) {
  if (ctx->stream && !stream_is_adopted(ctx)) gpu_stream_destroy(ctx->stream);
  ctx->stream = NULL;
  ctx->stream_type = KRY_STREAM_BLOCKING;
}

kry_status stream_lead(kry_context ctx, void *stream) {
  Fence arrival = {0};
  // An adopted stream has waited for the context already, so going on from there delays nothing.
  KRY_TRY(cuda_join_stream(stream, stream_is_adopted(ctx) ? &ctx->queue->issued : &ctx->queue->follows, &arrival));
  fence_merge(&arrival, &ctx->queue->follows);
  fence_merge(&arrival, &ctx->queue->issued);
  return KRY_OK;
}

kry_status stream_catch_up(kry_context ctx) {
  KRY_TRY(context_flush(ctx));
  int64_t began = ctx->queue->unfinished > 0 ? profile_clock() : 0;
  queue_wait_for_launches(ctx->queue);
  profile_add_wait(ctx->stage, "a stream of the user's", "the caller waits until work is enqueued", began);
  return fence_hold(&ctx->queue->issued, ctx->stream);
}

kry_status stream_hand_back(kry_context ctx) {
  return stream_is_adopted(ctx) ? stream_catch_up(ctx) : KRY_OK;
}

kry_status stream_passes_on(kry_context ctx, bool has_written, Buffer *storage) {
  Fence arrival = {0};
  KRY_TRY(cuda_join_stream(ctx->stream, has_written ? &storage->accessed : &storage->written, &arrival));
  fence_merge(&arrival, &storage->accessed);
  if (has_written) fence_merge(&arrival, &storage->written);
  return KRY_OK;
}

// What is on the former stream stays ahead of the context's later work, and the new stream follows its earlier work.
[[nodiscard]] static kry_status change_stream(kry_context ctx, const char *call, kry_stream_type type, void *stream) {
  KRY_TRY(context_check_not_recording(ctx, call));
  if (type >= KRY_STREAM_DEFAULT) KRY_TRY(check_gpu_is_present(call));
  KRY_TRY(context_flush(ctx));
  if (stream_exists(ctx)) KRY_TRY(stream_lead(ctx, ctx->stream));
  stream_drop(ctx);
  ctx->stream_type = type;
  ctx->stream = stream;
  if (stream_is_adopted(ctx)) ctx->device = KRY_DEVICE_CUDA;
  return stream_hand_back(ctx);
}

[[nodiscard]] static kry_status check_type(const char *call, kry_stream_type type) {
  if ((unsigned)type < KRY_STREAM_ADOPTED) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: %s", call,
                   type == KRY_STREAM_ADOPTED ? "a stream is adopted by kry_context_adopt_stream" : "unknown type");
}

kry_status kry_context_set_stream_type(kry_context ctx, kry_stream_type type) {
  KRY_TRY(check_type(__func__, type));
  return change_stream(ctx, __func__, type, NULL);
}

kry_status kry_context_adopt_stream(kry_context ctx, kry_stream stream) {
  KRY_TRY(context_check(ctx, __func__));
  if (stream && stream == ctx->stream && !stream_is_adopted(ctx))
    return kry_error(KRY_ERR_ARGUMENT, "%s: the stream is the context's own", __func__);
  return change_stream(ctx, __func__, KRY_STREAM_ADOPTED, stream);
}

kry_stream_type kry_context_stream_type(kry_context ctx) {
  return ctx ? ctx->stream_type : KRY_STREAM_BLOCKING;
}

kry_status kry_context_fork_with_stream_type(kry_context parent, kry_stream_type type, kry_context *child) {
  if (!child) return null_argument(__func__);
  KRY_TRY(check_type(__func__, type));
  kry_context made = NULL;
  KRY_TRY(kry_context_fork(parent, &made));
  kry_status status = change_stream(made, __func__, type, NULL);
  if (status == KRY_OK)
    *child = made;
  else
    kry_context_destroy(made);
  return status;
}

kry_status kry_context_get_stream(kry_context ctx, kry_stream *stream) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if (!stream) return null_argument(__func__);
  KRY_TRY(stream_open(ctx, __func__));
  KRY_TRY(stream_catch_up(ctx));
  *stream = ctx->stream;
  return KRY_OK;
}

kry_status kry_context_wait_for_stream(kry_context ctx, kry_stream stream) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(check_gpu_is_present(__func__));
  KRY_TRY(context_flush(ctx));
  KRY_TRY(stream_lead(ctx, stream));
  return stream_hand_back(ctx);
}
