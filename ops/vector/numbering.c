// A layout's ways of naming rows: by owner, by block, and by local number.
#include <stdlib.h>

#include <kryloom/scatter.h>

#include "ops/call/call.h"

const int64_t *kry_layout_ranges(kry_layout layout) {
  return layout ? layout->first_row : NULL;
}

int kry_layout_owner(kry_layout layout, int64_t row) {
  if (!layout || row < 0 || row >= kry_layout_rows(layout)) return -1;
  int low = 0, high = layout->ranks - 1;
  while (low < high) {
    int middle = (low + high) / 2;
    if (row < layout->first_row[middle + 1])
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

kry_status kry_layout_set_block_size(kry_layout layout, int64_t block_size) {
  if (!layout) return missing(__func__, "layout");
  for (int rank = 0; rank < layout->ranks; rank++)
    if (block_size < 1 || layout->first_row[rank + 1] % block_size != 0)
      return kry_error(KRY_ERR_ARGUMENT, "%s: a block_size of %lld does not divide the rows of rank %d", __func__,
                       (long long)block_size, rank);
  // Matrices take the plain layout, which is also the caller's own, and so must not change.
  if (layout->plain && layout->plain->block_size != block_size) {
    kry_layout plain = layout_new_like(layout);
    if (!plain) return out_of_memory();
    plain->block_size = block_size;
    kry_layout_destroy(layout->plain);
    layout->plain = plain;
  }
  layout->block_size = block_size;
  return KRY_OK;
}

int64_t kry_layout_block_size(kry_layout layout) {
  return layout ? layout->block_size : 1;
}

[[nodiscard]] static kry_status check_list(const char *call, kry_layout layout, int64_t count, const char *name,
                                           const int64_t *rows) {
  if (!layout) return missing(call, "layout");
  if (count < 0) return kry_error(KRY_ERR_ARGUMENT, "%s: count is negative", call);
  return rows || count == 0 ? KRY_OK : missing(call, name);
}

kry_status check_indices(const char *call, const char *name, int64_t count, const int64_t *indices, int64_t end) {
  for (int64_t k = 0; k < count; k++)
    if (indices[k] >= end)
      return kry_error(KRY_ERR_ARGUMENT, "%s: %s[%lld] is %lld, and there are only %lld", call, name, (long long)k,
                       (long long)indices[k], (long long)end);
  return KRY_OK;
}

kry_status kry_layout_set_local_to_global(kry_layout layout, int64_t count, const int64_t *global_rows) {
  KRY_TRY(check_list(__func__, layout, count, "global_rows", global_rows));
  KRY_TRY(check_indices(__func__, "global_rows", count, global_rows, kry_layout_rows(layout)));
  int64_t *map = allocate(count, sizeof *map);
  if (!map) return out_of_memory();
  for (int64_t k = 0; k < count; k++) map[k] = max64(global_rows[k], -1);
  free(layout->global_of);
  layout->global_of = map;
  layout->mapped_rows = count;
  return KRY_OK;
}

kry_status kry_layout_local_to_global(kry_layout layout, int64_t count, const int64_t *local_rows,
                                      int64_t *global_rows) {
  KRY_TRY(check_list(__func__, layout, count, "local_rows", local_rows));
  KRY_TRY(check_list(__func__, layout, count, "global_rows", global_rows));
  const int64_t *map = layout->global_of;
  KRY_TRY(check_indices(__func__, "local_rows", count, local_rows,
                        map ? layout->mapped_rows : kry_layout_local_rows(layout)));
  for (int64_t k = 0; k < count; k++) {
    int64_t row = local_rows[k];
    global_rows[k] = row < 0 ? -1 : map ? map[row] : kry_layout_first_row(layout) + row;
  }
  return KRY_OK;
}

kry_status expand_indices(const char *call, const char *name, kry_layout layout, unsigned flags, int64_t *count,
                          const int64_t *indices, int64_t **expanded) {
  if (!indices && *count > 0) return missing(call, name);
  if (flags & ~(unsigned)(KRY_INDEX_LOCAL | KRY_INDEX_BLOCKS))
    return kry_error(KRY_ERR_ARGUMENT, "%s: unknown flags", call);
  int64_t block = flags & KRY_INDEX_BLOCKS ? layout->block_size : 1;
  if (*count < 0 || *count > MAX_LOCAL_ROWS / block)
    return kry_error(KRY_ERR_ARGUMENT, "%s: a count of %lld is not from 0 to %lld", call, (long long)*count,
                     (long long)(MAX_LOCAL_ROWS / block));
  int64_t end = kry_layout_rows(layout);
  if (flags & KRY_INDEX_LOCAL) end = layout->global_of ? layout->mapped_rows : kry_layout_local_rows(layout);
  KRY_TRY(check_indices(call, name, *count, indices, end / block));

  *count *= block;
  int64_t *all = *expanded = allocate(*count, sizeof *all);
  if (!all) return out_of_memory();
  for (int64_t k = 0; k < *count && indices; k++)
    all[k] = indices[k / block] < 0 ? -1 : indices[k / block] * block + k % block;
  return flags & KRY_INDEX_LOCAL ? kry_layout_local_to_global(layout, *count, all, all) : KRY_OK;
}
