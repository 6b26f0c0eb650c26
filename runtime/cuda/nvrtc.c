#include "runtime/cuda/nvrtc.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/core/common.h"

[[nodiscard]] static kry_status explain(nvrtcProgram program, nvrtcResult result) {
  size_t length = 0;
  char *log = nvrtcGetProgramLogSize(program, &length) == NVRTC_SUCCESS ? allocate(length + 1, 1) : NULL;
  if (log) nvrtcGetProgramLog(program, log);
  kry_error(KRY_ERR_DEVICE, "NVRTC failed: %s: %s", nvrtcGetErrorString(result), log ? log : "");
  free(log);
  return KRY_ERR_DEVICE;
}

[[nodiscard]] static kry_status run_nvrtc(const char *source, const char *const *options, int option_count,
                                          Binary *binary) {
  nvrtcProgram program = NULL;
  nvrtcResult result = nvrtcCreateProgram(&program, source, "group.cu", 0, NULL, NULL);
  if (result == NVRTC_SUCCESS) result = nvrtcCompileProgram(program, option_count, options);
  if (result == NVRTC_SUCCESS) result = nvrtcGetCUBINSize(program, &binary->bytes);
  if (result == NVRTC_SUCCESS) {
    binary->data = allocate(binary->bytes, 1);
    result = binary->data ? nvrtcGetCUBIN(program, binary->data) : NVRTC_ERROR_OUT_OF_MEMORY;
  }
  kry_status status = result == NVRTC_SUCCESS ? KRY_OK : explain(program, result);
  nvrtcDestroyProgram(&program);
  count_event(KRY_COUNT_KERNELS_COMPILED);
  return status;
}

kry_status compile_source(Text *source, int capability, bool has_plain_c, Binary *binary, bool *is_new) {
  char architecture[32];
  snprintf(architecture, sizeof architecture, "-arch=sm_%d", capability);
  // Vector code asks for its fused multiply-adds by name; scalar code must round as on the CPU.
  const char *const options[] = {architecture, "-std=c++17", "--fmad=false", "-w", "-default-device"};
  int count = LENGTH(options) - !has_plain_c;

  int major = 0, minor = 0;
  nvrtcVersion(&major, &minor);
  text_add(source, "// NVRTC %d.%d", major, minor);
  for (int k = 0; k < count; k++) text_add(source, " %s", options[k]);
  if (source->failed) return out_of_memory();

  XXH128_hash_t key = XXH3_128bits(source->data, source->length);
  if (kernel_cache_load(key, binary)) return KRY_OK;
  KRY_TRY(run_nvrtc(source->data, options, count, binary));
  kernel_cache_store(key, *binary);
  *is_new = true;
  return KRY_OK;
}
