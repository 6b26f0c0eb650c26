// Raw memory, in the order of a context's stream.
#include <stdlib.h>
#include <string.h>

#include "ops/call/objects.h"
#include "runtime/data/gpu.h"
#include "runtime/sched/dispatch.h"
#include "runtime/sched/stream.h"

[[nodiscard]] static kry_status begin_on_stream(kry_context ctx, const char *call) {
  KRY_TRY(stream_open(ctx, call));
  return stream_catch_up(ctx);
}

// For what the host does itself. A failure of the context's work stays for kry_context_synchronize.
[[nodiscard]] static kry_status wait_for_context(kry_context ctx) {
  KRY_TRY(context_flush(ctx));
  queue_wait_for_launches(ctx->queue);
  KRY_TRY(fence_wait(&ctx->queue->issued));
  return stream_exists(ctx) ? gpu_stream_wait(ctx->stream) : KRY_OK;
}

static bool is_pageable(const void *address) {
  return gpu_locate(address) == IN_HOST_MEMORY;
}

static bool is_on_gpu(const void *address) {
  return gpu_locate(address) > IN_PINNED_MEMORY;
}

kry_status kry_malloc(kry_context ctx, kry_memory memory, size_t bytes, void **address) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(check_memory(__func__, memory));
  if (!address) return missing(__func__, "address");
  void *made = NULL;
  if (bytes == 0) bytes = 1;
  if (memory == KRY_MEMORY_CUDA) {
    KRY_TRY(stream_open(ctx, __func__));
    KRY_TRY(gpu_allocate(bytes, ctx->stream, &made));
    KRY_TRY(stream_lead(ctx, ctx->stream));
  } else if (memory == KRY_MEMORY_PINNED && gpu_is_present()) {
    KRY_TRY(gpu_allocate_pinned(bytes, &made));
  } else {
    made = bytes <= PTRDIFF_MAX ? malloc(bytes) : NULL;
  }
  if (!made) return out_of_memory();
  *address = made;
  return KRY_OK;
}

kry_status kry_free(kry_context ctx, kry_memory memory, void *address) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if (!address) return KRY_OK;
  KRY_TRY(check_array(__func__, "address", memory, address, KRY_BOOL));
  if (memory == KRY_MEMORY_CUDA) {
    KRY_TRY(begin_on_stream(ctx, __func__));
    return gpu_free_in_order(address, ctx->stream);
  }
  KRY_TRY(wait_for_context(ctx));
  if (memory == KRY_MEMORY_PINNED && gpu_is_present()) return gpu_free_pinned(address);
  if (!is_pageable(address)) return kry_error(KRY_ERR_ARGUMENT, "%s: address is pinned, but memory says not", __func__);
  free(address);
  return KRY_OK;
}

kry_status kry_memcpy(kry_context ctx, const void *from, size_t bytes, void *to) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if (bytes == 0) return KRY_OK;
  if (!from || !to) return missing(__func__, from ? "to" : "from");
  if ((uintptr_t)to - (uintptr_t)from < bytes || (uintptr_t)from - (uintptr_t)to < bytes)
    return kry_error(KRY_ERR_ARGUMENT, "%s: from and to overlap", __func__);
  // CUDA may read pageable memory at once, before the work that writes it.
  if (is_pageable(from)) KRY_TRY(wait_for_context(ctx));
  if (is_pageable(from) && is_pageable(to)) {
    memcpy(to, from, bytes);
    return KRY_OK;
  }
  KRY_TRY(begin_on_stream(ctx, __func__));
  int64_t began = profile_clock();
  KRY_TRY(gpu_copy(from, bytes, (Extent){bytes, 1}, to, bytes, ctx->stream));
  if (began > 0 && is_on_gpu(from) != is_on_gpu(to))
    profile_add_transfer(ctx->stage, __func__, is_on_gpu(to) ? "an array to the GPU" : "an array to the host", bytes,
                         began, profile_clock());
  return stream_lead(ctx, ctx->stream);
}

kry_status kry_memset(kry_context ctx, int byte, size_t bytes, void *to) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if (bytes == 0) return KRY_OK;
  if (!to) return missing(__func__, "to");
  if (is_pageable(to)) {
    KRY_TRY(wait_for_context(ctx));
    memset(to, byte, bytes);
    return KRY_OK;
  }
  KRY_TRY(begin_on_stream(ctx, __func__));
  KRY_TRY(gpu_fill(to, byte, (Extent){bytes, 1}, bytes, ctx->stream));
  return stream_lead(ctx, ctx->stream);
}
