// The public calls about the profile.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/cuda/executor.h"
#include "runtime/report/report.h"
#include "runtime/sched/check.h"
#include "runtime/sched/reports.h"

[[nodiscard]] static kry_status catch_up(kry_context ctx, const char *call) {
  KRY_TRY(context_check_not_recording(ctx, call));
  kry_status status = kry_context_synchronize(ctx);
  cuda_collect_measurements(true);
  return status;
}

kry_status kry_profile_start(kry_context ctx) {
  KRY_TRY(profile_check_built(__func__));
  KRY_TRY(catch_up(ctx, __func__));
  profile_switch_on();
  // Each stage that is open needs a row.
  char stage[STAGE_SIZE];
  for (size_t end = 1; end <= strlen(ctx->stage); end++) {
    snprintf(stage, sizeof stage, "%.*s", (int)end, ctx->stage);
    if (ctx->stage[end] == '/' || ctx->stage[end] == '\0') profile_add((kry_profile_row){KRY_PROFILE_STAGE, stage});
  }
  for (int k = 0; k < ctx->open_stages; k++) ctx->stages[k].began = profile_clock();
  return KRY_OK;
}

kry_status kry_profile_stop(kry_context ctx) {
  KRY_TRY(catch_up(ctx, __func__));
  profile_switch_off();
  return KRY_OK;
}

// A window counts in one stage.
[[nodiscard]] static kry_status end_window(kry_context ctx) {
  return profile_is_on() && !ctx->recording ? context_flush(ctx) : KRY_OK;
}

kry_status kry_stage_begin(kry_context ctx, const char *name) {
  KRY_TRY(context_check(ctx, __func__));
  if (!name || !*name) return kry_error(KRY_ERR_ARGUMENT, "%s: the name is NULL or empty", __func__);
  size_t outer = strlen(ctx->stage);
  if (ctx->open_stages == MAX_STAGE_DEPTH || outer + (outer > 0) + strlen(name) >= STAGE_SIZE)
    return kry_error(KRY_ERR_UNSUPPORTED, "%s: stages nest %d deep, and their names have %d bytes together", __func__,
                     MAX_STAGE_DEPTH, STAGE_SIZE - 1);
  KRY_TRY(end_window(ctx));
  snprintf(ctx->stage + outer, STAGE_SIZE - outer, "%s%s", outer > 0 ? "/" : "", name);
  ctx->stages[ctx->open_stages].outer_length = outer;
  ctx->stages[ctx->open_stages].began = profile_clock();
  ctx->stages[ctx->open_stages++].range = cuda_range_begin(name);
  if (!ctx->recording) profile_add((kry_profile_row){KRY_PROFILE_STAGE, ctx->stage, .count = 1});
  return KRY_OK;
}

kry_status kry_stage_end(kry_context ctx) {
  KRY_TRY(context_check(ctx, __func__));
  if (ctx->open_stages == 0) return kry_error(KRY_ERR_STATE, "%s: no stage has been begun on this context", __func__);
  KRY_TRY(end_window(ctx));
  cuda_range_end(ctx->stages[--ctx->open_stages].range);
  int64_t began = ctx->stages[ctx->open_stages].began;
  if (began > 0 && !ctx->recording)
    profile_add(
        (kry_profile_row){KRY_PROFILE_STAGE, ctx->stage, .wall_seconds = 1e-9 * (double)(nanoseconds_now() - began)});
  ctx->stage[ctx->stages[ctx->open_stages].outer_length] = '\0';
  return KRY_OK;
}

kry_status kry_profile_take(kry_context ctx, int64_t *row_count) {
  if (!row_count) return null_argument(__func__);
  KRY_TRY(catch_up(ctx, __func__));
  free(ctx->profile_rows);
  KRY_TRY(take_profile(&ctx->profile_rows, &ctx->profile_row_count));
  *row_count = ctx->profile_row_count;
  return KRY_OK;
}

kry_status kry_profile_get_row_sized(kry_context ctx, int64_t number, kry_profile_row *row, size_t size) {
  static const char call[] = "kry_profile_get_row";
  KRY_TRY(context_check(ctx, call));
  if (!row) return null_argument(call);
  if (number < 0 || number >= ctx->profile_row_count)
    return kry_error(KRY_ERR_RANGE, "%s: there is no row %lld among the %d that kry_profile_take has taken", call,
                     (long long)number, ctx->profile_row_count);
  kry_copy_sized(&ctx->profile_rows[number], sizeof *row, row, size);
  return KRY_OK;
}

[[nodiscard]] static kry_status begin_report(kry_context ctx, const char *call, bool has_argument) {
  KRY_TRY(context_check_not_recording(ctx, call));
  KRY_TRY(check_collective(ctx, call));
  return comm_agree(&ctx->family->comm, has_argument ? catch_up(ctx, call) : null_argument(call));
}

kry_status kry_profile_view(kry_context ctx) {
  KRY_TRY(begin_report(ctx, __func__, true));
  return write_profile(ctx->family, "");
}

kry_status kry_profile_save(kry_context ctx, const char *path) {
  KRY_TRY(begin_report(ctx, __func__, path && *path));
  return write_profile(ctx->family, path);
}

kry_status kry_profile_get_json(kry_context ctx, const char **json) {
  KRY_TRY(begin_report(ctx, __func__, json));
  Text text = {0};
  kry_status status = describe_profile(ctx->family, true, &text);
  free(ctx->profile_json);
  ctx->profile_json = text.data;
  if (status == KRY_OK && json) *json = text.data;
  return status;
}

kry_status kry_profile_save_trace(kry_context ctx, const char *path) {
  KRY_TRY(begin_report(ctx, __func__, path));
  return trace_save(&ctx->family->comm, path);
}
