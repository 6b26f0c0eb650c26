// Making layouts.
#include <string.h>

#include <kryloom/layout.h>

#include "ops/call/objects.h"
#include "runtime/sched/balance.h"

[[nodiscard]] static kry_status check_blocks(const char *call, kry_layout layout) {
  for (int rank = 0; rank < layout->ranks; rank++) {
    int64_t rows = layout->first_row[rank + 1];
    if (rows < 0) return kry_error(KRY_ERR_ARGUMENT, "%s: the number of rows is negative", call);
    if (rows > MAX_LOCAL_ROWS)
      return kry_error(KRY_ERR_UNSUPPORTED, "%s: rank %d would hold %lld rows, and the limit is %d", call, rank,
                       (long long)rows, MAX_LOCAL_ROWS);
    layout->first_row[rank + 1] += layout->first_row[rank];
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status create(kry_context ctx, const char *call, int64_t local_rows, const int64_t *total,
                                       kry_layout *layout) {
  KRY_TRY(begin_collective(ctx, call));
  const Comm *comm = &ctx->family->comm;
  kry_layout made = layout_new(comm->id, comm->rank, comm->ranks);
  kry_status status = comm_agree(comm, !layout ? missing(call, "layout") : made ? KRY_OK : out_of_memory());
  if (status == KRY_OK && made && layout) {
    status = comm_all_gather(comm, &local_rows, made->first_row + 1, sizeof local_rows);
    if (status == KRY_OK) status = check_blocks(call, made);
    if (status == KRY_OK && total && *total != kry_layout_rows(made))
      status = kry_error(KRY_ERR_ARGUMENT, "%s: the ranks give different numbers of rows", call);
    status = comm_agree(comm, status);
    if (status == KRY_OK) *layout = layout_retain(made);
  }
  kry_layout_destroy(made);
  return kry_context_refuse(ctx, status);
}

kry_status kry_layout_create_local(kry_context ctx, int64_t local_rows, kry_layout *layout) {
  return create(ctx, __func__, local_rows, NULL, layout);
}

[[nodiscard]] static kry_status create_shared(kry_context ctx, const char *call, int64_t rows, int64_t block_size,
                                              kry_layout *layout) {
  KRY_TRY(context_check(ctx, call));
  int64_t blocks = 0;
  kry_status status = balance_share(ctx->family, rows / block_size, block_size, &blocks);
  if (ctx->family->strengths) KRY_TRY(kry_context_refuse(ctx, kry_context_agree(ctx, status)));
  return create(ctx, call, blocks * block_size, &rows, layout);
}

kry_status kry_layout_create(kry_context ctx, int64_t rows, kry_layout *layout) {
  return create_shared(ctx, __func__, rows, 1, layout);
}

kry_status kry_layout_create_blocked(kry_context ctx, int64_t rows, int64_t block_size, kry_layout *layout) {
  KRY_TRY(begin_collective(ctx, __func__));
  kry_status status = layout ? KRY_OK : missing(__func__, "layout");
  if (block_size < 1 || rows % block_size != 0)
    status = kry_error(KRY_ERR_ARGUMENT, "%s: a block_size of %lld does not divide %lld rows", __func__,
                       (long long)block_size, (long long)rows);
  KRY_TRY(kry_context_refuse(ctx, kry_context_agree(ctx, status)));
  if (block_size < 1 || !layout) return status;
  KRY_TRY(create_shared(ctx, __func__, rows, block_size, layout));
  (*layout)->block_size = block_size;
  return KRY_OK;
}

[[nodiscard]] static kry_status check_ranges(const int64_t *ranges, int ranks, const kry_layout *layout) {
  static const char call[] = "kry_layout_create_ranges";
  if (!ranges || !layout) return missing(call, ranges ? "layout" : "ranges");
  for (int rank = 0; rank < ranks; rank++)
    if (ranges[0] != 0 || ranges[rank + 1] < ranges[rank])
      return kry_error(KRY_ERR_ARGUMENT, "%s: ranges must start at 0, and never fall", call);
  return KRY_OK;
}

kry_status kry_layout_create_ranges(kry_context ctx, const int64_t *ranges, kry_layout *layout) {
  KRY_TRY(begin_collective(ctx, __func__));
  int rank = kry_context_rank(ctx), ranks = kry_context_ranks(ctx);
  kry_status status = check_ranges(ranges, ranks, layout);
  KRY_TRY(kry_context_refuse(ctx, kry_context_agree(ctx, status)));
  KRY_TRY(status);

  kry_layout made = NULL;
  KRY_TRY(create(ctx, __func__, ranges[rank + 1] - ranges[rank], NULL, &made));
  if (made && memcmp(ranges, made->first_row, (ranks + 1) * sizeof *ranges) != 0)
    status = kry_error(KRY_ERR_ARGUMENT, "%s: the ranks give different ranges", __func__);
  status = kry_context_agree(ctx, status);
  if (status == KRY_OK) *layout = layout_retain(made);
  kry_layout_destroy(made);
  return kry_context_refuse(ctx, status);
}

[[nodiscard]] static kry_status create_private(kry_context ctx, int64_t rows, kry_layout *layout) {
  static const char call[] = "kry_layout_create_private";
  KRY_TRY(context_check(ctx, call));
  if (!layout) return missing(call, "layout");
  kry_layout made = layout_new_private(rows);
  kry_status status = made ? check_blocks(call, made) : out_of_memory();
  if (status == KRY_OK) *layout = layout_retain(made);
  kry_layout_destroy(made);
  return status;
}

kry_status kry_layout_create_private(kry_context ctx, int64_t rows, kry_layout *layout) {
  return kry_context_refuse(ctx, create_private(ctx, rows, layout));
}
