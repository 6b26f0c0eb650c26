// What a rank has found to run on.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  kry_device device;
  int number; // of a GPU, as CUDA counts them
  bool is_used;
  char name[128];
  int cores; // this rank's threads, or a GPU's multiprocessors
  int64_t memory_bytes, free_bytes;
  double bandwidth;          // bytes a second, read and written
  double transfer_bandwidth; // from pinned host memory to a GPU
} kry_device_info;

// The back ends of this build as resource strings, from 0, and then NULL. -kry_device takes them too.
KRY_API const char *kry_resource_name(int number);
// kry_context_create, for the device that a resource names: "/cpu/self", or "/gpu/cuda:device_id=0" for the rank's GPU.
// Further parts, as in "/cpu/self/opt/blocked", are ignored.
KRY_API kry_status kry_context_create_on(kry_context parent, const char *resource, kry_context *ctx);

// The number of the GPU that this process uses, or -1.
KRY_API int kry_gpu_in_use(void);

// The CPU, and then each GPU, unless -kry_device cpu has left them out.
KRY_API int kry_device_count(kry_context ctx);
// Measures the bandwidth, on 512 MB at most, which takes a fraction of a second. The device should be idle.
KRY_API kry_status kry_device_get_info_sized(kry_context ctx, int number, kry_device_info *info, size_t size);
static inline kry_status kry_device_get_info(kry_context ctx, int number, kry_device_info *info) {
  return kry_device_get_info_sized(ctx, number, info, sizeof *info);
}

#ifdef __cplusplus
}
#endif
