#include "runtime/sched/resources.h"

#include <stdlib.h>
#include <string.h>

#include <kryloom/devices.h>

#include "runtime/data/gpu.h"
#include "runtime/sched/context.h"
#include "runtime/sched/stream.h"
#include "runtime/sched/workers.h"

static const char *const resources[] = {
    [KRY_DEVICE_AUTO] = "/auto", [KRY_DEVICE_CPU] = "/cpu/self", [KRY_DEVICE_CUDA] = "/gpu/cuda"};

// Either may go on past the other, by whole parts: "/cpu" and "/cpu/self/opt/blocked" both name "/cpu/self".
static bool names_resource(const char *text, size_t length, const char *resource) {
  size_t shared = (size_t)min64((int64_t)length, (int64_t)strlen(resource));
  if (shared < 2 || strncmp(text, resource, shared) != 0) return false;
  return length == strlen(resource) || (length > shared ? text[shared] : resource[shared]) == '/';
}

static bool names_device(const char *text, size_t length, kry_device device) {
  if (text[0] == '/') return names_resource(text, length, resources[device]);
  return length == strlen(kry_device_name(device)) && strncmp(text, kry_device_name(device), length) == 0;
}

bool parse_device(const char *item, kry_device *device, int *named_gpu) {
  static const char key[] = "device_id=";
  size_t length = strcspn(item, ":,");
  for (*device = KRY_DEVICE_AUTO; *device <= KRY_DEVICE_CUDA && !names_device(item, length, *device);) ++*device;
  *named_gpu = NO_GPU;
  if (*device > KRY_DEVICE_CUDA || item[length] != ':') return *device <= KRY_DEVICE_CUDA;
  const char *number = item + length + 1;
  if (strncmp(number, key, strlen(key)) == 0) number += strlen(key);
  size_t digits = strspn(number, "0123456789");
  *named_gpu = (int)strtol(number, NULL, 10);
  return *device == KRY_DEVICE_CUDA && digits > 0 && digits <= 4 && digits == strcspn(number, ",");
}

const char *kry_resource_name(int number) {
  return number >= 0 && number < LENGTH(resources) && (KRY_HAVE_CUDA || number != KRY_DEVICE_CUDA) ? resources[number]
                                                                                                   : NULL;
}

int kry_gpu_in_use(void) {
  return gpu_is_present() ? workers_share()->gpu : -1;
}

kry_status kry_context_create_on(kry_context parent, const char *resource, kry_context *ctx) {
  KRY_TRY(context_check(parent, __func__));
  if (!resource || !ctx) return null_argument(__func__);
  kry_device device = KRY_DEVICE_AUTO;
  int gpu = NO_GPU;
  if (strchr(resource, ',') || !parse_device(resource, &device, &gpu))
    return kry_error(KRY_ERR_ARGUMENT,
                     "%s: there is no resource '%.100s'; there are /auto, /cpu/self and /gpu/cuda[:device_id=N]",
                     __func__, resource);
  if (device == KRY_DEVICE_CUDA) KRY_TRY(check_gpu_is_present(__func__));
  if (gpu != NO_GPU && gpu != workers_share()->gpu)
    return kry_error(KRY_ERR_DEVICE, "%s: this rank uses GPU %d; only -kry_device, at kry_init, can name another",
                     __func__, workers_share()->gpu);
  kry_context made = NULL;
  KRY_TRY(kry_context_create(parent, &made));
  kry_status status = kry_context_set_device(made, device);
  if (status == KRY_OK)
    *ctx = made;
  else
    kry_context_destroy(made);
  return status;
}
