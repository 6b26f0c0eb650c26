// The index that the user's code searches. It is apart from the stored pattern, whose form may change between releases.
#include <stdlib.h>

#include <kryloom/locator.h>

#include "ops/matrix/matrix.h"
#include "runtime/data/gpu.h"

// The three arrays lie one after the other, in each memory.
typedef struct {
  int64_t *on_host, *on_gpu;
  size_t bytes;
} Index;

static void index_free(void *data) {
  Index *index = data;
  if (index->on_gpu) gpu_free(index->on_gpu);
  free(index->on_host);
  free(index);
}

static kry_locator locator_in(const Structure *structure, const int64_t *words) {
  int64_t rows = kry_layout_local_rows(structure->shape.rows);
  return (kry_locator){kry_layout_first_row(structure->shape.rows), rows, words, words + rows + 1,
                       (const int32_t *)(words + rows + 1 + structure->local_entries)};
}

[[nodiscard]] static kry_status fill_index(const Structure *structure, Index *index) {
  int64_t rows = kry_layout_local_rows(structure->shape.rows), entries = structure->local_entries;
  Listing listing = {0};
  kry_status status = listing_of(structure, &listing);
  index->bytes = (rows + 1 + entries) * sizeof(int64_t) + entries * sizeof(int32_t);
  if (status == KRY_OK) index->on_host = allocate(index->bytes, 1);
  if (index->on_host) {
    memcpy(index->on_host, listing.start, (rows + 1) * sizeof(int64_t));
    memcpy(index->on_host + rows + 1, listing.column_of, entries * sizeof(int64_t));
    int32_t *positions = (int32_t *)(index->on_host + rows + 1 + entries);
    for (int64_t at = 0; at < entries; at++)
      positions[at] = (int32_t)(listing.source_of[at] - kry_layout_first_row(structure->of_values));
  }
  listing_free(&listing);
  return index->on_host ? KRY_OK : out_of_memory();
}

// It has arrived when this returns, so any stream can use it.
[[nodiscard]] static kry_status send_to_gpu(kry_context ctx, Index *index) {
  int64_t began = profile_clock();
  void *stream = NULL, *address = NULL;
  KRY_TRY(gpu_stream_create(false, &stream));
  kry_status status = gpu_allocate(index->bytes, stream, &address);
  if (status == KRY_OK)
    status = gpu_copy(index->on_host, index->bytes, (Extent){index->bytes, 1}, address, index->bytes, stream);
  if (status == KRY_OK) status = gpu_stream_wait(stream);
  gpu_stream_destroy(stream);
  profile_add_transfer(ctx->stage, "kry_mat_get_locator", "a matrix or indices to the GPU", index->bytes, began,
                       profile_clock());
  if (status == KRY_OK) index->on_gpu = address;
  if (status != KRY_OK && address) gpu_free(address);
  return status;
}

[[nodiscard]] static kry_status find_locator(kry_context ctx, Structure *structure, bool on_gpu, kry_locator *locator) {
  if (!structure->locator.data) structure->locator = (Extra){calloc(1, sizeof(Index)), index_free};
  Index *index = structure->locator.data;
  if (!index) return out_of_memory();
  if (!index->on_host) KRY_TRY(fill_index(structure, index));
  if (on_gpu && !index->on_gpu) KRY_TRY(send_to_gpu(ctx, index));
  *locator = locator_in(structure, on_gpu ? index->on_gpu : index->on_host);
  return KRY_OK;
}

kry_status kry_mat_get_locator(kry_context ctx, kry_mat A, kry_memory memory, kry_locator *locator) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(check_matrix(ctx, __func__, "A", A));
  KRY_TRY(check_memory(__func__, memory));
  if (!locator) return missing(__func__, "locator");
  pthread_mutex_lock(&A->structure->lock);
  kry_status status = find_locator(ctx, A->structure, memory == KRY_MEMORY_CUDA, locator);
  pthread_mutex_unlock(&A->structure->lock);
  return status;
}
