#include "runtime/sched/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/data/gpu.h"
#include "runtime/sched/check.h"
#include "runtime/sched/dispatch.h"
#include "runtime/sched/holds.h"
#include "runtime/sched/place.h"
#include "runtime/sched/stream.h"

enum { HIGHEST_PRIORITY = 5 };

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static kry_context all_contexts;

kry_status context_check(kry_context ctx, const char *call) {
  if (ctx && ctx->family) return KRY_OK;
  kry_error(KRY_ERR_ARGUMENT, "%s: the context %s", call, ctx ? "has been finalised" : "is NULL");
  return KRY_ERR_ARGUMENT;
}

kry_status kry_context_refuse(kry_context ctx, kry_status status) {
  if (status == KRY_OK || !ctx || !ctx->recording) return status;
  Failure *first = &ctx->recording->error;
  if (first->status != KRY_OK) return status;
  first->status = status;
  snprintf(first->message, sizeof first->message, "%s", kry_error_message());
  return status;
}

kry_status context_check_not_recording(kry_context ctx, const char *call) {
  KRY_TRY(context_check(ctx, call));
  if (!ctx->recording) return KRY_OK;
  return kry_context_refuse(
      ctx, kry_error(KRY_ERR_STATE, "%s: not allowed in a recording, whose C code runs only once", call));
}

kry_status context_tell_of(kry_context ctx, const Failure *failure) {
  if (failure) ctx->family->has_told_of_failure = true;
  return failure_raise(failure);
}

static void release_parts(kry_context ctx) {
  graph_free(&ctx->window);
  stream_drop(ctx);
  buffer_unuse(ctx->host_token);
  queue_release(ctx->queue);
  ctx->host_token = NULL;
  ctx->queue = NULL;
  ctx->family = NULL;
}

kry_status context_new(Family *family, kry_device device, kry_context *ctx) {
  kry_context made = calloc(1, sizeof *made);
  if (!made) return out_of_memory();
  *made = (struct kry_context_s){
      .family = family, .device = device, .pinned_memory_min = SIZE_MAX, .queue = queue_create()};
  kry_status status = made->queue ? buffer_create(BUFFER_TOKEN, KRY_BOOL, 1, 1, &made->host_token) : out_of_memory();
  if (status != KRY_OK) {
    release_parts(made);
    free(made);
    return status;
  }
  pthread_mutex_lock(&list_lock);
  made->next = all_contexts;
  all_contexts = made;
  pthread_mutex_unlock(&list_lock);
  *ctx = made;
  return KRY_OK;
}

kry_status context_new_for_chores(kry_context *ctx) {
  static Family chores = {.comm.ranks = 1};
  return context_new(&chores, KRY_DEVICE_AUTO, ctx);
}

kry_status kry_context_create(kry_context parent, kry_context *ctx) {
  KRY_TRY(context_check(parent, __func__));
  if (!ctx) return null_argument(__func__);
  dispatch_wait_for_orphans(parent->stage, __func__);
  KRY_TRY(context_new(parent->family, parent->device, ctx));
  (*ctx)->priority = parent->priority;
  memcpy((*ctx)->stage, parent->stage, STAGE_SIZE);
  (*ctx)->pinned_memory_min = parent->pinned_memory_min;
  (*ctx)->regions_without_transfers = parent->regions_without_transfers;
  return KRY_OK;
}

// The window is empty afterwards, even if there was no memory to launch it.
// Its open recordings join `unfinished`, to be freed outside the lock.
[[nodiscard]] static kry_status end_context(kry_context *link, Recording **unfinished) {
  kry_context ctx = *link;
  *link = ctx->next;
  while (*unfinished) unfinished = &(*unfinished)->outer;
  *unfinished = ctx->recording;
  ctx->recording = NULL;
  kry_status status = context_flush(ctx);
  if (status != KRY_OK) context_drop_window(ctx);
  // A stream that cannot be joined has lost its device, which the next wait reports.
  (void)holds_outlive(ctx);
  release_parts(ctx);
  return status;
}

static void free_context(kry_context ctx) {
  free(ctx->profile_rows);
  free(ctx->profile_json);
  free(ctx);
}

void kry_context_destroy(kry_context ctx) {
  if (!ctx || ctx->is_root) return;
  Recording *unfinished = NULL;
  pthread_mutex_lock(&list_lock);
  kry_context *link = &all_contexts;
  while (*link && *link != ctx) link = &(*link)->next;
  Family *family = ctx->family;
  // The next synchronisation reports pending calls that could not be launched.
  const Failure *failure = *link ? failure_capture(end_context(link, &unfinished), __func__) : NULL;
  if (failure) family->unreported = failure;
  pthread_mutex_unlock(&list_lock);
  recordings_free(unfinished);
  free_context(ctx);
}

kry_status contexts_end(kry_context root) {
  const Family *family = root->family;
  kry_status status = KRY_OK;
  Recording *unfinished = NULL;
  pthread_mutex_lock(&list_lock);
  for (kry_context *link = &all_contexts; *link;) {
    if ((*link)->family != family)
      link = &(*link)->next;
    else if (end_context(link, &unfinished) != KRY_OK)
      status = out_of_memory();
  }
  pthread_mutex_unlock(&list_lock);
  recordings_free(unfinished);
  free_context(root);
  return status;
}

[[nodiscard]] static kry_status wait_for(kry_context ctx, const char *call, kry_context other, bool takes_failure) {
  KRY_TRY(context_check_not_recording(ctx, call));
  KRY_TRY(context_check_not_recording(other, call));
  KRY_TRY(context_flush(other));
  KRY_TRY(context_flush(ctx));
  if (stream_is_adopted(other)) KRY_TRY(stream_lead(other, other->stream));
  queue_wait_for_room(ctx->queue, ctx->stage, call);
  KRY_TRY(dispatch_fence(ctx->queue, other->queue, takes_failure));
  return stream_hand_back(ctx);
}

kry_status kry_context_wait_for(kry_context ctx, kry_context other) {
  return wait_for(ctx, __func__, other, false);
}

kry_status kry_context_fork(kry_context parent, kry_context *child) {
  if (!child) return null_argument(__func__);
  kry_context made = NULL;
  KRY_TRY(context_check_not_recording(parent, __func__));
  KRY_TRY(kry_context_create(parent, &made));
  kry_status status = wait_for(made, __func__, parent, false);
  if (status == KRY_OK)
    *child = made;
  else
    kry_context_destroy(made);
  return status;
}

kry_status kry_context_join(kry_context parent, kry_context child) {
  if (child && (child->is_root || child == parent))
    return kry_error(KRY_ERR_ARGUMENT, "%s: the child is a root context, or the parent itself", __func__);
  KRY_TRY(wait_for(parent, __func__, child, true));
  kry_context_destroy(child);
  return KRY_OK;
}

kry_status kry_context_flush(kry_context ctx) {
  KRY_TRY(context_check(ctx, __func__));
  return context_flush(ctx);
}

kry_status kry_context_query_idle(kry_context ctx, bool *idle) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if (!idle) return null_argument(__func__);
  KRY_TRY(context_flush(ctx));
  *idle = queue_is_idle(ctx->queue);
  return *idle && stream_exists(ctx) ? gpu_stream_is_idle(ctx->stream, idle) : KRY_OK;
}

kry_status kry_context_synchronize(kry_context ctx) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(context_flush(ctx));
  int64_t began = profile_clock();
  const Failure *failure = queue_wait(ctx->queue);
  kry_status status = fence_wait(&ctx->queue->issued);
  if (status == KRY_OK && stream_exists(ctx)) status = gpu_stream_wait(ctx->stream);
  profile_add_wait(ctx->stage, __func__, "the caller waits for a context", began);
  buffers_collect();
  if (!failure) failure = atomic_exchange(&ctx->family->unreported, NULL);
  if (ctx->is_root) ctx->family->has_told_of_failure = false;
  return failure ? failure_raise(failure) : status;
}

kry_status kry_context_set_priority(kry_context ctx, int priority) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if (priority < -HIGHEST_PRIORITY || priority > HIGHEST_PRIORITY)
    return kry_error(KRY_ERR_ARGUMENT, "%s: %d is not from -%d to %d", __func__, priority, HIGHEST_PRIORITY,
                     HIGHEST_PRIORITY);
  KRY_TRY(context_flush(ctx));
  ctx->priority = priority;
  return KRY_OK;
}

kry_status kry_context_set_device(kry_context ctx, kry_device device) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if ((unsigned)device > KRY_DEVICE_CUDA) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown device", __func__);
  if (device == KRY_DEVICE_CUDA) KRY_TRY(check_gpu_is_present(__func__));
  KRY_TRY(context_flush(ctx));
  ctx->device = device;
  if (device == KRY_DEVICE_AUTO) placement_start();
  return KRY_OK;
}

kry_status kry_context_set_pinned_memory_min(kry_context ctx, size_t bytes) {
  KRY_TRY(context_check(ctx, __func__));
  ctx->pinned_memory_min = bytes;
  return KRY_OK;
}

[[nodiscard]] static kry_status move_between_regions(kry_context ctx, const char *call, int deeper) {
  KRY_TRY(context_check_not_recording(ctx, call));
  if (ctx->regions_without_transfers + deeper < 0) return kry_error(KRY_ERR_STATE, "%s: no region is open", call);
  if (ctx->family->forbids_transfers) KRY_TRY(context_flush(ctx));
  ctx->regions_without_transfers += deeper;
  return KRY_OK;
}

kry_status kry_no_transfers_begin(kry_context ctx) {
  return move_between_regions(ctx, __func__, 1);
}

kry_status kry_no_transfers_end(kry_context ctx) {
  return move_between_regions(ctx, __func__, -1);
}

kry_device kry_context_device(kry_context ctx) {
  return ctx ? ctx->device : KRY_DEVICE_AUTO;
}

int kry_context_rank(kry_context ctx) {
  return ctx && ctx->family ? ctx->family->comm.rank : 0;
}

int kry_context_ranks(kry_context ctx) {
  return ctx && ctx->family ? ctx->family->comm.ranks : 1;
}

kry_status kry_context_agree(kry_context ctx, kry_status status) {
  KRY_TRY(context_check(ctx, __func__));
  KRY_TRY(check_collective(ctx, __func__));
  return comm_agree(&ctx->family->comm, status);
}
