#include "runtime/sched/devices.h"

#include "runtime/cpu/survey.h"
#include "runtime/data/gpu.h"
#include "runtime/sched/context.h"
#include "runtime/sched/workers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kry_device_info surveyed[2];

[[nodiscard]] static kry_status survey(int gpu, kry_device_info *info) {
  kry_device_info found;
  KRY_TRY(gpu == NO_GPU ? cpu_survey(&found) : gpu_survey(gpu, &found));
  found.is_used = gpu == NO_GPU || gpu == workers_share()->gpu;
  *info = found;
  return KRY_OK;
}

kry_status survey_own_device(bool is_gpu, kry_device_info *info) {
  pthread_mutex_lock(&lock);
  kry_status status =
      surveyed[is_gpu].is_used ? KRY_OK : survey(is_gpu ? workers_share()->gpu : NO_GPU, &surveyed[is_gpu]);
  *info = surveyed[is_gpu];
  pthread_mutex_unlock(&lock);
  return status;
}

void surveys_forget(void) {
  surveyed[false].is_used = surveyed[true].is_used = false;
}

int kry_device_count(kry_context ctx) {
  if (!ctx || !ctx->family) return 0;
  return 1 + (gpu_is_present() ? gpu_count() : 0);
}

kry_status kry_device_get_info_sized(kry_context ctx, int number, kry_device_info *info, size_t size) {
  static const char call[] = "kry_device_get_info";
  KRY_TRY(context_check_not_recording(ctx, call));
  if (!info) return null_argument(call);
  if (number < 0 || number >= kry_device_count(ctx))
    return kry_error(KRY_ERR_RANGE, "%s: %d is not from 0 to %d", call, number, kry_device_count(ctx) - 1);
  kry_device_info found;
  KRY_TRY(survey(number == 0 ? NO_GPU : number - 1, &found));
  kry_copy_sized(&found, sizeof found, info, size);
  return KRY_OK;
}
